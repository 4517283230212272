// Finds ops, tensors, scopes, tasks and registers by words and filters, such as
// "attention rank:3 state:blocked". Everything given must match; case does not matter.
#ifndef WEIR_VIZ_SEARCH_H
#define WEIR_VIZ_SEARCH_H

#include "viz/picture.h"

typedef struct {
    const char *key;
    const char *example, *about;
} weir_filter;

// Ends with a zeroed entry.
extern const weir_filter weir_filters[];

typedef struct {
    const char *text;
    weir_view view; // the one to search, unless a filter needs the other
    // Of these, only what never changes is read. The plan's may be NULL.
    const weir_fold *folds[WEIR_VIEW_COUNT];
    const weir_tally *tallies[WEIR_VIEW_COUNT]; // NULL if nothing was run
    int32_t limit;
} weir_search_params;

typedef struct {
    weir_view view;
    WEIR_VEC(weir_pick) picks; // whole names first, then beginnings, then the rest
    int32_t total;             // beyond the limit too
} weir_matches;

// WEIR_INVALID, with what it takes, for a filter that is given something else.
WEIR_MUST_USE weir_error *weir_search(weir_arena *arena, const weir_search_params *params,
                                      weir_matches *out);

#endif
