#include "cli/inputs.h"

#include <string.h>

#include "api/handles.h"
#include "core/base/hash.h"
#include "core/job/element.h"
#include "formats/npy/npy.h"

static bool has_shape(const weir_args *args, const char *name) {
    WEIR_EACH (const weir_array, shape, args->shaping.shapes)
        if (strcmp(shape->name, name) == 0)
            return true;
    return false;
}

weir_error *weir_shapes_from_inputs(weir_args *args) {
    WEIR_EACH (weir_input_file, file, args->inputs) {
        WEIR_TRY(weir_npy_read(&args->arena, file->path, &file->array));
        file->array.name = file->name;
        if (!has_shape(args, file->name))
            WEIR_PUSH(&args->arena, args->shaping.shapes, file->array);
    }
    return NULL;
}

weir_error *weir_read_inputs(weir_args *args, const weir_job *job, weir_arrays **out) {
    weir_arrays *lists = NULL;
    WEIR_ALLOC(&args->arena, lists, job->inputs.count);
    for (int32_t i = 0; i < job->inputs.count; i++) {
        const weir_value *input = &job->values.at[job->inputs.at[i].value];
        WEIR_TRY(weir_wrap(weir_meta_check(&input->meta), "the input `%s`", input->name));
        WEIR_EACH (const weir_input_file, file, args->inputs)
            if (strcmp(file->name, input->name) == 0)
                WEIR_PUSH(&args->arena, lists[i], file->array);
        if (lists[i].count > 0)
            continue;
        void *data = weir_arena_alloc(&args->arena, 1, weir_meta_bytes(&input->meta));
        WEIR_NEED(data);
        weir_fill_random(&input->meta, data, weir_hash_text((uint64_t)args->seed, input->name));
        WEIR_PUSH(&args->arena, lists[i], (weir_array){input->name, input->meta, data});
    }
    *out = lists;
    return NULL;
}

weir_error *weir_input_tensor(weir_graph *graph, int32_t input, const weir_array *array,
                              weir_tensor **out) {
    const weir_value *value = &graph->job->values.at[graph->job->inputs.at[input].value];
    const weir_placement *placement = &graph->job->placements.at[value->placement];
    weir_sbp sbp = weir_sbp_fits(&array->meta, placement, value->sbp) ? value->sbp : (weir_sbp){0};
    return weir_tensor_make(graph->context, &array->meta, placement, sbp, array->data, out);
}
