/* Barriers in shared memory, and the copies that signal them. On sm_80 only an arrival has an
 * instruction of its own; the code does the rest with plain accesses. */
#include "passes/mbarriers.h"
#include "sass/decoder.h"

static void begin(struct sass_decoder *d, unsigned steps, enum space space) {
    make_mbarrier_op(&d->out, steps | (d->listing->target < 90 ? MBARRIER_OF_SM80 : 0));
    d->out.space = (uint8_t)space;
}

static void initialise(struct sass_decoder *d) {
    take_one_of(d, "EXCH");
    take_one_of(d, "64");
    begin(d, MBARRIER_INIT | MBARRIER_WHOLE_STATE, SPACE_SHARED);
    expect(d, take_result(d, true).index == SINK_REGISTER);
    take_address(d);
    take_registers(d, d->out.src + 1, 1, true, false);
}

static void invalidate(struct sass_decoder *d) {
    take_one_of(d, "CCTL");
    take_one_of(d, "IV");
    begin(d, MBARRIER_INVALIDATE, SPACE_SHARED);
    take_address(d);
}

/* TRYWAIT may return at any time, so it returns at once. */
static void test(struct sass_decoder *d) {
    take_one_of(d, "PHASECHK");
    take_one_of(d, "TRANS64");
    take(d, "TRYWAIT");
    begin(d, MBARRIER_TEST | MBARRIER_BY_UPPER_WORD, SPACE_SHARED);
    d->out.dst[0] = take_predicate_result(d);
    take_address(d);
    take_registers(d, d->out.src + 1, 1, false, false);
}

/* A modifier gives the arrivals and then the bytes: 0, 1, R for the register, or X for that many
 * delivered. With .TMASK the result's lower word names the lanes that shared its upper word, for
 * the code to correct by. Here each lane has its own, so it names none. */
static void arrive(struct sass_decoder *d) {
    enum { A1TR, A1T0, ART0, A0TR, A0T1, A0TX };
    static const unsigned steps_of_form[] = {MBARRIER_ARRIVE | MBARRIER_EXPECT_BYTES,
                                             MBARRIER_ARRIVE,
                                             MBARRIER_ARRIVE,
                                             MBARRIER_EXPECT_BYTES,
                                             MBARRIER_EXPECT_BYTES,
                                             MBARRIER_DELIVER_BYTES};
    struct ir_instruction *out = &d->out;
    int form = take_which(d, "A1T0 ART0 A0TR A0T1 A0TX") + 1;
    unsigned steps = steps_of_form[form];
    take_one_of(d, "ARRIVE");
    take_one_of(d, "TRANS64");
    if (steps & MBARRIER_ARRIVE) {
        steps |= take(d, "OPTOUT") ? MBARRIER_DROP : 0;
        steps |= take(d, "TMASK") ? MBARRIER_MUST_NOT_END : 0;
        out->timing.ordering = AFTER_ATOMICS;
    }
    begin(d, steps, take(d, "RED") ? SPACE_CLUSTER : SPACE_SHARED);
    out->dst[0] = take_result(d, true);
    take_address(d);
    take_registers(d, out->src + 1, 1, false, false);
    if (form == A1T0 || form == A0T1)
        out->src[1] = literal_word(d, 1);
}

static void arrive_by_atomic(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    bool is_generic = is_opcode(d, "ATOM");
    take_one_of(d, "ARRIVE");
    take_one_of(d, "64");
    while (is_generic && take(d, "E STRONG CTA SM"))
        continue;
    begin(d, MBARRIER_ARRIVE, is_generic ? SPACE_GENERIC : SPACE_SHARED);
    if (is_generic)
        out->dst[MAX_RESULTS - 1] = take_predicate_result(d);
    out->dst[0] = take_result(d, true);
    take_address(d);
    out->src[1] = literal_word(d, 1);
}

static void signal_after_copies(struct sass_decoder *d) {
    take_one_of(d, "LDGSTSBAR");
    take_one_of(d, "64");
    bool delivers = take_which(d, "ARVCNT TRANSCNT") == 1;
    begin(d, MBARRIER_AFTER_COPIES | (delivers ? MBARRIER_DELIVER_BYTES : MBARRIER_ARRIVE),
          SPACE_SHARED);
    take_address(d);
    d->out.src[1] = literal_word(d, 1);
}

static struct argument take_uniform_address(struct sass_decoder *d) {
    const struct argument *address = take_argument(d, ARGUMENT_ADDRESS);
    expect(d, address->number == NO_REGISTER && !address->value && !*address->suffix);
    return (struct argument){.number = address->uniform, .is_uniform = true};
}

/* The barrier's address follows the target's. The length is in units of 16 bytes. */
static void copy_in_bulk(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    bool stores = take_one_of(d, "S G");
    if (take_one_of(d, "G S") != stores || take(d, "MULTICAST"))
        refuse_line(d, "TMA");
    struct argument target = take_uniform_address(d), source = take_uniform_address(d);
    out->op = OP_COPY;
    out->variant.copy_kind = stores ? COPY_BULK_STORE : COPY_BULK_LOAD;
    out->space = SPACE_GLOBAL;
    out->element_size = ROW_BYTES;
    out->src[0] = register_part(d, stores ? &target : &source, 0, true, false);
    out->src[1] = register_part(d, stores ? &source : &target, 0, false, false);
    if (!stores)
        out->src[SIGNALLED] = register_part(d, &target, 1, false, false);
    take_registers(d, out->src + 2, 1, false, false);
    if (next_is(d, ARGUMENT_ADDRESS)) /* a cache policy */
        take_argument(d, ARGUMENT_ADDRESS);
}

static void prefetch_in_bulk(struct sass_decoder *d) {
    take_one_of(d, "L2");
    take_uniform_address(d);
    take_argument(d, ARGUMENT_REGISTER);
    if (next_is(d, ARGUMENT_ADDRESS))
        take_argument(d, ARGUMENT_ADDRESS);
    d->out.op = OP_STEP;
}

/* Copies see the same memory as all else. */
static void fence_proxy(struct sass_decoder *d) {
    take_one_of(d, "VIEW");
    take_one_of(d, "ASYNC");
    take(d, "S G");
    d->out.op = OP_STEP;
}

const struct sass_opcode sass_mbarriers[] = {{"SYNCS", "EXCH", initialise},
                                             {"SYNCS", "CCTL", invalidate},
                                             {"SYNCS", "PHASECHK", test},
                                             {"SYNCS", "ARRIVE", arrive},
                                             {"ATOM ATOMS", "ARRIVE", arrive_by_atomic},
                                             {"ARRIVES", NULL, signal_after_copies},
                                             {"UBLKCP", NULL, copy_in_bulk},
                                             {"UBLKPF", NULL, prefetch_in_bulk},
                                             {"FENCE", NULL, fence_proxy},
                                             {0}};
