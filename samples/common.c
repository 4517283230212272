#include "common.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool take_value(const sample_flag *flag, const char *text) {
    if (flag->value) {
        *flag->value = text;
        return true;
    }
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || *end != '\0' || !(number >= 0 && number <= INT32_MAX))
        return false;
    if (flag->amount)
        *flag->amount = number;
    else
        *flag->count = (int32_t)number;
    return flag->amount || *flag->count == number;
}

void sample_parse(int argc, char **argv, const sample_flag *flags) {
    for (int i = 1; i < argc; i++) {
        const sample_flag *flag = flags;
        while (flag->name && strcmp(flag->name, argv[i]) != 0)
            flag++;
        if (flag->name && flag->on) {
            *flag->on = true;
        } else if (!flag->name || i + 1 == argc || !take_value(flag, argv[++i])) {
            fprintf(stderr, "Usage: %s [FLAGS]\n", argv[0]);
            for (flag = flags; flag->name; flag++)
                fprintf(stderr, "  %-20s %s\n", flag->name, flag->help);
            exit(2);
        }
    }
}

weir_error *sample_tensor(weir_context *context, weir_meta meta, const weir_distribution *where,
                          unsigned seed, float scale, weir_tensor **out) {
    float *values = malloc(weir_meta_bytes(&meta));
    if (!values) {
        perror("malloc");
        exit(2);
    }
    for (int64_t i = 0, count = weir_meta_elements(&meta); i < count; i++)
        values[i] = scale * ((float)rand_r(&seed) / (float)RAND_MAX * 2 - 1);
    weir_error *error = where ? weir_tensor_create_global(context, meta, where, values, out)
                              : weir_tensor_create(context, meta, values, out);
    free(values);
    return error;
}

int sample_exit(weir_error *error) {
    int status = !error ? 0 : weir_error_code(error) == WEIR_FINDING ? 1 : 2;
    if (error)
        fprintf(stderr, "error: %s\n", weir_error_message(error));
    weir_error_free(error);
    return status;
}
