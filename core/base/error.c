#include "core/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/finding.h"

struct weir_error {
    weir_code code;
    const char *message;
    weir_source source;
    const weir_finding *finding;
    weir_arena arena;
};

static const weir_error out_of_memory = {.code = WEIR_NO_MEMORY, .message = "out of memory"};

// Names are in parentheses where error.h makes them macros for the analyser.
weir_error *(weir_out_of_memory)(void) {
    return (weir_error *)&out_of_memory;
}

// Each module has a copy of the constant above, so its address does not identify it.
static bool is_constant(const weir_error *error) {
    return error->arena.blocks == NULL;
}

static weir_error *make(weir_code code, const char *format, va_list arguments) {
    weir_error *error = calloc(1, sizeof *error);
    if (!error)
        return weir_out_of_memory();
    error->code = code;
    error->message = weir_arena_vprintf(&error->arena, format, arguments);
    if (error->message)
        return error;
    weir_arena_free(&error->arena);
    free(error);
    return weir_out_of_memory();
}

static void set_message(weir_error *error, const char *message) {
    if (message)
        error->message = message;
}

weir_error *(weir_fail)(weir_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weir_error *error = make(code, format, arguments);
    va_end(arguments);
    return error;
}

weir_error *(weir_fail_errno)(const char *format, ...) {
    char buffer[128];
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    weir_error *error = make(WEIR_IO, format, arguments);
    va_end(arguments);
    if (!is_constant(error))
        set_message(error, weir_arena_printf(&error->arena, "%s: %s", error->message, reason));
    return error;
}

static weir_error *attach(weir_error *error, const weir_finding *finding) {
    if (!finding || is_constant(error))
        return error;
    weir_finding *copy = weir_arena_alloc(&error->arena, 1, sizeof *copy);
    if (!copy || weir_finding_copy(&error->arena, finding, copy)) {
        weir_error_free(error);
        return weir_out_of_memory();
    }
    error->finding = copy;
    return error;
}

weir_error *(weir_fail_finding)(const weir_finding *finding) {
    return attach(weir_fail(WEIR_FINDING, "%s", finding->summary), finding);
}

weir_error *weir_wrap(weir_error *error, const char *format, ...) {
    if (!error || is_constant(error))
        return error;
    va_list arguments;
    va_start(arguments, format);
    const char *context = weir_arena_vprintf(&error->arena, format, arguments);
    va_end(arguments);
    if (context)
        set_message(error, weir_arena_printf(&error->arena, "%s: %s", context, error->message));
    return error;
}

static void set_source(weir_error *error, weir_source source) {
    if (source.file && !is_constant(error))
        error->source = (weir_source){weir_arena_strdup(&error->arena, source.file), source.line};
}

weir_error *weir_error_at(weir_error *error, weir_source source) {
    if (!error || !source.file || error->source.file)
        return error;
    set_source(error, source);
    return weir_wrap(error, "%s:%d", source.file, source.line);
}

weir_error *weir_error_as(weir_error *error, weir_code code) {
    if (error && error->code != WEIR_NO_MEMORY && error->code != WEIR_LIMIT && !error->finding)
        error->code = code;
    return error;
}

weir_error *weir_first_error(weir_error *first, weir_error *second) {
    if (!first)
        return second;
    weir_error_free(second);
    return first;
}

weir_error *weir_error_copy(const weir_error *error) {
    if (!error)
        return NULL;
    weir_error *copy = weir_fail(error->code, "%s", error->message);
    set_source(copy, error->source);
    return attach(copy, error->finding);
}

weir_code weir_error_code(const weir_error *error) {
    return error ? error->code : WEIR_OK;
}

const char *weir_error_message(const weir_error *error) {
    return error ? error->message : "no error";
}

weir_source weir_error_source(const weir_error *error) {
    return error ? error->source : (weir_source){0};
}

const weir_finding *weir_error_finding(const weir_error *error) {
    return error ? error->finding : NULL;
}

void weir_error_free(weir_error *error) {
    if (!error || is_constant(error))
        return;
    weir_arena_free(&error->arena);
    free(error);
}
