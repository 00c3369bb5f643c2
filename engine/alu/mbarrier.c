/* A phase ends when no arrivals and no bytes are pending. What PTX leaves undefined is a fault. */
#include "alu/mbarrier.h"

#include "alu/scalar.h"

/* Machine code writes and reads a state's bits itself, so they lie as its target has them. Each
 * count is negated. On sm_90 the lowest bit is spare, and here tells a barrier that all have
 * dropped from none. On sm_80 the lower word is 2^30 less the expected count, and the pending one
 * fills the upper word below the phase. */
enum { EXPECTED_SHIFT = 1, BYTES_SHIFT = 21, BYTES_BITS = 21, PHASE_BIT = 63 };
enum { SM80_BIAS = 1 << 30 };

struct mbarrier {
    int64_t pending, expected, bytes;
    bool is_odd;
};

static bool is_initialised(uint64_t state, unsigned steps) {
    return steps & MBARRIER_OF_SM80 ? SM80_BIAS - (uint32_t)state <= MBARRIER_MOST
                                    : (state & low_bits(BYTES_SHIFT)) != 0;
}

static int64_t negated_field(uint64_t bits, uint64_t mask) {
    return (int64_t)((0 - bits) & mask);
}

static struct mbarrier unpack(uint64_t state, unsigned steps) {
    bool is_odd = state >> PHASE_BIT;
    int64_t sign = (int64_t)bit(BYTES_BITS - 1);
    if (steps & MBARRIER_OF_SM80)
        return (struct mbarrier){negated_field(state >> 32, INT32_MAX), SM80_BIAS - (uint32_t)state,
                                 0, is_odd};
    return (struct mbarrier){
        negated_field(state >> MBARRIER_PENDING_SHIFT, MBARRIER_MOST),
        negated_field(state >> EXPECTED_SHIFT, MBARRIER_MOST),
        (negated_field(state >> BYTES_SHIFT, low_bits(BYTES_BITS)) ^ sign) - sign, is_odd};
}

static uint64_t pack(struct mbarrier b, unsigned steps) {
    uint64_t phase = (uint64_t)b.is_odd << PHASE_BIT;
    if (steps & MBARRIER_OF_SM80)
        return phase | ((uint64_t)-b.pending & INT32_MAX) << 32 |
               (uint64_t)(SM80_BIAS - b.expected);
    return phase | ((uint64_t)-b.pending & MBARRIER_MOST) << MBARRIER_PENDING_SHIFT |
           ((uint64_t)-b.bytes & low_bits(BYTES_BITS)) << BYTES_SHIFT |
           ((uint64_t)-b.expected & MBARRIER_MOST) << EXPECTED_SHIFT | 1;
}

_Static_assert(MBARRIER_MOST == 1048575, "the faults name it");

/* These give a fault, or NULL. */
static const char *arrive(struct mbarrier *b, unsigned steps, int64_t count) {
    if (steps & MBARRIER_EXPECT_BYTES) {
        b->bytes += count;
        count = 1;
    }
    b->bytes -= steps & MBARRIER_DELIVER_BYTES ? count : 0;
    b->expected -= steps & MBARRIER_DROP ? count : 0;
    b->pending -= steps & MBARRIER_ARRIVE ? count : 0;
    b->pending += (steps & MBARRIER_HOLD) != 0;
    if (!b->pending && !b->bytes) {
        if (steps & MBARRIER_MUST_NOT_END)
            return "completes the mbarrier's phase";
        b->is_odd = !b->is_odd;
        b->pending = b->expected;
    }
    if (b->pending < 0 || b->expected < 0)
        return "arrives at an mbarrier more often than it expects";
    if (b->pending > MBARRIER_MOST || b->bytes > MBARRIER_MOST || b->bytes < -MBARRIER_MOST)
        return "takes an mbarrier's count past 1048575";
    return NULL;
}

/* A state's count of 0 has carried into its bytes. */
static const char *initialise(uint64_t *state, uint64_t operand, unsigned steps) {
    int64_t count = (int64_t)operand;
    if (steps & MBARRIER_WHOLE_STATE)
        count = MBARRIER_MOST + 1 - (int64_t)((uint32_t)operand >> EXPECTED_SHIFT);
    *state = pack((struct mbarrier){.pending = count, .expected = count}, steps);
    return count < 1 || count > MBARRIER_MOST
               ? "gives an mbarrier a count out of range; it must be 1 to 1048575"
               : NULL;
}

static const char *update(uint64_t *state, uint64_t *value, unsigned steps) {
    if (!is_initialised(*state, steps))
        return "uses an mbarrier that is not initialised";
    if (steps & MBARRIER_TEST) {
        unsigned phase_bit = steps & MBARRIER_BY_PARITY       ? 0
                             : steps & MBARRIER_BY_UPPER_WORD ? PHASE_BIT - 32
                                                              : PHASE_BIT;
        *value = (*state >> PHASE_BIT ^ *value >> phase_bit) & 1;
        return NULL;
    }
    struct mbarrier b = unpack(*state, steps);
    const char *fault = arrive(&b, steps, (int64_t)*value);
    *value = steps & MBARRIER_HOLD ? *value : *state & ~low_bits(32);
    *state = pack(b, steps);
    return fault;
}

static void perform_lane(struct atomic_operation *atomic, uint64_t lane, uint8_t *place,
                         uint64_t *value, unsigned steps) {
    if (atomic->fault)
        return;
    uint64_t state = steps & MBARRIER_INVALIDATE ? 0 : read_integer(place, sizeof state, false);
    if (!(steps & MBARRIER_INVALIDATE))
        atomic->fault = steps & MBARRIER_INIT ? initialise(&state, *value, steps)
                                              : update(&state, value, steps);
    atomic->faulty_lane = (uint8_t)lane;
    if (atomic->fault || (steps & MBARRIER_TEST))
        return;
    memcpy(place, &state, sizeof state);
    atomic->has_changed_memory = true;
}

void mbarrier_perform(struct atomic_operation *atomic, uint64_t lanes, unsigned steps) {
    EACH_BIT (lane, lanes)
        perform_lane(atomic, lane, atomic->places[lane], &atomic->values[0][lane], steps);
}

void mbarrier_signal(struct atomic_operation *atomic, uint64_t lanes) {
    EACH_BIT (lane, lanes)
        perform_lane(atomic, lane, atomic->places[lane] + atomic->to_barrier[lane],
                     &(uint64_t){(uint64_t)atomic->size * atomic->elements},
                     MBARRIER_DELIVER_BYTES);
}
