/* What the blocks of a cluster do together. */
#include "exec/cluster.h"
#include "decode/memory.h"

static void barrier(struct decoder *d) {
    static const char *const orders[] = {"release", "acquire", "relaxed", NULL};
    bool arrives = claim(d, "arrive");
    if (!arrives && !claim(d, "wait"))
        unsupported(d, NULL);
    claim_any(d, orders);
    claim(d, "aligned");
    require_all_claimed(d);
    d->out.op = OP_CLUSTER_BARRIER;
    d->out.variant.barrier_kind = arrives ? BARRIER_ARRIVE : BARRIER_SYNC;
    d->out.timing.ordering = arrives ? AFTER_WRITES : AFTER_NOTHING;
    emit(d);
}

/* Puts a rank into a shared or generic address, in place of any that it had. */
static void map_address(struct decoder *d) {
    claim(d, "shared::cluster");
    enum type type = claim_type(d);
    if (type != TYPE_U32 && type != TYPE_U64)
        unsupported(d, NULL);
    require_all_claimed(d);
    bool wide = type == TYPE_U64;
    const char *steps = wide ? "ii" : "i";
    struct operand result = read_destination(d, type_bits(type)), address = read_source(d, type);
    struct operand rank = read_source(d, TYPE_U32), base = new_variable(d->l, type_bits(type));
    struct operand flagged = new_variable(d->l, type_bits(type));
    uint64_t rank_bits = bit(MAPPED_SHIFT) - bit(RANK_SHIFT);
    emit_part(d, LANES(lane_op_for(LANE_AND_32, type), steps, base, address,
                       new_literal(d->l, ~rank_bits, wide)));
    emit_part(d, LANES(lane_op_for(LANE_OR_32, type), steps, flagged, base,
                       new_literal(d->l, bit(MAPPED_SHIFT), wide)));
    emit_part(d, LANES(wide ? LANE_MAD_WIDE_U32 : LANE_MAD_32, "i", result, rank,
                       new_literal(d->l, bit(RANK_SHIFT), false), flagged));
}

/* An address that mapa has not made is the block's own. */
static void rank_of_address(struct decoder *d) {
    claim(d, "shared::cluster");
    enum type type = claim_type(d);
    if (type != TYPE_U32 && type != TYPE_U64)
        unsupported(d, NULL);
    require_all_claimed(d);
    struct lowering *l = d->l;
    struct operand result = read_destination(d, 32), address = read_source(d, type);
    struct operand low = new_variable(l, 32), flag = new_variable(l, 32),
                   rank = new_variable(l, 32);
    struct operand is_own = new_variable(l, 1), own = read_special(d, SPECIAL_RANK, 32);
    emit_part(d, LANES(LANE_MOVE_32, "i", low, address));
    emit_part(d, LANES(LANE_AND_32, "i", flag, low, new_literal(l, bit(MAPPED_SHIFT), false)));
    emit_part(d, LANES(LANE_BFE_U32, "i", rank, low, new_literal(l, RANK_SHIFT, false),
                       new_literal(l, MAPPED_SHIFT - RANK_SHIFT, false)));
    emit_part(d, (struct ir_instruction){.op = OP_COMPARE,
                                         .lane_op = LANE_EQ_32,
                                         .steps = "i",
                                         .dst = {is_own},
                                         .src = {flag, new_literal(l, 0, false)}});
    emit_part(d, LANES(LANE_SELECT_32, "i", result, own, rank, is_own));
}

/* The one special register that is a predicate. */
static bool moves_is_explicit(const struct decoder *d) {
    return is_named(d, "mov") && has(d, "pred") && operands_left(d) == 1 &&
           d->in.token[1].kind == TOKEN_MARK &&
           strcmp(d->in.token[2].text, "%is_explicit_cluster") == 0;
}

static void test_explicit(struct decoder *d) {
    claim(d, "pred");
    require_all_claimed(d);
    struct operand result = read_destination(d, 1),
                   flag = read_special(d, SPECIAL_HAS_CLUSTERS, 32);
    next_operand(d);
    d->in.token++;
    emit_part(d, (struct ir_instruction){.op = OP_COMPARE,
                                         .lane_op = LANE_EQ_32,
                                         .steps = "i",
                                         .dst = {result},
                                         .src = {flag, new_literal(d->l, 1, false)}});
}

bool decode_cluster(struct decoder *d) {
    if (moves_is_explicit(d)) {
        test_explicit(d);
        return true;
    }
    if (is_named(d, "mapa"))
        map_address(d);
    else if (is_named(d, "getctarank"))
        rank_of_address(d);
    else if (is_named(d, "barrier") && claim(d, "cluster"))
        barrier(d);
    else
        return false;
    d->l->program->uses_cluster = true;
    return true;
}
