/* Loads, stores, copies and fences. */
#include "sass/decoder.h"

unsigned take_width(struct sass_decoder *d) {
    static const uint8_t sizes[] = {4, 1, 1, 2, 2, 4, 8, 16};
    int width = take_which(d, "U8 S8 U16 S16 32 64 128") + 1;
    d->out.element_size = (uint8_t)min_u64(sizes[width], 4);
    d->out.elements = (uint8_t)divide_up(sizes[width], 4);
    d->out.is_signed = sizes[width] < 4 && width % 2 == 0;
    return d->out.elements;
}

/* None changes the timing. */
void take_cache_hints(struct sass_decoder *d) {
    while (take(d, "E U EF EL EN EU LU NA LTC64B LTC128B LTC256B PRIVATE CONSTANT"))
        continue;
}

/* [R2.X4+UR4+0x10]. An offset in local memory becomes a generic address. */
static void take_short_address(struct sass_decoder *d, const struct argument *address,
                               struct operand base, struct operand added) {
    struct ir_instruction *out = &d->out;
    int scale = index_in("X2 X4 X8 X16", address->suffix) + 1;
    expect(d, scale || !*address->suffix);
    out->offset += out->space == SPACE_LOCAL ? LOCAL_WINDOW : 0;
    out->src[0] = address->number == NO_REGISTER ? added : base;
    if (address->number == NO_REGISTER || (!scale && address->uniform == NO_REGISTER))
        return;
    out->lane_op = LANE_SHIFT_ADD;
    out->src[INDEX] = added;
    out->src[INDEX + 2] = literal_word(d, (uint32_t)scale);
}

void take_address(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    const struct argument *address = take_argument(d, ARGUMENT_ADDRESS);
    bool is_short =
        out->space == SPACE_SHARED || out->space == SPACE_LOCAL || out->space == SPACE_CLUSTER;
    bool is_offset = strcmp(address->suffix, "U32") == 0;
    struct operand base = register_part(d, address, 0, !is_short && !is_offset, false);
    struct operand added = register_part(
        d, &(struct argument){.number = address->uniform, .is_uniform = true}, 0, !is_short, false);
    out->offset = (int32_t)address->value;
    expect(d, !address->is_negated && !address->is_absolute && !address->is_inverted);
    if (is_short) {
        take_short_address(d, address, base, added);
        return;
    }
    expect(d, is_offset || !*address->suffix || strcmp(address->suffix, "64") == 0);
    out->src[0] = address->uniform == NO_REGISTER && !is_offset ? base : added;
    if (address->number != NO_REGISTER && (address->uniform != NO_REGISTER || is_offset)) {
        out->lane_op = is_offset ? LANE_ADD_WIDE_U32 : LANE_ADD_64;
        out->src[INDEX] = base;
    }
}

static void make_ordered(struct ir_instruction *access) {
    access->variant.atomic = access->op == OP_LOAD ? ATOMIC_LOAD : ATOMIC_STORE;
    access->op = OP_ATOMIC;
}

static void transfer(struct sass_decoder *d) {
    static const uint8_t spaces[] = {SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_GENERIC};
    enum { CTA, SM, GPU, SYS };
    struct ir_instruction *out = &d->out;
    int which = index_in("LDG LDS LDL LD STG STS STL ST", d->line->opcode);
    unsigned words = take_width(d);
    int scope = take_which(d, "CTA SM GPU SYS");
    bool is_strong = take(d, "STRONG MMIO");
    out->bypasses_l1 = take(d, "NA") || (is_strong && scope == GPU);
    take_cache_hints(d);
    out->op = which < 4 ? OP_LOAD : OP_STORE;
    out->space = spaces[which % 4];
    out->variant.is_spill = d->line->listed->is_spill && out->space == SPACE_LOCAL;
    if (out->op == OP_LOAD)
        take_registers(d, out->dst, words, false, true);
    take_address(d);
    if (out->op == OP_STORE)
        take_registers(d, out->src + 1, words, false, false);
    if (is_strong && scope == SYS)
        make_ordered(out);
}

/* ptxas makes the same instruction of `ld.cg` and of `ld.relaxed.gpu`. A kernel that shows no other
 * sign of synchronising is taken to mean the first. */
void order_strong_accesses(struct lowering *l, const struct line *lines) {
    bool synchronises = false;
    for (uint32_t i = 0; i < l->code.count; i++)
        synchronises |= index_in("MEMBAR NANOSLEEP YIELD", lines[i].opcode) >= 0 ||
                        line_has(&lines[i], "IVALL");
    for (uint32_t i = 0; synchronises && i < l->code.count; i++)
        if (is_load_or_store(&l->code.items[i]) && l->code.items[i].bypasses_l1 &&
            !line_has(&lines[i], "NA"))
            make_ordered(&l->code.items[i]);
}

/* The shared address is taken as an access's own, and then moved to its place. */
static void copy(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    take_width(d);
    take_cache_hints(d);
    expect(d, out->element_size == 4);
    out->bypasses_l1 = take(d, "BYPASS");
    out->variant.copy_kind = take(d, "ZFILL") ? COPY_PADDED : COPY_PLAIN;
    out->space = SPACE_SHARED;
    take_address(d);
    out->src[1] = out->src[0];
    out->copy_offset = out->offset;
    memcpy(&out->src[TARGET_INDEX], &out->src[INDEX], 3 * sizeof *out->src);
    memset(&out->src[INDEX], 0, 3 * sizeof *out->src);
    set_lane_op(d, OP_COPY, 0, NULL);
    out->space = SPACE_GLOBAL;
    take_address(d);
    out->src[2] = next_is(d, ARGUMENT_PREDICATE) ? take_predicate(d) : truth(true);
}

static void commit(struct sass_decoder *d) {
    d->out.op = OP_COMMIT;
}

/* ptxas counts the groups of copies on dependence barrier 0. The timing model has the others. */
static void wait_for_barrier(struct sass_decoder *d) {
    d->out.op = OP_STEP;
    if (take(d, "LE")) {
        int barrier = index_in("SB0 SB1 SB2 SB3 SB4 SB5", take_argument(d, ARGUMENT_NAME)->text);
        uint32_t left = take_number(d, 63);
        expect(d, barrier >= 0);
        d->out.timing.ordering = barrier ? AFTER_NOTHING : AFTER_COPIES;
        d->out.timing.open_groups = (uint8_t)(left + 1);
    }
    if (next_is(d, ARGUMENT_NAME))
        expect(d, take_argument(d, ARGUMENT_NAME)->text[0] == '{');
}

static void fence(struct sass_decoder *d) {
    take(d, "SC ALL MMIO");
    static const uint8_t effects[] = {0, 0, FENCES_GPU, FENCES_GPU | FENCES_SYSTEM, FENCES_GPU};
    d->out.timing.effects = effects[take_one_of(d, "CTA SM GPU SYS VC")];
    d->out.op = OP_FENCE;
}

/* Prefetches and the like. The one that empties L1 ends an acquire, so it waits for that. */
static void control_cache(struct sass_decoder *d) {
    d->out.op = OP_STEP;
    if (take(d, "IVALL")) {
        d->out.timing.ordering = AFTER_ATOMICS;
        d->out.timing.effects = INVALIDATES_L1;
    }
    while (take(d, "E D PF1 PF2 RML2 DML2 IV WB RS"))
        continue;
    if (next_is(d, ARGUMENT_ADDRESS))
        take_argument(d, ARGUMENT_ADDRESS);
}

static void query_space(struct sass_decoder *d) {
    static const uint8_t spaces[] = {SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_CLUSTER};
    struct ir_instruction *out = &d->out;
    take_one_of(d, "E");
    out->dst[0] = take_predicate_result(d);
    expect(d, take_result(d, false).index == SINK_REGISTER);
    out->space = SPACE_GENERIC;
    take_address(d);
    out->op = OP_IS_IN;
    out->steps = "i";
    out->space = spaces[take_one_of(d, "G S L D")];
}

const struct sass_opcode sass_memory[] = {{"LDG LDS LDL LD STG STS STL ST", NULL, transfer},
                                          {"LDGSTS", NULL, copy},
                                          {"LDGDEPBAR UTMACMDFLUSH", NULL, commit},
                                          {"DEPBAR", NULL, wait_for_barrier},
                                          {"MEMBAR", NULL, fence},
                                          {"CCTL CCTLL", NULL, control_cache},
                                          {"QSPC", NULL, query_space},
                                          {0}};
