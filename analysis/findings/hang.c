// The verdict on a run that stands still, from the state in its trace and without the watchdog: the
// firings say how far each stream is, and the ranks' notes what their programs are doing.
#include <inttypes.h>

#include "analysis/findings/durations.h"
#include "analysis/findings/findings.h"
#include "analysis/findings/last_record.h"
#include "core/base/clock.h"
#include "core/plan/blame.h"
#include "core/plan/check.h"
#include "core/plan/standstill.h"

// The ranks' records are not read at one moment, so they show one state only if none has moved.
#define LEAST_STANDSTILL WEIR_SECOND
// A wait is a finding, and not only a warning, once it is this many times as long as usual.
#define UNUSUAL_FACTOR 5
// A process leaves a heartbeat several times a second.
#define LEAST_SILENCE (4 * WEIR_SECOND)

typedef struct {
    weir_trace *trace;
    const weir_trace_contents *contents;
    weir_arena *arena;
    WEIR_VEC(weir_machine) machines;
    weir_caller *callers;
    int64_t *still_ns; // for each rank: 0 if it moves, and WEIR_FOREVER if it has finished
} reading;

// Of a rank's graphs, only that of its oldest call has a step that is released and unfinished.
static weir_error *find_oldest_calls(const reading *work, int32_t index) {
    const weir_machine *machine = &work->machines.at[index];
    int64_t *open = NULL;
    WEIR_ALLOC(work->arena, open, machine->plan->rank_count);
    for (weir_id id = 0; id < machine->plan->tasks.count; id++) {
        const weir_task *task = &machine->plan->tasks.at[id];
        open[task->rank] += task->kind == WEIR_TASK_CALL   ? machine->ended[id]
                            : task->kind == WEIR_TASK_PULL ? -machine->ended[id]
                                                           : 0;
    }
    for (int32_t rank = 0; rank < machine->plan->rank_count; rank++)
        work->callers[rank].oldest = open[rank] > 0 ? index : work->callers[rank].oldest;
    return NULL;
}

static weir_error *read_machine(reading *work, int32_t graph) {
    const weir_plan *plan = work->contents->graphs.at[graph].plan;
    if (!plan || plan->rank_count > work->contents->rank_count)
        return NULL;
    weir_machine machine;
    WEIR_TRY(weir_machine_init(work->arena, plan, &machine));
    for (weir_id id = 0; id < plan->streams.count; id++) {
        const weir_stream_progress *progress = &weir_trace_progress(work->trace, graph)[id];
        weir_machine_set_stream(&machine, id, progress->begun, weir_settled_firings(progress));
    }
    WEIR_PUSH(work->arena, work->machines, machine);
    return find_oldest_calls(work, work->machines.count - 1);
}

static weir_error *read_caller(const reading *work, int32_t rank) {
    weir_standstill note;
    bool found = false;
    WEIR_TRY(weir_standstill_read(
        work->arena, weir_trace_note(work->trace, weir_standstill_key(rank).chars), &note, &found));
    if (!found)
        return NULL;
    work->still_ns[rank] = note.state == WEIR_CALLER_CLOSED ? WEIR_FOREVER : note.still_ns;
    weir_caller *caller = &work->callers[rank];
    *caller = (weir_caller){note.state,
                            WEIR_NONE,
                            caller->oldest,
                            note.conferences,
                            note.purpose,
                            note.conference_source,
                            note.call_source,
                            .activity = note.activity,
                            .advancing = note.advancing};
    for (int32_t i = 0; i < work->machines.count; i++) {
        const weir_plan *plan = work->machines.at[i].plan;
        if (weir_same_text(plan->job->name, note.calling) && rank < plan->rank_count &&
            (plan->meetings.count > 0 || rank == plan->rank_count - 1))
            caller->graph = i;
    }
    return NULL;
}

static weir_error *read_scene(reading *work, weir_scene *out) {
    int32_t count = work->contents->rank_count;
    WEIR_ALLOC(work->arena, work->callers, count);
    WEIR_ALLOC(work->arena, work->still_ns, count);
    for (int32_t rank = 0; rank < count; rank++)
        work->callers[rank] = (weir_caller){WEIR_CALLER_AWAY, WEIR_NONE, WEIR_NONE, .purpose = ""};
    for (int32_t graph = 0; graph < work->contents->graphs.count; graph++)
        WEIR_TRY(read_machine(work, graph));
    for (int32_t rank = 0; rank < count; rank++)
        WEIR_TRY(read_caller(work, rank));
    *out = (weir_scene){work->machines.at, work->machines.count, work->callers, count};
    return NULL;
}

// Drops the chains that pass through a rank which moves, and returns how long the rest have stood.
static int64_t keep_still_chains(const reading *work, weir_waits *waits) {
    int64_t shortest = WEIR_FOREVER;
    int32_t kept = 0;
    WEIR_EACH (const weir_chain, chain, waits->chains) {
        int64_t still = WEIR_FOREVER;
        WEIR_EACH (const weir_link, link, chain->links)
            still = work->still_ns[link->rank] < still ? work->still_ns[link->rank] : still;
        if (still < LEAST_STANDSTILL || still == WEIR_FOREVER)
            continue;
        shortest = still < shortest ? still : shortest;
        waits->chains.at[kept++] = *chain;
    }
    waits->chains.count = kept;
    return shortest;
}

static weir_error *judge_state(reading *work, weir_finding *out) {
    weir_scene scene;
    weir_waits waits;
    WEIR_TRY(read_scene(work, &scene));
    WEIR_TRY(weir_follow_waits(work->arena, &scene, &waits));
    int64_t still = keep_still_chains(work, &waits), usual = -1;
    if (waits.chains.count == 0)
        return NULL;
    WEIR_TRY(weir_judge_waits(work->arena, &scene, &waits, still, out));
    if (!weir_finding_is_stall(out))
        return weir_scene_suggest_fix(work->arena, &scene, out);
    const weir_chain *chain = weir_gravest_chain(&waits);
    WEIR_TRY(weir_usual_before(work->trace, out, &usual));
    out->warning = work->callers[weir_last_link(chain)->rank].advancing ||
                   (usual < 0 ? chain->end == WEIR_ENDS_IN_WORK : still / UNUSUAL_FACTOR < usual);
    return weir_tell_usual(work->arena, usual, out);
}

// Processes open the trace together, so this compares them without their machines' clocks.
static int64_t age(const weir_trace_process *process) {
    return process->heartbeat_ns - process->opened_ns;
}

// A live process whose heartbeat has fallen behind those of the others, or NULL.
static const weir_trace_process *find_frozen(const weir_trace_contents *contents,
                                             int64_t *silence_ns) {
    const weir_trace_process *oldest = NULL, *newest = NULL;
    WEIR_EACH (const weir_trace_process, process, contents->processes)
        if (process->status == WEIR_RUN_LIVE && process->ranks.count > 0) {
            oldest = !oldest || age(process) < age(oldest) ? process : oldest;
            newest = !newest || age(process) > age(newest) ? process : newest;
        }
    *silence_ns = oldest && newest ? age(newest) - age(oldest) : 0;
    return *silence_ns >= LEAST_SILENCE ? oldest : NULL;
}

// It is a fault only if it holds other ranks up.
static weir_error *judge_frozen(reading *work, const weir_trace_process *frozen, int64_t silence_ns,
                                weir_finding *out) {
    weir_scene scene;
    weir_last_record *records = NULL;
    weir_ids waiting = {0};
    WEIR_TRY(read_scene(work, &scene));
    for (int32_t rank = 0; rank < scene.rank_count; rank++)
        if (weir_ids_find(&frozen->ranks, rank) == WEIR_NONE &&
            work->still_ns[rank] != WEIR_FOREVER && work->still_ns[rank] >= silence_ns / 2)
            WEIR_PUSH(work->arena, waiting, rank);
    if (waiting.count == 0)
        return NULL;
    WEIR_TRY(weir_last_records(work->trace, work->arena, &records));
    const weir_last_record *last = &records[frozen->ranks.at[0]];
    WEIR_TRY(weir_last_record_locate(work->arena, last, out));
    out->kind = "stuck-rank";
    out->culprit_ranks = frozen->ranks;
    out->fix = WEIR_FIX_SILENT_RANK;
    weir_text text = {0};
    weir_text_subject(&text, waiting, "waits", "wait");
    weir_text_printf(&text,
                     ", and the process of rank %d (pid %" PRId64 " on %s) has not ended but has "
                     "left no heartbeat for %s; it ",
                     last->rank, frozen->pid, frozen->host, weir_duration_label(silence_ns).chars);
    weir_last_record_explain(&text, last, 1);
    return weir_text_sentence(&text, work->arena, &out->summary);
}

static weir_error *judge(reading *work, weir_diagnosis *diagnosis, weir_finding *out) {
    int64_t silence = 0;
    const weir_trace_process *frozen = find_frozen(work->contents, &silence);
    if (frozen)
        WEIR_TRY(judge_frozen(&(reading){work->trace, work->contents, work->arena}, frozen, silence,
                              out));
    // This says more than the watchdog's report of the same silence.
    int32_t kept = 0;
    bool explained = false;
    WEIR_EACH (const weir_finding, finding, diagnosis->findings) {
        bool ended = weir_stall_has_ended(finding);
        if (out->kind && !ended && weir_finding_is_stall(finding) && !finding->graph)
            continue;
        explained |= !ended;
        diagnosis->findings.at[kept++] = *finding;
    }
    diagnosis->findings.count = kept;
    return out->kind || explained ? NULL : judge_state(work, out);
}

weir_error *weir_find_hang(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    bool whole = contents->gaps.count == 0, died = false;
    WEIR_EACH (const weir_trace_process, process, contents->processes) {
        whole &= !process->incomplete && process->status != WEIR_RUN_NONE;
        died |= process->status == WEIR_RUN_INTERRUPTED;
    }
    if (!whole || (contents->status != WEIR_RUN_LIVE && !died) || weir_trace_note(trace, "paused"))
        return NULL;
    weir_arena scratch = {0};
    weir_finding finding = WEIR_BLANK_FINDING(NULL);
    weir_error *error = judge(&(reading){trace, contents, &scratch}, diagnosis, &finding);
    // Of a run that was killed, the death is the finding, and this is what it was doing until then.
    finding.warning |= died;
    if (!error && finding.kind)
        error = weir_findings_add(
            arena, finding.warning ? &diagnosis->warnings : &diagnosis->findings, &finding);
    weir_arena_free(&scratch);
    return error;
}
