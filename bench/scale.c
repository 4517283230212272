// How building, compiling and checking a job scale with its ops and its ranks. Nothing is run.
// Each case has a process of its own, so that the peak memory is its alone.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/passes/compile.h"
#include "core/plan/check.h"
#include "kernels/devices.h"

#define ROUNDS 3
#define WIDTH 256
#define ROWS_A_RANK 8

typedef enum {
    LOCAL,
    DATA,       // the batch is split over all the ranks
    TENSOR,     // and the weights over groups of 8, with an all-reduce in each block
    ALL_REDUCE, // the weights are split over all the ranks, so every all-reduce has them all
    STUCK,      // as DATA, but the output lies on rank 0 and is queued everywhere
} layout;

static const char *const layout_names[] = {"one rank", "data", "data x tensor", "tensor",
                                           "deadlock"};

typedef struct {
    weir_job *job;
    weir_id placement;
} maker;

static weir_error *add(maker *make, weir_node_request request, weir_id *value) {
    request.placement = make->placement;
    WEIR_TRY(weir_job_add(make->job, &request, NULL));
    *value = make->job->values.count - 1;
    return NULL;
}

static weir_error *apply(maker *make, const char *type, weir_id a, weir_id b, weir_id *value) {
    return add(make,
               (weir_node_request){type, .inputs = (weir_id[]){a, b},
                                   .input_count = b == WEIR_NONE ? 1 : 2},
               value);
}

static weir_error *place(maker *make, int32_t ranks, int32_t columns) {
    weir_placement placement = {WEIR_DEFAULT_DEVICE, false, {0}, 2, {ranks / columns, columns}};
    for (int32_t rank = 0; rank < ranks; rank++)
        WEIR_PUSH(&make->job->arena, placement.ranks, rank);
    return weir_job_add_placement(make->job, &placement, &make->placement);
}

// Residual blocks of seven ops: two variables, two products, an activation, a move and a sum.
static weir_error *build(maker *make, layout kind, int32_t ops, int32_t ranks) {
    int32_t columns = kind == TENSOR ? 8 : kind == ALL_REDUCE ? ranks : 1;
    int64_t hidden = (int64_t)WIDTH * 8;
    weir_sbp rows = {{kind == LOCAL ? WEIR_BROADCAST : WEIR_SPLIT(0)}};
    weir_sbp up = {{0, columns > 1 ? WEIR_SPLIT(0) : 0}},
             down = {{0, columns > 1 ? WEIR_SPLIT(1) : 0}};
    weir_id x = WEIR_NONE, y = WEIR_NONE, w = WEIR_NONE;
    WEIR_TRY(weir_job_create("scale", WEIR_DEFAULT_DEVICE, &make->job));
    if (kind != LOCAL)
        WEIR_TRY(place(make, ranks, columns));
    WEIR_TRY(add(make,
                 (weir_node_request){"input", .sbp = rows,
                                     .output_metas =
                                         &WEIR_META(WEIR_F32, (int64_t)ROWS_A_RANK * ranks, WIDTH)},
                 &x));
    while (make->job->nodes.count < ops) {
        WEIR_TRY(add(make,
                     (weir_node_request){"variable", .sbp = up,
                                         .output_metas = &WEIR_META(WEIR_F32, hidden, WIDTH)},
                     &w));
        WEIR_TRY(apply(make, "linear", x, w, &y));
        WEIR_TRY(apply(make, "relu", y, WEIR_NONE, &y));
        WEIR_TRY(add(make,
                     (weir_node_request){"variable", .sbp = down,
                                         .output_metas = &WEIR_META(WEIR_F32, WIDTH, hidden)},
                     &w));
        WEIR_TRY(apply(make, "linear", y, w, &y));
        WEIR_TRY(add(make,
                     (weir_node_request){kind == LOCAL ? "identity" : "to_global", .inputs = &y,
                                         .input_count = 1, .sbp = rows},
                     &y));
        WEIR_TRY(apply(make, "add", y, x, &x));
    }
    if (kind == STUCK) {
        WEIR_TRY(place(make, 1, 1));
        WEIR_TRY(add(make, (weir_node_request){"to_global", .inputs = &x, .input_count = 1}, &x));
    }
    return add(make,
               (weir_node_request){"output", .inputs = &x, .input_count = 1,
                                   .attrs = WEIR_ATTRS(WEIR_TEXT("name", "y"))},
               &x);
}

typedef struct {
    double seconds;
    int32_t tasks;
} outcome;

static weir_error *measure(layout kind, int32_t ops, int32_t ranks, outcome *out) {
    maker make = {0};
    weir_device *device = NULL;
    weir_plan *plan = NULL;
    weir_findings findings = {0};
    WEIR_TRY(weir_device_open(WEIR_DEFAULT_DEVICE, &(weir_device_params){1, 0}, &device));
    int64_t start = weir_now();
    WEIR_TRY(build(&make, kind, ops, ranks));
    WEIR_TRY(weir_compile(
        make.job, &(weir_compile_params){device, .queue_everywhere = kind == STUCK}, &plan));
    WEIR_TRY(weir_plan_check(&plan->arena, plan, &findings));
    *out = (outcome){(double)(weir_now() - start) / (double)WEIR_SECOND, plan->tasks.count};
    bool right = kind == STUCK
                     ? findings.count == 1 && findings.at[0].step == WEIR_CALL_QUEUE_SLOTS &&
                           findings.at[0].fix
                     : findings.count == 0;
    return right ? NULL : weir_fail(WEIR_INVALID, "the check gave the wrong verdict");
}

static bool measure_in_child(layout kind, int32_t ops, int32_t ranks, outcome *out,
                             long *peak_kib) {
    int channel[2], status = 0;
    struct rusage usage;
    if (pipe(channel) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        weir_error *error = measure(kind, ops, ranks, out);
        if (error)
            fprintf(stderr, "%s\n", weir_error_message(error));
        _exit(error || write(channel[1], out, sizeof *out) != sizeof *out);
    }
    close(channel[1]);
    bool good = child > 0 && read(channel[0], out, sizeof *out) == sizeof *out;
    close(channel[0]);
    good = child > 0 && wait4(child, &status, 0, &usage) == child && good;
    *peak_kib = good ? usage.ru_maxrss : 0;
    return good;
}

static int by_seconds(const void *a, const void *b) {
    double left = ((const outcome *)a)->seconds, right = ((const outcome *)b)->seconds;
    return (left > right) - (left < right);
}

int main(void) {
    static const struct {
        layout kind;
        int32_t ops, ranks;
    } cases[] = {
        {LOCAL, 10000, 1},    {LOCAL, 100000, 1},      {LOCAL, 900000, 1},
        {DATA, 1000, 128},    {DATA, 1000, 1024},      {TENSOR, 1000, 128},
        {TENSOR, 1000, 1024}, {ALL_REDUCE, 1000, 128}, {ALL_REDUCE, 1000, 1024},
        {STUCK, 1000, 128},   {STUCK, 1000, 1024},
    };
    printf("%-14s %7s %6s %8s %22s %9s %12s\n", "layout", "ops", "ranks", "tasks",
           "seconds (range)", "peak MiB", "us/(op*rank)");
    for (int32_t i = 0; i < WEIR_LENGTH(cases); i++) {
        outcome rounds[ROUNDS];
        long peak_kib = 0;
        fflush(stdout);
        for (int32_t round = 0; round < ROUNDS; round++)
            if (!measure_in_child(cases[i].kind, cases[i].ops, cases[i].ranks, &rounds[round],
                                  &peak_kib))
                return EXIT_FAILURE;
        qsort(rounds, ROUNDS, sizeof *rounds, by_seconds);
        double median = rounds[ROUNDS / 2].seconds;
        printf("%-14s %7d %6d %8d %8.2f (%5.2f-%5.2f) %9ld %12.2f\n", layout_names[cases[i].kind],
               cases[i].ops, cases[i].ranks, rounds[0].tasks, median, rounds[0].seconds,
               rounds[ROUNDS - 1].seconds, peak_kib / 1024,
               median * 1e6 / cases[i].ops / cases[i].ranks);
    }
    return EXIT_SUCCESS;
}
