// Folds a diagram into a tree, by rank, section and scope, in which no group has too many children
// to lay out. Item i, for i below the diagram's node count, is node i.
#ifndef WEIR_VIZ_FOLD_H
#define WEIR_VIZ_FOLD_H

#include "viz/diagram.h"

#define WEIR_MOST_CHILDREN 200

typedef enum {
    WEIR_ITEM_NODE,
    WEIR_ITEM_ROOT,
    WEIR_ITEM_ALIKE, // ranks that compute the same ops: the first, above the others
    WEIR_ITEM_RANKS, // those others
    WEIR_ITEM_RANK,
    WEIR_ITEM_SECTION,
    WEIR_ITEM_SCOPE,
    WEIR_ITEM_PART, // a stretch of a group that was too large
    WEIR_ITEM_REST, // what a narrowed fold leaves out
} weir_item_kind;

typedef struct {
    weir_item_kind kind;
    const char *title, *caption;
    const char *scope; // of a group: its whole path
    weir_id parent;    // WEIR_NONE for the root, and for what is not in the tree
    weir_ids children;
    int32_t depth;      // 0 for the root
    int32_t node_count; // at or below it
    int32_t rank;       // of the rank that it is or lies in; otherwise -1
    weir_side column;   // of a section
    bool repeats;       // it is, or lies in, a rank that is like an earlier one
    bool left_out;      // it is, or lies in, the rest
    int32_t *looks;     // of a group: how many of those have each look
} weir_item;

typedef struct {
    const weir_diagram *diagram;
    WEIR_VEC(weir_item) items;
    weir_id root;
    weir_ids order; // the items in the tree, depth first, each before its children
} weir_fold;

// `kept` has a flag for each node, or is NULL to keep all. The others go into one group.
WEIR_MUST_USE weir_error *weir_fold_diagram(weir_arena *arena, const weir_diagram *diagram,
                                            const bool *kept, weir_fold *out);
// The item itself if it is a node; WEIR_NONE for an empty group.
weir_id weir_fold_first_node(const weir_fold *fold, weir_id item);

// Which groups are open is an array with a flag for each item.

// Opens the groups down to this depth, and closes the others.
void weir_fold_open_to(const weir_fold *fold, int32_t depth, bool *open);
// The depth that gives an informative first picture that can still be read.
int32_t weir_fold_first_depth(const weir_fold *fold);
// Opens down to that depth, but not what says little: repeats, updates and the rest.
void weir_fold_open_first(const weir_fold *fold, bool *open);
// Opens the groups that hide the item. Returns whether any was closed.
bool weir_fold_reveal(const weir_fold *fold, weir_id item, bool *open);

#endif
