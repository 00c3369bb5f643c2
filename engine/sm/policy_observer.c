/* Gives an SM's events to its policies, as the notices of the public interface. */
#include "sm/internal.h"

static bool notify(struct policy_instance *instance, struct counters *counters,
                   const gpux_notice *notice) {
    if (!(instance->seen.policy->notices & notice->kind))
        return false;
    instance->counters = counters;
    instance->seen.policy->hear(&instance->seen, notice);
    return true;
}

/* To the SM-wide policies, and to the partition's scheduler, or with NULL to all schedulers. */
static void broadcast(struct sm *sm, struct partition *partition, struct counters *counters,
                      gpux_notice *notice) {
    bool was_wanted = false;
    notice->cycle = sm->policies->now;
    for (uint32_t i = 0; i < SM_WIDE_POLICIES + (partition ? 0 : sm->partition_count); i++)
        was_wanted |= notify(policy_at(sm, i), counters, notice);
    if (partition)
        was_wanted |= notify(&partition->scheduler, counters, notice);
    if (was_wanted)
        wake_idling_schedulers(sm, notice->cycle + 1);
}

static void on_block(struct sm *sm, const struct block_order *order, gpux_notice_kind kind) {
    struct sm_launch *launch = order->launch;
    broadcast(sm, NULL, &launch->counters,
              &(gpux_notice){.kind = kind,
                             .block = order->number,
                             .kernel = launch->kernel.name,
                             .block_warps = launch->kernel.block_warps,
                             .blocks_per_sm = launch->blocks_per_sm});
}

static void on_warp(struct sm *sm, const struct warp *warp, gpux_notice_kind kind,
                    gpux_notice notice) {
    if (!(sm->observed & kind))
        return;
    notice.kind = kind;
    notice.warp = warp_describe(warp);
    notice.block = notice.warp.block;
    broadcast(sm, warp->partition, warp->counters, &notice);
}

static void on_issue(struct sm *sm, const struct warp *warp) {
    struct warp_view view = warp->source->view(warp->threads);
    gpux_notice notice = {.pc = warp->pc, .lanes = view.active};
    on_warp(sm, warp, GPUX_ON_ISSUE, notice);
    notice.taken = view.taken;
    if (view.is_branch)
        on_warp(sm, warp, GPUX_ON_BRANCH, notice);
}

gpux_notice notice_of_request(const struct sm *sm, const struct queued_access *access,
                              uint32_t index) {
    const struct coalesced *request = &access->l1.requests[index];
    return (gpux_notice){.pc = access->l1.origin.pc,
                         .address = policy_set_address(sm->policies->policy_set, request->address),
                         .sectors =
                             (uint32_t)cache_sectors(&sm->load_store.l1.cache, request->words),
                         .lines = access->l1.count};
}

static void on_line(struct sm *sm, gpux_notice_kind kind, uint32_t place,
                    struct counters *counters) {
    const struct filled_line *line = &sm->policies->lines[place];
    gpux_notice notice = {.kind = kind,
                          .warp = {.id = line->warp_id, .partition = line->partition},
                          .address = policy_set_address(sm->policies->policy_set, line->tag - 1),
                          .place = place};
    broadcast(sm, line->warp_id ? &sm->partitions[line->partition] : NULL, counters, &notice);
}

/* A line that has taken another's place makes two notices, and one that was there already none. */
static void on_line_in_l1(struct sm *sm, const struct sm_event *event) {
    const struct warp *warp = event->warp;
    uint32_t place;
    if (!cache_find(&sm->load_store.l1.cache, event->line, &place))
        return;
    struct filled_line *filled = &sm->policies->lines[place];
    if (filled->tag == event->line.address + 1)
        return;
    if (filled->tag)
        on_line(sm, GPUX_ON_L1_EVICT, place, event->counters);
    *filled = (struct filled_line){event->line.address + 1, warp ? warp->id : 0,
                                   warp ? warp->partition->id : 0};
    on_line(sm, GPUX_ON_L1_FILL, place, event->counters);
}

static void callback(struct sm *sm, const struct sm_event *event) {
    const struct queued_access *access = event->access;
    gpux_notice_kind kind = (gpux_notice_kind)event->kind;
    switch (event->kind) {
    case ON_LAUNCH_START:
    case ON_BLOCK_START:
    case ON_BLOCK_END: on_block(sm, event->order, kind); break;
    case ON_WARP_START:
    case ON_WARP_END: on_warp(sm, event->warp, kind, (gpux_notice){0}); break;
    case ON_ISSUE: on_issue(sm, event->warp); break;
    case ON_L1_HIT:
    case ON_L1_MISS:
        on_warp(sm, access->warp, kind, notice_of_request(sm, access, access->l1.served));
        break;
    case ON_L1_LINE: on_line_in_l1(sm, event); break;
    case ON_L1_RESET:
        arena_zero(sm->policies->lines,
                   (size_t)(sm->arch->l1.size / sm->arch->l1.line) * sizeof *sm->policies->lines);
        break;
    default: break;
    }
}

static unsigned kinds(const struct sm *sm, const struct counters *counters) {
    (void)counters;
    return sm->observed;
}

const struct sm_observer policy_observer = {kinds, callback};
