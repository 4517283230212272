#include "cli/generate/generate.h"

static const struct {
    const char *kind;
    void (*print)(weir_command_list commands);
} generators[] = {
    {"man", weir_generate_man},
    {"bash", weir_generate_bash},
    {"zsh", weir_generate_zsh},
    {"fish", weir_generate_fish},
};

int weir_generate(const char *kind, weir_command_list commands) {
    for (int32_t i = 0; i < WEIR_LENGTH(generators); i++) {
        if (weir_same_text(kind, generators[i].kind)) {
            generators[i].print(commands);
            return WEIR_EXIT_GOOD;
        }
    }
    fputs("weir: --generate takes man, bash, zsh or fish\n", stderr);
    return WEIR_EXIT_UNUSABLE;
}
