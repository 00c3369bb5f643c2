/* A trace as an instruction source. Each warp reads its lines from the spool, a buffer at a time.
 */
#include "trace/replay.h"

#include "exec/source.h"

#include <inttypes.h>
#include <string.h>

static struct replayed_warp *replayed(const struct source_warp *warp) {
    return (struct replayed_warp *)warp;
}

static void read_spool(const struct replayed_block *block, uint64_t offset, void *bytes,
                       size_t size) {
    const gpux_trace_source *source = &block->trace->source;
    const char *problem = source->recall(source->context, offset, bytes, size);
    if (problem)
        trap_raise(block->grid->trap, GPUX_INVALID, "%s: %s", source->file, problem);
}

static void refill(struct replayed_warp *warp) {
    uint32_t kept = warp->end - warp->cursor;
    uint32_t size = (uint32_t)min_u64(BUFFER_BYTES - kept, warp->unread.end - warp->unread.start);
    memmove(warp->buffer, warp->buffer + warp->cursor, kept);
    read_spool(warp->block, warp->unread.start, warp->buffer + kept, size);
    warp->unread.start += size;
    warp->cursor = 0;
    warp->end = kept + size;
}

/* Makes the next record the warp's next instruction. After the last, it has ended. */
static void advance(struct replayed_warp *warp) {
    if (warp->end - warp->cursor < LARGEST_RECORD && warp->unread.start < warp->unread.end)
        refill(warp);
    if (warp->cursor == warp->end) {
        warp->form = NULL;
        return;
    }
    struct record record;
    memcpy(&record, warp->buffer + warp->cursor, sizeof record);
    warp->cursor += sizeof record;
    warp->form = &warp->block->trace->forms[record.form];
    warp->mask = record.mask;
}

static void act(struct replayed_warp *warp, struct instruction_record *issued) {
    const struct form *form = warp->form;
    if (has_footprint(form, warp->mask)) {
        warp->cursor += (uint32_t)describe_footprint(warp, &issued->access);
        complete_access(form, issued);
    } else if (form->action == DOES_SHUFFLE) {
        issued->access.kind = ACCESS_SHUFFLE;
    } else if (form->action == DOES_COMMIT) {
        issued->events = DID_COMMIT;
    } else if (form->action == DOES_EXIT) {
        warp->unfinished &= ~warp->mask;
    } else if (form->action == DOES_BARRIER) {
        warp->gathered |= warp->mask;
        warp->barrier = form;
    }
}

static void issue(struct source_warp *source_warp, uint64_t cycle,
                  struct instruction_record *issued) {
    (void)cycle;
    struct replayed_warp *warp = replayed(source_warp);
    const struct form *form = warp->form;
    issued->lanes = warp->mask;
    issued->events = 0;
    issued->access.kind = ACCESS_NONE;
    if (form->action != DOES_NOTHING && warp->mask)
        act(warp, issued);
    advance(warp);
    if (warp->form && !follows(warp->form->pc, form->pc))
        issued->events |= DID_JUMP;
    if (warp->gathered || !warp->form)
        issued->events |= update_barriers(warp);
}

static const struct instruction *next_of(const struct replayed_warp *warp) {
    return &warp->block->trace->kernel.program.code[warp->form->position];
}

static struct next_instruction next(struct source_warp *source_warp) {
    const struct replayed_warp *warp = replayed(source_warp);
    if (!warp->form)
        return (struct next_instruction){.position = EXITED};
    return (struct next_instruction){warp->is_at_barrier ? NULL : &next_of(warp)->timing,
                                     warp->form->position, warp->form->pc / INSTRUCTION_BYTES};
}

static bool depends_on_atomics(const struct source_warp *source_warp, uint64_t start,
                               uint64_t end) {
    const struct replayed_warp *warp = replayed(source_warp);
    struct access access;
    if (!has_footprint(warp->form, warp->mask))
        return false;
    describe_footprint(warp, &access);
    if (access.kind < ACCESS_LOAD)
        return false;
    EACH_BIT (lane, access.is_dense ? 0 : access.lanes)
        if (access.addresses[lane] < end && access.addresses[lane] + access.size > start)
            return true;
    return access.is_dense && access.start < end && access.end > start;
}

static struct warp_view view(const struct source_warp *source_warp) {
    const struct replayed_warp *warp = replayed(source_warp);
    if (!warp->form || warp->is_at_barrier)
        return (struct warp_view){0};
    return (struct warp_view){.lanes = warp->mask,
                              .active = warp->mask,
                              .taken = warp->mask,
                              .opcode = next_of(warp)->source->opcode};
}

static void describe(const struct source_warp *source_warp, gpux_error *error) {
    const struct replayed_warp *warp = replayed(source_warp);
    const gpux_instruction *at = next_of(warp)->source;
    error_append(error, "\n  %s:%u: warp %u of the trace's block %" PRIu64 " %s %s", at->file,
                 at->line, warp->index, warp->block->number,
                 warp->is_at_barrier ? "waits at a barrier before" : "is running", at->opcode);
}

static struct kernel_facts prepare(struct grid *grid, struct arena *arena) {
    (void)arena;
    struct kernel_facts facts = grid_facts(grid);
    facts.code_size = trace_of(grid->program)->code_size;
    return facts;
}

static struct source_block *new_block(const struct grid *grid, uint64_t local_base,
                                      struct arena *arena) {
    struct replayed_block *block = NEW(arena, struct replayed_block, 1);
    uint64_t local_bytes = grid_facts(grid).warp_local_bytes;
    block->grid = grid;
    block->trace = trace_of(grid->program);
    block->warps = NEW(arena, struct replayed_warp, grid->block_warps);
    for (uint32_t i = 0; i < grid->block_warps; i++) {
        block->warps[i].block = block;
        block->warps[i].index = i;
        block->warps[i].local_base = local_base + i * local_bytes;
    }
    return (struct source_block *)block;
}

static struct source_warp *warp_of(struct source_block *block, uint32_t index) {
    return (struct source_warp *)&((struct replayed_block *)block)->warps[index];
}

static void start_warp(struct replayed_warp *warp, struct extent extent) {
    uint32_t threads = warp->block->grid->block_threads - warp->index * TRACE_LANES;
    warp->unfinished = (uint32_t)low_bits((unsigned)min_u64(threads, TRACE_LANES));
    warp->gathered = warp->cursor = warp->end = 0;
    warp->unread = extent;
    advance(warp);
    warp->block->running |= (uint32_t)(warp->form != NULL) << warp->index;
}

static void start_block(struct source_block *source_block, struct block_place place) {
    struct replayed_block *block = (struct replayed_block *)source_block;
    uint32_t warps = block->grid->block_warps;
    uint64_t page_blocks = PAGE_EXTENTS / warps;
    struct extent extents[MOST_BLOCK_WARPS];
    size_t bytes = warps * sizeof *extents;
    read_spool(block,
               block->trace->pages.items[place.number / page_blocks] +
                   place.number % page_blocks * bytes,
               extents, bytes);
    *block = (struct replayed_block){
        .grid = block->grid, .trace = block->trace, .warps = block->warps, .number = place.number};
    for (uint32_t i = 0; i < warps; i++)
        start_warp(&block->warps[i], extents[i]);
}

/* It is not thread-safe, as the caller's `recall` need not be. */
const struct instruction_source trace_source = {.admit = trace_admit,
                                                .prepare = prepare,
                                                .new_block = new_block,
                                                .warp_of = warp_of,
                                                .start_block = start_block,
                                                .next = next,
                                                .issue = issue,
                                                .depends_on_atomics = depends_on_atomics,
                                                .view = view,
                                                .describe = describe};
