/* A phase ends when no arrivals and no bytes are pending. What PTX leaves undefined is a fault. */
#include "alu/mbarrier.h"

#include "alu/scalar.h"
#include "exec/atomic.h"

#include <inttypes.h>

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

static uint64_t state_of(const struct deferred *work, uint64_t lane) {
    uint64_t state = read_integer(work->places[lane], sizeof state, false);
    if (!(state >> VALID_BIT & 1))
        exec_fault(work->warp, work->instruction, lane, "uses an mbarrier that is not initialised");
    return state;
}

static void keep(const struct deferred *work, uint64_t lane, struct mbarrier b) {
    if (b.pending < 0 || b.expected < 0)
        exec_fault(work->warp, work->instruction, lane,
                   "arrives at an mbarrier more often than it expects");
    if (b.pending > MBARRIER_MOST || b.bytes > MBARRIER_MOST || b.bytes < -MBARRIER_MOST)
        exec_fault(work->warp, work->instruction, lane, "takes an mbarrier's count past %d",
                   MBARRIER_MOST);
    uint64_t state = pack(b);
    memcpy(work->places[lane], &state, sizeof state);
    work->warp->has_changed_memory = true;
}

static void initialise(const struct deferred *work, uint64_t lane, int64_t count) {
    if (count < 1 || count > MBARRIER_MOST)
        exec_fault(work->warp, work->instruction, lane,
                   "gives an mbarrier a count of %" PRId64 "; it must be 1 to %d", count,
                   MBARRIER_MOST);
    keep(work, lane, (struct mbarrier){.pending = count, .expected = count});
}

static void update(const struct deferred *work, uint64_t lane, int64_t count) {
    const struct instruction *instruction = work->instruction;
    unsigned steps = instruction->atomic_form;
    uint64_t state = state_of(work, lane);
    struct mbarrier b = unpack(state);
    if (steps & MBARRIER_EXPECT_BYTES) {
        b.bytes += count;
        count = 1;
    }
    b.bytes -= steps & MBARRIER_DELIVER_BYTES ? count : 0;
    b.expected -= steps & MBARRIER_DROP ? count : 0;
    b.pending -= steps & MBARRIER_ARRIVE ? count : 0;
    if (!b.pending && !b.bytes) {
        if (steps & MBARRIER_MUST_NOT_END)
            exec_fault(work->warp, instruction, lane, "completes the mbarrier's phase");
        b.is_odd = !b.is_odd;
        b.pending = b.expected;
    }
    keep(work, lane, b);
    if (instruction->dst[0].kind == OPERAND_REGISTER)
        view_set(view_of(work->warp, &instruction->dst[0]), lane, state);
}

static void test(const struct deferred *work, uint64_t lanes) {
    unsigned shift = work->instruction->atomic_form & MBARRIER_BY_PARITY ? 0 : PHASE_BIT;
    uint64_t ended = 0;
    EACH_BIT (lane, lanes)
        ended |= ((state_of(work, lane) >> PHASE_BIT ^ work->operands[0][lane] >> shift) & 1)
                 << lane;
    predicate_set(work->warp, &work->instruction->dst[0], lanes, ended);
}

void mbarrier_perform(struct deferred *work, uint64_t lanes) {
    unsigned steps = work->instruction->atomic_form;
    if (steps & MBARRIER_TEST) {
        test(work, lanes);
        return;
    }
    EACH_BIT (lane, lanes) {
        if (steps & MBARRIER_INIT)
            initialise(work, lane, (int64_t)work->operands[0][lane]);
        else if (steps & MBARRIER_INVALIDATE)
            memset(work->places[lane], 0, sizeof(uint64_t));
        else
            update(work, lane, (int64_t)work->operands[0][lane]);
    }
}

bool mbarrier_issue(struct deferred *work, enum space space, struct access *access) {
    unsigned steps = work->instruction->atomic_form;
    bool waits = steps & MBARRIER_AFTER_COPIES;
    if (space != SPACE_SHARED && (space != SPACE_CLUSTER || waits))
        exec_fault(work->warp, work->instruction, lowest_bit(work->lanes),
                   "names an mbarrier outside %s shared memory", waits ? "its block's" : "any");
    access->updates = access->serialises = !(steps & MBARRIER_TEST);
    EACH_BIT (lane, steps & MBARRIER_HOLD ? work->lanes : 0) {
        struct mbarrier b = unpack(state_of(work, lane));
        b.pending++;
        keep(work, lane, b);
    }
    return waits;
}
