#include "tests/fuzz/targets.h"

#include <getopt.h>
#include <string.h>

#include "api/inspect.h"
#include "core/base/hash.h"
#include "tests/fuzz/input.h"

// The `main` of cli/main.c.
int weir_main(int argc, char **argv);

// Stands for the name of one of the job's tensors.
#define TENSOR "TENSOR"
#define SCRIPT "script"

// Takes the name of a tensor and that of a task.
#define DEBUGGING                                                                                  \
    "where\nstep 5\nstreams\nwhy %2$s\nnext 2\nreverse-step 2\nbreak non-finite\nbreak meta\n"     \
    "continue\nprint %1$s\nregister %1$s\ngoto end\nstreams\nwhy %2$s\nfindings\nreverse-next\n"   \
    "reverse-continue\ngoto 1\ngraph\nquit\n"

// A .dot is folded and laid out; a report is painted too.
#define LOOKS_AT_A_GRAPH                                                                           \
    "check input", "check input --json", "show input", "diagnose input",                           \
        "render input -o out.dot", "render input --graph plan --depth all -o out.dot",             \
        "convert input -o out.pbtxt", "convert input --plan -o out.pb"

#define COMPILES_A_JOB                                                                             \
    "check input --device reference", "check input --train --loss mse --optimizer adamw",          \
        "check input --ranks 2 --parallel data --train --loss mse",                                \
        "check input --ranks 2 --parallel pipeline --micro-batches 2",                             \
        "run input --device reference --threads 1 --steps 2"

static const char *const on_jobs[] = {LOOKS_AT_A_GRAPH,
                                      COMPILES_A_JOB,
                                      "check input",
                                      "show input --json",
                                      "diff input input",
                                      "render input -o out.html",
                                      NULL};

static const char *const on_models[] = {LOOKS_AT_A_GRAPH, COMPILES_A_JOB, NULL};

static const char *const on_foreign_plans[] = {LOOKS_AT_A_GRAPH, "check input", "show input --json",
                                               "render input -o out.html", NULL};

static const char *const on_arrays[] = {"run job --threads 1 --input x=x.npy --output-dir .",
                                        "check job --input x=x.npy", NULL};

static const char *const on_weights[] = {
    "convert job -o out.pb", "run job --threads 1 --resume job.safetensors --checkpoint out", NULL};

static const char *const on_dumps[] = {
    "diagnose .", "diagnose . --json", "diagnose rank0",        "diagnose rank1 --json", "show .",
    "check .",    "show . --json",     "convert . -o out.json", "render . -o out.html",  NULL};

static const char *const on_traces[] = {"diagnose input",
                                        "diagnose input --json",
                                        "check input",
                                        "show input",
                                        "show input --step 1 --json",
                                        "convert input -o out.json",
                                        "render input --step 0 --event 3 -o out.dot",
                                        "render input -o out.html",
                                        ("debug input -x " SCRIPT),
                                        "diff input input",
                                        "diff input other",
                                        ("tensor input " TENSOR " --step 1 -o out.npy"),
                                        NULL};

static const fuzz_target targets[] = {
    {"job-text", "input", on_jobs},
    {"job-binary", "input", on_jobs},
    {"onnx", "input", on_models},
    {"npy", ".npy", on_arrays},
    {"safetensors", ".safetensors", on_weights},
    {"pickle", "", on_dumps},
    {"flight-json", "", on_dumps},
    {"schedule", "", on_foreign_plans},
    {"oneflow", "", on_foreign_plans},
    {"trace", "", on_traces},
    {"rings", "-", on_traces},
};

const fuzz_target *find_target(const char *name) {
    for (int32_t i = 0; i < WEIR_LENGTH(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

// A sound file may ask for any amount of computing, which is no fault of Weir's.
static bool is_quick_to_run(const weir_trace_graph *graph) {
    enum {
        MOST_RANKS = 4,
        MOST_STEPS = 8,
        MOST_BYTES = 16 << 10,
        MOST_FIRINGS = 2000,
    };
    if (!graph->plan || graph->plan->rank_count > MOST_RANKS || graph->steps_begun > MOST_STEPS)
        return false;
    int64_t firings = 0;
    WEIR_EACH (const weir_stream, stream, graph->plan->streams)
        firings += stream->firings.count;
    WEIR_EACH (const weir_value, value, graph->job->values)
        if (weir_meta_known(&value->meta) && weir_meta_bytes(&value->meta) > MOST_BYTES)
            return false;
    for (int32_t rank = 0; rank < graph->plan->rank_count; rank++)
        if (graph->plan->memory_bytes[rank] > (int64_t)MOST_BYTES * MOST_FIRINGS)
            return false;
    return firings <= MOST_FIRINGS;
}

// Names that a command may ask about. They stay NULL if the file is not to be run.
typedef struct {
    char *tensor, *task;
} subjects;

static weir_error *vet(weir_arena *arena, const char *path, uint64_t choice, subjects *out) {
    weir_trace *trace = NULL;
    *out = (subjects){0};
    weir_error_free(weir_inspect(path, NULL, &trace));
    if (!trace)
        return NULL;
    const weir_trace_contents *contents = weir_trace_describe(trace);
    bool quick = contents->graphs.count > 0;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        quick = quick && is_quick_to_run(graph);
    if (quick) {
        const weir_plan *plan = contents->graphs.at[0].plan;
        uint64_t values = (uint64_t)plan->job->values.count, tasks = (uint64_t)plan->tasks.count;
        out->tensor =
            weir_arena_strdup(arena, values ? plan->job->values.at[choice % values].name : "");
        out->task = weir_arena_strdup(arena, tasks ? plan->tasks.at[choice % tasks].name : "");
    }
    weir_trace_close(trace);
    return quick && !(out->tensor && out->task) ? weir_out_of_memory() : NULL;
}

// A name from the input must not become a flag, a further command or a path to write to.
static char *as_word(char *name) {
    name[strcspn(name, " \t\r\n")] = '\0';
    return name + strspn(name, "-");
}

static weir_error *write_script(weir_arena *arena, subjects names) {
    const char *text =
        weir_arena_printf(arena, DEBUGGING, as_word(names.tensor), as_word(names.task));
    WEIR_NEED(text);
    return weir_file_write(SCRIPT, &(weir_bytes){(const uint8_t *)text, strlen(text)}, 1);
}

static weir_error *run_in(weir_arena *arena, const char *command, weir_bytes input,
                          uint64_t choice) {
    input_files files;
    WEIR_TRY(input_split(arena, input, &files));
    WEIR_TRY(input_unpack(files));
    WEIR_VEC(char *) words = {0};
    char *rest = weir_arena_printf(arena, "weir %s", command);
    WEIR_NEED(rest);
    while (rest)
        WEIR_PUSH(arena, words, strsep(&rest, " "));
    WEIR_PUSH(arena, words, NULL);
    if (strstr("run tensor diff debug", words.at[1])) {
        subjects names;
        WEIR_TRY(vet(arena, words.at[2], choice, &names));
        if (names.tensor && strstr(command, "other"))
            WEIR_TRY(vet(arena, "other", choice, &names));
        if (!names.tensor)
            return NULL;
        if (strstr(command, TENSOR))
            words.at[3] = as_word(names.tensor);
        if (strstr(command, SCRIPT))
            WEIR_TRY(write_script(arena, names));
    }
    optind = 0;
    weir_main(words.count - 1, words.at);
    return NULL;
}

static weir_error *run_command(const char *command, weir_bytes input) {
    weir_arena arena = {0};
    weir_error *error = run_in(&arena, command, input, weir_hash_bytes(1, input.data, input.size));
    weir_arena_free(&arena);
    return error;
}

weir_error *run_target(const fuzz_target *target, weir_bytes input) {
    uint64_t count = 1;
    while (target->commands[count])
        count++;
    uint64_t choice = weir_hash_bytes(0, input.data, input.size);
    const char *command = target->commands[choice % count];
    // A report takes as long as dozens of other commands.
    bool passed_over = strstr(command, ".html") && choice / count % 4 != 0;
    return run_command(passed_over ? target->commands[0] : command, input);
}

weir_error *run_every_command(const fuzz_target *target, weir_bytes input) {
    for (const char *const *command = target->commands; *command; command++)
        WEIR_TRY(run_command(*command, input));
    return NULL;
}
