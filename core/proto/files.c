#include "core/proto/files.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/limits.h"
#include "core/proto/convert.h"
#include "core/proto/lexer.h"

enum {
    FORMAT_VERSION = 1,
    NEARBY_BYTES = 24,
};

// Text shows the metas that it leaves out as comments.
static weir_label remark_on_meta(const ProtobufCMessage *message, const void *data) {
    const weir_job *job = data;
    const char *name = NULL;
    if (message->descriptor == &weir__value__descriptor) {
        const Weir__Value *value = (const Weir__Value *)message;
        name = value->dtype ? NULL : value->name;
    } else if (message->descriptor == &weir__register__descriptor) {
        const Weir__Register *reg = (const Weir__Register *)message;
        name = reg->dtype ? NULL : reg->value;
    }
    if (!name)
        return (weir_label){""};
    return weir_meta_label(&job->values.at[weir_job_find_value(job, name)].meta);
}

static weir_error *encode(weir_arena *arena, weir_encoder *encoder, const weir_plan *plan,
                          weir_proto_form form, weir_bytes *out) {
    Weir__File file = WEIR__FILE__INIT;
    file.format = "weir";
    WEIR_SET_FIELD(&file, version, FORMAT_VERSION);
    WEIR_TRY(weir_encode_job(encoder, &file.job));
    if (plan)
        WEIR_TRY(weir_encode_plan(encoder, plan, &file.plan));
    if (form == WEIR_PROTO_BINARY)
        return weir_message_pack(arena, &file.base, out);
    weir_print_params params = {
        .heading = plan ? "A Weir job and its plan" : "A Weir job",
        .remark = remark_on_meta,
        .data = encoder->job,
    };
    return weir_message_print(arena, &file.base, &params, out);
}

weir_error *weir_graph_encode(weir_arena *arena, const weir_job *job, const weir_plan *plan,
                              weir_proto_form form, weir_bytes *out) {
    weir_arena scratch = {0};
    weir_encoder encoder = {&scratch, job, .state_inferred = form == WEIR_PROTO_BINARY};
    weir_error *error = encode(arena, &encoder, plan, form, out);
    weir_arena_free(&scratch);
    return error;
}

static bool is_binary(weir_bytes start) {
    static const char marker[] = "\x0a\x04weir"; // field 1, of 4 bytes
    return start.size >= strlen(marker) && memcmp(start.data, marker, strlen(marker)) == 0;
}

static bool is_text(weir_bytes start) {
    weir_lexer lexer = weir_lexer_start(start);
    return weir_lexer_accept(&lexer, "format") && weir_lexer_accept(&lexer, ":") &&
           (weir_lexer_accept(&lexer, "\"weir\"") || weir_lexer_accept(&lexer, "'weir'"));
}

bool weir_graph_recognize(weir_bytes start) {
    return is_binary(start) || is_text(start);
}

bool weir_graph_resemble(weir_bytes start) {
    const uint8_t *field = memmem(start.data, start.size, "format", strlen("format"));
    size_t left = field ? start.size - (size_t)(field - start.data) : 0;
    return field &&
           memmem(field, left < NEARBY_BYTES ? left : NEARBY_BYTES, "weir", strlen("weir"));
}

static weir_error *read_as(weir_arena *arena, const ProtobufCMessageDescriptor *type,
                           weir_bytes bytes, const weir_read_params *params,
                           ProtobufCMessage **out) {
    return is_binary(bytes) ? weir_message_unpack(arena, type, bytes, params, out)
                            : weir_message_parse(arena, type, bytes, params, out);
}

static weir_error *check_version(int32_t version) {
    if (version > FORMAT_VERSION)
        return weir_fail(WEIR_UNSUPPORTED,
                         "it has format version %d, and this Weir reads up to version %d", version,
                         FORMAT_VERSION);
    if (version < 1)
        return weir_fail(WEIR_BAD_FILE, "it needs a format version, such as `version: %d`",
                         FORMAT_VERSION);
    return NULL;
}

// A newer file may not fit the schema, and then its version is the thing to report.
static weir_error *prefer_version_error(weir_arena *arena, weir_bytes bytes, weir_error *error) {
    ProtobufCMessage *message = NULL;
    weir_error_free(read_as(arena, &weir__preamble__descriptor, bytes,
                            &(weir_read_params){.skip_unknown = true}, &message));
    int32_t version = message ? ((const Weir__Preamble *)message)->version : 0;
    return version > FORMAT_VERSION ? weir_first_error(check_version(version), error) : error;
}

static weir_error *refuse_beginning(weir_bytes text) {
    weir_lexer lexer = weir_lexer_start(text);
    if (weir_lexer_accept(&lexer, "format"))
        weir_lexer_accept(&lexer, ":");
    return weir_fail(WEIR_BAD_FILE,
                     "line %" PRId64
                     ": it is not a job or a plan, which begin with format: \"weir\" "
                     "and whose comments begin with #; found %s",
                     lexer.token.line, weir_token_label(&lexer.token).chars);
}

static weir_error *decode(weir_decoder *decoder, weir_bytes bytes) {
    if (!weir_graph_recognize(bytes))
        return refuse_beginning(bytes);
    weir_read_params params = {
        .limits = {{&weir__node__descriptor, WEIR_MAX_OPS, "ops"},
                   {&weir__task__descriptor, WEIR_MAX_TASKS, "tasks"}},
        .lines = &decoder->lines,
    };
    ProtobufCMessage *message = NULL;
    weir_error *error =
        read_as(decoder->scratch, &weir__file__descriptor, bytes, &params, &message);
    if (error)
        return prefer_version_error(decoder->scratch, bytes, error);
    const Weir__File *file = (const Weir__File *)message;
    WEIR_TRY(check_version(file->version));
    if (!file->job)
        return weir_fail(WEIR_BAD_FILE, "it holds no job");
    error = weir_decode_job(decoder, file->job);
    if (!error && file->plan)
        error = weir_decode_plan(decoder, file->plan);
    return weir_error_as(error, WEIR_BAD_FILE);
}

weir_error *weir_graph_decode(weir_bytes bytes, weir_job **job, weir_plan **plan) {
    return weir_graph_decode_with(bytes, NULL, job, plan);
}

weir_error *weir_graph_decode_with(weir_bytes bytes, const weir_op_set *ops, weir_job **job,
                                   weir_plan **plan) {
    weir_arena scratch = {0};
    weir_decoder decoder = {&scratch, .ops = ops};
    weir_error *error = decode(&decoder, bytes);
    weir_arena_free(&scratch);
    if (error) {
        weir_plan_destroy(decoder.plan);
        weir_job_destroy(decoder.job);
    }
    *job = error ? NULL : decoder.job;
    *plan = error ? NULL : decoder.plan;
    return error;
}
