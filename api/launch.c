// Runs a program's function once for each rank.
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "core/base/thread.h"

typedef struct {
    weir_context_params params;
    weir_rank_main body;
    void *data;
    weir_recorder *recorder;

    // Threads wait here until all have been made, since none can finish without the others.
    pthread_mutex_t gate;
    bool abandoned;
} launch;

typedef struct {
    launch *all;
    weir_context *context;
    pthread_t thread;
    weir_error *result;
} seat;

static weir_error *run_rank(launch *all, weir_context *context) {
    context->launched = true;
    weir_error *error = weir_context_start(context, &all->params, &all->recorder);
    return weir_context_end(context, error ? error : all->body(context, all->data));
}

static void *run_seat(void *data) {
    seat *own = data;
    pthread_mutex_lock(&own->all->gate);
    bool abandoned = own->all->abandoned;
    pthread_mutex_unlock(&own->all->gate);
    if (!abandoned)
        own->result = run_rank(own->all, own->context);
    return NULL;
}

// Of a context that never started, and so has nothing to tell the others.
static void discard(weir_context *context) {
    weir_rank_stop_monitor(context->rank);
    weir_context_discard(context);
}

static weir_error *open_seats(launch *all, weir_comm **comms, seat *seats, int32_t count) {
    WEIR_TRY(weir_thread_comms(count, comms));
    weir_error *error = NULL;
    for (int32_t rank = 0; rank < count; rank++) {
        seats[rank].all = all;
        if (error)
            comms[rank]->close(comms[rank], true);
        else
            error = weir_context_open(&all->params, comms[rank], &seats[rank].context);
    }
    return error;
}

// The rank that failed has the error itself; the others have a finding that tells of it.
static weir_error *root_error(seat *seats, int32_t count) {
    weir_error *root = NULL;
    for (int32_t rank = 0; rank < count; rank++) {
        weir_error *error = seats[rank].result;
        const weir_finding *told = weir_error_finding(root);
        bool better =
            told && error && !weir_error_finding(error) && strcmp(told->kind, "dead-rank") == 0;
        root = better ? weir_first_error(error, root) : weir_first_error(root, error);
    }
    return root;
}

static weir_error *launch_threads(weir_arena *arena, launch *all, int32_t count) {
    weir_comm **comms = NULL;
    seat *seats = NULL;
    WEIR_ALLOC(arena, comms, count);
    WEIR_ALLOC(arena, seats, count);
    weir_error *error = open_seats(all, comms, seats, count);
    pthread_mutex_lock(&all->gate);
    int32_t started = 1;
    while (!error && started < count) {
        error = weir_thread_start(weir_label_printf("weir rank %d", started).chars, run_seat,
                                  &seats[started], &seats[started].thread);
        started += !error;
    }
    all->abandoned = error != NULL;
    pthread_mutex_unlock(&all->gate);
    if (!error)
        run_seat(&seats[0]);
    for (int32_t rank = 1; rank < started; rank++)
        pthread_join(seats[rank].thread, NULL);
    for (int32_t rank = 0; error && rank < count; rank++)
        if (seats[rank].context)
            discard(seats[rank].context);
    return error ? error : root_error(seats, count);
}

static weir_error *launch_process(launch *all) {
    weir_comm *comm = NULL;
    weir_context *context = NULL;
    WEIR_TRY(weir_mpi_comm(&comm));
    int32_t size = comm->size;
    WEIR_TRY(weir_context_open(&all->params, comm, &context));
    // Other processes may have asked for the right number, so they must be told.
    if (all->params.ranks && all->params.ranks != size)
        return weir_context_end(context,
                                weir_fail(WEIR_INVALID,
                                          "the program asks for %d rank%s, but was started as %d",
                                          all->params.ranks, weir_plural(all->params.ranks), size));
    return run_rank(all, context);
}

weir_error *weir_launch(const weir_context_params *params, weir_rank_main body, void *data) {
    WEIR_REQUIRE(body, "a function to run");
    launch all = {.body = body, .data = data};
    WEIR_TRY(weir_resolve_params(params, &all.params));
    if (weir_under_launcher())
        return launch_process(&all);
    weir_arena arena = {0};
    pthread_mutex_init(&all.gate, NULL);
    weir_error *error = launch_threads(&arena, &all, all.params.ranks ? all.params.ranks : 1);
    pthread_mutex_destroy(&all.gate);
    weir_arena_free(&arena);
    return error;
}
