// A capture is a CUDA graph. NCCL's calls are never in one, so the ranks need not agree on
// capturing.
#include "kernels/cuda/queue.h"

static weir_error *with_advice(weir_error *error) {
    return weir_wrap(error, "in a CUDA graph, which WEIR_CUDA_NO_GRAPHS=1 turns off");
}

// In any wider mode, what other ranks and the program do meanwhile would break the capture.
weir_error *weir_cuda_begin_capture(weir_queue *handle) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    WEIR_TRY(weir_cuda_queue_enter(queue));
    WEIR_TRY(with_advice(
        WEIR_CUDA(cudaStreamBeginCapture, queue->lane.stream, cudaStreamCaptureModeThreadLocal)));
    queue->capturing = true;
    return NULL;
}

weir_error *weir_cuda_end_capture(weir_queue *handle, weir_capture **out) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    weir_error *error = weir_cuda_queue_enter(queue);
    queue->capturing = false;
    error = weir_first_error(error, WEIR_CUDA(cudaStreamEndCapture, queue->lane.stream, &graph));
    error = error ? error : WEIR_CUDA(cudaGraphInstantiate, &ready, graph, 0);
    if (graph)
        cudaGraphDestroy(graph);
    *out = error ? NULL : (weir_capture *)ready;
    return with_advice(error);
}

weir_error *weir_cuda_replay(weir_queue *handle, weir_capture *capture, int64_t step) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    WEIR_TRY(weir_cuda_queue_enter(queue));
    WEIR_TRY(weir_cuda_queue_set_step(queue, step));
    return with_advice(WEIR_CUDA(cudaGraphLaunch, (cudaGraphExec_t)capture, queue->lane.stream));
}

// CUDA frees a graph that is in flight once it has finished.
void weir_cuda_discard_capture(weir_device *device, weir_capture *capture) {
    cudaSetDevice(((weir_cuda_device *)device)->ordinal);
    cudaGraphExecDestroy((cudaGraphExec_t)capture);
}
