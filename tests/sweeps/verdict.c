#include "tests/sweeps/verdict.h"

#include <glob.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <unistd.h>

#include "analysis/diagnose.h"
#include "core/base/hash.h"
#include "tests/support/test.h"

#define WRONG(...) weir_fail(WEIR_INVALID, __VA_ARGS__)

static bool names_cause(fault_kind kind, const char *message) {
    switch (kind) {
    case FAULT_SEND: return strstr(message, FAULT_SEND_MESSAGE);
    case FAULT_WRITE:
        return strstr(message, "No space left on device") || strstr(message, "disk") ||
               strstr(message, "unable to open database file");
    default: return strstr(message, "memory") || strstr(message, "cannot start the thread");
    }
}

// How many of the links that match the pattern lead into the folder.
static int32_t count_links(const char *pattern, const char *folder) {
    glob_t links = {0};
    int32_t count = 0;
    glob(pattern, GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[4096] = "";
        count += readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 &&
                 strncmp(target, folder, strlen(folder)) == 0;
    }
    globfree(&links);
    return count;
}

weir_error *judge_process(fault_kind kind, const workload *work, const weir_error *error) {
    if (error && !names_cause(kind, weir_error_message(error)))
        return WRONG("the error does not name the cause");
    weir_label folder =
        weir_label_printf("%.*s", (int)(weir_path_name(work->trace) - work->trace), work->trace);
    return count_links("/proc/self/fd/*", folder.chars) ? WRONG("a file is still open") : NULL;
}

static int keep_first_cell(void *label, int count, char **cells, char **names) {
    (void)count, (void)names;
    *(weir_label *)label = weir_label_printf("%s", cells[0] ? cells[0] : "NULL");
    return 0;
}

// As the sqlite3 shell would answer, errors included.
static weir_label ask(const char *trace, const char *statement) {
    sqlite3 *db;
    weir_label answer = {""};
    if (sqlite3_open(trace, &db) != SQLITE_OK ||
        sqlite3_exec(db, statement, keep_first_cell, &answer, NULL) != SQLITE_OK)
        answer = weir_label_printf("%s", sqlite3_errmsg(db));
    sqlite3_close(db);
    return answer;
}

static weir_label take_census(const char *trace) {
    return ask(trace, "SELECT format('%d firings, %d metas, %s, %d kept, %d notes',"
                      " (SELECT count(end_ns) FROM firings), (SELECT count(*) FROM tensor_metas),"
                      " (SELECT count(*) || ' stats of sum ' || sum(checksum % 1000)"
                      "  FROM tensor_stats),"
                      " (SELECT count(*) FROM kept_log),"
                      " (SELECT count(*) FROM notes WHERE key IN ('device', 'record')))");
}

// 0 if there is no such file.
static uint64_t hash_file(const char *path) {
    weir_arena arena = {0};
    weir_bytes bytes;
    weir_error *error = weir_file_read(&arena, path, &bytes);
    uint64_t hash = error ? 0 : weir_hash_bytes(0, bytes.data, bytes.size);
    weir_error_free(error);
    weir_arena_free(&arena);
    return hash;
}

reference take_reference(const workload *work) {
    reference clean = {.census = take_census(work->trace),
                       .checkpoint_hash = hash_file(work->checkpoint)};
    memcpy(clean.losses, work->losses, sizeof clean.losses);
    CONTAINS(clean.census.chars, " stats of sum ");
    REQUIRE(clean.checkpoint_hash && clean.losses[WORKLOAD_STEPS - 1] < clean.losses[0]);
    return clean;
}

// Sets `incomplete` if the diagnosis says that the trace is.
static weir_error *judge_diagnosis(fault_kind kind, const weir_diagnosis *diagnosis,
                                   const ending *ended, bool *incomplete) {
    WEIR_EACH (const weir_finding, finding, diagnosis->findings)
        if (!ended->failed || strcmp(finding->kind, "dead-rank") != 0 ||
            !names_cause(kind, finding->summary))
            return WRONG("the diagnosis misleads: %s: %s", finding->kind, finding->summary);
    WEIR_EACH (const weir_finding, warning, diagnosis->warnings)
        *incomplete |= strcmp(warning->kind, "incomplete-trace") == 0;
    WEIR_EACH (const weir_finding, warning, diagnosis->warnings) {
        bool by_timing = strcmp(warning->kind, "straggler") == 0;
        bool by_gap = *incomplete && (strcmp(warning->kind, "incomplete-trace") == 0 ||
                                      strcmp(warning->kind, "unfinished-run") == 0);
        if (!by_timing && !by_gap)
            return WRONG("a warning misleads: %s: %s", warning->kind, warning->summary);
    }
    if (ended->failed && diagnosis->findings.count == 0 && !*incomplete)
        return WRONG("the run failed, and its diagnosis is clean");
    if (*incomplete && !ended->failed && !ended->warned)
        return WRONG("the trace is incomplete, and the run did not warn");
    return NULL;
}

static weir_error *judge_trace(fault_kind kind, const char *path, const ending *ended,
                               const reference *clean) {
    weir_arena arena = {0};
    weir_trace *trace;
    weir_diagnosis diagnosis;
    bool incomplete = false;
    WEIR_TRY(weir_trace_open(path, &trace));
    weir_error *error = weir_diagnose(trace, &arena, &diagnosis);
    error = error ? error : judge_diagnosis(kind, &diagnosis, ended, &incomplete);
    weir_trace_close(trace);
    weir_arena_free(&arena);
    WEIR_TRY(error);
    weir_label integrity = ask(path, "PRAGMA integrity_check");
    if (strcmp(integrity.chars, "ok") != 0)
        return WRONG("the trace is damaged: %s", integrity.chars);
    if (ended->failed || incomplete)
        return NULL;
    weir_label census = take_census(path);
    return strcmp(census.chars, clean->census.chars) == 0
               ? NULL
               : WRONG("the trace has %s, not %s, and no gap", census.chars, clean->census.chars);
}

weir_error *judge_files(fault_kind kind, const workload *work, const ending *ended,
                        const reference *clean) {
    uint64_t checkpoint = hash_file(work->checkpoint);
    if (checkpoint != clean->checkpoint_hash && (checkpoint || !ended->failed))
        return WRONG("the checkpoint is wrong");
    for (int32_t step = 0; step < WORKLOAD_STEPS && !ended->failed; step++)
        if (work->losses[step] != clean->losses[step])
            return WRONG("the loss of step %d is wrong", step);
    if (access(work->trace, F_OK) == 0)
        return judge_trace(kind, work->trace, ended, clean);
    return ended->failed ? NULL : WRONG("there is no trace");
}
