#include "viz/search.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    RANK,
    STATE,
    TYPE,
    SCOPE,
    PASS,
    STREAM,
    SHAPE,
    DTYPE,
    IS,
    FILTER_COUNT,
};

const weir_filter weir_filters[] = {
    [RANK] = {"rank", "rank:3", "Tasks and registers of one rank"},
    [STATE] = {"state", "state:blocked", "Pending, ready, running, blocked or done at the cursor"},
    [TYPE] = {"type", "type:conv2d", "Ops of a type, or tasks of a kind"},
    [SCOPE] = {"scope", "scope:layer1", "What lies in a scope"},
    [PASS] = {"pass", "pass:backward", "Forward, backward or update"},
    [STREAM] = {"stream", "stream:reduce", "Tasks of a stream"},
    [SHAPE] = {"shape", "shape:64x56x56", "Tensors with these extents in a row"},
    [DTYPE] = {"dtype", "dtype:f32", "Tensors of a dtype"},
    [IS] = {"is", "is:tensor", "Op, tensor, task, register or scope"},
    [FILTER_COUNT] = {0},
};

typedef enum {
    WHOLE,
    BEGINNING,
    WITHIN,
    NO_MATCH,
} closeness;

typedef struct {
    const weir_search_params *params;
    const weir_fold *fold;
    const weir_tally *tallies;
    WEIR_VEC(const char *) words;
    const char *given[FILTER_COUNT];
    long rank;
    weir_task_state state;
    weir_label extents; // ",64,56,56,"
    bool wants_nodes, wants_wires, wants_groups;
    weir_matches found[NO_MATCH];
} search;

static weir_error *split(weir_arena *arena, search *s) {
    char *rest = weir_arena_strdup(arena, s->params->text);
    WEIR_NEED(rest);
    for (char *word; (word = strsep(&rest, " \t"));) {
        size_t length = strcspn(word, ":");
        int filter = 0;
        while (filter < FILTER_COUNT &&
               (!word[length] || strlen(weir_filters[filter].key) != length ||
                strncasecmp(word, weir_filters[filter].key, length) != 0))
            filter++;
        if (filter < FILTER_COUNT)
            s->given[filter] = word[length + 1] ? word + length + 1 : NULL;
        else if (*word)
            WEIR_PUSH(arena, s->words, word);
    }
    return NULL;
}

// What is being typed already counts: "state:bl".
static bool begins(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

static weir_error *read_values(search *s) {
    char *end = "";
    if (s->given[RANK])
        s->rank = strtol(s->given[RANK], &end, 10);
    if (*end || s->rank < 0)
        return weir_fail(WEIR_INVALID, "rank: takes a number");
    while (s->given[STATE] && !begins(weir_state_name(s->state), s->given[STATE]))
        if (++s->state == WEIR_STATE_COUNT)
            return weir_fail(WEIR_INVALID, "state: takes pending, ready, running, blocked or done");
    s->extents = weir_label_printf(",");
    for (const char *at = s->given[SHAPE]; at && *(at += strcspn(at, "0123456789")); at = end)
        s->extents = weir_label_printf("%s%ld,", s->extents.chars, strtol(at, &end, 10));
    if (s->given[SHAPE] && !s->extents.chars[1])
        return weir_fail(WEIR_INVALID, "shape: takes extents, such as 64x56x56");
    return NULL;
}

static weir_error *choose_view(search *s, weir_view *view) {
    const char *is = s->given[IS];
    bool of_wires = s->given[SHAPE] || s->given[DTYPE];
    bool of_nodes = s->given[STATE] || s->given[TYPE] || s->given[STREAM];
    s->wants_nodes = !of_wires && (!is || begins("op", is) || begins("task", is));
    s->wants_wires = is ? begins("tensor", is) || begins("register", is) : of_wires || !of_nodes;
    s->wants_groups = !of_wires && !of_nodes && (is ? begins("scope", is) : s->words.count > 0);
    if (is && !s->wants_nodes && !s->wants_wires && !s->wants_groups && !of_wires && !of_nodes)
        return weir_fail(WEIR_INVALID, "is: takes op, tensor, task, register or scope");
    *view = s->params->view;
    if (is && (begins("op", is) || begins("tensor", is)))
        *view = WEIR_VIEW_JOB;
    else if (s->given[RANK] || s->given[STREAM] || (is && !begins("scope", is)))
        *view = WEIR_VIEW_PLAN;
    s->fold = s->params->folds[*view];
    s->tallies = s->params->tallies[*view];
    if (!s->fold)
        return weir_fail(WEIR_INVALID, "there is no plan to search");
    if (s->given[STATE] && !s->tallies)
        return weir_fail(WEIR_INVALID, "nothing was run, so nothing has a state");
    return NULL;
}

static bool passes(const search *s, int filter, const char *text) {
    return !s->given[filter] || (text && strcasestr(text, s->given[filter]));
}

static bool node_passes(const search *s, weir_id id) {
    const weir_diagram *diagram = s->fold->diagram;
    const weir_diagram_node *node = &diagram->nodes.at[id];
    const weir_task *task = diagram->plan ? &diagram->plan->tasks.at[id] : NULL;
    weir_id first = !task ? id : task->nodes.count > 0 ? task->nodes.at[0] : WEIR_NONE;
    const weir_node *op = first == WEIR_NONE ? NULL : &diagram->job->nodes.at[first];
    if (s->given[RANK] &&
        (task ? task->rank != s->rank
              : s->rank > INT32_MAX ||
                    weir_placement_index(&diagram->job->placements.at[op->placement],
                                         (int32_t)s->rank) == WEIR_NONE))
        return false;
    return (!s->given[STATE] || s->tallies[id].in[s->state] > 0) &&
           (passes(s, TYPE, task ? weir_task_kind_name(task->kind) : op->type) ||
            passes(s, TYPE, node->title)) &&
           passes(s, SCOPE, node->home) && passes(s, PASS, op ? weir_pass_name(op->pass) : NULL) &&
           passes(s, STREAM, task ? diagram->plan->streams.at[task->stream].name : NULL);
}

static bool wire_passes(const search *s, weir_id id, const weir_meta *meta) {
    if (s->given[DTYPE] && !begins(weir_dtype_name(meta->dtype), s->given[DTYPE]))
        return false;
    if (s->given[SHAPE]) {
        weir_label shape = weir_shape_label(meta);
        shape.chars[0] = shape.chars[strlen(shape.chars) - 1] = ',';
        if (!strstr(shape.chars, s->extents.chars))
            return false;
    }
    weir_id owner = weir_wire_owner(s->fold->diagram, id);
    return owner != WEIR_NONE && node_passes(s, owner);
}

// The first word decides how close it is.
static closeness closeness_of(const search *s, const char *name, const char *title,
                              const char *scope) {
    WEIR_EACH (const char *const, word, s->words)
        if (!strcasestr(name, *word) && !strcasestr(title, *word) && !strcasestr(scope, *word))
            return NO_MATCH;
    const char *first = s->words.count > 0 ? s->words.at[0] : "";
    return strcasecmp(name, first) == 0 || strcasecmp(title, first) == 0 ? WHOLE
           : begins(name, first) || begins(title, first)                 ? BEGINNING
                                                                         : WITHIN;
}

static weir_error *offer(weir_arena *arena, search *s, closeness how, weir_pick pick) {
    if (how != NO_MATCH && s->found[how].total++ < s->params->limit)
        WEIR_PUSH(arena, s->found[how].picks, pick);
    return NULL;
}

static weir_error *look(weir_arena *arena, search *s) {
    const weir_diagram *diagram = s->fold->diagram;
    WEIR_EACH (const weir_id, id, s->fold->order) {
        const weir_item *item = &s->fold->items.at[*id];
        if (s->wants_groups && item->kind == WEIR_ITEM_SCOPE &&
            node_passes(s, weir_fold_first_node(s->fold, *id)))
            WEIR_TRY(offer(arena, s, closeness_of(s, item->scope, item->title, ""),
                           (weir_pick){*id, WEIR_NONE}));
    }
    for (weir_id id = 0; s->wants_nodes && id < diagram->nodes.count; id++) {
        const weir_diagram_node *node = &diagram->nodes.at[id];
        if (node_passes(s, id))
            WEIR_TRY(offer(arena, s, closeness_of(s, node->name, node->title, node->home),
                           (weir_pick){id, WEIR_NONE}));
    }
    for (weir_id id = 0; s->wants_wires && id < diagram->wires.count; id++) {
        const weir_register *reg = diagram->plan ? &diagram->plan->registers.at[id] : NULL;
        const weir_value *value = reg ? NULL : &diagram->job->values.at[id];
        const char *name = reg ? reg->name : value->name;
        if (!wire_passes(s, id, reg ? &reg->meta : &value->meta))
            continue;
        // One that is named after what makes it has just been found as that.
        weir_id maker = reg ? weir_wire_owner(diagram, id) : value->producer;
        if (!s->wants_nodes || strcmp(name, diagram->nodes.at[maker].name) != 0)
            WEIR_TRY(offer(arena, s, closeness_of(s, name, "", ""), (weir_pick){WEIR_NONE, id}));
    }
    return NULL;
}

weir_error *weir_search(weir_arena *arena, const weir_search_params *params, weir_matches *out) {
    search s = {.params = params};
    *out = (weir_matches){0};
    WEIR_TRY(split(arena, &s));
    WEIR_TRY(read_values(&s));
    WEIR_TRY(choose_view(&s, &out->view));
    WEIR_TRY(look(arena, &s));
    for (closeness how = WHOLE; how < NO_MATCH; how++) {
        out->total += s.found[how].total;
        WEIR_EACH (const weir_pick, pick, s.found[how].picks)
            if (out->picks.count < params->limit)
                WEIR_PUSH(arena, out->picks, *pick);
    }
    return NULL;
}
