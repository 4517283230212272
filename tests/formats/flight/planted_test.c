// Runs random programs on a model of gloo and of NCCL, with a fault at a random rank, step and
// call, and diagnoses the dumps that they would leave.
#include "core/base/hash.h"
#include "tests/formats/flight/dumps.h"

#define CASES 300
#define MOST_RANKS 12
#define MOST_CALLS 96
#define MOST_OPS 6
#define STEPS 6
#define LAST_LINE 900

typedef enum {
    HEALTHY,
    STUCK,
    DEAD,
    WRONG_SIZE,
    WRONG_DTYPE,
    WRONG_TYPE,
    SKIP,
    SWAP,
    SHORT_INPUT,
    FAULT_COUNT,
} fault;

enum {
    WORLD,
    ROW,
    COLUMN
};

typedef struct {
    int axis;
    const char *operation; // NULL passes a tensor along the group
} op;

typedef struct {
    dump_entry entry;
    int32_t peer; // of a transfer, or WEIR_NONE
} call;

typedef struct {
    call calls[MOST_CALLS];
    int32_t count, done;
} program;

typedef struct {
    weir_random random;
    int32_t rows, columns, ranks;
    dump_style style;
    int32_t ahead; // how many calls the host makes past one that is unfinished
    op ops[MOST_OPS];
    int32_t op_count;
    fault fault;
    int32_t step, at; // of the fault
    bool guilty[MOST_RANKS];
    program programs[MOST_RANKS];
} job;

static int32_t below(job *self, int32_t bound) {
    return weir_random_below(&self->random, bound);
}

static int32_t group_of(const job *self, int axis, int32_t rank) {
    return axis == WORLD ? 0
           : axis == ROW ? 1 + rank / self->columns
                         : 1 + self->rows + rank % self->columns;
}

static bool is_in(const job *self, int32_t group, int32_t rank) {
    return group == 0 || group == group_of(self, ROW, rank) ||
           group == group_of(self, COLUMN, rank);
}

static int32_t members_of(const job *self, int32_t group, int32_t *out) {
    int32_t count = 0;
    for (int32_t rank = 0; rank < self->ranks; rank++)
        if (is_in(self, group, rank))
            out[count++] = rank;
    return count;
}

static void choose_world(job *self) {
    self->rows = 1 + below(self, 3);
    self->columns = 2 + below(self, 3);
    self->ranks = self->rows * self->columns;
    self->style = (dump_style){.gloo = below(self, 2), .json = below(self, 4) == 0};
    self->ahead = self->style.gloo ? 0 : below(self, 2) * below(self, 8);
    for (int32_t group = 0; group <= (self->rows > 1 ? self->rows + self->columns : 0); group++) {
        int32_t members[MOST_RANKS], count = members_of(self, group, members);
        weir_text text = {0};
        for (int32_t i = 0; i < count; i++)
            weir_text_printf(&text, "%s%d%s", i ? ", " : "[", members[i], i + 1 < count ? "" : "]");
        self->style.members[group] = weir_text_finish(&text, test_arena());
    }
}

// Every step ends with a collective of all ranks.
static void choose_ops(job *self) {
    static const char *const operations[] = {"all_reduce", "all_gather", "reduce_scatter",
                                             "broadcast", NULL};
    self->op_count = 2 + below(self, MOST_OPS - 1);
    for (int32_t i = 0; i < self->op_count - 1; i++)
        self->ops[i] = (op){self->rows > 1 ? below(self, 3) : WORLD,
                            operations[below(self, WEIR_LENGTH(operations) - self->style.gloo)]};
    self->ops[self->op_count - 1] = (op){WORLD, "all_reduce"};
}

static void choose_fault(job *self, fault kind) {
    self->fault = kind;
    self->step = 3 + below(self, STEPS - 3);
    self->at = kind == SHORT_INPUT ? 0 : below(self, self->op_count - (kind == SWAP));
    if (kind >= WRONG_SIZE && kind <= SWAP && !self->ops[self->at].operation)
        self->ops[self->at].operation = "all_reduce";
    if (kind == SWAP && !self->ops[self->at + 1].operation)
        self->ops[self->at + 1].operation = "all_reduce";
    self->guilty[below(self, self->ranks)] = kind != HEALTHY;
    if (kind == STUCK && self->ranks > 2 && below(self, 2)) {
        self->at = 0;
        self->guilty[below(self, self->ranks)] = true;
    }
    // Ties are broken by history, which these leave out.
    if (kind <= DEAD) {
        self->style.only_active = !self->style.gloo && below(self, 3) == 0;
        self->style.buffer =
            below(self, 2) * (2 * self->op_count + self->ahead + 1 + below(self, 8));
    }
}

static void add_calls(job *self, int32_t rank, int32_t index, fault twist) {
    program *to = &self->programs[rank];
    op each = self->ops[index];
    int32_t group = group_of(self, each.axis, rank), members[MOST_RANKS], own = 0;
    int32_t count = members_of(self, group, members);
    int64_t size = 100 * (index + 1) + (twist == WRONG_SIZE);
    dump_entry entry = {
        group, each.operation, size, size, twist == WRONG_DTYPE ? "Half" : NULL, 10 * (index + 1)};
    if (twist == WRONG_TYPE)
        entry = (dump_entry){group, "reduce", size, size, .line = entry.line - 1};
    if (entry.operation) {
        entry.in *= strcmp(entry.operation, "reduce_scatter") == 0 ? count : 1;
        entry.out *= strcmp(entry.operation, "all_gather") == 0 ? count : 1;
        to->calls[to->count++] = (call){entry, WEIR_NONE};
        return;
    }
    while (own < count && members[own] != rank)
        own++;
    for (int32_t peer = own - 1; peer <= own + 1; peer += 2) {
        entry.operation =
            weir_arena_printf(test_arena(), peer < own ? "recv %d<-%d" : "send %d->%d", own, peer);
        if (peer >= 0 && peer < count)
            to->calls[to->count++] = (call){entry, members[peer]};
    }
}

static void write_program(job *self, int32_t rank) {
    for (int32_t i = 0; i < STEPS * self->op_count; i++) {
        int32_t index = i % self->op_count, since = i - (self->step * self->op_count + self->at);
        fault twist = self->guilty[rank] && since == 0 ? self->fault : HEALTHY;
        if (twist == STUCK || twist == DEAD)
            return;
        if (twist == SHORT_INPUT)
            break;
        if (self->guilty[rank] && self->fault == SWAP && (since == 0 || since == 1))
            index += since == 0 ? 1 : -1;
        if (twist != SKIP)
            add_calls(self, rank, index, twist);
    }
    program *to = &self->programs[rank];
    to->calls[to->count++] = (call){{0, "barrier", .line = LAST_LINE}, WEIR_NONE};
}

static const call *next_call(const job *self, int32_t rank) {
    const program *its = &self->programs[rank];
    return its->done < its->count ? &its->calls[its->done] : NULL;
}

// Completes the rank's next call if all its members have come to one that fits.
static bool advance(job *self, int32_t rank) {
    const call *own = next_call(self, rank);
    if (!own)
        return false;
    int32_t members[MOST_RANKS] = {rank, own->peer};
    int32_t count = own->peer == WEIR_NONE ? members_of(self, own->entry.group, members) : 2;
    for (int32_t i = 0; i < count; i++) {
        const call *other = next_call(self, members[i]);
        if (!other || other->entry.group != own->entry.group || other->entry.in != own->entry.in ||
            other->entry.dtype != own->entry.dtype ||
            (own->peer == WEIR_NONE ? strcmp(other->entry.operation, own->entry.operation) != 0
                                    : other != own && other->peer != rank))
            return false;
    }
    for (int32_t i = 0; i < count; i++)
        self->programs[members[i]].calls[self->programs[members[i]].done++].entry.done = true;
    return true;
}

static int32_t calls_made(const job *self, int32_t rank) {
    const program *its = &self->programs[rank];
    return its->done + 1 + self->ahead < its->count ? its->done + 1 + self->ahead : its->count;
}

// A stuck rank shows only if it waits for nothing itself, and another has made a call that needs
// it.
static bool shows(const job *self, int32_t rank) {
    // Swapping calls in two groups can be harmless.
    if (self->fault != STUCK)
        return self->fault != SWAP || next_call(self, rank);
    bool awaited = false;
    for (int32_t other = 0; other < self->ranks; other++) {
        const program *its = &self->programs[other];
        for (const call *each = its->calls + its->done; each < its->calls + calls_made(self, other);
             each++)
            awaited |=
                each->peer == WEIR_NONE ? is_in(self, each->entry.group, rank) : each->peer == rank;
    }
    return awaited && !next_call(self, rank);
}

static const char *run(job *self, const char *folder) {
    for (int32_t rank = 0; rank < self->ranks; rank++)
        write_program(self, rank);
    for (int32_t idle = 0, rank = 0; idle < self->ranks; rank = (rank + 1) % self->ranks)
        idle = advance(self, rank) ? 0 : idle + 1;
    weir_text expected = {0};
    for (int32_t rank = 0; rank < self->ranks; rank++) {
        dump_entry entries[MOST_CALLS];
        for (int32_t i = 0; i < calls_made(self, rank); i++)
            entries[i] = self->programs[rank].calls[i].entry;
        if (!self->guilty[rank] || self->fault != DEAD)
            write_dump(folder, rank, &self->style, entries, calls_made(self, rank));
        if (self->guilty[rank] && shows(self, rank))
            weir_text_printf(&expected, "%s%d", expected.length ? " " : "", rank);
    }
    return weir_text_finish(&expected, test_arena());
}

// Once a rank is in a sub-group, gloo does not say how many ranks there are.
static bool leaves_no_mark(const job *self) {
    return self->fault == DEAD && self->style.gloo && self->rows > 1 &&
           self->guilty[self->ranks - 1];
}

START_TEST(planted_faults_get_their_ranks) {
    static job self;
    for (int32_t seed = _i; seed < CASES; seed += FAULT_COUNT) {
        self = (job){.random = {(uint64_t)seed}};
        choose_world(&self);
        choose_ops(&self);
        choose_fault(&self, (fault)_i);
        weir_label folder = weir_label_printf("case%d", seed);
        const char *expected = run(&self, folder.chars);
        weir_diagnosis found = diagnosed(scratch_path(folder.chars));
        const char *blamed = culprits(&found.findings);
        bool right = strcmp(blamed, expected) == 0 || (leaves_no_mark(&self) && !*blamed);
        int32_t doubts = self.style.only_active ? 0 : found.warnings.count;
        if (!right || (self.fault == HEALTHY && found.findings.count + doubts > 0))
            fail_at(__FILE__, __LINE__, "seed %d: expected \"%s\", got \"%s\": %s", seed, expected,
                    verdicts(&found.findings),
                    found.findings.count ? found.findings.at[0].summary
                                         : verdicts(&found.warnings));
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, planted_faults_get_their_ranks, HEALTHY, FAULT_COUNT);
}
