/* A module's .global and .const variables: their places in one array, and their initial values. */
#include "base/bits.h"
#include "ptx/module.h"

enum { MAX_RANK = 32 };

/* The elements that a pair of braces spans, by its depth; 0 where that is open. */
static void find_spans(struct reader in, const struct symbol *symbol, uint64_t *spans) {
    unsigned rank = 0;
    for (in.token = symbol->dimensions; in.token && reader_accept(&in, "["); in.token++) {
        if (rank + 1 == MAX_RANK)
            reader_fail(&in, "'%s' has too many dimensions to initialise", symbol->name);
        spans[rank++] = reader_sees(&in, "]") ? 0 : reader_count(&in, UINT64_MAX);
    }
    spans[rank] = symbol->lanes;
    while (rank-- > 0) {
        uint128 span = (uint128)spans[rank] * spans[rank + 1];
        spans[rank] = span < MAX_VARIABLE_BYTES ? (uint64_t)span : MAX_VARIABLE_BYTES;
    }
}

/* initialiser = expression | "{" initialiser ("," initialiser)* "}" */
uint64_t initialise(struct reader in, const struct symbol *symbol, struct names *names,
                    uint8_t *bytes) {
    uint64_t spans[MAX_RANK] = {0}, starts[MAX_RANK], count = 0;
    uint64_t size = divide_up(type_bits(symbol->type), 8);
    unsigned depth = 0;
    if (!symbol->initialiser)
        return 0;
    find_spans(in, symbol, spans);
    in.token = symbol->initialiser;
    names->scope = symbol->scope;
    do {
        while (depth < MAX_RANK && reader_accept(&in, "{"))
            starts[depth++] = count;
        uint64_t bits = read_expression(&in, symbol->type, names, 32);
        if (count >= (bytes ? symbol->size : MAX_VARIABLE_BYTES) / size)
            reader_fail(&in, "'%s' has more values than elements", symbol->name);
        if (bytes)
            memcpy(bytes + count * size, &bits, size);
        for (count++; depth && reader_accept(&in, "}"); depth--)
            count = max_u64(count, starts[depth - 1] + spans[depth - 1]);
    } while (depth && reader_accept(&in, ","));
    if (depth || (!reader_sees(&in, ";") && !reader_sees(&in, ",")))
        reader_expected(&in, depth ? "'}'" : "';'");
    return count * size;
}

static bool declares_malloc(const struct ptx_module *module) {
    const struct symbol *symbol = module_find(module, 0, "malloc");
    return symbol && symbol->kind == SYMBOL_FUNCTION &&
           !module->functions.items[symbol->position].is_defined;
}

static void list_externals(struct ptx_module *module) {
    gpux_module *common = &module->common;
    for (uint32_t i = 0; i < module->variables.count; i++)
        if (module->variables.items[i]->is_extern)
            *PUSH(&common->arena, common->externals) = module->variables.items[i]->name;
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (!module->functions.items[i].is_defined)
            *PUSH(&common->arena, common->externals) = module->functions.items[i].name;
}

void place_variables(struct ptx_module *module) {
    struct reader in = {module->tokens, module->common.file, &module->common.trap};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        struct symbol *symbol = module->variables.items[i];
        if (module_find(module, symbol->scope, symbol->name) != symbol)
            continue; /* it was declared again */
        module->variables.items[kept++] = symbol;
        if (!symbol->size)
            symbol->size = initialise(in, symbol, &(struct names){.module = module}, NULL);
        symbol->home = module_reserve(&module->common, symbol->size, symbol->alignment);
        module_add_variable(&module->common,
                            (gpux_variable){symbol->name, symbol->home, symbol->size,
                                            symbol->kind == SYMBOL_CONSTANT, symbol->is_managed},
                            !symbol->is_extern && !symbol->scope);
    }
    module->variables.count = kept;
    list_externals(module);
    if (declares_malloc(module))
        module_add_heap(&module->common);
}

void initialise_variables(const gpux_module *common, uint64_t address, uint8_t *bytes,
                          struct trap *trap) {
    const struct ptx_module *module = (const struct ptx_module *)common;
    struct names names = {.module = module, .base = address};
    struct reader in = {module->tokens, common->file, trap};
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const struct symbol *symbol = module->variables.items[i];
        initialise(in, symbol, &names, bytes + symbol->home);
    }
}
