#include "gui/page.h"
#include "gui/sql/sql.h"

typedef struct {
    const weir_sql_result *result;
    int32_t row;
} record;

static const weir_sql_value *value_of(record r, const char *column) {
    for (int32_t i = 0; i < r.result->columns.count; i++)
        if (g_ascii_strcasecmp(r.result->columns.at[i], column) == 0)
            return &r.result->values.at[(int64_t)r.row * r.result->columns.count + i];
    return NULL;
}

// -1 unless it is a whole number from 0 to `most`.
static int64_t number_of(record r, const char *column, int64_t most) {
    const weir_sql_value *value = value_of(r, column);
    return value && value->type == WEIR_SQL_INTEGER && value->integer >= 0 && value->integer <= most
               ? value->integer
               : -1;
}

static const char *text_of(record r, const char *column) {
    const weir_sql_value *value = value_of(r, column);
    return value && value->type == WEIR_SQL_TEXT ? value->text : NULL;
}

// A row of `ops`, `tasks` or `registers` has its own name as "name"; another column tells which.
static const char *name_of(record r, const char *column, const char *sign) {
    return text_of(r, column) ? text_of(r, column) : value_of(r, sign) ? text_of(r, "name") : NULL;
}

static weir_id find_task(const weir_plan *plan, const char *name, int32_t rank) {
    for (weir_id id = 0; plan && name && id < plan->tasks.count; id++)
        if ((rank < 0 || plan->tasks.at[id].rank == rank) &&
            g_str_equal(plan->tasks.at[id].name, name))
            return id;
    return WEIR_NONE;
}

static weir_id find_register(const weir_plan *plan, const char *name, int32_t rank) {
    for (weir_id id = 0; plan && name && id < plan->registers.count; id++)
        if ((rank < 0 || plan->registers.at[id].rank == rank) &&
            g_str_equal(plan->registers.at[id].name, name))
            return id;
    return WEIR_NONE;
}

static void enter_graph(WeirState *state, record r) {
    const char *name = text_of(r, "job") ? text_of(r, "job") : text_of(r, "plan");
    for (int32_t i = 0; name && i < state->document->contents->graphs.count; i++)
        if (g_str_equal(state->document->graphs[i].job->name, name))
            weir_state_set_graph(state, i);
}

// To just after the firing began, or else to the end of the step.
static void seek(WeirState *state, weir_focus focus) {
    weir_moment firing = {focus.step, .kind = WEIR_AT_FIRING, .time_ns = -1, .task = focus.task,
                          .micro_batch = focus.micro_batch};
    if (focus.step >= 0)
        weir_state_seek_moment(state, firing, WEIR_CHANGED_SELECTION);
}

// Returns the view, or WEIR_PAGE_SQL if the row names nothing in the graph.
static weir_page_id point_in_graph(WeirState *state, record r, int32_t rank) {
    const char *op = name_of(r, "op", "scope"), *tensor = text_of(r, "tensor");
    weir_id reg = find_register(state->graph->plan, name_of(r, "register", "slots"), rank);
    weir_pick pick = {WEIR_NONE,
                      tensor ? weir_job_find_value(state->graph->job, tensor) : WEIR_NONE};
    if (pick.wire == WEIR_NONE && op)
        pick.item = weir_job_find_node(state->graph->job, op);
    if (reg != WEIR_NONE)
        pick = (weir_pick){WEIR_NONE, reg};
    if (!weir_picks(pick))
        return WEIR_PAGE_SQL;
    weir_state_point_at(state, reg != WEIR_NONE ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB, pick);
    return reg != WEIR_NONE ? WEIR_PAGE_PLAN : WEIR_PAGE_JOB;
}

weir_page_id weir_sql_select(WeirState *state, const weir_sql_result *result, int32_t row) {
    record r = {result, row};
    enter_graph(state, r);
    weir_focus focus = {.rank = (int32_t)number_of(r, "rank", INT32_MAX),
                        .step = number_of(r, "step", INT64_MAX - 1),
                        .micro_batch = (int32_t)number_of(r, "micro_batch", INT32_MAX),
                        .group = text_of(r, "group_name"),
                        .sequence = number_of(r, "sequence", INT64_MAX)};
    focus.task = find_task(state->graph ? state->graph->plan : NULL,
                           name_of(r, "task_name", "stream"), focus.rank);
    seek(state, focus);
    weir_page_id page = state->graph && focus.task == WEIR_NONE
                            ? point_in_graph(state, r, focus.rank)
                            : WEIR_PAGE_SQL;
    if (page != WEIR_PAGE_SQL)
        return page;
    weir_state_set_focus(state, focus);
    if (focus.task != WEIR_NONE)
        return focus.step >= 0 ? WEIR_PAGE_TIMELINE : WEIR_PAGE_PLAN;
    if ((focus.group || focus.rank >= 0) && weir_page_applies(state, WEIR_PAGE_RANKS))
        return WEIR_PAGE_RANKS;
    return focus.step >= 0 && weir_state_replay(state) ? WEIR_PAGE_TIMELINE : WEIR_PAGE_SQL;
}
