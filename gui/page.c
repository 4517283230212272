#include "gui/page.h"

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
