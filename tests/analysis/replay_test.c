#include <unistd.h>

#include "analysis/moment.h"
#include "core/base/clock.h"
#include "tests/store/fixture.h"

typedef struct {
    int64_t step;
    int32_t applied;
    uint64_t state;
} moment;

typedef WEIR_VEC(moment) moments;

static uint64_t state_of(const weir_machine *machine) {
    size_t tasks = (size_t)machine->plan->tasks.count * sizeof(int64_t);
    size_t streams = (size_t)machine->plan->streams.count * sizeof(int64_t);
    uint64_t hash = weir_hash_bytes(0, machine->begun, tasks);
    return weir_hash_bytes(weir_hash_bytes(hash, machine->ended, tasks), machine->position,
                           streams);
}

static moment now(const weir_replay *replay) {
    weir_replay_position where = weir_replay_where(replay);
    return (moment){where.step, where.applied, state_of(weir_replay_machine(replay))};
}

static void require_at(const weir_replay *replay, moment expected) {
    moment actual = now(replay);
    REQUIRE(actual.step == expected.step && actual.applied == expected.applied);
    REQUIRE(actual.state == expected.state);
}

typedef struct {
    moments visited;
    int32_t illegal, inferred;
} journey;

static weir_error *move(weir_replay *replay, bool forwards, bool *moved) {
    weir_replay_position before = weir_replay_where(replay);
    WEIR_TRY(weir_replay_go(replay, weir_moment_beside(replay, forwards, -1)));
    weir_replay_position after = weir_replay_where(replay);
    *moved = after.step != before.step || after.applied != before.applied;
    return NULL;
}

// Follows the replay with a machine of its own, which judges each event and must agree throughout.
static weir_error *go_to_the_end(weir_replay *replay, journey *out) {
    weir_machine judge;
    WEIR_TRY(weir_machine_init(test_arena(), weir_replay_machine(replay)->plan, &judge));
    for (bool moved = true; moved;) {
        REQUIRE(now(replay).state == state_of(&judge));
        WEIR_PUSH(test_arena(), out->visited, now(replay));
        WEIR_TRY(move(replay, true, &moved));
        weir_replay_position where = weir_replay_where(replay);
        if (!moved || where.applied == 0)
            continue;
        const weir_replay_event *event = &where.events[where.applied - 1];
        weir_id stream = judge.plan->tasks.at[event->task].stream;
        bool allowed = event->ends ? weir_machine_can_end(&judge, event->task, NULL)
                                   : weir_machine_can_begin(&judge, stream, NULL);
        REQUIRE(allowed != event->breaks_rule);
        out->illegal += !allowed;
        out->inferred += event->inferred;
        if (event->ends)
            weir_machine_end(&judge, event->task);
        else
            weir_machine_begin(&judge, stream);
    }
    return NULL;
}

// Forwards to the run's final state, backwards through the same moments, and then by leaps.
static journey travel(uint64_t final_state) {
    weir_trace *trace = open_trace();
    weir_replay *replay;
    journey made = {0};
    OK(weir_replay_open(trace, 0, &replay));
    OK(go_to_the_end(replay, &made));
    REQUIRE(now(replay).state == final_state);
    for (int32_t i = made.visited.count - 1; i >= 0; i--) {
        bool moved;
        require_at(replay, made.visited.at[i]);
        OK(move(replay, false, &moved));
        REQUIRE(moved == (i > 0));
    }
    weir_random random = {final_state};
    for (int32_t leap = 0; leap < 10 && made.visited.count; leap++) {
        moment target = made.visited.at[weir_random_below(&random, made.visited.count)];
        OK(weir_replay_seek(replay, target.step, target.applied));
        require_at(replay, target);
    }
    weir_replay_close(replay);
    weir_trace_close(trace);
    return made;
}

static uint64_t finish(recording *sample) {
    uint64_t final_state = state_of(&sample->run.machine);
    stop_recording(sample);
    return final_state;
}

// Runs end anywhere: complete, deadlocked or cut off. Half of them have clocks that are far out.
START_TEST(any_run_replays_by_the_rule_and_back_again) {
    int32_t complete = 0, deadlocked = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        weir_random random = {seed};
        recording sample =
            start_recording(random_plan(&random), (weir_recorder_params){.ring_bytes = 1});
        sample.run.random.seed = seed;
        sample.run.clock_error_ns = seed % 2 ? WEIR_SECOND : 0;
        int32_t events = 0, most = seed % 3 ? INT32_MAX : weir_random_below(&random, 200);
        while (events < most && simulation_advance(&sample.run, 8))
            events++;
        bool stuck =
            sample.run.machine.position[0] < (int64_t)8 * sample.plan->streams.at[0].firings.count;
        complete += events < most && !stuck;
        deadlocked += events < most && stuck;
        journey made = travel(finish(&sample));
        ck_assert_msg(made.visited.count == events + 1 && !made.illegal && !made.inferred,
                      "seed %d", (int)seed);
        REQUIRE(unlink(trace_path("")) == 0);
    }
    REQUIRE(complete >= 10 && deadlocked >= 10);
}

START_TEST(a_run_that_ignored_the_rule_still_replays) {
    int32_t illegal = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        weir_random random = {seed};
        recording sample =
            start_recording(random_plan(&random), (weir_recorder_params){.ring_bytes = 1});
        simulation *run = &sample.run;
        for (int32_t event = 0; event < 100; event++) {
            if (run->running.count && weir_random_below(&random, 2))
                simulation_end(
                    run, run->running.at[weir_random_below(&random, run->running.count)].task);
            else
                simulation_begin(run, weir_random_below(&random, sample.plan->streams.count));
        }
        illegal += travel(finish(&sample)).illegal;
        REQUIRE(unlink(trace_path("")) == 0);
    }
    ck_assert_int_gt(illegal, 0);
}

START_TEST(firings_lost_in_a_gap_are_inferred) {
    recording sample = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    simulation_run(&sample.run, 6);
    uint64_t final_state = finish(&sample);
    SQL_GIVES("UPDATE firing_log SET (d1, s2, d2, s3, d3, s4, d4, unfinished) ="
              " (NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1) WHERE key % (1 << 38) = 0;"
              "INSERT INTO gaps(process, ring, graph, step, records) VALUES (0, 1, 0, 0, 28)",
              "");
    journey made = travel(final_state);
    REQUIRE(made.inferred == 2 * 4 * 4 && made.illegal == 0);
}

START_TEST(the_end_of_a_deadlock_shows_the_full_queue) {
    weir_plan *plan = sample_plan("x", 1);
    plan->tasks.at[SAMPLE_INPUT].inputs.count = 0; // nothing pops the call queue
    OK(weir_plan_link(plan));
    recording sample = start_recording(plan, (weir_recorder_params){0});
    simulation_run(&sample.run, 128);
    weir_finding finding = WEIR_BLANK_FINDING("bounded-buffer");
    finding.summary = "Full.";
    finding.step = 128;
    sample.sink->found(sample.sink, &finding);
    travel(finish(&sample));

    weir_trace *trace = open_trace();
    weir_replay *replay;
    OK(weir_replay_open(trace, 0, &replay));
    ck_assert_int_eq(weir_replay_steps(replay), 129);
    OK(weir_replay_seek(replay, INT64_MAX, INT32_MAX));
    REQUIRE(weir_replay_where(replay).step == 128 && weir_replay_where(replay).event_count == 0);
    const weir_machine *machine = weir_replay_machine(replay);
    ck_assert_int_eq(weir_machine_slots_in_use(machine, 0), 128);
    ck_assert_int_eq(weir_machine_task_state(machine, SAMPLE_CALL, 128, NULL), WEIR_STATE_BLOCKED);

    // The start of a step is the end of the one before, so going back undoes that one's last event.
    bool moved;
    OK(weir_replay_seek(replay, 5, -1));
    OK(move(replay, false, &moved));
    REQUIRE(moved && weir_replay_where(replay).step == 4 && weir_replay_where(replay).applied == 7);
    weir_replay_close(replay);
    weir_trace_close(trace);
}

START_TEST(clocks_choose_among_possible_events) {
    record_sample(3, 1);
    weir_trace *trace = open_trace();
    weir_replay *replay;
    OK(weir_replay_open(trace, 0, &replay));
    weir_replay_position where = weir_replay_where(replay);
    ck_assert_int_eq(where.event_count, 24);
    for (int64_t i = 0, last = 0; i < where.event_count; i++) {
        int64_t time = where.events[i].ends ? where.events[i].end_ns : where.events[i].start_ns;
        REQUIRE(time >= last);
        last = time;
    }
    weir_replay_close(replay);
    weir_trace_close(trace);
}

START_TEST(a_plan_that_never_ran_has_one_empty_step) {
    weir_plan *plan = sample_plan("x", 1);
    weir_trace *trace;
    weir_replay *replay;
    bool forward, backward;
    OK(weir_trace_of_graph((weir_job *)plan->job, plan, NULL, &trace));
    FAILS(weir_replay_open(trace, 1, &replay), WEIR_INVALID, "no graph 1");
    OK(weir_replay_open(trace, 0, &replay));
    OK(move(replay, true, &forward));
    OK(move(replay, false, &backward));
    REQUIRE(weir_replay_steps(replay) == 1 && !forward && !backward);
    weir_replay_close(replay);
    weir_trace_close(trace);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, any_run_replays_by_the_rule_and_back_again);
    tcase_add_test(tests, a_run_that_ignored_the_rule_still_replays);
    tcase_add_test(tests, firings_lost_in_a_gap_are_inferred);
    tcase_add_test(tests, the_end_of_a_deadlock_shows_the_full_queue);
    tcase_add_test(tests, clocks_choose_among_possible_events);
    tcase_add_test(tests, a_plan_that_never_ran_has_one_empty_step);
}
