/* The control-flow graph of machine code. A call leads to the instruction after it, so a function's
 * first block has no predecessor. */
#include "passes/passes.h"
#include "sass/decoder.h"

enum { BARRIERS_IN_RECURSION = 1024 };

bool is_call(const struct sass_decoder *d, uint32_t position) {
    return d->l->code.items[position].op == OP_JUMP &&
           strcmp(d->lines.items[position].opcode, "CALL") == 0;
}

static bool has_target(const struct ir_instruction *instruction) {
    return instruction->op == OP_BRANCH ||
           (instruction->op == OP_JUMP && instruction->src[0].kind == OPERAND_NONE);
}

static bool ends_block(const struct ir_instruction *instruction) {
    return instruction->op == OP_BRANCH || instruction->op == OP_JUMP ||
           instruction->op == OP_EXIT || instruction->op == OP_TRAP;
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
        bool calls = is_call(g->d, i);
        if (has_target(instruction))
            g->begins[instruction->target] = true;
        if (instruction->op == OP_BRANCH)
            add_edge_to(g, i, instruction->target);
        else if (instruction->op == OP_JUMP && !calls)
            add_table(g, i);
        g->begins[i + 1] |= ends_block(instruction);
    }
    for (uint32_t i = 0; i + 1 < l->code.count; i++) {
        const struct ir_instruction *last = &l->code.items[i];
        if (g->begins[i + 1] && (!ends_block(last) || has_guard(last) || is_call(g->d, i)))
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

const bool *blocks_of_callee(struct lowering *l, uint32_t entry) {
    bool *is_reached = NEW(l->scratch, bool, l->blocks.count);
    uint32_t *found = NEW(l->scratch, uint32_t, l->blocks.count), count = 0;
    count_work(l, (uint64_t)l->blocks.count * 16 + l->code.count);
    is_reached[found[count++] = entry] = true;
    for (uint32_t done = 0; done < count; done++) {
        const struct block *block = &l->blocks.items[found[done]];
        const struct ir_instruction *last = last_of(l, block);
        for (uint32_t i = 0; i < block->successors.count + has_target(last); i++) {
            uint32_t next = i < block->successors.count ? block->successors.items[i] : last->target;
            if (!is_reached[next])
                is_reached[found[count++] = next] = true;
        }
    }
    return is_reached;
}

/* Such as $__internal_0_$__cuda_sm20_sqrt_rn_f32_slowpath. */
static bool calls_slow_path(const struct sass_decoder *d, uint32_t position) {
    if (!is_call(d, position) || !has_target(&d->l->code.items[position]))
        return false;
    const char *name = strstr(d->lines.items[position].arguments[0].text, "__cuda_sm");
    return name &&
           (strstr(name, "_slowpath") || strstr(name, "_mediumpath") || strstr(name, "_f64_full"));
}

static void put_in_slow_path(const struct lowering *l, const struct block *block) {
    for (uint32_t i = block->first; i < block->end; i++)
        l->code.items[i].slow_path = IN_SLOW_PATH;
}

/* A branch jumps over the block that sets up the call. */
static void find_slow_paths(const struct sass_decoder *d) {
    struct lowering *l = d->l;
    for (uint32_t b = 1; b < l->blocks.count; b++) {
        const struct block *block = &l->blocks.items[b];
        struct ir_instruction *branch = last_of(l, block - 1);
        if (!calls_slow_path(d, block->end - 1) || branch->op != OP_BRANCH || !has_guard(branch) ||
            branch->variant.branch_kind || branch->target <= b || branch->slow_path)
            continue;
        uint32_t entry = last_of(l, block)->target;
        const bool *is_called =
            last_of(l, &l->blocks.items[entry])->slow_path ? NULL : blocks_of_callee(l, entry);
        for (uint32_t other = 0; is_called && other < l->blocks.count; other++)
            if (is_called[other])
                put_in_slow_path(l, &l->blocks.items[other]);
        put_in_slow_path(l, block);
        branch->slow_path = BEFORE_SLOW_PATH;
    }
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
    find_slow_paths(d);
    find_polls(d);
    size_stacks(d->l);
}
