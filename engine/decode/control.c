/* Branches, barriers, and what a warp's lanes do together. */
#include "decode/memory.h"

static unsigned mask_bits(const struct decoder *d) {
    return d->kernel->warp_size == 64 ? 64 : 32;
}

static enum type mask_type(const struct decoder *d) {
    return mask_bits(d) == 64 ? TYPE_B64 : TYPE_B32;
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
    require_all_claimed(d);
    d->out.op = OP_BRANCH;
    d->out.target = take_label(d, &d->in, d->scope)->position;
}

static void branch_if_equal(struct decoder *d, struct operand index, uint32_t value,
                            uint32_t target) {
    struct operand guard = d->out.src[GUARD], taken = new_variable(d->l, 1);
    struct ir_instruction test = d->out, jump = d->out;
    test.op = OP_COMPARE;
    test.lane_op = LANE_EQ_32;
    test.steps = "i";
    test.dst[0] = taken;
    test.src[0] = index;
    test.src[1] = new_literal(d->l, value, false);
    test.src[2] = guard;
    test.src[GUARD] = (struct operand){0};
    add_instruction(d->l, test);
    jump.target = target;
    jump.src[GUARD] = taken;
    add_instruction(d->l, jump);
}

/* A jump table becomes a chain of tests. Its last entry also takes every index out of range. */
static void indexed_branch(struct decoder *d) {
    claim(d, "uni");
    if (!claim(d, "idx"))
        unsupported(d, NULL);
    require_all_claimed(d);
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
        branch_if_equal(d, index, i, d->out.target);
    }
    reader_expect(&list, ";");
}

/* PTX allows any sleep from none to twice the time asked for; this one is a single instruction. */
static void sleep_briefly(struct decoder *d) {
    if (!claim(d, "u32"))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.op = OP_STEP;
    d->out.is_sleep = true;
    d->out.src[0] = read_source(d, TYPE_U32);
}

static enum barrier_kind claim_barrier_kind(struct decoder *d) {
    static const char *const votes[] = {"popc", "and", "or", NULL};
    if (claim(d, "sync"))
        return BARRIER_SYNC;
    if (claim(d, "arrive"))
        return BARRIER_ARRIVE;
    int vote = claim(d, "red") ? claim_any(d, votes) : -1;
    if (vote < 0 || claim_type(d) != (vote ? TYPE_PRED : TYPE_U32))
        unsupported(d, NULL);
    return (enum barrier_kind)(BARRIER_COUNT + vote);
}

unsigned operands_left(const struct decoder *d) {
    unsigned count = 0;
    for (struct reader in = d->in; !reader_sees(&in, ";"); in.token++)
        count += reader_sees(&in, ",");
    return count;
}

static void barrier(struct decoder *d) {
    bool of_warp = has(d, "sync") && claim(d, "warp");
    claim(d, "cta");
    claim(d, "aligned");
    enum barrier_kind kind = claim_barrier_kind(d);
    require_all_claimed(d);
    d->out.op = of_warp ? OP_SYNC_WARP : OP_BARRIER;
    d->out.variant.barrier_kind = (uint8_t)kind;
    if (of_warp) {
        d->out.src[MEMBERS] = read_source(d, mask_type(d));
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
static enum type claim_collective(struct decoder *d, enum op op, const char *const *modes) {
    int mode = claim_any(d, modes);
    if (mode < 0)
        unsupported(d, NULL);
    enum type type = claim_type(d);
    require_all_claimed(d);
    d->out.op = (uint8_t)op;
    d->out.variant.any = (uint8_t)mode;
    d->out.element_size = (uint8_t)(type_bits(type) / 8);
    return type;
}

static void require_sync(struct decoder *d) {
    if (!claim(d, "sync"))
        unsupported(d, NULL);
}

/* register ("|" predicate)? */
static void read_results(struct decoder *d, unsigned bits) {
    d->out.dst[0] = read_destination(d, bits);
    if (reader_accept(&d->in, "|"))
        d->out.dst[1] = destination(d, 1, false);
}

static void read_members(struct decoder *d) {
    d->out.src[MEMBERS] = read_source(d, mask_type(d));
}

static void shuffle(struct decoder *d) {
    static const char *const modes[] = {"up", "down", "bfly", "idx", NULL};
    bool has_members = claim(d, "sync");
    if (claim_collective(d, OP_SHUFFLE, modes) != TYPE_B32)
        unsupported(d, NULL);
    read_results(d, 32);
    for (unsigned i = 0; i < 3; i++)
        d->out.src[i] = read_source(d, TYPE_B32);
    if (has_members)
        read_members(d);
}

static void transpose(struct decoder *d) {
    require_sync(d);
    if (!claim(d, "aligned") || !claim(d, "m8n8") || !claim(d, "trans") || !claim(d, "b16"))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.op = OP_SHUFFLE;
    d->out.variant.shuffle = SHUFFLE_TRANSPOSE;
    d->out.dst[0] = read_destination(d, 32);
    d->out.src[0] = read_source(d, TYPE_B32);
    d->out.src[MEMBERS] = new_literal(d->l, UINT64_MAX, true);
}

static void vote(struct decoder *d) {
    static const char *const modes[] = {"all", "any", "uni", "ballot", NULL};
    bool has_members = claim(d, "sync");
    enum type type = claim_collective(d, OP_VOTE, modes);
    if (type != (d->out.variant.vote == VOTE_BALLOT ? mask_type(d) : TYPE_PRED))
        unsupported(d, NULL);
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, type_bits(type));
    d->out.src[0] = read_predicate(d);
    if (has_members)
        read_members(d);
}

/* The mask may go to a wider register. */
static void match(struct decoder *d) {
    static const char *const modes[] = {"all", "any", NULL};
    require_sync(d);
    enum type type = claim_collective(d, OP_MATCH, modes);
    if (type != TYPE_B32 && type != TYPE_B64)
        unsupported(d, NULL);
    d->out.steps = "i";
    next_operand(d);
    d->out.dst[0] = destination(d, mask_bits(d), true);
    if (d->out.variant.vote == VOTE_ALL && reader_accept(&d->in, "|"))
        d->out.dst[1] = destination(d, 1, false);
    d->out.src[0] = read_source(d, type);
    read_members(d);
}

static void reduce(struct decoder *d) {
    static const char *const modes[] = {"add", "min", "max", "and", "or", "xor", NULL};
    require_sync(d);
    enum type type = claim_collective(d, OP_REDUCE, modes);
    if (type_bits(type) != 32 || type_is_float(type))
        unsupported(d, NULL);
    d->out.variant.atomic += ATOMIC_ADD;
    d->out.is_signed = type_is_signed(type);
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, 32);
    d->out.src[0] = read_source(d, type);
    read_members(d);
}

static void elect(struct decoder *d) {
    require_sync(d);
    require_all_claimed(d);
    d->out.op = OP_ELECT;
    d->out.steps = "i";
    read_results(d, 32);
    read_members(d);
}

static void active_mask(struct decoder *d) {
    if (claim_type(d) != mask_type(d))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.op = OP_SPECIAL;
    d->out.variant.special = SPECIAL_ACTIVE;
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, mask_bits(d));
}

static void leave(struct decoder *d) {
    claim(d, "uni");
    require_all_claimed(d);
    d->out.op = OP_EXIT;
}

static void trap(struct decoder *d) {
    require_all_claimed(d);
    d->out.op = OP_TRAP;
}

bool decode_control(struct decoder *d) {
    static const struct {
        const char *name;
        void (*decode)(struct decoder *d);
    } opcodes[] = {{"bra", branch},         {"ret", leave},
                   {"exit", leave},         {"bar", barrier},
                   {"barrier", barrier},    {"shfl", shuffle},
                   {"vote", vote},          {"activemask", active_mask},
                   {"brx", indexed_branch}, {"nanosleep", sleep_briefly},
                   {"trap", trap},          {"brkpt", trap},
                   {"match", match},        {"redux", reduce},
                   {"elect", elect},        {"movmatrix", transpose}};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++) {
        if (is_named(d, opcodes[i].name)) {
            opcodes[i].decode(d);
            emit(d);
            return true;
        }
    }
    return false;
}
