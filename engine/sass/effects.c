/* The properties of a kernel that its instructions show by themselves, such as a rounding that
 * depends on the order of atomics. */
#include "passes/passes.h"
#include "sass/decoder.h"

/* A loop of ATOMS.CAST is how ptxas does the atomics that shared memory lacks, such as on floats.
 */
static void note_block(const struct lowering *l, const struct block *block) {
    gpux_kernel_properties *properties = &l->kernel->properties;
    bool adds_floats = false;
    for (uint32_t i = block->first; i < block->end; i++) {
        const struct ir_instruction *each = &l->code.items[i];
        bool is_cast = each->op == OP_ATOMIC && each->variant.atomic == ATOMIC_COMPARE_SWAP &&
                       each->atomic_form;
        adds_floats |= each->added_floats;
        properties->rounding_varies |= is_cast && adds_floats;
        if (!each->slow_path) /* an atomic's predicate only says that the memory has it */
            note_effect(each, !is_cast && each->dst[0].index != SINK_REGISTER, properties);
    }
}

void note_effects(const struct lowering *l) {
    for (uint32_t b = 0; b < l->blocks.count; b++)
        note_block(l, &l->blocks.items[b]);
}
