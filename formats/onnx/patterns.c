// Finds GELU and layer normalization where an exporter has spelt them out, so that each draws as
// one node, runs as one kernel and keeps one tensor for its gradient.
#include <math.h>
#include <string.h>

#include "core/job/element.h"
#include "formats/onnx/importer.h"

// No formula has more operators than this.
#define MOST_NODES 16

const char weir_onnx_pattern_domain[] = "ai.onnx";

// In a formula, a word is an operator, a number is a constant, and a small letter is any tensor,
// the same wherever it stands. Add and Mul match either way round, and ReduceMean is over the last
// axis, which it keeps.
#define ERF "Add(Erf(Div(x,1.41421356)),1)"
#define TANH(cube) "Add(Tanh(Mul(Add(x,Mul(" cube ",0.044715)),0.79788456)),1)"
#define CENTRED "Sub(x,ReduceMean(x))"
#define NORMAL "Div(" CENTRED ",Sqrt(Add(ReduceMean(Pow(" CENTRED ",2)),e)))"

typedef enum {
    GELU,
    GELU_TANH,
    LAYER_NORM,
} operator_kind;

static const struct {
    operator_kind kind;
    const char *formula;
} patterns[] = {
    {GELU, "Mul(Mul(x," ERF "),0.5)"},
    {GELU, "Mul(Mul(x,0.5)," ERF ")"},
    {GELU, "Mul(Mul(" ERF ",0.5),x)"},
    {GELU_TANH, "Mul(Mul(x,0.5)," TANH("Pow(x,3)") ")"},
    {GELU_TANH, "Mul(Mul(" TANH("Pow(x,3)") ",0.5),x)"},
    {GELU_TANH, "Mul(Mul(" TANH("Mul(Mul(x,x),x)") ",x),0.5)"},
    {LAYER_NORM, "Add(Mul(" NORMAL ",g),b)"},
};

// A match in progress. It is copied to try an alternative.
typedef struct {
    weir_onnx_importer *im;
    const char *at; // within the formula
    char *tensors['z' - 'a' + 1];
    weir_id nodes[MOST_NODES]; // the first is the last in the graph
    int32_t node_count;
} match;

static const Onnx__Node *maker_of(const weir_onnx_importer *im, const char *name,
                                  const char *type) {
    weir_id id = weir_map_get(&im->makers, name);
    return id != WEIR_NONE && strcmp(im->graph->node[id]->op_type, type) == 0 ? im->graph->node[id]
                                                                              : NULL;
}

// An initializer, the older exporter's copy of one, or a Constant's tensor; otherwise NULL.
static weir_onnx_tensor *find_constant(weir_onnx_importer *im, const char *name) {
    const Onnx__Node *copy = maker_of(im, name, "Identity"),
                     *maker = maker_of(im, name, "Constant");
    weir_onnx_tensor *tensor =
        weir_onnx_find(im, copy && copy->n_input == 1 ? copy->input[0] : name);
    if (maker && maker->n_attribute == 1 && maker->attribute[0]->tensor)
        weir_error_free(weir_onnx_stored(im, name, maker->attribute[0]->tensor, &tensor));
    return tensor && tensor->storage && !tensor->refusal ? tensor : NULL;
}

// NaN unless it is a constant of one number and at most that many axes.
static double number_named(weir_onnx_importer *im, const char *name, int32_t ndim) {
    const weir_onnx_tensor *tensor = find_constant(im, name);
    const void *data = NULL;
    if (tensor && !tensor->trainable && tensor->meta.ndim <= ndim &&
        weir_meta_elements(&tensor->meta) == 1)
        weir_error_free(weir_onnx_load(im, tensor, &data));
    return data ? weir_load_real(tensor->meta.dtype, data, 0) : NAN;
}

static bool is_over_last_axis(weir_onnx_importer *im, const Onnx__Node *node) {
    bool last = node->n_input == 2 && number_named(im, node->input[1], 1) == -1;
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Onnx__Attribute *attr = node->attribute[i];
        if (strcmp(attr->name, "axes") == 0)
            last = attr->n_ints == 1 && attr->ints[0] == -1;
        else if (strcmp(attr->name, "keepdims") == 0 && attr->integer == 0)
            return false;
    }
    return last;
}

// Not strtod, which follows the locale.
static double read_number(const char **at) {
    double value = 0, unit = 1;
    for (bool fraction = false; **at == '.' || (**at >= '0' && **at <= '9'); ++*at) {
        fraction |= **at == '.';
        if (**at != '.') {
            value = value * 10 + (**at - '0');
            unit *= fraction ? 10 : 1;
        }
    }
    return value / unit;
}

static bool match_tensor(match *found, char *name);

static bool match_inputs(match *found, const Onnx__Node *node, size_t count, bool swapped) {
    for (size_t i = 0; i < count; i++)
        if (!match_tensor(found, node->input[swapped ? 1 - i : i]) ||
            *found->at++ != (i + 1 < count ? ',' : ')'))
            return false;
    return true;
}

static bool match_node(match *found, weir_id id) {
    const Onnx__Node *node = found->im->graph->node[id];
    size_t length = strcspn(found->at, "(");
    bool mean = strcmp(node->op_type, "ReduceMean") == 0;
    if (strncmp(found->at, node->op_type, length) != 0 || node->op_type[length] ||
        node->n_output != 1 || node->n_input == 0 || !weir_onnx_is_standard_domain(node->domain) ||
        (mean ? !is_over_last_axis(found->im, node) : node->n_attribute > 0))
        return false;
    found->at += length + 1;
    bool seen = false;
    for (int32_t i = 0; i < found->node_count; i++)
        seen |= found->nodes[i] == id;
    if (!seen)
        found->nodes[found->node_count++] = id;
    match before = *found;
    if (match_inputs(found, node, mean ? 1 : node->n_input, false))
        return true;
    *found = before;
    bool commutes = strcmp(node->op_type, "Add") == 0 || strcmp(node->op_type, "Mul") == 0;
    return commutes && node->n_input == 2 && match_inputs(found, node, 2, true);
}

static bool match_tensor(match *found, char *name) {
    char first = *found->at;
    if (first >= 'a' && first <= 'z') {
        char **bound = &found->tensors[*found->at++ - 'a'];
        *bound = *bound ? *bound : name;
        return strcmp(*bound, name) == 0;
    }
    if (first >= '0' && first <= '9') {
        double wanted = read_number(&found->at);
        return fabs(number_named(found->im, name, 0) - wanted) <= 1e-6 * wanted;
    }
    weir_id id = weir_map_get(&found->im->makers, name);
    return id != WEIR_NONE && id < found->nodes[0] && match_node(found, id);
}

// Nothing else may read a tensor that is to vanish.
static bool is_closed(const match *found) {
    Onnx__Node *const *nodes = found->im->graph->node;
    for (int32_t i = 1; i < found->node_count; i++) {
        const char *name = nodes[found->nodes[i]]->output[0];
        int32_t reads = 0;
        for (int32_t k = 0; k < found->node_count; k++)
            for (size_t input = 0; input < nodes[found->nodes[k]]->n_input; input++)
                reads += strcmp(nodes[found->nodes[k]]->input[input], name) == 0;
        if (reads != weir_map_get(&found->im->read_counts, name))
            return false;
    }
    return true;
}

static char *bound_to(const match *found, char letter) {
    return found->tensors[letter - 'a'];
}

static bool is_vector(const match *found, char letter) {
    const weir_onnx_tensor *tensor = find_constant(found->im, bound_to(found, letter));
    return tensor && tensor->meta.ndim == 1;
}

static double epsilon_of(const match *found) {
    return number_named(found->im, bound_to(found, 'e'), 0);
}

static bool is_layer_norm(const match *found) {
    return !isnan(epsilon_of(found)) && is_vector(found, 'g') && is_vector(found, 'b');
}

typedef struct {
    Onnx__Node node;
    Onnx__Attribute attr, *attrs[1];
    char *inputs[3];
} made_node;

static weir_error *make_node(const match *found, operator_kind kind, const Onnx__Node **out) {
    made_node *made = NULL;
    WEIR_ALLOC(found->im->scratch, made, 1);
    *made =
        (made_node){*found->im->graph->node[found->nodes[0]], .attrs = {&made->attr},
                    .inputs = {bound_to(found, 'x'), bound_to(found, 'g'), bound_to(found, 'b')}};
    if (kind == LAYER_NORM)
        made->attr = (Onnx__Attribute){.name = (char *)"epsilon",
                                       .kind = ONNX__ATTRIBUTE__KIND__FLOAT,
                                       .real = (float)epsilon_of(found)};
    else
        made->attr = (Onnx__Attribute){.name = (char *)"approximate",
                                       .kind = ONNX__ATTRIBUTE__KIND__STRING,
                                       .text = (char *)(kind == GELU ? "none" : "tanh")};
    made->node.op_type = (char *)(kind == LAYER_NORM ? "LayerNormalization" : "Gelu");
    made->node.domain = (char *)weir_onnx_pattern_domain;
    made->node.input = made->inputs;
    made->node.n_input = kind == LAYER_NORM ? 3 : 1;
    made->node.attribute = made->attrs;
    made->node.n_attribute = 1;
    *out = &made->node;
    return NULL;
}

static weir_error *try_patterns(weir_onnx_importer *im, weir_id last, const Onnx__Node **nodes) {
    for (int32_t i = 0; i < WEIR_LENGTH(patterns); i++) {
        match found = {im, patterns[i].formula};
        if (!match_node(&found, last) || !is_closed(&found) ||
            (patterns[i].kind == LAYER_NORM && !is_layer_norm(&found)))
            continue;
        for (int32_t k = 1; k < found.node_count; k++)
            nodes[found.nodes[k]] = NULL;
        return make_node(&found, patterns[i].kind, &nodes[last]);
    }
    return NULL;
}

weir_error *weir_onnx_find_patterns(weir_onnx_importer *im, const Onnx__Node ***out) {
    weir_id count = (weir_id)im->graph->n_node;
    WEIR_ALLOC(im->scratch, *out, count);
    for (weir_id i = 0; i < count; i++)
        (*out)[i] = im->graph->node[i];
    for (weir_id i = count - 1; i >= 0; i--)
        if ((*out)[i])
            WEIR_TRY(try_patterns(im, i, *out));
    return NULL;
}
