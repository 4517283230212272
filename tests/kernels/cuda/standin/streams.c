// Streams, events and graphs.
#include <stdlib.h>

#include "core/base/clock.h"
#include "tests/kernels/cuda/standin/gpu.h"

typedef struct queued {
    standin_work *work;
    struct queued *next;
} queued;

typedef struct {
    queued *first, **end;
} work_list;

struct CUgraph_st {
    work_list nodes;
    int gpu;
};

struct CUstream_st {
    int gpu;
    work_list pending;
    cudaGraph_t capture; // NULL unless it is capturing
    bool capture_invalidated;
    cudaStream_t next;
};

// One recording of an event.
typedef struct {
    standin_work work;
    cudaStream_t stream; // until it is reached
    int64_t reached_at;
} mark;

struct CUevent_st {
    int gpu;
    bool timed;
    mark *latest; // NULL if it has not been recorded
};

static cudaStream_t streams;
static _Thread_local cudaStream_t capturing;

void standin_release(standin_work *work) {
    if (!work || --work->references > 0)
        return;
    if (work->release)
        work->release(work);
    free(work);
}

static void append(work_list *list, standin_work *work) {
    queued *entry = standin_new(sizeof *entry);
    entry->work = work;
    work->references++;
    *(list->first ? list->end : &list->first) = entry;
    list->end = &entry->next;
}

static void drop_first(work_list *list) {
    queued *entry = list->first;
    list->first = entry->next;
    standin_release(entry->work);
    free(entry);
}

static void append_all(work_list *list, const work_list *others) {
    for (const queued *entry = others->first; entry; entry = entry->next)
        append(list, entry->work);
}

// After a fault nothing more is computed, and streams simply empty.
static bool advance(cudaStream_t stream) {
    if (!stream->pending.first)
        return false;
    standin_open_memory();
    standin_work *work = stream->pending.first->work;
    if (!standin_fault() && !work->run(work))
        return false;
    drop_first(&stream->pending);
    return true;
}

static bool advance_each(void) {
    bool moved = false;
    for (cudaStream_t stream = streams; stream; stream = stream->next)
        moved |= advance(stream);
    return moved;
}

void standin_catch_up(void) {
    while (advance_each())
        continue;
}

// Others move only when this one cannot, or now and then by chance.
static bool advance_for(cudaStream_t stream) {
    if (standin_draw(64) == 0)
        for (cudaStream_t other = streams; other; other = other->next)
            for (int32_t steps = standin_draw(2) * standin_draw(32); steps > 0 && advance(other);)
                steps--;
    return !stream->pending.first || advance(stream) || advance_each();
}

bool standin_is_capturing(cudaStream_t stream) {
    return stream && stream->capture;
}

static cudaError_t invalidate(cudaStream_t stream) {
    stream->capture_invalidated = true;
    return standin_fail(cudaErrorStreamCaptureUnsupported);
}

cudaError_t standin_forbid_capture(void) {
    return capturing ? invalidate(capturing) : cudaSuccess;
}

static cudaError_t check_stream(cudaStream_t stream) {
    if (!stream)
        standin_misuse("work on the default stream would wait for every blocking stream");
    if (stream->gpu != standin_current_gpu())
        return standin_fail(cudaErrorInvalidResourceHandle);
    return stream->capture_invalidated ? standin_fail(cudaErrorStreamCaptureInvalidated)
                                       : standin_fault();
}

cudaError_t standin_enqueue(cudaStream_t stream, standin_work *work) {
    cudaError_t status = check_stream(stream);
    work->references++;
    if (!status)
        append(stream->capture ? &stream->capture->nodes : &stream->pending, work);
    standin_release(work);
    return status;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int flags) {
    STANDIN_CALL;
    if (planted || flags > cudaStreamNonBlocking)
        return standin_fail(cudaErrorInvalidValue);
    *pStream = standin_new(sizeof **pStream);
    **pStream = (struct CUstream_st){standin_current_gpu(), .next = streams};
    streams = *pStream;
    return cudaSuccess;
}

static cudaError_t finish(cudaStream_t stream) {
    if (stream->capture || capturing)
        return invalidate(stream->capture ? stream : capturing);
    while (stream->pending.first)
        if (!advance_for(stream))
            standin_pause();
    return standin_fault();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    STANDIN_CALL;
    return finish(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    STANDIN_CALL;
    if (stream->capture)
        standin_misuse("a stream is destroyed while it captures");
    finish(stream);
    cudaStream_t *link = &streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    free(stream);
    return cudaSuccess;
}

static cudaError_t create_event(cudaEvent_t *event, unsigned int flags) {
    *event = standin_new(sizeof **event);
    **event = (struct CUevent_st){standin_current_gpu(), !(flags & cudaEventDisableTiming)};
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags) {
    STANDIN_CALL;
    return planted ? standin_fail(cudaErrorMemoryAllocation) : create_event(event, flags);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    STANDIN_CALL;
    return planted ? standin_fail(cudaErrorMemoryAllocation)
                   : create_event(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    STANDIN_CALL;
    standin_release((standin_work *)event->latest);
    free(event);
    return cudaSuccess;
}

static bool reach(standin_work *work) {
    mark *own = (mark *)work;
    own->stream = NULL;
    own->reached_at = weir_now();
    return true;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    STANDIN_CALL;
    if (standin_is_capturing(stream))
        standin_misuse("an event recorded in a capture can never be queried");
    if (planted || event->gpu != standin_current_gpu())
        return standin_fail(cudaErrorInvalidResourceHandle);
    standin_release((standin_work *)event->latest);
    event->latest = standin_new(sizeof(mark));
    *event->latest = (mark){{reach, .references = 1}, stream};
    return standin_enqueue(stream, &event->latest->work);
}

static bool is_pending(const mark *recorded) {
    return recorded && recorded->stream && !standin_fault();
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    STANDIN_CALL;
    if (standin_forbid_capture())
        return cudaErrorStreamCaptureUnsupported;
    for (int32_t steps = standin_draw(3) * standin_draw(64); steps > 0 && is_pending(event->latest);
         steps--)
        if (!advance_for(event->latest->stream))
            break;
    return is_pending(event->latest) ? cudaErrorNotReady : standin_fault();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    STANDIN_CALL;
    if (standin_forbid_capture())
        return cudaErrorStreamCaptureUnsupported;
    while (is_pending(event->latest))
        if (!advance_for(event->latest->stream))
            standin_pause();
    return standin_fault();
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    STANDIN_CALL;
    if (!start->timed || !end->timed || !start->latest || !end->latest)
        return standin_fail(cudaErrorInvalidResourceHandle);
    if (is_pending(start->latest) || is_pending(end->latest))
        return standin_fail(cudaErrorNotReady);
    *ms = (float)(end->latest->reached_at - start->latest->reached_at) / (float)WEIR_MILLISECOND;
    return standin_fault();
}

typedef struct {
    standin_work work;
    mark *awaited;
} joint;

static bool has_joined(standin_work *work) {
    return !is_pending(((joint *)work)->awaited);
}

static void release_joint(standin_work *work) {
    standin_release((standin_work *)((joint *)work)->awaited);
}

// It waits for the event as it was last recorded, whatever is recorded later.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
    STANDIN_CALL;
    if (planted || flags != 0)
        return standin_fail(cudaErrorInvalidValue);
    if (standin_is_capturing(stream))
        return invalidate(stream);
    joint *own = standin_new(sizeof *own);
    *own = (joint){{has_joined, release_joint}, event->latest};
    if (event->latest)
        event->latest->work.references++;
    return standin_enqueue(stream, &own->work);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    STANDIN_CALL;
    if (mode != cudaStreamCaptureModeThreadLocal)
        standin_misuse(
            "in any other mode than thread-local, another rank's calls would break a capture");
    if (planted || stream->capture || capturing)
        return standin_fail(cudaErrorInvalidValue);
    cudaError_t status = check_stream(stream);
    if (status)
        return status;
    stream->capture = standin_new(sizeof *stream->capture);
    stream->capture->gpu = stream->gpu;
    capturing = stream;
    return cudaSuccess;
}

static void destroy_graph(cudaGraph_t graph) {
    while (graph->nodes.first)
        drop_first(&graph->nodes);
    free(graph);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    STANDIN_CALL;
    if (stream != capturing)
        standin_misuse("a capture must be ended by the thread that began it");
    bool invalidated = planted || stream->capture_invalidated;
    if (invalidated)
        destroy_graph(stream->capture);
    *pGraph = invalidated ? NULL : stream->capture;
    stream->capture = NULL;
    stream->capture_invalidated = false;
    capturing = NULL;
    return standin_fail(invalidated ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    STANDIN_CALL;
    if (planted || !graph || flags != 0)
        return standin_fail(cudaErrorInvalidValue);
    cudaGraph_t copy = standin_new(sizeof *copy);
    copy->gpu = graph->gpu;
    append_all(&copy->nodes, &graph->nodes);
    *pGraphExec = (cudaGraphExec_t)copy;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    STANDIN_CALL;
    cudaGraph_t graph = (cudaGraph_t)graphExec;
    if (planted || stream->capture || graph->gpu != stream->gpu)
        return standin_fail(cudaErrorInvalidValue);
    cudaError_t status = check_stream(stream);
    if (!status)
        append_all(&stream->pending, &graph->nodes);
    return status;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    STANDIN_CALL;
    destroy_graph(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    STANDIN_CALL;
    destroy_graph((cudaGraph_t)graphExec);
    return cudaSuccess;
}
