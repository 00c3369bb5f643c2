#include "sample/sampler.h"

static const double TURNOVER = 1.5;       /* misses of this many times their size fill the caches */
static const double LIGHT_TRAFFIC = 0.15; /* of DRAM's peak; beyond that it counts as busy */
static const double FEW_HITS = 0.05, SLIGHT_DELAY = 0.002;

double dram_cycles(const gpux_arch *arch, double bytes) {
    return bytes * (double)arch->clock / (double)arch->dram.bandwidth;
}

double cache_bytes(const gpux_arch *arch) {
    return (double)(arch->l2.size + arch->l3.size);
}

double missed_bytes(const gpux_arch *arch, const struct counts *period) {
    return arch->l3.size ? period->of[COUNT_L3_MISSES] * (double)arch->l3.sector
                         : period->of[COUNT_L2_MISSES] * (double)arch->l2.sector;
}

bool has_turned_over(const gpux_arch *arch, const struct counts *period) {
    return missed_bytes(arch, period) >= TURNOVER * cache_bytes(arch);
}

bool has_light_traffic(const gpux_arch *arch, const struct counts *period) {
    return dram_cycles(arch, missed_bytes(arch, period)) <=
           LIGHT_TRAFFIC * period->of[COUNT_CYCLES];
}

bool shares_data(const struct counts *period) {
    return period->of[COUNT_L2_HITS] + period->of[COUNT_L3_HITS] >
           FEW_HITS * period->of[COUNT_L2_SECTORS];
}

/* Until each channel has been through a row or two, most requests find theirs closed. That matters
 * to a few warps that wait for each one. */
bool has_opened_rows(const gpux_arch *arch, const struct counts *period) {
    double misses = period->of[COUNT_DRAM_REQUESTS] - period->of[COUNT_DRAM_ROW_HITS];
    return dram_bytes(period) >= 2 * (double)(arch->dram.channels * arch->dram.row_size) ||
           misses * (double)arch_cycles(arch, arch->dram.row_miss_ps) <=
               SLIGHT_DELAY * period->of[COUNT_WARP_CYCLES];
}

double cacheable_share(const struct sampler *sampler) {
    const gpux_arch *arch = sampler->arch;
    return fmin(cache_bytes(arch) / (double)arch->l2.domains / fmax(sampler->profile.bytes_read, 1),
                1);
}

double dram_bytes(const struct counts *period) {
    return period->of[COUNT_DRAM_READ_BYTES] + period->of[COUNT_DRAM_WRITE_BYTES];
}

double waiting_share(const struct counts *period) {
    double all = period->of[COUNT_WARP_CYCLES];
    return all > 0 ? period->of[COUNT_LONG_SCOREBOARD] / all : 0;
}

/* DRAM's time for them, or as large a share of the warps' waiting as they are of the reads. */
double cost_of_misses(const gpux_arch *arch, const struct counts *period, double bytes) {
    double read = period->of[COUNT_L1_FETCHED] * (double)arch->l1.sector;
    double waiting = period->of[COUNT_CYCLES] * waiting_share(period);
    return fmax(dram_cycles(arch, bytes), waiting * fmin(bytes / fmax(read, 1), 1));
}
