#include "tests/api/random_graph.h"

#define MOST_VALUES 24

void choose_ranks(weir_random *random, int32_t rank_count, random_place *out) {
    REQUIRE(rank_count <= MOST_TEST_RANKS);
    int32_t all = (1 << rank_count) - 1;
    int32_t mask = weir_random_below(random, 2) ? all : 1 + weir_random_below(random, all);
    *out = (random_place){.where.ranks = out->ranks};
    for (int32_t rank = 0; rank < rank_count; rank++)
        if (mask >> rank & 1)
            out->ranks[out->where.rank_count++] = rank;
    int32_t count = out->where.rank_count, form = weir_random_below(random, 6);
    out->where.mesh[0] = count == 4 && form < 3 ? 2 : form == 5 ? 1 : count;
    out->where.mesh[1] = out->where.mesh[0] < count ? count / out->where.mesh[0] : 0;
}

static weir_placement placement_of(const random_place *place) {
    const int32_t *mesh = place->where.mesh;
    return (weir_placement){"",
                            false,
                            {(weir_id *)place->ranks, place->where.rank_count},
                            mesh[1] ? 2 : 1,
                            {mesh[0], mesh[1]}};
}

void choose_sbp(weir_random *random, const weir_meta *meta, random_place *place) {
    weir_placement placement = placement_of(place);
    do {
        for (int32_t axis = 0; axis < placement.mesh_ndim; axis++)
            place->where.sbp.along[axis] =
                (weir_spread)(weir_random_below(random, meta->ndim + 2) - 1);
    } while (!weir_sbp_fits(meta, &placement, place->where.sbp));
}

// What is computed and where it lies are drawn from separate streams.
typedef struct {
    weir_context *context;
    weir_graph *graph;
    weir_random what, where;
    bool global;
    weir_tensor *values[MOST_VALUES];
    int32_t count;
} maker;

static int32_t below(maker *make, int32_t bound) {
    return weir_random_below(&make->what, bound);
}

static void place_beside(const weir_tensor *other, random_place *out) {
    *out = (random_place){.where = {out->ranks, other->placement.ranks.count}};
    memcpy(out->ranks, other->placement.ranks.at,
           (size_t)out->where.rank_count * sizeof *out->ranks);
    memcpy(out->where.mesh, other->placement.mesh, sizeof out->where.mesh);
}

// To where `beside` lies, or with NULL anywhere.
static weir_tensor *moved(maker *make, weir_tensor *x, const weir_tensor *beside) {
    if (!make->global || (beside && weir_same_placement(&x->placement, &beside->placement)))
        return x;
    random_place place;
    if (beside)
        place_beside(beside, &place);
    else
        choose_ranks(&make->where, weir_context_rank_count(make->context), &place);
    choose_sbp(&make->where, &x->meta, &place);
    OK(weir_to_global(make->graph, x, &place.where, &x));
    return x;
}

// It is not registered, so the graph captures it.
static weir_tensor *weights(maker *make, weir_meta meta, const weir_tensor *beside) {
    random_place place = {0};
    meta.dtype = beside->meta.dtype;
    if (make->global) {
        place_beside(beside, &place);
        choose_sbp(&make->where, &meta, &place);
    }
    return random_tensor(make->context, meta, make->global ? &place.where : NULL,
                         weir_random_next(&make->what), false);
}

static weir_tensor *partner(maker *make, weir_tensor *x) {
    for (int32_t tries = 0; tries < 4; tries++) {
        weir_tensor *other = make->values[below(make, make->count)];
        if (weir_same_meta(&other->meta, &x->meta))
            return moved(make, other, x);
    }
    weir_meta meta = x->meta;
    if (meta.ndim > 0 && below(make, 2))
        meta.dims[below(make, meta.ndim)] = 1;
    return weights(make, meta, x);
}

static weir_error *add_shaping_op(maker *make, weir_tensor *x, weir_tensor **y) {
    weir_graph *graph = make->graph;
    weir_meta meta = x->meta;
    int64_t last = meta.dims[meta.ndim - 1], width = 4 + below(make, 6),
            axis = below(make, meta.ndim);
    int64_t order[WEIR_MAX_AXES] = {0};
    for (int32_t i = 0; i < meta.ndim; i++)
        order[i] = (i + 1) % meta.ndim;
    switch (below(make, meta.ndim == 4 ? 11 : 7)) {
    case 0: {
        weir_tensor *matrix = weights(make, WEIR_META(0, width, last), x);
        return weir_linear(graph, x, matrix, weights(make, WEIR_META(0, width), x), y);
    }
    case 1:
        return meta.ndim < 2
                   ? weir_softmax(graph, x, y)
                   : weir_matmul(graph, x, weights(make, WEIR_META(0, last, width), x), y);
    case 2: return weir_transpose(graph, x, order, meta.ndim, y);
    case 3: return weir_reshape(graph, x, WEIR_LIST(meta.dims[axis], -1), y);
    case 4: return weir_reduce_sum(graph, x, WEIR_LIST(axis), y);
    case 5: return weir_reduce_mean(graph, x, WEIR_LIST(axis), y);
    case 6:
        return weir_apply(graph,
                          &(weir_application){"concat", (weir_tensor *[]){x, x}, 2,
                                              &(weir_attr)WEIR_INT("axis", axis), 1},
                          y, 1);
    case 7: return weir_max_pool2d(graph, x, &(weir_window){3, 1, 1}, y);
    default: {
        int64_t channels = below(make, 2) ? meta.dims[1] : width;
        weir_tensor *kernel = weights(make, WEIR_META(0, channels, meta.dims[1], 3, 3), x);
        return weir_conv2d(graph, x, kernel, weights(make, WEIR_META(0, channels), x),
                           &(weir_window){.padding = 1}, y);
    }
    }
}

static weir_error *add_op(maker *make, weir_tensor *x, weir_tensor **y) {
    switch (below(make, x->meta.ndim > 0 && weir_meta_elements(&x->meta) < 1500 ? 10 : 5)) {
    case 0: return weir_relu(make->graph, x, y);
    case 1: return weir_tanh(make->graph, x, y);
    case 2: return weir_add(make->graph, x, partner(make, x), y);
    case 3: return weir_sub(make->graph, partner(make, x), x, y);
    case 4: return weir_mul(make->graph, x, partner(make, x), y);
    default: return add_shaping_op(make, x, y);
    }
}

void build_random_graph(weir_context *context, uint64_t seed, weir_dtype dtype, bool global,
                        random_graph *out) {
    maker make = {context, NULL, {seed, 0}, {~seed, 0}, global};
    OK(weir_graph_create(context, global ? "global" : "local", &make.graph));
    out->graph = make.graph;
    for (int32_t i = 0; i < RANDOM_INPUTS; i++) {
        weir_meta *meta = &out->input_metas[i];
        *meta = (weir_meta){dtype, 2 + below(&make, 3), {0}};
        for (int32_t axis = 0; axis < meta->ndim; axis++)
            meta->dims[axis] = 2 + below(&make, meta->ndim == 4 ? 5 : 8);
        choose_ranks(&make.where, weir_context_rank_count(context), &out->input_places[i]);
        choose_sbp(&make.where, meta, &out->input_places[i]);
        weir_tensor *like =
            random_tensor(context, *meta, global ? &out->input_places[i].where : NULL, 0, false);
        OK(weir_graph_input(make.graph, i ? "b" : "a", like, &make.values[make.count++]));
    }
    for (int32_t ops = 4 + below(&make, 10); ops > 0; ops--) {
        weir_tensor *x = make.values[below(&make, 3) ? make.count - 1 : below(&make, make.count)],
                    *y = NULL;
        OK(add_op(&make, weir_random_below(&make.where, 3) == 0 ? moved(&make, x, NULL) : x, &y));
        make.values[make.count++] = y;
    }
    for (int32_t i = 0; i < RANDOM_OUTPUTS; i++)
        OK(weir_graph_output(make.graph, weir_label_printf("out%d", i).chars,
                             make.values[i ? below(&make, make.count) : make.count - 1]));
}

weir_error *call_random_graph(const random_graph *built, uint64_t step, weir_tensor **outputs) {
    weir_tensor *inputs[RANDOM_INPUTS];
    bool global = weir_job_is_global(built->graph->job);
    for (int32_t i = 0; i < RANDOM_INPUTS; i++)
        inputs[i] = random_tensor(built->graph->context, built->input_metas[i],
                                  global ? &built->input_places[i].where : NULL,
                                  step * RANDOM_INPUTS + i, false);
    weir_error *error =
        weir_graph_call(built->graph, inputs, RANDOM_INPUTS, outputs, RANDOM_OUTPUTS);
    for (int32_t i = 0; i < RANDOM_INPUTS; i++)
        weir_tensor_release(inputs[i]);
    return error;
}
