#include "core/runtime/watchdog.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/plan/check.h"
#include "core/runtime/actors.h"
#include "core/runtime/status.h"

#define ROUND_INTERVAL (100 * WEIR_MILLISECOND)
// Silence is judged by the clock alone, so it gets at least this long.
#define SHORTEST_SILENCE (5 * WEIR_SECOND)

typedef struct {
    weir_letter *status;
    bool awaited;
} peer;

struct weir_watchdog {
    weir_rank *rank;
    int32_t awaited; // answers missing from the open round
    bool changed;    // in the open round
    // Counted in ticks, so that a job that was suspended as a whole is not taken to have stalled.
    int64_t still_ticks, silent_ticks;
    bool judged_deadlock, judged_stall; // since the last change
    peer peers[];
};

weir_error *weir_watchdog_create(weir_rank *rank, weir_watchdog **out) {
    WEIR_NEED(*out = calloc(1, sizeof **out + (size_t)rank->count * sizeof(peer)));
    (*out)->rank = rank;
    return NULL;
}

void weir_watchdog_destroy(weir_watchdog *watchdog) {
    for (int32_t i = 0; watchdog && i < watchdog->rank->count; i++)
        free(watchdog->peers[i].status);
    free(watchdog);
}

static const weir_status *status_of(const weir_watchdog *watchdog, int32_t rank) {
    return (const weir_status *)watchdog->peers[rank].status->bytes;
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

static weir_error *build_scene(weir_arena *arena, const weir_watchdog *watchdog, weir_scene *out) {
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
    for (int32_t id = 0; id < rank->count; id++) {
        const weir_status *status = status_of(watchdog, id);
        callers[id] = (weir_caller){
            (weir_caller_state)status->caller,
            find_graph(&graphs, status->calling),
            find_graph(&graphs, status->oldest),
            status->conferences,
            status->purpose.chars,
        };
        for (int64_t i = 0; i < status->stream_count; i++) {
            const weir_stream_status *stream = &status->streams[i];
            int32_t graph = find_graph(&graphs, stream->graph);
            if (graph != WEIR_NONE)
                weir_machine_set_stream(&graphs.machines.at[graph], (weir_id)stream->stream,
                                        stream->begun, stream->ended);
        }
    }
    *out = (weir_scene){graphs.machines.at, graphs.machines.count, callers, rank->count};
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

static void announce_locked(weir_rank *rank, const weir_finding *finding) {
    fprintf(stderr, "weir: %s\n", finding->summary);
    weir_rank_keep_locked(rank, finding, true);
}

static weir_error *judge_locked(weir_arena *arena, const weir_watchdog *watchdog,
                                int64_t stalled_ns) {
    weir_scene scene;
    weir_waits waits;
    weir_finding finding;
    WEIR_TRY(build_scene(arena, watchdog, &scene));
    WEIR_TRY(weir_follow_waits(arena, &scene, &waits));
    if (waits.chains.count == 0 || (stalled_ns == 0 && !is_deadlock(watchdog, &scene, &waits)))
        return NULL;
    WEIR_TRY(weir_judge_waits(arena, &scene, &waits, stalled_ns, &finding));
    for (int32_t i = 0; i < scene.machine_count && !finding.fix; i++)
        if (weir_same_text(scene.machines[i].plan->job->name, finding.graph))
            WEIR_TRY(weir_plan_suggest_fix(arena, scene.machines[i].plan, &finding.fix));
    if (stalled_ns == 0)
        return weir_fail_finding(&finding);
    announce_locked(watchdog->rank, &finding);
    return NULL;
}

static weir_error *judge(const weir_watchdog *watchdog, int64_t stalled_ns) {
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

static weir_error *end_round(weir_watchdog *watchdog) {
    if (watchdog->changed) {
        watchdog->still_ticks = 0;
        watchdog->judged_deadlock = watchdog->judged_stall = false;
        return NULL;
    }
    if (!watchdog->judged_deadlock && !any_caller_away(watchdog))
        WEIR_TRY(judge(watchdog, 0));
    watchdog->judged_deadlock = true;
    int64_t still = watchdog->still_ticks * ROUND_INTERVAL, limit = watchdog->rank->stall_after_ns;
    if (watchdog->judged_stall || limit <= 0 || still < limit)
        return NULL;
    watchdog->judged_stall = true;
    return judge(watchdog, still);
}

weir_error *weir_watchdog_hear(weir_watchdog *watchdog, weir_letter *letter) {
    peer *sender = &watchdog->peers[letter->from];
    watchdog->changed |= !sender->status || sender->status->size != letter->size ||
                         memcmp(sender->status->bytes, letter->bytes, letter->size) != 0;
    free(sender->status);
    *sender = (peer){letter, false};
    return --watchdog->awaited == 0 ? end_round(watchdog) : NULL;
}

static weir_error *report_silence(weir_arena *arena, const weir_watchdog *watchdog,
                                  int64_t silence) {
    weir_finding finding = WEIR_BLANK_FINDING("stuck-rank");
    for (int32_t id = 0; id < watchdog->rank->count; id++)
        if (watchdog->peers[id].awaited)
            WEIR_PUSH(arena, finding.culprit_ranks, id);
    weir_text text = {0};
    weir_text_printf(&text, "Stall: for %s there has been no answer from ",
                     weir_duration_label(silence).chars);
    weir_text_ranks(&text, finding.culprit_ranks.at, finding.culprit_ranks.count);
    weir_text_printf(&text, "; a suspended process and a lost connection look alike from here.");
    WEIR_NEED(finding.summary = weir_text_finish(&text, arena));
    pthread_mutex_lock(&watchdog->rank->lock);
    if (!watchdog->rank->failure)
        announce_locked(watchdog->rank, &finding);
    pthread_mutex_unlock(&watchdog->rank->lock);
    return NULL;
}

weir_error *weir_watchdog_tick(weir_watchdog *watchdog, int64_t *next) {
    weir_rank *rank = watchdog->rank;
    *next = weir_now() + ROUND_INTERVAL;
    watchdog->still_ticks++;
    if (watchdog->awaited > 0) {
        int64_t silence = ++watchdog->silent_ticks * ROUND_INTERVAL;
        int64_t limit =
            rank->stall_after_ns > SHORTEST_SILENCE ? rank->stall_after_ns : SHORTEST_SILENCE;
        if (rank->stall_after_ns <= 0 || silence < limit || silence >= limit + ROUND_INTERVAL)
            return NULL;
        weir_arena arena = {0};
        weir_error *error = report_silence(&arena, watchdog, silence);
        weir_arena_free(&arena);
        return error;
    }
    watchdog->changed = false;
    watchdog->silent_ticks = 0;
    watchdog->awaited = rank->count;
    for (int32_t id = 0; id < rank->count; id++) {
        watchdog->peers[id].awaited = true;
        WEIR_TRY(weir_rank_post(rank, id, WEIR_LETTER_PROBE, NULL, 0));
    }
    return NULL;
}
