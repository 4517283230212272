#include "store/writer.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/thread.h"
#include "store/records.h"
#include "store/trim.h"

#define SYNC_INTERVAL WEIR_SECOND
#define TRIM_INTERVAL (200 * WEIR_MILLISECOND)

typedef struct {
    weir_writer_work *work;
    void *data;
    bool done;
    weir_error *error;
    weir_writer_work *later; // see weir_writer_insist
    weir_bytes bytes;
} request;

// Work that the disk, or the memory, had no room for.
typedef struct postponed {
    struct postponed *next;
    weir_writer_work *work;
    size_t size;
    uint8_t bytes[];
} postponed;

struct weir_writer {
    weir_writer_params params;
    pthread_t thread;

    // The thread's own:
    uint8_t *buffer; // as large as a ring
    int64_t last_pass, next_trim, next_sync;
    postponed *backlog; // oldest first
    bool warned;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t work_waits, pass_ended;
    weir_channel *channels; // only ever added to, at the front
    weir_channel *unused;
    int64_t unsaved_rings;
    request *request;
    bool hurry, stopping;
    bool failing; // the last pass failed; the next is tried in a second. The thread sets it.
};

// One pass over the rings, which is one transaction.
typedef struct {
    weir_rows rows;
    weir_channel *channels;
    // Otherwise it takes half a ring at most, so that a fast producer fills the other meanwhile.
    bool whole;
    bool trims, syncs;
    int64_t fullest; // bytes that were waiting in the fullest ring
} pass;

static weir_error *drain(weir_writer *writer, pass *self, weir_channel *channel) {
    const weir_ring *ring = &channel->ring;
    int64_t waiting = atomic_load(&ring->header->head) - channel->drained;
    weir_gap gap = weir_ring_gap(ring);
    if (gap.records)
        WEIR_TRY(weir_rows_gap(&self->rows, channel->number, ring->header->name, gap));
    if (waiting == 0)
        return NULL;
    self->fullest = waiting > self->fullest ? waiting : self->fullest;
    // The first ring is the last in the list, and its rows must not lag behind the others' steps.
    bool whole = self->whole || !channel->next;
    int64_t size = whole || waiting < ring->capacity / 2 ? waiting : ring->capacity / 2;
    weir_ring_get(ring, channel->drained, writer->buffer, size);
    size_t used;
    WEIR_TRY(weir_records_apply(&self->rows, ring->header->name,
                                (weir_bytes){writer->buffer, (size_t)size}, &used));
    channel->drained += (int64_t)used;
    return WEIR_RUN(self->rows.db, "INSERT OR REPLACE INTO ring_positions VALUES (?, ?)",
                    weir_int_cell(channel->number), weir_int_cell(channel->drained));
}

static weir_error *drain_all(weir_writer *writer, pass *self) {
    for (weir_channel *channel = self->channels; channel; channel = channel->next) {
        channel->drained = atomic_load(&channel->ring.header->tail);
        WEIR_TRY(drain(writer, self, channel));
    }
    WEIR_TRY(weir_rows_flush(&self->rows));
    if (self->trims)
        WEIR_TRY(weir_trim_to_last(self->rows.db, writer->params.last_steps));
    if (!self->syncs)
        return NULL;
    weir_heartbeat beat = weir_pulse_last(writer->params.rings->pulse);
    return WEIR_RUN(self->rows.db, "UPDATE processes SET heartbeat_ns = ?, resident_bytes = ?",
                    weir_int_cell(beat.at_ns), weir_int_cell(beat.resident_bytes));
}

static weir_error *run_pass(weir_writer *writer, pass *self) {
    weir_db *db = self->rows.db;
    // A disk that is full may still have room for the log to start again from its beginning.
    if (self->syncs && writer->failing)
        WEIR_TRY(weir_db_sync(db));
    WEIR_TRY(weir_db_script(db, "BEGIN IMMEDIATE"));
    WEIR_TRY(weir_db_finish(db, drain_all(writer, self)));
    for (weir_channel *channel = self->channels; channel; channel = channel->next)
        atomic_store(&channel->ring.header->tail, channel->drained);
    return self->syncs ? weir_db_sync(db) : NULL;
}

static weir_error *run_work(weir_rows *rows, weir_writer_work *work, void *data) {
    WEIR_TRY(weir_db_script(rows->db, "BEGIN IMMEDIATE"));
    return weir_db_finish(rows->db, work(rows, data));
}

// Whether it may succeed if it is tried again.
static bool is_shortage(const weir_error *error) {
    return weir_error_code(error) == WEIR_IO || weir_error_code(error) == WEIR_NO_MEMORY;
}

static weir_error *postpone(weir_writer *writer, const request *asked) {
    postponed *entry = malloc(sizeof *entry + asked->bytes.size), **end = &writer->backlog;
    WEIR_NEED(entry);
    *entry = (postponed){NULL, asked->later, asked->bytes.size};
    memcpy(entry->bytes, asked->bytes.data, entry->size);
    while (*end)
        end = &(*end)->next;
    *end = entry;
    return NULL;
}

static void drop_oldest(weir_writer *writer) {
    postponed *oldest = writer->backlog;
    writer->backlog = oldest->next;
    free(oldest);
}

// What does not fit yet waits on, without holding up the records that do.
static void catch_up(weir_writer *writer, weir_rows *rows) {
    for (bool room = true; room && writer->backlog;) {
        weir_bytes bytes = {writer->backlog->bytes, writer->backlog->size};
        weir_error *error = run_work(rows, writer->backlog->work, &bytes);
        room = !is_shortage(error);
        weir_error_free(error);
        if (room)
            drop_oldest(writer);
    }
}

static void warn_once(weir_writer *writer, const weir_error *error) {
    if (!error || writer->warned)
        return;
    fprintf(stderr,
            "weir: warning: cannot write the trace %s: %s; the run goes on, and the trace may "
            "have a gap\n",
            writer->params.path, weir_error_message(error));
    writer->warned = true;
}

// Takes over `error`, which is that of the pass before it.
static weir_error *serve(weir_writer *writer, weir_rows *rows, const request *asked,
                         weir_error *error) {
    if (!error && asked->work)
        error = run_work(rows, asked->work, asked->data);
    if (!is_shortage(error))
        return error;
    warn_once(writer, error);
    if (!asked->later)
        return error;
    weir_error_free(error);
    return postpone(writer, asked);
}

// Producers do not wake the writer until their ring is full, so it sleeps for as long as the
// busiest, at its present rate, takes to fill a quarter of one. Readers see the rings, so nothing
// else is lost by sleeping until the next sync or trim.
static int64_t next_wake(weir_writer *writer, const pass *self, int64_t began) {
    double elapsed = (double)(began - writer->last_pass);
    double quarter = (double)writer->params.rings->ring_bytes / 4;
    writer->last_pass = began;
    if ((double)self->fullest >= quarter)
        return began;
    double sleep = elapsed * quarter / (double)(self->fullest + 1);
    bool trims_first = writer->params.last_steps && writer->next_trim < writer->next_sync;
    int64_t due = trims_first ? writer->next_trim : writer->next_sync;
    return sleep < (double)(due - began) ? began + (int64_t)sleep : due;
}

// Returns whether the pass succeeded, and sets when to make the next.
static bool work_once(weir_writer *writer, weir_channel *channels, request *asked, int64_t *wake) {
    const weir_writer_params *params = &writer->params;
    int64_t now = weir_now();
    pass self = {
        .rows = {params->db, params->run.process, params->run.rank_count},
        .channels = channels,
        .whole = asked != NULL,
        .trims = params->last_steps && now >= writer->next_trim,
        .syncs = now >= writer->next_sync,
    };
    if (self.trims)
        writer->next_trim = now + TRIM_INTERVAL;
    if (self.syncs)
        writer->next_sync = now + SYNC_INTERVAL;
    weir_error *error = run_pass(writer, &self);
    warn_once(writer, error);
    bool succeeded = !error;
    if (succeeded && (self.syncs || asked))
        catch_up(writer, &self.rows);
    *wake = succeeded ? next_wake(writer, &self, now) : writer->next_sync;
    if (asked)
        asked->error = serve(writer, &self.rows, asked, error);
    else
        weir_error_free(error);
    return succeeded;
}

static void *writer_main(void *data) {
    weir_writer *writer = data;
    int64_t wake = weir_now() + TRIM_INTERVAL;
    pthread_mutex_lock(&writer->lock);
    while (!writer->stopping) {
        if (!writer->request && !writer->hurry && weir_now() < wake) {
            weir_cond_wait(&writer->work_waits, &writer->lock, wake);
            continue;
        }
        request *asked = writer->request;
        weir_channel *channels = writer->channels;
        writer->hurry = false;
        pthread_mutex_unlock(&writer->lock);
        bool succeeded = work_once(writer, channels, asked, &wake);
        pthread_mutex_lock(&writer->lock);
        writer->failing = !succeeded;
        if (asked) {
            asked->done = true;
            writer->request = NULL;
        }
        pthread_cond_broadcast(&writer->pass_ended);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static void destroy(weir_writer *writer) {
    for (weir_channel *channel = writer->channels, *next; channel; channel = next) {
        next = channel->next;
        weir_ring_unmap(&channel->ring);
        free(channel);
    }
    while (writer->backlog)
        drop_oldest(writer);
    pthread_cond_destroy(&writer->pass_ended);
    pthread_cond_destroy(&writer->work_waits);
    pthread_mutex_destroy(&writer->lock);
    free(writer->buffer);
    free(writer);
}

static weir_error *start_thread(weir_writer *writer) {
    WEIR_NEED(writer->buffer = malloc((size_t)writer->params.rings->ring_bytes));
    return weir_thread_start_deaf("weir trace", writer_main, writer, &writer->thread);
}

weir_error *weir_writer_start(const weir_writer_params *params, weir_writer **out) {
    weir_writer *writer = calloc(1, sizeof *writer);
    WEIR_NEED(writer);
    writer->params = *params;
    writer->last_pass = params->epoch_ns;
    writer->next_sync = params->epoch_ns + SYNC_INTERVAL;
    pthread_mutex_init(&writer->lock, NULL);
    weir_cond_init(&writer->work_waits);
    weir_cond_init(&writer->pass_ended);
    weir_error *error = start_thread(writer);
    if (error) {
        destroy(writer);
        return error;
    }
    *out = writer;
    return NULL;
}

void weir_writer_stop(weir_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->work_waits);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    destroy(writer);
}

static weir_error *find_channel(weir_writer *writer, weir_channel **out) {
    for (weir_channel **link = &writer->unused; *link; link = &(*link)->next_unused) {
        const weir_ring_header *header = (*link)->ring.header;
        if (atomic_load(&header->tail) == atomic_load(&header->head)) {
            *out = *link;
            *link = (*link)->next_unused;
            return NULL;
        }
    }
    weir_channel *channel = calloc(1, sizeof *channel);
    WEIR_NEED(channel);
    channel->number = writer->params.rings->ring_count;
    weir_error *error = weir_rings_add(writer->params.rings, &channel->ring);
    // Once the run is under way, a full disk must not stop it.
    if (error && writer->channels) {
        weir_error_free(error);
        channel->number = -++writer->unsaved_rings;
        error = weir_rings_add_unsaved(writer->params.rings, &channel->ring);
    }
    if (error) {
        free(channel);
        return error;
    }
    channel->next = writer->channels;
    *out = writer->channels = channel;
    return NULL;
}

weir_error *weir_writer_lend(weir_writer *writer, weir_lane_name name, weir_channel **out) {
    pthread_mutex_lock(&writer->lock);
    weir_error *error = find_channel(writer, out);
    if (!error)
        (*out)->ring.header->name = name;
    pthread_mutex_unlock(&writer->lock);
    return error;
}

void weir_writer_take_back(weir_writer *writer, weir_channel *channel) {
    if (weir_ring_gap(&channel->ring).records)
        return; // its header goes on saying whose records were lost
    pthread_mutex_lock(&writer->lock);
    channel->next_unused = writer->unused;
    writer->unused = channel;
    pthread_mutex_unlock(&writer->lock);
}

bool weir_writer_await(weir_writer *writer, const weir_ring *ring, int64_t position) {
    pthread_mutex_lock(&writer->lock);
    while (atomic_load(&ring->header->tail) < position && !writer->failing) {
        writer->hurry = true;
        pthread_cond_signal(&writer->work_waits);
        pthread_cond_wait(&writer->pass_ended, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    return atomic_load(&ring->header->tail) >= position;
}

weir_error *weir_writer_request(weir_writer *writer, weir_writer_work *work, void *data) {
    return weir_writer_insist(writer, work, data, NULL, (weir_bytes){0});
}

weir_error *weir_writer_insist(weir_writer *writer, weir_writer_work *work, void *data,
                               weir_writer_work *later, weir_bytes bytes) {
    request asked = {work, data, .later = later, .bytes = bytes};
    pthread_mutex_lock(&writer->lock);
    while (writer->request)
        pthread_cond_wait(&writer->pass_ended, &writer->lock);
    writer->request = &asked;
    pthread_cond_signal(&writer->work_waits);
    while (!asked.done)
        pthread_cond_wait(&writer->pass_ended, &writer->lock);
    pthread_mutex_unlock(&writer->lock);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the writer has cleared `request`
    return asked.error;
}
