// Ops that only move values, for every dtype. Each is a list of moves between strided regions, so
// all but reshape work in any mix of layouts.
#include <stdlib.h>

#include "kernels/cuda/family.h"
#include "kernels/cuda/move.h"

typedef struct {
    weir_cuda_move fill; // a zeroed move does nothing
    weir_cuda_move *moves;
    int32_t first, count; // of the inputs: those before the first are only replaced
} movement;

// Narrows the regions, which come as all of the input and all of the output, to what one move
// copies.
typedef void region_rule(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                         weir_cuda_region *to);

static weir_error *prepare_moves(const weir_kernel_spec *spec, region_rule *rule,
                                 movement *kernel) {
    WEIR_NEED(kernel->moves = calloc((size_t)spec->input_count + 1, sizeof *kernel->moves));
    kernel->first = spec->stages[0].op->updates;
    kernel->count = spec->input_count;
    for (int32_t i = kernel->first; i < kernel->count; i++) {
        weir_cuda_region from = {weir_cuda_box_of(&spec->inputs[i])};
        weir_cuda_region to = {weir_cuda_box_of(&spec->outputs[0])};
        rule(spec, i, &from, &to);
        WEIR_TRY(weir_cuda_move_init(&kernel->moves[i], spec->outputs[0].meta.dtype, &from, &to));
    }
    return NULL;
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    movement *kernel = state;
    void *y = args->outputs[0].data;
    WEIR_TRY(weir_cuda_move_launch(&kernel->fill, lane, y, NULL));
    for (int32_t i = kernel->first; i < kernel->count; i++)
        WEIR_TRY(weir_cuda_move_launch(&kernel->moves[i], lane, y, args->inputs[i].data));
    return NULL;
}

static void discard(void *state) {
    free(((movement *)state)->moves);
}

static const int64_t *ints(const weir_kernel_spec *spec, const char *name) {
    return weir_attrs_ints(spec->stages[0].attrs, name);
}

// Between two plain tensors it is also the rule of reshape.
static void identity_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                             weir_cuda_region *to) {
    (void)input;
    if (weir_cuda_keeps_layout(spec))
        *from = *to;
}

static void transpose_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                              weir_cuda_region *to) {
    const int64_t *perm = ints(spec, "perm");
    weir_cuda_box whole = from->box;
    from->box = to->box;
    for (int32_t axis = 0; axis < whole.ndim; axis++)
        from->box.strides[axis] =
            whole.strides[weir_cuda_axis_from(perm[axis], &spec->inputs[input].meta)];
}

static void slice_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                          weir_cuda_region *to) {
    (void)input;
    const int64_t *starts = ints(spec, "starts"), *steps = ints(spec, "steps");
    for (int32_t axis = 0; axis < to->box.ndim; axis++) {
        from->offset += starts[axis] * from->box.strides[axis];
        from->box.extents[axis] = to->box.extents[axis];
        if (to->box.extents[axis] > 1) // or else the step may be of any size
            from->box.strides[axis] *= steps[axis];
    }
}

static void slice_grad_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *part,
                               weir_cuda_region *whole) {
    slice_regions(spec, input, whole, part);
}

static void expand_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                           weir_cuda_region *to) {
    (void)input;
    (void)to;
    from->box = weir_cuda_broadcast(&from->box, &spec->outputs[0].meta);
}

static void pad_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                        weir_cuda_region *to) {
    (void)input;
    const int64_t *befores = ints(spec, "pads");
    for (int32_t axis = 0; axis < to->box.ndim; axis++) {
        to->offset += befores[axis] * to->box.strides[axis];
        to->box.extents[axis] = from->box.extents[axis];
    }
}

static void concat_regions(const weir_kernel_spec *spec, int32_t input, weir_cuda_region *from,
                           weir_cuda_region *to) {
    int32_t axis =
        weir_cuda_axis_from(weir_attrs_int(spec->stages[0].attrs, "axis"), &spec->outputs[0].meta);
    for (int32_t earlier = 0; earlier < input; earlier++)
        to->offset += spec->inputs[earlier].meta.dims[axis] * to->box.strides[axis];
    to->box.extents[axis] = from->box.extents[axis];
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    static const struct {
        const char *op;
        region_rule *rule;
    } rules[] = {{"transpose", transpose_regions},
                 {"slice", slice_regions},
                 {"slice_grad", slice_grad_regions},
                 {"expand", expand_regions},
                 {"pad", pad_regions},
                 {"concat", concat_regions}};
    (void)device;
    movement *kernel = state;
    region_rule *rule = identity_regions;
    for (int32_t i = 0; i < WEIR_LENGTH(rules); i++)
        if (weir_cuda_op_is(spec, rules[i].op))
            rule = rules[i].rule;
    const weir_meta *output = &spec->outputs[0].meta;
    const weir_attr *value = weir_attrs_find(spec->stages[0].attrs, "value");
    bool leaves_gaps =
        spec->input_count == 0 || ((rule == pad_regions || rule == slice_grad_regions) &&
                                   !weir_same_shape(output, &spec->inputs[0].meta));
    if (leaves_gaps)
        WEIR_TRY(weir_cuda_fill_init(&kernel->fill, output, value ? value->real : 0));
    return prepare_moves(spec, rule, kernel);
}

// An output that is not plain has been asked for: the op is a conversion.
static void choose_identity(const weir_cuda_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    if (spec->outputs[0].layout == WEIR_LAYOUT_PLAIN)
        weir_cuda_follow_input(device, spec, choice);
    choice->in_place = weir_cuda_keeps_layout(spec) ? 0 : -1;
}

#define MOVES                                                                                      \
    .state_bytes = sizeof(movement), .prepare = prepare, .launch = launch, .discard = discard

const weir_cuda_family weir_cuda_identity = {.choose = choose_identity, MOVES};
const weir_cuda_family weir_cuda_reshape = {
    .choose = weir_cuda_plain_in_place, .accepts = weir_cuda_is_plain, MOVES};
const weir_cuda_family weir_cuda_transpose = {MOVES};
const weir_cuda_family weir_cuda_regions = {.choose = weir_cuda_follow_input, MOVES};
const weir_cuda_family weir_cuda_plain_regions = {
    .choose = weir_cuda_make_plain, .accepts = weir_cuda_is_plain, MOVES};
