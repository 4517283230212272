#include "formats/npy/npy.h"

#include "core/job/element.h"
#include "core/job/meta.h"
#include "formats/npy/header.h"

// Where Fortran order keeps the element that row-major order has at `index`.
static int64_t fortran_position(const weir_meta *meta, int64_t index) {
    int64_t position = 0;
    for (int32_t axis = meta->ndim - 1; axis >= 0; axis--) {
        position = position * meta->dims[axis] + index % meta->dims[axis];
        index /= meta->dims[axis];
    }
    return position;
}

static void make_native(const weir_npy_header *header, const uint8_t *from, uint8_t *to) {
    size_t size = weir_dtype_size(header->meta.dtype);
    int64_t count = weir_meta_elements(&header->meta);
    for (int64_t i = 0; i < count; i++) {
        int64_t position = header->fortran_order ? fortran_position(&header->meta, i) : i;
        const uint8_t *element = from + (size_t)position * size;
        for (size_t byte = 0; byte < size; byte++)
            *to++ = element[header->swapped ? size - 1 - byte : byte];
    }
}

static weir_error *decode(weir_arena *arena, weir_bytes file, weir_array *out) {
    weir_npy_header header;
    WEIR_TRY(weir_npy_parse_header(file, &header));
    size_t needed = weir_meta_bytes(&header.meta), present = file.size - header.size;
    if (needed != present)
        return weir_fail(WEIR_BAD_FILE, "its header says %s, which is %zu bytes, but %zu follow",
                         weir_meta_label(&header.meta).chars, needed, present);
    *out = (weir_array){.meta = header.meta, .data = file.data + header.size};
    if (!header.swapped && !header.fortran_order)
        return NULL;
    uint8_t *native = NULL;
    WEIR_ALLOC(arena, native, needed);
    make_native(&header, out->data, native);
    out->data = native;
    return NULL;
}

weir_error *weir_npy_read(weir_arena *arena, const char *path, weir_array *out) {
    weir_bytes file;
    WEIR_TRY(weir_file_read(arena, path, &file));
    return weir_wrap(decode(arena, file, out), "%s", path);
}

static weir_error *write_array(weir_arena *scratch, const char *path, weir_array array) {
    WEIR_TRY(weir_wrap(weir_meta_check(&array.meta), "cannot write %s", path));
    if (array.meta.dtype == WEIR_BF16) {
        int64_t count = weir_meta_elements(&array.meta);
        float *wide = NULL;
        WEIR_ALLOC(scratch, wide, count);
        for (int64_t i = 0; i < count; i++)
            wide[i] = (float)weir_load_real(WEIR_BF16, array.data, i);
        array.meta.dtype = WEIR_F32;
        array.data = wide;
    }
    weir_bytes parts[2] = {{0}, {array.data, weir_meta_bytes(&array.meta)}};
    WEIR_TRY(weir_npy_print_header(scratch, &array.meta, &parts[0]));
    return weir_file_write(path, parts, 2);
}

weir_error *weir_npy_write(const char *path, const weir_array *array) {
    weir_arena scratch = {0};
    weir_error *error = write_array(&scratch, path, *array);
    weir_arena_free(&scratch);
    return error;
}
