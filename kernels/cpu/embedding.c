// embedding and gather, which pick rows by number, and their gradients. An embedding's table may be
// one piece of a larger one; gather has many tables, and counts a negative index from the end.
#include <inttypes.h>

#include "core/job/element.h"
#include "kernels/cpu/chain.h"
#include "kernels/cpu/families.h"

typedef struct {
    cpu_kernel base;
    int64_t tables, rows, width;
    int64_t first_row, whole_rows;
    int64_t id_count;
    weir_dtype id_dtype;
    bool gathers;
    cpu_chain rest;
} embedding_kernel;

typedef struct {
    const embedding_kernel *kernel;
    const weir_launch_args *args;
    const int64_t *rows; // for each id; outside the table if another piece has it
} lookup;

static weir_error *find_rows(const embedding_kernel *kernel, const weir_launch_args *args,
                             lookup *out) {
    int64_t *rows = args->workspace, extent = kernel->whole_rows;
    *out = (lookup){kernel, args, rows};
    for (int64_t i = 0; i < kernel->id_count; i++) {
        int64_t id = weir_load_int(kernel->id_dtype, args->inputs[1].data, i);
        if (id >= extent || id < (kernel->gathers ? -extent : 0))
            return weir_fail(WEIR_INVALID,
                             kernel->gathers ? "there is no index %" PRId64 " among %" PRId64
                                             : "the id %" PRId64 " is outside the table's %" PRId64
                                               " rows",
                             id, extent);
        rows[i] = (id < 0 ? id + extent : id) - kernel->first_row;
    }
    return NULL;
}

static void look_up(const void *context, int64_t first, int64_t count, float *out) {
    const lookup *work = context;
    const embedding_kernel *kernel = work->kernel;
    int64_t width = kernel->width, column = first % width, id = first / width % kernel->id_count;
    const float *table = (const float *)work->args->inputs[0].data +
                         first / width / kernel->id_count * kernel->rows * width;
    for (int64_t run; count > 0; count -= run, out += run, column = 0) {
        int64_t row = work->rows[id];
        run = cpu_min(count, width - column);
        if (row < 0 || row >= kernel->rows)
            memset(out, 0, (size_t)run * sizeof *out);
        else if (width == 1)
            *out = table[row];
        else
            memcpy(out, table + row * width + column, (size_t)run * sizeof *out);
        if (++id == kernel->id_count) {
            id = 0;
            table += kernel->rows * width;
        }
    }
}

static weir_error *run_lookup(const cpu_queue *queue, cpu_kernel *base,
                              const weir_launch_args *args) {
    lookup work;
    WEIR_TRY(find_rows((const embedding_kernel *)base, args, &work));
    cpu_chain_run_from(&work.kernel->rest, queue->threads, args, look_up, &work);
    return NULL;
}

// A thread owns some of the tables' rows, and adds to each in the order of the ids.
CPU_VECTORIZED static void add_to_rows(const void *context, cpu_part part) {
    const lookup *work = context;
    const embedding_kernel *kernel = work->kernel;
    int64_t width = kernel->width;
    float *out = work->args->outputs->data;
    memset(out + part.begin * width, 0, (size_t)((part.end - part.begin) * width) * sizeof *out);
    for (int64_t table = part.begin / kernel->rows; table * kernel->rows < part.end; table++) {
        const float *dy =
            (const float *)work->args->inputs->data + table * kernel->id_count * width;
        for (int64_t i = 0; i < kernel->id_count; i++) {
            int64_t row = table * kernel->rows + work->rows[i];
            if (row < part.begin || row >= part.end)
                continue;
#pragma omp simd
            for (int64_t k = 0; k < width; k++)
                out[row * width + k] += dy[i * width + k];
        }
    }
    cpu_chain_run_range(&kernel->rest, work->args, part.begin * width, part.end * width);
}

static weir_error *run_gradient(const cpu_queue *queue, cpu_kernel *base,
                                const weir_launch_args *args) {
    const embedding_kernel *kernel = (const embedding_kernel *)base;
    lookup work;
    WEIR_TRY(find_rows(kernel, args, &work));
    cpu_parallel(queue->threads, kernel->tables * kernel->rows,
                 kernel->tables * (kernel->rows + kernel->id_count) * kernel->width, add_to_rows,
                 &work);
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
    const weir_stage *stage = spec->stages;
    bool gradient = cpu_stage_is(stage, "embedding_grad") || cpu_stage_is(stage, "gather_grad");
    const weir_operand *table = gradient ? spec->outputs : spec->inputs;
    const weir_meta *meta = &table->meta;
    base->run = gradient ? run_gradient : run_lookup;
    kernel->gathers = cpu_stage_is(stage, "gather") || cpu_stage_is(stage, "gather_grad");
    int32_t axis = kernel->gathers ? cpu_axis_of(stage, meta) : 0;
    kernel->tables = weir_meta_span(meta, 0, axis);
    kernel->rows = meta->dims[axis];
    kernel->width = weir_meta_span(meta, axis + 1, meta->ndim);
    kernel->first_row = kernel->gathers ? 0 : table->share.start[0];
    kernel->whole_rows = kernel->gathers ? kernel->rows : weir_operand_whole(table)->dims[0];
    kernel->id_count = weir_meta_elements(&spec->inputs[1].meta);
    kernel->id_dtype = spec->inputs[1].meta.dtype;
    base->workspace_bytes = (size_t)kernel->id_count * sizeof(int64_t);
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

const cpu_family cpu_embedding = {sizeof(embedding_kernel), false, select_embedding, prepare};
