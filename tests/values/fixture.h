// What the tests of recorded stats and values share.
#ifndef WEIR_TESTS_VALUES_FIXTURE_H
#define WEIR_TESTS_VALUES_FIXTURE_H

#include "api/values.h"
#include "tests/api/fixture.h"

#define SPREAD(spread) (&(weir_distribution){.sbp = {{spread}}})

// Runs the body into a new trace, by default on the reference device, and opens that. NULL in the
// processes of a launcher other than rank 0's.
weir_trace *record(weir_context_params params, weir_rank_main body, void *data);

// Local if `where` is NULL. `values` is the whole logical tensor.
weir_tensor *tensor_of(weir_context *context, weir_meta meta, const weir_distribution *where,
                       const void *values);
weir_tensor *apply(weir_graph *graph, const char *name, const char *type, weir_tensor *a,
                   weir_tensor *b);

int32_t graph_named(const weir_trace *trace, const char *name);
// By the name of a tensor or an output.
weir_value_request whole(const weir_trace *trace, int32_t graph, const char *name);
weir_fetched fetch(weir_rerun *rerun, int32_t graph, int64_t step, weir_value_request request);
// It must be verified, and have just these bytes.
void expect_bits(weir_fetched fetched, const void *bytes, size_t size);

// A tiny GPT that trains with AdamW and dropout on tokens that change each step.
typedef struct {
    int32_t data, tensor, stages, micro_batches;
    int32_t steps;
    int64_t watched_step;
    bool no_fusion;
    // Set on rank 0: the logits and the token embedding as the watched step had them.
    float logits[4 * 4 * 8], embedding[8 * 8];
} gpt_run;

weir_error *train_gpt(weir_context *context, void *data); // a gpt_run

#endif
