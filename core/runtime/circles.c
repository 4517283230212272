// Connects the devices of the ranks that meet, before step 0. The ranks that are in a meeting
// together have a circle, for all their meetings. Every rank goes through its meetings in the order
// of the whole plan, so none waits for another that waits for it.
#include <stdlib.h>
#include <string.h>

#include "core/runtime/boxer.h"

#define REHEARSAL_WAIT (50 * WEIR_MILLISECOND)

typedef WEIR_VEC(weir_actor *) actor_list;

static int compare_channels(const void *a, const void *b) {
    const weir_actor *left = *(weir_actor *const *)a, *right = *(weir_actor *const *)b;
    return (left->boxer->channel > right->boxer->channel) -
           (left->boxer->channel < right->boxer->channel);
}

// Slices come among the meetings anywhere, as they involve nobody else.
static weir_error *list_boxers(weir_arena *arena, const weir_runner *runner, actor_list *out) {
    for (weir_id id = 0; id < runner->plan->tasks.count; id++)
        if (runner->actors[id].boxer)
            WEIR_PUSH(arena, *out, &runner->actors[id]);
    if (out->at)
        qsort(out->at, (size_t)out->count, sizeof(weir_actor *), compare_channels);
    return NULL;
}

// Gives each peer `own`, and returns theirs, in the peers' order.
static weir_error *swap(weir_arena *arena, weir_comm *comm, weir_boxer *boxer, void *own,
                        size_t bytes, void **theirs) {
    int32_t count = 0;
    WEIR_NEED(*theirs = weir_arena_alloc(arena, (size_t)boxer->peers.count, bytes));
    for (int32_t i = 0; i < boxer->peers.count; i++) {
        int32_t rank = boxer->peers.at[i].rank;
        boxer->ends[count++] =
            (weir_message){rank, boxer->channel, false, (char *)*theirs + (size_t)i * bytes, bytes};
        boxer->ends[count++] = (weir_message){rank, boxer->channel, true, own, bytes};
    }
    return comm->exchange(comm, boxer->ends, count);
}

typedef struct {
    uint8_t device[sizeof((weir_introduction){0}).device];
    int32_t rank;
} seat;

static int compare_seats(const void *a, const void *b) {
    return memcmp(a, b, sizeof((seat){0}).device);
}

static weir_error *tell_who_is_alone(weir_rank *rank, const weir_bytes *offers, void *arena) {
    seat *seats = NULL;
    WEIR_ALLOC(arena, seats, rank->count);
    for (int32_t i = 0; i < rank->count; i++) {
        if (offers[i].size == sizeof seats->device)
            memcpy(seats[i].device, offers[i].data, sizeof seats->device);
        seats[i].rank = i;
    }
    qsort(seats, (size_t)rank->count, sizeof *seats, compare_seats);
    for (int32_t i = 0; i < rank->count; i++) {
        uint8_t alone = (i == 0 || compare_seats(&seats[i - 1], &seats[i]) != 0) &&
                        (i + 1 == rank->count || compare_seats(&seats[i + 1], &seats[i]) != 0);
        WEIR_TRY(weir_rank_answer(rank, seats[i].rank, (weir_bytes){&alone, 1}));
    }
    return NULL;
}

// Two ranks may not drive circles on one device, even circles that have no member in common.
static weir_error *has_device_alone(weir_arena *arena, weir_runner *runner, bool *alone) {
    weir_introduction own = {0};
    weir_letter *answer = NULL;
    WEIR_TRY(runner->device->backend->boxing->introduce(runner->device, false, &own));
    WEIR_TRY(weir_rank_confer(runner->rank, "comparing devices",
                              (weir_bytes){own.device, sizeof own.device}, tell_who_is_alone, arena,
                              &answer));
    *alone = answer->size == 1 && answer->bytes[0];
    free(answer);
    return NULL;
}

static weir_error *open_circle(weir_arena *arena, weir_runner *runner, weir_boxer *boxer,
                               bool able) {
    const weir_device_boxing *boxing = runner->device->backend->boxing;
    weir_rank *rank = runner->rank;
    bool leads = boxer->members.at[0] == rank->id;
    bool *theirs = NULL;
    WEIR_TRY(swap(arena, rank->comm, boxer, &able, sizeof able, (void **)&theirs));
    for (int32_t i = 0; i < boxer->peers.count; i++)
        able = able && theirs[i];
    if (!able)
        return NULL;
    weir_introduction own = {0}, *others = NULL;
    WEIR_TRY(boxing->introduce(runner->device, leads, &own));
    WEIR_TRY(swap(arena, rank->comm, boxer, &own, sizeof own, (void **)&others));
    WEIR_PUSH(&runner->arena, runner->circles, NULL);
    WEIR_TRY(boxing->connect(runner->device, leads ? &own : &others[0], boxer->members, rank->id,
                             &rank->stopped, &boxer->circle));
    runner->circles.at[runner->circles.count - 1] = boxer->circle;
    return NULL;
}

// A device takes part in meetings in one order only if they are all on one stream.
static bool meets_in_one_order(actor_list actors) {
    weir_id stream = WEIR_NONE;
    WEIR_EACH (weir_actor *const, actor, actors) {
        if ((*actor)->task->meeting == WEIR_NONE)
            continue;
        if (stream != WEIR_NONE && (*actor)->task->stream != stream)
            return false;
        stream = (*actor)->task->stream;
    }
    return true;
}

static weir_error *find_circles(weir_arena *arena, weir_runner *runner, actor_list actors) {
    bool able = false;
    WEIR_TRY(has_device_alone(arena, runner, &able));
    able = able && meets_in_one_order(actors);
    weir_map firsts = {0};
    for (weir_id i = 0; i < actors.count; i++) {
        weir_boxer *boxer = actors.at[i]->boxer;
        if (boxer->peers.count == 0)
            continue;
        weir_text text = {0};
        WEIR_EACH (const int32_t, rank, boxer->members)
            weir_text_printf(&text, "%d,", *rank);
        const char *key = weir_text_finish(&text, arena);
        WEIR_NEED(key);
        weir_id first = weir_map_get(&firsts, key);
        if (first != WEIR_NONE) {
            boxer->circle = actors.at[first]->boxer->circle;
            continue;
        }
        WEIR_TRY(weir_map_put(arena, &firsts, key, i));
        WEIR_TRY(weir_wrap(open_circle(arena, runner, boxer, able),
                           "connecting the devices for `%s`", actors.at[i]->task->name));
    }
    return NULL;
}

static weir_error *connect_all(weir_arena *arena, weir_runner *runner) {
    bool boxes = runner->device->backend->boxing != NULL;
    actor_list actors = {0};
    WEIR_TRY(list_boxers(arena, runner, &actors));
    if (boxes && runner->connects)
        WEIR_TRY(find_circles(arena, runner, actors));
    WEIR_EACH (weir_actor *const, each, actors) {
        weir_actor *actor = *each;
        weir_worker *worker = &runner->workers[actor->task->stream];
        size_t bytes = weir_boxer_staging_bytes(actor->boxer);
        char *staging = NULL;
        if (boxes && (actor->boxer->circle || actor->boxer->peers.count == 0)) {
            worker->workspace_bytes =
                bytes > worker->workspace_bytes ? bytes : worker->workspace_bytes;
            continue;
        }
        WEIR_TRY(weir_actor_prepare_hosts(runner, actor));
        WEIR_ALLOC(&runner->staging, staging, bytes);
        weir_boxer_stage_at(actor->boxer, staging);
    }
    return NULL;
}

weir_error *weir_circles_connect(weir_runner *runner) {
    weir_arena arena = {0};
    weir_error *error = connect_all(&arena, runner);
    weir_arena_free(&arena);
    return error;
}

// A meeting whose members disagree is left for step 0 to report.
static weir_error *all_agree(weir_arena *arena, weir_comm *comm, weir_boxer *boxer, bool *agree) {
    bool *theirs = NULL;
    WEIR_TRY(weir_boxer_swap_greetings(comm, boxer, agree));
    WEIR_TRY(swap(arena, comm, boxer, agree, sizeof *agree, (void **)&theirs));
    for (int32_t i = 0; i < boxer->peers.count; i++)
        *agree = *agree && theirs[i];
    return NULL;
}

static weir_error *rehearse(weir_arena *arena, weir_runner *runner, weir_actor *actor) {
    const weir_backend *backend = runner->device->backend;
    weir_worker *worker = &runner->workers[actor->task->stream];
    bool agree = true;
    weir_boxer_stage_at(actor->boxer, worker->workspace);
    if (actor->boxer->circle)
        WEIR_TRY(all_agree(arena, runner->rank->comm, actor->boxer, &agree));
    if (!agree)
        return NULL;
    weir_fence fence = 0;
    weir_actor_set_views(runner, actor);
    WEIR_TRY(weir_boxer_move_data(worker, actor));
    WEIR_TRY(backend->fence(worker->queue, &fence));
    for (int64_t reached = -1; reached < 0;) {
        WEIR_TRY(weir_rank_status(runner->rank));
        WEIR_TRY(backend->wait(worker->queue, fence, weir_now() + REHEARSAL_WAIT, &reached));
    }
    return NULL;
}

weir_error *weir_circles_rehearse(weir_runner *runner) {
    weir_arena arena = {0};
    actor_list actors = {0};
    weir_error *error =
        runner->device->backend->boxing ? list_boxers(&arena, runner, &actors) : NULL;
    WEIR_EACH (weir_actor *const, actor, actors)
        if (!error && !(*actor)->hosts)
            error = weir_wrap(rehearse(&arena, runner, *actor), "rehearsing `%s`",
                              (*actor)->task->name);
    weir_arena_free(&arena);
    return error;
}

void weir_circles_disconnect(weir_runner *runner, bool abandon) {
    WEIR_EACH (weir_circle *const, circle, runner->circles)
        if (*circle)
            runner->device->backend->boxing->disconnect(*circle, abandon);
    runner->circles.count = 0;
}
