// Faults planted at random ranks, steps and ops of random jobs must all be diagnosed rightly, and
// healthy runs not at all. With WEIR_TEST_ALL_FAULTS=1 there are at least 500 runs of each.
#include <stdlib.h>
#include <unistd.h>

#include "tests/faults/planting.h"

#define ALL_RUNS 500
#define HEALTHY_BATCHES 10

weir_error *call_job(player *own, int64_t step) {
    return weir_graph_call_step(own->built.graph, step, own->inputs, RANDOM_INPUTS, own->outputs,
                                RANDOM_OUTPUTS);
}

weir_error *call_other(player *own, int64_t step) {
    return weir_graph_call_step(own->other, step, NULL, 0, NULL, 0);
}

unsigned outvoted(int32_t rank, int32_t rank_count) {
    return rank_count > 2 ? 1U << rank : 0;
}

weir_label op_of(const weir_plan *plan, const weir_task *task) {
    return weir_label_printf("%s", plan->job->nodes.at[task->nodes.at[0]].name);
}

weir_diagnosis diagnose_path(weir_arena *arena, const char *path) {
    weir_trace *trace = NULL;
    weir_diagnosis diagnosis;
    OK(weir_trace_open(path, &trace));
    OK(weir_diagnose(trace, arena, &diagnosis));
    weir_trace_close(trace);
    return diagnosis;
}

static void bind_ranks(const player *own, weir_graph *graph) {
    weir_meta meta = WEIR_META(WEIR_F32, 1);
    weir_distribution terms = {.sbp = {{P}}};
    weir_tensor *sums[2], *pair[2];
    for (int32_t i = 0; i < 2; i++) {
        sums[i] = random_tensor(own->context, meta, &terms, (uint64_t)i, true);
        OK(weir_graph_variable(graph, i ? "right" : "left", sums[i], &sums[i]));
    }
    OK(weir_apply(graph, &(weir_application){"maximum", sums, 2, .name = "larger"}, &pair[1], 1));
    pair[0] = random_tensor(own->context, meta, &(weir_distribution){0}, 2, false);
    OK(weir_graph_variable(graph, "kept", pair[0], &pair[0]));
    OK(weir_apply(graph, &(weir_application){"assign", pair, 2}, &pair[0], 1));
}

static weir_error *compile(player *own) {
    const planter *fault = own->all->fault;
    build_random_graph(own->context, own->all->seed, WEIR_F32, true, &own->built);
    weir_graph *graph = own->built.graph;
    bind_ranks(own, graph);
    if (fault && fault->build)
        WEIR_TRY(fault->build(own));
    if (fault && fault->edit) {
        verdict expected = {0};
        OK(weir_compile(graph->job, &(weir_compile_params){NULL, own->all->rank_count},
                        &graph->own_plan));
        if (!fault->edit(graph->own_plan, &own->random, &expected))
            return weir_fail(WEIR_CANCELLED, "no place for the fault");
        OK(weir_plan_link(graph->own_plan));
        graph->given_plan = graph->own_plan;
        if (own->rank == 0)
            own->all->expected = expected;
    }
    WEIR_TRY(weir_graph_compile(graph, &own->options));
    OK(weir_graph_create(own->context, "other", &own->other));
    bind_ranks(own, own->other);
    return weir_graph_compile(own->other, NULL);
}

static weir_error *play(weir_context *context, void *data) {
    trial *all = data;
    player own = {all, context, weir_context_rank(context), {~all->seed, 0}};
    const planter *fault = own.rank == all->rank ? all->fault : NULL;
    if (own.rank == 0)
        all->rank_0 = context;
    WEIR_TRY(compile(&own));
    for (int32_t i = 0; i < RANDOM_INPUTS; i++)
        own.inputs[i] = random_tensor(context, own.built.input_metas[i],
                                      &own.built.input_places[i].where, (uint64_t)i, false);
    if (fault && fault->load)
        fault->load(&own);
    weir_random jitter = {all->seed + (uint64_t)own.rank, 0};
    bool done = false;
    for (int64_t step = 0; step < TRIAL_STEPS && !done; step++) {
        if (fault && fault->step && step == all->step) {
            WEIR_TRY(fault->step(&own, &done));
            continue;
        }
        WEIR_TRY(call_job(&own, step));
        WEIR_TRY(call_other(&own, step));
        int32_t habit = weir_random_below(&jitter, 6);
        if (habit == 0)
            weir_sleep(weir_random_below(&jitter, 2 * WEIR_MILLISECOND));
        if (habit == 1)
            WEIR_TRY(weir_context_wait(context));
    }
    return weir_context_wait(context);
}

// Returns false if the fault had no place. Stalls that ended are left out: a busy machine adds its
// own, and a planted one is judged while it lasts.
static bool run_trial(trial *all, weir_findings *out) {
    weir_random random = {all->seed, 0};
    all->rank_count = 2 + weir_random_below(&random, MOST_TEST_RANKS - 1);
    all->rank = weir_random_below(&random, all->rank_count);
    all->step = weir_random_below(&random, TRIAL_STEPS - 1);
    all->trace = scratch_path("run.weir");
    bool stalls = all->fault && all->fault->stalls;
    bool measures = all->fault ? all->fault->measures : all->seed % 2;
    weir_context_params params = {"reference", all->trace, .ranks = all->rank_count,
                                  .stall_after = stalls ? 0.1 : 0,
                                  .record = measures ? "stats" : NULL};
    weir_error *error = weir_launch(&params, play, all);
    bool placed = !strstr(weir_error_message(error), "no place for the fault");
    if (error && !all->fault)
        fail_at(__FILE__, __LINE__, "seed %d: %s", (int)all->seed, weir_error_message(error));
    weir_error_free(error);
    weir_diagnosis diagnosis = stalls ? all->live : diagnose_path(test_arena(), all->trace);
    REQUIRE(unlink(all->trace) == 0);
    *out = (weir_findings){diagnosis.findings.at};
    WEIR_EACH (const weir_finding, finding, diagnosis.findings)
        if (!stalls || !weir_stall_has_ended(finding))
            out->at[out->count++] = *finding;
    return placed;
}

static bool is_right(const weir_finding *finding, const verdict *expected) {
    unsigned culprits = 0;
    WEIR_EACH (const int32_t, rank, finding->culprit_ranks)
        culprits |= 1U << *rank;
    const char *op = expected->op.chars;
    return weir_same_text(finding->kind, expected->kind) && culprits == expected->culprits &&
           finding->step == expected->step && finding->fix &&
           (strcmp(op, ANY_OP) == 0 ? finding->op != NULL
                                    : weir_same_text(finding->op, *op ? op : NULL));
}

static int32_t runs_of_each(int32_t kinds, int32_t quick) {
    return getenv("WEIR_TEST_ALL_FAULTS") ? (ALL_RUNS + kinds - 1) / kinds : quick;
}

START_TEST(planted_faults_are_diagnosed) {
    const planter *fault =
        _i < program_fault_count ? &program_faults[_i] : &plan_faults[_i - program_fault_count];
    int32_t wanted = runs_of_each(program_fault_count + plan_fault_count, 2);
    for (uint64_t seed = (uint64_t)_i * 1000; wanted > 0; seed++) {
        REQUIRE(seed < ((uint64_t)_i + 1) * 1000);
        trial all = {fault, seed};
        weir_findings found;
        if (!run_trial(&all, &found))
            continue;
        wanted--;
        if (found.count == 1 && is_right(&found.at[0], &all.expected))
            continue;
        const weir_finding *last = found.count ? &found.at[found.count - 1] : NULL;
        fail_at(__FILE__, __LINE__,
                "%s, seed %d: wanted %s of ranks %#x at step %d in `%s`; got %d, the last %s of %d "
                "ranks at step %d in `%s`: %s",
                fault->name, (int)seed, all.expected.kind, all.expected.culprits,
                (int)all.expected.step, all.expected.op.chars, found.count, last ? last->kind : "",
                last ? last->culprit_ranks.count : 0, (int)weir_finding_step(last),
                last && last->op ? last->op : "", last ? last->summary : "");
    }
}

START_TEST(healthy_runs_have_no_finding) {
    for (int32_t run = 0; run < runs_of_each(HEALTHY_BATCHES, 3); run++) {
        trial all = {NULL, 100000 + (uint64_t)_i * 1000 + (uint64_t)run};
        weir_findings found;
        run_trial(&all, &found);
        if (found.count > 0)
            fail_at(__FILE__, __LINE__, "seed %d: %s", (int)all.seed, found.at[0].summary);
    }
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, planted_faults_are_diagnosed, 0,
                        program_fault_count + plan_fault_count);
    tcase_add_loop_test(tests, healthy_runs_have_no_finding, 0, HEALTHY_BATCHES);
}
