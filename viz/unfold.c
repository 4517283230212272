// Which of a fold's groups are open.
#include "viz/fold.h"

enum {
    // A first picture goes deeper while it has too few boxes to tell anything, or stays small.
    TOO_FEW_BOXES = 8,
    SHORT_STREAM = 2,
    SMALL_PICTURE = 20,
    LARGE_PICTURE = 100, // ranks and columns say nothing while they are closed
};

void weir_fold_open_to(const weir_fold *fold, int32_t depth, bool *open) {
    for (weir_id id = 0; id < fold->items.count; id++)
        open[id] = fold->items.at[id].kind != WEIR_ITEM_NODE && fold->items.at[id].depth <= depth;
}

static bool starts_closed(const weir_item *item) {
    return item->repeats || item->left_out || item->column >= WEIR_COLUMN_ASIDE ||
           (item->kind == WEIR_ITEM_SECTION && !item->column && item->node_count > SHORT_STREAM);
}

typedef struct {
    int32_t boxes;
    bool scopes, others; // kinds of group that are closed, and could be opened
} census;

static void count_boxes(const weir_fold *fold, weir_id id, int32_t depth, census *seen) {
    const weir_item *item = &fold->items.at[id];
    bool can_open = item->kind != WEIR_ITEM_NODE && !starts_closed(item);
    if (can_open && item->depth <= depth) {
        WEIR_EACH (const weir_id, child, item->children)
            count_boxes(fold, *child, depth, seen);
        return;
    }
    seen->boxes++;
    bool is_scope = item->kind == WEIR_ITEM_SCOPE || item->kind == WEIR_ITEM_PART;
    *(is_scope ? &seen->scopes : &seen->others) |= can_open;
}

int32_t weir_fold_first_depth(const weir_fold *fold) {
    for (int32_t depth = 0;; depth++) {
        census now = {0}, next = {0};
        count_boxes(fold, fold->root, depth, &now);
        count_boxes(fold, fold->root, depth + 1, &next);
        int32_t most = now.boxes < TOO_FEW_BOXES ? 2 * WEIR_MOST_CHILDREN
                       : now.scopes              ? SMALL_PICTURE
                                                 : LARGE_PICTURE;
        if (!(now.scopes || now.others) || next.boxes > most)
            return depth;
    }
}

void weir_fold_open_first(const weir_fold *fold, bool *open) {
    weir_fold_open_to(fold, weir_fold_first_depth(fold), open);
    WEIR_EACH (const weir_id, id, fold->order)
        if (*id != fold->root)
            open[*id] &= open[fold->items.at[*id].parent] && !starts_closed(&fold->items.at[*id]);
}

bool weir_fold_reveal(const weir_fold *fold, weir_id item, bool *open) {
    bool changed = false;
    for (weir_id id = fold->items.at[item].parent; id != WEIR_NONE;
         id = fold->items.at[id].parent) {
        changed |= !open[id];
        open[id] = true;
    }
    return changed;
}
