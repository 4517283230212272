// The check and the runtime follow one firing rule, so they agree on every plan.
#include "core/plan/check.h"
#include "tests/api/random_graph.h"

// Well past any step at which these plans can first block.
#define STEPS 30
#define SEEDS_A_ROUND 15

static weir_id random_task(weir_random *random, const weir_plan *plan, int32_t rank) {
    for (;;) {
        weir_id id = weir_random_below(random, plan->tasks.count);
        if (rank < 0 || plan->tasks.at[id].rank == rank)
            return id;
    }
}

static weir_error *add_control_edge(weir_random *random, weir_plan *plan) {
    weir_id from = random_task(random, plan, -1);
    int32_t rank = plan->tasks.at[from].rank, slots = 1 + weir_random_below(random, 8);
    weir_id to = random_task(random, plan, rank), id = plan->registers.count;
    int32_t rates = weir_random_below(random, 8);
    weir_register edge = {weir_arena_printf(&plan->arena, "edge %d", id),
                          WEIR_REGISTER_CONTROL,
                          rank,
                          slots,
                          weir_random_below(random, 2) ? weir_random_below(random, slots + 1) : 0,
                          WEIR_NONE};
    WEIR_PUSH(&plan->arena, plan->registers, edge);
    WEIR_PUSH(&plan->arena, plan->tasks.at[from].outputs, (weir_edge){id, rates == 0 ? 2 : 1});
    WEIR_PUSH(&plan->arena, plan->tasks.at[to].inputs, (weir_edge){id, rates == 1 ? 2 : 1});
    return NULL;
}

static void disturb(weir_random *random, weir_plan *plan) {
    WEIR_EACH (weir_register, reg, plan->registers)
        if (reg->slots > 1)
            reg->slots = 1 + weir_random_below(random, reg->slots > 4 ? 4 : reg->slots);
    for (int32_t edges = 1 + weir_random_below(random, 3); edges > 0; edges--)
        OK(add_control_edge(random, plan));
    OK(weir_plan_link(plan));
}

typedef struct {
    uint64_t seed;
    _Atomic int64_t predicted; // the step at which the check says it blocks, or -1
} trial;

static weir_error *run_disturbed(weir_context *context, void *data) {
    trial *this_one = data;
    weir_random random = {this_one->seed, 0};
    random_graph built;
    use_late_device(context, (late_params){.seed = this_one->seed});
    build_random_graph(context, this_one->seed, WEIR_F32, true, &built);
    weir_graph *graph = built.graph;
    OK(weir_compile(graph->job,
                    &(weir_compile_params){graph->device->device, weir_context_rank_count(context),
                                           .queue_everywhere = weir_random_below(&random, 8) == 0},
                    &graph->own_plan));
    disturb(&random, graph->own_plan);
    graph->given_plan = graph->own_plan;

    weir_findings findings = {0};
    OK(weir_plan_check(&graph->arena, graph->own_plan, &findings));
    REQUIRE(findings.count == 0 || (findings.at[0].step >= 0 && findings.at[0].waits.count > 0));
    this_one->predicted = findings.count ? findings.at[0].step : -1;

    weir_tensor *outputs[RANDOM_OUTPUTS] = {0};
    OK(weir_graph_compile(graph, &(weir_graph_options){.no_check = true}));
    for (uint64_t step = 0; step < STEPS; step++) {
        WEIR_TRY(call_random_graph(&built, step, outputs));
        if (weir_random_below(&random, 10) == weir_context_rank(context))
            weir_sleep(weir_random_below(&random, 2000000));
    }
    return NULL;
}

START_TEST(the_check_predicts_what_the_runtime_does) {
    int32_t live = 0, at_once = 0, later = 0;
    for (uint64_t i = 0; i < SEEDS_A_ROUND; i++) {
        trial this_one = {(uint64_t)_i * 100 + i, -1};
        weir_error *error = launch(_i, run_disturbed, &this_one);
        const weir_finding *finding = weir_error_finding(error);
        if ((error && !finding) || (finding ? finding->step : -1) != this_one.predicted ||
            (finding && !strstr(finding->summary, "Deadlock")))
            fail_at(__FILE__, __LINE__, "seed %d: the check gave step %d, and the run: %s",
                    (int)this_one.seed, (int)this_one.predicted, weir_error_message(error));
        ++*(!finding ? &live : finding->step == 0 ? &at_once : &later);
        weir_error_free(error);
    }
    ck_assert_msg(live > 0 && at_once > 0 && later > 0,
                  "the seeds miss a case: %d live, %d and %d blocked", live, at_once, later);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_check_predicts_what_the_runtime_does, ranks_for(1),
                        ranks_for(MOST_TEST_RANKS) + 1);
}
