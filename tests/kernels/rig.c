#include "tests/kernels/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/job/element.h"
#include "kernels/devices.h"
#include "tests/support/test.h"

#define GUARD_BYTES ((size_t)4 * WEIR_ALIGNMENT)
// NaN in every float dtype, so that reading a guard or an unwritten result spoils the answer too.
#define POISON 0xFF
#define PATIENCE (120 * WEIR_SECOND)

static bool is_required(const char *device) {
    if (strcmp(device, "reference") == 0)
        return true;
    if (strcmp(device, "cpu") == 0 && access(build_path("kernels/cpu/weir-cpu.so"), F_OK) == 0)
        return true;
    const char *listed = getenv("WEIR_TEST_DEVICES");
    return listed &&
           strstr(weir_label_printf(",%s,", listed).chars, weir_label_printf(",%s,", device).chars);
}

bool rig_open(const char *device, int32_t threads, test_rig *out) {
    *out = (test_rig){.doing = weir_label_printf("opening %s", device)};
    weir_error *error =
        weir_device_open(device, &(weir_device_params){.threads = threads}, &out->device);
    if (weir_error_code(error) == WEIR_UNSUPPORTED && !is_required(device)) {
        report_skipped("kernels on %s: %s", device, weir_error_message(error));
        weir_error_free(error);
        return false;
    }
    rig_check(out, error);
    out->backend = out->device->backend;
    rig_check(out, out->backend->open_queue(out->device, &out->queue));
    return true;
}

void rig_close(test_rig *rig) {
    rig->backend->close_queue(rig->queue);
    rig->backend->close(rig->device);
}

void rig_fail(const test_rig *rig, const char *format, ...) {
    char reason[512];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    fail_at(__FILE__, __LINE__, "%s: %s", rig->doing.chars, reason);
}

void rig_check(const test_rig *rig, weir_error *error) {
    if (error)
        rig_fail(rig, "%s", weir_error_message(error));
}

static weir_error *finish(test_rig *rig) {
    if (!rig->backend->fence)
        return NULL;
    weir_fence fence;
    int64_t reached_at;
    rig_check(rig, rig->backend->fence(rig->queue, &fence));
    WEIR_TRY(rig->backend->wait(rig->queue, fence, weir_now() + PATIENCE, &reached_at));
    return reached_at < 0 ? weir_fail(WEIR_DEVICE, "the device never finished") : NULL;
}

static guarded_memory allocate(test_rig *rig, size_t bytes) {
    void *base;
    rig_check(rig, rig->backend->alloc(rig->device, bytes + 2 * GUARD_BYTES, &base));
    if ((uintptr_t)base % WEIR_ALIGNMENT != 0)
        rig_fail(rig, "an allocation is not aligned");
    return (guarded_memory){base, (char *)base + GUARD_BYTES, bytes};
}

static size_t operand_bytes(const weir_operand *operand) {
    return weir_meta_bytes(&operand->meta);
}

// The input whose memory an output takes over, or -1.
static int32_t host_of(const loaded_kernel *loaded, int32_t output) {
    if (loaded->shared == SHARE_UPDATES)
        return output < loaded->spec->stages->op->updates ? output : -1;
    return output == 0 ? loaded->shared : -1;
}

loaded_kernel rig_load(test_rig *rig, const weir_kernel_spec *spec, int32_t shared) {
    loaded_kernel loaded = {.rig = rig, .spec = spec, .shared = shared};
    size_t workspace_bytes = 0;
    rig_check(rig, rig->backend->prepare(rig->device, spec, &loaded.kernel, &workspace_bytes));
    for (int32_t i = 0; i < spec->input_count; i++)
        loaded.inputs[i] = allocate(rig, operand_bytes(&spec->inputs[i]));
    for (int32_t i = 0; i < spec->output_count; i++)
        loaded.outputs[i] = host_of(&loaded, i) < 0
                                ? allocate(rig, operand_bytes(&spec->outputs[i]))
                                : loaded.inputs[host_of(&loaded, i)];
    loaded.workspace = allocate(rig, workspace_bytes);
    return loaded;
}

void rig_unload(loaded_kernel *loaded) {
    const test_rig *rig = loaded->rig;
    rig->backend->discard(rig->device, loaded->kernel);
    for (int32_t i = 0; i < loaded->spec->input_count; i++)
        rig->backend->release(rig->device, loaded->inputs[i].base);
    for (int32_t i = 0; i < loaded->spec->output_count; i++)
        if (host_of(loaded, i) < 0)
            rig->backend->release(rig->device, loaded->outputs[i].base);
    rig->backend->release(rig->device, loaded->workspace.base);
}

// A host copy of guarded memory, all poison. It points past the first guard.
static char *new_image(weir_arena *arena, const guarded_memory *memory) {
    char *image = weir_arena_alloc(arena, memory->bytes + 2 * GUARD_BYTES, 1);
    REQUIRE(image);
    return (char *)memset(image, POISON, memory->bytes + 2 * GUARD_BYTES) + GUARD_BYTES;
}

static void upload(test_rig *rig, const guarded_memory *memory, const char *image) {
    rig_check(rig, rig->backend->copy(rig->queue, memory->base, image - GUARD_BYTES,
                                      memory->bytes + 2 * GUARD_BYTES, WEIR_HOST_TO_DEVICE));
}

static char *download(weir_arena *arena, test_rig *rig, const guarded_memory *memory,
                      const char *what) {
    char *image = new_image(arena, memory);
    memset(image - GUARD_BYTES, 0, memory->bytes + 2 * GUARD_BYTES);
    rig_check(rig, rig->backend->copy(rig->queue, image - GUARD_BYTES, memory->base,
                                      memory->bytes + 2 * GUARD_BYTES, WEIR_DEVICE_TO_HOST));
    rig_check(rig, finish(rig));
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if ((uint8_t)(image - GUARD_BYTES)[i] != POISON ||
            (uint8_t)image[memory->bytes + i] != POISON)
            rig_fail(rig, "the kernel wrote outside %s", what);
    return image;
}

static char *element_in(char *image, const weir_operand *operand, int64_t index) {
    return image + weir_layout_position(operand->layout, &operand->meta, index) *
                       (int64_t)weir_dtype_size(operand->meta.dtype);
}

static void pack(const weir_operand *operand, const char *plain, char *image) {
    size_t size = weir_dtype_size(operand->meta.dtype);
    for (int64_t i = 0, count = weir_meta_elements(&operand->meta); i < count; i++)
        memcpy(element_in(image, operand, i), plain + (size_t)i * size, size);
}

static void *unpack(weir_arena *arena, const weir_operand *operand, char *image) {
    size_t size = weir_dtype_size(operand->meta.dtype);
    int64_t count = weir_meta_elements(&operand->meta);
    char *plain = weir_arena_alloc(arena, (size_t)count, size);
    REQUIRE(plain);
    for (int64_t i = 0; i < count; i++)
        memcpy(plain + (size_t)i * size, element_in(image, operand, i), size);
    return plain;
}

void *rig_launch(weir_arena *arena, loaded_kernel *loaded, void *const *inputs, uint64_t version) {
    test_rig *rig = loaded->rig;
    const weir_kernel_spec *spec = loaded->spec;
    weir_view outputs[CASE_OUTPUTS];
    for (int32_t i = 0; i < spec->output_count; i++) {
        upload(rig, &loaded->outputs[i], new_image(arena, &loaded->outputs[i]));
        outputs[i] = (weir_view){loaded->outputs[i].data, &spec->outputs[i].meta, 0};
    }
    upload(rig, &loaded->workspace, new_image(arena, &loaded->workspace));
    char *images[CASE_INPUTS] = {0};
    weir_view views[CASE_INPUTS];
    int32_t input_count = spec->input_count;
    for (int32_t i = 0; i < input_count; i++) {
        weir_operand *input = &spec->inputs[i];
        images[i] = new_image(arena, &loaded->inputs[i]);
        pack(input, inputs[i], images[i]);
        upload(rig, &loaded->inputs[i], images[i]);
        views[i] = (weir_view){loaded->inputs[i].data, &input->meta, input->variable ? version : 0};
    }
    weir_launch_args args = {views, outputs,
                             loaded->workspace.bytes ? loaded->workspace.data : NULL, loaded->step,
                             loaded->micro_batch};
    weir_error *error = rig->backend->launch(rig->queue, loaded->kernel, &args);
    error = error ? error : finish(rig);
    if (loaded->failure && !(error && strstr(weir_error_message(error), loaded->failure)))
        rig_fail(rig, "it should fail with \"%s\": %s", loaded->failure, weir_error_message(error));
    if (loaded->failure)
        weir_error_free(error);
    else
        rig_check(rig, error);

    download(arena, rig, &loaded->workspace, "its workspace");
    for (int32_t i = 0; i < spec->output_count; i++) {
        char *image = download(arena, rig, &loaded->outputs[i], "its output");
        loaded->results[i] = loaded->failure ? NULL : unpack(arena, &spec->outputs[i], image);
        if (host_of(loaded, i) >= 0)
            images[host_of(loaded, i)] = NULL;
    }
    for (int32_t i = 0; i < input_count; i++)
        if (images[i] && memcmp(download(arena, rig, &loaded->inputs[i], "an input"), images[i],
                                loaded->inputs[i].bytes) != 0)
            rig_fail(rig, "the kernel changed input %d", i);
    return loaded->results[0];
}
