#include "core/plan/plan.h"

#include <stdlib.h>

#include "core/base/limits.h"
#include "core/plan/backend.h"

weir_error *weir_plan_create(const weir_job *job, const char *device, int32_t rank_count,
                             weir_plan **out) {
    if (rank_count < 1 || rank_count > WEIR_MAX_RANKS)
        return weir_fail(rank_count < 1 ? WEIR_INVALID : WEIR_LIMIT,
                         "a plan has from 1 to the limit of %d ranks, not %d", WEIR_MAX_RANKS,
                         rank_count);
    weir_plan *plan = calloc(1, sizeof *plan);
    WEIR_NEED(plan);
    plan->job = job;
    plan->rank_count = rank_count;
    plan->device = weir_arena_strdup(&plan->arena, device);
    if (!plan->device) {
        weir_plan_destroy(plan);
        return weir_out_of_memory();
    }
    *out = plan;
    return NULL;
}

void weir_plan_destroy(weir_plan *plan) {
    if (!plan)
        return;
    weir_arena_free(&plan->arena);
    free(plan);
}

int64_t weir_register_slot_bytes(const weir_register *reg) {
    if (reg->kind != WEIR_REGISTER_DATA || !weir_meta_known(&reg->meta))
        return 0;
    int64_t bytes = (int64_t)weir_meta_bytes(&reg->meta);
    return (bytes + WEIR_ALIGNMENT - 1) / WEIR_ALIGNMENT * WEIR_ALIGNMENT;
}

int64_t weir_register_bytes(const weir_register *reg) {
    return weir_register_slot_bytes(reg) * reg->slots;
}

bool weir_register_is_transient(const weir_plan *plan, const weir_register *reg) {
    if (weir_register_bytes(reg) == 0 || reg->filled > 0)
        return false;
    const weir_task *producer = &plan->tasks.at[reg->producer.task];
    WEIR_EACH (const weir_end, end, reg->consumers) {
        const weir_task *consumer = &plan->tasks.at[end->task];
        if (consumer->stream != producer->stream || consumer->overlaps ||
            (int64_t)consumer->firings_per_step * end->tokens !=
                (int64_t)producer->firings_per_step * reg->producer.tokens)
            return false;
    }
    return !producer->overlaps;
}

bool weir_register_is_operand(const weir_register *reg) {
    return reg->kind == WEIR_REGISTER_DATA || weir_register_is_variable(reg);
}

bool weir_register_is_variable(const weir_register *reg) {
    return reg->kind == WEIR_REGISTER_VARIABLE || reg->kind == WEIR_REGISTER_UPDATE;
}

const char *weir_task_kind_name(weir_task_kind kind) {
    static const char *const names[WEIR_TASK_KIND_COUNT] = {
        "call", "input", "compute", "relayout", "output",
        "pull", "slice", "send",    "receive",  "collective",
    };
    return (uint32_t)kind < WEIR_TASK_KIND_COUNT ? names[kind] : "?";
}

const char *weir_register_kind_name(weir_register_kind kind) {
    static const char *const names[WEIR_REGISTER_KIND_COUNT] = {"data", "control", "call_queue",
                                                                "variable", "update"};
    return (uint32_t)kind < WEIR_REGISTER_KIND_COUNT ? names[kind] : "?";
}
