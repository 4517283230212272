// The verdict on a rank that could still move, and has not.
#include <inttypes.h>

#include "core/plan/verdict/judge.h"

#define FIX_SLOW_RANK                                                                              \
    "Move that work out of the step, or allow it longer with --stall-after or WEIR_STALL_AFTER."

// A device may have many firings launched and not yet known to be done. Gives the oldest of them,
// and returns how many follow it.
static int64_t oldest_unfinished(const weir_judge *work, weir_link *link) {
    const weir_machine *machine = &work->scene->machines[link->graph];
    weir_id stream = weir_link_task(work, link)->stream;
    int64_t unfinished = 0;
    for (weir_id id = 0; id < machine->plan->tasks.count; id++)
        if (machine->plan->tasks.at[id].stream == stream)
            unfinished += machine->begun[id] - machine->ended[id];
    if (unfinished < 2)
        return 0;
    link->task = weir_stream_firing(&machine->plan->streams.at[stream],
                                    machine->position[stream] - unfinished)
                     .task;
    return unfinished - 1;
}

// Appends "in `conv1`" or the like, and points at the op if there is one.
static void tell_occupation(weir_judge *work, const weir_chain *chain) {
    weir_link link = *weir_last_link(chain);
    const char *activity = work->scene->callers[link.rank].activity;
    if (link.task != WEIR_NONE) {
        int64_t later = oldest_unfinished(work, &link);
        weir_point_at_link(work, &link);
        weir_text_printf(&work->summary, "in `%s`", weir_link_task(work, &link)->name);
        if (later > 0)
            weir_text_printf(&work->summary, " or the %" PRId64 " firing%s launched after it",
                             later, weir_plural(later));
    } else if (chain->end == WEIR_ENDS_IN_WORK) {
        weir_text_printf(&work->summary, "in work of its own");
    } else if (activity && *activity) {
        weir_text_printf(&work->summary, "in its own code, at `%s`", activity);
    } else {
        weir_text_printf(&work->summary, "in its own code, outside any graph");
    }
}

weir_error *weir_judge_stall(weir_judge *work, const weir_chain *chain, int64_t stalled_ns) {
    weir_finding *finding = work->finding;
    int32_t rank = weir_last_link(chain)->rank;
    WEIR_EACH (const weir_chain, other, work->waits->chains)
        if (other->end == chain->end)
            WEIR_TRY(weir_finding_blame(work->arena, finding, weir_last_link(other)->rank));
    weir_name_waiter(work, chain);
    weir_text_printf(&work->summary, "for %s rank %d has been ",
                     weir_duration_label(stalled_ns).chars, rank);
    tell_occupation(work, chain);
    if (work->scene->callers[rank].advancing) {
        finding->kind = "straggler";
        finding->fix = FIX_SLOW_RANK;
        weir_text_printf(&work->summary,
                         "; it still reports progress, so it is slow and not stuck");
        return NULL;
    }
    finding->kind = chain->end == WEIR_ENDS_IN_ABSENT_RANK ? "stuck-rank" : "straggler";
    finding->fix =
        "Look at that rank's stack, as with gdb -p. If it is only slow, allow longer with "
        "--stall-after or WEIR_STALL_AFTER.";
    weir_text_printf(&work->summary, "; whether it is slow or stuck cannot be told yet");
    return NULL;
}

static weir_error *foresee(weir_judge *work) {
    const weir_chain *chain = weir_gravest_chain(work->waits);
    weir_finding *finding = work->finding;
    weir_ids waiters;
    WEIR_TRY(weir_ranks_held_up(work, &waiters));
    if (finding->step >= 0)
        weir_text_printf(&work->summary, "at step %" PRId64 ", ", finding->step);
    if (waiters.count > 0) {
        weir_text_ranks(&work->summary, waiters.at, waiters.count);
        weir_text_printf(&work->summary, " waited while ");
    }
    weir_text_printf(&work->summary, "rank %d was ", weir_last_link(chain)->rank);
    tell_occupation(work, chain);
    WEIR_NEED(finding->summary = weir_text_finish(&work->summary, work->arena));
    finding->consequences.count = 0;
    return NULL;
}

weir_error *weir_foresee_stall_end(weir_arena *arena, const weir_scene *scene,
                                   const weir_waits *waits, weir_finding *out) {
    WEIR_TRY(weir_judge_waits(arena, scene, waits, 0, out));
    weir_judge work = {arena, scene, waits, out, {0}};
    weir_error *error = foresee(&work);
    weir_text_free(&work.summary);
    return error;
}

weir_error *weir_stall_ended(weir_arena *arena, int64_t stalled_ns, weir_finding *foreseen) {
    foreseen->kind = "straggler";
    foreseen->fix = FIX_SLOW_RANK;
    WEIR_NEED(foreseen->actual = weir_arena_strdup(arena, weir_duration_label(stalled_ns).chars));
    weir_text text = {0};
    weir_text_printf(&text, "%s, for %s; then it went on, so it was slow and not stuck",
                     foreseen->summary, foreseen->actual);
    return weir_text_sentence(&text, arena, &foreseen->summary);
}
