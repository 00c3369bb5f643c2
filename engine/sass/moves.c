/* Moves and selections, also from special registers and constant banks. */
#include "sass/decoder.h"

enum { ALL_BYTES = 0xF };

static void move_value(struct sass_decoder *d, struct operand value) {
    set_lane_op(d, OP_LANES, value.wide ? LANE_MOVE_64 : LANE_MOVE_32, "i");
    d->out.src[0] = value;
}

static void move(struct sass_decoder *d) {
    d->out.dst[0] = take_result(d, false);
    move_value(d, take_value(d, VALUE_I32));
    expect(d, next_is(d, ARGUMENT_NONE) || take_number(d, ALL_BYTES) == ALL_BYTES);
}

static void select_word(struct sass_decoder *d) {
    set_lane_op(d, OP_LANES, LANE_SELECT_32, "i");
    take_words(d, 2);
    d->out.src[2] = take_predicate(d);
}

static int special_named(const char *name) {
    static const struct {
        const char *names; /* of special registers that follow each other */
        enum special first;
    } rows[] = {
        {"SR_TID.X SR_TID.Y SR_TID.Z SR_CTAID.X SR_CTAID.Y SR_CTAID.Z SR_LANEID", SPECIAL_THREAD},
        {"SR_VIRTUALSMID SR_CLOCKLO SR_CLOCKHI SR_GLOBALTIMERLO SR_GLOBALTIMERHI", SPECIAL_SM},
        {"SR_LTMASK SR_LEMASK SR_GTMASK SR_GEMASK SR_EQMASK", SPECIAL_LANES_BELOW},
        {"SR_SMEMSZ SR_VIRTID SR_VIRTCFG SR_CgaCtaId", SPECIAL_ALLOCATED_SHARED}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (index_in(rows[i].names, name) >= 0)
            return (int)rows[i].first + index_in(rows[i].names, name);
    return -1;
}

static void read_special_register(struct sass_decoder *d) {
    bool wide = is_opcode(d, "CS2R") && !take(d, "32");
    d->out.dst[0] = take_result(d, wide);
    const char *name = take_argument(d, ARGUMENT_NAME)->text;
    int special = special_named(name);
    if (special < 0) {
        bool is_window = strcmp(name, "SR_SWINHI") == 0;
        expect(d,
               is_window || index_in("SRZ SR_LMEMHIOFF", name) >= 0 || starts_with(name, "SR_PM"));
        move_value(d, new_literal(d->l, is_window ? SHARED_WINDOW >> 32 : 0, wide));
        return;
    }
    expect(d, !wide || special == SPECIAL_CLOCK || special == SPECIAL_TIME);
    set_lane_op(d, OP_SPECIAL, 0, "i");
    d->out.variant.special = (uint8_t)special;
    d->l->program->uses_reserved_shared |= special == SPECIAL_ALLOCATED_SHARED;
}

/* Hardware reads 0 outside a bank and aligns the address, so ptxas loads before it knows that an
 * index is good. */
static void load_indexed(struct sass_decoder *d, const struct argument *address) {
    struct ir_instruction *out = &d->out;
    const struct bank *bank = place_bank(d, address->bank);
    bool is_uniform = address->number == NO_REGISTER;
    expect(d, is_uniform || address->uniform == NO_REGISTER);
    struct argument index = {.number = is_uniform ? address->uniform : address->number,
                             .is_uniform = is_uniform};
    set_lane_op(d, OP_LOAD, LANE_OFFSET_IN_BANK, NULL);
    out->space = SPACE_CONSTANT;
    out->offset = (int32_t)(CONSTANT_WINDOW + bank->start);
    out->src[0] = register_part(d, &index, 0, false, false);
    out->src[INDEX] = literal_word(d, (uint32_t)address->value);
    out->src[INDEX + 1] = literal_word(d, bank->size);
    out->src[INDEX + 2] = literal_word(d, 0 - (uint32_t)(out->element_size * out->elements));
}

static void load_constant(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    const struct argument *address = &d->line->arguments[1];
    unsigned words = take_width(d);
    bool is_indexed = address->number != NO_REGISTER || address->uniform != NO_REGISTER;
    expect(d, words <= 2 && !*address->suffix && !address->is_negated);
    take_registers(d, out->dst, is_indexed ? words : 1, !is_indexed && words == 2, true);
    take_argument(d, ARGUMENT_CONSTANT);
    if (is_indexed)
        load_indexed(d, address);
    else
        move_value(d, constant_at(d, address->bank, address->value, words * out->element_size,
                                  out->is_signed));
}

/* Without a label, the instruction's own address. */
static void load_program_counter(struct sass_decoder *d) {
    struct reference place = {.addend = d->section->address + d->address};
    d->out.dst[0] = take_result(d, true);
    if (next_is(d, ARGUMENT_SYMBOL))
        expect(d, read_reference(d->listing, take_argument(d, ARGUMENT_SYMBOL)->text, &place));
    move_value(d, address_constant(d, place, 0, true));
}

static struct operand take_rpc(struct sass_decoder *d) {
    int word = index_in("Rpc.LO Rpc.HI", take_argument(d, ARGUMENT_NAME)->text);
    expect(d, word >= 0);
    return (struct operand){FIRST_RPC + (uint32_t)word, OPERAND_REGISTER, AS_IS, false};
}

static void move_rpc(struct sass_decoder *d) {
    take_one_of(d, "32");
    d->out.dst[0] = next_is(d, ARGUMENT_NAME) ? take_rpc(d) : take_result(d, false);
    move_value(d, next_is(d, ARGUMENT_NAME) ? take_rpc(d) : take_value(d, VALUE_I32));
}

const struct sass_opcode sass_moves[] = {{"RPCMOV", NULL, move_rpc},
                                         {"MOV UMOV", NULL, move},
                                         {"SEL USEL", NULL, select_word},
                                         {"S2R S2UR CS2R", NULL, read_special_register},
                                         {"LDC ULDC", NULL, load_constant},
                                         {"LEPC ULEPC", NULL, load_program_counter},
                                         {0}};
