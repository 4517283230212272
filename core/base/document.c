#include "core/base/document.h"

#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/limits.h"
#include "core/base/text.h"

#define SNIFFED_BYTES 65536

typedef struct {
    const char *mark;
    size_t mark_bytes;
    const char *name; // iconv's; NULL for UTF-8
} encoding;

static const encoding *encoding_of(weir_bytes bytes) {
    static const encoding known[] = {
        {"\xef\xbb\xbf", 3}, {"\xff\xfe", 2, "UTF-16LE"}, {"\xfe\xff", 2, "UTF-16BE"}, {"", 0}};
    const encoding *found = known;
    while (bytes.size < found->mark_bytes ||
           memcmp(bytes.data, found->mark, found->mark_bytes) != 0)
        found++;
    return found;
}

int64_t weir_document_line(weir_bytes text, size_t offset) {
    int64_t line = 1;
    for (size_t i = 0; i < offset && i < text.size; i++)
        line += text.data[i] == '\n' ||
                (text.data[i] == '\r' && (i + 1 == text.size || text.data[i + 1] != '\n'));
    return line;
}

// Unless the text is `whole`, what cannot be converted just ends it.
static weir_error *decode(weir_arena *arena, bool whole, weir_bytes *text) {
    const encoding *from = encoding_of(*text);
    *text = (weir_bytes){text->data + from->mark_bytes, text->size - from->mark_bytes};
    if (!from->name)
        return NULL;
    size_t left = text->size, room = left / 2 * 3;
    char *start, *in = (char *)text->data;
    WEIR_ALLOC(arena, start, room + 1);
    iconv_t converter = iconv_open("UTF-8", from->name);
    if ((intptr_t)converter == -1)
        return weir_fail_errno("cannot convert it from %s", from->name);
    char *end = start;
    iconv(converter, &in, &left, &end, &room);
    iconv_close(converter);
    *text = (weir_bytes){(const uint8_t *)start, (size_t)(end - start)};
    if (left == 0 || !whole)
        return NULL;
    return weir_fail(WEIR_BAD_FILE, "line %" PRId64 ": it begins as %s, but is not valid there",
                     weir_document_line(*text, text->size), from->name);
}

weir_error *weir_document_read(weir_arena *arena, const char *path, weir_bytes *out) {
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > WEIR_MAX_MESSAGE_BYTES)
        return weir_fail(WEIR_LIMIT, "%s has %s, and a file of its kind is limited to 2 GiB", path,
                         weir_bytes_label(status.st_size).chars);
    WEIR_TRY(weir_file_read_start(arena, path, WEIR_MAX_MESSAGE_BYTES, out));
    return weir_wrap(decode(arena, true, out), "%s", path);
}

weir_error *weir_document_sniff(weir_arena *arena, const char *path, weir_bytes *out) {
    WEIR_TRY(weir_file_read_start(arena, path, SNIFFED_BYTES, out));
    return weir_wrap(decode(arena, false, out), "%s", path);
}
