#include "store/requests.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/limits.h"

// Of "[[64,8],[]]", 513. -1 if a shape is unknown or absurd.
static int64_t count_elements(const char *shapes) {
    if (!shapes || *shapes != '[')
        return -1;
    int64_t total = 0, product = 1;
    for (const char *at = shapes + 1; at[0] && at[1];) {
        if (*at >= '0' && *at <= '9') {
            char *end;
            if (__builtin_mul_overflow(product, strtoll(at, &end, 10), &product))
                return -1;
            at = end;
            continue;
        }
        if (!strchr("[],", *at) || product > WEIR_MAX_TENSOR_BYTES || total > WEIR_MAX_TENSOR_BYTES)
            return -1;
        total += *at == ']' ? product : 0;
        product = *at == ',' ? product : 1;
        at++;
    }
    return total;
}

// With its length, so that no two lists of strings make one key.
static void add_to_key(weir_text *key, const char *text) {
    size_t length = text ? strlen(text) : 0;
    for (size_t left = text ? length + 1 : 0; left > 0; left /= 10)
        weir_text_append(key, &"0123456789"[left % 10], 1);
    weir_text_append(key, ":", 1);
    weir_text_append(key, text ? text : "", length);
}

static weir_error *find(const weir_request_pool *pool, const void **out) {
    WEIR_NEED(!pool->key.failed);
    weir_id id = weir_map_get(&pool->ids, pool->key.chars);
    *out = id == WEIR_NONE ? NULL : pool->objects.at[id];
    return NULL;
}

static weir_error *remember(weir_request_pool *pool, const void *object) {
    const char *key = weir_arena_strdup(pool->arena, pool->key.chars);
    WEIR_NEED(key);
    WEIR_PUSH(pool->arena, pool->objects, object);
    return weir_map_put(pool->arena, &pool->ids, key, pool->objects.count - 1);
}

static weir_error *own(weir_request_pool *pool, const char **text) {
    if (*text)
        WEIR_NEED(*text = weir_arena_strdup(pool->arena, *text));
    return NULL;
}

weir_error *weir_pool_request(weir_request_pool *pool, const weir_request *request,
                              const weir_request **out) {
    weir_request copy = *request;
    const char **texts[] = {&copy.type, &copy.shapes, &copy.output_shapes, &copy.dtype, &copy.name};
    pool->key.length = 0;
    for (int32_t i = 0; i < WEIR_LENGTH(texts); i++)
        add_to_key(&pool->key, *texts[i]);
    const void *known;
    WEIR_TRY(find(pool, &known));
    if ((*out = known))
        return NULL;
    for (int32_t i = 0; i < WEIR_LENGTH(texts); i++)
        WEIR_TRY(own(pool, texts[i]));
    copy.elements = count_elements(copy.shapes);
    copy.output_elements = count_elements(copy.output_shapes);
    WEIR_NEED(*out = weir_arena_copy(pool->arena, &copy, 1, sizeof copy));
    return remember(pool, *out);
}

weir_error *weir_pool_stack(weir_request_pool *pool, const weir_stack *stack,
                            const weir_stack **out) {
    pool->key.length = 0;
    weir_text_append(&pool->key, "at", 2);
    add_to_key(&pool->key, stack->source);
    WEIR_EACH (const weir_frame, frame, stack->frames) {
        add_to_key(&pool->key, frame->function);
        add_to_key(&pool->key, frame->file);
        weir_text_printf(&pool->key, "%d ", frame->line);
    }
    const void *known;
    WEIR_TRY(find(pool, &known));
    if ((*out = known))
        return NULL;
    weir_stack copy = {stack->source};
    WEIR_TRY(own(pool, &copy.source));
    WEIR_ASSIGN(pool->arena, copy.frames, stack->frames.at, stack->frames.count);
    WEIR_EACH (weir_frame, frame, copy.frames) {
        WEIR_TRY(own(pool, &frame->function));
        WEIR_TRY(own(pool, &frame->file));
    }
    WEIR_NEED(*out = weir_arena_copy(pool->arena, &copy, 1, sizeof copy));
    return remember(pool, *out);
}
