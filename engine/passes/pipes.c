/* Moves instructions to the pipes on which machine code runs them, where those differ from the
 * unit of their type. */
#include "passes/passes.h"

static bool scales_by_power_of_two(const struct lowering *l,
                                   const struct ir_instruction *instruction) {
    uint64_t factor;
    return literal_of(l, instruction->src[1], &factor) && count_bits(factor) == 1;
}

/* Whether both the int unit and a multiply-add can do it. */
static bool fits_either_pipe(const struct lowering *l, const struct ir_instruction *instruction) {
    uint64_t distance;
    switch (lane_op_if_any(instruction)) {
    case LANE_MOVE_32:
    case LANE_MOVE_64:
    case LANE_ADD_32:
    case LANE_ADD_64:
    case LANE_SUB_32: return true;
    case LANE_SHL_32: return literal_of(l, instruction->src[1], &distance);
    case LANE_MUL_32:
    case LANE_MAD_32: return scales_by_power_of_two(l, instruction);
    default: return false;
    }
}

static bool is_wide_product(unsigned lane_op) {
    switch (lane_op) {
    case LANE_MUL_HIGH_U32:
    case LANE_MUL_HIGH_S32:
    case LANE_MAD_HIGH_U32:
    case LANE_MAD_HIGH_S32:
    case LANE_MUL_WIDE_U32:
    case LANE_MUL_WIDE_S32:
    case LANE_MAD_WIDE_U32:
    case LANE_MAD_WIDE_S32: return true;
    default: return false;
    }
}

static enum unit pipe_of_lane_op(const struct ir_instruction *instruction) {
    switch (instruction->lane_op) {
    case LANE_MUL_32:
    case LANE_MAD_32:
    case LANE_MUL_64:
    case LANE_MAD_64:
    case LANE_MAD_64_BY_U32:
    case LANE_MSUB_32:
    case LANE_DOT_2:
    case LANE_DOT_4:
    case LANE_F16_TO_F32: return UNIT_IMAD;
    case LANE_MIN_F32:
    case LANE_MAX_F32:
    case LANE_EXTREME_F32:
    case LANE_S32_TO_F32:
    case LANE_U32_TO_F32:
    case LANE_HALF_FROM_F32:
    case LANE_BF16_TO_F32:
    case LANE_SHL_32: return UNIT_INT;
    default: return is_wide_product(instruction->lane_op) ? UNIT_IMAD : instruction->timing.unit;
    }
}

static enum unit pipe_of(const struct lowering *l, const struct ir_instruction *instruction) {
    enum unit unit = instruction->timing.unit;
    switch (instruction->op) {
    case OP_LANES:
    case OP_STEP:
        if (instruction->lane_op == LANE_MAD_64_BY_U32 && scales_by_power_of_two(l, instruction))
            return UNIT_INT; /* LEA */
        return pipe_of_lane_op(instruction);
    case OP_COMPARE: return unit == UNIT_FP32 ? UNIT_INT : unit;
    case OP_MATCH:
    case OP_REDUCE: return UNIT_SFU;
    default: return unit;
    }
}

/* What fits either pipe goes to the one that has had less of the block so far, as ptxas does. */
void assign_pipes(struct lowering *l, const struct block *block) {
    int64_t lead_of_int = 0;
    for (uint32_t i = block->first; i < block->end; i++) {
        struct ir_instruction *instruction = &l->code.items[i];
        enum unit unit = !fits_either_pipe(l, instruction) ? pipe_of(l, instruction)
                         : lead_of_int > 0                 ? UNIT_IMAD
                                                           : UNIT_INT;
        bool is_wide = unit == UNIT_IMAD && is_wide_product(instruction->lane_op);
        lead_of_int += (unit == UNIT_INT) - (unit == UNIT_IMAD || unit == UNIT_FP32) - is_wide;
        instruction->timing.unit = (uint8_t)unit;
        instruction->timing.extra_passes = is_wide;
        instruction->timing.extra_latency = instruction->op == OP_MATCH     ? MATCH_LATENCY
                                            : instruction->op == OP_REDUCE  ? REDUX_LATENCY
                                            : instruction->op == OP_SHUFFLE ? SHUFFLE_LATENCY
                                                                            : 0;
    }
}
