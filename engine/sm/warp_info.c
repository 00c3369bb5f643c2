/* Warps as policies see them. */
#include "sm/internal.h"

static gpux_warp_state state_of(const struct warp *warp) {
    switch (warp->wait) {
    case NO_WAIT: return GPUX_WARP_ACTIVE;
    case WAITS_FOR_OPERAND:
    case WAITS_FOR_WRITES: return GPUX_WARP_AT_MEMORY;
    case WAITS_AT_BARRIER: return GPUX_WARP_AT_BARRIER;
    default: return GPUX_WARP_EXITED;
    }
}

static const char *kind_of(const struct timing_info *timing) {
    static const char *const names[] = {
        [KIND_OTHER] = "other",     [KIND_LOAD] = "load",     [KIND_STORE] = "store",
        [KIND_ATOMIC] = "atomic",   [KIND_SHARED] = "shared", [KIND_CONSTANT] = "constant",
        [KIND_BARRIER] = "barrier", [KIND_BRANCH] = "branch", [KIND_EXIT] = "exit"};
    return timing->kind == KIND_OTHER && timing->unit < MATH_UNITS ? "math" : names[timing->kind];
}

gpux_warp warp_describe(const struct warp *warp) {
    struct next_instruction next = warp->source->next(warp->threads);
    struct warp_view view = warp->source->view(warp->threads);
    gpux_warp info = {.id = warp->id,
                      .block = warp->block->order->number,
                      .index = (uint32_t)(warp - warp->block->warps),
                      .partition = warp->partition ? warp->partition->id : 0,
                      .position = warp->position,
                      .state = state_of(warp),
                      .lanes = view.lanes};
    if (!next.timing)
        return info;
    info.pc = next.position;
    info.opcode = view.opcode;
    unsigned unit = named_unit(next.timing->unit);
    info.unit = unit == UNIT_CONTROL ? "none" : unit_name(unit);
    info.kind = kind_of(next.timing);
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
