// The tokens of protobuf's text form.
#ifndef WEIR_CORE_PROTO_LEXER_H
#define WEIR_CORE_PROTO_LEXER_H

#include "core/base/file.h"
#include "core/base/text.h"

typedef enum {
    WEIR_TOKEN_END,
    WEIR_TOKEN_WORD,     // a name or a number, with its sign
    WEIR_TOKEN_STRING,   // with its quotes and escapes
    WEIR_TOKEN_UNCLOSED, // a string that its line ends
    WEIR_TOKEN_SYMBOL,   // any other character
} weir_token_kind;

typedef struct {
    weir_token_kind kind;
    const char *chars;
    size_t length;
    int64_t line;
} weir_token;

typedef struct {
    weir_token token; // the current one
    const char *next, *end;
    int64_t line;
} weir_lexer;

// Stands on the first token.
weir_lexer weir_lexer_start(weir_bytes text);
void weir_lexer_advance(weir_lexer *lexer);
// Advances if the current token is this word or symbol.
bool weir_lexer_accept(weir_lexer *lexer, const char *text);

bool weir_token_is(const weir_token *token, const char *text);
// The token for a message: quoted, shortened, and with nothing that a terminal would act on.
weir_label weir_token_label(const weir_token *token);
// "expected WHAT, found TOKEN"
WEIR_AN_ERROR weir_error *weir_token_unexpected(const weir_token *token, const char *what);
// Appends the bytes that a string token stands for.
WEIR_MUST_USE weir_error *weir_token_unescape(const weir_token *token, weir_text *out);

// The length of the character that begins a non-empty text, or 0 if it is not valid UTF-8.
size_t weir_utf8_length(const char *chars, size_t left);

#endif
