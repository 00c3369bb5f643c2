/* Atomics and volatile accesses. In shared memory they take effect at issue; in global memory
 * the timing model says when, so that it decides who wins a race. */
#include "exec/atomic.h"

#include "alu/half.h"
#include "alu/scalar.h"
#include "alu/store_order.h"

/* Shared memory's adder is the SM's own. L2's leaves a signalling NaN as it is. */
static uint64_t add_doubles(double old, double b, bool is_shared) {
    double sum = old + b;
    if (sum == sum)
        return f64_bits(sum);
    return is_shared ? first_nan(old, b, 0) | F64_QUIET : first_nan(b, old, 0);
}

/* PTX flushes subnormals in a single-precision add on global memory only. */
static uint64_t add_floats(uint64_t a, uint64_t b, unsigned size, bool is_shared) {
    if (size == 8)
        return add_doubles(f64_from_bits(a), f64_from_bits(b), is_shared);
    if (is_shared)
        return f32_result(f32_from_bits((uint32_t)a) + f32_from_bits((uint32_t)b));
    float sum = f32_from_bits(f32_flushed((uint32_t)a)) + f32_from_bits(f32_flushed((uint32_t)b));
    return f32_flushed(f32_result(sum));
}

static ALWAYS_INLINE uint64_t combine(const struct instruction *instruction, uint64_t old,
                                      uint64_t b, unsigned size, bool is_shared) {
    old = read_integer(&old, size, instruction->is_signed);
    b = read_integer(&b, size, instruction->is_signed);
    bool is_less = instruction->is_signed ? (int64_t)b < (int64_t)old : b < old;
    switch (instruction->variant.atomic) {
    case ATOMIC_STORE:
    case ATOMIC_EXCHANGE: return b;
    case ATOMIC_ADD: return old + b;
    case ATOMIC_ADD_FLOAT: return add_floats(old, b, size, is_shared);
    case ATOMIC_HALF:
        return half_arithmetic((uint32_t)old, (uint32_t)b, 0, instruction->atomic_form);
    case ATOMIC_MIN: return is_less ? b : old;
    case ATOMIC_MAX: return is_less ? old : b;
    case ATOMIC_AND: return old & b;
    case ATOMIC_OR: return old | b;
    case ATOMIC_XOR: return old ^ b;
    case ATOMIC_INCREMENT: return old >= b ? 0 : old + 1;
    case ATOMIC_DECREMENT: return old == 0 || old > b ? b : old - 1;
    default: return old;
    }
}

uint64_t atomic_combine(const struct instruction *instruction, uint64_t old, uint64_t b) {
    return combine(instruction, old, b, instruction->element_size, false);
}

/* The operands of a compare-and-swap are what it expects, and then what it writes. */
static ALWAYS_INLINE bool finds_expected(const struct deferred *work, uint64_t lane, unsigned size,
                                         unsigned elements) {
    for (size_t i = 0; i < elements; i++)
        if ((read_integer(work->places[lane] + i * size, size, false) ^ work->operands[i][lane]) &
            low_bits(8 * size))
            return false;
    return true;
}

/* A lane's whole vector is done in one go, so no one sees part of it. */
static ALWAYS_INLINE void perform_sized(struct deferred *work, uint64_t lanes, bool is_shared,
                                        unsigned size, unsigned elements) {
    const struct instruction *instruction = work->instruction;
    struct store_order order = instruction->variant.atomic == ATOMIC_STORE
                                   ? store_order_of(lanes, (size_t)size * elements)
                                   : rising_order(lanes);
    EACH_BIT (key, order.keys) {
        uint64_t lane = key ^ order.flip;
        bool swaps = instruction->variant.atomic == ATOMIC_COMPARE_SWAP &&
                     finds_expected(work, lane, size, elements);
        for (size_t i = 0; i < elements; i++) {
            uint8_t *place = work->places[lane] + i * size;
            uint64_t old = read_integer(place, size, instruction->is_signed);
            uint64_t value =
                swaps ? work->operands[elements + i][lane]
                      : combine(instruction, old, work->operands[i][lane], size, is_shared);
            if (value != old) { /* constant memory is only ever read */
                memcpy(place, &value, size);
                work->warp->has_changed_memory = true;
            }
            if (instruction->dst[i].kind == OPERAND_REGISTER)
                view_set(view_of(work->warp, &instruction->dst[i]), lane, old);
        }
    }
}

static void perform(struct deferred *work, uint64_t lanes, bool is_shared) {
    const struct instruction *instruction = work->instruction;
    if (instruction->variant.atomic == ATOMIC_MBARRIER)
        mbarrier_perform(work, lanes);
    else if (instruction->element_size == 4 && instruction->elements == 1)
        perform_sized(work, lanes, is_shared, 4, 1);
    else
        perform_sized(work, lanes, is_shared, instruction->element_size, instruction->elements);
}

void deferred_perform(struct deferred *deferred, uint64_t lanes) {
    deferred->warp->deferred_lanes -= count_bits(lanes);
    perform(deferred, lanes, false);
}

static void take_operands(struct deferred *work) {
    for (unsigned i = 0; i < MAX_RESULTS && work->instruction->src[1 + i].kind != OPERAND_NONE;
         i++) {
        struct view values = view_of(work->warp, &work->instruction->src[1 + i]);
        EACH_BIT (lane, work->lanes)
            work->operands[i][lane] = view_get(values, lane);
    }
}

void exec_atomic(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                 struct instruction_record *issued) {
    struct access *access = &issued->access;
    struct deferred *work = issued->deferred;
    struct places places;
    work->lanes = locate_or_replay(warp, instruction, enabled, issued, &places);
    work->warp = warp;
    work->instruction = instruction;
    spell_out(access, &places);
    EACH_BIT (lane, work->lanes)
        work->places[lane] = places.of_lane[lane];
    take_operands(work);

    access->updates = instruction->variant.atomic != ATOMIC_LOAD;
    access->serialises = instruction->variant.atomic > ATOMIC_STORE;
    access->kind = leaves_sm(places.space)
                       ? ACCESS_ATOMIC
                       : access_kind_of(places.space, instruction->variant.atomic != ATOMIC_STORE);
    if (instruction->variant.atomic == ATOMIC_MBARRIER &&
        mbarrier_issue(work, places.space, access))
        issued->events |= DID_PROMISE;
    else if (access->kind != ACCESS_ATOMIC)
        perform(work, work->lanes, true);
    if (access->kind == ACCESS_ATOMIC || (issued->events & DID_PROMISE))
        warp->deferred_lanes += count_bits(work->lanes);
}
