/* The instruction whose meaning an architecture's policy gives. */
#include "exec/internal.h"
#include "policy/instance.h"

void exec_custom(struct thread_warp *warp, const struct instruction *instruction,
                 uint64_t enabled) {
    gpux_site *site = &warp->grid->custom->seen;
    warp->grid->custom->counters = warp->grid->counters;
    gpux_operands operands = {.type = (gpux_operand_type)instruction->variant.operand_type};
    while (instruction->src[operands.count].kind != OPERAND_NONE)
        operands.count++;
    EACH_BIT (lane, enabled) {
        for (unsigned i = 0; i < operands.count; i++)
            operands.bits[i] = view_get(view_of(warp, &instruction->src[i]), lane);
        view_set(view_of(warp, &instruction->dst[0]), lane, site->policy->compute(site, &operands));
    }
}
