/* Branches, calls and convergence barriers. Until flow.c has run, a target is a position. */
#include "sass/decoder.h"

/* By CUDA's calling convention, arguments begin at R4, and so does a result. */
enum { FIRST_ARGUMENT = FIRST_VECTOR + 4 };

int system_call_named(const char *name) {
    return index_in("vprintf __assertfail malloc free", name);
}

static struct reference take_label(struct sass_decoder *d) {
    struct reference label;
    expect(d, read_reference(d->listing, take_argument(d, ARGUMENT_SYMBOL)->text, &label) &&
                  label.symbol);
    return label;
}

/* A further predicate joins the guard. */
static struct operand take_condition(struct sass_decoder *d) {
    return next_is(d, ARGUMENT_PREDICATE) ? take_predicate(d) : (struct operand){0};
}

/* For the passes to see that it may not be taken, such a branch has a guard that always holds. */
static void branch(struct sass_decoder *d) {
    struct ir_instruction *out = &d->out;
    enum branch_kind kind = take(d, "U") ? BRANCH_IF_ALL : BRANCH_PLAIN;
    kind = kind && take_which(d, "ALL ANY") == 1 ? BRANCH_IF_ANY : kind;
    kind = take(d, "CONV") ? BRANCH_IF_CONVERGED : take(d, "DIV") ? BRANCH_IF_DIVERGED : kind;
    out->op = OP_BRANCH;
    out->variant.branch_kind = (uint8_t)kind;
    out->src[1] = take_condition(d);
    if (kind >= BRANCH_IF_CONVERGED)
        out->src[MEMBERS] =
            next_is(d, ARGUMENT_REGISTER) ? take_value(d, VALUE_I32) : literal_word(d, UINT32_MAX);
    out->src[0] = kind ? out->src[GUARD] : (struct operand){0};
    if (kind || (out->src[1].kind != OPERAND_NONE && !has_guard(out)))
        out->src[GUARD] = truth(true);
    out->target = link_code(d, take_label(d));
}

/* To a register, plus a label, a number or the next instruction's address. */
static void jump_through_register(struct sass_decoder *d, uint64_t base) {
    struct ir_instruction *out = &d->out;
    out->op = OP_JUMP;
    take_registers(d, out->src, 1, false, false); /* all code lies below 2^32 */
    if (next_is(d, ARGUMENT_SYMBOL))
        base = address_of_reference(take_label(d));
    else if (next_is(d, ARGUMENT_INTEGER))
        base += (uint64_t)take_argument(d, ARGUMENT_INTEGER)->value;
    out->offset = (int32_t)(uint32_t)base;
}

static void jump(struct sass_decoder *d) {
    bool is_relative = is_opcode(d, "RET") ? take_one_of(d, "ABS REL") : is_opcode(d, "BRX BRXU");
    take(d, "NODEC");
    jump_through_register(
        d, is_relative ? d->section->address + d->address + MACHINE_INSTRUCTION_BYTES : 0);
}

static void call_system(struct sass_decoder *d, int call) {
    static const struct {
        uint8_t offset;
        bool wide;
    } arguments[MEMBERS] = {{0, true}, {2, true}, {4, false}, {6, true}};
    struct ir_instruction *out = &d->out;
    out->op = OP_SYSTEM;
    out->variant.system_call = (uint8_t)call;
    for (unsigned i = 0; i < MEMBERS; i++)
        out->src[i] = (struct operand){FIRST_ARGUMENT + arguments[i].offset, OPERAND_REGISTER,
                                       AS_IS, arguments[i].wide};
    out->dst[0] = out->src[0];
}

static void link_pointed_functions(struct sass_decoder *d) {
    for (uint32_t s = 0; !d->has_linked_all && s < d->listing->symbols.count; s++) {
        struct cubin_symbol *symbol = d->listing->symbols.items[s];
        if (is_code_symbol(symbol) && !symbol->offset && symbol->name[0] != '.' &&
            !symbol->is_kernel)
            link_code(d, (struct reference){symbol, 0});
    }
    d->has_linked_all = true;
}

/* ptxas also calls a label, as a branch that reaches further. */
static void call(struct sass_decoder *d) {
    bool is_absolute = take_one_of(d, "REL ABS");
    take(d, "NOINC");
    if (next_is(d, ARGUMENT_REGISTER) && d->line->listed->is_system_call) {
        call_system(d, SYSTEM_INDIRECT);
        d->out.src[MEMBERS] = take_value(d, VALUE_I64);
    } else if (next_is(d, ARGUMENT_REGISTER)) {
        jump_through_register(d, 0);
        if (is_absolute)
            link_pointed_functions(d);
    } else {
        struct reference callee = take_label(d);
        int service = callee.symbol->section ? -1 : system_call_named(callee.symbol->name);
        d->out.op = starts_with(callee.symbol->name, ".L") ? OP_BRANCH : OP_JUMP;
        if (service >= 0)
            call_system(d, service);
        else
            d->out.target = link_code(d, callee);
    }
}

static void leave(struct sass_decoder *d) {
    d->out.op = OP_EXIT;
    d->out.src[has_guard(&d->out) ? 1 : GUARD] = take_condition(d);
}

static void trap(struct sass_decoder *d) {
    take_one_of(d, "TRAP INT");
    if (next_is(d, ARGUMENT_INTEGER))
        take_number(d, UINT32_MAX);
    d->out.op = OP_TRAP;
}

static void converge(struct sass_decoder *d, enum convergence_step step) {
    int number = index_in("B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 B10 B11 B12 B13 B14 B15",
                          take_argument(d, ARGUMENT_NAME)->text);
    expect(d, number >= 0);
    d->out.op = OP_CONVERGE;
    d->out.variant.convergence_step = (uint8_t)step;
    d->out.src[1] = literal_word(d, (uint32_t)number);
}

/* BSSY's label is where its BSYNC ends, and only a hint. */
static void use_barrier(struct sass_decoder *d) {
    enum convergence_step step =
        (enum convergence_step)index_in("BSSY BSYNC BREAK", d->line->opcode);
    d->out.src[2] = take_condition(d);
    converge(d, step);
    d->out.timing.effects = step == CONVERGE_WAIT ? RECONVERGES : 0;
    if (step == CONVERGE_JOIN)
        take_label(d);
}

static void move_barrier(struct sass_decoder *d) {
    take_one_of(d, "32");
    if (next_is(d, ARGUMENT_NAME)) {
        converge(d, CONVERGE_RESTORE);
        take_registers(d, d->out.src, 1, false, false);
        return;
    }
    take(d, "CLEAR");
    struct operand copy = take_result(d, false);
    converge(d, copy.index == SINK_REGISTER ? CONVERGE_LEAVE : CONVERGE_SAVE);
    d->out.dst[0] = copy;
}

static void yield(struct sass_decoder *d) {
    d->out.op = OP_CONVERGE;
    d->out.variant.convergence_step = CONVERGE_YIELD;
    d->out.is_sleep = is_opcode(d, "NANOSLEEP");
    d->out.timing.effects = d->out.is_sleep ? SLEEPS : 0;
    while (d->out.is_sleep && take(d, "WARP RAND SYNCS"))
        continue;
    if (d->out.is_sleep)
        d->out.src[0] = take_value(d, VALUE_I32);
}

static void do_nothing(struct sass_decoder *d) {
    d->out.op = OP_STEP;
    if (is_opcode(d, "PMTRIG"))
        take_number(d, UINT32_MAX);
}

const struct sass_opcode sass_control[] = {
    {"BRA", NULL, branch},
    {"RET BRX BRXU JMX JMXU", NULL, jump},
    {"CALL", NULL, call},
    {"EXIT", NULL, leave},
    {"BPT", NULL, trap},
    {"BSSY BSYNC BREAK", NULL, use_barrier},
    {"BMOV", NULL, move_barrier},
    {"YIELD NANOSLEEP", NULL, yield},
    {"NOP ERRBAR CGAERRBAR PMTRIG PREEXIT ACQBULK", NULL, do_nothing},
    {0}};
