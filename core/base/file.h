// Whole files in and out. Errors name the path.
#ifndef WEIR_CORE_BASE_FILE_H
#define WEIR_CORE_BASE_FILE_H

#include <stdio.h>

#include "core/base/arena.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} weir_bytes;

// Reads a regular file into the arena. A NUL follows the last byte.
WEIR_MUST_USE weir_error *weir_file_read(weir_arena *arena, const char *path, weir_bytes *out);
// Reads only the first `limit` bytes of a longer file.
WEIR_MUST_USE weir_error *weir_file_read_start(weir_arena *arena, const char *path, size_t limit,
                                               weir_bytes *out);
// Writes the parts in turn. The path holds the old content or all of the new, never a mixture.
WEIR_MUST_USE weir_error *weir_file_write(const char *path, const weir_bytes *parts, size_t count);
// The same for content that a function prints. A failed write is noticed afterwards.
typedef weir_error *weir_file_filler(FILE *file, void *data);
WEIR_MUST_USE weir_error *weir_file_stream(const char *path, weir_file_filler *fill, void *data);
bool weir_is_folder(const char *path);
// Makes a folder and any missing parents.
WEIR_MUST_USE weir_error *weir_make_folder(const char *path);

// What follows the last slash.
const char *weir_path_name(const char *path);
// From the name's last dot on, or "" if it has none.
const char *weir_path_extension(const char *path);
// The path with `extension`, dot included, in place of its own. NULL when memory runs out.
char *weir_path_with_extension(weir_arena *arena, const char *path, const char *extension);
// The folder that holds the path: "." for a bare name. NULL when memory runs out.
char *weir_path_folder(weir_arena *arena, const char *path);

#endif
