// `weir tensor`: the value of any tensor at any step of a trace.
#include <string.h>

#include "api/inspect.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "formats/npy/npy.h"

// Each rank has its own copy of a graph of local tensors.
static bool runs_on(const weir_plan *plan, int64_t rank) {
    WEIR_EACH (const weir_stream, stream, plan->streams)
        if (rank < 0 || stream->rank == rank)
            return true;
    return false;
}

static weir_error *find_tensor(const weir_args *args, const weir_trace_contents *contents,
                               int32_t *graph, weir_value_request *out) {
    const weir_job *searched = NULL, *holder = NULL;
    *out =
        (weir_value_request){WEIR_NONE, (int32_t)args->rank, (int32_t)args->micro_batch, WEIR_NONE};
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        const weir_trace_graph *each = &contents->graphs.at[i];
        if (!each->plan ||
            !runs_on(each->plan, args->rank < contents->rank_count ? args->rank : -1) ||
            (args->name && strcmp(args->name, each->job->name) != 0))
            continue;
        searched = searched ? searched : each->job;
        weir_id value = weir_find_tensor(each->job, args->second);
        weir_id reg = value == WEIR_NONE ? weir_find_register(each->plan, args->second, out->rank)
                                         : WEIR_NONE;
        if (value == WEIR_NONE && reg == WEIR_NONE)
            continue;
        if (holder)
            return weir_fail(WEIR_INVALID,
                             "both `%s` and `%s` have a `%s`; choose with --name, or for a rank's "
                             "own graph with --rank",
                             holder->name, each->job->name, args->second);
        holder = each->job;
        *graph = i;
        out->reg = reg;
        out->value = reg == WEIR_NONE ? value : each->plan->registers.at[reg].value;
        out->rank = reg == WEIR_NONE ? out->rank : each->plan->registers.at[reg].rank;
    }
    if (holder)
        return NULL;
    return searched ? weir_no_such_tensor(searched, args->second)
                    : weir_fail(WEIR_INVALID, "no graph%s%s was run", args->name ? " named " : "",
                                args->name ? args->name : "");
}

static weir_error *print_json(int64_t step, const weir_fetched *fetched) {
    static const char *const fidelities[] = {"verified", "recomputed", "approximate"};
    json_object *object = json_object_new_object(), *shape = json_object_new_array();
    for (int32_t axis = 0; axis < fetched->array.meta.ndim; axis++)
        json_object_array_add(shape, json_object_new_int64(fetched->array.meta.dims[axis]));
    json_object_object_add(object, "tensor", weir_json_text(fetched->array.name));
    json_object_object_add(object, "step", json_object_new_int64(step));
    json_object_object_add(object, "dtype",
                           weir_json_text(weir_dtype_name(fetched->array.meta.dtype)));
    json_object_object_add(object, "shape", shape);
    json_object_object_add(object, "fidelity", weir_json_text(fidelities[fetched->fidelity]));
    json_object_object_add(object, "note", weir_json_text(fetched->note));
    return weir_json_print(object);
}

static weir_error *fetch(weir_args *args, weir_trace *trace, weir_rerun *rerun) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    weir_value_request request;
    weir_fetched fetched;
    int32_t index = 0;
    if (args->rank > INT32_MAX || args->micro_batch > INT32_MAX)
        return weir_fail(WEIR_INVALID, "no run has so many ranks or micro-batches");
    WEIR_TRY(find_tensor(args, contents, &index, &request));
    const weir_trace_graph *graph = &contents->graphs.at[index];
    int64_t step = args->step >= 0              ? args->step
                   : graph->steps_completed > 0 ? graph->steps_completed - 1
                                                : 0;
    if (args->shaping.device)
        WEIR_TRY(weir_rerun_use_device(rerun, args->shaping.device));
    WEIR_TRY(weir_rerun_fetch(rerun, &args->arena, index, step, &request, 1, &fetched));
    if (fetched.fidelity == WEIR_MISSING)
        return weir_fail(WEIR_INVALID, "there is no value of `%s`: %s", args->second, fetched.note);
    if (args->output)
        WEIR_TRY(weir_npy_write(args->output, &fetched.array));
    if (args->json)
        return print_json(step, &fetched);
    weir_print_subject(graph->job, fetched.array.name, step, &request);
    weir_print_fetched(&fetched, args->output != NULL);
    return NULL;
}

// NOLINTNEXTLINE(readability-non-const-parameter): all commands have this type
weir_error *weir_tensor_command(weir_args *args, int *status) {
    (void)status;
    weir_trace *trace = NULL;
    weir_rerun *rerun = NULL;
    WEIR_TRY(weir_inspect(args->path, NULL, &trace));
    weir_error *error = weir_wrap(weir_rerun_open(trace, &rerun), "%s", args->path);
    error = error ? error : fetch(args, trace, rerun);
    weir_rerun_close(rerun);
    weir_trace_close(trace);
    return error;
}
