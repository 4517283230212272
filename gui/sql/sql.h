// What the parts of the SQL page share.
#ifndef WEIR_GUI_SQL_SQL_H
#define WEIR_GUI_SQL_SQL_H

#include "gui/state.h"
#include "store/sql.h"

typedef enum {
    WEIR_SUITS_ANY,
    WEIR_SUITS_GRAPHS,
    WEIR_SUITS_RUNS,        // of Weir's own
    WEIR_SUITS_COLLECTIVES, // runs of several ranks
} weir_sql_fit;

typedef struct {
    const char *title;
    weir_sql_fit suits;
    const char *statement;
} weir_sql_example;

// It ends with a zeroed one.
extern const weir_sql_example weir_sql_examples[];
bool weir_sql_example_suits(const weir_sql_example *example, const weir_document *document);

// Selects what a row is about, going by the names of its columns, and moves the cursor there.
// Returns the page that shows it best, which is the SQL page if it is about nothing.
weir_page_id weir_sql_select(WeirState *state, const weir_sql_result *result, int32_t row);

#endif
