/* An operation on an mbarrier, as the decoders of PTX and of machine code both make it. */
#pragma once

#include "alu/mbarrier.h"
#include "passes/ir.h"

static inline void make_mbarrier_op(struct ir_instruction *out, unsigned steps) {
    out->op = OP_ATOMIC;
    out->variant.atomic = ATOMIC_MBARRIER;
    out->atomic_form = (uint16_t)steps;
    out->element_size = 8;
    out->elements = 1;
    out->is_signed = false;
}
