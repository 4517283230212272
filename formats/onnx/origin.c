// Works out each node's scope and source line from whatever its exporter left behind.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "formats/onnx/importer.h"

typedef struct {
    const char *chars;
    size_t length;
} span;

// Appends a dotted module name, such as "layer1.0", as parts of a path.
static void append_module(weir_text *path, span name) {
    bool new_part = true;
    for (size_t i = 0; i < name.length; i++) {
        bool separator = name.chars[i] == '.' || name.chars[i] == '/';
        if (!separator && new_part && path->length > 0)
            weir_text_append(path, "/", 1);
        if (!separator)
            weir_text_append(path, &name.chars[i], 1);
        new_part = separator;
    }
}

// The newer exporter lists the modules by their full names and then the call itself:
// "['', 'layer1', 'layer1.0', 'add']".
static bool scope_from_metadata(const Onnx__Node *node, weir_text *path) {
    const char *at =
        weir_onnx_entry(node->metadata, node->n_metadata, "pkg.torch.onnx.name_scopes");
    span module = {0}, last = {0};
    while (at && (at = strpbrk(at, "'\"")) != NULL) {
        const char *end = strchr(at + 1, *at);
        if (!end)
            break;
        module = last;
        last = (span){at + 1, (size_t)(end - at - 1)};
        at = end + 1;
    }
    append_module(path, module);
    return last.chars != NULL;
}

// The older exporter, like others, puts the scope before the node's own name. A numbered child
// repeats its parent's name: "/layer1/layer1.0/conv1/Conv".
static bool scope_from_name(const Onnx__Node *node, weir_text *path) {
    span parent = {0};
    for (const char *at = node->name, *slash = NULL; (slash = strchr(at, '/')); at = slash + 1) {
        span part = {at, (size_t)(slash - at)};
        bool repeats = parent.length > 0 && part.length > parent.length &&
                       memcmp(at, parent.chars, parent.length) == 0 && at[parent.length] == '.';
        size_t skipped = repeats ? parent.length : 0;
        append_module(path, (span){at + skipped, part.length - skipped});
        parent = part;
    }
    return parent.chars != NULL;
}

// The newer exporter merges a convolution with its normalisation, and keeps the latter's metadata.
static bool is_merged_convolution(const Onnx__Node *node) {
    const char *calls = weir_onnx_entry(node->metadata, node->n_metadata, "namespace");
    return strcmp(node->op_type, "Conv") == 0 && calls && strstr(calls, "batch_norm");
}

// PyTorch names a weight after its module.
static bool scope_from_weight(const weir_onnx_importer *im, const Onnx__Node *node,
                              weir_text *path) {
    for (size_t i = 0; i < node->n_input; i++) {
        const char *name = node->input[i], *dot = strrchr(name, '.');
        const weir_onnx_tensor *tensor = weir_onnx_find(im, name);
        if (tensor && tensor->storage && dot && strcmp(dot, ".weight") == 0) {
            append_module(path, (span){name, (size_t)(dot - name)});
            return true;
        }
    }
    return false;
}

static bool is_torchs_own(span file) {
    static const char *const marks[] = {"-packages/torch/", "-packages\\torch\\", "/torch/nn/",
                                        "/torch/_"};
    for (int32_t i = 0; i < WEIR_LENGTH(marks); i++)
        if (memmem(file.chars, file.length, marks[i], strlen(marks[i])))
            return true;
    return file.length == 0 || file.chars[0] == '<'; // generated code
}

// The trace is Python's, outermost first: File "net.py", line 26, in forward
static weir_error *find_source(weir_arena *arena, const Onnx__Node *node, weir_source *out) {
    static const char before[] = "File \"", after[] = "\", line ";
    const char *at =
        weir_onnx_entry(node->metadata, node->n_metadata, "pkg.torch.onnx.stack_trace");
    span innermost = {0};
    while (at && (at = strstr(at, before)) != NULL) {
        at += strlen(before);
        span file = {at, strcspn(at, "\"\n")};
        at += file.length;
        if (strncmp(at, after, strlen(after)) != 0 || is_torchs_own(file))
            continue;
        long line = strtol(at + strlen(after), NULL, 10);
        innermost = file;
        out->line = line > 0 && line <= INT_MAX ? (int)line : 0;
    }
    if (innermost.chars)
        WEIR_NEED(out->file =
                      weir_arena_printf(arena, "%.*s", (int)innermost.length, innermost.chars));
    return NULL;
}

static const char *common_scope(weir_arena *arena, const char *a, const char *b) {
    size_t shared = 0;
    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/'))
            shared = i;
        if (!a[i] || a[i] != b[i])
            break;
    }
    return weir_arena_printf(arena, "%.*s", (int)shared, a);
}

// A stretch of nodes with no scope goes into the one that its two neighbours share.
static weir_error *fill_gaps(weir_arena *arena, weir_onnx_origin *origins, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && !origins[end].scope)
            end++;
        const char *scope = "";
        if (first > 0 && end > first && end < count)
            WEIR_NEED(scope = common_scope(arena, origins[first - 1].scope, origins[end].scope));
        for (size_t i = first; i < end; i++)
            origins[i].scope = scope;
    }
    return NULL;
}

weir_error *weir_onnx_find_origins(weir_onnx_importer *im, weir_onnx_origin **out) {
    WEIR_ALLOC(im->scratch, *out, im->graph->n_node);
    for (size_t i = 0; i < im->graph->n_node; i++) {
        const Onnx__Node *node = im->graph->node[i];
        weir_text path = {0};
        if ((is_merged_convolution(node) && scope_from_weight(im, node, &path)) ||
            scope_from_metadata(node, &path) || scope_from_name(node, &path) ||
            scope_from_weight(im, node, &path))
            WEIR_NEED((*out)[i].scope = weir_text_finish(&path, im->scratch));
        WEIR_TRY(find_source(im->scratch, node, &(*out)[i].source));
    }
    return fill_gaps(im->scratch, *out, im->graph->n_node);
}
