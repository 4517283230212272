// Counts the messages of a text without keeping any, so that one past a limit is refused before
// its memory is taken. Mistakes of syntax are left for the reader to report.
#include <inttypes.h>

#include "core/base/limits.h"
#include "core/proto/fields.h"
#include "core/proto/lexer.h"

// Every message opens with one of two characters.
static bool may_pass_a_limit(weir_bytes text, const weir_read_params *params) {
    int64_t openers = 0;
    for (size_t i = 0; i < text.size; i++)
        openers += text.data[i] == '{' || text.data[i] == '<';
    for (int32_t i = 0; i < WEIR_MAX_MESSAGE_LIMITS && params->limits[i].type; i++)
        if (openers > params->limits[i].most)
            return true;
    return false;
}

static const ProtobufCMessageDescriptor *type_of_field(const ProtobufCMessageDescriptor *owner,
                                                       const weir_token *name) {
    const weir_field *field = owner && name->chars ? weir_field_named(owner, name) : NULL;
    return field && field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
}

weir_error *weir_text_check_counts(const ProtobufCMessageDescriptor *type, weir_bytes text,
                                   const weir_read_params *params) {
    if (!may_pass_a_limit(text, params))
        return NULL;
    struct {
        const ProtobufCMessageDescriptor *type;
        weir_token last_word;
    } open[WEIR_MAX_NESTING + 1] = {{type}};
    weir_tally tally = {params};
    int32_t depth = 0;
    for (weir_lexer lexer = weir_lexer_start(text); lexer.token.kind != WEIR_TOKEN_END;
         weir_lexer_advance(&lexer)) {
        char first = lexer.token.chars[0];
        if (lexer.token.kind == WEIR_TOKEN_WORD) {
            open[depth].last_word = lexer.token;
        } else if (first == '{' || first == '<') {
            type = type_of_field(open[depth].type, &open[depth].last_word);
            WEIR_TRY(weir_wrap(weir_tally_message(&tally, type, ++depth), "line %" PRId64,
                               lexer.token.line));
            open[depth].type = type;
        } else if ((first == '}' || first == '>') && depth > 0) {
            depth--;
        }
    }
    return NULL;
}
