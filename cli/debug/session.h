// `weir debug`. The cursor is always a place in a trace, just before a firing. A live run writes
// that trace, and is let go further when the cursor has to pass its end.
#ifndef WEIR_CLI_DEBUG_SESSION_H
#define WEIR_CLI_DEBUG_SESSION_H

#include "api/live.h"
#include "api/values.h"
#include "cli/args.h"

typedef struct {
    int32_t number;
    const char *text;
} weir_breakpoint_name;

typedef struct {
    weir_arena arena, scratch; // the second lasts one command
    weir_trace *trace;
    int32_t graph;
    const weir_plan *plan;
    weir_replay *replay;
    weir_rerun *rerun;                 // NULL until a value is first asked for
    weir_live *live;                   // NULL on a recorded trace
    const weir_live_state *live_state; // likewise
    weir_breakpoints breakpoints;
    WEIR_VEC(weir_breakpoint_name) names; // of those
    int32_t breakpoints_made;
    bool quits;
} weir_session;

// A command's words after its name.
typedef struct {
    const char *const *at;
    int32_t count;
} weir_words;

// What may follow a command's first words, each with a value. Those not given are negative or NULL.
typedef struct {
    int32_t rank, micro_batch;
    int64_t step;
    const char *op, *file;
} weir_qualifiers;

typedef weir_error *weir_debug_action(weir_session *session, weir_words words, bool backwards);

typedef enum {
    WEIR_TAKES_NOTHING,
    WEIR_TAKES_OP,
    WEIR_TAKES_TENSOR,
    WEIR_TAKES_REGISTER,
    WEIR_TAKES_TASK,
    WEIR_TAKES_GRAPH
} weir_debug_names;

typedef struct {
    const char *name, *alias, *usage, *help;
    weir_debug_action *run;
    bool backwards, repeats; // an empty line runs it again
    weir_debug_names names;  // for completion
} weir_debug_entry;

// commands.c
extern const weir_debug_entry weir_debug_commands[]; // ends with one that has no name
// By its name, its alias or a beginning that no other has.
WEIR_MUST_USE weir_error *weir_debug_find(const char *word, const weir_debug_entry **out);
WEIR_MUST_USE weir_error *weir_debug_number(const char *word, int64_t most, int64_t *out);
// `allowed` lists the keywords, as "rank step".
WEIR_MUST_USE weir_error *weir_debug_qualifiers(const weir_session *session, weir_words words,
                                                const char *allowed, weir_qualifiers *out);
// Puts the cursor at the start of the graph's run.
WEIR_MUST_USE weir_error *weir_session_open_graph(weir_session *session, int32_t graph);

// moving.c
weir_debug_action weir_debug_step, weir_debug_next, weir_debug_continue, weir_debug_goto,
    weir_debug_where;
// Waits for the live run to pause or end. Ctrl-C pauses it.
void weir_session_await(weir_session *session);
// The firing that comes next; its task is WEIR_NONE at the end of the run.
weir_stop weir_session_upcoming(const weir_session *session);
// "`conv` (conv2d + relu) on rank 1"
void weir_print_task(const weir_plan *plan, weir_id id);

// breakpoints.c
weir_debug_action weir_debug_break, weir_debug_delete, weir_debug_breakpoints;

// looking.c
weir_debug_action weir_debug_print, weir_debug_register, weir_debug_why, weir_debug_streams;

// prompt.c: runs commands until `quit` or the end. A script stops at its first error.
WEIR_MUST_USE weir_error *weir_debug_script(weir_session *session, FILE *from, const char *name);
WEIR_MUST_USE weir_error *weir_debug_prompt(weir_session *session);

#endif
