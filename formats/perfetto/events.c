#include "formats/perfetto/events.h"

#include <inttypes.h>

// Beyond this, slices that overlap share the last row.
#define MOST_ROWS 64

// 0 if no character starts here.
static int character_length(const unsigned char *at) {
    if (*at < 0x80)
        return 1;
    int length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    uint32_t code = *at & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool sound = *at >= 0xc0 && *at < 0xf8 && code >= least[length] && code <= 0x10ffff &&
                 (code < 0xd800 || code > 0xdfff);
    return sound ? length : 0;
}

static void put_text(FILE *file, const char *text) {
    putc_unlocked('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = character_length(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\') {
            fprintf(file, "\\u%04x", length ? *at : 0xfffdU);
            at++;
            continue;
        }
        while (length-- > 0)
            putc_unlocked(*at++, file);
    }
    putc_unlocked('"', file);
}

// In microseconds, which the format asks for, with every digit kept.
static void put_time(FILE *file, const char *key, int64_t nanoseconds) {
    fprintf(file, ",\"%s\":%" PRId64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

static void close_event(weir_events *events) {
    if (events->has_events)
        fputs(events->has_args ? "}}" : "}", events->file);
    events->has_args = false;
}

// Readers keep the id 0 for the kernel's idle task.
static void open_event(weir_events *events, char phase, const char *name, int32_t rank,
                       int32_t thread) {
    close_event(events);
    fprintf(events->file,
            "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"name\":", events->has_events ? "," : "",
            phase, rank + 1, thread ? thread : rank + 1);
    put_text(events->file, name);
    events->has_events = true;
}

static void put_key(weir_events *events, const char *key) {
    fprintf(events->file, "%s\"%s\":", events->has_args ? "," : ",\"args\":{", key);
    events->has_args = true;
}

void weir_events_text(weir_events *events, const char *key, const char *text) {
    if (!text)
        return;
    put_key(events, key);
    put_text(events->file, text);
}

void weir_events_number(weir_events *events, const char *key, int64_t number) {
    put_key(events, key);
    fprintf(events->file, "%" PRId64, number);
}

void weir_events_begin(weir_events *events, int32_t rank_count) {
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", events->file);
    events->last_thread = rank_count; // a thread with a process's id is taken for its main one
    for (int32_t rank = 0; rank < rank_count; rank++) {
        open_event(events, 'M', "process_name", rank, 0);
        weir_events_text(events, "name", weir_label_printf("rank %d", rank).chars);
        open_event(events, 'M', "process_sort_index", rank, 0);
        weir_events_number(events, "sort_index", rank);
    }
}

void weir_events_end(weir_events *events) {
    close_event(events);
    fputs("\n]}\n", events->file);
}

static weir_error *find_row(weir_events *events, weir_track *track, int64_t start_ns,
                            weir_track_row **out) {
    for (int32_t i = 0; i < track->rows.count; i++) {
        *out = &track->rows.at[i];
        if ((*out)->free_ns <= start_ns || i == MOST_ROWS - 1)
            return NULL;
    }
    WEIR_PUSH(&events->arena, track->rows, (weir_track_row){++events->last_thread});
    *out = &track->rows.at[track->rows.count - 1];
    open_event(events, 'M', "thread_name", track->rank, (*out)->thread);
    weir_events_text(events, "name", track->name);
    return NULL;
}

weir_error *weir_events_slice(weir_events *events, weir_track *track, const weir_slice *slice,
                              int32_t *thread) {
    weir_track_row *row;
    WEIR_TRY(find_row(events, track, slice->start_ns, &row));
    bool ends = slice->end_ns >= 0;
    int64_t last_ns = ends ? slice->end_ns : slice->start_ns;
    row->free_ns = ends ? slice->end_ns : INT64_MAX;
    events->end_ns = last_ns > events->end_ns ? last_ns : events->end_ns;
    *thread = row->thread;
    open_event(events, ends ? 'X' : 'B', slice->name, track->rank, row->thread);
    fprintf(events->file, ",\"cat\":\"%s\"", slice->category);
    put_time(events->file, "ts", slice->start_ns);
    if (ends)
        put_time(events->file, "dur", slice->end_ns - slice->start_ns);
    if (slice->chain)
        fprintf(events->file, ",\"bind_id\":\"0x%" PRIx64 "\"%s%s", (uint64_t)slice->chain,
                slice->chain_begins ? "" : ",\"flow_in\":true",
                slice->chain_ends ? "" : ",\"flow_out\":true");
    return NULL;
}

void weir_events_counter(weir_events *events, int32_t rank, const char *name, int64_t time_ns) {
    open_event(events, 'C', name, rank, 0);
    put_time(events->file, "ts", time_ns);
}

void weir_events_mark(weir_events *events, const char *name, const char *category) {
    open_event(events, 'i', name, 0, 0);
    fprintf(events->file, ",\"cat\":\"%s\",\"s\":\"g\"", category);
    put_time(events->file, "ts", events->end_ns);
}

void weir_events_inner(weir_events *events, const char *name, weir_flow_end start, int64_t end_ns) {
    open_event(events, 'X', name, start.rank, start.thread);
    fputs(",\"cat\":\"inner\"", events->file);
    put_time(events->file, "ts", start.time_ns);
    put_time(events->file, "dur", end_ns - start.time_ns);
}

void weir_events_flow(weir_events *events, const char *name, weir_flow_end from, weir_flow_end to) {
    events->last_flow++;
    for (int end = 0; end < 2; end++) {
        const weir_flow_end *at = end ? &to : &from;
        open_event(events, end ? 'f' : 's', name, at->rank, at->thread);
        fprintf(events->file, ",\"cat\":\"flow\",\"id\":%" PRId64 "%s", events->last_flow,
                end ? ",\"bp\":\"e\"" : "");
        put_time(events->file, "ts", at->time_ns);
    }
}
