/* The control-flow graph of machine code. A call leads to the instruction after it, so a function's
 * first block has no predecessor. */
#include "passes/passes.h"
#include "sass/decoder.h"

enum { STACK_POINTER = FIRST_VECTOR + 1, BARRIERS_IN_RECURSION = 1024 };

static bool is_call(const struct line *line, const struct ir_instruction *instruction) {
    return instruction->op == OP_JUMP && strcmp(line->opcode, "CALL") == 0;
}

static bool has_target(const struct ir_instruction *instruction) {
    return instruction->op == OP_BRANCH ||
           (instruction->op == OP_JUMP && instruction->src[0].kind == OPERAND_NONE);
}

struct edge {
    uint32_t from, to; /* positions */
};

struct graph {
    struct sass_decoder *d;
    bool *begins; /* by position: a block begins there */
    VECTOR(struct edge) edges;
};

static void add_edge_to(struct graph *g, uint32_t from, uint32_t to) {
    g->begins[to] = true;
    *PUSH(g->d->l->scratch, g->edges) = (struct edge){from, to};
}

/* nvdisasm notes where a jump table leads. */
static void add_table(struct graph *g, uint32_t from) {
    struct sass_decoder *d = g->d;
    const char *names = d->lines.items[from].note;
    for (names += strcspn(names, " "); *names; names += strcspn(names, ",")) {
        names++;
        const struct cubin_symbol *label =
            map_get(&d->listing->symbols_by_name, 0,
                    arena_copy_text(d->l->scratch, names, strcspn(names, ",")));
        if (label && is_code_symbol(label) && d->starts[label->section->number] &&
            label->offset < label->section->size)
            add_edge_to(g, from,
                        d->starts[label->section->number] - 1 +
                            (uint32_t)(label->offset / MACHINE_INSTRUCTION_BYTES));
    }
}

static void find_edges(struct graph *g) {
    const struct lowering *l = g->d->l;
    for (uint32_t i = 0; i < l->code.count; i++) {
        const struct ir_instruction *instruction = &l->code.items[i];
        bool calls = is_call(&g->d->lines.items[i], instruction);
        if (has_target(instruction))
            g->begins[instruction->target] = true;
        if (instruction->op == OP_BRANCH)
            add_edge_to(g, i, instruction->target);
        else if (instruction->op == OP_JUMP && !calls)
            add_table(g, i);
        g->begins[i + 1] |= instruction->op == OP_BRANCH || instruction->op == OP_JUMP ||
                            instruction->op == OP_EXIT || instruction->op == OP_TRAP;
    }
    for (uint32_t i = 0; i + 1 < l->code.count; i++) {
        const struct ir_instruction *last = &l->code.items[i];
        bool leaves = last->op == OP_BRANCH || last->op == OP_JUMP || last->op == OP_EXIT ||
                      last->op == OP_TRAP;
        if (g->begins[i + 1] &&
            (!leaves || has_guard(last) || is_call(&g->d->lines.items[i], last)))
            add_edge_to(g, i, i + 1);
    }
}

static void make_blocks(struct sass_decoder *d) {
    struct lowering *l = d->l;
    struct graph g = {.d = d, .begins = NEW(l->scratch, bool, l->code.count + 1)};
    uint32_t *block_at = NEW(l->scratch, uint32_t, l->code.count);
    g.begins[0] = true;
    find_edges(&g);
    for (uint32_t i = 0; i < l->code.count; i++) {
        if (g.begins[i])
            *PUSH(l->scratch, l->blocks) =
                (struct block){.routine = l->routines.items[0], .first = i};
        block_at[i] = l->blocks.count - 1;
        l->blocks.items[block_at[i]].end = i + 1;
    }
    for (uint32_t i = 0; i < g.edges.count; i++)
        add_edge(l, block_at[g.edges.items[i].from], block_at[g.edges.items[i].to]);
    for (struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count; each++)
        if (has_target(each))
            each->target = block_at[each->target];
}

static bool has_fixed_address(const struct ir_instruction *load, const uint32_t *written,
                              uint32_t stamp) {
    EACH_OPERAND (source, load->src)
        if (source != &load->src[GUARD] && written[source->index] == stamp)
            return false;
    return true;
}

/* Nothing marks a volatile load of shared memory, or one of a block's scope. But ptxas would have
 * taken any other load of a fixed address out of a loop that has no store and no barrier. A call
 * may poll if anything does. */
static void mark_polls(struct lowering *l, uint32_t first, uint32_t end, uint32_t *written,
                       bool calls_poll) {
    bool is_quiet = true;
    count_work(l, (uint64_t)(end - first) * 2 * MAX_SOURCES);
    for (const struct ir_instruction *each = l->code.items + first; each < l->code.items + end;
         each++) {
        is_quiet &= (each->op != OP_STORE || each->space == SPACE_LOCAL) && each->op != OP_BARRIER;
        EACH_OPERAND (result, each->dst)
            written[result->index] = end;
    }
    for (struct ir_instruction *each = l->code.items + first; each < l->code.items + end; each++)
        each->may_poll |= each->op == OP_JUMP
                              ? calls_poll
                              : is_quiet && each->op == OP_LOAD && each->space != SPACE_LOCAL &&
                                    each->space != SPACE_CONSTANT &&
                                    has_fixed_address(each, written, end);
}

static void find_polls(struct lowering *l) {
    uint32_t *written = NEW(l->scratch, uint32_t, MACHINE_VARIABLES);
    bool has_yield = false;
    for (uint32_t i = 0; i < l->code.count; i++)
        has_yield |= l->code.items[i].op == OP_CONVERGE &&
                     l->code.items[i].variant.convergence_step == CONVERGE_YIELD;
    for (uint32_t b = 0; b < l->blocks.count; b++) {
        const struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (last->op == OP_BRANCH && last->target <= b)
            mark_polls(l, l->blocks.items[last->target].first, l->blocks.items[b].end, written,
                       has_yield);
    }
    find_polling_loops(l);
}

/* A kernel sets its stack pointer and makes room for its frame. Any more is a callee's frame or an
 * alloca. Each convergence barrier can be open for half as many sets of lanes as there are lanes.
 */
static void size_stacks(struct lowering *l) {
    uint64_t stack_writes = 0, numbers = 0, saves = 0;
    for (const struct ir_instruction *each = l->code.items; each < l->code.items + l->code.count;
         each++) {
        uint64_t number;
        stack_writes += writes_variable(each, STACK_POINTER);
        if (each->op == OP_CONVERGE && literal_of(l, each->src[1], &number)) {
            numbers |= bit((unsigned)number);
            saves |= each->variant.convergence_step == CONVERGE_SAVE;
        }
    }
    l->program->has_open_stack = stack_writes > 1U + (l->routines.items[0]->frame_bytes != 0);
    l->program->convergence_barriers =
        count_bits(numbers) * (MAX_LANES / 2 + 1) + (saves ? BARRIERS_IN_RECURSION : 0);
}

void analyse_control_flow(struct sass_decoder *d) {
    make_blocks(d);
    find_reconvergence_points(d->l);
    find_polls(d->l);
    size_stacks(d->l);
}
