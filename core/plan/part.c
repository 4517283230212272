#include "core/plan/part.h"

typedef struct {
    weir_ids tasks, registers, streams;
} rank_contents;

struct weir_plan_index {
    const weir_plan *plan;
    rank_contents *ranks;
    weir_id *task_ids, *register_ids; // within their parts
    weir_part_meeting *meetings;
};

static bool extend_run(weir_rank_run *run, int32_t rank) {
    if (run->count == 1)
        run->stride = rank - run->first;
    if (rank != run->first + run->stride * run->count)
        return false;
    run->count++;
    return true;
}

static weir_error *list_ranks(weir_arena *arena, const weir_plan *plan, weir_id id,
                              weir_part_meeting *out) {
    out->origin = id;
    WEIR_EACH (const weir_id, member, plan->meetings.at[id].members) {
        int32_t rank = plan->tasks.at[*member].rank;
        if (out->ranks.count == 0 || !extend_run(&out->ranks.at[out->ranks.count - 1], rank))
            WEIR_PUSH(arena, out->ranks, (weir_rank_run){rank, 1, 1});
    }
    return NULL;
}

weir_error *weir_plan_index_create(weir_arena *arena, const weir_plan *plan,
                                   weir_plan_index **out) {
    weir_plan_index *index = NULL;
    WEIR_ALLOC(arena, index, 1);
    WEIR_ALLOC(arena, index->ranks, plan->rank_count);
    WEIR_ALLOC(arena, index->task_ids, plan->tasks.count);
    WEIR_ALLOC(arena, index->register_ids, plan->registers.count);
    WEIR_ALLOC(arena, index->meetings, plan->meetings.count);
    index->plan = plan;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        weir_ids *tasks = &index->ranks[plan->tasks.at[id].rank].tasks;
        index->task_ids[id] = tasks->count;
        WEIR_PUSH(arena, *tasks, id);
    }
    for (weir_id id = 0; id < plan->registers.count; id++) {
        weir_ids *registers = &index->ranks[plan->registers.at[id].rank].registers;
        index->register_ids[id] = registers->count;
        WEIR_PUSH(arena, *registers, id);
    }
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_PUSH(arena, index->ranks[plan->streams.at[id].rank].streams, id);
    for (weir_id id = 0; id < plan->meetings.count; id++)
        WEIR_TRY(list_ranks(arena, plan, id, &index->meetings[id]));
    *out = index;
    return NULL;
}

static weir_error *renumber_edges(const weir_plan_index *index, weir_arena *arena,
                                  weir_edges *edges) {
    const weir_edge *whole = edges->at;
    WEIR_ASSIGN(arena, *edges, whole, edges->count);
    WEIR_EACH (weir_edge, edge, *edges)
        edge->reg = index->register_ids[edge->reg];
    return NULL;
}

static weir_error *add_task(const weir_plan_index *index, weir_task task, weir_part *part) {
    weir_plan *plan = part->plan;
    WEIR_TRY(renumber_edges(index, &plan->arena, &task.inputs));
    WEIR_TRY(renumber_edges(index, &plan->arena, &task.outputs));
    if (task.meeting != WEIR_NONE) {
        weir_meeting meeting = index->plan->meetings.at[task.meeting];
        weir_part_meeting origin = index->meetings[task.meeting];
        meeting.members = (weir_ids){0};
        WEIR_ASSIGN(&plan->arena, origin.ranks, index->meetings[task.meeting].ranks.at,
                    origin.ranks.count);
        task.meeting = plan->meetings.count;
        WEIR_PUSH(&plan->arena, plan->meetings, meeting);
        WEIR_PUSH(&plan->arena, part->meetings, origin);
    }
    WEIR_PUSH(&plan->arena, plan->tasks, task);
    return NULL;
}

weir_error *weir_plan_part(weir_plan_index *index, int32_t rank, weir_part *out) {
    const weir_plan *whole = index->plan;
    const rank_contents *own = &index->ranks[rank];
    *out = (weir_part){.meeting_count = whole->meetings.count};
    WEIR_TRY(weir_plan_create(whole->job, whole->device, whole->rank_count, &out->plan));
    weir_plan *plan = out->plan;
    WEIR_ASSIGN(&plan->arena, out->tasks, own->tasks.at, own->tasks.count);
    WEIR_ASSIGN(&plan->arena, out->streams, own->streams.at, own->streams.count);
    WEIR_EACH (const weir_id, id, own->registers) {
        weir_register reg = whole->registers.at[*id];
        reg.consumers.at = NULL;
        reg.consumers.count = reg.consumers.capacity = 0;
        WEIR_PUSH(&plan->arena, plan->registers, reg);
    }
    WEIR_EACH (const weir_id, id, own->tasks)
        WEIR_TRY(add_task(index, whole->tasks.at[*id], out));
    WEIR_EACH (const weir_id, id, own->streams) {
        weir_stream stream = whole->streams.at[*id];
        WEIR_ASSIGN(&plan->arena, stream.firings, whole->streams.at[*id].firings.at,
                    stream.firings.count);
        WEIR_EACH (weir_firing, firing, stream.firings)
            firing->task = index->task_ids[firing->task];
        WEIR_PUSH(&plan->arena, plan->streams, stream);
    }
    return weir_plan_link(plan);
}
