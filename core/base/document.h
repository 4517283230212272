// Reads a file that may be text which a person has saved: a job, a plan, a dump or a script. Text
// with a byte-order mark comes back as UTF-8 without it, and anything else as it is. Errors name
// the path.
#ifndef WEIR_CORE_BASE_DOCUMENT_H
#define WEIR_CORE_BASE_DOCUMENT_H

#include "core/base/file.h"

// A file of over 2 GiB is refused unread. A NUL follows the last byte.
WEIR_MUST_USE weir_error *weir_document_read(weir_arena *arena, const char *path, weir_bytes *out);
// Enough of its start to tell its format.
WEIR_MUST_USE weir_error *weir_document_sniff(weir_arena *arena, const char *path, weir_bytes *out);
// The line, from 1, of the byte at `offset`.
int64_t weir_document_line(weir_bytes text, size_t offset);

#endif
