// Making errors. weir/error.h reads them.
#ifndef WEIR_CORE_BASE_ERROR_H
#define WEIR_CORE_BASE_ERROR_H

#include "weir/error.h"

#define WEIR_PRINTF(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))
#define WEIR_AN_ERROR __attribute__((returns_nonnull, warn_unused_result))

// A message names the cause, starts in lower case and has no full stop, so that it can be wrapped.
// When memory runs out, each of these returns weir_out_of_memory() or the error it was given.
WEIR_AN_ERROR WEIR_PRINTF(2, 3) weir_error *weir_fail(weir_code code, const char *format, ...);
// A WEIR_IO error that ends with the text of errno.
WEIR_AN_ERROR WEIR_PRINTF(1, 2) weir_error *weir_fail_errno(const char *format, ...);
// Allocates nothing; freeing it does nothing.
WEIR_AN_ERROR weir_error *weir_out_of_memory(void);
// A WEIR_FINDING error that holds a copy of the finding.
WEIR_AN_ERROR weir_error *weir_fail_finding(const weir_finding *finding);

// clang 14's analyser ignores returns_nonnull, and would follow failures as if they were successes.
#ifdef __clang_analyzer__
static inline weir_error *weir_never_null(weir_error *error) {
    __builtin_assume(error != 0);
    return error;
}
#define weir_fail(...) weir_never_null(weir_fail(__VA_ARGS__))
#define weir_fail_errno(...) weir_never_null(weir_fail_errno(__VA_ARGS__))
#define weir_out_of_memory() weir_never_null(weir_out_of_memory())
#define weir_fail_finding(...) weir_never_null(weir_fail_finding(__VA_ARGS__))
#endif

// These take the error over and pass NULL through.
// Puts "context: " before the message.
WEIR_MUST_USE WEIR_PRINTF(2, 3) weir_error *weir_wrap(weir_error *error, const char *format, ...);
// Records the user's line and puts "file:line: " before the message, unless it already has one.
WEIR_MUST_USE weir_error *weir_error_at(weir_error *error, weir_source source);
// Changes the code, as when a wrong argument came out of a file. Keeps WEIR_NO_MEMORY, WEIR_LIMIT
// and WEIR_FINDING.
WEIR_MUST_USE weir_error *weir_error_as(weir_error *error, weir_code code);
// Returns `first` if there is one and frees `second`; otherwise returns `second`.
WEIR_MUST_USE weir_error *weir_first_error(weir_error *first, weir_error *second);

WEIR_MUST_USE weir_error *weir_error_copy(const weir_error *error);

#endif
