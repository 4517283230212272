#include "tests/fuzz/rings.h"

#include <sys/stat.h>
#include <unistd.h>

#include "store/records.h"
#include "tests/fuzz/mutator.h"

#define CAPACITY (WEIR_RING_UNIT - WEIR_RING_HEADER_BYTES)

bool is_rings_name(const char *name) {
    return strstr(name, "-rings") != NULL;
}

static void lay_out_ring(weir_bytes piece, uint8_t *unit) {
    weir_ring ring = {(weir_ring_header *)unit, unit + WEIR_RING_HEADER_BYTES, CAPACITY};
    uint64_t tail = (uint64_t)ring.header->tail, size = piece.size - WEIR_RING_HEADER_BYTES;
    memset(ring.data, 0, size);
    weir_ring_put(&ring, (int64_t)(tail % CAPACITY), piece.data + WEIR_RING_HEADER_BYTES,
                  (int64_t)size);
    ring.header->head = (int64_t)((uint64_t)ring.header->head + tail + size);
}

bool add_to_rings(int descriptor, weir_bytes piece) {
    _Alignas(weir_ring_header) uint8_t unit[WEIR_RING_UNIT] = {0};
    piece.size = piece.size < sizeof unit ? piece.size : sizeof unit;
    memcpy(unit, piece.data, piece.size);
    if (lseek(descriptor, 0, SEEK_END) > 0 && piece.size >= WEIR_RING_HEADER_BYTES)
        lay_out_ring(piece, unit);
    // A fresh file passes for that of a live writer on another machine.
    return write(descriptor, unit, sizeof unit) == sizeof unit &&
           (piece.size % 4 == 1 || futimens(descriptor, (struct timespec[2]){0}) == 0);
}

// Returns the size of the record at the offset, or 0 if no whole one is there.
static size_t record_size(weir_bytes piece, size_t offset) {
    weir_record_header header;
    if (offset + sizeof header > piece.size)
        return 0;
    memcpy(&header, piece.data + offset, sizeof header);
    return header.size >= sizeof header && header.size <= piece.size - offset ? header.size : 0;
}

static weir_bytes pick_record(mutator *self, weir_bytes piece) {
    weir_bytes chosen = {0};
    int32_t seen = 0;
    for (size_t at = WEIR_RING_HEADER_BYTES, size; (size = record_size(piece, at)); at += size)
        if (one_in(self, ++seen))
            chosen = (weir_bytes){piece.data + at, size};
    return chosen;
}

static weir_error *mutate_field(mutator *self, weir_bytes *bytes) {
    size_t width = one_in(self, 2) ? sizeof(int32_t) : sizeof(int64_t);
    if (bytes->size < width)
        return NULL;
    const uint8_t *field = bytes->data + width * pick(self, bytes->size / width);
    int64_t number = 0;
    memcpy(&number, field, width);
    number = mutate_number(self, number);
    return splice(self, bytes, (weir_bytes){field, width}, (weir_bytes){(uint8_t *)&number, width});
}

static weir_error *mutate_record(mutator *self, weir_bytes *record) {
    weir_record_header header;
    memcpy(&header, record->data, sizeof header);
    size_t fixed = header.kind == WEIR_RECORD_FINDING && record->size >= sizeof(weir_remark_record)
                       ? sizeof(weir_remark_record)
                       : sizeof header;
    weir_bytes body = {record->data + fixed, record->size - fixed}, changed = body;
    WEIR_TRY(fixed > sizeof header ? mutate_finding(self, &changed)
             : one_in(self, 4)     ? mutate_bytes(self, &changed)
                                   : mutate_field(self, &changed));
    WEIR_TRY(splice(self, record, body, changed));
    header.size = (uint32_t)record->size;
    return splice(self, record, (weir_bytes){record->data, sizeof header},
                  (weir_bytes){(uint8_t *)&header, sizeof header});
}

weir_error *mutate_ring(mutator *self, weir_bytes *piece) {
    weir_bytes record = pick_record(self, *piece), changed = record;
    if (!record.data || one_in(self, 8)) {
        weir_bytes header = {piece->data, piece->size < WEIR_RING_HEADER_BYTES
                                              ? piece->size
                                              : WEIR_RING_HEADER_BYTES};
        changed = header;
        WEIR_TRY(mutate_field(self, &changed));
        return splice(self, piece, header, changed);
    }
    switch (pick(self, 8)) {
    case 0: changed.size = 0; break;
    case 1: record = (weir_bytes){pick_record(self, *piece).data, 0}; break;
    case 2: // the process died here
        record.size = (size_t)(piece->data + piece->size - record.data);
        changed.size = 0;
        break;
    default: WEIR_TRY(mutate_record(self, &changed));
    }
    return splice(self, piece, record, changed);
}
