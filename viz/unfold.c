// Which of a fold's groups are open.
#include "viz/fold.h"

enum {
    // A first picture goes deeper while it has too few boxes to tell anything, or stays small.
    TOO_FEW_BOXES = 8,
    SMALL_PICTURE = 20,
};

void weir_fold_open_to(const weir_fold *fold, int32_t depth, bool *open) {
    for (weir_id id = 0; id < fold->items.count; id++)
        open[id] = fold->items.at[id].kind != WEIR_ITEM_NODE && fold->items.at[id].depth <= depth;
}

static bool starts_closed(const weir_item *item) {
    return item->repeats || item->left_out || item->column >= WEIR_COLUMN_ASIDE;
}

static int32_t boxes_in(const weir_fold *fold, weir_id id, int32_t depth, bool *more) {
    const weir_item *item = &fold->items.at[id];
    if (item->kind == WEIR_ITEM_NODE || starts_closed(item))
        return 1;
    *more |= item->depth > depth;
    int32_t count = item->depth > depth;
    for (int32_t i = 0; item->depth <= depth && i < item->children.count; i++)
        count += boxes_in(fold, item->children.at[i], depth, more);
    return count;
}

int32_t weir_fold_first_depth(const weir_fold *fold) {
    for (int32_t depth = 0;; depth++) {
        bool more = false, ignored = false;
        int32_t now = boxes_in(fold, fold->root, depth, &more);
        if (!more || boxes_in(fold, fold->root, depth + 1, &ignored) >
                         (now < TOO_FEW_BOXES ? 2 * WEIR_MOST_CHILDREN : SMALL_PICTURE))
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
