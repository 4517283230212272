// Building strings, and the words and numbers that messages share.
#ifndef WEIR_CORE_BASE_TEXT_H
#define WEIR_CORE_BASE_TEXT_H

#include "core/base/arena.h"

// A growing string. Zeroed is empty. Running out of memory is remembered and reported at the end.
typedef struct {
    char *chars; // NULL while empty; otherwise ends with a NUL
    size_t length, capacity;
    bool failed;
} weir_text;

void weir_text_append(weir_text *text, const char *chars, size_t length);
WEIR_PRINTF(2, 3) void weir_text_printf(weir_text *text, const char *format, ...);
// "rank 3", "ranks 0 and 1", "ranks 0-5, 7 and 9". The ranks are in ascending order.
void weir_text_ranks(weir_text *text, const int32_t *ranks, int32_t count);
// Moves the string into the arena and empties `text`. NULL if memory ran out at any point.
char *weir_text_finish(weir_text *text, weir_arena *arena);
void weir_text_free(weir_text *text);

// A short string returned by value, for use within one expression: printf("%s", f(x).chars).
typedef struct {
    char chars[208];
} weir_label;

WEIR_PRINTF(1, 2) weir_label weir_label_printf(const char *format, ...);
// "512 B", "97.5 MiB"
weir_label weir_bytes_label(int64_t bytes);
// "850 ns", "12.3 ms"
weir_label weir_duration_label(int64_t nanoseconds);

// "" for 1 and "s" otherwise.
const char *weir_plural(int64_t count);
// Equality that accepts NULL.
bool weir_same_text(const char *a, const char *b);

#endif
