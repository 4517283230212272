// Changes an input so that it most often still gets past the first checks of its reader.
#ifndef WEIR_TESTS_FUZZ_MUTATOR_H
#define WEIR_TESTS_FUZZ_MUTATOR_H

#include "core/base/file.h"
#include "core/base/hash.h"

typedef WEIR_VEC(const char *) word_list;

typedef struct {
    weir_arena arena; // holds every result
    weir_random random;
    word_list dictionary;
    // libFuzzer's own mutations, which learn from the comparisons that they see. May be NULL.
    size_t (*guided)(uint8_t *data, size_t size, size_t most);
} mutator;

// Each of these replaces the bytes with a changed copy.
typedef weir_error *mutation(mutator *self, weir_bytes *bytes);

// Changes one of the input's files whose name holds `focus`, in the way that suits its content.
WEIR_MUST_USE weir_error *mutate_input(mutator *self, const char *focus, weir_bytes *input);

// mutator.c
mutation mutate_bytes;
// In [0, count), or 0 if there are none.
size_t pick(mutator *self, size_t count);
bool one_in(mutator *self, int32_t count);
// A neighbour, a small number or one at the edge of a type or a limit.
int64_t mutate_number(mutator *self, int64_t number);
double mutate_real(mutator *self, double real);
// One of the others, a word of the dictionary, or the same with a number or some bytes changed.
WEIR_MUST_USE weir_error *mutate_text(mutator *self, word_list others, const char **text);
// Puts `with` in the place of `part`, which lies within `whole`.
WEIR_MUST_USE weir_error *splice(mutator *self, weir_bytes *whole, weir_bytes part,
                                 weir_bytes with);

// These fall back on mutate_bytes for what does not parse.
mutation mutate_graph, mutate_finding, mutate_onnx, mutate_oneflow; // mutate_message.c
mutation mutate_json, mutate_pickle;                                // mutate_tree.c
mutation mutate_trace;                                              // mutate_trace.c
mutation mutate_ring;                                               // rings.c

#endif
