#include "training.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9U;
    return x ^ x >> 32;
}

uint64_t training_draw(uint32_t seed, int64_t step, int64_t index) {
    return mix(mix(mix((uint64_t)seed + 1) + (uint64_t)step) + (uint64_t)index);
}

float training_fraction(uint32_t seed, int64_t step, int64_t index) {
    return (float)(training_draw(seed, step, index) >> 40) * 0x1p-24F;
}

static double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

typedef struct {
    int64_t steps; // done by the last report
    double at;
} progress;

// Every rank takes part in reading the loss, wherever its pieces lie.
static weir_error *report(weir_context *context, weir_tensor *loss, int64_t step, int32_t steps,
                          progress *last) {
    float value = 0;
    WEIR_TRY(weir_tensor_gather(loss, &value, sizeof value));
    progress now = {step + 1, seconds_now()};
    if (weir_context_rank(context) == 0) {
        printf("step %" PRId64 " of %d: loss %.6f, %.1f ms a step\n", step, steps, (double)value,
               (now.at - last->at) * 1e3 / (double)(now.steps - last->steps));
        fflush(stdout);
    }
    *last = now;
    return NULL;
}

weir_error *training_run(weir_context *context, weir_graph *graph,
                         const training_settings *settings, weir_tensor *const *inputs,
                         training_feeder *feed) {
    if (settings->resume)
        WEIR_TRY(weir_checkpoint_load(graph, settings->resume, NULL));
    if (settings->save_job)
        WEIR_TRY(weir_graph_save(graph, settings->save_job));
    WEIR_TRY(weir_graph_compile(graph, &settings->options));

    weir_tensor *loss = NULL;
    progress last = {weir_graph_step(graph), seconds_now()};
    for (int64_t step = last.steps; step < settings->steps; step++) {
        if (feed)
            WEIR_TRY(feed(inputs, step, (uint32_t)settings->seed));
        WEIR_TRY(
            weir_graph_call_step(graph, step, inputs, weir_graph_input_count(graph), &loss, 1));
        if (step + 1 == settings->steps ||
            (settings->report_every > 0 && step % settings->report_every == 0))
            WEIR_TRY(report(context, loss, step, settings->steps, &last));
    }
    return settings->checkpoint ? weir_checkpoint_save(graph, settings->checkpoint) : NULL;
}
