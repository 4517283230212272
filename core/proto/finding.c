#include "core/proto/convert.h"
#include "core/proto/files.h"

static void encode_wait(const weir_wait *wait, Weir__Wait *out) {
    out->graph = (char *)wait->graph;
    out->text = (char *)wait->text;
    WEIR_CHANGE_FIELD(out, rank, wait->rank);
    WEIR_CHANGE_FIELD(out, task, wait->task);
    WEIR_CHANGE_FIELD(out, register_, wait->reg);
    WEIR_CHANGE_FIELD(out, awaited, wait->awaited);
    WEIR_CHANGE_FIELD(out, step, wait->step);
}

weir_error *weir_finding_encode(weir_arena *arena, const weir_finding *finding, weir_bytes *out) {
    Weir__Finding message = WEIR__FINDING__INIT;
    message.kind = (char *)finding->kind;
    message.summary = (char *)finding->summary;
    message.graph = (char *)finding->graph;
    message.op = (char *)finding->op;
    message.tensor = (char *)finding->tensor;
    message.source = (char *)finding->source;
    message.expected = (char *)finding->expected;
    message.actual = (char *)finding->actual;
    message.group = (char *)finding->group;
    message.fix = (char *)finding->fix;
    WEIR_CHANGE_FIELD(&message, warning, finding->warning);
    WEIR_CHANGE_FIELD(&message, step, finding->step);
    WEIR_CHANGE_FIELD(&message, sequence, finding->sequence);
    message.culprit_ranks = finding->culprit_ranks.at;
    message.n_culprit_ranks = (size_t)finding->culprit_ranks.count;
    message.consequence = (char **)finding->consequences.at;
    message.n_consequence = (size_t)finding->consequences.count;
    WEIR_NEW_MESSAGES(arena, &message, wait, &weir__wait__descriptor, finding->waits.count);
    for (int32_t i = 0; i < finding->waits.count; i++)
        encode_wait(&finding->waits.at[i], message.wait[i]);
    return weir_message_pack(arena, &message.base, out);
}

weir_error *weir_finding_decode(weir_arena *arena, weir_bytes bytes, weir_finding *out) {
    ProtobufCMessage *base = NULL;
    WEIR_TRY(weir_message_unpack(arena, &weir__finding__descriptor, bytes, &(weir_read_params){0},
                                 &base));
    const Weir__Finding *message = (const Weir__Finding *)base;
    if (!message->kind || !message->summary)
        return weir_fail(WEIR_BAD_FILE, "a finding lacks its kind or its summary");
    *out = (weir_finding){
        .kind = message->kind,
        .summary = message->summary,
        .warning = message->warning,
        .culprit_ranks = {message->culprit_ranks, (int32_t)message->n_culprit_ranks},
        .step = message->step,
        .graph = message->graph,
        .op = message->op,
        .tensor = message->tensor,
        .source = message->source,
        .expected = message->expected,
        .actual = message->actual,
        .group = message->group,
        .sequence = message->sequence,
        .fix = message->fix,
        .consequences = {(const char **)message->consequence, (int32_t)message->n_consequence},
    };
    for (size_t i = 0; i < message->n_wait; i++) {
        const Weir__Wait *wait = message->wait[i];
        WEIR_PUSH(arena, out->waits,
                  (weir_wait){wait->graph, wait->rank, wait->task, wait->register_, wait->awaited,
                              wait->step, wait->text ? wait->text : ""});
    }
    return NULL;
}
