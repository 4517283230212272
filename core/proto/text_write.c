// Writes protobuf's text form for people: a short message takes one line, and lists use brackets.
#include <string.h>

#include "core/proto/scalars.h"

enum {
    WIDTH = 100,
    INDENT = 2,
};

typedef struct {
    weir_text text;
    size_t line_start;
    const weir_print_params *params;
} writer;

static void put(writer *w, const char *chars) {
    weir_text_append(&w->text, chars, strlen(chars));
}

static void new_line(writer *w, int32_t depth) {
    if (w->text.length > 0)
        put(w, "\n");
    w->line_start = w->text.length;
    weir_text_printf(&w->text, "%*s", depth * INDENT, "");
}

static size_t column(const writer *w) {
    return w->text.length - w->line_start;
}

// Valid UTF-8 stays as it is, apart from control characters.
static void put_string(writer *w, const char *chars, size_t length) {
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    put(w, "\"");
    for (size_t i = 0, step = 0; i < length; i += step) {
        unsigned char c = (unsigned char)chars[i];
        const char *simple = memchr(special, c, sizeof special - 1);
        step = weir_utf8_length(chars + i, length - i);
        bool control = c < ' ' || c == 0x7f || (step == 2 && c == 0xc2 && !(chars[i + 1] & 0x60));
        if (simple) {
            weir_text_printf(&w->text, "\\%c", letters[simple - special]);
        } else if (step == 0 || control) {
            weir_text_printf(&w->text, "\\%03o", c);
            step = 1;
        } else {
            weir_text_append(&w->text, chars + i, step);
        }
    }
    put(w, "\"");
}

static void put_value(writer *w, const weir_field *field, const void *item) {
    if (field->type == PROTOBUF_C_TYPE_STRING) {
        const char *string = *(const char *const *)item;
        put_string(w, string, strlen(string));
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *bytes = item;
        put_string(w, (const char *)bytes->data, bytes->len);
    } else {
        weir_scalar_print(&w->text, field, item);
    }
}

// A field that holds no message. A long list goes on at `depth`.
static void put_plain_field(writer *w, const ProtobufCMessage *message, const weir_field *field,
                            int32_t depth) {
    bool list = field->label == PROTOBUF_C_LABEL_REPEATED;
    put(w, field->name);
    put(w, list ? ": [" : ": ");
    for (size_t i = 0; i < weir_field_count(message, field); i++) {
        if (i > 0 && column(w) > WIDTH - 20) {
            put(w, ",");
            new_line(w, depth);
        } else if (i > 0) {
            put(w, ", ");
        }
        put_value(w, field, weir_field_item(message, field, i));
    }
    put(w, list ? "]" : "");
}

// Writes nothing unless the message holds no other and fits on the rest of the line.
static bool put_on_one_line(writer *w, const ProtobufCMessage *message) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    size_t start = w->text.length, line_start = w->line_start;
    bool fits = true;
    for (unsigned i = 0; fits && i < type->n_fields; i++) {
        if (weir_field_count(message, &type->fields[i]) == 0)
            continue;
        fits = type->fields[i].type != PROTOBUF_C_TYPE_MESSAGE;
        if (fits) {
            put(w, " ");
            put_plain_field(w, message, &type->fields[i], 0);
            fits = w->line_start == line_start && column(w) + 2 <= WIDTH;
        }
    }
    if (fits) {
        put(w, " }");
    } else {
        w->text.length = start;
        w->line_start = line_start;
    }
    return fits;
}

static void put_fields(writer *w, const ProtobufCMessage *message, int32_t depth);

static void put_message(writer *w, const char *name, const ProtobufCMessage *message,
                        int32_t depth) {
    new_line(w, depth);
    put(w, name);
    put(w, " {");
    bool done = put_on_one_line(w, message);
    if (w->params->remark) {
        weir_label remark = w->params->remark(message, w->params->data);
        if (remark.chars[0])
            weir_text_printf(&w->text, "  # %.*s", (int)strcspn(remark.chars, "\r\n"),
                             remark.chars);
    }
    if (done)
        return;
    put_fields(w, message, depth + 1);
    new_line(w, depth);
    put(w, "}");
}

static void put_fields(writer *w, const ProtobufCMessage *message, int32_t depth) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (const weir_field *field = type->fields; field < type->fields + type->n_fields; field++) {
        size_t count = weir_field_count(message, field);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            for (size_t i = 0; i < count; i++)
                put_message(w, field->name,
                            *(const ProtobufCMessage *const *)weir_field_item(message, field, i),
                            depth);
        } else if (count > 0) {
            new_line(w, depth);
            put_plain_field(w, message, field, depth + 2);
        }
    }
}

weir_error *weir_message_print(weir_arena *arena, const ProtobufCMessage *message,
                               const weir_print_params *params, weir_bytes *out) {
    writer w = {.params = params};
    if (params->heading)
        weir_text_printf(&w.text, "# %s", params->heading);
    put_fields(&w, message, 0);
    new_line(&w, 0);
    size_t length = w.text.length;
    const char *chars = weir_text_finish(&w.text, arena);
    WEIR_NEED(chars);
    *out = (weir_bytes){(const uint8_t *)chars, length};
    return weir_check_message_size(length);
}
