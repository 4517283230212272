// SBP says how the pieces that the ranks hold make up one logical tensor.
#ifndef WEIR_SBP_H
#define WEIR_SBP_H

#include <stdint.h>

// Room in the structs; placements that run have one or two mesh axes.
#define WEIR_MAX_MESH_AXES 4

// Along one mesh axis. WEIR_SPLIT(k): the pieces are consecutive stretches of tensor axis k.
typedef int8_t weir_spread;
#define WEIR_BROADCAST ((weir_spread)0) // every piece is the whole
#define WEIR_PARTIAL ((weir_spread)-1)  // the whole is the sum of the pieces
#define WEIR_SPLIT(axis) ((weir_spread)((axis) + 1))

// One entry for each axis of the placement's mesh, outermost first. All zeros is broadcast.
typedef struct {
    weir_spread along[WEIR_MAX_MESH_AXES];
} weir_sbp;

#define WEIR_SBP(...) ((weir_sbp){{__VA_ARGS__}})

#endif
