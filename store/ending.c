// Leaves word of the signal, or the exit, that ends the process.
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/base/clock.h"
#include "store/vitals.h"

#define MOST_WATCHES 16

static const struct {
    int number;
    bool crash;
} fatal_signals[] = {
    {SIGSEGV, true},  {SIGBUS, true},   {SIGFPE, true},   {SIGILL, true},   {SIGABRT, true},
    {SIGINT, false},  {SIGTERM, false}, {SIGHUP, false},  {SIGQUIT, false}, {SIGPIPE, false},
    {SIGXCPU, false}, {SIGXFSZ, false}, {SIGUSR1, false}, {SIGUSR2, false},
};

// Signals belong to the whole process, so this cannot belong to a recorder.
static struct {
    pthread_mutex_t lock; // handlers do without it
    int watch_count;
    struct {
        atomic_int process; // that owns it, and not a forked child; 0 while it is free
        int descriptor;
        int64_t offset, epoch_ns;
    } watches[MOST_WATCHES];
    bool installed[WEIR_LENGTH(fatal_signals)];
    struct sigaction displaced[WEIR_LENGTH(fatal_signals)];
    _Atomic int64_t noted_at;
} shared = {PTHREAD_MUTEX_INITIALIZER};

static void write_ending(weir_ending ending) {
    for (int i = 0; i < MOST_WATCHES; i++) {
        if (atomic_load(&shared.watches[i].process) != getpid())
            continue;
        weir_ending own = ending;
        own.at_ns -= ending.at_ns ? shared.watches[i].epoch_ns : 0;
        // If it fails the trace names no cause, which is the safe side.
        (void)!pwrite(shared.watches[i].descriptor, &own, sizeof own, shared.watches[i].offset);
    }
}

// The first counts: a crash handler may well end in abort or exit.
static bool note_ending(int number, int32_t sender) {
    int64_t now = weir_now(), before = atomic_load(&shared.noted_at);
    if ((before && now - before < WEIR_SIGNAL_SURVIVED_NS) ||
        !atomic_compare_exchange_strong(&shared.noted_at, &before, now))
        return false;
    write_ending((weir_ending){now, number, sender, (uint64_t)pthread_self()});
    return true;
}

__attribute__((destructor)) static void note_exit(void) {
    note_ending(0, 0);
}

static void on_signal(int number, siginfo_t *info, void *context);

static bool is_ours(int number) {
    struct sigaction now;
    return sigaction(number, NULL, &now) == 0 && now.sa_sigaction == on_signal;
}

static void call_handler(const struct sigaction *action, int number, siginfo_t *info,
                         void *context) {
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    int saved_errno = errno, index = 0;
    while (fatal_signals[index].number != number)
        index++;
    const struct sigaction *displaced = &shared.displaced[index];
    bool sent = info && info->si_code <= 0;
    int32_t sender = sent && info->si_pid != getpid() ? info->si_pid : 0;
    if (displaced->sa_handler != SIG_DFL) {
        bool noted = note_ending(number, sender);
        call_handler(displaced, number, info, context);
        // One that gives up restores the default. Otherwise it has dealt with the fault.
        if (noted && number != SIGABRT && is_ours(number)) {
            write_ending((weir_ending){0});
            atomic_store(&shared.noted_at, 0);
        }
    } else if (fatal_signals[index].crash || is_ours(number)) {
        // Otherwise a later handler passed it on, which the default would not have been.
        if (!note_ending(number, sender)) // another thread may be writing it
            weir_sleep(10 * WEIR_MILLISECOND);
        sigaction(number, displaced, NULL);
        // A fault happens again on return, and so leaves the core file of the real instruction.
        if (sent || !fatal_signals[index].crash)
            raise(number);
    }
    errno = saved_errno;
}

static void install_handlers(void) {
    for (int i = 0; i < WEIR_LENGTH(fatal_signals); i++) {
        struct sigaction now;
        if (shared.installed[i] || sigaction(fatal_signals[i].number, NULL, &now) != 0 ||
            now.sa_handler == SIG_IGN || (now.sa_handler != SIG_DFL && !fatal_signals[i].crash))
            continue;
        shared.displaced[i] = now;
        now.sa_flags |= SA_SIGINFO | (now.sa_handler == SIG_DFL ? SA_ONSTACK | SA_RESTART : 0);
        if (now.sa_handler == SIG_DFL)
            now.sa_flags &= (int)~SA_RESETHAND;
        now.sa_sigaction = on_signal;
        shared.installed[i] = sigaction(fatal_signals[i].number, &now, NULL) == 0;
    }
}

// A handler that has replaced ours may call it, so ours is never put in front of that one again.
static void remove_handlers(void) {
    for (int i = 0; i < WEIR_LENGTH(fatal_signals); i++) {
        struct sigaction now;
        if (!shared.installed[i] || sigaction(fatal_signals[i].number, NULL, &now) != 0)
            continue;
        if (now.sa_sigaction == on_signal)
            sigaction(fatal_signals[i].number, &shared.displaced[i], NULL);
        shared.installed[i] = now.sa_sigaction != on_signal && now.sa_handler != SIG_DFL;
    }
}

int weir_watch_ending(int descriptor, int64_t offset, int64_t epoch_ns) {
    pthread_mutex_lock(&shared.lock);
    int watch = MOST_WATCHES - 1;
    while (watch >= 0 && atomic_load(&shared.watches[watch].process))
        watch--;
    if (watch >= 0) {
        shared.watches[watch].descriptor = descriptor;
        shared.watches[watch].offset = offset;
        shared.watches[watch].epoch_ns = epoch_ns;
        atomic_store(&shared.watches[watch].process, getpid());
        const char *off = secure_getenv("WEIR_NO_SIGNALS");
        if (shared.watch_count++ == 0 && !(off && *off))
            install_handlers();
    }
    pthread_mutex_unlock(&shared.lock);
    return watch;
}

void weir_unwatch_ending(int watch) {
    if (watch < 0)
        return;
    pthread_mutex_lock(&shared.lock);
    atomic_store(&shared.watches[watch].process, 0);
    if (--shared.watch_count == 0)
        remove_handlers();
    pthread_mutex_unlock(&shared.lock);
}
