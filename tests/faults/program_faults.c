// Mistakes of a program's, and kernels that go wrong.
#include <math.h>

#include "core/runtime/actors.h"
#include "tests/faults/planting.h"

static void expect(player *own, const char *kind, unsigned culprits, int64_t step, const char *op) {
    own->all->expected = (verdict){kind, culprits, step, weir_label_printf("%s", op)};
}

static void expect_here(player *own, const char *kind, const char *op) {
    expect(own, kind, 1U << own->rank, own->all->step, op);
}

static weir_error *pass_another_meta(player *own, bool *done) {
    (void)done;
    int32_t index = weir_random_below(&own->random, RANDOM_INPUTS);
    weir_meta meta = own->built.input_metas[index];
    int32_t change = weir_random_below(&own->random, meta.ndim + 1);
    if (change == meta.ndim)
        meta.dtype = WEIR_F64;
    else
        meta.dims[change]++;
    own->inputs[index] =
        random_tensor(own->context, meta, &own->built.input_places[index].where, 0, false);
    expect_here(own, "input-meta-drift", index ? "b" : "a");
    return call_job(own, own->all->step);
}

static weir_error *swap_calls(player *own, bool *done) {
    (void)done;
    trial *all = own->all;
    expect(own, "collective-order", outvoted(own->rank, all->rank_count), all->step, ANY_OP);
    WEIR_TRY(call_other(own, all->step));
    return call_job(own, all->step);
}

static weir_error *skip_step(player *own, bool *done) {
    (void)done;
    expect_here(own, "skipped-collective", ANY_OP);
    return NULL;
}

// The next step's call is queued at once, since its number is the evidence.
static weir_error *skip_one_graph(player *own, bool *done) {
    (void)done;
    expect_here(own, "skipped-collective", ANY_OP);
    return call_other(own, own->all->step);
}

static weir_error *run_out(player *own, bool *done) {
    expect_here(own, "uneven-input", ANY_OP);
    *done = true;
    return NULL;
}

static weir_error *gather_alone(player *own, bool *done) {
    (void)done;
    trial *all = own->all;
    expect(own, "skipped-collective", all->rank_count > 2 ? 1U << own->rank : 1U << !own->rank,
           all->step, "");
    return weir_tensor_gather(own->inputs[0], NULL, 0);
}

static weir_error *build_more(player *own) {
    if (own->rank != own->all->rank)
        return NULL;
    weir_tensor *x = random_tensor(own->context, WEIR_META(WEIR_F32, 2), NULL, 0, false);
    expect(own, "plan-divergence", outvoted(own->rank, own->all->rank_count), -1, "stray");
    return weir_graph_variable(own->built.graph, "stray", x, &x);
}

static weir_error *mix_placements(player *own) {
    weir_tensor *pair[2], *sum = NULL;
    for (int32_t i = 0; i < 2; i++) {
        int32_t rank = (own->all->rank + i) % own->all->rank_count;
        pair[i] = random_tensor(own->context, WEIR_META(WEIR_F32, 2),
                                &(weir_distribution){WEIR_ON(rank)}, 0, false);
    }
    if (own->rank == 0)
        expect(own, "illegal-layout", 0, -1, "mixed");
    return weir_apply(own->built.graph, &(weir_application){"add", pair, 2, .name = "mixed"}, &sum,
                      1);
}

static weir_error *have_little_memory(player *own) {
    if (own->rank != own->all->rank)
        return NULL;
    own->options.memory_limit = 1 + weir_random_below(&own->random, WEIR_ALIGNMENT);
    expect(own, "plan-memory", 1U << own->rank, -1, ANY_OP);
    return NULL;
}

static weir_error *announce_fewer_calls(player *own) {
    bool chosen = own->rank == own->all->rank;
    own->options.calls = chosen ? own->all->step + 1 : TRIAL_STEPS;
    if (chosen)
        expect(own, "uneven-input", 1U << own->rank, own->all->step + 1, ANY_OP);
    return NULL;
}

// Waits until the watchdog has blamed this rank alone, and diagnoses the trace as it then is.
static void hold_up(trial *all) {
    for (bool blamed = false; !blamed;) {
        weir_sleep(10 * WEIR_MILLISECOND);
        weir_rank *chair = all->rank_0->rank;
        pthread_mutex_lock(&chair->lock);
        WEIR_EACH (const weir_finding, finding, chair->findings)
            blamed |= weir_same_text(finding->kind, all->expected.kind) && !finding->actual &&
                      finding->step == all->step && finding->culprit_ranks.count == 1 &&
                      finding->culprit_ranks.at[0] == all->rank;
        pthread_mutex_unlock(&chair->lock);
    }
    all->live = diagnose_path(test_arena(), all->trace);
}

static weir_error *hang_in_own_code(player *own, bool *done) {
    (void)done;
    expect_here(own, "stuck-rank", ANY_OP);
    WEIR_TRY(weir_context_wait(own->context));
    hold_up(own->all);
    WEIR_TRY(call_job(own, own->all->step));
    return call_other(own, own->all->step);
}

// The one kernel that a trial troubles.
static struct {
    trial *all;
    weir_error *(*fire)(weir_worker *worker, weir_actor *actor, const weir_firing_event *firing);
    weir_error *(*trouble)(weir_actor *actor);
} troubled;

static weir_error *fire_troubled(weir_worker *worker, weir_actor *actor,
                                 const weir_firing_event *firing) {
    WEIR_TRY(troubled.fire(worker, actor, firing));
    return firing->step == troubled.all->step ? troubled.trouble(actor) : NULL;
}

// `op` is NULL for any.
static void trouble_a_kernel(player *own, const char *kind, const char *op,
                             weir_error *(*trouble)(weir_actor *)) {
    weir_runner *runner = own->built.graph->runner;
    weir_actor *actor = NULL;
    while (!actor || actor->task->kind != WEIR_TASK_COMPUTE || !actor->fire ||
           (op && !weir_same_text(actor->task->name, op)))
        actor = &runner->actors[weir_random_below(&own->random, runner->plan->tasks.count)];
    troubled.all = own->all;
    troubled.fire = actor->fire;
    troubled.trouble = trouble;
    actor->fire = fire_troubled;
    expect_here(own, kind, op_of(runner->plan, actor->task).chars);
}

static weir_error *fall_over(weir_actor *actor) {
    (void)actor;
    return weir_fail(WEIR_DEVICE, "the device fell over");
}

static weir_error *dawdle(weir_actor *actor) {
    (void)actor;
    hold_up(troubled.all);
    return NULL;
}

static weir_error *make_nan(weir_actor *actor) {
    *(float *)actor->views[actor->input_count].data = NAN;
    return NULL;
}

static weir_error *nudge(weir_actor *actor) {
    *(float *)actor->views[actor->input_count].data += 1;
    return NULL;
}

static void fail_a_kernel(player *own) {
    trouble_a_kernel(own, "dead-rank", NULL, fall_over);
}

static void slow_a_kernel(player *own) {
    trouble_a_kernel(own, "straggler", NULL, dawdle);
}

static void poison_a_kernel(player *own) {
    trouble_a_kernel(own, "non-finite-origin", NULL, make_nan);
}

static void spoil_a_copy(player *own) {
    trouble_a_kernel(own, "replica-divergence", "larger", nudge);
    own->all->expected.culprits = outvoted(own->rank, own->all->rank_count);
}

const planter program_faults[] = {
    {"another meta", .step = pass_another_meta},
    {"swapped calls", .step = swap_calls},
    {"a skipped step", .step = skip_step},
    {"one graph skipped", .step = skip_one_graph},
    {"short input", .step = run_out},
    {"short input, announced", announce_fewer_calls},
    {"a lone gather", .step = gather_alone},
    {"another job", build_more},
    {"mixed placements", mix_placements},
    {"little memory", have_little_memory},
    {"a failed kernel", .load = fail_a_kernel},
    {"a slow kernel", .load = slow_a_kernel, .stalls = true},
    {"a hang in the program", .step = hang_in_own_code, .stalls = true},
    {"a NaN", .load = poison_a_kernel, .measures = true},
    {"a copy that differs", .load = spoil_a_copy, .measures = true},
};
const int32_t program_fault_count = WEIR_LENGTH(program_faults);
