// Random edits of compiled plans. Whatever the check lets pass must load, and compute the job.
#include "core/plan/check.h"
#include "tests/api/random_graph.h"

#define JOBS 12
#define EDITS_TRIED 40

static weir_id register_of_rank(weir_random *random, const weir_plan *plan, int32_t rank) {
    for (;;) {
        weir_id id = weir_random_below(random, plan->registers.count);
        if (plan->registers.at[id].rank == rank)
            return id;
    }
}

// Mostly another register of the same tensor, which is the edit that is hardest to see.
static void read_another(weir_random *random, weir_plan *plan, weir_task *task) {
    weir_edge *edge = &task->inputs.at[weir_random_below(random, task->inputs.count)];
    weir_id old = edge->reg;
    for (int32_t tries = 1 + weir_random_below(random, 60); tries > 0; tries--) {
        edge->reg = register_of_rank(random, plan, task->rank);
        if (edge->reg != old &&
            plan->registers.at[edge->reg].value == plan->registers.at[old].value)
            return;
    }
}

static void edit(weir_random *random, weir_plan *plan) {
    static const char *const types[] = {WEIR_TRANSFER,   WEIR_BROADCAST_MEETING, WEIR_ALL_REDUCE,
                                        WEIR_ALL_GATHER, WEIR_REDUCE_SCATTER,    WEIR_ALL_TO_ALL};
    weir_task *task = &plan->tasks.at[weir_random_below(random, plan->tasks.count)];
    weir_register *reg = &plan->registers.at[register_of_rank(random, plan, task->rank)];
    weir_stream *stream = &plan->streams.at[task->stream];
    weir_firing *firing = &stream->firings.at[weir_random_below(random, stream->firings.count)];
    weir_meeting *meeting = task->meeting == WEIR_NONE ? NULL : &plan->meetings.at[task->meeting];
    int32_t choice = weir_random_below(random, 10);
    if (choice < 3 && task->inputs.count > 0) {
        read_another(random, plan, task);
    } else if (choice == 3) {
        reg->sbp.along[0] = (weir_spread)(weir_random_below(random, 4) - 1);
    } else if (choice == 4) {
        reg->placement = weir_random_below(random, plan->job->placements.count);
    } else if (choice == 5) {
        reg->offset = plan->registers.at[register_of_rank(random, plan, task->rank)].offset;
    } else if (choice == 6 && firing > stream->firings.at) {
        weir_firing moved = firing[0];
        firing[0] = firing[-1];
        firing[-1] = moved;
    } else if (choice == 7 && meeting) {
        meeting->type = types[weir_random_below(random, WEIR_LENGTH(types))];
    } else if (choice == 8 && meeting) {
        meeting->part.start[0] += 1;
    } else {
        task->kind = (weir_task_kind)weir_random_below(random, WEIR_TASK_KIND_COUNT);
    }
}

// Sets the graph's plan to an edited one if the check passes it.
static bool try_edit(weir_graph *graph, uint64_t seed) {
    weir_random random = {seed, 0};
    weir_findings findings = {0};
    OK(weir_compile(graph->job,
                    &(weir_compile_params){NULL, weir_context_rank_count(graph->context)},
                    &graph->own_plan));
    edit(&random, graph->own_plan);
    weir_error *malformed = weir_plan_link(graph->own_plan);
    if (!malformed)
        OK(weir_plan_check(&graph->arena, graph->own_plan, &findings));
    graph->given_plan = malformed || findings.count > 0 ? NULL : graph->own_plan;
    weir_error_free(malformed);
    return graph->given_plan;
}

typedef struct {
    uint64_t job, edit;
    bool passed;
} attempt;

static weir_error *run_edited(weir_context *context, void *data) {
    attempt *one = data;
    random_graph edited, plain;
    build_random_graph(context, one->job, WEIR_F64, true, &edited);
    if (!try_edit(edited.graph, one->edit))
        return NULL;
    if (weir_context_rank(context) == 0)
        one->passed = true;
    build_random_graph(context, one->job, WEIR_F64, false, &plain);
    WEIR_TRY(weir_graph_compile(edited.graph, NULL));
    OK(weir_graph_compile(plain.graph, NULL));
    weir_tensor *actual[RANDOM_OUTPUTS] = {0}, *expected[RANDOM_OUTPUTS] = {0};
    WEIR_TRY(call_random_graph(&edited, 0, actual));
    OK(call_random_graph(&plain, 0, expected));
    WEIR_TRY(weir_context_wait(context));
    for (int32_t i = 0; i < RANDOM_OUTPUTS; i++)
        expect_same_values(
            actual[i], expected[i],
            weir_label_printf("job %d, edit %d", (int)one->job, (int)one->edit).chars);
    return NULL;
}

START_TEST(an_edit_that_passes_the_check_is_harmless) {
    int32_t passed = 0;
    for (uint64_t i = 0; i < EDITS_TRIED; i++) {
        attempt one = {(uint64_t)_i, (uint64_t)_i * 1000 + i};
        weir_error *error = launch(2 + _i % 3, run_edited, &one);
        if (error)
            fail_at(__FILE__, __LINE__, "job %d, edit %d: %s", _i, (int)one.edit,
                    weir_error_message(error));
        passed += one.passed;
    }
    REQUIRE(passed > 0 && passed < EDITS_TRIED);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_edit_that_passes_the_check_is_harmless, 0, JOBS);
}
