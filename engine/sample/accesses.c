#include "sample/accesses.h"

#include "exec/internal.h"
#include "memory/memory.h"
#include "sm/coalescer.h"
#include "sm/sm.h"

#include <string.h>

enum { PIECE = 32, MOST_PIECES = 1 << 20, RECENT_ITERATIONS = 2 };
enum { LINE = 128, SECTOR_WORDS = 8 };

struct overwritten {
    uint8_t *place;
    size_t size;
    uint8_t bytes[PIECE];
};

struct recent_line {
    uint64_t tag, iteration;
};

void prerun_track_lines(struct prerun *r, uint64_t lines) {
    r->recent_count = bit(highest_bit(lines | 2));
    r->recent = NEW(r->arena, struct recent_line, r->recent_count);
}

static void save_bytes(struct prerun *r, uint8_t *place, uint64_t size) {
    for (uint64_t at = 0; at < size; at += PIECE) {
        struct overwritten *piece = PUSH(r->arena, r->undo);
        piece->place = place + at;
        piece->size = min_u64(size - at, PIECE);
        memcpy(piece->bytes, piece->place, piece->size);
    }
    if (r->undo.count > MOST_PIECES)
        r->obstacle = "one block writes too much to try out";
}

void save_what_is_overwritten(struct prerun *r, const struct thread_warp *warp, uint64_t enabled) {
    const struct instruction *instruction = warp->next;
    struct access *access = &r->issued.access;
    struct places places;
    enabled &= instruction->tile ? instruction->tile->lanes : UINT64_MAX;
    if (!enabled || instruction->space == SPACE_SHARED)
        return;
    (is_bulk_copy(instruction) ? locate_bulk : locate)(warp, instruction, enabled, access, &places);
    if (!access->lanes)
        return;
    if (places.space == SPACE_GLOBAL && access->is_dense)
        save_bytes(r, places.first, access->end - access->start);
    else if (places.space == SPACE_GLOBAL)
        EACH_BIT (lane, access->lanes)
            save_bytes(r, places.of_lane[lane], access->size);
}

static bool holds_physical(const struct region *region, uint64_t physical) {
    return physical - region->physical < region->size;
}

static struct touched_array *array_at(struct prerun *r, uint64_t physical) {
    for (uint32_t i = r->arrays.count; i-- > 0;)
        if (holds_physical(&r->arrays.items[i].region, physical))
            return &r->arrays.items[i];
    const struct region *region = heap_at_physical(r->grid->heap, physical, &(size_t){0});
    struct touched_array *array = PUSH(r->arena, r->arrays);
    *array = (struct touched_array){.region = *region,
                                    .touched = EMPTY_RANGE,
                                    .origin = region->is_invalid ? FROM_SKIPPED : FROM_MEMORY};
    return array;
}

/* Gives the origin of what the global access found. */
static enum origin touch_arrays(struct prerun *r, bool is_write, enum origin written) {
    const struct access *access = &r->issued.access;
    bool is_in_one =
        access->is_dense || holds_physical(&array_at(r, access->start)->region, access->end - 1);
    enum origin found = FROM_MEMORY;
    EACH_BIT (lane, is_in_one ? 1 : access->lanes) {
        struct touched_array *array =
            array_at(r, is_in_one ? access->start : access->addresses[lane]);
        found = worse_origin(found, array->origin);
        array->is_read |= access->kind != ACCESS_STORE;
        uint64_t first = is_in_one ? access->start : access->addresses[lane];
        uint64_t end = is_in_one ? access->end : first + access->size;
        widen(&array->touched, first);
        widen(&array->touched, end);
        widen(&array->lately, first);
        widen(&array->lately, end);
        array->is_written |= is_write;
        array->origin = worse_origin(array->origin, is_write ? written : FROM_MEMORY);
    }
    return found;
}

static bool is_global(const struct access *access) {
    return access->kind >= ACCESS_LOAD && access->role != ROLE_LOCAL &&
           access->role != ROLE_SPILL && access->lanes;
}

/* Gives the origin of the instruction's results. */
enum origin pass_through_memory(struct prerun *r, const struct instruction *instruction,
                                enum origin value) {
    const struct access *access = &r->issued.access;
    struct origins *origins = &r->origins;
    if (access->kind == ACCESS_CONSTANT)
        return worse_origin(value, origins->constant);
    if (!is_global(access))
        return origins->on_chip = worse_origin(origins->on_chip, value);
    if (instruction->op == OP_COPY && writes(instruction))
        value = worse_origin(value, origins->on_chip);
    value = worse_origin(value, touch_arrays(r, writes(instruction), value));
    if (instruction->op == OP_COPY)
        origins->on_chip = worse_origin(origins->on_chip, value);
    return access->kind == ACCESS_ATOMIC ? worse_origin(value, FROM_RACE) : value;
}

/* A loop's profile is about one block's own lines. */
static void touch_line(struct prerun *r, uint64_t line, uint64_t iteration, struct work *work) {
    uint64_t tag = scramble(line + 1) ^ (r->loop.branch ? r->blocks_run : 0);
    struct recent_line *entry = &r->recent[tag >> 32 & (r->recent_count - 1)];
    work->features[FEATURE_NEW_LINES] += entry->tag != tag;
    r->loop.new_lines += entry->tag != tag;
    r->loop.revisits += entry->tag == tag && iteration > entry->iteration + RECENT_ITERATIONS;
    *entry = (struct recent_line){tag, iteration};
}

static uint64_t sectors_of(uint64_t words) {
    uint64_t sectors = 0;
    for (; words; words >>= SECTOR_WORDS)
        sectors += (words & low_bits(SECTOR_WORDS)) != 0;
    return sectors;
}

void profile_access(struct prerun *r, uint64_t iteration, struct block_profile *seen) {
    const struct access *access = &r->issued.access;
    struct work *work = &seen->work;
    struct coalesced requests[MAX_LANES];
    if (access->kind == ACCESS_SHARED)
        work->features[FEATURE_WAVEFRONTS] += count_wavefronts(access, r->grid->arch).needed;
    for (uint32_t count = is_global(access) ? coalesce(access, LINE, requests) : 0; count;
         count = coalesce_further(dense_end(access), LINE, requests, count)) {
        for (uint32_t i = 0; i < count; i++) {
            work->features[FEATURE_SECTORS] += max_u64(
                sectors_of(requests[i].words), access->serialises ? requests[i].conflicts : 0);
            seen->places = hash_on(seen->places, requests[i].address);
            if (r->recent && access->kind != ACCESS_STORE)
                touch_line(r, requests[i].address, iteration, work);
        }
    }
}

void warm_caches(const struct prerun *r) {
    const struct access *access = &r->issued.access;
    struct coalesced requests[MAX_LANES];
    uint64_t line = (uint64_t)r->grid->arch->l2.line;
    for (uint32_t count = is_global(access) ? coalesce(access, line, requests) : 0; count;
         count = coalesce_further(dense_end(access), line, requests, count)) {
        for (uint32_t i = 0; i < count; i++) {
            if (access->kind != ACCESS_STORE)
                memory_warm(r->warmed, r->domain, requests[i].address, requests[i].words, false);
            if (access->kind == ACCESS_STORE || access->kind == ACCESS_ATOMIC)
                memory_warm(r->warmed, r->domain, requests[i].address, requests[i].words, true);
        }
    }
}

void restore_what_was_overwritten(struct prerun *r) {
    while (r->undo.count) {
        const struct overwritten *piece = &r->undo.items[--r->undo.count];
        memcpy(piece->place, piece->bytes, piece->size);
    }
}
