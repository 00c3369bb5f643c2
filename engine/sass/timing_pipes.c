/* Which pipe takes which opcode, as measured on an H100 and as ptxas spaces them on each target. */
#include "sass/timing.h"

/* The first row to match decides. Other arithmetic is the int unit's. */
static const struct {
    const char *opcodes, *modifiers;
    uint8_t unit, extra_passes;
} pipes[] = {
    {"FADD FMUL FFMA FSWZADD", NULL, UNIT_FP32, 0},
    {"IMAD", "WIDE HI", UNIT_IMAD, 1},
    {"IMAD IDP VIADD", NULL, UNIT_IMAD, 0},
    {"HADD2", "F32", UNIT_IMAD, 0},
    {"HADD2 HMUL2 HFMA2 HSET2 HSETP2", NULL, UNIT_FP16, 0},
    {"DMMA", "16x8x16", UNIT_FP64, 31}, /* four passes for each 8 x 8 x 4 */
    {"DMMA", "16x8x8", UNIT_FP64, 15},
    {"DMMA", "16x8x4", UNIT_FP64, 7},
    {"DMMA", NULL, UNIT_FP64, 3},
    {"DADD DMUL DFMA DSETP", NULL, UNIT_FP64, 0},
    {"MUFU F2F F2I I2F FRND FCHK POPC FLO BREV MATCH REDUX", NULL, UNIT_SFU, 0},
    {"S2R S2UR B2R ULDC", NULL, UNIT_CONTROL, 0},
};

/* ptxas also loads a number as the sum of 0 x 0 and that number, which needs no fp16 lanes. */
static bool only_loads_number(const struct line *line) {
    const struct argument *factors = &line->arguments[1];
    return strcmp(line->opcode, "HFMA2") == 0 && factors[0].kind == ARGUMENT_REGISTER &&
           factors[0].number == NO_REGISTER && factors[1].kind == ARGUMENT_REGISTER &&
           factors[1].number == NO_REGISTER;
}

void choose_pipe(const struct line *line, struct timing_info *timing) {
    bool is_arithmetic = timing->unit < MATH_UNITS && timing->unit != UNIT_TENSOR;
    bool is_direct_constant = is_arithmetic && strcmp(line->opcode, "LDC") == 0;
    bool is_uniform = is_arithmetic && line->opcode[0] == 'U';
    timing->extra_passes = 0;
    if (is_direct_constant || is_uniform || only_loads_number(line)) {
        timing->unit = UNIT_CONTROL;
        timing->kind = is_direct_constant ? KIND_CONSTANT : timing->kind;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(pipes); i++) {
        if (line_matches(line, pipes[i].opcodes, pipes[i].modifiers)) {
            timing->unit = pipes[i].unit;
            timing->extra_passes = pipes[i].extra_passes;
            return;
        }
    }
    timing->unit = is_arithmetic ? UNIT_INT : timing->unit;
}
