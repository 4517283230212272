// The commands that look at the state at the cursor.
#include <inttypes.h>
#include <string.h>

#include "analysis/flow.h"
#include "analysis/why.h"
#include "cli/debug/session.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "core/ops/op.h"
#include "formats/npy/npy.h"

// As a step: no task makes the tensor.
#define NEVER (-2)

// The latest step in which the task has ended that micro-batch, or all its firings; or -1.
static int64_t step_ended(const weir_machine *machine, weir_id task, int32_t micro_batch) {
    int32_t per_step = machine->plan->tasks.at[task].firings_per_step;
    int64_t spare =
        machine->ended[task] -
        (micro_batch == WEIR_NONE || micro_batch >= per_step ? per_step : micro_batch + 1);
    return spare < 0 ? -1 : spare / per_step;
}

// The same for all the tasks that make what is asked for. A variable is there once it is called
// for.
static int64_t step_made(const weir_machine *machine, const weir_value_request *request) {
    const weir_plan *plan = machine->plan;
    const weir_value *value = &plan->job->values.at[request->value];
    const weir_op *op = plan->job->nodes.at[value->producer].op;
    bool variable = op && op->family == WEIR_FAMILY_VARIABLE;
    int64_t step = INT64_MAX;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        bool makes = variable && task->kind == WEIR_TASK_CALL;
        WEIR_EACH (const weir_id, node, task->nodes)
            makes |= *node == value->producer &&
                     (task->kind == WEIR_TASK_COMPUTE || task->kind == WEIR_TASK_INPUT);
        int64_t made = step_ended(
            machine, id, value->micro == WEIR_BROADCAST ? WEIR_NONE : request->micro_batch);
        if (makes && (request->rank == WEIR_NONE || task->rank == request->rank) && made < step)
            step = made;
    }
    return step == INT64_MAX ? NEVER : step;
}

// For a trace without values.
static weir_error *print_recorded(weir_session *session, const weir_value_request *request,
                                  int64_t step) {
    const weir_job *job = session->plan->job;
    weir_recorded_metas metas;
    weir_step_stats stats;
    WEIR_TRY(weir_trace_metas(session->trace, &session->scratch, session->graph, request->value,
                              step, &metas));
    WEIR_TRY(weir_trace_stats(session->trace, &session->scratch, session->graph, request->value,
                              step, &stats));
    weir_print_subject(job, job->values.at[request->value].name, step, request);
    printf(": %s\n", metas.count ? "for its elements, record with --record values"
                                 : "the trace has nothing of it");
    WEIR_EACH (const weir_recorded_meta, seen, metas) {
        if ((request->rank != WEIR_NONE && seen->rank != request->rank) ||
            (request->micro_batch != WEIR_NONE && seen->micro_batch != request->micro_batch))
            continue;
        printf("  rank %d", seen->rank);
        if (job->values.at[request->value].micro != WEIR_BROADCAST)
            printf(", micro-batch %d", seen->micro_batch);
        weir_say(stdout, ": %s, %s on %s%s", weir_meta_label(&seen->meta).chars, seen->sbp,
                 seen->placement, seen->rejected ? ", refused" : "");
        const weir_recorded_stats *own = NULL;
        WEIR_EACH (const weir_recorded_stats, row, stats)
            if (!own && !seen->rejected && row->rank == seen->rank &&
                row->micro_batch == seen->micro_batch)
                own = row;
        printf("%s%s\n", own ? "; " : "", own ? weir_stats_label(&own->stats).chars : "");
    }
    return NULL;
}

static weir_error *print_value(weir_session *session, const weir_value_request *request,
                               int64_t step, const char *file) {
    weir_fetched fetched;
    if (!file && !weir_trace_has_values(session->trace))
        return print_recorded(session, request, step);
    if (!session->rerun)
        WEIR_TRY(weir_rerun_open(session->trace, &session->rerun));
    WEIR_TRY(weir_rerun_fetch(session->rerun, &session->scratch, session->graph, step, request, 1,
                              &fetched));
    if (fetched.fidelity == WEIR_MISSING)
        return weir_fail(WEIR_INVALID, "it has no value: %s", fetched.note);
    if (file)
        WEIR_TRY(weir_npy_write(file, &fetched.array));
    weir_print_subject(session->plan->job, fetched.array.name, step, request);
    weir_print_fetched(&fetched, file != NULL);
    return NULL;
}

// A variable that has been updated since its call is shown as its update.
static weir_error *print_latest(weir_session *session, weir_value_request request,
                                const char *file) {
    const weir_machine *machine = weir_replay_machine(session->replay);
    const weir_value *value = &session->plan->job->values.at[request.value];
    int64_t step = step_made(machine, &request);
    weir_value_request update = {value->replaced_by, request.rank, WEIR_NONE, WEIR_NONE};
    if (step >= 0 && update.value != WEIR_NONE && step_made(machine, &update) == step)
        request = update;
    if (step == NEVER)
        return weir_fail(WEIR_INVALID, "no task makes `%s`%s", value->name,
                         request.rank == WEIR_NONE ? "" : " on that rank");
    if (step < weir_replay_first_step(session->replay))
        return weir_fail(WEIR_INVALID, "`%s` is not there yet%s", value->name,
                         session->plan->rank_count > 1 || value->micro
                             ? ", or not in all its pieces; name a rank or a micro-batch to see one"
                             : "");
    return print_value(session, &request, step, file);
}

static weir_error *read_name(const weir_session *session, weir_words words, const char *allowed,
                             weir_qualifiers *out) {
    if (words.count == 0)
        return weir_fail(WEIR_INVALID, "it needs a name");
    return weir_debug_qualifiers(session, (weir_words){words.at + 1, words.count - 1}, allowed,
                                 out);
}

weir_error *weir_debug_print(weir_session *session, weir_words words, bool backwards) {
    weir_qualifiers given;
    WEIR_TRY(read_name(session, words, "rank micro-batch step to", &given));
    weir_value_request request = {weir_find_tensor(session->plan->job, words.at[0]), given.rank,
                                  given.micro_batch, WEIR_NONE};
    if (request.value == WEIR_NONE &&
        weir_find_register(session->plan, words.at[0], WEIR_NONE) != WEIR_NONE)
        return weir_debug_register(session, words, backwards);
    if (request.value == WEIR_NONE)
        return weir_no_such_tensor(session->plan->job, words.at[0]);
    return given.step < 0 ? print_latest(session, request, given.file)
                          : print_value(session, &request, given.step, given.file);
}

// The rank that was named; or else that of the next firing, and then any.
static weir_error *find_on_rank(const weir_session *session,
                                weir_id (*find)(const weir_plan *, const char *, int32_t),
                                const char *what, const char *name, int32_t rank, weir_id *out) {
    weir_id next = weir_session_upcoming(session).task;
    *out = rank == WEIR_NONE && next != WEIR_NONE
               ? find(session->plan, name, session->plan->tasks.at[next].rank)
               : WEIR_NONE;
    *out = *out == WEIR_NONE ? find(session->plan, name, rank) : *out;
    return *out != WEIR_NONE ? NULL
                             : weir_fail(WEIR_INVALID, "%s has no %s `%s`",
                                         rank == WEIR_NONE ? "the plan" : "that rank", what, name);
}

static void print_ends(const weir_machine *machine, const weir_register *reg) {
    const weir_plan *plan = machine->plan;
    if (reg->producer.task != WEIR_NONE)
        weir_say(stdout, "  `%s` has put %" PRId64 "\n", plan->tasks.at[reg->producer.task].name,
                 machine->ended[reg->producer.task] * reg->producer.tokens);
    WEIR_EACH (const weir_end, consumer, reg->consumers)
        weir_say(stdout, "  `%s` has taken %" PRId64 "\n", plan->tasks.at[consumer->task].name,
                 machine->ended[consumer->task] * consumer->tokens);
}

weir_error *weir_debug_register(weir_session *session, weir_words words, bool backwards) {
    (void)backwards;
    const weir_machine *machine = weir_replay_machine(session->replay);
    weir_qualifiers given;
    weir_id id = WEIR_NONE;
    WEIR_TRY(read_name(session, words, "rank micro-batch to", &given));
    WEIR_TRY(find_on_rank(session, weir_find_register, "register", words.at[0], given.rank, &id));
    const weir_register *reg = &session->plan->registers.at[id];
    weir_say(stdout, "Register `%s` on rank %d: %s", reg->name, reg->rank,
             weir_register_kind_name(reg->kind));
    if (weir_register_is_operand(reg))
        printf(", %s, %s", weir_meta_label(&reg->meta).chars, weir_layout_name(reg->layout));
    if (reg->kind != WEIR_REGISTER_VARIABLE)
        printf(", %" PRId64 " of %d slot%s in use", weir_machine_slots_in_use(machine, id),
               reg->slots, weir_plural(reg->slots));
    printf("\n");
    print_ends(machine, reg);
    if (!weir_register_is_operand(reg) || reg->value == WEIR_NONE)
        return NULL;
    weir_value_request request = {reg->value, reg->rank, given.micro_batch, WEIR_NONE};
    weir_id producer = reg->producer.task;
    if (producer == WEIR_NONE)
        return print_latest(session, request, given.file);
    bool once = session->plan->job->values.at[reg->value].micro == WEIR_BROADCAST;
    if (once || request.micro_batch == WEIR_NONE)
        request.micro_batch = once || machine->ended[producer] == 0
                                  ? WEIR_NONE
                                  : (int32_t)((machine->ended[producer] - 1) %
                                              session->plan->tasks.at[producer].firings_per_step);
    request.reg = id;
    int64_t step = step_ended(machine, producer, request.micro_batch);
    return step < weir_replay_first_step(session->replay)
               ? NULL
               : print_value(session, &request, step, given.file);
}

// By its own name, or by that of an op that is fused into it.
static weir_id find_task(const weir_plan *plan, const char *name, int32_t rank) {
    weir_id node = weir_job_find_node(plan->job, name), fused = WEIR_NONE;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        if (rank != WEIR_NONE && task->rank != rank)
            continue;
        if (strcmp(task->name, name) == 0)
            return id;
        WEIR_EACH (const weir_id, each, task->nodes)
            fused =
                fused == WEIR_NONE && *each == node && task->kind == WEIR_TASK_COMPUTE ? id : fused;
    }
    return fused;
}

static weir_error *print_reason(weir_session *session, const weir_reason *reason) {
    const weir_task *task = &session->plan->tasks.at[reason->task];
    weir_text text = {0};
    if (weir_state_waits(reason->state))
        weir_need_explain(&text, weir_replay_machine(session->replay), reason->task, &reason->need);
    else
        weir_text_printf(&text, "`%s` %s", task->name,
                         reason->state == WEIR_STATE_RUNNING ? "is running"
                         : reason->state == WEIR_STATE_DONE  ? "has ended its firings of this step"
                         : task->kind == WEIR_TASK_CALL      ? "is for the program to make"
                                                             : "is free to begin");
    const char *sentence = weir_text_finish(&text, &session->scratch);
    WEIR_NEED(sentence);
    weir_say(stdout, "%s\n", sentence);
    return NULL;
}

weir_error *weir_debug_why(weir_session *session, weir_words words, bool backwards) {
    (void)backwards;
    weir_qualifiers given;
    weir_id task = WEIR_NONE;
    weir_why why;
    WEIR_TRY(read_name(session, words, "rank", &given));
    WEIR_TRY(find_on_rank(session, find_task, "task", words.at[0], given.rank, &task));
    // Between two steps of a live run, the question is about the one to come.
    int64_t step = weir_session_upcoming(session).step;
    const weir_machine *machine = weir_replay_machine(session->replay);
    WEIR_TRY(weir_ask_why(&session->scratch, session->replay, task, &why));
    if (step > weir_replay_where(session->replay).step)
        why.reasons.at[0].state =
            weir_machine_task_state(machine, task, step, &why.reasons.at[0].need);
    WEIR_EACH (const weir_reason, reason, why.reasons) {
        printf("  rank %d: ", session->plan->tasks.at[reason->task].rank);
        WEIR_TRY(print_reason(session, reason));
    }
    if (why.cycle_start != WEIR_NONE)
        weir_say(stdout, "  That closes a cycle from `%s`: none of these can go on.\n",
                 session->plan->tasks.at[why.reasons.at[why.cycle_start].task].name);
    return NULL;
}

weir_error *weir_debug_streams(weir_session *session, weir_words words, bool backwards) {
    (void)backwards;
    const weir_machine *machine = weir_replay_machine(session->replay);
    weir_qualifiers given;
    WEIR_TRY(weir_debug_qualifiers(session, words, "rank", &given));
    for (int32_t rank = 0; rank < session->plan->rank_count; rank++)
        for (weir_id id = 0;
             (given.rank == WEIR_NONE || given.rank == rank) && id < session->plan->streams.count;
             id++) {
            const weir_stream *stream = &session->plan->streams.at[id];
            if (stream->rank != rank || stream->firings.count == 0)
                continue;
            int64_t sequence = machine->position[id];
            weir_id last = sequence > 0 ? weir_stream_firing(stream, sequence - 1).task : WEIR_NONE;
            sequence -= last != WEIR_NONE && machine->begun[last] > machine->ended[last];
            weir_reason reason = {weir_stream_firing(stream, sequence).task};
            reason.state = weir_machine_task_state(machine, reason.task,
                                                   sequence / stream->firings.count, &reason.need);
            weir_say(stdout, "  rank %d, %s, step %" PRId64 ": ", rank, stream->name,
                     sequence / stream->firings.count);
            WEIR_TRY(print_reason(session, &reason));
        }
    return NULL;
}
