// Fires a slice, a transfer or a collective.
//
// The members of a meeting first greet each other. That is what makes a firing end only when all
// have begun, whatever the transport buffers, and what catches two tensors swapped for each other.
#include <inttypes.h>
#include <string.h>

#include "core/runtime/numbers.h"

// For a fault that another rank reports. Word of it is on its way, and stops the run.
static weir_error *await_failure(weir_rank *rank) {
    pthread_mutex_lock(&rank->lock);
    while (!rank->failure)
        pthread_cond_wait(&rank->changed, &rank->lock);
    pthread_mutex_unlock(&rank->lock);
    return weir_fail(WEIR_CANCELLED, "the run was stopped");
}

static weir_label offer_label(const weir_job *job, const weir_greeting *greeting) {
    return weir_label_printf("`%.150s` of micro-batch %d", job->values.at[greeting->value].name,
                             greeting->micro_batch);
}

static weir_label part_label(const weir_meta *part) {
    return part->dtype ? weir_meta_label(part) : (weir_label){"nothing"};
}

static bool is_swap(const weir_peer *peer) {
    return peer->heard.value != peer->said.value ||
           peer->heard.micro_batch != peer->said.micro_batch;
}

// Both ends see a swap. One reports it, so that there is one finding whoever is first: the receiver
// of a transfer, and otherwise the lower rank.
static bool peer_reports_swap(const weir_boxer *boxer, const weir_peer *peer, int32_t own_rank) {
    bool sends = peer->said.part.dtype, receives = peer->heard.part.dtype;
    return boxer->peers.count == 1 && sends != receives ? sends : peer->rank < own_rank;
}

static weir_error *mismatch(weir_arena *arena, const weir_runner *runner, const weir_actor *actor,
                            const weir_peer *peer, int64_t step) {
    const weir_job *job = runner->plan->job;
    const weir_meeting *meeting = &runner->plan->meetings.at[actor->task->meeting];
    bool transfer = actor->task->kind != WEIR_TASK_COLLECTIVE;
    bool swapped = is_swap(peer);
    weir_label expected = swapped ? offer_label(job, &peer->said) : part_label(&peer->expected);
    weir_label actual = swapped ? offer_label(job, &peer->heard) : part_label(&peer->heard.part);
    weir_finding finding =
        WEIR_BLANK_FINDING(swapped    ? (transfer ? "send-recv-order" : "collective-order")
                           : transfer ? "stage-boundary-meta"
                                      : "collective-args");
    finding.step = step;
    finding.graph = job->name;
    finding.tensor = job->values.at[peer->said.value].name;
    finding.expected = expected.chars;
    finding.actual = actual.chars;
    if (actor->task->nodes.count > 0) {
        finding.op = job->nodes.at[actor->task->nodes.at[0]].name;
        finding.source = weir_source_text(arena, job->nodes.at[actor->task->nodes.at[0]].source);
    }
    WEIR_NEED(finding.summary = weir_arena_printf(
                  arena, "Step %" PRId64 ", %s `%s`: rank %d expects %s, and rank %d brings %s.",
                  step, meeting->type, meeting->name, runner->rank->id, expected.chars, peer->rank,
                  actual.chars));
    return weir_fail_finding(&finding);
}

static bool fits(const weir_peer *peer) {
    return !is_swap(peer) && peer->heard.type == peer->said.type &&
           weir_same_meta(&peer->heard.part, &peer->expected);
}

weir_error *weir_boxer_swap_greetings(weir_comm *comm, weir_boxer *boxer, bool *fit) {
    int32_t count = 0;
    WEIR_EACH (weir_peer, peer, boxer->peers) {
        boxer->ends[count++] =
            (weir_message){peer->rank, boxer->channel, false, &peer->heard, sizeof peer->heard};
        boxer->ends[count++] =
            (weir_message){peer->rank, boxer->channel, true, &peer->said, sizeof peer->said};
    }
    WEIR_TRY(comm->exchange(comm, boxer->ends, count));
    *fit = true;
    WEIR_EACH (const weir_peer, peer, boxer->peers)
        *fit = *fit && fits(peer);
    return NULL;
}

static weir_error *greet(weir_runner *runner, weir_actor *actor, const weir_firing_event *firing) {
    weir_boxer *boxer = actor->boxer;
    bool fit = false;
    WEIR_EACH (weir_peer, peer, boxer->peers) {
        peer->said.attempt = weir_call_record(runner, firing->step)->attempt;
        peer->said.numbers = weir_call_record(runner, firing->step)->numbers;
        peer->said.micro_batch = firing->micro_batch;
    }
    WEIR_TRY(weir_boxer_swap_greetings(runner->rank->comm, boxer, &fit));
    WEIR_TRY(weir_check_numbers(runner, actor, firing->step));
    WEIR_EACH (const weir_peer, peer, boxer->peers) {
        if (peer->heard.attempt != peer->said.attempt || weir_numbers_differ(peer))
            return await_failure(runner->rank);
        if (fit || fits(peer))
            continue;
        if (is_swap(peer) && peer_reports_swap(boxer, peer, runner->rank->id))
            return await_failure(runner->rank);
        weir_arena arena = {0};
        weir_error *error = mismatch(&arena, runner, actor, peer, firing->step);
        weir_arena_free(&arena);
        return error;
    }
    return NULL;
}

static char *memory_of(const weir_actor *actor, int32_t operand) {
    return actor->hosts ? actor->hosts[operand] : actor->views[operand].data;
}

static weir_held_region operand_of(const weir_actor *actor, int32_t operand) {
    return (weir_held_region){memory_of(actor, operand), &actor->boxer->regions[operand]};
}

static weir_error *move(weir_worker *worker, const weir_actor *actor, weir_held_region to,
                        weir_held_region from, const weir_region *part, bool add) {
    if (!actor->hosts)
        return worker->runner->device->backend->boxing->move(worker->queue, to, from, part, add);
    if (from.data)
        weir_region_move(to.data, to.region, from.data, from.region, part, add);
    else
        memset(to.data, 0, weir_meta_bytes(&part->meta));
    return NULL;
}

static void add_ends(const weir_actor *actor, const weir_leg *leg, bool sending, int32_t *count) {
    weir_boxer *boxer = actor->boxer;
    char *data = leg->staging ? leg->staging : memory_of(actor, leg->operand) + leg->offset;
    for (size_t done = 0, total = weir_meta_bytes(&leg->part.meta); done < total;) {
        size_t bytes = total - done < WEIR_MAX_MESSAGE ? total - done : WEIR_MAX_MESSAGE;
        boxer->ends[(*count)++] =
            (weir_message){leg->peer, boxer->channel, sending, data + done, bytes};
        done += bytes;
    }
}

static weir_error *run_phase(weir_worker *worker, const weir_actor *actor,
                             const weir_phase *phase) {
    const weir_boxer *boxer = actor->boxer;
    weir_comm *comm = worker->runner->rank->comm;
    int32_t count = 0;
    WEIR_EACH (const weir_leg, term, phase->terms)
        if (term->peer != WEIR_NONE)
            add_ends(actor, term, false, &count);
    WEIR_EACH (const weir_leg, send, phase->sends) {
        if (send->staging)
            WEIR_TRY(move(worker, actor, (weir_held_region){send->staging, &send->part},
                          operand_of(actor, send->operand), &send->part, false));
        add_ends(actor, send, true, &count);
    }
    if (count > 0)
        WEIR_TRY(boxer->circle ? worker->runner->device->backend->boxing->exchange(
                                     worker->queue, boxer->circle, boxer->ends, count)
                               : comm->exchange(comm, boxer->ends, count));
    WEIR_EACH (const weir_leg, term, phase->terms) {
        bool own = term->peer == WEIR_NONE;
        if (own || term->staging)
            WEIR_TRY(move(worker, actor, operand_of(actor, term->result),
                          own ? operand_of(actor, term->operand)
                              : (weir_held_region){term->staging, &term->part},
                          &term->part, term->add));
    }
    return NULL;
}

weir_error *weir_boxer_move_data(weir_worker *worker, const weir_actor *actor) {
    const weir_boxer *boxer = actor->boxer;
    if (boxer->circle && boxer->all_reduces)
        return worker->runner->device->backend->boxing->all_reduce(
            worker->queue, boxer->circle, actor->views, actor->views + actor->input_count,
            actor->input_count);
    weir_held_region result = operand_of(actor, actor->operands.count - 1);
    if (boxer->zero_first && weir_meta_elements(&result.region->meta) > 0)
        WEIR_TRY(move(worker, actor, result, (weir_held_region){0}, result.region, false));
    for (int32_t i = 0; i < boxer->phase_count; i++)
        WEIR_TRY(run_phase(worker, actor, &boxer->phases[i]));
    return NULL;
}

weir_error *weir_fire_boxer(weir_worker *worker, weir_actor *actor,
                            const weir_firing_event *firing) {
    if (actor->hosts)
        WEIR_TRY(weir_actor_fetch_inputs(worker, actor));
    if (actor->boxer->peers.count > 0)
        WEIR_TRY(greet(worker->runner, actor, firing));
    WEIR_TRY(weir_boxer_move_data(worker, actor));
    return actor->hosts ? weir_actor_store_outputs(worker, actor) : NULL;
}
