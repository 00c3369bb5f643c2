/* Which registers an instruction takes from the register file's banks, and which of those the
 * operand reuse cache may hold. The cache has an entry for each operand position. */
#include "exec/program.h"

static bool reads_banks(const struct timing_info *timing) {
    return timing->unit != UNIT_LDST && timing->unit != UNIT_TENSOR && timing->unit != UNIT_CONTROL;
}

static bool covers(const struct operand *operand, uint32_t index) {
    return operand->kind == OPERAND_REGISTER && index - operand->index <= operand->wide;
}

static bool is_reusable(const struct instruction *previous, unsigned position, uint32_t index) {
    if (!previous || !reads_banks(&previous->timing) || !covers(&previous->src[position], index))
        return false;
    for (unsigned i = 0; i < MAX_RESULTS; i++)
        if (covers(&previous->dst[i], index))
            return false;
    return true;
}

/* Adds the registers that are, or are not, reusable. One that is named twice is read once. */
static void list_reads(struct instruction *instruction, const struct instruction *previous,
                       unsigned sources, bool reusable) {
    struct timing_info *timing = &instruction->timing;
    for (unsigned position = 0; position < sources; position++) {
        const struct operand *operand = &instruction->src[position];
        for (uint32_t index = operand->index; covers(operand, index); index++) {
            bool is_wanted = is_reusable(previous, position, index) == reusable;
            for (unsigned i = 0; i < timing->read_count; i++)
                is_wanted &= timing->reads[i] != index;
            if (is_wanted && timing->read_count < MAX_BANK_READS)
                timing->reads[timing->read_count++] = (uint16_t)index;
        }
    }
}

void list_bank_reads(struct instruction *instruction, const struct instruction *previous,
                     unsigned sources) {
    if (!reads_banks(&instruction->timing))
        return;
    list_reads(instruction, previous, sources, false);
    instruction->timing.fresh_read_count = instruction->timing.read_count;
    list_reads(instruction, previous, sources, true);
}
