// The cpu backend. Work is done when `launch` returns. What no family takes goes to the reference
// backend, so every op and dtype runs.
#include <omp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/cpu/families.h"
#include "kernels/cpu/measure.h"
#include "kernels/cpu/primitive.h"
#include "kernels/reference/reference.h"

WEIR_API extern const weir_backend weir_backend_module;

#define KIB ((int64_t)1024)
#define HUGE_PAGE ((size_t)2 << 20)

typedef struct {
    cpu_kernel base;
    weir_kernel *reference;
} untuned_kernel;

static weir_error *run_untuned(const cpu_queue *queue, cpu_kernel *kernel,
                               const weir_launch_args *args) {
    (void)queue;
    return weir_reference_backend.launch(NULL, ((untuned_kernel *)kernel)->reference, args);
}

static void release_untuned(cpu_kernel *kernel) {
    weir_reference_backend.discard(NULL, ((untuned_kernel *)kernel)->reference);
}

static weir_error *prepare_untuned(const cpu_device *device, const weir_kernel_spec *spec,
                                   cpu_kernel *kernel) {
    (void)device;
    weir_error *error = weir_reference_backend.prepare(
        NULL, spec, &((untuned_kernel *)kernel)->reference, &kernel->workspace_bytes);
    if (weir_error_code(error) == WEIR_UNSUPPORTED) {
        weir_error_free(error);
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cpu backend has no %s with these layouts and fusions on this "
                         "machine; compile the job again here",
                         spec->stages[0].op->name);
    }
    WEIR_TRY(error);
    kernel->run = run_untuned;
    kernel->release = release_untuned;
    return NULL;
}

static const cpu_family untuned = {sizeof(untuned_kernel), true, NULL, prepare_untuned};

static void close_device(weir_device *base) {
    cpu_device *device = (cpu_device *)base;
    if (device->engine)
        dnnl_engine_destroy(device->engine);
    free(device);
}

// Follows oneDNN, so that its ONEDNN_MAX_CPU_ISA narrows these loops too.
static cpu_simd choose_simd(void) {
#ifdef __x86_64__
    unsigned sets = dnnl_get_effective_cpu_isa();
    if ((sets & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core)
        return (cpu_simd){&cpu_matrix_avx512, &cpu_winograd_2_avx512, &cpu_winograd_4_avx512};
    if ((sets & dnnl_cpu_isa_avx2) == dnnl_cpu_isa_avx2 && __builtin_cpu_supports("fma"))
        return (cpu_simd){&cpu_matrix_avx2, &cpu_winograd_2_avx2, &cpu_winograd_4_avx2};
#endif
    return (cpu_simd){&cpu_matrix_baseline, &cpu_winograd_2_baseline, &cpu_winograd_4_baseline};
}

static int64_t find_cache_bytes(void) {
    int64_t bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return bytes > 0 ? cpu_min(cpu_max(bytes, 256 * KIB), 2048 * KIB) : 1024 * KIB;
}

static weir_error *start_device(cpu_device *device) {
    const dnnl_version_t *version = dnnl_version();
    device->simd = choose_simd();
    device->cache_floats = find_cache_bytes() / (int64_t)sizeof(float);
    snprintf(device->base.description, sizeof device->base.description,
             "%s, oneDNN %d.%d, %d thread%s", device->simd.matrix->name, version->major,
             version->minor, device->threads, weir_plural(device->threads));
    return onednn_check(dnnl_engine_create(&device->engine, dnnl_cpu, 0), "start");
}

static weir_error *open_device(const weir_device_params *params, weir_device **out) {
    if (params->threads < 0 || params->threads > CPU_MAX_THREADS)
        return weir_fail(WEIR_INVALID, "the cpu backend takes 1 to %d threads, not %d",
                         CPU_MAX_THREADS, params->threads);
    cpu_device *device = calloc(1, sizeof *device);
    WEIR_NEED(device);
    device->base.backend = &weir_backend_module;
    device->threads = params->threads ? params->threads : omp_get_num_procs();
    weir_error *error = start_device(device);
    if (error)
        close_device(&device->base);
    else
        *out = &device->base;
    return error;
}

void *cpu_allocate(size_t bytes) {
    void *memory = NULL;
    bool huge = bytes >= HUGE_PAGE;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : WEIR_ALIGNMENT, bytes) != 0)
        return NULL;
    // Only advice: with small pages, strided reads miss the TLB.
    if (huge)
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

static weir_error *allocate(weir_device *device, size_t bytes, void **out) {
    (void)device;
    *out = cpu_allocate(bytes);
    return *out ? NULL
                : weir_fail(WEIR_NO_MEMORY, "cannot allocate %s of host memory",
                            weir_bytes_label((int64_t)bytes).chars);
}

static void release(weir_device *device, void *memory) {
    (void)device;
    free(memory);
}

static weir_error *select_kernel(weir_device *device, weir_kernel_spec *spec,
                                 weir_kernel_choice *choice) {
    WEIR_TRY(cpu_select_tuned((cpu_device *)device, spec, choice));
    return choice->supported ? NULL : weir_reference_backend.select(NULL, spec, choice);
}

static void discard(weir_device *device, weir_kernel *base) {
    (void)device;
    cpu_kernel *kernel = (cpu_kernel *)base;
    if (kernel->release)
        kernel->release(kernel);
    weir_arena_free(&kernel->arena);
    free(kernel);
}

static weir_error *prepare(weir_device *base, const weir_kernel_spec *spec, weir_kernel **out,
                           size_t *workspace_bytes) {
    const cpu_device *device = (const cpu_device *)base;
    const cpu_family *family;
    WEIR_TRY(cpu_find_family(device, spec, &family));
    if (!family)
        family = &untuned;
    cpu_kernel *kernel = calloc(1, family->kernel_bytes);
    WEIR_NEED(kernel);
    int32_t before = cpu_swap_threads(device->threads);
    weir_error *error = family->prepare(device, spec, kernel);
    cpu_swap_threads(before);
    if (error) {
        discard(base, (weir_kernel *)kernel);
        return error;
    }
    *out = (weir_kernel *)kernel;
    *workspace_bytes = kernel->workspace_bytes;
    return NULL;
}

static weir_error *open_queue(weir_device *base, weir_queue **out) {
    const cpu_device *device = (const cpu_device *)base;
    cpu_queue *queue = calloc(1, sizeof *queue);
    WEIR_NEED(queue);
    queue->threads = device->threads;
    weir_error *error = onednn_check(
        dnnl_stream_create(&queue->stream, device->engine, dnnl_stream_in_order), "open a stream");
    if (error)
        free(queue);
    else
        *out = (weir_queue *)queue;
    return error;
}

static void close_queue(weir_queue *queue) {
    dnnl_stream_destroy(((cpu_queue *)queue)->stream);
    free(queue);
}

static weir_error *copy(weir_queue *queue, void *to, const void *from, size_t bytes,
                        weir_copy_direction direction) {
    return weir_reference_backend.copy(queue, to, from, bytes, direction);
}

static weir_error *launch(weir_queue *queue, weir_kernel *base, const weir_launch_args *args) {
    cpu_kernel *kernel = (cpu_kernel *)base;
    return kernel->run((const cpu_queue *)queue, kernel, args);
}

const weir_backend weir_backend_module = {
    .abi = WEIR_BACKEND_ABI,
    .name = "cpu",
    .host_memory = true,
    .open = open_device,
    .close = close_device,
    .alloc = allocate,
    .release = release,
    .select = select_kernel,
    .prepare = prepare,
    .discard = discard,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .copy = copy,
    .launch = launch,
    .measure = cpu_measure,
};
