/* Calls and returns. Arguments and results are passed in a fixed sequence of 32-bit registers.
 * A device function keeps its local variables on a stack in the thread's local memory. */
#include "decode/decoder.h"

enum { FRAME_ALIGNMENT = 16, MAX_PASSED_WORDS = 32768 };

static struct operand pinned(struct lowering *l, struct operand *operand) {
    if (operand->kind == OPERAND_NONE) {
        *operand = new_variable(l, 32);
        l->variables.items[operand->index].is_pinned = true;
    }
    return *operand;
}

static struct operand stack_pointer(struct lowering *l) {
    return pinned(l, &l->stack_pointer);
}

static struct operand passing_register(struct decoder *d, uint32_t word) {
    if (word >= MAX_PASSED_WORDS)
        unsupported(d, "arguments of over 128 KiB in all");
    while (d->passing.count <= word)
        *PUSH(d->l->scratch, d->passing) = (struct operand){0};
    return pinned(d->l, &d->passing.items[word]);
}

static const struct operand *passing_registers(struct decoder *d, uint32_t first, uint32_t count) {
    for (uint32_t word = 0; word < count; word++)
        passing_register(d, first + word);
    return count ? &d->passing.items[first] : NULL;
}

/* A .param, a register, a vector or a number, as the words of the formal that it stands for. */
static struct operand *words_given(struct decoder *d, const struct token *token,
                                   const struct symbol *formal) {
    const struct symbol *symbol = symbol_at(d, token);
    if (symbol && symbol->kind == SYMBOL_ARGUMENT)
        return argument_words(d, symbol);
    d->in.token = token;
    if (reader_sees(&d->in, "{"))
        return words_of_vector(d, formal);
    if (formal->size > 8)
        reader_fail(&d->in, "'%s' must be passed in a .param or a vector", formal->name);
    struct operand *words = NEW(d->l->scratch, struct operand, 2);
    if (formal->type == TYPE_PRED) {
        words[0] =
            COMPUTE(d, 32, LANE_SELECT_32, "i", immediate(d, 1), immediate(d, 0), predicate(d));
        return words;
    }
    bool is_of_parts = words_of(formal) == 2 && type_bits(formal->type) < 64; /* as in .b8 x[8] */
    words[0] = source(d, is_of_parts ? TYPE_B64 : formal->type, true);
    if (words_of(formal) == 2)
        words[1] = COMPUTE(d, 32, LANE_HIGH_WORD, "i", words[0]);
    return words;
}

static void receive(struct decoder *d, const struct token *token, const struct symbol *formal,
                    const struct operand *words) {
    const struct symbol *symbol = symbol_at(d, token);
    if (symbol && symbol->kind == SYMBOL_ARGUMENT) {
        for (uint32_t i = 0; i < words_of(formal); i++)
            emit_part(d, move_of(argument_word(d, symbol, i), words[i]));
        return;
    }
    d->in.token = token;
    if (reader_sees(&d->in, "{")) {
        receive_vector(d, formal, words);
        return;
    }
    if (formal->type == TYPE_PRED) {
        emit_part(d,
                  COMPARE(LANE_LT_U32, "i", destination(d, 1, false), immediate(d, 0), words[0]));
        return;
    }
    if (formal->size > 8 || count_bits(formal->size) != 1)
        unsupported(d, "this kind of result in a register");
    struct operand result = destination(d, (unsigned)formal->size * 8, formal->size < 4);
    emit_part(d, formal->size == 8 ? LANES(LANE_PACK_64, "i", result, words[0], words[1])
                 : result.wide     ? LANES(LANE_WIDEN_U32, "i", result, words[0])
                                   : move_of(result, words[0]));
}

static void check_formals(struct decoder *d, const struct function *function) {
    for (uint32_t i = 0; i < function->parameters.count; i++)
        check_argument(d, function->parameters.items[i]);
    for (uint32_t i = 0; i < function->results.count; i++)
        check_argument(d, function->results.items[i]);
}

/* Words that were never written are padding, and are not passed. */
static void send_all(struct decoder *d, const struct operand_list *given,
                     const struct symbols *formals) {
    for (uint32_t i = 0, next = 0; i < given->count; i++) {
        const struct operand *words = words_given(d, given->items[i], formals->items[i]);
        for (uint32_t word = 0; word < words_of(formals->items[i]); word++, next++)
            if (words[word].kind != OPERAND_NONE)
                emit_part(d, move_of(passing_register(d, next), words[word]));
    }
}

static void receive_all(struct decoder *d, const struct operand_list *given,
                        const struct symbols *formals) {
    for (uint32_t i = 0, next = 0; i < given->count; i++) {
        uint32_t count = words_of(formals->items[i]);
        receive(d, given->items[i], formals->items[i], passing_registers(d, next, count));
        next += count;
    }
}

/* What CUDA's driver provides. `shape` has the words of each argument. */
static const struct service {
    const char *name, *shape;
    enum system_call call;
} services[] = {{"vprintf", "22", SYSTEM_PRINT},
                {"__assertfail", "22122", SYSTEM_ASSERT},
                {"malloc", "2", SYSTEM_ALLOCATE},
                {"free", "2", SYSTEM_FREE}};

static const struct service *service_for(const struct decoder *d, const struct function *callee) {
    for (const struct service *s = services; s < services + COUNT_OF(services); s++) {
        bool is_it = strcmp(s->name, callee->name) == 0 && callee->results.count <= 1 &&
                     strlen(s->shape) == callee->parameters.count;
        for (uint32_t i = 0; is_it && s->shape[i]; i++)
            is_it = words_of(callee->parameters.items[i]) == (uint32_t)(s->shape[i] - '0');
        if (is_it && (!callee->results.count || callee->results.items[0]->size <= 8))
            return s;
    }
    char what[400] = "";
    text_append(what, sizeof what,
                "a call of '%.200s', which the module does not define; compile the program as one "
                "file, without -rdc",
                callee->name);
    unsupported(d, what);
}

static void call_driver(struct decoder *d, const struct call *call) {
    const struct function *callee = call->callee;
    const struct service *service = service_for(d, callee);
    struct operand result = new_variable(d->l, 64), words[2];
    struct ir_instruction system = {
        .op = OP_SYSTEM, .variant.system_call = (uint8_t)service->call, .dst = {result}};
    for (uint32_t i = 0; i < callee->parameters.count && i < MEMBERS; i++) {
        struct operand *given =
            words_given(d, call->arguments.items[i], callee->parameters.items[i]);
        struct operand zero = immediate(d, 0);
        system.src[i] = COMPUTE(d, 64, LANE_PACK_64, "i", given[0].kind ? given[0] : zero,
                                service->shape[i] == '2' && given[1].kind ? given[1] : zero);
    }
    emit_part(d, system);
    d->l->kernel->info.needs_variables |= service->call >= SYSTEM_ALLOCATE;
    if (!callee->results.count)
        return;
    words[0] = result;
    words[1] = new_variable(d->l, 32);
    if (words_of(callee->results.items[0]) == 2)
        emit_part(d, LANES(LANE_HIGH_WORD, "i", words[1], result));
    receive(d, call->results.items[0], callee->results.items[0], words);
}

static void call_routine(struct decoder *d, const struct call *call) {
    struct lowering *l = d->l;
    const struct function *callee = next_callee(d, call, NULL);
    struct ir_instruction jump = {.op = OP_CALL, .dst = {pinned(l, &d->link)}};
    if (call->callee) {
        jump.callee = routine_for(d, callee);
    } else {
        d->in.token = call->target;
        jump.src[0] = source(d, TYPE_U64, false);
    }
    if (d->routine->is_recursive && (!call->callee || jump.callee->scc == d->routine->scc)) {
        jump.variant.is_recursive = true;
        jump.src[1] = stack_pointer(l);
        l->program->has_open_stack = true;
    }
    if (callee) {
        check_formals(d, callee);
        send_all(d, &call->arguments, &callee->parameters);
    }
    emit_part(d, jump);
    if (callee)
        receive_all(d, &call->results, &callee->results);
}

static void call(struct decoder *d) {
    claim(d, "uni");
    require_all_claimed(d);
    struct call call = read_call(d);
    const struct token *end = d->in.token;
    if (call.callee && !call_matches(&call, call.callee))
        reader_fail(&d->in, "this call does not match the parameters of '%s'", call.callee->name);
    if (has_guard(&d->out)) {
        d->out.op = OP_BRANCH;
        d->out.target = d->statement + 1;
        d->out.src[GUARD].modifier ^= NEGATED;
        emit(d);
        d->out.src[GUARD] = (struct operand){0};
    }
    if (call.callee && !call.callee->is_defined)
        call_driver(d, &call);
    else
        call_routine(d, &call);
    d->in.token = end;
}

/* A function's returns branch to its end, so that diverged lanes reconverge there. */
static void leave(struct decoder *d) {
    claim(d, "uni");
    d->out.target = function_of(d->routine)->statements.count;
    if (is_named(d, "exit") || is_in_kernel(d))
        d->out.op = OP_EXIT;
    else if (d->statement + 1 < d->out.target)
        d->out.op = OP_BRANCH;
}

static void claim_address_type(struct decoder *d) {
    require(d, "u64");
    frame_of(d);
    d->l->program->has_open_stack = true;
}

/* The stack stays aligned for the frames above it. */
static void allocate_on_stack(struct decoder *d) {
    struct lowering *l = d->l;
    claim_address_type(d);
    struct operand result = read_destination(d, 64), size = read_source(d, TYPE_U64);
    uint64_t alignment = reader_accept(&d->in, ",") ? reader_count(&d->in, 1 << 23) : 0;
    alignment = max_u64(alignment, FRAME_ALIGNMENT);
    struct operand top = stack_pointer(l), spare = immediate(d, alignment - 1);
    struct operand mask = immediate(d, 0 - alignment);
    struct operand start = COMPUTE(d, 32, LANE_ADD_32, "i", top, spare);
    emit_part(d, LANES(LANE_AND_32, "i", start, start, mask));
    emit_part(d, LANES(LANE_ADD_CARRIED_32, "i", top, start, size, spare));
    emit_part(d, LANES(LANE_AND_32, "i", top, top, mask));
    emit_part(d, LANES(LANE_WIDEN_U32, "i", result, start));
}

static void save_or_restore_stack(struct decoder *d) {
    claim_address_type(d);
    struct operand top = stack_pointer(d->l);
    emit_part(d, is_named(d, "stacksave") ? LANES(LANE_WIDEN_U32, "i", read_destination(d, 64), top)
                                          : move_of(top, read_source(d, TYPE_U64)));
}

struct operand frame_of(struct decoder *d) {
    if (d->frame.kind == OPERAND_NONE)
        d->frame = new_variable(d->l, 32);
    return d->frame;
}

static const struct token *tokens_naming(struct decoder *d, const struct symbol *formal) {
    struct token name = {formal->name, function_of(d->routine)->line, TOKEN_WORD};
    struct token *tokens = NEW(d->l->scratch, struct token, MAX_LIST_TOKENS + 1), *end = tokens;
    if (formal->kind == SYMBOL_VECTOR)
        end = list_components(d->l->scratch, name, formal->lanes, tokens);
    else
        *end++ = name;
    *end = (struct token){"", name.line, TOKEN_END};
    return tokens;
}

/* Moves the function's own parameters or results to or from the passing registers. */
static void pass_formals(struct decoder *d, const struct symbols *formals, bool is_outward) {
    d->scope = formals->count ? formals->items[0]->scope : 0;
    for (uint32_t i = 0, next = 0; i < formals->count; next += words_of(formals->items[i++])) {
        const struct symbol *formal = formals->items[i];
        uint32_t count = words_of(formal);
        const struct token *name = tokens_naming(d, formal);
        if (module_find(d->module, d->scope, formal->name) != formal) /* as "_" may be */
            reader_fail(&d->in, "'%s' is declared twice", formal->name);
        bool is_in_frame = is_placed(d, formal);
        const struct operand *words =
            is_outward && !is_in_frame ? words_given(d, name, formal) : NULL;
        for (uint32_t word = 0; word < count; word++) {
            if (words && words[word].kind == OPERAND_NONE)
                continue;
            struct operand passing = passing_register(d, next + word);
            if (is_in_frame)
                emit_part(d, local_access(is_outward, passing,
                                          address_of(d, formal, 4 * (int64_t)word, false), 0));
            else if (words)
                emit_part(d, move_of(passing, words[word]));
        }
        if (!is_outward && !is_in_frame)
            receive(d, name, formal, passing_registers(d, next, count));
    }
}

void begin_routine(struct decoder *d) {
    struct ir_instruction placeholder = {.op = OP_REMOVED};
    d->frame = (struct operand){0};
    d->prologue = d->l->code.count;
    emit_part(d, placeholder); /* for end_routine, which knows the frame's size */
    emit_part(d, placeholder);
    if (is_in_kernel(d))
        return;
    d->return_address = new_variable(d->l, 32);
    emit_part(d, move_of(d->return_address, pinned(d->l, &d->link)));
    check_formals(d, function_of(d->routine));
    place_addressed_formals(d);
    pass_formals(d, &function_of(d->routine)->parameters, false);
}

static void fill_placeholder(struct lowering *l, uint32_t at, struct ir_instruction instruction) {
    instruction.source = l->code.items[at].source;
    l->code.items[at] = instruction;
}

void end_routine(struct decoder *d) {
    struct lowering *l = d->l;
    uint64_t *bytes = &d->routine->frame_bytes;
    if (is_in_kernel(d)) {
        emit_part(d, (struct ir_instruction){.op = OP_EXIT});
        return;
    }
    pass_formals(d, &function_of(d->routine)->results, true);
    if (d->frame.kind != OPERAND_NONE) {
        struct operand top = stack_pointer(l);
        *bytes = round_up(*bytes, FRAME_ALIGNMENT);
        fill_placeholder(l, d->prologue, move_of(d->frame, top));
        fill_placeholder(l, d->prologue + 1,
                         LANES(LANE_ADD_32, "i", top, top, immediate(d, *bytes)));
        emit_part(d, move_of(top, d->frame));
    }
    emit_part(d, (struct ir_instruction){.op = OP_RETURN, .src = {d->return_address}});
}

void start_stack(struct lowering *l) {
    uint64_t *bytes = &l->routines.items[0]->frame_bytes;
    *bytes = round_up(*bytes, FRAME_ALIGNMENT);
    if (l->stack_pointer.kind != OPERAND_NONE)
        fill_placeholder(l, 0,
                         move_of(l->stack_pointer, new_literal(l, LOCAL_WINDOW + *bytes, false)));
}

const struct opcode calls_opcodes[] = {{"call", NULL, call},
                                       {"ret exit", NULL, leave},
                                       {"alloca", NULL, allocate_on_stack},
                                       {"stacksave stackrestore", NULL, save_or_restore_stack},
                                       {0}};
