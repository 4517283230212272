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

static weir_error *apply_length(decoder *self, weir_bytes bytes) {
    weir_length_record record;
    if (self->lane < 0 || !take(&bytes, &record, sizeof record))
        return malformed();
    return weir_rows_extent(self->rows, self->lane, record.firings_per_step, 0);
}

static bool take_contents(weir_bytes *bytes, weir_cell *cell) {
    const char *text = NULL;
    if (cell->type == SQLITE_TEXT) {
        bool found = take_text(bytes, &text);
        cell->data = text;
        return found;
    }
    if (cell->type != SQLITE_BLOB)
        return true;
    if ((uint64_t)cell->number > bytes->size)
        return false;
    cell->data = bytes->data;
    *bytes = (weir_bytes){bytes->data + cell->number, bytes->size - (size_t)cell->number};
    return true;
}

static weir_error *apply_row(decoder *self, weir_bytes bytes) {
    weir_row_record record;
    uint8_t types[WEIR_MOST_COLUMNS];
    int64_t numbers[WEIR_MOST_COLUMNS], graph = self->graph;
    if (!take(&bytes, &record, sizeof record) ||
        !weir_below(record.cell_count, WEIR_MOST_COLUMNS + 1) ||
        !take(&bytes, types, (size_t)record.cell_count) ||
        !take(&bytes, numbers, (size_t)record.cell_count * sizeof *numbers))
        return malformed();
    if (record.key != self->name.key || !record.key)
        WEIR_TRY(weir_rows_graph(self->rows->db, record.key, &graph));
    weir_cell cells[3 + WEIR_MOST_COLUMNS] = {weir_int_cell(graph), weir_int_cell(record.step),
                                              weir_int_cell(record.rank)};
    for (int32_t i = 0; i < record.cell_count; i++) {
        cells[3 + i] = (weir_cell){types[i], numbers[i]};
        if (!take_contents(&bytes, &cells[3 + i]))
            return malformed();
    }
    return weir_rows_any(self->rows, record.table, cells, 3 + record.cell_count);
}

static weir_error *apply(decoder *self, uint32_t kind, weir_bytes bytes) {
    switch (kind) {
    case WEIR_RECORD_FIRING: return apply_firing(self, bytes);
    case WEIR_RECORD_META: return apply_meta(self, bytes);
    case WEIR_RECORD_FINDING:
    case WEIR_RECORD_NOTE: return apply_remark(self, bytes);
    case WEIR_RECORD_LENGTH: return apply_length(self, bytes);
    case WEIR_RECORD_ROW: return apply_row(self, bytes);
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
