/* Statements to instructions in basic blocks. */
#include "decode/decoder.h"

void unsupported(const struct decoder *d, const char *what) {
    error_set(d->l->kept->trap->error, GPUX_UNSUPPORTED,
              "%s:%u: kernel '%s': unsupported instruction '%s'", d->in.file, d->opcode->line,
              d->kernel->name, d->opcode->text);
    if (what)
        error_append(d->l->kept->trap->error, " (%s)", what);
    trap_jump(d->l->kept->trap);
}

bool is_named(const struct decoder *d, const char *names) {
    return index_in(names, d->name) >= 0;
}

static int find_suffix(const struct decoder *d, const char *suffixes) {
    for (int i = 0; i < MAX_SUFFIXES; i++)
        if (d->suffixes[i] && index_in(suffixes, d->suffixes[i]) >= 0)
            return i;
    return -1;
}

bool has(const struct decoder *d, const char *suffixes) {
    return find_suffix(d, suffixes) >= 0;
}

int claim_any(struct decoder *d, const char *suffixes) {
    int place = find_suffix(d, suffixes);
    if (place < 0)
        return -1;
    int index = index_in(suffixes, d->suffixes[place]);
    d->suffixes[place] = NULL;
    return index;
}

bool claim(struct decoder *d, const char *suffixes) {
    return claim_any(d, suffixes) >= 0;
}

unsigned require(struct decoder *d, const char *suffixes) {
    int index = claim_any(d, suffixes);
    refuse_if(d, index < 0);
    return (unsigned)index;
}

bool claim_rounding(struct decoder *d) {
    int rounding = claim_any(d, ROUNDINGS);
    d->out.rounding = (uint8_t)(rounding < 0 ? ROUND_NEAREST : rounding);
    return rounding >= 0;
}

bool claim_logic(struct decoder *d) {
    int logic = claim_any(d, LOGICS);
    d->out.variant.logic = (uint8_t)(logic < 0 ? LOGIC_AND : logic);
    return logic >= 0;
}

enum type claim_type(struct decoder *d) {
    for (unsigned i = 0; i < MAX_SUFFIXES; i++) {
        enum type type = d->suffixes[i] ? type_named(d->suffixes[i]) : TYPE_OTHER;
        if (type != TYPE_OTHER) {
            d->suffixes[i] = NULL;
            return type;
        }
    }
    unsupported(d, NULL);
}

void require_all_claimed(const struct decoder *d) {
    for (unsigned i = 0; i < MAX_SUFFIXES; i++)
        refuse_if(d, d->suffixes[i]);
}

void emit(struct decoder *d) {
    add_instruction(d->l, d->out);
    d->out.op = OP_REMOVED;
}

void emit_part(struct decoder *d, struct ir_instruction part) {
    part.src[GUARD] = d->out.src[GUARD];
    part.source = d->out.source;
    part.added_floats = d->out.added_floats;
    add_instruction(d->l, part);
}

struct operand emit_into_new(struct decoder *d, unsigned bits, struct ir_instruction part) {
    part.dst[0] = new_variable(d->l, bits);
    emit_part(d, part);
    return part.dst[0];
}

static const char *intern(struct decoder *d, const char *text) {
    char *copy = map_get(&d->kept_names, 0, text);
    if (!copy) {
        copy = arena_copy_text(d->l->kept, text, strlen(text));
        map_put(&d->kept_names, d->l->scratch, 0, copy, copy);
    }
    return copy;
}

static void split_opcode(struct decoder *d) {
    char *text = arena_copy_text(d->l->scratch, d->opcode->text, strlen(d->opcode->text));
    d->name = text;
    memset((void *)d->suffixes, 0, sizeof d->suffixes);
    for (unsigned i = 0; (text = strchr(text, '.')); i++) {
        refuse_if(d, i == MAX_SUFFIXES);
        *text++ = '\0';
        d->suffixes[i] = text;
    }
}

/* NULL unless the location names a line of a declared file. */
static const char *file_of(struct decoder *d, struct location location) {
    const char *file = map_get(&d->module->source_files, location.file, "");
    return file && location.line ? intern(d, file) : NULL;
}

static gpux_instruction *source_of(struct decoder *d, const struct statement *statement) {
    const char *file = file_of(d, statement->source);
    gpux_instruction *source = NEW(d->l->kept, gpux_instruction, 1);
    *source = (gpux_instruction){.file = file ? file : intern(d, d->in.file),
                                 .line = file ? statement->source.line : statement->start->line,
                                 .call_file = file_of(d, statement->call),
                                 .call_line = statement->call.line};
    return source;
}

/* As a GPUX_ADDS bit, or 0. */
static uint8_t type_added(const struct decoder *d) {
    static const char *const types[] = {"f16 f16x2", "bf16 bf16x2", "f32", "f64"};
    if (!is_named(d, "add fma atom red"))
        return 0;
    for (unsigned t = 0; t < COUNT_OF(types); t++)
        if (has(d, types[t]))
            return (uint8_t)bit(t);
    return 0;
}

static void dispatch(struct decoder *d) {
    static const struct opcode others[] = {
        {"atom red", NULL, decode_atomic},   {"addc subc madc", NULL, decode_carry},
        {"add sub mad", "cc", decode_carry}, {"cvt", NULL, decode_cvt},
        {"custom", NULL, decode_custom},     {0}};
    static const struct opcode *const tables[] = {calls_opcodes,    parameters_opcodes,
                                                  mbarrier_opcodes, hints_opcodes,
                                                  memory_opcodes,   cluster_opcodes,
                                                  matrix_opcodes,   small_formats_opcodes,
                                                  half_opcodes,     predicates_opcodes,
                                                  packed_opcodes,   moves_opcodes,
                                                  control_opcodes,  others};
    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        for (const struct opcode *row = tables[t]; row->names; row++) {
            if (is_named(d, row->names) && (!row->suffixes || has(d, row->suffixes))) {
                row->decode(d);
                return;
            }
        }
    }
    decode_arithmetic(d);
}

static void decode_statement(struct decoder *d, const struct statement *statement) {
    d->in.token = statement->start;
    d->scope = statement->scope;
    d->operands_read = 0;
    gpux_instruction *source = source_of(d, statement);
    d->out = (struct ir_instruction){.source = source,
                                     .keeps_loop = d->module->keeps_loops ||
                                                   function_of(d->routine)->keeps_loops};
    if (statement->within)
        confine_to_array(d, statement->within);
    if (reader_accept(&d->in, "@")) {
        d->opcode = d->in.token + 1 + reader_sees(&d->in, "!"); /* for a message about the guard */
        d->out.src[GUARD] = predicate(d);
        if (!has_guard(&d->out))
            reader_fail(&d->in, "a guard must be a predicate register");
    }
    d->opcode = d->in.token;
    source->opcode = intern(d, reader_take(&d->in, TOKEN_WORD, "an opcode"));
    split_opcode(d);
    d->out.added_floats = type_added(d);
    refuse_features(d);
    dispatch(d);
    require_all_claimed(d);
    if (d->out.op != OP_REMOVED)
        emit(d);
    reader_expect(&d->in, ";");
}

/* A prologue takes the source line of the first statement, and an epilogue that of the last. */
static void begin_implicit(struct decoder *d, const struct token *opcode, uint32_t statement) {
    const struct function *function = function_of(d->routine);
    d->opcode = d->in.token = opcode;
    struct statement empty = {.start = opcode};
    gpux_instruction *source =
        source_of(d, function->statements.count ? &function->statements.items[statement] : &empty);
    source->opcode = opcode->text;
    d->out = (struct ir_instruction){.source = source};
}

void decode_routine(struct decoder *d, struct routine *routine) {
    struct lowering *l = d->l;
    const struct function *function = function_of(routine);
    uint32_t count = function->statements.count, first = l->code.count;
    uint32_t *start_of_statement = NEW(l->scratch, uint32_t, count + 1);
    struct token *ends = NEW(l->scratch, struct token, 2);
    ends[0] = (struct token){"call", function->line, TOKEN_WORD};
    ends[1] = (struct token){"ret", function->line, TOKEN_WORD};
    d->routine = routine;
    d->carry = (struct operand){0};
    begin_implicit(d, &ends[0], 0);
    begin_routine(d);
    for (d->statement = 0; d->statement < count; d->statement++) {
        start_of_statement[d->statement] = l->code.count;
        decode_statement(d, &function->statements.items[d->statement]);
        struct ir_instruction *last = &l->code.items[l->code.count - 1];
        if (last->op == OP_BRANCH && last->target <= d->statement)
            last->keeps_loop |= function->statements.items[last->target].heads_rolled_loop;
    }
    start_of_statement[count] = l->code.count;
    begin_implicit(d, &ends[1], count - 1);
    end_routine(d);
    cut_into_blocks(l, routine, first, l->code.count, start_of_statement);
}
