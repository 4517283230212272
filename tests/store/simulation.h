// Small plans, and runs of them that fire by the rule, with no data, into sinks.
#ifndef WEIR_TESTS_STORE_SIMULATION_H
#define WEIR_TESTS_STORE_SIMULATION_H

#include "core/base/hash.h"
#include "core/plan/machine.h"
#include "core/runtime/sink.h"

#define SAMPLE_KEY 77

// The job is x -> hidden -> y, with an unused variable w; all are f32 [4,8]. Each rank has a
// stream `caller` with `call`, and a stream `compute` with the other tasks. `fused` makes both
// hidden and y.
enum {
    SAMPLE_X,
    SAMPLE_HIDDEN,
    SAMPLE_Y,
    SAMPLE_W
};
enum {
    SAMPLE_CALL,
    SAMPLE_INPUT,
    SAMPLE_FUSED,
    SAMPLE_REDUCE,
    SAMPLE_TASKS
};

// `name` is that of the job and of its input.
weir_plan *sample_plan(const char *name, int32_t rank_count);
// Two stages and two micro-batches, with a stream on each rank. Rank 0 fires `front` and `send` in
// turn, and rank 1 fires `receive` twice and then `back` twice; their tasks are in that order.
weir_plan *pipeline_plan(void);
// Random streams, registers, slots, micro-batches and meetings. It may well deadlock.
weir_plan *random_plan(weir_random *random);
// Destroys its job too.
void destroy_plan(weir_plan *plan);

typedef struct {
    weir_machine machine;
    weir_graph_key key;
    weir_random random;
    int64_t clock_error_ns; // each time that is sent is off by up to this much
    int64_t tick_ns;        // if set, the clock moves only by this much for each event
    int64_t now_ns;
    weir_meta meta; // what every value looks like from now on

    weir_sink **sinks; // for each stream
    weir_lane **lanes;
    weir_reports *reports;
    weir_meta *sent;                     // for each task
    WEIR_VEC(weir_firing_event) running; // oldest first
} simulation;

// Opens a lane for each stream, on the sink of its rank: rank r has `sinks[r % sink_count]`.
// A rank whose sink is NULL fires without being recorded.
simulation simulation_start(const weir_plan *plan, weir_graph_key key, weir_sink **sinks,
                            int32_t sink_count);
void simulation_stop(simulation *run);

// These do not ask the rule.
void simulation_begin(simulation *run, weir_id stream);
void simulation_end(simulation *run, weir_id task);

// One random event that the rule allows within the first `steps` steps; false if there is none.
bool simulation_advance(simulation *run, int64_t steps);
void simulation_run(simulation *run, int64_t steps);

#endif
