#include "sample/origins.h"

#include "exec/internal.h"

#include <string.h>

enum { MOST_SPILL_BYTES = 1 << 14 };

/* A frame stays in one place, unless the stack is open. */
static uint32_t words_for_spills(const struct program *program) {
    bool spills = false;
    for (const struct instruction *at = program->code; at < program->code + program->length; at++)
        spills |= is_spill(at);
    return spills && !program->has_open_stack && program->local_bytes <= MOST_SPILL_BYTES
               ? program->local_bytes / 4
               : 0;
}

void origins_init(struct origins *origins, const struct grid *grid, struct arena *arena) {
    origins->spill_words = words_for_spills(grid->program);
    origins->of_warp =
        (size_t)grid->program->registers + grid->program->predicates + origins->spill_words + 1;
    origins->registers = NEW(arena, struct origin_lanes, origins->of_warp * grid->block_warps);
}

static struct origin_lanes *slow_path_condition(const struct origins *origins, uint32_t warp) {
    return origins->registers + (warp + 1) * origins->of_warp - 1;
}

static struct origin_lanes *frame_of(const struct origins *origins, uint32_t warp) {
    return slow_path_condition(origins, warp) - origins->spill_words;
}

void origins_start_block(struct origins *origins, const struct grid *grid) {
    memset(origins->registers, 0,
           origins->of_warp * grid->block_warps * sizeof(struct origin_lanes));
    for (uint32_t w = 0; w < grid->block_warps; w++)
        for (uint32_t word = 0; word < origins->spill_words; word++)
            frame_of(origins, w)[word].lanes[FROM_MEMORY] = UINT64_MAX;
    origins->on_chip = FROM_MEMORY;
    origins->sides = 0;
}

/* NULL for a constant, or no operand. A wide one has more, after this. */
static struct origin_lanes *lanes_of(const struct origins *origins, const struct thread_warp *warp,
                                     const struct operand *operand) {
    if (!operand_entries(operand))
        return NULL;
    return origins->registers + warp->index * origins->of_warp +
           first_entry(warp->grid->program, operand);
}

static enum origin worst_in(const struct origin_lanes *entry, uint64_t lanes) {
    enum origin origin = FROM_SKIPPED;
    while (origin && !(entry->lanes[origin] & lanes))
        origin--;
    return origin;
}

static void set_origin(struct origin_lanes *entry, uint64_t lanes, enum origin origin) {
    for (unsigned other = 0; other < ORIGINS; other++)
        entry->lanes[other] &= ~lanes;
    entry->lanes[origin] |= lanes;
}

/* Of all the predicates, an instruction moves just those of its mask. */
static uint64_t entries_of(const struct thread_warp *warp, const struct instruction *instruction,
                           const struct operand *operand) {
    if (operand->kind != OPERAND_PREDICATE || !operand->wide)
        return low_bits(operand_entries(operand));
    uint32_t mask = uniform_value(warp, &instruction->src[1]);
    return (mask | mask >> 8 | mask >> 16 | mask >> 24) & low_bits(MACHINE_PREDICATES);
}

static bool keeps_affine(const struct operand *operand) {
    return operand->kind != OPERAND_REGISTER || operand->modifier == AS_IS ||
           operand->modifier == INVERTED || operand->modifier == NEGATED_INTEGER;
}

static enum origin origin_of(const struct origins *origins, const struct thread_warp *warp,
                             const struct operand *operand, uint64_t lanes) {
    const struct origin_lanes *entries = lanes_of(origins, warp, operand);
    if (!entries)
        return operand->kind == OPERAND_CONSTANT &&
                       warp->grid->program->constants[operand->index / 2].kind == CONSTANT_MEMORY
                   ? origins->constant
                   : FROM_LAUNCH;
    enum origin origin = FROM_LAUNCH;
    EACH_BIT (i, entries_of(warp, warp->next, operand)) {
        enum origin own = worst_in(&entries[i], lanes);
        bool completes_pair = i && own == FROM_UPPER_WORD && operand->kind == OPERAND_REGISTER;
        origin = worse_origin(origin, completes_pair ? FROM_AFFINE : own);
    }
    return origin && !keeps_affine(operand) ? worse_origin(origin, FROM_BLOCK) : origin;
}

enum origin origin_of_choice(struct origins *origins, enum origin condition,
                             const struct operand *result) {
    if (!condition)
        return FROM_LAUNCH;
    origins->has_chosen = true;
    return worse_origin(condition, result->wide ? FROM_MEMORY : FROM_BLOCK);
}

/* Machine code chooses a pointer a word at a time, which shows only in the access's bases. */
static enum origin origin_of_address(const struct origins *origins, const struct thread_warp *warp,
                                     enum origin origin) {
    const struct instruction *access = warp->next;
    if (origin < FROM_UPPER_WORD)
        return origin;
    bool may_reach_any = warp->grid->program->is_machine_code && origins->has_chosen &&
                         (access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC) &&
                         (access->bases == ANY_BASE || count_bits(access->bases) != 1);
    return worse_origin(origin, may_reach_any ? FROM_MEMORY : FROM_BLOCK);
}

static enum origin origin_of_special(enum special special) {
    if (special >= SPECIAL_BLOCK && special < SPECIAL_LANE)
        return FROM_AFFINE;
    if (special >= SPECIAL_SM && special < SPECIAL_ACTIVE)
        return FROM_RACE;
    return special >= SPECIAL_CLUSTER && special < SPECIAL_CLUSTERS ? FROM_BLOCK : FROM_LAUNCH;
}

static enum origin worst_of(const enum origin *of, unsigned first, unsigned end) {
    enum origin worst = FROM_LAUNCH;
    for (unsigned i = first; i < end; i++)
        worst = worse_origin(worst, of[i]);
    return worst;
}

/* A spilled register keeps its origins. */
static void follow_spill(const struct origins *origins, const struct thread_warp *warp,
                         struct influence *influence) {
    const struct instruction *spill = warp->next;
    struct places places;
    uint64_t lanes = influence->lanes,
             base = view_get(bases_of(warp, spill, &places), lowest_bit(lanes));
    uint32_t first = (uint32_t)(base + (uint32_t)spill->offset - LOCAL_WINDOW) / 4;
    if (spill->element_size != 4 || first + spill->elements > origins->spill_words)
        return;
    *influence = (struct influence){.address = influence->address, .value = FROM_MEMORY};
    influence->is_spill = true;
    for (unsigned i = 0; i < spill->elements; i++) {
        struct origin_lanes *word = frame_of(origins, warp->index) + first + i, constant = {{0}};
        struct origin_lanes *to =
            spill->op == OP_LOAD ? lanes_of(origins, warp, &spill->dst[i]) : word;
        const struct origin_lanes *from =
            spill->op == OP_LOAD ? word : lanes_of(origins, warp, &spill->src[1 + i]);
        for (unsigned origin = 0; origin < ORIGINS; origin++)
            to->lanes[origin] ^=
                (to->lanes[origin] ^ (from ? from : &constant)->lanes[origin]) & lanes;
        if (worst_in(to, lanes) < influence->value)
            influence->value = worst_in(to, lanes);
    }
}

static void follow_access(const struct origins *origins, const struct thread_warp *warp,
                          const enum origin *of, struct influence *influence) {
    enum origin stored = worst_of(of, 1, INDEX);
    influence->address =
        origin_of_address(origins, warp, worse_origin(of[0], worst_of(of, INDEX, MAX_SOURCES)));
    influence->value = influence->address ? worse_origin(stored, FROM_MEMORY) : stored;
    if (is_spill(warp->next) && influence->lanes)
        follow_spill(origins, warp, influence);
}

static bool only_computes(const struct instruction *instruction) {
    return instruction->op <= OP_SPECIAL && instruction->op != OP_CUSTOM;
}

/* Lanes that fail a guard keep their old values, so each lane may have either. */
static void add_guard(struct origins *origins, const struct thread_warp *warp,
                      struct influence *influence) {
    const struct instruction *instruction = warp->next;
    enum origin guard = origin_of(origins, warp, &instruction->src[GUARD], warp->lanes);
    if (!only_computes(instruction)) {
        influence->path = worse_origin(influence->path, guard);
        return;
    }
    if (!guard)
        return;
    origins->lanes_vary = true;
    influence->lanes = warp->lanes;
    influence->value =
        worse_origin(influence->value, origin_of_choice(origins, guard, instruction->dst));
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        influence->value = worse_origin(
            influence->value, origin_of(origins, warp, &instruction->src[i], warp->lanes));
    for (unsigned i = 0; i < MAX_RESULTS && !instruction->defines; i++)
        influence->value = worse_origin(
            influence->value, origin_of(origins, warp, &instruction->dst[i], warp->lanes));
    influence->upper = influence->value;
}

/* Even a constant that a slow path gives depends on what led there. */
static void follow_slow_path(const struct origins *origins, const struct thread_warp *warp,
                             struct influence *influence) {
    struct origin_lanes *condition = slow_path_condition(origins, warp->index);
    influence->slow_path = warp->next->slow_path == BEFORE_SLOW_PATH
                               ? influence->path
                               : worse_origin(influence->path, worst_in(condition, warp->lanes));
    set_origin(condition, warp->lanes, influence->slow_path);
    influence->path = FROM_LAUNCH;
    influence->value = worse_origin(influence->value, influence->slow_path);
    influence->upper = worse_origin(influence->upper, influence->slow_path);
}

struct influence origins_of_sources(struct origins *origins, const struct thread_warp *warp,
                                    uint64_t enabled) {
    const struct instruction *instruction = warp->next;
    enum origin of[MAX_SOURCES];
    for (unsigned i = 0; i < MAX_SOURCES; i++) {
        bool is_value =
            i != GUARD && i != PREVIOUS_STEP && (instruction->op != OP_UNPACK_PREDICATES || i == 0);
        of[i] = is_value ? origin_of(origins, warp, &instruction->src[i], enabled) : FROM_LAUNCH;
    }
    enum origin worst = worst_of(of, 0, MAX_SOURCES);
    struct influence influence = {.lanes = enabled};
    bool is_arithmetic =
        instruction->op == OP_LANES || instruction->op == OP_COMPARE || instruction->op == OP_SUM;
    switch (instruction->op) {
    case OP_LANES:
    case OP_COMPARE:
    case OP_SUM:
        influence.value = worst;
        follow_arithmetic(origins, warp, of, &influence);
        break;
    case OP_SPECIAL: influence.value = origin_of_special(instruction->variant.special); break;
    case OP_COPY: influence.address = origin_of_address(origins, warp, worst); break;
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC:
    case OP_LOAD_TILE:
    case OP_STORE_TILE: follow_access(origins, warp, of, &influence); break;
    case OP_BARRIER: /* its vote comes from other warps */
        influence.path = worse_origin(of[0], of[1]);
        influence.value = origins->on_chip = worse_origin(origins->on_chip, of[2]);
        break;
    case OP_CALL:
    case OP_JUMP:
    case OP_RETURN: influence.path = of[0]; break;
    case OP_BRANCH: influence.path = worst; break;
    case OP_CONVERGE: /* how long a warp sleeps does not count */
        influence.path = instruction->variant.convergence_step == CONVERGE_YIELD ? of[2] : worst;
        break;
    default: {
        bool moves = instruction->op == OP_SHUFFLE &&
                     instruction->variant.shuffle == SHUFFLE_FIRST &&
                     instruction->dst[1].kind == OPERAND_NONE;
        influence.value = worst && !moves ? worse_origin(worst, FROM_BLOCK) : worst;
    }
    }
    influence.upper = is_arithmetic ? influence.upper : influence.value;
    if (is_guarded(instruction))
        add_guard(origins, warp, &influence);
    if (instruction->slow_path)
        follow_slow_path(origins, warp, &influence);
    return influence;
}

/* The only predicates that are affine are carries. */
void origins_assign(struct origins *origins, const struct thread_warp *warp,
                    const struct instruction *instruction, struct influence influence) {
    for (const struct operand *result = instruction->dst; result < instruction->dst + MAX_RESULTS;
         result++) {
        EACH_BIT (i, entries_of(warp, instruction, result)) {
            enum origin origin = i ? influence.upper : influence.value;
            if (origin && result->kind == OPERAND_PREDICATE)
                origin = worse_origin(origin, FROM_UPPER_WORD);
            set_origin(lanes_of(origins, warp, result) + i, influence.lanes, origin);
        }
    }
}
