// A hash table from strings to ids, kept in an arena. Zeroed is empty.
#ifndef WEIR_CORE_BASE_MAP_H
#define WEIR_CORE_BASE_MAP_H

#include "core/base/ids.h"

typedef struct {
    struct weir_map_entry *entries;
    size_t count, capacity;
} weir_map;

// WEIR_NONE if the key is absent.
weir_id weir_map_get(const weir_map *map, const char *key);
// Adds or replaces. The key is borrowed and must outlive the map.
WEIR_MUST_USE weir_error *weir_map_put(weir_arena *arena, weir_map *map, const char *key,
                                       weir_id value);

#endif
