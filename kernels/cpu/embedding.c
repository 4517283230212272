// Looking rows up in a table, which may be one piece of a larger one, and the table's gradient.
#include <inttypes.h>

#include "core/job/element.h"
#include "kernels/cpu/chain.h"
#include "kernels/cpu/families.h"

typedef struct {
    cpu_kernel base;
    int64_t first_row, rows, whole_rows, width;
    int64_t id_count;
    weir_dtype id_dtype;
    cpu_chain rest;
} embedding_kernel;

static int64_t id_at(const cpu_launch *launch, int64_t index) {
    return weir_load_int(((const embedding_kernel *)launch->kernel)->id_dtype,
                         launch->args->inputs[1].data, index);
}

static weir_error *check_ids(const cpu_launch *launch) {
    const embedding_kernel *kernel = (const embedding_kernel *)launch->kernel;
    for (int64_t i = 0; i < kernel->id_count; i++)
        if (id_at(launch, i) < 0 || id_at(launch, i) >= kernel->whole_rows)
            return weir_fail(WEIR_INVALID,
                             "the id %" PRId64 " is outside the table's %" PRId64 " rows",
                             id_at(launch, i), kernel->whole_rows);
    return NULL;
}

static void look_up(const void *context, int64_t first, int64_t count, float *out) {
    const cpu_launch *launch = context;
    const embedding_kernel *kernel = (const embedding_kernel *)launch->kernel;
    const float *table = launch->args->inputs[0].data;
    for (int64_t end = first + count, run; first < end; first += run, out += run) {
        int64_t row = id_at(launch, first / kernel->width) - kernel->first_row;
        int64_t column = first % kernel->width;
        run = cpu_min(end - first, kernel->width - column);
        if (row >= 0 && row < kernel->rows)
            memcpy(out, table + row * kernel->width + column, (size_t)run * sizeof *out);
        else
            memset(out, 0, (size_t)run * sizeof *out);
    }
}

static weir_error *run_lookup(const cpu_queue *queue, cpu_kernel *kernel,
                              const weir_launch_args *args) {
    cpu_launch launch = {kernel, args};
    WEIR_TRY(check_ids(&launch));
    cpu_chain_run_from(&((embedding_kernel *)kernel)->rest, queue->threads, args, look_up, &launch);
    return NULL;
}

// A thread owns some of the table's rows, and adds to each in the order of the ids.
CPU_VECTORIZED static void add_to_rows(const void *context, cpu_part part) {
    const cpu_launch *launch = context;
    const embedding_kernel *kernel = (const embedding_kernel *)launch->kernel;
    int64_t width = kernel->width;
    const float *dy = launch->args->inputs[0].data;
    float *table = launch->args->outputs->data;
    memset(table + part.begin * width, 0,
           (size_t)((part.end - part.begin) * width) * sizeof *table);
    for (int64_t i = 0; i < kernel->id_count; i++) {
        int64_t row = id_at(launch, i) - kernel->first_row;
        if (row < part.begin || row >= part.end)
            continue;
#pragma omp simd
        for (int64_t k = 0; k < width; k++)
            table[row * width + k] += dy[i * width + k];
    }
    cpu_chain_run_range(&kernel->rest, launch->args, part.begin * width, part.end * width);
}

static weir_error *run_gradient(const cpu_queue *queue, cpu_kernel *base,
                                const weir_launch_args *args) {
    const embedding_kernel *kernel = (const embedding_kernel *)base;
    cpu_launch launch = {base, args};
    WEIR_TRY(check_ids(&launch));
    cpu_parallel(queue->threads, kernel->rows, (kernel->rows + kernel->id_count) * kernel->width,
                 add_to_rows, &launch);
    return NULL;
}

static bool select_embedding(const cpu_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    (void)device, (void)choice;
    cpu_want_plain(spec, 0, spec->stages->input_count);
    return cpu_chain_select(spec, 1);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    (void)device;
    embedding_kernel *kernel = (embedding_kernel *)base;
    bool gradient = cpu_stage_is(spec->stages, "embedding_grad");
    const weir_operand *table = gradient ? spec->outputs : spec->inputs;
    base->run = gradient ? run_gradient : run_lookup;
    kernel->first_row = table->share.start[0];
    kernel->rows = table->meta.dims[0];
    kernel->whole_rows = weir_operand_whole(table)->dims[0];
    kernel->width = table->meta.dims[1];
    kernel->id_count = weir_meta_elements(&spec->inputs[1].meta);
    kernel->id_dtype = spec->inputs[1].meta.dtype;
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

const cpu_family cpu_embedding = {sizeof(embedding_kernel), false, select_embedding, prepare};
