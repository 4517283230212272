#include "store/records.h"

typedef struct {
    weir_rows *rows;
    weir_lane_name name;
    int64_t graph, lane; // their rows; -1 in the ring of findings and notes
    int64_t last_step;   // the last one that was put in step_log
} decoder;

static weir_error *malformed(void) {
    return weir_fail(WEIR_BAD_FILE, "the trace is damaged: a ring holds a malformed record");
}

// Takes a struct from the front of the bytes.
static bool take(weir_bytes *bytes, void *out, size_t size) {
    if (bytes->size < size)
        return false;
    memcpy(out, bytes->data, size);
    *bytes = (weir_bytes){bytes->data + size, bytes->size - size};
    return true;
}

static bool take_text(weir_bytes *bytes, const char **out) {
    const uint8_t *end = memchr(bytes->data, '\0', bytes->size);
    if (!end)
        return false;
    *out = (const char *)bytes->data;
    *bytes = (weir_bytes){end + 1, bytes->size - (size_t)(end + 1 - bytes->data)};
    return true;
}

static weir_error *apply_firing(decoder *self, weir_bytes bytes) {
    weir_firing_record record;
    if (self->lane < 0 || !take(&bytes, &record, sizeof record))
        return malformed();
    if (record.step != self->last_step)
        WEIR_TRY(weir_rows_step(self->rows, self->graph, record.step));
    self->last_step = record.step;
    return weir_rows_firing(self->rows, self->lane, record.sequence, record.start_ns,
                            record.duration_ns);
}

static weir_error *apply_meta(decoder *self, weir_bytes bytes) {
    weir_meta_record record;
    const char *placement, *sbp;
    if (self->lane < 0 || !take(&bytes, &record, sizeof record) || !take_text(&bytes, &placement) ||
        !take_text(&bytes, &sbp))
        return malformed();
    weir_meta_event event = {record.value, record.micro_batch,  record.step, record.meta, placement,
                             sbp,          record.rejected != 0};
    return weir_rows_meta(self->rows, self->graph, self->name.rank, &event);
}

static weir_error *apply_remark(decoder *self, weir_bytes bytes) {
    weir_remark_record record;
    const char *key, *value;
    if (!take(&bytes, &record, sizeof record))
        return malformed();
    if (record.header.kind == WEIR_RECORD_FINDING)
        return weir_rows_finding(self->rows, record.at_ns, bytes);
    if (!take_text(&bytes, &key) || !take_text(&bytes, &value))
        return malformed();
    return weir_rows_note(self->rows, record.at_ns, key, value);
}

static weir_error *apply(decoder *self, uint32_t kind, weir_bytes bytes) {
    switch (kind) {
    case WEIR_RECORD_FIRING: return apply_firing(self, bytes);
    case WEIR_RECORD_META: return apply_meta(self, bytes);
    case WEIR_RECORD_FINDING:
    case WEIR_RECORD_NOTE: return apply_remark(self, bytes);
    default: return malformed();
    }
}

weir_error *weir_records_apply(weir_rows *rows, weir_lane_name name, weir_bytes records,
                               size_t *used) {
    decoder self = {rows, name, -1, -1, -1};
    if (name.key) {
        WEIR_TRY(weir_rows_graph(rows->db, name.key, &self.graph));
        WEIR_TRY(weir_rows_lane(rows, name, &self.lane));
    }
    weir_record_header header;
    for (*used = 0; records.size - *used >= sizeof header; *used += header.size) {
        memcpy(&header, records.data + *used, sizeof header);
        if (header.size > records.size - *used)
            break;
        WEIR_TRY(apply(&self, header.kind, (weir_bytes){records.data + *used, header.size}));
    }
    return NULL;
}
