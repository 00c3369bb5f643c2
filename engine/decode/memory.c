/* Loads, stores, copies and fences. */
#include "decode/memory.h"

static void claim_scope(struct decoder *d) {
    static const char *const scopes[] = {"cta", "cluster", "gpu", "gl", "sys", NULL};
    claim_any(d, scopes);
}

struct order claim_order(struct decoder *d) {
    static const char *const orders[] = {"volatile", "relaxed", "cv", "acquire",
                                         "release",  "acq_rel", NULL};
    enum { ACQUIRE = 3, RELEASE, BOTH };
    int order = claim_any(d, orders);
    claim(d, "weak");
    claim(d, "mmio");
    claim_scope(d);
    return (struct order){order >= 0, order >= RELEASE, order == ACQUIRE || order == BOTH};
}

void claim_space(struct decoder *d) {
    d->out.space = SPACE_GENERIC;
    if (claim(d, "global"))
        d->out.space = SPACE_GLOBAL;
    else if (claim(d, "shared") || claim(d, "shared::cta"))
        d->out.space = SPACE_SHARED;
    else if (claim(d, "shared::cluster"))
        d->out.space = SPACE_CLUSTER;
    else if (claim(d, "local"))
        d->out.space = SPACE_LOCAL;
    else if (claim(d, "const"))
        d->out.space = SPACE_CONSTANT;
}

/* Of the hints to the caches only .cg changes the timing. */
bool claim_hints(struct decoder *d) {
    static const char *const hints[] = {"ca",
                                        "cs",
                                        "lu",
                                        "wb",
                                        "wt",
                                        "L1::evict_first",
                                        "L1::evict_last",
                                        "L1::evict_normal",
                                        "L1::evict_unchanged",
                                        "L1::no_allocate",
                                        "L2::evict_first",
                                        "L2::evict_last",
                                        "L2::evict_normal",
                                        "L2::64B",
                                        "L2::128B",
                                        "L2::256B",
                                        NULL};
    while (claim_any(d, hints) >= 0)
        continue;
    d->out.bypasses_l1 = claim(d, "cg");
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
    if (type == TYPE_PRED)
        unsupported(d, NULL);
    d->out.element_size = (uint8_t)(type_bits(type) / 8);
    d->out.is_signed = type_is_signed(type);
    return type;
}

static void emit_fence(struct decoder *d) {
    struct ir_instruction access = d->out;
    d->out = (struct ir_instruction){.op = OP_FENCE, .source = access.source};
    emit(d);
    d->out = access;
}

void emit_ordered(struct decoder *d, struct order order) {
    if (order.fence_before)
        emit_fence(d);
    emit(d);
    if (order.fence_after)
        emit_fence(d);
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

/* The halves may change places, so the first waits in a register of its own. */
static void move_b128(struct decoder *d) {
    enum type type = claim_elements(d);
    require_all_claimed(d);
    struct operand to[2], from[2], low = new_variable(d->l, 64);
    read_elements(d, type, to, true);
    read_elements(d, type, from, false);
    emit_part(d, LANES(LANE_MOVE_64, "ii", low, from[0]));
    emit_part(d, LANES(LANE_MOVE_64, "ii", to[1], from[1]));
    emit_part(d, LANES(LANE_MOVE_64, "ii", to[0], low));
}

/* ptxas's -dlcm and its kin stand for a suffix on global and generic accesses. As its machine code
 * shows, they leave alone those that are ordered, non-coherent or have a priority in L1. */
static void add_cache_operator(struct decoder *d, const char *given, bool is_forced) {
    static const char *const operators[] = {"ca", "cg", "cs", "lu", "cv", "wb", "wt", NULL};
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
    int own = claim_any(d, operators);
    *place = own < 0 || is_forced ? given : operators[own];
}

static void transfer(struct decoder *d, bool is_load) {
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
    require_all_claimed(d);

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
    emit_ordered(d, order);
}

/* There is one proxy, and an mbarrier is initialised at issue, so such fences wait for nothing. */
static void fence(struct decoder *d) {
    static const char *const kinds[] = {"sc", "acq_rel", "acquire", "release", NULL};
    static const char *const proxies[] = {"alias", "async", "async::generic", NULL};
    static const char *const limits[] = {"sync_restrict::shared::cta",
                                         "sync_restrict::shared::cluster", NULL};
    bool is_idle = claim(d, "mbarrier_init");
    if (claim(d, "proxy")) {
        if (claim_any(d, proxies) < 0)
            unsupported(d, NULL);
        claim_space(d);
        is_idle = true;
    }
    claim_any(d, kinds);
    claim_any(d, limits);
    claim_scope(d);
    require_all_claimed(d);
    d->out.op = is_idle ? OP_STEP : OP_FENCE;
    emit(d);
}

static void test_space(struct decoder *d) {
    bool of_parameters = claim(d, "param") || claim(d, "param::entry");
    claim_space(d);
    if (of_parameters != (d->out.space == SPACE_GENERIC))
        unsupported(d, NULL);
    d->out.variant.tests_parameters = of_parameters;
    require_all_claimed(d);
    d->out.op = OP_IS_IN;
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, 1);
    d->out.src[0] = read_source(d, TYPE_U64);
    emit(d);
}

static uint64_t read_number(struct decoder *d, uint64_t most) {
    next_operand(d);
    return reader_count(&d->in, most);
}

/* The bytes to read are a count, or a predicate that says to read none. */
static struct operand read_copy_length(struct decoder *d, uint64_t size, bool has_policy) {
    struct operand all = new_literal(d->l, size, false);
    if (operands_left(d) <= has_policy)
        return all;
    const struct symbol *symbol = module_find(d->module, d->scope, d->in.token[1].text);
    if (symbol ? symbol->type != TYPE_PRED : d->in.token[1].text[0] != '!')
        return read_source(d, TYPE_U32);
    struct operand length = new_variable(d->l, 32), ignores = read_predicate(d);
    emit_part(d, LANES(LANE_SELECT_32, "i", length, new_literal(d->l, 0, false), all, ignores));
    return length;
}

static void copy(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    if (!(claim(d, "shared") || claim(d, "shared::cta")) || !claim(d, "global"))
        unsupported(d, NULL);
    bool has_policy = claim_hints(d);
    require_all_claimed(d);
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
    static const char *const controls[] = {"commit_group", "wait_all", "wait_group", NULL};
    enum { COMMIT, WAIT_ALL, WAIT_GROUP };
    int control = claim_any(d, controls);
    if (control < 0)
        copy(d);
    require_all_claimed(d);
    if (control >= 0)
        d->out.op = control == COMMIT ? OP_COMMIT : OP_STEP;
    if (control >= WAIT_ALL)
        d->out.timing.ordering = AFTER_COPIES;
    if (control == WAIT_GROUP)
        d->out.timing.open_groups = (uint8_t)min_u64(read_number(d, UINT32_MAX) + 1, UINT8_MAX);
    emit(d);
}

bool decode_memory(struct decoder *d) {
    if (decode_mbarrier(d) || decode_hint(d))
        return true;
    if (is_named(d, "ld") || is_named(d, "ldu") || is_named(d, "st"))
        transfer(d, !is_named(d, "st"));
    else if (is_named(d, "atom") || is_named(d, "red"))
        decode_atomic(d);
    else if (is_named(d, "mov") && has(d, "b128"))
        move_b128(d);
    else if (is_named(d, "isspacep"))
        test_space(d);
    else if (is_named(d, "membar") || is_named(d, "fence"))
        fence(d);
    else if (is_named(d, "cp") && claim(d, "async"))
        asynchronous(d);
    else
        return false;
    return true;
}
