/* Barriers in shared memory, and the copies and stores that signal them. */
#include "alu/mbarrier.h"
#include "decode/decoder.h"
#include "exec/cluster.h"

static void make_mbarrier_op(struct ir_instruction *out, unsigned steps) {
    out->op = OP_ATOMIC;
    out->variant.atomic = ATOMIC_MBARRIER;
    out->atomic_form = (uint16_t)steps;
    out->element_size = 8;
    out->elements = 1;
    out->is_signed = false;
}

static void claim_mbarrier(struct decoder *d, unsigned steps) {
    claim_order(d);
    claim_space(d);
    refuse_if(d,
              !claim(d, "b64") || (d->out.space != SPACE_SHARED && d->out.space < SPACE_CLUSTER));
    make_mbarrier_op(&d->out, steps);
}

/* An arrival releases unless it says otherwise. At block scope it orders as bar.sync does. */
static void arrive(struct decoder *d, unsigned steps) {
    if (!has(d, "relaxed"))
        d->out.timing.ordering = has(d, "cluster") ? AFTER_WRITES : AFTER_ATOMICS;
    steps |= claim(d, "expect_tx")    ? MBARRIER_EXPECT_BYTES
             : claim(d, "noComplete") ? MBARRIER_MUST_NOT_END
                                      : 0;
    claim_mbarrier(d, steps);
    d->out.dst[0] = read_destination(d, 64);
    read_memory_address(d);
    d->out.src[1] = steps & MBARRIER_EXPECT_BYTES || operands_left(d) ? read_source(d, TYPE_U32)
                                                                      : immediate(d, 1);
}

/* try_wait may return at any time, so it returns at once, whatever its time limit. */
static void test(struct decoder *d, bool may_have_limit) {
    bool by_parity = claim(d, "parity");
    claim_mbarrier(d, MBARRIER_TEST | (by_parity ? MBARRIER_BY_PARITY : 0));
    d->out.dst[0] = read_destination(d, 1);
    read_memory_address(d);
    d->out.src[1] = read_source(d, by_parity ? TYPE_U32 : TYPE_B64);
    if (may_have_limit && operands_left(d))
        read_source(d, TYPE_U32);
}

static void change(struct decoder *d) {
    static const unsigned steps[] = {MBARRIER_INIT, MBARRIER_INVALIDATE, MBARRIER_EXPECT_BYTES,
                                     MBARRIER_DELIVER_BYTES};
    unsigned index = require(d, "init inval expect_tx complete_tx");
    claim_mbarrier(d, steps[index]);
    read_memory_address(d);
    if (steps[index] != MBARRIER_INVALIDATE)
        d->out.src[1] = read_source(d, TYPE_U32);
}

static void count_pending(struct decoder *d) {
    require(d, "b64");
    struct operand count = read_destination(d, 32), state = read_source(d, TYPE_B64);
    struct operand low = COMPUTE(d, 32, LANE_MOVE_32, "i", state);
    emit_part(d, LANES(LANE_AND_32, "i", count, low, immediate(d, MBARRIER_MOST)));
}

static void mbarrier(struct decoder *d) {
    if (claim(d, "arrive"))
        arrive(d, MBARRIER_ARRIVE);
    else if (claim(d, "arrive_drop"))
        arrive(d, MBARRIER_DROP | MBARRIER_ARRIVE);
    else if (claim(d, "test_wait"))
        test(d, false);
    else if (claim(d, "try_wait"))
        test(d, true);
    else if (claim(d, "pending_count"))
        count_pending(d);
    else
        change(d);
}

static void arrive_after_copies(struct decoder *d) {
    refuse_if(d, !claim(d, "mbarrier") || !claim(d, "async") || !claim(d, "arrive"));
    claim_mbarrier(d, MBARRIER_AFTER_COPIES | MBARRIER_ARRIVE |
                          (claim(d, "noinc") ? 0 : MBARRIER_HOLD));
    read_memory_address(d);
    d->out.src[1] = immediate(d, 1);
}

/* The barrier is in the block that gets the data. With the data's rank in its address, the signal
 * takes the same path and cannot overtake it. */
static struct operand mapped_like(struct decoder *d, struct operand address, struct operand data) {
    uint64_t mask = bit(MAPPED_SHIFT + 1) - bit(RANK_SHIFT);
    if (data.wide)
        data = COMPUTE(d, 32, LANE_MOVE_32, "i", data);
    struct operand rank = COMPUTE(d, 32, LANE_AND_32, "i", data, immediate(d, mask));
    if (address.wide)
        rank = COMPUTE(d, 64, LANE_WIDEN_U32, "i", rank);
    return COMPUTE(d, address.wide ? 64 : 32, address.wide ? LANE_OR_64 : LANE_OR_32, "i", address,
                   rank);
}

/* st.async and red.async: the access, and then its bytes delivered to a barrier. */
static void write_and_signal(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    claim(d, "async");
    claim_order(d);
    claim_space(d);
    enum space space = out->space;
    enum type type = claim_elements(d);
    refuse_if(d, !claim(d, "mbarrier::complete_tx::bytes") || space < SPACE_CLUSTER ||
                     out->element_size < 4 ||
                     (is_named(d, "red") && (type_is_float(type) || out->elements > 1)));
    out->op = OP_ATOMIC;
    out->variant.atomic =
        (uint8_t)(is_named(d, "red") ? ATOMIC_ADD + require(d, REDUCTIONS) : ATOMIC_STORE);
    read_memory_address(d);
    read_elements(d, type, out->src + 1, false);
    emit(d);

    struct operand data = out->src[0];
    memset(out->src + 1, 0, MAX_RESULTS * sizeof *out->src);
    out->src[1] = immediate(d, (uint64_t)out->element_size * out->elements);
    make_mbarrier_op(out, MBARRIER_DELIVER_BYTES);
    out->space = (uint8_t)space;
    read_memory_address(d);
    out->src[0] = mapped_like(d, out->src[0], data);
    out->space = out->space == SPACE_SHARED ? SPACE_CLUSTER : out->space;
}

const struct opcode mbarrier_opcodes[] = {{"mbarrier", NULL, mbarrier},
                                          {"cp", "mbarrier", arrive_after_copies},
                                          {"st red", "async", write_and_signal},
                                          {0}};
