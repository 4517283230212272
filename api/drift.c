#include "api/drift.h"

#include <inttypes.h>

bool weir_same_form(weir_tensor_form a, weir_tensor_form b) {
    return weir_same_meta(a.meta, b.meta) && weir_same_placement(a.placement, b.placement) &&
           weir_same_sbp(a.sbp, b.sbp);
}

weir_label weir_form_label(weir_tensor_form form) {
    if (form.placement->self)
        return weir_label_printf("%s on %s", weir_meta_label(form.meta).chars,
                                 form.placement->device);
    return weir_label_printf("%s on %s, %s", weir_meta_label(form.meta).chars,
                             weir_placement_label(form.placement).chars,
                             weir_sbp_label(form.sbp, form.placement->mesh_ndim).chars);
}

// Each difference adds a clause to the one and a sentence to the other.
typedef struct {
    weir_text summary, fix;
    int32_t count;
} differences;

static void begin_difference(differences *found) {
    weir_text_printf(&found->summary, "%s", found->count ? ", and " : ": ");
    weir_text_printf(&found->fix, "%s", found->count++ ? " " : "");
}

static void compare_shapes(differences *found, const weir_meta *expected, const weir_meta *actual) {
    if (weir_same_shape(expected, actual))
        return;
    begin_difference(found);
    int32_t differing = 0, axis = 0;
    for (int32_t i = expected->ndim - 1; i >= 0 && expected->ndim == actual->ndim; i--)
        if (expected->dims[i] != actual->dims[i]) {
            differing++;
            axis = i;
        }
    if (expected->ndim != actual->ndim)
        weir_text_printf(&found->summary,
                         "it has %d ax%s instead of %d, so its header is %d bytes instead of %d",
                         actual->ndim, actual->ndim == 1 ? "is" : "es", expected->ndim,
                         weir_header_bytes(actual), weir_header_bytes(expected));
    else
        weir_text_printf(&found->summary, "axis %d is %" PRId64 " instead of %" PRId64 "%s", axis,
                         actual->dims[axis], expected->dims[axis],
                         differing > 1 ? ", among others" : "");
    if (differing == 1 && axis == 0 && actual->dims[0] < expected->dims[0])
        weir_text_printf(&found->fix,
                         "If this is a short last batch, pad it or drop it; or compile a "
                         "second graph for this size.");
    else if (weir_meta_elements(expected) == weir_meta_elements(actual))
        weir_text_printf(
            &found->fix, "%s it to %s before the call, or compile a graph for this shape.",
            differing ? "Transpose or reshape" : "Reshape", weir_shape_label(expected).chars);
    else
        weir_text_printf(&found->fix, "Pass a tensor of %s, or compile a graph for this shape.",
                         weir_shape_label(expected).chars);
}

static void compare_places(differences *found, weir_tensor_form expected, weir_tensor_form actual) {
    weir_placement moved = *actual.placement;
    moved.device = expected.placement->device;
    if (!weir_same_text(expected.placement->device, actual.placement->device)) {
        begin_difference(found);
        weir_text_printf(&found->summary, "its device is %s instead of %s",
                         actual.placement->device, moved.device);
        weir_text_printf(&found->fix, "Create it on %s.", moved.device);
    }
    if (expected.placement->self != moved.self) {
        begin_difference(found);
        weir_text_printf(&found->summary, "it is %s",
                         moved.self ? "local instead of global" : "global instead of local");
        weir_text_printf(&found->fix, "Convert it with weir_tensor_to_%s.",
                         moved.self ? "global" : "local");
    } else if (!weir_same_placement(expected.placement, &moved) ||
               !weir_same_sbp(expected.sbp, actual.sbp)) {
        begin_difference(found);
        weir_text_printf(&found->summary, "its %s differs",
                         weir_same_placement(expected.placement, &moved) ? "SBP" : "placement");
        weir_text_printf(&found->fix, "Give it the distribution of the registered input.");
    }
}

weir_error *weir_drift_finding(weir_arena *arena, weir_source call, const weir_job *job,
                               const weir_port *input, int32_t rank, int64_t step,
                               weir_tensor_form expected, weir_tensor_form actual,
                               weir_finding *out) {
    *out = WEIR_BLANK_FINDING("input-meta-drift");
    out->step = step;
    out->graph = job->name;
    out->op = job->nodes.at[input->node].name;
    out->tensor = input->name;
    out->source = weir_source_text(arena, job->nodes.at[input->node].source);
    WEIR_PUSH(arena, out->culprit_ranks, rank);
    WEIR_NEED(out->expected = weir_arena_strdup(arena, weir_form_label(expected).chars));
    WEIR_NEED(out->actual = weir_arena_strdup(arena, weir_form_label(actual).chars));

    differences found = {0};
    weir_text_printf(&found.summary, "Rank %d, step %" PRId64 ", input `%s`: expected %s, got %s",
                     rank, step, input->name, out->expected, out->actual);
    compare_shapes(&found, expected.meta, actual.meta);
    if (expected.meta->dtype != actual.meta->dtype) {
        begin_difference(&found);
        weir_text_printf(&found.summary, "its dtype is %s instead of %s",
                         weir_dtype_name(actual.meta->dtype),
                         weir_dtype_name(expected.meta->dtype));
        weir_text_printf(&found.fix, "Cast it to %s before the call.",
                         weir_dtype_name(expected.meta->dtype));
    }
    compare_places(&found, expected, actual);
    weir_text_printf(&found.summary, ".");
    if (call.file)
        weir_text_printf(&found.fix, " The call is at %s:%d.", call.file, call.line);
    out->summary = weir_text_finish(&found.summary, arena);
    out->fix = weir_text_finish(&found.fix, arena);
    WEIR_NEED(out->summary && out->fix);
    return NULL;
}
