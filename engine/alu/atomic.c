#include "alu/atomic.h"

#include "alu/half.h"
#include "alu/mbarrier.h"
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

uint64_t atomic_combine(enum atomic op, unsigned size, bool is_signed, uint64_t old, uint64_t b) {
    old = is_signed ? sign_extended(old, size) : old & low_bits(8 * size);
    b = is_signed ? sign_extended(b, size) : b & low_bits(8 * size);
    bool is_less = is_signed ? (int64_t)b < (int64_t)old : b < old;
    switch (op) {
    case ATOMIC_STORE:
    case ATOMIC_EXCHANGE: return b;
    case ATOMIC_ADD: return old + b;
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

static ALWAYS_INLINE uint64_t combine(const struct atomic_operation *atomic, uint64_t old,
                                      uint64_t b, unsigned size, bool is_shared) {
    if (atomic->op == ATOMIC_ADD_FLOAT)
        return add_floats(old, b, size, is_shared);
    if (atomic->op == ATOMIC_HALF)
        return half_arithmetic((uint32_t)old, (uint32_t)(b & low_bits(8 * size)), 0, atomic->form);
    return atomic_combine(atomic->op, size, atomic->is_signed, old, b);
}

static ALWAYS_INLINE bool finds_expected(const struct atomic_operation *atomic, uint64_t lane,
                                         unsigned size, unsigned elements) {
    for (size_t i = 0; i < elements; i++)
        if ((read_integer(atomic->places[lane] + i * size, size, false) ^ atomic->values[i][lane]) &
            low_bits(8 * size))
            return false;
    return true;
}

/* A lane's whole vector is done in one go, so no one sees part of it. */
static ALWAYS_INLINE void perform_sized(struct atomic_operation *atomic, uint64_t lanes,
                                        bool is_shared, unsigned size, unsigned elements) {
    struct store_order order = atomic->op == ATOMIC_STORE
                                   ? store_order_of(lanes, (size_t)size * elements)
                                   : rising_order(lanes);
    EACH_BIT (key, order.keys) {
        uint64_t lane = key ^ order.flip;
        bool swaps =
            atomic->op == ATOMIC_COMPARE_SWAP && finds_expected(atomic, lane, size, elements);
        for (size_t i = 0; i < elements; i++) {
            uint8_t *place = atomic->places[lane] + i * size;
            uint64_t old = read_integer(place, size, atomic->is_signed);
            uint64_t value = swaps ? atomic->values[elements + i][lane]
                             : atomic->op == ATOMIC_LOAD
                                 ? old
                                 : combine(atomic, old, atomic->values[i][lane], size, is_shared);
            if (value != old) { /* constant memory is only ever read */
                memcpy(place, &value, size);
                atomic->has_changed_memory = true;
            }
            atomic->values[i][lane] = old;
        }
    }
}

static void try_to_swap(struct atomic_operation *atomic, uint64_t lanes) {
    enum { BANKS = 32 };
    uint64_t busy = 0, pass = 0;
    EACH_BIT (lane, lanes) {
        if (lane * atomic->size / 4 / BANKS != pass) /* wide lanes go half a warp at a time */
            busy = 0;
        pass = lane * atomic->size / 4 / BANKS;
        uint64_t bank = bit((uintptr_t)atomic->places[lane] / 4 % BANKS);
        bool swaps = !(busy & bank) && finds_expected(atomic, lane, atomic->size, 1);
        busy |= bank;
        if (swaps)
            perform_sized(atomic, bit((unsigned)lane), true, atomic->size, 1);
        atomic->values[0][lane] = swaps;
    }
}

void atomic_perform(struct atomic_operation *atomic, uint64_t lanes, bool is_shared) {
    if (atomic->op == ATOMIC_MBARRIER)
        mbarrier_perform(atomic, lanes, atomic->form & ~(unsigned)MBARRIER_HOLD);
    else if (atomic->op == ATOMIC_COMPARE_SWAP && atomic->form == ATOMIC_REPORTS_SUCCESS)
        try_to_swap(atomic, lanes);
    else if (atomic->size == 4 && atomic->elements == 1)
        perform_sized(atomic, lanes, is_shared, 4, 1);
    else
        perform_sized(atomic, lanes, is_shared, atomic->size, atomic->elements);
    if (atomic->form & ATOMIC_SIGNALS)
        mbarrier_signal(atomic, lanes);
}

void atomic_copy(struct atomic_operation *to, const struct atomic_operation *from) {
    memcpy(to, from,
           offsetof(struct atomic_operation, values) + from->value_count * sizeof *from->values);
    if (from->form & ATOMIC_SIGNALS)
        memcpy(to->to_barrier, from->to_barrier, sizeof to->to_barrier);
}
