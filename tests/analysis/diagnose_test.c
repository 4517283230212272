#include <unistd.h>

#include "analysis/diagnose.h"
#include "tests/store/fixture.h"

// The trace is closed first, to show that the diagnosis does not depend on it.
static weir_diagnosis diagnose(int32_t findings, int32_t warnings) {
    weir_trace *trace = open_trace();
    weir_diagnosis diagnosis;
    OK(weir_diagnose(trace, test_arena(), &diagnosis));
    weir_trace_close(trace);
    if (diagnosis.findings.count != findings || diagnosis.warnings.count != warnings)
        fail_at(__FILE__, __LINE__, "findings:\n%swarnings:\n%s", summaries(&diagnosis.findings),
                summaries(&diagnosis.warnings));
    return diagnosis;
}

static void report(const recording *sample, const char *summary, int64_t step, int32_t rank) {
    weir_finding finding = WEIR_BLANK_FINDING("input-meta-drift");
    const char *consequence = weir_arena_printf(test_arena(), "Rank %d stopped.", rank);
    finding.summary = summary;
    finding.step = step;
    finding.warning = strchr(summary, '?');
    finding.culprit_ranks = (weir_ids){&rank, 1};
    finding.consequences.at = &consequence;
    finding.consequences.count = 1;
    sample->sink->found(sample->sink, &finding);
}

START_TEST(a_healthy_run_has_nothing_to_say) {
    record_sample(2, 3);
    diagnose(0, 0);
}

START_TEST(recorded_findings_are_folded_and_ordered) {
    recording sample = start_recording(sample_plan("x", 3), (weir_recorder_params){0});
    report(&sample, "Late.", 7, 2);
    report(&sample, "Early.", 3, 1);
    report(&sample, "Slow?", 1, 1);
    report(&sample, "Late.", 7, 0);
    report(&sample, "Late.", 7, 2);
    report(&sample, "Late.", 8, 2);
    report(&sample, "Also early.", 3, 1);
    stop_recording(&sample);
    weir_diagnosis diagnosis = diagnose(4, 1);
    ck_assert_str_eq(summaries(&diagnosis.findings), "Early.\nAlso early.\nLate.\nLate.\n");
    const weir_finding *late = &diagnosis.findings.at[2];
    REQUIRE(late->culprit_ranks.count == 2 && late->consequences.count == 2);
    REQUIRE(late->culprit_ranks.at[0] == 0 && late->culprit_ranks.at[1] == 2);
}

static recording hang(int32_t process, int32_t process_count) {
    weir_recorder_params params = {.process = process, .process_count = process_count};
    recording sample = start_recording(sample_plan("x", 2), params);
    hang_at_step_3(&sample.run);
    return sample;
}

static void hang_in_one_process(void) {
    hang(0, 1);
}

static void hang_in_two_processes(void) {
    hang(0, 2);
    hang(1, 2);
}

static void hang_and_close_process_0(void) {
    recording survivor = hang(0, 2);
    hang(1, 2);
    stop_recording(&survivor);
}

START_TEST(a_killed_run_names_the_task_that_was_running) {
    static const struct {
        void (*work)(void);
        const char *who;
        int32_t culprits;
    } cases[] = {
        {hang_in_one_process, "The process of ranks 0 and 1 (pid", 2},
        {hang_and_close_process_0, "The process of rank 1 (pid", 1},
        {hang_in_two_processes, "2 processes ended without closing the trace", 0},
    };
    run_and_kill(cases[_i].work);
    weir_finding finding = diagnose(1, 0).findings.at[0];
    ck_assert_str_eq(finding.kind, "dead-rank");
    CONTAINS(finding.summary, cases[_i].who);
    CONTAINS(finding.summary, "rank 1 was running `fused` at step 3.");
    REQUIRE(finding.step == 3 && finding.culprit_ranks.count == cases[_i].culprits);
    ck_assert_str_eq(finding.op, "hidden");
    ck_assert_str_eq(finding.source, "model.c:11");
    REQUIRE(finding.consequences.count == 1);
    ck_assert_str_eq(finding.consequences.at[0],
                     "Rank 0 was waiting for rank 1 in `reduce` at step 3.");
}

static void finish_two_steps(void) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    simulation_run(&sample.run, 2);
    simulation_begin(&sample.run, 0);
    simulation_end(&sample.run, SAMPLE_CALL);
}

static void only_open(void) {
    weir_recorder *recorder;
    OK(weir_recorder_open(&(weir_recorder_params){trace_path(""), 1}, &recorder));
}

START_TEST(a_kill_between_firings_does_not_look_healthy) {
    run_and_kill(_i ? finish_two_steps : only_open);
    CONTAINS(diagnose(1, 0).findings.at[0].summary,
             _i ? "rank 0 had last finished `reduce` at step 1." : "no firing was recorded.");
}

START_TEST(a_copy_without_its_rings_claims_no_more_than_it_shows) {
    run_and_kill(hang_in_one_process);
    REQUIRE(unlink(trace_path("-rings")) == 0);
    weir_diagnosis diagnosis = diagnose(1, 1);
    CONTAINS(diagnosis.findings.at[0].summary, "had not closed the trace when this copy was made");
    ck_assert_str_eq(diagnosis.warnings.at[0].kind, "incomplete-trace");
}

static void report_and_hang(void) {
    recording sample = hang(0, 1);
    report(&sample, "Wrong.", 3, 0);
}

START_TEST(an_abort_after_a_finding_is_not_a_second_cause) {
    run_and_kill(report_and_hang);
    weir_diagnosis diagnosis = diagnose(1, 1);
    ck_assert_str_eq(diagnosis.findings.at[0].summary, "Wrong.");
    ck_assert_str_eq(diagnosis.warnings.at[0].kind, "dead-rank");
}

START_TEST(a_run_that_is_not_over_is_a_warning) {
    recording sample = hang(0, 1);
    ck_assert_str_eq(diagnose(0, 1).warnings.at[0].summary,
                     "The run is still going on; rank 1 was running `fused` at step 3.");
    stop_recording(&sample);
    CONTAINS(diagnose(0, 1).warnings.at[0].summary,
             "closed with a firing that has no recorded end");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_healthy_run_has_nothing_to_say);
    tcase_add_test(tests, recorded_findings_are_folded_and_ordered);
    tcase_add_loop_test(tests, a_killed_run_names_the_task_that_was_running, 0, 3);
    tcase_add_loop_test(tests, a_kill_between_firings_does_not_look_healthy, 0, 2);
    tcase_add_test(tests, a_copy_without_its_rings_claims_no_more_than_it_shows);
    tcase_add_test(tests, an_abort_after_a_finding_is_not_a_second_cause);
    tcase_add_test(tests, a_run_that_is_not_over_is_a_warning);
}
