#include "core/ops/signature.h"

#include <string.h>

weir_error *weir_signature_add_uniform(weir_signatures *list, weir_spread input,
                                       weir_spread output) {
    weir_signature row = {0};
    WEIR_ALLOC(list->arena, row.spreads, list->input_count + list->output_count);
    memset(row.spreads, input, (size_t)list->input_count);
    memset(row.spreads + list->input_count, output, (size_t)list->output_count);
    WEIR_PUSH(list->arena, list->rows, row);
    return NULL;
}

weir_error *weir_signature_add(weir_signatures *list, const weir_spread *inputs,
                               weir_spread output) {
    WEIR_TRY(weir_signature_add_uniform(list, WEIR_BROADCAST, output));
    memcpy(list->rows.at[list->rows.count - 1].spreads, inputs, (size_t)list->input_count);
    return NULL;
}

weir_error *weir_signature_add_row(weir_signatures *list, const weir_spread *inputs,
                                   const weir_spread *outputs) {
    WEIR_TRY(weir_signature_add(list, inputs, WEIR_BROADCAST));
    memcpy(list->rows.at[list->rows.count - 1].spreads + list->input_count, outputs,
           (size_t)list->output_count);
    return NULL;
}
