// Works out, at load time, the regions that a slice, a transfer or a collective moves.
#include "core/runtime/boxer.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/plan/runnable.h"

typedef struct {
    weir_runner *runner;
    weir_arena *arena;
    const weir_actor *actor;
    weir_boxer *boxer;
    const weir_meeting *meeting;
    weir_ids members; // ranks, ascending
    int32_t self;     // this rank's place among them
} boxing;

static const weir_register *operand(const boxing *work, int32_t index) {
    return &work->runner->plan->registers.at[work->actor->operands.at[index]];
}

static int32_t result_index(const boxing *work) {
    return work->actor->operands.count - 1;
}

// In bytes, where the part starts within the region if it is one stretch there; otherwise -1.
static int64_t stretch_offset(const weir_region *region, const weir_region *part) {
    int64_t offset = 0;
    bool whole_rows = false;
    for (int32_t axis = 0; axis < part->meta.ndim; axis++) {
        if (whole_rows && part->meta.dims[axis] != region->meta.dims[axis])
            return -1;
        whole_rows |= part->meta.dims[axis] > 1;
        offset = offset * region->meta.dims[axis] + part->start[axis] - region->start[axis];
    }
    return offset * (int64_t)weir_dtype_size(part->meta.dtype);
}

// Adds the leg for what the operand's region shares with `other`, if they share anything.
static weir_error *add_leg(const boxing *work, weir_legs *legs, weir_leg leg,
                           const weir_region *other) {
    const weir_region *own = &work->boxer->regions[leg.operand];
    if (own->meta.dtype != other->meta.dtype || own->meta.ndim != other->meta.ndim)
        return weir_fail(WEIR_INVALID, "its tensors differ in dtype or in their number of axes");
    if (!weir_region_intersect(own, other, &leg.part))
        return NULL;
    leg.offset = leg.add ? -1 : stretch_offset(own, &leg.part);
    WEIR_PUSH(work->arena, *legs, leg);
    return NULL;
}

static weir_error *add_send(const boxing *work, weir_phase *phase, int32_t peer, int32_t from,
                            const weir_region *region) {
    return add_leg(work, &phase->sends, (weir_leg){.peer = peer, .operand = from}, region);
}

static weir_error *add_receive(const boxing *work, weir_phase *phase, int32_t peer, int32_t to,
                               const weir_region *region, bool add) {
    return add_leg(work, &phase->terms, (weir_leg){peer, to, to, .add = add}, region);
}

static weir_error *add_own_term(const boxing *work, weir_phase *phase, int32_t from, int32_t to,
                                const weir_region *region, bool add) {
    return add_leg(work, &phase->terms, (weir_leg){WEIR_NONE, from, to, .add = add}, region);
}

// Pieces of a partial tensor may overlap, and are added. Any others only need to be joined.
static weir_error *plan_slice(const boxing *work) {
    weir_boxer *boxer = work->boxer;
    const weir_region *result = &boxer->regions[result_index(work)];
    bool add = false;
    for (int32_t i = 0; i < work->actor->input_count; i++)
        add |= work->actor->input_count > 1 && weir_sbp_has(operand(work, i)->sbp, WEIR_PARTIAL);
    for (int32_t i = 0; i < work->actor->input_count; i++)
        WEIR_TRY(add_own_term(work, &boxer->phases[0], i, result_index(work), result, add));
    int64_t covered = 0;
    WEIR_EACH (const weir_leg, term, boxer->phases[0].terms)
        covered += weir_meta_elements(&term->part.meta);
    boxer->zero_first = add || covered != weir_meta_elements(&result->meta);
    return NULL;
}

// A transfer, or a broadcast: the member with an input sends to those with an output.
static weir_error *plan_one_way(const boxing *work) {
    weir_phase *phase = &work->boxer->phases[0];
    const weir_region *own = &work->boxer->regions[0];
    bool transfer = strcmp(work->meeting->type, WEIR_TRANSFER) == 0;
    if (transfer && work->members.count != 2)
        return weir_fail(WEIR_INVALID, "a transfer has two members, not %d", work->members.count);
    if (work->actor->input_count == 0) {
        const weir_job *job = work->runner->plan->job;
        const weir_ids *holders =
            &job->placements.at[job->values.at[operand(work, 0)->value].placement].ranks;
        int32_t sender = transfer         ? work->members.at[1 - work->self]
                         : holders->count ? holders->at[0]
                                          : WEIR_NONE;
        WEIR_EACH (const int32_t, rank, work->members)
            if (*rank == sender && sender != work->runner->rank->id)
                return add_receive(work, phase, sender, 0, own, false);
        return weir_fail(WEIR_INVALID, "the rank that holds its tensor is not in its meeting");
    }
    weir_region part = transfer ? work->meeting->part : *own;
    part.meta.dtype = own->meta.dtype;
    for (int32_t i = 0; i < work->members.count; i++)
        if (i != work->self)
            WEIR_TRY(add_send(work, phase, work->members.at[i], 0, &part));
    return NULL;
}

// All-gather, all-to-all and reduce-scatter: each sends each what its new piece needs.
static weir_error *plan_exchange(const boxing *work) {
    weir_phase *phase = &work->boxer->phases[0];
    bool sums = strcmp(work->meeting->type, WEIR_REDUCE_SCATTER) == 0;
    for (int32_t i = 0; i < work->members.count; i++) {
        int32_t rank = work->members.at[i];
        weir_region has, wants;
        WEIR_TRY(weir_register_piece(work->runner->plan, operand(work, 0), rank, &has));
        WEIR_TRY(weir_register_piece(work->runner->plan, operand(work, 1), rank, &wants));
        if (i == work->self) {
            WEIR_TRY(add_own_term(work, phase, 0, 1, &wants, sums && i > 0));
            continue;
        }
        WEIR_TRY(add_send(work, phase, rank, 0, &wants));
        WEIR_TRY(add_receive(work, phase, rank, 1, &has, sums && i > 0));
    }
    return NULL;
}

// Lays a bucket's tensors end to end, as stretches of one flat tensor.
static weir_error *flatten(const boxing *work, weir_meta *flat) {
    weir_region *regions = work->boxer->regions;
    int32_t count = work->actor->input_count;
    *flat = (weir_meta){regions[0].meta.dtype, 1};
    for (int32_t i = 0; i < count; i++) {
        if (!weir_same_meta(&regions[i].meta, &regions[count + i].meta))
            return weir_fail(WEIR_INVALID, "its input and its output differ");
        weir_region stretch = {{regions[i].meta.dtype, 1, {weir_meta_elements(&regions[i].meta)}},
                               {flat->dims[0]}};
        regions[i] = regions[count + i] = stretch;
        flat->dims[0] += stretch.meta.dims[0];
    }
    return NULL;
}

// Each member sums one stretch of the elements, in rank order, and hands it to the others. So all
// get the same bits, and each sends under twice the tensors' size however many there are.
static weir_error *plan_all_reduce(const boxing *work) {
    weir_phase *phases = work->boxer->phases;
    weir_meta flat;
    WEIR_TRY(flatten(work, &flat));
    weir_placement line = {.mesh_ndim = 1, .mesh = {work->members.count}};
    weir_region own = weir_piece(&flat, &line, WEIR_SBP(WEIR_SPLIT(0)), work->self);
    work->boxer->phase_count = 2;
    for (int32_t i = 0; i < work->members.count; i++) {
        int32_t rank = work->members.at[i];
        weir_region theirs = weir_piece(&flat, &line, WEIR_SBP(WEIR_SPLIT(0)), i);
        for (int32_t from = 0; from < work->actor->input_count; from++) {
            int32_t to = work->actor->input_count + from;
            if (i == work->self) {
                WEIR_TRY(add_own_term(work, &phases[0], from, to, &own, i > 0));
                continue;
            }
            WEIR_TRY(add_send(work, &phases[0], rank, from, &theirs));
            WEIR_TRY(add_receive(work, &phases[0], rank, to, &own, i > 0));
            WEIR_TRY(add_send(work, &phases[1], rank, to, &own));
            WEIR_TRY(add_receive(work, &phases[1], rank, to, &theirs, false));
        }
    }
    return NULL;
}

// Legs are in rank order, as the peers are.
static weir_meta part_for(const weir_legs *legs, int32_t *next, int32_t rank) {
    while (*next < legs->count && legs->at[*next].peer < rank)
        ++*next;
    return *next < legs->count && legs->at[*next].peer == rank ? legs->at[*next].part.meta
                                                               : (weir_meta){0};
}

// A leg is cut into messages of a bounded size.
static size_t count_messages(const weir_legs *legs) {
    size_t count = 0;
    WEIR_EACH (const weir_leg, leg, *legs)
        count += weir_meta_bytes(&leg->part.meta) / WEIR_MAX_MESSAGE + 1;
    return count;
}

static weir_error *list_peers(const boxing *work) {
    weir_boxer *boxer = work->boxer;
    uint64_t type = weir_hash_text(0, work->meeting->type);
    for (int32_t i = 1; i < work->actor->input_count; i++)
        type = weir_hash_int(weir_hash_int(type, operand(work, i)->value),
                             boxer->regions[i].start[0] + boxer->regions[i].meta.dims[0]);
    int32_t send = 0, term = 0;
    for (int32_t i = 0; i < work->members.count; i++) {
        weir_peer peer = {.rank = work->members.at[i]};
        if (i == work->self)
            continue;
        peer.said.type = type;
        peer.said.value = operand(work, 0)->value;
        peer.said.part = part_for(&boxer->phases[0].sends, &send, peer.rank);
        peer.expected = part_for(&boxer->phases[0].terms, &term, peer.rank);
        WEIR_PUSH(work->arena, boxer->peers, peer);
    }
    size_t room = 2 * (size_t)boxer->peers.count;
    for (int32_t i = 0; i < boxer->phase_count; i++) {
        size_t ends =
            count_messages(&boxer->phases[i].sends) + count_messages(&boxer->phases[i].terms);
        room = ends > room ? ends : room;
    }
    WEIR_ALLOC(work->arena, boxer->ends, room);
    return NULL;
}

static weir_error *plan_meeting(boxing *work) {
    weir_runner *runner = work->runner;
    const weir_actor *actor = work->actor;
    const weir_part_meeting *origin = &runner->part->meetings.at[actor->task->meeting];
    work->meeting = &runner->plan->meetings.at[actor->task->meeting];
    work->boxer->channel = runner->first_channel + origin->origin;
    WEIR_EACH (const weir_rank_run, run, origin->ranks)
        for (int32_t i = 0; i < run->count; i++) {
            int32_t rank = run->first + i * run->stride;
            work->self = rank == runner->rank->id ? work->members.count : work->self;
            WEIR_PUSH(work->arena, work->members, rank);
        }
    const char *type = work->meeting->type;
    work->boxer->members = work->members;
    work->boxer->all_reduces = strcmp(type, WEIR_ALL_REDUCE) == 0;
    if (strcmp(type, WEIR_TRANSFER) == 0 || strcmp(type, WEIR_BROADCAST_MEETING) == 0)
        WEIR_TRY(plan_one_way(work));
    else if (work->boxer->all_reduces)
        WEIR_TRY(plan_all_reduce(work));
    else
        WEIR_TRY(plan_exchange(work));
    return list_peers(work);
}

weir_error *weir_boxer_prepare(weir_runner *runner, weir_actor *actor) {
    boxing work = {.runner = runner, .arena = &runner->arena, .actor = actor};
    WEIR_ALLOC(work.arena, work.boxer, 1);
    weir_boxer *boxer = actor->boxer = work.boxer;
    boxer->phase_count = 1;
    WEIR_ALLOC(work.arena, boxer->regions, actor->operands.count);
    for (int32_t i = 0; i < actor->operands.count; i++)
        WEIR_TRY(weir_register_region(runner->plan, operand(&work, i), &boxer->regions[i]));
    actor->fire = weir_fire_boxer;
    return actor->task->kind == WEIR_TASK_SLICE ? plan_slice(&work) : plan_meeting(&work);
}

// Gives each leg that needs staging its place from `memory` on, unless that is NULL.
static size_t lay_out(const weir_legs *legs, char *memory, size_t used) {
    WEIR_EACH (weir_leg, leg, *legs) {
        if (leg->peer == WEIR_NONE || leg->offset >= 0)
            continue;
        if (memory)
            leg->staging = memory + used;
        used += (weir_meta_bytes(&leg->part.meta) + WEIR_ALIGNMENT - 1) / WEIR_ALIGNMENT *
                WEIR_ALIGNMENT;
    }
    return used;
}

static size_t lay_out_all(const weir_boxer *boxer, char *memory) {
    size_t used = 0;
    for (int32_t i = 0; i < boxer->phase_count && !(boxer->circle && boxer->all_reduces); i++)
        used = lay_out(&boxer->phases[i].terms, memory,
                       lay_out(&boxer->phases[i].sends, memory, used));
    return used;
}

size_t weir_boxer_staging_bytes(const weir_boxer *boxer) {
    return lay_out_all(boxer, NULL);
}

void weir_boxer_stage_at(weir_boxer *boxer, char *memory) {
    lay_out_all(boxer, memory);
}
