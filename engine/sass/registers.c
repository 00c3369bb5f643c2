/* Gives storage to the registers that the code names. Vector registers keep their numbers, after
 * the sink; uniform ones follow, as arrays of lanes like any other. So each half of a wide warp has
 * its own. */
#include "sass/decoder.h"

struct files {
    uint32_t vectors, uniforms; /* with the sink, and with the barrier's result */
};

static void count_operand(struct files *files, const struct operand *operand) {
    uint32_t end = operand->index + operand_entries(operand);
    if (operand->index < FIRST_UNIFORM)
        files->vectors = (uint32_t)max_u64(files->vectors, end);
    else if (operand->index < BARRIER_COUNT_REGISTER)
        files->uniforms = (uint32_t)max_u64(files->uniforms, end - FIRST_UNIFORM + 1);
}

/* Gives its scoreboard entry, or 0 if it needs none. */
static uint32_t bind_operand(const struct files *files, struct operand *operand) {
    uint32_t index = operand->index, registers = files->vectors + files->uniforms;
    if (index >= FIRST_PREDICATE) {
        operand->index -= FIRST_PREDICATE;
        return index == FALSE_PREDICATE ? 0 : registers + operand->index;
    }
    if (index >= FIRST_UNIFORM)
        operand->index = index == BARRIER_COUNT_REGISTER ? registers - 1
                                                         : files->vectors + index - FIRST_UNIFORM;
    return operand->index;
}

/* An absent predicate reads as true too, and without a visit to the host's memory. */
static void drop_truth(struct operand *source) {
    if (is_truth(*source, true) || is_truth(*source, false))
        *source = (struct operand){.modifier = is_truth(*source, true) ? AS_IS : NEGATED};
}

static void bind_instruction(const struct files *files, struct ir_instruction *instruction) {
    if (instruction->op == OP_COMPARE)
        drop_truth(&instruction->src[2]);
    for (unsigned i = 0; i < 2 && (instruction->op == OP_SUM || instruction->op == OP_TEST); i++)
        drop_truth(&instruction->src[CARRIES + i]);
    EACH_OPERAND (source, instruction->src) {
        uint32_t entry = bind_operand(files, source);
        if (entry)
            timing_add_wait(&instruction->timing, entry, operand_entries(source));
    }
    EACH_OPERAND (result, instruction->dst) {
        uint32_t entry = bind_operand(files, result);
        if (entry) {
            timing_add_wait(&instruction->timing, entry, operand_entries(result));
            timing_add_write(&instruction->timing, entry, operand_entries(result));
        }
    }
}

void bind_registers(struct lowering *l) {
    struct files files = {FIRST_VECTOR, 1};
    for (const struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count;
         each++) {
        EACH_OPERAND (source, each->src)
            count_operand(&files, source);
        EACH_OPERAND (result, each->dst)
            count_operand(&files, result);
    }
    for (uint32_t i = 0; i < l->code.count; i++)
        bind_instruction(&files, &l->code.items[i]);
    l->program->registers = files.vectors + files.uniforms;
    l->program->first_uniform = files.vectors;
    l->program->predicates = MACHINE_VARIABLES - FIRST_PREDICATE;
}
