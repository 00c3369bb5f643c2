/* Block barriers, and what the lanes of a warp do together. Such an instruction names no members:
 * the code before it has brought them together. */
#include "sass/decoder.h"

static const struct operand barrier_count = {BARRIER_COUNT_REGISTER, OPERAND_REGISTER, AS_IS,
                                             false};
static const struct operand barrier_vote = {BARRIER_PREDICATE, OPERAND_PREDICATE, AS_IS, false};

/* A register that is named twice holds both the number and the count. */
static void barrier(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    unsigned kind = take_one_of(d, "SYNC ARV RED");
    kind += kind == BARRIER_COUNT ? take_one_of(d, "POPC AND OR") : 0;
    take(d, "DEFER_BLOCKING");
    out->op = OP_BARRIER;
    out->variant.barrier_kind = (uint8_t)kind;
    out->src[0] = take_value(d, VALUE_I32);
    if (next_is(d, ARGUMENT_REGISTER) || next_is(d, ARGUMENT_INTEGER))
        out->src[1] = take_value(d, VALUE_I32);
    if (is_same_variable(out->src[0], out->src[1]))
        out->src[1].modifier = FROM_HIGH_U16;
    if (kind >= BARRIER_COUNT) {
        out->src[2] = take_predicate(d);
        out->dst[0] = kind == BARRIER_COUNT ? barrier_count : barrier_vote;
    }
}

static void read_barrier_result(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    take_one_of(d, "RESULT");
    set_lane_op(d, OP_LANES, LANE_MOVE_32, "i");
    out->dst[0] = take_result(d, false);
    out->src[0] = barrier_count;
    if (next_is(d, ARGUMENT_PREDICATE)) {
        expect(d, out->dst[0].index == SINK_REGISTER);
        out->op = OP_LOGIC;
        out->dst[0] = take_predicate_result(d);
        out->src[0] = barrier_vote;
    }
}

/* With .COLLECTIVE, members that are elsewhere in the code take part in what follows, up to
 * ENDCOLLECTIVE. */
static void sync_warp(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    bool opens = take(d, "COLLECTIVE");
    out->op = OP_SYNC_WARP;
    out->variant.is_exclusive = opens || take(d, "EXCLUSIVE");
    out->src[MEMBERS] = take(d, "ALL") ? literal_word(d, UINT32_MAX) : take_value(d, VALUE_I32);
    expect(d, out->src[MEMBERS].modifier == AS_IS);
    if (opens) {
        take_argument(d, ARGUMENT_SYMBOL);
        d->members = out->src[MEMBERS];
    }
}

static void end_collective(struct sass_decoder *d) {
    d->out.op = OP_STEP;
    d->members = (struct operand){0};
}

static void begin(struct sass_decoder *d, enum op op, unsigned variant) {
    set_lane_op(d, op, 0, op == OP_SHUFFLE && variant != SHUFFLE_FIRST ? NULL : "i");
    d->out.variant.any = (uint8_t)variant;
    d->out.element_size = 4;
    d->out.src[MEMBERS] = d->members;
}

static void take_plain_values(struct sass_decoder *d, unsigned count, enum value_type type) {
    for (unsigned i = 0; i < count; i++) {
        d->out.src[i] = take_value(d, type);
        expect(d, d->out.src[i].modifier == AS_IS);
    }
}

static void take_results(struct sass_decoder *d) {
    if (next_is(d, ARGUMENT_PREDICATE))
        d->out.dst[1] = take_predicate_result(d);
    d->out.dst[0] = take_result(d, false);
}

static void shuffle(struct sass_decoder *d) {
    begin(d, OP_SHUFFLE, take_one_of(d, "UP DOWN BFLY IDX"));
    take_results(d);
    take_plain_values(d, 3, VALUE_I32);
}

static void to_uniform(struct sass_decoder *d) {
    begin(d, OP_SHUFFLE, SHUFFLE_FIRST);
    take_results(d);
    d->out.src[1] =
        take(d, "OR") && d->out.dst[1].kind != OPERAND_NONE ? d->out.dst[1] : truth(false);
    take_plain_values(d, 1, VALUE_I32);
}

static void vote(struct sass_decoder *d) {
    begin(d, OP_VOTE, take_one_of(d, "ALL ANY EQ"));
    if (next_is(d, ARGUMENT_REGISTER))
        d->out.dst[0] = take_result(d, false);
    d->out.dst[1] = take_predicate_result(d);
    d->out.src[0] = take_predicate(d);
}

static void match(struct sass_decoder *d) {
    bool wide = take(d, "U64");
    begin(d, OP_MATCH, take_one_of(d, "ALL ANY"));
    d->out.element_size = wide ? 8 : 4;
    take_results(d);
    take_plain_values(d, 1, wide ? VALUE_I64 : VALUE_I32);
}

/* It ands, unless it says otherwise. */
static void reduce(struct sass_decoder *d) {
    int op = take_which(d, "SUM MIN MAX AND OR XOR");
    begin(d, OP_REDUCE, op < 0 ? ATOMIC_AND : ATOMIC_ADD + (unsigned)op);
    d->out.is_signed = take(d, "S32");
    d->out.dst[0] = take_result(d, false);
    take_plain_values(d, 1, VALUE_I32);
}

static void elect(struct sass_decoder *d) {
    begin(d, OP_ELECT, 0);
    take_results(d);
    expect(d, is_truth(take_predicate(d), true));
}

const struct sass_opcode sass_collectives[] = {{"BAR", NULL, barrier},
                                               {"B2R", NULL, read_barrier_result},
                                               {"WARPSYNC", NULL, sync_warp},
                                               {"ENDCOLLECTIVE", NULL, end_collective},
                                               {"SHFL", NULL, shuffle},
                                               {"R2UR", NULL, to_uniform},
                                               {"VOTE VOTEU", NULL, vote},
                                               {"MATCH", NULL, match},
                                               {"REDUX", NULL, reduce},
                                               {"ELECT", NULL, elect},
                                               {0}};
