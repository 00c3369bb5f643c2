#include "policy/site.h"

#include "arch/keys.h"
#include "exec/heap.h"

#include <string.h>

static const struct key *key_of(enum post post) {
    const struct key *key = keys;
    while (!key->policy || key->policy->post != post)
        key++;
    return key;
}

/* NULL unless there is such a key, and it takes a policy. */
static const struct policy_key *find_policy_key(const char *name) {
    for (const struct key *key = keys; key < keys + key_count; key++)
        if (key->policy && strcmp(key->name, name) == 0)
            return key->policy;
    return NULL;
}

/* What is wrong with the policy for a role, or NULL. */
static const char *fault_of(const gpux_policy *policy, enum role role) {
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

gpux_status staff_choose(struct staff *staff, const gpux_arch *arch,
                         const gpux_system_config *config, gpux_error *error) {
    for (const struct key *key = keys; key < keys + key_count; key++) {
        if (!key->policy)
            continue;
        const int64_t *index = (const int64_t *)((const char *)arch + key->offset);
        staff->policies[key->policy->post] = native_at(key->policy->role, (size_t)*index)->policy;
    }
    for (size_t i = 0; i < config->policy_count; i++) {
        const gpux_policy_setting *given = &config->policies[i];
        const struct policy_key *key = find_policy_key(given->key);
        if (!key)
            return error_set(error, GPUX_INVALID, "'%s' is no key that takes a policy", given->key);
        const char *fault = fault_of(given->policy, key->role);
        if (fault)
            return error_set(error, GPUX_INVALID, "the policy for %s: %s", given->key, fault);
        staff->policies[key->post] = given->policy;
    }
    return GPUX_OK;
}

void site_init(struct site *site, struct staff *staff, enum post post, uint32_t sm, uint32_t unit,
               struct arena *arena) {
    const gpux_policy *policy = staff->policies[post];
    *site = (struct site){
        .seen = {.policy = policy,
                 .arch = staff->arch,
                 .state = policy->state_size ? arena_allocate(arena, 1, policy->state_size) : NULL,
                 .gpu = staff->gpu,
                 .sm = sm,
                 .unit = unit,
                 .generation = staff->generation},
        .staff = staff,
        .post = post,
        .counts_then = policy->period ? NEW(arena, uint64_t, COUNTER_COUNT) : NULL};
    if (policy->start)
        *PUSH(arena, staff->unstarted) = site;
}

void staff_start(struct staff *staff) {
    struct site **sites = staff->unstarted.items;
    uint32_t count = staff->unstarted.count;
    memset(&staff->unstarted, 0, sizeof staff->unstarted);
    for (uint32_t i = 0; i < count; i++)
        sites[i]->seen.policy->start(&sites[i]->seen);
}

void gpux_site_fail(const gpux_site *site, const char *message) {
    const struct site *own = site_of(site);
    trap_raise(own->staff->trap, GPUX_INVALID, "%s '%s': %s", key_of(own->post)->name,
               site->policy->name, message);
}

uint32_t site_pick(struct site *site, gpux_candidates *candidates) {
    const gpux_policy *policy = site->seen.policy;
    uint32_t choice = policy->pick(&site->seen, candidates);
    if (choice == GPUX_IDLE && (!policy->may_idle || site->post == POST_PLACEMENT))
        gpux_site_fail(&site->seen, "it picked nothing, and may not idle");
    if (choice != GPUX_IDLE && (choice >= candidates->count || !is_candidate(candidates, choice)))
        gpux_site_fail(&site->seen, "it picked what is no candidate");
    return choice;
}

uint64_t staff_address(struct staff *staff, uint64_t physical) {
    const struct regions *arrays = &staff->heap->arrays, *borrowed = &staff->heap->borrowed;
    size_t count = arrays->count + borrowed->count, at = staff->last_array_index;
    for (size_t tried = 0; tried < count; tried++, at = at + 1 < count ? at + 1 : 0) {
        const struct region *array =
            at < arrays->count ? &arrays->items[at] : &borrowed->items[at - arrays->count];
        if (physical - array->physical < array->size) {
            staff->last_array_index = at;
            return array->address + (physical - array->physical);
        }
    }
    return physical;
}
