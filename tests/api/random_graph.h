// Seeded random graphs. One seed gives the same computation and the same values whether it is built
// of local tensors or of global ones with random placements and SBPs.
#ifndef WEIR_TESTS_API_RANDOM_GRAPH_H
#define WEIR_TESTS_API_RANDOM_GRAPH_H

#include "core/base/hash.h"
#include "tests/api/fixture.h"

#define MOST_TEST_RANKS 4
#define RANDOM_INPUTS 2
#define RANDOM_OUTPUTS 3

// A distribution, with room for the ranks that it points to.
typedef struct {
    weir_distribution where;
    int32_t ranks[MOST_TEST_RANKS];
} random_place;

// Some of the ranks, in a line or a square.
void choose_ranks(weir_random *random, int32_t rank_count, random_place *out);
// Any SBP that the meta fits.
void choose_sbp(weir_random *random, const weir_meta *meta, random_place *place);

typedef struct {
    weir_graph *graph; // built, and not yet compiled
    weir_meta input_metas[RANDOM_INPUTS];
    random_place input_places[RANDOM_INPUTS];
} random_graph;

void build_random_graph(weir_context *context, uint64_t seed, weir_dtype dtype, bool global,
                        random_graph *out);
// Calls it with that step's inputs.
weir_error *call_random_graph(const random_graph *built, uint64_t step, weir_tensor **outputs);

#endif
