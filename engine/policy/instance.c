#include "policy/instance.h"

#include "arch/keys.h"
#include "base/heap.h"

#include <string.h>

static const struct key *key_of(enum policy_slot slot) {
    const struct key *key = keys;
    while (!key->policy || key->policy->slot != slot)
        key++;
    return key;
}

/* What is wrong with the policy for a role, or NULL. */
static const char *fault_of(const gpux_policy *policy, enum policy_role role) {
    if (!policy || !policy->name)
        return "it has no name";
    if ((policy->notices && !policy->hear) || (policy->period && !policy->tick))
        return "notices need a function to hear them, and a period one to tick";
    if ((policy->notices || policy->period) && role >= AS_REPLACEMENT)
        return "only an SM's own policies have notices and ticks";
    if (role == AS_SCHEDULER && !policy->pick)
        return "it needs a function to pick";
    if (role == AS_REPLACEMENT && !(policy->fill && policy->hit && policy->victim))
        return "it needs fill, hit and victim";
    return NULL;
}

gpux_status policy_set_choose(struct policy_set *policy_set, const gpux_arch *arch,
                              const gpux_system_config *config, gpux_error *error) {
    for (const struct key *key = keys; key < keys + key_count; key++) {
        if (!key->policy)
            continue;
        const int64_t *index = (const int64_t *)((const char *)arch + key->offset);
        policy_set->policies[key->policy->slot] = builtin_policies[key->policy->role][*index];
    }
    for (size_t i = 0; i < config->policy_count; i++) {
        const gpux_policy_setting *given = &config->policies[i];
        const struct key *key = find_key(given->key, error);
        if (!key || !key->policy)
            return error_set(error, GPUX_INVALID, "'%s' is no key that takes a policy", given->key);
        const char *fault = fault_of(given->policy, key->policy->role);
        if (fault)
            return error_set(error, GPUX_INVALID, "the policy for %s: %s", given->key, fault);
        policy_set->policies[key->policy->slot] = given->policy;
    }
    return GPUX_OK;
}

void instance_init(struct policy_instance *instance, struct policy_set *policy_set,
                   enum policy_slot slot, uint32_t sm, uint32_t unit, struct arena *arena) {
    const gpux_policy *policy = policy_set->policies[slot];
    *instance = (struct policy_instance){
        .seen = {.policy = policy,
                 .arch = policy_set->arch,
                 .state = policy->state_size ? arena_allocate(arena, 1, policy->state_size) : NULL,
                 .gpu = policy_set->gpu,
                 .sm = sm,
                 .unit = unit,
                 .generation = policy_set->generation},
        .policy_set = policy_set,
        .slot = slot,
        .counts_then = policy->period ? NEW(arena, uint64_t, COUNTER_COUNT) : NULL};
    if (policy->start)
        *PUSH(arena, policy_set->unstarted) = instance;
}

void policy_set_start(struct policy_set *policy_set) {
    struct policy_instance **instances = policy_set->unstarted.items;
    uint32_t count = policy_set->unstarted.count;
    memset(&policy_set->unstarted, 0, sizeof policy_set->unstarted);
    for (uint32_t i = 0; i < count; i++)
        instances[i]->seen.policy->start(&instances[i]->seen);
}

void gpux_site_fail(const gpux_site *site, const char *message) {
    const struct policy_instance *own = instance_of(site);
    trap_raise(own->policy_set->trap, GPUX_INVALID, "%s '%s': %s", key_of(own->slot)->name,
               site->policy->name, message);
}

uint32_t instance_pick(struct policy_instance *instance, gpux_candidates *candidates) {
    const gpux_policy *policy = instance->seen.policy;
    uint32_t choice = policy->pick(&instance->seen, candidates);
    if (choice == GPUX_IDLE && (!policy->may_idle || instance->slot == SLOT_PLACEMENT))
        gpux_site_fail(&instance->seen, "it picked nothing, and may not idle");
    if (choice != GPUX_IDLE && (choice >= candidates->count || !is_candidate(candidates, choice)))
        gpux_site_fail(&instance->seen, "it picked what is no candidate");
    return choice;
}

uint64_t policy_set_address(struct policy_set *policy_set, uint64_t physical) {
    const struct region *array =
        heap_at_physical(policy_set->heap, physical, &policy_set->last_array_index);
    return array ? array->address + (physical - array->physical) : physical;
}
