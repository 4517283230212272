// The choice of what a trace holds of each tensor.
#include <inttypes.h>
#include <string.h>

#include "api/handles.h"

static const char *const names[] = {"meta", "stats", "values"};

weir_error *weir_record_level_from(const char *name, weir_record_level *out) {
    for (*out = WEIR_RECORD_METAS; *out <= WEIR_RECORD_VALUES; ++*out)
        if (strcmp(name, names[*out]) == 0)
            return NULL;
    return weir_fail(WEIR_INVALID, "Weir records meta, stats or values, not \"%s\"", name);
}

static weir_error *compare_choices(weir_rank *rank, const weir_bytes *offers, void *data) {
    (void)data;
    for (int32_t i = 1; i < rank->count; i++)
        if (strcmp((const char *)offers[i].data, (const char *)offers[0].data) != 0)
            return weir_fail(WEIR_INVALID,
                             "rank 0 records %s and rank %d %s; pass WEIR_RECORD and "
                             "WEIR_SNAPSHOT_EVERY to every process, as with mpirun -x",
                             (const char *)offers[0].data, i, (const char *)offers[i].data);
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, (weir_bytes){0}));
    return NULL;
}

weir_error *weir_start_recording(weir_context *context) {
    weir_rank *rank = context->rank;
    const weir_recording *recording = &context->recording;
    weir_label choice = weir_label_printf("%s", names[recording->level]);
    if (recording->level == WEIR_RECORD_VALUES)
        choice = weir_label_printf("values with a snapshot every %" PRId64 " calls",
                                   recording->snapshot_every);
    if (rank->sink && rank->comm->own_process)
        WEIR_TRY(
            weir_rank_confer(rank, "starting up",
                             (weir_bytes){(const uint8_t *)choice.chars, strlen(choice.chars) + 1},
                             compare_choices, NULL, NULL));
    if (rank->sink && rank->id == 0 && recording->level != WEIR_RECORD_METAS)
        rank->sink->note(rank->sink, "record", names[recording->level]);
    return NULL;
}
