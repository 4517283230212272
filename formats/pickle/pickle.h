// Reads Python pickles of plain data, in protocols 2 to 5. Nothing is ever imported or called.
#ifndef WEIR_FORMATS_PICKLE_PICKLE_H
#define WEIR_FORMATS_PICKLE_PICKLE_H

#include "core/base/file.h"

typedef enum {
    WEIR_DATUM_NONE,
    WEIR_DATUM_INT, // or a bool
    WEIR_DATUM_FLOAT,
    WEIR_DATUM_TEXT, // or bytes
    WEIR_DATUM_LIST, // or a tuple or a set
    WEIR_DATUM_DICT, // its items are keys and values in turn
} weir_datum_kind;

typedef struct weir_datum weir_datum;
typedef WEIR_VEC(weir_datum) weir_data;

// Items may be shared, and may even hold themselves: walk them only to a fixed depth.
struct weir_datum {
    weir_datum_kind kind;
    union {
        int64_t number; // one past 64 bits is read as None
        double real;
        const char *text;
        weir_data *items;
    };
};

bool weir_pickle_recognize(weir_bytes start);
// A pickle that names any class or function is refused with WEIR_UNSUPPORTED. If the bytes end
// early, `cut_off` is set and `out` has what came before: the last item at each depth is partial.
WEIR_MUST_USE weir_error *weir_pickle_read(weir_arena *arena, weir_bytes bytes, weir_datum *out,
                                           bool *cut_off);

// None unless it is a dict with that key.
weir_datum weir_datum_get(weir_datum dict, const char *key);
// Empty unless it is of that kind.
weir_data weir_datum_items(weir_datum datum, weir_datum_kind kind);
const char *weir_datum_text(weir_datum datum, const char *otherwise);
// Also reads a number that is written as text.
int64_t weir_datum_int(weir_datum datum, int64_t otherwise);

#endif
