#include "passes/dependences.h"

struct finder {
    struct lowering *l;
    struct node *nodes;
    uint32_t first;        /* of the region */
    uint32_t *after_write; /* by variable: 1 + its latest writer */
    struct edge **readers; /* by variable: those since then, latest first */
};

static struct edge *prepend(const struct finder *f, struct edge *next, uint32_t to) {
    struct edge *edge = NEW(f->l->scratch, struct edge, 1);
    *edge = (struct edge){next, to, false};
    return edge;
}

static void order(const struct finder *f, uint32_t from, uint32_t to, bool has_latency) {
    if (from == to)
        return;
    f->nodes[from].edges = prepend(f, f->nodes[from].edges, to);
    f->nodes[from].edges->has_latency = has_latency;
    f->nodes[to].incoming++;
}

static void order_by_registers(const struct finder *f, uint32_t i) {
    const struct ir_instruction *instruction = &f->l->code.items[i];
    EACH_OPERAND (source, instruction->src) {
        if (f->after_write[source->index] > f->first)
            order(f, f->after_write[source->index] - 1, i, true);
        f->readers[source->index] = prepend(f, f->readers[source->index], i);
    }
    EACH_OPERAND (result, instruction->dst) {
        if (f->after_write[result->index] > f->first)
            order(f, f->after_write[result->index] - 1, i, true);
        for (struct edge *e = f->readers[result->index]; e && e->to >= f->first; e = e->next)
            order(f, e->to, i, false);
        f->readers[result->index] = NULL;
        f->after_write[result->index] = i + 1;
    }
}

/* As for a compiler, two addresses are distinct only if they have one base register and disjoint
 * offsets. Shared accesses always alias, for the sake of warp-synchronous code with no barriers. */
static bool may_alias(const struct finder *f, uint32_t earlier, const struct ir_instruction *b) {
    const struct ir_instruction *a = &f->l->code.items[earlier];
    if (a->is_read_only || b->is_read_only ||
        (a->space != b->space && a->space < SPACE_CLUSTER && b->space < SPACE_CLUSTER))
        return false;
    const struct operand *base = &a->src[0];
    bool is_private = a->space == SPACE_GLOBAL || a->space == SPACE_LOCAL;
    if (!is_private || a->tile || b->tile || a->space != b->space || base->kind != b->src[0].kind ||
        base->index != b->src[0].index ||
        (is_variable(base) && f->after_write[base->index] > earlier))
        return true;
    return a->offset < (int64_t)b->offset + (int64_t)b->element_size * b->elements &&
           b->offset < (int64_t)a->offset + (int64_t)a->element_size * a->elements;
}

/* Stores stay in order whatever their addresses, so an edge from the latest one is enough. */
static void order_by_memory(const struct finder *f, uint32_t i) {
    const struct ir_instruction *access = &f->l->code.items[i];
    bool follows_store = false;
    for (uint32_t earlier = i; earlier-- > f->first && i - earlier <= WINDOW;) {
        unsigned op = f->l->code.items[earlier].op;
        bool is_mixed = op == (access->op == OP_LOAD ? OP_STORE : OP_LOAD);
        if ((op == OP_STORE && follows_store) ||
            (is_mixed ? !may_alias(f, earlier, access) : op != OP_STORE))
            continue;
        follows_store |= op == OP_STORE;
        count_work(f->l, sizeof(struct edge));
        order(f, earlier, i, false);
        f->nodes[i].useful_from = (uint32_t)max_u64(f->nodes[i].useful_from, earlier + 1);
    }
}

struct node *find_dependences(struct lowering *l) {
    struct finder f = {l, NEW(l->scratch, struct node, l->code.count), 0,
                       NEW(l->scratch, uint32_t, l->variables.count),
                       (struct edge **)NEW(l->scratch, void *, l->variables.count)};
    for (const struct block *b = l->blocks.items; b < l->blocks.items + l->blocks.count; b++) {
        f.first = b->first;
        for (uint32_t i = b->first; i < b->end; i++) {
            const struct ir_instruction *instruction = &l->code.items[i];
            if (!is_movable(instruction)) {
                f.first = i + 1;
                continue;
            }
            if (is_load_or_store(instruction))
                order_by_memory(&f, i);
            order_by_registers(&f, i);
        }
    }
    for (uint32_t i = l->code.count; i-- > 0;) {
        if (l->code.items[i].op == OP_LOAD)
            continue;
        uint32_t *from = &f.nodes[i].useful_from;
        *from = UINT32_MAX;
        for (const struct edge *e = f.nodes[i].edges; e; e = e->next)
            if (e->has_latency && f.nodes[e->to].useful_from < *from)
                *from = f.nodes[e->to].useful_from;
    }
    return f.nodes;
}
