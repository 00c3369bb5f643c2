#include "base/map.h"

#include "base/bits.h"

#include <string.h>

struct map_entry {
    uint64_t number;
    const char *name;
    void *value;
};

static struct map_entry *slot_for(const struct map *map, uint64_t number, const char *name) {
    uint64_t hash = scramble(number);
    for (const char *c = name; *c; c++)
        hash = hash_on(hash, (unsigned char)*c);
    for (size_t i = scramble(hash) >> 32;; i++) {
        struct map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->name || (entry->number == number && strcmp(entry->name, name) == 0))
            return entry;
    }
}

void *map_get(const struct map *map, uint64_t number, const char *name) {
    return map->capacity ? slot_for(map, number, name)->value : NULL;
}

void map_put(struct map *map, struct arena *arena, uint64_t number, const char *name, void *value) {
    if (2 * map->count >= map->capacity) {
        struct map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : 64;
        map->entries = NEW(arena, struct map_entry, map->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].name)
                *slot_for(map, old.entries[i].number, old.entries[i].name) = old.entries[i];
    }
    struct map_entry *entry = slot_for(map, number, name);
    map->count += !entry->name;
    *entry = (struct map_entry){number, name, value};
}
