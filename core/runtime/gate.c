#include "core/runtime/gate.h"

#include <stdlib.h>

#include "core/runtime/observer.h"
#include "core/runtime/tap.h"

typedef enum {
    PAUSING,
    PAUSED,
    RUNNING,
    OPEN,
    ABANDONED
} gate_mode;

typedef struct {
    bool held;       // its thread waits at the gate
    weir_id running; // the task that it has begun and not ended, or WEIR_NONE
    bool starting;   // the sink does not know of that yet
} stream_state;

struct weir_gate {
    weir_tap tap; // first, so that the tap's functions can find the rest
    weir_pause_listener *listener;
    void *data;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    gate_mode mode;
    weir_arena arena;
    weir_machine machine; // has no plan until rank 0 first calls
    stream_state *streams;
    int64_t step, begun, ended; // the last two count the step's firings
    int64_t step_length;
    weir_breakpoints breakpoints;
    weir_stop stop;
    weir_id next;    // the stream whose firing comes first after the pause, or WEIR_NONE
    weir_id granted; // the stream that may begin one firing whatever the mode, or WEIR_NONE
};

static weir_error *learn_plan(weir_gate *gate, const weir_plan *plan) {
    WEIR_ALLOC(&gate->arena, gate->streams, plan->streams.count);
    for (weir_id id = 0; id < plan->streams.count; id++) {
        gate->streams[id].running = WEIR_NONE;
        gate->step_length += plan->streams.at[id].firings.count;
    }
    pthread_cond_broadcast(&gate->changed);
    return weir_machine_init(&gate->arena, plan, &gate->machine);
}

static bool is_due(const weir_gate *gate, weir_id stream) {
    int64_t length = gate->machine.plan->streams.at[stream].firings.count;
    return gate->machine.position[stream] < (gate->step + 1) * length &&
           gate->streams[stream].running == WEIR_NONE &&
           weir_machine_can_begin(&gate->machine, stream, NULL);
}

static weir_firing next_of(const weir_gate *gate, weir_id stream) {
    return weir_stream_firing(&gate->machine.plan->streams.at[stream],
                              gate->machine.position[stream]);
}

// Acts if nothing more will happen without the gate's leave.
static void settle(weir_gate *gate) {
    if ((gate->mode != PAUSING && gate->mode != RUNNING) || gate->granted != WEIR_NONE)
        return;
    weir_id first = WEIR_NONE;
    for (weir_id id = 0; id < gate->machine.plan->streams.count; id++) {
        const stream_state *stream = &gate->streams[id];
        if (stream->running != WEIR_NONE &&
            (stream->starting || weir_machine_can_end(&gate->machine, stream->running, NULL)))
            return;
        if (!is_due(gate, id))
            continue;
        if (!stream->held || gate->mode == RUNNING)
            return;
        if (first == WEIR_NONE || next_of(gate, id).task < next_of(gate, first).task)
            first = id;
    }
    gate->mode = first == WEIR_NONE ? OPEN : PAUSED;
    if (first == WEIR_NONE) {
        pthread_cond_broadcast(&gate->changed);
        return;
    }
    gate->next = gate->next == WEIR_NONE ? first : gate->next;
    weir_firing next = next_of(gate, gate->next);
    gate->listener(gate->data, &(weir_pause){next.task, next.micro_batch, gate->step, gate->stop});
}

// Returns whether a breakpoint applies.
static bool stop_at(weir_gate *gate, int32_t breakpoint, const weir_firing_event *firing) {
    if (breakpoint == WEIR_NONE)
        return false;
    gate->mode = PAUSING;
    gate->stop = (weir_stop){breakpoint, firing->task, firing->micro_batch, firing->step};
    return true;
}

static bool may_begin(weir_gate *gate, weir_id stream, const weir_firing_event *firing) {
    if (gate->granted == stream) {
        gate->granted = WEIR_NONE;
        pthread_cond_broadcast(&gate->changed);
        return true;
    }
    if (gate->mode != RUNNING || gate->granted != WEIR_NONE || !is_due(gate, stream))
        return false;
    int32_t breakpoint = weir_break_before(gate->breakpoints, gate->machine.plan, firing->task,
                                           firing->step, gate->begun == 0);
    if (!stop_at(gate, breakpoint, firing))
        return true;
    gate->next = stream;
    return false;
}

static weir_error *pass(weir_gate *gate, const weir_runner *runner,
                        const weir_firing_event *firing) {
    if (runner->rank->count > 1 && !runner->shared)
        return weir_fail(
            WEIR_UNSUPPORTED,
            "only a job whose ranks run one plan together can be paused; see --parallel");
    if (!gate->machine.plan && runner->rank->id == 0)
        WEIR_TRY(learn_plan(gate, runner->whole));
    for (; gate->mode < OPEN; pthread_cond_wait(&gate->changed, &gate->lock)) {
        if (!gate->machine.plan)
            continue;
        weir_id stream = gate->machine.plan->tasks.at[firing->task].stream;
        if (may_begin(gate, stream, firing)) {
            gate->streams[stream] = (stream_state){false, firing->task, true};
            gate->begun++;
            weir_machine_begin(&gate->machine, stream);
            return NULL;
        }
        gate->streams[stream].held = true;
        settle(gate);
        if (gate->mode == OPEN)
            break;
    }
    return gate->mode == ABANDONED ? weir_fail(WEIR_CANCELLED, "the debugger ended the run") : NULL;
}

static weir_error *before(weir_tap *tap, weir_worker *worker, weir_actor *actor,
                          const weir_firing_event *firing, bool *skip) {
    (void)actor, (void)skip;
    weir_gate *gate = (weir_gate *)tap;
    pthread_mutex_lock(&gate->lock);
    weir_error *error = pass(gate, worker->runner, firing);
    pthread_mutex_unlock(&gate->lock);
    return error;
}

static void began(weir_tap *tap, const weir_firing_event *firing) {
    weir_gate *gate = (weir_gate *)tap;
    pthread_mutex_lock(&gate->lock);
    if (gate->mode < OPEN) {
        gate->streams[gate->machine.plan->tasks.at[firing->task].stream].starting = false;
        settle(gate);
    }
    pthread_mutex_unlock(&gate->lock);
}

static void ended(weir_tap *tap, const weir_worker *worker, const weir_firing_event *firing) {
    weir_gate *gate = (weir_gate *)tap;
    pthread_mutex_lock(&gate->lock);
    if (gate->mode < OPEN) {
        const weir_plan *plan = gate->machine.plan;
        weir_machine_end(&gate->machine, firing->task);
        gate->streams[plan->tasks.at[firing->task].stream].running = WEIR_NONE;
        if (gate->stop.breakpoint == WEIR_NONE && weir_observed_harm(worker))
            stop_at(gate,
                    weir_break_after(gate->breakpoints, WEIR_BREAK_NON_FINITE, plan, firing->task,
                                     firing->step),
                    firing);
        if (++gate->ended == gate->step_length) {
            gate->step++;
            gate->begun = gate->ended = 0;
        }
        settle(gate);
        pthread_cond_broadcast(&gate->changed);
    }
    pthread_mutex_unlock(&gate->lock);
}

static void leave_for_good(weir_gate *gate, gate_mode mode) {
    pthread_mutex_lock(&gate->lock);
    gate->mode = mode > gate->mode ? mode : gate->mode;
    pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->lock);
}

static void halted(weir_tap *tap) {
    leave_for_good((weir_gate *)tap, OPEN);
}

void weir_gate_abandon(weir_gate *gate) {
    leave_for_good(gate, ABANDONED);
}

weir_error *weir_gate_create(weir_pause_listener *listener, void *data, weir_gate **out) {
    weir_gate *gate = calloc(1, sizeof *gate);
    WEIR_NEED(gate);
    *gate = (weir_gate){{before, began, NULL, ended, halted},
                        listener,
                        data,
                        .stop = WEIR_NO_STOP,
                        .next = WEIR_NONE,
                        .granted = WEIR_NONE};
    pthread_mutex_init(&gate->lock, NULL);
    weir_cond_init(&gate->changed);
    *out = gate;
    return NULL;
}

void weir_gate_destroy(weir_gate *gate) {
    if (!gate)
        return;
    pthread_cond_destroy(&gate->changed);
    pthread_mutex_destroy(&gate->lock);
    weir_arena_free(&gate->arena);
    free(gate);
}

weir_tap *weir_gate_tap(weir_gate *gate) {
    return &gate->tap;
}

static weir_error *resume_locked(weir_gate *gate, gate_mode mode, weir_breakpoints list) {
    if (gate->mode != PAUSED)
        return NULL;
    gate->breakpoints.count = 0;
    WEIR_EACH (const weir_breakpoint, point, list)
        WEIR_PUSH(&gate->arena, gate->breakpoints, *point);
    gate->mode = mode;
    gate->granted = gate->next;
    gate->next = WEIR_NONE;
    gate->stop = WEIR_NO_STOP;
    pthread_cond_broadcast(&gate->changed);
    return NULL;
}

static weir_error *resume(weir_gate *gate, gate_mode mode, weir_breakpoints list) {
    pthread_mutex_lock(&gate->lock);
    weir_error *error = resume_locked(gate, mode, list);
    pthread_mutex_unlock(&gate->lock);
    return error;
}

void weir_gate_step(weir_gate *gate) {
    weir_error_free(resume(gate, PAUSING, (weir_breakpoints){0}));
}

weir_error *weir_gate_continue(weir_gate *gate, weir_breakpoints list) {
    return resume(gate, RUNNING, list);
}

void weir_gate_interrupt(weir_gate *gate) {
    pthread_mutex_lock(&gate->lock);
    if (gate->mode == RUNNING) {
        gate->mode = PAUSING;
        settle(gate);
    }
    pthread_mutex_unlock(&gate->lock);
}
