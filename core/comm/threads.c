// Ranks as threads of one process. Whichever end of a message comes second does the copy.
#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/comm/comm.h"

typedef struct world world;

typedef struct {
    weir_comm comm;
    world *all;
    pthread_cond_t changed;
    bool interrupted;
    weir_message *unmatched; // both ends of messages to this rank, oldest first
} endpoint;

struct world {
    pthread_mutex_t lock;
    int32_t open;
    endpoint endpoints[];
};

// The ends of one exchange.
typedef struct {
    endpoint *owner;
    int32_t unfinished;
    bool sizes_differ;
} batch;

static int32_t source_of(const weir_message *end) {
    return end->sending ? ((const batch *)end->batch)->owner->comm.rank : end->peer;
}

static weir_message **list_for(endpoint *self, const weir_message *end) {
    return &(end->sending ? &self->all->endpoints[end->peer] : self)->unmatched;
}

// Takes the other end out of the list, or else puts this one in.
static weir_message *match(endpoint *self, weir_message *end) {
    weir_message **link = list_for(self, end);
    for (; *link; link = &(*link)->next) {
        weir_message *other = *link;
        if (other->sending != end->sending && other->channel == end->channel &&
            source_of(other) == source_of(end)) {
            *link = other->next;
            return other;
        }
    }
    end->next = NULL;
    *link = end;
    return NULL;
}

static void finish(const weir_message *end, bool sizes_differ) {
    batch *its = end->batch;
    its->sizes_differ |= sizes_differ;
    if (--its->unfinished == 0)
        pthread_cond_broadcast(&its->owner->changed);
}

static void withdraw(endpoint *self, weir_message *end) {
    for (weir_message **link = list_for(self, end); *link; link = &(*link)->next)
        if (*link == end) {
            *link = end->next;
            finish(end, false);
            return;
        }
}

static weir_error *exchange(weir_comm *comm, weir_message *ends, int32_t count) {
    endpoint *self = (endpoint *)comm;
    pthread_mutex_t *lock = &self->all->lock;
    batch own = {self, count, false};
    pthread_mutex_lock(lock);
    for (weir_message *end = ends; end < ends + count; end++) {
        end->batch = &own;
        weir_message *other = match(self, end);
        if (!other)
            continue;
        pthread_mutex_unlock(lock);
        bool sizes_differ = end->bytes != other->bytes;
        if (!sizes_differ)
            memcpy(end->sending ? other->data : end->data, end->sending ? end->data : other->data,
                   end->bytes);
        pthread_mutex_lock(lock);
        finish(end, sizes_differ);
        finish(other, sizes_differ);
    }
    while (own.unfinished > 0 && !self->interrupted)
        pthread_cond_wait(&self->changed, lock);
    bool cut_short = own.unfinished > 0;
    for (int32_t i = 0; cut_short && i < count; i++)
        withdraw(self, &ends[i]);
    while (own.unfinished > 0) // a peer is in the middle of a copy
        pthread_cond_wait(&self->changed, lock);
    for (int32_t i = 0; i < count; i++)
        ends[i].batch = NULL;
    pthread_mutex_unlock(lock);
    if (own.sizes_differ)
        return weir_fail(WEIR_DEVICE, "the two ends of a message differ in size");
    return cut_short ? weir_fail(WEIR_CANCELLED, "the run was stopped") : NULL;
}

static void interrupt(weir_comm *comm) {
    endpoint *self = (endpoint *)comm;
    pthread_mutex_lock(&self->all->lock);
    self->interrupted = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->all->lock);
}

static void post(weir_comm *comm, weir_letter *letter) {
    letter->from = comm->rank;
    weir_mailbox_put(&((endpoint *)comm)->all->endpoints[letter->to].comm.inbox, letter);
}

// Letters may still come for a closed rank, so everything lasts until the last has closed.
static void close_comm(weir_comm *comm, bool clean) {
    (void)clean;
    world *all = ((endpoint *)comm)->all;
    int32_t size = comm->size;
    pthread_mutex_lock(&all->lock);
    bool last = --all->open == 0;
    pthread_mutex_unlock(&all->lock);
    if (!last)
        return;
    for (int32_t rank = 0; rank < size; rank++) {
        weir_mailbox_destroy(&all->endpoints[rank].comm.inbox);
        pthread_cond_destroy(&all->endpoints[rank].changed);
    }
    pthread_mutex_destroy(&all->lock);
    free(all);
}

weir_error *weir_thread_comms(int32_t size, weir_comm **out) {
    world *all = calloc(1, sizeof *all + (size_t)size * sizeof(endpoint));
    WEIR_NEED(all);
    pthread_mutex_init(&all->lock, NULL);
    all->open = size;
    for (int32_t rank = 0; rank < size; rank++) {
        endpoint *each = &all->endpoints[rank];
        each->comm = (weir_comm){
            .rank = rank,
            .size = size,
            .local_rank = rank,
            .local_size = size,
            .channels = INT32_MAX,
            .exchange = exchange,
            .interrupt = interrupt,
            .post = post,
            .close = close_comm,
        };
        each->all = all;
        weir_mailbox_init(&each->comm.inbox);
        weir_cond_init(&each->changed);
        out[rank] = &each->comm;
    }
    return NULL;
}
