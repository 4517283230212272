// The rings file of one process: a header, and then rings of one size, each mapped into memory. A
// record is in the kernel's page cache once it is put, so it outlives the process.
//
// A ring has one producer and one consumer. Positions count bytes from its creation.
#ifndef WEIR_STORE_RINGS_H
#define WEIR_STORE_RINGS_H

#include <stdatomic.h>
#include <string.h>

#include "store/rows.h"
#include "store/vitals.h"

#define WEIR_RING_HEADER_BYTES 256
// Sizes and offsets are multiples of the largest page in common use.
#define WEIR_RING_UNIT ((int64_t)64 << 10)

// A ring's header in the file. The records follow it.
typedef struct {
    _Alignas(64) _Atomic int64_t head; // the end of the records that are whole
    _Alignas(64) _Atomic int64_t tail; // the end of those that are committed to SQLite
    _Alignas(64) weir_lane_name name;  // changes only while the ring is empty
    _Atomic int64_t dropped, first_dropped_step;
    _Atomic uint64_t thread; // that fires its stream, or 0
} weir_ring_header;

typedef struct {
    weir_ring_header *header;
    uint8_t *data;
    int64_t capacity;
} weir_ring;

// The records between two positions, copied out of a ring.
typedef struct {
    int64_t ring; // its number in the file
    weir_lane_name name;
    weir_gap gap;
    uint64_t thread;
    int64_t start;
    weir_bytes records;
} weir_ring_stretch;

// Copies bytes in at an offset into the data, wrapping round, and returns the offset after them.
static inline int64_t weir_ring_put(const weir_ring *ring, int64_t offset, const void *bytes,
                                    int64_t size) {
    int64_t room = ring->capacity - offset;
    if (size < room) {
        memcpy(ring->data + offset, bytes, (size_t)size);
        return offset + size;
    }
    memcpy(ring->data + offset, bytes, (size_t)room);
    memcpy(ring->data, (const uint8_t *)bytes + room, (size_t)(size - room));
    return size - room;
}

void weir_ring_get(const weir_ring *ring, int64_t position, uint8_t *bytes, int64_t size);
weir_gap weir_ring_gap(const weir_ring *ring);

// The writer's hold on a rings file. While it lasts, others see the writer as alive.
typedef struct {
    int descriptor; // -1 when there is none
    int64_t ring_bytes, ring_count;
    weir_pulse *pulse;
    int watch; // of the process's ending
} weir_rings_file;

// The file must not exist. `ring_bytes` is a multiple of WEIR_RING_UNIT.
WEIR_MUST_USE weir_error *weir_rings_create(const char *path, const weir_run_facts *run,
                                            int64_t ring_bytes, int64_t epoch_ns,
                                            weir_rings_file *out);
// Reserves the disk space, so that a full disk cannot fault a later write to the mapping.
WEIR_MUST_USE weir_error *weir_rings_add(weir_rings_file *file, weir_ring *out);
// For a disk with no room: a ring in memory alone, whose records a kill loses. The file says so.
WEIR_MUST_USE weir_error *weir_rings_add_unsaved(weir_rings_file *file, weir_ring *out);
void weir_ring_unmap(const weir_ring *ring);
// Notes that the program closed the trace, in case SQLite cannot be told.
void weir_rings_mark_closed(const weir_rings_file *file);
void weir_rings_release(weir_rings_file *file);

// Whether a writer holds the file, here or on another machine.
bool weir_rings_alive(const char *path);

typedef struct {
    bool closed;
    weir_heartbeat heartbeat;
    weir_ending ending;
    WEIR_VEC(weir_ring_stretch) stretches;
} weir_ring_tails;

// Copies what was not yet committed in each ring of an untrusted file, whose writer may be alive.
// A database that is read afterwards has committed at least up to each stretch's start. After an
// error, `out` has the rings that could be read.
WEIR_MUST_USE weir_error *weir_rings_read(weir_arena *arena, const char *path,
                                          const weir_run_facts *run, weir_ring_tails *out);

#endif
