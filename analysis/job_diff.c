#include "analysis/job_diff.h"

#include <string.h>

#include "core/ops/op.h"

// A value of either job is known by the id that it has, or stands for, in the first. The result of
// an op that only one job has stands for that op's first input, so inserting or removing an op does
// not change those after it.
typedef struct {
    weir_arena *arena;
    const weir_job *before, *after;
    weir_job_diff *diff;
    weir_id *meanings; // for each value of the second job, or WEIR_NONE
    weir_map readers;  // the first job's nodes, by their keys
} matching;

bool weir_node_converts(const weir_job *job, const weir_node *node) {
    if (!node->op || node->inputs.count != 1 || node->outputs.count != 1)
        return false;
    const weir_value *from = &job->values.at[node->inputs.at[0]],
                     *to = &job->values.at[node->outputs.at[0]];
    return node->op->placing != WEIR_FOLLOWS_INPUTS ||
           (from->micro == WEIR_BROADCAST) != (to->micro == WEIR_BROADCAST);
}

// `meanings` is NULL for a node of the first job. NULL when memory runs out.
static const char *key_of(weir_arena *arena, const weir_node *node, const weir_id *meanings) {
    weir_text text = {0};
    weir_text_printf(&text, "%s %s", node->type, node->inputs.count ? node->scope : node->name);
    WEIR_EACH (const weir_id, input, node->inputs)
        weir_text_printf(&text, " %d", meanings ? meanings[*input] : *input);
    return weir_text_finish(&text, arena);
}

// A name that was numbered automatically moves to another op when one is inserted.
static bool belongs_later(const matching *self, const weir_node *old) {
    WEIR_EACH (const weir_id, input, old->inputs) {
        weir_id producer = self->before->values.at[*input].producer;
        weir_id namesake = weir_job_find_node(self->after, self->before->nodes.at[producer].name);
        if (self->diff->to_after[producer] == WEIR_NONE && namesake != WEIR_NONE &&
            self->diff->to_before[namesake] == WEIR_NONE)
            return true;
    }
    return false;
}

static weir_error *find_match(const matching *self, const weir_node *node, weir_id *out) {
    const weir_id *taken = self->diff->to_after;
    const char *key = key_of(self->arena, node, self->meanings);
    WEIR_NEED(key);
    weir_id named = weir_job_find_node(self->before, node->name),
            alike = weir_map_get(&self->readers, key);
    named = named != WEIR_NONE && taken[named] == WEIR_NONE ? named : WEIR_NONE;
    alike = alike != WEIR_NONE && taken[alike] == WEIR_NONE ? alike : WEIR_NONE;
    const char *named_key =
        named == WEIR_NONE ? "" : key_of(self->arena, &self->before->nodes.at[named], NULL);
    WEIR_NEED(named_key);
    *out = strcmp(named_key, key) == 0                                                  ? named
           : alike != WEIR_NONE                                                         ? alike
           : named != WEIR_NONE && !belongs_later(self, &self->before->nodes.at[named]) ? named
                                                                                        : WEIR_NONE;
    return NULL;
}

static weir_error *match(matching *self) {
    for (weir_id id = self->before->nodes.count - 1; id >= 0; id--) {
        const char *key = key_of(self->arena, &self->before->nodes.at[id], NULL);
        WEIR_NEED(key);
        WEIR_TRY(weir_map_put(self->arena, &self->readers, key, id));
        self->diff->to_after[id] = WEIR_NONE;
    }
    for (weir_id id = 0; id < self->after->nodes.count; id++)
        self->diff->to_before[id] = WEIR_NONE;
    for (weir_id id = 0; id < self->after->nodes.count; id++) {
        const weir_node *node = &self->after->nodes.at[id];
        weir_id old = WEIR_NONE;
        WEIR_TRY(find_match(self, node, &old));
        self->diff->to_before[id] = old;
        if (old != WEIR_NONE)
            self->diff->to_after[old] = id;
        for (int32_t i = 0; i < node->outputs.count; i++)
            self->meanings[node->outputs.at[i]] =
                old != WEIR_NONE && i < self->before->nodes.at[old].outputs.count
                    ? self->before->nodes.at[old].outputs.at[i]
                : node->inputs.count > 0 ? self->meanings[node->inputs.at[0]]
                                         : WEIR_NONE;
    }
    return NULL;
}

static void separate(weir_text *text) {
    weir_text_printf(text, "%s", text->length ? "; " : "");
}

static void compare_attr(weir_text *text, const char *name, weir_attrs before, weir_attrs after) {
    const weir_attr *attrs[] = {weir_attrs_find(before, name), weir_attrs_find(after, name)};
    weir_text values[2] = {0};
    for (int32_t i = 0; i < 2; i++) {
        if (attrs[i])
            weir_attr_print(&values[i], attrs[i]);
        weir_text_printf(&values[i], "%s", !attrs[i] ? "none" : values[i].length ? "" : "\"\"");
        text->failed |= values[i].failed;
    }
    if (!text->failed && strcmp(values[0].chars, values[1].chars) != 0) {
        separate(text);
        weir_text_printf(text, "%s %s -> %s", name, values[0].chars, values[1].chars);
    }
    weir_text_free(&values[0]);
    weir_text_free(&values[1]);
}

static const char *input_name(const weir_job *job, const weir_node *node, int32_t index) {
    return index < node->inputs.count ? job->values.at[node->inputs.at[index]].name : "nothing";
}

// `survivors` has, for each value of the first job, the one that it stands for.
static void compare_work(const matching *self, const weir_id *survivors, const weir_node *old,
                         const weir_node *node, weir_text *text) {
    if (strcmp(old->type, node->type) != 0) {
        weir_text_printf(text, "%s -> %s", old->type, node->type);
        return;
    }
    WEIR_EACH (const weir_attr, attr, old->attrs)
        compare_attr(text, attr->name, old->attrs, node->attrs);
    WEIR_EACH (const weir_attr, attr, node->attrs)
        if (!weir_attrs_find(old->attrs, attr->name))
            compare_attr(text, attr->name, old->attrs, node->attrs);
    for (int32_t i = 0; i < old->inputs.count || i < node->inputs.count; i++) {
        if (i < old->inputs.count && i < node->inputs.count &&
            survivors[old->inputs.at[i]] == self->meanings[node->inputs.at[i]])
            continue;
        separate(text);
        weir_text_printf(text, "reads `%s` -> `%s`", input_name(self->before, old, i),
                         input_name(self->after, node, i));
    }
}

static weir_label layout_label(const weir_job *job, const weir_value *value) {
    const weir_placement *placement = &job->placements.at[value->placement];
    if (placement->self)
        return weir_label_printf("local");
    weir_label ranks = weir_placement_label(placement);
    return weir_label_printf("%s on %s", weir_sbp_label(value->sbp, placement->mesh_ndim).chars,
                             ranks.chars + strlen(placement->device) + 1);
}

typedef weir_label value_label(const weir_job *job, const weir_value *value);

static weir_label meta_label(const weir_job *job, const weir_value *value) {
    (void)job;
    return weir_meta_label(&value->meta);
}

// Returns whether any differ, and says how the first does unless `text` is NULL.
static bool compare_values(const matching *self, weir_ids old, weir_ids values, value_label *label,
                           weir_text *text) {

    for (int32_t i = 0; i < old.count && i < values.count; i++) {
        weir_label before = label(self->before, &self->before->values.at[old.at[i]]);
        weir_label after = label(self->after, &self->after->values.at[values.at[i]]);
        if (strcmp(before.chars, after.chars) == 0)
            continue;

        if (text) {
            separate(text);
            weir_text_printf(text, "%s -> %s", before.chars, after.chars);
        }
        return true;
    }
    return false;
}

static weir_error *compare_nodes(const matching *self, const weir_id *survivors, weir_id id) {
    weir_job_change change = {WEIR_OP_CHANGED, self->diff->to_before[id], id};
    const weir_node *old = &self->before->nodes.at[change.before],
                    *node = &self->after->nodes.at[id];
    weir_text text = {0};
    compare_work(self, survivors, old, node, &text);
    bool works_alike = text.length == 0;
    bool reshaped = compare_values(self, old->outputs, node->outputs, meta_label, &text);
    bool moved = compare_values(self, old->outputs, node->outputs, layout_label, &text);
    if (works_alike && !reshaped && !moved && !text.failed)
        return NULL;
    WEIR_NEED(change.detail = weir_text_finish(&text, self->arena));
    change.layout_only = works_alike && !reshaped;
    change.follows = works_alike && compare_values(self, old->inputs, node->inputs,
                                                   reshaped ? meta_label : layout_label, NULL);
    WEIR_PUSH(self->arena, self->diff->changes, change);
    return NULL;
}

static weir_error *list_removed(const matching *self, weir_id *next, weir_id end) {
    for (; *next < end; ++*next) {
        const weir_node *old = &self->before->nodes.at[*next];
        if (self->diff->to_after[*next] == WEIR_NONE)
            WEIR_PUSH(self->arena, self->diff->changes,
                      (weir_job_change){WEIR_OP_REMOVED, *next, WEIR_NONE, old->type, false,
                                        weir_node_converts(self->before, old)});
    }
    return NULL;
}

weir_error *weir_diff_jobs(weir_arena *arena, const weir_job *before, const weir_job *after,
                           weir_job_diff *out) {
    matching self = {arena, before, after, out};
    weir_id *survivors = NULL, next = 0;
    *out = (weir_job_diff){0};
    WEIR_ALLOC(arena, out->to_after, before->nodes.count);
    WEIR_ALLOC(arena, out->to_before, after->nodes.count);
    WEIR_ALLOC(arena, self.meanings, after->values.count);
    WEIR_ALLOC(arena, survivors, before->values.count);
    WEIR_TRY(match(&self));
    for (weir_id id = 0; id < before->values.count; id++) {
        weir_id producer = before->values.at[id].producer;
        const weir_ids *inputs = &before->nodes.at[producer].inputs;
        survivors[id] = out->to_after[producer] != WEIR_NONE ? id
                        : inputs->count > 0                  ? survivors[inputs->at[0]]
                                                             : WEIR_NONE;
    }
    for (weir_id id = 0; id < after->nodes.count; id++) {
        const weir_node *node = &after->nodes.at[id];
        WEIR_TRY(list_removed(&self, &next, out->to_before[id]));
        if (out->to_before[id] != WEIR_NONE)
            WEIR_TRY(compare_nodes(&self, survivors, id));
        else
            WEIR_PUSH(arena, out->changes,
                      (weir_job_change){WEIR_OP_ADDED, WEIR_NONE, id, node->type, false,
                                        weir_node_converts(after, node)});
    }
    return list_removed(&self, &next, before->nodes.count);
}
