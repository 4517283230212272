#include "formats/pickle/pickle.h"

#include <string.h>

#include "core/base/ids.h"
#include "core/base/limits.h"

#define PROTO 0x80
#define SHORT_GET 'h'
#define NEWEST_PROTOCOL 5

typedef enum {
    UNKNOWN,
    CODE, // imports, calls or builds an object
    SKIP,
    STOP,
    MARK,
    CONSTANT, // `value`, or None if that is negative
    UNSIGNED,
    SIGNED,
    LONG,
    FLOAT,
    TEXT,
    EMPTY, // a container of the kind `value`
    TUPLE, // of `value` items, or of those since the mark if that is negative
    ADD,   // `value` items to the container under them, or those since the mark
    PUT,   // at the operand, or at the next index if there is none
    GET,
} action;

typedef struct {
    action action;
    uint8_t operand_bytes;
    int8_t value;
    const char *name; // of those that are refused
} opcode;

static const opcode opcodes[256] = {
    [PROTO] = {SKIP, 1},
    [0x95] = {SKIP, 8}, // FRAME
    ['.'] = {STOP},
    ['('] = {MARK},
    ['N'] = {CONSTANT, 0, -1},
    [0x88] = {CONSTANT, 0, true},
    [0x89] = {CONSTANT, 0, false},
    ['K'] = {UNSIGNED, 1},
    ['M'] = {UNSIGNED, 2},
    ['J'] = {SIGNED, 4},
    [0x8a] = {LONG, 1},
    [0x8b] = {LONG, 4},
    ['G'] = {FLOAT, 8},
    [0x8c] = {TEXT, 1},
    ['X'] = {TEXT, 4},
    [0x8d] = {TEXT, 8},
    ['C'] = {TEXT, 1}, // bytes
    ['B'] = {TEXT, 4},
    [0x8e] = {TEXT, 8},
    ['U'] = {TEXT, 1}, // Python 2's strings
    ['T'] = {TEXT, 4},
    [']'] = {EMPTY, 0, WEIR_DATUM_LIST},
    [0x8f] = {EMPTY, 0, WEIR_DATUM_LIST}, // a set
    ['}'] = {EMPTY, 0, WEIR_DATUM_DICT},
    [')'] = {TUPLE, 0, 0},
    [0x85] = {TUPLE, 0, 1},
    [0x86] = {TUPLE, 0, 2},
    [0x87] = {TUPLE, 0, 3},
    ['t'] = {TUPLE, 0, -1},
    [0x91] = {TUPLE, 0, -1}, // a frozen set
    ['a'] = {ADD, 0, 1},
    ['s'] = {ADD, 0, 2},
    ['e'] = {ADD, 0, -1},
    ['u'] = {ADD, 0, -1},
    [0x90] = {ADD, 0, -1},
    ['q'] = {PUT, 1},
    ['r'] = {PUT, 4},
    [0x94] = {PUT},
    [SHORT_GET] = {GET, 1},
    ['j'] = {GET, 4},
    ['c'] = {CODE, .name = "GLOBAL"},
    [0x93] = {CODE, .name = "STACK_GLOBAL"},
    ['R'] = {CODE, .name = "REDUCE"},
    ['b'] = {CODE, .name = "BUILD"},
    ['i'] = {CODE, .name = "INST"},
    ['o'] = {CODE, .name = "OBJ"},
    [0x81] = {CODE, .name = "NEWOBJ"},
    [0x92] = {CODE, .name = "NEWOBJ_EX"},
    [0x82] = {CODE, .name = "EXT1"},
    [0x83] = {CODE, .name = "EXT2"},
    [0x84] = {CODE, .name = "EXT4"},
    ['P'] = {CODE, .name = "PERSID"},
    ['Q'] = {CODE, .name = "BINPERSID"},
};

typedef struct {
    weir_arena *arena;
    weir_bytes bytes;
    size_t at, opcode_at;
    weir_data stack, memo;
    weir_ids marks; // heights of the stack
    bool stopped, cut_off;
} machine;

bool weir_pickle_recognize(weir_bytes start) {
    return start.size >= 2 && start.data[0] == PROTO && start.data[1] >= 2 &&
           start.data[1] <= NEWEST_PROTOCOL;
}

static weir_error *malformed(const machine *self, const char *what) {
    return weir_fail(WEIR_BAD_FILE, "the pickle is malformed at byte %zu: %s", self->opcode_at,
                     what);
}

// NULL if the bytes end first.
static const uint8_t *take(machine *self, uint64_t count) {
    self->cut_off = count > self->bytes.size - self->at;
    if (self->cut_off)
        return NULL;
    self->at += count;
    return self->bytes.data + self->at - count;
}

static uint64_t little_endian(const uint8_t *bytes, size_t count) {
    uint64_t number = 0;
    while (count-- > 0)
        number = number << 8 | bytes[count];
    return number;
}

static weir_datum signed_datum(uint64_t bits, size_t bytes) {
    if (bytes > 0 && bytes < 8 && bits >> (8 * bytes - 1))
        bits |= ~(uint64_t)0 << 8 * bytes;
    return (weir_datum){WEIR_DATUM_INT, .number = (int64_t)bits};
}

static inline weir_error *push(machine *self, weir_datum datum) {
    WEIR_PUSH(self->arena, self->stack, datum);
    return NULL;
}

static weir_error *push_counted(machine *self, action kind, uint64_t length) {
    const uint8_t *bytes = take(self, length);
    if (!bytes)
        return NULL;
    if (kind == LONG)
        return push(self, length > 8 ? (weir_datum){WEIR_DATUM_NONE}
                                     : signed_datum(little_endian(bytes, length), length));
    char *text;
    WEIR_ALLOC(self->arena, text, length + 1);
    memcpy(text, bytes, length);
    return push(self, (weir_datum){WEIR_DATUM_TEXT, .text = text});
}

static weir_error *push_container(machine *self, weir_datum_kind kind, weir_data items) {
    weir_datum datum = {kind};
    WEIR_ALLOC(self->arena, datum.items, 1);
    if (items.count)
        WEIR_ASSIGN(self->arena, *datum.items, items.at, items.count);
    return push(self, datum);
}

static int32_t floor_of(const machine *self) {
    return self->marks.count ? self->marks.at[self->marks.count - 1] : 0;
}

// `out` lasts until the next push.
static weir_error *pop(machine *self, int32_t count, weir_data *out) {
    if (count < 0 ? self->marks.count == 0 : self->stack.count - floor_of(self) < count)
        return malformed(self, "it takes items that are not there");
    count = count < 0 ? self->stack.count - self->marks.at[--self->marks.count] : count;
    self->stack.count -= count;
    *out = (weir_data){count ? self->stack.at + self->stack.count : NULL, count};
    return NULL;
}

// The container on top of the stack, or NULL.
static weir_data *top_container(const machine *self) {
    const weir_datum *top =
        self->stack.count > floor_of(self) ? &self->stack.at[self->stack.count - 1] : NULL;
    return top && top->kind >= WEIR_DATUM_LIST ? top->items : NULL;
}

static weir_error *extend(machine *self, weir_data *container, weir_data items) {
    if (container->count == 0 && items.count > 0)
        WEIR_ASSIGN(self->arena, *container, items.at, items.count);
    else
        WEIR_EACH (const weir_datum, item, items)
            WEIR_PUSH(self->arena, *container, *item);
    return NULL;
}

static weir_error *put(machine *self, uint64_t index) {
    if (self->stack.count == floor_of(self) || index > self->at)
        return malformed(self, "it remembers nothing, or under an absurd number");
    while ((uint64_t)self->memo.count <= index)
        WEIR_PUSH(self->arena, self->memo, (weir_datum){WEIR_DATUM_NONE});
    self->memo.at[index] = self->stack.at[self->stack.count - 1];
    return NULL;
}

static weir_error *execute(machine *self, const opcode *op, uint64_t operand) {
    weir_data items = {0};
    weir_datum real = {WEIR_DATUM_FLOAT};
    switch (op->action) {
    case UNKNOWN: return malformed(self, "the opcode is not one of plain data");
    case CODE:
        return weir_fail(WEIR_UNSUPPORTED,
                         "the pickle would call code (%s at byte %zu), and Weir reads only data",
                         op->name, self->opcode_at);
    case SKIP: return NULL;
    case STOP:
        self->stopped = true;
        return self->stack.count == 1 && self->marks.count == 0
                   ? NULL
                   : malformed(self, "it ends without a single result");
    case MARK:
        if (self->marks.count == WEIR_MAX_NESTING)
            return weir_fail(WEIR_LIMIT, "the pickle nests more than %d deep", WEIR_MAX_NESTING);
        WEIR_PUSH(self->arena, self->marks, self->stack.count);
        return NULL;
    case CONSTANT:
        return push(self, op->value < 0 ? (weir_datum){WEIR_DATUM_NONE}
                                        : signed_datum((uint64_t)op->value, 8));
    case UNSIGNED: return push(self, signed_datum(operand, 8));
    case SIGNED: return push(self, signed_datum(operand, op->operand_bytes));
    case FLOAT:
        operand = __builtin_bswap64(operand);
        memcpy(&real.real, &operand, sizeof operand);
        return push(self, real);
    case LONG:
    case TEXT: return push_counted(self, op->action, operand);
    case EMPTY: return push_container(self, (weir_datum_kind)op->value, items);
    case TUPLE:
        WEIR_TRY(pop(self, op->value, &items));
        return push_container(self, WEIR_DATUM_LIST, items);
    case ADD:
        WEIR_TRY(pop(self, op->value, &items));
        return top_container(self) ? extend(self, top_container(self), items)
                                   : malformed(self, "it adds to what is no list or dict");
    case PUT: return put(self, op->operand_bytes ? operand : (uint64_t)self->memo.count);
    case GET:
        return operand < (uint64_t)self->memo.count
                   ? push(self, self->memo.at[operand])
                   : malformed(self, "it recalls what it never remembered");
    }
    return NULL;
}

// Most of a pickle of records recalls their keys and texts, so a run of that has a loop of its own.
static void recall_run(machine *self) {
    const uint8_t *at = self->bytes.data + self->at, *end = self->bytes.data + self->bytes.size;
    weir_data stack = self->stack, memo = self->memo;
    for (;
         end - at >= 2 && at[0] == SHORT_GET && at[1] < memo.count && stack.count < stack.capacity;
         at += 2)
        stack.at[stack.count++] = memo.at[at[1]];
    self->stack.count = stack.count;
    self->at = (size_t)(at - self->bytes.data);
}

// Adds to each open container the items that were on their way into it.
static weir_error *salvage(machine *self) {
    while (self->marks.count > 0) {
        weir_data items = {0};
        WEIR_TRY(pop(self, -1, &items));
        if (top_container(self))
            WEIR_TRY(extend(self, top_container(self), items));
    }
    return NULL;
}

weir_error *weir_pickle_read(weir_arena *arena, weir_bytes bytes, weir_datum *out, bool *cut_off) {
    machine self = {arena, bytes};
    while (!self.stopped && !self.cut_off) {
        recall_run(&self);
        self.opcode_at = self.at;
        const uint8_t *code = take(&self, 1);
        const uint8_t *operand = code ? take(&self, opcodes[*code].operand_bytes) : NULL;
        if (operand)
            WEIR_TRY(execute(&self, &opcodes[*code],
                             little_endian(operand, opcodes[*code].operand_bytes)));
    }
    WEIR_TRY(salvage(&self));
    *out = self.stack.count ? self.stack.at[0] : (weir_datum){WEIR_DATUM_NONE};
    *cut_off = self.cut_off;
    return NULL;
}
