#include "analysis/memory.h"

#include <stdlib.h>

typedef struct {
    weir_arena *arena;
    weir_machine machine;
    int64_t *held; // for each register: bytes
    int64_t *used; // for each rank
    weir_rank_memory *ranks;
} meter;

static int64_t slots_in_use(const weir_machine *machine, weir_id id) {
    int64_t slots = weir_machine_slots_in_use(machine, id);
    int64_t most = machine->plan->registers.at[id].slots;
    return slots < 0 ? 0 : slots < most ? slots : most;
}

// Unsigned, since the registers of a plan from a file may add up to anything.
static int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void recount(meter *self, weir_id id) {
    const weir_register *reg = &self->machine.plan->registers.at[id];
    int64_t slot_bytes = weir_register_slot_bytes(reg);
    int64_t bytes = slot_bytes ? slot_bytes * slots_in_use(&self->machine, id) : 0;
    self->used[reg->rank] = wrapping_sum(self->used[reg->rank], bytes - self->held[id]);
    self->held[id] = bytes;
}

static weir_error *sample(meter *self, const weir_replay_event *event, int32_t applied) {
    int32_t rank = self->machine.plan->tasks.at[event->task].rank;
    weir_rank_memory *memory = &self->ranks[rank];
    weir_memory_sample last = memory->samples.count ? memory->samples.at[memory->samples.count - 1]
                                                    : (weir_memory_sample){0};
    if (self->used[rank] == last.bytes)
        return NULL;
    int64_t time = event->ends ? event->end_ns : event->start_ns;
    weir_memory_sample now = {time > last.time_ns ? time : last.time_ns, self->used[rank], applied};
    WEIR_PUSH(self->arena, memory->samples, now);
    if (now.bytes > memory->peak.bytes) {
        memory->peak = now;
        memory->peak_task = event->task;
    }
    return NULL;
}

static weir_error *follow(meter *self, const weir_replay_events *events) {
    const weir_plan *plan = self->machine.plan;
    for (weir_id id = 0; id < plan->registers.count; id++)
        recount(self, id);
    for (int32_t i = 0; i < events->count; i++) {
        const weir_task *task = &plan->tasks.at[events->at[i].task];
        weir_event_apply(&self->machine, &events->at[i]);
        WEIR_EACH (const weir_edge, edge, task->outputs)
            recount(self, edge->reg);
        if (events->at[i].ends)
            WEIR_EACH (const weir_edge, edge, task->inputs)
                recount(self, edge->reg);
        if (task->kind != WEIR_TASK_CALL)
            WEIR_TRY(sample(self, &events->at[i], i + 1));
    }
    return NULL;
}

static int larger_first(const void *a, const void *b) {
    const weir_live_register *x = a, *y = b;
    return x->bytes != y->bytes ? (x->bytes < y->bytes ? 1 : -1) : x->reg - y->reg;
}

// Registers never cross ranks, so each rank can be stopped at its own peak.
static weir_error *list_alive(meter *self, const weir_replay_events *events) {
    const weir_plan *plan = self->machine.plan;
    for (int32_t i = 0; i < events->count; i++)
        if (i < self->ranks[plan->tasks.at[events->at[i].task].rank].peak.applied)
            weir_event_apply(&self->machine, &events->at[i]);
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        weir_rank_memory *memory = &self->ranks[reg->rank];
        if (reg->kind == WEIR_REGISTER_VARIABLE && weir_meta_known(&reg->meta))
            memory->variable_bytes =
                wrapping_sum(memory->variable_bytes, (int64_t)weir_meta_bytes(&reg->meta));
        recount(self, id);
        if (self->held[id] > 0)
            WEIR_PUSH(self->arena, memory->alive,
                      (weir_live_register){id, slots_in_use(&self->machine, id), self->held[id]});
    }
    for (weir_rank_memory *memory = self->ranks; memory < self->ranks + plan->rank_count; memory++)
        if (memory->alive.count > 0)
            qsort(memory->alive.at, (size_t)memory->alive.count, sizeof *memory->alive.at,
                  larger_first);
    return NULL;
}

weir_error *weir_step_memory(weir_arena *arena, const weir_step *step, weir_rank_memory **out) {
    const weir_plan *plan = step->plan;
    meter self = {arena};
    WEIR_TRY(weir_machine_init(arena, plan, &self.machine));
    WEIR_ALLOC(arena, self.held, plan->registers.count);
    WEIR_ALLOC(arena, self.used, plan->rank_count);
    WEIR_ALLOC(arena, self.ranks, plan->rank_count);
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        self.ranks[rank].peak_task = WEIR_NONE;
    weir_replay_events events;
    weir_step_rewind(step, &self.machine);
    WEIR_TRY(weir_order_events(arena, &self.machine, &step->firings, &events));
    weir_step_rewind(step, &self.machine);
    WEIR_TRY(follow(&self, &events));
    weir_step_rewind(step, &self.machine);
    *out = self.ranks;
    return list_alive(&self, &events);
}
