// Compares what the members of each transfer and collective bring, as their greetings would.
#include <string.h>

#include "core/base/hash.h"
#include "core/plan/checks/checks.h"
#include "core/plan/runnable.h"

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    bool own_job;
    uint64_t *orders; // for each task, a hash of its firings' micro-batches
    weir_finding *out;

    // Of the meeting in hand, with room for any:
    const weir_meeting *meeting;
    int32_t *ranks;
    uint64_t *keys;
} survey;

static const weir_task *member(const survey *work, int32_t index) {
    return &work->plan->tasks.at[work->meeting->members.at[index]];
}

static bool is_type(const survey *work, const char *type) {
    return strcmp(work->meeting->type, type) == 0;
}

// Leaves the vote without an odd one, and allocates nothing, if the keys agree.
static weir_error *vote_on_keys(const survey *work, weir_vote *out) {
    *out = (weir_vote){.odd = WEIR_NONE};
    for (int32_t i = 1; i < work->meeting->members.count; i++)
        if (work->keys[i] != work->keys[0])
            return weir_count_votes(work->arena, work->ranks, work->keys,
                                    work->meeting->members.count, out);
    return NULL;
}

static void begin_finding(const survey *work, const char *kind, const weir_task *at,
                          weir_text *summary) {
    weir_begin_meeting_finding(work->arena, work->plan, at, kind, work->out, summary);
}

static weir_error *set_contrast(const survey *work, weir_label expected, weir_label actual) {
    WEIR_NEED(work->out->expected = weir_arena_strdup(work->arena, expected.chars));
    WEIR_NEED(work->out->actual = weir_arena_strdup(work->arena, actual.chars));
    return NULL;
}

// Two members would take two different things for one.
static weir_error *report_swap(const survey *work, const weir_vote *vote, weir_label usual,
                               weir_label odd) {
    weir_finding *out = work->out;
    weir_text text = {0};
    const weir_task *first = member(work, vote->usual), *second = member(work, vote->odd);
    if (first->kind == WEIR_TASK_COLLECTIVE) {
        WEIR_TRY(set_contrast(work, usual, odd));
        begin_finding(work, "collective-order", first, &text);
        out->culprit_ranks = weir_outvoted(vote);
        out->fix = "Issue the collectives in one order on every rank.";
        weir_text_subject(&text, vote->with_usual, "offers", "offer");
        weir_text_printf(&text, " %s, and ", usual.chars);
        weir_text_subject(&text, vote->with_odd, "offers", "offer");
        weir_text_printf(&text, " %s", odd.chars);
    } else {
        bool sends = first->kind == WEIR_TASK_SEND;
        WEIR_TRY(set_contrast(work, sends ? odd : usual, sends ? usual : odd));
        begin_finding(work, "send-recv-order", sends ? second : first, &text);
        out->fix = "Send and receive the tensors in the same order.";
        weir_text_printf(&text, "rank %d sends %s, and rank %d receives it as %s",
                         (sends ? first : second)->rank, out->actual,
                         (sends ? second : first)->rank, out->expected);
    }
    return weir_text_sentence(&text, work->arena, &out->summary);
}

static int32_t next_micro_batch(const survey *work, int32_t index, int32_t *position) {
    const weir_stream *stream = &work->plan->streams.at[member(work, index)->stream];
    while (*position < stream->firings.count) {
        weir_firing firing = stream->firings.at[(*position)++];
        if (firing.task == work->meeting->members.at[index])
            return firing.micro_batch;
    }
    return -1;
}

static weir_error *check_micro_batches(const survey *work) {
    for (int32_t i = 0; i < work->meeting->members.count; i++)
        work->keys[i] = work->orders[work->meeting->members.at[i]];
    weir_vote vote;
    WEIR_TRY(vote_on_keys(work, &vote));
    if (vote.odd == WEIR_NONE)
        return NULL;
    int32_t usual = 0, odd = 0;
    for (int32_t here = 0, there = 0; usual == odd && usual >= 0;) {
        usual = next_micro_batch(work, vote.usual, &here);
        odd = next_micro_batch(work, vote.odd, &there);
    }
    return report_swap(work, &vote, weir_label_printf("micro-batch %d", usual),
                       weir_label_printf("micro-batch %d", odd));
}

static weir_label tensor_label(const survey *work, const weir_register *reg) {
    return reg && reg->value != WEIR_NONE
               ? weir_label_printf("`%.200s`", work->plan->job->values.at[reg->value].name)
               : (weir_label){"no tensor"};
}

static weir_error *check_identities(const survey *work) {
    const weir_plan *plan = work->plan;
    for (int32_t i = 0; i < work->meeting->members.count; i++) {
        weir_edges edges = weir_carried(plan, member(work, i));
        work->keys[i] = 0;
        const weir_register *reg = NULL;
        for (int32_t next = 0; (reg = weir_next_operand(plan, edges, &next));)
            work->keys[i] = weir_hash_int(work->keys[i], reg->value);
    }
    weir_vote vote;
    WEIR_TRY(vote_on_keys(work, &vote));
    if (vote.odd == WEIR_NONE)
        return NULL;
    const weir_register *usual = NULL, *odd = NULL;
    int32_t here = 0, there = 0;
    do {
        usual = weir_next_operand(plan, weir_carried(plan, member(work, vote.usual)), &here);
        odd = weir_next_operand(plan, weir_carried(plan, member(work, vote.odd)), &there);
    } while (usual && odd && usual->value == odd->value);
    return report_swap(work, &vote, tensor_label(work, usual), tensor_label(work, odd));
}

// Whether the job says what the rank's piece is.
static bool find_piece(const survey *work, const weir_register *reg, weir_region *out) {
    if (!work->own_job || reg->value == WEIR_NONE)
        return false;
    weir_error *error = weir_register_piece(work->plan, reg, reg->rank, out);
    bool found = !error;
    weir_error_free(error);
    return found;
}

static weir_label sized_label(const weir_meta *meta) {
    return weir_label_printf("%s, %s", weir_meta_label(meta).chars,
                             weir_bytes_label((int64_t)weir_meta_bytes(meta)).chars);
}

static weir_error *report_boundary(const survey *work, const weir_register *from,
                                   const weir_register *to, const weir_meta *sent,
                                   int32_t culprit) {
    const weir_plan *plan = work->plan;
    weir_finding *out = work->out;
    WEIR_TRY(set_contrast(work, weir_meta_label(&to->meta), weir_meta_label(sent)));
    if (culprit != WEIR_NONE)
        WEIR_TRY(weir_finding_blame(work->arena, out, culprit));
    if (to->consumers.count > 0) {
        const char *then = weir_arena_printf(
            work->arena,
            "`%s` on rank %d would read the wrong bytes, and fail or not, far from here.",
            plan->tasks.at[to->consumers.at[0].task].name, to->rank);
        WEIR_NEED(then);
        WEIR_PUSH(work->arena, out->consequences, then);
    }
    out->fix =
        "Give both ends one dtype and shape, padding a short micro-batch, or compile the job "
        "again.";
    weir_text text = {0};
    begin_finding(work, "stage-boundary-meta", &plan->tasks.at[to->producer.task], &text);
    weir_text_printf(&text, "rank %d sends %s, and rank %d expects %s", from->rank,
                     sized_label(sent).chars, to->rank, sized_label(&to->meta).chars);
    return weir_text_sentence(&text, work->arena, &out->summary);
}

static weir_error *report_malformed(const survey *work, const char *reason) {
    weir_text text = {0};
    begin_finding(work, "invalid-plan", member(work, 0), &text);
    weir_text_printf(&text, "%s", reason);
    return weir_text_sentence(&text, work->arena, &work->out->summary);
}

static weir_error *check_transfer(const survey *work) {
    const weir_register *from = NULL, *to = NULL;
    for (int32_t i = 0; work->meeting->members.count == 2 && i < 2; i++) {
        const weir_task *task = member(work, i);
        from = task->kind == WEIR_TASK_SEND ? weir_first_operand(work->plan, task->inputs) : from;
        to = task->kind == WEIR_TASK_RECEIVE ? weir_first_operand(work->plan, task->outputs) : to;
    }
    if (!from || !to)
        return work->own_job ? report_malformed(work, "it needs one send that reads a tensor and "
                                                      "one receive that writes one")
                             : NULL;
    if (!weir_meta_known(&from->meta) || !weir_meta_known(&to->meta))
        return NULL;
    weir_region piece, sent = {from->meta}, part = work->meeting->part;
    bool known = find_piece(work, from, &piece);
    bool sound = known && weir_same_meta(&piece.meta, &from->meta);
    part.meta.dtype = from->meta.dtype;
    if (sound &&
        (part.meta.ndim != piece.meta.ndim || !weir_region_intersect(&piece, &part, &sent)))
        return weir_meta_elements(&to->meta) == 0
                   ? NULL
                   : report_malformed(work, "its box holds nothing of the sender's piece");
    if (weir_same_meta(&sent.meta, &to->meta) || (!known && from->value != WEIR_NONE))
        return NULL;
    return report_boundary(work, from, to, &sent.meta,
                           !known  ? WEIR_NONE
                           : sound ? to->rank
                                   : from->rank);
}

// What the members must agree on of one operand. The pieces of an exchange differ by right, and a
// broadcast's root has a placement of its own.
static weir_label argument_label(const survey *work, const weir_register *reg) {
    bool whole = is_type(work, WEIR_ALL_REDUCE) || is_type(work, WEIR_BROADCAST_MEETING);
    weir_label meta = whole ? weir_meta_label(&reg->meta)
                            : weir_label_printf("%s", weir_dtype_name(reg->meta.dtype));
    if (!work->own_job || is_type(work, WEIR_BROADCAST_MEETING))
        return meta;
    const weir_placement *placement = &work->plan->job->placements.at[reg->placement];
    return weir_label_printf("%s as %s", meta.chars,
                             weir_sbp_label(reg->sbp, placement->mesh_ndim).chars);
}

static uint64_t argument_key(const survey *work, const weir_register *reg) {
    bool broadcast = is_type(work, WEIR_BROADCAST_MEETING);
    uint64_t key = weir_hash_int(0, reg->meta.dtype);
    for (int32_t axis = 0; (broadcast || is_type(work, WEIR_ALL_REDUCE)) && axis < reg->meta.ndim;
         axis++)
        key = weir_hash_int(key, reg->meta.dims[axis]);
    return work->own_job && !broadcast
               ? weir_hash_bytes(weir_hash_int(key, reg->placement), &reg->sbp, sizeof reg->sbp)
               : key;
}

// `reg` is the odd operand of the first rank that differs.
static weir_error *report_arguments(const survey *work, const weir_register *reg, weir_ids odd,
                                    weir_ids usual, const weir_task *at) {
    weir_finding *out = work->out;
    weir_text text = {0};
    begin_finding(work, "collective-args", at, &text);
    weir_text_subject(&text, odd, "passes", "pass");
    weir_text_printf(&text, " %s, and ", out->actual);
    weir_text_subject(&text, usual, "passes", "pass");
    weir_text_printf(&text, " %s", out->expected);
    const weir_task *maker =
        reg->producer.task == WEIR_NONE ? at : &work->plan->tasks.at[reg->producer.task];
    if (maker != at)
        weir_text_printf(&text, "; on rank %d it comes so from `%s`", reg->rank, maker->name);
    out->fix = weir_arena_printf(work->arena,
                                 "Make `%s` on rank %d agree with the others, or compile the job "
                                 "again.",
                                 reg->name, reg->rank);
    return weir_text_sentence(&text, work->arena, &out->summary);
}

// Each member's operand in hand, of its inputs or its outputs, must be the piece that the job says.
static weir_error *check_pieces(const survey *work, const weir_register *const *regs) {
    weir_ids odd = {0}, usual = {0};
    int32_t count = work->meeting->members.count, first = WEIR_NONE, misfits = 0;
    weir_region piece;
    for (int32_t i = count - 1; i >= 0; i--) {
        work->keys[i] =
            find_piece(work, regs[i], &piece) && !weir_same_meta(&piece.meta, &regs[i]->meta);
        first = work->keys[i] ? i : first;
        misfits += (int32_t)work->keys[i];
    }
    if (misfits == 0 || misfits == count || !find_piece(work, regs[first], &piece))
        return NULL;
    for (int32_t i = 0; i < count; i++)
        WEIR_PUSH(work->arena, *(work->keys[i] ? &odd : &usual), work->ranks[i]);
    work->out->culprit_ranks = odd;
    WEIR_TRY(set_contrast(work, weir_meta_label(&piece.meta), weir_meta_label(&regs[first]->meta)));
    return report_arguments(work, regs[first], odd, usual, member(work, first));
}

static weir_error *check_operand(const survey *work, const weir_register *const *regs) {
    WEIR_TRY(check_pieces(work, regs));
    if (work->out->kind)
        return NULL;
    for (int32_t i = 0; i < work->meeting->members.count; i++)
        work->keys[i] = argument_key(work, regs[i]);
    weir_vote vote;
    WEIR_TRY(vote_on_keys(work, &vote));
    if (vote.odd == WEIR_NONE)
        return NULL;
    work->out->culprit_ranks = weir_outvoted(&vote);
    WEIR_TRY(set_contrast(work, argument_label(work, regs[vote.usual]),
                          argument_label(work, regs[vote.odd])));
    return report_arguments(work, regs[vote.odd], vote.with_odd, vote.with_usual,
                            member(work, vote.odd));
}

// Takes the members' operands side by side, for as long as all have one with a meta.
static weir_error *check_arguments(const survey *work, const weir_register **regs, int32_t *cursors,
                                   bool results) {
    int32_t count = work->meeting->members.count;
    memset(cursors, 0, (size_t)count * sizeof *cursors);
    while (!work->out->kind) {
        for (int32_t i = 0; i < count; i++) {
            const weir_task *task = member(work, i);
            regs[i] = weir_next_operand(
                work->plan, results ? task->outputs : weir_carried(work->plan, task), &cursors[i]);
            if (!regs[i] || !weir_meta_known(&regs[i]->meta))
                return NULL;
        }
        WEIR_TRY(check_operand(work, regs));
    }
    return NULL;
}

static weir_error *check_meeting(survey *work, const weir_register **regs, int32_t *cursors) {
    for (int32_t i = 0; i < work->meeting->members.count; i++)
        work->ranks[i] = member(work, i)->rank;
    WEIR_TRY(check_micro_batches(work));
    if (!work->out->kind && work->own_job)
        WEIR_TRY(check_identities(work));
    if (work->out->kind)
        return NULL;
    if (is_type(work, WEIR_TRANSFER))
        return check_transfer(work);
    WEIR_TRY(check_arguments(work, regs, cursors, false));
    WEIR_TRY(check_arguments(work, regs, cursors, true));
    return work->own_job && !work->out->kind
               ? weir_check_group(work->arena, work->plan, work->meeting, work->out)
               : NULL;
}

weir_error *weir_check_meetings(weir_arena *arena, const weir_plan *plan, weir_finding *out) {
    survey work = {arena, plan, weir_plan_has_own_job(plan), .out = out};
    const weir_register **regs = NULL;
    int32_t *cursors = NULL;
    WEIR_ALLOC(arena, work.orders, plan->tasks.count);
    WEIR_ALLOC(arena, work.ranks, plan->rank_count);
    WEIR_ALLOC(arena, work.keys, plan->rank_count);
    WEIR_ALLOC(arena, regs, plan->rank_count);
    WEIR_ALLOC(arena, cursors, plan->rank_count);
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_EACH (const weir_firing, firing, stream->firings)
            work.orders[firing->task] =
                weir_hash_int(work.orders[firing->task], firing->micro_batch);
    for (weir_id id = 0; id < plan->meetings.count && !out->kind; id++) {
        work.meeting = &plan->meetings.at[id];
        if (work.meeting->members.count > 0)
            WEIR_TRY(check_meeting(&work, regs, cursors));
    }
    return NULL;
}
