/* What sm_90's machine code issues beside the work that PTX names. Its arithmetic reads no constant
 * memory and no full 64-bit immediate, so those come through registers, and it brackets divergent
 * code with BSSY and BSYNC. Each such instruction is an issue slot here, with no dependences. */
#include "passes/loops.h"

/* By block: the convergence barriers that it opens and closes. */
struct brackets {
    uint32_t in_preheader, before_branch;
    bool closes;
};

struct planner {
    struct rewrite r;
    struct nesting *loops;
    uint32_t *loaded_in; /* by constant: the section or block that loaded it last */
    uint32_t section;    /* a new one begins at each end of a loop */
};

static bool is_same_in_all_lanes(const struct ir_instruction *instruction) {
    if (instruction->op == OP_SPECIAL)
        return reads_block_index(instruction);
    return is_pure(instruction) ||
           (instruction->op == OP_LOAD && instruction->space != SPACE_LOCAL);
}

static bool only_exits(const struct lowering *l, const struct block *block) {
    const struct ir_instruction *first = &l->code.items[block->first];
    while (first < &l->code.items[block->end - 1] && first->op == OP_REMOVED)
        first++;
    return first->op == OP_EXIT && !has_guard(first);
}

/* One barrier serves all the branches that reconverge at a block. It opens before the first, or
 * before the loops that this leaves. */
static const struct brackets *find_brackets(struct lowering *l, const struct nesting *loops) {
    struct brackets *brackets = NEW(l->scratch, struct brackets, l->blocks.count);
    const bool *varies = find_varying(l, is_same_in_all_lanes);
    find_reconvergence_points(l);
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        const struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        uint32_t join = last->reconvergence;
        if (last->op != OP_BRANCH || !has_guard(last) || !varies[last->src[GUARD].index] ||
            join == NO_RECONVERGENCE || join <= b || brackets[join].closes ||
            only_exits(l, &l->blocks.items[join]))
            continue;
        uint32_t *place = &brackets[b].before_branch;
        for (uint32_t loop = innermost_of(loops, b); loop && loops[loop - 1].end <= join;
             loop = loops[loop - 1].outer) {
            count_work(l, 1);
            place = &brackets[loop - 1].in_preheader;
        }
        ++*place;
        brackets[join].closes = true;
    }
    return brackets;
}

static void add_slots(struct planner *p, const struct ir_instruction *cause, uint32_t count) {
    while (count--)
        rewrite_add(&p->r, (struct ir_instruction){.op = OP_STEP, .source = cause->source});
}

static bool is_new_in(struct planner *p, const struct operand *constant, uint32_t place) {
    bool is_new = p->loaded_in[constant->index / 2] != place;
    p->loaded_in[constant->index / 2] = place;
    return is_new;
}

/* ULDC and LDC, of parameters, dimensions and pairs of .const words. A move is such a load. */
static void load_constants(struct planner *p, const struct ir_instruction *reader) {
    if (is_move(reader))
        return;
    for (const struct operand *source = reader->src; source < reader->src + MAX_SOURCES; source++) {
        if (source->kind != OPERAND_CONSTANT)
            continue;
        const struct constant *constant = &p->r.l->constants.items[source->index / 2];
        bool is_second_word = constant->kind == CONSTANT_MEMORY && constant->value % 8;
        if (constant->kind != CONSTANT_LITERAL && !is_second_word)
            add_slots(p, reader, is_new_in(p, source, p->section));
    }
}

/* UMOV and MOV. Floating-point arithmetic has room for one immediate, which is the upper word of an
 * f64, and what goes to memory comes from a register. 0 is a register. */
static void load_literals(struct planner *p, const struct ir_instruction *reader, uint32_t b) {
    bool stores =
        reader->op == OP_STORE || (reader->op == OP_ATOMIC && reader->space != SPACE_SHARED);
    bool has_room = !stores;
    if (!stores && (!reader->steps || !strchr("fd", reader->steps[0])))
        return;
    for (const struct operand *source = reader->src + stores; source < reader->src + GUARD;
         source++) {
        uint64_t bits;
        if (!literal_of(p->r.l, *source, &bits) || !bits)
            continue;
        if (has_room && !(source->wide && (uint32_t)bits))
            has_room = false;
        else if (is_new_in(p, source, b + 1))
            add_slots(p, reader, 1U + source->wide);
    }
}

/* PRMT. A vector of bytes moves as one word. */
static uint32_t bytes_to_permute(const struct lowering *l, const struct ir_instruction *access) {
    if (!is_load_or_store(access) || access->tile || access->element_size != 1 ||
        access->elements == 1)
        return 0;
    uint32_t count = access->op == OP_STORE ? access->elements - 1U : 0;
    EACH_OPERAND (result, access->dst)
        count += l->variables.items[result->index].reads > 0;
    return count;
}

/* The stack pointer and its frame, the descriptor for global memory, and the three instructions
 * that work out where the block's shared memory lies in its cluster's. */
static uint32_t prologue_length(const struct rewrite *r) {
    bool uses[SPACE_GENERIC + 1] = {0};
    for (uint32_t i = 0; i < r->blocks[r->block_count - 1].end; i++)
        if (is_load_or_store(&r->code[i]) || r->code[i].op == OP_ATOMIC)
            uses[r->code[i].space] = true;
    return 1U + uses[SPACE_LOCAL] + (uses[SPACE_GLOBAL] || uses[SPACE_GENERIC]) +
           3U * uses[SPACE_SHARED];
}

/* Without .ftz, tests and multiplies around MUFU scale subnormals into its range. MUFU comes last
 * here, because ptxas fills its latency with other work and a sequence is not interleaved. */
static const char *with_scaling(const struct ir_instruction *instruction) {
    switch (lane_op_if_any(instruction)) {
    case LANE_SQRT_APPROX_F32:
    case LANE_RSQRT_APPROX_F32:
    case LANE_EX2_APPROX_F32:
    case LANE_LG2_APPROX_F32: return "nnfs";
    case LANE_DIV_APPROX_F32: return "nnnfs";
    case LANE_RCP_APPROX_F32: return "nnnnnffs";
    case LANE_DIV_FULL_F32: return instruction->flushes_result ? "nnnfs" : "nnnnnffs";
    default: return instruction->steps;
    }
}

static void add_preheader(struct planner *p, uint32_t b, const struct brackets *brackets) {
    struct rewrite *r = &p->r;
    const struct nesting *loop = &p->loops[b];
    const struct ir_instruction *first = &r->code[r->blocks[b].first];
    while (first->op == OP_REMOVED)
        first++;
    if (brackets->closes)
        rewrite_add(r, (struct ir_instruction){
                           .op = OP_STEP, .source = first->source, .ends_divergence = true});
    add_slots(p, first, (b ? 0 : prologue_length(r)) + brackets->in_preheader);
    p->section += loop->end || (b && innermost_of(p->loops, b - 1) != loop->outer);
    if (loop->end && !loop->has_inner_loop)
        for (uint32_t i = r->blocks[b].first; i < r->blocks[loop->end - 1].end; i++)
            load_constants(p, &r->code[i]);
    end_preheader(r, p->loops, b);
}

void add_overheads(struct lowering *l) {
    struct planner p = {.loops = find_loops(l),
                        .loaded_in = NEW(l->scratch, uint32_t, l->constants.count),
                        .section = 1};
    const struct brackets *brackets = find_brackets(l, p.loops);
    p.r = rewrite_begin(l);
    for (uint32_t b = 0; b < p.r.block_count; b++) {
        rewrite_mark(&p.r, b);
        add_preheader(&p, b, &brackets[b]);
        for (uint32_t i = p.r.blocks[b].first; i < p.r.blocks[b].end; i++) {
            struct ir_instruction instruction = p.r.code[i];
            load_constants(&p, &instruction);
            load_literals(&p, &instruction, b);
            add_slots(&p, &instruction,
                      instruction.op == OP_BRANCH ? brackets[b].before_branch
                                                  : bytes_to_permute(l, &instruction));
            instruction.steps = with_scaling(&instruction);
            keep_in_loop(&p.r, p.loops, b, instruction);
        }
    }
    rewrite_finish(&p.r);
}
