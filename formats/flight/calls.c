#include <string.h>

#include "core/base/hash.h"
#include "formats/flight/reader.h"

static const char *const types[][2] = {
    {"allreduce", WEIR_ALL_REDUCE},
    {"allreduce_coalesced", WEIR_ALL_REDUCE},
    {"all_reduce_coalesced", WEIR_ALL_REDUCE},
    {"all_reduce_barrier", WEIR_BARRIER},
    {"_all_gather_base", WEIR_ALL_GATHER},
    {"_allgather_base", WEIR_ALL_GATHER},
    {"all_gather_into_tensor_coalesced", WEIR_ALL_GATHER},
    {"allgather_into_tensor_coalesced", WEIR_ALL_GATHER},
    {"ALLGATHER_coalesced", WEIR_UNEVEN_ALL_GATHER},
    {"_broadcast_oop", WEIR_UNEVEN_ALL_GATHER},
    {"_reduce_scatter_base", WEIR_REDUCE_SCATTER},
    {"reduce_scatter_tensor_coalesced", WEIR_REDUCE_SCATTER},
    {"REDUCE_SCATTER_coalesced", WEIR_UNEVEN_REDUCE_SCATTER},
    {"_reduce_oop", WEIR_UNEVEN_REDUCE_SCATTER},
    {"all_to_all_single", WEIR_ALL_TO_ALL},
    {"alltoall_base", WEIR_ALL_TO_ALL},
};

static const char *const dtypes[][2] = {
    {"Float", "f32"}, {"BFloat16", "bf16"}, {"Half", "f16"}, {"Double", "f64"}, {"Long", "i64"},
    {"Int", "i32"},   {"Short", "i16"},     {"Char", "i8"},  {"Byte", "u8"},    {"Bool", "bool"},
};

static const char *translate(const char *const table[][2], int32_t count, const char *name) {
    for (int32_t i = 0; i < count; i++)
        if (*name == *table[i][0] && strcmp(name, table[i][0]) == 0)
            return table[i][1];
    return name;
}

const char *weir_call_type(const char *operation) {
    return translate(types, WEIR_LENGTH(types), operation);
}

weir_error *weir_call_spend(weir_call_reader *self, size_t work) {
    self->budget -= (int64_t)work;
    return self->budget >= 0
               ? NULL
               : weir_fail(WEIR_LIMIT, "its shared items stand for far more than a real dump's");
}

static void append(weir_text *text, const char *string) {
    weir_text_append(text, string, strlen(string));
}

static void append_extent(weir_text *text, int64_t extent) {
    char digits[24], *first = digits + sizeof digits;
    uint64_t left = extent < 0 ? 0 : (uint64_t)extent;
    do
        *--first = (char)('0' + left % 10);
    while (left /= 10);
    weir_text_append(text, first, (size_t)(digits + sizeof digits - first));
}

// A tensor of no elements may be a placeholder, so its dtype does not count.
static weir_error *add_tensors(weir_call_reader *self, weir_text *shapes, weir_datum sizes,
                               weir_datum names, bool take_dtypes) {
    weir_data tensors = weir_datum_items(sizes, WEIR_DATUM_LIST);
    weir_data its_dtypes = weir_datum_items(names, WEIR_DATUM_LIST);
    const char *previous = "";
    for (int32_t i = 0; i < tensors.count; i++) {
        weir_data extents = weir_datum_items(tensors.at[i], WEIR_DATUM_LIST);
        const char *dtype = i < its_dtypes.count ? weir_datum_text(its_dtypes.at[i], "") : "";
        WEIR_TRY(weir_call_spend(self, 8 * (size_t)extents.count + strlen(dtype) + 1));
        append(shapes, shapes->length > 1 ? ",[" : "[");
        bool empty = false;
        WEIR_EACH (const weir_datum, extent, extents) {
            append(shapes, extent == extents.at ? "" : ",");
            append_extent(shapes, weir_datum_int(*extent, 0));
            empty |= weir_datum_int(*extent, 0) <= 0;
        }
        append(shapes, "]");
        dtype = translate(dtypes, WEIR_LENGTH(dtypes), dtype);
        if (!take_dtypes || empty || strcmp(dtype, previous) == 0)
            continue;
        append(&self->dtypes, self->dtypes.length ? "," : "");
        append(&self->dtypes, previous = dtype);
    }
    return NULL;
}

static weir_error *list_tensors(weir_call_reader *self, weir_text *shapes, weir_data entries,
                                const char *sizes, const char *names) {
    shapes->length = 0;
    append(shapes, "[");
    WEIR_EACH (const weir_datum, entry, entries)
        WEIR_TRY(add_tensors(self, shapes, weir_datum_get(*entry, sizes),
                             weir_datum_get(*entry, names), self->dtypes.length == 0));
    append(shapes, "]");
    WEIR_NEED(!shapes->failed && !self->dtypes.failed);
    return NULL;
}

weir_error *weir_call_request(weir_call_reader *self, const char *type, weir_data entries,
                              bool outputs_trusted, const weir_request **out) {
    // NCCL's barrier reduces a dummy, whose dtype has changed between versions.
    if (strcmp(type, WEIR_BARRIER) == 0)
        entries.count = 0;
    self->dtypes.length = 0;
    WEIR_TRY(list_tensors(self, &self->inputs, entries, "input_sizes", "input_dtypes"));
    WEIR_TRY(list_tensors(self, &self->outputs, entries, "output_sizes", "output_dtypes"));
    weir_request request = {type, self->inputs.chars, outputs_trusted ? self->outputs.chars : NULL,
                            .dtype = self->dtypes.length ? self->dtypes.chars : ""};
    return weir_pool_request(self->pool, &request, out);
}

// How likely the file is to be the user's own: 0 for native or generated code, 1 for PyTorch, 2 for
// another library, 3 otherwise.
static int ownership(const char *file) {
    if (strcmp(weir_path_extension(file), ".py") != 0 || strstr(file, "torchinductor_"))
        return 0;
    if (strstr(file, "/torch/") || strncmp(file, "torch/", strlen("torch/")) == 0)
        return 1;
    return strstr(file, "site-packages/") || strstr(file, "dist-packages/") ||
                   strstr(file, "/lib/python")
               ? 2
               : 3;
}

static weir_error *read_stack(weir_call_reader *self, weir_arena *scratch, weir_data frames,
                              const weir_stack **out) {
    weir_stack stack = {0};
    weir_frame own = {"", "", 0};
    int best = -1;
    WEIR_EACH (const weir_datum, each, frames) {
        int64_t line = weir_datum_int(weir_datum_get(*each, "line"), 0);
        weir_frame frame = {weir_datum_text(weir_datum_get(*each, "name"), ""),
                            weir_datum_text(weir_datum_get(*each, "filename"), ""),
                            line > 0 && line <= INT32_MAX ? (int32_t)line : 0};
        WEIR_TRY(weir_call_spend(self, (size_t)weir_datum_items(*each, WEIR_DATUM_DICT).count +
                                           strlen(frame.function) + strlen(frame.file) + 1));
        WEIR_PUSH(scratch, stack.frames, frame);
        if (best < 3 && ownership(frame.file) > best) {
            best = ownership(frame.file);
            own = frame;
        }
    }
    WEIR_NEED(stack.source = weir_arena_printf(scratch, "%s:%d", own.file, own.line));
    return weir_pool_stack(self->pool, &stack, out);
}

// A pickle holds each frame once, so equal stacks are lists of the same objects.
weir_error *weir_call_stack(weir_call_reader *self, weir_arena *scratch, weir_datum entry,
                            const weir_stack **out) {
    weir_data frames = weir_datum_items(weir_datum_get(entry, "frames"), WEIR_DATUM_LIST);
    *out = NULL;
    if (frames.count == 0)
        return NULL;
    WEIR_TRY(weir_call_spend(self, (size_t)frames.count));
    uint64_t hash = 0;
    WEIR_EACH (const weir_datum, frame, frames)
        hash = weir_hash_int(hash, frame->number);
    weir_cached_stack *cached = &self->cache[hash % WEIR_CACHED_STACKS];
    bool same = cached->frames.count == frames.count;
    for (int32_t i = 0; same && i < frames.count; i++)
        same = frames.at[i].kind == cached->frames.at[i].kind &&
               frames.at[i].number == cached->frames.at[i].number;
    if (!same)
        WEIR_TRY(read_stack(self, scratch, frames, &cached->stack));
    cached->frames = frames;
    *out = cached->stack;
    return NULL;
}
