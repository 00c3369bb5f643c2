/* Divergence analysis. It follows values, and not the branches that choose between them. */
#include "passes/passes.h"

/* The second round follows values round a loop. */
const bool *find_varying(const struct lowering *l,
                         bool (*keeps_uniformity)(const struct ir_instruction *)) {
    bool *varies = NEW(l->scratch, bool, l->variables.count);
    for (unsigned round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < l->code.count; i++) {
            const struct ir_instruction *instruction = &l->code.items[i];
            bool is_varying = !keeps_uniformity(instruction);
            EACH_OPERAND (source, instruction->src)
                is_varying |= varies[source->index];
            EACH_OPERAND (result, instruction->dst)
                varies[result->index] |= is_varying;
        }
    }
    return varies;
}
