/* Launches that do not end: saying why, and where their warps are. */
#include "system/kernel.h"

#include <inttypes.h>

enum { WARPS_SHOWN = 8, PLACES_SHOWN = 4 };

/* After the first few warps come only those that wait in a new place: one may be the cause. */
struct listing {
    const struct instruction_source *source;
    uint32_t places[WARPS_SHOWN + PLACES_SHOWN];
    unsigned shown;
    uint64_t left_out;
    gpux_error *error;
};

static void show(struct source_warp *warp, void *context) {
    struct listing *listing = context;
    struct next_instruction next = listing->source->next(warp);
    if (next.position == EXITED)
        return;
    uint32_t place = next.timing ? EXITED : next.position; /* a running warp waits nowhere */
    bool is_new = !next.timing;
    for (unsigned i = 0; i < listing->shown; i++)
        is_new &= listing->places[i] != place;
    if (listing->shown >= (is_new ? COUNT_OF(listing->places) : WARPS_SHOWN)) {
        listing->left_out++;
        return;
    }
    listing->places[listing->shown++] = place;
    listing->source->describe(warp, listing->error);
}

static void show_warps(const struct grid_launch *kernel, gpux_error *error) {
    struct listing listing = {.source = kernel->program.source, .error = error};
    kernel_each_warp(kernel, show, &listing);
    if (listing.left_out)
        error_append(error, "\n  and %" PRIu64 " more warps", listing.left_out);
}

static void append_starvation(const struct grid_launch *kernel, gpux_error *error) {
    const gpux_policy *const *policies = kernel->handle.device->policy_set.policies;
    if (chip_is_idling(kernel->handle.device->chip))
        error_append(error,
                     "is starved: sm.scheduler '%s' passes over every warp that could issue; if it "
                     "only means to wait, give the launch a max_cycles",
                     policies[SLOT_SCHEDULER]->name);
    else
        error_append(error, "is starved: dispatch.policy '%s' places no block on an empty GPU",
                     policies[SLOT_DISPATCHER]->name);
}

static void note_divergence(struct source_warp *source_warp, void *is_any_diverged) {
    const struct thread_warp *warp = thread_warp_of(source_warp);
    *(bool *)is_any_diverged |= warp->lanes && warp->lanes != warp->live;
}

static void append_polling(const struct grid_launch *kernel, gpux_error *error) {
    bool is_any_diverged = false;
    kernel_each_warp(kernel, note_divergence, &is_any_diverged);
    error_append(error, "is in a deadlock: every warp that is still running only polls memory");
    if (is_any_diverged && kernel->grid.has_stack)
        error_append(error, ", and with sm.divergence = \"stack\" polling lanes keep the rest of "
                            "their warp from running");
}

void report_hang(const struct grid_launch *kernel, enum hang hang) {
    struct trap *trap = kernel->grid.trap;
    error_set(trap->error, GPUX_HANG, "kernel '%s' ", kernel->grid.program->name);
    if (hang == HANG_DEADLOCK)
        error_append(trap->error, "is in a deadlock: every warp waits for threads that never come");
    else if (hang == HANG_STARVED)
        append_starvation(kernel, trap->error);
    else if (hang == HANG_POLLING)
        append_polling(kernel, trap->error);
    else if (hang == HANG_MAX_CYCLES)
        error_append(trap->error, "did not end within max_cycles (%" PRIu64 ")",
                     kernel->config.max_cycles);
    else
        error_append(trap->error,
                     "cannot end: a warp is still running a loop that it can never leave");
    show_warps(kernel, trap->error);
    trap_jump(trap);
}
