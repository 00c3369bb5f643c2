/* Instructions that take no unit, but hold their warp: fences, sleeps, and the slower branches. */
#include "sm/internal.h"

enum { NANOSECONDS = 1000000000, LONGEST_SLEEP = 1 << 20, TIMER_TICK = 32 };

/* As measured on an H100: until the next multiple of the power of two that holds the duration. The
 * count starts with the launch, so that a second launch repeats the first. PTX allows anything from
 * 0 to twice the duration, and at most about 1 ms. */
static uint64_t end_of_sleep(const struct sm *sm, const struct warp *warp, uint32_t nanoseconds,
                             uint64_t now) {
    const gpux_arch *arch = sm->arch;
    uint64_t clock = (uint64_t)arch->clock, earliest = now + (uint64_t)arch->sm.sleep_latency;
    if (nanoseconds < TIMER_TICK)
        return earliest;
    uint64_t period = bit(highest_bit(min_u64(nanoseconds, LONGEST_SLEEP) - 1) + 1);
    uint64_t cycles = max_u64(scale(period, clock, NANOSECONDS), 1);
    return max_u64(earliest, now + cycles - (now - resident_of(sm, warp)->started) % cycles);
}

struct delay effects_begin(struct sm *sm, const struct warp *warp, uint64_t now) {
    const gpux_arch *arch = sm->arch;
    unsigned effects = warp->timing->effects;
    if (effects & RECONVERGES)
        return (struct delay){now + (uint64_t)arch->sm.reconvergence_latency,
                              COUNT_BRANCH_RESOLVING};
    struct warp_view view = warp->source->view(warp->threads);
    if (!view.taken)
        return (struct delay){0};
    if ((effects & INVALIDATES_L1) && l1_invalidate(&sm->load_store.l1))
        EMIT(sm, observed_kinds(sm, warp->counters), ON_L1_RESET, .cycle = now,
             .counters = warp->counters);
    if (effects & JUMPS_INDIRECTLY)
        return (struct delay){now + (uint64_t)(arch->sm.branch_latency + arch->sm.indirect_latency),
                              COUNT_BRANCH_RESOLVING};
    if (effects & SLEEPS)
        return (struct delay){end_of_sleep(sm, warp, view.sleep, now), COUNT_SLEEPING};
    if (!(effects & FENCES_GPU))
        return (struct delay){0};
    int64_t beyond_gpu = effects & FENCES_SYSTEM ? arch->sm.system_fence_latency : 0;
    return (struct delay){warp->fence_start + (uint64_t)(arch->sm.fence_latency + beyond_gpu),
                          COUNT_MEMBAR};
}
