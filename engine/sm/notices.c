/* The SM's doings, put in the words of the public interface for its policies. */
#include "exec/internal.h"
#include "sm/internal.h"

static gpux_warp_state state_of(const struct warp *warp) {
    switch (warp->hold_up) {
    case NOT_HELD: return GPUX_WARP_ACTIVE;
    case HELD_BY_OPERAND:
    case HELD_BY_WRITES: return GPUX_WARP_AT_MEMORY;
    case HELD_BY_BARRIER: return GPUX_WARP_AT_BARRIER;
    default: return GPUX_WARP_EXITED;
    }
}

static const char *kind_of(const struct instruction *instruction) {
    bool is_global = instruction->timing.is_global;
    switch (instruction->op) {
    case OP_LOAD:
    case OP_LOAD_TILE:
    case OP_COPY:
        return is_global ? "load" : instruction->space == SPACE_CONSTANT ? "constant" : "shared";
    case OP_STORE:
    case OP_STORE_TILE: return is_global ? "store" : "shared";
    case OP_ATOMIC: return is_global ? "atomic" : "shared";
    case OP_BARRIER:
    case OP_CLUSTER_BARRIER: return "barrier";
    case OP_BRANCH:
    case OP_CALL:
    case OP_RETURN: return "branch";
    case OP_EXIT: return "exit";
    default: return instruction->timing.unit < MATH_UNITS ? "math" : "other";
    }
}

gpux_warp warp_describe(const struct warp *warp) {
    const struct thread_warp *threads = warp->threads;
    gpux_warp info = {.id = warp->id,
                      .block = warp->block->order->number,
                      .index = (uint32_t)(warp - warp->block->warps),
                      .partition = warp->partition ? warp->partition->id : 0,
                      .position = warp->position,
                      .state = state_of(warp),
                      .lanes = threads->lanes & low_bits(threads->grid->warp_size)};
    if (!threads->lanes)
        return info;
    const struct timing_info *timing = exec_next(threads);
    bool is_spill = timing != &threads->next->timing;
    info.pc = exec_position(threads);
    info.opcode = threads->next->source->opcode;
    info.unit = timing->unit == UNIT_CONTROL ? "none" : unit_name(timing->unit);
    info.kind = !is_spill ? kind_of(threads->next) : timing->write_count ? "load" : "store";
    return info;
}

static const struct warp *warp_at(const gpux_site *site, uint32_t partition, uint32_t position) {
    const struct sm *sm = instance_of(site)->sm;
    bool is_there = sm && partition < sm->partition_count;
    return is_there && position < sm->partitions[partition].count
               ? sm->partitions[partition].warps[position]
               : NULL;
}

uint64_t gpux_site_warp_id(const gpux_site *site, uint32_t position) {
    const struct warp *warp = warp_at(site, site->unit, position);
    return warp ? warp->id : 0;
}

gpux_warp_state gpux_site_warp_state(const gpux_site *site, uint32_t position) {
    const struct warp *warp = warp_at(site, site->unit, position);
    return warp ? state_of(warp) : GPUX_WARP_EXITED;
}

bool gpux_site_warp(const gpux_site *site, uint64_t id, gpux_warp *info) {
    const struct sm *sm = instance_of(site)->sm;
    for (uint32_t n = 0, at = site->unit; sm && n < sm->partition_count; n++, at++) {
        const struct partition *partition =
            &sm->partitions[at < sm->partition_count ? at : at - sm->partition_count];
        uint32_t low = 0, high = partition->count;
        while (low < high) {
            uint32_t middle = (low + high) / 2;
            if (partition->warps[middle]->id < id)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < partition->count && partition->warps[low]->id == id) {
            *info = warp_describe(partition->warps[low]);
            return true;
        }
    }
    return false;
}

struct partition *hooks_place(struct sm *sm, const struct warp *warp) {
    struct hooks *hooks = sm->hooks;
    if (!hooks->placement.seen.policy->pick)
        return NULL;
    uint64_t with_room = 0;
    for (uint32_t i = 0; i < sm->partition_count; i++) {
        hooks->loads[i] = sm->partitions[i].slots_held;
        with_room |= (uint64_t)(hooks->loads[i] < warp->block->order->launch->partition_warps) << i;
    }
    if (!with_room) /* among launches that differ in their registers */
        return NULL;
    gpux_warp info = warp_describe(warp);
    info.id = sm->warps_started + 1;
    info.state = GPUX_WARP_ACTIVE;
    gpux_candidates candidates = {.ready = &with_room,
                                  .words = 1,
                                  .count = sm->partition_count,
                                  .after_last = hooks->after_last_placed,
                                  .cycle = hooks->now,
                                  .loads = hooks->loads,
                                  .warp = &info};
    hooks->placement.counters = warp->counters;
    hooks->after_last_placed = instance_pick(&hooks->placement, &candidates) + 1;
    return &sm->partitions[hooks->after_last_placed - 1];
}

void hooks_block(struct sm *sm, const struct block_order *order, gpux_notice_kind kind) {
    struct kernel_launch *launch = order->launch;
    if (sm->hooks->notices & kind)
        hooks_tell(sm, NULL, &launch->counters,
                   &(gpux_notice){.kind = kind,
                                  .block = order->number,
                                  .kernel = launch->grid->program->name,
                                  .block_warps = launch->grid->block_warps,
                                  .blocks_per_sm = launch->blocks_per_sm});
}

static void tell_of_warp(struct sm *sm, const struct warp *warp, gpux_notice notice) {
    notice.warp = warp_describe(warp);
    notice.block = notice.warp.block;
    hooks_tell(sm, warp->partition, warp->counters, &notice);
}

void hooks_warp(struct sm *sm, const struct warp *warp, gpux_notice_kind kind) {
    if (sm->hooks->notices & kind)
        tell_of_warp(sm, warp, (gpux_notice){.kind = kind});
}

void hooks_issue(struct sm *sm, const struct warp *warp) {
    const struct thread_warp *threads = warp->threads;
    uint32_t pc = sm->hooks->pc = exec_position(threads);
    if (!(sm->hooks->notices & (GPUX_ON_ISSUE | GPUX_ON_BRANCH)))
        return;
    uint64_t lanes = exec_next_lanes(threads) & low_bits(threads->grid->warp_size);
    if (sm->hooks->notices & GPUX_ON_ISSUE)
        tell_of_warp(sm, warp, (gpux_notice){.kind = GPUX_ON_ISSUE, .pc = pc, .lanes = lanes});
    if ((sm->hooks->notices & GPUX_ON_BRANCH) && threads->next->op == OP_BRANCH &&
        warp->timing == &threads->next->timing)
        tell_of_warp(
            sm, warp,
            (gpux_notice){.kind = GPUX_ON_BRANCH,
                          .pc = pc,
                          .lanes = lanes,
                          .taken = lanes & predicate_get(threads, &threads->next->src[GUARD])});
}

static gpux_notice notice_of_span(struct sm *sm, const struct queued_access *access,
                                  uint32_t index) {
    const struct coalesced *span = &access->spans[index];
    return (gpux_notice){.pc = access->pc,
                         .address = policy_set_address(sm->hooks->policy_set, span->address),
                         .sectors = (uint32_t)cache_sectors(&sm->load_store.l1, span->words),
                         .lines = access->span_count};
}

/* Local memory cannot go round L1, which may hold its only copy. */
void hooks_enqueued(struct sm *sm, struct queued_access *access) {
    struct policy_instance *site = &sm->hooks->bypass;
    access->pc = sm->hooks->pc;
    if (!site->seen.policy->bypass || access->kind != ACCESS_LOAD || access->is_local ||
        access->bypasses_l1)
        return;
    site->counters = access->counters;
    for (uint32_t i = 0; i < access->span_count; i++) {
        gpux_notice notice = notice_of_span(sm, access, i);
        notice.cycle = sm->hooks->now;
        notice.warp = warp_describe(access->warp);
        notice.block = notice.warp.block;
        access->bypassed |= (uint64_t)site->seen.policy->bypass(&site->seen, &notice) << i;
    }
    access->counters->count[COUNT_L1_BYPASSES] += count_bits(access->bypassed);
}

void hooks_read(struct sm *sm, const struct queued_access *access, const struct lookup *lookup) {
    gpux_notice_kind kind = lookup->fetch ? GPUX_ON_L1_MISS : GPUX_ON_L1_HIT;
    if (lookup->is_blocked || !(sm->hooks->notices & kind))
        return;
    gpux_notice notice = notice_of_span(sm, access, access->spans_done);
    notice.kind = kind;
    tell_of_warp(sm, access->warp, notice);
}

static void tell_of_line(struct sm *sm, gpux_notice_kind kind, uint32_t place,
                         struct counters *counters) {
    const struct filled_line *line = &sm->hooks->lines[place];
    gpux_notice notice = {.kind = kind,
                          .warp = {.id = line->warp_id, .partition = line->partition},
                          .address = policy_set_address(sm->hooks->policy_set, line->tag - 1),
                          .place = place};
    hooks_tell(sm, line->warp_id ? &sm->partitions[line->partition] : NULL, counters, &notice);
}

void hooks_placed(struct sm *sm, struct line line, const struct warp *warp,
                  struct counters *counters) {
    uint32_t place;
    if (!sm->hooks->lines || !cache_find(&sm->load_store.l1, line, &place))
        return;
    struct filled_line *filled = &sm->hooks->lines[place];
    if (filled->tag == line.address + 1)
        return;
    if (filled->tag)
        tell_of_line(sm, GPUX_ON_L1_EVICT, place, counters);
    *filled =
        (struct filled_line){line.address + 1, warp ? warp->id : 0, warp ? warp->partition->id : 0};
    tell_of_line(sm, GPUX_ON_L1_FILL, place, counters);
}

void hooks_emptied(const struct sm *sm) {
    size_t lines = (size_t)(sm->arch->l1.size / sm->arch->l1.line);
    if (sm->hooks->lines)
        arena_zero(sm->hooks->lines, lines * sizeof *sm->hooks->lines);
}
