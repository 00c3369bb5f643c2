/* What a kernel's threads take from the machine: its way with divergence, spill code for its
 * register cap, and a place for their local memory. */
#include "exec/spills.h"
#include "sm/internal.h"

/* Local memory lies above every array, a stretch for each SM and each launch that runs there. */
enum { LOCAL_SHIFT = 54, SM_SHIFT = 42, LAUNCH_SHIFT = 37 };

static void settle_grid(const gpux_arch *arch, struct kernel_launch *launch) {
    struct grid *grid = launch->grid;
    grid->has_stack = arch->sm.divergence == DIVERGENCE_STACK;
    grid->spills =
        plan_spills(grid->program, registers_allowed(arch, grid->program), &launch->arena);
    grid->local_bytes_given = NEW(&launch->arena, uint64_t, (size_t)arch->sms);
}

void warp_settle(const struct sm *sm, struct warp *warp) {
    struct kernel_launch *launch = warp->block->order->launch;
    struct grid *grid = launch->grid;
    if (!grid->local_bytes_given)
        settle_grid(sm->arch, launch);
    uint64_t *given = &grid->local_bytes_given[sm->id];
    uint64_t frame = grid->spills ? grid->spills->frame_bytes : grid->program->local_bytes;
    warp->threads->local_base = bit(LOCAL_SHIFT) | (uint64_t)sm->id << SM_SHIFT |
                                (uint64_t)launch->slot << LAUNCH_SHIFT | *given;
    *given += frame * grid->warp_size;
    warp->feed = grid->spills ? &spilling_feed : grid->program->feed;
    warp->is_settled = true;
}
