// Searches for a fix: the fewest small changes, one at each deadlock, that make the plan live.
#include <string.h>

#include "core/plan/blame.h"
#include "core/plan/check.h"
#include "core/plan/liveness.h"

#define MOST_CHANGES 8
// For all the trials, in the units of weir_liveness.work, so that any plan gets a quick answer.
#define WORK_BUDGET ((int64_t)60 * 1000 * 1000)
#define WORK_TO_BEGIN_A_TRIAL 2000
#define AMPLE_SLOTS 4096

// In order of preference.
typedef enum {
    DROP_UNREAD_QUEUES,
    ADD_SLOTS,
    RUN_EARLIER, // `subject` just before `other`
    RUN_LATER,   // `other` just after `subject`
    DROP_CONTROL_EDGE,
} change_kind;

typedef struct {
    change_kind kind;
    weir_id subject, other; // a register; or for a move, two positions in `stream`
    weir_id stream;
    int32_t slots;
    weir_id moved, anchor; // the tasks at those positions, for the sentence
} change;

typedef struct {
    const weir_plan *original;
    change changes[MOST_CHANGES];
    int32_t count;
    int64_t budget;
} search;

static bool is_unread_queue(const weir_register *reg) {
    return reg->kind == WEIR_REGISTER_CALL_QUEUE && reg->consumers.count == 0;
}

static weir_error *move_firing(weir_arena *arena, weir_stream *stream, const change *move) {
    const weir_firing *old = stream->firings.at;
    WEIR_ASSIGN(arena, stream->firings, old, stream->firings.count);
    weir_firing *first = &stream->firings.at[move->other];
    size_t between = (size_t)(move->subject - move->other) * sizeof *first;
    if (move->kind == RUN_EARLIER) {
        memmove(first + 1, first, between);
        *first = old[move->subject];
    } else {
        memmove(first, first + 1, between);
        stream->firings.at[move->subject] = old[move->other];
    }
    return NULL;
}

// The copy shares all but its registers and streams with the original.
static weir_error *changed_plan(weir_arena *arena, const search *work, weir_plan *plan) {
    const weir_plan *original = work->original;
    *plan = *original;
    WEIR_ASSIGN(arena, plan->registers, original->registers.at, original->registers.count);
    WEIR_ASSIGN(arena, plan->streams, original->streams.at, original->streams.count);
    for (const change *next = work->changes; next < work->changes + work->count; next++)
        switch (next->kind) {
        case DROP_UNREAD_QUEUES:
            WEIR_EACH (weir_register, reg, plan->registers)
                reg->kind = is_unread_queue(reg) ? WEIR_REGISTER_CONTROL : reg->kind;
            break;
        case ADD_SLOTS: plan->registers.at[next->subject].slots = next->slots; break;
        case DROP_CONTROL_EDGE: // a variable never blocks either end
            plan->registers.at[next->subject].kind = WEIR_REGISTER_VARIABLE;
            plan->registers.at[next->subject].consumers.count = 0;
            break;
        case RUN_EARLIER:
        case RUN_LATER: WEIR_TRY(move_firing(arena, &plan->streams.at[next->stream], next)); break;
        }
    return NULL;
}

static weir_error *try_changes(weir_arena *arena, search *work, weir_liveness *result) {
    weir_plan *plan = NULL;
    WEIR_ALLOC(arena, plan, 1);
    WEIR_TRY(changed_plan(arena, work, plan));
    WEIR_TRY(weir_plan_liveness(arena, plan, result));
    work->budget -= WORK_TO_BEGIN_A_TRIAL + result->work;
    return NULL;
}

static weir_error *is_live(search *work, bool *live) {
    weir_arena arena = {0};
    weir_liveness result = {.fate = WEIR_DEADLOCKS};
    weir_error *error = try_changes(&arena, work, &result);
    *live = result.fate == WEIR_LIVE;
    weir_arena_free(&arena);
    return error;
}

// The change of this kind that would release the link, if there is one.
static bool propose(const weir_machine *machine, const weir_link *link, change_kind kind,
                    change *out) {
    const weir_plan *plan = machine->plan;
    *out = (change){kind, link->need.reg, .slots = AMPLE_SLOTS};
    if (!link->has_need || link->need.kind == WEIR_NEEDS_PEER)
        return false;
    if (link->need.kind != WEIR_NEEDS_TURN) {
        const weir_register *reg = &plan->registers.at[link->need.reg];
        if (is_unread_queue(reg))
            return kind == DROP_UNREAD_QUEUES;
        return kind == ADD_SLOTS ? link->need.kind == WEIR_NEEDS_SLOTS && reg->slots < AMPLE_SLOTS
                                 : kind == DROP_CONTROL_EDGE && reg->kind == WEIR_REGISTER_CONTROL;
    }
    out->stream = plan->tasks.at[link->task].stream;
    const weir_stream *stream = &plan->streams.at[out->stream];
    bool inside = machine->begun[link->need.task] > machine->ended[link->need.task];
    out->other = (weir_id)((machine->position[out->stream] - inside) % stream->firings.count);
    for (out->subject = out->other + 1; out->subject < stream->firings.count; out->subject++)
        if (stream->firings.at[out->subject].task == link->task)
            break;
    out->moved = kind == RUN_EARLIER ? link->task : link->need.task;
    out->anchor = kind == RUN_EARLIER ? link->need.task : link->task;
    return (kind == RUN_EARLIER || kind == RUN_LATER) && out->subject < stream->firings.count;
}

static weir_error *deepen(search *work, int32_t most, bool *found);

static weir_error *try_proposals(weir_arena *arena, search *work, int32_t most, bool *found) {
    weir_liveness result;
    WEIR_TRY(try_changes(arena, work, &result));
    *found = result.fate == WEIR_LIVE;
    if (result.fate != WEIR_DEADLOCKS || work->count == most)
        return NULL;
    const weir_chain *chain = &result.waits.chains.at[0];
    for (change_kind kind = 0; kind <= DROP_CONTROL_EDGE; kind++)
        for (int32_t i = chain->cycle_start; i < chain->links.count && work->budget > 0; i++) {
            if (!propose(&result.machine, &chain->links.at[i], kind, &work->changes[work->count]))
                continue;
            work->count++;
            WEIR_TRY(deepen(work, most, found));
            if (*found)
                return NULL;
            work->count--;
        }
    return NULL;
}

// Extends the changes so far to at most `most`.
static weir_error *deepen(search *work, int32_t most, bool *found) {
    weir_arena arena = {0};
    weir_error *error = try_proposals(&arena, work, most, found);
    weir_arena_free(&arena);
    return error;
}

static weir_error *fewest_slots(search *work, change *grown) {
    int32_t too_few = work->original->registers.at[grown->subject].slots, enough = grown->slots;
    while (enough - too_few > 1) {
        bool live = false;
        // The need is mostly small, so the search gallops up before it bisects.
        int32_t middle = too_few + (enough - too_few) / 2;
        grown->slots = too_few * 2 < middle ? too_few * 2 : middle;
        WEIR_TRY(is_live(work, &live));
        *(live ? &enough : &too_few) = grown->slots;
    }
    grown->slots = enough;
    return NULL;
}

static void describe_queues(weir_text *text, const weir_plan *plan) {
    enum {
        MOST_NAMED = 4
    };
    int32_t count = 0;
    weir_text_printf(text, "queue an input or an output only on the ranks that hold it: remove");
    WEIR_EACH (const weir_register, reg, plan->registers)
        if (is_unread_queue(reg) && count++ < MOST_NAMED)
            weir_text_printf(text, "%s `%s` from rank %d", count > 1 ? " and" : "", reg->name,
                             reg->rank);
    if (count > MOST_NAMED)
        weir_text_printf(text, " and %d more", count - MOST_NAMED);
    weir_text_printf(text, " (more slots would only delay the hang)");
}

static void describe(weir_text *text, const weir_plan *plan, const change *fix) {
    if (fix->kind == DROP_UNREAD_QUEUES) {
        describe_queues(text, plan);
    } else if (fix->kind == RUN_EARLIER || fix->kind == RUN_LATER) {
        weir_text_printf(text, "run `%s` %s `%s` on rank %d", plan->tasks.at[fix->moved].name,
                         fix->kind == RUN_EARLIER ? "before" : "after",
                         plan->tasks.at[fix->anchor].name, plan->tasks.at[fix->moved].rank);
    } else {
        const weir_register *reg = &plan->registers.at[fix->subject];
        if (fix->kind == ADD_SLOTS)
            weir_text_printf(text, "give `%s` %d slots instead of %d on rank %d", reg->name,
                             fix->slots, reg->slots, reg->rank);
        else
            weir_text_printf(text, "remove the control edge `%s` on rank %d", reg->name, reg->rank);
    }
}

weir_error *weir_plan_suggest_fix(weir_arena *arena, const weir_plan *plan, const char **out) {
    search work = {.original = plan, .budget = WORK_BUDGET};
    bool found = false;
    *out = NULL;
    for (int32_t most = 1; !found && most <= MOST_CHANGES && work.budget > 0; most++)
        WEIR_TRY(deepen(&work, most, &found));
    if (!found || work.count == 0)
        return NULL;
    for (int32_t i = 0; i < work.count; i++)
        if (work.changes[i].kind == ADD_SLOTS)
            WEIR_TRY(fewest_slots(&work, &work.changes[i]));
    weir_text text = {0};
    for (int32_t i = 0; i < work.count; i++) {
        weir_text_printf(&text, "%s", i ? ", and " : "");
        describe(&text, plan, &work.changes[i]);
    }
    weir_text_printf(&text, ". With that change the plan is proved live");
    return weir_text_sentence(&text, arena, out);
}

weir_error *weir_scene_suggest_fix(weir_arena *arena, const weir_scene *scene,
                                   weir_finding *finding) {
    for (int32_t i = 0; i < scene->machine_count && !finding->fix; i++)
        if (weir_same_text(scene->machines[i].plan->job->name, finding->graph))
            WEIR_TRY(weir_plan_suggest_fix(arena, scene->machines[i].plan, &finding->fix));
    return NULL;
}
