/* The vector registers that arithmetic takes from the banks. A source with a reuse flag stays in
 * the operand reuse cache until its next read; the compiler sets no more flags than that holds. */
#include "sass/timing.h"

static bool is_flagged(const struct line *line, const struct operand *source) {
    for (unsigned i = 0; i < line->argument_count; i++)
        if (line->arguments[i].is_reused &&
            line->arguments[i].number + (uint32_t)FIRST_VECTOR == source->index)
            return true;
    return false;
}

static bool is_vector(const struct program *program, const struct operand *operand) {
    return operand->kind == OPERAND_REGISTER && operand->index >= FIRST_VECTOR &&
           operand->index < program->first_uniform;
}

/* Adds those that are, or are not, in the cache. One that is named twice is read once. */
static void list_reads(const struct program *program, struct instruction *instruction,
                       const bool *is_cached, bool cached) {
    struct timing_info *timing = &instruction->timing;
    EACH_OPERAND (source, instruction->src) {
        for (unsigned word = 0; is_vector(program, source) && word <= source->wide; word++) {
            uint32_t number = source->index + word - FIRST_VECTOR;
            bool is_wanted = is_cached[source->index + word] == cached;
            for (unsigned i = 0; i < timing->read_count; i++)
                is_wanted &= timing->reads[i] != number;
            if (is_wanted && timing->read_count < MAX_BANK_READS)
                timing->reads[timing->read_count++] = (uint16_t)number;
        }
    }
}

void list_operand_reads(const struct lowering *l, const struct line *lines,
                        struct instruction *code) {
    const struct program *program = l->program;
    for (const struct block *b = l->blocks.items; b < l->blocks.items + l->blocks.count; b++) {
        bool is_cached[MACHINE_VARIABLES] = {0};
        for (uint32_t i = b->first; i < b->end; i++) {
            struct timing_info *timing = &code[i].timing;
            if (timing->unit < MATH_UNITS && timing->unit != UNIT_TENSOR) {
                list_reads(program, &code[i], is_cached, false);
                timing->fresh_read_count = timing->read_count;
                list_reads(program, &code[i], is_cached, true);
            }
            EACH_OPERAND (source, code[i].src)
                if (is_vector(program, source))
                    is_cached[source->index] = is_cached[source->index + source->wide] =
                        is_flagged(&lines[i], source);
            EACH_OPERAND (result, code[i].dst)
                if (is_vector(program, result))
                    is_cached[result->index] = is_cached[result->index + result->wide] = false;
        }
    }
}
