// Ranks as MPI processes: the module weir-mpi.so.
//
// One progress thread makes every MPI call after start-up, and all of them are non-blocking, so
// any wait can be interrupted. It polls eagerly while messages are moving and sleeps when not.
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/thread.h"
#include "core/comm/comm.h"

_Static_assert(sizeof(MPI_Request) <= sizeof((weir_message){0}.request), "a request must fit");

// After the last sign of life it only yields for this long, and then sleeps for a tenth of the
// time that has passed, up to the longest nap.
#define EAGER_POLLING (WEIR_MILLISECOND / 5)
#define LONGEST_NAP (2 * WEIR_MILLISECOND)
// MPI cannot cancel a send. A stopped peer has cancelled its receives well within this time, so
// after it nothing will read the send's memory.
#define SEND_GRACE (2 * WEIR_SECOND)
#define ABORT_STATUS 1

// The ends of one exchange. Those before `finished` are complete.
typedef struct batch {
    struct batch *next;
    weir_message *ends;
    int32_t count, finished;
    bool posted, cancelled, done;
    int problem; // the first MPI error
} batch;

// A letter on its way in or out.
typedef struct parcel {
    struct parcel *next;
    weir_letter *letter;
    MPI_Request request;
} parcel;

typedef struct {
    parcel *first, *last;
} parcel_queue;

typedef struct {
    weir_comm comm;
    MPI_Comm data, letters;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t work, finished;
    batch *batches;
    weir_letter *first_unsent, *last_unsent;
    int64_t interrupted_at; // or 0
    bool closing, clean;

    // The progress thread's own:
    parcel_queue sending, receiving;
    parcel *spare;
    bool parting;
    MPI_Request farewell;
} process;

static weir_error *mpi_error(const char *doing, int code) {
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, reason, &length);
    return weir_fail(WEIR_DEVICE, "MPI failed while %s: %s", doing, reason);
}

#define MPI_TRY(doing, call)                                                                       \
    do {                                                                                           \
        int code = (call);                                                                         \
        if (code != MPI_SUCCESS)                                                                   \
            return mpi_error((doing), code);                                                       \
    } while (0)

static MPI_Request *request_of(weir_message *end) {
    return (MPI_Request *)(void *)end->request;
}

static void note_problem(batch *its, int code) {
    its->problem = its->problem ? its->problem : code;
}

static void post_ends(process *self, batch *its) {
    for (weir_message *end = its->ends; end < its->ends + its->count; end++) {
        *request_of(end) = MPI_REQUEST_NULL;
        note_problem(its, end->sending ? MPI_Isend(end->data, (int)end->bytes, MPI_BYTE, end->peer,
                                                   end->channel, self->data, request_of(end))
                                       : MPI_Irecv(end->data, (int)end->bytes, MPI_BYTE, end->peer,
                                                   end->channel, self->data, request_of(end)));
    }
    its->posted = true;
}

// Returns whether anything happened.
static bool advance_batch(process *self, batch *its, int64_t interrupted_at) {
    int32_t before = its->posted ? its->finished : -1;
    if (!its->posted)
        post_ends(self, its);
    for (int complete = 1; complete && its->finished < its->count; its->finished += complete) {
        MPI_Request *request = request_of(&its->ends[its->finished]);
        note_problem(its, MPI_Test(request, &complete, MPI_STATUS_IGNORE));
        if (!complete && its->cancelled && its->ends[its->finished].sending &&
            weir_now() - interrupted_at > SEND_GRACE) {
            MPI_Request_free(request);
            complete = 1;
        }
    }
    if (its->finished < its->count && !its->cancelled && (interrupted_at || its->problem)) {
        its->cancelled = true;
        for (weir_message *end = its->ends + its->finished; end < its->ends + its->count; end++)
            if (!end->sending && *request_of(end) != MPI_REQUEST_NULL)
                MPI_Cancel(request_of(end));
    }
    return its->finished > before;
}

// New batches are put first, and only this thread takes any out, so the rest can be walked freely.
static bool advance_batches(process *self) {
    pthread_mutex_lock(&self->lock);
    batch *first = self->batches;
    int64_t interrupted_at = self->interrupted_at;
    pthread_mutex_unlock(&self->lock);
    bool moved = false;
    for (batch *each = first; each; each = each->next)
        moved |= advance_batch(self, each, interrupted_at);
    pthread_mutex_lock(&self->lock);
    for (batch **link = &self->batches; *link;) {
        batch *each = *link;
        if (each->posted && each->finished == each->count) {
            *link = each->next;
            each->done = true;
            pthread_cond_broadcast(&self->finished);
        } else {
            link = &each->next;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return moved;
}

// Without letters the ranks cannot even agree to stop.
static void need_letters(const process *self, int code) {
    if (code != MPI_SUCCESS)
        MPI_Abort(self->letters, ABORT_STATUS);
}

// With no memory for one, the letter waits for the next round.
static bool have_parcel(process *self) {
    self->spare = self->spare ? self->spare : malloc(sizeof *self->spare);
    return self->spare != NULL;
}

static parcel *enqueue(process *self, parcel_queue *queue, weir_letter *letter) {
    parcel *added = self->spare;
    self->spare = NULL;
    *added = (parcel){.letter = letter, .request = MPI_REQUEST_NULL};
    *(queue->first ? &queue->last->next : &queue->first) = added;
    return queue->last = added;
}

// The oldest letter, if it has gone or come.
static weir_letter *dequeue(const process *self, parcel_queue *queue) {
    int complete = 0;
    parcel *oldest = queue->first;
    if (oldest)
        need_letters(self, MPI_Test(&oldest->request, &complete, MPI_STATUS_IGNORE));
    if (!complete)
        return NULL;
    weir_letter *letter = oldest->letter;
    queue->first = oldest->next;
    free(oldest);
    return letter;
}

static weir_letter *take_unsent(process *self) {
    pthread_mutex_lock(&self->lock);
    weir_letter *letter = self->first_unsent;
    if (letter)
        self->first_unsent = letter->next;
    pthread_mutex_unlock(&self->lock);
    return letter;
}

static bool send_letters(process *self) {
    bool moved = false;
    for (weir_letter *letter = NULL; have_parcel(self) && (letter = take_unsent(self));
         moved = true)
        need_letters(self,
                     MPI_Isend(letter->bytes, (int)letter->size, MPI_BYTE, letter->to, letter->kind,
                               self->letters, &enqueue(self, &self->sending, letter)->request));
    for (weir_letter *letter = NULL; (letter = dequeue(self, &self->sending)); moved = true)
        free(letter);
    return moved;
}

static bool receive_letters(process *self) {
    bool moved = false;
    while (have_parcel(self)) {
        MPI_Status status;
        int arrived = 0, size = 0;
        need_letters(self,
                     MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, self->letters, &arrived, &status));
        if (arrived)
            need_letters(self, MPI_Get_count(&status, MPI_BYTE, &size));
        weir_letter *letter = arrived ? weir_letter_new(status.MPI_TAG, NULL, (size_t)size) : NULL;
        if (!letter)
            break;
        letter->from = status.MPI_SOURCE;
        letter->to = self->comm.rank;
        need_letters(self,
                     MPI_Irecv(letter->bytes, size, MPI_BYTE, letter->from, letter->kind,
                               self->letters, &enqueue(self, &self->receiving, letter)->request));
    }
    for (weir_letter *letter = NULL; (letter = dequeue(self, &self->receiving)); moved = true)
        weir_mailbox_put(&self->comm.inbox, letter);
    return moved;
}

// A long letter is not sent until it is received, so a process whose own letters have gone goes on
// receiving until that is true of all.
static bool all_have_closed(process *self) {
    int complete = 0;
    if (!self->parting)
        need_letters(self, MPI_Ibarrier(self->letters, &self->farewell));
    self->parting = true;
    need_letters(self, MPI_Test(&self->farewell, &complete, MPI_STATUS_IGNORE));
    return complete;
}

// Returns false once it is closing and has nothing left to do.
static bool rest(process *self, int64_t idle_for) {
    pthread_mutex_lock(&self->lock);
    bool fresh = self->first_unsent || (self->batches && !self->batches->posted);
    bool carrying = self->sending.first || self->receiving.first;
    bool goes_on = !self->closing || (self->clean && (fresh || carrying || !all_have_closed(self)));
    bool eager = idle_for < EAGER_POLLING && (self->batches || carrying);
    int64_t nap =
        (self->batches || carrying) && idle_for / 10 < LONGEST_NAP ? idle_for / 10 : LONGEST_NAP;
    if (goes_on && !fresh && !eager)
        weir_cond_wait(&self->work, &self->lock, weir_now() + nap);
    pthread_mutex_unlock(&self->lock);
    if (eager)
        sched_yield();
    return goes_on;
}

static void *progress(void *data) {
    process *self = data;
    for (int64_t moved_at = weir_now(); rest(self, weir_now() - moved_at);) {
        bool moved = advance_batches(self);
        moved |= send_letters(self);
        moved |= receive_letters(self);
        moved_at = moved ? weir_now() : moved_at;
    }
    return NULL;
}

static weir_error *exchange(weir_comm *comm, weir_message *ends, int32_t count) {
    process *self = (process *)comm;
    batch own = {.ends = ends, .count = count};
    pthread_mutex_lock(&self->lock);
    own.cancelled = own.done = self->interrupted_at != 0;
    if (!own.done) {
        own.next = self->batches;
        self->batches = &own;
        pthread_cond_signal(&self->work);
    }
    while (!own.done)
        pthread_cond_wait(&self->finished, &self->lock);
    pthread_mutex_unlock(&self->lock);
    if (own.problem)
        return mpi_error("moving a tensor", own.problem);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): the progress thread has unlinked it
    return own.cancelled ? weir_fail(WEIR_CANCELLED, "the run was stopped") : NULL;
}

static void interrupt(weir_comm *comm) {
    process *self = (process *)comm;
    pthread_mutex_lock(&self->lock);
    self->interrupted_at = self->interrupted_at ? self->interrupted_at : weir_now();
    pthread_cond_signal(&self->work);
    pthread_mutex_unlock(&self->lock);
}

static void post(weir_comm *comm, weir_letter *letter) {
    process *self = (process *)comm;
    letter->from = comm->rank;
    letter->next = NULL;
    if (letter->to == comm->rank) {
        weir_mailbox_put(&comm->inbox, letter);
        return;
    }
    pthread_mutex_lock(&self->lock);
    *(self->first_unsent ? &self->last_unsent->next : &self->first_unsent) = letter;
    self->last_unsent = letter;
    pthread_cond_signal(&self->work);
    pthread_mutex_unlock(&self->lock);
}

static void free_process(process *self) {
    weir_mailbox_destroy(&self->comm.inbox);
    pthread_cond_destroy(&self->work);
    pthread_cond_destroy(&self->finished);
    pthread_mutex_destroy(&self->lock);
    free(self->spare);
    free(self);
}

// The communicators are left to MPI_Finalize: a stopped run may have left messages in them, which
// a later run must not meet under a reused identity.
static void close_comm(weir_comm *comm, bool clean) {
    process *self = (process *)comm;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    self->clean = clean;
    pthread_cond_signal(&self->work);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    if (!clean)
        MPI_Abort(self->letters, ABORT_STATUS);
    free_process(self);
}

static weir_error *describe_world(process *self) {
    MPI_Comm machine = MPI_COMM_NULL;
    int *largest_tag = NULL, found = 0;
    MPI_TRY("starting", MPI_Comm_dup(MPI_COMM_WORLD, &self->data));
    MPI_TRY("starting", MPI_Comm_dup(MPI_COMM_WORLD, &self->letters));
    MPI_TRY("starting", MPI_Comm_set_errhandler(self->data, MPI_ERRORS_RETURN));
    MPI_TRY("starting", MPI_Comm_rank(self->data, &self->comm.rank));
    MPI_TRY("starting", MPI_Comm_size(self->data, &self->comm.size));
    MPI_TRY("starting",
            MPI_Comm_split_type(self->data, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    MPI_TRY("starting", MPI_Comm_rank(machine, &self->comm.local_rank));
    MPI_TRY("starting", MPI_Comm_size(machine, &self->comm.local_size));
    MPI_TRY("starting", MPI_Comm_free(&machine));
    MPI_TRY("starting",
            MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&largest_tag, &found));
    self->comm.channels = found ? *largest_tag : INT16_MAX;
    return NULL;
}

// MPI is one for the whole process and cannot start twice, so it ends with the process. If that is
// in the middle of a run, it is left unfinished, and the launcher stops the other processes.
static _Atomic int runs_open;

static void finalize(void) {
    int finalized = 0;
    if (runs_open == 0 && MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized)
        MPI_Finalize();
}

static weir_error *start_mpi(void) {
    static bool ours;
    int started = 0, level = 0;
    MPI_TRY("starting", MPI_Initialized(&started));
    if (!started) {
        MPI_TRY("starting", MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level));
        ours = atexit(finalize) == 0;
    }
    MPI_TRY("starting", MPI_Query_thread(&level));
    if (level >= (ours ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE))
        return NULL;
    return weir_fail(WEIR_UNSUPPORTED, "%s",
                     ours ? "this MPI library does not support threads"
                          : "a program that starts MPI itself must ask for MPI_THREAD_MULTIPLE");
}

static void close_run(weir_comm *comm, bool clean) {
    close_comm(comm, clean);
    runs_open--;
}

static weir_error *open_comm(weir_comm **out) {
    WEIR_TRY(start_mpi());
    runs_open++;
    process *self = calloc(1, sizeof *self);
    WEIR_NEED(self);
    self->comm = (weir_comm){.own_process = true,
                             .exchange = exchange,
                             .interrupt = interrupt,
                             .post = post,
                             .close = close_run};
    weir_mailbox_init(&self->comm.inbox);
    pthread_mutex_init(&self->lock, NULL);
    weir_cond_init(&self->work);
    weir_cond_init(&self->finished);
    weir_error *error = describe_world(self);
    error = error ? error : weir_thread_start("weir mpi", progress, self, &self->thread);
    if (error)
        free_process(self);
    else
        *out = &self->comm;
    return error;
}

__attribute__((visibility("default")))
const weir_transport weir_transport_module = {WEIR_COMM_ABI, open_comm};
