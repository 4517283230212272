#include "gui/report/bookmarks.h"

#include <inttypes.h>

#include "core/base/file.h"
#include "gui/page.h"
#include "viz/type.h"

enum {
    FORMAT = 1,
    LONGEST_TITLE = 200,
};

static char *store_path(const WeirState *state) {
    g_autofree char *whole = g_canonicalize_filename(state->document->path, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    return g_strdup_printf("%s/weir/bookmarks/%s.ini", g_get_user_data_dir(), name);
}

static void clear_bookmark(gpointer data) {
    weir_bookmark *bookmark = data;
    g_free(bookmark->title);
    g_free(bookmark->note);
}

static int64_t number(GKeyFile *file, const char *group, const char *key, int64_t most) {
    g_autoptr(GError) error = NULL;
    int64_t value = g_key_file_get_int64(file, group, key, &error);
    return error || value < 0 || value > most ? -1 : value;
}

static int32_t id(GKeyFile *file, const char *group, const char *key) {
    return (int32_t)number(file, group, key, INT32_MAX);
}

static char *text(GKeyFile *file, const char *group, const char *key) {
    char *value = g_key_file_get_string(file, group, key, NULL);
    return value ? value : g_strdup("");
}

static weir_bookmark read_bookmark(WeirState *state, GKeyFile *file, const char *group) {
    g_autofree char *collective = g_key_file_get_string(file, group, "group", NULL);
    g_autofree char *page = text(file, group, "page");
    weir_place place = {
        .graph = MAX(id(file, group, "graph"), 0),
        .view = id(file, group, "view") == WEIR_VIEW_PLAN ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB,
        .selection = {id(file, group, "item"), id(file, group, "wire")},
        .focus = {id(file, group, "rank"), id(file, group, "task"),
                  number(file, group, "firing-step", INT64_MAX), id(file, group, "micro-batch"),
                  weir_state_keep(state, collective), number(file, group, "sequence", INT64_MAX)},
        .step = number(file, group, "step", INT64_MAX - 1),
        .applied = id(file, group, "event")};
    for (weir_page_id each = 0; each < WEIR_PAGE_COUNT; each++)
        if (g_str_equal(page, weir_pages[each]->name))
            place.page = each;
    return (weir_bookmark){text(file, group, "title"), text(file, group, "note"), place};
}

GArray *weir_bookmarks_load(WeirState *state) {
    g_autofree char *path = store_path(state);
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, &error);
    if ((error && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT)) ||
        id(file, "Weir", "format") > FORMAT) {
        weir_state_report(state, weir_fail(WEIR_IO, "cannot read the bookmarks in %s: %s", path,
                                           error ? error->message : "a newer Weir wrote them"));
        return NULL;
    }
    GArray *bookmarks = g_array_new(FALSE, FALSE, sizeof(weir_bookmark));
    g_array_set_clear_func(bookmarks, clear_bookmark);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++)
        if (g_str_has_prefix(*group, "Bookmark")) {
            weir_bookmark bookmark = read_bookmark(state, file, *group);
            g_array_append_val(bookmarks, bookmark);
        }
    return bookmarks;
}

static void write_bookmark(GKeyFile *file, const char *group, const weir_bookmark *bookmark) {
    const weir_place *place = &bookmark->place;
    const struct {
        const char *key;
        int64_t value;
    } numbers[] = {
        {"graph", place->graph},
        {"view", place->view},
        {"item", place->selection.item},
        {"wire", place->selection.wire},
        {"step", place->step},
        {"event", place->applied},
        {"rank", place->focus.rank},
        {"task", place->focus.task},
        {"firing-step", place->focus.step},
        {"micro-batch", place->focus.micro_batch},
        {"sequence", place->focus.sequence},
    };
    g_key_file_set_string(file, group, "title", bookmark->title);
    g_key_file_set_string(file, group, "note", bookmark->note);
    g_key_file_set_string(file, group, "page", weir_pages[place->page]->name);
    if (place->focus.group && g_utf8_validate(place->focus.group, -1, NULL))
        g_key_file_set_string(file, group, "group", place->focus.group);
    for (int32_t i = 0; i < WEIR_LENGTH(numbers); i++)
        g_key_file_set_int64(file, group, numbers[i].key, numbers[i].value);
}

bool weir_bookmarks_save(WeirState *state, const GArray *bookmarks) {
    g_autofree char *path = store_path(state);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_integer(file, "Weir", "format", FORMAT);
    for (guint i = 0; i < bookmarks->len; i++)
        write_bookmark(file, weir_label_printf("Bookmark %u", i + 1).chars,
                       &g_array_index(bookmarks, weir_bookmark, i));
    gsize size = 0;
    g_autofree char *bytes = g_key_file_to_data(file, &size, NULL);
    weir_error *error = weir_make_folder(folder);
    if (!error)
        error = weir_file_write(path, &(weir_bytes){(const uint8_t *)bytes, size}, 1);
    return weir_state_report(state, weir_wrap(error, "cannot keep the bookmarks"));
}

static const char *selected_name(const WeirState *state) {
    const weir_picture *picture = weir_state_picture(state);
    weir_pick pick = state->selection[state->view];
    if (!picture || !weir_picks(pick))
        return NULL;
    if (pick.wire != WEIR_NONE)
        return picture->diagram.plan ? picture->diagram.plan->registers.at[pick.wire].name
                                     : picture->diagram.job->values.at[pick.wire].name;
    return pick.item < picture->diagram.nodes.count ? picture->diagram.nodes.at[pick.item].name
                                                    : picture->fold.items.at[pick.item].title;
}

weir_bookmark weir_bookmark_here(WeirState *state) {
    weir_place place = weir_state_place(state);
    g_autoptr(GString) title = g_string_new(weir_pages[place.page]->title);
    if (selected_name(state))
        g_string_append_printf(title, " · %s", selected_name(state));
    else if (place.focus.group)
        g_string_append_printf(title, " · #%" PRId64 " of %s", place.focus.sequence,
                               place.focus.group);
    if (place.focus.rank >= 0)
        g_string_append_printf(title, " · rank %d", place.focus.rank);
    if (weir_state_replay(state))
        g_string_append_printf(title, " · step %" PRId64, place.step);
    return (weir_bookmark){weir_printable(title->str, LONGEST_TITLE), g_strdup(""), place};
}

bool weir_same_place(const weir_place *a, const weir_place *b) {
    return a->graph == b->graph && a->page == b->page && a->step == b->step &&
           a->applied == b->applied && a->selection.item == b->selection.item &&
           a->selection.wire == b->selection.wire && a->focus.rank == b->focus.rank &&
           a->focus.sequence == b->focus.sequence && weir_same_text(a->focus.group, b->focus.group);
}
