#include "cli/args.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/limits.h"
#include "core/job/meta.h"
#include "core/passes/optimizer.h"

typedef struct flag flag;

struct flag {
    const char *name;
    const char *value; // how the help shows it; NULL if it takes none
    unsigned group;
    // Sets the member at `offset` of the arguments.
    weir_error *(*parse)(weir_args *args, const char *text, void *member);
    size_t offset;
    const char *help;
};

static weir_error *whole_number(const char *text, int64_t least, int64_t most, int64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || errno != 0 || *out < least)
        return weir_fail(WEIR_INVALID, "\"%s\" is not a whole number from %" PRId64 " up", text,
                         least);
    if (*out > most)
        return weir_fail(WEIR_LIMIT, "%s is past the limit of %" PRId64, text, most);
    return NULL;
}

static weir_error *parse_switch(weir_args *args, const char *text, void *member) {
    (void)args, (void)text;
    *(bool *)member = true;
    return NULL;
}

static weir_error *parse_text(weir_args *args, const char *text, void *member) {
    (void)args;
    *(const char **)member = text;
    return *text ? NULL : weir_fail(WEIR_INVALID, "its value is empty");
}

static weir_error *parse_natural(weir_args *args, const char *text, void *member) {
    (void)args;
    return whole_number(text, 0, INT64_MAX, member);
}

static weir_error *count_up_to(const char *text, int32_t most, int32_t *out) {
    int64_t count = 0;
    WEIR_TRY(whole_number(text, 1, most, &count));
    *out = (int32_t)count;
    return NULL;
}

static weir_error *parse_count(weir_args *args, const char *text, void *member) {
    (void)args;
    return count_up_to(text, WEIR_MAX_RANKS, member);
}

static weir_error *parse_micro_batches(weir_args *args, const char *text, void *member) {
    (void)args;
    return count_up_to(text, WEIR_MAX_MICRO_BATCHES, member);
}

static weir_error *parse_positive(weir_args *args, const char *text, void *member) {
    (void)args;
    return count_up_to(text, INT32_MAX, member);
}

static weir_error *parse_seconds(weir_args *args, const char *text, void *member) {
    (void)args;
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds > 0))
        return weir_fail(WEIR_INVALID, "\"%s\" is not a positive number of seconds", text);
    *(double *)member = seconds;
    return NULL;
}

// "4096", "200MiB", "1.5G"
static weir_error *parse_bytes(weir_args *args, const char *text, void *member) {
    (void)args;
    char *end = NULL;
    double bytes = strtod(text, &end);
    const char *units = "KMGT", *unit = *end ? strchr(units, *end) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += strcmp(end + 1, "iB") == 0 ? 3 : 1;
    }
    if (*end != '\0' || !(bytes >= 1 && bytes < 0x1p62))
        return weir_fail(WEIR_INVALID, "\"%s\" is not a size such as 4096, 200MiB or 1.5G", text);
    *(int64_t *)member = (int64_t)bytes;
    return NULL;
}

static weir_error *parse_parallel(weir_args *args, const char *text, void *member) {
    (void)args;
    bool data = strcmp(text, "data") == 0;
    if (!data && strcmp(text, "pipeline") != 0)
        return weir_fail(WEIR_INVALID, "\"%s\" is neither data nor pipeline", text);
    *(weir_parallelism *)member = data ? WEIR_DATA_PARALLEL : WEIR_PIPELINE_PARALLEL;
    return NULL;
}

static weir_error *parse_amount(weir_args *args, const char *text, void *member) {
    char *end = NULL;
    double amount = strtod(text, &end);
    if (end == text || *end != '\0' || !(amount >= 0) || isinf(amount))
        return weir_fail(WEIR_INVALID, "\"%s\" is not a number from 0 up", text);
    *(double *)member = amount;
    args->sets_training = true;
    return NULL;
}

static weir_error *parse_loss(weir_args *args, const char *text, void *member) {
    bool mse = strcmp(text, "mse") == 0;
    if (!mse && strcmp(text, "cross-entropy") != 0)
        return weir_fail(WEIR_INVALID, "\"%s\" is neither cross-entropy nor mse", text);
    *(weir_loss *)member = mse ? WEIR_LOSS_MSE : WEIR_LOSS_CROSS_ENTROPY;
    args->sets_training = true;
    return NULL;
}

static weir_error *parse_optimizer(weir_args *args, const char *text, void *member) {
    bool sgd = strcmp(text, "sgd") == 0;
    if (!sgd && strcmp(text, "adamw") != 0)
        return weir_fail(WEIR_INVALID, "\"%s\" is neither sgd nor adamw", text);
    *(weir_optimizer_kind *)member = sgd ? WEIR_SGD : WEIR_ADAMW;
    args->sets_training = true;
    return NULL;
}

static weir_error *parse_tolerance(weir_args *args, const char *text, void *member) {
    (void)args;
    char *end = NULL;
    double share = strtod(text, &end);
    if (*end != '\0' || !(share > 0 && share < 1))
        return weir_fail(WEIR_INVALID, "\"%s\" is not a number between 0 and 1", text);
    *(double *)member = share;
    return NULL;
}

// `equals` is the sign to split at, or NULL if the text has none.
static weir_error *split_pair(weir_args *args, const char *text, const char *equals,
                              const char **name) {
    if (!equals || equals == text || equals[1] == '\0')
        return weir_fail(WEIR_INVALID, "\"%s\" is not of the form NAME=VALUE", text);
    WEIR_NEED(*name = weir_arena_printf(&args->arena, "%.*s", (int)(equals - text), text));
    return NULL;
}

static weir_error *parse_input(weir_args *args, const char *text, void *member) {
    (void)member;
    const char *equals = strchr(text, '='), *name = NULL;
    WEIR_TRY(split_pair(args, text, equals, &name));
    WEIR_PUSH(&args->arena, args->inputs, (weir_input_file){name, equals + 1});
    return NULL;
}

static weir_error *parse_shape(weir_args *args, const char *text, void *member) {
    (void)member;
    const char *equals = strrchr(text, '=');
    weir_array shape = {.meta = {.dtype = WEIR_U8}};
    WEIR_TRY(split_pair(args, text, equals, &shape.name));
    char *rest = weir_arena_strdup(&args->arena, equals + 1);
    WEIR_NEED(rest);
    for (char *extent = strsep(&rest, "x,"); extent; extent = strsep(&rest, "x,")) {
        if (shape.meta.ndim == WEIR_MAX_AXES)
            return weir_fail(WEIR_LIMIT, "a shape is past the limit of %d axes", WEIR_MAX_AXES);
        WEIR_TRY(whole_number(extent, 0, INT64_MAX, &shape.meta.dims[shape.meta.ndim++]));
    }
    WEIR_TRY(weir_meta_check(&shape.meta));
    WEIR_PUSH(&args->arena, args->shaping.shapes, shape);
    return NULL;
}

static weir_error *parse_slots(weir_args *args, const char *text, void *member) {
    (void)member;
    const char *equals = strrchr(text, '='), *name = NULL;
    int64_t slots = 0;
    WEIR_TRY(split_pair(args, text, equals, &name));
    WEIR_TRY(whole_number(equals + 1, 1, INT32_MAX, &slots));
    WEIR_PUSH(&args->arena, args->shaping.slots, (weir_slot_override){name, (int32_t)slots});
    return NULL;
}

#define AT(member) offsetof(weir_args, member)

static const flag flags[] = {
    {"output", "FILE", WEIR_FLAGS_OUTPUT | WEIR_FLAGS_TENSOR, parse_text, AT(output),
     "the file to write; also -o"},
    {"plan", NULL, WEIR_FLAGS_CONVERT, parse_switch, AT(plan), "write the plan as well as the job"},
    {"graph", "VIEW", WEIR_FLAGS_RENDER, parse_text, AT(graph),
     "job, plan, timeline or ranks (whichever suits the file)"},
    {"name", "GRAPH", WEIR_FLAGS_RENDER | WEIR_FLAGS_TENSOR | WEIR_FLAGS_DIFF | WEIR_FLAGS_DEBUG,
     parse_text, AT(name), "which of a trace's graphs"},
    {"depth", "N|all", WEIR_FLAGS_RENDER, parse_text, AT(depth),
     "how many levels of groups to open"},
    {"theme", "light|dark", WEIR_FLAGS_RENDER, parse_text, AT(theme), "the colours (light)"},
    {"step", "N", WEIR_FLAGS_RENDER | WEIR_FLAGS_STEP, parse_natural, AT(step),
     "the step to look at"},
    {"event", "N", WEIR_FLAGS_RENDER, parse_natural, AT(event),
     "after this many of the step's events (all)"},
    {"trace", "FILE", WEIR_FLAGS_RUN, parse_text, AT(trace),
     "record the run; an earlier trace is moved aside"},
    {"trace-last", "N", WEIR_FLAGS_RUN, parse_positive, AT(trace_last),
     "keep only the last N steps in the trace"},
    {"record", "meta|stats|values", WEIR_FLAGS_RUN, parse_text, AT(record),
     "what the trace holds of each tensor (meta)"},
    {"snapshot-every", "N", WEIR_FLAGS_RUN, parse_positive, AT(snapshot_every),
     "with values: steps between snapshots (50)"},
    {"control", "FD", WEIR_FLAGS_RUN, parse_natural, AT(control),
     "how a debugger holds the run paused"},
    {"rank", "N", WEIR_FLAGS_TENSOR, parse_natural, AT(rank), "only this rank's piece"},
    {"micro-batch", "N", WEIR_FLAGS_TENSOR, parse_natural, AT(micro_batch),
     "only this micro-batch's part"},
    {"tolerance", "X", WEIR_FLAGS_DIFF, parse_tolerance, AT(tolerance),
     "as a share of a tensor's largest element (1e-4 for f32)"},
    {"commands", "FILE", WEIR_FLAGS_DEBUG, parse_text, AT(script),
     "run these commands first; also -x"},
    {"steps", "N", WEIR_FLAGS_RUN, parse_natural, AT(steps), "how many steps to run (1)"},
    {"seed", "N", WEIR_FLAGS_RUN, parse_natural, AT(seed), "of the inputs that are not given (0)"},
    {"output-dir", "DIR", WEIR_FLAGS_RUN, parse_text, AT(output_dir),
     "write the last step's outputs as DIR/NAME.npy"},
    {"resume", "FILE", WEIR_FLAGS_RUN, parse_text, AT(resume), "start from this checkpoint"},
    {"checkpoint", "FILE", WEIR_FLAGS_RUN, parse_text, AT(checkpoint),
     "write a checkpoint after the last step"},
    {"stall-after", "SECONDS", WEIR_FLAGS_RUN, parse_seconds, AT(stall_after),
     "report a stall after this long with no progress (60)"},
    {"no-check", NULL, WEIR_FLAGS_RUN, parse_switch, AT(shaping.options.no_check),
     "run a plan that the check rejects"},
    {"input", "NAME=FILE.npy", WEIR_FLAGS_SHAPING, parse_input, 0,
     "an input; repeated, the steps take the files in turn"},
    {"shape", "NAME=4x3x224x224", WEIR_FLAGS_SHAPING, parse_shape, 0,
     "fix an input's symbolic dimensions"},
    {"device", "cpu|cuda|reference", WEIR_FLAGS_SHAPING | WEIR_FLAGS_TENSOR, parse_text,
     AT(shaping.device), "the backend (the file's, or cpu)"},
    {"threads", "N", WEIR_FLAGS_SHAPING, parse_count, AT(shaping.threads),
     "for each rank (its share of the cores)"},
    {"ranks", "N", WEIR_FLAGS_SHAPING, parse_count, AT(shaping.ranks),
     "ranks in this process (as the job needs)"},
    {"parallel", "data|pipeline", WEIR_FLAGS_SHAPING, parse_parallel, AT(shaping.parallel),
     "spread a job that has no placements over the ranks"},
    {"micro-batches", "N", WEIR_FLAGS_SHAPING, parse_micro_batches,
     AT(shaping.options.micro_batches), "share each step's batch among this many"},
    {"train", NULL, WEIR_FLAGS_SHAPING, parse_switch, AT(shaping.train),
     "train on the first output against an input `target`"},
    {"loss", "cross-entropy|mse", WEIR_FLAGS_SHAPING, parse_loss, AT(shaping.loss),
     "the mean loss (cross-entropy, over the last axis)"},
    {"optimizer", "sgd|adamw", WEIR_FLAGS_SHAPING, parse_optimizer, AT(shaping.optimizer.kind),
     "the update (sgd)"},
    {"lr", "X", WEIR_FLAGS_SHAPING, parse_amount, AT(shaping.optimizer.learning_rate),
     "the learning rate (0.001)"},
    {"momentum", "X", WEIR_FLAGS_SHAPING, parse_amount, AT(shaping.optimizer.momentum),
     "for sgd (0)"},
    {"weight-decay", "X", WEIR_FLAGS_SHAPING, parse_amount, AT(shaping.optimizer.weight_decay),
     "(0 for sgd, 0.01 for adamw)"},
    {"clip-norm", "X", WEIR_FLAGS_SHAPING, parse_amount, AT(shaping.optimizer.clip_norm),
     "limit the gradients' joint norm"},
    {"slots", "REGISTER=N", WEIR_FLAGS_SHAPING, parse_slots, 0, "change a register's slots"},
    {"memory-limit", "SIZE", WEIR_FLAGS_SHAPING, parse_bytes, AT(shaping.options.memory_limit),
     "what each rank may use, such as 40GiB (the device's)"},
    {"no-fusion", NULL, WEIR_FLAGS_SHAPING, parse_switch, AT(shaping.options.no_fusion),
     "one kernel for each op"},
    {"queue-everywhere", NULL, WEIR_FLAGS_SHAPING, parse_switch,
     AT(shaping.options.queue_everywhere), "queue all inputs and outputs on all ranks: a deadlock"},
    {"json", NULL, WEIR_FLAGS_JSON, parse_switch, AT(json), "print one JSON object"},
    {"help", NULL, ~0U, parse_switch, AT(help), "print this; also -h"},
};

static char letter_of(const flag *given) {
    static const char *const short_forms[][2] = {{"o", "output"}, {"x", "commands"}, {"h", "help"}};
    for (int32_t i = 0; i < WEIR_LENGTH(short_forms); i++)
        if (strcmp(short_forms[i][1], given->name) == 0)
            return *short_forms[i][0];
    return 0;
}

bool weir_args_next_flag(unsigned groups, int32_t *at, weir_flag_text *out) {
    while (*at < WEIR_LENGTH(flags)) {
        const flag *each = &flags[(*at)++];
        *out = (weir_flag_text){each->name, each->value, each->help, letter_of(each)};
        if (each->group & groups)
            return true;
    }
    return false;
}

void weir_args_print_flags(FILE *to, unsigned groups) {
    weir_flag_text each;
    for (int32_t at = 0; weir_args_next_flag(groups, &at, &each);)
        fprintf(to, "  %-29s %s\n",
                weir_label_printf("--%s %s", each.name, each.value ? each.value : "").chars,
                each.help);
}

static const flag *find_flag(int letter) {
    const flag *found = flags;
    while (letter_of(found) != letter)
        found++;
    return found;
}

// getopt_long returns a flag's index plus this, which no short option can be.
#define FIRST_LONG 256

static weir_error *take_flag(weir_args *args, char **argv, unsigned groups, int code) {
    if (code == '?' && optopt > 0 && optopt < FIRST_LONG)
        return weir_fail(WEIR_INVALID, "there is no flag -%c", optopt);
    if (code == '?' || code == ':')
        return weir_fail(WEIR_INVALID, code == '?' ? "there is no flag %s" : "%s needs a value",
                         argv[optind - 1]);
    const flag *given = code >= FIRST_LONG ? &flags[code - FIRST_LONG] : find_flag(code);
    if (!(given->group & groups))
        return weir_fail(WEIR_INVALID, "%s does not take --%s", argv[0], given->name);
    if (given->group & (WEIR_FLAGS_SHAPING | WEIR_FLAGS_RUN)) {
        const char *word = weir_arena_printf(&args->arena, "--%s%s%s", given->name,
                                             given->value ? "=" : "", given->value ? optarg : "");
        WEIR_NEED(word);
        WEIR_PUSH(&args->arena, args->run_flags, word);
    }
    return weir_wrap(given->parse(args, optarg, (char *)args + given->offset), "--%s", given->name);
}

// The defaults are PyTorch's.
static weir_error *complete_training(weir_args *args) {
    weir_optimizer *optimizer = &args->shaping.optimizer;
    if (args->sets_training && !args->shaping.train)
        return weir_fail(WEIR_INVALID, "the settings of the loss and the optimizer need --train");
    if (optimizer->learning_rate < 0)
        optimizer->learning_rate = 0.001;
    if (optimizer->weight_decay < 0)
        optimizer->weight_decay = optimizer->kind == WEIR_ADAMW ? 0.01 : 0;
    return weir_optimizer_check(optimizer);
}

weir_error *weir_args_parse(int argc, char **argv, unsigned groups, weir_args *out) {
    *out = (weir_args){
        .steps = 1, .step = -1, .event = -1, .control = -1, .rank = -1, .micro_batch = -1};
    out->shaping.optimizer = (weir_optimizer){.learning_rate = -1, .weight_decay = -1};
    struct option options[WEIR_LENGTH(flags) + 1] = {0};
    for (int32_t i = 0; i < WEIR_LENGTH(flags); i++)
        options[i] = (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_LONG + i};
    for (int code = 0; (code = getopt_long(argc, argv, ":o:x:h", options, NULL)) != -1;)
        WEIR_TRY(take_flag(out, argv, groups, code));
    if (out->help)
        return NULL;
    WEIR_TRY(complete_training(out));
    const char *two = groups & WEIR_FLAGS_TENSOR ? "a trace and a tensor's name"
                      : groups & WEIR_FLAGS_DIFF ? "two paths"
                                                 : NULL;
    if (two && optind + 2 != argc)
        return weir_fail(WEIR_INVALID, "%s takes %s", argv[0], two);
    if (!two && optind + 1 != argc)
        return weir_fail(WEIR_INVALID, "%s takes one path, not %d", argv[0], argc - optind);
    if (groups & WEIR_FLAGS_OUTPUT && !out->output)
        return weir_fail(WEIR_INVALID, "%s needs -o FILE", argv[0]);
    out->path = argv[optind];
    out->second = argv[optind + 1];
    return NULL;
}
