/* Calls and returns. Each lane has its own return address, so lanes that are at the same
 * instruction can run together however they came there. */
#include "exec/internal.h"

#include <inttypes.h>

enum { USUAL_STACK = 4096, STACK_ALIGNMENT = 32 };

/* After the last check of the stack pointer, the calls that follow need at most the fixed bytes. */
void stack_provide(struct program *program, uint32_t bytes) {
    uint64_t open = round_up(bytes ? min_u64(bytes, MAX_LOCAL) : USUAL_STACK, STACK_ALIGNMENT);
    if (program->has_open_stack)
        program->local_bytes = 2 * program->fixed_local_bytes + (uint32_t)open;
}

void overflow_stack(const struct thread_warp *warp, const struct instruction *instruction,
                    uint64_t lane) {
    const struct program *program = warp->grid->program;
    exec_fault(
        warp, instruction, lane,
        "overflows its stack of %u bytes; if the recursion ends, give the launch a larger stack",
        program->local_bytes - 2 * program->fixed_local_bytes);
}

static void check_stack(const struct thread_warp *warp, const struct instruction *call) {
    const struct program *program = warp->grid->program;
    uint32_t room = program->local_bytes - program->fixed_local_bytes;
    struct view tops = view_of(warp, &call->src[1]);
    EACH_BIT (lane, warp->lanes)
        if (view_get(tops, lane) - LOCAL_WINDOW > room)
            overflow_stack(warp, call, lane);
}

static uint32_t position_in_sections(const struct thread_warp *warp, const struct instruction *jump,
                                     uint64_t lane, uint64_t address) {
    const struct program *program = warp->grid->program;
    for (uint32_t i = 0; i < program->entry_count && address % MACHINE_INSTRUCTION_BYTES == 0;
         i++) {
        const struct function_entry *entry = &program->entries[i];
        uint32_t end = i + 1 < program->entry_count ? entry[1].position : program->length;
        uint64_t within = (address - entry->address) / MACHINE_INSTRUCTION_BYTES;
        if (within < end - entry->position)
            return entry->position + (uint32_t)within;
    }
    exec_fault(warp, jump, lane,
               "jumps to 0x%" PRIx64 ", which is none of its kernel's instructions", address);
}

static uint32_t position_of(const struct thread_warp *warp, const struct instruction *instruction,
                            uint64_t lane, uint64_t address) {
    const struct program *program = warp->grid->program;
    if (instruction->op == OP_JUMP)
        return position_in_sections(warp, instruction, lane, address + instruction->code_base);
    if (instruction->op == OP_RETURN) {
        if (address - 1 >= program->length || program->code[address - 1].op != OP_CALL)
            exec_fault(warp, instruction, lane, "has overwritten its return address");
        return (uint32_t)address;
    }
    for (uint32_t i = 0; i < program->entry_count; i++)
        if (program->entries[i].address == address)
            return program->entries[i].position;
    exec_fault(warp, instruction, lane,
               "calls 0x%" PRIx64 ", which is no function of its module with such parameters",
               address);
}

/* Sends each lane where its own src 0 says. */
void exec_jump_indirect(struct thread_warp *warp, const struct instruction *instruction) {
    struct view addresses = view_of(warp, &instruction->src[0]);
    for (;;) {
        unsigned first = highest_bit(warp->lanes);
        uint64_t address = view_get(addresses, first), alike = 0;
        EACH_BIT (lane, warp->lanes)
            alike |= (uint64_t)(view_get(addresses, lane) == address) << lane;
        warp->next = warp->grid->program->code + position_of(warp, instruction, first, address);
        if (alike == warp->lanes)
            break;
        split_park(warp, (struct split){warp->next, alike, SPLIT_READY, 0});
    }
    splits_settle(warp);
}

void exec_call(struct thread_warp *warp, const struct instruction *instruction) {
    bool is_direct = instruction->src[0].kind == OPERAND_NONE;
    struct view link = view_of(warp, &instruction->dst[0]);
    EACH_BIT (lane, warp->lanes)
        view_set(link, lane, exec_position(warp) + 1);
    if (instruction->variant.is_recursive)
        check_stack(warp, instruction);
    /* In recursion this reconvergence point also hides the caller's, which are at instructions of
     * the callee. */
    if (!is_direct || instruction->variant.is_recursive)
        reconverge_later(warp, instruction + 1);
    if (is_direct)
        warp->next = warp->grid->program->code + instruction->target;
    else
        exec_jump_indirect(warp, instruction);
}

void exec_jump(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    if (enabled != warp->lanes)
        split_park(warp, (struct split){instruction + 1, warp->lanes & ~enabled, SPLIT_READY, 0});
    if (instruction->src[0].kind != OPERAND_NONE) {
        exec_jump_indirect(warp, instruction);
        return;
    }
    warp->next = warp->grid->program->code + instruction->target;
    splits_settle(warp);
}
