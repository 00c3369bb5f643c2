/* Livelock detection. Once no warp has ended for a while, a few warps are probed. One in an endless
 * loop is proof enough. If one only polls memory, all are probed: if all poll or wait, none will
 * get what it waits for. Otherwise the search pauses for longer each time, so it costs little. */
#include "exec/loop_probe.h"
#include "system/kernel.h"

/* The first pause, in warp instructions. */
enum { PAUSE = 200000, PAUSE_PER_WARP = 500 };

enum { FEW_WARPS = 64 };

/* A stage lasts, and one probe follows, one part in so many of the work since a warp ended. */
enum { STAGE_SHARE = 4, PROBE_SHARE = 2048 };

/* An untimed launch runs to its end before any other goes on. */
static gpux_launch *next_running(const gpux_launch *launch) {
    return launch->kind->is_timed ? launch->next : NULL;
}

/* NULL for a copy, and for a kernel that has yet to start. */
static struct grid_launch *running_kernel(const gpux_launch *launch) {
    return launch->has_started ? as_kernel(launch) : NULL;
}

struct probing {
    const struct grid_launch *kernel;
    uint32_t steps;
    uint64_t warps; /* still to be probed, or UINT64_MAX */
};

static void start_probe(struct source_warp *source_warp, void *context) {
    struct thread_warp *warp = thread_warp_of(source_warp);
    struct probing *probing = context;
    const gpux_launch *launch = &probing->kernel->handle;
    bool is_of_all = probing->warps == UINT64_MAX;
    if (!is_of_all && !(probing->warps && warp->lanes))
        return;
    if (probing->warps == FEW_WARPS && !loop_has_exit(warp, launch->arena))
        report_hang(probing->kernel, HANG_ENDLESS);
    probing->warps -= !is_of_all;
    loop_probe_start(warp, probing->steps, !launch->device->system->is_host_idle, launch->arena);
}

static void start_probes(gpux_launch *first, uint64_t steps, uint64_t warps) {
    for (gpux_launch *launch = first; launch; launch = next_running(launch)) {
        const struct grid_launch *kernel = running_kernel(launch);
        struct probing probing = {kernel, (uint32_t)min_u64(steps, UINT32_MAX), warps};
        if (kernel && kernel->program.source->executes)
            kernel_each_warp(kernel, start_probe, &probing);
    }
}

struct findings {
    uint64_t warps[LOOP_ENDLESS + 1];
    uint64_t blocks;
};

static void add_finding(struct source_warp *source_warp, void *context) {
    struct thread_warp *warp = thread_warp_of(source_warp);
    struct findings *findings = context;
    findings->warps[loop_probe_finding(warp)]++;
    bool is_first_live = warp->live != 0;
    for (uint32_t i = 0; i < warp->index; i++)
        is_first_live &= !warp->block->warps[i].live;
    findings->blocks += is_first_live;
}

/* Gives a kernel that has a polling warp, or NULL, and whether all else is stuck too. */
static const struct grid_launch *examine(gpux_launch *first, bool *is_all_stuck) {
    const struct grid_launch *polling = NULL;
    *is_all_stuck = true;
    for (gpux_launch *launch = first; launch; launch = next_running(launch)) {
        const struct grid_launch *kernel = running_kernel(launch);
        struct findings findings = {0};
        if (!kernel) {
            *is_all_stuck = false;
            continue;
        }
        if (kernel->program.source->executes)
            kernel_each_warp(kernel, add_finding, &findings);
        if (findings.warps[LOOP_ENDLESS])
            report_hang(kernel, HANG_ENDLESS);
        if (findings.warps[LOOP_POLLS] && !polling)
            polling = kernel;
        /* The rest of its blocks are on their way to an SM, or back. */
        *is_all_stuck &=
            findings.blocks == kernel_resident_blocks(kernel) && !findings.warps[LOOP_UNPROVEN];
    }
    return polling;
}

static bool try_more_blocks(gpux_launch *first) {
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        if (launch->kind->blocks->try_more(as_kernel(launch)))
            return true;
    return false;
}

static void begin_stage(gpux_launch *first, enum livelock_stage stage) {
    gpux_system *system = first->device->system;
    struct livelock_search *search = &system->watchdog.livelock;
    search->stage = stage;
    search->stage_began = system->now;
    search->next_stage =
        search->work + search->work / (stage == LIVELOCK_WAITING ? 2 : STAGE_SHARE);
    if (stage != LIVELOCK_WAITING)
        start_probes(first, search->work / PROBE_SHARE,
                     stage == LIVELOCK_PROBING_ALL ? UINT64_MAX : FEW_WARPS);
}

static void end_pause(gpux_launch *first) {
    struct livelock_search *search = &first->device->system->watchdog.livelock;
    search->next_stage = PAUSE;
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        if (as_kernel(launch))
            search->next_stage += PAUSE_PER_WARP * kernel_resident_blocks(as_kernel(launch)) *
                                  as_kernel(launch)->grid.block_warps;
    if (search->work >= search->next_stage)
        begin_stage(first, LIVELOCK_PROBING_SOME);
}

static bool has_orphan_reductions(gpux_launch *first) {
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        if (launch->kind->is_timed && running_kernel(launch) &&
            chip_has_orphan_reductions(launch->device->chip))
            return true;
    return false;
}

static void end_probing(gpux_launch *first) {
    const gpux_system *system = first->device->system;
    bool is_all_stuck, were_all_probed = system->watchdog.livelock.stage == LIVELOCK_PROBING_ALL;
    const struct grid_launch *polling = examine(first, &is_all_stuck);
    /* A warp at its cluster's barrier may only be waiting for a message there and back. */
    bool has_lasted =
        !first->kind->is_timed || system->now - system->watchdog.livelock.stage_began >
                                      4 * (uint64_t)first->device->arch.cluster.latency;
    if (polling && were_all_probed && is_all_stuck && has_lasted && !try_more_blocks(first))
        report_hang(polling, HANG_POLLING);
    /* No probe sees the reductions of warps that have ended, so those must land first. */
    bool probes_all = polling && !were_all_probed && !has_orphan_reductions(first);
    begin_stage(first, probes_all ? LIVELOCK_PROBING_ALL : LIVELOCK_WAITING);
}

void livelock_search(gpux_launch *first, uint64_t work) {
    gpux_system *system = first->device->system;
    struct livelock_search *search = &system->watchdog.livelock;
    uint64_t progress_hash = system->queued;
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        progress_hash = scramble(progress_hash + launch->number) + launch->counters->warps_finished;
    if (progress_hash != search->progress_hash)
        *search = (struct livelock_search){.progress_hash = progress_hash, .next_stage = PAUSE};
    search->work += work;
    if (search->work < search->next_stage)
        return;
    if (search->stage == LIVELOCK_WAITING)
        end_pause(first);
    else
        end_probing(first);
}
