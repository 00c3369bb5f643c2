#include "exec/source.h"

#include "exec/cluster.h"
#include "exec/internal.h"
#include "exec/spills.h"
#include "exec/stall_counts.h"

enum { PREFETCHED_OPERANDS = 4 };

static uint64_t warp_local_bytes(const struct grid *grid) {
    return (uint64_t)grid->warp_size *
           (grid->spills ? grid->spills->frame_bytes : grid->program->local_bytes);
}

struct kernel_facts grid_facts(const struct grid *grid) {
    const struct program *program = grid->program;
    return (struct kernel_facts){.source = program->source,
                                 .name = program->name,
                                 .block_warps = grid->block_warps,
                                 .scoreboard_entries = program->registers + program->predicates,
                                 .code_size = program->length,
                                 .warp_local_bytes = warp_local_bytes(grid),
                                 .needs_unusual_units = program->needs_unusual_units};
}

void executor_fill_block(struct thread_block *block, const struct grid *grid, uint64_t local_base,
                         struct arena *arena) {
    thread_block_allocate(block, grid, arena);
    for (uint32_t i = 0; i < grid->block_warps; i++)
        block->warps[i].local_base = local_base + i * warp_local_bytes(grid);
}

static struct source_block *new_block(const struct grid *grid, uint64_t local_base,
                                      struct arena *arena) {
    struct thread_block *block = NEW(arena, struct thread_block, 1);
    executor_fill_block(block, grid, local_base, arena);
    return (struct source_block *)block;
}

static struct source_warp *warp_of(struct source_block *block, uint32_t index) {
    return (struct source_warp *)&((struct thread_block *)block)->warps[index];
}

static void start_block(struct source_block *block, struct block_place place) {
    thread_block_start((struct thread_block *)block, place.number, place.sm);
    if (place.cluster)
        cluster_enter(place.cluster, (struct thread_block *)block, place.rank);
}

static void release_block(struct source_block *block) {
    cluster_release((struct thread_block *)block);
}

static void end_block(struct source_block *block) {
    cluster_leave((struct thread_block *)block);
}

static struct next_instruction waiting_at(const struct thread_warp *warp) {
    const struct instruction *at = warp->parked_count ? warp->parked->next : warp->next;
    return (struct next_instruction){
        .position = warp->live ? (uint32_t)(at - warp->grid->program->code) : EXITED};
}

static struct next_instruction next(struct source_warp *source_warp) {
    const struct thread_warp *warp = thread_warp_of(source_warp);
    if (!warp->lanes)
        return waiting_at(warp);
    /* Other warps issue before this one does, which hides the host's cache misses. A predicate's
     * entry gives an address that is of no use, and does no harm. */
    const struct timing_info *timing = &warp->next->timing;
    for (unsigned i = 0; i < PREFETCHED_OPERANDS; i++)
        host_prefetch_lines((uintptr_t)warp->registers +
                            timing->waits[i].first * sizeof(uint32_t[GROUP]));
    __builtin_prefetch(warp->next->op == OP_CONVERGE ? (const void *)warp->convergences
                                                     : warp->predicates);
    return (struct next_instruction){timing, exec_position(warp), exec_position(warp)};
}

static void issue(struct source_warp *warp, uint64_t cycle, struct instruction_record *record) {
    exec_step(thread_warp_of(warp), cycle, record);
}

static struct next_instruction next_with_spills(struct source_warp *warp) {
    struct next_instruction found = next(warp);
    if (found.timing)
        found.timing = spills_next(thread_warp_of(warp));
    return found;
}

static void issue_with_spills(struct source_warp *warp, uint64_t cycle,
                              struct instruction_record *record) {
    spills_step(thread_warp_of(warp), cycle, record);
}

/* Only a kernel that spills pays for looking. */
static struct kernel_facts prepare(struct grid *grid, struct arena *arena) {
    grid->spills = plan_spills(grid->program, registers_allowed(grid->arch, grid->program), arena);
    struct kernel_facts facts = grid_facts(grid);
    if (grid->program->schedule)
        facts.controls = derive_stall_counts(grid->program, grid->arch, arena);
    if (grid->spills) {
        struct instruction_source *spilling = NEW(arena, struct instruction_source, 1);
        *spilling = executor_source;
        spilling->next = next_with_spills;
        spilling->issue = issue_with_spills;
        facts.source = spilling;
    }
    return facts;
}

static void complete(struct source_warp *warp, const struct atomic_operation *atomic) {
    exec_complete(thread_warp_of(warp), atomic);
}

static bool depends_on_atomics(const struct source_warp *source_warp, uint64_t start,
                               uint64_t end) {
    const struct thread_warp *warp = thread_warp_of(source_warp);
    return warp->next->op == OP_EXIT ? exec_next_may_release(warp)
                                     : exec_next_overlaps(warp, start, end);
}

static uint32_t longest_sleep(const struct thread_warp *warp, uint64_t lanes) {
    uint64_t longest = 0;
    EACH_BIT (lane, warp->next->timing.effects & SLEEPS ? lanes : 0)
        longest = max_u64(longest, (uint32_t)view_get(view_of(warp, &warp->next->src[0]), lane));
    return (uint32_t)longest;
}

static struct warp_view view(const struct source_warp *source_warp) {
    const struct thread_warp *warp = thread_warp_of(source_warp);
    if (!warp->lanes)
        return (struct warp_view){0};
    bool spills = warp->spill != warp->spills_end;
    uint64_t enabled = enabled_lanes(warp);
    return (struct warp_view){
        .lanes = warp->lanes,
        .active = !spills && warp->next->is_predicated ? enabled : warp->lanes,
        .taken = warp->next->op == OP_BRANCH ? taken_lanes(warp, enabled) : enabled,
        .sleep = longest_sleep(warp, enabled),
        .is_branch = !spills && warp->next->op == OP_BRANCH,
        .opcode = warp->next->source->opcode};
}

static void describe(const struct source_warp *warp, gpux_error *error) {
    exec_describe_warp(thread_warp_of(warp), error);
}

const struct instruction_source executor_source = {.executes = true,
                                                   .is_thread_safe = true,
                                                   .prepare = prepare,
                                                   .new_block = new_block,
                                                   .warp_of = warp_of,
                                                   .start_block = start_block,
                                                   .release_block = release_block,
                                                   .end_block = end_block,
                                                   .next = next,
                                                   .issue = issue,
                                                   .complete = complete,
                                                   .depends_on_atomics = depends_on_atomics,
                                                   .view = view,
                                                   .describe = describe};
