// The recorder at work: full rings, many threads, live readers, a full disk, and what is in its
// way.
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "tests/store/fixture.h"

#define SMALL_RINGS ((weir_recorder_params){.ring_bytes = 1})
#define THREADS 4
#define STEPS_A_THREAD 5000

static int64_t file_size(const char *path) {
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    return status.st_size;
}

START_TEST(rings_wrap_many_times_and_lose_nothing) {
    recording sample = start_recording(sample_plan("x", 1), SMALL_RINGS);
    // Metas of changing length make records straddle the end of the ring at every offset.
    for (int64_t step = 0; step < 3000; step++) {
        sample.run.meta = WEIR_META(WEIR_F32, step);
        simulation_run(&sample.run, step + 1);
    }
    stop_recording(&sample);
    SQL_GIVES("SELECT count(*), count(end_ns) FROM firings", "12000|12000");
    SQL_GIVES("SELECT count(*) FROM tensor_metas WHERE shape = '[' || step || ']'", "12000");
    SQL_GIVES("SELECT count(*) FROM gaps; PRAGMA integrity_check", "0 ok");
}

START_TEST(a_firing_takes_under_40_bytes) {
    record_sample(2, 10000);
    ck_assert_int_lt(file_size(trace_path("")), INTMAX_C(40) * 80000);
}

typedef struct {
    weir_sink *sink;
    int32_t rank;
    atomic_int *finished;
} worker;

static void *fire_compute_stream(void *data) {
    const worker *self = data;
    weir_sink *sink = self->sink;
    weir_lane *lane;
    OK(sink->open_lane(sink, SAMPLE_KEY, self->rank, 2 * self->rank + 1, &lane));
    for (int64_t sequence = 0; sequence < (int64_t)3 * STEPS_A_THREAD; sequence++) {
        weir_firing_event firing = {0, 0, sequence / 3, sequence, weir_now()};
        sink->began(lane, &firing);
        sink->ended(lane, &firing, firing.start_ns + sequence);
        if (sequence % 1000 == 0) {
            weir_finding finding = WEIR_BLANK_FINDING("straggler");
            finding.summary = "Slow.";
            sink->found(sink, &finding);
        }
    }
    sink->close_lane(lane);
    atomic_fetch_add(self->finished, 1);
    return NULL;
}

// Whenever it is opened, each stream is whole up to some point, and every firing is its own.
static void require_whole_prefixes(weir_trace *trace) {
    REQUIRE(!strstr(summaries(&weir_trace_describe(trace)->findings), "trace"));
    for (weir_id stream = 1; stream < 2 * THREADS; stream += 2) {
        weir_arena arena = {0};
        weir_recorded_firings firings;
        OK(weir_trace_firings(trace, &arena, 0, stream, 0, INT64_MAX, &firings));
        for (int32_t i = 0; i < firings.count; i++)
            REQUIRE(firings.at[i].sequence == i &&
                    (firings.at[i].end_ns - firings.at[i].start_ns == i ||
                     (firings.at[i].end_ns == -1 && i == firings.count - 1)));
        weir_arena_free(&arena);
    }
}

START_TEST(threads_record_while_a_reader_looks_on) {
    weir_plan *plan = sample_plan("x", THREADS);
    weir_recorder *recorder;
    OK(weir_recorder_open(&(weir_recorder_params){trace_path(""), THREADS, .ring_bytes = 1},
                          &recorder));
    weir_sink *sink = weir_recorder_sink(recorder);
    pthread_t threads[THREADS];
    worker workers[THREADS];
    atomic_int finished = 0;
    for (int32_t rank = 0; rank < THREADS; rank++) {
        workers[rank] = (worker){sink, rank, &finished};
        REQUIRE(pthread_create(&threads[rank], NULL, fire_compute_stream, &workers[rank]) == 0);
    }
    OK(sink->add_graph(sink, SAMPLE_KEY, plan->job, plan));
    do {
        weir_trace *trace = open_trace();
        REQUIRE(weir_trace_describe(trace)->status == WEIR_RUN_LIVE);
        require_whole_prefixes(trace);
        weir_trace_close(trace);
    } while (atomic_load(&finished) < THREADS);
    for (int32_t rank = 0; rank < THREADS; rank++)
        pthread_join(threads[rank], NULL);
    OK(weir_recorder_close(recorder));
    destroy_plan(plan);
    SQL_GIVES("SELECT count(end_ns) FROM firings; SELECT count(*) FROM findings", "60000 60");
}

START_TEST(a_reader_that_stays_open_does_not_hinder_the_close) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    simulation_run(&sample.run, 2);
    weir_trace *trace = open_trace();
    simulation_run(&sample.run, 4);
    OK(weir_recorder_flush(sample.recorder));
    SQL_GIVES("SELECT count(*) FROM firings", "16");
    stop_recording(&sample);
    ck_assert_str_eq(folder_listing(), "run.weir");
    weir_recorded_firings firings;
    OK(weir_trace_firings(trace, test_arena(), 0, 0, 0, 10, &firings));
    ck_assert_int_eq(firings.count, 2);
    weir_trace_close(trace);
}

// The last connection to close removes the log, so the writer's lock must still show to others.
START_TEST(reading_its_own_trace_leaves_the_writer_its_lock) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    weir_trace_close(open_trace());
    int file = open(trace_path(""), O_RDONLY);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    REQUIRE(fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK);
    stop_recording(&sample);
    close(file);
}

START_TEST(a_firing_may_end_late_and_with_a_better_start) {
    recording sample = start_recording(sample_plan("x", 1), (weir_recorder_params){0});
    weir_lane *lane = sample.run.lanes[1];
    int64_t now = weir_now();
    for (int64_t i = 0; i < 3; i++)
        sample.sink->began(lane, &(weir_firing_event){.sequence = i, .start_ns = now});
    OK(weir_recorder_flush(sample.recorder));
    for (int64_t i = 2; i > 0; i--)
        sample.sink->ended(lane, &(weir_firing_event){.sequence = i, .start_ns = now + i}, now + 9);
    stop_recording(&sample);
    SQL_GIVES("SELECT end_ns - start_ns FROM firings", "NULL 8 7");
}

START_TEST(a_finding_may_be_larger_than_a_ring) {
    recording sample = start_recording(sample_plan("x", 1), SMALL_RINGS);
    weir_finding finding = WEIR_BLANK_FINDING("bounded-buffer");
    for (int width = 1; width <= 1000000; width *= 100) {
        finding.summary = weir_arena_printf(test_arena(), "%*s", width, ".");
        sample.sink->found(sample.sink, &finding);
    }
    stop_recording(&sample);
    SQL_GIVES("SELECT length(summary) FROM findings", "1 100 10000 1000000");
}

START_TEST(closed_lanes_give_their_rings_to_new_ones) {
    recording sample = start_recording(sample_plan("x", 1), SMALL_RINGS);
    int64_t size = file_size(trace_path("-rings"));
    for (weir_graph_key key = 1; key <= 5; key++) {
        simulation_stop(&sample.run);
        OK(sample.sink->add_graph(sample.sink, key, sample.plan->job, sample.plan));
        sample.run = simulation_start(sample.plan, key, &sample.sink, 1);
        simulation_run(&sample.run, (int64_t)key);
    }
    ck_assert_int_eq(file_size(trace_path("-rings")), size);
    stop_recording(&sample);
    SQL_GIVES("SELECT count(*) FROM firings WHERE task_name = 'fused' GROUP BY task", "1 2 3 4 5");
}

static void limit_file_size(rlim_t bytes) {
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    REQUIRE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

// Records 5,000 steps, of which the last 4,990 meet a disk that takes no more.
static recording fill_the_disk(void) {
    recording sample = start_recording(sample_plan("x", 1), SMALL_RINGS);
    simulation_run(&sample.run, 10);
    OK(weir_recorder_flush(sample.recorder));
    REQUIRE(freopen(scratch_path("stderr"), "w", stderr));
    limit_file_size(4096);
    simulation_run(&sample.run, 5000);
    FAILS(weir_recorder_flush(sample.recorder), WEIR_IO, "cannot write the trace");
    return sample;
}

static void require_gap(int64_t steps_begun) {
    fflush(stderr);
    weir_bytes said;
    OK(weir_file_read(test_arena(), scratch_path("stderr"), &said));
    CONTAINS((const char *)said.data, "the run goes on");
    REQUIRE(strchr((const char *)said.data, '\n') == (const char *)said.data + said.size - 1);

    weir_trace *trace = open_trace();
    const weir_trace_contents *contents = weir_trace_describe(trace);
    REQUIRE(contents->status == WEIR_RUN_CLOSED);
    CONTAINS(summaries(&contents->findings), "The trace has a gap");
    // A ring of 64 KiB holds the 240 bytes of 272 steps.
    ck_assert_int_eq(contents->graphs.at[0].steps_completed, 10 + 272);
    ck_assert_int_eq(contents->graphs.at[0].steps_begun, steps_begun);
    weir_trace_close(trace);
    ck_assert_str_eq(folder_listing(), "run.weir stderr");
}

START_TEST(on_a_full_disk_the_run_goes_on_and_the_gap_is_marked) {
    recording sample = fill_the_disk();
    simulation_stop(&sample.run);
    FAILS(weir_recorder_close(sample.recorder), WEIR_IO, "still needs the side files");
    destroy_plan(sample.plan);
    limit_file_size(RLIM_INFINITY);
    require_gap(10 + 816);
}

START_TEST(recording_resumes_when_there_is_room_again) {
    recording sample = fill_the_disk();
    limit_file_size(RLIM_INFINITY);
    OK(weir_recorder_flush(sample.recorder));
    simulation_run(&sample.run, 5010);
    stop_recording(&sample);
    require_gap(5010);
    SQL_GIVES("SELECT count(*) FROM tensor_metas WHERE step >= 5000", "40");
}

START_TEST(a_graph_that_is_loaded_on_a_full_disk_is_written_later) {
    weir_recorder *recorder;
    OK(weir_recorder_open(&(weir_recorder_params){trace_path(""), 1}, &recorder));
    weir_sink *sink = weir_recorder_sink(recorder);
    REQUIRE(freopen(scratch_path("stderr"), "w", stderr));
    limit_file_size(4096);
    weir_plan *plan = sample_plan("x", 1);
    OK(sink->add_graph(sink, SAMPLE_KEY, plan->job, plan));
    simulation run = simulation_start(plan, SAMPLE_KEY, &sink, 1);
    simulation_run(&run, 3);
    simulation_stop(&run);
    destroy_plan(plan);
    limit_file_size(RLIM_INFINITY);
    OK(weir_recorder_close(recorder));
    SQL_GIVES("SELECT job, count(*) FROM firings; SELECT count(*) FROM gaps", "x|12 0");
}

START_TEST(an_earlier_trace_is_moved_aside) {
    REQUIRE(freopen(scratch_path("stderr"), "w", stderr));
    for (int64_t steps = 1; steps <= 3; steps++)
        record_sample(1, steps);
    ck_assert_str_eq(folder_listing(), "run.1.weir run.2.weir run.weir stderr");
    copy_file(scratch_path("run.2.weir"), trace_path(""));
    SQL_GIVES("SELECT count(DISTINCT step) FROM firings", "2");
}

START_TEST(other_files_and_live_traces_are_left_alone) {
    weir_recorder *recorder;
    weir_recorder_params params = {scratch_path("thesis.txt"), 1};
    OK(weir_file_write(params.path, &(weir_bytes){(const uint8_t *)"mine", 4}, 1));
    FAILS(weir_recorder_open(&params, &recorder), WEIR_INVALID, "is not a trace");
    ck_assert_int_eq(file_size(params.path), 4);
    params.path = trace_path("");
    SQL_GIVES("CREATE TABLE customers(name)", "");
    FAILS(weir_recorder_open(&params, &recorder), WEIR_INVALID, "is not a trace");
    ck_assert_str_eq(folder_listing(), "run.weir thesis.txt");
    REQUIRE(unlink(params.path) == 0);

    recording sample = start_recording(sample_plan("x", 1), SMALL_RINGS);
    FAILS(weir_recorder_open(&params, &recorder), WEIR_INVALID, "still writing");
    weir_lane *lane;
    FAILS(sample.sink->open_lane(sample.sink, 1, 1, 0, &lane), WEIR_INVALID, "on rank 1");
    simulation_run(&sample.run, 1);
    stop_recording(&sample);
    SQL_GIVES("SELECT count(*) FROM firings", "4");

    params.path = scratch_path("absent/run.weir");
    FAILS(weir_recorder_open(&params, &recorder), WEIR_IO, "cannot find the folder");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, rings_wrap_many_times_and_lose_nothing);
    tcase_add_test(tests, a_firing_takes_under_40_bytes);
    tcase_add_test(tests, threads_record_while_a_reader_looks_on);
    tcase_add_test(tests, a_reader_that_stays_open_does_not_hinder_the_close);
    tcase_add_test(tests, reading_its_own_trace_leaves_the_writer_its_lock);
    tcase_add_test(tests, a_firing_may_end_late_and_with_a_better_start);
    tcase_add_test(tests, a_finding_may_be_larger_than_a_ring);
    tcase_add_test(tests, closed_lanes_give_their_rings_to_new_ones);
    tcase_add_test(tests, on_a_full_disk_the_run_goes_on_and_the_gap_is_marked);
    tcase_add_test(tests, recording_resumes_when_there_is_room_again);
    tcase_add_test(tests, a_graph_that_is_loaded_on_a_full_disk_is_written_later);
    tcase_add_test(tests, an_earlier_trace_is_moved_aside);
    tcase_add_test(tests, other_files_and_live_traces_are_left_alone);
}
