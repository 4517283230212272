#include "core/base/map.h"

#include <string.h>

#include "core/base/hash.h"

typedef struct weir_map_entry {
    const char *key;
    uint32_t hash;
    weir_id value;
} entry;

// The entry that holds the key, or the empty one where it belongs.
static entry *find(const weir_map *map, const char *key, uint32_t hash) {
    size_t mask = map->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        entry *candidate = &map->entries[i];
        if (!candidate->key || (candidate->hash == hash && strcmp(candidate->key, key) == 0))
            return candidate;
    }
}

static weir_error *grow(weir_arena *arena, weir_map *map) {
    weir_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    WEIR_ALLOC(arena, grown.entries, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *find(&grown, map->entries[i].key, map->entries[i].hash) = map->entries[i];
    *map = grown;
    return NULL;
}

weir_id weir_map_get(const weir_map *map, const char *key) {
    if (map->count == 0)
        return WEIR_NONE;
    const entry *found = find(map, key, (uint32_t)weir_hash_text(0, key));
    return found->key ? found->value : WEIR_NONE;
}

weir_error *weir_map_put(weir_arena *arena, weir_map *map, const char *key, weir_id value) {
    if (map->count * 2 >= map->capacity)
        WEIR_TRY(grow(arena, map));
    uint32_t hash = (uint32_t)weir_hash_text(0, key);
    entry *found = find(map, key, hash);
    map->count += !found->key;
    *found = (entry){key, hash, value};
    return NULL;
}
