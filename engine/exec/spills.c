#include "exec/spills.h"

#include "exec/internal.h"

#include <stdlib.h>
#include <string.h>

/* A compiler ignores launch bounds that leave less than FEWEST_REGISTERS, and keeps a reloaded
 * value for a few instructions. A use in a loop counts for 2^LOOP_WEIGHT outside it. */
enum {
    FEWEST_REGISTERS = 16,
    KEPT_FOR = 8,
    LOOP_WEIGHT = 3,
    DEEPEST_LOOP = 6,
    FRAME_ALIGNMENT = 16
};

static uint64_t allowed_by_bounds(const gpux_arch *arch, const struct program *program) {
    uint64_t lanes = (uint64_t)arch->sm.warp_size, partitions = (uint64_t)arch->sm.partitions;
    uint64_t warps = divide_up(bounded_threads(program), lanes),
             unit = (uint64_t)arch->sm.register_unit;
    if (program->min_blocks && warps * program->min_blocks <= arch_warp_slots(arch))
        warps *= program->min_blocks;
    if (!warps)
        return NEVER;
    uint64_t most = (uint64_t)arch->sm.registers / partitions / divide_up(warps, partitions) /
                    lanes / unit * unit;
    return most < FEWEST_REGISTERS ? NEVER : most;
}

uint32_t registers_allowed(const gpux_arch *arch, const struct program *program) {
    uint32_t wanted = program->wanted_registers;
    return registers_granted(arch, program, wanted ? wanted : program->thread_registers);
}

uint32_t registers_granted(const gpux_arch *arch, const struct program *program, uint32_t wanted) {
    uint64_t most = min_u64(wanted, (uint64_t)arch->sm.max_thread_registers);
    return (uint32_t)min_u64(most, program->max_registers ? program->max_registers
                                                          : allowed_by_bounds(arch, program));
}

struct planner {
    const struct program *program;
    struct arena *arena;
    uint32_t *loops;         /* by instruction: how many it is in */
    bool *is_target;         /* by instruction */
    uint32_t *pressure;      /* by position: the registers in use */
    uint32_t *full_pressure; /* the same without spills */
    const struct candidate *candidates;
    VECTOR(struct spill) spills;
    uint32_t frame_bytes;
    uint64_t code_bytes; /* that the stores and loads so far move, each counted once */
};

struct candidate {
    const struct live_range *range;
    uint64_t uses; /* weighted by their loops */
};

static bool is_used_at(const struct program *program, const struct live_range *range,
                       uint32_t position) {
    const struct instruction *instruction = &program->code[position / 2];
    const struct operand *operands = position % 2 ? instruction->dst : instruction->src;
    unsigned count = position % 2 ? MAX_RESULTS : MAX_SOURCES;
    for (unsigned i = 0; instruction->op != OP_STEP && i < count; i++)
        if (operands[i].kind == OPERAND_REGISTER && operands[i].index == range->number)
            return true;
    return false;
}

static void find_loops(struct planner *p) {
    const struct instruction *code = p->program->code;
    for (uint32_t i = 0; i < p->program->length; i++) {
        if (code[i].op != OP_BRANCH)
            continue;
        p->is_target[code[i].target] = true;
        for (uint32_t inside = code[i].target; inside <= i; inside++)
            p->loops[inside]++;
    }
}

/* The fewest uses for the time that it holds a register come first. */
static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    uint128 of_a = (uint128)a->uses * (b->range->last - b->range->first + 1);
    uint128 of_b = (uint128)b->uses * (a->range->last - a->range->first + 1);
    if (of_a != of_b)
        return of_a < of_b ? -1 : 1;
    return a->range < b->range ? -1 : a->range > b->range;
}

static struct candidate *rank_candidates(struct planner *p) {
    const struct program *program = p->program;
    struct candidate *candidates = NEW(p->arena, struct candidate, program->range_count);
    for (uint32_t i = 0; i < program->range_count; i++) {
        const struct live_range *range = candidates[i].range = &program->ranges[i];
        for (uint32_t at = range->first; at <= range->last; at++) {
            p->full_pressure[at] += range->words;
            if (is_used_at(program, range, at))
                candidates[i].uses +=
                    bit(LOOP_WEIGHT * (unsigned)min_u64(p->loops[at / 2], DEEPEST_LOOP));
        }
    }
    qsort(candidates, program->range_count, sizeof *candidates, compare_candidates);
    return candidates;
}

static uint32_t peak_pressure(const struct planner *p, uint32_t first, uint32_t last) {
    uint64_t peak = 0;
    for (uint32_t at = first; at <= last; at++)
        peak = max_u64(peak, p->pressure[at]);
    return (uint32_t)peak;
}

static void add_access(struct planner *p, const struct live_range *range, uint32_t position) {
    struct timing_info timing = {.unit = UNIT_LDST, .kind = position % 2 ? KIND_STORE : KIND_LOAD};
    timing_add_wait(&timing, range->number, range->words);
    if (timing.kind == KIND_LOAD)
        timing_add_write(&timing, range->number, range->words);
    p->code_bytes += 4 * (uint64_t)range->words;
    *PUSH(p->arena, p->spills) = (struct spill){timing, position, p->frame_bytes, 4 * range->words};
}

/* A store follows each write, and a reload precedes each read that is not close behind another use.
 */
static void spill(struct planner *p, const struct live_range *range) {
    uint32_t kept_until = 0;
    p->frame_bytes = (uint32_t)round_up(p->frame_bytes, 4 * (uint64_t)range->words);
    for (uint32_t at = range->first; at <= range->last; at++) {
        p->pressure[at] -= range->words;
        if (at % 2 == 0 && p->is_target[at / 2])
            kept_until = 0;
        if (!is_used_at(p->program, range, at))
            continue;
        if (at % 2 || at >= kept_until) {
            add_access(p, range, at);
            kept_until = at + 2 * KEPT_FOR;
        }
    }
    p->frame_bytes += 4 * range->words;
}

static int compare_spills(const void *left, const void *right) {
    const struct spill *a = left, *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return a->offset < b->offset ? -1 : a->offset > b->offset;
}

static const struct spill_plan *finish(struct planner *p, uint32_t positions) {
    struct spill_plan *plan = NEW(p->arena, struct spill_plan, 1);
    uint32_t *before = NEW(p->arena, uint32_t, (size_t)positions + 1);
    qsort(p->spills.items, p->spills.count, sizeof *p->spills.items, compare_spills);
    for (uint32_t i = 0; i < p->spills.count; i++)
        before[p->spills.items[i].position + 1]++;
    for (uint32_t at = 0; at < positions; at++)
        before[at + 1] += before[at];
    *plan = (struct spill_plan){p->spills.items, before,
                                (uint32_t)round_up(p->frame_bytes, FRAME_ALIGNMENT)};
    return plan;
}

static struct planner new_planner(const struct program *program, struct arena *arena) {
    uint32_t positions = 2 * program->length;
    struct planner p = {.program = program,
                        .arena = arena,
                        .loops = NEW(arena, uint32_t, program->length),
                        .is_target = NEW(arena, bool, program->length),
                        .pressure = NEW(arena, uint32_t, positions),
                        .full_pressure = NEW(arena, uint32_t, positions)};
    find_loops(&p);
    p.candidates = rank_candidates(&p);
    return p;
}

/* Starts anew, and spills until the peak is lower by `excess`, or the code moves `most_bytes`. */
static void lower_peak(struct planner *p, uint32_t excess, uint64_t most_bytes) {
    const struct program *program = p->program;
    uint32_t positions = 2 * program->length;
    memcpy(p->pressure, p->full_pressure, positions * sizeof *p->pressure);
    p->spills.count = 0;
    p->code_bytes = 0;
    p->frame_bytes = program->local_bytes;
    uint32_t peak = peak_pressure(p, 0, positions - 1);
    for (uint32_t i = 0; i < program->range_count && p->code_bytes < most_bytes; i++) {
        const struct live_range *range = p->candidates[i].range;
        bool is_brief = range->last - range->first < 2; /* read by the very next instruction */
        if (!is_brief && (uint64_t)peak_pressure(p, range->first, range->last) + excess > peak)
            spill(p, range);
    }
}

uint32_t reported_excess(const struct program *program, struct arena *arena) {
    struct planner p = new_planner(program, arena);
    uint32_t too_few = 0, enough = program->registers;
    while (too_few + 1 < enough) {
        uint32_t middle = (too_few + enough) / 2;
        lower_peak(&p, middle, program->spill_bytes);
        *(p.code_bytes < program->spill_bytes ? &too_few : &enough) = middle;
    }
    return enough;
}

const struct spill_plan *plan_spills(const struct program *program, uint32_t registers,
                                     struct arena *arena) {
    if (program->thread_registers <= registers)
        return NULL;
    /* The need errs low, so as not to invent spills. On average ptxas's is a sixth higher. */
    uint64_t least = program->thread_registers;
    uint64_t needed = max_u64(least, min_u64(least + least / 6, program->wanted_registers));
    struct planner p = new_planner(program, arena);
    bool is_as_reported = program->spill_bytes && registers == program->wanted_registers;
    lower_peak(&p, (uint32_t)(needed - registers), is_as_reported ? program->spill_bytes : NEVER);
    return p.spills.count ? finish(&p, 2 * program->length) : NULL;
}

static void make_pending(struct thread_warp *warp, const struct instruction *instruction,
                         bool are_stores) {
    const struct spill_plan *plan = warp->grid->spills;
    const uint32_t *before =
        plan->before + 2 * (instruction - warp->grid->program->code) + are_stores;
    warp->spill = plan->spills + before[0];
    warp->spills_end = plan->spills + before[1];
    warp->is_reloaded = !are_stores;
}

const struct timing_info *spills_next(struct thread_warp *warp) {
    if (warp->spill == warp->spills_end && !warp->is_reloaded)
        make_pending(warp, warp->next, false);
    return warp->spill != warp->spills_end ? &warp->spill->timing : &warp->next->timing;
}

void spills_step(struct thread_warp *warp, uint64_t cycle, struct instruction_record *issued) {
    if (warp->spill == warp->spills_end) {
        make_pending(warp, warp->next, true);
        exec_step(warp, cycle, issued);
        return;
    }
    const struct spill *spill = warp->spill++;
    struct access *access = &issued->access;
    issued->lanes = warp->lanes;
    issued->events = 0;
    *access = (struct access){.kind = spill->position % 2 ? ACCESS_STORE : ACCESS_LOAD,
                              .size = spill->size,
                              .role = ROLE_SPILL,
                              .has_data = spill->position % 2,
                              .lanes = warp->lanes};
    EACH_BIT (lane, warp->lanes)
        access->addresses[lane] = local_physical(warp, lane, spill->offset, spill->size);
    access->start = access->addresses[lowest_bit(warp->lanes)];
    access->end = access->addresses[highest_bit(warp->lanes)] + spill->size;
    access->is_dense =
        access->end - access->start == (uint64_t)count_bits(warp->lanes) * spill->size;
}
