/* The device functions that a kernel can reach, in an order that puts callers first. */
#include "decode/decoder.h"

enum { DEEPEST_CHAIN = 2048 };

static const struct token *opcode_of(const struct statement *statement) {
    struct reader in = {.token = statement->start};
    if (reader_accept(&in, "@")) {
        reader_accept(&in, "!");
        in.token += !reader_sees(&in, ";");
    }
    return in.token;
}

bool has_opcode(const struct statement *statement, const char *stem) {
    const char *text = opcode_of(statement)->text;
    size_t length = strlen(stem);
    return strncmp(text, stem, length) == 0 && (!text[length] || strchr(".:", text[length]));
}

static uint32_t function_index(const struct decoder *d, const struct function *function) {
    return (uint32_t)(function - d->module->functions.items);
}

static void skip_registers(struct decoder *d) {
    bool is_vector = reader_accept(&d->in, "{");
    do
        reader_take(&d->in, TOKEN_WORD, "a register or a number");
    while (is_vector && reader_accept(&d->in, ","));
    if (is_vector)
        reader_expect(&d->in, "}");
}

/* list = "(" (operand ("," operand)*)? ")" */
static void read_list(struct decoder *d, struct operand_list *list) {
    reader_expect(&d->in, "(");
    while (!reader_accept(&d->in, ")")) {
        if (list->count)
            reader_expect(&d->in, ",");
        *PUSH(d->l->scratch, *list) = d->in.token;
        if (sees_literal(d))
            literal_as(d, TYPE_B64);
        else
            skip_registers(d);
    }
    list->values = (const struct symbol **)NEW(d->l->scratch, void *, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        const struct symbol *symbol = symbol_at(d, list->items[i]);
        if (symbol && (symbol->kind == SYMBOL_ARGUMENT || symbol->kind == SYMBOL_REGISTER))
            list->values[i] = symbol;
    }
}

/* call = (list ",")? target ("," list)? ("," prototype)? */
struct call read_call(struct decoder *d) {
    struct call call = {0};
    if (reader_sees(&d->in, "(")) {
        read_list(d, &call.results);
        reader_expect(&d->in, ",");
    }
    call.target = d->in.token;
    reader_take(&d->in, TOKEN_WORD, "a function or a register");
    while (reader_accept(&d->in, ",")) {
        if (reader_sees(&d->in, "("))
            read_list(d, &call.arguments);
        else
            reader_take(&d->in, TOKEN_WORD, "a prototype or a list of targets");
    }
    const struct symbol *symbol = symbol_at(d, call.target);
    if (symbol && symbol->kind == SYMBOL_FUNCTION)
        call.callee = &d->module->functions.items[symbol->position];
    return call;
}

static bool lists_agree(const struct operand_list *given, const struct symbols *declared) {
    for (uint32_t i = 0; i < given->count && i < declared->count; i++)
        if (given->values[i] && words_of(given->values[i]) != words_of(declared->items[i]))
            return false;
    return given->count == declared->count;
}

bool call_matches(const struct call *call, const struct function *callee) {
    return lists_agree(&call->arguments, &callee->parameters) &&
           lists_agree(&call->results, &callee->results);
}

/* Up to the next semicolon, which it gives. */
static const struct token *note_functions(const struct ptx_module *module,
                                          const struct token *token, bool *is_taken) {
    for (; token->kind != TOKEN_END && strcmp(token->text, ";") != 0; token++) {
        const struct symbol *symbol = map_get(&module->symbols, 0, token->text);
        if (symbol && symbol->kind == SYMBOL_FUNCTION)
            is_taken[symbol->position] = true;
    }
    return token;
}

static void note_moves(const struct ptx_module *module, const struct function *function,
                       bool *is_taken) {
    for (uint32_t i = 0; i < function->statements.count; i++)
        if (has_opcode(&function->statements.items[i], "mov"))
            note_functions(module, function->statements.items[i].start, is_taken);
}

/* A pointer may come from any kernel or table of the module. */
static const bool *functions_taken(struct decoder *d) {
    const struct ptx_module *module = d->module;
    if (d->is_taken)
        return d->is_taken;
    d->is_taken = NEW(d->l->scratch, bool, module->functions.count);
    for (uint32_t i = 0; i < module->kernels.count; i++)
        note_moves(module, &module->kernels.items[i], d->is_taken);
    for (uint32_t i = 0; i < module->functions.count; i++)
        note_moves(module, &module->functions.items[i], d->is_taken);
    const struct token *noted = module->tokens; /* variables may share a declaration */
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const struct token *initialiser = module->variables.items[i]->initialiser;
        if (initialiser && initialiser > noted)
            noted = note_functions(module, initialiser, d->is_taken);
    }
    return d->is_taken;
}

const struct function *next_callee(struct decoder *d, const struct call *call,
                                   const struct function *previous) {
    const struct ptx_module *module = d->module;
    if (call->callee)
        return previous || !call->callee->is_defined ? NULL : call->callee;
    const bool *is_taken = functions_taken(d);
    uint64_t operands = (uint64_t)call->arguments.count + call->results.count;
    for (uint32_t i = previous ? function_index(d, previous) + 1 : 0; i < module->functions.count;
         i++) {
        const struct function *function = &module->functions.items[i];
        count_work(d->l, is_taken[i] ? 2 + operands : 1);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is within the count
        if (is_taken[i] && function->is_defined && call_matches(call, function))
            return function;
    }
    return NULL;
}

struct routine *routine_for(struct decoder *d, const struct function *function) {
    uint32_t index = function_index(d, function);
    if (!d->routine_of[index]) {
        d->routine_of[index] = NEW(d->l->scratch, struct routine, 1);
        *d->routine_of[index] =
            (struct routine){.origin = function, .address = function_address(index)};
    }
    return d->routine_of[index];
}

static void find_callees(struct decoder *d, struct routine *routine) {
    for (uint32_t i = 0; i < function_of(routine)->statements.count; i++) {
        const struct statement *statement = &function_of(routine)->statements.items[i];
        if (!has_opcode(statement, "call"))
            continue;
        d->scope = statement->scope;
        d->opcode = opcode_of(statement);
        d->in.token = d->opcode + 1;
        struct call call = read_call(d);
        for (const struct function *callee = NULL; (callee = next_callee(d, &call, callee));) {
            struct routine *called = routine_for(d, callee);
            if (called->latest_caller != routine)
                *PUSH(d->l->scratch, routine->callees) = called;
            called->latest_caller = routine;
        }
    }
}

/* Tarjan's search for strongly connected components, which finishes a routine's callees before it.
 */
struct search {
    struct decoder *d;
    VECTOR(struct routine *) open;
    uint32_t visited, depth;
};

/* Gives the routine's low link: the earliest visit that it leads back to. */
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_CHAIN bounds it
static uint32_t visit(struct search *s, struct routine *routine) {
    struct lowering *l = s->d->l;
    uint32_t earliest = routine->visit = ++s->visited;
    if (++s->depth > DEEPEST_CHAIN)
        unsupported(s->d, "in a chain of over 2048 functions");
    *PUSH(l->scratch, s->open) = routine;
    find_callees(s->d, routine);
    for (uint32_t i = 0; i < routine->callees.count; i++) {
        struct routine *callee = routine->callees.items[i];
        if (!callee->scc)
            earliest =
                (uint32_t)min_u64(earliest, callee->visit ? callee->visit : visit(s, callee));
        routine->is_recursive |= !callee->scc;
    }
    while (earliest == routine->visit && !routine->scc) {
        struct routine *member = s->open.items[--s->open.count];
        member->scc = routine;
        *PUSH(l->scratch, l->routines) = member;
    }
    s->depth--;
    return earliest;
}

void find_routines(struct decoder *d) {
    struct lowering *l = d->l;
    struct routine *kernel = NEW(l->scratch, struct routine, 1);
    kernel->origin = d->kernel;
    d->routine_of = (struct routine **)NEW(l->scratch, void *, d->module->functions.count);
    visit(&(struct search){.d = d}, kernel);
    for (uint32_t i = 0, j = l->routines.count - 1; i < j; i++, j--) {
        struct routine *swapped = l->routines.items[i];
        l->routines.items[i] = l->routines.items[j];
        l->routines.items[j] = swapped;
    }
}
