/* Which pipe takes which opcode, as measured on an H100 and as ptxas spaces them on each target. */
#include "sass/timing.h"

/* The first row to match decides. Other arithmetic is the int unit's. */
static const struct {
    const char *opcodes, *modifiers;
    uint8_t unit, extra_passes, extra_latency, first_target;
} pipes[] = {
    {"FADD FMUL FFMA FSWZADD", NULL, .unit = UNIT_FP32},
    {"IMAD", "WIDE HI", .unit = UNIT_IMAD, .extra_passes = 1},
    {"IMAD IDP VIADD", NULL, .unit = UNIT_IMAD},
    {"HADD2", "F32", .unit = UNIT_IMAD},
    {"HADD2 HMUL2 HFMA2 HSET2 HSETP2", NULL, .unit = UNIT_FP16},
    {"DMMA", "16x8x16", .unit = UNIT_FP64, .extra_passes = 31,
     .extra_latency = 11}, /* four passes for each 8 x 8 x 4 */
    {"DMMA", "16x8x8", .unit = UNIT_FP64, .extra_passes = 15, .extra_latency = 11},
    {"DMMA", "16x8x4", .unit = UNIT_FP64, .extra_passes = 7, .extra_latency = 11},
    {"DMMA", NULL, .unit = UNIT_FP64, .extra_passes = 7, .extra_latency = 3,
     .first_target = 90}, /* it fills half of the larger shape */
    {"DMMA", NULL, .unit = UNIT_FP64, .extra_passes = 3, .extra_latency = 11},
    {"DADD DMUL DFMA DSETP", NULL, .unit = UNIT_FP64},
    {"MUFU F2F F2I I2F FRND FCHK POPC FLO BREV", NULL, .unit = UNIT_SFU},
    {"MATCH", NULL, .unit = UNIT_SFU, .extra_latency = MATCH_LATENCY},
    {"REDUX", NULL, .unit = UNIT_SFU, .extra_latency = REDUX_LATENCY},
    {"SHFL", NULL, .unit = UNIT_LDST, .extra_latency = SHUFFLE_LATENCY},
    {"B2R", NULL, .unit = UNIT_CONTROL, .extra_latency = 13},
    {"S2R S2UR ULDC", NULL, .unit = UNIT_CONTROL},
};

/* ptxas also loads a number as the sum of 0 x 0 and that number, which needs no fp16 lanes. */
static bool only_loads_number(const struct line *line) {
    const struct argument *factors = &line->arguments[1];
    return strcmp(line->opcode, "HFMA2") == 0 && factors[0].kind == ARGUMENT_REGISTER &&
           factors[0].number == NO_REGISTER && factors[1].kind == ARGUMENT_REGISTER &&
           factors[1].number == NO_REGISTER;
}

void choose_pipe(const struct line *line, unsigned target, struct timing_info *timing) {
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
        if (target >= pipes[i].first_target &&
            line_matches(line, pipes[i].opcodes, pipes[i].modifiers)) {
            timing->unit = pipes[i].unit;
            timing->extra_passes = pipes[i].extra_passes;
            timing->extra_latency = pipes[i].extra_latency;
            return;
        }
    }
    timing->unit = is_arithmetic ? UNIT_INT : timing->unit;
}
