#include "viz/ranks/words.h"

#include <glib.h>
#include <string.h>

enum {
    STEPS_AROUND = 2,
    LONGEST_RANK_LIST = 30,
};

int32_t weir_ranks_in(const weir_trace_contents *contents) {
    int32_t count = contents->rank_count;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        count = MAX(count, graph->plan ? graph->plan->rank_count : 0);
    return count;
}

weir_error *weir_grid_read(weir_arena *arena, weir_trace *trace, int64_t step, weir_grid **out) {
    weir_collectives table;
    WEIR_TRY(weir_trace_collectives(trace, arena,
                                    step < 0 ? WEIR_LAST_STEPS : MAX(step - STEPS_AROUND, 0),
                                    step < 0 ? INT64_MAX : step + STEPS_AROUND + 1, &table));
    // Two graphs may each have a group of the same ranks.
    const weir_trace_contents *contents = weir_trace_describe(trace);
    for (int32_t i = 0; contents->graphs.count > 1 && i < table.groups.count; i++)
        table.groups.at[i].description = contents->graphs.at[table.groups.at[i].graph].job->name;
    WEIR_ALLOC(arena, *out, 1);
    return weir_grid_build(arena, &table, *out);
}

static int by_column(const void *column, const void *wait) {
    return *(const weir_id *)column - ((const weir_grid_wait *)wait)->column;
}

const weir_grid_wait *weir_wait_in(const weir_grid *grid, weir_id column) {
    if (grid->waits.count == 0)
        return NULL;
    return bsearch(&column, grid->waits.at, (size_t)grid->waits.count, sizeof *grid->waits.at,
                   by_column);
}

weir_id weir_find_column(const weir_grid *grid, const char *group, int64_t sequence, int32_t rank) {
    weir_id found = WEIR_NONE;
    for (weir_id id = 0; group && id < grid->columns.count; id++) {
        const weir_column *column = &grid->columns.at[id];
        const weir_group *its = &grid->table.groups.at[column->group];
        if (column->sequence != sequence || strcmp(its->name, group) != 0)
            continue;
        // Split groups can share a name, and two graphs can each have the same ranks.
        bool has_rank = rank < 0 || weir_group_member(its, rank) != WEIR_NONE;
        if (has_rank && (id == grid->bad_column || !column->settled))
            return id;
        found = has_rank || found == WEIR_NONE ? id : found;
    }
    return found;
}

const weir_collective *weir_usual_row(const weir_grid *grid, weir_id column) {
    const weir_column *record = &grid->columns.at[column];
    return &grid->table.rows.at[record->usual == WEIR_NONE ? record->rows.at[0] : record->usual];
}

weir_id weir_awaited_task(const weir_plan *plan, const weir_need *need) {
    if (need->kind != WEIR_NEEDS_TOKENS || need->task == WEIR_NONE ||
        plan->tasks.at[need->task].kind != WEIR_TASK_RECEIVE)
        return need->task;
    WEIR_EACH (const weir_id, member, plan->meetings.at[plan->tasks.at[need->task].meeting].members)
        if (*member != need->task)
            return *member;
    return need->task;
}

weir_label weir_ranks_label(const weir_ids *ranks) {
    weir_text text = {0};
    weir_text_ranks(&text, ranks->at, ranks->count);
    weir_label label = text.chars && text.length <= LONGEST_RANK_LIST
                           ? weir_label_printf("%s", text.chars)
                           : weir_label_printf("%d ranks", ranks->count);
    weir_text_free(&text);
    return label;
}

weir_label weir_group_label(const weir_group *group) {
    bool described = *group->description && strcmp(group->description, "undefined") != 0;
    const char *noun = group->transfer ? "" : group->graph == WEIR_NONE ? "group " : "ranks ";
    return weir_label_printf("%s%.32s%s%s", noun, group->name, described ? " · " : "",
                             described ? group->description : "");
}

weir_label weir_shapes_label(const char *shapes) {
    size_t length = strlen(shapes);
    bool single = length > 2 && !strstr(shapes, "],");
    return weir_label_printf("%.*s", (int)length - 2 * single, shapes + single);
}

weir_label weir_type_initials(const char *type) {
    if (strcmp(type, "all_to_all") == 0)
        return weir_label_printf("A2A");
    if (strcmp(type, "broadcast") == 0)
        return weir_label_printf("BC");
    type += strspn(type, "_");
    const char *second = strchr(type, '_');
    if (second && g_ascii_isalpha(type[0]) && g_ascii_isalpha(second[1]))
        return weir_label_printf("%c%c", g_ascii_toupper(type[0]), g_ascii_toupper(second[1]));
    return weir_label_printf("%.*s", strlen(type) == 4 ? 4 : 3, type);
}

const char *weir_short_source(const weir_collective *row) {
    return row->stack && row->stack->source ? weir_path_name(row->stack->source) : "";
}
