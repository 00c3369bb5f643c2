/* The feed that gives each warp its records from the spool, a buffer at a time. */
#include "trace/replay.h"

#include <string.h>

static void recall(const struct grid *grid, uint64_t offset, void *bytes, size_t size) {
    const gpux_trace_source *source = &trace_of(grid->program)->source;
    const char *problem = source->recall(source->context, offset, bytes, size);
    if (problem)
        trap_raise(grid->trap, GPUX_INVALID, "%s: %s", source->file, problem);
}

static void refill(const struct grid *grid, struct replayed_warp *replay) {
    uint32_t kept = replay->end - replay->cursor;
    uint32_t size =
        (uint32_t)min_u64(BUFFER_BYTES - kept, replay->unread.end - replay->unread.start);
    memmove(replay->buffer, replay->buffer + replay->cursor, kept);
    recall(grid, replay->unread.start, replay->buffer + kept, size);
    replay->unread.start += size;
    replay->cursor = 0;
    replay->end = kept + size;
}

/* Makes the next record the warp's next instruction. After the last, it has ended. */
static void advance(struct thread_warp *warp, struct replayed_warp *replay) {
    const struct program *program = warp->grid->program;
    if (replay->end - replay->cursor < LARGEST_RECORD && replay->unread.start < replay->unread.end)
        refill(warp->grid, replay);
    if (replay->cursor == replay->end) {
        replay->form = NULL;
        warp->lanes = warp->live = 0;
        return;
    }
    struct record record;
    memcpy(&record, replay->buffer + replay->cursor, sizeof record);
    replay->cursor += sizeof record;
    replay->form = &trace_of(program)->forms[record.form];
    replay->mask = record.mask;
    warp->next = &program->code[replay->form->position];
    warp->lanes = running_lanes(record.mask);
}

static void act(struct thread_warp *warp, struct replayed_warp *replay,
                struct instruction_record *issued) {
    const struct form *form = replay->form;
    if (has_footprint(form, replay->mask)) {
        replay->cursor += (uint32_t)describe_footprint(warp, &issued->access);
        complete_access(form, issued);
    } else if (form->action == DOES_SHUFFLE) {
        issued->access.kind = ACCESS_SHUFFLE;
    } else if (form->action == DOES_COMMIT) {
        issued->events = DID_COMMIT;
    } else if (form->action == DOES_EXIT) {
        replay->unfinished &= ~replay->mask;
    } else if (form->action == DOES_BARRIER) {
        replay->gathered |= replay->mask;
        replay->barrier = form;
    }
}

static void step(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued) {
    (void)cycle;
    struct replayed_warp *replay = replayed(warp);
    const struct form *form = replay->form;
    issued->lanes = replay->mask;
    issued->events = 0;
    issued->access.kind = ACCESS_NONE;
    if (form->action != DOES_NOTHING && replay->mask)
        act(warp, replay, issued);
    advance(warp, replay);
    if (replay->form && !follows(replay->form->pc, form->pc))
        issued->events |= DID_JUMP;
    if (replay->gathered || !replay->form)
        issued->events |= meetings_attend(warp);
}

static const struct timing_info *next(struct thread_warp *warp) {
    return &warp->next->timing;
}

static bool next_overlaps(const struct thread_warp *warp, uint64_t start, uint64_t end) {
    const struct replayed_warp *replay = replayed(warp);
    struct access access;
    if (!has_footprint(replay->form, replay->mask))
        return false;
    describe_footprint(warp, &access);
    if (access.kind < ACCESS_LOAD)
        return false;
    EACH_BIT (lane, access.is_dense ? 0 : access.lanes)
        if (access.addresses[lane] < end && access.addresses[lane] + access.size > start)
            return true;
    return access.is_dense && access.start < end && access.end > start;
}

static void allocate_block(struct thread_block *block, const struct grid *grid,
                           struct arena *arena) {
    block->grid = grid;
    block->warps = NEW(arena, struct thread_warp, grid->block_warps);
    block->replayed = NEW(arena, struct replayed_block, 1);
    block->replayed->warps = NEW(arena, struct replayed_warp, grid->block_warps);
    for (uint32_t i = 0; i < grid->block_warps; i++)
        block->warps[i] = (struct thread_warp){.grid = grid, .block = block, .index = i};
}

static void start_warp(struct thread_warp *warp, struct extent extent) {
    struct replayed_warp *replay = replayed(warp);
    uint32_t threads = warp->grid->block_threads - warp->index * TRACE_LANES;
    warp->live = low_bits((unsigned)min_u64(threads, TRACE_LANES));
    replay->unfinished = (uint32_t)warp->live;
    replay->gathered = replay->cursor = replay->end = 0;
    replay->unread = extent;
    advance(warp, replay);
    warp->block->replayed->running |= (uint32_t)(replay->form != NULL) << warp->index;
}

static void start_block(struct thread_block *block, uint64_t number, uint32_t sm) {
    const struct grid *grid = block->grid;
    uint64_t page_blocks = PAGE_EXTENTS / grid->block_warps;
    struct extent extents[MOST_BLOCK_WARPS];
    size_t bytes = grid->block_warps * sizeof *extents;
    recall(grid,
           trace_of(grid->program)->pages.items[number / page_blocks] +
               number % page_blocks * bytes,
           extents, bytes);
    block->sm = sm;
    block->id[0] = (uint32_t)(number % grid->grid_dim[0]);
    block->id[1] = (uint32_t)(number / grid->grid_dim[0] % grid->grid_dim[1]);
    block->id[2] = (uint32_t)(number / grid->grid_dim[0] / grid->grid_dim[1]);
    *block->replayed = (struct replayed_block){.warps = block->replayed->warps};
    for (uint32_t i = 0; i < grid->block_warps; i++)
        start_warp(&block->warps[i], extents[i]);
}

static uint32_t place_of(const struct program *program, uint32_t position) {
    return trace_of(program)->places[position];
}

const struct feed replaying_feed = {next,           step,        next_overlaps,
                                    allocate_block, start_block, place_of};
