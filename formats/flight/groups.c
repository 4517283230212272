// NCCL lists each group's members. Gloo does not, so there they are the ranks that used the group.
#include <string.h>

#include "core/base/limits.h"
#include "formats/flight/reader.h"

#define WORLD_GROUP "0"

static bool lacks_history(const weir_rank_history *history) {
    return history->extent >= WEIR_HISTORY_CUT_OFF;
}

// A rank that did not list a group may be in the list of another. Returns through `namesakes` the
// next group of the same name for each.
static weir_error *link_namesakes(weir_flight_reader *reader, weir_map *first,
                                  weir_id **namesakes) {
    const weir_collectives *table = &reader->table;
    WEIR_ALLOC(&reader->scratch, *namesakes, table->groups.count);
    for (weir_id id = table->groups.count - 1; id >= 0; id--) {
        (*namesakes)[id] = weir_map_get(first, table->groups.at[id].name);
        WEIR_TRY(weir_map_put(&reader->scratch, first, table->groups.at[id].name, id));
    }
    return NULL;
}

static weir_error *resolve_uses(weir_flight_reader *reader) {
    weir_collectives *table = &reader->table;
    weir_map listed = {0}, inferred = {0};
    weir_id *namesakes;
    int32_t listed_count = table->groups.count;
    WEIR_TRY(link_namesakes(reader, &listed, &namesakes));
    WEIR_EACH (weir_group_use, use, reader->uses) {
        for (weir_id id = weir_map_get(&listed, use->name);
             id != WEIR_NONE && use->group == WEIR_NONE; id = namesakes[id])
            if (weir_group_member(&table->groups.at[id], use->rank) != WEIR_NONE)
                use->group = id;
        if (use->group != WEIR_NONE)
            continue;
        if ((use->group = weir_map_get(&inferred, use->name)) == WEIR_NONE) {
            use->group = table->groups.count;
            WEIR_PUSH(
                reader->arena, table->groups,
                (weir_group){use->name, use->description, WEIR_NONE, .members_inferred = true});
            WEIR_TRY(weir_map_put(&reader->scratch, &inferred, use->name, use->group));
        }
        WEIR_PUSH(reader->arena, table->groups.at[use->group].members, use->rank);
    }
    // Groups that share a name are told apart by their first members.
    for (weir_id id = 0; id < listed_count; id++) {
        weir_group *group = &table->groups.at[id];
        if (namesakes[weir_map_get(&listed, group->name)] != WEIR_NONE)
            WEIR_NEED(group->name = weir_arena_printf(reader->arena, "%s/%d", group->name,
                                                      group->members.at[0]));
    }
    return NULL;
}

// Once a rank is in a sub-group, gloo no longer says how large the world is, so the loss of the
// last ranks' dumps shows only as ranks that seem to be alone in a group while others are not.
static weir_error *has_lone_ranks(weir_flight_reader *reader, bool *out) {
    const weir_collectives *table = &reader->table;
    bool *alone, waits = false, waits_alone = false;
    WEIR_ALLOC(&reader->scratch, alone, table->ranks.count);
    int32_t lone_ranks = 0;
    WEIR_EACH (const weir_collective, row, table->rows) {
        const weir_group *group = &table->groups.at[row->group];
        bool lone = group->members_inferred && group->members.count == 1 &&
                    strcmp(group->name, WORLD_GROUP) != 0;
        lone_ranks += lone && !alone[row->rank];
        alone[row->rank] |= lone;
        waits |= row->state < WEIR_PART_RETIRED;
        // At its first call there, the others may just not have come yet.
        waits_alone |= lone && row->state < WEIR_PART_RETIRED && row->sequence > 1;
        lone_ranks -= lone && row->sequence == 1 && row->state < WEIR_PART_RETIRED;
    }
    *out = waits_alone || (waits && lone_ranks > 0 && lone_ranks < table->ranks.count);
    WEIR_EACH (const weir_rank_history, history, table->ranks)
        *out &= !lacks_history(history);
    return NULL;
}

static weir_error *complete_world(weir_flight_reader *reader) {
    weir_collectives *table = &reader->table;
    bool last_is_lost = false;
    if (reader->world_size == 0 && table->ranks.count < WEIR_MAX_RANKS)
        WEIR_TRY(has_lone_ranks(reader, &last_is_lost));
    int32_t size = last_is_lost ? table->ranks.count + 1 : reader->world_size;
    while (table->ranks.count < size)
        WEIR_PUSH(reader->arena, table->ranks, (weir_rank_history){.extent = WEIR_HISTORY_MISSING});
    WEIR_EACH (weir_group, group, table->groups) {
        if (!group->members_inferred || strcmp(group->name, WORLD_GROUP) != 0)
            continue;
        group->members_inferred = false;
        group->members.count = 0;
        for (int32_t rank = 0; rank < table->ranks.count; rank++)
            WEIR_PUSH(reader->arena, group->members, rank);
    }
    return NULL;
}

typedef struct {
    int64_t pg_id; // that its users agree on; -1 if they do not
    int64_t last;  // sequence number of any row
    bool used, has_transfers;
} group_facts;

// In a group with transfers the numbers may be theirs. So they may if they are past every row,
// which no member can be while another has one unfinished.
static void apply_status(const weir_flight_reader *reader, const weir_dump_status *status,
                         const group_facts *facts, int32_t rank, weir_member_progress *out) {
    const weir_rank_history *history = &reader->table.ranks.at[rank];
    if (!status || facts->has_transfers || status->completed > facts->last ||
        status->completed > status->enqueued)
        return;
    if (lacks_history(history) && !history->hides_transfers)
        out->entered = status->enqueued;
    // Gloo counts failures as completed.
    if (!reader->gloo && history->extent != WEIR_HISTORY_WHOLE) {
        out->finished = status->completed;
        out->entered = out->entered > out->finished ? out->entered : out->finished;
    }
}

static weir_error *gather_facts(weir_flight_reader *reader, group_facts **out) {
    const weir_collectives *table = &reader->table;
    WEIR_ALLOC(&reader->scratch, *out, table->groups.count);
    WEIR_EACH (const weir_group_use, use, reader->uses) {
        group_facts *facts = &(*out)[use->group];
        facts->pg_id = !facts->used || facts->pg_id == use->pg_id ? use->pg_id : -1;
        facts->used = true;
        facts->has_transfers |= use->has_transfers;
    }
    for (weir_id id = 0; id < table->rows.count; id++) {
        const weir_collective *row = &table->rows.at[id];
        group_facts *facts = &(*out)[row->group];
        if (reader->origins.at[id].peer == WEIR_NONE && row->sequence > facts->last)
            facts->last = row->sequence;
    }
    return NULL;
}

// `pg_status` tells "finished" from "never called" where entries are left out. Only an entry links
// it to a group; a rank with none is taken to number its groups as the other members do.
static weir_error *add_progress(weir_flight_reader *reader) {
    weir_collectives *table = &reader->table;
    group_facts *facts;
    WEIR_TRY(gather_facts(reader, &facts));
    for (weir_id id = 0; id < table->groups.count; id++) {
        weir_group *group = &table->groups.at[id];
        if (!facts[id].used)
            continue;
        WEIR_ALLOC(reader->arena, group->progress, group->members.count);
        for (int32_t i = 0; i < group->members.count; i++) {
            int32_t rank = group->members.at[i];
            const weir_dump_status *status = weir_dump_status_of(reader, rank, facts[id].pg_id);
            group->progress[i] = (weir_member_progress){-1, -1};
            if (status && !status->claimed)
                apply_status(reader, status, &facts[id], rank, &group->progress[i]);
        }
    }
    WEIR_EACH (const weir_group_use, use, reader->uses) {
        weir_group *group = &table->groups.at[use->group];
        weir_member_progress *progress = &group->progress[weir_group_member(group, use->rank)];
        *progress = (weir_member_progress){-1, -1};
        apply_status(reader, weir_dump_status_of(reader, use->rank, use->pg_id), &facts[use->group],
                     use->rank, progress);
    }
    return NULL;
}

weir_error *weir_flight_resolve_groups(weir_flight_reader *reader) {
    weir_collectives *table = &reader->table;
    WEIR_TRY(resolve_uses(reader));
    for (weir_id id = 0; id < table->rows.count; id++)
        table->rows.at[id].group = reader->uses.at[reader->origins.at[id].use].group;
    WEIR_TRY(complete_world(reader));
    return add_progress(reader);
}
