// Ops that move runs of bytes, for any dtype: each input is copied to a box within the output.
#include "kernels/cpu/channels.h"
#include "kernels/cpu/families.h"

// A longer run is shared among the threads in pieces of this many bytes.
#define PIECE 16384

typedef struct {
    int64_t extent, from, to; // strides are in bytes
} copy_axis;

typedef struct {
    int64_t from, to; // where it starts, in bytes
    int64_t run;      // bytes that lie in a row on both sides
    int64_t runs;
    copy_axis axes[WEIR_MAX_AXES]; // innermost first
    int32_t axis_count;
} copy_box;

typedef struct {
    cpu_kernel base;
    copy_box *boxes; // for each input
    int32_t box_count;
    size_t cleared; // bytes of the output, first
} copy_kernel;

typedef struct {
    const copy_box *box;
    const char *from;
    char *to;
} copy_launch;

static void copy_pieces(const void *context, cpu_part part) {
    const copy_launch *launch = context;
    int64_t first = part.begin * PIECE, end = cpu_min(part.end * PIECE, launch->box->run);
    memcpy(launch->to + first, launch->from + first, (size_t)(end - first));
}

static void copy_runs(const void *context, cpu_part part) {
    const copy_launch *launch = context;
    const copy_box *box = launch->box;
    const copy_axis *inner = box->axes;
    for (int64_t item = part.begin, count; item < part.end; item += count) {
        const char *from = launch->from;
        char *to = launch->to;
        int64_t rest = item;
        for (const copy_axis *axis = inner; rest > 0; rest /= axis++->extent) {
            from += rest % axis->extent * axis->from;
            to += rest % axis->extent * axis->to;
        }
        count = cpu_min(part.end - item, inner->extent - item % inner->extent);
        for (int64_t i = 0; i < count; i++)
            if (box->run == sizeof(float))
                memcpy(to + i * inner->to, from + i * inner->from, sizeof(float));
            else
                memcpy(to + i * inner->to, from + i * inner->from, (size_t)box->run);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    const copy_kernel *copy = (const copy_kernel *)kernel;
    if (copy->cleared)
        memset(args->outputs->data, 0, copy->cleared);
    for (int32_t i = 0; i < copy->box_count; i++) {
        const copy_box *box = &copy->boxes[i];
        copy_launch launch = {box, (const char *)args->inputs[i].data + box->from,
                              (char *)args->outputs->data + box->to};
        int64_t elements = box->runs * box->run / (int64_t)sizeof(float);
        if (box->runs > 1)
            cpu_parallel(queue->threads, box->runs, elements, copy_runs, &launch);
        else if (launch.from != launch.to)
            cpu_parallel(queue->threads, cpu_ceil_div(box->run, PIECE), elements, copy_pieces,
                         &launch);
    }
    return NULL;
}

// Where a box lies in one tensor: in bytes, along the box's own axes.
typedef struct {
    int64_t start, strides[WEIR_MAX_AXES];
} window;

static window whole_of(const weir_operand *operand) {
    window whole = {0};
    int64_t span = (int64_t)weir_dtype_size(operand->meta.dtype);
    for (int32_t place = operand->meta.ndim - 1; place >= 0; place--) {
        int32_t axis = cpu_axis_in_memory(operand->layout, place);
        whole.strides[axis] = span;
        span *= operand->meta.dims[axis];
    }
    return whole;
}

// The box has the extents of `shape`, and is walked in its order.
static copy_box box_of(const weir_operand *shape, window from, window to) {
    copy_box box = {from.start, to.start, (int64_t)weir_dtype_size(shape->meta.dtype), 1};
    for (int32_t place = shape->meta.ndim - 1; place >= 0; place--) {
        int32_t axis = cpu_axis_in_memory(shape->layout, place);
        copy_axis next = {shape->meta.dims[axis], from.strides[axis], to.strides[axis]};
        if (box.axis_count == 0 && next.from == box.run && next.to == box.run) {
            box.run *= next.extent;
        } else if (next.extent > 1) {
            box.axes[box.axis_count++] = next;
            box.runs *= next.extent;
        }
    }
    return box;
}

static weir_error *prepare_one(copy_box box, cpu_kernel *kernel) {
    copy_kernel *copy = (copy_kernel *)kernel;
    kernel->run = run;
    copy->box_count = 1;
    WEIR_NEED(copy->boxes = weir_arena_copy(&kernel->arena, &box, 1, sizeof box));
    return NULL;
}

static weir_error *prepare_whole(const cpu_device *device, const weir_kernel_spec *spec,
                                 cpu_kernel *kernel) {
    (void)device;
    return prepare_one((copy_box){.run = (int64_t)weir_meta_bytes(&spec->outputs->meta), .runs = 1},
                       kernel);
}

// All inputs take the first's layout, and so does the output.
static bool select_any_layout(const cpu_device *device, weir_kernel_spec *spec,
                              weir_kernel_choice *choice) {
    (void)device, (void)choice;
    for (int32_t i = 1; i < spec->stages->input_count; i++)
        spec->inputs[i].layout = spec->inputs->layout;
    spec->outputs->layout = spec->inputs->layout;
    return spec->stage_count == 1;
}

static bool select_identity(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    choice->in_place = 0;
    return select_any_layout(device, spec, choice);
}

static bool select_reshape(const cpu_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice) {
    cpu_want_plain(spec, 0, 1);
    return select_identity(device, spec, choice);
}

static weir_error *prepare_concat(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    (void)device;
    copy_kernel *copy = (copy_kernel *)kernel;
    kernel->run = run;
    copy->box_count = spec->input_count;
    WEIR_ALLOC(&kernel->arena, copy->boxes, spec->input_count);
    window to = whole_of(spec->outputs);
    int32_t axis = cpu_axis_of(spec->stages, &spec->outputs->meta);
    for (int32_t i = 0; i < spec->input_count; i++) {
        const weir_operand *input = &spec->inputs[i];
        copy->boxes[i] = box_of(input, whole_of(input), to);
        to.start += input->meta.dims[axis] * to.strides[axis];
    }
    return NULL;
}

static window slice_of(const weir_operand *whole, const weir_operand *part, weir_attrs attrs) {
    window slice = whole_of(whole);
    for (int32_t axis = 0; axis < whole->meta.ndim; axis++) {
        slice.start += weir_attrs_ints(attrs, "starts")[axis] * slice.strides[axis];
        if (part->meta.dims[axis] > 1)
            slice.strides[axis] *= weir_attrs_ints(attrs, "steps")[axis];
    }
    return slice;
}

static weir_error *prepare_slice(const cpu_device *device, const weir_kernel_spec *spec,
                                 cpu_kernel *kernel) {
    (void)device;
    window from = slice_of(spec->inputs, spec->outputs, spec->stages->attrs);
    return prepare_one(box_of(spec->outputs, from, whole_of(spec->outputs)), kernel);
}

static weir_error *prepare_slice_grad(const cpu_device *device, const weir_kernel_spec *spec,
                                      cpu_kernel *kernel) {
    (void)device;
    ((copy_kernel *)kernel)->cleared = weir_meta_bytes(&spec->outputs->meta);
    window to = slice_of(spec->outputs, spec->inputs, spec->stages->attrs);
    return prepare_one(box_of(spec->inputs, whole_of(spec->inputs), to), kernel);
}

static copy_box transposed_box(const weir_kernel_spec *spec) {
    const int64_t *perm = weir_attrs_ints(spec->stages->attrs, "perm");
    window whole = whole_of(spec->inputs), from = {0};
    int32_t ndim = spec->inputs->meta.ndim;
    for (int32_t axis = 0; axis < ndim; axis++)
        from.strides[axis] = whole.strides[perm[axis] < 0 ? perm[axis] + ndim : perm[axis]];
    return box_of(spec->outputs, from, whole_of(spec->outputs));
}

// Where single f32 elements move, oneDNN's vector code is faster.
static bool select_row_transpose(const cpu_device *device, weir_kernel_spec *spec,
                                 weir_kernel_choice *choice) {
    (void)device;
    copy_box box = transposed_box(spec);
    if (box.runs == 1)
        choice->in_place = 0;
    return spec->stage_count == 1 && (box.runs == 1 || box.run > (int64_t)sizeof(float) ||
                                      spec->inputs->meta.dtype != WEIR_F32);
}

static weir_error *prepare_row_transpose(const cpu_device *device, const weir_kernel_spec *spec,
                                         cpu_kernel *kernel) {
    (void)device;
    return prepare_one(transposed_box(spec), kernel);
}

const cpu_family cpu_identity = {sizeof(copy_kernel), true, select_identity, prepare_whole};
const cpu_family cpu_reshape = {sizeof(copy_kernel), true, select_reshape, prepare_whole};
const cpu_family cpu_concat = {sizeof(copy_kernel), true, select_any_layout, prepare_concat};
const cpu_family cpu_slice = {sizeof(copy_kernel), true, select_any_layout, prepare_slice};
const cpu_family cpu_slice_grad = {sizeof(copy_kernel), true, select_any_layout,
                                   prepare_slice_grad};
const cpu_family cpu_row_transpose = {sizeof(copy_kernel), true, select_row_transpose,
                                      prepare_row_transpose};
