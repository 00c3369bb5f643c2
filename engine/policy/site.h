/* Policies at work. A site is one copy of a policy, such as a partition's scheduler. */
#pragma once

#include "base/arena.h"
#include "base/counters.h"
#include "policy/native.h"

/* A device's policies, and what they need of it. */
struct staff {
    const gpux_policy *policies[POST_COUNT];
    const gpux_arch *arch;
    struct trap *trap;
    const struct heap *heap;
    size_t last_array_index;
    gpux_device *device;
    uint32_t gpu, generation;
    VECTOR(struct site *) unstarted;

    /* Adds the counts of the device's running launches to `counts`, each times `factor`. */
    void (*add_counts)(const struct staff *staff, uint64_t *counts, uint64_t factor);
};

struct site {
    gpux_site seen; /* by the policy */
    struct staff *staff;
    enum post post;
    struct sm *sm;             /* NULL unless it may act on one */
    const struct cache *cache; /* of a replacement policy */
    struct tally *tally;       /* what it counts goes there; NULL for the oldest launch in sight */
    uint64_t next_tick, *counts_then;
};

/* Settles each post's policy. Those in `config` must outlive the staff. */
gpux_status staff_choose(struct staff *staff, const gpux_arch *arch,
                         const gpux_system_config *config, gpux_error *error);

/* `unit` is the partition or the slice. The site is started by staff_start. */
void site_init(struct site *site, struct staff *staff, enum post post, uint32_t sm, uint32_t unit,
               struct arena *arena);
void staff_start(struct staff *staff);

/* Asks the site's policy, and checks its answer. */
uint32_t site_pick(struct site *site, gpux_candidates *candidates);

/* The address that a kernel has for a physical one, or that one itself if it is in no array. */
uint64_t staff_address(struct staff *staff, uint64_t physical);

static inline const struct site *site_of(const gpux_site *seen) {
    return (const struct site *)seen;
}
