// A rings file is mostly empty, so an input holds it in pieces, all under the file's name: first
// the file's header, and then, for each ring, its header and the records from its tail on. A head
// there counts from the end of those records, so it stays right when they change length.
#ifndef WEIR_TESTS_FUZZ_RINGS_H
#define WEIR_TESTS_FUZZ_RINGS_H

#include "core/base/file.h"

bool is_rings_name(const char *name);
// Appends the piece to the file, whose rings have the least size. False if it cannot be written.
bool add_to_rings(int descriptor, weir_bytes piece);

#endif
