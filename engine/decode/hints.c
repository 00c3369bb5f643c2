/* Hints: they cannot change a result, and cost only an issue slot. */
#include "decode/decoder.h"

static void read_numbers(struct decoder *d) {
    while (!reader_sees(&d->in, ";"))
        read_source(d, TYPE_B32);
}

/* The address need not be valid. */
static void on_line(struct decoder *d) {
    claim_space(d);
    require(d, "L1 L2 L2::evict_last L2::evict_normal");
    d->out.op = OP_STEP;
    read_memory_address(d);
    read_numbers(d);
}

static void on_range(struct decoder *d) {
    refuse_if(d, !claim(d, "async") || !claim(d, "bulk") || !claim(d, "prefetch"));
    bool has_policy = claim(d, "L2::cache_hint");
    require(d, "L2");
    claim_space(d);
    d->out.op = OP_STEP;
    read_memory_address(d);
    read_source(d, TYPE_U32);
    skip_policy(d, has_policy);
}

/* Every policy is the same one. */
static void create_policy(struct decoder *d) {
    bool has_range = claim(d, "range"), converts = claim(d, "cvt") && claim(d, "L2");
    claim(d, "fractional");
    claim_space(d);
    while (claim(d, "L2::evict_last L2::evict_normal L2::evict_first L2::evict_unchanged"))
        continue;
    require(d, "b64");
    d->out.dst[0] = read_destination(d, 64);
    if (has_range)
        read_memory_address(d);
    if (converts)
        read_source(d, TYPE_B64);
    read_numbers(d);
    set_op(d, OP_LANES, LANE_MOVE_64, "i");
    d->out.src[0] = new_literal(d->l, 0, true);
}

/* A launch starts only once those that it depends on have ended. */
static void control_dependents(struct decoder *d) {
    require(d, "launch_dependents wait");
    d->out.op = OP_STEP;
}

/* Every warp keeps the registers that it started with, and has all that it needs. */
static void set_registers(struct decoder *d) {
    require(d, "inc dec");
    refuse_if(d, !claim(d, "sync") || !claim(d, "aligned") || !claim(d, "u32"));
    read_source(d, TYPE_U32);
    d->out.op = OP_STEP;
}

static void signal_monitor(struct decoder *d) {
    claim(d, "mask");
    read_source(d, TYPE_U32);
    d->out.op = OP_STEP;
}

const struct opcode hints_opcodes[] = {{"prefetch prefetchu discard applypriority", NULL, on_line},
                                       {"cp", "prefetch", on_range},
                                       {"createpolicy", NULL, create_policy},
                                       {"griddepcontrol", NULL, control_dependents},
                                       {"setmaxnreg", NULL, set_registers},
                                       {"pmevent", NULL, signal_monitor},
                                       {0}};
