#include "core/proto/lexer.h"

#include <string.h>

static bool is_character(uint32_t code) {
    return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

size_t weir_utf8_length(const char *chars, size_t left) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)chars;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > left)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= least[length] && is_character(code) ? length : 0;
}

static bool in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '.' || c == '-' || c == '+';
}

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

static void skip_blanks(weir_lexer *lexer) {
    for (bool in_comment = false; lexer->next < lexer->end; lexer->next++) {
        char c = *lexer->next;
        if (ends_line(c)) {
            in_comment = false;
            lexer->line += c == '\n' || lexer->next + 1 == lexer->end || lexer->next[1] != '\n';
        } else if (c == '#') {
            in_comment = true;
        } else if (!in_comment && c != ' ' && c != '\t' && c != '\f' && c != '\v') {
            return;
        }
    }
}

static weir_token_kind skip_string(weir_lexer *lexer) {
    char quote = *lexer->next++;
    for (bool escaped = false; lexer->next < lexer->end && !ends_line(*lexer->next);) {
        char c = *lexer->next++;
        if (c == quote && !escaped)
            return WEIR_TOKEN_STRING;
        escaped = c == '\\' && !escaped;
    }
    return WEIR_TOKEN_UNCLOSED;
}

void weir_lexer_advance(weir_lexer *lexer) {
    skip_blanks(lexer);
    weir_token token = {WEIR_TOKEN_SYMBOL, lexer->next, 0, lexer->line};
    if (lexer->next == lexer->end) {
        token.kind = WEIR_TOKEN_END;
    } else if (*lexer->next == '"' || *lexer->next == '\'') {
        token.kind = skip_string(lexer);
    } else if (in_word(*lexer->next)) {
        token.kind = WEIR_TOKEN_WORD;
        while (lexer->next < lexer->end && in_word(*lexer->next))
            lexer->next++;
    } else {
        size_t length = weir_utf8_length(lexer->next, (size_t)(lexer->end - lexer->next));
        lexer->next += length ? length : 1;
    }
    token.length = (size_t)(lexer->next - token.chars);
    lexer->token = token;
}

weir_lexer weir_lexer_start(weir_bytes text) {
    const char *chars = text.size ? (const char *)text.data : "";
    weir_lexer lexer = {.next = chars, .end = chars + text.size, .line = 1};
    weir_lexer_advance(&lexer);
    return lexer;
}

bool weir_token_is(const weir_token *token, const char *text) {
    return token->length == strlen(text) && memcmp(token->chars, text, token->length) == 0;
}

bool weir_lexer_accept(weir_lexer *lexer, const char *text) {
    if (!weir_token_is(&lexer->token, text))
        return false;
    weir_lexer_advance(lexer);
    return true;
}

weir_label weir_token_label(const weir_token *token) {
    enum {
        SHOWN = 60
    };
    switch (token->kind) {
    case WEIR_TOKEN_END: return weir_label_printf("the end of the file");
    case WEIR_TOKEN_STRING: return weir_label_printf("a string");
    case WEIR_TOKEN_UNCLOSED: return weir_label_printf("a string with no closing quote");
    default: break;
    }
    unsigned char first = (unsigned char)token->chars[0];
    if (first < ' ' || (first > '~' && (token->length == 1 || first == 0xc2)))
        return weir_label_printf("the byte 0x%02x", first);
    bool shortened = token->length > SHOWN;
    return weir_label_printf("`%.*s%s`", shortened ? SHOWN : (int)token->length, token->chars,
                             shortened ? "..." : "");
}

weir_error *weir_token_unexpected(const weir_token *token, const char *what) {
    return weir_fail(WEIR_BAD_FILE, "expected %s, found %s", what, weir_token_label(token).chars);
}

// Takes up to `most` digits off the text and returns how many there were.
static int32_t take_digits(const char **at, const char *end, uint32_t base, int32_t most,
                           uint32_t *value) {
    static const char digits[] = "0123456789abcdef";
    int32_t count = 0;
    for (*value = 0; count < most && *at < end; count++, (*at)++) {
        const char *digit = memchr(digits, **at >= 'A' ? **at | 0x20 : **at, base);
        if (!digit)
            break;
        *value = *value * base + (uint32_t)(digit - digits);
    }
    return count;
}

static void append_utf8(weir_text *out, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int32_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[4] = {(char)(leads[more] | code >> (6 * more))};
    for (int32_t i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | ((code >> (6 * (more - i))) & 0x3f));
    weir_text_append(out, bytes, (size_t)more + 1);
}

static bool unescape_code_point(const char **at, const char *end, int32_t digits, weir_text *out) {
    uint32_t code = 0, low = 0;
    if (take_digits(at, end, 16, digits, &code) != digits)
        return false;
    if (code >> 10 == 0xd800 >> 10 && end - *at >= 2 && memcmp(*at, "\\u", 2) == 0) {
        *at += 2;
        if (take_digits(at, end, 16, 4, &low) != 4 || low >> 10 != 0xdc00 >> 10)
            return false;
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    if (!is_character(code))
        return false;
    append_utf8(out, code);
    return true;
}

// `at` is just past the backslash.
static bool unescape_one(const char **at, const char *end, weir_text *out) {
    static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
    uint32_t byte = 0;
    if (take_digits(at, end, 8, 3, &byte) == 0) {
        char letter = *(*at)++;
        const char *simple = memchr(letters, letter, sizeof letters - 1);
        if (letter == 'u' || letter == 'U')
            return unescape_code_point(at, end, letter == 'u' ? 4 : 8, out);
        if (simple)
            byte = (uint32_t)meanings[simple - letters];
        else if ((letter | 0x20) != 'x' || take_digits(at, end, 16, 2, &byte) == 0)
            return false;
    }
    weir_text_append(out, &(char){(char)byte}, 1);
    return byte <= 0xff;
}

weir_error *weir_token_unescape(const weir_token *token, weir_text *out) {
    const char *at = token->chars + 1, *end = token->chars + token->length - 1;
    while (at < end) {
        const char *slash = memchr(at, '\\', (size_t)(end - at));
        weir_text_append(out, at, (size_t)((slash ? slash : end) - at));
        if (!slash)
            break;
        at = slash + 1;
        if (!unescape_one(&at, end, out))
            return weir_fail(WEIR_BAD_FILE,
                             "a string has an invalid escape; write a backslash as \\\\");
    }
    return NULL;
}
