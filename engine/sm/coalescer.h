/* From a warp's addresses to the work that they make: requests to L1, or wavefronts through the
 * banks of shared memory. */
#pragma once

#include "memory/l1.h"
#include "record/record.h"

/* Gives the number of requests, which are in order of their first lanes. */
uint32_t coalesce(const struct access *access, uint64_t line_bytes, struct coalesced *requests);

struct wavefronts {
    uint32_t needed, fewest;
};

struct wavefronts count_wavefronts(const struct access *access, uint32_t banks);

/* How many different addresses the lanes name. */
uint32_t count_addresses(const struct access *access);
