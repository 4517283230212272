// Fails the Nth allocation, write or send of a traced run of two ranks, once or from then on, as
// threads or under mpirun. Where there are many, it tries a seeded sample of them;
// WEIR_SWEEP_FROM=1 tries every N from 1 on, and WEIR_SWEEP_ONLY=K only the Kth of the eight
// sweeps, from 0.
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "tests/api/fixture.h"
#include "tests/sweeps/verdict.h"

#define SAMPLED_ROUNDS 40
#define SAMPLED_MPI_ROUNDS 3
#define HANG_SECONDS 150
#define MOST_COMPLAINTS 20

static const char *const kind_names[] = {"allocation", "SQLite allocation", "write", "send"};

// What the processes share.
typedef struct {
    pthread_barrier_t barrier;
    fault armed;
    ending ended;
} board;

typedef struct {
    board *shared;
    const char *folder;
    workload work;
    reference clean;
    int32_t complaints;
} sweep;

static weir_error *do_nothing(weir_context *context, void *data) {
    (void)context, (void)data;
    return NULL;
}

static board *open_board(const char *path) {
    int file = open(path, O_RDWR | O_CREAT, 0600);
    REQUIRE(file >= 0 && ftruncate(file, sizeof(board)) == 0);
    board *shared = mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    REQUIRE(shared != MAP_FAILED && close(file) == 0);
    pthread_barrierattr_t between_processes;
    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    if (has_rank_0())
        pthread_barrier_init(&shared->barrier, &between_processes, (unsigned)ranks_for(1));
    OK(launch(2, do_nothing, NULL)); // so that no process uses the barrier before that
    return shared;
}

// Returns whether a draft was left, which nothing would ever remove.
static bool empty_folder(const char *path) {
    bool litter = false;
    DIR *folder = opendir(path);
    REQUIRE(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        litter |= unlinkat(dirfd(folder), entry->d_name, 0) == 0 && entry->d_name[0] == '.';
    closedir(folder);
    return litter;
}

// Takes `wrong` over.
static void complain(sweep *self, const char *round, weir_error *wrong, const char *said) {
    if (!wrong)
        return;
    printf("%s: %s\n%s", round, weir_error_message(wrong), said);
    fflush(stdout);
    weir_error_free(wrong);
    REQUIRE(++self->complaints < MOST_COMPLAINTS);
}

// Sets `said` to what it printed, and its error.
static weir_error *run_armed(sweep *self, weir_text *said) {
    board *shared = self->shared;
    char printed[4096] = "";
    FILE *terminal = stderr;
    stderr = fmemopen(printed, sizeof printed - 1, "w");
    REQUIRE(stderr);
    int64_t held = faults_still_held(), sqlite_held = sqlite3_memory_used();
    faults_arm(&shared->armed);
    weir_error *error = run_workload(&self->work);
    faults_disarm();
    fclose(stderr);
    stderr = terminal;
    weir_text_printf(said, "%s  error: %s\n", printed, weir_error_message(error));
    if (error)
        shared->ended.failed = true;
    if (strstr(printed, "weir: warning: "))
        shared->ended.warned = true;
    weir_error *wrong = judge_process(shared->armed.kind, &self->work, error);
    weir_error_free(error);
    if (!wrong && (faults_still_held() != held || sqlite3_memory_used() != sqlite_held))
        wrong = weir_fail(WEIR_INVALID, "memory or a thread has leaked");
    return wrong;
}

// With `nth` INT64_MAX nothing fails, and the run becomes the reference. Returns how many calls
// there were.
static int64_t play_round(sweep *self, fault_kind kind, bool persists, int64_t nth) {
    board *shared = self->shared;
    weir_label round = weir_label_printf("%s %" PRId64 " fails%s", kind_names[kind], nth,
                                         persists ? " for good" : "");
    _mark_point(round.chars, 0); // Check names this if the round crashes or hangs
    alarm(HANG_SECONDS);
    if (has_rank_0()) {
        shared->armed = (fault){kind, persists, nth};
        shared->ended = (ending){0};
    }
    memset(self->work.losses, 0, sizeof self->work.losses);
    pthread_barrier_wait(&shared->barrier);
    weir_text said = {0};
    weir_error *wrong = run_armed(self, &said);
    pthread_barrier_wait(&shared->barrier);
    int64_t calls = shared->armed.calls;
    if (has_rank_0()) {
        if (nth == INT64_MAX)
            self->clean = take_reference(&self->work);
        wrong =
            weir_first_error(wrong, judge_files(kind, &self->work, &shared->ended, &self->clean));
        if (!wrong && kind == FAULT_SEND && shared->ended.failed != (nth <= calls))
            wrong = weir_fail(WEIR_INVALID, "a send failed, or the run did, but not both");
        if (empty_folder(self->folder) && !wrong)
            wrong = weir_fail(WEIR_INVALID, "a draft was left behind");
    }
    complain(self, round.chars, wrong, said.chars);
    weir_text_free(&said);
    pthread_barrier_wait(&shared->barrier);
    alarm(0);
    return calls;
}

START_TEST(every_fault_ends_in_a_clear_error_or_a_marked_gap) {
    fault_kind kind = (fault_kind)(_i / 2);
    bool persists = _i % 2;
    faults_install();
    sweep self = {open_board(shared_path(weir_label_printf("board%d", _i).chars)),
                  shared_path("run"),
                  {shared_path("run/run.weir"), shared_path("run/run.safetensors")}};
    OK(weir_make_folder(self.folder));
    int64_t calls = play_round(&self, kind, persists, INT64_MAX), rounds = 0;
    REQUIRE(calls > 20); // so the calls are being diverted
    const char *from = getenv("WEIR_SWEEP_FROM");
    int64_t sample = weir_under_launcher() ? SAMPLED_MPI_ROUNDS : SAMPLED_ROUNDS;
    int64_t stride = from ? 1 : (calls + sample - 1) / sample;
    weir_random random = {(uint64_t)_i};
    // How many calls there are depends a little on the order of threads, so it goes on until one
    // run has had fewer.
    for (int64_t start = from ? strtol(from, NULL, 10) : 1, nth = 0; calls >= nth;
         start += stride, rounds++) {
        nth = start + weir_random_below(&random, (int32_t)stride);
        calls = play_round(&self, kind, persists, nth);
    }
    if (from && has_rank_0())
        printf("%s%s: %" PRId64 " rounds\n", kind_names[kind], persists ? ", for good" : "",
               rounds);
    fflush(stdout);
    REQUIRE(self.complaints == 0);
}

void add_tests(TCase *tests) {
    tcase_set_timeout(tests, 0); // each round has its own
    const char *only = getenv("WEIR_SWEEP_ONLY");
    int first = only ? (int)strtol(only, NULL, 10) : 0;
    tcase_add_loop_test(tests, every_fault_ends_in_a_clear_error_or_a_marked_gap, first,
                        only ? first + 1 : 2 * WEIR_LENGTH(kind_names));
}
