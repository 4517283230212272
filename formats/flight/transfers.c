// The two ends of a transfer have no number in common, so they are paired by their order.
#include <string.h>

#include "formats/flight/reader.h"

enum {
    SENDER,
    RECEIVER
};

typedef struct {
    weir_id group, parent;
    int32_t ranks[2];
    weir_ids rows[2];
} direction;

typedef struct {
    weir_flight_reader *reader;
    WEIR_VEC(direction) directions;
    weir_map ids;
    // For each group of the table, if it has two members: how many of its transfers each has
    // finished, or -1 if the two counts need not agree.
    int64_t (*finished)[2];
} pairer;

// The global rank of a member, or WEIR_NONE.
static int32_t member_at(const weir_flight_reader *reader, weir_id group, int32_t index) {
    const weir_ids *order = group < reader->orders.count ? &reader->orders.at[group]
                                                         : &reader->table.groups.at[group].members;
    return index < order->count ? order->at[index] : WEIR_NONE;
}

static weir_error *add_direction(pairer *self, const char *key, direction added) {
    weir_flight_reader *reader = self->reader;
    const weir_group *parent = &reader->table.groups.at[added.parent];
    weir_group group = {weir_arena_printf(reader->arena, "%d->%d in group %s", added.ranks[SENDER],
                                          added.ranks[RECEIVER], parent->name),
                        parent->description, WEIR_NONE, .transfer = true};
    WEIR_NEED(group.name);
    WEIR_ASSIGN(reader->arena, group.members, added.ranks, 2);
    weir_ids_sort(&group.members);
    added.group = reader->table.groups.count;
    WEIR_PUSH(reader->arena, reader->table.groups, group);
    WEIR_PUSH(&reader->scratch, self->directions, added);
    WEIR_NEED(key = weir_arena_strdup(&reader->scratch, key));
    return weir_map_put(&reader->scratch, &self->ids, key, self->directions.count - 1);
}

// A row whose peer cannot be told gets no group.
static weir_error *file_row(pairer *self, weir_id id) {
    weir_flight_reader *reader = self->reader;
    weir_collective *row = &reader->table.rows.at[id];
    const weir_row_origin *origin = &reader->origins.at[id];
    int32_t peer = member_at(reader, row->group, origin->peer);
    if (peer == WEIR_NONE || peer == row->rank ||
        member_at(reader, row->group, origin->own) != row->rank) {
        reader->table.ranks.at[row->rank].hides_transfers |= peer != row->rank;
        row->group = WEIR_NONE;
        return NULL;
    }
    int side = strcmp(row->request->type, WEIR_SEND) == 0 ? SENDER : RECEIVER;
    direction wanted = {.parent = row->group};
    wanted.ranks[side] = row->rank;
    wanted.ranks[!side] = peer;
    weir_label key =
        weir_label_printf("%d %d %d", row->group, wanted.ranks[SENDER], wanted.ranks[RECEIVER]);
    weir_id known = weir_map_get(&self->ids, key.chars);
    if (known < 0 || known >= self->directions.count) {
        known = self->directions.count;
        WEIR_TRY(add_direction(self, key.chars, wanted));
    }
    direction *found = &self->directions.at[known];
    WEIR_PUSH(&reader->scratch, found->rows[side], id);
    row->group = found->group;
    return NULL;
}

// Between two ranks that do not batch, each one's nth transfer meets one of the other's first n.
static weir_error *count_finished(pairer *self) {
    weir_flight_reader *reader = self->reader;
    const weir_collectives *table = &reader->table;
    bool *batches;
    WEIR_ALLOC(&reader->scratch, self->finished, table->groups.count);
    WEIR_ALLOC(&reader->scratch, batches, table->groups.count);
    for (weir_id id = table->rows.count - 1; id >= 0; id--) {
        const weir_collective *row = &table->rows.at[id];
        const weir_group *group = &table->groups.at[row->group];
        int64_t sequence = reader->origins.at[id].p2p_sequence;
        if (sequence < 0 || group->members.count != 2)
            continue;
        int64_t *finished = &self->finished[row->group][weir_group_member(group, row->rank)];
        bool unfinished = row->state < WEIR_PART_RETIRED;
        *finished = unfinished ? sequence - 1 : *finished ? *finished : sequence;
        batches[row->group] |= row->batched;
    }
    for (weir_id id = 0; id < table->groups.count; id++)
        if (batches[id] || table->groups.at[id].members.count != 2)
            self->finished[id][0] = self->finished[id][1] = -1;
    return NULL;
}

// How many of a side's rows come before the first that still waits.
static int32_t count_past(const pairer *self, const direction *each, int side) {
    const weir_flight_reader *reader = self->reader;
    int64_t by_peer = self->finished[each->parent][each->ranks[!side] > each->ranks[side]];
    const weir_ids *rows = &each->rows[side];
    int32_t past = 0;
    for (; past < rows->count; past++) {
        int64_t sequence = reader->origins.at[rows->at[past]].p2p_sequence;
        if (reader->table.rows.at[rows->at[past]].state < WEIR_PART_RETIRED &&
            (sequence < 0 || sequence > by_peer))
            break;
    }
    return past;
}

// Where the start of a history is lost, the first that wait on each side are taken for a pair.
static weir_error *number_rows(pairer *self, const direction *each) {
    weir_collectives *table = &self->reader->table;
    weir_group *group = &table->groups.at[each->group];
    int32_t past[2] = {0}, most = 0;
    for (int side = 0; side < 2; side++)
        group->pairs_inferred |= table->ranks.at[each->ranks[side]].extent != WEIR_HISTORY_WHOLE;
    for (int side = 0; side < 2 && group->pairs_inferred; side++) {
        past[side] = count_past(self, each, side);
        most = past[side] > most ? past[side] : most;
    }
    for (int side = 0; side < 2; side++)
        for (int32_t i = 0; i < each->rows[side].count; i++)
            table->rows.at[each->rows[side].at[i]].sequence = 1 + most - past[side] + i;
    WEIR_ALLOC(self->reader->arena, group->progress, 2);
    group->progress[0] = group->progress[1] = (weir_member_progress){most, most};
    return NULL;
}

weir_error *weir_flight_pair_transfers(weir_flight_reader *reader) {
    pairer self = {reader};
    WEIR_TRY(count_finished(&self));
    for (weir_id id = 0; id < reader->table.rows.count; id++)
        if (reader->origins.at[id].peer != WEIR_NONE)
            WEIR_TRY(file_row(&self, id));
    WEIR_EACH (const direction, each, self.directions)
        WEIR_TRY(number_rows(&self, each));
    return NULL;
}
