// The table of commands, what they share in reading their words, and the small ones.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/debug/session.h"
#include "cli/report.h"

#define USAGE_WIDTH 24

weir_error *weir_debug_number(const char *word, int64_t most, int64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoll(word, &end, 10);
    if (end == word || *end != '\0' || errno != 0 || *out < 0)
        return weir_fail(WEIR_INVALID, "\"%s\" is not a whole number from 0 up", word);
    return *out <= most
               ? NULL
               : weir_fail(WEIR_INVALID, "%s is past the last, which is %" PRId64, word, most);
}

static weir_error *read_qualifier(const weir_session *session, const char *key, const char *value,
                                  weir_qualifiers *out) {
    int64_t number = 0;
    if (strcmp(key, "step") == 0)
        return weir_debug_number(value, INT64_MAX, &out->step);
    if (strcmp(key, "op") == 0 || strcmp(key, "to") == 0) {
        *(*key == 'o' ? &out->op : &out->file) = value;
        return NULL;
    }
    bool rank = strcmp(key, "rank") == 0;
    WEIR_TRY(weir_debug_number(
        value, (rank ? session->plan->rank_count : session->plan->job->micro_batches) - 1,
        &number));
    *(rank ? &out->rank : &out->micro_batch) = (int32_t)number;
    return NULL;
}

weir_error *weir_debug_qualifiers(const weir_session *session, weir_words words,
                                  const char *allowed, weir_qualifiers *out) {
    *out = (weir_qualifiers){WEIR_NONE, WEIR_NONE, -1};
    for (int32_t i = 0; i < words.count; i += 2) {
        const char *key = words.at[i];
        if (strchr(key, ' ') || !strstr(weir_label_printf(" %s ", allowed).chars,
                                        weir_label_printf(" %.100s ", key).chars))
            return weir_fail(WEIR_INVALID, "\"%s\" is none of: %s", key, allowed);
        if (i + 1 == words.count)
            return weir_fail(WEIR_INVALID, "`%s` needs a value", key);
        WEIR_TRY(weir_wrap(read_qualifier(session, key, words.at[i + 1], out), "%s", key));
    }
    return NULL;
}

weir_error *weir_session_open_graph(weir_session *session, int32_t graph) {
    weir_replay *replay = NULL;
    WEIR_TRY(weir_replay_open(session->trace, graph, &replay));
    weir_replay_close(session->replay);
    session->replay = replay;
    session->graph = graph;
    session->plan = weir_replay_machine(replay)->plan;
    session->breakpoints.count = session->names.count = 0;
    return NULL;
}

static weir_error *choose_graph(weir_session *session, weir_words words, bool backwards) {
    const weir_trace_contents *contents = weir_trace_describe(session->trace);
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        const weir_trace_graph *graph = &contents->graphs.at[i];
        if (words.count == 0) {
            weir_say(stdout, "%c %d `%s`, %" PRId64 " step%s\n", i == session->graph ? '*' : ' ', i,
                     graph->job->name, graph->steps_begun, weir_plural(graph->steps_begun));
        } else if (strcmp(words.at[0], graph->job->name) == 0 ||
                   strcmp(words.at[0], weir_label_printf("%d", i).chars) == 0) {
            WEIR_TRY(weir_session_open_graph(session, i));
            return weir_debug_where(session, (weir_words){0}, backwards);
        }
    }
    return words.count
               ? weir_fail(WEIR_INVALID, "there is no graph `%s`; `graph` lists them", words.at[0])
               : NULL;
}

static weir_error *list_findings(weir_session *session, weir_words words, bool backwards) {
    (void)words, (void)backwards;
    weir_diagnosis diagnosis;
    WEIR_TRY(weir_diagnose(session->trace, &session->scratch, &diagnosis));
    // Of a run that is paused on purpose, these only say that it has not finished.
    if (session->live && session->live_state->phase != WEIR_LIVE_ENDED)
        diagnosis.warnings.count = 0;
    if (diagnosis.findings.count == 0)
        printf("No findings.\n");
    return weir_report_diagnosis(NULL, &diagnosis);
}

static weir_error *help(weir_session *session, weir_words words, bool backwards) {
    (void)session, (void)words, (void)backwards;
    for (const weir_debug_entry *entry = weir_debug_commands; entry->name; entry++) {
        weir_label call = weir_label_printf("%s%s%s %s", entry->name, entry->alias ? ", " : "",
                                            entry->alias ? entry->alias : "", entry->usage);
        if (strlen(call.chars) > USAGE_WIDTH)
            printf("  %s\n", call.chars);
        printf("  %-*s %s\n", USAGE_WIDTH, strlen(call.chars) > USAGE_WIDTH ? "" : call.chars,
               entry->help);
    }
    printf(
        "An empty line repeats a move. Quote a name that has spaces. Ctrl-C pauses a live run.\n");
    return NULL;
}

static weir_error *quit(weir_session *session, weir_words words, bool backwards) {
    (void)words, (void)backwards;
    session->quits = true;
    return NULL;
}

const weir_debug_entry weir_debug_commands[] = {
    {"step", "s", "[N]", "run one firing, on whichever rank", weir_debug_step, false, true},
    {"next", "n", "[N]", "run to this rank's next op", weir_debug_next, false, true},
    {"continue", "c", "", "run to a breakpoint or the end", weir_debug_continue, false, true},
    {"reverse-step", "rs", "[N]", "go back one firing", weir_debug_step, true, true},
    {"reverse-next", "rn", "[N]", "go back to this rank's previous op", weir_debug_next, true,
     true},
    {"reverse-continue", "rc", "", "go back to a breakpoint or the start", weir_debug_continue,
     true, true},
    {"goto", "g", "STEP|end", "go to the start of a step, past any breakpoints", weir_debug_goto},
    {"break", "b", "[OP|non-finite|meta] [op OP] [rank R] [step N]",
     "stop before an op, or after a NaN, a +inf or a changed meta", weir_debug_break,
     .names = WEIR_TAKES_OP},
    {"breakpoints", NULL, "", "list them", weir_debug_breakpoints},
    {"delete", "d", "[N]", "remove a breakpoint, or all", weir_debug_delete},
    {"print", "p", "TENSOR [rank R] [micro-batch M] [step N] [to FILE.npy]",
     "its latest value, or as much as the trace has", weir_debug_print, .names = WEIR_TAKES_TENSOR},
    {"register", "reg", "NAME [rank R] [micro-batch M] [to FILE.npy]",
     "its slots, its ends and its latest value", weir_debug_register, .names = WEIR_TAKES_REGISTER},
    {"why", NULL, "TASK [rank R]", "follow what it waits for", weir_debug_why,
     .names = WEIR_TAKES_TASK},
    {"where", "w", "", "the firing that comes next", weir_debug_where},
    {"streams", NULL, "[rank R]", "what each stream is doing", weir_debug_streams},
    {"findings", NULL, "", "what `weir diagnose` says of the run so far", list_findings},
    {"graph", NULL, "[NAME]", "list the graphs, or go to the start of one", choose_graph,
     .names = WEIR_TAKES_GRAPH},
    {"help", "h", "", "print this", help},
    {"quit", "q", "", "leave, and end a live run", quit},
    {0},
};

weir_error *weir_debug_find(const char *word, const weir_debug_entry **out) {
    int32_t candidates = 0;
    for (const weir_debug_entry *entry = weir_debug_commands; entry->name; entry++) {
        bool exact = strcmp(word, entry->name) == 0 || weir_same_text(word, entry->alias);
        if (!exact && strncmp(word, entry->name, strlen(word)) != 0)
            continue;
        *out = entry;
        candidates++;
        if (exact)
            return NULL;
    }
    if (candidates == 1)
        return NULL;
    return weir_fail(WEIR_INVALID, "%s \"%s\"; `help` lists them",
                     candidates ? "several commands begin with" : "there is no command", word);
}
