#include "core/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Allocations above this size get a block of their own, which can be resized in place. Under
// AddressSanitizer all do, so that it sees an overrun of each.
#ifndef __has_feature
#define __has_feature(name) 0 // NOLINT(bugprone-reserved-identifier): GCC before 14 lacks it
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define OWN_BLOCK_ABOVE 0
// Without a fence, an index of -1 would read the block's own links unnoticed.
#define FENCE char fence[48];
#define RAISE_FENCE(block) __asan_poison_memory_region((block)->fence, sizeof(block)->fence)
#else
#define OWN_BLOCK_ABOVE 8192
#define FENCE
#define RAISE_FENCE(block) (void)0
#endif

enum {
    FIRST_CHUNK_BYTES = 512,
    LARGEST_CHUNK_BYTES = 256 * 1024,
};

typedef struct weir_arena_block {
    struct weir_arena_block *next, *previous;
    FENCE max_align_t bytes[];
} block;

static void *add_block(weir_arena *arena, size_t bytes) {
    block *added = calloc(1, sizeof *added + bytes);
    if (!added)
        return NULL;
    added->next = arena->blocks;
    if (added->next)
        added->next->previous = added;
    arena->blocks = added;
    RAISE_FENCE(added);
    return added->bytes;
}

static void *resize_block(weir_arena *arena, void *memory, size_t bytes) {
    block *moved = realloc((char *)memory - offsetof(block, bytes), sizeof *moved + bytes);
    if (!moved)
        return NULL;
    if (moved->next)
        moved->next->previous = moved;
    *(moved->previous ? &moved->previous->next : &arena->blocks) = moved;
    RAISE_FENCE(moved);
    return moved->bytes;
}

static bool add_chunk(weir_arena *arena, size_t at_least) {
    size_t bytes = arena->chunk_bytes ? arena->chunk_bytes : FIRST_CHUNK_BYTES;
    while (bytes < at_least)
        bytes *= 2;
    char *chunk = add_block(arena, bytes);
    if (!chunk)
        return false;
    arena->next = chunk;
    arena->left = bytes;
    arena->chunk_bytes = bytes < LARGEST_CHUNK_BYTES ? bytes * 2 : bytes;
    return true;
}

void *weir_arena_alloc(weir_arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        return NULL;
    if (bytes == 0)
        bytes = 1;
    if (bytes > OWN_BLOCK_ABOVE)
        return add_block(arena, bytes);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->left && !add_chunk(arena, bytes))
        return NULL;
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *weir_arena_copy(weir_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = weir_arena_alloc(arena, count, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *weir_arena_strdup(weir_arena *arena, const char *text) {
    return weir_arena_copy(arena, text, strlen(text) + 1, 1);
}

char *weir_arena_vprintf(weir_arena *arena, const char *format, va_list values) {
    char small[256];
    va_list again;
    va_copy(again, values);
    int length = vsnprintf(small, sizeof small, format, values);
    char *text = length < 0 ? NULL : weir_arena_alloc(arena, (size_t)length + 1, 1);
    if (text && (size_t)length < sizeof small)
        memcpy(text, small, (size_t)length);
    else if (text)
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *weir_arena_printf(weir_arena *arena, const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *text = weir_arena_vprintf(arena, format, values);
    va_end(values);
    return text;
}

void *weir_arena_grow(weir_arena *arena, void *items, int32_t count, int32_t *capacity,
                      size_t size) {
    if (count > INT32_MAX / 2)
        return NULL;
    int32_t wanted = count < 2 ? 2 : count * 2;
    void *grown = NULL;
    if ((size_t)*capacity * size > OWN_BLOCK_ABOVE) {
        grown = resize_block(arena, items, (size_t)wanted * size);
    } else {
        grown = weir_arena_alloc(arena, (size_t)wanted, size);
        if (grown && count > 0)
            memcpy(grown, items, (size_t)count * size);
    }
    if (grown)
        *capacity = wanted;
    return grown;
}

void weir_arena_free(weir_arena *arena) {
    // The arena may live in one of its own blocks.
    block *current = arena->blocks;
    *arena = (weir_arena){0};
    while (current) {
        block *next = current->next;
        free(current);
        current = next;
    }
}
