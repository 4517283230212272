#include "tests/fuzz/input.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "tests/fuzz/rings.h"

#define OPENING "\n==weir "
#define CLOSING "==\n"
#define LONGEST_NAME 40
#define MOST_FILES 64

static bool fits_name(uint8_t c) {
    return c && strchr("abcdefghijklmnopqrstuvwxyz0123456789._-", c);
}

// Where the next line that names a file begins, or NULL.
static const uint8_t *find_heading(const uint8_t *at, const uint8_t *end, int *name_length) {
    for (; (at = memmem(at, (size_t)(end - at), OPENING, strlen(OPENING))); at++) {
        const uint8_t *name = at + strlen(OPENING), *after = name;
        while (after < end && after - name < LONGEST_NAME && fits_name(*after))
            after++;
        *name_length = (int)(after - name);
        if (after > name && *name != '.' && (size_t)(end - after) >= strlen(CLOSING) &&
            memcmp(after, CLOSING, strlen(CLOSING)) == 0)
            return at;
    }
    return NULL;
}

weir_error *input_split(weir_arena *arena, weir_bytes input, input_files *out) {
    const uint8_t *at = input.data, *end = at + input.size;
    *out = (input_files){0};
    for (const char *name = "input"; out->count < MOST_FILES;) {
        int length = 0;
        const uint8_t *heading = find_heading(at, end, &length);
        if (heading != input.data)
            WEIR_PUSH(arena, *out,
                      (input_file){name, {at, (size_t)((heading ? heading : end) - at)}});
        if (!heading)
            break;
        at = heading + strlen(OPENING);
        WEIR_NEED(name = weir_arena_printf(arena, "%.*s", length, (const char *)at));
        at += length + strlen(CLOSING);
    }
    return NULL;
}

weir_error *input_join(weir_arena *arena, input_files files, weir_bytes *out) {
    weir_text text = {0};
    WEIR_EACH (const input_file, file, files) {
        if (file != files.at || strcmp(file->name, "input") != 0)
            weir_text_printf(&text, OPENING "%s" CLOSING, file->name);
        weir_text_append(&text, (const char *)file->bytes.data, file->bytes.size);
    }
    out->size = text.length;
    out->data = weir_arena_copy(arena, text.chars, text.length, 1);
    bool failed = text.failed || !out->data;
    weir_text_free(&text);
    return failed ? weir_out_of_memory() : NULL;
}

static weir_error *empty_working_folder(void) {
    DIR *folder = opendir(".");
    if (!folder)
        return weir_fail_errno("cannot list the working folder");
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlink(entry->d_name);
    closedir(folder);
    return NULL;
}

weir_error *input_unpack(input_files files) {
    WEIR_TRY(empty_working_folder());
    WEIR_EACH (const input_file, file, files) {
        bool rings = is_rings_name(file->name);
        int descriptor = open(file->name, O_WRONLY | O_CREAT | (rings ? 0 : O_TRUNC), 0666);
        bool written =
            descriptor >= 0 && (rings ? add_to_rings(descriptor, file->bytes)
                                      : write(descriptor, file->bytes.data, file->bytes.size) >= 0);
        weir_error *error = written ? NULL : weir_fail_errno("cannot write %s", file->name);
        if (descriptor >= 0)
            close(descriptor);
        WEIR_TRY(error);
    }
    return NULL;
}
