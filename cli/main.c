#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/generate/generate.h"
#include "cli/inputs.h"
#include "cli/report.h"

static const weir_command commands[] = {
    {"run", "PATH", "Compile, check and run a job, a plan or an ONNX model",
     WEIR_FLAGS_SHAPING | WEIR_FLAGS_RUN | WEIR_FLAGS_JSON, weir_run_command},
    {"check", "PATH", "Prove a plan free of deadlock, or say where it blocks",
     WEIR_FLAGS_SHAPING | WEIR_FLAGS_JSON, weir_check_command},
    {"show", "PATH", "Summarise jobs, plans and steps, and where time and memory go",
     WEIR_FLAGS_SHAPING | WEIR_FLAGS_STEP | WEIR_FLAGS_JSON, weir_show_command},
    {"diagnose", "PATH", "Say what went wrong in a run, root cause first", WEIR_FLAGS_JSON,
     weir_diagnose_command},
    {"debug", "PATH", "Step through a trace, or through a job as it runs",
     WEIR_FLAGS_SHAPING | WEIR_FLAGS_RUN | WEIR_FLAGS_DEBUG, weir_debug_command},
    {"tensor", "TRACE NAME", "Get back any tensor of any step; -o writes it as .npy",
     WEIR_FLAGS_TENSOR | WEIR_FLAGS_STEP | WEIR_FLAGS_JSON, weir_tensor_command},
    {"diff", "A B", "Find the first difference between two jobs or two runs",
     WEIR_FLAGS_DIFF | WEIR_FLAGS_STEP | WEIR_FLAGS_JSON, weir_diff_command},
    {"render", "PATH -o FILE", "Draw a view as .svg, .png, .pdf or .dot, or report as .html",
     WEIR_FLAGS_SHAPING | WEIR_FLAGS_OUTPUT | WEIR_FLAGS_RENDER, weir_render_command},
    {"convert", "PATH -o FILE",
     "Write a job or plan as .pb or .pbtxt, or a trace as Perfetto's .json",
     WEIR_FLAGS_SHAPING | WEIR_FLAGS_OUTPUT | WEIR_FLAGS_CONVERT | WEIR_FLAGS_STEP,
     weir_convert_command},
};

static void print_usage(FILE *to) {
    fprintf(to, "Weir runs lazy tensor graphs, records them, and explains why they fail.\n\n"
                "Usage: weir COMMAND PATH [FLAGS]\n\n");
    for (const weir_command *each = commands; each < commands + WEIR_LENGTH(commands); each++)
        fprintf(to, "  %-10s %s\n", each->name, each->help);
    fprintf(to,
            "\nPATH is a trace, a job, a plan or an ONNX model; the content decides.\n"
            "`weir COMMAND --help` lists a command's flags, and `weir-gui PATH` opens the window.\n"
            "Exit status: 0 nothing wrong, 1 a finding, 2 wrong usage or unusable input.\n");
}

// A fault found while reading or compiling is a result like any other finding.
static int report_error(const weir_args *args, weir_error *error) {
    const weir_finding *finding = weir_error_finding(error);
    if (finding) {
        weir_diagnosis diagnosis = {.findings = {(weir_finding *)finding, 1}};
        weir_error_free(
            weir_report_diagnosis(args->json ? json_object_new_object() : NULL, &diagnosis));
    } else {
        weir_say(stderr, "weir: %s\n", weir_error_message(error));
    }
    weir_error_free(error);
    return finding ? WEIR_EXIT_FINDING : WEIR_EXIT_UNUSABLE;
}

static int run_command(const weir_command *chosen, int argc, char **argv) {
    weir_args args;
    int status = WEIR_EXIT_GOOD;
    weir_error *error = weir_args_parse(argc, argv, chosen->flags, &args);
    if (error) {
        status = report_error(&args, error);
        fprintf(stderr, "`weir %s --help` lists the flags.\n", chosen->name);
    } else if (args.help) {
        printf("%s.\n\nUsage: weir %s %s [FLAGS]\n\n", chosen->help, chosen->name, chosen->usage);
        weir_args_print_flags(stdout, chosen->flags);
    } else {
        error = weir_shapes_from_inputs(&args);
        error = error ? error : chosen->run(&args, &status);
        status = error ? report_error(&args, error) : status;
    }
    weir_arena_free(&args.arena);
    return status;
}

static int dispatch(int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : "";
    for (const weir_command *each = commands; each < commands + WEIR_LENGTH(commands); each++)
        if (strcmp(word, each->name) == 0)
            return run_command(each, argc - 1, argv + 1);
    if (strcmp(word, "--version") == 0) {
        printf("weir %s\n", weir_version());
        return WEIR_EXIT_GOOD;
    }
    if (strcmp(word, "--generate") == 0)
        return weir_generate(argv[2], (weir_command_list){commands, WEIR_LENGTH(commands)});
    bool asked =
        strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (!asked && *word)
        weir_say(stderr, "weir: there is no command \"%s\"\n\n", word);
    print_usage(asked ? stdout : stderr);
    return asked ? WEIR_EXIT_GOOD : WEIR_EXIT_UNUSABLE;
}

int main(int argc, char **argv) {
    // OpenMP's long default spin gains nothing on idle cores, and is ruinous on shared ones.
    if (!getenv("OMP_WAIT_POLICY"))
        setenv("GOMP_SPINCOUNT", "2000", 0);
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    perror("weir: cannot write the results");
    return WEIR_EXIT_UNUSABLE;
}
