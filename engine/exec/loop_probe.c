/* The probe takes a checkpoint at a backward branch, and tracks which of the registers' values at
 * that point each later value was computed from. If the warp comes back to the checkpoint, and all
 * the values that steered it are the same again, it will go the same way for ever. A register that
 * steers nothing, such as a count of attempts, may change. Checkpoints are ever further apart, as
 * in Brent's cycle detection. */
#include "exec/loop_probe.h"

#include "alu/scalar.h"
#include "exec/internal.h"

#include <string.h>

/* A value's origins are a bit for each input, which is a register as it was at the checkpoint, and
 * then these. */
enum { MAX_INPUTS = 60 };
#define TRACKED bit(MAX_INPUTS)
#define FROM_MEMORY bit(MAX_INPUTS + 1)
#define FROM_ELSEWHERE bit(MAX_INPUTS + 2) /* such as a clock, so it never repeats for certain */
#define UNREAD bit(MAX_INPUTS + 3)         /* an atomic's result that nothing has waited for yet */

struct loop_probe {
    enum loop_finding finding;
    bool host_may_write;
    uint64_t lanes; /* that have run */
    uint64_t backward_branches;

    /* LOOP_POLLS holds only once the atomics in flight when it was found have changed nothing. */
    uint32_t atomics_before, atomics_awaited;

    const struct instruction *checkpoint;
    uint64_t splits_hash;
    uint64_t steering, stored; /* the origins of its control flow, and of its writes to memory */
    uint64_t slow_path;        /* and of the branches that lead into and through one */
    uint64_t true_votes, false_votes;      /* the lanes that have voted so at barriers */
    uint32_t optional_first, optional_end; /* instructions that run or not as a clock decides */
    uint32_t input_count;
    struct {
        uint32_t entry;
        uint64_t hash;
    } inputs[MAX_INPUTS];
    uint64_t origins[]; /* by entry: the registers, and then the predicates */
};

static size_t origin_bytes(const struct program *program) {
    return (program->registers + program->predicates) * sizeof(uint64_t);
}

void loop_probe_start(struct thread_warp *warp, uint32_t steps, bool host_may_write,
                      struct arena *arena) {
    size_t words = (sizeof *warp->probe + origin_bytes(warp->grid->program)) / sizeof(uint64_t);
    if (!warp->probe)
        warp->probe = (struct loop_probe *)NEW(arena, uint64_t, words);
    *warp->probe = (struct loop_probe){.host_may_write = host_may_write};
    warp->probe_steps = steps;
    warp->has_changed_memory = false;
}

static uint64_t hash_of_entry(const struct thread_warp *warp, uint32_t entry) {
    uint32_t registers = warp->grid->program->registers;
    if (entry >= registers)
        return warp->predicates[entry - registers] & warp->live;
    struct view values = view_of(warp, &(struct operand){entry, OPERAND_REGISTER, AS_IS, false});
    uint64_t hash = 0;
    EACH_BIT (lane, warp->live)
        hash = hash_on(hash, view_get(values, lane));
    return hash;
}

static uint64_t hash_of_splits(const struct thread_warp *warp) {
    uint64_t hash = hash_on(hash_on(warp->lanes, warp->live), warp->cluster_lanes);
    if (warp->lanes != warp->live) /* the others get their turn after so many spins */
        hash = hash_on(hash_on(hash, warp->spins), warp->spinning_lanes);
    for (const struct split *split = warp->parked; split < warp->parked + warp->parked_count;
         split++)
        hash = hash_on(hash_on(hash_on(hash, (uintptr_t)split->next), split->lanes), split->state);
    for (const struct reconvergence *point = warp->reconvergences;
         point < warp->reconvergences + warp->reconvergence_count; point++)
        hash = hash_on(hash_on(hash_on(hash, (uintptr_t)point->at), point->lanes), point->arrived);
    for (const struct convergence *each = warp->convergences;
         each < warp->convergences + warp->convergence_count; each++) {
        hash = hash_on(hash_on(hash, each->number), each->yielded_to);
        hash = hash_on(hash_on(hash, each->lanes), each->saved);
    }
    return hash;
}

/* A register that is read before it is overwritten becomes an input. */
static uint64_t origins_of_entry(const struct thread_warp *warp, uint32_t entry) {
    struct loop_probe *probe = warp->probe;
    if (!probe->origins[entry] && probe->input_count == MAX_INPUTS) {
        probe->origins[entry] = FROM_ELSEWHERE;
    } else if (!probe->origins[entry]) {
        probe->inputs[probe->input_count].entry = entry;
        probe->inputs[probe->input_count].hash = hash_of_entry(warp, entry);
        probe->origins[entry] = bit(probe->input_count++);
    }
    return probe->origins[entry] &= ~UNREAD;
}

static uint64_t origins_of(const struct thread_warp *warp, const struct operand *operand) {
    uint64_t origins = TRACKED;
    for (uint32_t i = 0; i < operand_entries(operand); i++)
        origins |= origins_of_entry(warp, first_entry(warp->grid->program, operand) + i);
    return origins;
}

/* Whether these origins, and the origins of what their registers hold by now, are as they were. */
static bool repeats(const struct thread_warp *warp, uint64_t origins, uint64_t forbidden) {
    const struct loop_probe *probe = warp->probe;
    for (uint64_t checked = ~low_bits(MAX_INPUTS); origins & ~checked;) {
        unsigned input = lowest_bit(origins & ~checked);
        uint32_t entry = probe->inputs[input].entry;
        if (hash_of_entry(warp, entry) != probe->inputs[input].hash ||
            (warp->atomics_in_flight && (probe->origins[entry] & UNREAD)))
            return false;
        origins |= probe->origins[entry];
        checked |= bit(input);
    }
    return !(origins & forbidden);
}

static void at_backward_branch(struct thread_warp *warp) {
    struct loop_probe *probe = warp->probe;
    if (warp->next == probe->checkpoint && hash_of_splits(warp) == probe->splits_hash) {
        if (repeats(warp, probe->steering, FROM_ELSEWHERE | FROM_MEMORY))
            probe->finding = LOOP_ENDLESS;
        else if (repeats(warp, probe->steering | probe->stored, FROM_ELSEWHERE))
            probe->finding = LOOP_POLLS;
        probe->atomics_before = warp->atomics_issued;
        probe->atomics_awaited = probe->finding == LOOP_POLLS ? warp->atomics_in_flight : 0;
    }
    if (probe->finding != LOOP_UNPROVEN || count_bits(++probe->backward_branches) != 1)
        return;
    probe->checkpoint = warp->next;
    probe->splits_hash = hash_of_splits(warp);
    probe->steering = probe->stored = probe->slow_path = 0;
    probe->true_votes = probe->false_votes = probe->input_count = 0;
    probe->optional_first = UINT32_MAX;
    probe->optional_end = 0;
    memset(probe->origins, 0, origin_bytes(warp->grid->program));
}

static uint64_t origin_of_loaded(const struct thread_warp *warp, uint64_t enabled) {
    const struct instruction *load = warp->next;
    if (load->space == SPACE_CONSTANT)
        return 0;
    if (!warp->probe->host_may_write)
        return FROM_MEMORY;
    struct places places;
    struct view bases = bases_of(warp, load, &places);
    EACH_BIT (lane, enabled)
        if (heap_is_borrowed(warp->grid->heap, view_get(bases, lane)))
            return FROM_ELSEWHERE;
    return FROM_MEMORY;
}

static bool store_changes_memory(const struct thread_warp *warp, uint64_t enabled) {
    const struct instruction *store = warp->next;
    struct access access;
    struct places places;
    locate(warp, store, enabled, &access, &places);
    spell_out(&access, &places);
    for (size_t i = 0; i < store->elements; i++) {
        EACH_BIT (lane, access.lanes) {
            uint64_t value = view_get(view_of(warp, &store->src[1 + i]), lane);
            if (memcmp(places.of_lane[lane] + i * store->element_size, &value,
                       store->element_size) != 0)
                return true;
        }
    }
    return false;
}

/* A barrier's count of arrivals is memory too. An atomic reports its own change, as it completes.
 */
static bool may_change_memory(const struct thread_warp *warp, uint64_t enabled) {
    enum op op = warp->next->op;
    return op == OP_STORE
               ? store_changes_memory(warp, enabled)
               : op == OP_COPY || op == OP_STORE_TILE || op == OP_SYSTEM ||
                     (op == OP_BARRIER && warp->next->variant.barrier_kind == BARRIER_ARRIVE);
}

/* A vote has the same result each time if the same threads always vote, and always alike. */
static uint64_t origin_of_vote(const struct thread_warp *warp, uint64_t enabled) {
    struct loop_probe *probe = warp->probe;
    uint64_t true_votes = predicate_get(warp, &warp->next->src[2]);
    probe->true_votes |= enabled & true_votes;
    probe->false_votes |= enabled & ~true_votes;
    return (probe->true_votes & probe->false_votes) || warp->next->src[1].kind != OPERAND_NONE
               ? FROM_ELSEWHERE
               : FROM_MEMORY;
}

static void set_results(const struct thread_warp *warp, const struct instruction *instruction,
                        uint64_t origins, bool overwrites) {
    for (const struct operand *result = instruction->dst; result < instruction->dst + MAX_RESULTS;
         result++) {
        for (uint32_t i = 0; i < operand_entries(result); i++) {
            uint32_t entry = first_entry(warp->grid->program, result) + i;
            warp->probe->origins[entry] =
                origins | (overwrites ? 0 : origins_of_entry(warp, entry));
        }
    }
}

/* A wait that backs off reads a clock only to choose how long to sleep. Such a branch steers
 * nothing, as its sides just compute or sleep, and then reconverge. */
static bool make_sides_optional(const struct thread_warp *warp) {
    enum { LONGEST = 64 };
    const struct instruction *code = warp->grid->program->code;
    uint32_t branch = exec_position(warp), end = warp->next->reconvergence;
    if (end <= branch || end - branch > LONGEST)
        return false;
    for (uint32_t i = branch; i < end; i++)
        if (code[i].op == OP_BRANCH ? code[i].target <= i || code[i].target > end
                                    : code[i].op > OP_IS_IN && code[i].op != OP_CONVERGE)
            return false;
    for (uint32_t i = branch; i < end; i++)
        set_results(warp, &code[i], FROM_ELSEWHERE, true);
    warp->probe->optional_first = (uint32_t)min_u64(warp->probe->optional_first, branch);
    warp->probe->optional_end = (uint32_t)max_u64(warp->probe->optional_end, end);
    return true;
}

/* Notes what the instruction does with its sources, and gives the origins of its results. */
static uint64_t follow(struct thread_warp *warp, uint64_t enabled, uint64_t sources) {
    const struct instruction *instruction = warp->next;
    struct loop_probe *probe = warp->probe;
    switch (instruction->op) {
    case OP_LANES:
    case OP_COMPARE:
    case OP_LOGIC:
    case OP_LOOK_UP:
    case OP_TEST:
    case OP_SUM:
    case OP_PACK_PREDICATES:
    case OP_UNPACK_PREDICATES:
    case OP_IS_IN:
    case OP_MATRIX: return sources;
    case OP_SPECIAL:
        return instruction->variant.special >= SPECIAL_CLOCK &&
                       instruction->variant.special < SPECIAL_ACTIVE
                   ? FROM_ELSEWHERE
                   : sources;
    case OP_CUSTOM: return FROM_ELSEWHERE;
    case OP_LOAD:
    case OP_LOAD_TILE: return sources | origin_of_loaded(warp, enabled);
    case OP_ATOMIC:
        probe->stored |= instruction->variant.atomic == ATOMIC_LOAD ? 0 : sources;
        return sources | origin_of_loaded(warp, enabled) | UNREAD;
    case OP_STORE:
    case OP_COPY:
    case OP_STORE_TILE:
    case OP_SYSTEM: probe->stored |= sources; return FROM_ELSEWHERE;
    case OP_BARRIER:
        probe->steering |= sources;
        if (instruction->variant.barrier_kind <= BARRIER_ARRIVE)
            return sources;
        sources |= origin_of_vote(warp, enabled);
        probe->stored |= sources;
        return sources;
    case OP_CONVERGE: /* how long a warp sleeps steers nothing */
        probe->steering |= instruction->variant.convergence_step == CONVERGE_YIELD ? 0 : sources;
        return sources;
    case OP_BRANCH:
        probe->steering |= (sources & FROM_ELSEWHERE) && make_sides_optional(warp) ? 0 : sources;
        return sources;
    default: probe->steering |= sources; return sources;
    }
}

/* A slow path is part of its division, which only computes. */
static uint64_t follow_slow_path(const struct thread_warp *warp, uint64_t sources) {
    warp->probe->slow_path |= warp->next->op == OP_BRANCH ? sources : 0;
    return sources | warp->probe->slow_path;
}

static void track(struct thread_warp *warp, uint64_t enabled) {
    const struct instruction *instruction = warp->next;
    uint64_t sources = 0;
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        sources |= i == PREVIOUS_STEP ? 0 : origins_of(warp, &instruction->src[i]);
    bool only_divides = instruction->slow_path && instruction->timing.unit != UNIT_LDST;
    uint64_t origins =
        only_divides ? follow_slow_path(warp, sources) : follow(warp, enabled, sources);
    if (exec_position(warp) >= warp->probe->optional_first &&
        exec_position(warp) < warp->probe->optional_end)
        origins |= FROM_ELSEWHERE;

    /* Otherwise some lanes may keep the old value, for now or for good. */
    bool overwrites = !is_guarded(instruction) && warp->lanes == warp->probe->lanes &&
                      !is_collective(instruction) && instruction->op != OP_BARRIER;
    set_results(warp, instruction, origins, overwrites);
}

void loop_probe_step(struct thread_warp *warp, uint64_t enabled) {
    const struct instruction *instruction = warp->next;
    struct loop_probe *probe = warp->probe;
    if (warp->lanes & ~probe->lanes) { /* what was overwritten so far was not, for these lanes */
        probe->lanes |= warp->lanes;
        probe->checkpoint = NULL;
        probe->backward_branches = 0;
    }
    if (instruction->op == OP_BRANCH && instruction->target <= exec_position(warp) &&
        !instruction->slow_path)
        at_backward_branch(warp);
    warp->probe_steps = probe->finding == LOOP_UNPROVEN ? warp->probe_steps - 1 : 0;
    warp->has_changed_memory =
        warp->has_changed_memory || (enabled && may_change_memory(warp, enabled));
    if (probe->checkpoint && instruction->op != OP_STEP)
        track(warp, enabled);
}

void loop_probe_complete(const struct thread_warp *warp, uint32_t number) {
    struct loop_probe *probe = warp->probe;
    probe->atomics_awaited -=
        probe->atomics_awaited && (int32_t)(number - probe->atomics_before) < 0;
}

enum loop_finding loop_probe_finding(const struct thread_warp *warp) {
    const struct loop_probe *probe = warp->probe;
    if (!probe || probe->atomics_awaited ||
        (warp->has_changed_memory && probe->finding != LOOP_ENDLESS))
        return LOOP_UNPROVEN;
    return !probe->lanes && !warp->lanes && !warp->atomics_in_flight ? LOOP_BLOCKED
                                                                     : probe->finding;
}

static bool may_end_kernel(const struct instruction *instruction) {
    bool comes_back = instruction->slow_path && instruction->src[0].kind == OPERAND_NONE;
    return instruction->op == OP_EXIT || instruction->op == OP_TRAP || instruction->op == OP_CALL ||
           instruction->op == OP_RETURN || (instruction->op == OP_JUMP && !comes_back) ||
           (instruction->op == OP_SYSTEM && (instruction->variant.system_call == SYSTEM_ASSERT ||
                                             instruction->variant.system_call == SYSTEM_INDIRECT));
}

bool loop_has_exit(const struct thread_warp *warp, struct arena *arena) {
    const struct program *program = warp->grid->program;
    bool *is_reached = NEW(arena, bool, program->length);
    uint32_t *targets = NEW(arena, uint32_t, program->length + 1), count = 0;
    targets[count++] = exec_position(warp);
    while (count) {
        for (uint32_t i = targets[--count]; !is_reached[i]; i++) {
            const struct instruction *instruction = &program->code[i];
            is_reached[i] = true;
            if (may_end_kernel(instruction))
                return true;
            if (instruction->op == OP_BRANCH)
                targets[count++] = instruction->target;
            if (instruction->op == OP_BRANCH && !is_guarded(instruction))
                break;
        }
    }
    return false;
}
