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

// Leaves the reason for a failure in errno.
static bool write_and_close(int file, const weir_bytes *parts, size_t count) {
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        for (size_t done = 0; good && done < parts[i].size;) {
            ssize_t wrote = write(file, parts[i].data + done, parts[i].size - done);
            good = wrote >= 0 || errno == EINTR;
            done += wrote < 0 ? 0 : (size_t)wrote;
        }
    good = good && (fsync(file) == 0 || errno == EINVAL);
    int reason = errno;
    if (close(file) != 0)
        return false;
    errno = reason;
    return good;
}

static weir_error *replace(weir_arena *arena, const char *path, const char *target,
                           const weir_bytes *parts, size_t count) {
    const char *folder = weir_path_folder(arena, target);
    WEIR_NEED(folder);
    const char *draft =
        weir_arena_printf(arena, "%s/.weir-%d-%" PRIx64, folder, gettid(), (uint64_t)weir_now());
    WEIR_NEED(draft);
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return weir_fail_errno("cannot write %s", path);
    if (write_and_close(file, parts, count) && rename(draft, target) == 0)
        return NULL;
    weir_error *error = weir_fail_errno("cannot write %s", path);
    unlink(draft);
    return error;
}

weir_error *weir_file_write(const char *path, const weir_bytes *parts, size_t count) {
    // A device or a pipe, such as /dev/stdout, is written to and not replaced.
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        int file = open(path, O_WRONLY | O_CLOEXEC);
        if (file < 0 || !write_and_close(file, parts, count))
            return weir_fail_errno("cannot write %s", path);
        return NULL;
    }
    weir_arena arena = {0};
    char *behind_links = realpath(path, NULL);
    weir_error *error = replace(&arena, path, behind_links ? behind_links : path, parts, count);
    free(behind_links);
    weir_arena_free(&arena);
    return error;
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
