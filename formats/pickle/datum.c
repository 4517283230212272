#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/pickle/pickle.h"

weir_data weir_datum_items(weir_datum datum, weir_datum_kind kind) {
    return datum.kind == kind ? *datum.items : (weir_data){0};
}

weir_datum weir_datum_get(weir_datum dict, const char *key) {
    weir_data items = weir_datum_items(dict, WEIR_DATUM_DICT);
    for (int32_t i = 0; i + 1 < items.count; i += 2)
        if (items.at[i].kind == WEIR_DATUM_TEXT && items.at[i].text[0] == key[0] &&
            (!key[0] || items.at[i].text[1] == key[1]) && strcmp(items.at[i].text, key) == 0)
            return items.at[i + 1];
    return (weir_datum){WEIR_DATUM_NONE};
}

const char *weir_datum_text(weir_datum datum, const char *otherwise) {
    return datum.kind == WEIR_DATUM_TEXT ? datum.text : otherwise;
}

int64_t weir_datum_int(weir_datum datum, int64_t otherwise) {
    if (datum.kind != WEIR_DATUM_TEXT)
        return datum.kind == WEIR_DATUM_INT ? datum.number : otherwise;
    char *end;
    errno = 0;
    int64_t number = strtoll(datum.text, &end, 10);
    return errno || end == datum.text || *end ? otherwise : number;
}
