// What recording costs, and how reading scales, on traces of 10 million firings.
//
// Usage: trace FOLDER         everything; it leaves its traces in the folder
//        trace --record FILE  only the run that is killed; try it under mpirun
//        trace --stats FILE   only the run that records stats
//        trace --read FILE    only the reading, of any trace
// Each part has a process of its own, so that the time and the peak memory are its alone.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/diagnose.h"
#include "analysis/timing.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "weir/weir.h"

#define FIRINGS 10000000
#define SEEKS 200

typedef struct {
    const char *label, *trace;
    int32_t ranks, ops, last_steps;
    int64_t firings; // of ops, over all ranks; the calls, inputs and outputs come on top
    bool killed;
    bool stats; // and every tensor has a copy on each rank, so that diagnosis must compare them all
} run;

static double seconds_since(int64_t start) {
    return (double)(weir_now() - start) / (double)WEIR_SECOND;
}

static double cpu_seconds(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static long peak_mib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss / 1024;
}

// A chain of tiny ops, which on several ranks ends in an all-gather.
static weir_error *rank_main(weir_context *context, void *data) {
    const run *given = data;
    int32_t ranks = weir_context_rank_count(context);
    weir_graph *graph;
    weir_tensor *real, *x, *y = NULL;
    WEIR_TRY(weir_tensor_create_global(
        context, WEIR_META(WEIR_F32, (int64_t)4 * ranks),
        &(weir_distribution){.sbp = {{given->stats ? WEIR_BROADCAST : WEIR_SPLIT(0)}}}, NULL,
        &real));
    WEIR_TRY(weir_graph_create(context, "chain", &graph));
    WEIR_TRY(weir_graph_input(graph, "x", real, &x));
    for (int32_t i = 0; i < given->ops; i++)
        WEIR_TRY(weir_relu(graph, x, &x));
    WEIR_TRY(weir_to_global(graph, x, &(weir_distribution){0}, &x));
    WEIR_TRY(weir_graph_output(graph, "y", x));
    WEIR_TRY(weir_graph_compile(graph, &(weir_graph_options){.no_fusion = true}));
    for (int64_t step = 0; step < given->firings / given->ops / ranks; step++)
        WEIR_TRY(weir_graph_call(graph, &real, 1, &y, 1));
    WEIR_TRY(weir_context_wait(context));
    if (given->killed && weir_context_rank(context) == ranks - 1)
        raise(SIGKILL);
    return NULL;
}

// The time is that of the whole run, from opening the trace to closing it.
static weir_error *record(const run *given) {
    int64_t start = weir_now();
    weir_context_params params = {.trace = given->trace,
                                  .threads = 1,
                                  .ranks = given->ranks,
                                  .record = given->stats ? "stats" : NULL,
                                  .trace_last = given->last_steps};
    WEIR_TRY(weir_launch(&params, rank_main, (void *)given));
    double wall = seconds_since(start), firings = (double)given->firings;
    struct stat status = {0};
    if (given->trace)
        stat(given->trace, &status);
    printf("%-34s %7.2f %7.2f", given->label, wall, cpu_seconds());
    if (given->firings)
        printf(" %9.3f %9.3f %9.1f", wall * 1e6 / firings, cpu_seconds() * 1e6 / firings,
               (double)status.st_size / firings);
    else
        printf(" %29s", "");
    printf(" %9.1f %8ld\n", (double)status.st_size / 0x1p20, peak_mib());
    return NULL;
}

static weir_error *seek_about(weir_replay *replay, double *longest) {
    weir_random random = {1};
    int64_t first = weir_replay_first_step(replay), steps = weir_replay_steps(replay) - first;
    for (int32_t i = 0; i < SEEKS; i++) {
        int64_t start = weir_now();
        WEIR_TRY(weir_replay_seek(
            replay, first + (int64_t)(weir_random_next(&random) % (uint64_t)steps), INT32_MAX));
        *longest = seconds_since(start) > *longest ? seconds_since(start) : *longest;
    }
    return NULL;
}

// What `weir diagnose` does, what the window adds to that on opening, and then seeks.
static weir_error *read_back(const run *given) {
    weir_arena arena = {0};
    weir_trace *trace;
    weir_diagnosis diagnosis;
    int64_t start = weir_now();
    WEIR_TRY(weir_trace_open(given->trace, &trace));
    WEIR_TRY(weir_diagnose(trace, &arena, &diagnosis));
    double diagnosed = seconds_since(start), longest_seek = 0;
    weir_task_time *times;
    weir_replay *replay;
    weir_timing timing;
    WEIR_TRY(weir_trace_task_times(trace, &arena, 0, &times));
    WEIR_TRY(weir_replay_open(trace, 0, &replay));
    const weir_trace_graph *graph = &weir_trace_describe(trace)->graphs.at[0];
    WEIR_TRY(weir_time_step(trace, &arena, 0, weir_typical_step(graph), &timing));
    double loaded = seconds_since(start);
    WEIR_TRY(seek_about(replay, &longest_seek));
    long long firings = 0;
    for (weir_id id = 0; id < graph->plan->streams.count; id++)
        firings +=
            weir_trace_progress(trace, 0)[id].begun - weir_trace_progress(trace, 0)[id].first;
    printf("%-34s %9lld %10.3f %9.3f %15.2f %8ld  %s\n", given->label, firings, diagnosed, loaded,
           longest_seek * 1e3, peak_mib(),
           diagnosis.findings.count ? diagnosis.findings.at[0].kind : "none");
    weir_replay_close(replay);
    weir_trace_close(trace);
    weir_arena_free(&arena);
    return NULL;
}

static int conclude(weir_error *error) {
    if (error)
        fprintf(stderr, "%s\n", weir_error_message(error));
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    weir_error_free(error);
    return status;
}

static void in_child(weir_error *(*part)(const run *), run given) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        exit(conclude(part(&given)));
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != (given.killed ? SIGKILL : 0))
        exit(EXIT_FAILURE);
}

static void print_reading_header(void) {
    printf("%-34s %9s %10s %9s %15s %8s  %s\n", "reading", "firings", "diagnose s", "window s",
           "longest seek ms", "peak MiB", "finding");
}

int main(int argc, char **argv) {
    run killed = {"", "killed.weir", weir_under_launcher() ? 0 : 8, 1000, 0, FIRINGS, true};
    run with_stats = {"2 ranks, with stats", "stats.weir", 2, 1000, 0, FIRINGS, .stats = true};
    if (argc == 3 && strcmp(argv[1], "--stats") == 0) {
        with_stats.trace = argv[2];
        return conclude(record(&with_stats));
    }
    if (argc == 3 && strcmp(argv[1], "--record") == 0) {
        killed.trace = argv[2];
        return conclude(record(&killed));
    }
    if (argc == 3 && strcmp(argv[1], "--read") == 0) {
        print_reading_header();
        return conclude(read_back(&(run){weir_path_name(argv[2]), argv[2]}));
    }
    if (argc != 2 || conclude(weir_make_folder(argv[1])) || chdir(argv[1]) != 0) {
        fprintf(stderr, "Usage: %s FOLDER | --record FILE | --stats FILE | --read FILE\n", argv[0]);
        return EXIT_FAILURE;
    }
    printf("%-34s %7s %7s %9s %9s %9s %9s %8s\n", "recording", "wall s", "CPU s", "us/firing",
           "CPU us", "B/firing", "file MiB", "peak MiB");
    in_child(record, (run){"1,000 tiny ops, no trace", NULL, 1, 1000, 0, FIRINGS});
    in_child(record, (run){"1,000 tiny ops, traced", "chain.weir", 1, 1000, 0, FIRINGS});
    in_child(record, (run){"the same, last 100 steps", "last.weir", 1, 1000, 100, FIRINGS});
    in_child(record, (run){"compiling 900,000 ops, no trace", NULL, 1, 900000});
    in_child(record, (run){"compiling 900,000 ops, traced", "large.weir", 1, 900000});
    in_child(record, with_stats);
    in_child(record, killed);
    printf("\n");
    print_reading_header();
    in_child(read_back, (run){"one rank, closed", "chain.weir"});
    in_child(read_back, with_stats);
    in_child(read_back, (run){"8 ranks, killed", killed.trace});
    return EXIT_SUCCESS;
}
