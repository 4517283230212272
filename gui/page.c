#include "gui/page.h"

void *weir_page_data_new(GtkWidget *page, WeirState *state, size_t size, GDestroyNotify clear,
                         void (*changed)(GtkWidget *page, guint changes)) {
    WeirState **data = g_malloc0(size);
    *data = state;
    g_object_set_data_full(G_OBJECT(page), "weir-page", data, g_free);
    g_signal_connect_swapped(page, "destroy", G_CALLBACK(clear), data);
    weir_follow_state(page, state, G_CALLBACK(changed));
    return data;
}

void *weir_page_data(GtkWidget *page) {
    return g_object_get_data(G_OBJECT(page), "weir-page");
}

bool weir_page_applies(const WeirState *state, weir_page_id page) {
    const weir_page_class *its = weir_pages[page];
    return state->document && its && (!its->applies || its->applies(state));
}

weir_page_id weir_page_for(const WeirState *state) {
    for (weir_page_id id = 0; id < WEIR_PAGE_COUNT; id++)
        if (weir_page_applies(state, id) && weir_pages[id]->is_best &&
            weir_pages[id]->is_best(state))
            return id;
    return (weir_page_id)state->view;
}
