#include "cli/outputs.h"

#include <ctype.h>
#include <string.h>

#include "core/base/map.h"
#include "formats/npy/npy.h"

#define LONGEST_NAME 200

// Keeps letters, digits and a few signs, and numbers the names that then collide.
static weir_error *file_name(weir_arena *arena, weir_map *taken, const char *name,
                             const char **out) {
    char *safe = weir_arena_printf(arena, "%.*s", LONGEST_NAME, name);
    WEIR_NEED(safe);
    for (char *next = safe; *next; next++) {
        unsigned char byte = (unsigned char)*next;
        if (!(isalnum(byte) || byte >= 0x80 || (next > safe && strchr("._-", byte))))
            *next = '_';
    }
    *out = safe;
    for (int32_t suffix = 2; weir_map_get(taken, *out) != WEIR_NONE; suffix++)
        WEIR_NEED(*out = weir_arena_printf(arena, "%s_%d", safe, suffix));
    return weir_map_put(arena, taken, *out, 0);
}

static weir_error *write_all(weir_arena *arena, bool writes, const weir_graph *graph,
                             weir_tensor *const *outputs, const char *folder) {
    weir_map taken = {0};
    for (int32_t i = 0; i < weir_graph_output_count(graph); i++) {
        weir_meta meta = weir_tensor_meta(outputs[i]);
        void *data = NULL;
        if (writes)
            WEIR_NEED(data = weir_arena_alloc(arena, 1, weir_meta_bytes(&meta)));
        WEIR_TRY(weir_tensor_gather(outputs[i], data, weir_meta_bytes(&meta)));
        if (!writes)
            continue;
        const char *name = NULL, *path = NULL;
        WEIR_TRY(file_name(arena, &taken, weir_graph_output_name(graph, i), &name));
        WEIR_NEED(path = weir_arena_printf(arena, "%s/%s.npy", folder, name));
        WEIR_TRY(weir_npy_write(path, &(weir_array){name, meta, data}));
    }
    return NULL;
}

weir_error *weir_write_outputs(weir_context *context, const weir_graph *graph,
                               weir_tensor *const *outputs, const char *folder) {
    weir_arena arena = {0};
    weir_error *error = write_all(&arena, weir_context_rank(context) == 0, graph, outputs, folder);
    weir_arena_free(&arena);
    return error;
}
