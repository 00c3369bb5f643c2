/* Keeps private L2s coherent, as a snoop filter would. Only the data that it moves takes time. */
#include "memory/memory.h"

void snoop_dirty(struct slice *slice, const struct packet *packet, uint64_t now) {
    const struct level *level = slice->level;
    struct line line = level_line(level, packet->address);
    for (uint32_t domain = 0; domain < level->domains.count; domain++) {
        struct slice *other = level_slice(level, domain, packet->address);
        if (other != slice)
            slice_write_back(other, cache_clean(&other->cache, line), packet->counters, now);
    }
}

void snoop_stale(struct slice *slice, const struct packet *packet, const struct slice *keeper) {
    const struct level *level = slice->level;
    struct line line = level_line(level, packet->address);
    for (uint32_t domain = 0; domain < level->domains.count; domain++) {
        struct slice *other = level_slice(level, domain, packet->address);
        if (other != keeper)
            cache_drop(&other->cache, line, packet->words);
    }
}
