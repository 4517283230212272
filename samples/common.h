// What the samples share: reading flags, making up weights, and ending with a status.
#ifndef WEIR_SAMPLES_COMMON_H
#define WEIR_SAMPLES_COMMON_H

#include <weir/weir.h>

// A flag sets `on`, or takes the next argument as whichever of the others is not NULL.
typedef struct {
    const char *name;
    const char *help;
    bool *on;
    const char **value;
    int32_t *count; // from 0 up
    double *amount; // likewise
} sample_flag;

// The list ends with an entry that has no name. On wrong usage it prints the flags and exits.
void sample_parse(int argc, char **argv, const sample_flag *flags);

// Seeded values of about `scale`. The tensor is local if `where` is NULL.
weir_error *sample_tensor(weir_context *context, weir_meta meta, const weir_distribution *where,
                          unsigned seed, float scale, weir_tensor **out);

// Prints the error, frees it, and gives the exit status.
int sample_exit(weir_error *error);

#endif
