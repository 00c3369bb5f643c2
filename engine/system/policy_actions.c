/* What policies can do to the machine, and learn of it. */
#include "sm/policies.h"
#include "system/launch.h"

void device_add_counts(const struct policy_set *policy_set, uint64_t *counts, uint64_t factor) {
    for (const struct pending_blocks *on = policy_set->device->chip->dispatcher.launches; on;
         on = on->next)
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            counts[i] += on->launch->counters.count[i] * factor;
}

/* The launches that have blocks on the instance's SM, oldest first. */
static const struct resident_launch *residents_of(const struct policy_instance *instance) {
    return instance->slot <= SLOT_L1
               ? instance->policy_set->device->chip->dispatcher.residencies[instance->seen.sm].first
               : NULL;
}

/* An SM runs ahead of the clock, so a launch that is not on it may have ended by its time. */
static struct counters *counters_of(const struct policy_instance *instance) {
    if (instance->counters)
        return instance->counters;
    if (residents_of(instance))
        return &residents_of(instance)->launch->counters;
    const gpux_device *device = instance->policy_set->device;
    gpux_launch *best = device->system->ready; /* policies run only while there is one */
    for (gpux_launch *launch = best; launch; launch = launch->next) {
        if (launch->has_started && launch->device == device)
            return launch->counters;
        best = best->has_started ? best : launch;
    }
    return best->counters; // NOLINT(clang-analyzer-core.NullDereference)
}

const char *gpux_site_count(const gpux_site *site, const char *name, int64_t amount) {
    return counters_add_own(counters_of(instance_of(site)), name, amount);
}

#define NOT_OF_SM "only a scheduler, placement, observer, bypass or prefetcher can do that"

const char *gpux_site_limit_blocks(const gpux_site *site, uint32_t blocks) {
    struct sm *sm = instance_of(site)->sm;
    if (!sm)
        return NOT_OF_SM;
    struct chip *chip = instance_of(site)->policy_set->device->chip;
    if (!chip->dispatcher.launches) { /* as the chip starts */
        chip->dispatcher.limits[sm->id] = blocks;
        return NULL;
    }
    uint64_t arrives = sm->policies->now + 1;
    counters_active_until(counters_of(instance_of(site)), arrives);
    queue_insert(&sm->finished, dispatcher_limit(&chip->dispatcher, sm->id, blocks, arrives));
    return NULL;
}

static const struct resident_launch *find_resident(const struct policy_instance *instance) {
    const struct counters *launch = counters_of(instance);
    const struct resident_launch *resident = residents_of(instance);
    while (resident && &resident->launch->counters != launch)
        resident = resident->next;
    return resident;
}

/* A launch waits for its prefetches, and each can cause the next. So they stop with its blocks. */
const char *gpux_site_prefetch(const gpux_site *site, uint64_t address) {
    struct sm *sm = instance_of(site)->sm;
    if (!sm)
        return NOT_OF_SM;
    const struct policy_set *policy_set = instance_of(site)->policy_set;
    const struct region *array = heap_nearest(policy_set->heap, address);
    const struct resident_launch *resident = find_resident(instance_of(site));
    if (resident && region_holds(array, address, 1) &&
        sm->policies->prefetch_count < MAX_PREFETCHES)
        sm->policies->prefetches[sm->policies->prefetch_count++] = (struct prefetch){
            array->physical + (address - array->address),
            {&resident->launch->counters, resident->latest_access_pc, (uint16_t)sm->id, 0}};
    return NULL;
}

uint64_t gpux_site_line(const gpux_site *site, const uint64_t *rank) {
    const struct policy_instance *own = instance_of(site);
    uint64_t base = own->slot == SLOT_L1 ? 0 : own->policy_set->device->store.base;
    return policy_set_address(own->policy_set, base + cache_address_of(own->cache, rank));
}
