#include "viz/diagram.h"

#include <inttypes.h>
#include <string.h>

#include "core/ops/op.h"

enum {
    MOST_VARIABLE_LINES = 6,
};

weir_look weir_look_of_node(const weir_node *node) {
    if (!node->op)
        return WEIR_LOOK_OPAQUE;
    switch (node->op->family) {
    case WEIR_FAMILY_INPUT:
    case WEIR_FAMILY_OUTPUT: return WEIR_LOOK_PORT;
    case WEIR_FAMILY_VARIABLE: return WEIR_LOOK_VARIABLE;
    case WEIR_FAMILY_LINEAR: return WEIR_LOOK_LINEAR;
    case WEIR_FAMILY_ACTIVATION: return WEIR_LOOK_ACTIVATION;
    case WEIR_FAMILY_ARITHMETIC: return WEIR_LOOK_ARITHMETIC;
    case WEIR_FAMILY_NORMALIZATION: return WEIR_LOOK_NORMALIZATION;
    case WEIR_FAMILY_REDUCTION: return WEIR_LOOK_REDUCTION;
    default: return WEIR_LOOK_MOVEMENT;
    }
}

static weir_label extents_label(const weir_job *job, const weir_meta *meta, weir_id placement,
                                weir_sbp sbp) {
    weir_label label = weir_label_printf("%s", meta->ndim < 0 ? "?" : meta->ndim ? "" : "scalar");
    for (int32_t axis = 0; axis < meta->ndim; axis++)
        label = weir_label_printf("%s%s%" PRId64, label.chars, axis ? "×" : "", meta->dims[axis]);
    if (placement < 0 || placement >= job->placements.count || job->placements.at[placement].self)
        return label;
    return weir_label_printf("%s · %s", label.chars,
                             weir_sbp_label(sbp, job->placements.at[placement].mesh_ndim).chars);
}

weir_label weir_tensor_label(const weir_job *job, const weir_meta *meta, weir_id placement,
                             weir_sbp sbp) {
    weir_label extents = extents_label(job, meta, placement, sbp);
    if (meta->dtype == WEIR_DTYPE_UNKNOWN)
        return extents;
    return weir_label_printf("%s  %s", weir_dtype_name(meta->dtype), extents.chars);
}

// "weight" for "layer1.0.conv1.weight".
static const char *last_word(const char *name) {
    const char *word = name;
    for (const char *at = name; *at; at++)
        if (strchr("./:", *at) && at[1] && !strchr("0123456789", at[1]))
            word = at + 1;
    return word;
}

static bool is_variable(const weir_diagram *diagram, const weir_value *value) {
    return diagram->nodes.at[value->producer].look == WEIR_LOOK_VARIABLE;
}

static bool alike(const weir_value *a, const weir_value *b) {
    return weir_same_meta(&a->meta, &b->meta) && weir_same_sbp(a->sbp, b->sbp);
}

// Neighbours of one shape share a line: "scale, bias  64".
static weir_error *add_variable_lines(weir_arena *arena, weir_diagram *diagram, weir_id id) {
    const weir_job *job = diagram->job;
    const weir_ids *inputs = &job->nodes.at[id].inputs;
    weir_diagram_node *shown = &diagram->nodes.at[id];
    weir_label names = {{0}};
    for (int32_t i = 0; i < inputs->count && shown->lines.count <= MOST_VARIABLE_LINES; i++) {
        const weir_value *value = &job->values.at[inputs->at[i]];
        if (!is_variable(diagram, value))
            continue;
        names = weir_label_printf("%s%s%s", names.chars, *names.chars ? ", " : "",
                                  last_word(value->name));
        const weir_value *next = i + 1 < inputs->count ? &job->values.at[inputs->at[i + 1]] : NULL;
        if (next && is_variable(diagram, next) && alike(value, next))
            continue;
        weir_label extents = extents_label(job, &value->meta, value->placement, value->sbp);
        const char *line = shown->lines.count == MOST_VARIABLE_LINES
                               ? "…"
                               : weir_arena_printf(arena, "%s  %s", names.chars, extents.chars);
        WEIR_NEED(line);
        WEIR_PUSH(arena, shown->lines, line);
        names.chars[0] = '\0';
    }
    return NULL;
}

static weir_error *add_node(weir_arena *arena, weir_diagram *diagram, weir_id id) {
    const weir_job *job = diagram->job;
    const weir_node *node = &job->nodes.at[id];
    WEIR_PUSH(arena, diagram->nodes,
              (weir_diagram_node){.name = node->name,
                                  .title = node->type,
                                  .scope = node->scope,
                                  .home = node->scope,
                                  .rank = -1,
                                  .look = weir_look_of_node(node),
                                  .wires = {node->outputs.at, node->outputs.count, 0},
                                  .host = id});
    WEIR_TRY(add_variable_lines(arena, diagram, id));
    const weir_placement *placement = &job->placements.at[node->placement];
    if (!placement->self) {
        const char *line = weir_arena_printf(arena, "on %s", weir_placement_label(placement).chars);
        WEIR_NEED(line);
        WEIR_PUSH(arena, diagram->nodes.at[id].lines, line);
    }
    WEIR_EACH (const weir_id, input, node->inputs) {
        const weir_value *value = &job->values.at[*input];
        weir_wire *wire = &diagram->wires.at[*input];
        if (!is_variable(diagram, value)) {
            WEIR_PUSH(arena, wire->to, id);
        } else if (wire->from != WEIR_NONE) {
            diagram->nodes.at[value->producer].host = id;
            wire->from = WEIR_NONE;
        }
    }
    return NULL;
}

// A port is known by its name, and stays outside every scope so that it is always in sight.
static void name_ports(weir_diagram *diagram, const weir_ports *ports, bool lift) {
    WEIR_EACH (const weir_port, port, *ports) {
        weir_diagram_node *node = &diagram->nodes.at[port->node];
        node->caption = node->title;
        node->title = port->name;
        if (lift) {
            node->scope = "";
            node->section = NULL;
            node->column = WEIR_NO_COLUMN;
        }
    }
}

weir_error *weir_diagram_of_job(weir_arena *arena, const weir_job *job, weir_diagram *out) {
    *out = (weir_diagram){.job = job, .rank_count = 1};
    WEIR_EACH (const weir_value, value, job->values) {
        const char *label = weir_arena_strdup(
            arena, weir_tensor_label(job, &value->meta, value->placement, value->sbp).chars);
        WEIR_NEED(label);
        WEIR_PUSH(arena, out->wires, (weir_wire){.label = label, .from = value->producer});
    }
    out->has_columns = weir_job_has_passes(job);
    for (weir_id id = 0; id < job->nodes.count; id++) {
        WEIR_TRY(add_node(arena, out, id));
        if (out->has_columns)
            weir_node_enter_pass(&out->nodes.at[id], job->nodes.at[id].pass);
    }
    name_ports(out, &job->inputs, true);
    name_ports(out, &job->outputs, true);
    name_ports(out, &job->variables, false);
    return NULL;
}
