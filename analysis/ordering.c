// An event is offered once what precedes it in its stream has happened, and the earliest on offer
// that the rule allows is taken. One that the rule refuses is parked on the task it waits for, and
// is looked at again only when that task moves.
#include "analysis/ordering.h"

// Firing n begins with event 2n and ends with event 2n + 1.
typedef int32_t event_id;

typedef struct {
    int64_t time;
    event_id event;
} heap_entry;

// Has room for every event.
typedef struct {
    heap_entry *at;
    int32_t count;
} heap;

typedef struct {
    weir_machine *machine;
    const weir_replay_events *firings;
    heap offered;
    heap refused;           // each event that was ever parked, for when nothing is allowed
    event_id *first_parked; // for each task; plus one, so that 0 ends a list
    struct {
        event_id next_parked;
        bool was_refused, happened;
    } * events;
    weir_replay_events *out;
} orderer;

static bool earlier(heap_entry a, heap_entry b) {
    return a.time != b.time ? a.time < b.time : a.event < b.event;
}

static void heap_push(heap *self, heap_entry entry) {
    int32_t hole = self->count++;
    for (; hole > 0 && earlier(entry, self->at[(hole - 1) / 2]); hole = (hole - 1) / 2)
        self->at[hole] = self->at[(hole - 1) / 2];
    self->at[hole] = entry;
}

static event_id heap_pop(heap *self) {
    event_id top = self->at[0].event;
    heap_entry last = self->at[--self->count];
    int64_t hole = 0;
    for (int64_t child = 1; child < self->count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < self->count && earlier(self->at[child + 1], self->at[child]);
        if (!earlier(self->at[child], last))
            break;
        self->at[hole] = self->at[child];
    }
    self->at[hole] = last;
    return top;
}

static weir_id stream_of(const weir_machine *machine, const weir_replay_event *event) {
    return machine->plan->tasks.at[event->task].stream;
}

void weir_event_apply(weir_machine *machine, const weir_replay_event *event) {
    if (event->ends)
        weir_machine_end(machine, event->task);
    else
        weir_machine_begin(machine, stream_of(machine, event));
}

void weir_event_undo(weir_machine *machine, const weir_replay_event *event) {
    if (event->ends)
        weir_machine_undo_end(machine, event->task);
    else
        weir_machine_undo_begin(machine, stream_of(machine, event));
}

static weir_replay_event event_at(const orderer *self, event_id id) {
    weir_replay_event event = self->firings->at[id / 2];
    event.ends = id % 2;
    return event;
}

static void push_event(const orderer *self, heap *onto, event_id id) {
    weir_replay_event event = event_at(self, id);
    heap_push(onto, (heap_entry){event.ends ? event.end_ns : event.start_ns, id});
}

static bool follows_in_stream(const orderer *self, int32_t firing) {
    const weir_replay_event *at = self->firings->at;
    return firing > 0 && firing < self->firings->count &&
           stream_of(self->machine, &at[firing]) == stream_of(self->machine, &at[firing - 1]);
}

static void take(orderer *self, event_id id, bool breaks_rule) {
    weir_replay_event event = event_at(self, id);
    event.breaks_rule = breaks_rule;
    self->out->at[self->out->count++] = event;
    self->events[id].happened = true;
    weir_event_apply(self->machine, &event);
    if (!event.ends && event.end_ns >= 0)
        push_event(self, &self->offered, id + 1);
    if (!event.ends && follows_in_stream(self, id / 2 + 1))
        push_event(self, &self->offered, id + 2);
    for (event_id parked = self->first_parked[event.task]; parked;
         parked = self->events[parked - 1].next_parked)
        push_event(self, &self->offered, parked - 1);
    self->first_parked[event.task] = 0;
}

static void consider(orderer *self, event_id id) {
    weir_replay_event event = event_at(self, id);
    weir_need need;
    if (event.ends
            ? weir_machine_can_end(self->machine, event.task, &need)
            : weir_machine_can_begin(self->machine, stream_of(self->machine, &event), &need)) {
        take(self, id, false);
        return;
    }
    if (!self->events[id].was_refused)
        push_event(self, &self->refused, id);
    self->events[id].was_refused = true;
    if (need.task != WEIR_NONE) {
        self->events[id].next_parked = self->first_parked[need.task];
        self->first_parked[need.task] = id + 1;
    }
}

weir_error *weir_order_events(weir_arena *arena, weir_machine *machine,
                              const weir_replay_events *firings, weir_replay_events *out) {
    if (firings->count > INT32_MAX / 2 - 1)
        return weir_fail(WEIR_LIMIT, "a step has too many firings to replay");
    int32_t most = 2 * firings->count;
    orderer self = {.machine = machine, .firings = firings, .out = out};
    *out = (weir_replay_events){0};
    WEIR_ALLOC(arena, out->at, most);
    WEIR_ALLOC(arena, self.offered.at, most);
    WEIR_ALLOC(arena, self.refused.at, most);
    WEIR_ALLOC(arena, self.events, most);
    WEIR_ALLOC(arena, self.first_parked, machine->plan->tasks.count);
    for (int32_t firing = 0; firing < firings->count; firing++)
        if (!follows_in_stream(&self, firing))
            push_event(&self, &self.offered, 2 * firing);
    while (self.offered.count || self.refused.count) {
        bool stuck = self.offered.count == 0;
        event_id id = heap_pop(stuck ? &self.refused : &self.offered);
        if (self.events[id].happened)
            continue;
        if (stuck)
            take(&self, id, true);
        else
            consider(&self, id);
    }
    return NULL;
}
