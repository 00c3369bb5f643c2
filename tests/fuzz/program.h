/* What the executor takes on trust from the lowering. A warp's registers are one allocation, so a
 * sanitizer cannot see an instruction stray from one into the next. */
#pragma once

#include "base/bits.h"
#include "exec/kernel.h"
#include "exec/lane_ops.h"

#include <stdlib.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

static void check_operand(const struct program *program, const struct operand *operand) {
    uint32_t counts[] = {[OPERAND_NONE] = 1,
                         [OPERAND_REGISTER] = program->registers,
                         [OPERAND_PREDICATE] = program->predicates,
                         [OPERAND_CONSTANT] = 2 * program->constant_count};
    require(operand->index + operand->wide < counts[operand->kind]);
}

enum { BITS_none, BITS_u32 = 32, BITS_s32 = 32, BITS_f32 = 32 };
enum { BITS_u64 = 64, BITS_s64 = 64, BITS_f64 = 64 };

/* It writes just its result's words, and reads no high word from a source that has none. */
static void check_widths(const struct instruction *instruction) {
#define WIDTHS(id, Result, A, B, C, expression) {BITS_##Result, BITS_##A, BITS_##B, BITS_##C},
    static const uint8_t widths[][4] = {LANE_OPS(WIDTHS)};
#undef WIDTHS
    const uint8_t *bits = widths[instruction->lane_op];
    if (instruction->op == OP_LANES)
        require(instruction->dst[0].kind == OPERAND_REGISTER &&
                instruction->dst[0].wide == (bits[0] == 64));
    for (unsigned i = 0; i < 3; i++) {
        const struct operand *source = &instruction->src[i];
        require(bits[1 + i] < 64 || source->wide || source->kind == OPERAND_CONSTANT);
        require(!bits[1 + i] || !instruction->is_plain || source->kind != OPERAND_PREDICATE);
    }
}

static void check_instruction(const struct program *program,
                              const struct instruction *instruction) {
    const struct timing_info *timing = &instruction->timing;
    require(timing->wait_count <= COUNT_OF(timing->waits) &&
            timing->write_count <= COUNT_OF(timing->writes) &&
            timing->read_count <= COUNT_OF(timing->reads));
    for (unsigned i = 0; i < MAX_RESULTS; i++) {
        check_operand(program, &instruction->dst[i]);
        require(instruction->dst[i].kind != OPERAND_CONSTANT);
    }
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        check_operand(program, &instruction->src[i]);
    if (instruction->op == OP_LANES || instruction->op == OP_COMPARE)
        check_widths(instruction);
    if (instruction->op == OP_BRANCH || instruction->op == OP_CALL || instruction->op == OP_JUMP)
        require(instruction->target < program->length);
    if (instruction->timing.unit == UNIT_LDST)
        require(instruction->array_start <= program->shared);
}

static void check_program(const struct program *program) {
    const struct instruction *last = &program->code[program->length - 1];
    for (const struct instruction *i = program->code; i <= last; i++)
        check_instruction(program, i);
    bool jumps = last->op == OP_BRANCH || last->op == OP_JUMP || last->op == OP_TRAP;
    require((last->op == OP_EXIT || last->op == OP_RETURN || (jumps && program->is_machine_code)) &&
            !is_guarded(last));
}
