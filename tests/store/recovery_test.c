// Traces whose writer was killed, and traces that were copied or cannot be written to.
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "tests/store/fixture.h"

#define NOBODY 65534

static void hang(void) {
    recording sample = start_recording(sample_plan("x", 2), (weir_recorder_params){0});
    simulation_run(&sample.run, 1);
    OK(weir_recorder_flush(sample.recorder));
    hang_at_step_3(&sample.run);
    weir_finding finding = WEIR_BLANK_FINDING("straggler");
    finding.summary = "Slow.";
    sample.sink->found(sample.sink, &finding);
    sample.sink->note(sample.sink, "device", "reference");
}

static void require_all_of_the_hang(const char *path) {
    weir_trace *trace;
    OK(weir_trace_open(path, &trace));
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_INTERRUPTED);
    ck_assert_str_eq(summaries(&contents->findings), "Slow.\n");
    ck_assert_str_eq(weir_trace_note(trace, "device"), "reference");
    REQUIRE(contents->graphs.at[0].steps_begun == 6 && contents->graphs.at[0].steps_completed == 3);
    const weir_stream_progress *progress = &weir_trace_progress(trace, 0)[3];
    REQUIRE(progress->begun == 11 && progress->unfinished.count == 1);
    REQUIRE(progress->unfinished.at[0] == 10);
    weir_trace_close(trace);
}

START_TEST(a_kill_loses_nothing_and_the_next_reader_leaves_one_file) {
    run_and_kill(hang);
    ck_assert_str_eq(folder_listing(), "run.weir run.weir-rings run.weir-shm run.weir-wal");
    require_all_of_the_hang(trace_path(""));
    ck_assert_str_eq(folder_listing(), "run.weir");
    require_all_of_the_hang(trace_path(""));
    SQL_GIVES("SELECT count(*), count(end_ns) FROM firings; PRAGMA integrity_check", "35|33 ok");
}

START_TEST(rings_that_are_folded_twice_count_once) {
    run_and_kill(hang);
    copy_file(trace_path("-rings"), scratch_path("spare"));
    require_all_of_the_hang(trace_path(""));
    REQUIRE(rename(scratch_path("spare"), trace_path("-rings")) == 0);
    require_all_of_the_hang(trace_path(""));
    ck_assert_str_eq(folder_listing(), "run.weir");
}

START_TEST(a_killed_run_is_moved_aside_with_its_side_files) {
    run_and_kill(hang);
    REQUIRE(freopen(scratch_path("stderr"), "w", stderr));
    record_sample(1, 1);
    require_all_of_the_hang(scratch_path("run.1.weir"));
    ck_assert_str_eq(folder_listing(), "run.1.weir run.weir stderr");
}

START_TEST(side_files_of_a_deleted_trace_do_not_reach_the_next) {
    run_and_kill(hang);
    REQUIRE(unlink(trace_path("")) == 0);
    record_sample(1, 1);
    SQL_GIVES("SELECT count(*) FROM firings; SELECT count(*) FROM findings", "4 0");
}

START_TEST(a_trace_is_found_through_a_link) {
    run_and_kill(hang);
    REQUIRE(symlink(trace_path(""), scratch_path("latest")) == 0);
    require_all_of_the_hang(scratch_path("latest"));
}

// Root may write anywhere, so it becomes another user for the while.
static void set_read_only(bool read_only) {
    if (getuid() == 0) {
        REQUIRE(read_only ? chmod(scratch_path(""), 0755) == 0 && seteuid(NOBODY) == 0
                          : seteuid(0) == 0);
        prctl(PR_SET_DUMPABLE, 1);
    } else {
        REQUIRE(chmod(scratch_path(""), read_only ? 0555 : 0755) == 0);
    }
}

START_TEST(a_read_only_folder_is_no_obstacle) {
    umask(022);
    run_and_kill(hang);
    if (_i == 1)
        REQUIRE(unlink(trace_path("-shm")) == 0);
    if (_i == 2)
        require_all_of_the_hang(trace_path(""));
    const char *before = folder_listing();
    set_read_only(true);
    require_all_of_the_hang(trace_path(""));
    set_read_only(false);
    ck_assert_str_eq(folder_listing(), before);
}

static void require_warning(const char *text) {
    weir_trace *trace = open_trace();
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_INTERRUPTED && contents->processes.at[0].incomplete);
    CONTAINS(summaries(&contents->findings), text);
    weir_trace_close(trace);
}

START_TEST(a_copy_says_what_is_missing_and_can_still_be_completed) {
    run_and_kill(hang);
    REQUIRE(unlink(trace_path("-shm")) == 0);
    REQUIRE(rename(trace_path("-rings"), scratch_path("rings")) == 0);
    REQUIRE(rename(trace_path("-wal"), scratch_path("wal")) == 0);
    require_warning("run.weir-rings and run.weir-wal are missing");
    ck_assert_str_eq(folder_listing(), "rings run.weir wal");

    REQUIRE(rename(scratch_path(_i ? "rings" : "wal"), trace_path(_i ? "-rings" : "-wal")) == 0);
    require_warning(_i ? "run.weir-wal is missing" : "run.weir-rings is missing");
    REQUIRE(rename(scratch_path(_i ? "wal" : "rings"), trace_path(_i ? "-wal" : "-rings")) == 0);
    require_all_of_the_hang(trace_path(""));
}

_Noreturn static void record_for_ever(_Atomic int64_t *completed) {
    recording sample =
        start_recording(sample_plan("x", 2), (weir_recorder_params){.ring_bytes = 1});
    for (int64_t steps = 1;; steps++) {
        simulation_run(&sample.run, steps);
        atomic_store(completed, steps);
    }
}

START_TEST(a_kill_at_any_moment_keeps_every_completed_step) {
    _Atomic int64_t *completed =
        mmap(NULL, sizeof *completed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(completed != MAP_FAILED);
    weir_random random = {(uint64_t)_i};
    int64_t enough = 1 + weir_random_below(&random, 3000);
    (void)trace_path("");
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0)
        record_for_ever(completed);
    while (atomic_load(completed) < enough)
        weir_sleep(WEIR_MILLISECOND / 10);
    weir_trace *live = NULL;
    weir_error *error = _i % 2 ? weir_trace_open(trace_path(""), &live) : NULL;
    REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    OK(error);
    REQUIRE(!live || (weir_trace_describe(live)->status == WEIR_RUN_LIVE &&
                      weir_trace_describe(live)->graphs.at[0].steps_completed >= enough));
    weir_trace_close(live);

    weir_trace *trace = open_trace();
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_INTERRUPTED && contents->findings.count == 0);
    ck_assert_int_ge(contents->graphs.at[0].steps_completed, atomic_load(completed));
    weir_trace_close(trace);
    SQL_GIVES(weir_label_printf("SELECT count(end_ns) - 8 * %1$d FROM firings WHERE step < %1$d;"
                                "PRAGMA integrity_check",
                                (int)atomic_load(completed))
                  .chars,
              "0 ok");
}

_Noreturn static void record_briefly(void) {
    record_sample(1, 20);
    _exit(0);
}

// Whatever moment of the writer's opening or closing a reader meets, it sees a sound trace.
START_TEST(a_reader_may_meet_the_start_and_the_end_of_a_run) {
    const char *path = trace_path("");
    for (int32_t round = 0; round < 100; round++) {
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (child == 0)
            record_briefly();
        while (access(path, F_OK) != 0)
            sched_yield();
        for (bool live = true; live;) {
            weir_trace *trace = open_trace();
            const weir_trace_contents *contents = weir_trace_describe(trace);
            live = contents->status == WEIR_RUN_LIVE;
            REQUIRE(!contents->processes.at[0].incomplete);
            REQUIRE(live || (contents->status == WEIR_RUN_CLOSED &&
                             contents->graphs.at[0].steps_completed == 20));
            weir_trace_close(trace);
        }
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0 && unlink(path) == 0);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_kill_loses_nothing_and_the_next_reader_leaves_one_file);
    tcase_add_test(tests, rings_that_are_folded_twice_count_once);
    tcase_add_test(tests, a_killed_run_is_moved_aside_with_its_side_files);
    tcase_add_test(tests, side_files_of_a_deleted_trace_do_not_reach_the_next);
    tcase_add_test(tests, a_trace_is_found_through_a_link);
    tcase_add_loop_test(tests, a_read_only_folder_is_no_obstacle, 0, 3);
    tcase_add_loop_test(tests, a_copy_says_what_is_missing_and_can_still_be_completed, 0, 2);
    tcase_add_loop_test(tests, a_kill_at_any_moment_keeps_every_completed_step, 0, 20);
    tcase_add_test(tests, a_reader_may_meet_the_start_and_the_end_of_a_run);
}
