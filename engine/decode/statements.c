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

bool is_named(const struct decoder *d, const char *name) {
    return strcmp(d->name, name) == 0;
}

static int find_suffix(const struct decoder *d, const char *suffix) {
    for (int i = 0; i < MAX_SUFFIXES; i++)
        if (d->suffixes[i] && strcmp(d->suffixes[i], suffix) == 0)
            return i;
    return -1;
}

bool has(const struct decoder *d, const char *suffix) {
    return find_suffix(d, suffix) >= 0;
}

bool claim(struct decoder *d, const char *suffix) {
    int index = find_suffix(d, suffix);
    if (index >= 0)
        d->suffixes[index] = NULL;
    return index >= 0;
}

int claim_any(struct decoder *d, const char *const *suffixes) {
    for (int i = 0; suffixes[i]; i++)
        if (claim(d, suffixes[i]))
            return i;
    return -1;
}

int claim_rounding(struct decoder *d) {
    static const char *const roundings[] = {"rn", "rz", "rm", "rp", NULL};
    return claim_any(d, roundings);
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
        if (d->suffixes[i])
            unsupported(d, NULL);
}

void emit(struct decoder *d) {
    add_instruction(d->l, d->out);
}

void emit_part(struct decoder *d, struct ir_instruction part) {
    part.src[GUARD] = d->out.src[GUARD];
    part.source = d->out.source;
    part.added_floats = d->out.added_floats;
    add_instruction(d->l, part);
}

static const char *keep(struct decoder *d, const char *text) {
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
        if (i == MAX_SUFFIXES)
            unsupported(d, NULL);
        *text++ = '\0';
        d->suffixes[i] = text;
    }
}

/* NULL unless the location names a line of a declared file. */
static const char *file_of(struct decoder *d, struct location location) {
    const char *file = map_get(&d->module->source_files, location.file, "");
    return file && location.line ? keep(d, file) : NULL;
}

static gpux_instruction *source_of(struct decoder *d, const struct statement *statement) {
    const char *file = file_of(d, statement->source);
    gpux_instruction *source = NEW(d->l->kept, gpux_instruction, 1);
    *source = (gpux_instruction){.file = file ? file : keep(d, d->in.file),
                                 .line = file ? statement->source.line : statement->start->line,
                                 .call_file = file_of(d, statement->call),
                                 .call_line = statement->call.line};
    return source;
}

/* As a GPUX_ADDS bit, or 0. */
static unsigned type_added(const char *opcode) {
    static const char *const adders[] = {"add.", "fma.", "atom.", "red."};
    static const char *const types[] = {".f16", ".bf16", ".f32", ".f64"};
    for (size_t i = 0; i < COUNT_OF(adders); i++)
        for (size_t t = 0; !strncmp(opcode, adders[i], strlen(adders[i])) && t < COUNT_OF(types);
             t++)
            if (strstr(opcode, types[t]))
                return 1U << t;
    return 0;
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
    source->opcode = keep(d, reader_take(&d->in, TOKEN_WORD, "an opcode"));
    d->out.added_floats = (uint8_t)type_added(source->opcode);
    split_opcode(d);
    refuse_features(d);
    if (!decode_call(d) && !decode_parameter(d) && !decode_memory(d) && !decode_cluster(d) &&
        !decode_matrix(d) && !decode_half(d) && !decode_predicates(d) && !decode_carry(d) &&
        !decode_arithmetic(d) && !decode_conversion(d) && !decode_control(d) && !decode_custom(d))
        unsupported(d, NULL);
    reader_expect(&d->in, ";");
}

/* What a function does before its first statement, or after its last, is booked to a neighbour. */
static void stand_at(struct decoder *d, const struct token *opcode, uint32_t statement) {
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
    stand_at(d, &ends[0], 0);
    begin_routine(d);
    for (d->statement = 0; d->statement < count; d->statement++) {
        start_of_statement[d->statement] = l->code.count;
        decode_statement(d, &function->statements.items[d->statement]);
        struct ir_instruction *last = &l->code.items[l->code.count - 1];
        if (last->op == OP_BRANCH && last->target <= d->statement)
            last->keeps_loop |= function->statements.items[last->target].heads_rolled_loop;
    }
    start_of_statement[count] = l->code.count;
    stand_at(d, &ends[1], count - 1);
    end_routine(d);
    cut_into_blocks(l, routine, first, l->code.count, start_of_statement);
}
