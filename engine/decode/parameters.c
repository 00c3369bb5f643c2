/* Loads and stores of parameters. A kernel's are operands, as in hardware, and a function's or a
 * call's are registers. Either is copied to memory only if the code takes its address. */
#include "decode/decoder.h"

enum { MAX_ARGUMENT = 16384 };

void check_argument(struct decoder *d, const struct symbol *symbol) {
    if (symbol->size > MAX_ARGUMENT)
        unsupported(d, "an argument of over 16 KiB");
    count_work(d->l, words_of(symbol) * sizeof(struct operand));
}

struct operand *argument_words(struct decoder *d, const struct symbol *symbol) {
    struct operand *words = map_get(&d->registers, symbol->scope, symbol->name);
    if (!words) {
        check_argument(d, symbol);
        words = NEW(d->l->scratch, struct operand, words_of(symbol) + 1);
        map_put(&d->registers, d->l->scratch, symbol->scope, symbol->name, words);
    }
    return words;
}

static struct operand word_at(struct decoder *d, struct operand *words, uint32_t index) {
    if (words[index].kind == OPERAND_NONE)
        words[index] = new_variable(d->l, 32);
    return words[index];
}

struct operand argument_word(struct decoder *d, const struct symbol *symbol, uint32_t index) {
    return word_at(d, argument_words(d, symbol), index);
}

void place_addressed_formals(struct decoder *d) {
    const struct function *function = function_of(d->routine);
    const struct symbols *formals =
        function->parameters.count ? &function->parameters : &function->results;
    for (uint32_t i = 0; formals->count && i < function->statements.count; i++) {
        const struct statement *statement = &function->statements.items[i];
        if (has_opcode(statement, "ld.param") || has_opcode(statement, "st.param") ||
            has_opcode(statement, "call"))
            continue;
        for (struct reader in = {.token = statement->start}; !reader_sees(&in, ";"); in.token++) {
            const struct symbol *symbol =
                map_get(&d->module->symbols, formals->items[0]->scope, in.token->text);
            if (symbol && symbol->kind == SYMBOL_ARGUMENT)
                place_variable(d, symbol);
        }
    }
}

/* This move usually folds away. */
static void load_from_kernel(struct decoder *d, struct operand result, uint64_t offset) {
    struct constant argument = {CONSTANT_ARGUMENT, offset, d->out.element_size, d->out.is_signed};
    emit_part(d, move_of(result, new_constant(d->l, argument, result.wide)));
}

static void load_from_words(struct decoder *d, struct operand result, struct operand *words,
                            uint32_t offset) {
    struct operand word = word_at(d, words, offset / 4);
    bool is_signed = d->out.is_signed;
    if (d->out.element_size == 8) {
        emit_part(d, LANES(LANE_PACK_64, "i", result, word, word_at(d, words, offset / 4 + 1)));
        return;
    }
    if (d->out.element_size < 4)
        word = COMPUTE(d, 32, is_signed ? LANE_BFE_S32 : LANE_BFE_U32, "i", word,
                       immediate(d, offset % 4 * (uint64_t)8),
                       immediate(d, d->out.element_size * (uint64_t)8));
    enum lane_op widen = is_signed ? LANE_WIDEN_S32 : LANE_WIDEN_U32;
    emit_part(d, LANES(result.wide ? widen : LANE_MOVE_32, "i", result, word));
}

static void store_to_words(struct decoder *d, struct operand value, struct operand *words,
                           uint32_t offset, uint64_t whole_size) {
    struct operand word = word_at(d, words, offset / 4);
    if (d->out.element_size < 4 && whole_size > d->out.element_size)
        emit_part(d,
                  LANES(LANE_BFI_32, "i", word, value, word, immediate(d, offset % 4 * (uint64_t)8),
                        immediate(d, d->out.element_size * (uint64_t)8)));
    else
        emit_part(d, LANES(LANE_MOVE_32, "i", word, value));
    if (d->out.element_size == 8)
        emit_part(d, LANES(LANE_HIGH_WORD, "i", word_at(d, words, offset / 4 + 1), value));
}

/* Reads the components in braces, as the elements of d->out. */
static void read_components(struct decoder *d, const struct symbol *formal,
                            struct operand *components, bool are_results) {
    if (formal->lanes == 1 || formal->dimensions || formal->type == TYPE_PRED ||
        formal->type == TYPE_OTHER)
        reader_fail(&d->in, "'%s' cannot be passed in a vector register", formal->name);
    d->operands_read = 0;
    d->out.elements = (uint8_t)formal->lanes;
    d->out.element_size = (uint8_t)(formal->size / formal->lanes);
    read_elements(d, formal->type, components, are_results);
}

struct operand *words_of_vector(struct decoder *d, const struct symbol *formal) {
    struct operand components[MAX_RESULTS];
    struct operand *words = NEW(d->l->scratch, struct operand, words_of(formal));
    read_components(d, formal, components, false);
    for (uint32_t i = 0; i < formal->lanes; i++) /* a word's first component overwrites it all */
        store_to_words(d, components[i], words, i * d->out.element_size,
                       i * d->out.element_size % 4 ? formal->size : 0);
    return words;
}

void receive_vector(struct decoder *d, const struct symbol *formal, const struct operand *words) {
    struct operand components[MAX_RESULTS], copies[2 * MAX_RESULTS];
    read_components(d, formal, components, true);
    memcpy(copies, words, words_of(formal) * sizeof *words);
    for (uint32_t i = 0; i < formal->lanes; i++)
        load_from_words(d, components[i], copies, i * d->out.element_size);
}

static void transfer_named(struct decoder *d, const struct symbol *symbol, bool is_load) {
    const struct ir_instruction *out = &d->out;
    bool is_kernels = symbol->kind == SYMBOL_PARAMETER;
    if (out->offset < 0 ||
        (uint64_t)out->offset + (uint64_t)out->element_size * out->elements > symbol->size)
        reader_fail(&d->in, "%s %s outside the parameter '%s'", out->source->opcode,
                    is_load ? "reads" : "writes", symbol->name);
    if (is_kernels ? !is_load : out->offset % out->element_size != 0)
        reader_fail(&d->in, "%s %s '%s'", out->source->opcode,
                    is_kernels ? "writes to the kernel's parameter" : "is misaligned in",
                    symbol->name);
    for (uint32_t i = 0; i < out->elements; i++) {
        uint32_t offset = (uint32_t)out->offset + i * out->element_size;
        if (is_kernels)
            load_from_kernel(d, out->dst[i], symbol->position + offset);
        else if (is_load)
            load_from_words(d, out->dst[i], argument_words(d, symbol), offset);
        else
            store_to_words(d, out->src[1 + i], argument_words(d, symbol), offset, symbol->size);
    }
}

#define PARAMETER_SPACES "param param::entry param::func"

static void transfer(struct decoder *d) {
    bool is_load = is_named(d, "ld");
    claim(d, PARAMETER_SPACES);
    struct ir_instruction *out = &d->out;
    enum type type = claim_elements(d);

    out->space = SPACE_GENERIC;
    if (is_load)
        read_elements(d, type, out->dst, true);
    const struct symbol *symbol = read_address(d);
    if (!is_load)
        read_elements(d, type, out->src + 1, false);
    if (symbol)
        transfer_named(d, symbol, is_load);
    else
        out->op = is_load ? OP_LOAD : OP_STORE;
}

/* A parameter's address is the same as its generic one. */
static void convert_address(struct decoder *d) {
    claim(d, PARAMETER_SPACES);
    claim(d, "to");
    require(d, "u64");
    set_op(d, OP_LANES, LANE_MOVE_64, "ii");
    read_operands(d, 64, TYPE_U64, 1);
}

const struct opcode parameters_opcodes[] = {
    {"ld st", PARAMETER_SPACES, transfer}, {"cvta", PARAMETER_SPACES, convert_address}, {0}};
