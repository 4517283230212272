// Turns one rank's dump into rows. Versions differ in their keys, so any may be missing.
#include <inttypes.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "formats/flight/reader.h"

// A dump may cost this many steps for each of its bytes.
#define WORK_PER_BYTE 512
// Sequence numbers and times are below this, so that they can be added.
#define NUMBER_END ((int64_t)1 << 62)

typedef struct {
    weir_flight_reader *reader;
    weir_arena *scratch;
    weir_call_reader calls;
    int32_t rank;
    weir_map configured, uses; // by name: the table's groups, and the reader's uses
    weir_data entries;
    bool whole;            // no entry was overwritten or left out
    bool only_active;      // no entry has completed
    bool sizes_all_to_all; // the version is 2.4 or later
} dump_reader;

// What decides how an entry joins its neighbours.
typedef struct {
    weir_datum all;
    const char *operation; // without the backend
    bool gloo, transfer;
    weir_id use;
    int64_t sequence, p2p_sequence;
} entry;

static int64_t number(weir_datum dict, const char *key) {
    int64_t value = weir_datum_int(weir_datum_get(dict, key), -1);
    return value >= 0 && value < NUMBER_END ? value : -1;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *description_of(weir_datum datum) {
    const char *text = weir_datum_text(datum, "");
    return strcmp(text, "undefined") == 0 ? "" : text;
}

// `ranks` is a text such as "[0, 2]", or in early versions a list.
static weir_error *read_members(dump_reader *self, weir_datum ranks, weir_ids *out) {
    weir_data list = weir_datum_items(ranks, WEIR_DATUM_LIST);
    const char *text = weir_datum_text(ranks, "");
    WEIR_TRY(weir_call_spend(&self->calls, strlen(text) + (size_t)list.count));
    for (int32_t i = 0; i < list.count || *(text += strcspn(text, "0123456789")); i++) {
        char *end = (char *)text;
        int64_t rank = i < list.count ? weir_datum_int(list.at[i], -1) : strtoll(text, &end, 10);
        text = end;
        if (rank < 0 || rank >= WEIR_MAX_RANKS)
            return weir_fail(WEIR_LIMIT, "a group has the rank %" PRId64 ", and ranks are below %d",
                             rank, WEIR_MAX_RANKS);
        WEIR_PUSH(self->scratch, *out, (int32_t)rank);
        if (rank >= self->reader->world_size)
            self->reader->world_size = (int32_t)rank + 1;
    }
    return NULL;
}

// Groups that were split from one may share its name, so the members are part of the key.
static weir_error *read_config(dump_reader *self, const char *name, weir_datum config) {
    weir_flight_reader *reader = self->reader;
    const char *description = description_of(weir_datum_get(config, "desc"));
    weir_ids order = {0};
    WEIR_TRY(
        weir_call_spend(&self->calls, strlen(name) + strlen(description) +
                                          (size_t)weir_datum_items(config, WEIR_DATUM_DICT).count));
    WEIR_TRY(read_members(self, weir_datum_get(config, "ranks"), &order));
    bool is_member = false;
    uint64_t hash = 0;
    WEIR_EACH (const int32_t, rank, order) {
        is_member |= *rank == self->rank;
        hash = weir_hash_int(hash, *rank);
    }
    if (!*name || !is_member)
        return NULL;
    const char *key = weir_arena_printf(self->scratch, "%" PRIx64 " %s", hash, name);
    WEIR_NEED(key);
    weir_id id = weir_map_get(&reader->configured, key);
    if (id == WEIR_NONE) {
        weir_group group = {weir_arena_strdup(reader->arena, name),
                            weir_arena_strdup(reader->arena, description), WEIR_NONE};
        WEIR_NEED(group.name && group.description);
        WEIR_ASSIGN(reader->arena, group.members, order.at, order.count);
        weir_ids_sort(&group.members);
        WEIR_ASSIGN(&reader->scratch, order, order.at, order.count);
        WEIR_NEED(key = weir_arena_strdup(&reader->scratch, key));
        id = reader->table.groups.count;
        WEIR_PUSH(reader->arena, reader->table.groups, group);
        WEIR_PUSH(&reader->scratch, reader->orders, order);
        WEIR_TRY(weir_map_put(&reader->scratch, &reader->configured, key, id));
    }
    return weir_group_member(&reader->table.groups.at[id], self->rank) == WEIR_NONE
               ? NULL
               : weir_map_put(self->scratch, &self->configured, name, id);
}

static int compare_statuses(const void *a, const void *b) {
    int64_t x = ((const weir_dump_status *)a)->pg_id, y = ((const weir_dump_status *)b)->pg_id;
    return (x > y) - (x < y);
}

weir_dump_status *weir_dump_status_of(const weir_flight_reader *reader, int32_t rank,
                                      int64_t pg_id) {
    if (rank >= reader->statuses.count || reader->statuses.at[rank].count == 0)
        return NULL;
    const weir_dump_statuses *all = &reader->statuses.at[rank];
    return bsearch(&(weir_dump_status){pg_id}, all->at, (size_t)all->count, sizeof *all->at,
                   compare_statuses);
}

static weir_error *read_statuses(dump_reader *self, weir_data items) {
    weir_dump_statuses *all = &self->reader->statuses.at[self->rank];
    for (int32_t i = 0; i + 1 < items.count; i += 2) {
        weir_datum each = items.at[i + 1];
        WEIR_TRY(
            weir_call_spend(&self->calls, (size_t)weir_datum_items(each, WEIR_DATUM_DICT).count));
        weir_dump_status status = {weir_datum_int(items.at[i], -1),
                                   number(each, "last_enqueued_collective"),
                                   number(each, "last_completed_collective")};
        WEIR_PUSH(&self->reader->scratch, *all, status);
        self->whole &= self->entries.count > 0 || status.enqueued <= 0;
    }
    if (all->count)
        qsort(all->at, (size_t)all->count, sizeof *all->at, compare_statuses);
    return NULL;
}

static weir_error *find_use(dump_reader *self, weir_datum all, weir_id *out) {
    weir_flight_reader *reader = self->reader;
    weir_data pair = weir_datum_items(weir_datum_get(all, "process_group"), WEIR_DATUM_LIST);
    const char *name = pair.count > 0 ? weir_datum_text(pair.at[0], NULL) : NULL;
    const char *description = pair.count > 1 ? description_of(pair.at[1]) : "";
    weir_label id_as_name;
    if (!name) {
        id_as_name = weir_label_printf("%" PRId64, number(all, "pg_id"));
        name = id_as_name.chars;
    }
    WEIR_TRY(weir_call_spend(&self->calls, strlen(name) + strlen(description)));
    if ((*out = weir_map_get(&self->uses, name)) != WEIR_NONE)
        return NULL;
    weir_group_use use = {self->rank, weir_arena_strdup(reader->arena, name),
                          weir_arena_strdup(reader->arena, description),
                          weir_map_get(&self->configured, name), number(all, "pg_id")};
    WEIR_NEED(use.name && use.description);
    weir_dump_status *status = weir_dump_status_of(reader, self->rank, use.pg_id);
    if (status)
        status->claimed = true;
    *out = reader->uses.count;
    WEIR_PUSH(&reader->scratch, reader->uses, use);
    return weir_map_put(self->scratch, &self->uses, use.name, *out);
}

static weir_error *read_entry(dump_reader *self, int32_t index, entry *out) {
    weir_datum all = self->entries.at[index];
    const char *name = weir_datum_text(weir_datum_get(all, "profiling_name"), NULL);
    int64_t sequence = number(all, "collective_seq_id");
    sequence = sequence < 0 ? number(all, "seq_id") : sequence;
    if (!name || sequence < 0)
        return weir_fail(WEIR_BAD_FILE, "entry %d has no operation or no sequence number", index);
    WEIR_TRY(weir_call_spend(&self->calls, strlen(name)));
    const char *colon = strchr(name, ':');
    *out = (entry){all, colon ? colon + 1 : name, starts_with(name, "gloo:"), .sequence = sequence};
    out->transfer =
        starts_with(out->operation, WEIR_SEND) || starts_with(out->operation, WEIR_RECV);
    out->p2p_sequence = out->transfer ? number(all, "p2p_seq_id") : -1;
    return find_use(self, all, &out->use);
}

static const weir_dump_status *status_of(const dump_reader *self, const entry *each) {
    return weir_dump_status_of(self->reader, self->rank, self->reader->uses.at[each->use].pg_id);
}

static weir_part_state state_of(const dump_reader *self, const entry *each) {
    const char *state = weir_datum_text(weir_datum_get(each->all, "state"), "");
    if (strcmp(state, "completed") == 0)
        return WEIR_PART_COMPLETED;
    if (number(each->all, "retired") <= 0)
        return strcmp(state, "started") == 0 ? WEIR_PART_STARTED : WEIR_PART_SCHEDULED;
    // Some backends never say "completed".
    const weir_dump_status *status = status_of(self, each);
    return each->gloo || (status && !each->transfer && status->completed >= each->sequence &&
                          status->completed <= status->enqueued)
               ? WEIR_PART_RETIRED
               : WEIR_PART_FAILED;
}

// `tensors` are the entries that list them, and `last` is the one whose state counts.
static weir_error *add_row(dump_reader *self, const entry *first, const entry *last,
                           weir_data tensors, const char *type, weir_row_origin origin) {
    weir_flight_reader *reader = self->reader;
    int64_t done = number(last->all, "time_discovered_completed_ns");
    weir_collective row = {self->rank,
                           WEIR_NONE,
                           first->sequence - reader->uses.at[first->use].spent,
                           .state = state_of(self, last),
                           .step = -1,
                           .entered_ns = number(first->all, "time_created_ns"),
                           .done_ns = done > 0 ? done : -1,
                           .task = WEIR_NONE};
    bool outputs_trusted = self->sizes_all_to_all || strcmp(type, WEIR_ALL_TO_ALL) != 0;
    WEIR_TRY(weir_call_request(&self->calls, type, tensors, outputs_trusted, &row.request));
    WEIR_TRY(weir_call_stack(&self->calls, self->scratch, first->all, &row.stack));
    WEIR_PUSH(reader->arena, reader->table.rows, row);
    WEIR_PUSH(&reader->scratch, reader->origins, origin);
    return NULL;
}

static bool is_bare_end(const entry *each) {
    return strcmp(each->operation, "coalesced") == 0;
}

// A coalesced collective is several entries under one number, the last of which has the state.
static weir_error *read_collective(dump_reader *self, const entry *first, int32_t *index) {
    weir_data tensors = {&self->entries.at[*index], 1};
    entry last = *first, next;
    for (++*index; *index < self->entries.count; ++*index, tensors.count++, last = next) {
        if (number(self->entries.at[*index], "collective_seq_id") != first->sequence)
            break;
        WEIR_TRY(read_entry(self, *index, &next));
        if (next.use != first->use || next.transfer)
            break;
    }
    // Members that are overwritten leave nothing to compare.
    weir_datum sizes = weir_datum_get(last.all, "input_sizes");
    bool last_has_tensors = weir_datum_items(sizes, WEIR_DATUM_LIST).count > 0;
    const char *type = weir_call_type((is_bare_end(&last) ? first : &last)->operation);
    bool uneven = starts_with(type, "uneven");
    if (is_bare_end(first) || (tensors.at == self->entries.at && !self->whole &&
                               !self->only_active && (uneven || tensors.count > 1)))
        return NULL;
    if (tensors.count > 1 && last_has_tensors && strstr(last.operation, "coalesced"))
        tensors = (weir_data){&tensors.at[tensors.count - 1], 1};
    weir_group_use *use = &self->reader->uses.at[first->use];
    use->last_sequence = first->sequence;
    use->has_transfers |= number(first->all, "p2p_seq_id") > 0;
    if (first->gloo) {
        self->reader->gloo = true;
        if (number(first->all, "op_id") > first->sequence)
            self->reader->table.ranks.at[self->rank].hides_transfers = true;
    }
    WEIR_TRY(add_row(self, first, &last, tensors, type,
                     (weir_row_origin){first->use, WEIR_NONE, WEIR_NONE, -1}));
    // Members never change their state, so they stay when the end that completed is left out.
    if (self->only_active && strstr(last.operation, "_oop") && *index < self->entries.count)
        self->reader->table.rows.at[self->reader->table.rows.count - 1].state = WEIR_PART_COMPLETED;
    return NULL;
}

// Whether transfers with no end after them were a batch whose end completed and was left out.
static bool lost_its_end(const dump_reader *self, const entry *last, int32_t count, int32_t next) {
    bool at_end = next == self->entries.count;
    if (!self->only_active || (!at_end && number(self->entries.at[next], "record_id") ==
                                              number(last->all, "record_id") + 1))
        return false;
    const weir_dump_status *status = status_of(self, last);
    return (count > 1 && !at_end) ||
           (status && last->p2p_sequence >= 0 && status->completed >= last->p2p_sequence &&
            status->completed != last->sequence && status->completed <= status->enqueued);
}

// "send 0->3" and "recv 0<-3" name the own rank first.
static weir_row_origin transfer_origin(const entry *each) {
    const char *ranks = each->operation + strlen(WEIR_SEND);
    char *arrow;
    int64_t own = strtoll(ranks, &arrow, 10), peer = -1;
    if (arrow > ranks && (starts_with(arrow, "->") || starts_with(arrow, "<-")))
        peer = strtoll(arrow + 2, NULL, 10);
    bool named = own >= 0 && own < WEIR_MAX_RANKS && peer >= 0 && peer < WEIR_MAX_RANKS;
    return (weir_row_origin){each->use, named ? (int32_t)own : WEIR_MAX_RANKS,
                             named ? (int32_t)peer : WEIR_MAX_RANKS, each->p2p_sequence};
}

// A batch is an entry for each member and then a bare "coalesced", which alone changes its state.
static weir_error *read_transfers(dump_reader *self, const entry *first, int32_t *index) {
    weir_flight_reader *reader = self->reader;
    int32_t start = *index, end = start + 1;
    entry last = *first, next = *first;
    for (; end < self->entries.count; end++, last = next) {
        WEIR_TRY(read_entry(self, end, &next));
        if (next.use != first->use || !next.transfer || next.p2p_sequence != first->p2p_sequence ||
            (next.p2p_sequence < 0 && next.sequence != first->sequence))
            break;
    }
    bool closed = next.use == first->use && is_bare_end(&next);
    bool completed = !closed && lost_its_end(self, &last, end - start, end);
    for (int32_t i = start; i < end; i++) {
        entry member;
        WEIR_TRY(read_entry(self, i, &member));
        WEIR_TRY(add_row(self, &member, closed ? &next : &member,
                         (weir_data){&self->entries.at[i], 1},
                         starts_with(member.operation, WEIR_SEND) ? WEIR_SEND : WEIR_RECV,
                         transfer_origin(&member)));
        weir_collective *row = &reader->table.rows.at[reader->table.rows.count - 1];
        row->batched = i > start;
        row->state = completed ? WEIR_PART_COMPLETED : row->state;
    }
    // Early versions count transfers among the collectives, which only a whole history can undo.
    weir_group_use *use = &reader->uses.at[first->use];
    use->has_transfers = true;
    int64_t sequence = closed ? next.sequence : last.sequence;
    if (self->whole && sequence == use->last_sequence + 1) {
        use->spent++;
        use->last_sequence = sequence;
    }
    *index = end + closed;
    return NULL;
}

static weir_error *survey_entries(dump_reader *self) {
    self->whole = self->only_active = true;
    for (int32_t i = 0; i < self->entries.count; i++) {
        weir_datum each = self->entries.at[i];
        WEIR_TRY(weir_call_spend(&self->calls,
                                 8 * (size_t)weir_datum_items(each, WEIR_DATUM_DICT).count));
        int64_t record = self->whole ? number(each, "record_id") : -1;
        self->whole &= record < 0 || record == i;
        self->only_active =
            self->only_active &&
            strcmp(weir_datum_text(weir_datum_get(each, "state"), ""), "completed") != 0;
    }
    return NULL;
}

static weir_error *read_dump(dump_reader *self, weir_datum dump, bool cut_off) {
    char *dot;
    int64_t major = strtoll(weir_datum_text(weir_datum_get(dump, "version"), ""), &dot, 10);
    self->sizes_all_to_all = major > 2 || (major == 2 && *dot && strtoll(dot + 1, NULL, 10) >= 4);
    weir_datum entries = dump.kind == WEIR_DATUM_LIST ? dump : weir_datum_get(dump, "entries");
    if (!cut_off && entries.kind != WEIR_DATUM_LIST &&
        weir_datum_get(dump, "pg_config").kind != WEIR_DATUM_DICT)
        return weir_fail(WEIR_BAD_FILE, "it is no Flight Recorder dump: it has no `entries`");
    self->entries = weir_datum_items(entries, WEIR_DATUM_LIST);
    self->entries.count -= cut_off && self->entries.count > 0;
    WEIR_TRY(survey_entries(self));
    WEIR_TRY(
        read_statuses(self, weir_datum_items(weir_datum_get(dump, "pg_status"), WEIR_DATUM_DICT)));
    weir_data configs = weir_datum_items(weir_datum_get(dump, "pg_config"), WEIR_DATUM_DICT);
    for (int32_t i = 0; i + 1 < configs.count; i += 2)
        WEIR_TRY(read_config(self, weir_datum_text(configs.at[i], ""), configs.at[i + 1]));
    for (int32_t index = 0; index < self->entries.count;) {
        entry first;
        WEIR_TRY(read_entry(self, index, &first));
        WEIR_TRY(first.transfer ? read_transfers(self, &first, &index)
                                : read_collective(self, &first, &index));
    }
    self->reader->table.ranks.at[self->rank].extent = cut_off       ? WEIR_HISTORY_CUT_OFF
                                                      : self->whole ? WEIR_HISTORY_WHOLE
                                                                    : WEIR_HISTORY_RECENT;
    return NULL;
}

weir_error *weir_dump_read(weir_flight_reader *reader, weir_arena *scratch, int32_t rank,
                           weir_datum dump, size_t size, bool cut_off) {
    dump_reader self = {reader, scratch, {&reader->pool, WORK_PER_BYTE * (int64_t)size}, rank};
    weir_error *error = read_dump(&self, dump, cut_off);
    weir_text_free(&self.calls.inputs);
    weir_text_free(&self.calls.outputs);
    weir_text_free(&self.calls.dtypes);
    return error;
}
