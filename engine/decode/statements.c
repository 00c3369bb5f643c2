/* Statements to instructions in basic blocks. */
#include "decode/decoder.h"

void unsupported(const struct decoder *d, const char *what) {
    error_set(d->l->trap->error, GPUX_UNSUPPORTED,
              "%s:%u: kernel '%s': unsupported instruction '%s'", d->in.file, d->opcode->line,
              d->l->function->name, d->opcode->text);
    if (what)
        error_append(d->l->trap->error, " (%s)", what);
    trap_jump(d->l->trap);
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

void emit_part(struct decoder *d, struct instruction part) {
    part.src[GUARD] = d->out.src[GUARD];
    part.source = d->out.source;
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
    const char *file = map_get(&d->l->module->source_files, location.file, "");
    return file && location.line ? keep(d, file) : NULL;
}

static gpux_instruction source_of(struct decoder *d, const struct statement *statement) {
    const char *file = file_of(d, statement->source);
    return (gpux_instruction){.file = file ? file : keep(d, d->in.file),
                              .line = file ? statement->source.line : statement->start->line,
                              .call_file = file_of(d, statement->call),
                              .call_line = statement->call.line};
}

static void decode_statement(struct decoder *d, const struct statement *statement) {
    d->in.token = statement->start;
    d->scope = statement->scope;
    d->operands_read = 0;
    d->out = (struct instruction){
        .reconvergence = NO_RECONVERGENCE, .steps = "", .source = source_of(d, statement)};
    if (statement->within)
        confine_to_array(d, statement->within);
    if (reader_accept(&d->in, "@")) {
        d->opcode = d->in.token + 1 + reader_sees(&d->in, "!"); /* for a message about the guard */
        d->out.src[GUARD] = predicate(d);
        if (!is_guarded(&d->out))
            reader_fail(&d->in, "a guard must be a predicate register");
    }
    d->opcode = d->in.token;
    d->out.source.opcode = keep(d, reader_take(&d->in, TOKEN_WORD, "an opcode"));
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
    const struct function *function = d->routine->function;
    d->opcode = d->in.token = opcode;
    d->out = (struct instruction){.source = {.file = keep(d, d->in.file), .line = function->line}};
    if (function->statements.count)
        d->out.source = source_of(d, &function->statements.items[statement]);
    d->out.source.opcode = opcode->text;
}

static void decode_routine(struct decoder *d, struct routine *routine) {
    struct lowering *l = d->l;
    const struct function *function = routine->function;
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
        struct instruction *last = &l->code.items[l->code.count - 1];
        if (last->op == OP_BRANCH && last->target <= d->statement)
            last->keeps_loop = function->statements.items[last->target].heads_rolled_loop;
    }
    start_of_statement[count] = l->code.count;
    stand_at(d, &ends[1], count - 1);
    end_routine(d);
    cut_into_blocks(l, routine, first, l->code.count, start_of_statement);
}

void decode(struct lowering *l) {
    struct decoder d = {.l = l, .in = {.file = l->module->file, .trap = l->trap}};
    uint64_t statements = 0;
    find_routines(&d);
    for (uint32_t r = 0; r < l->routines.count; r++)
        statements += l->routines.items[r]->function->statements.count;
    check_length(l, statements);
    lay_out_shared(&d);
    for (uint32_t r = 0; r < l->routines.count; r++)
        decode_routine(&d, l->routines.items[r]);
    start_stack(l);
}
