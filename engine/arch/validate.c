/* What no single key's range can say: keys that contradict each other, and wasteful designs. */
#include "arch/arch.h"
#include "base/trap.h"

#include <inttypes.h>

static gpux_status at_most(const char *key, int64_t value, const char *bound_key, int64_t bound,
                           gpux_error *error) {
    if (value <= bound)
        return GPUX_OK;
    return error_set(error, GPUX_INVALID, "%s (%" PRId64 ") cannot exceed %s (%" PRId64 ")", key,
                     value, bound_key, bound);
}

/* The level's bandwidth is split among its `ports`, and each must move `lines` in good time. */
static gpux_status check_pace(const gpux_arch *arch, const char *level, const char *ports_key,
                              int64_t bandwidth, int64_t ports, int64_t lines, gpux_error *error) {
    uint128 cycles = (uint128)(uint64_t)(lines * MAX_LINE * ports) * (uint64_t)arch->clock;
    int64_t least = (int64_t)(cycles >> TRANSFER_BITS) + 1;
    if (bandwidth >= least)
        return GPUX_OK;
    return error_set(error, GPUX_INVALID,
                     "%s.bandwidth (%" PRId64 " bytes/s) must be at least %" PRId64
                     " with this clock and %s, or one transfer would pass the limit of 2^%d cycles",
                     level, bandwidth, least, ports_key, TRANSFER_BITS);
}

/* An atomic holds its slice for a number of L2's cycles, each counted as whole bytes. */
static gpux_status check_atomic_pace(const gpux_arch *arch, gpux_error *error) {
    uint64_t interval = max_u64(
        max_u64((uint64_t)arch->atomics.word_interval, (uint64_t)arch->atomics.float_interval),
        2 * (uint64_t)arch->atomics.sector_interval);
    uint64_t bandwidth = (uint64_t)arch->l2.bandwidth, slices = (uint64_t)arch->l2.slices;
    uint128 bytes = (uint128)divide_up(bandwidth, slices * (uint64_t)arch_l2_clock(arch)) *
                    interval * MAX_LANES / FINE_PARTS;
    if (bytes * slices * (uint64_t)arch->clock < (uint128)bandwidth << TRANSFER_BITS)
        return GPUX_OK;
    return error_set(
        error, GPUX_INVALID,
        "one atomic would pass the limit of 2^%d cycles; raise l2.clock or l2.bandwidth, or "
        "shorten "
        "l2.atomics.word_interval, l2.atomics.float_interval and l2.atomics.sector_interval",
        TRANSFER_BITS);
}

static gpux_status check_cache(const char *name, const struct cache_config *cache,
                               gpux_error *error) {
    if (cache->sector > cache->line)
        return error_set(error, GPUX_INVALID,
                         "%s.sector (%" PRId64 ") cannot exceed %s.line (%" PRId64 ")", name,
                         cache->sector, name, cache->line);
    int64_t least = cache->line * cache->ways * cache->slices;
    if (cache->size && cache->size < least) {
        error_set(error, GPUX_INVALID,
                  "%s.size: got %" PRId64 " bytes, expected 0 or at least %" PRId64
                  ", which is %s.line x %s.ways",
                  name, cache->size, least, name, name);
        if (cache->slices > 1)
            error_append(error, " x %s.slices", name);
        return GPUX_INVALID;
    }
    return GPUX_OK;
}

static gpux_status check_memory(const gpux_arch *arch, gpux_error *error) {
    if (arch->l1_unified && arch->l1.size && arch->sm.shared.size > arch->l1.size)
        return error_set(error, GPUX_INVALID,
                         "sm.shared.size (%" PRId64 " bytes) is more than l1.size (%" PRId64
                         " bytes), which holds it; change either, or set l1.unified = false",
                         arch->sm.shared.size, arch->l1.size);
    if (arch->l2.slices % arch->l2.domains)
        return error_set(error, GPUX_INVALID,
                         "l2.slices (%" PRId64 ") must be a multiple of l2.domains (%" PRId64 ")",
                         arch->l2.slices, arch->l2.domains);
    if (2 * arch->dram.refresh_ps > arch->dram.refresh_interval_ps)
        return error_set(error, GPUX_INVALID,
                         "dram.refresh.duration (%" PRId64 " ns) cannot exceed half of "
                         "dram.refresh.interval (%" PRId64 " ns)",
                         arch->dram.refresh_ps / 1000, arch->dram.refresh_interval_ps / 1000);
    /* A packet has up to three lines' bytes. */
    int64_t l2_lines = arch->l2.request_share ? 1 + 300 / arch->l2.request_share : 1;
    bool failed =
        check_cache("l1", &arch->l1, error) || check_cache("l2", &arch->l2, error) ||
        check_cache("l3", &arch->l3, error) ||
        check_pace(arch, "l2", "l2.slices", arch->l2.bandwidth, arch->l2.slices, l2_lines, error) ||
        check_atomic_pace(arch, error) ||
        (arch->l3.size &&
         check_pace(arch, "l3", "l3.slices", arch->l3.bandwidth, arch->l3.slices, 1, error)) ||
        check_pace(arch, "dram", "dram.channels and dram.write_batch", arch->dram.bandwidth,
                   arch->dram.channels,
                   arch->dram.write_batch * (arch->dram.write_overhead ? 2 : 1), error) ||
        at_most("l1.line", arch->l1.line, "l2.line", arch->l2.line, error) ||
        (arch->l3.size && at_most("l2.line", arch->l2.line, "l3.line", arch->l3.line, error));
    return failed ? GPUX_INVALID : GPUX_OK;
}

static gpux_status check_shared_lanes(const gpux_arch *arch, unsigned unit, gpux_error *error) {
    const struct unit_config *guest = &arch->sm.units[unit];
    if (!guest->shares || !guest->cores)
        return GPUX_OK;
    unsigned owner = (unsigned)guest->shares;
    const struct unit_config *host = &arch->sm.units[owner];
    const char *problem = NULL;
    if (host->shares || !host->cores)
        problem = "it has none of its own";
    else if (host->per != guest->per)
        problem = "one is per partition and the other per SM";
    if (!problem)
        return GPUX_OK;
    return error_set(error, GPUX_INVALID,
                     "sm.units.%s uses the lanes of sm.units.%s, but %s; change that, or set "
                     "sm.units.%s.shares = \"none\"",
                     unit_name(unit), unit_name(owner), problem, unit_name(unit));
}

gpux_status arch_validate(const gpux_arch *arch, gpux_error *error) {
    if (at_most("sm.warp_size", arch->sm.warp_size, "sm.max_threads", arch->sm.max_threads, error))
        return GPUX_INVALID;
    for (unsigned unit = 0; unit < MATH_UNITS; unit++)
        if (check_shared_lanes(arch, unit, error))
            return GPUX_INVALID;
    return check_memory(arch, error);
}

bool gpux_arch_warning(const gpux_arch *arch, size_t index, char *text, size_t size) {
    text[0] = '\0';
    for (unsigned unit = UNIT_FP16; unit < UNIT_CONTROL; unit++) {
        const struct unit_config *config = &arch->sm.units[unit];
        int64_t fed = arch->sm.issue_width * arch->sm.warp_size *
                      (config->per == PER_SM ? arch->sm.partitions : 1);
        if (config->cores <= fed || index-- > 0)
            continue;
        text_append(text, size,
                    "sm.units.%s.cores is %" PRId64 ", but sm.issue_width and sm.warp_size feed "
                    "only %" PRId64 " of them",
                    unit_name(unit), config->cores, fed);
        return true;
    }
    if (index > 0 || arch->dram.row_miss_ps <= arch->dram.added_ps)
        return false;
    text_append(text, size,
                "dram.row_miss is part of dram.latency, which leaves room for only %" PRId64
                " ns of its %" PRId64,
                arch->dram.added_ps / 1000, arch->dram.row_miss_ps / 1000);
    return true;
}
