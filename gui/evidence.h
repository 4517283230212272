// What the inspector shows that must be read or worked out on other threads.
#ifndef WEIR_GUI_EVIDENCE_H
#define WEIR_GUI_EVIDENCE_H

#include "gui/state.h"
#include "viz/tensor_facts.h"

#define WEIR_MOST_INSPECTED 4

// The tensors of the selection, at the cursor's step.
typedef struct {
    int32_t graph, rank;
    int64_t step;
    int32_t count;
    weir_id values[WEIR_MOST_INSPECTED];
} weir_inspected;

typedef struct {
    weir_histogram histogram;
    weir_heat_map heat_map;
    weir_fidelity fidelity;
    const char *note;
} weir_value_plots;

// Zeroed, with the first three set, is ready. Pointers are NULL until what they point to has come.
typedef struct {
    WeirState *state;
    void (*arrived)(void *owner);
    void *owner;

    weir_inspected of;
    const weir_tensor_facts *facts; // one for each value
    const weir_value_plots *plots;  // of the first
    const char *trouble;            // why facts or plots will not come
    weir_arena facts_arena, plots_arena;
    GCancellable *reading, *fetching;
} weir_evidence;

// Asks for what the state's selection now needs. Values are worked out unasked if that is cheap.
void weir_evidence_update(weir_evidence *evidence, guint changes);
void weir_evidence_fetch(weir_evidence *evidence);
void weir_evidence_clear(weir_evidence *evidence);
// NULL if the value is not inspected, or its facts have not come.
const weir_tensor_facts *weir_evidence_of(const weir_evidence *evidence, weir_id value);

#endif
