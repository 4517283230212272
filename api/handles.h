// What lies behind the public handles.
#ifndef WEIR_API_HANDLES_H
#define WEIR_API_HANDLES_H

#include "api/model.h"
#include "core/runtime/runner.h"
#include "store/recorder.h"
#include "weir/weir.h"

#define WEIR_DEVICE_KINDS 3

// A device, with the queue through which the program reads and writes tensors.
typedef struct {
    weir_device *device;
    weir_queue *queue;
} weir_open_device;

struct weir_context {
    weir_rank *rank;
    weir_arena arena;
    const char *device_name; // the default
    weir_device_params device_params;
    weir_open_device devices[WEIR_DEVICE_KINDS];
    weir_recorder *recorder; // NULL without a trace, or where another rank of the process owns it
    weir_recording recording;
    weir_tap *tap;        // given to the graphs that it compiles; may be NULL
    bool launched;        // weir_launch closes it
    weir_tensor *tensors; // the real ones
    weir_graph *graphs;
    weir_op_set ops; // the program's own
    int64_t tensors_made, shared_graphs_made, local_graphs_made;
};

struct weir_tensor {
    weir_context *context;
    weir_meta meta;
    weir_placement placement;
    weir_sbp sbp;

    weir_graph *graph; // set for a lazy tensor
    weir_id value;

    weir_arena arena;
    int64_t serial;
    weir_open_device *device;
    weir_storage *storage; // NULL if this rank holds no piece
    weir_tensor *previous, *next;
};

struct weir_graph {
    weir_context *context;
    weir_graph *next;
    weir_arena arena;
    weir_open_device *device; // NULL until its first tensor decides
    WEIR_VEC(weir_storage *) variables;

    const weir_job *job;
    weir_job *own_job; // the same, unless it is a model's or has been cut
    weir_job *cut_job; // into micro-batches
    weir_model *own_model;
    const weir_plan *given_plan;
    weir_slot_overrides slots;

    bool building;
    WEIR_VEC(const char *) scopes; // whole paths, innermost last
    weir_map captured;             // the value of each real tensor, by its serial number

    weir_backward *deriving; // set while a program's gradient rule adds ops
    weir_id loss;            // with `grads`, once there is a backward pass
    weir_ids grads;
    bool minimizes, spoilt;
    int64_t first_step; // from a checkpoint that was loaded before compiling

    weir_plan *own_plan; // the whole, where this rank compiled it
    weir_job *part_job;
    weir_part part;
    weir_runner *runner;
    bool shared, destroyed;
    weir_storage **ports; // room for one call's
};

#define WEIR_REQUIRE(condition, what)                                                              \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return weir_fail(WEIR_INVALID, "%s needs %s", __func__, (what));                       \
    } while (0)

// settings.c: fills in what the environment says and the defaults, and checks the result.
WEIR_MUST_USE weir_error *weir_resolve_params(const weir_context_params *given,
                                              weir_context_params *out);

// context.c
// `params` are resolved. Takes the comm over, even if it fails.
WEIR_MUST_USE weir_error *weir_context_open(const weir_context_params *params, weir_comm *comm,
                                            weir_context **out);
// Opens the default device and the trace, together with the other ranks. The ranks of a process
// share `recorder`, which rank 0 sets.
WEIR_MUST_USE weir_error *weir_context_start(weir_context *context,
                                             const weir_context_params *params,
                                             weir_recorder **recorder);
// Stops the run if `error` is one, which it takes over, then leaves with the other ranks and frees
// the context. Returns the run's first error.
WEIR_MUST_USE weir_error *weir_context_end(weir_context *context, weir_error *error);
// Frees a context that has nothing to tell the others. Its rank's monitor has been stopped.
void weir_context_discard(weir_context *context);
WEIR_MUST_USE weir_error *weir_context_device(weir_context *context, const char *name,
                                              weir_open_device **out);

// recording.c
WEIR_MUST_USE weir_error *weir_record_level_from(const char *name, weir_record_level *out);
// Checks that all the ranks record alike, and notes in the trace how.
WEIR_MUST_USE weir_error *weir_start_recording(weir_context *context);

// tensor.c
// The placement's ranks are in the arena.
WEIR_MUST_USE weir_error *weir_placement_from(weir_arena *arena, const weir_context *context,
                                              const char *device,
                                              const weir_distribution *distribution,
                                              weir_placement *out);
// A real tensor with its piece of the logical `data`, or zeros.
WEIR_MUST_USE weir_error *weir_tensor_make(weir_context *context, const weir_meta *meta,
                                           const weir_placement *placement, weir_sbp sbp,
                                           const void *data, weir_tensor **out);
// Writes this rank's piece of the logical `data`, or zeros, into the tensor's storage.
WEIR_MUST_USE weir_error *weir_tensor_fill(const weir_tensor *tensor, const void *data);
// A tensor that stands for one of the graph's variables, and needs no releasing.
weir_tensor weir_tensor_of_variable(const weir_graph *graph, int32_t index);
// weir_tensor_make for a value of the graph's job.
WEIR_MUST_USE weir_error *weir_tensor_for_value(weir_graph *graph, weir_id value, const void *data,
                                                weir_tensor **out);

// graph.c
// A graph with no job yet.
WEIR_MUST_USE weir_error *weir_graph_new(weir_context *context, const char *name, weir_graph **out);
void weir_graph_free(weir_graph *graph);
// Gives the job's variables from `first` on memory of the graph's own: the weights with their
// index, and past those zeros.
WEIR_MUST_USE weir_error *weir_graph_make_variables(weir_graph *graph, int32_t first,
                                                    const weir_arrays *weights);

// building.c: adds a node whose inputs are tensors, and makes a lazy tensor for each result.
WEIR_MUST_USE weir_error *weir_graph_add(weir_graph *graph, weir_node_request *request,
                                         weir_tensor *const *inputs, weir_tensor **outputs,
                                         int32_t output_count);
WEIR_MUST_USE weir_error *weir_graph_check_building(const weir_graph *graph);
WEIR_MUST_USE weir_error *weir_graph_lazy(weir_graph *graph, weir_id value, weir_tensor **out);
const char *weir_graph_scope(const weir_graph *graph);
// The value that a tensor stands for. A real one that is new to the graph becomes a constant.
WEIR_MUST_USE weir_error *weir_graph_value(weir_graph *graph, weir_source source,
                                           const weir_tensor *tensor, weir_id *value);
// The same, or WEIR_NONE if it is not in the graph.
weir_id weir_graph_find_value(const weir_graph *graph, const weir_tensor *tensor);

// train.c: checks that the job can be compiled, and cuts it into micro-batches if the options ask.
WEIR_MUST_USE weir_error *weir_graph_finish_job(weir_graph *graph,
                                                const weir_graph_options *options);

// checkpoint.c: calls `write` with the variables' logical values, which are in the arena. For a
// global job rank 0 does, and every rank returns when it has, with an error if it failed.
typedef weir_error *weir_weights_writer(weir_arena *arena, weir_graph *graph, weir_arrays *weights,
                                        void *data);
WEIR_MUST_USE weir_error *weir_graph_write_weights(weir_source source, weir_graph *graph,
                                                   weir_weights_writer *write, void *data);

// agreement.c: stops the run with a plan-divergence finding unless all ranks have the same job.
WEIR_MUST_USE weir_error *weir_agree_on_job(weir_rank *rank, const weir_job *job,
                                            const weir_graph_options *options);

#endif
