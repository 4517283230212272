// Numbers, bools and enums as protobuf text, whatever the caller's locale.
#ifndef WEIR_CORE_PROTO_SCALARS_H
#define WEIR_CORE_PROTO_SCALARS_H

#include "core/proto/fields.h"
#include "core/proto/lexer.h"

// `item` has weir_field_size bytes.
WEIR_MUST_USE weir_error *weir_scalar_parse(const weir_field *field, const weir_token *token,
                                            void *item);
// Reals get the fewest digits that read back exactly.
void weir_scalar_print(weir_text *text, const weir_field *field, const void *item);

#endif
