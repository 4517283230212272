#include "core/plan/machine.h"

#include <inttypes.h>

bool weir_task_conditions(const weir_plan *plan, weir_id task,
                          bool (*visit)(const weir_condition *condition, void *data), void *data) {
    WEIR_EACH (const weir_edge, edge, plan->tasks.at[task].inputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        weir_condition has_tokens = {{WEIR_NEEDS_TOKENS, reg->producer.task, edge->reg},
                                     reg->producer.tokens,
                                     edge->tokens,
                                     edge->tokens - reg->filled};
        if (reg->kind != WEIR_REGISTER_VARIABLE && !visit(&has_tokens, data))
            return false;
    }
    WEIR_EACH (const weir_edge, edge, plan->tasks.at[task].outputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        weir_condition has_slots = {{WEIR_NEEDS_SLOTS, WEIR_NONE, edge->reg},
                                    0,
                                    edge->tokens,
                                    edge->tokens + reg->filled - (int64_t)reg->slots * reg->grain};
        if (reg->consumers.count == 0 && reg->kind == WEIR_REGISTER_CALL_QUEUE &&
            !visit(&has_slots, data))
            return false;
        WEIR_EACH (const weir_end, consumer, reg->consumers) {
            has_slots.need.task = consumer->task;
            has_slots.supplied = consumer->tokens;
            if (!visit(&has_slots, data))
                return false;
        }
    }
    return true;
}

weir_error *weir_machine_init(weir_arena *arena, const weir_plan *plan, weir_machine *out) {
    *out = (weir_machine){.plan = plan};
    WEIR_ALLOC(arena, out->begun, plan->tasks.count);
    WEIR_ALLOC(arena, out->ended, plan->tasks.count);
    WEIR_ALLOC(arena, out->position, plan->streams.count);
    return NULL;
}

void weir_machine_reset(weir_machine *machine, int64_t steps) {
    for (weir_id id = 0; id < machine->plan->streams.count; id++) {
        int64_t firings = steps * machine->plan->streams.at[id].firings.count;
        weir_machine_set_stream(machine, id, firings, firings);
    }
}

// Sets each of the stream's tasks' count to its share of the stream's first `firings`.
static void count_firings(const weir_plan *plan, const weir_stream *stream, int64_t firings,
                          int64_t *counts) {
    WEIR_EACH (const weir_firing, firing, stream->firings)
        counts[firing->task] =
            firings / stream->firings.count * plan->tasks.at[firing->task].firings_per_step;
    for (int64_t i = 0; i < firings % stream->firings.count; i++)
        counts[stream->firings.at[i].task]++;
}

void weir_machine_set_stream(weir_machine *machine, weir_id stream, int64_t begun, int64_t ended) {
    machine->position[stream] = begun;
    count_firings(machine->plan, &machine->plan->streams.at[stream], begun, machine->begun);
    count_firings(machine->plan, &machine->plan->streams.at[stream], ended, machine->ended);
}

weir_firing weir_stream_firing(const weir_stream *stream, int64_t sequence) {
    return stream->firings.at[sequence % stream->firings.count];
}

static weir_id task_at(const weir_machine *machine, weir_id stream, int64_t offset) {
    return weir_stream_firing(&machine->plan->streams.at[stream],
                              machine->position[stream] + offset)
        .task;
}

static bool refuse(weir_need *why, weir_need need) {
    if (why)
        *why = need;
    return false;
}

typedef struct {
    const weir_machine *machine;
    int64_t firing;
    weir_need *why;
} trial;

static bool holds_now(const weir_condition *condition, void *data) {
    const trial *asked = data;
    weir_id other = condition->need.task;
    int64_t ended = other == WEIR_NONE ? 0 : asked->machine->ended[other];
    return weir_condition_holds(condition, ended, asked->firing) ||
           refuse(asked->why, condition->need);
}

// The task whose unfinished firing keeps the stream from going on, or WEIR_NONE.
static weir_id occupant(const weir_machine *machine, weir_id stream) {
    if (machine->position[stream] == 0)
        return WEIR_NONE;
    weir_id last = task_at(machine, stream, -1);
    bool busy = machine->begun[last] > machine->ended[last];
    return busy && !machine->plan->tasks.at[last].overlaps ? last : WEIR_NONE;
}

bool weir_machine_can_begin(const weir_machine *machine, weir_id stream, weir_need *why) {
    weir_id ahead = occupant(machine, stream), task = task_at(machine, stream, 0);
    if (ahead != WEIR_NONE)
        return refuse(why, (weir_need){WEIR_NEEDS_TURN, ahead, WEIR_NONE});
    return weir_task_conditions(machine->plan, task, holds_now,
                                &(trial){machine, machine->begun[task], why});
}

bool weir_machine_can_end(const weir_machine *machine, weir_id task, weir_need *why) {
    weir_id meeting = machine->plan->tasks.at[task].meeting;
    if (meeting == WEIR_NONE)
        return true;
    WEIR_EACH (const weir_id, member, machine->plan->meetings.at[meeting].members)
        if (machine->begun[*member] <= machine->ended[task])
            return refuse(why, (weir_need){WEIR_NEEDS_PEER, *member, WEIR_NONE});
    return true;
}

void weir_machine_begin(weir_machine *machine, weir_id stream) {
    machine->begun[task_at(machine, stream, 0)]++;
    machine->position[stream]++;
}

void weir_machine_end(weir_machine *machine, weir_id task) {
    machine->ended[task]++;
}

void weir_machine_undo_begin(weir_machine *machine, weir_id stream) {
    machine->position[stream]--;
    machine->begun[task_at(machine, stream, 0)]--;
}

void weir_machine_undo_end(weir_machine *machine, weir_id task) {
    machine->ended[task]--;
}

weir_task_state weir_machine_task_state(const weir_machine *machine, weir_id task, int64_t step,
                                        weir_need *why) {
    const weir_task *record = &machine->plan->tasks.at[task];
    if (machine->ended[task] >= (step + 1) * record->firings_per_step)
        return WEIR_STATE_DONE;
    if (machine->begun[task] > machine->ended[task])
        return weir_machine_can_end(machine, task, why) ? WEIR_STATE_RUNNING : WEIR_STATE_BLOCKED;
    weir_id ahead = occupant(machine, record->stream);
    weir_id next = task_at(machine, record->stream, 0);
    if (ahead != WEIR_NONE || next != task) {
        refuse(why, (weir_need){WEIR_NEEDS_TURN, ahead != WEIR_NONE ? ahead : next, WEIR_NONE});
        return WEIR_STATE_PENDING;
    }
    return weir_machine_can_begin(machine, record->stream, why) ? WEIR_STATE_READY
                                                                : WEIR_STATE_BLOCKED;
}

int64_t weir_machine_slots_in_use(const weir_machine *machine, weir_id id) {
    const weir_register *reg = &machine->plan->registers.at[id];
    if (reg->kind == WEIR_REGISTER_VARIABLE)
        return reg->slots;
    int64_t claimed = reg->filled + machine->begun[reg->producer.task] * reg->producer.tokens;
    int64_t freed = reg->filled + machine->ended[reg->producer.task] * reg->producer.tokens;
    if (reg->consumers.count == 0 && reg->kind == WEIR_REGISTER_CALL_QUEUE)
        freed = 0;
    WEIR_EACH (const weir_end, consumer, reg->consumers)
        if (machine->ended[consumer->task] * consumer->tokens < freed)
            freed = machine->ended[consumer->task] * consumer->tokens;
    return (claimed + reg->grain - 1) / reg->grain - freed / reg->grain;
}

void weir_need_explain(weir_text *text, const weir_machine *machine, weir_id task,
                       const weir_need *need) {
    const weir_plan *plan = machine->plan;
    const weir_task *waiter = &plan->tasks.at[task];
    const char *other = need->task == WEIR_NONE ? "" : plan->tasks.at[need->task].name;
    if (need->kind != WEIR_NEEDS_PEER)
        weir_text_printf(text, "`%s` ", waiter->name);
    if (need->kind == WEIR_NEEDS_TURN) {
        weir_text_printf(text, "is behind `%s` in the stream `%s`", other,
                         plan->streams.at[waiter->stream].name);
        return;
    }
    if (need->kind == WEIR_NEEDS_PEER) {
        const weir_meeting *meeting = &plan->meetings.at[waiter->meeting];
        weir_text_printf(text, "the %s `%s` waits for rank %d to enter it", meeting->type,
                         meeting->name, plan->tasks.at[need->task].rank);
        return;
    }
    const weir_register *reg = &plan->registers.at[need->reg];
    bool queue = reg->kind == WEIR_REGISTER_CALL_QUEUE;
    if (need->kind == WEIR_NEEDS_TOKENS && queue) {
        weir_text_printf(text, "waits for the program's next call");
    } else if (need->kind == WEIR_NEEDS_TOKENS) {
        weir_text_printf(text, "waits for `%s` from `%s`", reg->name, other);
    } else if (need->task == WEIR_NONE) {
        weir_text_printf(text,
                         "needs a slot in `%s`, which is full, with %" PRId64
                         " added and none removed: nothing on rank %d reads it",
                         reg->name, weir_machine_slots_in_use(machine, need->reg), reg->rank);
    } else {
        weir_text_printf(text, "needs a free slot in `%s`, and `%s` holds %" PRId64 " of its %d",
                         reg->name, other, weir_machine_slots_in_use(machine, need->reg),
                         reg->slots);
    }
}
