#include <string.h>

#include "api/inspect.h"
#include "api/model.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "core/base/file.h"
#include "formats/perfetto/perfetto.h"

static weir_error *convert(const weir_args *args, weir_model *model) {
    WEIR_TRY(weir_model_spread(model, &args->shaping));
    if (args->plan)
        WEIR_TRY(weir_model_plan(model, &args->shaping));
    WEIR_EACH (const char *const, note, model->notes)
        weir_say(stderr, "weir: %s\n", *note);
    return weir_save_job(args->output, model->job, args->plan ? model->plan : NULL,
                         &model->weights);
}

static weir_error *export_timeline(const weir_args *args) {
    weir_trace *trace = NULL;
    WEIR_TRY(weir_inspect(args->path, &args->shaping, &trace));
    weir_error *error = weir_perfetto_write(trace, args->step, args->output);
    weir_trace_close(trace);
    return error;
}

weir_error *weir_convert_command(weir_args *args, int *status) {
    (void)status;
    const char *extension = weir_path_extension(args->output);
    if (strcmp(extension, ".json") == 0)
        return export_timeline(args);
    if (args->step >= 0)
        return weir_fail(WEIR_INVALID, "--step is for the .json of a trace");
    if (strcmp(extension, ".pb") != 0 && strcmp(extension, ".pbtxt") != 0)
        return weir_fail(WEIR_INVALID,
                         "%s must end in .pb, for binary, .pbtxt, for text, or .json, for Perfetto",
                         args->output);
    weir_model *model = NULL;
    WEIR_TRY(weir_model_open(args->path, &args->shaping, WEIR_WITH_ANY_WEIGHTS, &model));
    weir_error *error = convert(args, model);
    weir_model_close(model);
    return error;
}
