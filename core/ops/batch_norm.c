// Batch normalization. In training it is cut into ops at each point where ranks may have to add up
// what they found, so that no kernel knows of layouts.
#include "core/ops/rules.h"

static weir_error *infer_batch_norm(const weir_op_args *args, weir_meta *outputs) {
    static const char *const roles[] = {"scale", "bias", "mean", "variance"};
    WEIR_TRY(weir_need_floats(args));
    if (args->inputs[0].ndim < 2)
        return weir_fail(WEIR_INVALID, "it needs an input [N,C,...]");
    for (int32_t i = 0; i < WEIR_LENGTH(roles); i++)
        WEIR_TRY(weir_need_vector(args, i + 1, roles[i], args->inputs[0].dims[1]));
    return weir_infer_same(args, outputs);
}

static weir_error *batch_norm_signatures(const weir_op_args *args, const weir_meta *outputs,
                                         weir_signatures *list) {
    (void)args;
    for (int32_t axis = 0; axis < outputs->ndim; axis++) {
        weir_spread each = axis == 1 ? WEIR_SPLIT(0) : WEIR_BROADCAST;
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_SPLIT(axis), each, each, each, each);
    }
    return NULL;
}

// The given statistics are constants, so the op is linear in x, in the scale and in the bias.
static weir_error *batch_norm_gradient(weir_backward *backward) {
    const weir_id *inputs = backward->inputs;
    weir_id dy = backward->output_grads[0], *grads = backward->input_grads;
    weir_meta vector = weir_backward_meta(backward, inputs[1]);
    weir_attrs attrs = backward->node.attrs;
    weir_id zeros = WEIR_NONE, ones = WEIR_NONE, terms = WEIR_NONE;
    if (backward->wanted[0] || backward->wanted[1])
        WEIR_TRY(weir_backward_constant(backward, vector, 0, &zeros));
    if (backward->wanted[0])
        WEIR_DERIVE(backward, &grads[0], "batch_norm", attrs, dy, inputs[1], zeros, zeros,
                    inputs[4]);
    if (backward->wanted[1]) {
        WEIR_TRY(weir_backward_constant(backward, vector, 1, &ones));
        WEIR_DERIVE(backward, &terms, "batch_norm", attrs, inputs[0], ones, zeros, inputs[3],
                    inputs[4]);
        WEIR_DERIVE(backward, &terms, "mul", WEIR_NO_ATTRS, terms, dy);
        WEIR_TRY(weir_backward_sum_except(backward, terms, 1, &grads[1]));
    }
    return backward->wanted[2] ? weir_backward_sum_except(backward, dy, 1, &grads[2]) : NULL;
}

static weir_meta sums_meta(int64_t channels) {
    return WEIR_META(WEIR_F64, 3, channels);
}

static weir_error *infer_channel_sums(const weir_op_args *args, weir_meta *outputs) {
    weir_op_args x = weir_first_inputs(args, 1);
    WEIR_TRY(weir_need_floats(&x));
    if (args->inputs[0].ndim < 2)
        return weir_fail(WEIR_INVALID, "it needs an input [N,C,...]");
    outputs[0] = sums_meta(args->inputs[0].dims[1]);
    return NULL;
}

// The inputs are `images` tensors [N,C,...], the sums, and then vectors [C].
static weir_error *check_training_inputs(const weir_op_args *args, int32_t images,
                                         weir_meta *vector) {
    const weir_meta *x = &args->inputs[0];
    weir_meta sums;
    WEIR_TRY(infer_channel_sums(args, &sums));
    WEIR_TRY(weir_need_meta(args, images - 1, "input", *x));
    WEIR_TRY(weir_need_meta(args, images, "sums", sums));
    *vector = WEIR_META(x->dtype, x->dims[1]);
    for (int32_t i = images + 1; i < args->input_count; i++)
        WEIR_TRY(weir_need_meta(args, i, "vectors", *vector));
    return NULL;
}

static weir_error *infer_train(const weir_op_args *args, weir_meta *outputs) {
    weir_meta vector;
    outputs[0] = args->inputs[0];
    return check_training_inputs(args, 1, &vector);
}

static weir_error *infer_sums(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(check_training_inputs(args, 2, outputs));
    outputs[1] = outputs[0];
    return NULL;
}

static weir_error *infer_grad(const weir_op_args *args, weir_meta *outputs) {
    weir_meta vector;
    outputs[0] = args->inputs[0];
    return check_training_inputs(args, 2, &vector);
}

static weir_error *infer_update(const weir_op_args *args, weir_meta *outputs) {
    weir_op_args statistics = weir_first_inputs(args, 2);
    WEIR_TRY(weir_infer_same_floats(&statistics, outputs));
    if (outputs->ndim != 1)
        return weir_fail(WEIR_INVALID, "it needs a mean and a variance, each [C]");
    outputs[1] = outputs[0];
    return weir_need_meta(args, 2, "sums", sums_meta(outputs->dims[0]));
}

#define BATCH WEIR_SPLIT(0)
#define CHANNELS WEIR_SPLIT(1)
#define EACH WEIR_SPLIT(0) // a vector, when the channels are split

// How the sums of a split batch are taken. A partial sum that is not added up is each piece's own.
static weir_spread batch_sums(const weir_op_args *args, const weir_signatures *list) {
    bool shared = weir_attrs_int(args->attrs, "synchronized") && !list->over_micro_batches;
    return shared ? WEIR_BROADCAST : WEIR_PARTIAL;
}

// channel_sums and batch_norm_train list the same splits of x in the same order, so that they cut
// it into the same pieces.
static weir_error *channel_sums_signatures(const weir_op_args *args, const weir_meta *outputs,
                                           weir_signatures *list) {
    (void)args, (void)outputs;
    WEIR_SIGNATURE(list, CHANNELS, CHANNELS);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, BATCH);
    return NULL;
}

static weir_error *train_signatures(const weir_op_args *args, const weir_meta *outputs,
                                    weir_signatures *list) {
    (void)outputs;
    WEIR_SIGNATURE(list, CHANNELS, CHANNELS, CHANNELS, EACH, EACH);
    WEIR_SIGNATURE(list, BATCH, BATCH, batch_sums(args, list), WEIR_BROADCAST, WEIR_BROADCAST);
    return NULL;
}

static weir_error *sums_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)outputs;
    WEIR_SIGNATURE(list, EACH, CHANNELS, CHANNELS, CHANNELS);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, BATCH, BATCH, batch_sums(args, list));
    return NULL;
}

static weir_error *grad_signatures(const weir_op_args *args, const weir_meta *outputs,
                                   weir_signatures *list) {
    (void)outputs;
    weir_spread sums = batch_sums(args, list);
    WEIR_SIGNATURE(list, CHANNELS, CHANNELS, CHANNELS, CHANNELS, EACH, EACH, EACH);
    WEIR_SIGNATURE(list, BATCH, BATCH, BATCH, sums, WEIR_BROADCAST, sums, sums);
    return NULL;
}

static weir_error *update_signatures(const weir_op_args *args, const weir_meta *outputs,
                                     weir_signatures *list) {
    (void)args, (void)outputs;
    WEIR_SIGNATURE(list, EACH, EACH, EACH, CHANNELS);
    return NULL;
}

// Both ops get the forward node's own signature, since it says whose statistics were used.
static weir_error *train_gradient(weir_backward *backward) {
    const weir_id *inputs = backward->inputs;
    const weir_sbp *taken = backward->node.input_sbps;
    weir_id dy = backward->output_grads[0], vectors[2];
    weir_sbp made = weir_backward_mirror(backward, taken[2]), summed = taken[1];
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++)
        if (summed.along[axis] == CHANNELS)
            summed.along[axis] = EACH;
    weir_node_request request = {
        "batch_norm_sums", .inputs = (weir_id[]){dy, inputs[0], inputs[1]},
        .input_count = 3,  .attrs = backward->node.attrs,
        .sbp = made,       .input_sbps = (weir_sbp[]){taken[0], taken[0], taken[1]},
    };
    WEIR_TRY(weir_backward_add(backward, request, vectors));
    backward->input_grads[2] = vectors[0];
    backward->input_grads[3] = vectors[1];
    if (!backward->wanted[0])
        return NULL;
    request = (weir_node_request){
        "batch_norm_grad",
        .inputs = (weir_id[]){dy, inputs[0], inputs[1], inputs[2], vectors[0], vectors[1]},
        .input_count = 6,
        .attrs = backward->node.attrs,
        .sbp = taken[0],
        .input_sbps = (weir_sbp[]){taken[0], taken[0], taken[1], taken[2], summed, summed},
    };
    return weir_backward_add(backward, request, backward->input_grads);
}

static const weir_attr_rule batch_norm_attrs[] = {{WEIR_REAL("epsilon", 1e-5)}};
static const weir_attr_rule train_attrs[] = {{WEIR_REAL("epsilon", 1e-5)},
                                             {WEIR_INT("synchronized", 0)}};
static const weir_attr_rule update_attrs[] = {{WEIR_REAL("momentum", 0.1)}};

static const weir_op_example batch_norm_examples[] = {
    {{WEIR_FLOATS(2, 10, 4, 3), WEIR_FLOATS(10), WEIR_FLOATS(10), WEIR_FLOATS(10), WEIR_FLOATS(10)},
     .positive = 1 << 4},
    {{WEIR_FLOATS(5, 3), WEIR_FLOATS(3), WEIR_FLOATS(3), WEIR_FLOATS(3), WEIR_FLOATS(3)},
     WEIR_ATTRS(WEIR_REAL("epsilon", 0.1)),
     1 << 4},
};

#define IMAGES WEIR_FLOATS(3, 10, 4, 3)
#define ROWS WEIR_FLOATS(6, 10)
#define SUMS WEIR_OF(WEIR_F64, 3, 10)
#define VECTOR WEIR_FLOATS(10)
#define SHARED WEIR_ATTRS(WEIR_REAL("epsilon", 0.1), WEIR_INT("synchronized", 1))

static const weir_op_example channel_sums_examples[] = {{{IMAGES}}, {{ROWS}}};
static const weir_op_example train_examples[] = {
    {{IMAGES, SUMS, VECTOR, VECTOR}, .derived = {"channel_sums", 1, 0}},
    {{ROWS, SUMS, VECTOR, VECTOR}, SHARED, .derived = {"channel_sums", 1, 0}},
};
static const weir_op_example sums_examples[] = {
    {{IMAGES, IMAGES, SUMS}, .derived = {"channel_sums", 2, 1}},
    {{ROWS, ROWS, SUMS}, SHARED, .derived = {"channel_sums", 2, 1}},
};
static const weir_op_example grad_examples[] = {
    {{IMAGES, IMAGES, SUMS, VECTOR, VECTOR, VECTOR}, .derived = {"channel_sums", 2, 1}},
    {{ROWS, ROWS, SUMS, VECTOR, VECTOR, VECTOR}, SHARED, .derived = {"channel_sums", 2, 1}},
};
static const weir_op_example update_examples[] = {{{VECTOR, VECTOR, SUMS}, .positive = 1 << 2}};

#define RULES(op, inputs, results)                                                                 \
    .min_inputs = (inputs), .max_inputs = (inputs), .outputs = (results), .infer = infer_##op,     \
    .signatures = op##_signatures, WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"batch_norm", "(x - mean) / sqrt(variance + epsilon) * scale + bias, for each channel.",
     WEIR_FAMILY_NORMALIZATION, RULES(batch_norm, 5, 1), WEIR_WITH_ATTRS(batch_norm_attrs),
     .gradient = batch_norm_gradient, .no_gradient = 1 << 3 | 1 << 4},
    {"channel_sums", "The count, the sum and the sum of squares of each channel.",
     WEIR_FAMILY_REDUCTION, RULES(channel_sums, 1, 1)},
    {"batch_norm_train", "batch_norm with the mean and the variance that the sums give.",
     WEIR_FAMILY_NORMALIZATION, RULES(train, 4, 1), WEIR_WITH_ATTRS(train_attrs),
     .gradient = train_gradient, .no_gradient = 1 << 1},
    {"batch_norm_sums", "The gradients of a training batch norm's scale and bias.",
     WEIR_FAMILY_NORMALIZATION, RULES(sums, 3, 2), WEIR_WITH_ATTRS(train_attrs)},
    {"batch_norm_grad", "The gradient of a training batch norm's input.", WEIR_FAMILY_NORMALIZATION,
     RULES(grad, 6, 1), WEIR_WITH_ATTRS(train_attrs)},
    {"batch_norm_update", "Moves the running mean and variance towards those of the sums.",
     WEIR_FAMILY_NORMALIZATION, RULES(update, 3, 2), WEIR_WITH_ATTRS(update_attrs), .updates = 2},
};

const weir_op_table weir_batch_norm_ops = WEIR_TABLE(records);
