#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/debug/session.h"
#include "cli/report.h"
#include "core/base/document.h"
#include "core/comm/comm.h"
#include "store/tensors.h"

#define SNIFFED_BYTES 64

static weir_error *start_job(weir_session *session, weir_args *args) {
    if (weir_under_launcher())
        return weir_fail(
            WEIR_UNSUPPORTED,
            "a paused run has all its ranks in one process; use --ranks in place of the launcher");
    WEIR_PUSH(&args->arena, args->run_flags, "--");
    WEIR_PUSH(&args->arena, args->run_flags, args->path);
    WEIR_PUSH(&args->arena, args->run_flags, NULL);
    WEIR_TRY(weir_live_start(&(weir_live_params){args->run_flags.at, args->trace, "/proc/self/exe"},
                             &session->live));
    weir_session_await(session);
    if (session->live_state->phase == WEIR_LIVE_PAUSED)
        return weir_trace_open(weir_live_trace(session->live), &session->trace);
    weir_say(stderr, "%s", session->live_state->report);
    return weir_fail(WEIR_INVALID, "the run ended before its first firing");
}

// The one that was asked for, or else the first that ran.
static weir_error *choose_graph(const weir_args *args, const weir_trace_contents *contents,
                                int32_t *out) {
    *out = WEIR_NONE;
    for (int32_t i = 0; i < contents->graphs.count; i++) {
        const weir_trace_graph *graph = &contents->graphs.at[i];
        if (graph->plan && (!args->name || strcmp(args->name, graph->job->name) == 0) &&
            (*out == WEIR_NONE ||
             (graph->steps_begun > 0 && contents->graphs.at[*out].steps_begun == 0)))
            *out = i;
    }
    if (*out != WEIR_NONE)
        return NULL;
    return weir_fail(WEIR_INVALID, "%s has no plan%s%s to step through", args->path,
                     args->name ? " named " : "", args->name ? args->name : "");
}

static void greet(const weir_session *session) {
    const weir_trace_contents *contents = weir_trace_describe(session->trace);
    const weir_trace_graph *graph = &contents->graphs.at[session->graph];
    weir_say(stdout, "%s `%s` on %d rank%s", session->live ? "Running" : "Replaying",
             graph->job->name, contents->rank_count, weir_plural(contents->rank_count));
    if (!session->live)
        printf(": %" PRId64 " step%s, recorded with %s", graph->steps_begun - graph->first_step,
               weir_plural(graph->steps_begun - graph->first_step),
               weir_trace_has_values(session->trace)  ? "values"
               : weir_trace_has_stats(session->trace) ? "stats"
                                                      : "metas alone");
    printf(". `help` lists the commands.\n");
}

static weir_error *debug(weir_session *session, weir_args *args, FILE *script) {
    weir_bytes start;
    int32_t graph = 0;
    WEIR_TRY(weir_file_read_start(&args->arena, args->path, SNIFFED_BYTES, &start));
    if (weir_trace_recognize(start) && args->run_flags.count > 0)
        return weir_fail(WEIR_INVALID,
                         "%s is a trace, which replays as it was recorded; %s is for a job",
                         args->path, args->run_flags.at[0]);
    WEIR_TRY(weir_trace_recognize(start) ? weir_trace_open(args->path, &session->trace)
                                         : start_job(session, args));
    WEIR_TRY(choose_graph(args, weir_trace_describe(session->trace), &graph));
    WEIR_TRY(weir_session_open_graph(session, graph));
    greet(session);
    WEIR_TRY(weir_debug_where(session, (weir_words){0}, false));
    if (script)
        WEIR_TRY(weir_debug_script(session, script, args->script));
    if (isatty(STDIN_FILENO))
        return session->quits ? NULL : weir_debug_prompt(session);
    return script ? NULL : weir_debug_script(session, stdin, "standard input");
}

// A pipe is read as it comes.
static weir_error *open_script(weir_arena *arena, const char *path, FILE **out) {
    struct stat status;
    weir_bytes text = {0};
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        WEIR_TRY(weir_document_read(arena, path, &text));
    *out = text.size ? fmemopen((void *)text.data, text.size, "r")
                     : fopen(text.data ? "/dev/null" : path, "re");
    return *out ? NULL : weir_fail_errno("cannot read %s", path);
}

weir_error *weir_debug_command(weir_args *args, int *status) {
    FILE *script = NULL;
    if (args->script)
        WEIR_TRY(open_script(&args->arena, args->script, &script));
    weir_session session = {0};
    weir_error *error = debug(&session, args, script);
    if (session.live_state && session.live_state->phase == WEIR_LIVE_ENDED &&
        !session.live_state->succeeded)
        *status = WEIR_EXIT_FINDING;
    if (script)
        fclose(script);
    weir_rerun_close(session.rerun);
    weir_replay_close(session.replay);
    weir_trace_close(session.trace);
    weir_live_close(session.live);
    weir_arena_free(&session.scratch);
    weir_arena_free(&session.arena);
    return error;
}
