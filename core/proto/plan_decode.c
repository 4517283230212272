// Turns a plan's names into ids. Whether the structure is sound is for weir_plan_link to say.
#include <string.h>

#include "core/base/limits.h"
#include "core/proto/convert.h"

typedef struct {
    weir_map registers, tasks;
} rank_names;

typedef struct {
    weir_decoder *decoder;
    weir_plan *plan;
    rank_names *ranks;
    weir_map meetings;
} plan_reader;

static weir_error *names_of_rank(const plan_reader *r, int32_t rank, rank_names **out) {
    if (rank < 0 || rank >= r->plan->rank_count)
        return weir_fail(WEIR_BAD_FILE, "there is no rank %d in a plan whose rank_count is %d",
                         rank, r->plan->rank_count);
    *out = &r->ranks[rank];
    return NULL;
}

static const char *task_kind_word(int32_t number) {
    return weir_task_kind_name((weir_task_kind)number);
}

static const char *register_kind_word(int32_t number) {
    return weir_register_kind_name((weir_register_kind)number);
}

static const char *layout_word(int32_t number) {
    return weir_layout_name((weir_layout)number);
}

static weir_error *choose(const char *what, const char *word, const char *(*word_of)(int32_t),
                          int32_t count, int32_t *out) {
    for (*out = 0; *out < count; (*out)++)
        if (strcmp(word, word_of(*out)) == 0)
            return NULL;
    weir_text words = {0};
    for (int32_t i = 0; i < count; i++)
        weir_text_printf(&words, "%s%s", i ? ", " : "; the choices are ", word_of(i));
    weir_error *error = weir_fail(WEIR_BAD_FILE, "there is no %s `%s`%s", what, word,
                                  words.chars ? words.chars : "");
    weir_text_free(&words);
    return error;
}

static weir_error *decode_contents(const plan_reader *r, const Weir__Register *message,
                                   weir_register *reg) {
    const weir_job *job = r->plan->job;
    if (message->value) {
        WEIR_TRY(weir_resolve(&job->value_ids, "value", message->value, &reg->value));
        const weir_value *value = &job->values.at[reg->value];
        reg->meta = value->meta;
        reg->placement = value->placement;
        reg->sbp = value->sbp;
    }
    if (WEIR_STATES_META(message))
        WEIR_TRY(WEIR_DECODE_META(message, &reg->meta));
    if (message->placement)
        WEIR_TRY(weir_resolve(&r->decoder->placement_ids, "placement", message->placement,
                              &reg->placement));
    if (message->sbp)
        WEIR_TRY(weir_sbp_parse(message->sbp, &reg->sbp));
    int32_t layout = WEIR_LAYOUT_PLAIN;
    if (message->layout)
        WEIR_TRY(choose("layout", message->layout, layout_word, WEIR_LAYOUT_COUNT, &layout));
    reg->layout = (weir_layout)layout;
    return NULL;
}

static weir_error *decode_register(plan_reader *r, const Weir__Register *message) {
    weir_plan *plan = r->plan;
    rank_names *names = NULL;
    int32_t kind = 0;
    WEIR_TRY(names_of_rank(r, message->rank, &names));
    WEIR_TRY(weir_define(r->decoder->scratch, &names->registers, "register", message->name,
                         plan->registers.count));
    WEIR_TRY(choose("kind", message->kind, register_kind_word, WEIR_REGISTER_KIND_COUNT, &kind));
    weir_register reg = {
        .kind = (weir_register_kind)kind,
        .rank = message->rank,
        .slots = message->slots,
        .filled = message->filled,
        .value = WEIR_NONE,
        .offset = message->offset,
        .grain = message->grain,
    };
    WEIR_NEED(reg.name = weir_arena_strdup(&plan->arena, message->name));
    WEIR_TRY(decode_contents(r, message, &reg));
    WEIR_PUSH(&plan->arena, plan->registers, reg);
    return NULL;
}

static weir_error *decode_meeting(plan_reader *r, const Weir__Meeting *message) {
    weir_plan *plan = r->plan;
    WEIR_TRY(weir_define(r->decoder->scratch, &r->meetings, "meeting", message->name,
                         plan->meetings.count));
    weir_meeting meeting = {0};
    WEIR_TRY(weir_decode_meta("?", message->shape, message->n_shape, false, &meeting.part.meta));
    if (message->n_start != message->n_shape)
        return weir_fail(WEIR_BAD_FILE, "a meeting's start and shape differ in length");
    for (size_t axis = 0; axis < message->n_start; axis++) {
        meeting.part.start[axis] = message->start[axis];
        if (message->start[axis] < 0 || message->start[axis] > WEIR_MAX_TENSOR_BYTES)
            return weir_fail(WEIR_BAD_FILE, "a meeting's start is out of range");
    }
    WEIR_NEED(meeting.name = weir_arena_strdup(&plan->arena, message->name));
    WEIR_NEED(meeting.type = weir_arena_strdup(&plan->arena, message->type));
    WEIR_PUSH(&plan->arena, plan->meetings, meeting);
    return NULL;
}

static weir_error *decode_edges(weir_arena *arena, const rank_names *names,
                                Weir__Edge *const *messages, size_t count, weir_edges *out) {
    for (size_t i = 0; i < count; i++) {
        weir_edge edge = {.tokens = messages[i]->tokens};
        WEIR_TRY(weir_resolve(&names->registers, "register", messages[i]->register_, &edge.reg));
        WEIR_PUSH(arena, *out, edge);
    }
    return NULL;
}

static weir_error *decode_task(plan_reader *r, const Weir__Task *message) {
    weir_plan *plan = r->plan;
    weir_arena *arena = &plan->arena;
    rank_names *names = NULL;
    int32_t kind = 0;
    WEIR_TRY(names_of_rank(r, message->rank, &names));
    WEIR_TRY(
        weir_define(r->decoder->scratch, &names->tasks, "task", message->name, plan->tasks.count));
    WEIR_TRY(choose("kind", message->kind, task_kind_word, WEIR_TASK_KIND_COUNT, &kind));
    weir_task task = {
        .kind = (weir_task_kind)kind,
        .rank = message->rank,
        .meeting = WEIR_NONE,
        .overlaps = message->overlaps,
    };
    WEIR_NEED(task.name = weir_arena_strdup(arena, message->name));
    if (message->meeting)
        WEIR_TRY(weir_resolve(&r->meetings, "meeting", message->meeting, &task.meeting));
    for (size_t i = 0; i < message->n_node; i++) {
        weir_id node = WEIR_NONE;
        WEIR_TRY(weir_resolve(&plan->job->node_ids, "node", message->node[i], &node));
        WEIR_PUSH(arena, task.nodes, node);
    }
    WEIR_TRY(decode_edges(arena, names, message->input, message->n_input, &task.inputs));
    WEIR_TRY(decode_edges(arena, names, message->output, message->n_output, &task.outputs));
    WEIR_PUSH(arena, plan->tasks, task);
    return NULL;
}

static weir_error *decode_stream(plan_reader *r, const Weir__Stream *message,
                                 const ProtobufCMessage **culprit) {
    weir_plan *plan = r->plan;
    rank_names *names = NULL;
    WEIR_TRY(names_of_rank(r, message->rank, &names));
    if (!message->name)
        return weir_fail(WEIR_BAD_FILE, "a stream needs a name");
    weir_stream stream = {.rank = message->rank, .workspace_bytes = message->workspace_bytes};
    WEIR_NEED(stream.name = weir_arena_strdup(&plan->arena, message->name));
    for (size_t i = 0; i < message->n_fire; i++) {
        *culprit = &message->fire[i]->base;
        weir_firing firing = {.micro_batch = message->fire[i]->micro_batch};
        WEIR_TRY(weir_resolve(&names->tasks, "task", message->fire[i]->task, &firing.task));
        WEIR_PUSH(&plan->arena, stream.firings, firing);
    }
    WEIR_PUSH(&plan->arena, plan->streams, stream);
    return NULL;
}

static weir_error *within(weir_error *error, const char *what, const char *name, int32_t rank) {
    return error && name ? weir_wrap(error, "%s `%s` of rank %d", what, name, rank) : error;
}

// Leaves `culprit` at the message that an error is about.
static weir_error *decode_parts(weir_decoder *decoder, const Weir__Plan *message,
                                const ProtobufCMessage **culprit) {
    const weir_job *job = decoder->job;
    const char *device = message->device ? message->device : job->placements.at[WEIR_SELF].device;
    WEIR_TRY(weir_plan_create(job, device, message->rank_count, &decoder->plan));
    plan_reader r = {decoder, decoder->plan};
    WEIR_ALLOC(decoder->scratch, r.ranks, message->rank_count);
    for (size_t i = 0; i < message->n_register_; i++) {
        const Weir__Register *reg = message->register_[i];
        *culprit = &reg->base;
        WEIR_TRY(within(decode_register(&r, reg), "register", reg->name, reg->rank));
    }
    for (size_t i = 0; i < message->n_meeting; i++) {
        *culprit = &message->meeting[i]->base;
        WEIR_TRY(decode_meeting(&r, message->meeting[i]));
    }
    for (size_t i = 0; i < message->n_task; i++) {
        const Weir__Task *task = message->task[i];
        *culprit = &task->base;
        WEIR_TRY(within(decode_task(&r, task), "task", task->name, task->rank));
    }
    for (size_t i = 0; i < message->n_stream; i++) {
        const Weir__Stream *stream = message->stream[i];
        *culprit = &stream->base;
        WEIR_TRY(within(decode_stream(&r, stream, culprit), "stream", stream->name, stream->rank));
    }
    return NULL;
}

weir_error *weir_decode_plan(weir_decoder *decoder, const Weir__Plan *message) {
    const ProtobufCMessage *culprit = &message->base;
    weir_error *error = decode_parts(decoder, message, &culprit);
    WEIR_TRY(weir_message_blame(error, &decoder->lines, culprit));
    return weir_plan_link(decoder->plan);
}
