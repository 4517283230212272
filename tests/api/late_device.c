#include "tests/api/late_device.h"

#include <stdlib.h>

#include "api/handles.h"
#include "core/base/hash.h"
#include "kernels/reference/reference.h"
#include "tests/support/test.h"

#define DISGUISE ((uintptr_t)1 << 62)
#define MOST_OPERANDS 12

typedef struct {
    weir_device base;
    late_params params;
    atomic_int queues, troubled_launches;
} device;

typedef struct {
    weir_kernel *real;
    int32_t inputs, outputs;
    bool troubled;
} kernel;

// A launch, a copy, or with neither a fence.
typedef struct work {
    struct work *next;
    kernel *launch;
    weir_view views[MOST_OPERANDS];
    weir_launch_args args; // its views are those above
    void *to;
    const void *from;
    size_t bytes;
} work;

typedef struct {
    device *owner;
    weir_random random;
    work *first, *last;
    weir_fence made, reached, waited;
} queue;

static void *flip(const void *address) {
    return address ? (void *)((uintptr_t)address ^ DISGUISE) : NULL;
}

static weir_error *alloc(weir_device *self, size_t bytes, void **out) {
    WEIR_TRY(weir_reference_backend.alloc(self, bytes, out));
    memset(*out, 0xff, bytes);
    *out = flip(*out);
    return NULL;
}

static void release(weir_device *self, void *memory) {
    weir_reference_backend.release(self, flip(memory));
}

static weir_error *select_kernel(weir_device *self, weir_kernel_spec *spec,
                                 weir_kernel_choice *choice) {
    return weir_reference_backend.select(self, spec, choice);
}

static weir_error *prepare(weir_device *self, const weir_kernel_spec *spec, weir_kernel **out,
                           size_t *workspace_bytes) {
    weir_kernel *real = NULL;
    WEIR_TRY(weir_reference_backend.prepare(self, spec, &real, workspace_bytes));
    kernel *made = malloc(sizeof *made);
    REQUIRE(made && spec->input_count + spec->output_count <= MOST_OPERANDS);
    *made =
        (kernel){real, spec->input_count, spec->output_count,
                 weir_same_text(spec->stages[0].op->name, ((device *)self)->params.troubled_op)};
    *out = (weir_kernel *)made;
    return NULL;
}

static void discard(weir_device *self, weir_kernel *made) {
    weir_reference_backend.discard(self, ((kernel *)made)->real);
    free(made);
}

static weir_error *open_queue(weir_device *self, weir_queue **out) {
    queue *made = calloc(1, sizeof *made);
    REQUIRE(made);
    made->owner = (device *)self;
    made->random.seed = weir_hash_int(made->owner->params.seed, made->owner->queues++);
    *out = (weir_queue *)made;
    return NULL;
}

static void close_queue(weir_queue *handle) {
    queue *self = (queue *)handle;
    while (self->first) {
        work *next = self->first->next;
        free(self->first);
        self->first = next;
    }
    free(self);
}

static work *append(weir_queue *handle) {
    queue *self = (queue *)handle;
    work *added = calloc(1, sizeof *added);
    REQUIRE(added);
    *(self->first ? &self->last->next : &self->first) = added;
    return self->last = added;
}

static weir_error *copy(weir_queue *handle, void *to, const void *from, size_t bytes,
                        weir_copy_direction direction) {
    work *added = append(handle);
    added->to = direction == WEIR_DEVICE_TO_HOST ? to : flip(to);
    added->from = direction == WEIR_HOST_TO_DEVICE ? from : flip(from);
    added->bytes = bytes;
    return NULL;
}

static weir_error *launch(weir_queue *handle, weir_kernel *made, const weir_launch_args *args) {
    work *added = append(handle);
    added->launch = (kernel *)made;
    added->args = *args;
    int32_t inputs = added->launch->inputs;
    for (int32_t i = 0; i < inputs + added->launch->outputs; i++) {
        added->views[i] = i < inputs ? args->inputs[i] : args->outputs[i - inputs];
        added->views[i].data = flip(added->views[i].data);
    }
    return NULL;
}

static weir_error *fence(weir_queue *handle, weir_fence *out) {
    queue *self = (queue *)handle;
    append(handle);
    *out = self->made++;
    REQUIRE(self->made - self->waited <= WEIR_MAX_FENCES);
    return NULL;
}

static weir_error *do_first(queue *self) {
    work done = *self->first;
    free(self->first);
    self->first = done.next;
    if (weir_random_below(&self->random, 200) == 0)
        weir_sleep(weir_random_below(&self->random, 1000000));
    if (done.to)
        memmove(done.to, done.from, done.bytes);
    else if (!done.launch)
        self->reached++;
    else if (done.launch->troubled &&
             ++self->owner->troubled_launches == self->owner->params.fails_at)
        return weir_fail(WEIR_DEVICE, "the device fell over");
    else
        return weir_reference_backend.launch(
            NULL, done.launch->real,
            &(weir_launch_args){done.views, done.views + done.launch->inputs,
                                flip(done.args.workspace), done.args.step, done.args.micro_batch});
    return NULL;
}

static bool is_held(const queue *self) {
    const atomic_bool *held = self->owner->params.held;
    return held && *held && self->first->launch && self->first->launch->troubled;
}

static weir_error *wait_for(weir_queue *handle, weir_fence wanted, int64_t deadline,
                            int64_t *reached_at) {
    queue *self = (queue *)handle;
    REQUIRE(wanted < self->made && wanted + 1 >= self->waited);
    int32_t effort = deadline == 0 ? weir_random_below(&self->random, 3) : INT32_MAX;
    for (; self->reached <= wanted && effort > 0 && !is_held(self); effort--)
        WEIR_TRY(do_first(self));
    if (self->reached <= wanted && deadline != 0)
        weir_sleep(WEIR_MILLISECOND);
    *reached_at = self->reached > wanted ? weir_now() : -1;
    self->waited = self->reached > wanted ? wanted + 1 : self->waited;
    return NULL;
}

static void close_device(weir_device *self) {
    free(self);
}

static const weir_backend late_backend = {
    .abi = WEIR_BACKEND_ABI,
    .name = "reference",
    .close = close_device,
    .alloc = alloc,
    .release = release,
    .select = select_kernel,
    .prepare = prepare,
    .discard = discard,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .copy = copy,
    .launch = launch,
    .fence = fence,
    .wait = wait_for,
};

void use_late_device(weir_context *context, late_params params) {
    weir_open_device *slot = &context->devices[0];
    REQUIRE(slot->device->backend == &weir_reference_backend && !context->tensors);
    weir_reference_backend.close(slot->device);
    device *made = calloc(1, sizeof *made);
    REQUIRE(made);
    made->base.backend = &late_backend;
    made->params = params;
    made->params.seed = weir_hash_int(params.seed, weir_context_rank(context));
    slot->device = &made->base;
    OK(open_queue(slot->device, &slot->queue));
}
