/* Instruction fetch: an L0 for each partition or for the SM, with a prefetcher, and one L1 behind.
 * A launch finds the start of its code in L1, and in L0 too with `starts_warm` or if the SM
 * has just run the same kernel. Without `starts_warm`, one that finds L2 empty first waits for
 * DRAM. */
#pragma once

#include "memory/bandwidth.h"
#include "sm/internal.h"

struct front_end {
    /* By line: that every fetch of it will now hit. NULL unless the kernel fits one L0 for all. */
    bool *is_settled;
    uint32_t line_shift; /* from an address, which counts instructions */
    struct read_only_cache *l0s, l1;
    uint64_t lines;             /* of the kernel */
    struct bandwidth bandwidth; /* of L1 */
    uint64_t first_arrives;     /* no line is in L1 before then */
};

/* NULL if no warp of the launch can miss. */
struct front_end *front_end_of(struct sm *sm, struct sm_launch *launch, uint64_t now);

void front_end_fetch_line(struct sm *sm, struct warp *warp, uint64_t number, uint64_t now);

/* Accounts for the wait for the instruction at that address. */
static inline void front_end_fetch(struct sm *sm, struct warp *warp, uint32_t address,
                                   uint64_t now) {
    const struct front_end *front = warp->front_end;
    uint64_t number = address >> front->line_shift;
    if (!(front->is_settled && front->is_settled[number]) && warp->fetched_line != number + 1)
        front_end_fetch_line(sm, warp, number, now);
}
