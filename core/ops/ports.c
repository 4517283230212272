// Where tensors enter and leave a job. These have no kernels.
#include "core/ops/rules.h"

static const weir_attr_rule variable_attrs[] = {{WEIR_INT("trainable", 1)}};
static const weir_attr_rule output_attrs[] = {WEIR_REQUIRED("name", WEIR_ATTR_TEXT, 0)};

static const weir_op records[] = {
    {"input", "A tensor that the caller passes at each step.", WEIR_FAMILY_INPUT, WEIR_TAKES(0, 0),
     .placing = WEIR_PLACED},
    {"variable", "A tensor of the caller's that lasts from step to step.", WEIR_FAMILY_VARIABLE,
     WEIR_TAKES(0, 0), WEIR_WITH_ATTRS(variable_attrs), .placing = WEIR_PLACED},
    {"output", "A tensor that the caller gets back at each step.", WEIR_FAMILY_OUTPUT,
     .min_inputs = 1, .max_inputs = 1, WEIR_WITH_ATTRS(output_attrs)},
};

const weir_op_table weir_port_ops = WEIR_TABLE(records);
