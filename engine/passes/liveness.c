/* Liveness, as one interval of positions for each variable. It walks back from each use, so the
 * cost follows the lengths of the live ranges and not variables times blocks. */
#include "passes/passes.h"

struct reference {
    struct reference *next;
    uint32_t block;
    bool is_read; /* before any write in the block; otherwise an unguarded write */
};

struct analysis {
    struct lowering *l;
    struct reference **references;
    uint32_t *written_in;        /* by variable: 1 + the last block with an unguarded write */
    uint32_t *kills, *live_into; /* by block: 1 + the variable being traced */
    uint32_t *stack;

    /* For find_live_out. */
    struct live_out *live_out;
    const uint8_t *words;
    uint32_t *leaves; /* by block, as `kills` */
};

static void cover(struct variable *variable, uint32_t position) {
    variable->first = position < variable->first ? position : variable->first;
    variable->last = position > variable->last ? position : variable->last;
}

static void add_reference(struct analysis *a, uint32_t variable, uint32_t block, bool is_read) {
    struct reference *latest = a->references[variable];
    if (a->written_in[variable] == block + 1 || (is_read && latest && latest->block == block))
        return;
    a->references[variable] = NEW(a->l->scratch, struct reference, 1);
    *a->references[variable] = (struct reference){latest, block, is_read};
    if (!is_read)
        a->written_in[variable] = block + 1;
}

static void scan(struct analysis *a, uint32_t block, uint32_t i) {
    const struct ir_instruction *instruction = &a->l->code.items[i];
    EACH_OPERAND (operand, instruction->src) {
        struct variable *variable = &a->l->variables.items[operand->index];
        variable->reads++;
        cover(variable, 2 * i);
        add_reference(a, operand->index, block, true);
    }
    EACH_OPERAND (operand, instruction->dst) {
        struct variable *variable = &a->l->variables.items[operand->index];
        variable->first_writer = variable->writes++ ? variable->first_writer : i;
        variable->writer = i;
        cover(variable, 2 * i + 1);
        if (is_whole_write(instruction))
            add_reference(a, operand->index, block, false);
    }
}

static void note_live_out(struct analysis *a, uint32_t index, uint32_t block) {
    if (is_unwritten(&a->l->variables.items[index], a->l->blocks.items[block].end))
        return;
    if (a->leaves[block] != index + 1)
        a->live_out[block].words += a->words[index];
    a->leaves[block] = index + 1;
}

static void trace(struct analysis *a, uint32_t index) {
    struct variable *variable = &a->l->variables.items[index];
    uint32_t stamp = index + 1, depth = 0;
    variable->is_ssa = variable->writes == 1 && !variable->is_pinned;
    if (variable->is_pinned) {
        variable->reads += 2; /* so it is neither dead nor read once */
        cover(variable, 0);
        cover(variable, 2 * a->l->code.count - 1);
        return;
    }
    for (const struct reference *m = a->references[index]; m; m = m->next) {
        (m->is_read ? a->live_into : a->kills)[m->block] = stamp;
        if (m->is_read)
            a->stack[depth++] = m->block;
    }
    uint64_t edges = 0;
    bool is_undefined = false;
    while (depth) {
        const struct block *block = &a->l->blocks.items[a->stack[--depth]];
        is_undefined |= a->stack[depth] == block->routine->first_block;
        cover(variable, 2 * block->first);
        edges += block->predecessors.count;
        for (uint32_t i = 0; i < block->predecessors.count; i++) {
            uint32_t before = block->predecessors.items[i], end = a->l->blocks.items[before].end;
            cover(variable, end ? 2 * end - 1 : 0);
            if (a->live_out)
                note_live_out(a, index, before);
            if (a->kills[before] != stamp && a->live_into[before] != stamp) {
                a->live_into[before] = stamp;
                a->stack[depth++] = before;
            }
        }
    }
    variable->is_undefined = is_undefined;
    variable->is_ssa &= !is_undefined;
    count_work(a->l, edges);
    for (const struct reference *m = a->references[index]; m && a->live_out; m = m->next)
        if (a->leaves[m->block] == stamp)
            *PUSH(a->l->scratch, a->live_out[m->block].referenced) = index;
}

static void analyse(struct lowering *l, struct live_out *live_out, const uint8_t *words) {
    uint32_t variables = l->variables.count, blocks = l->blocks.count;
    struct analysis a = {l,
                         (struct reference **)NEW(l->scratch, void *, variables),
                         NEW(l->scratch, uint32_t, variables),
                         NEW(l->scratch, uint32_t, blocks),
                         NEW(l->scratch, uint32_t, blocks),
                         NEW(l->scratch, uint32_t, blocks),
                         live_out,
                         words,
                         live_out ? NEW(l->scratch, uint32_t, blocks) : NULL};
    for (uint32_t v = 0; v < variables; v++) {
        struct variable *variable = &l->variables.items[v];
        variable->writes = variable->reads = variable->last = 0;
        variable->first = UINT32_MAX;
    }
    for (uint32_t b = 0; b < blocks; b++)
        for (uint32_t i = l->blocks.items[b].first; i < l->blocks.items[b].end; i++)
            scan(&a, b, i);
    for (uint32_t v = 0; v < variables; v++)
        trace(&a, v);
}

void find_liveness(struct lowering *l) {
    analyse(l, NULL, NULL);
}

const struct live_out *find_live_out(struct lowering *l, const uint8_t *words) {
    struct live_out *live_out = NEW(l->scratch, struct live_out, l->blocks.count);
    analyse(l, live_out, words);
    return live_out;
}

uint32_t *find_pressure(const struct lowering *l, uint32_t *peak) {
    uint32_t positions = 2 * l->code.count;
    uint32_t *pressure = NEW(l->scratch, uint32_t, (size_t)positions + 1);
    for (uint32_t i = 0; i < l->variables.count; i++) {
        const struct variable *v = &l->variables.items[i];
        if (words_held(v)) {
            pressure[v->first] += words_held(v);
            pressure[v->last + 1] -= words_held(v);
        }
    }
    *peak = pressure[0];
    for (uint32_t at = 1; at < positions; at++) {
        pressure[at] += pressure[at - 1];
        *peak = (uint32_t)max_u64(*peak, pressure[at]);
    }
    return pressure;
}
