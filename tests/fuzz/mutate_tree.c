// Changes one value of a JSON text or of a pickle, which is treated as JSON.
#include <json.h>
#include <string.h>

#include "core/base/text.h"
#include "formats/pickle/pickle.h"
#include "tests/fuzz/mutator.h"

#define DEEPEST 12
// Shared items of a pickle are written out each time, up to this many in all.
#define MOST_VALUES 20000

typedef struct {
    json_object *parent, *value;
    const char *key; // NULL in an array
    size_t index;
} place;

typedef WEIR_VEC(place) places;

static weir_error *collect(mutator *self, json_object *parent, places *all) {
    int32_t first = all->count;
    if (json_object_is_type(parent, json_type_object)) {
        json_object_iter entry;
        json_object_object_foreachC(parent, entry)
            WEIR_PUSH(&self->arena, *all, (place){parent, entry.val, entry.key});
    } else if (json_object_is_type(parent, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(parent); i++)
            WEIR_PUSH(&self->arena, *all,
                      (place){parent, json_object_array_get_idx(parent, i), NULL, i});
    }
    for (int32_t i = first, end = all->count; i < end; i++)
        WEIR_TRY(collect(self, all->at[i].value, all));
    return NULL;
}

// Most often a value under the same key.
static json_object *copy_of_peer(mutator *self, places all, const char *key) {
    json_object *peer = NULL, *copy = NULL;
    bool any = one_in(self, 4);
    int32_t seen = 0;
    WEIR_EACH (const place, other, all)
        if ((any || weir_same_text(other->key, key)) && one_in(self, ++seen))
            peer = other->value;
    json_object_deep_copy(peer, &copy, NULL);
    return copy;
}

static weir_error *new_value(mutator *self, places all, place at, json_object **out) {
    json_type type = one_in(self, 4) ? json_type_null : json_object_get_type(at.value);
    const char *text = type == json_type_string ? json_object_get_string(at.value) : "";
    switch (type) {
    case json_type_boolean:
        *out = json_object_new_boolean(!json_object_get_boolean(at.value));
        break;
    case json_type_int:
        *out = json_object_new_int64(mutate_number(self, json_object_get_int64(at.value)));
        break;
    case json_type_double:
        *out = json_object_new_double(mutate_real(self, json_object_get_double(at.value)));
        break;
    case json_type_string:
        WEIR_TRY(mutate_text(self, self->dictionary, &text));
        *out = json_object_new_string(text);
        break;
    default: *out = copy_of_peer(self, all, at.key);
    }
    return NULL;
}

static weir_error *change_tree(mutator *self, json_object *root) {
    places all = {0};
    WEIR_TRY(collect(self, root, &all));
    if (all.count == 0)
        return NULL;
    place at = all.at[pick(self, (size_t)all.count)];
    if (one_in(self, 6)) {
        if (at.key)
            json_object_object_del(at.parent, at.key);
        else
            json_object_array_del_idx(
                at.parent, at.index,
                one_in(self, 2) ? 1 : json_object_array_length(at.parent) - at.index);
        return NULL;
    }
    bool adds = one_in(self, 6);
    const char *key = at.key;
    json_object *value = NULL;
    if (adds && key)
        WEIR_TRY(mutate_text(self, self->dictionary, &key));
    WEIR_TRY(new_value(self, all, at, &value));
    if (key)
        json_object_object_add(at.parent, key, value);
    else
        json_object_array_put_idx(at.parent, adds ? json_object_array_length(at.parent) : at.index,
                                  value);
    return NULL;
}

static void write_json(weir_text *out, json_object *root) {
    weir_text_printf(out, "%s", json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN));
}

// Takes the tree over.
static weir_error *rewrite(mutator *self, json_object *root,
                           void (*write)(weir_text *, json_object *), weir_bytes *bytes) {
    if (!root)
        return mutate_bytes(self, bytes);
    weir_error *error = change_tree(self, root);
    weir_text text = {0};
    write(&text, root);
    json_object_put(root);
    if (!error)
        error = splice(self, bytes, *bytes, (weir_bytes){(uint8_t *)text.chars, text.length});
    weir_text_free(&text);
    return error;
}

weir_error *mutate_json(mutator *self, weir_bytes *bytes) {
    const char *text = weir_arena_printf(&self->arena, "%.*s", (int)bytes->size, bytes->data);
    WEIR_NEED(text);
    return rewrite(self, json_tokener_parse(text), write_json, bytes);
}

static json_object *tree_of(weir_datum datum, int32_t depth, int32_t *budget) {
    if (depth > DEEPEST || --*budget < 0)
        return NULL;
    switch (datum.kind) {
    case WEIR_DATUM_NONE: return NULL;
    case WEIR_DATUM_INT: return json_object_new_int64(datum.number);
    case WEIR_DATUM_FLOAT: return json_object_new_double(datum.real);
    case WEIR_DATUM_TEXT: return json_object_new_string(datum.text);
    default: break;
    }
    bool dict = datum.kind == WEIR_DATUM_DICT;
    json_object *tree = dict ? json_object_new_object() : json_object_new_array();
    for (int32_t i = dict; i<datum.items->count && * budget> 0; i += 1 + dict) {
        json_object *item = tree_of(datum.items->at[i], depth + 1, budget);
        if (dict)
            json_object_object_add(tree, weir_datum_text(datum.items->at[i - 1], ""), item);
        else
            json_object_array_add(tree, item);
    }
    return tree;
}

static void pickle_text(weir_text *out, const char *text) {
    uint32_t length = (uint32_t)strlen(text);
    weir_text_printf(out, "X");
    weir_text_append(out, (const char *)&length, sizeof length);
    weir_text_append(out, text, length);
}

static void pickle_value(weir_text *out, json_object *value) {
    int64_t number = json_object_get_int64(value);
    double real = json_object_get_double(value);
    json_object_iter entry;
    switch (json_object_get_type(value)) {
    case json_type_null: weir_text_printf(out, "N"); return;
    case json_type_string: pickle_text(out, json_object_get_string(value)); return;
    case json_type_array:
        weir_text_printf(out, "](");
        for (size_t i = 0; i < json_object_array_length(value); i++)
            pickle_value(out, json_object_array_get_idx(value, i));
        weir_text_printf(out, "e");
        return;
    case json_type_object:
        weir_text_printf(out, "}(");
        json_object_object_foreachC(value, entry) {
            pickle_text(out, entry.key);
            pickle_value(out, entry.val);
        }
        weir_text_printf(out, "u");
        return;
    case json_type_double:
        memcpy(&number, &real, sizeof real);
        number = (int64_t)__builtin_bswap64((uint64_t)number);
        weir_text_printf(out, "G");
        break;
    default: weir_text_printf(out, "\x8a\x08");
    }
    weir_text_append(out, (const char *)&number, sizeof number);
}

static void write_pickle(weir_text *out, json_object *root) {
    weir_text_printf(out, "\x80\x02");
    pickle_value(out, root);
    weir_text_printf(out, ".");
}

weir_error *mutate_pickle(mutator *self, weir_bytes *bytes) {
    weir_datum datum = {0};
    bool cut_off;
    int32_t budget = MOST_VALUES;
    weir_error *error = weir_pickle_read(&self->arena, *bytes, &datum, &cut_off);
    json_object *root = error ? NULL : tree_of(datum, 0, &budget);
    weir_error_free(error);
    return rewrite(self, root, write_pickle, bytes);
}
