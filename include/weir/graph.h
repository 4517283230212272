// A graph is built once from lazy tensors, compiled, and then called step after step.
//
// Functions that end in _at take the caller's file and line, for errors and for the trace. The
// macros of the same name without _at pass them.
#ifndef WEIR_GRAPH_H
#define WEIR_GRAPH_H

#include "weir/tensor.h"

typedef struct weir_graph weir_graph;

// The name must differ from those of the context's other graphs. The graph runs on the device of
// its tensors.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_create(weir_context *context, const char *name,
                                                     weir_graph **out);
// Waits for its queued calls, and frees it with its lazy tensors. Ranks that wait for another call
// then know that none will come. Accepts NULL.
WEIR_API void weir_graph_destroy(weir_graph *graph);

// Registers an input that is like the real tensor in meta, device and distribution.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_input_at(weir_source source, weir_graph *graph,
                                                       const char *name, const weir_tensor *like,
                                                       weir_tensor **lazy);
#define weir_graph_input(...) weir_graph_input_at(WEIR_HERE, __VA_ARGS__)

// Registers a variable that is the real tensor itself: each call sees what was last written to it,
// and several graphs may share it. A real tensor that an op is given without being registered
// becomes a variable that does not train.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_variable_at(weir_source source, weir_graph *graph,
                                                          const char *name, weir_tensor *tensor,
                                                          weir_tensor **lazy);
#define weir_graph_variable(...) weir_graph_variable_at(WEIR_HERE, __VA_ARGS__)

// The same for one that no optimizer changes: frozen weights, running statistics, a mask.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_buffer_at(weir_source source, weir_graph *graph,
                                                        const char *name, weir_tensor *tensor,
                                                        weir_tensor **lazy);
#define weir_graph_buffer(...) weir_graph_buffer_at(WEIR_HERE, __VA_ARGS__)

WEIR_API WEIR_MUST_USE weir_error *weir_graph_output_at(weir_source source, weir_graph *graph,
                                                        const char *name, weir_tensor *tensor);
#define weir_graph_output(...) weir_graph_output_at(WEIR_HERE, __VA_ARGS__)

// Scopes nest. They give ops their names, such as "layer1/conv2d", and fold the picture.
WEIR_API WEIR_MUST_USE weir_error *weir_scope_push(weir_graph *graph, const char *name);
WEIR_API WEIR_MUST_USE weir_error *weir_scope_pop(weir_graph *graph);

// Borrowed for the call; NULL is all zeros.
typedef struct {
    bool no_check;  // run even a plan that the check shows to deadlock
    bool no_fusion; // one kernel for each op
    // Queue every input and output on every rank, even one that holds no piece of it. Nothing pops
    // such a queue, so the 129th call blocks: this exists to show that fault.
    bool queue_everywhere;
    // Run each step as this many micro-batches, which share out axis 0 of the inputs. Gradients are
    // accumulated over them, and stages on different ranks overlap them as 1F1B does.
    int32_t micro_batches;
    // Gradients are all-reduced once this many bytes wait. By default an eighth of them, from 64
    // KiB to 25 MiB.
    int64_t bucket_bytes;
    // The bytes that a rank may use on its device; a plan that needs more is a plan-memory finding.
    // By default what the device has, or on the host the machine or its control group. Negative is
    // no limit.
    int64_t memory_limit;
    // How many calls this rank will make, if it knows. Ranks that differ are told before any runs.
    int64_t calls;
    // What the graph was built from, such as "depth=3 width=512". If the ranks built different
    // jobs, the finding names the first of these words that differs.
    const char *settings;
    void *reserved[8]; // leave zero
} weir_graph_options;

// Ends the building. A graph with a global tensor is compiled by all the ranks together, in the
// same order; they must have built the same job, and an error stops the run. A graph of local
// tensors is this rank's alone.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_compile(weir_graph *graph,
                                                      const weir_graph_options *options);

// Queues one step and returns, unless 128 are already queued. A rank's calls run in the order made,
// across all its graphs.
//
// `inputs` and `outputs` are in the order registered. An input of which this rank holds no piece
// may be NULL. An output that is NULL is set to a new tensor; passing it again reuses it.
//
// An input that differs from the one registered is an input-meta-drift finding, and nothing is
// queued. The graph stays usable, unless other ranks accepted the same call: then the run stops.
//
// weir_graph_call_step(graph, step, ...) also gives the program's own number for the step, from 0
// up and the same on every rank. Ranks compare it wherever they meet, so one that has skipped a
// call is named at once. The source's file name must last until the step has run.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_call_at(weir_source source, weir_graph *graph,
                                                      int64_t step, weir_tensor *const *inputs,
                                                      int32_t input_count, weir_tensor **outputs,
                                                      int32_t output_count);
#define WEIR_UNNUMBERED (-1)
#define weir_graph_call(graph, ...)                                                                \
    weir_graph_call_at(WEIR_HERE, graph, WEIR_UNNUMBERED, __VA_ARGS__)
#define weir_graph_call_step(...) weir_graph_call_at(WEIR_HERE, __VA_ARGS__)

// Writes the job, as text if the path ends in .pbtxt and otherwise as binary, and its variables
// beside it with the extension .safetensors. For a graph with a global tensor every rank must call
// it; rank 0 writes, and the others wait for that.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_save_at(weir_source source, weir_graph *graph,
                                                      const char *path);
#define weir_graph_save(...) weir_graph_save_at(WEIR_HERE, __VA_ARGS__)
// The same with the plan, which it compiles for the purpose and does not check or load.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_save_plan_at(weir_source source, weir_graph *graph,
                                                           const weir_graph_options *options,
                                                           const char *path);
#define weir_graph_save_plan(...) weir_graph_save_plan_at(WEIR_HERE, __VA_ARGS__)
// Reads a saved job or plan, or an ONNX model, for the context's device. It is then ready to
// compile.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_load(weir_context *context, const char *path,
                                                   weir_graph **out);

WEIR_API int32_t weir_graph_input_count(const weir_graph *graph);
WEIR_API int32_t weir_graph_output_count(const weir_graph *graph);
// NULL for an index that is out of range.
WEIR_API const char *weir_graph_input_name(const weir_graph *graph, int32_t index);
WEIR_API const char *weir_graph_output_name(const weir_graph *graph, int32_t index);
// A new real tensor of zeros that fits the input.
WEIR_API WEIR_MUST_USE weir_error *weir_graph_make_input(weir_graph *graph, int32_t index,
                                                         weir_tensor **out);

#endif
