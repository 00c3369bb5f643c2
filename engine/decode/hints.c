/* Instructions that cannot change a result, and that the machine ignores. Each takes an issue slot.
 */
#include "decode/memory.h"

static const char *const priorities[] = {"L2::evict_last", "L2::evict_normal", "L2::evict_first",
                                         "L2::evict_unchanged", NULL};

static void claim_one_of(struct decoder *d, const char *const *suffixes) {
    if (claim_any(d, suffixes) < 0)
        unsupported(d, NULL);
}

static void read_numbers(struct decoder *d) {
    while (!reader_sees(&d->in, ";"))
        read_source(d, TYPE_B32);
}

/* The address need not be valid. */
static void on_line(struct decoder *d) {
    static const char *const levels[] = {"L1", "L2", "L2::evict_last", "L2::evict_normal", NULL};
    claim_space(d);
    claim_one_of(d, levels);
    require_all_claimed(d);
    read_memory_address(d);
    read_numbers(d);
}

/* Every policy is the same one. */
static void create_policy(struct decoder *d) {
    bool has_range = claim(d, "range"), converts = claim(d, "cvt") && claim(d, "L2");
    claim(d, "fractional");
    claim_space(d);
    while (claim_any(d, priorities) >= 0)
        continue;
    if (!claim(d, "b64"))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.dst[0] = read_destination(d, 64);
    if (has_range)
        read_memory_address(d);
    if (converts)
        read_source(d, TYPE_B64);
    read_numbers(d);
    d->out.op = OP_LANES;
    d->out.lane_op = LANE_MOVE_64;
    d->out.steps = "i";
    d->out.src[0] = new_literal(d->l, 0, true);
}

/* A launch starts only once those that it depends on have ended. */
static void control_dependents(struct decoder *d) {
    static const char *const actions[] = {"launch_dependents", "wait", NULL};
    claim_one_of(d, actions);
    require_all_claimed(d);
}

/* Every warp keeps the registers that it started with, and has all that it needs. */
static void set_registers(struct decoder *d) {
    static const char *const actions[] = {"inc", "dec", NULL};
    claim_one_of(d, actions);
    if (!claim(d, "sync") || !claim(d, "aligned") || !claim(d, "u32"))
        unsupported(d, NULL);
    require_all_claimed(d);
    read_source(d, TYPE_U32);
}

static void signal_monitor(struct decoder *d) {
    claim(d, "mask");
    require_all_claimed(d);
    read_source(d, TYPE_U32);
}

bool decode_hint(struct decoder *d) {
    static const struct {
        const char *name;
        void (*decode)(struct decoder *d);
    } opcodes[] = {{"prefetch", on_line},
                   {"prefetchu", on_line},
                   {"discard", on_line},
                   {"applypriority", on_line},
                   {"createpolicy", create_policy},
                   {"griddepcontrol", control_dependents},
                   {"setmaxnreg", set_registers},
                   {"pmevent", signal_monitor}};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++) {
        if (is_named(d, opcodes[i].name)) {
            d->out.op = OP_STEP;
            opcodes[i].decode(d);
            emit(d);
            return true;
        }
    }
    return false;
}
