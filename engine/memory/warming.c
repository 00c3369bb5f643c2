#include "memory/warming.h"

#include "memory/cache_level.h"

/* Sets get uneven shares of a range, so it takes more than a level's size to replace every line. */
enum { SIZES_TO_REPLACE_ALL = 2 };

static uint64_t line_bytes(const struct cache_level *level) {
    return (uint64_t)level->config->line;
}

static uint64_t rest_of_line(const struct cache_level *level, uint64_t address) {
    return line_bytes(level) - (address & (line_bytes(level) - 1));
}

static struct cache *home_cache(const struct cache_level *level, uint64_t address) {
    return &level_slice(level, home_domain(level, address), address)->cache;
}

/* Drops the other domains' copies of the bytes from `start` up to `end`. */
static void drop_by_address(const struct cache_level *level, uint64_t start, uint64_t end) {
    for (uint64_t next; start < end; start = next) {
        next = min_u64(start + rest_of_line(level, start), end);
        for (uint32_t domain = 0; domain < level->domains.count; domain++)
            if (domain != home_domain(level, start))
                cache_drop(&level_slice(level, domain, start)->cache, level_line(level, start),
                           words_between(start, next));
    }
}

/* The same for a range that has more lines than the level has tags. */
static void drop_by_tag(const struct cache_level *level, uint64_t start, uint64_t end) {
    for (int64_t slice = 0; slice < level->config->slices; slice++) {
        struct cache *cache = &level->slices[slice].cache;
        for (uint64_t place = 0; place < cache_places(cache); place++) {
            uint64_t address = cache_address_at(cache, place);
            if (address >= end)
                continue;
            uint64_t first = max_u64(address, start);
            uint64_t after = min_u64(address + line_bytes(level), end);
            if (first < after && cache != home_cache(level, address))
                cache_drop(cache, level_line(level, address), words_between(first, after));
        }
    }
}

/* The gaps between very many rows lose their copies too. */
static void drop_stale_copies(const struct cache_level *level, const gpux_warming *rows) {
    if (rows->count * max_u64(rows->bytes, line_bytes(level)) > (uint64_t)level->config->size) {
        drop_by_tag(level, rows->to, rows->to + (rows->count - 1) * rows->to_pitch + rows->bytes);
        return;
    }
    for (uint64_t row = 0, start = rows->to; row < rows->count; row++, start += rows->to_pitch)
        drop_by_address(level, start, start + rows->bytes);
}

/* Written lines are clean, as the copy's time has paid for their way to DRAM. */
static void keep_row(const struct cache_level *level, const gpux_warming *rows, uint64_t row,
                     uint64_t offset) {
    for (uint64_t bytes; offset < rows->bytes; offset += bytes) {
        uint64_t to = rows->to + row * rows->to_pitch + offset;
        uint64_t from = rows->from + row * rows->from_pitch + offset;
        bytes = min_u64(rest_of_line(level, to), rows->bytes - offset);
        if (rows->keeps_source) {
            bool was_there;
            bytes = min_u64(bytes, rest_of_line(level, from));
            cache_warm(home_cache(level, from), level_line(level, from),
                       words_between(from, from + bytes), &was_there);
        }
        struct cache *home = home_cache(level, to);
        cache_write(home, level_line(level, to), words_between(to, to + bytes), NULL);
        cache_clean(home, level_line(level, to));
    }
}

/* Whatever comes before the last few sizes of the level would only be replaced. */
static void keep_last_rows(const struct cache_level *level, const gpux_warming *rows) {
    uint64_t kept = SIZES_TO_REPLACE_ALL * (uint64_t)level->config->size >> rows->keeps_source;
    uint64_t all = rows->count * rows->bytes, skipped = all - min_u64(all, kept);
    uint64_t offset = skipped % rows->bytes;
    for (uint64_t row = skipped / rows->bytes; row < rows->count; row++, offset = 0)
        keep_row(level, rows, row, offset);
}

void memory_warm_rows(struct memory *memory, const gpux_warming *rows) {
    memory->has_been_used = true;
    for (const struct component *on = &memory->l2->component; on; on = on->below) {
        const struct cache_level *level = (const struct cache_level *)on;
        if (on->requests.receive != l2_component.take_request) /* a stage, or DRAM */
            continue;
        if (level->domains.count > 1)
            drop_stale_copies(level, rows);
        if (rows->keeps_destination)
            keep_last_rows(level, rows);
    }
}
