/* Loads, stores, copies and fences. */
#include "decode/decoder.h"

/* Gives the effects of a fence for it. */
static uint8_t claim_scope(struct decoder *d) {
    enum { BLOCK, SYSTEM };
    int scope = claim_any(d, "cta sys cluster gpu gl");
    return scope == BLOCK ? 0 : FENCES_GPU | INVALIDATES_L1 | (scope == SYSTEM ? FENCES_SYSTEM : 0);
}

struct order claim_order(struct decoder *d) {
    enum { ACQUIRE = 3, RELEASE, BOTH };
    int order = claim_any(d, "volatile relaxed cv acquire release acq_rel");
    claim(d, "weak");
    claim(d, "mmio");
    return (struct order){order >= 0, order >= RELEASE, order == ACQUIRE || order == BOTH,
                          claim_scope(d)};
}

void claim_space(struct decoder *d) {
    int space = claim(d, "shared::cta") ? SPACE_SHARED
                                        : claim_any(d, "global shared local const shared::cluster");
    d->out.space = (uint8_t)(space < 0 ? SPACE_GENERIC : space);
}

/* Of the cache hints only .cg and no_allocate change the timing. True if a policy follows the other
 * operands. */
static bool claim_hints(struct decoder *d) {
    while (claim(d, "ca cs lu wb wt L1::evict_first L1::evict_last L1::evict_normal "
                    "L1::evict_unchanged L2::evict_first L2::evict_last "
                    "L2::evict_normal L2::64B L2::128B L2::256B"))
        continue;
    d->out.bypasses_l1 = claim(d, "cg");
    d->out.bypasses_l1 |= claim(d, "L1::no_allocate");
    d->out.is_read_only = claim(d, "nc") || d->out.space == SPACE_CONSTANT;
    return claim(d, "L2::cache_hint");
}

void skip_policy(struct decoder *d, bool has_policy) {
    if (has_policy)
        read_source(d, TYPE_B64);
}

enum type claim_elements(struct decoder *d) {
    bool is_b128 = claim(d, "b128");
    d->out.elements = is_b128 || claim(d, "v2") ? 2 : claim(d, "v4") ? 4 : 1;
    enum type type = is_b128 ? TYPE_B64 : claim_type(d);
    refuse_if(d, type == TYPE_PRED);
    d->out.element_size = (uint8_t)(type_bits(type) / 8);
    d->out.is_signed = type_is_signed(type);
    return type;
}

void emit_ordered(struct decoder *d, struct order order) {
    struct ir_instruction fence = {.op = OP_FENCE, .source = d->out.source};
    fence.timing.effects = order.scope & (FENCES_GPU | FENCES_SYSTEM);
    if (order.fence_before)
        add_instruction(d->l, fence);
    emit(d);
    fence.timing.effects = order.scope & INVALIDATES_L1;
    if (order.fence_after)
        add_instruction(d->l, fence);
}

void read_elements(struct decoder *d, enum type type, struct operand *operands, bool are_results) {
    next_operand(d);
    bool braced = reader_accept(&d->in, "{");
    if (!braced && d->out.elements > 1)
        reader_expected(&d->in, "'{'");
    for (unsigned i = 0; i < d->out.elements; i++) {
        if (i)
            reader_expect(&d->in, ",");
        operands[i] = are_results ? destination(d, type_bits(type), true) : source(d, type, true);
    }
    if (braced)
        reader_expect(&d->in, "}");
}

void read_memory_address(struct decoder *d) {
    if (read_address(d))
        unsupported(d, "on a parameter");
}

/* ptxas's -dlcm and -dscm stand for a suffix on global and generic accesses. As its machine code
 * shows, they leave alone those that are ordered, non-coherent or have a priority in L1. */
static void add_cache_operator(struct decoder *d, const char *given, bool is_forced) {
    static const char *const operators = "ca cg cs lu cv wb wt";
    static const char *const exempt[] = {"shared",  "local",   "const", "volatile", "relaxed",
                                         "acquire", "release", "nc",    "L1::"};
    const char **place = NULL;
    for (unsigned i = 0; i < MAX_SUFFIXES; i++) {
        place = d->suffixes[i] ? place : &d->suffixes[i];
        for (unsigned e = 0; d->suffixes[i] && e < COUNT_OF(exempt); e++)
            if (strncmp(d->suffixes[i], exempt[e], strlen(exempt[e])) == 0)
                return;
    }
    if (!place)
        return;
    if (is_forced)
        claim(d, operators);
    if (is_forced || !has(d, operators))
        *place = given;
}

/* Constant memory at a known address is an operand, as a parameter is. */
static bool read_as_constants(struct decoder *d) {
    struct ir_instruction *load = &d->out;
    uint64_t address, bytes = (uint64_t)load->element_size * load->elements;
    if (d->l->is_unoptimised || load->op != OP_LOAD || load->space != SPACE_CONSTANT ||
        !literal_of(d->l, load->src[0], &address))
        return false;
    uint64_t at = address + (uint64_t)load->offset - CONSTANT_WINDOW;
    if (at >= MAX_CONSTANT || at + bytes > d->constant_memory.count || at & (bytes - 1))
        return false;
    for (unsigned i = 0; i < load->elements; i++, at += load->element_size) {
        struct constant value = {CONSTANT_MEMORY, at, load->element_size, load->is_signed};
        emit_part(d, move_of(load->dst[i], new_constant(d->l, value, load->dst[i].wide)));
    }
    load->op = OP_REMOVED;
    return true;
}

static void transfer(struct decoder *d) {
    bool is_load = !is_named(d, "st");
    struct ir_instruction *out = &d->out;
    const gpux_compilation *options = d->l->compilation;
    if (is_load && options->load_cache)
        add_cache_operator(d, options->load_cache, options->forces_load_cache);
    if (!is_load && options->store_cache)
        add_cache_operator(d, options->store_cache, options->forces_store_cache);
    struct order order = claim_order(d);
    claim_space(d);
    bool has_policy = claim_hints(d);
    enum type type = claim_elements(d);

    out->op = is_load ? OP_LOAD : OP_STORE;
    if (order.is_ordered && out->space != SPACE_LOCAL) {
        out->op = OP_ATOMIC;
        out->variant.atomic = is_load ? ATOMIC_LOAD : ATOMIC_STORE;
    }
    if (is_load)
        read_elements(d, type, out->dst, true);
    read_memory_address(d);
    reader_accept(&d->in, ".unified");
    if (!is_load)
        read_elements(d, type, out->src + 1, false);
    skip_policy(d, has_policy);
    if (!read_as_constants(d))
        emit_ordered(d, order);
}

/* There is one proxy, and an mbarrier is initialised at issue, so such fences wait for nothing. */
static void fence(struct decoder *d) {
    bool is_idle = claim(d, "mbarrier_init");
    if (claim(d, "proxy")) {
        require(d, "alias async async::generic");
        claim_space(d);
        is_idle = true;
    }
    claim(d, "sc acq_rel acquire release");
    claim(d, "sync_restrict::shared::cta sync_restrict::shared::cluster");
    uint8_t effects = claim_scope(d);
    d->out.timing.effects = is_idle ? 0 : effects;
    d->out.op = is_idle ? OP_STEP : OP_FENCE;
}

static void test_space(struct decoder *d) {
    bool of_parameters = claim(d, "param param::entry");
    claim_space(d);
    refuse_if(d, of_parameters != (d->out.space == SPACE_GENERIC));
    d->out.variant.tests_parameters = of_parameters;
    d->out.op = OP_IS_IN;
    d->out.steps = "i";
    read_operands(d, 1, TYPE_U64, 1);
}

static uint64_t read_number(struct decoder *d, uint64_t most) {
    next_operand(d);
    return reader_count(&d->in, most);
}

/* The bytes to read are a count, or a predicate that says to read none. */
static struct operand read_copy_length(struct decoder *d, uint64_t size, bool has_policy) {
    struct operand all = immediate(d, size);
    if (operands_left(d) <= has_policy)
        return all;
    const struct symbol *symbol = module_find(d->module, d->scope, d->in.token[1].text);
    if (symbol ? symbol->type != TYPE_PRED : d->in.token[1].text[0] != '!')
        return read_source(d, TYPE_U32);
    return COMPUTE(d, 32, LANE_SELECT_32, "i", immediate(d, 0), all, read_predicate(d));
}

static void copy(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    refuse_if(d, !claim(d, "shared shared::cta") || !claim(d, "global"));
    bool has_policy = claim_hints(d);
    out->op = OP_COPY;
    out->space = SPACE_SHARED;
    read_memory_address(d);
    out->src[1] = out->src[0];
    out->copy_offset = out->offset;
    out->space = SPACE_GLOBAL;
    read_memory_address(d);
    uint64_t size = read_number(d, UINT32_MAX);
    if (size != 4 && size != 8 && size != 16)
        reader_fail(&d->in, "%s copies 4, 8 or 16 bytes", d->opcode->text);
    out->element_size = 4;
    out->elements = (uint8_t)(size / 4);
    out->src[2] = read_copy_length(d, size, has_policy);
    skip_policy(d, has_policy);
}

static void asynchronous(struct decoder *d) {
    enum { COMMIT, WAIT_ALL, WAIT_GROUP };
    claim(d, "async");
    bool is_bulk = claim(d, "bulk");
    int control = claim_any(d, "commit_group wait_all wait_group");
    if (is_bulk && control == WAIT_GROUP)
        claim(d, "read");
    if (control < 0)
        (is_bulk ? decode_bulk_copy : copy)(d);
    else
        d->out.op = control == COMMIT ? OP_COMMIT : OP_STEP;
    if (control >= WAIT_ALL)
        d->out.timing.ordering = AFTER_COPIES;
    if (control == WAIT_GROUP)
        d->out.timing.open_groups = (uint8_t)min_u64(read_number(d, UINT32_MAX) + 1, UINT8_MAX);
}

const struct opcode memory_opcodes[] = {{"ld ldu st", NULL, transfer},
                                        {"isspacep", NULL, test_space},
                                        {"membar fence", NULL, fence},
                                        {"cp", "async", asynchronous},
                                        {0}};
