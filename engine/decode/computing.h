/* What the decoders of instructions that compute on registers share. */
#pragma once

#include "decode/decoder.h"

/* Each is false when the opcode is not one of its own. */
bool decode_packed(struct decoder *d);
bool decode_small_formats(struct decoder *d);

void decode_cvt(struct decoder *d);

/* An enum logic, or -1. */
int claim_logic(struct decoder *d);

/* An enum rounding, from .rni and its kin, or -1. */
int claim_whole_rounding(struct decoder *d);

/* The two come together or not at all. */
static inline bool claim_xorsign_abs(struct decoder *d) {
    return has(d, "abs") && claim(d, "xorsign") && claim(d, "abs");
}

/* Emits d->out as a lane op whose last source is a constant that describes it. */
static inline void emit_with_form(struct decoder *d, enum lane_op op, const char *steps,
                                  uint32_t form) {
    d->out.op = OP_LANES;
    d->out.lane_op = (uint16_t)op;
    d->out.steps = steps;
    d->out.src[3] = new_literal(d->l, form, false);
    emit(d);
}
