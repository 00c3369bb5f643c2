/* A partition keeps its warps in order of age. A warp's position is its bit in every set. */
#include "sm/internal.h"

void partition_open_unusual_units(struct partition *partition, const gpux_arch *arch) {
    partition->is_usual = false;
    for (unsigned u = 0; u < FIRST_USUAL_UNIT; u++)
        unit_start_sharing(partition->units, arch, u);
}

static void mark_block_end(struct partition *partition, uint32_t position) {
    bool is_end = position + 1 == partition->count ||
                  partition->warps[position]->block != partition->warps[position + 1]->block;
    uint64_t *ends = &partition->block_ends[position / 64];
    *ends = (*ends & ~bit(position % 64)) | (uint64_t)is_end << position % 64;
}

void partition_add(struct partition *partition, struct warp *warp) {
    warp->partition = partition;
    warp->position = partition->count++;
    partition->warps[warp->position] = warp;
    mark_block_end(partition, warp->position);
    if (warp->position)
        mark_block_end(partition, warp->position - 1);
}

/* Bits from `from` up move down one, and `above` supplies the top one. */
static uint64_t close_gap(uint64_t bits, unsigned from, uint64_t above) {
    return (bits & low_bits(from)) | (bits >> 1 & ~low_bits(from)) | above << 63;
}

void partition_remove(struct partition *partition, struct warp *warp) {
    static const struct warp_sets none;
    uint32_t gone = warp->position;
    for (uint32_t word = gone / 64; word < partition->words; word++) {
        struct warp_sets *sets = &partition->sets[word];
        const struct warp_sets *above = word + 1 < partition->words ? sets + 1 : &none;
        unsigned from = word == gone / 64 ? gone % 64 : 0;
        sets->timed = close_gap(sets->timed, from, above->timed);
        partition->yielded[word] = close_gap(partition->yielded[word], from,
                                             above == &none ? 0 : partition->yielded[word + 1]);
        for (unsigned u = 0; u < UNIT_COUNT; u++)
            sets->ready[u] = close_gap(sets->ready[u], from, above->ready[u]);
    }
    EACH_BIT (cycle, gone < SOON ? partition->soon.cycles : 0)
        partition->soon.warps[cycle] = (uint32_t)close_gap(partition->soon.warps[cycle], gone, 0);
    partition->count--;
    for (uint32_t i = gone; i < partition->count; i++) {
        partition->warps[i] = partition->warps[i + 1];
        partition->warps[i]->position = i;
        partition->due[i] = partition->due[i + 1];
    }
    for (uint32_t i = gone ? gone - 1 : 0; i < partition->count; i++)
        mark_block_end(partition, i);
    partition->last_is_resident &= gone + 1 != partition->after_last;
    partition->after_last -= gone < partition->after_last;
}
