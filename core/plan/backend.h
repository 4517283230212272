// The one interface behind which a kind of device runs kernels.
//
// It is asynchronous by contract: `copy` and `launch` only put work on a queue, which does it in
// order, and nothing may be assumed done until `wait` has reached a later fence. The core checks
// shapes and attributes, so a backend does not. Any thread may call a device's functions, also at
// the same time; a queue, and a kernel, is used by one thread at a time.
#ifndef WEIR_CORE_PLAN_BACKEND_H
#define WEIR_CORE_PLAN_BACKEND_H

#include "core/job/micro.h"
#include "core/ops/op.h"
#include "core/plan/stats.h"

// Changes with any struct that a module sees. A module built for another is refused.
#define WEIR_BACKEND_ABI 4
// Of device allocations, registers and workspaces.
#define WEIR_ALIGNMENT 256
// How many of a queue's fences may be outstanding, that is, not yet reached by `wait`.
#define WEIR_MAX_FENCES 1024

typedef struct weir_backend weir_backend;
typedef struct weir_kernel weir_kernel; // a backend casts these three to and from its own types
typedef struct weir_queue weir_queue;
typedef struct weir_capture weir_capture;
typedef struct weir_device_boxing weir_device_boxing; // device_boxing.h

// The first member of a backend's own device struct.
typedef struct {
    const weir_backend *backend;
    char description[128]; // for people: "NVIDIA H100", "oneDNN 2.6, 2 threads"
    int64_t memory_bytes;  // of a device with memory of its own; 0 if unknown
    bool captures;         // steady steps are to be captured and replayed
} weir_device;

typedef struct {
    int32_t threads;    // for each queue; 0: as many as the process has cores
    int32_t local_rank; // among the ranks on this machine, to choose one of several GPUs
} weir_device_params;

typedef struct {
    weir_meta meta;
    weir_layout layout;
    bool variable; // an input whose values seldom change: worth keeping a reordered copy of
    weir_share share;
} weir_operand;

// The meta of the logical tensor, over all ranks and micro-batches: what a mean divides by.
static inline const weir_meta *weir_operand_whole(const weir_operand *operand) {
    return operand->share.whole.dtype ? &operand->share.whole : &operand->meta;
}

// Among a stage's inputs: the result of the stage before.
#define WEIR_CHAINED (-1)

typedef struct {
    const weir_op *op; // match it by name: a module has its own copy of the records
    weir_attrs attrs;
    const int32_t *inputs; // for each input of the op, an index into the spec's, or WEIR_CHAINED
    int32_t input_count;
} weir_stage;

// What one kernel computes. The first stage reads the spec's first inputs, in order. Later stages
// are fused: activations or arithmetic that keep the meta of the first stage's one result. The
// last stage writes the outputs. Extents come from the operands, never from attributes, since an
// operand may be one rank's piece. No kernel is asked for when its outputs have no elements.
//
// An "identity" whose operands differ in layout is how the plan converts between layouts.
typedef struct {
    const weir_stage *stages;
    int32_t stage_count;
    weir_operand *inputs, *outputs;
    int32_t input_count, output_count;
} weir_kernel_spec;

typedef struct {
    bool supported;
    // An input whose memory output 0 may take over, or -1. The plan shares it only if both have as
    // many bytes and nothing reads the input later, so the kernel must work either way.
    int32_t in_place;
    size_t workspace_bytes; // an estimate for the memory plan
} weir_kernel_choice;

// A tensor as a kernel sees it. `header` is the live header, which the trace records.
typedef struct {
    void *data;
    weir_meta *header;
    // For a variable: equal versions mean equal values. 0 for any other tensor.
    uint64_t version;
} weir_view;

// The arrays are the caller's again when `launch` returns; the memory they point to is not.
typedef struct {
    const weir_view *inputs, *outputs;
    void *workspace;
    int64_t step; // of training: counts on from a checkpoint. Random ops and optimizers read it.
    int32_t micro_batch;
    // The task's, for a profiler and for errors. It outlives the kernel, and may be NULL.
    const char *name;
} weir_launch_args;

typedef enum {
    WEIR_HOST_TO_DEVICE,
    WEIR_DEVICE_TO_HOST,
    WEIR_WITHIN_DEVICE,
} weir_copy_direction;

// Counts a queue's fences from 0.
typedef int64_t weir_fence;

struct weir_backend {
    int32_t abi;
    const char *name;
    bool host_memory; // host code may touch what `alloc` returns
    // It launches consecutive updates of variables as one, so a plan keeps them together.
    bool gathers_updates;

    // WEIR_UNSUPPORTED, in one clear sentence, if this machine lacks the device.
    weir_error *(*open)(const weir_device_params *params, weir_device **out);
    void (*close)(weir_device *device);

    // Never asked for 0 bytes. `release` is called only when no queued work uses the memory.
    weir_error *(*alloc)(weir_device *device, size_t bytes, void **out);
    void (*release)(weir_device *device, void *memory);

    // At compile time, for every node and every candidate fusion, so it is cheap and runs nothing.
    // The inputs come in the layouts that their producers chose and the outputs plain; it changes
    // these to what it wants, and the plan converts. `choice` comes as {false, -1, 0}. A backend
    // declines a fusion, or an op, by leaving `supported` false.
    weir_error *(*select)(weir_device *device, weir_kernel_spec *spec, weir_kernel_choice *choice);
    // At load time: allocates and tunes, so that `launch` need not. The spec is borrowed for the
    // call. It may come from an edited plan, so what `select` would not give is WEIR_UNSUPPORTED
    // or computed rightly.
    weir_error *(*prepare)(weir_device *device, const weir_kernel_spec *spec, weir_kernel **out,
                           size_t *workspace_bytes);
    void (*discard)(weir_device *device, weir_kernel *kernel);

    weir_error *(*open_queue)(weir_device *device, weir_queue **out);
    // Waits for the queue's work, unless the device has failed.
    void (*close_queue)(weir_queue *queue);
    // Host memory, too, must stay as it is until a later fence is reached.
    weir_error *(*copy)(weir_queue *queue, void *to, const void *from, size_t bytes,
                        weir_copy_direction direction);
    weir_error *(*launch)(weir_queue *queue, weir_kernel *kernel, const weir_launch_args *args);

    // Both are NULL for a backend whose work is done when `copy` and `launch` return.
    weir_error *(*fence)(weir_queue *queue, weir_fence *out);
    // Fences are waited for in order. Sets `reached_at` to when the device reached the fence, on
    // weir_now's clock, or to -1 if the deadline came first; a deadline of 0 polls. A failure of
    // earlier work is reported here.
    weir_error *(*wait)(weir_queue *queue, weir_fence fence, int64_t deadline, int64_t *reached_at);

    // These may be NULL.
    // Makes the queue's later work wait, on the device, for a fence of another queue. That queue's
    // own thread may be using it, and may have reached the fence already.
    weir_error *(*follow)(weir_queue *queue, weir_queue *other, weir_fence fence);
    // For a device that `captures`. Between the first two, the queue keeps its launches and boxing
    // moves and does not do them; it takes nothing else. `end_capture` is called after a failure
    // too. A replay does that work again, with the same addresses and micro-batches and a new step.
    // Work that a launch left out because a variable's version was unchanged stays left out.
    weir_error *(*begin_capture)(weir_queue *queue);
    weir_error *(*end_capture)(weir_queue *queue, weir_capture **out);
    weir_error *(*replay)(weir_queue *queue, weir_capture *capture, int64_t step);
    void (*discard_capture)(weir_device *device, weir_capture *capture); // replays may be queued
    const weir_device_boxing *boxing;
    // Waits for the queue's work, and sets the stats of a tensor that has elements. Without it the
    // tensor is copied to the host for weir_stats_of.
    weir_error *(*measure)(weir_queue *queue, const weir_meta *meta, weir_layout layout,
                           const void *data, weir_stats *out);
    // For a backend that picks kernels by timing them: its picks so far as text, and making another
    // device pick the same, so that a re-execution gives the same bits. The text is untrusted.
    weir_error *(*list_choices)(weir_device *device, weir_arena *arena, const char **out);
    weir_error *(*adopt_choices)(weir_device *device, const char *choices);
};

// A module, weir-NAME.so, exports one weir_backend under this name.
#define WEIR_BACKEND_SYMBOL "weir_backend_module"

#endif
