#include "gui/sources.h"

#include <stdlib.h>

#include "core/base/file.h"
#include "viz/type.h"

enum {
    CONTEXT_LINES = 3,
    LONGEST_LINE = 240,
    MOST_BYTES = 8 << 20,
    MOST_FOLDERS = 64,
};

typedef struct {
    const char *named, *folder;
    const char *beside; // the document's path, if the file itself is allowed
    int32_t line, first_line;
    const char *lines[2 * CONTEXT_LINES + 2];
} request;

static bool is_file(const char *path) {
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

// The program may have been built elsewhere, so ever shorter ends of its path are tried. Links and
// ".." are followed first, so that they cannot lead out of the folder.
static char *find_in_folder(const char *folder, const char *named) {
    g_autofree char *root = realpath(folder, NULL);
    const char *end = named;
    for (int tries = 0; root && end && tries < MOST_FOLDERS; tries++) {
        g_autofree char *path = g_build_filename(root, end, NULL);
        g_autofree char *real = realpath(path, NULL);
        size_t length = strlen(root) - g_str_equal(root, "/");
        if (real && strncmp(real, root, length) == 0 && real[length] == '/' &&
            !strstr(real + length, "/.") && is_file(real))
            return g_steal_pointer(&real);
        end = *end ? strchr(end + 1, '/') : NULL;
    }
    return NULL;
}

static char *find(const request *asked) {
    if (asked->beside && is_file(asked->named))
        return g_strdup(asked->named);
    if (asked->beside) {
        g_autofree char *folder = g_path_get_dirname(asked->beside);
        g_autofree char *path = g_build_filename(folder, asked->named, NULL);
        if (!g_path_is_absolute(asked->named) && is_file(path))
            return g_steal_pointer(&path);
    }
    return asked->folder ? find_in_folder(asked->folder, asked->named) : NULL;
}

static weir_error *read_lines(G_GNUC_UNUSED weir_trace *trace, weir_arena *arena, void *question,
                              G_GNUC_UNUSED GCancellable *cancellable) {
    request *asked = question;
    g_autofree char *path = find(asked);
    if (!path)
        return weir_fail(WEIR_IO, "the file was not found");
    weir_bytes bytes;
    WEIR_TRY(weir_file_read_start(arena, path, MOST_BYTES, &bytes));
    const char *at = (const char *)bytes.data, *end = at + bytes.size;
    if (memchr(at, '\0', bytes.size))
        return weir_fail(WEIR_INVALID, "it is not a text file");
    asked->first_line = MAX(asked->line - CONTEXT_LINES, 1);
    int32_t line = 1, count = 0;
    for (; at < end && line - CONTEXT_LINES <= asked->line; line++) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        stop = stop ? stop : end;
        if (line >= asked->first_line)
            WEIR_NEED(asked->lines[count++] =
                          weir_arena_printf(arena, "%.*s", (int)(stop - at), at));
        at = stop + 1;
    }
    return line > asked->line ? NULL
                              : weir_fail(WEIR_INVALID, "the file has no line %d", asked->line);
}

static void on_read(void *asker, void *question, G_GNUC_UNUSED weir_arena *arena,
                    const weir_error *error) {
    weir_sources *sources = asker;
    const request *asked = question;
    if (error) {
        sources->trouble = g_strdup(weir_error_message(error));
    } else {
        sources->first_line = asked->first_line;
        sources->lines = g_new0(char *, WEIR_LENGTH(asked->lines));
        for (int i = 0; asked->lines[i]; i++)
            sources->lines[i] = g_strchomp(weir_printable(asked->lines[i], LONGEST_LINE));
    }
    sources->arrived(sources->owner);
}

static void forget(weir_sources *sources) {
    weir_cancel(&sources->reading);
    g_clear_pointer(&sources->file, g_free);
    g_clear_pointer(&sources->lines, g_strfreev);
    g_clear_pointer(&sources->trouble, g_free);
}

// Copied into the question, since the window may be gone before it is read.
typedef struct {
    request asked;
    char strings[];
} packed_request;

static weir_error *unpack_and_read(weir_trace *trace, weir_arena *arena, void *question,
                                   GCancellable *cancellable) {
    packed_request *packed = question;
    const char *folder = packed->strings + strlen(packed->strings) + 1;
    packed->asked.named = packed->strings;
    packed->asked.folder = *folder ? folder : NULL;
    return read_lines(trace, arena, question, cancellable);
}

bool weir_sources_show(weir_sources *sources, weir_source source) {
    bool allowed = sources->files &&
                   g_ptr_array_find_with_equal_func(sources->files, source.file, g_str_equal, NULL);
    if (!allowed && !sources->folder)
        return false;
    if (weir_same_text(source.file, sources->file) && source.line == sources->line)
        return true;
    forget(sources);
    sources->file = g_strdup(source.file);
    sources->line = source.line;
    weir_document *document = sources->state->document;
    const char *folder = sources->folder ? sources->folder : "";
    size_t size = sizeof(packed_request) + strlen(source.file) + strlen(folder) + 2;
    g_autofree packed_request *question = g_malloc(size);
    question->asked = (request){.beside = allowed ? document->path : NULL, .line = source.line};
    g_stpcpy(g_stpcpy(question->strings, source.file) + 1, folder);
    weir_document_work(document, unpack_and_read, question, size, on_read, sources,
                       &sources->reading);
    return true;
}

void weir_sources_allow_file(weir_sources *sources, const char *file) {
    if (!sources->files)
        sources->files = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(sources->files, g_strdup(file));
    forget(sources);
    sources->arrived(sources->owner);
}

void weir_sources_allow_folder(weir_sources *sources, const char *folder) {
    g_free(sources->folder);
    sources->folder = g_strdup(folder);
    forget(sources);
    sources->arrived(sources->owner);
}

void weir_sources_free(weir_sources *sources) {
    forget(sources);
    g_clear_pointer(&sources->files, g_ptr_array_unref);
    g_clear_pointer(&sources->folder, g_free);
}
