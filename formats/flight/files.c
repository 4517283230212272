// Finds the dumps among a folder's files. A dump does not hold its rank: that is the last run of
// digits in its name.
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/document.h"
#include "core/base/limits.h"
#include "formats/flight/flight.h"
#include "formats/flight/reader.h"

#define DIGITS "0123456789"

typedef struct {
    const char *path;
    const char *prefix; // of its name
    const char *family; // its path without the rank
    int64_t rank;
    bool is_dump, is_pickle;
} candidate;

typedef struct {
    weir_arena *arena;
    const char *only; // a family, or NULL for all
    WEIR_VEC(candidate) candidates;
    WEIR_VEC(const char *) folders;
    weir_map families; // those in which a dump was seen
} finder;

static bool holds(weir_bytes bytes, const char *word) {
    return memmem(bytes.data, bytes.size, word, strlen(word)) != NULL;
}

static bool is_dump(weir_bytes start) {
    size_t at = 0;
    while (at < start.size && start.data[at] && strchr(" \t\r\n", start.data[at]))
        at++;
    return (weir_pickle_recognize(start) || (at < start.size && start.data[at] == '{')) &&
           (holds(start, "pg_config") || holds(start, "profiling_name"));
}

bool weir_flight_recognize(weir_bytes start) {
    return weir_pickle_recognize(start) || is_dump(start);
}

// The rank is -1 if the name has no digit.
static weir_error *name_candidate(weir_arena *arena, const char *folder, const char *name,
                                  candidate *out) {
    int end = (int)strlen(name);
    while (end > 0 && !strchr(DIGITS, name[end - 1]))
        end--;
    int start = end;
    while (start > 0 && strchr(DIGITS, name[start - 1]))
        start--;
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    *out = (candidate){weir_arena_printf(arena, "%s%s%s", folder, slash, name),
                       weir_arena_printf(arena, "%.*s", start, name),
                       weir_arena_printf(arena, "%s/%.*s/%s", folder, start, name, name + end),
                       end > 0 ? strtoll(name + start, NULL, 10) : -1};
    WEIR_NEED(out->path && out->prefix && out->family);
    return NULL;
}

// A file that cannot be read is no dump, unless its family says so later.
static void sniff(candidate *file) {
    weir_arena arena = {0};
    weir_bytes start;
    weir_error *error = weir_document_sniff(&arena, file->path, &start);
    file->is_dump = !error && is_dump(start);
    file->is_pickle = !error && weir_pickle_recognize(start);
    weir_error_free(error);
    weir_arena_free(&arena);
}

static weir_error *consider(finder *self, const char *folder, const char *name) {
    candidate file;
    struct stat status;
    WEIR_TRY(name_candidate(self->arena, folder, name, &file));
    if (stat(file.path, &status) != 0)
        return NULL;
    if (S_ISDIR(status.st_mode) && *name != '.')
        WEIR_PUSH(self->arena, self->folders, file.path);
    if (!S_ISREG(status.st_mode) || file.rank < 0 ||
        (self->only && strcmp(file.family, self->only) != 0))
        return NULL;
    sniff(&file);
    WEIR_PUSH(self->arena, self->candidates, file);
    return file.is_dump || self->only ? weir_map_put(self->arena, &self->families, file.family, 0)
                                      : NULL;
}

static weir_error *scan(finder *self, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return weir_fail_errno("cannot list %s", folder);
    weir_error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(listing));)
        error = consider(self, folder, entry->d_name);
    closedir(listing);
    return error;
}

// The best of a rank comes first: a pickle has stack frames, and a copy has the longer name.
static int compare_candidates(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    int order = x->is_dump != y->is_dump ? y->is_dump - x->is_dump : y->is_pickle - x->is_pickle;
    order = order ? order : (int)strlen(x->path) - (int)strlen(y->path);
    return order ? order : strcmp(x->path, y->path);
}

static bool is_copy(const candidate *file, const candidate *of) {
    size_t length = (size_t)(weir_path_name(of->path) - of->path) + strlen(of->prefix);
    return strcmp(file->prefix, of->prefix) == 0 && strncmp(file->path, of->path, length) == 0;
}

static weir_error *choose(finder *self, weir_dump_files *out) {
    if (self->candidates.count)
        qsort(self->candidates.at, (size_t)self->candidates.count, sizeof(candidate),
              compare_candidates);
    const candidate *last = NULL;
    WEIR_EACH (const candidate, file, self->candidates) {
        if (weir_map_get(&self->families, file->family) == WEIR_NONE)
            continue;
        if (file->rank >= WEIR_MAX_RANKS)
            return weir_fail(WEIR_LIMIT,
                             "the name %s must end with the dump's rank, and ranks are below %d",
                             file->path, WEIR_MAX_RANKS);
        if (last && last->rank == file->rank) {
            if (file->is_dump && file->is_pickle == last->is_pickle && !is_copy(file, last))
                return weir_fail(WEIR_INVALID,
                                 "%s and %s are both dumps of rank %d; name one of them, and the "
                                 "files with its prefix are read",
                                 last->path, file->path, (int)file->rank);
            continue;
        }
        last = file;
        WEIR_PUSH(self->arena, *out, (weir_dump_file){file->path, (int32_t)file->rank});
    }
    return NULL;
}

static weir_error *scan_siblings(finder *self, const char *path) {
    const char *folder = weir_path_folder(self->arena, path);
    WEIR_NEED(folder);
    candidate given;
    WEIR_TRY(name_candidate(self->arena, folder, weir_path_name(path), &given));
    if (given.rank < 0)
        return weir_fail(
            WEIR_BAD_FILE,
            "%s is a pickle or JSON, but a Flight Recorder dump has its rank in its name", path);
    self->only = given.family;
    return scan(self, folder);
}

// Dumps that were collected from several hosts may each be in a folder of their own.
static weir_error *scan_folder(finder *self, const char *path) {
    WEIR_TRY(scan(self, path));
    int32_t folders = self->families.count ? 0 : self->folders.count;
    for (int32_t i = 0; i < folders; i++)
        weir_error_free(scan(self, self->folders.at[i]));
    if (self->families.count > 0)
        return NULL;
    // Reading the pickles will say why they are no dumps.
    WEIR_EACH (const candidate, file, self->candidates)
        if (file->is_pickle && file->rank == 0)
            WEIR_TRY(weir_map_put(self->arena, &self->families, file->family, 0));
    return NULL;
}

weir_error *weir_dump_files_find(weir_arena *arena, const char *path, weir_dump_files *out) {
    *out = (weir_dump_files){0};
    finder self = {arena};
    WEIR_TRY(weir_is_folder(path) ? scan_folder(&self, path) : scan_siblings(&self, path));
    WEIR_TRY(choose(&self, out));
    return out->count ? NULL
                      : weir_fail(WEIR_BAD_FILE,
                                  "%s is a folder with no Flight Recorder dumps, which are pickles "
                                  "or JSON with the rank in their names",
                                  path);
}
