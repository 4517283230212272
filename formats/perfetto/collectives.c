// An imported run, which has only its collectives: a track for each group on each rank, with arrows
// through each collective's members in the order in which they entered it.
#include <stdlib.h>

#include "core/base/clock.h"
#include "formats/perfetto/events.h"
#include "store/collectives.h"

typedef struct {
    const weir_collective *row;
    int32_t ordinal; // among its rank's rows
    weir_slice slice;
} part;

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static bool meet(const part *a, const part *b) {
    return a->row->group == b->row->group && a->row->sequence == b->row->sequence;
}

static int by_time_and_row(const part *x, const part *y) {
    int order = compare(x->slice.start_ns, y->slice.start_ns);
    return order ? order : (x->row > y->row) - (x->row < y->row);
}

static int by_meeting(const void *a, const void *b) {
    const part *x = a, *y = b;
    int order = compare(x->row->group, y->row->group);
    order = order ? order : compare(x->row->sequence, y->row->sequence);
    return order ? order : by_time_and_row(x, y);
}

static int by_track(const void *a, const void *b) {
    const part *x = a, *y = b;
    int order = compare(x->row->rank, y->row->rank);
    order = order ? order : compare(x->row->group, y->row->group);
    return order ? order : by_time_and_row(x, y);
}

// Where any row lacks its time, none is used, and a rank's rows are a millisecond apart.
static void place(const weir_collectives *table, part *parts) {
    int64_t zero = INT64_MAX;
    WEIR_EACH (const weir_collective, row, table->rows)
        zero = row->entered_ns < zero ? row->entered_ns : zero;
    for (int32_t i = 0; i < table->rows.count; i++) {
        const weir_collective *row = &table->rows.at[i];
        int32_t ordinal = i - table->ranks.at[row->rank].first;
        int64_t start = zero < 0 ? ordinal * WEIR_MILLISECOND : row->entered_ns - zero;
        int64_t end = zero >= 0 && row->done_ns >= row->entered_ns ? row->done_ns - zero : start;
        parts[i] = (part){row, ordinal, {row->request->type, "collective", start, end}};
    }
}

static void chain(part *parts, int32_t count) {
    qsort(parts, (size_t)count, sizeof *parts, by_meeting);
    for (int32_t i = 0, first = 0; i < count; i++) {
        first = meet(&parts[first], &parts[i]) ? first : i;
        weir_slice *slice = &parts[i].slice;
        slice->chain_begins = first == i;
        slice->chain_ends = i + 1 == count || !meet(&parts[i], &parts[i + 1]);
        slice->chain = slice->chain_begins && slice->chain_ends ? 0 : first + 1;
    }
}

static weir_error *write_part(weir_events *events, weir_track *track, const part *own) {
    const weir_collective *row = own->row;
    int32_t thread;
    WEIR_TRY(weir_events_slice(events, track, &own->slice, &thread));
    weir_events_number(events, "sequence", row->sequence);
    weir_events_text(events, "state", weir_part_state_name(row->state));
    weir_events_text(events, "shapes", row->request->shapes);
    weir_events_text(events, "dtype", row->request->dtype);
    weir_events_text(events, "source", row->stack ? row->stack->source : NULL);
    weir_events_counter(events, row->rank, "collectives", own->slice.start_ns);
    weir_events_number(events, "entered", own->ordinal + 1);
    return NULL;
}

weir_error *weir_export_collectives(weir_events *events, weir_trace *trace) {
    weir_collectives table;
    part *parts;
    WEIR_TRY(weir_trace_collectives(trace, &events->arena, 0, INT64_MAX, &table));
    WEIR_ALLOC(&events->arena, parts, table.rows.count);
    place(&table, parts);
    chain(parts, table.rows.count);
    qsort(parts, (size_t)table.rows.count, sizeof *parts, by_track);
    weir_track track;
    bool blocked = false;
    for (int32_t i = 0; i < table.rows.count; i++) {
        const weir_collective *row = parts[i].row;
        if (i == 0 || row->rank != parts[i - 1].row->rank ||
            row->group != parts[i - 1].row->group) {
            const weir_group *group = &table.groups.at[row->group];
            track = (weir_track){row->rank,
                                 weir_arena_printf(&events->arena, "%s%s",
                                                   group->transfer ? "" : "group ", group->name)};
            WEIR_NEED(track.name);
            blocked = false;
        }
        // The first that is unfinished stays open, and the rest are queued behind it.
        if (row->state < WEIR_PART_FAILED && !blocked)
            parts[i].slice.end_ns = -1;
        blocked |= row->state < WEIR_PART_FAILED;
        WEIR_TRY(write_part(events, &track, &parts[i]));
    }
    return NULL;
}
