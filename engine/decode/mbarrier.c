/* Barriers in shared memory, and the copies and stores that signal them. */
#include "decode/decoder.h"
#include "passes/mbarriers.h"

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
    struct operand field =
        COMPUTE(d, 64, LANE_SHR_U64, "i", state, immediate(d, MBARRIER_PENDING_SHIFT));
    struct operand pending =
        COMPUTE(d, 32, LANE_SUB_32, "i", immediate(d, 0), COMPUTE(d, 32, LANE_MOVE_32, "i", field));
    emit_part(d, LANES(LANE_AND_32, "i", count, pending, immediate(d, MBARRIER_MOST)));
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

/* Reads the address of the barrier that d->out signals, and leaves its own as it is. */
static void read_signalled(struct decoder *d, enum space space) {
    struct ir_instruction access = d->out;
    d->out.space = (uint8_t)space;
    read_memory_address(d);
    struct operand address = d->out.src[0];
    if (address.wide)
        address = COMPUTE(d, 32, LANE_MOVE_32, "i", address);
    access.src[SIGNALLED] =
        COMPUTE(d, 32, LANE_ADD_32, "i", address, immediate(d, (uint32_t)d->out.offset));
    d->out = access;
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
    out->atomic_form = ATOMIC_SIGNALS;
    read_signalled(d, space);
}

static void read_shared_side(struct decoder *d) {
    struct ir_instruction copy = d->out;
    d->out.space = SPACE_SHARED;
    read_memory_address(d);
    copy.src[1] = d->out.src[0];
    copy.copy_offset = d->out.offset;
    d->out = copy;
}

void decode_bulk_copy(struct decoder *d) {
    struct ir_instruction *out = &d->out;
    bool stores = claim(d, "bulk_group"), has_policy = claim(d, "L2::cache_hint");
    refuse_if(d, !stores && !claim(d, "mbarrier::complete_tx::bytes"));
    if (!claim(d, "global"))
        unsupported(d, TMA);
    require(d, stores ? "shared::cta" : "shared::cta shared::cluster");
    out->op = OP_COPY;
    out->variant.copy_kind = stores ? COPY_BULK_STORE : COPY_BULK_LOAD;
    out->element_size = 1;
    out->space = SPACE_GLOBAL;
    if (!stores)
        read_shared_side(d);
    read_memory_address(d);
    if (stores)
        read_shared_side(d);
    out->src[2] = read_source(d, TYPE_U32);
    if (!stores)
        read_signalled(d, SPACE_SHARED);
    skip_policy(d, has_policy);
}

const struct opcode mbarrier_opcodes[] = {{"mbarrier", NULL, mbarrier},
                                          {"cp", "mbarrier", arrive_after_copies},
                                          {"st red", "async", write_and_signal},
                                          {0}};
