/* Contraction: which floating-point products fuse with the sums that read them. The results show
 * it, so the rule is ptxas's own.
 *
 * A product fuses only if all its readers are sums in its own basic block. Products with one reader
 * go first. Then each sum in turn takes the product with fewer readers, or else its first term. A
 * product that has been left as an addend fuses no more. */
#include "alu/half.h"
#include "passes/passes.h"

/* By instruction. */
struct term {
    uint32_t readers, fused_readers; /* of a product */
    bool is_needed;                  /* its rounded value is */
    struct operand factors[2];       /* copies, which last until its readers */

    struct term *products[2]; /* of a sum: those of its sources that it could fuse with */
    struct term *chosen;
};

struct contractor {
    struct lowering *l;
    struct term *terms;
    struct term **products; /* by variable: the one that it holds */
    bool has_fused;
};

enum operation { ADDS = HALF_ADD, SUBTRACTS = HALF_SUB, MULTIPLIES = HALF_MUL, OTHER };

/* 0 unless it works on halves. */
static uint32_t half_form_of(const struct lowering *l, const struct ir_instruction *instruction) {
    uint64_t form = 0;
    if (is_lane_op(instruction, LANE_HALF_ARITHMETIC))
        literal_of(l, instruction->src[3], &form);
    return (uint32_t)form;
}

static enum operation operation_of(const struct lowering *l,
                                   const struct ir_instruction *instruction) {
    if (instruction->op != OP_LANES || !instruction->may_fuse)
        return OTHER;
    unsigned first = instruction->dst[0].wide ? LANE_ADD_F64 : LANE_ADD_F32;
    unsigned operation = instruction->lane_op == LANE_HALF_ARITHMETIC
                             ? half_form_of(l, instruction) & HALF_CHOICE
                             : instruction->lane_op - first;
    return operation < OTHER ? operation : OTHER;
}

/* ptxas has no product left of two literals, or of -1. */
static bool is_product(const struct lowering *l, const struct ir_instruction *instruction) {
    if (operation_of(l, instruction) != MULTIPLIES || has_guard(instruction) ||
        instruction->saturates || half_form_of(l, instruction) & HALF_SATURATES ||
        l->variables.items[instruction->dst[0].index].is_pinned)
        return false;
    uint64_t a = 0, b = 0, minus_one = instruction->dst[0].wide ? f64_bits(-1) : f32_bits(-1);
    bool knows_a = literal_of(l, instruction->src[0], &a);
    bool knows_b = literal_of(l, instruction->src[1], &b);
    return knows_a ? !knows_b && a != minus_one : !knows_b || b != minus_one;
}

static bool can_fuse(const struct lowering *l, const struct ir_instruction *product,
                     const struct ir_instruction *sum) {
    return operation_of(l, sum) <= SUBTRACTS && !is_same_variable(sum->src[0], sum->src[1]) &&
           (product->lane_op == LANE_HALF_ARITHMETIC) == (sum->lane_op == LANE_HALF_ARITHMETIC) &&
           product->flushes_result == sum->flushes_result &&
           !((half_form_of(l, product) ^ half_form_of(l, sum)) &
             (HALF_BRAIN | HALF_PAIR | HALF_FLUSHES));
}

/* Propagation cannot fold  neg x, x  into its readers, so an unread product takes the sign. */
static void fold_negation(struct contractor *c, struct ir_instruction *neg,
                          const struct term *first) {
    if (!is_lane_op(neg, neg->dst[0].wide ? LANE_NEG_F64 : LANE_NEG_F32) || has_guard(neg) ||
        neg->flushes_result || !is_same_variable(neg->dst[0], neg->src[0]))
        return;
    const struct term *product = c->products[neg->dst[0].index];
    if (!product || product < first || product->readers)
        return;
    struct ir_instruction *mul = &c->l->code.items[product - c->terms];
    if (mul->lane_op != LANE_HALF_ARITHMETIC) {
        mul->src[0].modifier ^= NEGATED;
        *neg = (struct ir_instruction){.op = OP_REMOVED};
    }
}

/* For ptxas, a guarded access is a basic block of its own. */
static void find_readers(struct contractor *c, const struct block *block,
                         const struct live_out *live_out) {
    struct ir_instruction *code = c->l->code.items;
    const struct term *first = &c->terms[block->first];
    for (uint32_t i = block->first; i < block->end; i++) {
        fold_negation(c, &code[i], first);
        EACH_OPERAND (source, code[i].src) {
            struct term *product = c->products[source->index];
            if (!product || product < &c->terms[block->first])
                continue;
            product->readers++;
            if (product >= first && can_fuse(c->l, &code[product - c->terms], &code[i]))
                c->terms[i].products[source - code[i].src] = product;
            else
                product->is_needed = true;
        }
        EACH_OPERAND (result, code[i].dst) {
            struct term **product = &c->products[result->index];
            if (*product && has_guard(&code[i]))
                (*product)->is_needed = true;
            *product = is_product(c->l, &code[i]) ? &c->terms[i] : NULL;
        }
        if (code[i].op == OP_CALL || (has_guard(&code[i]) && !is_pure(&code[i])))
            first = &c->terms[i];
    }
    for (uint32_t i = 0; i < live_out->referenced.count; i++)
        if (c->products[live_out->referenced.items[i]])
            c->products[live_out->referenced.items[i]]->is_needed = true;
}

static void choose(struct contractor *c, const struct block *block, uint32_t most_readers) {
    for (struct term *sum = &c->terms[block->first]; sum < &c->terms[block->end]; sum++) {
        uint32_t readers[2];
        for (unsigned i = 0; i < 2; i++) {
            const struct term *product = sum->products[i];
            readers[i] = product && !product->is_needed ? product->readers : UINT32_MAX;
        }
        unsigned side = readers[1] < readers[0];
        if (sum->chosen || readers[side] > most_readers)
            continue;
        sum->chosen = sum->products[side];
        sum->chosen->fused_readers++;
        c->has_fused = true;
        if (sum->products[!side])
            sum->products[!side]->is_needed = true;
    }
}

static struct operand add_before(struct rewrite *r, const struct ir_instruction *reader,
                                 struct ir_instruction instruction) {
    instruction.source = reader->source;
    rewrite_add(r, instruction);
    return instruction.dst[0];
}

/* Copy propagation removes the copy, unless the factor changes before a reader. */
static struct operand copy_of(struct rewrite *r, const struct ir_instruction *product,
                              struct operand factor) {
    struct operand copy = new_variable(r->l, factor.wide ? 64 : 32), plain = factor;
    if (!is_variable(&factor))
        return factor;
    plain.modifier = AS_IS;
    factor.index = add_before(r, product, move_of(copy, plain)).index;
    return factor;
}

static struct ir_instruction fused(struct rewrite *r, struct ir_instruction sum,
                                   const struct term *term) {
    const uint32_t signs_of_halves = 0x80008000;
    struct lowering *l = r->l;
    unsigned side = term->chosen == term->products[1];
    bool subtracts = operation_of(l, &sum) == SUBTRACTS;
    struct operand factor = term->chosen->factors[0], addend = sum.src[!side];
    struct operand *negated = side ? &factor : &addend;
    if (sum.lane_op == LANE_HALF_ARITHMETIC) {
        if (subtracts)
            *negated = add_before(r, &sum,
                                  LANES(LANE_XOR_32, "i", new_variable(l, 32), *negated,
                                        new_literal(l, signs_of_halves, false)));
        sum.src[3] =
            new_literal(l, (half_form_of(l, &sum) & ~(uint32_t)HALF_CHOICE) | HALF_FMA, false);
    } else {
        factor.modifier ^= sum.src[side].modifier;
        negated->modifier ^= subtracts ? NEGATED : AS_IS;
        sum.lane_op = sum.dst[0].wide ? LANE_FMA_F64 : LANE_FMA_F32;
    }
    sum.src[0] = factor;
    sum.src[1] = term->chosen->factors[1];
    sum.src[2] = addend;
    return sum;
}

static void rewrite_products(struct contractor *c) {
    struct rewrite r = rewrite_begin(c->l);
    for (uint32_t b = 0; b < r.block_count; b++) {
        rewrite_mark(&r, b);
        for (uint32_t i = r.blocks[b].first; i < r.blocks[b].end; i++) {
            struct term *term = &c->terms[i];
            for (unsigned side = 0; term->fused_readers && side < 2; side++)
                term->factors[side] = copy_of(&r, &r.code[i], r.code[i].src[side]);
            if (term->chosen)
                rewrite_add(&r, fused(&r, r.code[i], term));
            else if (!term->fused_readers || term->fused_readers < term->readers)
                rewrite_add(&r, r.code[i]);
        }
    }
    rewrite_finish(&r);
}

void contract(struct lowering *l) {
    struct contractor c = {.l = l,
                           .terms = NEW(l->scratch, struct term, l->code.count),
                           .products = (struct term **)NEW(l->scratch, void *, l->variables.count)};
    const struct live_out *live_out =
        find_live_out(l, NEW(l->scratch, uint8_t, l->variables.count));
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        find_readers(&c, &l->blocks.items[b], &live_out[b]);
        choose(&c, &l->blocks.items[b], 1);
        choose(&c, &l->blocks.items[b], UINT32_MAX - 1);
    }
    if (!c.has_fused)
        return;
    rewrite_products(&c);
    propagate_copies(l);
}
