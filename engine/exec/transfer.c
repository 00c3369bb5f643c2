/* Plain loads and stores. They take effect at issue. */
#include "alu/scalar.h"
#include "alu/store_order.h"
#include "exec/internal.h"

void spell_out(const struct access *access, struct places *places) {
    uint8_t *place = places->first;
    if (places->has_distances) {
        EACH_BIT (lane, access->lanes)
            places->of_lane[lane] = place + places->distances[lane];
    } else if (access->is_dense) {
        EACH_BIT (lane, access->lanes) {
            places->of_lane[lane] = place;
            place += places->stride;
        }
    }
}

static void measure_dense(const struct access *access, struct places *places, unsigned group) {
    uint32_t lanes = (uint32_t)(access->lanes >> group), first = lowest_bit(access->lanes);
    for (uint32_t i = 0; i < GROUP; i++)
        places->distances[group + i] =
            (group + i - first) * places->stride & ones_if_active(lanes, i);
}

static ALWAYS_INLINE void gather_group(struct thread_warp *warp,
                                       const struct instruction *instruction,
                                       const struct access *access, struct places *places,
                                       unsigned group) {
    const struct lane_loops *loops = warp->grid->loops;
    _Alignas(32) uint32_t spare[4][GROUP];
    uint32_t lanes = (uint32_t)(access->lanes >> group), *rows[4];
    size_t words = access->size / 4, is_wide = instruction->element_size / 8;
    for (size_t word = 0; word < words; word++)
        rows[word] = view_lane(view_of(warp, &instruction->dst[word >> is_wide]), group) +
                     (word & is_wide) * GROUP;
    if (access->is_dense)
        measure_dense(access, places, group);
    if (lanes == (uint32_t)(warp->live >> group)) {
        loops->gather(rows, places->first, places->distances + group, (unsigned)words);
        return;
    }
    loops->gather((uint32_t *[]){spare[0], spare[1], spare[2], spare[3]}, places->first,
                  places->distances + group, (unsigned)words);
    for (size_t word = 0; word < words; word++)
        loops->blend(rows[word], spare[word], lanes);
}

/* Whether the lanes' words lie in memory just as they do in the register. */
static bool is_word_run(const struct access *access, const struct places *places,
                        const struct operand *operand) {
    return access->is_dense && places->stride == 4 && !operand->wide;
}

static ALWAYS_INLINE void copy_run(struct view view, uint64_t lanes, uint8_t *memory,
                                   bool to_memory) {
    if (lanes == UINT32_MAX) {
        memcpy(to_memory ? memory : (uint8_t *)view.words,
               to_memory ? (uint8_t *)view.words : memory, sizeof(uint32_t[GROUP]));
        return;
    }
    for (unsigned lane = lowest_bit(lanes), end = highest_bit(lanes) + 1; lane < end;) {
        size_t count = min_u64(end - lane, GROUP - lane % GROUP), bytes = 4 * count;
        uint32_t *words = view_lane(view, lane);
        if (to_memory)
            memcpy(memory, words, bytes);
        else
            memcpy(words, memory, bytes);
        memory += bytes;
        lane += (unsigned)count;
    }
}

static ALWAYS_INLINE void load_lanes(struct view result, uint64_t lanes, uint8_t *const *places,
                                     size_t skip, unsigned size, bool is_signed) {
    EACH_BIT (lane, lanes)
        view_set(result, lane, read_integer(places[lane] + skip, size, is_signed));
}

static ALWAYS_INLINE void store_lanes(struct view source, struct store_order order,
                                      uint8_t *const *places, size_t skip, unsigned size) {
    source.wide &= size == 8;
    EACH_BIT (key, order.keys) {
        uint64_t lane = key ^ order.flip, value = view_get(source, lane);
        memcpy(places[lane] + skip, &value, size);
    }
}

void exec_load(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
               struct instruction_record *issued) {
    struct access *access = &issued->access;
    struct places places;
    enabled = locate_or_replay(warp, instruction, enabled, issued, &places);
    access->kind = access_kind_of(places.space, true);
    if (instruction->element_size == 4 && is_word_run(access, &places, &instruction->dst[0])) {
        copy_run(view_of(warp, &instruction->dst[0]), enabled, places.first, false);
        return;
    }
    if ((access->is_dense || places.has_distances) && instruction->fills_words) {
        if ((uint32_t)enabled)
            gather_group(warp, instruction, access, &places, 0);
        if (enabled >> GROUP)
            gather_group(warp, instruction, access, &places, GROUP);
        return;
    }
    spell_out(access, &places);
    for (size_t i = 0; i < instruction->elements; i++) {
        struct view result = view_of(warp, &instruction->dst[i]);
        size_t skip = i * instruction->element_size;
        bool is_signed = instruction->is_signed;
        if (instruction->element_size == 4 && !result.wide)
            load_lanes(result, enabled, places.of_lane, skip, 4, false);
        else if (instruction->element_size == 8)
            load_lanes(result, enabled, places.of_lane, skip, 8, false);
        else
            load_lanes(result, enabled, places.of_lane, skip, instruction->element_size, is_signed);
    }
}

void exec_store(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                struct instruction_record *issued) {
    struct access *access = &issued->access;
    struct places places;
    enabled = locate_or_replay(warp, instruction, enabled, issued, &places);
    access->kind = access_kind_of(places.space, false);
    if (instruction->element_size == 4 && is_word_run(access, &places, &instruction->src[1])) {
        copy_run(view_of(warp, &instruction->src[1]), enabled, places.first, true);
        return;
    }
    spell_out(access, &places);
    struct store_order order = store_order_of(enabled, access->size);
    for (size_t i = 0; i < instruction->elements; i++) {
        struct view source = view_of(warp, &instruction->src[1 + i]);
        size_t skip = i * instruction->element_size;
        if (instruction->element_size == 4)
            store_lanes(source, order, places.of_lane, skip, 4);
        else if (instruction->element_size == 8)
            store_lanes(source, order, places.of_lane, skip, 8);
        else
            store_lanes(source, order, places.of_lane, skip, instruction->element_size);
    }
}
