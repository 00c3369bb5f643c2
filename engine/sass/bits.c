/* Logic, shifts and fields. */
#include "alu/machine.h"
#include "sass/decoder.h"

/* Most tables are of two sources, and their own lane ops are faster. */
static void simplify_table(struct sass_decoder *d, unsigned table) {
    if (table == (ROWS_A & ROWS_B))
        d->out.lane_op = LANE_AND_32;
    if (table == (ROWS_A | ROWS_B))
        d->out.lane_op = LANE_OR_32;
    if (table == (ROWS_A ^ ROWS_B))
        d->out.lane_op = LANE_XOR_32;
}

static void look_up(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    take_one_of(d, "LUT");
    if (next_is(d, ARGUMENT_PREDICATE))
        out->dst[1] = take_predicate_result(d);
    take_words(d, 3);
    unsigned table = take_number(d, UINT8_MAX);
    set_lane_op(d, out->dst[1].kind == OPERAND_NONE ? OP_LANES : OP_TEST, LANE_LOOKUP_3, "i");
    simplify_table(d, table);
    out->src[3] = literal_word(d, table);
    out->src[CARRIES] = take_predicate(d);
    out->variant.logic = take(d, "PAND") ? LOGIC_AND : LOGIC_OR;
}

/* Rotations and shifts of one word, which ptxas writes as shifts of a pair. */
static void simplify_shift(struct sass_decoder *d, unsigned form) {
    struct operand *src = d->out.src;
    if (form == SHIFT_LEFT) {
        d->out.lane_op = LANE_SHL_32;
    } else if ((form & ~(unsigned)SHIFT_SIGNED) == SHIFT_GIVES_HIGH) {
        d->out.lane_op = form & SHIFT_SIGNED ? LANE_SHR_S32 : LANE_SHR_U32;
        src[0] = src[2];
        src[2] = (struct operand){0};
    } else if (form == SHIFT_WRAPS || form == (SHIFT_WRAPS | SHIFT_LEFT | SHIFT_GIVES_HIGH)) {
        struct operand count = src[1];
        d->out.lane_op = form & SHIFT_LEFT ? LANE_FUNNEL_LEFT_WRAP : LANE_FUNNEL_RIGHT_WRAP;
        src[1] = src[2];
        src[2] = count;
    }
}

static void shift(struct sass_decoder *d) {
    unsigned form = take_one_of(d, "R L") ? SHIFT_LEFT : 0,
             type = take_one_of(d, "U32 S32 U64 S64");
    form |= (type & 1 && !form ? SHIFT_SIGNED : 0) | (type & 2 ? SHIFT_WIDE : 0);
    form |= (take(d, "W") ? SHIFT_WRAPS : 0) | (take(d, "HI") ? SHIFT_GIVES_HIGH : 0);
    set_lane_op(d, OP_LANES, LANE_SHIFT_PAIR, "i");
    take_words(d, 3);
    d->out.src[3] = literal_word(d, form);
    simplify_shift(d, form);
}

static void permute(struct sass_decoder *d) {
    struct operand *src = d->out.src;
    int mode = take_which(d, "F4E B4E RC8 ECL ECR RC16");
    set_lane_op(d, OP_LANES, mode < 0 ? LANE_PERMUTE : LANE_PERMUTE_IN_MODE, "i");
    d->out.dst[0] = take_result(d, false);
    src[0] = take_value(d, VALUE_I32);
    src[2] = take_value(d, VALUE_I32);
    src[1] = take_value(d, VALUE_I32);
    src[3] = literal_word(d, (uint32_t)mode);
}

static void make_mask(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, take(d, "W") ? LANE_MASK_WRAP : LANE_MASK_CLAMP, "i");
    take_words(d, 2);
}

static void extend(struct sass_decoder *d) {
    unsigned op = take(d, "U32") ? LANE_EXTEND_WRAP_U32 : LANE_EXTEND_WRAP_S32;
    set_lane_op(d, OP_LANES, op + !take(d, "W"), "i");
    take_words(d, 2);
}

static void find_leading_one(struct sass_decoder *d) {
    unsigned op = take(d, "SH") ? LANE_BFIND_SHIFT_U32 : LANE_BFIND_U32;
    set_lane_op(d, OP_LANES, op + !take(d, "U32"), "s");
    take_words(d, 1);
}

static void count_or_reverse(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, is_opcode(d, "POPC UPOPC") ? LANE_POPC_32 : LANE_BREV_32, "s");
    take_words(d, 1);
}

const struct sass_opcode sass_bits[] = {{"LOP3 ULOP3", NULL, look_up},
                                        {"SHF USHF", NULL, shift},
                                        {"PRMT UPRMT", NULL, permute},
                                        {"BMSK UBMSK", NULL, make_mask},
                                        {"SGXT USGXT", NULL, extend},
                                        {"FLO UFLO", NULL, find_leading_one},
                                        {"POPC UPOPC BREV UBREV", NULL, count_or_reverse},
                                        {0}};
