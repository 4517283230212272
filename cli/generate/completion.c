#include <ctype.h>
#include <string.h>

#include "cli/generate/generate.h"

// What a shell can offer for a flag, going by how the help shows its value.
typedef enum {
    NO_VALUE,
    ANY_TEXT,
    A_FILE,
    A_FOLDER,
    A_CHOICE,
} value_kind;

static value_kind kind_of(const weir_flag_text *flag) {
    return !flag->value                      ? NO_VALUE
           : strstr(flag->value, "FILE")     ? A_FILE
           : strcmp(flag->value, "DIR") == 0 ? A_FOLDER
           : strchr(flag->value, '|')        ? A_CHOICE
                                             : ANY_TEXT;
}

// Those in capitals, like the N of "N|all", are not words to type.
static void print_choices(const char *before, const char *choices, const char *after) {
    fputs(before, stdout);
    for (const char *gap = ""; *choices; choices += *choices == '|') {
        int length = (int)strcspn(choices, "|");
        if (!isupper((unsigned char)*choices)) {
            printf("%s%.*s", gap, length, choices);
            gap = " ";
        }
        choices += length;
    }
    fputs(after, stdout);
}

// For use inside single quotes, with a backslash before each character of `special`.
static void print_quoted(const char *text, const char *special) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void print_bash_value(const weir_flag_text *flag) {
    value_kind kind = kind_of(flag);
    if (kind == NO_VALUE)
        return;
    printf("    --%s", flag->name);
    if (flag->letter)
        printf(" | -%c", flag->letter);
    if (kind == A_CHOICE)
        print_choices(") offers='", flag->value, "' ;;\n");
    else if (kind == A_FOLDER)
        puts(") compopt +o default -o dirnames; return ;;");
    else
        puts(kind == A_FILE ? ") return ;;" : ") ;;");
}

void weir_generate_bash(weir_command_list commands) {
    puts("_weir() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} offers=\n"
         "    COMPREPLY=()\n"
         "    # Bash splits --flag=value into three words.\n"
         "    [[ $word != = ]] || word=\n"
         "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case $before in");
    weir_flag_text flag;
    for (int32_t at = 0; weir_args_next_flag(~0U, &at, &flag);)
        print_bash_value(&flag);
    fputs("    *)\n"
          "        case $COMP_CWORD,${COMP_WORDS[1]},$word in\n"
          "        1,*) offers='--help --version",
          stdout);
    WEIR_EACH (const weir_command, command, commands)
        printf(" %s", command->name);
    puts("' ;;");
    WEIR_EACH (const weir_command, command, commands) {
        printf("        *,%s,-*) offers='", command->name);
        for (int32_t at = 0; weir_args_next_flag(command->flags, &at, &flag);)
            printf(" --%s", flag.name);
        puts("' ;;");
    }
    puts("        *) return ;;\n"
         "        esac ;;\n"
         "    esac\n"
         "    compopt +o default\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")\n"
         "}\n"
         "complete -o default -F _weir weir");
}

static void print_zsh_flag(const weir_flag_text *flag, const char *spelling) {
    value_kind kind = kind_of(flag);
    printf("        '*%s[", spelling);
    print_quoted(flag->help, "[]:\\");
    putchar(']');
    if (kind != NO_VALUE)
        printf(":%s:", flag->value);
    if (kind == A_CHOICE)
        print_choices("(", flag->value, ")");
    printf("%s' \\\n", kind == A_FILE ? "_files" : kind == A_FOLDER ? "_files -/" : "");
}

void weir_generate_zsh(weir_command_list commands) {
    puts("#compdef weir\n"
         "if ((CURRENT == 2)); then\n"
         "    local -a offers=(");
    WEIR_EACH (const weir_command, command, commands) {
        printf("        '%s:", command->name);
        print_quoted(command->help, "\\");
        puts("'");
    }
    puts("    )\n"
         "    _describe command offers\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    WEIR_EACH (const weir_command, command, commands) {
        printf("%s)\n    _arguments \\\n", command->name);
        weir_flag_text flag;
        for (int32_t at = 0; weir_args_next_flag(command->flags, &at, &flag);) {
            print_zsh_flag(&flag,
                           weir_label_printf("--%s%s", flag.name, flag.value ? "=" : "").chars);
            if (flag.letter)
                print_zsh_flag(&flag, weir_label_printf("-%c", flag.letter).chars);
        }
        puts("        '*:path:_files' ;;");
    }
    puts("esac");
}

static void print_fish_description(const char *help) {
    fputs(" -d '", stdout);
    print_quoted(help, "\\");
    puts("'");
}

static void print_fish_flag(const weir_command *command, const weir_flag_text *flag) {
    value_kind kind = kind_of(flag);
    printf("complete -c weir -n '__fish_seen_subcommand_from %s' -l %s", command->name, flag->name);
    if (flag->letter)
        printf(" -s %c", flag->letter);
    if (kind != NO_VALUE)
        fputs(kind == A_FILE ? " -r" : " -x", stdout);
    if (kind == A_CHOICE)
        print_choices(" -a '", flag->value, "'");
    if (kind == A_FOLDER)
        fputs(" -a '(__fish_complete_directories)'", stdout);
    print_fish_description(flag->help);
}

void weir_generate_fish(weir_command_list commands) {
    puts("complete -c weir -n __fish_use_subcommand -f");
    WEIR_EACH (const weir_command, command, commands) {
        printf("complete -c weir -n __fish_use_subcommand -a %s", command->name);
        print_fish_description(command->help);
        weir_flag_text flag;
        for (int32_t at = 0; weir_args_next_flag(command->flags, &at, &flag);)
            print_fish_flag(command, &flag);
    }
}
