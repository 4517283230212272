#include "core/runtime/watchdog.h"

#include <stdlib.h>

#include "core/plan/check.h"
#include "core/runtime/actors.h"
#include "core/runtime/stall.h"

#define ROUND_INTERVAL (100 * WEIR_MILLISECOND)

struct weir_watchdog {
    weir_rank *rank;
    weir_arena arena;
    weir_letter **statuses; // each rank's latest
    bool *awaited;          // whether its answer is missing from the open round
    int32_t awaited_count;
    bool changed; // in the open round
    // Time is counted in ticks, so that a job that was suspended as a whole has not stalled.
    int64_t now_ns, changed_ns, asked_ns;
    bool judged_deadlock, judged_stall; // since the last change
    weir_stall stall;
    weir_ids silent; // reported in the open round
};

weir_error *weir_watchdog_create(weir_rank *rank, weir_watchdog **out) {
    weir_watchdog *watchdog = *out = calloc(1, sizeof *watchdog);
    WEIR_NEED(watchdog);
    watchdog->rank = rank;
    WEIR_ALLOC(&watchdog->arena, watchdog->statuses, rank->count);
    WEIR_ALLOC(&watchdog->arena, watchdog->awaited, rank->count);
    return NULL;
}

void weir_watchdog_destroy(weir_watchdog *watchdog) {
    if (!watchdog)
        return;
    for (int32_t i = 0; watchdog->statuses && i < watchdog->rank->count; i++)
        free(watchdog->statuses[i]);
    weir_arena_free(&watchdog->stall.arena);
    weir_arena_free(&watchdog->arena);
    free(watchdog);
}

static const weir_status *status_of(const weir_watchdog *watchdog, int32_t rank) {
    return (const weir_status *)watchdog->statuses[rank]->bytes;
}

// The graphs whose whole plans this rank has: all but the other ranks' local ones.
typedef struct {
    WEIR_VEC(weir_machine) machines;
    WEIR_VEC(weir_graph_key) keys;
} known_graphs;

static int32_t find_graph(const known_graphs *graphs, weir_graph_key key) {
    for (int32_t i = 0; i < graphs->keys.count; i++)
        if (graphs->keys.at[i] == key)
            return i;
    return WEIR_NONE;
}

// Sets the rank's streams in the machines, too.
static weir_error *read_status(weir_arena *arena, const weir_status *status, known_graphs *graphs,
                               weir_caller *out) {
    weir_calls *calls = NULL;
    WEIR_ALLOC(arena, calls, graphs->keys.count);
    *out = (weir_caller){
        .state = (weir_caller_state)status->caller,
        .graph = find_graph(graphs, status->calling),
        .oldest = find_graph(graphs, status->oldest),
        .conferences = status->conferences,
        .purpose = status->purpose.chars,
        .conference_source = status->conference_source.chars,
        .call_source = status->call_source.chars,
        .calls = calls,
        .activity = status->activity.chars,
        .advancing = status->advancing,
    };
    for (int64_t i = 0; i < status->stream_count; i++) {
        const weir_stream_status *stream = &status->streams[i];
        int32_t graph = find_graph(graphs, stream->graph);
        if (graph == WEIR_NONE)
            continue;
        calls[graph] = stream->calls;
        weir_machine_set_stream(&graphs->machines.at[graph], (weir_id)stream->stream, stream->begun,
                                stream->ended);
    }
    return NULL;
}

static weir_error *take_census(weir_arena *arena, const weir_watchdog *watchdog, weir_census *out) {
    const weir_rank *rank = watchdog->rank;
    known_graphs graphs = {0};
    for (const weir_runner *runner = rank->runners; runner; runner = runner->next) {
        weir_machine machine;
        WEIR_TRY(weir_machine_init(arena, runner->whole, &machine));
        WEIR_PUSH(arena, graphs.machines, machine);
        WEIR_PUSH(arena, graphs.keys, runner->key);
    }
    weir_caller *callers = NULL;
    WEIR_ALLOC(arena, callers, rank->count);
    for (int32_t id = 0; id < rank->count; id++)
        WEIR_TRY(read_status(arena, status_of(watchdog, id), &graphs, &callers[id]));
    *out = (weir_census){watchdog->statuses,
                         {graphs.machines.at, graphs.machines.count, callers, rank->count},
                         graphs.keys.at};
    return NULL;
}

static bool is_deadlock(const weir_watchdog *watchdog, const weir_scene *scene,
                        const weir_waits *waits) {
    for (int32_t id = 0; id < scene->rank_count; id++) {
        bool in_local_graph = status_of(watchdog, id)->oldest && scene->callers[id].oldest < 0;
        if (scene->callers[id].state == WEIR_CALLER_AWAY || in_local_graph)
            return false;
    }
    WEIR_EACH (const weir_chain, chain, waits->chains)
        if (chain->end == WEIR_ENDS_IN_WORK)
            return false;
    return !weir_scene_can_move(scene);
}

// With `stalled_ns` 0, only a deadlock is reported.
static weir_error *judge_locked(weir_arena *arena, weir_watchdog *watchdog, int64_t stalled_ns) {
    weir_census census;
    const weir_scene *scene = &census.scene;
    weir_waits waits;
    weir_finding finding;
    WEIR_TRY(take_census(arena, watchdog, &census));
    WEIR_TRY(weir_follow_waits(arena, scene, &waits));
    if (waits.chains.count == 0 || (stalled_ns == 0 && !is_deadlock(watchdog, scene, &waits)))
        return NULL;
    WEIR_TRY(weir_judge_waits(arena, scene, &waits, stalled_ns, &finding));
    WEIR_TRY(weir_scene_suggest_fix(arena, scene, &finding));
    if (stalled_ns == 0)
        return weir_fail_finding(&finding);
    weir_announce_locked(watchdog->rank, &finding);
    return weir_finding_is_stall(&finding)
               ? weir_stall_open(&watchdog->stall, &census, &waits, watchdog->changed_ns)
               : NULL;
}

static weir_error *judge(weir_watchdog *watchdog, int64_t stalled_ns) {
    weir_arena arena = {0};
    pthread_mutex_lock(&watchdog->rank->lock);
    weir_error *error = watchdog->rank->failure ? NULL : judge_locked(&arena, watchdog, stalled_ns);
    pthread_mutex_unlock(&watchdog->rank->lock);
    weir_arena_free(&arena);
    return error;
}

static bool any_caller_away(const weir_watchdog *watchdog) {
    for (int32_t id = 0; id < watchdog->rank->count; id++)
        if (status_of(watchdog, id)->caller == WEIR_CALLER_AWAY)
            return true;
    return false;
}

static weir_error *end_silence(weir_watchdog *watchdog) {
    weir_ids silent = watchdog->silent;
    watchdog->silent.count = 0;
    return silent.count == 0 ? NULL
                             : weir_report_silence(watchdog->rank, silent,
                                                   watchdog->now_ns - watchdog->asked_ns, true);
}

static weir_error *end_round(weir_watchdog *watchdog) {
    // A rank that could not answer could not move either, and that has been reported.
    watchdog->changed |= watchdog->silent.count > 0;
    WEIR_TRY(end_silence(watchdog));
    if (watchdog->changed) {
        watchdog->changed_ns = watchdog->now_ns;
        watchdog->judged_deadlock = watchdog->judged_stall = false;
        return weir_stall_is_over(&watchdog->stall, watchdog->statuses)
                   ? weir_stall_close(&watchdog->stall, watchdog->rank, watchdog->now_ns)
                   : NULL;
    }
    if (!watchdog->judged_deadlock && !any_caller_away(watchdog))
        WEIR_TRY(judge(watchdog, 0));
    watchdog->judged_deadlock = true;
    int64_t still = watchdog->now_ns - watchdog->changed_ns, limit = watchdog->rank->stall_after_ns;
    if (limit <= 0 || still < limit ||
        (watchdog->judged_stall && !weir_stall_has_worsened(&watchdog->stall, watchdog->statuses)))
        return NULL;
    watchdog->judged_stall = true;
    return judge(watchdog, still);
}

weir_error *weir_watchdog_hear(weir_watchdog *watchdog, weir_letter *letter) {
    weir_letter **latest = &watchdog->statuses[letter->from];
    watchdog->changed |= !weir_same_status(*latest, letter);
    free(*latest);
    *latest = letter;
    watchdog->awaited[letter->from] = false;
    return --watchdog->awaited_count == 0 ? end_round(watchdog) : NULL;
}

static weir_error *wait_for_answers(weir_watchdog *watchdog) {
    weir_rank *rank = watchdog->rank;
    if (rank->count > WEIR_DEPUTY && !watchdog->awaited[WEIR_DEPUTY])
        WEIR_TRY(weir_rank_post(rank, WEIR_DEPUTY, WEIR_LETTER_ALIVE, NULL, 0));
    int64_t silence = watchdog->now_ns - watchdog->asked_ns;
    if (watchdog->silent.count > 0 || silence < weir_silence_limit(rank))
        return NULL;
    for (int32_t id = 0; id < rank->count; id++)
        if (watchdog->awaited[id])
            WEIR_PUSH(&watchdog->arena, watchdog->silent, id);
    return weir_report_silence(rank, watchdog->silent, silence, false);
}

weir_error *weir_watchdog_tick(weir_watchdog *watchdog, int64_t *next) {
    weir_rank *rank = watchdog->rank;
    *next = weir_now() + ROUND_INTERVAL;
    watchdog->now_ns += ROUND_INTERVAL;
    if (watchdog->awaited_count > 0)
        return wait_for_answers(watchdog);
    watchdog->changed = false;
    watchdog->asked_ns = watchdog->now_ns;
    watchdog->awaited_count = rank->count;
    for (int32_t id = 0; id < rank->count; id++) {
        watchdog->awaited[id] = true;
        WEIR_TRY(weir_rank_post(rank, id, WEIR_LETTER_PROBE, NULL, 0));
    }
    return NULL;
}

weir_error *weir_watchdog_finish(weir_watchdog *watchdog) {
    WEIR_TRY(end_silence(watchdog));
    return weir_stall_close(&watchdog->stall, watchdog->rank, watchdog->now_ns);
}
