/* Barriers in shared memory, and the copies and stores that report to them. */
#include "alu/mbarrier.h"
#include "decode/memory.h"
#include "exec/cluster.h"

static void work_on_mbarrier(struct ir_instruction *out, unsigned steps) {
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
    if (!claim(d, "b64") || (d->out.space != SPACE_SHARED && d->out.space < SPACE_CLUSTER))
        unsupported(d, NULL);
    require_all_claimed(d);
    work_on_mbarrier(&d->out, steps);
}

/* An arrival releases unless it says otherwise. Within a block that is as for any barrier. */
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
                                                                      : new_literal(d->l, 1, false);
}

/* try_wait may return at any time, so it does at once, whatever its limit. */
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
    static const char *const names[] = {"init", "inval", "expect_tx", "complete_tx", NULL};
    static const unsigned steps[] = {MBARRIER_INIT, MBARRIER_INVALIDATE, MBARRIER_EXPECT_BYTES,
                                     MBARRIER_DELIVER_BYTES};
    int index = claim_any(d, names);
    if (index < 0)
        unsupported(d, NULL);
    claim_mbarrier(d, steps[index]);
    read_memory_address(d);
    if (steps[index] != MBARRIER_INVALIDATE)
        d->out.src[1] = read_source(d, TYPE_U32);
}

static void count_pending(struct decoder *d) {
    if (!claim(d, "b64"))
        unsupported(d, NULL);
    require_all_claimed(d);
    struct operand count = read_destination(d, 32), state = read_source(d, TYPE_B64);
    struct operand low = new_variable(d->l, 32);
    emit_part(d, LANES(LANE_MOVE_32, "i", low, state));
    emit_part(d, LANES(LANE_AND_32, "i", count, low, new_literal(d->l, MBARRIER_MOST, false)));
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
    else
        change(d);
    emit(d);
}

static void arrive_after_copies(struct decoder *d) {
    if (!claim(d, "async") || !claim(d, "arrive"))
        unsupported(d, NULL);
    claim_mbarrier(d, MBARRIER_AFTER_COPIES | MBARRIER_ARRIVE |
                          (claim(d, "noinc") ? 0 : MBARRIER_HOLD));
    read_memory_address(d);
    d->out.src[1] = new_literal(d->l, 1, false);
    emit(d);
}

/* The barrier is in the block that gets the data. With the data's rank in its address, the report
 * takes the same way and cannot overtake. */
static struct operand mapped_like(struct decoder *d, struct operand address, struct operand data) {
    struct operand rank = new_variable(d->l, 32),
                   mapped = new_variable(d->l, address.wide ? 64 : 32);
    uint64_t mask = bit(MAPPED_SHIFT + 1) - bit(RANK_SHIFT);
    if (data.wide) {
        struct operand low = new_variable(d->l, 32);
        emit_part(d, LANES(LANE_MOVE_32, "i", low, data));
        data = low;
    }
    emit_part(d, LANES(LANE_AND_32, "i", rank, data, new_literal(d->l, mask, false)));
    if (address.wide) {
        struct operand narrow = rank;
        rank = new_variable(d->l, 64);
        emit_part(d, LANES(LANE_WIDEN_U32, "i", rank, narrow));
    }
    emit_part(d, LANES(address.wide ? LANE_OR_64 : LANE_OR_32, "i", mapped, address, rank));
    return mapped;
}

/* st.async and red.async: the access, and then its bytes delivered to a barrier. */
static void write_and_report(struct decoder *d) {
    static const char *const names[] = {"add", "min", "max", "and", "or",
                                        "xor", "inc", "dec", NULL};
    struct ir_instruction *out = &d->out;
    int operation = is_named(d, "red") ? claim_any(d, names) : 0;
    claim_order(d);
    claim_space(d);
    enum space space = out->space;
    enum type type = claim_elements(d);
    if (operation < 0 || !claim(d, "mbarrier::complete_tx::bytes") || space < SPACE_CLUSTER ||
        out->element_size < 4 || (is_named(d, "red") && (type_is_float(type) || out->elements > 1)))
        unsupported(d, NULL);
    require_all_claimed(d);
    out->op = OP_ATOMIC;
    out->variant.atomic = (uint8_t)(is_named(d, "red") ? ATOMIC_ADD + operation : ATOMIC_STORE);
    read_memory_address(d);
    read_elements(d, type, out->src + 1, false);
    emit(d);

    struct operand data = out->src[0];
    memset(out->src + 1, 0, MAX_RESULTS * sizeof *out->src);
    out->src[1] = new_literal(d->l, (uint64_t)out->element_size * out->elements, false);
    work_on_mbarrier(out, MBARRIER_DELIVER_BYTES);
    out->space = (uint8_t)space;
    read_memory_address(d);
    out->src[0] = mapped_like(d, out->src[0], data);
    out->space = out->space == SPACE_SHARED ? SPACE_CLUSTER : out->space;
    emit(d);
}

bool decode_mbarrier(struct decoder *d) {
    if (is_named(d, "mbarrier"))
        (claim(d, "pending_count") ? count_pending : mbarrier)(d);
    else if (is_named(d, "cp") && claim(d, "mbarrier"))
        arrive_after_copies(d);
    else if ((is_named(d, "st") || is_named(d, "red")) && claim(d, "async"))
        write_and_report(d);
    else
        return false;
    return true;
}
