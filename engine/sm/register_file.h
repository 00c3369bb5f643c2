/* The banks of a partition's register file. There are no operand collectors: an arithmetic
 * instruction reserves its reads as it issues, and holds its pipe if they do not fit the window. */
#pragma once

#include "base/counters.h"
#include "record/timing_info.h"

enum { READ_WINDOW = 3 }; /* cycles, as Huerta et al. found on Ampere */

struct register_file {
    uint64_t last_reader; /* the id of the warp whose operands are kept for reuse */
    uint64_t reserved[MAX_REGISTER_BANKS]; /* each bank's time, in reads */
};

/* Gives the cycles by which the instruction is held up. Each warp's registers start `offset` banks
 * on, so that warps at the same instruction do not all want the same bank. */
static inline uint32_t register_file_read(struct register_file *file,
                                          const struct register_config *config,
                                          const struct timing_info *timing, uint64_t warp_id,
                                          uint32_t offset, uint64_t *count, uint64_t now) {
    bool may_reuse = config->reuse && file->last_reader == warp_id;
    unsigned reads = may_reuse ? timing->fresh_read_count : timing->read_count;
    uint64_t ports = (uint64_t)config->ports, first = now * ports, last = 0;
    uint32_t banks = (uint32_t)config->banks;
    file->last_reader = warp_id;
    for (unsigned i = 0; i < reads; i++) {
        uint32_t number = timing->reads[i] + offset;
        uint64_t *reserved =
            &file->reserved[banks & (banks - 1) ? number % banks : number & (banks - 1)];
        *reserved = max_u64(*reserved, first) + 1;
        last = max_u64(last, *reserved);
    }
    count[COUNT_REGISTER_READS] += reads;
    count[COUNT_REGISTER_REUSES] += timing->read_count - reads;
    if (last <= first + READ_WINDOW * ports)
        return 0;
    uint64_t late = divide_up(last - first, ports) - READ_WINDOW;
    count[COUNT_REGISTER_CONFLICTS] += late;
    return (uint32_t)late;
}
