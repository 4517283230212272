#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(weir_text *text, size_t more) {
    if (text->failed)
        return false;
    if (text->length + more < text->capacity)
        return true;
    size_t capacity = (text->length + more) * 2 + 64;
    char *chars = realloc(text->chars, capacity);
    if (!chars) {
        text->failed = true;
        return false;
    }
    text->chars = chars;
    text->capacity = capacity;
    return true;
}

void weir_text_append(weir_text *text, const char *chars, size_t length) {
    if (!reserve(text, length))
        return;
    if (length > 0)
        memcpy(text->chars + text->length, chars, length);
    text->length += length;
    text->chars[text->length] = '\0';
}

void weir_text_printf(weir_text *text, const char *format, ...) {
    char small[256];
    va_list values;
    va_start(values, format);
    int length = vsnprintf(small, sizeof small, format, values);
    va_end(values);
    if (length < 0) {
        text->failed = true;
    } else if ((size_t)length < sizeof small) {
        weir_text_append(text, small, (size_t)length);
    } else if (reserve(text, (size_t)length)) {
        va_start(values, format);
        vsnprintf(text->chars + text->length, (size_t)length + 1, format, values);
        va_end(values);
        text->length += (size_t)length;
    }
}

void weir_text_ranks(weir_text *text, const int32_t *ranks, int32_t count) {
    weir_text_printf(text, "%s", count == 0 ? "no rank" : count == 1 ? "rank " : "ranks ");
    for (int32_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        if (last == first + 1)
            last = first;
        if (first > 0)
            weir_text_printf(text, "%s", last + 1 == count ? " and " : ", ");
        weir_text_printf(text, "%d", ranks[first]);
        if (last > first)
            weir_text_printf(text, "-%d", ranks[last]);
    }
}

char *weir_text_finish(weir_text *text, weir_arena *arena) {
    char *kept = text->failed ? NULL : weir_arena_strdup(arena, text->chars ? text->chars : "");
    weir_text_free(text);
    return kept;
}

void weir_text_free(weir_text *text) {
    free(text->chars);
    *text = (weir_text){0};
}

weir_label weir_label_printf(const char *format, ...) {
    weir_label label;
    va_list values;
    va_start(values, format);
    vsnprintf(label.chars, sizeof label.chars, format, values);
    va_end(values);
    return label;
}

static weir_label scaled(int64_t amount, double base, const char *const *units, int32_t count) {
    double value = (double)amount;
    int32_t unit = 0;
    for (; value >= base && unit + 1 < count; unit++)
        value /= base;
    if (unit == 0)
        return weir_label_printf("%" PRId64 " %s", amount, units[0]);
    return weir_label_printf("%.*f %s", value < 10 ? 2 : value < 100 ? 1 : 0, value, units[unit]);
}

weir_label weir_bytes_label(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled(bytes, 1024, units, WEIR_LENGTH(units));
}

weir_label weir_duration_label(int64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(nanoseconds, 1000, units, WEIR_LENGTH(units));
}

const char *weir_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

bool weir_same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}
