// The header of a .npy file: a signature, a version, a length, and a Python dict as text.
#ifndef WEIR_FORMATS_NPY_HEADER_H
#define WEIR_FORMATS_NPY_HEADER_H

#include "core/base/file.h"
#include "weir/meta.h"

typedef struct {
    weir_meta meta;
    bool swapped;       // the byte order is not the machine's
    bool fortran_order; // the first axis varies fastest
    size_t size;        // of the whole header
} weir_npy_header;

// The meta has passed weir_meta_check.
WEIR_MUST_USE weir_error *weir_npy_parse_header(weir_bytes file, weir_npy_header *out);
// For row-major data in the machine's byte order, of any dtype but bf16.
WEIR_MUST_USE weir_error *weir_npy_print_header(weir_arena *arena, const weir_meta *meta,
                                                weir_bytes *out);

#endif
