#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"

static weir_error *read_open_file(weir_arena *arena, int file, const char *path, size_t limit,
                                  weir_bytes *out) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return weir_fail_errno("cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return weir_fail(WEIR_IO, "cannot read %s: it is %s", path,
                         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    size_t size = (size_t)status.st_size < limit ? (size_t)status.st_size : limit;
    uint8_t *data = NULL;
    WEIR_ALLOC(arena, data, size + 1);
    size_t filled = 0;
    while (filled < size) {
        ssize_t got = read(file, data + filled, size - filled);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return weir_fail_errno("cannot read %s", path);
        filled += got < 0 ? 0 : (size_t)got;
    }
    *out = (weir_bytes){data, filled};
    return NULL;
}

weir_error *weir_file_read_start(weir_arena *arena, const char *path, size_t limit,
                                 weir_bytes *out) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return weir_fail_errno("cannot read %s", path);
    weir_error *error = read_open_file(arena, file, path, limit, out);
    close(file);
    return error;
}

weir_error *weir_file_read(weir_arena *arena, const char *path, weir_bytes *out) {
    return weir_file_read_start(arena, path, SIZE_MAX, out);
}

// Closes the descriptor, which is negative if it could not be opened.
static weir_error *fill_and_close(const char *path, int descriptor, weir_file_filler *fill,
                                  void *data) {
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file) {
        weir_error *error = weir_fail_errno("cannot write %s", path);
        if (descriptor >= 0)
            close(descriptor);
        return error;
    }
    weir_error *error = weir_wrap(fill(file, data), "cannot write %s", path);
    if (!error &&
        (ferror(file) || fflush(file) != 0 || (fsync(descriptor) != 0 && errno != EINVAL)))
        error = weir_fail_errno("cannot write %s", path);
    if (fclose(file) != 0 && !error)
        error = weir_fail_errno("cannot write %s", path);
    return error;
}

static weir_error *replace(weir_arena *arena, const char *path, const char *target,
                           weir_file_filler *fill, void *data) {
    const char *folder = weir_path_folder(arena, target);
    WEIR_NEED(folder);
    const char *draft =
        weir_arena_printf(arena, "%s/.weir-%d-%" PRIx64, folder, gettid(), (uint64_t)weir_now());
    WEIR_NEED(draft);
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    weir_error *error = fill_and_close(path, file, fill, data);
    if (!error && rename(draft, target) != 0)
        error = weir_fail_errno("cannot write %s", path);
    if (error && file >= 0)
        unlink(draft);
    return error;
}

weir_error *weir_file_stream(const char *path, weir_file_filler *fill, void *data) {
    // A device or a pipe, such as /dev/stdout, is written to and not replaced.
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fill_and_close(path, open(path, O_WRONLY | O_CLOEXEC), fill, data);
    weir_arena arena = {0};
    char *behind_links = realpath(path, NULL);
    weir_error *error = replace(&arena, path, behind_links ? behind_links : path, fill, data);
    free(behind_links);
    weir_arena_free(&arena);
    return error;
}

typedef struct {
    const weir_bytes *parts;
    size_t count;
} part_list;

static weir_error *write_parts(FILE *file, void *data) {
    const part_list *list = data;
    for (size_t i = 0; i < list->count && !ferror(file); i++)
        if (list->parts[i].size > 0)
            fwrite(list->parts[i].data, 1, list->parts[i].size, file);
    return NULL;
}

weir_error *weir_file_write(const char *path, const weir_bytes *parts, size_t count) {
    return weir_file_stream(path, write_parts, &(part_list){parts, count});
}

bool weir_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

weir_error *weir_make_folder(const char *path) {
    char *prefix = strdup(path);
    WEIR_NEED(prefix);
    for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(prefix, 0777); // a failure here shows in the last one
        *slash = '/';
    }
    free(prefix);
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && weir_is_folder(path)))
        return NULL;
    return weir_fail_errno("cannot make the folder %s", path);
}

const char *weir_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *weir_path_extension(const char *path) {
    const char *name = weir_path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

char *weir_path_with_extension(weir_arena *arena, const char *path, const char *extension) {
    return weir_arena_printf(arena, "%.*s%s", (int)(weir_path_extension(path) - path), path,
                             extension);
}

char *weir_path_folder(weir_arena *arena, const char *path) {
    int length = (int)(weir_path_name(path) - path);
    if (length == 0)
        return weir_arena_strdup(arena, ".");
    return weir_arena_printf(arena, "%.*s", length > 1 ? length - 1 : 1, path);
}
