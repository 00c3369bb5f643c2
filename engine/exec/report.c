/* Messages that say which thread, and where in its source. */
#include "exec/cluster.h"
#include "exec/internal.h"

#include <inttypes.h>

/* The user never sees a listing, so its line numbers would be taken for those of a source. */
static void append_line(gpux_error *error, const struct program *program,
                        const gpux_instruction *at) {
    error_append(error, "%s", at->file);
    if (at->file != program->listing)
        error_append(error, ":%u", at->line);
}

static void append_address(gpux_error *error, const gpux_instruction *at) {
    if (at->text)
        error_append(error, ", address 0x%04x", at->address);
}

void error_set_place(gpux_error *error, gpux_status status, const struct program *program,
                     const gpux_instruction *at) {
    error_set(error, status, "%s", "");
    append_line(error, program, at);
    error_append(error, ": kernel '%s'", program->name);
    append_address(error, at);
}

void exec_fault(const struct thread_warp *warp, const struct instruction *instruction,
                uint64_t lane, const char *format, ...) {
    const struct grid *grid = warp->grid;
    const uint32_t *block = warp->block->id;
    size_t thread = (size_t)warp->index * grid->warp_size + lane;
    gpux_error *error = grid->trap->error;
    error_set_place(error, GPUX_FAULT, grid->program, instruction->source);
    error_append(error, ": %s: thread (%u, %u, %u) of block (%u, %u, %u) ",
                 instruction->source->opcode, grid->thread_ids[0][thread],
                 grid->thread_ids[1][thread], grid->thread_ids[2][thread], block[0], block[1],
                 block[2]);
    ERROR_APPEND_ARGUMENTS(error, format);
    /* A barrier finds no workspace then. Merely asking for one is harmless, as this_grid() does. */
    if (grid->program->uses_workspace && !grid->workspace)
        error_append(error, "; if the kernel has a grid barrier, its launch must be cooperative");
    trap_jump(grid->trap);
}

static void describe_lanes(const struct thread_warp *warp, uint64_t lanes,
                           const struct instruction *at, gpux_error *error) {
    const uint32_t *block = warp->block->id;
    error_append(error, "\n  ");
    append_line(error, warp->grid->program, at->source);
    append_address(error, at->source);
    error_append(error, ": warp %u of block (%u, %u, %u), lanes 0x%0*" PRIx64 ", ", warp->index,
                 block[0], block[1], block[2], (int)warp->grid->warp_size / 4, lanes);
}

void exec_describe_warp(const struct thread_warp *warp, gpux_error *error) {
    if (warp->lanes) {
        describe_lanes(warp, warp->lanes, warp->next, error);
        error_append(error, "is running %s", warp->next->source->opcode);
    }
    for (uint32_t i = 0; i < warp->parked_count; i++) {
        const struct split *split = &warp->parked[i];
        const struct barrier *barrier = &warp->block->barriers[split->barrier];
        if (split->state == SPLIT_AT_BARRIER) {
            describe_lanes(warp, split->lanes, split->next - 1, error);
            error_append(error, "waits at barrier %u, which %u of %u threads have reached",
                         split->barrier, barrier->arrived,
                         barrier->expected ? barrier->expected : warp->block->live_threads);
        } else if (split->state == SPLIT_AT_CLUSTER) {
            describe_lanes(warp, split->lanes, split->next - 1, error);
            error_append(error,
                         "waits at its cluster's barrier, which %u of %u blocks have reached",
                         count_bits(warp->block->cluster->arrived), warp->grid->cluster_size);
        } else if (split->state == SPLIT_AWAITS_MEMBERS) {
            describe_lanes(warp, split->lanes, split->next, error);
            error_append(error, "waits at %s for the rest of its member mask",
                         split->next->source->opcode);
        } else if (split->state == SPLIT_CONVERGES) {
            describe_lanes(warp, split->lanes, split->next - 1, error);
            error_append(error, "waits for the other lanes of convergence barrier B%u",
                         split->barrier);
        } else {
            describe_lanes(warp, split->lanes, split->next, error);
            error_append(error, "waits for its turn to run %s", split->next->source->opcode);
        }
    }
    for (uint32_t i = 0; i < warp->reconvergence_count; i++) {
        const struct reconvergence *point = &warp->reconvergences[i];
        if (!point->arrived)
            continue;
        describe_lanes(warp, point->arrived, point->at, error);
        error_append(error, "waits for lanes 0x%0*" PRIx64 " to reconverge with it",
                     (int)warp->grid->warp_size / 4, point->lanes & ~point->arrived);
    }
}
