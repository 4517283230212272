#include "tests/values/fixture.h"

#include "core/base/hash.h"
#include "samples/models/gpt.h"

// Every process of a launcher comes to the same name.
static const char *new_trace_path(void) {
    static int made;
    return shared_path(weir_label_printf("run-%d.weir", made++).chars);
}

weir_trace *record(weir_context_params params, weir_rank_main body, void *data) {
    weir_trace *trace = NULL;
    params.device = params.device ? params.device : "reference";
    params.trace = new_trace_path();
    params.threads = params.threads ? params.threads : 1;
    OK(weir_launch(&params, body, data));
    if (has_rank_0())
        OK(weir_trace_open(params.trace, &trace));
    return trace;
}

weir_tensor *tensor_of(weir_context *context, weir_meta meta, const weir_distribution *where,
                       const void *values) {
    weir_tensor *tensor = NULL;
    OK(where ? weir_tensor_create_global(context, meta, where, values, &tensor)
             : weir_tensor_create(context, meta, values, &tensor));
    return tensor;
}

weir_tensor *apply(weir_graph *graph, const char *name, const char *type, weir_tensor *a,
                   weir_tensor *b) {
    weir_tensor *inputs[] = {a, b}, *result = NULL;
    OK(weir_apply(graph, &(weir_application){type, inputs, b ? 2 : 1, .name = name}, &result, 1));
    return result;
}

int32_t graph_named(const weir_trace *trace, const char *name) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    for (int32_t i = 0; i < contents->graphs.count; i++)
        if (strcmp(contents->graphs.at[i].job->name, name) == 0)
            return i;
    fail_at(__FILE__, __LINE__, "there is no graph %s", name);
}

weir_value_request whole(const weir_trace *trace, int32_t graph, const char *name) {
    const weir_job *job = weir_trace_describe(trace)->graphs.at[graph].job;
    weir_id value = weir_job_find_value(job, name), output = weir_ports_find(&job->outputs, name);
    if (value == WEIR_NONE && output == WEIR_NONE)
        fail_at(__FILE__, __LINE__, "there is no tensor %s", name);
    return WEIR_WHOLE_VALUE(value == WEIR_NONE ? job->outputs.at[output].value : value);
}

weir_fetched fetch(weir_rerun *rerun, int32_t graph, int64_t step, weir_value_request request) {
    weir_fetched fetched;
    OK(weir_rerun_fetch(rerun, test_arena(), graph, step, &request, 1, &fetched));
    return fetched;
}

void expect_bits(weir_fetched fetched, const void *bytes, size_t size) {
    ck_assert_msg(fetched.fidelity == WEIR_VERIFIED, "%s", fetched.note);
    ck_assert_uint_eq(weir_meta_bytes(&fetched.array.meta), size);
    ck_assert_mem_eq(fetched.array.data, bytes, size);
}

static weir_tensor *tokens_for(weir_context *context, const gpt_config *config, int32_t stage,
                               uint64_t seed) {
    int64_t tokens[4 * 4];
    weir_random random = {seed};
    gpt_place place;
    for (int32_t i = 0; i < WEIR_LENGTH(tokens); i++)
        tokens[i] = weir_random_below(&random, config->vocabulary);
    return tensor_of(context, WEIR_META(WEIR_I64, 4, 4), gpt_batch_on(config, stage, &place),
                     tokens);
}

weir_error *train_gpt(weir_context *context, void *data) {
    gpt_run *run = data;
    gpt_config config = {8, 4, 8, 2, 2, 0.1, run->data, run->tensor, run->stages};
    model_weights weights = {context, 7};
    weir_tensor *tokens = NULL, *targets = NULL, *logits = NULL, *loss = NULL, *outputs[2] = {0};
    OK(model_begin_graph(&weights, "gpt"));
    weir_graph *graph = weights.graph;
    OK(weir_graph_input(graph, "tokens", tokens_for(context, &config, 0, 0), &tokens));
    OK(weir_graph_input(graph, "targets", tokens_for(context, &config, run->stages - 1, 0),
                        &targets));
    OK(gpt_forward(&weights, &config, tokens, &logits));
    OK(weir_cross_entropy(graph, logits, targets, &loss));
    OK(weir_graph_output(graph, "loss", loss));
    OK(weir_graph_output(graph, "logits", logits));
    OK(weir_graph_minimize(
        graph, loss,
        &(weir_optimizer){WEIR_ADAMW, 0.01, .schedule = {.warmup_steps = 10}, .clip_norm = 1}));
    OK(weir_graph_compile(graph, &(weir_graph_options){.no_fusion = run->no_fusion,
                                                       .micro_batches = run->micro_batches}));
    bool leads = weir_context_rank(context) == 0;
    for (int64_t step = 0; step < run->steps; step++) {
        weir_tensor *inputs[] = {
            tokens_for(context, &config, 0, 2 * (uint64_t)step),
            tokens_for(context, &config, run->stages - 1, 2 * (uint64_t)step + 1)};
        if (step == run->watched_step)
            OK(weir_tensor_gather(weights.tensors[0], leads ? run->embedding : NULL,
                                  sizeof run->embedding));
        OK(weir_graph_call(graph, inputs, 2, outputs, 2));
        if (step == run->watched_step)
            OK(weir_tensor_gather(outputs[1], leads ? run->logits : NULL, sizeof run->logits));
        weir_tensor_release(inputs[0]);
        weir_tensor_release(inputs[1]);
    }
    return NULL;
}
