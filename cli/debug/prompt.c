// Reads commands, from a script or from a terminal with libedit's editing, history and completion.
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/debug/session.h"
#include "cli/report.h"

#define PROMPT "(weir) "
#define HISTORY_LINES 1000
#define MOST_CHOICES_SHOWN 40

// `entry` is set to the command, or to NULL for an empty line or a comment.
static weir_error *run_line(weir_session *session, const char *line,
                            const weir_debug_entry **entry) {
    const char **words = NULL;
    int count = 0;
    *entry = NULL;
    if (line[strspn(line, " \t")] == '#')
        return NULL;
    Tokenizer *tokenizer = tok_init(NULL);
    WEIR_NEED(tokenizer);
    weir_error *error = tok_str(tokenizer, line, &count, &words)
                            ? weir_fail(WEIR_INVALID, "a quotation is not closed")
                            : NULL;
    if (!error && count > 0 && !(error = weir_debug_find(words[0], entry)))
        error = weir_wrap(
            (*entry)->run(session, (weir_words){words + 1, count - 1}, (*entry)->backwards), "%s",
            (*entry)->name);
    tok_end(tokenizer);
    weir_arena_free(&session->scratch);
    fflush(stdout);
    return error;
}

// Cuts the first line off `rest`, which ends up NULL. A lone CR ends a line too.
static char *take_line(char **rest) {
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = end[strspn(end, "\r\n")] ? end + 1 : NULL;
    *end = '\0';
    return line;
}

weir_error *weir_debug_script(weir_session *session, FILE *from, const char *name) {
    char *buffer = NULL, *rest = NULL;
    size_t room = 0;
    weir_error *error = NULL;
    for (int number = 1; !error && !session->quits; number++) {
        if (!rest && getline(&buffer, &room, from) < 0)
            break;
        rest = rest ? rest : buffer;
        const char *line = take_line(&rest);
        const weir_debug_entry *entry = NULL;
        if (*line && *line != '#')
            weir_say(stdout, PROMPT "%s\n", line);
        error = weir_wrap(run_line(session, line, &entry), "%s:%d", name, number);
    }
    free(buffer);
    return error || !ferror(from) ? error : weir_fail_errno("cannot read %s", name);
}

// The names that begin with what has been typed.
typedef struct {
    weir_arena *arena;
    const char *typed;
    weir_map seen;
    WEIR_VEC(const char *) names;
} choices;

static weir_error *offer(choices *found, const char *name) {
    if (strncmp(name, found->typed, strlen(found->typed)) != 0 ||
        weir_map_get(&found->seen, name) != WEIR_NONE)
        return NULL;
    WEIR_PUSH(found->arena, found->names, name);
    return weir_map_put(found->arena, &found->seen, name, 0);
}

static weir_error *offer_names(choices *found, const weir_session *session,
                               weir_debug_names names) {
    const weir_plan *plan = session->plan;
    const weir_trace_contents *contents = weir_trace_describe(session->trace);
    for (int32_t i = 0; names == WEIR_TAKES_OP && i < plan->job->nodes.count; i++)
        WEIR_TRY(offer(found, plan->job->nodes.at[i].name));
    for (int32_t i = 0; names == WEIR_TAKES_TENSOR && i < plan->job->values.count; i++)
        WEIR_TRY(offer(found, plan->job->values.at[i].name));
    for (int32_t i = 0; names == WEIR_TAKES_REGISTER && i < plan->registers.count; i++)
        WEIR_TRY(offer(found, plan->registers.at[i].name));
    for (int32_t i = 0; names == WEIR_TAKES_TASK && i < plan->tasks.count; i++)
        WEIR_TRY(offer(found, plan->tasks.at[i].name));
    for (int32_t i = 0; names == WEIR_TAKES_GRAPH && i < contents->graphs.count; i++)
        WEIR_TRY(offer(found, contents->graphs.at[i].job->name));
    return NULL;
}

static weir_error *list_choices(choices *found, const weir_session *session,
                                const char *const *words, int index) {
    static const char *const keywords[] = {"non-finite", "meta", "rank", "step", "micro-batch"};
    const weir_debug_entry *entry = weir_debug_commands;
    for (; index == 0 && entry->name; entry++)
        WEIR_TRY(offer(found, entry->name));
    if (index == 0)
        return NULL;
    WEIR_TRY(weir_debug_find(words[0], &entry));
    for (int32_t i = 0; i < WEIR_LENGTH(keywords); i++)
        if (strstr(entry->usage, keywords[i]) && (index > 1 || entry->names == WEIR_TAKES_OP))
            WEIR_TRY(offer(found, keywords[i]));
    return index == 1 || strcmp(words[index - 1], "op") == 0
               ? offer_names(found, session, entry->names)
               : NULL;
}

// Types as much as all the choices share, and failing that lists them.
static unsigned char choose(EditLine *editor, const choices *found) {
    const char *first = found->names.at[0];
    size_t typed = strlen(found->typed), shared = strlen(first);
    WEIR_EACH (const char *const, name, found->names)
        while (strncmp(*name, first, shared) != 0)
            shared--;
    weir_text text = {0};
    for (size_t i = typed; i < shared && (unsigned char)first[i] >= ' '; i++)
        weir_text_printf(&text, "%s%c", strchr(" '\"\\", first[i]) ? "\\" : "", first[i]);
    weir_text_printf(&text, "%s", found->names.count == 1 ? " " : "");
    bool types = text.length > 0 && el_insertstr(editor, text.chars) == 0;
    weir_text_free(&text);
    if (types)
        return CC_REFRESH;
    printf("\n");
    for (int32_t i = 0; i < found->names.count && i < MOST_CHOICES_SHOWN; i++)
        weir_say(stdout, "  %s\n", found->names.at[i]);
    if (found->names.count > MOST_CHOICES_SHOWN)
        printf("  and %d more\n", found->names.count - MOST_CHOICES_SHOWN);
    return CC_REDISPLAY;
}

static unsigned char complete(EditLine *editor, int key) {
    (void)key;
    weir_session *session = NULL;
    const char **words = NULL;
    int count = 0, index = 0, offset = 0;
    unsigned char result = CC_ERROR;
    el_get(editor, EL_CLIENTDATA, &session);
    Tokenizer *tokenizer = tok_init(NULL);
    if (tokenizer && tok_line(tokenizer, el_line(editor), &count, &words, &index, &offset) == 0 &&
        index <= count) {
        choices found = {&session->scratch,
                         index < count
                             ? weir_arena_printf(&session->scratch, "%.*s", offset, words[index])
                             : ""};
        weir_error_free(found.typed ? list_choices(&found, session, words, index) : NULL);
        result = found.names.count > 0 ? choose(editor, &found) : CC_ERROR;
    }
    if (tokenizer)
        tok_end(tokenizer);
    weir_arena_free(&session->scratch);
    return result;
}

static char *prompt(EditLine *editor) {
    (void)editor;
    return PROMPT;
}

// NULL if there is nowhere to keep it.
static const char *history_path(weir_arena *arena) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    const char *folder = state && *state ? weir_arena_printf(arena, "%s/weir", state)
                         : home && *home ? weir_arena_printf(arena, "%s/.local/state/weir", home)
                                         : NULL;
    weir_error *error = folder ? weir_make_folder(folder) : NULL;
    folder = error ? NULL : folder;
    weir_error_free(error);
    return folder ? weir_arena_printf(arena, "%s/history", folder) : NULL;
}

static void converse(weir_session *session, EditLine *editor, History *past) {
    const char *again = "";
    HistEvent event;
    while (!session->quits) {
        int length = 0;
        const weir_debug_entry *entry = NULL;
        const char *line = el_gets(editor, &length);
        if (!line) {
            printf("\n");
            session->quits = length == 0 || errno != EINTR;
            continue;
        }
        bool empty = line[strspn(line, " \t\n")] == '\0';
        if (!empty && history(past, &event, H_ENTER, line) >= 0 &&
            history(past, &event, H_FIRST) >= 0)
            again = event.str;
        weir_error *error = run_line(session, empty ? again : line, &entry);
        again = entry && entry->repeats && !error ? again : "";
        if (error)
            weir_say(stderr, "%s\n", weir_error_message(error));
        weir_error_free(error);
    }
}

// Ctrl-C abandons the line, and never the run that is being debugged.
static void ignore(int signal) {
    (void)signal;
}

weir_error *weir_debug_prompt(weir_session *session) {
    setlocale(LC_CTYPE, "");
    const char *path = history_path(&session->arena);
    EditLine *editor = el_init("weir", stdin, stdout, stderr);
    History *past = history_init();
    HistEvent event;
    if (editor && past) {
        history(past, &event, H_SETSIZE, HISTORY_LINES);
        history(past, &event, H_SETUNIQUE, 1);
        if (path)
            history(past, &event, H_LOAD, path);
        el_set(editor, EL_CLIENTDATA, session);
        el_set(editor, EL_EDITOR, "emacs");
        el_set(editor, EL_SIGNAL, 1);
        el_set(editor, EL_PROMPT, prompt);
        el_set(editor, EL_HIST, history, past);
        // The narrow form of this call leaks its strings.
        el_wset(editor, EL_ADDFN, L"complete", L"Complete a command or a name", complete);
        el_set(editor, EL_BIND, "^I", "complete", NULL);
        el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
        el_source(editor, NULL);
        sigaction(SIGINT, &(struct sigaction){.sa_handler = ignore}, NULL);
        converse(session, editor, past);
        if (path)
            history(past, &event, H_SAVE, path);
    }
    if (past)
        history_end(past);
    if (editor)
        el_end(editor);
    return editor && past ? NULL : weir_out_of_memory();
}
