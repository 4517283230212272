#include "tests/fuzz/mutator.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "core/proto/files.h"
#include "formats/oneflow/oneflow.h"
#include "formats/onnx/onnx.h"
#include "formats/pickle/pickle.h"
#include "store/trace.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/rings.h"

#define ROOM_TO_GROW 256

size_t pick(mutator *self, size_t count) {
    return count ? weir_random_next(&self->random) % count : 0;
}

bool one_in(mutator *self, int32_t count) {
    return pick(self, (size_t)count) == 0;
}

int64_t mutate_number(mutator *self, int64_t number) {
    static const int edges[] = {7, 8, 15, 16, 20, 30, 31, 31, 32, 40, 42, 53, 60, 61, 62, 63, 63};
    uint64_t bits = (uint64_t)number;
    switch (pick(self, 8)) {
    case 0:
    case 1: return (int64_t)(one_in(self, 2) ? bits + 1 : bits - 1);
    case 2:
    case 3: return (int64_t)pick(self, 7) - 2;
    case 4: return (int64_t)pick(self, 20);
    case 5: return (int64_t)(one_in(self, 3) ? -bits : one_in(self, 2) ? bits * 2 : bits / 2);
    default: bits = ((uint64_t)1 << edges[pick(self, WEIR_LENGTH(edges))]) - pick(self, 3);
    }
    return (int64_t)(one_in(self, 4) ? -bits : bits);
}

double mutate_real(mutator *self, double real) {
    const double choices[] = {0,   1,    -1,  0.5,      -real,     real * 2, real / 2, 1e-30,
                              3e9, 1e19, NAN, INFINITY, -INFINITY, FLT_MAX,  DBL_MAX};
    return choices[pick(self, WEIR_LENGTH(choices))];
}

static weir_bytes bytes_of(const char *text) {
    return (weir_bytes){(const uint8_t *)text, strlen(text)};
}

// A NUL follows the result.
weir_error *splice(mutator *self, weir_bytes *whole, weir_bytes part, weir_bytes with) {
    size_t before = (size_t)(part.data - whole->data), after = whole->size - before - part.size;
    uint8_t *data = NULL;
    WEIR_ALLOC(&self->arena, data, before + with.size + after + 1);
    memcpy(data, whole->data, before);
    memcpy(data + before, with.data, with.size);
    memcpy(data + before + with.size, part.data + part.size, after);
    *whole = (weir_bytes){data, before + with.size + after};
    return NULL;
}

static weir_bytes pick_span(mutator *self, weir_bytes bytes, size_t longest) {
    size_t start = pick(self, bytes.size), size = 1 + pick(self, longest);
    return (weir_bytes){bytes.data + start, size < bytes.size - start ? size : bytes.size - start};
}

// The first run of such characters from a random place on; empty if there is none.
static weir_bytes pick_run(mutator *self, weir_bytes bytes, int (*belongs)(int)) {
    const uint8_t *start = bytes.data + pick(self, bytes.size), *end = bytes.data + bytes.size;
    while (start < end && !belongs(*start))
        start++;
    const uint8_t *after = start;
    while (start > bytes.data && belongs(start[-1]))
        start--;
    while (after < end && belongs(*after))
        after++;
    return (weir_bytes){start, (size_t)(after - start)};
}

static int is_in_word(int c) {
    return isalnum(c) || c == '_';
}

static int is_in_line(int c) {
    return c != '\n';
}

static const char *pick_word(mutator *self, word_list words) {
    return words.count ? words.at[pick(self, (size_t)words.count)] : "";
}

static weir_error *mutate_digits(mutator *self, weir_bytes *bytes) {
    weir_bytes digits = pick_run(self, *bytes, isdigit);
    weir_label old = weir_label_printf("%.*s", (int)digits.size, (const char *)digits.data);
    weir_label new =
        weir_label_printf("%" PRId64, mutate_number(self, strtoll(old.chars, NULL, 10)));
    return splice(self, bytes, digits, bytes_of(new.chars));
}

// Changes numbers, words and lines as wholes.
static weir_error *mutate_tokens(mutator *self, weir_bytes *bytes) {
    if (one_in(self, 2))
        return mutate_digits(self, bytes);
    int (*belongs)(int) = one_in(self, 4) ? is_in_line : one_in(self, 3) ? isalpha : is_in_word;
    weir_bytes first = pick_run(self, *bytes, belongs), second = pick_run(self, *bytes, belongs);
    if (first.data + first.size <= second.data && one_in(self, 2)) {
        size_t offset = (size_t)(first.data - bytes->data);
        WEIR_TRY(splice(self, bytes, second, first));
        first.data = bytes->data + offset;
    } else if (one_in(self, 2)) {
        second = bytes_of(pick_word(self, self->dictionary));
    }
    return splice(self, bytes, first, second);
}

weir_error *mutate_bytes(mutator *self, weir_bytes *bytes) {
    if (self->guided && !one_in(self, 4)) {
        uint8_t *data = NULL;
        WEIR_ALLOC(&self->arena, data, bytes->size + ROOM_TO_GROW + 1);
        memcpy(data, bytes->data, bytes->size);
        *bytes = (weir_bytes){data, self->guided(data, bytes->size, bytes->size + ROOM_TO_GROW)};
        data[bytes->size] = 0;
        return NULL;
    }
    weir_bytes part = pick_span(self, *bytes, 8);
    int64_t number = one_in(self, 2) ? (int64_t)pick(self, 256) : mutate_number(self, 0);
    switch (pick(self, 8)) {
    case 0: return splice(self, bytes, part, bytes_of(""));
    case 1: return splice(self, bytes, (weir_bytes){part.data, 0}, pick_span(self, *bytes, 64));
    case 2: bytes->size = (size_t)(part.data - bytes->data); return NULL;
    default: return splice(self, bytes, part, (weir_bytes){(const uint8_t *)&number, part.size});
    }
}

weir_error *mutate_text(mutator *self, word_list others, const char **text) {
    size_t choice = pick(self, 8);
    if (choice < 5) {
        *text = pick_word(self, choice < 3 ? others : self->dictionary);
        return NULL;
    }
    weir_bytes bytes = bytes_of(*text);
    WEIR_TRY(choice < 7 ? mutate_tokens(self, &bytes) : mutate_bytes(self, &bytes));
    WEIR_NEED(*text = weir_arena_printf(&self->arena, "%.*s", (int)bytes.size, bytes.data));
    return NULL;
}

// Of a header that follows its own length, which has `width` bytes and lies at `offset`.
static weir_error *mutate_header(mutator *self, weir_bytes *bytes, size_t offset, size_t width,
                                 mutation *change) {
    uint64_t length = 0;
    if (bytes->size >= offset + width)
        memcpy(&length, bytes->data + offset, width);
    if (length == 0 || length > bytes->size - offset - width)
        return mutate_bytes(self, bytes);
    weir_bytes header = {bytes->data + offset + width, length}, changed = header;
    WEIR_TRY(one_in(self, 3) ? mutate_bytes(self, &changed) : change(self, &changed));
    WEIR_TRY(splice(self, bytes, header, changed));
    length = changed.size;
    return splice(self, bytes, (weir_bytes){bytes->data + offset, width},
                  (weir_bytes){(const uint8_t *)&length, width});
}

static weir_error *mutate_npy(mutator *self, weir_bytes *bytes) {
    return mutate_header(self, bytes, 8, bytes->size > 6 && bytes->data[6] > 1 ? 4 : 2,
                         mutate_tokens);
}

static weir_error *mutate_safetensors(mutator *self, weir_bytes *bytes) {
    return mutate_header(self, bytes, 0, 8, mutate_json);
}

static mutation *mutation_for(const input_file *file) {
    weir_bytes bytes = file->bytes;
    return is_rings_name(file->name)            ? mutate_ring
           : strstr(file->name, ".npy")         ? mutate_npy
           : strstr(file->name, ".safetensors") ? mutate_safetensors
           : weir_trace_recognize(bytes)        ? mutate_trace
           : weir_graph_recognize(bytes)        ? mutate_graph
           : weir_pickle_recognize(bytes)       ? mutate_pickle
           : bytes.size && *bytes.data == '{'   ? mutate_json
           : weir_onnx_recognize(bytes)         ? mutate_onnx
           : weir_oneflow_recognize(bytes)      ? mutate_oneflow
                                                : mutate_tokens;
}

weir_error *mutate_input(mutator *self, const char *focus, weir_bytes *input) {
    input_files files;
    WEIR_TRY(input_split(&self->arena, *input, &files));
    input_file *chosen = NULL;
    int32_t seen = 0;
    WEIR_EACH (input_file, file, files)
        if (strstr(file->name, focus) && one_in(self, ++seen))
            chosen = file;
    if (!chosen)
        return mutate_bytes(self, input);
    if (seen > 1 && one_in(self, 40))
        *chosen = files.at[--files.count];
    else if (seen > 1 && one_in(self, 40))
        chosen->bytes = files.at[pick(self, (size_t)files.count)].bytes;
    else if (seen > 1 && one_in(self, 40))
        WEIR_TRY(mutate_text(self, (word_list){&chosen->name, 1}, &chosen->name));
    else
        WEIR_TRY((one_in(self, 5) ? mutate_bytes : mutation_for(chosen))(self, &chosen->bytes));
    return input_join(&self->arena, files, input);
}
