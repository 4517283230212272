// The pages of a window. pages/table.c says what each is.
#ifndef WEIR_GUI_PAGES_H
#define WEIR_GUI_PAGES_H

#include "viz/picture.h"

// The digit keys choose them in this order.
typedef enum {
    WEIR_PAGE_JOB = WEIR_VIEW_JOB,
    WEIR_PAGE_PLAN = WEIR_VIEW_PLAN,
    WEIR_PAGE_TIMELINE,
    WEIR_PAGE_RANKS,
    WEIR_PAGE_COMPARE,
    WEIR_PAGE_SQL,
    WEIR_PAGE_COUNT,
} weir_page_id;

static inline bool weir_page_is_graph(weir_page_id page) {
    return page <= WEIR_PAGE_PLAN;
}

#endif
