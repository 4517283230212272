// A trace of another program's run.
#include <stdlib.h>

#include "store/collectives.h"
#include "store/reader.h"

bool weir_trace_is_imported(const weir_trace *trace) {
    return trace->imported != NULL;
}

weir_error *weir_trace_of_collectives(weir_arena *arena, const weir_collectives *table,
                                      const weir_findings *warnings, weir_trace **out) {
    weir_collectives *kept = weir_arena_copy(arena, table, 1, sizeof *table);
    weir_trace *trace = kept ? calloc(1, sizeof *trace) : NULL;
    if (!trace) {
        weir_arena_free(arena);
        return weir_out_of_memory();
    }
    kept->imported = true;
    trace->arena = *arena;
    *arena = (weir_arena){0};
    trace->imported = kept;
    trace->contents.status = WEIR_RUN_CLOSED;
    trace->contents.rank_count = table->ranks.count;
    trace->contents.findings = *warnings;
    *out = trace;
    return NULL;
}
