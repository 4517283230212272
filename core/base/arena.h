// An arena owns many allocations and frees them together, so that error paths need no clean-up.
// A zeroed arena is empty. One thread at a time may use it.
#ifndef WEIR_CORE_BASE_ARENA_H
#define WEIR_CORE_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/error.h"

typedef struct weir_arena {
    struct weir_arena_block *blocks;
    char *next;
    size_t left;
    size_t chunk_bytes;
} weir_arena;

// All of these return NULL when memory runs out. New memory is zeroed and aligned for any type.
void *weir_arena_alloc(weir_arena *arena, size_t count, size_t size);
void *weir_arena_copy(weir_arena *arena, const void *items, size_t count, size_t size);
char *weir_arena_strdup(weir_arena *arena, const char *text);
WEIR_PRINTF(2, 3) char *weir_arena_printf(weir_arena *arena, const char *format, ...);
WEIR_PRINTF(2, 0) char *weir_arena_vprintf(weir_arena *arena, const char *format, va_list values);
// Doubles a vector's storage, which may move. The new part is not zeroed.
void *weir_arena_grow(weir_arena *arena, void *items, int32_t count, int32_t *capacity,
                      size_t size);
// Leaves the arena empty and usable.
void weir_arena_free(weir_arena *arena);

// The macros below return weir_out_of_memory() from the calling function.
#define WEIR_NEED(pointer)                                                                         \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return weir_out_of_memory();                                                           \
    } while (0)
#define WEIR_ALLOC(arena, pointer, count)                                                          \
    WEIR_NEED((pointer) = weir_arena_alloc((arena), (size_t)(count), sizeof *(pointer)))

// A growing array. Zeroed is empty. With `capacity` 0 it may borrow `at`; a push then copies it.
#define WEIR_VEC(type)                                                                             \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        int32_t count, capacity;                                                                   \
    }

// Pointers into the vector are stale afterwards. A vector always grows in the same arena.
#define WEIR_PUSH(arena, vec, ...)                                                                 \
    do {                                                                                           \
        if ((vec).count >= (vec).capacity) {                                                       \
            void *weir_grown = weir_arena_grow((arena), (vec).at, (vec).count, &(vec).capacity,    \
                                               sizeof *(vec).at);                                  \
            WEIR_NEED(weir_grown);                                                                 \
            (vec).at = weir_grown;                                                                 \
        }                                                                                          \
        (vec).at[(vec).count] = (__VA_ARGS__);                                                     \
        (vec).count++;                                                                             \
    } while (0)

// Makes `vec` a copy of `length` items.
#define WEIR_ASSIGN(arena, vec, items, length)                                                     \
    do {                                                                                           \
        WEIR_NEED((vec).at =                                                                       \
                      weir_arena_copy((arena), (items), (size_t)(length), sizeof *(vec).at));      \
        (vec).count = (int32_t)(length);                                                           \
        (vec).capacity = 0;                                                                        \
    } while (0)

// WEIR_EACH(const weir_task, task, plan->tasks) { ... } with `task` a pointer to each item.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEIR_EACH(type, item, vec)                                                                 \
    for (type *item = (vec).at; item && item < (vec).at + (vec).count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define WEIR_LENGTH(array) ((int32_t)(sizeof(array) / sizeof *(array)))

#endif
