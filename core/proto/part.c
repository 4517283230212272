#include "core/proto/part.h"

#include "core/proto/convert.h"
#include "core/proto/files.h"

#define RUN_FIELDS 3

static weir_error *encode_meeting(weir_arena *arena, const weir_part_meeting *meeting,
                                  Weir__PartMeeting *out) {
    WEIR_SET_FIELD(out, origin, meeting->origin);
    WEIR_ALLOC(arena, out->runs, meeting->ranks.count * RUN_FIELDS);
    WEIR_EACH (const weir_rank_run, run, meeting->ranks) {
        out->runs[out->n_runs++] = run->first;
        out->runs[out->n_runs++] = run->stride;
        out->runs[out->n_runs++] = run->count;
    }
    return NULL;
}

weir_error *weir_part_encode(weir_arena *arena, const weir_part *part, weir_bytes *out) {
    weir_bytes graph;
    WEIR_TRY(weir_graph_encode(arena, part->plan->job, part->plan, WEIR_PROTO_BINARY, &graph));
    Weir__Part message = WEIR__PART__INIT;
    WEIR_SET_FIELD(&message, file, ((ProtobufCBinaryData){graph.size, (uint8_t *)graph.data}));
    WEIR_SET_FIELD(&message, meeting_count, part->meeting_count);
    message.tasks = part->tasks.at;
    message.n_tasks = (size_t)part->tasks.count;
    message.streams = part->streams.at;
    message.n_streams = (size_t)part->streams.count;
    WEIR_NEW_MESSAGES(arena, &message, meetings, &weir__part_meeting__descriptor,
                      part->meetings.count);
    for (int32_t i = 0; i < part->meetings.count; i++)
        WEIR_TRY(encode_meeting(arena, &part->meetings.at[i], message.meetings[i]));
    return weir_message_pack(arena, &message.base, out);
}

static weir_error *decode(weir_arena *scratch, weir_bytes bytes, const weir_op_set *ops,
                          weir_job **job, weir_part *out) {
    ProtobufCMessage *unpacked = NULL;
    WEIR_TRY(weir_message_unpack(scratch, &weir__part__descriptor, bytes, &(weir_read_params){0},
                                 &unpacked));
    const Weir__Part *message = (const Weir__Part *)unpacked;
    WEIR_TRY(weir_graph_decode_with((weir_bytes){message->file.data, message->file.len}, ops, job,
                                    &out->plan));
    if (!out->plan || message->n_tasks != (size_t)out->plan->tasks.count ||
        message->n_streams != (size_t)out->plan->streams.count ||
        message->n_meetings != (size_t)out->plan->meetings.count)
        return weir_fail(WEIR_BAD_FILE, "its lists do not agree");
    weir_arena *arena = &out->plan->arena;
    out->meeting_count = message->meeting_count;
    WEIR_ASSIGN(arena, out->tasks, message->tasks, message->n_tasks);
    WEIR_ASSIGN(arena, out->streams, message->streams, message->n_streams);
    for (size_t i = 0; i < message->n_meetings; i++) {
        const Weir__PartMeeting *sent = message->meetings[i];
        weir_part_meeting meeting = {.origin = sent->origin};
        for (size_t k = 0; k + RUN_FIELDS <= sent->n_runs; k += RUN_FIELDS)
            WEIR_PUSH(arena, meeting.ranks,
                      (weir_rank_run){sent->runs[k], sent->runs[k + 1], sent->runs[k + 2]});
        WEIR_PUSH(arena, out->meetings, meeting);
    }
    return NULL;
}

weir_error *weir_part_decode(weir_bytes bytes, const weir_op_set *ops, weir_job **job,
                             weir_part *out) {
    weir_arena scratch = {0};
    *out = (weir_part){0};
    weir_error *error = decode(&scratch, bytes, ops, job, out);
    weir_arena_free(&scratch);
    return weir_wrap(error, "this rank's part of the plan");
}
