// The inside of a runner, shared by the runtime's files.
#ifndef WEIR_CORE_RUNTIME_ACTORS_H
#define WEIR_CORE_RUNTIME_ACTORS_H

#include "core/plan/machine.h"
#include "core/runtime/runner.h"

typedef struct weir_worker weir_worker;
typedef struct weir_actor weir_actor;
typedef struct weir_boxer weir_boxer;
typedef struct weir_routine weir_routine;
typedef struct weir_observer weir_observer;

// Where a register's slots are.
typedef struct {
    char *data;
    int64_t stride;
    int32_t slots, grain;
    weir_meta *headers;     // live, one for each slot
    weir_storage *variable; // instead of the above
} weir_cell;

// A value whose meta an actor reports, and what it reported last.
typedef struct {
    weir_report report;
    weir_meta last;
} weir_watch;

// How many of an actor's latest fences other streams can choose among.
#define WEIR_KEPT_FENCES 8

// A task as it runs.
struct weir_actor {
    const weir_task *task;
    weir_id origin; // its id in the whole plan
    int64_t begun;
    _Atomic int64_t ended;
    WEIR_VEC(weir_worker *) watchers; // other streams that may sleep until it ends
    // Unless NULL, other streams follow it on the device. The fence after firing n, of the first
    // `launched`, is entry n mod WEIR_KEPT_FENCES, until a later one replaces it.
    _Atomic weir_fence *fences;
    _Atomic int64_t launched;

    // Puts the work of firing number `begun` on the worker's queue. NULL if there is none.
    weir_error *(*fire)(weir_worker *worker, weir_actor *actor, const weir_firing_event *firing);
    // Its operands, inputs first, and their views for the firing in hand.
    weir_ids operands;
    weir_ids tokens; // that a firing moves, of each operand
    int32_t input_count;
    weir_view *views;
    bool views_change; // from one firing to the next
    WEIR_VEC(weir_watch) watches;

    weir_kernel *kernel;
    int32_t port; // of an input or output, among a call's
    weir_boxer *boxer;
    weir_kernel_spec *host_spec; // of a program's own op
    // For work that the host does: each operand's bytes in host memory, for the firing in hand.
    char **hosts;
};

// A condition of the firing rule that the stream's own order does not already ensure.
typedef struct {
    weir_condition condition;
    const weir_actor *other; // NULL if the condition names no task
    bool on_device; // the device waits for the other to end, so the host needs only its launch
} weir_guard;

typedef struct {
    weir_actor *actor;
    int32_t micro_batch;
    WEIR_VEC(weir_guard) guards;
    weir_routine *routine; // that starts here, or NULL
    int64_t device_ns;     // how long the device took when it was last timed alone
} weir_turn;

// Firings that were launched on a device, up to and including `firing`.
typedef struct {
    weir_fence fence;
    weir_firing_event firing;
    int32_t timed; // how many of the last of them the trace is told of: 0, 1, or a whole routine
} weir_flight;

// A stream as it runs. The caller's has no thread; the rank's lock guards it.
struct weir_worker {
    weir_runner *runner;
    WEIR_VEC(weir_turn) turns;
    _Atomic int64_t begun, ended; // firings; others read them only for the watchdog
    atomic_bool sleeping;
    pthread_cond_t own_signal, *signal;
    pthread_t thread;
    bool started;
    int64_t failed; // the sequence number of the firing that failed, plus one; or 0

    weir_lane *lane;
    weir_queue *queue;
    bool has_queue;
    size_t workspace_bytes;
    void *workspace;

    weir_flight *flights; // a ring of WEIR_MAX_FENCES; NULL on a synchronous backend
    int64_t flights_sent, flights_landed;
    int64_t fenced;    // how many firings lie before its latest fence
    int64_t device_ns; // when the device reached the latest fence that has landed
};

// The program's own numbers for a call's step and for that of the call before; -1 for none.
typedef struct {
    int64_t own, previous;
} weir_step_numbers;

typedef struct {
    int64_t number;  // among the rank's calls
    int64_t after;   // it starts when this many of those have finished
    int64_t attempt; // among the graph's calls, refused ones included
    weir_step_numbers numbers;
    weir_source source;
    int64_t start_ns;
    weir_storage **ports;
} weir_call;

// A call that some rank refused.
typedef struct {
    int64_t attempt;
    bool here_too;
    weir_finding finding;
} weir_rejection;

struct weir_runner {
    weir_rank *rank;
    weir_graph_key key;
    const weir_part *part;
    const weir_plan *plan, *whole;
    bool shared, connects, loaded;
    weir_device *device;
    weir_sink *sink;
    weir_recording *recording;
    weir_observer *observer; // NULL unless stats or values are recorded
    weir_tap *tap;
    int32_t first_channel;
    weir_arena arena, staging; // `staging` holds host buffers
    char *memory;
    weir_cell *cells;     // for each register
    weir_actor *actors;   // for each task
    weir_worker *workers; // for each stream
    weir_worker *caller;
    WEIR_VEC(weir_storage *) variables, updated;
    int64_t step_offset; // from a firing's step to the training step; changes only while idle
    int32_t port_count;
    atomic_bool halted;
    WEIR_VEC(struct weir_circle *) circles;

    // Guarded by the rank's lock. A call record is also read by the firings of its step.
    weir_runner *next;
    weir_call *calls; // a ring
    int32_t call_capacity;
    int64_t attempts, called, released, finished, last_call;
    int64_t last_number;                 // the program's own, of its latest call
    WEIR_VEC(weir_rejection) rejections; // by ascending attempt, in the rank's arena
};

static inline bool weir_worker_is_halted(const weir_worker *worker) {
    return atomic_load_explicit(&worker->runner->halted, memory_order_relaxed);
}

static inline weir_turn *weir_worker_turn(const weir_worker *worker, int64_t sequence) {
    return &worker->turns.at[sequence % worker->turns.count];
}

static inline weir_call *weir_call_record(const weir_runner *runner, int64_t step) {
    return &runner->calls[step % runner->call_capacity];
}

// tasks.c: verifies the actor's task, sets its operands and its `fire`, and prepares what that
// needs.
WEIR_MUST_USE weir_error *weir_actor_prepare(weir_worker *worker, weir_actor *actor);
// Gives the variables that it updates new versions.
void weir_actor_touch_variables(const weir_runner *runner, const weir_actor *actor);
// host.c: gives the actor its `hosts`.
WEIR_MUST_USE weir_error *weir_actor_prepare_hosts(weir_runner *runner, weir_actor *actor);
// Makes `hosts` hold the inputs, and afterwards hands the outputs back to the device.
WEIR_MUST_USE weir_error *weir_actor_fetch_inputs(weir_worker *worker, weir_actor *actor);
WEIR_MUST_USE weir_error *weir_actor_store_outputs(weir_worker *worker, const weir_actor *actor);
// The `fire` of a program's own op.
WEIR_MUST_USE weir_error *weir_fire_host_kernel(weir_worker *worker, weir_actor *actor,
                                                const weir_firing_event *firing);
// boxer.c: as weir_actor_prepare, for slices, transfers and collectives.
WEIR_MUST_USE weir_error *weir_boxer_prepare(weir_runner *runner, weir_actor *actor);

// worker.c
void *weir_worker_main(void *data); // a weir_worker
bool weir_turn_is_ready(const weir_turn *turn);
// Counts one more firing of the actor as ended. Returns whether a watcher needs waking.
bool weir_actor_end(weir_actor *actor);
bool weir_actor_has_sleepers(const weir_actor *actor);
void weir_actor_wake_locked(const weir_actor *actor);
// Points the actor's views at the slots of its next firing.
void weir_actor_set_views(const weir_runner *runner, weir_actor *actor);
// Counts a firing as ended, with all that follows from that.
void weir_worker_end_firing(weir_worker *worker, int64_t sequence);
// Adds to an error where in the step it came: in one of the `count` firings that end with
// `sequence`.
WEIR_MUST_USE weir_error *weir_worker_blame(weir_worker *worker, int64_t sequence, int64_t count,
                                            weir_error *error);
// Sends the sink the metas that have changed.
void weir_actor_report(weir_worker *worker, weir_actor *actor, const weir_firing_event *firing);

// calls.c
bool weir_runner_can_call(const weir_runner *runner);
// What the end of a pull does.
void weir_runner_finish_call_locked(weir_runner *runner);
WEIR_MUST_USE weir_error *weir_hear_rejection(weir_rank *rank, const weir_letter *letter);

// load.c
void weir_runner_halt_locked(weir_runner *runner);

#endif
