#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/fit.h"
#include "api/handles.h"
#include "core/base/hash.h"
#include "kernels/devices.h"

// A launcher that binds each process to some cores has shared them out already.
static int32_t share_of_cores(const weir_comm *comm) {
    cpu_set_t allowed;
    int32_t online = (int32_t)sysconf(_SC_NPROCESSORS_ONLN);
    int32_t usable =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : online;
    int32_t share = (comm->own_process ? online : usable) / comm->local_size;
    share = share > usable ? usable : share;
    return share > 1 ? share : 1;
}

weir_error *weir_context_open(const weir_context_params *params, weir_comm *comm,
                              weir_context **out) {
    weir_context *context = calloc(1, sizeof *context);
    const char *device = context ? weir_arena_strdup(&context->arena, params->device) : NULL;
    if (!device) {
        free(context);
        weir_comm_abandon(comm, weir_out_of_memory());
        return weir_out_of_memory();
    }
    context->device_name = device;
    context->device_params = (weir_device_params){
        params->threads ? params->threads : share_of_cores(comm), comm->local_rank};
    double nanoseconds = params->stall_after * (double)WEIR_SECOND;
    int64_t stall = nanoseconds <= 0 || nanoseconds >= 0x1p62 ? 0 : (int64_t)nanoseconds + 1;
    context->recording = (weir_recording){.snapshot_every = params->snapshot_every,
                                          .threads = context->device_params.threads};
    if (params->record) // which was checked when it was resolved
        weir_error_free(weir_record_level_from(params->record, &context->recording.level));
    weir_error *error = weir_rank_open(comm, stall, &context->rank);
    if (error) {
        weir_arena_free(&context->arena);
        free(context);
        return error;
    }
    *out = context;
    return NULL;
}

weir_error *weir_context_device(weir_context *context, const char *name, weir_open_device **out) {
    WEIR_TRY(weir_device_check_name(name));
    weir_open_device *slot = context->devices;
    while (slot->device && strcmp(slot->device->backend->name, name) != 0)
        slot++;
    *out = slot;
    if (slot->device)
        return NULL;
    weir_device *device = NULL;
    WEIR_TRY(weir_device_open(name, &context->device_params, &device));
    weir_error *error = device->backend->open_queue(device, &slot->queue);
    if (error)
        device->backend->close(device);
    else
        slot->device = device;
    return error;
}

typedef struct {
    weir_recorder_params params;
    weir_recorder **recorder;
} trace_opening;

static weir_error *open_first_recorder(weir_rank *rank, const weir_bytes *offers, void *data) {
    trace_opening *opening = data;
    for (int32_t i = 1; i < rank->count; i++)
        if ((offers[i].size > 0) != (offers[0].size > 0))
            return weir_fail(WEIR_INVALID,
                             "rank %d was asked for a trace and rank %d was not; pass WEIR_TRACE "
                             "to every process, as with mpirun -x",
                             offers[0].size ? 0 : i, offers[0].size ? i : 0);
    uint64_t *id = &opening->params.run_id;
    *id = weir_hash_int(weir_hash_int((uint64_t)time(NULL), weir_now()), getpid());
    if (opening->params.path)
        WEIR_TRY(weir_recorder_open(&opening->params, opening->recorder));
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, (weir_bytes){(const uint8_t *)id, sizeof *id}));
    return NULL;
}

static weir_error *open_trace(weir_context *context, const weir_context_params *params,
                              weir_recorder **recorder) {
    const char *path = params->trace;
    weir_rank *rank = context->rank;
    bool sharded = rank->comm->own_process;
    trace_opening opening = {{path, rank->count, sharded ? rank->id : 0, sharded ? rank->count : 1,
                              .host_memory = path ? weir_host_memory("") : 0,
                              .last_steps = params->trace_last},
                             recorder};
    weir_letter *decision = NULL;
    weir_error *error =
        weir_rank_confer(rank, "starting up", (weir_bytes){(const uint8_t *)path, path != NULL},
                         open_first_recorder, &opening, &decision);
    if (decision)
        memcpy(&opening.params.run_id, decision->bytes, sizeof opening.params.run_id);
    free(decision);
    if (!error && path && sharded && rank->id > 0)
        error = weir_recorder_open(&opening.params, recorder);
    if (sharded || rank->id == 0)
        context->recorder = *recorder;
    if (context->recorder || (!error && path))
        weir_rank_set_sink(rank, weir_recorder_sink(*recorder));
    return error;
}

static void append_shell_word(weir_text *text, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    weir_text_printf(text, "%s%s", text->length ? " " : "", quote);
    for (; *word; word++)
        weir_text_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    weir_text_printf(text, "%s", quote);
}

// How to run the program again. What the system does not tell is left out.
static void note_invocation(weir_sink *sink) {
    weir_text command = {0};
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    for (size_t size = 0; file && getdelim(&word, &size, '\0', file) > 0;)
        append_shell_word(&command, word);
    if (file)
        fclose(file);
    free(word);
    if (command.chars && !command.failed)
        sink->note(sink, "command", command.chars);
    weir_text_free(&command);
    char *directory = getcwd(NULL, 0);
    if (directory)
        sink->note(sink, "directory", directory);
    free(directory);
}

weir_error *weir_context_start(weir_context *context, const weir_context_params *params,
                               weir_recorder **recorder) {
    weir_open_device *device = NULL;
    WEIR_TRY(weir_context_device(context, context->device_name, &device));
    WEIR_TRY(open_trace(context, params, recorder));
    weir_sink *sink = context->rank->sink;
    if (sink && context->rank->id == 0) {
        sink->note(sink, "device", context->device_name);
        sink->note(sink, "device_description", device->device->description);
        sink->note(sink, "weir_version", weir_version());
        note_invocation(sink);
    }
    return weir_start_recording(context);
}

static weir_error *close_trace(weir_context *context) {
    weir_rank_set_sink(context->rank, NULL);
    weir_error *error = weir_recorder_close(context->recorder);
    context->recorder = NULL;
    // A trace that could not be completed takes nothing from the results of the run.
    if (weir_error_code(error) != WEIR_IO && weir_error_code(error) != WEIR_NO_MEMORY)
        return error;
    fprintf(stderr, "weir: warning: %s\n", weir_error_message(error));
    weir_error_free(error);
    return NULL;
}

static void free_contents(weir_context *context) {
    while (context->graphs)
        weir_graph_free(context->graphs);
    while (context->tensors)
        weir_tensor_release(context->tensors);
    for (weir_open_device *slot = context->devices;
         slot < context->devices + WEIR_DEVICE_KINDS && slot->device; slot++) {
        slot->device->backend->close_queue(slot->queue);
        slot->device->backend->close(slot->device);
    }
    weir_arena_free(&context->arena);
}

void weir_context_discard(weir_context *context) {
    free_contents(context);
    weir_rank_close(context->rank, true);
    free(context);
}

// Rank 0 closes the trace last, once every other rank has left it.
weir_error *weir_context_end(weir_context *context, weir_error *error) {
    weir_rank *rank = context->rank;
    if (error)
        weir_rank_fail(rank, error);
    weir_error_free(weir_context_wait(context));
    for (weir_graph *graph = context->graphs; graph; graph = graph->next)
        if (graph->runner)
            weir_runner_unload(graph->runner);
    weir_error *trace_error = rank->id > 0 ? close_trace(context) : NULL;
    bool clean = weir_rank_leave(rank);
    weir_rank_stop_monitor(rank);
    trace_error = weir_first_error(trace_error, close_trace(context));
    error = weir_first_error(weir_rank_status(rank), trace_error);
    // The abort leaves the program no chance to print its error.
    if (!clean)
        fprintf(stderr, "weir: %s\nweir: Some rank has not stopped, so rank %d aborts the job.\n",
                weir_error_message(error), rank->id);
    free_contents(context);
    weir_rank_close(rank, clean);
    free(context);
    return error;
}

weir_error *weir_context_create(const weir_context_params *params, weir_context **out) {
    WEIR_REQUIRE(out, "a place for its result");
    weir_context_params resolved;
    weir_comm *comm = NULL;
    weir_context *context = NULL;
    weir_recorder *recorder = NULL;
    WEIR_TRY(weir_resolve_params(params, &resolved));
    if (params && params->ranks > 1)
        return weir_fail(WEIR_INVALID, "a run of %d ranks starts with weir_launch", params->ranks);
    WEIR_TRY(weir_thread_comms(1, &comm));
    WEIR_TRY(weir_context_open(&resolved, comm, &context));
    weir_error *error = weir_context_start(context, &resolved, &recorder);
    if (error)
        return weir_context_end(context, error);
    *out = context;
    return NULL;
}

weir_error *weir_context_close(weir_context *context) {
    if (context && context->launched)
        return weir_fail(WEIR_INVALID, "weir_launch closes the contexts that it made");
    return context ? weir_context_end(context, NULL) : NULL;
}

int32_t weir_context_rank(const weir_context *context) {
    return context ? context->rank->id : -1;
}

int32_t weir_context_rank_count(const weir_context *context) {
    return context ? context->rank->count : 0;
}

weir_error *weir_context_wait(weir_context *context) {
    WEIR_REQUIRE(context, "a context");
    return weir_rank_wait(context->rank, context->rank->calls_made);
}

void weir_context_progress(weir_context *context, const char *activity) {
    if (context)
        weir_rank_progress(context->rank, activity ? activity : "");
}

const weir_finding *weir_context_finding(weir_context *context, int32_t index) {
    if (!context)
        return NULL;
    // The list may move as it grows, so the caller gets a copy of the record.
    weir_rank *rank = context->rank;
    pthread_mutex_lock(&rank->lock);
    const weir_finding *finding =
        index >= 0 && index < rank->findings.count
            ? weir_arena_copy(&context->arena, &rank->findings.at[index], 1, sizeof *finding)
            : NULL;
    pthread_mutex_unlock(&rank->lock);
    return finding;
}
