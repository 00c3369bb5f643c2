/* Turns the IR into the executor's form. */
#include "exec/source.h"
#include "passes/passes.h"

enum { MAX_ACCESS = 32 };

/* A comparison's third source is not its lane op's. */
static uint8_t prepared_sources(const struct ir_instruction *ir) {
    uint64_t sources = low_bits(ir->flushed_sources);
    for (unsigned i = 0; i < MEMBERS; i++)
        if ((ir->src[i].modifier != AS_IS || ir->src[i].kind == OPERAND_PREDICATE) &&
            (ir->op != OP_COMPARE || i != 2))
            sources |= bit(i);
    return (
        uint8_t)(sources |
                 (is_lane_op(ir, LANE_SELECT_32) || is_lane_op(ir, LANE_SELECT_64) ? bit(2) : 0));
}

static bool fills_words(const struct ir_instruction *ir) {
    unsigned bytes = (unsigned)ir->element_size * ir->elements;
    bool fills = ir->op == OP_LOAD && (ir->element_size == 4 || ir->element_size == 8) &&
                 bytes <= 16 && count_bits(bytes) == 1;
    for (unsigned i = 0; fills && i < ir->elements; i++)
        fills = ir->dst[i].wide == (ir->element_size == 8);
    return fills;
}

static uint32_t start_of(const struct lowering *l, uint32_t block) {
    return block == NO_RECONVERGENCE ? block : l->blocks.items[block].first;
}

static void emit_arithmetic(const struct ir_instruction *ir, struct instruction *out) {
    out->prepared_sources = prepared_sources(ir);
    out->is_plain = !out->prepared_sources && ir->rounding == ROUND_NEAREST &&
                    !ir->flushes_result && !ir->saturates;
    out->rounding = ir->rounding;
    out->flushed_sources = ir->flushed_sources;
    out->flushes_result = ir->flushes_result;
    out->saturates = ir->saturates;
    out->inverts = ir->inverts;
    out->comparison_form = ir->comparison_form;
    out->product = ir->product;
}

static void emit_access(const struct ir_instruction *ir, struct instruction *out) {
    out->space = ir->space;
    out->element_size = ir->element_size;
    out->elements = ir->elements;
    out->is_signed = ir->is_signed;
    out->bypasses_l1 = ir->bypasses_l1;
    out->fills_words = fills_words(ir);
    out->atomic_form = ir->atomic_form;
    out->offset = ir->offset;
    out->copy_offset = ir->copy_offset;
    out->array_start = ir->array_start;
    out->array_size = ir->array_size;
    out->tile = ir->tile;
    out->bases = ir->bases;
}

static enum instruction_kind kind_of(const struct ir_instruction *ir) {
    bool is_shared = ir->space == SPACE_SHARED;
    switch (ir->op) {
    case OP_LOAD:
    case OP_LOAD_TILE:
    case OP_COPY:
        return is_shared ? KIND_SHARED : ir->space == SPACE_CONSTANT ? KIND_CONSTANT : KIND_LOAD;
    case OP_STORE:
    case OP_STORE_TILE: return is_shared ? KIND_SHARED : KIND_STORE;
    case OP_ATOMIC: return is_shared || ir->space == SPACE_CONSTANT ? KIND_SHARED : KIND_ATOMIC;
    case OP_BARRIER:
    case OP_CLUSTER_BARRIER: return KIND_BARRIER;
    case OP_BRANCH:
    case OP_CALL:
    case OP_JUMP:
    case OP_RETURN: return KIND_BRANCH;
    case OP_EXIT: return KIND_EXIT;
    default: return KIND_OTHER;
    }
}

static void emit_instruction(const struct lowering *l, const struct ir_instruction *ir,
                             struct instruction *out) {
    *out = (struct instruction){.timing = ir->timing,
                                .op = ir->op,
                                .variant = ir->variant,
                                .lane_op = ir->lane_op,
                                .is_predicated = ir->is_predicated,
                                .defines = ir->defines,
                                .slow_path = ir->slow_path,
                                .source = ir->source};
    out->timing.kind = (uint8_t)kind_of(ir);
    if (ir->op == OP_RETURN || (ir->op == OP_CALL && !ir->callee) ||
        (ir->op == OP_JUMP && ir->src[0].kind != OPERAND_NONE))
        out->timing.effects |= JUMPS_INDIRECTLY;
    if (ir->ends_divergence)
        out->timing.effects |= RECONVERGES;
    memcpy(out->dst, ir->dst, sizeof out->dst);
    memcpy(out->src, ir->src, sizeof out->src);
    switch (ir->op) {
    case OP_LANES:
    case OP_COMPARE:
    case OP_TEST:
    case OP_SUM:
    case OP_MATRIX: emit_arithmetic(ir, out); break;
    case OP_CALL: out->target = ir->callee ? start_of(l, ir->callee->first_block) : 0; break;
    case OP_JUMP:
        out->target = start_of(l, ir->target);
        out->code_base = (uint32_t)ir->offset;
        break;
    case OP_BRANCH:
        out->target = start_of(l, ir->target);
        out->reconvergence = start_of(l, ir->reconvergence);
        if (out->reconvergence < l->code.count)
            out->reconvergence += l->code.items[out->reconvergence].ends_divergence;
        out->spin_threshold = ir->spin_threshold;
        break;
    default: emit_access(ir, out);
    }
}

static void emit_functions(const struct lowering *l, struct program *program) {
    struct function_entry *entries = NEW(l->kept, struct function_entry, l->routines.count - 1);
    program->entries = entries;
    for (uint32_t r = 1; r < l->routines.count; r++) {
        const struct routine *routine = l->routines.items[r];
        entries[program->entry_count++] =
            (struct function_entry){routine->address, start_of(l, routine->first_block)};
    }
    uint64_t deepest = round_up(deepest_stack(l), MAX_ACCESS);
    if (deepest > MAX_LOCAL)
        refuse_kernel(l, ": its calls take a thread past 512 KiB of local memory");
    program->local_bytes = program->fixed_local_bytes = (uint32_t)deepest;
}

struct instruction *emit_program(const struct lowering *l) {
    struct program *program = l->program;
    struct instruction *code = NEW(l->kept, struct instruction, l->code.count);
    for (uint32_t i = 0; i < l->code.count; i++) {
        emit_instruction(l, &l->code.items[i], &code[i]);
        program->needs_unusual_units |= code[i].timing.unit < FIRST_USUAL_UNIT;
    }
    program->source = &executor_source;
    program->code = code;
    program->length = l->code.count;
    program->constants = l->constants.items;
    program->constant_count = l->constants.count;
    emit_functions(l, program);
    return code;
}
