// Changes one field of a protobuf message, of any schema, in text or binary.
#include <string.h>

#include "core/proto/fields.h"
#include "core/proto/weir.pb-c.h"
#include "formats/oneflow/reader.h"
#include "formats/onnx/onnx.pb-c.h"
#include "tests/fuzz/mutator.h"

typedef const ProtobufCMessageDescriptor *message_type;
typedef WEIR_VEC(ProtobufCMessage *) message_list;

static void *item_at(ProtobufCMessage *message, const weir_field *field, size_t index) {
    return (void *)weir_field_item(message, field, index);
}

static weir_error *collect(mutator *self, ProtobufCMessage *root, message_list *all) {
    WEIR_PUSH(&self->arena, *all, root);
    for (int32_t next = 0; next < all->count; next++) {
        ProtobufCMessage *message = all->at[next];
        for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
            const weir_field *field = &message->descriptor->fields[f];
            for (size_t i = 0;
                 field->type == PROTOBUF_C_TYPE_MESSAGE && i < weir_field_count(message, field);
                 i++)
                WEIR_PUSH(&self->arena, *all, *(ProtobufCMessage **)item_at(message, field, i));
        }
    }
    return NULL;
}

// An item of the same field in any message, or NULL.
static const void *pick_peer(mutator *self, message_list all, message_type type,
                             const weir_field *field) {
    const void *peer = NULL;
    int32_t seen = 0;
    WEIR_EACH (ProtobufCMessage *, other, all) {
        size_t count = (*other)->descriptor == type ? weir_field_count(*other, field) : 0;
        if (count > 0 && one_in(self, ++seen))
            peer = item_at(*other, field, pick(self, count));
    }
    return peer;
}

static weir_error *change_text(mutator *self, message_list all, const char **text) {
    word_list others = {0};
    *text = *text ? *text : "";
    ProtobufCMessage *donor = all.at[pick(self, (size_t)all.count)];
    for (unsigned f = 0; f < donor->descriptor->n_fields; f++) {
        const weir_field *field = &donor->descriptor->fields[f];
        if (field->type == PROTOBUF_C_TYPE_STRING && weir_field_count(donor, field) > 0)
            WEIR_PUSH(&self->arena, others, *(const char **)item_at(donor, field, 0));
    }
    return mutate_text(self, others, text);
}

// ONNX keeps shapes and indices as raw 64-bit numbers.
static weir_error *change_blob(mutator *self, ProtobufCBinaryData *blob) {
    weir_bytes bytes = {blob->data ? blob->data : (const uint8_t *)"", blob->len};
    int64_t number;
    if (bytes.size >= sizeof number && bytes.size % sizeof number == 0 && !one_in(self, 4)) {
        weir_bytes part = {bytes.data + pick(self, bytes.size / 8) * 8, sizeof number};
        memcpy(&number, part.data, sizeof number);
        number = mutate_number(self, number);
        WEIR_TRY(splice(self, &bytes, part, (weir_bytes){(uint8_t *)&number, sizeof number}));
    } else {
        WEIR_TRY(mutate_bytes(self, &bytes));
    }
    *blob = (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
    return NULL;
}

static weir_error *change_item(mutator *self, message_list all, const weir_field *field,
                               void *item) {
    const ProtobufCEnumDescriptor *names = field->descriptor;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        WEIR_NEED(*(void **)item = weir_message_new(&self->arena, field->descriptor));
        break;
    case PROTOBUF_C_TYPE_STRING: return change_text(self, all, item);
    case PROTOBUF_C_TYPE_BYTES: return change_blob(self, item);
    case PROTOBUF_C_TYPE_FLOAT: *(float *)item = (float)mutate_real(self, *(float *)item); break;
    case PROTOBUF_C_TYPE_DOUBLE: *(double *)item = mutate_real(self, *(double *)item); break;
    case PROTOBUF_C_TYPE_BOOL: *(int *)item = !*(int *)item; break;
    case PROTOBUF_C_TYPE_ENUM:
        *(int *)item = names->values[pick(self, names->n_values)].value;
        break;
    default:
        if (weir_field_size(field) == sizeof(int64_t))
            *(int64_t *)item = mutate_number(self, *(int64_t *)item);
        else
            *(int32_t *)item = (int32_t)mutate_number(self, *(int32_t *)item);
    }
    return NULL;
}

static void remove_item(ProtobufCMessage *message, const weir_field *field, size_t index) {
    void *quantifier = (char *)message + field->quantifier_offset;
    char *item = item_at(message, field, index);
    size_t size = weir_field_size(field);
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        memmove(item, item + size, (--*(size_t *)quantifier - index) * size);
    else if (field->quantifier_offset)
        *(uint32_t *)quantifier = 0;
    else
        memset(item, 0, size);
}

// NULL when memory runs out.
static void *insert_item(mutator *self, ProtobufCMessage *message, const weir_field *field) {
    size_t size = weir_field_size(field), count = weir_field_count(message, field);
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        void *item = weir_field_add(&self->arena, message, field);
        return item ? memset(item, 0, size) : NULL;
    }
    char **items = (char **)((char *)message + field->offset);
    char *grown = weir_arena_alloc(&self->arena, count + 1, size);
    size_t index = one_in(self, 2) ? count : pick(self, count);
    if (!grown)
        return NULL;
    for (size_t i = 0; i < count; i++)
        memcpy(grown + (i + (i >= index)) * size, *items + i * size, size);
    *items = grown;
    ++*(size_t *)((char *)message + field->quantifier_offset);
    return grown + index * size;
}

static void swap_items(void *a, void *b, size_t size) {
    ProtobufCBinaryData spare;
    memcpy(&spare, a, size);
    memmove(a, b, size);
    memcpy(b, &spare, size);
}

// A message is copied, since it may hold the place that it is put in.
static weir_error *copy_item(mutator *self, const weir_field *field, const void *from, void *to) {
    if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
        memcpy(to, from, weir_field_size(field));
        return NULL;
    }
    weir_bytes packed;
    WEIR_TRY(weir_message_pack(&self->arena, *(ProtobufCMessage *const *)from, &packed));
    return weir_message_unpack(&self->arena, field->descriptor, packed, &(weir_read_params){0}, to);
}

static weir_error *change_message(mutator *self, message_list all) {
    ProtobufCMessage *message = all.at[pick(self, (size_t)all.count)];
    message_type type = message->descriptor;
    if (type->n_fields == 0)
        return NULL;
    const weir_field *field = &type->fields[pick(self, type->n_fields)];
    for (int32_t tries = 0; tries < 3 && weir_field_count(message, field) == 0; tries++)
        field = &type->fields[pick(self, type->n_fields)];
    size_t count = weir_field_count(message, field), index = pick(self, count);
    bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
    if (count > 0 && one_in(self, 6)) {
        remove_item(message, field, index);
        return NULL;
    }
    if (count > 1 && one_in(self, 6)) {
        swap_items(item_at(message, field, index), item_at(message, field, pick(self, count)),
                   weir_field_size(field));
        return NULL;
    }
    const void *peer = one_in(self, field->type == PROTOBUF_C_TYPE_MESSAGE ? 1 : 3)
                           ? pick_peer(self, all, type, field)
                           : NULL;
    ProtobufCBinaryData copy;
    if (peer)
        WEIR_TRY(copy_item(self, field, peer, &copy));
    void *item = count == 0 || (repeated && one_in(self, 4)) ? insert_item(self, message, field)
                                                             : item_at(message, field, index);
    WEIR_NEED(item);
    if (!peer)
        return change_item(self, all, field, item);
    memcpy(item, &copy, weir_field_size(field));
    return NULL;
}

static weir_error *rewrite(mutator *self, message_type type, weir_bytes *bytes) {
    // In binary, all of these files start with field 1.
    bool binary = bytes->size > 0 && *bytes->data >> 3 == 1;
    ProtobufCMessage *root = NULL;
    message_list all = {0};
    WEIR_TRY((binary ? weir_message_unpack : weir_message_parse)(
        &self->arena, type, *bytes, &(weir_read_params){.skip_unknown = true}, &root));
    WEIR_TRY(collect(self, root, &all));
    WEIR_TRY(change_message(self, all));
    return binary ? weir_message_pack(&self->arena, root, bytes)
                  : weir_message_print(&self->arena, root, &(weir_print_params){0}, bytes);
}

static weir_error *mutate_message(mutator *self, message_type type, weir_bytes *bytes) {
    weir_error *error = rewrite(self, type, bytes);
    bool failed = error != NULL;
    weir_error_free(error);
    return failed ? mutate_bytes(self, bytes) : NULL;
}

weir_error *mutate_graph(mutator *self, weir_bytes *bytes) {
    return mutate_message(self, &weir__file__descriptor, bytes);
}

weir_error *mutate_finding(mutator *self, weir_bytes *bytes) {
    return mutate_message(self, &weir__finding__descriptor, bytes);
}

weir_error *mutate_onnx(mutator *self, weir_bytes *bytes) {
    return mutate_message(self, &onnx__model__descriptor, bytes);
}

weir_error *mutate_oneflow(mutator *self, weir_bytes *bytes) {
    return mutate_message(self, weir_oneflow_message_type(*bytes), bytes);
}
