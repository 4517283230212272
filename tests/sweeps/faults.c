#include "tests/sweeps/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/handles.h"
#include "tests/support/test.h"

#define MOST_HELD (1 << 16)

// A diverted call has no argument through which to reach this.
static struct {
    _Atomic(fault *) armed;
    atomic_bool held_back;
    sqlite3_mem_methods sqlite;
    weir_error *(*exchange)(weir_comm *comm, weir_message *ends, int32_t count);
    void (*post)(weir_comm *comm, weir_letter *letter);

    pthread_mutex_t lock; // guards the rest
    // A set with open addressing. Addresses are inverted, so that LeakSanitizer still reports them.
    uintptr_t held[MOST_HELD];
    int64_t held_count;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool fails(fault_kind kind, int reason) {
    fault *armed = atomic_load(&state.armed);
    if (!armed || atomic_load(&state.held_back))
        return false;
    bool same_cause = kind <= FAULT_SQLITE_ALLOCATION && armed->kind <= FAULT_SQLITE_ALLOCATION;
    bool failing = false;
    if (kind == armed->kind) {
        int64_t call = atomic_fetch_add(&armed->calls, 1) + 1;
        failing = call == armed->nth || (armed->persists && call > armed->nth);
    } else if (same_cause && armed->persists) {
        failing = atomic_load(&armed->calls) >= armed->nth;
    }
    if (failing)
        errno = reason;
    return failing;
}

static bool no_memory(void) {
    return fails(FAULT_ALLOCATION, ENOMEM);
}

static bool no_room(void) {
    return fails(FAULT_WRITE, ENOSPC);
}

static size_t slot_of(uintptr_t key) {
    size_t slot = (size_t)((uint64_t)key * 0x9e3779b97f4a7c15 >> 48);
    while (state.held[slot] && state.held[slot] != key)
        slot = (slot + 1) % MOST_HELD;
    return slot;
}

static void *hold(void *thing) {
    if (!thing || !atomic_load(&state.armed))
        return thing;
    pthread_mutex_lock(&state.lock);
    state.held[slot_of(~(uintptr_t)thing)] = ~(uintptr_t)thing;
    REQUIRE(++state.held_count < MOST_HELD);
    pthread_mutex_unlock(&state.lock);
    return thing;
}

static void *let_go(void *thing) {
    pthread_mutex_lock(&state.lock);
    size_t slot = slot_of(~(uintptr_t)thing);
    if (state.held[slot]) {
        state.held[slot] = 0;
        state.held_count--;
        while (state.held[slot = (slot + 1) % MOST_HELD]) {
            uintptr_t displaced = state.held[slot];
            state.held[slot] = 0;
            state.held[slot_of(displaced)] = displaced;
        }
    }
    pthread_mutex_unlock(&state.lock);
    return thing;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
#define DIVERT(type, name, ...)                                                                    \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

DIVERT(void *, malloc, size_t size) {
    return no_memory() ? NULL : hold(__real_malloc(size));
}

DIVERT(void *, calloc, size_t count, size_t size) {
    return no_memory() ? NULL : hold(__real_calloc(count, size));
}

DIVERT(void *, realloc, void *memory, size_t size) {
    return no_memory() ? NULL : hold(__real_realloc(let_go(memory), size));
}

DIVERT(int, posix_memalign, void **out, size_t alignment, size_t size) {
    int problem = no_memory() ? ENOMEM : __real_posix_memalign(out, alignment, size);
    if (!problem)
        hold(*out);
    return problem;
}

DIVERT(void, free, void *memory) {
    __real_free(let_go(memory));
}

DIVERT(void *, mmap64, void *at, size_t size, int access, int flags, int file, off_t offset) {
    void *mapping = no_memory() ? MAP_FAILED : __real_mmap64(at, size, access, flags, file, offset);
    return mapping == MAP_FAILED ? mapping : hold(mapping);
}

DIVERT(int, munmap, void *mapping, size_t size) {
    return __real_munmap(let_go(mapping), size);
}

static void *as_address(pthread_t thread) {
    return (void *)thread; // NOLINT(performance-no-int-to-ptr): it is only compared
}

DIVERT(int, pthread_create, pthread_t *out, const pthread_attr_t *attributes, void *(*body)(void *),
       void *data) {
    int problem = no_memory() ? EAGAIN : __real_pthread_create(out, attributes, body, data);
    if (!problem)
        hold(as_address(*out));
    return problem;
}

DIVERT(int, pthread_join, pthread_t thread, void **result) {
    let_go(as_address(thread));
    return __real_pthread_join(thread, result);
}

DIVERT(int, open64, const char *path, int flags, ...) {
    if (!(flags & O_CREAT))
        return __real_open64(path, flags);
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return no_room() ? -1 : __real_open64(path, flags, mode);
}

// A disk that stays full still takes what overwrites the rings file, by this call as by its
// mapping.
DIVERT(ssize_t, pwrite64, int file, const void *bytes, size_t size, off_t offset) {
    const fault *armed = atomic_load(&state.armed);
    struct stat status;
    bool exempt = armed && armed->persists && fstat(file, &status) == 0 &&
                  offset + (off_t)size <= status.st_size;
    return !exempt && no_room() ? -1 : __real_pwrite64(file, bytes, size, offset);
}

DIVERT(int, posix_fallocate64, int file, off_t offset, off_t size) {
    return no_room() ? ENOSPC : __real_posix_fallocate64(file, offset, size);
}

DIVERT(int, fflush, FILE *file) {
    return no_room() ? EOF : __real_fflush(file);
}

DIVERT(int, rename, const char *from, const char *to) {
    return no_room() ? -1 : __real_rename(from, to);
}

static weir_error *exchange(weir_comm *comm, weir_message *ends, int32_t count) {
    return fails(FAULT_SEND, 0) ? weir_fail(WEIR_DEVICE, FAULT_SEND_MESSAGE)
                                : state.exchange(comm, ends, count);
}

static void intercept(weir_comm *comm) {
    state.exchange = comm->exchange;
    comm->exchange = exchange;
}

DIVERT(weir_error *, weir_thread_comms, int32_t size, weir_comm **out) {
    WEIR_TRY(__real_weir_thread_comms(size, out));
    for (int32_t rank = 0; rank < size; rank++)
        intercept(out[rank]);
    return NULL;
}

// The module's calls are not diverted, so it frees letters unseen.
static void post_to_module(weir_comm *comm, weir_letter *letter) {
    state.post(comm, let_go(letter));
}

// A process that fails before it can tell the others aborts the MPI job, and the sweep with it. So
// its faults begin only once it can.
DIVERT(weir_error *, weir_mpi_comm, weir_comm **out) {
    atomic_store(&state.held_back, true);
    WEIR_TRY(__real_weir_mpi_comm(out));
    intercept(*out);
    state.post = (*out)->post;
    (*out)->post = post_to_module;
    return NULL;
}

DIVERT(weir_error *, weir_context_start, weir_context *context, const weir_context_params *params,
       weir_recorder **recorder) {
    atomic_store(&state.held_back, false);
    return __real_weir_context_start(context, params, recorder);
}

static void *sqlite_allocate(int size) {
    return fails(FAULT_SQLITE_ALLOCATION, ENOMEM) ? NULL : state.sqlite.xMalloc(size);
}

static void *sqlite_resize(void *memory, int size) {
    return fails(FAULT_SQLITE_ALLOCATION, ENOMEM) ? NULL : state.sqlite.xRealloc(memory, size);
}

static int sqlite_open(const char *path, int flags, int mode) {
    return __wrap_open64(path, flags, mode);
}

static ssize_t sqlite_write(int file, const void *bytes, size_t size, off_t offset) {
    return no_room() ? -1 : __real_pwrite64(file, bytes, size, offset);
}

static int sqlite_truncate(int file, off_t size) {
    return no_room() ? -1 : ftruncate(file, size);
}

// These two replace the C library's, for SQLite too. No power is cut, so they need not wait.
__attribute__((visibility("default"))) int fsync(int fd) {
    (void)fd;
    return no_room() ? -1 : 0;
}

__attribute__((visibility("default"))) int fdatasync(int fildes) {
    return fsync(fildes);
}

void faults_install(void) {
    REQUIRE(sqlite3_shutdown() == SQLITE_OK);
    if (!state.sqlite.xMalloc)
        REQUIRE(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &state.sqlite) == SQLITE_OK);
    sqlite3_mem_methods methods = state.sqlite;
    methods.xMalloc = sqlite_allocate;
    methods.xRealloc = sqlite_resize;
    REQUIRE(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) == SQLITE_OK);
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    const struct {
        const char *name;
        sqlite3_syscall_ptr call;
    } calls[] = {{"open", (sqlite3_syscall_ptr)sqlite_open},
                 {"pwrite", (sqlite3_syscall_ptr)sqlite_write},
                 {"pwrite64", (sqlite3_syscall_ptr)sqlite_write},
                 {"ftruncate", (sqlite3_syscall_ptr)sqlite_truncate}};
    for (int32_t i = 0; i < WEIR_LENGTH(calls); i++)
        REQUIRE(system->xSetSystemCall(system, calls[i].name, calls[i].call) == SQLITE_OK);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void faults_arm(fault *armed) {
    atomic_store(&state.armed, armed);
}

void faults_disarm(void) {
    atomic_store(&state.armed, NULL);
}

int64_t faults_still_held(void) {
    return state.held_count;
}
