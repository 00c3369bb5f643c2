/* From a warp's addresses to the work that they make: requests to L1, or wavefronts through the
 * banks of shared memory. */
#pragma once

#include "memory/l1.h"
#include "record/record.h"

/* Gives the number of requests, which are in order of their first lanes. */
uint32_t coalesce(const struct access *access, uint64_t line_bytes, struct coalesced *requests);

static inline uint64_t dense_end(const struct access *access) {
    return access->is_dense ? access->end : 0;
}

/* A bulk copy has more requests than fit. This replaces the `count` latest with the next ones up to
 * its dense_end, or leaves them and gives 0. */
uint32_t coalesce_further(uint64_t end, uint64_t line_bytes, struct coalesced *requests,
                          uint32_t count);

struct wavefronts {
    uint32_t needed, fewest;
};

struct wavefronts count_wavefronts(const struct access *access, const gpux_arch *arch);

/* How many different addresses the lanes name. */
uint32_t count_addresses(const struct access *access);
