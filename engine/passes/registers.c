/* How many registers a thread gets and needs: by ptxas's report where there is one, and otherwise
 * as ptxas would decide. */
#include "exec/spills.h"
#include "passes/passes.h"

/* What ptxas takes a thread and an SM to have. */
enum { MOST_REGISTERS = 255, USUAL_FILE = 65536 };

/* ptxas aims at the counts past which an SM holds fewer warps. */
uint32_t usual_budget(uint32_t needed) {
    static const uint32_t counts[] = {32, 40, 48, 56, 64, 72, 80, 96, 128, 168, MOST_REGISTERS};
    enum { ROOM = 4 };
    const uint32_t *count = counts;
    while (count < counts + COUNT_OF(counts) - 1 && *count < needed + RESERVED_REGISTERS + ROOM)
        count++;
    return *count - RESERVED_REGISTERS;
}

uint32_t compiler_limit(const struct lowering *l) {
    if (l->compilation->spill_bytes)
        return l->compilation->registers;
    const struct program *program = l->program;
    uint64_t threads = bounded_threads(program);
    uint64_t most = program->max_registers ? program->max_registers
                    : threads ? USUAL_FILE / threads / max_u64(program->min_blocks, 1) / 8 * 8
                              : MOST_REGISTERS;
    return (uint32_t)min_u64(most, MOST_REGISTERS);
}

uint32_t budget_for(const struct lowering *l, uint32_t needed) {
    uint64_t most = max_u64(compiler_limit(l), RESERVED_REGISTERS) - RESERVED_REGISTERS;
    return (uint32_t)min_u64(usual_budget(needed), most);
}

/* ptxas counts a recursive function's saves as spills. Here they are in the code already. */
static uint32_t reported_spill_bytes(const struct lowering *l) {
    uint64_t bytes = l->compilation->spill_bytes;
    for (uint32_t r = 0; r < l->routines.count; r++)
        bytes -= min_u64(bytes, 2 * l->routines.items[r]->saved_bytes);
    return (uint32_t)bytes;
}

static void follow_report(const struct lowering *l) {
    struct program *program = l->program;
    uint32_t registers = program->wanted_registers = l->compilation->registers;
    if (program->max_registers) /* ptxas raises one that is too low */
        program->max_registers = (uint32_t)max_u64(program->max_registers, registers);
    program->spill_bytes = reported_spill_bytes(l);
    uint64_t needed = program->thread_registers;
    if (program->spill_bytes)
        needed = (uint64_t)registers + reported_excess(program, l->scratch);
    else if (l->compilation->has_spill_bytes || registers < compiler_limit(l))
        needed = min_u64(needed, registers);
    program->thread_registers = (uint32_t)min_u64(needed, UINT32_MAX);
}

void count_registers(const struct lowering *l, uint32_t taken, uint32_t least) {
    struct program *program = l->program;
    least = (uint32_t)min_u64(least, taken);

    program->thread_registers = least + RESERVED_REGISTERS;
    program->wanted_registers =
        (uint32_t)max_u64(least, min_u64(taken, usual_budget(least))) + RESERVED_REGISTERS;
    if (l->compilation->registers)
        follow_report(l);
}
