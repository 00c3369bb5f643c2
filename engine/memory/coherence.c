/* Keeps the domains of L2 coherent, as a snoop filter would. Only the data that it moves takes
 * time. */
#include "memory/cache_level.h"

void snoop_dirty(struct slice *slice, const struct request *request, uint64_t now) {
    const struct cache_level *level = slice->level;
    struct line line = level_line(level, request->address);
    for (uint32_t domain = 0; domain < level->domains.count; domain++) {
        struct slice *other = level_slice(level, domain, request->address);
        if (other != slice)
            slice_write_back(other, cache_clean(&other->cache, line), request, now);
    }
}

void snoop_stale(struct slice *slice, const struct request *request, const struct slice *keeper) {
    const struct cache_level *level = slice->level;
    struct line line = level_line(level, request->address);
    for (uint32_t domain = 0; domain < level->domains.count; domain++) {
        struct slice *other = level_slice(level, domain, request->address);
        if (other != keeper && (other != slice || level->is_private))
            cache_drop(&other->cache, line, request->words);
    }
}
