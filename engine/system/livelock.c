/* Once no warp has ended for a while, a few warps are probed. One that is in an endless loop is
 * proof enough. If one only polls, all are probed: if none does more, none will ever get what it
 * waits for. Otherwise the search pauses for longer each time, so it costs next to nothing. */
#include "exec/loop_probe.h"
#include "system/device.h"

/* The first pause, in warp instructions. */
enum { PAUSE = 200000, PAUSE_PER_WARP = 500 };

enum { FEW_WARPS = 64 };

/* As shares of the work since a warp ended: a stage's length, and what one probe follows. */
enum { STAGE_SHARE = 4, PROBE_SHARE = 2048 };

/* An untimed launch runs to its end before any other goes on. */
static gpux_launch *next_running(const gpux_launch *launch) {
    return launch->config.untimed ? NULL : launch->next;
}

struct probing {
    gpux_launch *launch;
    uint32_t steps;
    uint64_t warps; /* still to be probed, or UINT64_MAX */
};

static void start_probe(struct thread_warp *warp, void *context) {
    struct probing *probing = context;
    gpux_launch *launch = probing->launch;
    bool is_of_all = probing->warps == UINT64_MAX;
    if (!is_of_all && !(probing->warps && warp->lanes))
        return;
    if (probing->warps == FEW_WARPS && !loop_has_exit(warp, &launch->job.arena))
        report_hang(launch, HANG_ENDLESS);
    probing->warps -= !is_of_all;
    loop_probe_start(warp, probing->steps, !launch->device->system->is_host_idle,
                     &launch->job.arena);
}

static void start_probes(gpux_launch *first, uint64_t steps, uint64_t warps) {
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        if (launch->has_started && !launch->is_copy && !launch->grid.program->feed)
            launch_each_warp(
                launch, start_probe,
                &(struct probing){launch, (uint32_t)min_u64(steps, UINT32_MAX), warps});
}

struct findings {
    uint64_t warps[LOOP_ENDLESS + 1];
    uint64_t blocks;
};

static void add_finding(struct thread_warp *warp, void *context) {
    struct findings *findings = context;
    findings->warps[loop_probe_finding(warp)]++;
    bool is_first_live = warp->live != 0;
    for (uint32_t i = 0; i < warp->index; i++)
        is_first_live &= !warp->block->warps[i].live;
    findings->blocks += is_first_live;
}

/* Whether a policy could let another of its blocks start, though none has ended. */
static bool may_start_block(const gpux_launch *launch) {
    const gpux_device *device = launch->device;
    bool is_held_by_policy = device->policy_set.policies[SLOT_DISPATCHER]->may_idle;
    for (uint32_t sm = 0; sm < device->arch.sms; sm++)
        is_held_by_policy |= device->chip->dispatcher.limits[sm] != 0;
    return is_held_by_policy && launch->pending.dispatched < launch->pending.blocks;
}

/* Gives a launch that has a polling warp, or NULL, and whether all else is stuck too. */
static gpux_launch *examine(gpux_launch *first, bool *is_all_stuck) {
    gpux_launch *polling = NULL;
    *is_all_stuck = true;
    for (gpux_launch *launch = first; launch; launch = next_running(launch)) {
        struct findings findings = {0};
        if (!launch->has_started || launch->is_copy) {
            *is_all_stuck = false;
            continue;
        }
        launch_each_warp(launch, add_finding, &findings);
        if (findings.warps[LOOP_ENDLESS])
            report_hang(launch, HANG_ENDLESS);
        if (findings.warps[LOOP_POLLS] && !polling)
            polling = launch;
        /* The rest of its blocks are on their way to an SM, or back. */
        *is_all_stuck &= findings.blocks == launch_resident_blocks(launch) &&
                         !findings.warps[LOOP_UNPROVEN] &&
                         (launch->config.untimed || !may_start_block(launch));
    }
    return polling;
}

static void begin_stage(gpux_launch *first, enum livelock_stage stage) {
    gpux_system *system = first->device->system;
    struct livelock_search *search = &system->livelock;
    search->stage = stage;
    search->stage_began = system->now;
    search->next_stage =
        search->work + search->work / (stage == LIVELOCK_WAITING ? 2 : STAGE_SHARE);
    if (stage != LIVELOCK_WAITING)
        start_probes(first, search->work / PROBE_SHARE,
                     stage == LIVELOCK_PROBING_ALL ? UINT64_MAX : FEW_WARPS);
}

static void end_pause(gpux_launch *first) {
    struct livelock_search *search = &first->device->system->livelock;
    search->next_stage = PAUSE;
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        search->next_stage +=
            PAUSE_PER_WARP * launch_resident_blocks(launch) * launch->grid.block_warps;
    if (search->work >= search->next_stage)
        begin_stage(first, LIVELOCK_PROBING_SOME);
}

static void end_probing(gpux_launch *first) {
    const gpux_system *system = first->device->system;
    bool is_all_stuck, were_all_probed = system->livelock.stage == LIVELOCK_PROBING_ALL;
    const gpux_launch *polling = examine(first, &is_all_stuck);
    /* A warp at its cluster's barrier may only be waiting for a message there and back. */
    bool has_lasted =
        first->config.untimed || system->now - system->livelock.stage_began >
                                     4 * (uint64_t)first->device->arch.cluster.latency;
    if (polling && were_all_probed && is_all_stuck && has_lasted &&
        !(first->config.untimed && untimed_fill_chip(first)))
        report_hang(polling, HANG_POLLING);
    begin_stage(first, polling && !were_all_probed ? LIVELOCK_PROBING_ALL : LIVELOCK_WAITING);
}

void livelock_search(gpux_launch *first, uint64_t work) {
    gpux_system *system = first->device->system;
    struct livelock_search *search = &system->livelock;
    uint64_t progress_hash = system->queued;
    for (gpux_launch *launch = first; launch; launch = next_running(launch))
        progress_hash =
            scramble(progress_hash + launch->number) + launch->job.counters.warps_finished;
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
