// OneFlow's metas, SBPs, source lines, attributes and placements, in Weir's terms.
#include <string.h>

#include "core/base/limits.h"
#include "formats/oneflow/reader.h"

#define OLD_DTYPE_FIELD 2
#define DEEPEST_SCOPE 16

static weir_dtype dtype_of(Oneflow__DataType dtype) {
    switch (dtype) {
    case ONEFLOW__DATA_TYPE__kFloat: return WEIR_F32;
    case ONEFLOW__DATA_TYPE__kDouble: return WEIR_F64;
    case ONEFLOW__DATA_TYPE__kInt32: return WEIR_I32;
    case ONEFLOW__DATA_TYPE__kInt64: return WEIR_I64;
    case ONEFLOW__DATA_TYPE__kUInt8: return WEIR_U8;
    case ONEFLOW__DATA_TYPE__kFloat16: return WEIR_F16;
    case ONEFLOW__DATA_TYPE__kBFloat16: return WEIR_BF16;
    case ONEFLOW__DATA_TYPE__kBool: return WEIR_BOOL;
    default: return WEIR_DTYPE_UNKNOWN;
    }
}

weir_meta weir_oneflow_meta(const Oneflow__Shape *shape, Oneflow__DataType dtype) {
    weir_meta meta = {WEIR_F64, -1};
    if (shape && shape->n_dim <= WEIR_MAX_AXES) {
        for (meta.ndim = 0; meta.ndim < (int32_t)shape->n_dim; meta.ndim++)
            meta.dims[meta.ndim] = shape->dim[meta.ndim];
        weir_error *absurd = weir_meta_check(&meta);
        meta = absurd ? WEIR_UNKNOWN_META : meta;
        weir_error_free(absurd);
    }
    meta.dtype = dtype_of(dtype);
    return meta;
}

weir_meta weir_oneflow_blob_meta(const Oneflow__BlobDesc *blob) {
    if (!blob)
        return WEIR_UNKNOWN_META;
    Oneflow__DataType dtype = blob->data_type;
    for (unsigned i = 0; i < blob->base.n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *field = &blob->base.unknown_fields[i];
        if (field->tag == OLD_DTYPE_FIELD && field->wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
            dtype = (Oneflow__DataType)field->data[0];
    }
    return weir_oneflow_meta(blob->shape, dtype);
}

weir_sbp weir_oneflow_sbp(Oneflow__Sbp *const *axes, size_t count, int32_t mesh_ndim) {
    weir_sbp sbp = {0};
    for (int32_t i = 0; i < mesh_ndim && (size_t)i < count && axes[i]; i++) {
        const Oneflow__Split *split = axes[i]->split_parallel;
        if (split && split->axis >= 0 && split->axis < WEIR_MAX_AXES)
            sbp.along[i] = WEIR_SPLIT(split->axis);
        else if (axes[i]->partial_sum_parallel)
            sbp.along[i] = WEIR_PARTIAL;
    }
    return sbp;
}

// `loc` lists frames, innermost last: "Python Stack[-1]: 'build' at 'train.py': line 47; ".
weir_source weir_oneflow_source(weir_arena *arena, const Oneflow__Op *op) {
    static const char before[] = "' at '", after[] = "': line ", library[] = "site-packages/";
    const char *file = NULL, *file_end = NULL;
    for (const char *at = weir_or_empty(op->loc), *end;
         (at = strstr(at, before)) && (end = strstr(at += strlen(before), after)); at = end) {
        if (file && memmem(at, (size_t)(end - at), library, strlen(library)))
            continue;
        file = at;
        file_end = end;
    }
    long line = file ? strtol(file_end + strlen(after), NULL, 10) : 0;
    if (line < 1 || line > INT32_MAX)
        return (weir_source){0};
    return (weir_source){weir_arena_printf(arena, "%.*s", (int)(file_end - file), file), (int)line};
}

// "model.fc1-matmul-3" and "model.fc1.weight" are in "model/fc1"; "System-AutoTick-Tick_9" is in
// "System/AutoTick".
const char *weir_oneflow_scope(weir_arena *arena, const char *name) {
    static const char system[] = "System-";
    char *scope = weir_arena_strdup(arena, *name == '_' ? "" : name);
    if (!scope)
        return NULL;
    if (strncmp(scope, system, strlen(system)) == 0)
        scope[strlen(system) - 1] = '.';
    char *end = strchr(scope, '-');
    end = end ? end : strrchr(scope, '.');
    *(end ? end : scope) = '\0';
    int32_t depth = 0;
    for (char *at = scope; *at; at++)
        if (*at == '.' || *at == '/')
            *at = at > scope && at[-1] != '/' && at[1] && ++depth < DEEPEST_SCOPE ? '/' : '_';
    return scope;
}

static weir_error *read_list(weir_arena *arena, const Oneflow__Attr *value, weir_attr *out) {
    if (value->at_shape || value->at_list_int64) {
        out->kind = WEIR_ATTR_INTS;
        out->ints = value->at_shape ? value->at_shape->dim : value->at_list_int64->val;
        out->count =
            (int32_t)(value->at_shape ? value->at_shape->n_dim : value->at_list_int64->n_val);
    } else if (value->at_list_int32) {
        int64_t *ints;
        WEIR_ALLOC(arena, ints, value->at_list_int32->n_val);
        for (; (size_t)out->count < value->at_list_int32->n_val; out->count++)
            ints[out->count] = value->at_list_int32->val[out->count];
        out->kind = WEIR_ATTR_INTS;
        out->ints = ints;
    } else if (value->at_list_float) {
        double *reals;
        WEIR_ALLOC(arena, reals, value->at_list_float->n_val);
        for (; (size_t)out->count < value->at_list_float->n_val; out->count++)
            reals[out->count] = value->at_list_float->val[out->count];
        out->kind = WEIR_ATTR_REALS;
        out->reals = reals;
    }
    return NULL;
}

// Leaves the kind 0 if Weir has none for it.
static weir_error *read_attr(weir_arena *arena, const Oneflow__Attr *value, weir_attr *out) {
    if (value->has_at_int32 || value->has_at_int64 || value->has_at_bool) {
        out->kind = WEIR_ATTR_INT;
        out->integer = value->has_at_int32   ? value->at_int32
                       : value->has_at_int64 ? value->at_int64
                                             : value->at_bool;
    } else if (value->has_at_float || value->has_at_double) {
        out->kind = WEIR_ATTR_REAL;
        out->real = value->has_at_float ? value->at_float : value->at_double;
    } else if (value->has_at_data_type) {
        out->kind = WEIR_ATTR_TEXT;
        out->text = weir_dtype_name(dtype_of(value->at_data_type));
    } else if (value->has_at_string) {
        out->kind = WEIR_ATTR_TEXT;
        WEIR_NEED(out->text =
                      weir_arena_printf(arena, "%.*s", (int)value->at_string.len,
                                        weir_or_empty((const char *)value->at_string.data)));
    }
    return read_list(arena, value, out);
}

static int compare_attrs(const void *a, const void *b) {
    return strcmp(((const weir_attr *)a)->name, ((const weir_attr *)b)->name);
}

weir_error *weir_oneflow_attrs(weir_arena *arena, const Oneflow__Op *op, weir_attrs *out) {
    WEIR_VEC(weir_attr) attrs = {0};
    WEIR_EACH_OF (Oneflow__AttrEntry, entry, op->user_conf, attr) {
        weir_attr attr = {entry->key};
        if (entry->key && entry->value)
            WEIR_TRY(read_attr(arena, entry->value, &attr));
        if (attr.kind)
            WEIR_PUSH(arena, attrs, attr);
    }
    weir_text after = {0};
    WEIR_EACH_OF (char, name, op, ctrl_in_op_name)
        weir_text_printf(&after, "%s%s", after.length ? ", " : "", name);
    if (op->n_ctrl_in_op_name > 0) {
        weir_attr attr = {"ctrl_in", WEIR_ATTR_TEXT, .text = weir_text_finish(&after, arena)};
        WEIR_NEED(attr.text);
        WEIR_PUSH(arena, attrs, attr);
    }
    // A binary map has no order.
    if (attrs.count)
        qsort(attrs.at, (size_t)attrs.count, sizeof *attrs.at, compare_attrs);
    *out = (weir_attrs){attrs.at, attrs.count};
    return NULL;
}

// "@rank:device" or "@rank:first-last"; without the "@" the rank is a machine.
typedef struct {
    long rank, first, last;
} devices;

static weir_error *parse_devices(const char *name, devices *out) {
    char *end;
    out->rank = strtol(name + (*name == '@'), &end, 10);
    out->first = out->last = *end == ':' ? strtol(end + 1, &end, 10) : -1;
    if (*end == '-')
        out->last = strtol(end + 1, &end, 10);
    if (*end || out->rank < 0 || out->first < 0 || out->last < out->first)
        return weir_fail(WEIR_BAD_FILE, "`%s` names no devices, as `@0:0-3` does", name);
    return out->rank < WEIR_MAX_RANKS && out->last < WEIR_MAX_RANKS
               ? NULL
               : weir_fail(WEIR_LIMIT, "`%s` is past the limit of %d ranks", name, WEIR_MAX_RANKS);
}

typedef struct {
    weir_oneflow_graph *graph;
    long devices_per_rank; // 0 while ranks are shown as they are
    weir_ids ranks;
} placer;

static weir_error *list_ranks(placer *self, const Oneflow__ParallelConf *conf, int64_t *count) {
    self->ranks.count = 0;
    *count = 0;
    WEIR_EACH_OF (char, name, conf, device_name) {
        devices each;
        WEIR_TRY(parse_devices(name, &each));
        if ((*count += each.last - each.first + 1) > WEIR_MAX_RANKS)
            return weir_fail(WEIR_LIMIT, "a placement is past the limit of %d devices",
                             WEIR_MAX_RANKS);
        if (!self->devices_per_rank)
            WEIR_PUSH(self->graph->arena, self->ranks, (int32_t)each.rank);
        for (long i = each.first; self->devices_per_rank && i <= each.last; i++)
            WEIR_PUSH(self->graph->arena, self->ranks,
                      (int32_t)(each.rank * self->devices_per_rank + i));
    }
    weir_ids_sort(&self->ranks);
    return NULL;
}

static weir_error *place(placer *self, const Oneflow__ParallelConf *conf, weir_id *out) {
    int64_t count, product = 1;
    WEIR_TRY(list_ranks(self, conf, &count));
    *out = WEIR_SELF;
    if (count == 0)
        return NULL;
    const char *tag = conf->device_tag && *conf->device_tag ? conf->device_tag : "cpu";
    weir_placement placement = {strcmp(tag, "gpu") == 0 ? "cuda" : tag, false, self->ranks};
    const Oneflow__Shape *mesh = conf->hierarchy;
    for (size_t i = 0; mesh && i < mesh->n_dim && i < WEIR_MAX_MESH_AXES; i++) {
        bool sound = mesh->dim[i] > 0 && mesh->dim[i] <= count;
        product *= placement.mesh[placement.mesh_ndim++] = sound ? (int32_t)mesh->dim[i] : 0;
    }
    if (placement.mesh_ndim == 0 || product != self->ranks.count)
        placement = (weir_placement){placement.device, false, self->ranks, 1, {self->ranks.count}};
    return weir_job_add_placement(self->graph->job, &placement, out);
}

// The ops of a job's group share one message, which is read once.
static weir_error *first_use(weir_arena *arena, weir_map *seen, const void *conf, weir_id op,
                             weir_id *out) {
    const char *key = weir_arena_printf(arena, "%p", conf);
    WEIR_NEED(key);
    *out = weir_map_get(seen, key);
    return *out == WEIR_NONE ? weir_map_put(arena, seen, key, *out = op) : NULL;
}

weir_error *weir_oneflow_place(weir_oneflow_graph *graph, weir_id **out) {
    placer self = {graph};
    weir_map seen = {0};
    weir_id *first;
    WEIR_ALLOC(graph->arena, first, graph->ops.count);
    WEIR_ALLOC(graph->arena, *out, graph->ops.count);
    long most = 0;
    bool crowded = false;
    for (weir_id id = 0; id < graph->ops.count; id++) {
        const Oneflow__ParallelConf *conf = graph->ops.at[id].placement;
        WEIR_TRY(first_use(graph->arena, &seen, conf, id, &first[id]));
        if (first[id] != id)
            continue;
        int64_t count;
        WEIR_TRY(list_ranks(&self, conf, &count));
        crowded |= count > self.ranks.count;
        WEIR_EACH_OF (char, name, conf, device_name) {
            devices each;
            WEIR_TRY(parse_devices(name, &each));
            most = each.last >= most ? each.last + 1 : most;
        }
    }
    if (crowded && !graph->of_plan) {
        self.devices_per_rank = most;
        WEIR_TRY(weir_oneflow_warn(graph->arena, graph->import,
                                   "A rank of `%s` drives several devices, so each device is shown "
                                   "as a rank: device d of rank r is %ld r + d.",
                                   graph->job->name, most));
    }
    for (weir_id id = 0; id < graph->ops.count; id++) {
        if (first[id] == id)
            WEIR_TRY(place(&self, graph->ops.at[id].placement, &(*out)[id]));
        (*out)[id] = (*out)[first[id]];
    }
    return NULL;
}
