/* The cluster barrier, and addresses in distributed shared memory. */
#include "exec/cluster.h"
#include "decode/decoder.h"

static void barrier(struct decoder *d) {
    bool arrives = require(d, "wait arrive");
    claim(d, "cluster");
    bool is_relaxed = claim(d, "relaxed");
    claim(d, "release acquire");
    claim(d, "aligned");
    d->l->program->uses_cluster = true;
    d->out.op = OP_CLUSTER_BARRIER;
    d->out.variant.barrier_kind = arrives ? BARRIER_ARRIVE : BARRIER_SYNC;
    d->out.timing.ordering = arrives ? AFTER_WRITES : AFTER_NOTHING;
    d->out.timing.effects = !arrives ? INVALIDATES_L1 : is_relaxed ? 0 : FENCES_GPU;
}

static enum type claim_address_type(struct decoder *d) {
    claim(d, "shared::cluster");
    d->l->program->uses_cluster = true;
    return require(d, "u32 u64") ? TYPE_U64 : TYPE_U32;
}

/* Puts a rank into a shared or generic address, in place of any that it had. */
static void map_address(struct decoder *d) {
    enum type type = claim_address_type(d);
    bool wide = type == TYPE_U64;
    const char *steps = wide ? "ii" : "i";
    struct operand result = read_destination(d, type_bits(type)), address = read_source(d, type);
    struct operand rank = read_source(d, TYPE_U32);
    uint64_t rank_bits = bit(MAPPED_SHIFT) - bit(RANK_SHIFT);
    struct operand base = COMPUTE(d, type_bits(type), lane_op_for(LANE_AND_32, type), steps,
                                  address, new_literal(d->l, ~rank_bits, wide));
    struct operand flagged = COMPUTE(d, type_bits(type), lane_op_for(LANE_OR_32, type), steps, base,
                                     new_literal(d->l, bit(MAPPED_SHIFT), wide));
    emit_part(d, LANES(wide ? LANE_MAD_WIDE_U32 : LANE_MAD_32, "i", result, rank,
                       immediate(d, bit(RANK_SHIFT)), flagged));
}

/* An address that mapa has not made is the block's own. */
static void rank_of_address(struct decoder *d) {
    enum type type = claim_address_type(d);
    struct operand result = read_destination(d, 32), address = read_source(d, type);
    struct operand own = read_special(d, SPECIAL_RANK, 32);
    struct operand low = COMPUTE(d, 32, LANE_MOVE_32, "i", address);
    struct operand flag = COMPUTE(d, 32, LANE_AND_32, "i", low, immediate(d, bit(MAPPED_SHIFT)));
    struct operand rank = COMPUTE(d, 32, LANE_BFE_U32, "i", low, immediate(d, RANK_SHIFT),
                                  immediate(d, MAPPED_SHIFT - RANK_SHIFT));
    struct operand is_own = new_variable(d->l, 1);
    emit_part(d, COMPARE(LANE_EQ_32, "i", is_own, flag, immediate(d, 0)));
    emit_part(d, LANES(LANE_SELECT_32, "i", result, own, rank, is_own));
}

const struct opcode cluster_opcodes[] = {{"mapa", NULL, map_address},
                                         {"getctarank", NULL, rank_of_address},
                                         {"barrier", "cluster", barrier},
                                         {0}};
