// The stages of reading a set of dumps, in order, and what they share.
#ifndef WEIR_FORMATS_FLIGHT_READER_H
#define WEIR_FORMATS_FLIGHT_READER_H

#include "formats/pickle/pickle.h"
#include "store/requests.h"

typedef struct {
    const char *path;
    int32_t rank;
} weir_dump_file;

typedef WEIR_VEC(weir_dump_file) weir_dump_files;

// files.c: one for each rank that has any, by rank.
WEIR_MUST_USE weir_error *weir_dump_files_find(weir_arena *arena, const char *path,
                                               weir_dump_files *out);

// json.c: as weir_pickle_read, but nothing is left of a text that is cut off.
WEIR_MUST_USE weir_error *weir_json_read(weir_arena *arena, weir_bytes bytes, weir_datum *out,
                                         bool *cut_off);

// An item of `pg_status`. Its numbers are -1 for none, and may count transfers.
typedef struct {
    int64_t pg_id, enqueued, completed;
    bool claimed; // an entry says which group it is about
} weir_dump_status;

typedef WEIR_VEC(weir_dump_status) weir_dump_statuses; // by ascending id

// A group as one rank's entries show it.
typedef struct {
    int32_t rank;
    const char *name, *description;
    weir_id group; // of the table; WEIR_NONE while `pg_config` has not given it
    int64_t pg_id;
    int64_t last_sequence; // as recorded
    int64_t spent;         // collective numbers that went to transfers
    bool has_transfers;
} weir_group_use;

// What a row needs until its group is known.
typedef struct {
    weir_id use;
    int32_t own, peer;    // of a transfer, within its group; otherwise WEIR_NONE
    int64_t p2p_sequence; // counts the rank's transfers in the group, whoever the peer
} weir_row_origin;

typedef struct {
    weir_arena *arena; // becomes the trace's
    weir_arena scratch;
    weir_request_pool pool;
    weir_collectives table;
    WEIR_VEC(weir_row_origin) origins; // for each row
    WEIR_VEC(weir_group_use) uses;
    WEIR_VEC(weir_dump_statuses) statuses; // for each rank up to the last that has a file
    weir_map configured;                   // the table's groups, by name and members
    WEIR_VEC(weir_ids) orders;             // for each of those: its members as it numbers them
    int32_t world_size;                    // as far as known
    bool gloo;
} weir_flight_reader;

// dump.c: adds a rank's rows and its history. `scratch` holds the dump, of `size` bytes.
WEIR_MUST_USE weir_error *weir_dump_read(weir_flight_reader *reader, weir_arena *scratch,
                                         int32_t rank, weir_datum dump, size_t size, bool cut_off);
weir_dump_status *weir_dump_status_of(const weir_flight_reader *reader, int32_t rank,
                                      int64_t pg_id);

// groups.c: gives every row its group, every group its members, and the table all its ranks.
WEIR_MUST_USE weir_error *weir_flight_resolve_groups(weir_flight_reader *reader);
// transfers.c: moves sends and receives into a group for each direction, and pairs them.
WEIR_MUST_USE weir_error *weir_flight_pair_transfers(weir_flight_reader *reader);

// calls.c: turns what an entry says of its call into the pool's objects.
#define WEIR_CACHED_STACKS 256

typedef struct {
    weir_data frames;
    const weir_stack *stack;
} weir_cached_stack;

// Set the first two members and zero the rest, for each dump. Free the texts at the end.
typedef struct {
    weir_request_pool *pool;
    int64_t budget; // shared items make a pickle stand for more than its size; this bounds the work
    weir_text inputs, outputs, dtypes;
    weir_cached_stack cache[WEIR_CACHED_STACKS];
} weir_call_reader;

WEIR_MUST_USE weir_error *weir_call_spend(weir_call_reader *self, size_t work);
// Weir's name for an operation, such as "all_gather" for "_all_gather_base".
const char *weir_call_type(const char *operation);
// The tensors are those of all the entries together.
WEIR_MUST_USE weir_error *weir_call_request(weir_call_reader *self, const char *type,
                                            weir_data entries, bool outputs_trusted,
                                            const weir_request **out);
// `out` is NULL if there are no frames.
WEIR_MUST_USE weir_error *weir_call_stack(weir_call_reader *self, weir_arena *scratch,
                                          weir_datum entry, const weir_stack **out);

#endif
