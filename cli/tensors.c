#include "cli/tensors.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/flow.h"
#include "cli/report.h"
#include "core/job/element.h"

// Along each axis of a large tensor, this many elements are shown at each end.
#define EDGE 3
#define LARGEST_SHOWN_WHOLE 64
#define MOST_SUGGESTIONS 6

weir_id weir_find_tensor(const weir_job *job, const char *name) {
    weir_id value = weir_job_find_value(job, name), output = weir_ports_find(&job->outputs, name);
    weir_id node = weir_job_find_node(job, name);
    if (value != WEIR_NONE)
        return value;
    if (output != WEIR_NONE)
        return job->outputs.at[output].value;
    return node != WEIR_NONE && job->nodes.at[node].outputs.count > 0
               ? job->nodes.at[node].outputs.at[0]
               : WEIR_NONE;
}

weir_error *weir_no_such_tensor(const weir_job *job, const char *name) {
    weir_text similar = {0};
    int32_t count = 0;
    WEIR_EACH (const weir_value, value, job->values)
        if (strcasestr(value->name, name) && count++ < MOST_SUGGESTIONS)
            weir_text_printf(&similar, "%s`%s`", count == 1 ? "; it has " : ", ", value->name);
    if (count > MOST_SUGGESTIONS)
        weir_text_printf(&similar, " and %d more like it", count - MOST_SUGGESTIONS);
    weir_error *error = weir_fail(WEIR_INVALID, "`%s` has no tensor `%s`%s", job->name, name,
                                  similar.chars ? similar.chars : "");
    weir_text_free(&similar);
    return error;
}

weir_id weir_find_register(const weir_plan *plan, const char *name, int32_t rank) {
    for (weir_id id = 0; id < plan->registers.count; id++)
        if (strcmp(plan->registers.at[id].name, name) == 0 &&
            (rank == WEIR_NONE || plan->registers.at[id].rank == rank))
            return id;
    return WEIR_NONE;
}

void weir_print_subject(const weir_job *job, const char *name, int64_t step,
                        const weir_value_request *request) {
    weir_say(stdout, "`%s` at step %" PRId64, name, step);
    if (request->rank != WEIR_NONE)
        printf(" on rank %d", request->rank);
    if (request->micro_batch != WEIR_NONE && job->values.at[request->value].micro != WEIR_BROADCAST)
        printf(" in micro-batch %d", request->micro_batch);
}

static void print_element(const weir_array *array, int64_t index, int width) {
    if (weir_dtype_is_float(array->meta.dtype))
        printf("%*.*g", width, width ? 5 : 9,
               weir_load_real(array->meta.dtype, array->data, index));
    else
        printf("%*" PRId64, width / 2, weir_load_int(array->meta.dtype, array->data, index));
}

// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static void print_axis(const weir_array *array, int32_t axis, int64_t start) {
    const weir_meta *meta = &array->meta;
    if (axis == meta->ndim) {
        print_element(array, start, meta->ndim > 0 ? 11 : 0);
        return;
    }
    bool innermost = axis == meta->ndim - 1;
    int64_t count = meta->dims[axis], stride = weir_meta_span(meta, axis + 1, meta->ndim);
    int64_t edge = weir_meta_elements(meta) <= LARGEST_SHOWN_WHOLE ? count
                   : axis < meta->ndim - 2                         ? 1
                                                                   : EDGE;
    printf("[");
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && innermost)
            printf(" ");
        else if (i > 0)
            printf("\n%*s", axis + 3, "");
        if (i == edge && count > 2 * edge) {
            printf("...");
            i = count - edge - 1;
        } else {
            print_axis(array, axis + 1, start + i * stride);
        }
    }
    printf("]");
}

void weir_print_fetched(const weir_fetched *fetched, bool brief) {
    const weir_array *array = &fetched->array;
    weir_stats stats = weir_stats_of(&array->meta, WEIR_LAYOUT_PLAIN, array->data);
    weir_say(stdout, ": %s, %s\n", weir_meta_label(&array->meta).chars, fetched->note);
    if (brief || stats.elements != 1)
        printf("  %s\n", weir_stats_label(&stats).chars);
    if (brief || stats.elements == 0)
        return;
    printf("  ");
    print_axis(array, 0, 0);
    printf("\n");
}
