#include "tests/store/simulation.h"

#include "core/base/clock.h"
#include "tests/support/test.h"

#define SAMPLE_META WEIR_META(WEIR_F32, 4, 8)

static weir_error *add_node(weir_job *job, const char *type, const char *name, weir_id input) {
    weir_id node;
    return weir_job_add(job,
                        &(weir_node_request){.type = type,
                                             .name = name,
                                             .scope = "net",
                                             .source = {"model.c", 10 + job->nodes.count},
                                             .inputs = &input,
                                             .input_count = input != WEIR_NONE,
                                             .output_names = &name,
                                             .output_metas = &SAMPLE_META},
                        &node);
}

static weir_plan *empty_plan(const char *name, int32_t rank_count) {
    weir_job *job;
    weir_plan *plan;
    OK(weir_job_create(name, "reference", &job));
    OK(add_node(job, "input", name, WEIR_NONE));
    OK(add_node(job, "relu", "hidden", SAMPLE_X));
    OK(add_node(job, "tanh", "y", SAMPLE_HIDDEN));
    OK(add_node(job, "variable", "w", WEIR_NONE));
    OK(weir_plan_create(job, "reference", rank_count, &plan));
    return plan;
}

void destroy_plan(weir_plan *plan) {
    weir_job *job = (weir_job *)plan->job;
    weir_plan_destroy(plan);
    weir_job_destroy(job);
}

// The new task is the last one, and fires once, at the end of the stream.
static weir_error *add_task(weir_plan *plan, weir_id stream, const char *name,
                            weir_task_kind kind) {
    weir_stream *host = &plan->streams.at[stream];
    WEIR_PUSH(&plan->arena, host->firings, (weir_firing){plan->tasks.count, 0});
    WEIR_PUSH(&plan->arena, plan->tasks,
              (weir_task){.name = name, .kind = kind, .rank = host->rank, .meeting = WEIR_NONE});
    return NULL;
}

// Either task may be WEIR_NONE.
static weir_error *connect(weir_plan *plan, weir_id from, weir_id to, weir_register reg) {
    weir_edge edge = {plan->registers.count, 1};
    WEIR_NEED(reg.name = weir_arena_printf(&plan->arena, "r%d", edge.reg));
    if (reg.value != WEIR_NONE)
        reg.meta = SAMPLE_META;
    WEIR_PUSH(&plan->arena, plan->registers, reg);
    if (from != WEIR_NONE)
        WEIR_PUSH(&plan->arena, plan->tasks.at[from].outputs, edge);
    if (to != WEIR_NONE)
        WEIR_PUSH(&plan->arena, plan->tasks.at[to].inputs, edge);
    return NULL;
}

static weir_error *add_sample_rank(weir_plan *plan, int32_t rank) {
    weir_arena *arena = &plan->arena;
    weir_id first = plan->tasks.count;
    WEIR_PUSH(arena, plan->streams, (weir_stream){"caller", rank});
    WEIR_PUSH(arena, plan->streams, (weir_stream){"compute", rank});
    WEIR_TRY(add_task(plan, 2 * rank, "call", WEIR_TASK_CALL));
    WEIR_TRY(add_task(plan, 2 * rank + 1, "input", WEIR_TASK_INPUT));
    WEIR_TRY(add_task(plan, 2 * rank + 1, "fused", WEIR_TASK_COMPUTE));
    WEIR_TRY(add_task(plan, 2 * rank + 1, "reduce", WEIR_TASK_COLLECTIVE));
    weir_task *tasks = &plan->tasks.at[first];
    WEIR_PUSH(arena, tasks[SAMPLE_INPUT].nodes, SAMPLE_X);
    WEIR_PUSH(arena, tasks[SAMPLE_FUSED].nodes, SAMPLE_HIDDEN);
    WEIR_PUSH(arena, tasks[SAMPLE_FUSED].nodes, SAMPLE_Y);
    WEIR_PUSH(arena, tasks[SAMPLE_REDUCE].nodes, SAMPLE_Y);
    tasks[SAMPLE_REDUCE].meeting = 0;

    weir_register queue = {NULL,    WEIR_REGISTER_CALL_QUEUE, rank, WEIR_CALL_QUEUE_SLOTS, 0,
                           SAMPLE_X};
    WEIR_TRY(connect(plan, first + SAMPLE_CALL, first + SAMPLE_INPUT, queue));
    WEIR_TRY(connect(plan, first + SAMPLE_INPUT, first + SAMPLE_FUSED,
                     (weir_register){NULL, WEIR_REGISTER_DATA, rank, 1, 0, SAMPLE_X}));
    WEIR_TRY(connect(plan, first + SAMPLE_FUSED, first + SAMPLE_REDUCE,
                     (weir_register){NULL, WEIR_REGISTER_DATA, rank, 1, 0, SAMPLE_Y}));
    return connect(plan, WEIR_NONE, WEIR_NONE,
                   (weir_register){NULL, WEIR_REGISTER_VARIABLE, rank, 1, 0, SAMPLE_W});
}

static weir_error *add_meeting(weir_plan *plan, const char *name) {
    WEIR_PUSH(&plan->arena, plan->meetings, (weir_meeting){name, "all_reduce"});
    return NULL;
}

weir_plan *sample_plan(const char *name, int32_t rank_count) {
    weir_plan *plan = empty_plan(name, rank_count);
    OK(add_meeting(plan, "sum"));
    for (int32_t rank = 0; rank < rank_count; rank++)
        OK(add_sample_rank(plan, rank));
    OK(weir_plan_link(plan));
    return plan;
}

static weir_error *add_stages(weir_plan *plan) {
    weir_arena *arena = &plan->arena;
    WEIR_PUSH(arena, plan->meetings, (weir_meeting){"boundary", WEIR_TRANSFER});
    WEIR_PUSH(arena, plan->streams, (weir_stream){"compute", 0});
    WEIR_PUSH(arena, plan->streams, (weir_stream){"compute", 1});
    WEIR_TRY(add_task(plan, 0, "front", WEIR_TASK_COMPUTE));
    WEIR_TRY(add_task(plan, 0, "send", WEIR_TASK_SEND));
    WEIR_PUSH(arena, plan->streams.at[0].firings, (weir_firing){0, 1});
    WEIR_PUSH(arena, plan->streams.at[0].firings, (weir_firing){1, 1});
    WEIR_TRY(add_task(plan, 1, "receive", WEIR_TASK_RECEIVE));
    WEIR_PUSH(arena, plan->streams.at[1].firings, (weir_firing){2, 1});
    WEIR_TRY(add_task(plan, 1, "back", WEIR_TASK_COMPUTE));
    WEIR_PUSH(arena, plan->streams.at[1].firings, (weir_firing){3, 1});
    plan->tasks.at[1].meeting = plan->tasks.at[2].meeting = 0;
    WEIR_TRY(connect(plan, 0, 1, (weir_register){NULL, WEIR_REGISTER_DATA, 0, 1, 0, SAMPLE_X}));
    return connect(plan, 2, 3, (weir_register){NULL, WEIR_REGISTER_DATA, 1, 3, 0, SAMPLE_X});
}

weir_plan *pipeline_plan(void) {
    weir_plan *plan = empty_plan("pipeline", 2);
    OK(add_stages(plan));
    OK(weir_plan_link(plan));
    return plan;
}

static weir_error *add_random_rank(weir_plan *plan, int32_t rank, weir_random *random) {
    weir_arena *arena = &plan->arena;
    weir_id first = plan->tasks.count, first_stream = plan->streams.count;
    int32_t streams = 1 + weir_random_below(random, 3);
    int32_t tasks = streams + plan->meetings.count + weir_random_below(random, 5);
    for (int32_t i = 0; i < streams; i++)
        WEIR_PUSH(arena, plan->streams, (weir_stream){weir_arena_printf(arena, "s%d", i), rank});
    for (int32_t i = 0; i < tasks; i++) {
        weir_id stream = first_stream + (i < streams ? i : weir_random_below(random, streams));
        weir_id meeting = i - (tasks - plan->meetings.count);
        WEIR_TRY(add_task(plan, stream, weir_arena_printf(arena, "t%d", i),
                          meeting < 0 ? WEIR_TASK_COMPUTE : WEIR_TASK_COLLECTIVE));
        plan->tasks.at[first + i].meeting = meeting < 0 ? WEIR_NONE : meeting;
        plan->tasks.at[first + i].overlaps = meeting >= 0 && weir_random_below(random, 2);
    }
    for (int32_t edges = weir_random_below(random, 2 * tasks); edges > 0; edges--) {
        weir_id from = weir_random_below(random, tasks), to = weir_random_below(random, tasks);
        weir_register reg = {NULL, WEIR_REGISTER_CONTROL, rank, 1 + weir_random_below(random, 6),
                             .value = WEIR_NONE};
        // Most edges against the flow start filled; a few queues are never read.
        reg.filled = from >= to && weir_random_below(random, 10) != 0;
        reg.slots += reg.filled;
        bool unread = weir_random_below(random, 40) == 0;
        reg.kind = unread ? WEIR_REGISTER_CALL_QUEUE : reg.kind;
        WEIR_TRY(connect(plan, first + from, unread ? WEIR_NONE : first + to, reg));
    }
    return NULL;
}

static weir_error *add_second_micro_batch(weir_plan *plan) {
    WEIR_EACH (weir_stream, stream, plan->streams)
        for (int32_t i = 0, count = stream->firings.count; i < count; i++)
            WEIR_PUSH(&plan->arena, stream->firings, (weir_firing){stream->firings.at[i].task, 1});
    return NULL;
}

weir_plan *random_plan(weir_random *random) {
    weir_plan *plan = empty_plan("random", 1 + weir_random_below(random, 3));
    for (int32_t i = weir_random_below(random, 3); i > 0; i--)
        OK(add_meeting(plan, weir_arena_printf(&plan->arena, "m%d", i)));
    for (int32_t rank = 0; rank < plan->rank_count; rank++)
        OK(add_random_rank(plan, rank, random));
    if (weir_random_below(random, 2))
        OK(add_second_micro_batch(plan));
    OK(weir_plan_link(plan));
    return plan;
}

static weir_error *allocate(simulation *run, const weir_plan *plan) {
    WEIR_TRY(weir_machine_init(test_arena(), plan, &run->machine));
    WEIR_TRY(weir_plan_reports(test_arena(), plan, &run->reports));
    WEIR_ALLOC(test_arena(), run->sinks, plan->streams.count);
    WEIR_ALLOC(test_arena(), run->lanes, plan->streams.count);
    WEIR_ALLOC(test_arena(), run->sent, plan->tasks.count);
    return NULL;
}

simulation simulation_start(const weir_plan *plan, weir_graph_key key, weir_sink **sinks,
                            int32_t sink_count) {
    simulation run = {.key = key, .meta = SAMPLE_META};
    OK(allocate(&run, plan));
    for (weir_id id = 0; id < plan->streams.count; id++) {
        int32_t rank = plan->streams.at[id].rank;
        weir_sink *sink = run.sinks[id] = sinks[rank % sink_count];
        if (sink)
            OK(sink->open_lane(sink, key, rank, id, &run.lanes[id]));
    }
    return run;
}

void simulation_stop(simulation *run) {
    for (weir_id id = 0; id < run->machine.plan->streams.count; id++)
        if (run->sinks[id])
            run->sinks[id]->close_lane(run->lanes[id]);
}

static int64_t read_clock(simulation *run) {
    uint64_t error = weir_random_next(&run->random) % (uint64_t)(run->clock_error_ns + 1);
    run->now_ns = run->tick_ns && run->now_ns ? run->now_ns + run->tick_ns : weir_now();
    return run->now_ns + (int64_t)error;
}

static weir_error *remember(simulation *run, weir_firing_event event) {
    WEIR_PUSH(test_arena(), run->running, event);
    return NULL;
}

void simulation_begin(simulation *run, weir_id stream) {
    const weir_stream *list = &run->machine.plan->streams.at[stream];
    int64_t sequence = run->machine.position[stream];
    weir_firing firing = weir_stream_firing(list, sequence);
    weir_firing_event event = {firing.task, firing.micro_batch, sequence / list->firings.count,
                               sequence, read_clock(run)};
    OK(remember(run, event));
    weir_machine_begin(&run->machine, stream);
    if (run->sinks[stream])
        run->sinks[stream]->began(run->lanes[stream], &event);
}

void simulation_end(simulation *run, weir_id task) {
    int32_t i = 0;
    while (i < run->running.count && run->running.at[i].task != task)
        i++;
    REQUIRE(i < run->running.count);
    weir_firing_event event = run->running.at[i];
    for (run->running.count--; i < run->running.count; i++)
        run->running.at[i] = run->running.at[i + 1];
    weir_machine_end(&run->machine, task);

    weir_id stream = run->machine.plan->tasks.at[task].stream;
    weir_sink *sink = run->sinks[stream];
    int64_t now = read_clock(run);
    if (!sink)
        return;
    if (!weir_same_meta(&run->sent[task], &run->meta))
        WEIR_EACH (const weir_report, report, run->reports[task])
            sink->saw_meta(run->lanes[stream],
                           &(weir_meta_event){report->value, event.micro_batch, event.step,
                                              run->meta, "reference:self", "B"});
    run->sent[task] = run->meta;
    sink->ended(run->lanes[stream], &event, now);
}

bool simulation_advance(simulation *run, int64_t steps) {
    const weir_machine *machine = &run->machine;
    int32_t streams = machine->plan->streams.count, choices = streams + run->running.count;
    for (int32_t i = 0, first = weir_random_below(&run->random, choices); i < choices; i++) {
        int32_t choice = (first + i) % choices;
        if (choice >= streams) {
            weir_id task = run->running.at[choice - streams].task;
            if (!weir_machine_can_end(machine, task, NULL))
                continue;
            simulation_end(run, task);
            return true;
        }
        if (machine->position[choice] < steps * machine->plan->streams.at[choice].firings.count &&
            weir_machine_can_begin(machine, choice, NULL)) {
            simulation_begin(run, choice);
            return true;
        }
    }
    return false;
}

void simulation_run(simulation *run, int64_t steps) {
    while (simulation_advance(run, steps)) {
    }
}
