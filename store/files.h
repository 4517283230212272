// The names of a trace's files, and making room for a new trace.
#ifndef WEIR_STORE_FILES_H
#define WEIR_STORE_FILES_H

#include "core/base/file.h"

// The files of one process. Process 0's database is the trace itself.
typedef struct {
    const char *database, *log, *log_index, *rings;
} weir_process_files;

// The absolute path with links followed, beside which the side files lie. The file need not exist.
WEIR_MUST_USE weir_error *weir_trace_locate(weir_arena *arena, const char *path, const char **out);
WEIR_MUST_USE weir_error *weir_process_files_name(weir_arena *arena, const char *trace,
                                                  int32_t process, weir_process_files *out);
// A regular file, and not a link to one.
bool weir_is_plain_file(const char *path);
void weir_process_files_remove(const weir_process_files *files);

// Leaves neither a trace nor side files at the path. An earlier trace is renamed, together with its
// side files, and `moved_to` is set; any other file, or a live trace, is an error.
WEIR_MUST_USE weir_error *weir_trace_make_room(weir_arena *arena, const char *trace,
                                               const char **moved_to);

#endif
