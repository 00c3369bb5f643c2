/* Tokens to kernels, functions and statements. Each function has its grammar rule above it. */
#include "ptx/parser.h"
#include "base/bits.h"

enum { MAX_NESTING = 256 };
#define WARP_SIZE "gpux warp_size "
#define WITHIN "gpux within "

void skip_to(struct parser *p, const char *marks) {
    const struct token *start = p->in.token;
    for (size_t depth = 0;; p->in.token++) {
        const struct token *token = p->in.token;
        bool is_mark = token->kind == TOKEN_MARK;
        if (is_mark && !depth && strchr(marks, token->text[0]))
            return;
        depth += is_mark && strchr("{([", token->text[0]);
        if (token->kind == TOKEN_END || (is_mark && strchr("})]", token->text[0]) && !depth--)) {
            p->in.token = start;
            reader_fail(&p->in, "no '%c' ends what begins here", marks[0]);
        }
    }
}

void skip_past(struct parser *p, const char *mark) {
    skip_to(p, mark);
    p->in.token++;
}

static void open_scope(struct parser *p) {
    *PUSH(p->arena, p->module->parent_scopes) = p->scope;
    p->scope = p->module->parent_scopes.count - 1;
}

static void close_scope(struct parser *p) {
    p->scope = p->module->parent_scopes.items[p->scope];
}

static void forbid_unrolling(struct parser *p, struct function *function) {
    if (!function)
        p->module->keeps_loops = true;
    else if (!p->is_in_body)
        function->keeps_loops = true;
    else if (p->latest_label < function->statements.count)
        function->statements.items[p->latest_label].heads_rolled_loop = true;
    else
        p->awaits_rolled_loop = true;
}

static uint32_t warp_size_named(struct parser *p, const char *text) {
    static const char *const sizes[] = {"4", "8", "16", "32", "64"};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++)
        if (strcmp(text, sizes[i]) == 0)
            return 4U << i;
    reader_fail(&p->in, "the warp size is '%s', expected 4, 8, 16, 32 or 64", text);
}

/* pragma = ".pragma" string ("," string)* ";" */
static void pragma(struct parser *p, struct function *kernel) {
    do {
        const char *text = reader_take(&p->in, TOKEN_STRING, "a string");
        if (kernel && strncmp(text, WARP_SIZE, strlen(WARP_SIZE)) == 0)
            kernel->warp_size = warp_size_named(p, text + strlen(WARP_SIZE));
        if (kernel && strcmp(text, "gpux as_written") == 0)
            kernel->is_as_written = true;
        if (kernel && strcmp(text, "gpux generic") == 0)
            kernel->is_generic = true;
        if (strcmp(text, "nounroll") == 0)
            forbid_unrolling(p, kernel);
        if (kernel && strncmp(text, WITHIN, strlen(WITHIN)) == 0)
            p->within = text + strlen(WITHIN);
    } while (reader_accept(&p->in, ","));
    reader_expect(&p->in, ";");
}

/* tuning = (".maxntid" | ".reqntid" | ".maxnreg" | ".minnctapersm" | other) (N ("," N)*)? */
static void tuning(struct parser *p, struct function *kernel) {
    const char *name = p->in.token++->text;
    uint32_t values[3] = {1, 1, 1};
    for (unsigned i = 0; i < 3 && p->in.token->kind == TOKEN_NUMBER; i++) {
        values[i] = (uint32_t)reader_count(&p->in, 65536);
        reader_accept(&p->in, ",");
    }
    if (strcmp(name, ".maxntid") == 0)
        kernel->max_threads = (uint32_t)min_u64((uint64_t)volume(values), UINT32_MAX);
    else if (strcmp(name, ".reqntid") == 0)
        memcpy(kernel->required_block, values, sizeof values);
    else if (strcmp(name, ".reqnctapercluster") == 0)
        memcpy(kernel->required_cluster, values, sizeof values);
    else if (strcmp(name, ".maxnreg") == 0)
        kernel->max_registers = values[0];
    else if (strcmp(name, ".minnctapersm") == 0)
        kernel->min_blocks = values[0];
    else if (strcmp(name, ".maxclusterrank") == 0)
        kernel->max_cluster_blocks = values[0];
    kernel->needs_cluster |= strcmp(name, ".explicitcluster") == 0;
}

/* place = N N N. Gives what is known of the outermost call that leads there. */
static struct location *place(struct parser *p, struct location *location) {
    location->file = count32(p);
    location->line = count32(p);
    const char *column = p->in.token->text;
    count32(p);
    uint64_t key = (uint64_t)location->file << 32 | location->line;
    struct location *call = map_get(&p->calls, key, column);
    if (!call) {
        call = NEW(p->arena, struct location, 1);
        map_put(&p->calls, p->arena, key, column, call);
    }
    return call;
}

/* location = ".loc" place ("," "function_name" label ("+" N)? "," "inlined_at" place)? */
static void location(struct parser *p) {
    struct location *known_call = place(p, &p->source);
    uint32_t line = p->in.token->line;
    bool has_more = reader_sees(&p->in, ",");
    p->call = (struct location){0};
    while (has_more && p->in.token->line == line && p->in.token->kind != TOKEN_END) {
        if (!reader_accept(&p->in, "inlined_at")) {
            p->in.token++;
            continue;
        }
        const struct location *outer = place(p, &p->call);
        p->call = outer->line ? *outer : p->call;
    }
    *known_call = p->call;
}

/* file = ".file" N string ("," N)* */
static void source_file(struct parser *p) {
    uint32_t number = count32(p);
    const char *name = reader_take(&p->in, TOKEN_STRING, "a file name");
    map_put(&p->module->source_files, p->arena, number, "", (void *)name);
    while (reader_accept(&p->in, ","))
        reader_count(&p->in, UINT64_MAX);
}

/* label = name ":" */
static void label(struct parser *p, const struct function *kernel) {
    struct symbol *symbol = declare(p, (struct symbol){.name = p->in.token->text,
                                                       .space = "label",
                                                       .kind = SYMBOL_LABEL,
                                                       .position = kernel->statements.count});
    p->latest_label = symbol->position;
    p->in.token += 2;
    if (reader_sees(&p->in, ".branchtargets"))
        symbol->targets = p->in.token + 1;
}

/* statement = location | pragma | variables | label | ("@" "!"? predicate)? opcode ... ";" */
static void statement(struct parser *p, struct function *kernel) {
    const struct token *start = p->in.token;
    if (reader_accept(&p->in, ".loc")) {
        location(p);
    } else if (reader_accept(&p->in, ".pragma")) {
        pragma(p, kernel);
    } else if (sees_space(p)) {
        parse_variables(p);
    } else if (sees_any(p, ".branchtargets .calltargets .callprototype")) {
        skip_past(p, ";");
    } else if (sees_directive(p) || (start->kind != TOKEN_WORD && !reader_sees(&p->in, "@"))) {
        reader_expected(&p->in, "an instruction, a declaration or '}'");
    } else if (start[1].kind == TOKEN_MARK && start[1].text[0] == ':') {
        label(p, kernel);
    } else {
        skip_past(p, ";");
        *PUSH(p->arena, kernel->statements) =
            (struct statement){spell_out_vectors(p, start), p->scope, p->source, p->call, p->within,
                               p->awaits_rolled_loop};
        p->awaits_rolled_loop = false;
        p->within = NULL;
    }
}

/* body = "{" (body | statement)* "}" */
static void body(struct parser *p, struct function *kernel) {
    reader_expect(&p->in, "{");
    for (unsigned depth = 1; depth;) {
        if (reader_accept(&p->in, "{")) {
            if (++depth > MAX_NESTING)
                reader_fail(&p->in, "braces nest deeper than %d", MAX_NESTING);
            open_scope(p);
        } else if (reader_accept(&p->in, "}")) {
            depth--;
            close_scope(p);
        } else {
            statement(p, kernel);
        }
    }
}

/* definition = (pragma | tuning)* (body | ";"). It closes the scope of the parameters. */
static void definition(struct parser *p, struct function *function) {
    p->source = p->call = (struct location){0};
    p->within = NULL;
    p->is_in_body = p->awaits_rolled_loop = false;
    p->local_bytes = p->latest_label = 0;
    while (sees_directive(p)) {
        if (reader_accept(&p->in, ".pragma"))
            pragma(p, function);
        else
            tuning(p, function);
    }
    p->is_in_body = true;
    function->is_defined = !reader_accept(&p->in, ";");
    if (function->is_defined)
        body(p, function);
    else
        close_scope(p);
    function->declared_local = p->local_bytes;
}

/* entry = ".entry" name parameters? definition */
static void entry(struct parser *p) {
    struct function kernel = {.line = p->in.token->line, .warp_size = 32};
    kernel.name = reader_take(&p->in, TOKEN_WORD, "the kernel's name");
    if (!module_find(p->module, 0, kernel.name))
        declare(p, (struct symbol){.name = kernel.name, .space = ".entry", .kind = SYMBOL_OTHER});
    open_scope(p);
    parse_kernel_parameters(p, &kernel);
    definition(p, &kernel);
    if (kernel.is_defined)
        *PUSH(p->arena, p->module->kernels) = kernel;
}

static struct symbol *function_named(struct parser *p, const char *name) {
    struct symbol *symbol = map_get(&p->module->symbols, 0, name);
    if (symbol && symbol->kind == SYMBOL_FUNCTION)
        return symbol;
    *PUSH(p->arena, p->module->functions) = (struct function){.name = name};
    return declare(p, (struct symbol){.name = name,
                                      .space = ".func",
                                      .kind = SYMBOL_FUNCTION,
                                      .position = p->module->functions.count - 1});
}

/* function = ".func" (".attribute" "(" ... ")")? parameters? name parameters? definition */
static void device_function(struct parser *p) {
    struct function function = {.line = p->in.token->line};
    if (reader_accept(&p->in, ".attribute")) {
        reader_expect(&p->in, "(");
        skip_past(p, ")");
    }
    open_scope(p);
    parse_function_parameters(p, &function.results);
    function.name = reader_take(&p->in, TOKEN_WORD, "the function's name");
    parse_function_parameters(p, &function.parameters);
    definition(p, &function);
    uint64_t index = function_named(p, function.name)->position;
    if (!p->module->functions.items[index].is_defined)
        p->module->functions.items[index] = function;
}

/* alias = ".alias" name "," name ";" */
static void alias(struct parser *p) {
    struct symbol *symbol = function_named(p, reader_take(&p->in, TOKEN_WORD, "a function"));
    reader_expect(&p->in, ",");
    symbol->position = function_named(p, reader_take(&p->in, TOKEN_WORD, "a function"))->position;
    reader_expect(&p->in, ";");
}

/* Debug information: only its brackets matter. */
static void section(struct parser *p) {
    skip_to(p, ";{");
    if (reader_accept(&p->in, "{"))
        skip_to(p, "}");
    p->in.token++;
}

/* target = ".target" word ("," word)* */
static void target(struct parser *p) {
    do {
        const char *word = reader_take(&p->in, TOKEN_WORD, "a target");
        p->module->common.info.is_debug |= strcmp(word, "debug") == 0;
        if (!*p->module->common.info.target && strncmp(word, "sm_", 3) == 0)
            p->module->common.info.target = word;
    } while (reader_accept(&p->in, ","));
}

/* module = (header | file | pragma | linkage? (entry | function | variables) | alias | section)* */
static void top_level(struct parser *p) {
    for (p->is_extern = false; sees_any(p, ".visible .extern .weak .common"); p->in.token++)
        p->is_extern |= reader_sees(&p->in, ".extern");
    if (reader_accept(&p->in, ".version")) {
        reader_take(&p->in, TOKEN_NUMBER, "a version");
    } else if (reader_accept(&p->in, ".target")) {
        target(p);
    } else if (reader_accept(&p->in, ".address_size")) {
        reader_expect(&p->in, "64");
    } else if (reader_accept(&p->in, ".file")) {
        source_file(p);
    } else if (reader_accept(&p->in, ".pragma")) {
        pragma(p, NULL);
    } else if (reader_accept(&p->in, ".entry")) {
        entry(p);
    } else if (reader_accept(&p->in, ".func")) {
        device_function(p);
    } else if (reader_accept(&p->in, ".alias")) {
        alias(p);
    } else if (reader_sees(&p->in, ".section")) {
        section(p);
    } else if (sees_space(p) && !reader_sees(&p->in, ".reg")) {
        parse_variables(p);
    } else {
        reader_expected(&p->in, "a PTX directive such as .version or .entry");
    }
}

void parse(struct ptx_module *module) {
    struct parser parser = {.in = {module->tokens, module->common.file, &module->common.trap},
                            .module = module,
                            .arena = &module->common.arena};
    open_scope(&parser);
    while (parser.in.token->kind != TOKEN_END)
        top_level(&parser);
    for (uint32_t i = 0; i < module->kernels.count; i++)
        module_add_kernel(&module->common, module->kernels.items[i].name,
                          &module->kernels.items[i]);
}
