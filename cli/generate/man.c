#include "cli/generate/generate.h"

static const char introduction[] =
    ".SH NAME\n"
    "weir \\- run lazy tensor graphs, record them, and explain why they fail\n"
    ".SH SYNOPSIS\n"
    ".B weir\n"
    ".IR \"COMMAND PATH \" [ FLAGS ]\n"
    ".br\n"
    ".B weir \\-\\-generate\n"
    ".BR man | bash | zsh | fish\n"
    ".br\n"
    ".B weir \\-\\-version\n"
    ".SH DESCRIPTION\n"
    "Weir compiles a job into a plan, proves the plan free of deadlock, runs it on one rank or\n"
    "many, and records the run in a trace, which is an SQLite file.\n"
    "When a run hangs or fails, it names the rank, the step and the op.\n"
    ".PP\n"
    ".I PATH\n"
    "is a trace, a job, a plan, an ONNX model, a folder of Flight Recorder dumps or a pipeline\n"
    "schedule; the content decides.\n"
    ".B \\-\\-generate\n"
    "prints this page, or the completion for a shell.\n";

static const char conclusion[] = ".SH EXIT STATUS\n"
                                 ".TP\n0\nNothing is wrong.\n"
                                 ".TP\n1\nThe run failed, or there is a finding.\n"
                                 ".TP\n2\nWrong usage, or input that cannot be read or run.\n"
                                 ".SH EXAMPLES\n"
                                 ".EX\n"
                                 "weir run model.onnx \\-\\-steps 3 \\-\\-trace run.weir\n"
                                 "weir diagnose run.weir\n"
                                 ".EE\n"
                                 ".SH SEE ALSO\n"
                                 ".BR weir\\-gui (1),\n"
                                 ".BR weir\\-build\\-mpi (1).\n"
                                 "The manual is in\n"
                                 ".I share/doc/weir\n"
                                 "under the installation's prefix.\n";

// No text becomes a request or an escape, and hyphens stay those that a shell takes.
static void print_roff(const char *before, const char *text, const char *after) {
    printf("%s\\&", before);
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

static void print_command(const weir_command *command) {
    print_roff(".TP\n\\fBweir ", command->name, "\\fR ");
    print_roff("\\fI", command->usage, "\\fR\n");
    print_roff("", command->help, ".\n.br\nFlags:\n");
    weir_flag_text flag;
    for (int32_t at = 0; weir_args_next_flag(command->flags, &at, &flag);)
        print_roff("\\-\\-", flag.name, "\n");
}

void weir_generate_man(weir_command_list commands) {
    printf(".TH WEIR 1 \"\" \"Weir %s\"\n.nh\n.ad l\n%s.SH COMMANDS\n", weir_version(),
           introduction);
    WEIR_EACH (const weir_command, command, commands)
        print_command(command);
    puts(".SH FLAGS\nDefaults are in parentheses.");
    weir_flag_text flag;
    for (int32_t at = 0; weir_args_next_flag(~0U, &at, &flag);) {
        print_roff(".TP\n\\fB\\-\\-", flag.name, "\\fR");
        if (flag.value)
            print_roff(" \\fI", flag.value, "\\fR");
        print_roff("\n", flag.help, "\n");
    }
    fputs(conclusion, stdout);
}
