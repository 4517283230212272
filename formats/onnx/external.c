// A model names the file that holds its weights, and must not be able to name just any file.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/onnx/importer.h"

const char *weir_onnx_entry(Onnx__Entry *const *entries, size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(entries[i]->key, key) == 0)
            return entries[i]->value;
    return NULL;
}

// Leaves `out` alone if the key is absent.
static weir_error *read_number(const Onnx__Tensor *stored, const char *key, int64_t *out) {
    const char *text = weir_onnx_entry(stored->external_data, stored->n_external_data, key);
    if (!text)
        return NULL;
    char *end = NULL;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end != '\0' || *out < 0)
        return weir_fail(WEIR_BAD_FILE, "its %s `%s` is not a number of bytes", key, text);
    return NULL;
}

// The part of `resolved`, which has no links in it, from the slash after the folder; or NULL.
static const char *path_within(const char *resolved, const char *folder) {
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return NULL;
    size_t length = strcmp(real, "/") == 0 ? 0 : strlen(real);
    return strncmp(resolved, real, length) == 0 && resolved[length] == '/' ? resolved + length
                                                                           : NULL;
}

static weir_error *locate(weir_onnx_importer *im, const char *location, char *resolved) {
    const char *folder = weir_path_folder(im->scratch, im->path);
    WEIR_NEED(folder);
    const char *path = weir_arena_printf(im->scratch, "%s/%s", folder, location);
    WEIR_NEED(path);
    if (location[0] != '/' && !realpath(path, resolved))
        return weir_fail_errno("cannot read its data file %s", path);
    const char *within = location[0] == '/' ? NULL : path_within(resolved, folder);
    if (!within)
        return weir_fail(WEIR_BAD_FILE, "its data file `%s` lies outside the model's folder",
                         location);
    // The model's folder may be the user's home.
    if (strstr(within, "/."))
        return weir_fail(WEIR_BAD_FILE, "its data file `%s` is hidden, or in a hidden folder",
                         location);
    return NULL;
}

static weir_error *read_range(weir_arena *arena, int file, const char *location, int64_t offset,
                              size_t size, const void **out) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return weir_fail_errno("cannot read %s", location);
    if (!S_ISREG(status.st_mode))
        return weir_fail(WEIR_BAD_FILE, "its data file `%s` is not a regular file", location);
    if (offset > status.st_size || size > (size_t)(status.st_size - offset))
        return weir_fail(WEIR_BAD_FILE,
                         "it needs %zu bytes at offset %" PRId64 " of %s, which has only %" PRId64,
                         size, offset, location, (int64_t)status.st_size);
    uint8_t *data = NULL;
    WEIR_ALLOC(arena, data, size);
    for (size_t filled = 0; filled < size;) {
        ssize_t got = pread(file, data + filled, size - filled, offset + (off_t)filled);
        if (got == 0)
            return weir_fail(WEIR_IO, "%s shrank while it was being read", location);
        if (got < 0 && errno != EINTR)
            return weir_fail_errno("cannot read %s", location);
        filled += got < 0 ? 0 : (size_t)got;
    }
    *out = data;
    return NULL;
}

weir_error *weir_onnx_read_external(weir_onnx_importer *im, const Onnx__Tensor *stored, size_t size,
                                    const void **out) {
    const char *location =
        weir_onnx_entry(stored->external_data, stored->n_external_data, "location");
    if (!location || !location[0])
        return weir_fail(WEIR_BAD_FILE, "its data is external, but no file is named");
    int64_t offset = 0, length = (int64_t)size;
    WEIR_TRY(read_number(stored, "offset", &offset));
    WEIR_TRY(read_number(stored, "length", &length));
    if (length != (int64_t)size)
        return weir_fail(WEIR_BAD_FILE, "its shape needs %zu bytes, but its length is %" PRId64,
                         size, length);
    char resolved[PATH_MAX];
    WEIR_TRY(locate(im, location, resolved));
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    int file = open(resolved, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (file < 0)
        return weir_fail_errno("cannot read its data file %s", resolved);
    weir_error *error = read_range(im->kept, file, location, offset, size, out);
    close(file);
    return error;
}
