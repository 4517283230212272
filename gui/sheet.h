// The inspector's page: a heading, and then sections of rows.
#ifndef WEIR_GUI_SHEET_H
#define WEIR_GUI_SHEET_H

#include "gui/evidence.h"
#include "gui/sources.h"
#include "gui/widgets.h"

typedef struct weir_sheet {
    const WeirState *state;
    const weir_job *job;   // NULL if the document has no graph
    const weir_plan *plan; // or NULL
    weir_replay *replay;   // or NULL
    int64_t step;          // the cursor's
    weir_evidence *evidence;
    weir_sources *sources;
    weir_arena arena; // until the page is built

    GtkWidget *page;
    const char *next_title; // of a section that has no row yet
    GtkWidget *section;
    int32_t rows; // in it
    GtkSizeGroup *keys;
} weir_sheet;

// `swatch`, `subtitle` and `about` may be NULL.
void weir_sheet_heading(weir_sheet *sheet, GtkWidget *swatch, const char *title,
                        const char *subtitle, const char *about);
// A section with no rows is left out, and a very long one is cut short with a note.
void weir_sheet_section(weir_sheet *sheet, const char *title);
// Whether the section has room for another row. If not, the row is counted as left out.
bool weir_sheet_has_room(weir_sheet *sheet);
void weir_sheet_add(weir_sheet *sheet, GtkWidget *row);
WEIR_PRINTF(3, 4) void weir_sheet_fact(weir_sheet *sheet, const char *key, const char *format, ...);
// A fact in a finding's words, where names stand between backquotes.
void weir_sheet_sentence(weir_sheet *sheet, const char *key, const char *sentence);
// Small print, with a capital first letter.
void weir_sheet_note(weir_sheet *sheet, const char *text);
// A row that goes to the pick.
void weir_sheet_link(weir_sheet *sheet, weir_view view, weir_pick pick, const char *title,
                     const char *detail);
// One that activates an action with a number.
void weir_sheet_action(weir_sheet *sheet, const char *action, int number, const char *title,
                       const char *detail);
void weir_sheet_state(weir_sheet *sheet, weir_task_state state, const char *title,
                      const char *detail);
void weir_sheet_finish(weir_sheet *sheet);
// Moves the page's rows into the one on show, but keeps those there that are the same, since
// laying text out is most of what a new page costs.
void weir_sheet_merge(GtkWidget *shown, GtkWidget *page);

// What is said of each kind of selection: describe_graph.c, describe_job.c and describe_plan.c.
void weir_sheet_of_graph(weir_sheet *sheet);
void weir_sheet_of_group(weir_sheet *sheet, weir_id item);
void weir_sheet_of_op(weir_sheet *sheet, weir_id id);
void weir_sheet_of_value(weir_sheet *sheet, weir_id id);
void weir_sheet_of_task(weir_sheet *sheet, weir_id id);
void weir_sheet_of_register(weir_sheet *sheet, weir_id id);

// Rows that several of those share.
void weir_sheet_op_link(weir_sheet *sheet, weir_id id);
void weir_sheet_value_link(weir_sheet *sheet, weir_id id, const char *name);
void weir_sheet_register_link(weir_sheet *sheet, weir_id id);
// `detail` may be NULL.
void weir_sheet_task_link(weir_sheet *sheet, weir_id id, const char *detail);
// The task's state at the cursor, and what it waits for.
void weir_sheet_task_state(weir_sheet *sheet, weir_id id);
void weir_sheet_task_times(weir_sheet *sheet, weir_id id);
// The value's meta as compiled, beside each that was recorded at this step; -1 is every rank.
void weir_sheet_metas(weir_sheet *sheet, weir_id value, int32_t rank);

// Whole sections that they share.
// Of the tensor that the selection is, makes or holds.
void weir_sheet_values(weir_sheet *sheet);
// Nothing unless the task waits. It may be WEIR_NONE.
void weir_sheet_why(weir_sheet *sheet, weir_id task);
void weir_sheet_source(weir_sheet *sheet, weir_id node);

#endif
