/* The programs lean on what lowering rewrites: copies, products before sums, address offsets, loads
 * after stores, and variables that are written only once. They use every unit and kind of memory.
 */
#include "random_program.h"

#include "base/bits.h"

#include <inttypes.h>
#include <stdio.h>

/* In shared memory, after each thread's own bytes. */
enum { AT_MAIL = MOST_THREADS * OWN_BYTES, AT_COPIES = AT_MAIL + 4 * MOST_THREADS };
enum { AT_SHARED_BINS = AT_COPIES + 4 * MOST_THREADS };

/* The operands' sizes. */
static const struct shape {
    const char *opcode, *operands;
    enum kind kind;
} shapes[] = {{"mov.b32", "ww", MOVE},      {"mov.u32", "ww", MOVE},
              {"mov.s32", "ww", MOVE},      {"mov.b64", "ll", MOVE},
              {"mov.pred", "pp", MOVE},     {"not.pred", "pp", NOT},
              {"and.pred", "ppp", AND},     {"add.s32", "www", ADD},
              {"add.u32", "www", ADD},      {"add.s64", "lll", ADD},
              {"add.u64", "lll", ADD},      {"sub.s32", "www", SUB},
              {"xor.b32", "www", XOR},      {"mul.lo.s32", "www", MUL},
              {"mul.wide.u32", "lww", MUL}, {"mul.wide.s32", "lww", MUL_SIGNED},
              {"shl.b32", "wwn", SHIFT},    {"shl.b64", "lln", SHIFT},
              {"cvt.u64.u32", "lw", WIDEN}, {"cvt.s64.s32", "lw", WIDEN_SIGNED},
              {"cvt.u32.u64", "wl", MOVE},  {"setp.lt.u32", "pww", LESS},
              {"setp.lt.u64", "pll", LESS}, {"selp.b32", "wwwp", SELECT}};

/* Each gives back a number below 32 exactly, by way of other units. The last two are collective. */
#define BY_WAY_OF(type, x, work) \
    "cvt.rn." type ".u32 " x ", $1; " work " cvt.rzi.u32." type " $0, " x
static const char *const detours[] = {
    "nanosleep.u32 $1; mov.u32 $0, $1",
    "fence.acq_rel.gpu; mov.u32 $0, $1",
    BY_WAY_OF("f32", "%f0", "fma.rn.f32 %f0, %f0, 3.0, %f0; mul.f32 %f0, %f0, 0.25;"),
    BY_WAY_OF("f32", "%f0", "mul.f32 %f0, %f0, %f0; sqrt.rn.f32 %f0, %f0;"),
    BY_WAY_OF("f64", "%fd0", "add.f64 %fd0, %fd0, %fd0; mul.f64 %fd0, %fd0, 0.5;"),
    BY_WAY_OF("f16", "%h0", "add.f16 %h1, %h0, %h0; sub.f16 %h0, %h1, %h0;"),
    BY_WAY_OF("f32", "%f0",
              "mov.b32 %r0, 0; mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
              "{%f0,%f1,%f2,%f3}, {%r0,%r0}, {%r0}, {%f0,%f0,%f0,%f0};"),
    "shfl.sync.bfly.b32 %r0, $1, 5, 31, -1; shfl.sync.bfly.b32 $0, %r0, 5, 31, -1"};

struct maker {
    struct program *p;
    uint64_t seed;
    unsigned visible[MAX_VARIABLES]; /* the variables that are set on every path to here */
    unsigned visible_count;
    unsigned depth;
    bool may_diverge; /* a block's threads do not all come here */

    /* Variables: the thread's number in the grid, and the addresses of its own memory. */
    unsigned number, global, word, shared, local, generic_shared, generic_local;
};

static unsigned below(struct maker *m, unsigned limit) {
    return (unsigned)(next_random(&m->seed) >> 32) % limit;
}

static unsigned named(struct maker *m, char size, const char *name, uint64_t start) {
    assert_true(m->p->variable_count < MAX_VARIABLES);
    struct variable *variable = &m->p->variables[m->p->variable_count];
    *variable = (struct variable){.size = size, .start = start};
    (void)snprintf(variable->name, sizeof variable->name, "%s", name);
    return m->p->variable_count++;
}

static unsigned fresh(struct maker *m, char size) {
    return named(m, size, text("%%v%c%u", size, m->p->variable_count), 0);
}

static unsigned literal(struct maker *m, uint64_t value) {
    return named(m, 'n', text("%" PRIu64, value), value);
}

static unsigned shown(struct maker *m, unsigned variable) {
    return m->visible[m->visible_count++] = variable;
}

static char size_of(const struct maker *m, unsigned variable) {
    return m->p->variables[variable].size;
}

/* Recent variables are the likeliest, so that chains form. */
static unsigned existing(struct maker *m, char size) {
    for (unsigned i = below(m, 2) ? m->visible_count : below(m, m->visible_count) + 1;; i--) {
        i = i ? i : m->visible_count;
        if (size_of(m, m->visible[i - 1]) == size && below(m, 4))
            return m->visible[i - 1];
    }
}

static unsigned source(struct maker *m, char size) {
    if (size == 'n' || (size != 'p' && !below(m, 8)))
        return literal(m, below(m, 32));
    return existing(m, size);
}

static struct step *append(struct maker *m, enum kind kind, const char *opcode, unsigned a,
                           unsigned b) {
    assert_true(m->p->step_count < MAX_STEPS);
    struct step *step = &m->p->steps[m->p->step_count++];
    *step = (struct step){.kind = kind, .opcode = opcode, .operands = {NO_VARIABLE, a, b}};
    return step;
}

static unsigned compute(struct maker *m, enum kind kind, const char *opcode, char size, unsigned a,
                        unsigned b) {
    return append(m, kind, opcode, a, b)->operands[0] = fresh(m, size);
}

static unsigned sum(struct maker *m, unsigned a, unsigned b) {
    return compute(m, ADD, size_of(m, a) == 'l' ? "add.s64" : "add.s32", size_of(m, a), a, b);
}

static unsigned plus(struct maker *m, unsigned a, unsigned amount) {
    return sum(m, a, literal(m, amount));
}

static unsigned masked(struct maker *m, unsigned word, unsigned mask) {
    return compute(m, AND, "and.b32", 'w', word, literal(m, mask));
}

/* The address of an item of 2^shift bytes. */
static unsigned item(struct maker *m, unsigned base, unsigned index, unsigned shift) {
    return sum(m, base,
               size_of(m, base) == 'l'
                   ? compute(m, MUL, "mul.wide.u32", 'l', index, literal(m, 1U << shift))
                   : compute(m, SHIFT, "shl.b32", 'w', index, literal(m, shift)));
}

static void guard(struct maker *m, struct step *step) {
    step->guard = existing(m, 'p');
    step->guard_is_negated = below(m, 2);
}

static void choose_result(struct maker *m, struct step *step, char size) {
    if (below(m, 3)) {
        step->operands[0] = shown(m, fresh(m, size));
        return;
    }
    step->operands[0] = existing(m, size);
    if (!below(m, 3))
        guard(m, step);
}

static void add_arithmetic(struct maker *m) {
    const struct shape *shape = &shapes[below(m, COUNT_OF(shapes))];
    struct step *step = append(m, shape->kind, shape->opcode, 0, 0);
    for (size_t i = 1; shape->operands[i]; i++)
        step->operands[i] = source(m, shape->operands[i]);
    choose_result(m, step, shape->operands[0]);
}

static void add_detour(struct maker *m) {
    bool is_together = m->p->has_collectives && !m->may_diverge;
    const char *detour = detours[below(m, (unsigned)COUNT_OF(detours) - (is_together ? 0 : 2))];
    shown(m, compute(m, MOVE, detour, 'w', masked(m, existing(m, 'w'), 31), 0));
}

static void add_own_access(struct maker *m) {
    static const char *const opcodes[][5] = {
        {"ld.global.u32", "ld.shared.u32", "ld.u32", "ld.local.u32", "ld.u32"},
        {"st.global.u32", "st.shared.u32", "st.u32", "st.local.u32", "st.u32"},
        {"atom.global.exch.b32", "atom.shared.exch.b32", "atom.exch.b32"}};
    static const char *const volatiles[] = {"ld.volatile.global.u32", "st.volatile.global.u32"};
    unsigned action = below(m, 9) / 4, space = below(m, LOAD + action == EXCHANGE ? 3 : 5);
    unsigned bases[] = {m->global, m->shared, below(m, 2) ? m->global : m->generic_shared, m->local,
                        m->generic_local};
    bool is_dense = space == 0 && !below(m, 3);
    unsigned address = is_dense ? m->word : bases[space];
    if (!is_dense && below(m, 2))
        address = item(m, address, masked(m, existing(m, 'w'), 3), 2);
    if (!is_dense && below(m, 2))
        address = plus(m, address, 4 * below(m, 3));
    bool is_volatile = space == 0 && action < COUNT_OF(volatiles) && !below(m, 3);
    struct step *step = append(
        m, LOAD + action, is_volatile ? volatiles[action] : opcodes[action][space], address, 0);
    step->offset = is_dense ? 0 : 4 * below(m, 3);
    if (step->kind != LOAD)
        step->operands[2] = source(m, 'w');
    if (step->kind != STORE)
        choose_result(m, step, 'w');
    else if (!below(m, 4))
        guard(m, step);
}

/* From the table, in order or anywhere, or from its copy in constant memory. */
static void add_gather(struct maker *m) {
    static const char *const opcodes[] = {
        "ld.const.u32",
        "ld.global.u32",
        "ld.global.nc.u32",
        "ld.global.cg.u32",
        "ld.acquire.gpu.global.u32",
        "cp.async.ca.shared.global [$2], [$1], 4; cp.async.wait_all; ld.shared.u32 $0, [$2]"};
    unsigned way = below(m, COUNT_OF(opcodes)), words = way ? TABLE_WORDS : CONSTANT_WORDS;
    unsigned index = below(m, 2) ? existing(m, 'w') : plus(m, m->number, below(m, words));
    unsigned address = item(m, way ? ARRAY : WEIGHTS, masked(m, index, words - 1), 2);
    unsigned landing =
        way + 1 == COUNT_OF(opcodes) ? item(m, plus(m, TILE, AT_COPIES), THREAD, 2) : 0;
    shown(m, compute(m, LOAD, opcodes[way], 'w', address, landing));
}

/* Only the bins' final sums are read, so the order does not matter. */
static void add_to_bin(struct maker *m) {
    bool is_shared = below(m, 2);
    unsigned bin = item(m, is_shared ? TILE : ARRAY, masked(m, existing(m, 'w'), BINS - 1), 2);
    struct step *step =
        append(m, ATOMIC_ADD, is_shared ? "red.shared.add.u32" : "red.global.add.u32", bin,
               existing(m, 'w'));
    step->offset = is_shared ? AT_SHARED_BINS : AT_BINS;
}

static void add_barrier(struct maker *m) {
    append(m, BARRIER, "bar.sync 0", 0, 0);
}

static void add_swap(struct maker *m) {
    unsigned own = item(m, TILE, THREAD, 2), ahead = plus(m, THREAD, below(m, MOST_THREADS));
    append(m, STORE, "st.shared.u32", own, existing(m, 'w'))->offset = AT_MAIL;
    add_barrier(m);
    unsigned other = compute(m, REMAINDER, "rem.u32", 'w', ahead, literal(m, m->p->threads));
    shown(m, compute(m, LOAD, "ld.shared.u32", 'w', plus(m, item(m, TILE, other, 2), AT_MAIL), 0));
    add_barrier(m);
}

static void add_statements(struct maker *m, unsigned count);

static struct step *add_branch(struct maker *m) {
    return append(m, BRANCH, "bra", 0, 0);
}

static void add_choice(struct maker *m) {
    unsigned visible = m->visible_count;
    struct step *skip = add_branch(m);
    m->may_diverge = true;
    guard(m, skip);
    add_statements(m, 1 + below(m, 5));
    if (!m->p->has_collectives && m->depth > 1 && !below(m, 4))
        guard(m, append(m, EXIT, "ret", 0, 0));
    m->visible_count = visible;
    if (below(m, 2)) {
        struct step *leave = add_branch(m);
        skip->target = m->p->step_count;
        add_statements(m, 1 + below(m, 5));
        m->visible_count = visible;
        skip = leave;
    }
    skip->target = m->p->step_count;
}

/* Its trips depend on the block or the thread, and the latter may have a break in the middle. */
static void add_loop(struct maker *m) {
    m->may_diverge |= below(m, 3) != 0;
    unsigned left = m->may_diverge ? masked(m, existing(m, 'w'), m->depth > 1 ? 3 : 11)
                                   : masked(m, plus(m, BLOCK, below(m, 4)), 3);
    unsigned top = m->p->step_count;
    add_statements(m, 1 + below(m, 6));
    unsigned visible = m->visible_count;
    struct step *leave = m->may_diverge && below(m, 2) ? add_branch(m) : NULL;
    if (leave)
        guard(m, leave);
    add_statements(m, below(m, 6));
    unsigned again = compute(m, LESS, "setp.lt.u32", 'p', literal(m, 0), left);
    append(m, SUB, "sub.u32", left, literal(m, 1))->operands[0] = left;
    *add_branch(m) = (struct step){.kind = BRANCH, .opcode = "bra", .guard = again, .target = top};
    if (leave) {
        leave->target = m->p->step_count;
        m->visible_count = visible;
    }
}

static void add_nested(struct maker *m) {
    bool may_diverge = m->may_diverge;
    m->depth++;
    (below(m, 3) ? add_loop : add_choice)(m);
    m->depth--;
    m->may_diverge = may_diverge;
}

static void add_statements(struct maker *m, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        unsigned choice = below(m, m->depth < 2 ? 27 : 23);
        if (choice < 13)
            add_arithmetic(m);
        else if (choice < 17)
            add_own_access(m);
        else if (choice < 19)
            add_gather(m);
        else if (choice < 21)
            add_detour(m);
        else if (choice < 22 || (choice < 23 && m->may_diverge))
            add_to_bin(m);
        else
            (choice < 23 ? add_swap : add_nested)(m);
    }
}

static void find_own_memory(struct maker *m) {
    unsigned first = compute(m, MUL, "mul.lo.u32", 'w', BLOCK, literal(m, m->p->threads));
    m->number = sum(m, first, THREAD);
    m->global = item(m, plus(m, ARRAY, AT_OWN), m->number, (unsigned)__builtin_ctz(THREAD_BYTES));
    m->word = item(m, plus(m, ARRAY, AT_WORDS), m->number, 2);
    m->shared = item(m, TILE, THREAD, (unsigned)__builtin_ctz(OWN_BYTES));
    m->local = compute(m, MOVE, "mov.u64", 'l', FRAME, 0);
    m->generic_local = compute(m, MOVE, "cvta.local.u64", 'l', m->local, 0);
    m->generic_shared = compute(m, MOVE, "cvta.shared.u64", 'l',
                                compute(m, WIDEN, "cvt.u64.u32", 'l', m->shared, 0), 0);
}

static unsigned store_result(struct maker *m, unsigned variable, unsigned offset) {
    append(m, STORE, size_of(m, variable) == 'l' ? "st.b64" : "st.b32", m->global, variable)
        ->offset = offset;
    return offset + 8;
}

/* Not every variable is stored, because one that is read only once folds differently. */
static void store_results(struct maker *m) {
    unsigned offset = OWN_BYTES, words = literal(m, 0);
    add_barrier(m);
    unsigned bin = item(m, plus(m, TILE, AT_SHARED_BINS), masked(m, THREAD, BINS - 1), 2);
    offset = store_result(m, compute(m, LOAD, "ld.shared.u32", 'w', bin, 0), offset);
    for (unsigned i = 0; i < 2 * OWN_BYTES / 4; i++) {
        unsigned word = compute(m, LOAD, i % 2 ? "ld.local.u32" : "ld.shared.u32", 'w',
                                plus(m, i % 2 ? m->local : m->shared, i / 2 * 4), 0);
        words = sum(m, compute(m, MUL, "mul.lo.u32", 'w', words, literal(m, 31)), word);
    }
    offset = store_result(m, words, offset);
    for (unsigned i = m->visible_count; i-- > 0 && offset < THREAD_BYTES;)
        if (size_of(m, m->visible[i]) != 'p' && below(m, 2))
            offset = store_result(m, m->visible[i], offset);
    append(m, EXIT, "ret", 0, 0);
}

void write_program(struct program *p, uint64_t seed) {
    struct maker *m = &(struct maker){.p = p, .seed = seed};
    p->variable_count = THREAD;
    p->step_count = 0;
    named(m, 'w', "%tid.x", 0);
    named(m, 'w', "%ctaid.x", 0);
    named(m, 'l', "%data", 0);
    named(m, 'w', "tile", AT_SHARED);
    named(m, 'l', "frame", AT_LOCAL);
    named(m, 'l', "weights", 0);
    find_own_memory(m);
    for (unsigned i = 0; i < 2; i++) {
        unsigned factor = literal(m, below(m, UINT32_MAX));
        unsigned word = shown(m, compute(m, MUL, "mul.lo.u32", 'w', m->number, factor));
        shown(m, compute(m, MUL_SIGNED, "mul.wide.s32", 'l', word, m->number));
        shown(m, compute(m, LESS, "setp.lt.u32", 'p', word, literal(m, 1U << 31)));
    }
    add_statements(m, 10 + below(m, 30));
    store_results(m);
}
