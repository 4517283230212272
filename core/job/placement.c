#include "core/job/placement.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/limits.h"
#include "weir/meta.h"

weir_placement weir_self_placement(const char *device) {
    return (weir_placement){.device = device, .self = true, .mesh_ndim = 1, .mesh = {1}};
}

weir_error *weir_placement_check(const weir_placement *placement) {
    if (!placement->device)
        return weir_fail(WEIR_INVALID, "a placement has no device");
    if (placement->mesh_ndim < 1 || placement->mesh_ndim > WEIR_MAX_MESH_AXES)
        return weir_fail(WEIR_INVALID, "a mesh has 1 to %d axes, not %d", WEIR_MAX_MESH_AXES,
                         placement->mesh_ndim);
    int64_t size = 1;
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++) {
        if (placement->mesh[axis] < 1)
            return weir_fail(WEIR_INVALID, "a mesh has an extent of %d", placement->mesh[axis]);
        size *= placement->mesh[axis];
        if (size > WEIR_MAX_RANKS)
            return weir_fail(WEIR_LIMIT, "a mesh is past the limit of %d ranks", WEIR_MAX_RANKS);
    }
    if (placement->self && (placement->ranks.count > 0 || size > 1 || placement->mesh_ndim > 1))
        return weir_fail(WEIR_INVALID, "the placement `self` has neither ranks nor a mesh");
    if (!placement->self && size != placement->ranks.count)
        return weir_fail(WEIR_INVALID, "a placement lists %d rank%s, but its mesh holds %d",
                         placement->ranks.count, weir_plural(placement->ranks.count), (int)size);
    int32_t previous = -1;
    WEIR_EACH (const int32_t, rank, placement->ranks) {
        if (*rank >= WEIR_MAX_RANKS)
            return weir_fail(WEIR_LIMIT, "rank %d is past the limit of %d ranks", *rank,
                             WEIR_MAX_RANKS);
        if (*rank <= previous)
            return weir_fail(WEIR_INVALID,
                             "a placement's ranks count from 0 and ascend, and %d is out of order",
                             *rank);
        previous = *rank;
    }
    return NULL;
}

bool weir_same_placement(const weir_placement *a, const weir_placement *b) {
    return a->self == b->self && weir_same_text(a->device, b->device) &&
           a->mesh_ndim == b->mesh_ndim && a->ranks.count == b->ranks.count &&
           memcmp(a->mesh, b->mesh, (size_t)a->mesh_ndim * sizeof *a->mesh) == 0 &&
           (a->ranks.count == 0 ||
            memcmp(a->ranks.at, b->ranks.at, (size_t)a->ranks.count * sizeof *a->ranks.at) == 0);
}

weir_label weir_placement_label(const weir_placement *placement) {
    enum {
        LONGEST_LIST = 120
    };
    weir_label label =
        weir_label_printf("%.32s:%s", placement->device, placement->self ? "self" : "");
    const int32_t *ranks = placement->ranks.at;
    for (int32_t first = 0, last = 0; first < placement->ranks.count; first = ++last) {
        if (strlen(label.chars) > LONGEST_LIST) {
            label = weir_label_printf("%s,...", label.chars);
            break;
        }
        while (last + 1 < placement->ranks.count && ranks[last + 1] == ranks[last] + 1)
            last++;
        label = weir_label_printf("%s%s%d", label.chars, first ? "," : "", ranks[first]);
        if (last > first)
            label = weir_label_printf("%s-%d", label.chars, ranks[last]);
    }
    for (int32_t axis = 0; placement->mesh_ndim > 1 && axis < placement->mesh_ndim; axis++)
        label =
            weir_label_printf("%s%s%d", label.chars, axis ? "x" : " as ", placement->mesh[axis]);
    return label;
}

int32_t weir_placement_size(const weir_placement *placement) {
    return placement->self ? 1 : placement->ranks.count;
}

int32_t weir_placement_index(const weir_placement *placement, int32_t rank) {
    if (placement->self)
        return 0;
    int32_t low = 0, high = placement->ranks.count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (placement->ranks.at[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low < placement->ranks.count && placement->ranks.at[low] == rank ? low : WEIR_NONE;
}

void weir_mesh_coordinates(const weir_placement *placement, int32_t index, int32_t *out) {
    for (int32_t axis = placement->mesh_ndim - 1; axis >= 0; axis--) {
        out[axis] = index % placement->mesh[axis];
        index /= placement->mesh[axis];
    }
}

int32_t weir_mesh_index(const weir_placement *placement, const int32_t *coordinates) {
    int32_t index = 0;
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        index = index * placement->mesh[axis] + coordinates[axis];
    return index;
}

bool weir_sbp_has(weir_sbp sbp, weir_spread spread) {
    return memchr(sbp.along, spread, sizeof sbp.along) != NULL;
}

bool weir_same_sbp(weir_sbp a, weir_sbp b) {
    return memcmp(a.along, b.along, sizeof a.along) == 0;
}

weir_label weir_sbp_label(weir_sbp sbp, int32_t mesh_ndim) {
    weir_label label = {""};
    for (int32_t axis = 0; axis < mesh_ndim && axis < WEIR_MAX_MESH_AXES; axis++) {
        weir_spread spread = sbp.along[axis];
        const char *comma = axis ? "," : "";
        if (spread > 0)
            label = weir_label_printf("%s%sS(%d)", label.chars, comma, weir_spread_axis(spread));
        else
            label = weir_label_printf("%s%s%s", label.chars, comma, spread ? "P" : "B");
    }
    return label;
}

weir_error *weir_sbp_parse(const char *text, weir_sbp *out) {
    *out = (weir_sbp){0};
    const char *next = text;
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++) {
        next += strspn(next, " ");
        if (*next == 'B' || *next == 'P') {
            out->along[axis] = *next++ == 'P' ? WEIR_PARTIAL : WEIR_BROADCAST;
        } else if (strncmp(next, "S(", 2) == 0 && next[2] >= '0' && next[2] < '0' + WEIR_MAX_AXES &&
                   next[3] == ')') {
            out->along[axis] = WEIR_SPLIT(next[2] - '0');
            next += 4;
        } else {
            break;
        }
        if (*next == '\0')
            return NULL;
        if (*next++ != ',')
            break;
    }
    return weir_fail(WEIR_INVALID, "\"%s\" is not an SBP such as B, P, S(0) or S(0),B", text);
}
