/* The handle of a launch of any kind, as the public interface sees it. */
#include "system/kernel.h"

#include <stdlib.h>
#include <string.h>

gpux_status launch_check_queueing(const gpux_device *device, gpux_after after, bool runs_alone,
                                  gpux_error *error) {
    if (device->is_reserved || (runs_alone && device->unfinished))
        return error_set(error, GPUX_INVALID, "the device is still running another launch");
    for (size_t i = 0; i < after.count; i++) {
        const gpux_launch *earlier = after.launches ? after.launches[i] : NULL;
        if (!earlier ||
            (!earlier->finished && (!earlier->device || earlier->device->system != device->system)))
            return error_set(error, GPUX_INVALID,
                             "cannot wait for a launch that was abandoned, or is another system's");
    }
    return GPUX_OK;
}

static bool has_links(const gpux_system *system) {
    return system->gpus > 1 || system->host.next_offset;
}

/* A timed launch reports every counter but those of hardware that the system lacks. */
static void choose_counters(gpux_launch *launch) {
    const gpux_system *system = launch->device->system;
    const gpux_arch *arch = &launch->device->arch;
    const gpux_policy *const *policies = launch->device->policy_set.policies;
    const struct {
        enum counter first, last;
        bool is_present;
    } optional[] = {
        {COUNT_CYCLES, COUNTER_COUNT - 1, launch->kind->is_timed},
        {COUNT_THROTTLED, COUNT_THROTTLED, policies[SLOT_SCHEDULER]->may_idle},
        {COUNT_CUSTOM_INSTRUCTIONS, COUNT_CUSTOM_BUSY, arch->sm.units[UNIT_CUSTOM].cores != 0},
        {COUNT_REGISTER_READS, COUNT_REGISTER_CONFLICTS, arch->sm.register_file.banks != 0},
        {COUNT_L1_BYPASSES, COUNT_L1_BYPASSES, policies[SLOT_BYPASS]->bypass != NULL},
        {COUNT_L1_PREFETCHED, COUNT_L1_PREFETCHED, policies[SLOT_PREFETCHER] != &none_policy},
        {COUNT_TLB_MISSES, COUNT_TLB_MISSES, arch->tlb.entries != 0},
        {COUNT_L2_REMOTE, COUNT_L2_REMOTE,
         arch->l2.domains > 1 && !(arch->l2_private && arch->l3.size)},
        {COUNT_L3_REQUESTS, COUNT_L3_BUSY, arch->l3.size != 0},
        {COUNT_CLUSTER_REQUESTS, COUNT_CLUSTER_BARRIERS, false}, /* until a kernel has clusters */
        {COUNT_LINK_REQUESTS, COUNT_PCIE_BYTES, has_links(system)},
        {COUNT_NVLINK_BYTES, COUNT_NVLINK_BYTES,
         system->gpus > 1 && system->fabric.config.link != GPUX_LINK_PCIE}};
    memset(launch->is_modelled, true, sizeof launch->is_modelled);
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        for (unsigned counter = optional[i].first; counter <= optional[i].last; counter++)
            launch->is_modelled[counter] &= optional[i].is_present;
}

static uint32_t link_count(const struct launch_kind *kind, const gpux_system *system) {
    return kind->is_timed && has_links(system) ? system->fabric.wire_count : 0;
}

/* One allocation has the kind's type, the extra bytes, the dependences and the links' counters. */
gpux_launch *launch_new(const struct launch_kind *kind, gpux_device *device, gpux_after after,
                        size_t extra_bytes) {
    size_t own_bytes = round_up(kind->size + extra_bytes, sizeof(uint64_t));
    gpux_launch *launch = calloc(1, own_bytes + after.count * sizeof(struct dependence) +
                                        link_count(kind, device->system) * sizeof(uint64_t));
    if (!launch)
        return NULL;
    launch->kind = kind;
    launch->device = device;
    launch->dependences = (struct dependence *)((char *)launch + own_bytes);
    choose_counters(launch);
    return launch;
}

void launch_queue(gpux_launch *launch, struct counters *counters, struct arena *arena,
                  gpux_after after) {
    launch->counters = counters;
    launch->arena = arena;
    counters->link_bytes = (uint64_t *)&launch->dependences[after.count];
    counters->link_count = link_count(launch->kind, launch->device->system);
    arena->trap = &launch->device->system->trap;
    scheduler_add(launch, after);
}

uint64_t launch_drain_time(const gpux_launch *launch, uint64_t now, bool has_accesses_in_sms) {
    if (launch->counters->last_active > now)
        return launch->counters->last_active;
    if (!launch->counters->requests_out && !has_accesses_in_sms)
        return now;
    uint64_t event = event_queue_next(&launch->device->system->fabric.event_queue, now + 1);
    return max_u64(min_u64(event, chip_next(launch->device->chip)), now + 1);
}

struct run_request {
    gpux_launch *launch;
    uint64_t work;
};

static void run(void *context) {
    const struct run_request *request = context;
    scheduler_run(request->launch, request->work);
}

gpux_status gpux_launch_run(gpux_launch *launch, uint64_t instructions, bool *finished,
                            gpux_error *error) {
    *finished = launch->finished;
    if (!launch->device)
        return launch->finished ? GPUX_OK
                                : error_set(error, GPUX_INVALID, "the launch was abandoned");
    gpux_system *system = launch->device->system;
    struct run_request request = {launch, min_u64(max_u64(instructions, 1), NEVER)};
    gpux_status status = trap_run(&system->trap, error, run, &request);
    if (status)
        gpux_system_abandon(system);
    *finished = launch->finished;
    return status;
}

bool gpux_launch_times(const gpux_launch *launch, gpux_times *times) {
    *times = (gpux_times){launch->ready, launch->started, launch->ended};
    return launch->finished;
}

void gpux_launch_free(gpux_launch *launch) {
    if (!launch)
        return;
    if (launch->device)
        gpux_system_abandon(launch->device->system);
    if (as_kernel(launch))
        free(as_kernel(launch)->output.text);
    free(launch->counters->own);
    free(launch);
}

bool gpux_launch_counter_at(const gpux_launch *launch, size_t index, uint64_t *value) {
    if (index >= COUNTER_COUNT)
        return false;
    *value = launch->counters->count[index];
    /* Any of an SM's policies can prefetch. */
    return launch->is_modelled[index] || (index == COUNT_L1_PREFETCHED && *value);
}

const char *gpux_launch_own_counter(const gpux_launch *launch, size_t index, int64_t *value) {
    const struct counters *counters = launch->counters;
    if (index >= counters->own_count)
        return NULL;
    *value = (int64_t)counters->own[index].value;
    return counters->own[index].name;
}

bool gpux_launch_counter(const gpux_launch *launch, const char *name, uint64_t *value) {
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (strcmp(gpux_counter_at(i)->name, name) == 0)
            return gpux_launch_counter_at(launch, i, value);
    return false;
}

bool gpux_launch_link_bytes(const gpux_launch *launch, size_t index, uint64_t *bytes) {
    if (!launch->finished || index >= launch->counters->link_count)
        return false;
    *bytes = launch->counters->link_bytes[index];
    return true;
}
