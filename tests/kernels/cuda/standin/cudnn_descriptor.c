// cuDNN's descriptors. Tensors, convolutions and operations are also given to the real library,
// which checks them with no GPU, so it is the judge of attributes, types and output sizes.
#include "tests/kernels/cuda/standin/cudnn_descriptor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char last_reason[256];

static void *real_function(const char *name) {
    static void *library;
    if (!library)
        library = dlopen(REAL_CUDNN, RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        standin_misuse("the real cuDNN cannot be used: %s", dlerror());
    return function;
}

#define REAL(function) ((__typeof__(function) *)real_function(#function))

cudnnStatus_t descriptor_refuse(cudnnStatus_t status, const char *reason) {
    snprintf(last_reason, sizeof last_reason, "%s", reason);
    return status;
}

static cudnnStatus_t from_real(cudnnStatus_t status) {
    if (status)
        REAL(cudnnGetLastErrorString)(last_reason, sizeof last_reason);
    return status;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    STANDIN_CALL;
    return REAL(cudnnGetErrorString)(status);
}

void cudnnGetLastErrorString(char *message, size_t max_size) {
    snprintf(message, max_size, "%s", last_reason);
    last_reason[0] = '\0';
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    STANDIN_CALL;
    if (planted)
        return CUDNN_STATUS_NOT_INITIALIZED;
    *handle = standin_new(sizeof **handle);
    (*handle)->gpu = standin_current_gpu();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    free(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

static bool needs_gpu(cudnnBackendDescriptorType_t type) {
    return type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR ||
           type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR ||
           type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR || type == CUDNN_BACKEND_ENGINE_DESCRIPTOR ||
           type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor_) {
    STANDIN_CALL;
    descriptor made = {descriptorType};
    cudnnStatus_t status =
        needs_gpu(descriptorType)
            ? CUDNN_STATUS_SUCCESS
            : from_real(REAL(cudnnBackendCreateDescriptor)(descriptorType, &made.real));
    if (!status)
        *descriptor_ = memcpy(standin_new(sizeof made), &made, sizeof made);
    return status;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor_) {
    STANDIN_CALL;
    descriptor *object = descriptor_;
    cudnnStatus_t status =
        object->real ? REAL(cudnnBackendDestroyDescriptor)(object->real) : CUDNN_STATUS_SUCCESS;
    free(object);
    return status;
}

const attribute *descriptor_get(const descriptor *object, cudnnBackendAttributeName_t name) {
    static const attribute unset;
    for (int32_t i = object->attribute_count - 1; i >= 0; i--)
        if (object->attributes[i].name == name)
            return &object->attributes[i];
    return &unset;
}

static void copy_value(attribute *to, int64_t i, cudnnBackendAttributeType_t type,
                       const void *values) {
    switch (type) {
    case CUDNN_TYPE_INT64: to->at[i].integer = ((const int64_t *)values)[i]; break;
    case CUDNN_TYPE_BOOLEAN: to->at[i].integer = ((const bool *)values)[i]; break;
    case CUDNN_TYPE_FLOAT: to->at[i].real = ((const float *)values)[i]; break;
    case CUDNN_TYPE_DOUBLE: to->at[i].real = ((const double *)values)[i]; break;
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: to->at[i].pointer = ((void *const *)values)[i]; break;
    default: to->at[i].integer = ((const int *)values)[i];
    }
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor_,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements) {
    STANDIN_CALL;
    descriptor *object = descriptor_;
    if (object->attribute_count == MOST_ATTRIBUTES || elementCount > MOST_VALUES)
        standin_misuse("a descriptor is too large for the stand-in");
    if (object->finalized)
        return descriptor_refuse(CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is finalized");
    attribute *added = &object->attributes[object->attribute_count++];
    *added = (attribute){attributeName, elementCount};
    cudnnBackendDescriptor_t twins[MOST_VALUES];
    bool links = attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    for (int64_t i = 0; i < elementCount; i++) {
        copy_value(added, i, attributeType, arrayOfElements);
        if (links && (!added->at[i].link || !added->at[i].link->finalized))
            return descriptor_refuse(CUDNN_STATUS_BAD_PARAM,
                                     "a descriptor that it refers to is not finalized");
        twins[i] = links ? added->at[i].link->real : NULL;
    }
    if (!object->real)
        return CUDNN_STATUS_SUCCESS;
    return from_real(REAL(cudnnBackendSetAttribute)(object->real, attributeName, attributeType,
                                                    elementCount, links ? twins : arrayOfElements));
}

static cudnnStatus_t need(const descriptor *object, cudnnBackendAttributeName_t first,
                          cudnnBackendAttributeName_t second) {
    if (descriptor_get(object, first)->count > 0 && descriptor_get(object, second)->count > 0)
        return CUDNN_STATUS_SUCCESS;
    return descriptor_refuse(CUDNN_STATUS_BAD_PARAM, "a required attribute is not set");
}

static cudnnStatus_t finalize(descriptor *object) {
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    switch (object->type) {
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
        status = need(object, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_ATTR_OPERATIONGRAPH_OPS);
        return status ? status : descriptor_check_graph(object);
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
        return need(object, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_ATTR_ENGINEHEUR_MODE);
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
        status =
            need(object, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
        if (status)
            return status;
        object->engine =
            descriptor_get(object, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)->at[0].link->engine;
        return object->engine == ENGINE_THAT_DOES_NOT_FIT
                   ? descriptor_refuse(CUDNN_STATUS_NOT_SUPPORTED, "the engine does not fit")
                   : status;
    default:
        if (!object->real)
            standin_misuse("only the heuristic makes engines here");
        return from_real(REAL(cudnnBackendFinalize)(object->real));
    }
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor_) {
    STANDIN_CALL;
    descriptor *object = descriptor_;
    cudnnStatus_t status = planted ? CUDNN_STATUS_INTERNAL_ERROR : finalize(object);
    object->finalized = !status;
    return status;
}

// The caller has created the descriptors that are to be filled.
static int64_t suggest(const descriptor *heuristic, int64_t room, descriptor *const *configs) {
    for (int32_t i = 0; i < room && i < ENGINE_COUNT; i++) {
        if (configs[i]->type != CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
            standin_misuse("the heuristic's results are engine configurations");
        configs[i]->attributes[configs[i]->attribute_count++] =
            *descriptor_get(heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
        configs[i]->engine = i;
        configs[i]->finalized = true;
    }
    return room == 0 || room > ENGINE_COUNT ? ENGINE_COUNT : room;
}

static int64_t note(bool holds, int value, int64_t room, int *notes) {
    if (holds && room > 0)
        notes[0] = value;
    return holds;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor_,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements) {
    STANDIN_CALL;
    const descriptor *object = descriptor_;
    int32_t engine = object->engine;
    if (!object->finalized)
        return descriptor_refuse(CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is not finalized");
    *elementCount = 1;
    if (attributeName == CUDNN_ATTR_ENGINEHEUR_RESULTS &&
        attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        *elementCount = suggest(object, requestedElementCount, arrayOfElements);
    } else if (attributeName == CUDNN_ATTR_ENGINECFG_ENGINE &&
               attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        (*(descriptor **)arrayOfElements)->engine = engine;
        (*(descriptor **)arrayOfElements)->finalized = true;
    } else if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE &&
               attributeType == CUDNN_TYPE_NUMERICAL_NOTE) {
        bool rounds = engine == ENGINE_WITH_TENSOR_CORES;
        *elementCount =
            note(rounds || engine == ENGINE_NOT_DETERMINISTIC,
                 rounds ? CUDNN_NUMERICAL_NOTE_TENSOR_CORE : CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
                 requestedElementCount, arrayOfElements);
    } else if (attributeName == CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE &&
               attributeType == CUDNN_TYPE_BEHAVIOR_NOTE) {
        *elementCount =
            note(engine == ENGINE_COMPILED_AT_RUN_TIME, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION,
                 requestedElementCount, arrayOfElements);
    } else if (attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE &&
               attributeType == CUDNN_TYPE_INT64) {
        *(int64_t *)arrayOfElements = engine == ENGINE_WITH_WORKSPACE ? ENGINE_WORKSPACE_BYTES : 0;
    } else {
        standin_misuse("the attribute %d, of type %d, has no stand-in", attributeName,
                       attributeType);
    }
    return CUDNN_STATUS_SUCCESS;
}
