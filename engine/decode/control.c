/* Branches, barriers, and warp collectives. */
#include "decode/decoder.h"

static unsigned mask_bits(const struct decoder *d) {
    return d->kernel->warp_size == 64 ? 64 : 32;
}

static enum type mask_type(const struct decoder *d) {
    return mask_bits(d) == 64 ? TYPE_B64 : TYPE_B32;
}

static void read_members(struct decoder *d) {
    d->out.src[MEMBERS] = read_source(d, mask_type(d));
}

static const struct symbol *take_label(struct decoder *d, struct reader *in, uint32_t scope) {
    const struct symbol *label = module_find(d->module, scope, in->token->text);
    if (!label || label->kind != SYMBOL_LABEL)
        reader_expected(in, "a label of this kernel");
    in->token++;
    return label;
}

static void branch(struct decoder *d) {
    claim(d, "uni");
    next_operand(d);
    d->out.op = OP_BRANCH;
    d->out.target = take_label(d, &d->in, d->scope)->position;
}

static void branch_if_equal(struct decoder *d, struct operand index, uint32_t value) {
    struct operand taken = new_variable(d->l, 1);
    struct ir_instruction jump = d->out;
    struct ir_instruction test =
        COMPARE(LANE_EQ_32, "i", taken, index, immediate(d, value), jump.src[GUARD]);
    test.source = jump.source;
    add_instruction(d->l, test);
    jump.src[GUARD] = taken;
    add_instruction(d->l, jump);
}

/* A jump table becomes a chain of tests. Its last entry also takes every index out of range. */
static void indexed_branch(struct decoder *d) {
    claim(d, "uni");
    require(d, "idx");
    struct operand index = read_source(d, TYPE_U32);
    next_operand(d);
    const struct symbol *table = take_label(d, &d->in, d->scope);
    if (!table->targets)
        reader_fail(&d->in, "'%s' is not a list of .branchtargets", table->name);
    struct reader list = {table->targets, d->in.file, d->in.trap};
    d->out.op = OP_BRANCH;
    for (uint32_t i = 0;; i++) {
        d->out.target = take_label(d, &list, table->scope)->position;
        if (!reader_accept(&list, ","))
            break;
        branch_if_equal(d, index, i);
    }
    reader_expect(&list, ";");
}

/* PTX allows any sleep from none to twice the time asked for; this one is a single instruction. */
static void sleep_briefly(struct decoder *d) {
    require(d, "u32");
    d->out.op = OP_STEP;
    d->out.is_sleep = true;
    d->out.timing.effects = SLEEPS;
    d->out.src[0] = read_source(d, TYPE_U32);
}

static enum barrier_kind claim_barrier_kind(struct decoder *d) {
    unsigned kind = require(d, "sync arrive red");
    if (kind < BARRIER_COUNT)
        return kind;
    kind += require(d, "popc and or");
    require(d, kind == BARRIER_COUNT ? "u32" : "pred");
    return kind;
}

static void barrier(struct decoder *d) {
    bool of_warp = has(d, "sync") && claim(d, "warp");
    claim(d, "cta");
    claim(d, "aligned");
    enum barrier_kind kind = claim_barrier_kind(d);
    d->out.op = of_warp ? OP_SYNC_WARP : OP_BARRIER;
    d->out.variant.barrier_kind = (uint8_t)kind;
    if (of_warp) {
        read_members(d);
        return;
    }
    bool votes = kind >= BARRIER_COUNT;
    if (votes)
        d->out.dst[0] = read_destination(d, kind == BARRIER_COUNT ? 32 : 1);
    d->out.src[0] = read_source(d, TYPE_U32);
    if (kind == BARRIER_ARRIVE || operands_left(d) > votes)
        d->out.src[1] = read_source(d, TYPE_U32);
    if (votes)
        d->out.src[2] = read_predicate(d);
}

/* Claims one of `modes`, and the type. */
static enum type claim_collective(struct decoder *d, enum op op, const char *modes) {
    d->out.variant.any = (uint8_t)require(d, modes);
    enum type type = claim_type(d);
    d->out.op = (uint8_t)op;
    d->out.element_size = (uint8_t)(type_bits(type) / 8);
    return type;
}

static void shuffle(struct decoder *d) {
    bool has_members = claim(d, "sync");
    refuse_if(d, claim_collective(d, OP_SHUFFLE, "up down bfly idx") != TYPE_B32);
    d->out.dst[0] = read_destination(d, 32);
    d->out.dst[1] = second_result(d);
    for (unsigned i = 0; i < 3; i++)
        d->out.src[i] = read_source(d, TYPE_B32);
    if (has_members)
        read_members(d);
}

static void transpose(struct decoder *d) {
    require(d, "sync");
    refuse_if(d,
              !claim(d, "aligned") || !claim(d, "m8n8") || !claim(d, "trans") || !claim(d, "b16"));
    d->out.op = OP_SHUFFLE;
    d->out.variant.shuffle = SHUFFLE_TRANSPOSE;
    read_operands(d, 32, TYPE_B32, 1);
    d->out.src[MEMBERS] = new_literal(d->l, UINT64_MAX, true);
}

static void vote(struct decoder *d) {
    bool has_members = claim(d, "sync");
    enum type type = claim_collective(d, OP_VOTE, "all any uni ballot");
    refuse_if(d, type != (d->out.variant.vote == VOTE_BALLOT ? mask_type(d) : TYPE_PRED));
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, type_bits(type));
    d->out.src[0] = read_predicate(d);
    if (has_members)
        read_members(d);
}

/* The mask may go to a wider register. */
static void match(struct decoder *d) {
    require(d, "sync");
    enum type type = claim_collective(d, OP_MATCH, "all any");
    refuse_if(d, type != TYPE_B32 && type != TYPE_B64);
    d->out.steps = "i";
    next_operand(d);
    d->out.dst[0] = destination(d, mask_bits(d), true);
    if (d->out.variant.vote == VOTE_ALL)
        d->out.dst[1] = second_result(d);
    d->out.src[0] = read_source(d, type);
    read_members(d);
}

static void reduce(struct decoder *d) {
    require(d, "sync");
    enum type type = claim_collective(d, OP_REDUCE, "add min max and or xor");
    refuse_if(d, type_bits(type) != 32 || type_is_float(type));
    d->out.variant.atomic += ATOMIC_ADD;
    d->out.is_signed = type_is_signed(type);
    d->out.steps = "i";
    read_operands(d, 32, type, 1);
    read_members(d);
}

static void elect(struct decoder *d) {
    require(d, "sync");
    d->out.op = OP_ELECT;
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, 32);
    d->out.dst[1] = second_result(d);
    read_members(d);
}

static void active_mask(struct decoder *d) {
    refuse_if(d, claim_type(d) != mask_type(d));
    d->out.op = OP_SPECIAL;
    d->out.variant.special = SPECIAL_ACTIVE;
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, mask_bits(d));
}

static void trap(struct decoder *d) {
    d->out.op = OP_TRAP;
}

const struct opcode control_opcodes[] = {{"bra", NULL, branch},
                                         {"brx", NULL, indexed_branch},
                                         {"bar barrier", NULL, barrier},
                                         {"shfl", NULL, shuffle},
                                         {"vote", NULL, vote},
                                         {"match", NULL, match},
                                         {"redux", NULL, reduce},
                                         {"elect", NULL, elect},
                                         {"movmatrix", NULL, transpose},
                                         {"activemask", NULL, active_mask},
                                         {"nanosleep", NULL, sleep_briefly},
                                         {"trap brkpt", NULL, trap},
                                         {0}};
