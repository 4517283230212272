#include "viz/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"

static weir_error *spawn(const char *const *arguments, int input, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return weir_out_of_memory();
    int failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure =
            posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure)
        failure =
            posix_spawnp(child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? weir_fail_errno("cannot start %s", arguments[0]) : NULL;
}

static void read_until(int from, int64_t deadline, weir_text *output) {
    for (int64_t now = weir_now(); now < deadline && !output->failed; now = weir_now()) {
        struct pollfd wanted = {.fd = from, .events = POLLIN};
        if (poll(&wanted, 1, (int)((deadline - now) / WEIR_MILLISECOND) + 1) <= 0)
            continue;
        char chunk[16384];
        ssize_t length = read(from, chunk, sizeof chunk);
        if (length > 0)
            weir_text_append(output, chunk, (size_t)length);
        else if (length == 0 || errno != EINTR)
            return;
    }
}

static weir_error *collect(const char *program, pid_t child, int from, int64_t patience_ns,
                           weir_text *output) {
    int64_t deadline = weir_now() + patience_ns;
    read_until(from, deadline, output);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (weir_now() >= deadline) {
            kill(child, SIGKILL);
            while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
                continue;
            return weir_fail(WEIR_LIMIT, "%s took longer than %s", program,
                             weir_duration_label(patience_ns).chars);
        }
        weir_sleep(WEIR_MILLISECOND / 5);
    }
    if (WIFSIGNALED(status))
        return weir_fail(WEIR_IO, "%s was ended by signal %d", program, WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return weir_fail(WEIR_IO, "%s exited with status %d", program, WEXITSTATUS(status));
    return output->failed ? weir_out_of_memory() : NULL;
}

weir_error *weir_child_filter(const char *const *arguments, const char *input, int64_t patience_ns,
                              weir_text *output) {
    // A file in memory rather than a pipe: writing it can neither block nor raise SIGPIPE.
    int file = memfd_create("weir-layout", MFD_CLOEXEC);
    if (file < 0)
        return weir_fail_errno("cannot make the input of %s", arguments[0]);
    int ends[2];
    weir_error *error = NULL;
    if (dprintf(file, "%s", input) < 0 || lseek(file, 0, SEEK_SET) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0) {
        error = weir_fail_errno("cannot make the input of %s", arguments[0]);
    } else {
        pid_t child = 0;
        error = spawn(arguments, file, ends[1], &child);
        close(ends[1]);
        if (!error)
            error = collect(arguments[0], child, ends[0], patience_ns, output);
        close(ends[0]);
    }
    close(file);
    return error;
}
