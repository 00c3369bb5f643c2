/* Instruction selection for logic on bits and on predicates. */
#include "alu/scalar.h"
#include "passes/folder.h"

enum { INPUTS = 3 };

/* The truth tables of LOP3's own inputs. */
static const uint32_t columns[INPUTS] = {ROWS_A, ROWS_B, ROWS_C};

struct function_of_bits {
    struct operand inputs[INPUTS];
    unsigned count;
    uint32_t table;
};

/* Its count is 0 if the instruction is not one. */
static struct function_of_bits function_of(const struct folder *f,
                                           const struct ir_instruction *instruction) {
    const struct operand *src = instruction->src;
    uint64_t table;
    switch (lane_op_if_any(instruction)) {
    case LANE_NOT_32: return (struct function_of_bits){{src[0]}, 1, ~columns[0]};
    case LANE_AND_32:
        return (struct function_of_bits){{src[0], src[1]}, 2, columns[0] & columns[1]};
    case LANE_OR_32: return (struct function_of_bits){{src[0], src[1]}, 2, columns[0] | columns[1]};
    case LANE_XOR_32:
        return (struct function_of_bits){{src[0], src[1]}, 2, columns[0] ^ columns[1]};
    case LANE_LOOKUP_3:
        if (literal_of(f->l, src[3], &table))
            return (struct function_of_bits){
                {src[0], src[1], src[2]}, 2U + (src[2].kind != OPERAND_NONE), (uint32_t)table};
        break;
    default: break;
    }
    return (struct function_of_bits){0};
}

/* The column of an input, which is added if it is new. 0 if there is no room for it, as for a
 * second constant. */
static uint32_t column_of(struct function_of_bits *function, struct operand input) {
    for (unsigned i = 0; i < function->count; i++) {
        struct operand known = function->inputs[i];
        if (is_same_operand(known, input))
            return columns[i];
        if (!is_variable(&known) && !is_variable(&input))
            return 0;
    }
    if (function->count == INPUTS)
        return 0;
    function->inputs[function->count] = input;
    return columns[function->count++];
}

/* Puts `inner` in the place of one input, if three inputs are still enough. */
static bool substitute(struct function_of_bits *outer, unsigned place,
                       const struct function_of_bits *inner) {
    struct function_of_bits merged = {0};
    uint32_t of_inner[INPUTS] = {0}, of_outer[INPUTS] = {0};
    for (unsigned i = 0; i < inner->count; i++)
        if (!(of_inner[i] = column_of(&merged, inner->inputs[i])))
            return false;
    for (unsigned i = 0; i < outer->count; i++)
        if (i != place && !(of_outer[i] = column_of(&merged, outer->inputs[i])))
            return false;
    of_outer[place] = look_up_bits(of_inner[0], of_inner[1], of_inner[2], inner->table);
    merged.table = look_up_bits(of_outer[0], of_outer[1], of_outer[2], outer->table);
    *outer = merged;
    return true;
}

static bool absorb_input(const struct folder *f, const struct ir_instruction *instruction,
                         struct function_of_bits *function) {
    for (unsigned i = 0; i < function->count; i++) {
        const struct ir_instruction *def = sole_definition(f, &function->inputs[i]);
        if (!def)
            continue;
        struct function_of_bits inner = function_of(f, def);
        bool is_chain = def->lane_op == instruction->lane_op &&
                        !are_three_terms(def->src[0], def->src[1], instruction->src[!i]);
        if (inner.count && !is_chain && substitute(function, i, &inner))
            return true;
    }
    return false;
}

/* LOP3: any function of three words. */
static bool look_up(struct folder *f, struct ir_instruction *instruction) {
    struct function_of_bits function = function_of(f, instruction);
    unsigned absorbed = 0;
    while (absorbed < INPUTS && absorb_input(f, instruction, &function))
        absorbed++;
    for (unsigned i = function.count; i < INPUTS; i++)
        function.inputs[i] = (struct operand){0};
    return absorbed &&
           BECOME(instruction, LANE_LOOKUP_3, "i", function.inputs[0], function.inputs[1],
                  function.inputs[2], new_literal(f->l, function.table & 0xFF, false));
}

/* SHF: (high << n) | (low >> (32 - n)), as in a rotation. */
static bool funnel(struct folder *f, struct ir_instruction *join, unsigned side) {
    const struct ir_instruction *high = sole_definition(f, &join->src[side]);
    const struct ir_instruction *low = sole_definition(f, &join->src[!side]);
    uint64_t left, right;
    return high && low && high->lane_op == LANE_SHL_32 && low->lane_op == LANE_SHR_U32 &&
           literal_of(f->l, high->src[1], &left) && literal_of(f->l, low->src[1], &right) && left &&
           right && left + right == 32 &&
           BECOME(join, LANE_FUNNEL_LEFT_WRAP, "i", low->src[0], high->src[0], high->src[1]);
}

/* LOP3 also sets a predicate if its result is not 0. */
static bool test_bits(struct folder *f, struct ir_instruction *test, unsigned side) {
    const struct ir_instruction *def = sole_definition(f, &test->src[side]);
    uint64_t bits;
    if (test->lane_op != LANE_EQ_32 || !def || def->lane_op != LANE_AND_32 ||
        !literal_of(f->l, test->src[!side], &bits) || bits)
        return false;
    test->lane_op = LANE_DISJOINT;
    test->src[0] = def->src[0];
    test->src[1] = def->src[1];
    return true;
}

/* A comparison combines its result with another predicate. */
static bool combine_comparison(struct folder *f, struct ir_instruction *logic, unsigned side) {
    const struct operand *holds = &logic->src[side];
    const struct ir_instruction *def = is_temporary_here(f, holds) ? definition_of(f, holds) : NULL;
    if (!def || def->op != OP_COMPARE || !is_lone_comparison(def))
        return false;
    struct ir_instruction test = *def;
    test.inverts ^= holds->modifier == NEGATED;
    test.variant.logic = logic->variant.logic;
    test.src[2] = logic->src[!side];
    return take_over(logic, test);
}

bool combine_logic(struct folder *f, struct ir_instruction *instruction, unsigned side) {
    if (instruction->op == OP_LOGIC)
        return combine_comparison(f, instruction, side);
    if (instruction->op == OP_COMPARE)
        return test_bits(f, instruction, side);
    bool joins = is_lane_op(instruction, LANE_OR_32) || is_lane_op(instruction, LANE_XOR_32) ||
                 is_lane_op(instruction, LANE_ADD_32);
    return (joins && funnel(f, instruction, side)) || (side && look_up(f, instruction));
}
