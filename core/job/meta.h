// Checking, comparing and printing metas.
#ifndef WEIR_CORE_JOB_META_H
#define WEIR_CORE_JOB_META_H

#include "core/base/text.h"
#include "weir/meta.h"

// An imported job may not know a tensor's shape (ndim is -1) or its dtype.
#define WEIR_UNKNOWN_META ((weir_meta){WEIR_DTYPE_UNKNOWN, -1, {0}})

bool weir_meta_known(const weir_meta *meta);
// Refuses an unknown dtype, a negative extent, too many axes and too many bytes.
WEIR_MUST_USE weir_error *weir_meta_check(const weir_meta *meta);
bool weir_same_shape(const weir_meta *a, const weir_meta *b);
bool weir_same_meta(const weir_meta *a, const weir_meta *b);
// A tensor's header is its extents, 8 bytes each.
int32_t weir_header_bytes(const weir_meta *meta);
// The product of the extents of axes first to end - 1.
int64_t weir_meta_span(const weir_meta *meta, int32_t first, int32_t end);

// "[16,784]", which is also JSON; "?" if unknown.
weir_label weir_shape_label(const weir_meta *meta);
// "f32 [16,784]"
weir_label weir_meta_label(const weir_meta *meta);

// The inverse of weir_dtype_name.
weir_dtype weir_dtype_from_name(const char *name);
bool weir_dtype_is_float(weir_dtype dtype);

#endif
