/* Unrolls small counted loops of one block, as ptxas does:
 *
 *     again = true; if (fewer than four iterations remain) goto remainder
 *     unrolled:   the body four times; if (four more remain) goto unrolled
 *     remainder:  if (again) the original loop
 */
#include "passes/passes.h"

enum { COPIES = 4, LONGEST_BODY = 64, LARGEST_STEP = 1 << 24 };

struct loop {
    struct rewrite *r;
    uint32_t first, end; /* the body, without its branch */
    const struct ir_instruction *branch, *test;
    struct operand counter, limit;
    bool is_inequality, is_signed, counts_up;
    bool tests_first; /* the test precedes the increment, so all four tests must pass */
    uint64_t margin; /* four iterations remain if the counter is further than this from the limit */
};

/* The number of writes in the body, and the last of them. */
static unsigned writes_of(const struct loop *loop, struct operand value,
                          const struct ir_instruction **writer) {
    unsigned count = 0;
    for (uint32_t i = loop->first; i < loop->end; i++) {
        EACH_OPERAND (result, loop->r->code[i].dst) {
            count += is_same_variable(*result, value);
            *writer = is_same_variable(*result, value) ? &loop->r->code[i] : *writer;
        }
    }
    return count;
}

/* What the instruction adds to a variable that nothing else in the body writes; otherwise 0. */
static int64_t step_of(const struct loop *loop, const struct ir_instruction *instruction) {
    const struct operand *value = &instruction->dst[0], *src = instruction->src;
    const struct ir_instruction *writer = NULL;
    bool adds = is_lane_op(instruction, value->wide ? LANE_ADD_64 : LANE_ADD_32);
    bool subtracts = is_lane_op(instruction, value->wide ? LANE_SUB_64 : LANE_SUB_32);
    unsigned side = adds && is_same_variable(src[1], *value);
    uint64_t bits;
    if ((!adds && !subtracts) || has_guard(instruction) || !is_same_variable(src[side], *value) ||
        src[side].modifier != AS_IS || !literal_of(loop->r->l, src[!side], &bits) ||
        writes_of(loop, *value, &writer) != 1)
        return 0;
    int64_t step = value->wide ? (int64_t)bits : (int32_t)bits;
    return step < -LARGEST_STEP || step > LARGEST_STEP ? 0 : adds ? step : -step;
}

static bool can_be_copied(const struct lowering *l, const struct ir_instruction *instruction) {
    if (instruction->op == OP_ATOMIC) /* one whose result is used may be polling */
        return !has_used_result(l, instruction);
    return is_pure(instruction) || is_load_or_store(instruction) || instruction->op == OP_BARRIER;
}

/* The loop goes on while counter != limit, or while one is below the other. */
static bool read_test(struct loop *loop, unsigned side) {
    const struct ir_instruction *test = loop->test, *increment = NULL, *other = NULL;
    loop->counter = test->src[side];
    loop->limit = test->src[!side];
    if (writes_of(loop, loop->counter, &increment) != 1 || writes_of(loop, loop->limit, &other))
        return false;
    int64_t step = step_of(loop, increment);
    int op = test->lane_op - (loop->counter.wide ? WIDER_INTEGER_OP : 0);
    bool is_opposite = test->inverts != (loop->branch->src[GUARD].modifier == NEGATED);
    bool allows_equal = (op == LANE_LE_S32 || op == LANE_LE_U32) != is_opposite;
    loop->is_inequality = op == LANE_EQ_32;
    loop->is_signed = op == LANE_LT_S32 || op == LANE_LE_S32;
    loop->counts_up = step > 0;
    loop->tests_first = test < increment;
    loop->margin = (uint64_t)(step < 0 ? -step : step) * (COPIES - 1);
    if (loop->is_inequality)
        return step && is_opposite;
    loop->margin -= allows_equal;
    return step && (loop->is_signed || op == LANE_LT_U32 || op == LANE_LE_U32) &&
           loop->counts_up == (side == is_opposite);
}

static bool find_loop(struct rewrite *r, uint32_t b, struct loop *loop) {
    const struct block *block = &r->blocks[b];
    const struct ir_instruction *branch = &r->code[block->end - 1];
    size_t steps = 0;
    *loop = (struct loop){.r = r, .first = block->first, .end = block->end - 1, .branch = branch};
    if (branch->op != OP_BRANCH || branch->target != b || branch->keeps_loop)
        return false;
    for (uint32_t i = loop->first; i < loop->end; i++) {
        steps += steps_of(&r->code[i]);
        if (steps > LONGEST_BODY || !can_be_copied(r->l, &r->code[i]))
            return false;
    }
    if (writes_of(loop, branch->src[GUARD], &loop->test) != 1 || !loop->test)
        return false;
    const struct ir_instruction *test = loop->test;
    return test->op == OP_COMPARE && !has_guard(test) && is_lone_comparison(test) &&
           test->src[0].modifier == AS_IS && test->src[1].modifier == AS_IS &&
           (read_test(loop, 0) || read_test(loop, 1));
}

static void add(const struct loop *loop, struct ir_instruction instruction) {
    instruction.source = instruction.op == OP_BRANCH ? loop->branch->source : loop->test->source;
    rewrite_add(loop->r, instruction);
}

/* Adds an operation of the counter's width. */
static struct operand compute(const struct loop *loop, enum lane_op op, unsigned result_bits,
                              struct operand a, struct operand b) {
    bool wide = loop->counter.wide;
    struct operand result = new_variable(loop->r->l, result_bits);
    add(loop, LANE_OP(result_bits == 1 ? OP_COMPARE : OP_LANES,
                      (int)op + (wide ? WIDER_INTEGER_OP : 0), wide ? "ii" : "i", result, a, b));
    return result;
}

/* The limit less the margin, saturated at the end of the type's range. */
static struct operand unrolled_limit(const struct loop *loop) {
    struct lowering *l = loop->r->l;
    bool wide = loop->counter.wide;
    unsigned bits = wide ? 64 : 32;
    uint64_t least = loop->is_signed ? bit(bits - 1) : 0, known;
    uint64_t shift = loop->counts_up ? 0 - loop->margin : loop->margin;
    uint64_t edge = ((loop->counts_up ? least : least - 1) - shift) & low_bits(bits);
    if (literal_of(l, loop->limit, &known)) {
        bool is_past = ((known ^ least) < (edge ^ least)) == loop->counts_up;
        return new_literal(l, (is_past ? edge : known) + shift, wide);
    }
    enum lane_op clamp = loop->counts_up ? LANE_MAX_U32 : LANE_MIN_U32;
    struct operand clamped =
        compute(loop, clamp + loop->is_signed, bits, loop->limit, new_literal(l, edge, wide));
    return compute(loop, LANE_ADD_32, bits, clamped, new_literal(l, shift, wide));
}

static struct operand enough_remain(const struct loop *loop, struct operand limit) {
    struct operand low = loop->counts_up ? loop->counter : limit;
    struct operand high = loop->counts_up ? limit : loop->counter;
    uint64_t bits;
    if (!loop->is_inequality)
        return compute(loop, loop->is_signed ? LANE_LT_S32 : LANE_LT_U32, 1, low, high);
    if (!literal_of(loop->r->l, low, &bits) || bits)
        high = compute(loop, LANE_SUB_32, high.wide ? 64 : 32, high, low);
    return compute(loop, LANE_LT_U32, 1, new_literal(loop->r->l, loop->margin, high.wide), high);
}

static void jump(const struct loop *loop, struct operand guard, bool if_true, uint32_t label) {
    struct ir_instruction branch = *loop->branch;
    branch.src[GUARD] = guard;
    branch.src[GUARD].modifier ^= if_true ? AS_IS : NEGATED;
    branch.target = label;
    add(loop, branch);
}

static bool is_temporary(const struct loop *loop, uint32_t index) {
    const struct variable *variable = &loop->r->l->variables.items[index];
    return variable->first > 2 * loop->first && variable->last <= 2 * loop->end;
}

/* Each copy has its own temporaries, so that the copies can overlap. Each computes an induction
 * variable from its first value, so that the steps fold into offsets; only the last updates it. */
static void copy_body(const struct loop *loop, uint32_t *names, unsigned copy) {
    struct lowering *l = loop->r->l;
    bool is_last = copy + 1 == COPIES;
    for (uint32_t i = loop->first; i < loop->end; i++) {
        const struct ir_instruction *original = &loop->r->code[i];
        struct ir_instruction instruction = *original;
        int64_t step = step_of(loop, original);
        EACH_OPERAND (source, instruction.src)
            source->index = names[source->index];
        if (step) {
            bool wide = original->dst[0].wide;
            instruction.lane_op = wide ? LANE_ADD_64 : LANE_ADD_32;
            instruction.src[0] = original->dst[0];
            instruction.src[1] = new_literal(l, (uint64_t)step * (copy + 1), wide);
        }
        EACH_OPERAND (result, instruction.dst) {
            uint32_t *name = &names[result->index];
            if (step && is_last) {
                *name = result->index;
            } else if (step || (is_whole_write(original) && is_temporary(loop, result->index))) {
                *name = new_variable(l, l->variables.items[result->index].bits).index;
                l->variables.items[*name].read_in_source =
                    l->variables.items[result->index].read_in_source;
            }
            result->index = *name;
        }
        rewrite_add(loop->r, instruction);
    }
}

static void unroll(const struct loop *loop, uint32_t b, uint32_t *names) {
    struct rewrite *r = loop->r;
    struct operand again = loop->branch->src[GUARD], goes_on = new_variable(r->l, 1);
    struct operand limit = loop->is_inequality ? loop->limit : unrolled_limit(loop);
    struct operand enough = enough_remain(loop, limit);
    uint32_t remainder = rewrite_label(r);
    add(loop, (struct ir_instruction){.op = OP_LOGIC, .steps = "i", .dst = {goes_on}});
    jump(loop, enough, false, remainder);
    uint32_t unrolled = rewrite_label(r);
    for (unsigned copy = 0; copy < COPIES; copy++)
        copy_body(loop, names, copy);
    jump(loop, enough_remain(loop, limit), true, unrolled);
    struct ir_instruction last_test = *loop->test;
    last_test.dst[0] = goes_on;
    last_test.inverts ^= again.modifier == NEGATED;
    if (!loop->tests_first)
        add(loop, last_test);
    rewrite_mark(r, remainder);
    jump(loop, goes_on, false, b + 1);
    uint32_t top = rewrite_label(r);
    rewrite_keep(r, loop->first, loop->end);
    jump(loop, again, true, top);
}

/* ptxas leaves a loop rolled whose values do not fit a thread's registers. */
static bool fits(const struct loop *loop, const uint32_t *pressure) {
    uint32_t limit = compiler_limit(loop->r->l);
    for (uint32_t at = 2 * loop->first; at <= 2 * loop->end; at++)
        if (pressure[at] + RESERVED_REGISTERS > limit)
            return false;
    return true;
}

void unroll_loops(struct lowering *l) {
    uint32_t peak;
    const uint32_t *pressure = find_pressure(l, &peak);
    uint32_t *names = NEW(l->scratch, uint32_t, l->variables.count);
    for (uint32_t v = 0; v < l->variables.count; v++)
        names[v] = v;
    struct rewrite r = rewrite_begin(l);
    for (uint32_t b = 0; b < r.block_count; b++) {
        struct loop loop;
        rewrite_mark(&r, b);
        if (find_loop(&r, b, &loop) && fits(&loop, pressure))
            unroll(&loop, b, names);
        else
            rewrite_keep(&r, r.blocks[b].first, r.blocks[b].end);
    }
    rewrite_finish(&r);
}
