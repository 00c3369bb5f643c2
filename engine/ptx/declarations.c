/* Variables and parameters. Each function has its grammar rule above it. */
#include "base/bits.h"
#include "ptx/parser.h"

enum { MAX_ARGUMENT_BYTES = 32768, MAX_NAMES = 1 << 21, MAX_NUMBERED_VARIABLES = 65536 };

struct symbol *declare(struct parser *p, struct symbol declared) {
    /* %r<4> and a register named %r can stand side by side. */
    const char *key = declared.range ? arena_format(p->arena, "%s<", declared.name) : declared.name;
    bool is_placeholder = strcmp(key, "_") == 0;
    if (p->scope && !is_placeholder && map_get(&p->module->symbols, p->scope, key))
        reader_fail(&p->in, "'%s' is declared twice", declared.name);
    if (++p->names > MAX_NAMES)
        reader_fail(&p->in, "a module can declare at most %d names", MAX_NAMES);
    struct symbol *symbol = NEW(p->arena, struct symbol, 1);
    *symbol = declared;
    symbol->scope = p->scope;
    map_put(&p->module->symbols, p->arena, p->scope, key, symbol);
    return symbol;
}

static bool may_be_initialised(const struct symbol *symbol) {
    return symbol->kind == SYMBOL_GLOBAL || symbol->kind == SYMBOL_CONSTANT;
}

/* attributes = space (".align" N | ".v2" | ".v4" | type | ".ptr" ... | other)* */
static struct symbol attributes(struct parser *p) {
    static const enum symbol_kind kinds[] = {SYMBOL_REGISTER, SYMBOL_SHARED, SYMBOL_LOCAL,
                                             SYMBOL_CONSTANT, SYMBOL_GLOBAL, SYMBOL_ARGUMENT};
    int space = index_in(".reg .shared .local .const .global .param", p->in.token->text);
    struct symbol symbol = {.kind = space < 0 ? SYMBOL_OTHER : kinds[space], .type = TYPE_OTHER};
    symbol.space = p->in.token++->text;

    uint64_t elements = 1;
    bool describes_pointee = false;
    while (sees_directive(p)) {
        const char *word = p->in.token++->text + 1;
        describes_pointee |= strcmp(word, "ptr") == 0;
        if (strcmp(word, "align") == 0) {
            uint32_t alignment = (uint32_t)reader_count(&p->in, 65536);
            symbol.alignment = describes_pointee ? symbol.alignment : alignment;
        } else if (strcmp(word, "v2") == 0 || strcmp(word, "v4") == 0) {
            elements = (uint64_t)(word[1] - '0');
        } else if (strcmp(word, "f16x2") == 0 || strcmp(word, "bf16x2") == 0) {
            symbol.type = TYPE_B32;
        } else if (strcmp(word, "b128") == 0 && !may_be_initialised(&symbol)) {
            symbol.type = TYPE_B64;
            elements = 2;
        } else if (type_named(word) != TYPE_OTHER) {
            symbol.type = type_named(word);
        } else if (reader_accept(&p->in, "(")) {
            symbol.is_managed |= reader_sees(&p->in, ".managed");
            skip_past(p, ")");
        }
    }
    symbol.lanes = (uint32_t)elements;
    symbol.size = elements * divide_up(type_bits(symbol.type), 8);
    if (!symbol.alignment)
        symbol.alignment = (uint32_t)max_u64(symbol.size, 1);
    if (symbol.type == TYPE_OTHER)
        symbol.kind = SYMBOL_OTHER;
    else if (symbol.kind == SYMBOL_REGISTER && elements > 1)
        symbol.kind = SYMBOL_VECTOR;
    return symbol;
}

/* declarator = name ("[" N? "]")* */
static struct symbol *declarator(struct parser *p, struct symbol symbol) {
    symbol.name = reader_take(&p->in, TOKEN_WORD, "a name");
    if (reader_sees(&p->in, "["))
        symbol.dimensions = p->in.token;
    if (symbol.dimensions && (symbol.kind == SYMBOL_REGISTER || symbol.kind == SYMBOL_VECTOR))
        symbol.kind = SYMBOL_OTHER;
    while (reader_accept(&p->in, "[")) {
        uint64_t most = MAX_VARIABLE_BYTES / max_u64(symbol.size, 1);
        symbol.size *= reader_sees(&p->in, "]") ? 0 : reader_count(&p->in, most);
        reader_expect(&p->in, "]");
    }
    struct symbol *declared = declare(p, symbol);
    if (symbol.kind == SYMBOL_VECTOR && strcmp(symbol.name, "_") != 0)
        declare_components(p, symbol);
    return declared;
}

static void note_variable(struct parser *p, struct symbol *symbol) {
    symbol->is_extern = p->is_extern;
    p->local_bytes += symbol->kind == SYMBOL_LOCAL ? symbol->size : 0;
    if (may_be_initialised(symbol))
        *PUSH(p->arena, p->module->variables) = symbol;
}

/* Each needs a place of its own, and so a symbol. */
static void declare_numbered(struct parser *p, struct symbol symbol, uint64_t count) {
    const char *stem = symbol.name;
    for (unsigned i = 0; i < count; i++) {
        symbol.name = arena_format(p->arena, "%s%u", stem, i);
        note_variable(p, declare(p, symbol));
    }
}

/* range = name "<" N ">". Registers share one symbol, so those that go unused cost nothing. */
static void range(struct parser *p, struct symbol symbol) {
    bool is_of_registers = strcmp(symbol.space, ".reg") == 0;
    symbol.name = reader_take(&p->in, TOKEN_WORD, "a name");
    if (strlen(symbol.name) > MAX_STEM)
        reader_fail(&p->in, "a name before '<' can have at most %d characters", MAX_STEM);
    reader_expect(&p->in, "<");
    uint64_t count = reader_count(&p->in, is_of_registers ? UINT32_MAX : MAX_NUMBERED_VARIABLES);
    reader_expect(&p->in, ">");
    if (!is_of_registers) {
        declare_numbered(p, symbol, count);
    } else if (count) {
        symbol.range = count;
        declare(p, symbol);
        if (symbol.kind == SYMBOL_VECTOR)
            declare_components(p, symbol);
    }
}

/* variable = range | declarator ("=" ...)? */
static void variable(struct parser *p, struct symbol common) {
    if (p->in.token->kind == TOKEN_WORD && strcmp(p->in.token[1].text, "<") == 0) {
        range(p, common);
        return;
    }
    struct symbol *symbol = declarator(p, common);
    if (reader_accept(&p->in, "=")) {
        symbol->initialiser = p->in.token;
        skip_to(p, ";,");
    }
    note_variable(p, symbol);
}

/* variables = attributes variable ("," variable)* ";" */
void parse_variables(struct parser *p) {
    struct symbol common = attributes(p);
    do
        variable(p, common);
    while (reader_accept(&p->in, ","));
    reader_expect(&p->in, ";");
}

static bool opens_list(struct parser *p) {
    return reader_accept(&p->in, "(") && !reader_accept(&p->in, ")");
}

/* parameters = "(" (attributes declarator ("," attributes declarator)*)? ")" */
void parse_kernel_parameters(struct parser *p, struct function *kernel) {
    if (!opens_list(p))
        return;
    do {
        if (!reader_sees(&p->in, ".param"))
            reader_expected(&p->in, "'.param'");
        struct symbol *symbol = declarator(p, attributes(p));
        uint64_t offset = round_up(kernel->argument_bytes, symbol->alignment);
        if (offset + symbol->size > MAX_ARGUMENT_BYTES)
            reader_fail(&p->in, "a kernel's parameters take at most %d bytes", MAX_ARGUMENT_BYTES);
        symbol->kind = SYMBOL_PARAMETER;
        symbol->position = (uint32_t)offset;
        kernel->argument_bytes = (uint32_t)(offset + symbol->size);
        *PUSH(p->arena, kernel->parameters) = symbol;
    } while (reader_accept(&p->in, ","));
    reader_expect(&p->in, ")");
}

/* The same, where each may also be a register. */
void parse_function_parameters(struct parser *p, struct symbols *list) {
    if (!opens_list(p))
        return;
    do {
        if (!sees_any(p, ".param .reg"))
            reader_expected(&p->in, "'.param' or '.reg'");
        *PUSH(p->arena, *list) = declarator(p, attributes(p));
    } while (reader_accept(&p->in, ","));
    reader_expect(&p->in, ")");
}
