/* A random program's two meanings: as PTX, and run one thread at a time from barrier to barrier. */
#include "random_program.h"

#include <stdio.h>
#include <string.h>

static const uint32_t *table(void) {
    static uint32_t words[TABLE_WORDS];
    static uint64_t seed;
    for (size_t i = seed ? TABLE_WORDS : 0; i < TABLE_WORDS; i++)
        words[i] = (uint32_t)(next_random(&seed) >> 32);
    return words;
}

static void print_statements(const struct program *p, const struct step *step, FILE *file) {
    for (const char *c = step->opcode; *c; c++)
        if (*c == '$')
            (void)fputs(p->variables[step->operands[*++c - '0']].name, file);
        else
            (void)fputc(*c, file);
}

static void print_step(const struct program *p, const struct step *step, FILE *file) {
    const char *separator = "";
    if (step->guard)
        (void)fprintf(file, "@%s%s ", step->guard_is_negated ? "!" : "",
                      p->variables[step->guard].name);
    print_statements(p, step, file);
    if (step->kind == BRANCH)
        (void)fprintf(file, " L%u", step->target);
    for (size_t i = 0; i < 4 && !strchr(step->opcode, '$'); i++) {
        if (!step->operands[i])
            continue;
        (void)fprintf(file, i == 1 && step->kind >= LOAD ? "%s [%s+%u]" : "%s %s", separator,
                      p->variables[step->operands[i]].name, step->offset);
        separator = ",";
    }
    (void)fputs(";\n", file);
}

static const char *constants(void) {
    static char ptx[64 + 12 * CONSTANT_WORDS];
    if (*ptx)
        return ptx;
    char *end = ptx + sprintf(ptx, ".const .u32 weights[%d] = ", CONSTANT_WORDS);
    for (size_t i = 0; i < CONSTANT_WORDS; i++)
        end += sprintf(end, "%c%u", i ? ',' : '{', table()[i]);
    memcpy(end, "};", sizeof "};");
    return ptx;
}

struct trial trial_of(const struct program *p) {
    static char ptx[128 * MAX_STEPS];
    FILE *file = fmemopen(ptx, sizeof ptx, "w");
    assert_non_null(file);
    (void)fprintf(file,
                  "%s .reg .b32 %%vw<%u>; .reg .b64 %%vl<%u>; .reg .pred %%vp<%u>;"
                  ".local .align 4 .b8 frame[%d];\n",
                  p->is_as_written ? AS_WRITTEN : "", p->variable_count, p->variable_count,
                  p->variable_count, OWN_BYTES);
    for (unsigned i = 0; i < p->step_count; i++) {
        (void)fprintf(file, "L%u: ", i);
        print_step(p, &p->steps[i], file);
    }
    assert_int_equal(fclose(file), 0);
    return (struct trial){.module = constants(),
                          .body = ptx,
                          .threads = p->threads,
                          .blocks = p->blocks,
                          .input = table(),
                          .input_bytes = sizeof(uint32_t) * TABLE_WORDS};
}

static uint64_t access_memory(const struct step *step, uint8_t *place, uint64_t value) {
    uint32_t old;
    memcpy(&old, place, sizeof old);
    value += step->kind == ATOMIC_ADD ? old : 0;
    if (step->kind != LOAD)
        memcpy(place, &value, strcmp(step->opcode, "st.b64") == 0 ? 8 : 4);
    return old;
}

static uint64_t evaluate(const struct step *step, const uint64_t *values, uint8_t *memory) {
    uint64_t a = values[step->operands[1]], b = values[step->operands[2]];
    switch (step->kind) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case AND: return a & b;
    case XOR: return a ^ b;
    case SHIFT: return a << b;
    case REMAINDER: return a % b;
    case WIDEN_SIGNED: return (uint64_t)(int32_t)a;
    case MUL_SIGNED: return (uint64_t)((int64_t)(int32_t)a * (int32_t)b);
    case LESS: return a < b;
    case NOT: return !a;
    case SELECT: return values[step->operands[3]] ? a : b;
    default: return step->kind >= LOAD ? access_memory(step, memory + a + step->offset, b) : a;
    }
}

struct thread {
    unsigned next;
    uint64_t values[MAX_VARIABLES];
};

/* False once the thread has ended. */
static bool run_to_barrier(const struct program *p, struct thread *thread, struct reference *r) {
    while (thread->next < p->step_count) {
        r->visits[thread->next]++;
        const struct step *step = &p->steps[thread->next++];
        if (step->guard && thread->values[step->guard] == step->guard_is_negated)
            continue;
        if (step->kind == BARRIER)
            return true;
        if (step->kind == BRANCH || step->kind == EXIT)
            thread->next = step->kind == EXIT ? p->step_count : step->target;
        unsigned result = step->operands[0];
        uint64_t value = evaluate(step, thread->values, r->memory);
        thread->values[result] = p->variables[result].size == 'w' ? (uint32_t)value : value;
    }
    return false;
}

static void run_block(const struct program *p, unsigned block, struct reference *r) {
    static struct thread threads[MOST_THREADS];
    memset(r->memory + AT_SHARED, 0, sizeof r->memory - AT_SHARED);
    for (unsigned t = 0; t < p->threads; t++) {
        uint64_t *values = threads[t].values;
        for (unsigned v = 0; v < p->variable_count; v++)
            values[v] = p->variables[v].start;
        values[THREAD] = t;
        values[BLOCK] = block;
        values[FRAME] += (uint64_t)t * OWN_BYTES;
        threads[t].next = 0;
    }
    for (bool some_wait = true; some_wait;) {
        some_wait = false;
        for (unsigned t = 0; t < p->threads; t++)
            some_wait |= run_to_barrier(p, &threads[t], r);
    }
}

const struct reference *reference_of(const struct program *p) {
    static struct reference reference;
    memset(&reference, 0, sizeof reference);
    memcpy(reference.memory, table(), sizeof(uint32_t) * TABLE_WORDS);
    for (unsigned block = 0; block < p->blocks; block++)
        run_block(p, block, &reference);
    return &reference;
}
