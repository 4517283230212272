#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/live/protocol.h"
#include "api/scratch_trace.h"

// Where the child finds its end of the socket pair.
#define CONTROL 3
#define LONGEST_REPORT 65536
// For a child to complete a trace that is to be kept.
#define PATIENCE (10 * WEIR_SECOND)

struct weir_live {
    weir_arena arena;
    const char *trace;
    bool scratch;
    pid_t child;        // 0 once it has been waited for
    int socket, output; // `output` collects what it prints
    weir_live_state state;
};

// Beside this program once installed, and in the folder `cli` of a build tree.
static weir_error *find_program(weir_arena *arena, const char **out) {
    char *own = realpath("/proc/self/exe", NULL);
    const char *folder = own ? weir_path_folder(arena, own) : NULL;
    free(own);
    static const char *const places[] = {"weir", "../cli/weir"};
    for (int32_t i = 0; folder && i < WEIR_LENGTH(places); i++) {
        WEIR_NEED(*out = weir_arena_printf(arena, "%s/%s", folder, places[i]));
        if (access(*out, X_OK) == 0)
            return NULL;
    }
    *out = "weir";
    return NULL;
}

// In a process group of its own, so that Ctrl-C reaches only the debugger.
static int spawn(weir_live *live, char *const *argv, int childs_end) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int problem = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    problem =
        problem ? problem : posix_spawn_file_actions_adddup2(&actions, live->output, STDOUT_FILENO);
    problem =
        problem ? problem : posix_spawn_file_actions_adddup2(&actions, live->output, STDERR_FILENO);
    problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, childs_end, CONTROL);
    problem = problem ? problem
                      : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                                         O_RDONLY, 0);
    problem = problem ? problem
                      : posix_spawnp(&live->child, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

// A child that has died is found out by weir_live_await.
static void tell(const weir_live *live, weir_live_order order, weir_breakpoints list) {
    int32_t header[] = {WEIR_LIVE_PROTOCOL, order};
    _Static_assert(sizeof header == offsetof(weir_live_command, breakpoints), "a command's header");
    int32_t count = list.count < WEIR_MOST_BREAKPOINTS ? list.count : WEIR_MOST_BREAKPOINTS;
    struct iovec parts[] = {{header, sizeof header}, {list.at, (size_t)count * sizeof *list.at}};
    int earlier = errno;
    while (sendmsg(live->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                   MSG_NOSIGNAL) < 0 &&
           errno == EINTR) {
    }
    errno = earlier;
}

static weir_error *start(weir_live *live, const weir_live_params *params) {
    const char *program = params->program;
    if (!program)
        WEIR_TRY(find_program(&live->arena, &program));
    if (params->trace)
        WEIR_NEED(live->trace = weir_arena_strdup(&live->arena, params->trace));
    else
        WEIR_TRY(weir_scratch_trace_create(&live->arena, &live->trace));
    live->scratch = !params->trace;
    weir_label control = weir_label_printf("--control=%d", CONTROL);
    const char *first[] = {program, "run", control.chars, "--trace", live->trace};
    WEIR_VEC(const char *) argv = {first, WEIR_LENGTH(first)};
    for (const char *const *argument = params->arguments; *argument; argument++)
        WEIR_PUSH(&live->arena, argv, *argument);
    WEIR_PUSH(&live->arena, argv, NULL);
    int ends[2];
    if ((live->output = memfd_create("weir run", MFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return weir_fail_errno("cannot connect to a child process");
    live->socket = ends[0];
    if (live->scratch)
        tell(live, WEIR_LIVE_SCRATCH, (weir_breakpoints){0});
    int problem = spawn(live, (char *const *)argv.at, ends[1]);
    close(ends[1]);
    errno = problem;
    return problem ? weir_fail_errno("cannot start %s", program) : NULL;
}

weir_error *weir_live_start(const weir_live_params *params, weir_live **out) {
    weir_live *live = calloc(1, sizeof *live);
    WEIR_NEED(live);
    *live = (weir_live){
        .socket = -1, .output = -1, .state = {WEIR_LIVE_RUNNING, WEIR_NONE, .stop = WEIR_NO_STOP}};
    weir_error *error = start(live, params);
    if (error)
        weir_live_close(live);
    else
        *out = live;
    return error;
}

static void resume(weir_live *live, weir_live_order order, weir_breakpoints list) {
    if (live->state.phase != WEIR_LIVE_PAUSED)
        return;
    live->state.phase = WEIR_LIVE_RUNNING;
    tell(live, order, list);
}

void weir_live_step(weir_live *live) {
    resume(live, WEIR_LIVE_STEP, (weir_breakpoints){0});
}

void weir_live_continue(weir_live *live, weir_breakpoints list) {
    resume(live, WEIR_LIVE_CONTINUE, list);
}

void weir_live_interrupt(const weir_live *live) {
    tell(live, WEIR_LIVE_INTERRUPT, (weir_breakpoints){0});
}

static void reap(weir_live *live) {
    int status = 0;
    while (waitpid(live->child, &status, 0) < 0 && errno == EINTR) {
    }
    live->child = 0;
    char *printed = weir_arena_alloc(&live->arena, 1, LONGEST_REPORT + 1);
    const char *report =
        printed && pread(live->output, printed, LONGEST_REPORT, 0) >= 0 ? printed : "";
    if (WIFSIGNALED(status))
        report = weir_arena_printf(&live->arena, "%sThe run died from signal %d (%s).\n", report,
                                   WTERMSIG(status), strsignal(WTERMSIG(status)));
    live->state = (weir_live_state){WEIR_LIVE_ENDED, WEIR_NONE, .stop = WEIR_NO_STOP,
                                    .succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0,
                                    .report = report ? report : ""};
}

// Returns false if nothing came in time.
static bool hear(weir_live *live, int64_t deadline) {
    int64_t left = deadline == WEIR_FOREVER ? -1
                   : deadline > weir_now()  ? (deadline - weir_now()) / WEIR_MILLISECOND + 1
                                            : 0;
    if (poll(&(struct pollfd){live->socket, POLLIN}, 1, left < INT32_MAX ? (int)left : INT32_MAX) <=
        0)
        return false;
    weir_live_answer answer;
    ssize_t size = recv(live->socket, &answer, sizeof answer, 0);
    if (size == sizeof answer && answer.protocol == WEIR_LIVE_PROTOCOL) {
        live->state =
            (weir_live_state){WEIR_LIVE_PAUSED, answer.pause.task, answer.pause.micro_batch,
                              answer.pause.step, answer.pause.stop};
        return true;
    }
    if (size > 0) // it is another release of Weir
        kill(live->child, SIGKILL);
    reap(live);
    return true;
}

const weir_live_state *weir_live_await(weir_live *live, int64_t deadline) {
    if (live->state.phase == WEIR_LIVE_RUNNING)
        hear(live, deadline);
    return &live->state;
}

void weir_live_close(weir_live *live) {
    if (!live)
        return;
    if (live->child && !live->scratch) {
        shutdown(live->socket, SHUT_WR);
        for (int64_t deadline = weir_now() + PATIENCE; live->child && weir_now() < deadline;)
            hear(live, deadline);
    }
    if (live->child) {
        kill(live->child, SIGKILL);
        reap(live);
    }
    if (live->socket >= 0)
        close(live->socket);
    if (live->output >= 0)
        close(live->output);
    weir_scratch_trace_remove(live->scratch ? live->trace : NULL);
    weir_arena_free(&live->arena);
    free(live);
}

const char *weir_live_trace(const weir_live *live) {
    return live->trace;
}

int weir_live_descriptor(const weir_live *live) {
    return live->socket;
}
