// Between a step and its micro-batches. These are as quick as copies, so the cpu backend uses them
// too.
#include <string.h>

#include "kernels/reference/kernels.h"

// Moves one micro-batch's rows between its own memory and the whole step's.
static void move_rows(const weir_operand *micro, int32_t micro_batch, char *rows, char *whole,
                      bool packs) {
    const weir_share *share = &micro->share;
    size_t bytes = weir_meta_bytes(&micro->meta), row = bytes;
    size_t count = share->micro_batches ? (size_t)share->micro_batches : 1;
    if (share->micro_batches)
        row = (size_t)(share->micro_run *
                       weir_meta_span(&micro->meta, share->micro_axis + 1, micro->meta.ndim)) *
              weir_dtype_size(micro->meta.dtype);
    whole += (size_t)micro_batch % count * row;
    for (size_t done = 0; done < bytes; done += row, whole += row * count)
        memcpy(packs ? whole : rows + done, packs ? rows + done : whole, row);
}

static void run_unpack(const weir_reference_call *call) {
    move_rows(call->output, call->micro_batch, call->result, call->views[0].data, false);
}

static void run_pack(const weir_reference_call *call) {
    move_rows(call->inputs, call->micro_batch, call->views[0].data, call->result, true);
}

static void run_accumulate(const weir_reference_call *call) {
    const weir_meta *meta = &call->output->meta;
    if (call->micro_batch == 0)
        memcpy(call->result, call->views[0].data, weir_meta_bytes(meta));
    else
        weir_add_elements(meta->dtype, call->result, call->views[0].data, weir_meta_elements(meta));
}

const weir_reference_kernel weir_reference_micro[] = {
    {"unpack", run_unpack},
    {"pack", run_pack},
    {"accumulate", run_accumulate},
    {0},
};
