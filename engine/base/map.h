/* A hash table from a number and a name to a pointer. It cannot be walked, so no result depends
 * on its order. */
#pragma once

#include "base/arena.h"

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t number, const char *name);

/* The map keeps `name` without copying it. */
void map_put(struct map *map, struct arena *arena, uint64_t number, const char *name, void *value);
