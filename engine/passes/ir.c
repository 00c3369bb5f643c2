#include "passes/ir.h"

#include <inttypes.h>

enum { MAX_INSTRUCTIONS = 1 << 21 };
#define MAX_WORK ((uint64_t)1 << 31)

void refuse_kernel(const struct lowering *l, const char *format, ...) {
    error_set(l->kept->trap->error, GPUX_UNSUPPORTED, "%s", l->kernel->info.file);
    if (!l->program->is_machine_code)
        error_append(l->kept->trap->error, ":%u", l->line);
    error_append(l->kept->trap->error, ": kernel '%.1000s'", l->program->name);
    ERROR_APPEND_ARGUMENTS(l->kept->trap->error, format);
    trap_jump(l->kept->trap);
}

void check_length(const struct lowering *l, uint64_t instructions) {
    if (instructions > MAX_INSTRUCTIONS)
        refuse_kernel(l, " comes to more than the limit of %d instructions", MAX_INSTRUCTIONS);
}

void count_work(struct lowering *l, uint64_t work) {
    l->work += work;
    if (l->work > MAX_WORK)
        refuse_kernel(l,
                      " takes more than the limit of %" PRIu64 " steps to compile; it has too "
                      "many values live at once, loops or calls for its length",
                      MAX_WORK);
}

void add_instruction(struct lowering *l, struct ir_instruction instruction) {
    check_length(l, (uint64_t)l->code.count + 1);
    *PUSH(l->code_arena, l->code) = instruction;
}

const struct ir_instruction *take_code(struct lowering *l) {
    const struct ir_instruction *old = l->code.items;
    struct arena *spare = l->old_code_arena;
    l->old_code_arena = l->code_arena;
    l->code_arena = spare;
    arena_release(spare);
    l->code.capacity = l->code.count + l->code.count / 4;
    l->code.items = NEW(spare, struct ir_instruction, l->code.capacity);
    l->code.count = 0;
    return old;
}

struct operand variable_operand(const struct lowering *l, uint32_t index) {
    unsigned bits = l->variables.items[index].bits;
    return (struct operand){.index = index,
                            .kind = bits == 1 ? OPERAND_PREDICATE : OPERAND_REGISTER,
                            .wide = bits == 64};
}

struct operand new_variable(struct lowering *l, unsigned bits) {
    *PUSH(l->scratch, l->variables) = (struct variable){.bits = bits};
    return variable_operand(l, l->variables.count - 1);
}

struct operand new_constant(struct lowering *l, struct constant constant, bool wide) {
    char shape[] = {(char)('a' + constant.kind), (char)('a' + constant.size),
                    (char)('a' + constant.is_signed), '\0'};
    uint32_t *number = map_get(&l->known_constants, constant.value, shape);
    if (!number) {
        number = NEW(l->scratch, uint32_t, 1);
        *number = l->constants.count;
        *PUSH(l->kept, l->constants) = constant;
        map_put(&l->known_constants, l->scratch, constant.value,
                arena_copy_text(l->scratch, shape, strlen(shape)), number);
    }
    /* Every constant has room for a high word. */
    return (struct operand){.index = 2 * *number, .kind = OPERAND_CONSTANT, .wide = wide};
}

struct operand new_literal(struct lowering *l, uint64_t bits, bool wide) {
    struct constant constant = {.kind = CONSTANT_LITERAL, .value = wide ? bits : (uint32_t)bits};
    return new_constant(l, constant, wide);
}

bool literal_of(const struct lowering *l, struct operand operand, uint64_t *bits) {
    if (operand.kind != OPERAND_CONSTANT || operand.modifier != AS_IS)
        return false;
    const struct constant *constant = &l->constants.items[operand.index / 2];
    *bits = constant->value;
    return constant->kind == CONSTANT_LITERAL;
}
