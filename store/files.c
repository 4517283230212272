#include "store/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/rings.h"
#include "store/trace.h"

#define SHARD "-shard"
#define RINGS "-rings"

typedef WEIR_VEC(const char *) suffixes;

weir_error *weir_trace_locate(weir_arena *arena, const char *path, const char **out) {
    char *whole = realpath(path, NULL);
    if (whole) {
        *out = weir_arena_strdup(arena, whole);
    } else {
        const char *folder = weir_path_folder(arena, path);
        WEIR_NEED(folder);
        if (!(whole = realpath(folder, NULL)))
            return weir_fail_errno("cannot find the folder %s", folder);
        *out = weir_arena_printf(arena, "%s/%s", whole[1] ? whole : "", weir_path_name(path));
    }
    free(whole);
    WEIR_NEED(*out);
    return NULL;
}

weir_error *weir_process_files_name(weir_arena *arena, const char *trace, int32_t process,
                                    weir_process_files *out) {
    WEIR_NEED(out->database =
                  process ? weir_arena_printf(arena, "%s" SHARD "%d", trace, process) : trace);
    WEIR_NEED(out->log = weir_arena_printf(arena, "%s-wal", out->database));
    WEIR_NEED(out->log_index = weir_arena_printf(arena, "%s-shm", out->database));
    WEIR_NEED(out->rings = weir_arena_printf(arena, "%s" RINGS, out->database));
    return NULL;
}

bool weir_is_plain_file(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

void weir_process_files_remove(const weir_process_files *files) {
    unlink(files->database);
    unlink(files->log);
    unlink(files->log_index);
    unlink(files->rings);
}

static bool is_side_suffix(const char *suffix) {
    if (strncmp(suffix, SHARD, strlen(SHARD)) == 0) {
        size_t digits = strspn(suffix + strlen(SHARD), "0123456789");
        suffix += digits ? strlen(SHARD) + digits : 0;
        if (!*suffix)
            return true;
    }
    return strcmp(suffix, RINGS) == 0 || strcmp(suffix, "-wal") == 0 ||
           strcmp(suffix, "-shm") == 0 || strcmp(suffix, "-journal") == 0;
}

static weir_error *collect_suffixes(weir_arena *arena, DIR *folder, const char *name,
                                    suffixes *out) {
    size_t length = strlen(name);
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (strncmp(entry->d_name, name, length) != 0 || !is_side_suffix(entry->d_name + length))
            continue;
        const char *suffix = weir_arena_strdup(arena, entry->d_name + length);
        WEIR_NEED(suffix);
        WEIR_PUSH(arena, *out, suffix);
    }
    return NULL;
}

static weir_error *list_side_files(weir_arena *arena, const char *trace, suffixes *out) {
    const char *path = weir_path_folder(arena, trace);
    WEIR_NEED(path);
    DIR *folder = opendir(path);
    if (!folder)
        return weir_fail_errno("cannot list the folder %s", path);
    weir_error *error = collect_suffixes(arena, folder, weir_path_name(trace), out);
    closedir(folder);
    return error;
}

// Goes by the header alone, so that a damaged trace or a newer one is kept too.
static weir_error *require_trace(weir_arena *arena, const char *path) {
    enum {
        APPLICATION_ID_OFFSET = 68,
        NEEDED = APPLICATION_ID_OFFSET + 4
    };
    weir_bytes start = {0};
    if (weir_is_plain_file(path))
        WEIR_TRY(weir_file_read_start(arena, path, NEEDED, &start));
    if (start.size == NEEDED && weir_trace_recognize(start) &&
        memcmp(start.data + APPLICATION_ID_OFFSET, "Weir", 4) == 0)
        return NULL;
    return weir_fail(WEIR_INVALID, "it exists and is not a trace, so it is left alone");
}

// run.weir becomes run.1.weir, or run.2.weir if that is taken.
static weir_error *free_name(weir_arena *arena, const char *trace, const char **out) {
    const char *extension = weir_path_extension(trace);
    int stem = (int)(strlen(trace) - strlen(extension));
    struct stat status;
    int number = 0;
    do
        WEIR_NEED(*out = weir_arena_printf(arena, "%.*s.%d%s", stem, trace, ++number, extension));
    while (lstat(*out, &status) == 0);
    return NULL;
}

weir_error *weir_trace_make_room(weir_arena *arena, const char *trace, const char **moved_to) {
    suffixes side = {0};
    WEIR_TRY(list_side_files(arena, trace, &side));
    WEIR_EACH (const char *, suffix, side) {
        const char *path = weir_arena_printf(arena, "%s%s", trace, *suffix);
        WEIR_NEED(path);
        if (strstr(*suffix, RINGS) && weir_rings_alive(path))
            return weir_fail(WEIR_INVALID, "another run is still writing it");
    }
    struct stat status;
    *moved_to = NULL;
    if (lstat(trace, &status) == 0) {
        WEIR_TRY(require_trace(arena, trace));
        WEIR_TRY(free_name(arena, trace, moved_to));
        if (rename(trace, *moved_to) != 0)
            return weir_fail_errno("cannot move the earlier trace to %s", *moved_to);
    }
    // Side files whose trace was deleted can no longer be read, and would damage the new one.
    WEIR_EACH (const char *, suffix, side) {
        const char *from = weir_arena_printf(arena, "%s%s", trace, *suffix);
        const char *to = weir_arena_printf(arena, "%s%s", *moved_to ? *moved_to : "", *suffix);
        WEIR_NEED(from && to);
        if ((*moved_to ? rename(from, to) : unlink(from)) != 0 && errno != ENOENT)
            return weir_fail_errno("cannot clear away %s", from);
    }
    return NULL;
}
