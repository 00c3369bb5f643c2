/* Branches, barriers, and what a warp's lanes do together. */
#include "lower/decoder.h"

static unsigned mask_bits(const struct decoder *d) {
    return d->l->function->warp_size;
}

static enum type mask_type(const struct decoder *d) {
    return mask_bits(d) == 64 ? TYPE_B64 : TYPE_B32;
}

static void branch(struct decoder *d) {
    claim(d, "uni");
    require_all_claimed(d);
    const struct symbol *label = module_find(d->l->module, d->scope, d->in.token->text);
    if (!label || label->kind != SYMBOL_LABEL)
        reader_expected(&d->in, "a label of this kernel");
    d->in.token++;
    d->out.op = OP_BRANCH;
    d->out.target = label->position;
}

static void barrier(struct decoder *d) {
    bool of_warp = claim(d, "warp");
    claim(d, "cta");
    claim(d, "aligned");
    if (!claim(d, "sync"))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.op = of_warp ? OP_SYNC_WARP : OP_BARRIER;
    if (of_warp) {
        d->out.src[MEMBERS] = read_source(d, mask_type(d));
        return;
    }
    d->out.src[0] = read_source(d, TYPE_U32);
    if (reader_sees(&d->in, ","))
        d->out.src[1] = read_source(d, TYPE_U32);
}

/* Claims ".sync", one of `modes`, and the type. */
static enum type claim_collective(struct decoder *d, enum op op, const char *const *modes) {
    int mode = claim_any(d, modes);
    if (mode < 0 || !claim(d, "sync"))
        unsupported(d, NULL);
    enum type type = claim_type(d);
    require_all_claimed(d);
    d->out.op = (uint8_t)op;
    d->out.variant = (uint8_t)mode;
    return type;
}

static void shuffle(struct decoder *d) {
    static const char *const modes[] = {"up", "down", "bfly", "idx", NULL};
    if (claim_collective(d, OP_SHUFFLE, modes) != TYPE_B32)
        unsupported(d, NULL);
    d->out.dst[0] = read_destination(d, 32);
    if (reader_accept(&d->in, "|"))
        d->out.dst[1] = destination(d, 1, false);
    for (unsigned i = 0; i < 3; i++)
        d->out.src[i] = read_source(d, TYPE_B32);
    d->out.src[MEMBERS] = read_source(d, mask_type(d));
}

static void vote(struct decoder *d) {
    static const char *const modes[] = {"all", "any", "uni", "ballot", NULL};
    enum type type = claim_collective(d, OP_VOTE, modes);
    if (type != (d->out.variant == VOTE_BALLOT ? mask_type(d) : TYPE_PRED))
        unsupported(d, NULL);
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, type_bits(type));
    d->out.src[0] = read_predicate(d);
    d->out.src[MEMBERS] = read_source(d, mask_type(d));
}

static void active_mask(struct decoder *d) {
    if (claim_type(d) != mask_type(d))
        unsupported(d, NULL);
    require_all_claimed(d);
    d->out.op = OP_SPECIAL;
    d->out.variant = SPECIAL_ACTIVE;
    d->out.steps = "i";
    d->out.dst[0] = read_destination(d, mask_bits(d));
}

static void leave(struct decoder *d) {
    claim(d, "uni");
    require_all_claimed(d);
    d->out.op = OP_EXIT;
}

bool decode_control(struct decoder *d) {
    static const struct {
        const char *name;
        void (*decode)(struct decoder *d);
    } opcodes[] = {{"bra", branch},      {"ret", leave},    {"exit", leave},
                   {"bar", barrier},     {"barrier", barrier}, {"shfl", shuffle},
                   {"vote", vote},       {"activemask", active_mask}};
    for (size_t i = 0; i < COUNT_OF(opcodes); i++) {
        if (is_named(d, opcodes[i].name)) {
            opcodes[i].decode(d);
            emit(d);
            return true;
        }
    }
    return false;
}
