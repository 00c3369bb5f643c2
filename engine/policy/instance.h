/* A device's policies. An instance is one copy of a policy, such as a partition's scheduler. */
#pragma once

#include "base/arena.h"
#include "base/counters.h"
#include "policy/builtin.h"

/* A device's policies, and what they need of it. */
struct policy_set {
    const gpux_policy *policies[SLOT_COUNT];
    const gpux_arch *arch;
    struct trap *trap;
    const struct heap *heap;
    size_t last_array_index;
    gpux_device *device;
    uint32_t gpu, generation;
    VECTOR(struct policy_instance *) unstarted;

    /* Adds the counts of the device's running launches to `counts`, each times `factor`. */
    void (*add_counts)(const struct policy_set *policy_set, uint64_t *counts, uint64_t factor);
};

struct policy_instance {
    gpux_site seen; /* by the policy */
    struct policy_set *policy_set;
    enum policy_slot slot;
    struct sm *sm;             /* NULL unless it may act on one */
    const struct cache *cache; /* of a replacement policy */
    struct counters *counters; /* what it counts goes there; NULL for the oldest launch in sight */
    uint64_t next_tick, *counts_then;
};

/* Settles each slot's policy. Those in `config` must outlive the set. */
gpux_status policy_set_choose(struct policy_set *policy_set, const gpux_arch *arch,
                              const gpux_system_config *config, gpux_error *error);

/* `unit` is the partition or the slice. It is started by policy_set_start. */
void instance_init(struct policy_instance *instance, struct policy_set *policy_set,
                   enum policy_slot slot, uint32_t sm, uint32_t unit, struct arena *arena);
void policy_set_start(struct policy_set *policy_set);

/* Asks the instance's policy, and checks its answer. */
uint32_t instance_pick(struct policy_instance *instance, gpux_candidates *candidates);

/* The address that a kernel has for a physical one, or that one itself if it is in no array. */
uint64_t policy_set_address(struct policy_set *policy_set, uint64_t physical);

static inline const struct policy_instance *instance_of(const gpux_site *seen) {
    return (const struct policy_instance *)seen;
}
