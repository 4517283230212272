#include "core/runtime/rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/thread.h"
#include "core/proto/files.h"
#include "core/runtime/actors.h"
#include "core/runtime/journal.h"
#include "core/runtime/watchdog.h"

// After a failure, how long a process waits for the others to stop before it aborts the job.
#define PATIENCE_AFTER_FAILURE (10 * WEIR_SECOND)

// Each rank may tell rank 0 that it has failed, and that it leaves; rank 0 passes on both.
static weir_error *make_spares(weir_rank *rank) {
    for (int32_t i = 0; i < 2 + (rank->id == 0 ? 2 * rank->count : 0); i++) {
        weir_letter *spare = weir_letter_new(0, (uint8_t[WEIR_SPARE_BYTES]){0}, WEIR_SPARE_BYTES);
        WEIR_NEED(spare);
        spare->next = rank->spares;
        rank->spares = spare;
    }
    return NULL;
}

static weir_error *start(weir_rank *rank) {
    WEIR_TRY(make_spares(rank));
    if (rank->id == 0) {
        WEIR_ALLOC(&rank->arena, rank->offers, rank->count);
        WEIR_TRY(weir_watchdog_create(rank, &rank->watchdog));
    }
    return weir_thread_start("weir monitor", weir_monitor_main, rank, &rank->monitor);
}

static void destroy(weir_rank *rank) {
    weir_watchdog_destroy(rank->watchdog);
    for (int32_t i = 0; rank->offers && i < rank->count; i++)
        free(rank->offers[i]);
    free(rank->decision);
    for (weir_letter *spare = rank->spares, *next; spare; spare = next) {
        next = spare->next;
        free(spare);
    }
    weir_error_free(rank->failure);
    weir_arena_free(&rank->arena);
    pthread_cond_destroy(&rank->changed);
    pthread_mutex_destroy(&rank->lock);
    free(rank);
}

weir_error *weir_rank_open(weir_comm *comm, int64_t stall_after_ns, weir_rank **out) {
    weir_rank *rank = calloc(1, sizeof *rank);
    if (!rank) {
        weir_comm_abandon(comm, weir_out_of_memory());
        return weir_out_of_memory();
    }
    rank->comm = comm;
    rank->id = comm->rank;
    rank->count = comm->size;
    rank->stall_after_ns = stall_after_ns;
    pthread_mutex_init(&rank->lock, NULL);
    weir_cond_init(&rank->changed);
    weir_error *error = start(rank);
    if (error) {
        destroy(rank);
        weir_comm_abandon(comm, error);
        return error;
    }
    *out = rank;
    return NULL;
}

void weir_rank_set_sink(weir_rank *rank, weir_sink *sink) {
    pthread_mutex_lock(&rank->lock);
    if (!sink && rank->id == 0)
        weir_record_failure_locked(rank);
    if (!sink)
        weir_journal_close_locked(rank);
    rank->sink = sink;
    pthread_mutex_unlock(&rank->lock);
}

weir_error *weir_rank_wait(weir_rank *rank, int64_t calls) {
    pthread_mutex_lock(&rank->lock);
    rank->caller = WEIR_CALLER_WAITING;
    rank->awaited_call = calls;
    while (rank->calls_finished < calls && !rank->failure)
        pthread_cond_wait(&rank->changed, &rank->lock);
    rank->caller = WEIR_CALLER_AWAY;
    weir_error *error = rank->calls_finished < calls ? weir_error_copy(rank->failure) : NULL;
    pthread_mutex_unlock(&rank->lock);
    return error;
}

weir_error *weir_rank_status(weir_rank *rank) {
    pthread_mutex_lock(&rank->lock);
    weir_error *error = weir_error_copy(rank->failure);
    pthread_mutex_unlock(&rank->lock);
    return error;
}

void weir_rank_progress(weir_rank *rank, const char *activity) {
    pthread_mutex_lock(&rank->lock);
    rank->progress_ns = weir_now();
    rank->activity = weir_label_printf("%s", activity);
    pthread_mutex_unlock(&rank->lock);
}

weir_label weir_source_label(weir_source source) {
    enum {
        LONGEST_PATH = 180
    };
    weir_label label = {0};
    size_t length = source.file ? strlen(source.file) : 0;
    if (length > 0)
        snprintf(label.chars, sizeof label.chars, "%.*s:%d", LONGEST_PATH,
                 source.file + (length > LONGEST_PATH ? length - LONGEST_PATH : 0), source.line);
    return label;
}

// `news` is false if it repeats a finding that is kept.
static weir_error *keep(weir_rank *rank, const weir_finding *finding, bool *news) {
    weir_arena *arena = &rank->arena;
    const char *cause = weir_finding_cause(arena, finding);
    WEIR_NEED(cause);
    weir_id known = weir_map_get(&rank->causes, cause);
    *news = known == WEIR_NONE || weir_finding_is_stall(finding);
    if (known != WEIR_NONE)
        return *news ? weir_finding_copy(arena, finding, &rank->findings.at[known]) : NULL;
    WEIR_TRY(weir_findings_add(arena, &rank->findings, finding));
    return weir_map_put(arena, &rank->causes, cause, rank->findings.count - 1);
}

void weir_rank_keep_locked(weir_rank *rank, const weir_finding *finding, bool record) {
    bool news = true;
    weir_error_free(keep(rank, finding, &news));
    if (news && record && rank->sink)
        rank->sink->found(rank->sink, finding);
}

void weir_rank_report(weir_rank *rank, const weir_finding *finding) {
    pthread_mutex_lock(&rank->lock);
    weir_rank_keep_locked(rank, finding, true);
    pthread_mutex_unlock(&rank->lock);
}

weir_error *weir_rank_post(weir_rank *rank, int32_t to, weir_letter_kind kind, const void *bytes,
                           size_t size) {
    if (size > INT32_MAX)
        return weir_fail(WEIR_LIMIT, "%s is past the limit of 2 GiB for a message between ranks",
                         weir_bytes_label((int64_t)size).chars);
    weir_letter *letter = weir_letter_new(kind, bytes, size);
    WEIR_NEED(letter);
    letter->to = to;
    rank->comm->post(rank->comm, letter);
    return NULL;
}

void weir_rank_post_spare_locked(weir_rank *rank, int32_t to, weir_letter_kind kind,
                                 weir_bytes bytes) {
    weir_letter *letter = rank->spares;
    rank->spares = letter->next;
    *letter = (weir_letter){.to = to, .kind = kind, .size = bytes.size};
    if (bytes.size > 0)
        memcpy(letter->bytes, bytes.data, bytes.size);
    rank->comm->post(rank->comm, letter);
}

weir_error *weir_rank_tell_all(weir_rank *rank, weir_letter_kind kind, weir_bytes prefix,
                               const weir_finding *finding) {
    weir_arena arena = {0};
    weir_bytes encoded = {0};
    weir_text body = {0};
    weir_error *error = weir_finding_encode(&arena, finding, &encoded);
    weir_text_append(&body, (const char *)prefix.data, prefix.size);
    weir_text_append(&body, (const char *)encoded.data, encoded.size);
    error = error || !body.failed ? error : weir_out_of_memory();
    for (int32_t to = 0; !error && to < rank->count; to++)
        if (to != rank->id)
            error = weir_rank_post(rank, to, kind, body.chars, body.length);
    weir_text_free(&body);
    weir_arena_free(&arena);
    return error;
}

bool weir_rank_leave(weir_rank *rank) {
    int64_t deadline = WEIR_FOREVER;
    pthread_mutex_lock(&rank->lock);
    if (rank->count > 1)
        weir_rank_post_spare_locked(rank, 0, WEIR_LETTER_LEAVING, (weir_bytes){0});
    rank->caller = WEIR_CALLER_CLOSED;
    rank->all_left |= rank->count == 1;
    while (!rank->all_left && weir_now() < deadline) {
        if (rank->failure && rank->comm->own_process && deadline == WEIR_FOREVER)
            deadline = weir_now() + PATIENCE_AFTER_FAILURE;
        weir_cond_wait(&rank->changed, &rank->lock, deadline);
    }
    bool clean = rank->all_left;
    pthread_mutex_unlock(&rank->lock);
    return clean;
}

void weir_rank_stop_monitor(weir_rank *rank) {
    weir_mailbox_shut(&rank->comm->inbox);
    pthread_join(rank->monitor, NULL);
}

void weir_rank_close(weir_rank *rank, bool clean) {
    rank->comm->close(rank->comm, clean);
    destroy(rank);
}
