#include "api/scratch_trace.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/file.h"

weir_error *weir_scratch_trace_create(weir_arena *arena, const char **path) {
    const char *parent = secure_getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *folder = weir_arena_printf(arena, "%s/weir-XXXXXX", parent);
    WEIR_NEED(folder);
    if (!mkdtemp(folder))
        return weir_fail_errno("cannot make a folder for the trace in %s", parent);
    if ((*path = weir_arena_printf(arena, "%s/run.weir", folder)))
        return NULL;
    rmdir(folder);
    return weir_out_of_memory();
}

void weir_scratch_trace_remove(const char *path) {
    weir_arena arena = {0};
    const char *folder = path ? weir_path_folder(&arena, path) : NULL;
    DIR *listing = folder ? opendir(folder) : NULL;
    if (listing) {
        for (const struct dirent *entry; (entry = readdir(listing));)
            unlinkat(dirfd(listing), entry->d_name, 0);
        closedir(listing);
        rmdir(folder);
    }
    weir_arena_free(&arena);
}
