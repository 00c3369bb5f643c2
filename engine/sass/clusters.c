/* What sm_90 adds for clusters and warp groups. Its other accesses to distributed shared memory are
 * plain generic ones. */
#include "sass/decoder.h"

static void barrier(struct sass_decoder *d) {
    d->l->program->uses_cluster = true;
    d->out.op = OP_CLUSTER_BARRIER;
    d->out.variant.barrier_kind = is_opcode(d, "UCGABAR_ARV") ? BARRIER_ARRIVE : BARRIER_SYNC;
}

/* The address is a pair of registers: the data's, and the barrier's. */
static void write_and_signal(struct sass_decoder *d) {
    enum { U32, S32, B64, B128 };
    struct ir_instruction *out = &d->out;
    bool stores = is_opcode(d, "STAS");
    int type = take_which(d, "U32 S32 64 128");
    out->op = OP_ATOMIC;
    out->variant.atomic =
        (uint8_t)(stores ? ATOMIC_STORE
                         : ATOMIC_ADD + take_one_of(d, "ADD MIN MAX AND OR XOR INC DEC"));
    out->atomic_form = ATOMIC_SIGNALS;
    out->space = SPACE_CLUSTER;
    out->element_size = type >= B64 ? 8 : 4;
    out->elements = type == B128 ? 2 : 1;
    out->is_signed = type == S32;
    const struct argument *address = take_argument(d, ARGUMENT_ADDRESS);
    expect(d, strcmp(address->suffix, "64") == 0 && address->uniform == NO_REGISTER &&
                  !address->value && (stores || type != B128));
    out->src[0] = register_part(d, address, 0, false, false);
    out->src[SIGNALLED] = register_part(d, address, 1, false, false);
    take_registers(d, out->src + 1, out->elements, type >= B64, false);
}

/* Every warp has all the registers that its code names, so asking for more succeeds at once. */
static void set_registers(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    take_one_of(d, "CTAPOOL");
    out->op = OP_STEP;
    if (take_one_of(d, "DEALLOC TRY_ALLOC")) {
        set_lane_op(d, OP_LOGIC, 0, "i");
        out->dst[0] = take_predicate_result(d);
        out->src[0] = out->src[1] = truth(true);
    }
    take_number(d, VECTOR_REGISTERS + 1);
}

const struct sass_opcode sass_clusters[] = {{"UCGABAR_ARV UCGABAR_WAIT", NULL, barrier},
                                            {"STAS REDAS", NULL, write_and_signal},
                                            {"USETMAXREG", NULL, set_registers},
                                            {0}};
