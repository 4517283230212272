// Between local and global tensors. Each copies its piece; boxing, where needed, comes before.
#include "core/ops/rules.h"

static const weir_op records[] = {
    {"to_global", "The same global tensor with another placement or SBP.", WEIR_FAMILY_MOVEMENT,
     WEIR_TAKES(1, 1), .infer = weir_infer_same, .placing = WEIR_PLACED},
    {"from_local", "A global tensor whose pieces are the ranks' local tensors.",
     WEIR_FAMILY_MOVEMENT, WEIR_TAKES(1, 1), .infer = weir_infer_same, .placing = WEIR_JOINS_LOCAL},
    {"to_local", "Each rank's piece of a global tensor, as a local one.", WEIR_FAMILY_MOVEMENT,
     WEIR_TAKES(1, 1), .infer = weir_infer_same, .placing = WEIR_TAKES_PIECE},
};

const weir_op_table weir_global_ops = WEIR_TABLE(records);
