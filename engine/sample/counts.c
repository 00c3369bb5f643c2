#include "sample/sampler.h"

/* An SM counts its active cycles only as its last block leaves. */
static double uncounted_sm_cycles(const struct chip *chip, uint64_t now) {
    uint64_t cycles = 0;
    for (const struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++)
        cycles += sm->blocks ? now - min_u64(sm->active_since, now) : 0;
    return (double)cycles;
}

struct counts counts_so_far(const struct sampled_launch *launch) {
    const gpux_launch *handle = &launch->timed.kernel.handle;
    const struct pending_blocks *pending = &launch->timed.pending;
    struct counts counts;
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        counts.of[i] = (double)handle->counters->count[i];
    uint64_t now = handle->device->system->now;
    double uncounted =
        pending->finished < pending->blocks ? uncounted_sm_cycles(handle->device->chip, now) : 0;
    counts.of[COUNT_CYCLES] = (double)(now - min_u64(pending->first_dispatch, now));
    counts.of[COUNT_SM_CYCLES] += uncounted;
    counts.of[COUNT_RESIDENT_CYCLES] += uncounted;
    return counts;
}

void counts_add(struct counts *sum, const struct counts *more, double times) {
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        sum->of[i] += times * more->of[i];
}

struct balance {
    const uint64_t *exact;
    uint64_t *count;
};

static void keep_sum(struct balance b, unsigned sum, unsigned first, unsigned second) {
    if (b.exact[sum] == b.exact[first] + b.exact[second])
        b.count[sum] = b.count[first] + b.count[second];
}

static void keep_multiple(struct balance b, unsigned multiple, unsigned of, int64_t times) {
    if (b.exact[multiple] == b.exact[of] * (uint64_t)times)
        b.count[multiple] = b.count[of] * (uint64_t)times;
}

/* Its total of sectors has been set, from the level before it. */
static void split_sectors(uint64_t *cache) {
    cache[CACHE_MISSES] = min_u64(cache[CACHE_MISSES], cache[CACHE_SECTORS]);
    cache[CACHE_HITS] = cache[CACHE_SECTORS] - cache[CACHE_MISSES];
    cache[CACHE_MERGED] = min_u64(cache[CACHE_MERGED], cache[CACHE_HITS]);
}

static void balance_memory(struct balance b, const gpux_arch *arch) {
    unsigned last = arch->l3.size ? COUNT_L3_REQUESTS : COUNT_L2_REQUESTS;
    int64_t sector = arch->l3.size ? arch->l3.sector : arch->l2.sector;
    keep_sum(b, COUNT_L1_MISSES, COUNT_L1_FETCHED, COUNT_L1_WRITTEN);
    keep_sum(b, COUNT_L1_SECTORS, COUNT_L1_HITS, COUNT_L1_MISSES);
    keep_sum(b, COUNT_L2_SECTORS, COUNT_L1_MISSES, COUNT_L2_REMOTE);
    split_sectors(b.count + COUNT_L2_REQUESTS);
    keep_sum(b, COUNT_L3_SECTORS, COUNT_L2_FETCHED, COUNT_L2_WRITTEN);
    split_sectors(b.count + COUNT_L3_REQUESTS);
    keep_multiple(b, COUNT_DRAM_READ_BYTES, last + CACHE_FETCHED, sector);
    keep_multiple(b, COUNT_DRAM_WRITE_BYTES, last + CACHE_WRITTEN, sector);
    b.count[COUNT_DRAM_ROW_HITS] =
        min_u64(b.count[COUNT_DRAM_ROW_HITS], b.count[COUNT_DRAM_REQUESTS]);
}

void counts_round(const struct counts *counts, const uint64_t *exact, const gpux_arch *arch,
                  uint64_t *count) {
    for (unsigned i = 0; i < COUNTER_COUNT; i++)
        count[i] = (uint64_t)fmin(fmax(counts->of[i], 0) + 0.5, (double)NEVER);
    count[COUNT_SELECTED] = count[COUNT_WARP_INSTRUCTIONS];
    count[COUNT_WARP_CYCLES] = 0;
    for (unsigned state = COUNT_SELECTED; state < COUNT_TENSOR_INSTRUCTIONS; state++)
        count[COUNT_WARP_CYCLES] += count[state];
    count[COUNT_SM_CYCLES] =
        min_u64(count[COUNT_SM_CYCLES], count[COUNT_CYCLES] * (uint64_t)arch->sms);
    count[COUNT_RESIDENT_CYCLES] = count[COUNT_SM_CYCLES];
    balance_memory((struct balance){exact, count}, arch);
}
