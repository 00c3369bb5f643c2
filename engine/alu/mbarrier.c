/* A phase ends when no arrivals and no bytes are pending. What PTX leaves undefined is a fault. */
#include "alu/mbarrier.h"

#include "alu/scalar.h"

enum { EXPECTED_SHIFT = MBARRIER_COUNT_BITS, BYTES_SHIFT = 2 * MBARRIER_COUNT_BITS };
enum { VALID_BIT = 62, PHASE_BIT = 63 };

struct mbarrier {
    int64_t pending, expected, bytes;
    bool is_odd;
};

static struct mbarrier unpack(uint64_t state) {
    return (struct mbarrier){
        .pending = (int64_t)(state & MBARRIER_MOST),
        .expected = (int64_t)(state >> EXPECTED_SHIFT & MBARRIER_MOST),
        .bytes =
            (int64_t)(state >> BYTES_SHIFT & low_bits(MBARRIER_COUNT_BITS + 1)) - MBARRIER_MOST,
        .is_odd = state >> PHASE_BIT};
}

static uint64_t pack(struct mbarrier b) {
    return (uint64_t)b.pending | (uint64_t)b.expected << EXPECTED_SHIFT |
           (uint64_t)(b.bytes + MBARRIER_MOST) << BYTES_SHIFT | bit(VALID_BIT) |
           (uint64_t)b.is_odd << PHASE_BIT;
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

static const char *perform_lane(struct atomic_operation *atomic, uint64_t lane, unsigned steps) {
    uint64_t *value = &atomic->values[0][lane], changed = 0;
    uint64_t state = read_integer(atomic->places[lane], sizeof state, false);
    if (steps & MBARRIER_INIT) {
        if (*value < 1 || *value > MBARRIER_MOST)
            return "gives an mbarrier a count out of range; it must be 1 to 1048575";
        changed = pack((struct mbarrier){.pending = (int64_t)*value, .expected = (int64_t)*value});
    } else if (!(steps & MBARRIER_INVALIDATE)) {
        if (!(state >> VALID_BIT & 1))
            return "uses an mbarrier that is not initialised";
        if (steps & MBARRIER_TEST) {
            *value =
                (state >> PHASE_BIT ^ *value >> (steps & MBARRIER_BY_PARITY ? 0 : PHASE_BIT)) & 1;
            return NULL;
        }
        struct mbarrier b = unpack(state);
        const char *fault = arrive(&b, steps, (int64_t)*value);
        if (fault)
            return fault;
        changed = pack(b);
        *value = steps & MBARRIER_HOLD ? *value : state;
    }
    memcpy(atomic->places[lane], &changed, sizeof changed);
    atomic->has_changed_memory = true;
    return NULL;
}

void mbarrier_perform(struct atomic_operation *atomic, uint64_t lanes, unsigned steps) {
    EACH_BIT (lane, lanes) {
        if (atomic->fault)
            return;
        atomic->fault = perform_lane(atomic, lane, steps);
        atomic->faulty_lane = (uint8_t)lane;
    }
}
