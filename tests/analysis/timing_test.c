#include <inttypes.h>
#include <unistd.h>

#include "analysis/memory.h"
#include "analysis/timing.h"
#include "core/base/clock.h"
#include "core/proto/files.h"
#include "tests/store/fixture.h"

static void fire(recording *into, weir_id stream, int64_t sequence, int64_t start, int64_t end) {
    int64_t length = into->plan->streams.at[stream].firings.count;
    weir_firing_event event = {.step = sequence / length, .sequence = sequence, .start_ns = start};
    into->sink->began(into->run.lanes[stream], &event);
    if (end >= 0)
        into->sink->ended(into->run.lanes[stream], &event, end);
}

static weir_timing time_step(weir_trace *trace, int64_t step) {
    weir_timing timing;
    OK(weir_time_step(trace, test_arena(), 0, step, &timing));
    return timing;
}

static const char *name_of(const weir_timing *timing, weir_id task) {
    return timing->step.plan->tasks.at[task].name;
}

static const char *path_text(const weir_timing *timing, int64_t unit) {
    weir_text text = {0};
    WEIR_EACH (const weir_path_link, link, timing->critical_path) {
        const weir_replay_event *firing = &timing->step.firings.at[link->firing];
        weir_text_printf(&text, "%s%d:%" PRId64 "+%" PRId64 " ", name_of(timing, firing->task),
                         firing->micro_batch, link->gap_ns / unit, link->work_ns / unit);
    }
    return weir_text_finish(&text, test_arena());
}

static const char *waits_text(const weir_timing *timing) {
    weir_text text = {0};
    WEIR_EACH (const weir_timed_wait, wait, timing->waits)
        weir_text_printf(&text, "%s<%s:%" PRId64 " ", name_of(timing, wait->task),
                         name_of(timing, wait->need.task),
                         wait->end_ns < 0 ? -1 : wait->end_ns - wait->start_ns);
    return weir_text_finish(&text, test_arena());
}

// In one process, and in two whose clocks are an hour apart, either way round.
START_TEST(a_pipeline_has_the_same_timing_whatever_the_clocks_say) {
    static const int64_t times[2][4][2] = {{{0, 100}, {101, 110}, {112, 200}, {200, 210}},
                                           {{5, 110}, {110, 210}, {210, 250}, {253, 300}}};
    int32_t processes = _i ? 2 : 1;
    recording runs[2];
    for (int32_t process = 0; process < processes; process++)
        runs[process] =
            start_recording(pipeline_plan(),
                            (weir_recorder_params){.process = process, .process_count = processes});
    int64_t now = weir_now();
    for (int32_t rank = 0; rank < 2; rank++)
        for (int32_t i = 0; i < 4; i++) {
            int64_t zero = now + (_i == rank + 1 ? 3600 * WEIR_SECOND : 0);
            fire(&runs[rank % processes], rank, i, zero + times[rank][i][0],
                 zero + times[rank][i][1]);
        }
    for (int32_t process = processes - 1; process >= 0; process--)
        stop_recording(&runs[process]);

    weir_trace *trace = open_trace();
    weir_timing timing = time_step(trace, 0);
    ck_assert_str_eq(path_text(&timing, 1), "front0:0+100 send0:1+9 front1:2+88 send1:0+0 "
                                            "receive1:0+10 back0:0+40 back1:3+47 ");
    ck_assert_int_eq(timing.critical_ns, 300);
    ck_assert_str_eq(waits_text(&timing), "receive<send:96 receive<send:90 ");
    REQUIRE(timing.task_waiting_ns[2] == 186 && timing.bubbles.count == 2);
    const weir_rank_timing *last = &timing.ranks[1];
    REQUIRE(last->end_ns - last->start_ns == 295 && last->working_ns == 87);
    REQUIRE(last->communicating_ns == 19 && last->waiting_ns == 186 && last->bubble_ns == 186);
    REQUIRE(timing.ranks[0].working_ns == 188 && timing.ranks[0].waiting_ns == 0);
    REQUIRE(timing.transfers.count == 2 && timing.transfers.at[1].send == 3 &&
            timing.transfers.at[1].receive == 5);

    weir_rank_memory *memory;
    OK(weir_step_memory(test_arena(), &timing.step, &memory));
    int64_t slot = weir_register_slot_bytes(&timing.step.plan->registers.at[0]);
    REQUIRE(memory[0].peak.bytes == slot && memory[0].samples.count == 4);
    REQUIRE(memory[1].peak.bytes == 2 * slot && memory[1].peak_task == 2);
    REQUIRE(memory[1].alive.count == 1 && memory[1].alive.at[0].slots == 2);
    REQUIRE(memory[1].samples.at[memory[1].samples.count - 1].bytes == 0);
    weir_trace_close(trace);
}

START_TEST(a_plan_that_never_ran_gets_an_estimate) {
    weir_plan *plan = pipeline_plan();
    weir_trace *trace;
    OK(weir_trace_of_graph((weir_job *)plan->job, plan, NULL, &trace));
    weir_timing timing = time_step(trace, 0);
    REQUIRE(timing.step.estimated && timing.critical_ns == 4 * WEIR_ESTIMATED_FIRING_NS);
    REQUIRE(timing.bubbles.count == 1 && timing.ranks[1].bubble_ns == 2 * WEIR_ESTIMATED_FIRING_NS);
    REQUIRE(time_step(trace, 1).step.firings.count == 0);
    weir_trace_close(trace);
}

START_TEST(a_send_with_no_meeting_is_no_transfer) {
    static const char text[] = "format: 'weir' version: 1 job {} plan {"
                               " task { name: 't' kind: 'send' } "
                               " stream { name: 's' fire { task: 't' } } }";
    weir_job *job;
    weir_plan *plan;
    weir_trace *trace;
    OK(weir_graph_decode((weir_bytes){(const uint8_t *)text, sizeof text - 1}, &job, &plan));
    OK(weir_trace_of_graph(job, plan, NULL, &trace));
    weir_timing timing = time_step(trace, 0);
    REQUIRE(timing.step.firings.count == 1 && timing.transfers.count == 0);
    weir_trace_close(trace);
}

START_TEST(a_late_call_is_the_time_of_the_program) {
    recording run = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    int64_t now = weir_now();
    for (int64_t step = 0; step < 2; step++) {
        int64_t zero = now + 1000 * step;
        fire(&run, 0, step, zero, zero + 5);
        for (int64_t i = 0; i < 3; i++)
            fire(&run, 1, 3 * step + i, zero + 10 + 10 * i, zero + 20 + 10 * i);
    }
    stop_recording(&run);
    weir_trace *trace = open_trace();
    weir_timing timing = time_step(trace, 1);
    REQUIRE(timing.ranks[0].idle_before_ns == 970 && timing.critical_ns == 30);
    REQUIRE(time_step(trace, 0).ranks[0].idle_before_ns == 0);
    timing = time_step(trace, 2);
    ck_assert_str_eq(waits_text(&timing), "input<call:-1 ");
    weir_trace_close(trace);
}

START_TEST(a_hang_leaves_waits_that_never_end) {
    recording run = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    hang_at_step_3(&run.run);
    stop_recording(&run);
    weir_trace *trace = open_trace();
    weir_timing timing = time_step(trace, 3);
    ck_assert_str_eq(waits_text(&timing), "reduce<reduce:-1 ");
    ck_assert_int_eq(timing.waits.at[0].need.task, SAMPLE_TASKS + SAMPLE_REDUCE);
    weir_trace_close(trace);
}

static void require_consistent(const weir_timing *timing) {
    const weir_step *step = &timing->step;
    int64_t sum = 0, last_end = 0;
    for (int32_t rank = 0; rank < step->plan->rank_count; rank++) {
        const weir_rank_timing *own = &timing->ranks[rank];
        REQUIRE(own->working_ns + own->communicating_ns + own->waiting_ns <=
                own->end_ns - own->start_ns);
    }
    WEIR_EACH (const weir_timed_wait, wait, timing->waits)
        if (wait->releaser != WEIR_NONE) {
            const weir_replay_event *releaser = &step->firings.at[wait->releaser];
            int64_t released =
                wait->need.kind == WEIR_NEEDS_PEER ? releaser->start_ns : releaser->end_ns;
            REQUIRE(releaser->task == wait->need.task && released <= wait->end_ns);
        }
    WEIR_EACH (const weir_path_link, link, timing->critical_path) {
        const weir_replay_event *firing = &step->firings.at[link->firing];
        REQUIRE(link->gap_ns >= 0 && link->work_ns >= 0);
        sum += link->gap_ns + link->work_ns;
        last_end = firing->end_ns < 0 ? firing->start_ns : firing->end_ns;
    }
    // On one clock, the path covers all the time between its ends.
    REQUIRE(sum == timing->critical_ns);
    REQUIRE(timing->critical_path.count == 0 ||
            sum == last_end - step->firings.at[timing->critical_path.at[0].firing].start_ns);
}

START_TEST(random_runs_have_consistent_timings) {
    int32_t waits = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        weir_random random = {seed};
        recording run = start_recording(random_plan(&random), (weir_recorder_params){0});
        run.run.random = random;
        simulation_run(&run.run, 3);
        stop_recording(&run);
        weir_trace *trace = open_trace();
        for (int64_t step = 0; step < 4; step++) {
            weir_timing timing = time_step(trace, step);
            require_consistent(&timing);
            waits += timing.waits.count;
        }
        weir_trace_close(trace);
        REQUIRE(unlink(trace_path("")) == 0);

        random = (weir_random){seed};
        weir_plan *plan = random_plan(&random);
        OK(weir_trace_of_graph((weir_job *)plan->job, plan, NULL, &trace));
        weir_timing estimate = time_step(trace, 0);
        require_consistent(&estimate);
        weir_trace_close(trace);
    }
    ck_assert_int_gt(waits, 100);
}

// As in a damaged trace: firings are lost or unfinished, and their times are in no order.
START_TEST(any_times_give_a_timing) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        weir_random random = {seed};
        recording run = start_recording(random_plan(&random), (weir_recorder_params){0});
        for (weir_id id = 0; id < run.plan->streams.count; id++)
            for (int64_t sequence = weir_random_below(&random, 30); sequence >= 0; sequence--) {
                int64_t start = (int64_t)(weir_random_next(&random) >> 4);
                int64_t end = start + (int64_t)(weir_random_next(&random) >> 4);
                if (weir_random_below(&random, 8))
                    fire(&run, id, sequence, start, weir_random_below(&random, 8) ? end : -1);
            }
        stop_recording(&run);
        weir_trace *trace = open_trace();
        for (int64_t step = 0; step < 5; step++) {
            weir_timing timing = time_step(trace, step);
            weir_rank_memory *memory;
            OK(weir_step_memory(test_arena(), &timing.step, &memory));
            REQUIRE(timing.critical_ns >= 0 &&
                    timing.critical_path.count <= 2 * timing.step.firings.count);
        }
        weir_trace_close(trace);
        REQUIRE(unlink(trace_path("")) == 0);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, any_times_give_a_timing);
    tcase_add_loop_test(tests, a_pipeline_has_the_same_timing_whatever_the_clocks_say, 0, 3);
    tcase_add_test(tests, a_plan_that_never_ran_gets_an_estimate);
    tcase_add_test(tests, a_send_with_no_meeting_is_no_transfer);
    tcase_add_test(tests, a_late_call_is_the_time_of_the_program);
    tcase_add_test(tests, a_hang_leaves_waits_that_never_end);
    tcase_add_test(tests, random_runs_have_consistent_timings);
}
