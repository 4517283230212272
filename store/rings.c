#include "store/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// "WeirRing", which a machine of the other byte order does not recognise.
#define MAGIC 0x676e695272696557
// How long a writer on another machine counts as alive after its last heartbeat.
#define HEARTBEAT_PATIENCE_SECONDS 30

typedef struct {
    uint64_t magic, run_id;
    int32_t format, process;
    int64_t ring_bytes, ring_count;
    int64_t closed, unsaved_rings;
    char host[72];
    weir_heartbeat heartbeat;
    weir_ending ending;
} file_header;

_Static_assert(sizeof(weir_ring_header) <= WEIR_RING_HEADER_BYTES, "the header must fit");

static weir_ring ring_at(void *mapping, int64_t ring_bytes) {
    return (weir_ring){mapping, (uint8_t *)mapping + WEIR_RING_HEADER_BYTES,
                       ring_bytes - WEIR_RING_HEADER_BYTES};
}

void weir_ring_get(const weir_ring *ring, int64_t position, uint8_t *bytes, int64_t size) {
    int64_t offset = position % ring->capacity;
    int64_t first = size < ring->capacity - offset ? size : ring->capacity - offset;
    memcpy(bytes, ring->data + offset, (size_t)first);
    memcpy(bytes + first, ring->data, (size_t)(size - first));
}

weir_gap weir_ring_gap(const weir_ring *ring) {
    int64_t records = atomic_load(&ring->header->dropped);
    return (weir_gap){records, atomic_load(&ring->header->first_dropped_step)};
}

// The lock belongs to the open file and not to the process, so a reader in the writer's own
// process sees it, and does not release it by closing the file.
static struct flock whole_file_lock(void) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

weir_error *weir_rings_create(const char *path, const weir_run_facts *run, int64_t ring_bytes,
                              int64_t epoch_ns, weir_rings_file *out) {
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return weir_fail_errno("cannot create %s", path);
    // Where the file system has no locks, the heartbeat stands in.
    struct flock lock = whole_file_lock();
    (void)fcntl(descriptor, F_OFD_SETLK, &lock);
    file_header header = {MAGIC, run->id, WEIR_TRACE_FORMAT, run->process, ring_bytes};
    gethostname(header.host, sizeof header.host - 1);
    errno = ENOSPC; // for a short write
    weir_pulse *pulse = NULL;
    weir_error *error =
        pwrite(descriptor, &header, sizeof header, 0) != sizeof header
            ? weir_fail_errno("cannot write %s", path)
            : weir_pulse_start(descriptor, offsetof(file_header, heartbeat), epoch_ns, &pulse);
    if (error) {
        unlink(path);
        close(descriptor);
        return error;
    }
    *out =
        (weir_rings_file){descriptor, ring_bytes, 0, pulse,
                          weir_watch_ending(descriptor, offsetof(file_header, ending), epoch_ns)};
    return NULL;
}

static bool set_in_header(const weir_rings_file *file, size_t offset, int64_t number) {
    return pwrite(file->descriptor, &number, sizeof number, (off_t)offset) == sizeof number;
}

weir_error *weir_rings_add(weir_rings_file *file, weir_ring *out) {
    int64_t offset = WEIR_RING_UNIT + file->ring_count * file->ring_bytes;
    do
        errno = posix_fallocate(file->descriptor, offset, file->ring_bytes);
    while (errno == EINTR);
    if (errno || !set_in_header(file, offsetof(file_header, ring_count), file->ring_count + 1))
        return weir_fail_errno("cannot reserve disk space for the trace");
    void *mapping = mmap(NULL, (size_t)file->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                         file->descriptor, offset);
    if (mapping == MAP_FAILED)
        return weir_fail_errno("cannot map the trace's rings into memory");
    file->ring_count++;
    *out = ring_at(mapping, file->ring_bytes);
    return NULL;
}

weir_error *weir_rings_add_unsaved(weir_rings_file *file, weir_ring *out) {
    void *mapping = mmap(NULL, (size_t)file->ring_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return weir_out_of_memory();
    (void)set_in_header(file, offsetof(file_header, unsaved_rings), 1);
    *out = ring_at(mapping, file->ring_bytes);
    return NULL;
}

void weir_ring_unmap(const weir_ring *ring) {
    munmap(ring->header, (size_t)(ring->capacity + WEIR_RING_HEADER_BYTES));
}

void weir_rings_mark_closed(const weir_rings_file *file) {
    // If this fails too, the run reads as interrupted, which is the safe side.
    (void)set_in_header(file, offsetof(file_header, closed), 1);
}

void weir_rings_release(weir_rings_file *file) {
    if (file->descriptor < 0)
        return;
    weir_unwatch_ending(file->watch);
    weir_pulse_stop(file->pulse);
    close(file->descriptor);
    file->descriptor = -1;
}

// Returns a descriptor, or -1.
static int open_rings(const char *path, struct stat *status, file_header *header) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    *header = (file_header){0};
    // In this order, the size covers every ring that the header counts.
    if (pread(descriptor, header, sizeof *header, 0) >= 0 && fstat(descriptor, status) == 0 &&
        S_ISREG(status->st_mode))
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

bool weir_rings_alive(const char *path) {
    struct stat status;
    file_header header;
    int descriptor = open_rings(path, &status, &header);
    if (descriptor < 0)
        return false;
    struct flock lock = whole_file_lock();
    bool has_locks = fcntl(descriptor, F_OFD_GETLK, &lock) == 0;
    close(descriptor);
    if (has_locks && lock.l_type != F_UNLCK)
        return true;
    char host[sizeof header.host] = {0};
    gethostname(host, sizeof host - 1);
    if (header.magic != MAGIC || header.closed ||
        (has_locks && memcmp(host, header.host, sizeof host) == 0))
        return false;
    // Network file systems are often mounted with locks that other machines do not see.
    time_t now = time(NULL);
    return status.st_mtime > now - HEARTBEAT_PATIENCE_SECONDS &&
           status.st_mtime < now + HEARTBEAT_PATIENCE_SECONDS;
}

static weir_error *copy_tail(weir_arena *arena, const weir_ring *ring, int64_t number,
                             weir_ring_tails *out) {
    int64_t head = atomic_load(&ring->header->head), tail = atomic_load(&ring->header->tail);
    if (!weir_below(head, INT64_MAX / 2) || tail < 0 || head - tail > ring->capacity)
        return weir_out_of_range("a position in a ring");
    int64_t size = head > tail ? head - tail : 0;
    uint8_t *bytes;
    WEIR_ALLOC(arena, bytes, size);
    weir_ring_get(ring, tail, bytes, size);
    // A live producer may have overwritten the start of the copy, but only what was committed
    // meanwhile, which the database's own position passes over.
    weir_ring_stretch stretch = {
        number, ring->header->name,   weir_ring_gap(ring), atomic_load(&ring->header->thread),
        tail,   {bytes, (size_t)size}};
    WEIR_PUSH(arena, out->stretches, stretch);
    return NULL;
}

static weir_error *read_tails(weir_arena *arena, int descriptor, int64_t file_bytes,
                              int64_t ring_bytes, weir_ring_tails *out) {
    if (ring_bytes <= 0 || ring_bytes % WEIR_RING_UNIT)
        return weir_out_of_range("the size of a ring");
    if (file_bytes <= WEIR_RING_UNIT)
        return NULL;
    uint8_t *mapping = mmap(NULL, (size_t)file_bytes, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return weir_fail_errno("cannot map it into memory");
    weir_error *error = NULL;
    // The first ring last, so that it has all the rows of a step that the others show as ended.
    for (int64_t i = (file_bytes - WEIR_RING_UNIT) / ring_bytes - 1; i >= 0; i--) {
        weir_ring ring = ring_at(mapping + WEIR_RING_UNIT + i * ring_bytes, ring_bytes);
        error = weir_first_error(error, copy_tail(arena, &ring, i, out));
    }
    munmap(mapping, (size_t)file_bytes);
    return error;
}

weir_error *weir_rings_read(weir_arena *arena, const char *path, const weir_run_facts *run,
                            weir_ring_tails *out) {
    struct stat status;
    file_header header;
    *out = (weir_ring_tails){0};
    int descriptor = open_rings(path, &status, &header);
    if (descriptor < 0)
        return errno == ENOENT ? weir_fail(WEIR_IO, "%s is missing", weir_path_name(path))
                               : weir_fail_errno("cannot read %s", weir_path_name(path));
    weir_error *error;
    if (header.magic != MAGIC || header.format != WEIR_TRACE_FORMAT || header.run_id != run->id ||
        header.process != run->process) {
        error = weir_fail(WEIR_BAD_FILE, "it does not belong to this run");
    } else {
        *out = (weir_ring_tails){header.closed, header.heartbeat, header.ending};
        error = read_tails(arena, descriptor, status.st_size, header.ring_bytes, out);
        if (!error && out->stretches.count < header.ring_count)
            error = weir_fail(WEIR_BAD_FILE, "it is cut short");
        if (!error && header.unsaved_rings)
            error = weir_fail(WEIR_BAD_FILE,
                              "the disk had no room for the newest records of some streams");
    }
    close(descriptor);
    return weir_wrap(error, "%s", weir_path_name(path));
}
