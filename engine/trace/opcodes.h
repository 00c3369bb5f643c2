/* What the machine instructions of Volta to Hopper mean to the timing model. */
#pragma once

#include "record/record.h"
#include "trace/text.h"

/* Those from DOES_LOAD on have addresses. */
enum action {
    DOES_NOTHING, /* but take its unit */
    DOES_EXIT,
    DOES_BARRIER,
    DOES_COMMIT,
    DOES_WAIT_FOR_COPIES,
    DOES_WAIT_FOR_PRODUCTS,
    DOES_MULTIPLY,
    DOES_MULTIPLY_ASYNC, /* across a warpgroup */
    DOES_SHUFFLE,
    DOES_BULK_COPY,
    DOES_LOAD,
    DOES_STORE,
    DOES_ATOMIC,
    DOES_COPY
};

enum trait {
    IS_DOUBLE = 1 << 0, /* every operand is a pair of registers */
    CONVERTS = 1 << 1,
    COMPARES = 1 << 2,
    TESTS = 1 << 3,         /* reads a predicate, which traces do not list */
    ALWAYS_WRITES = 1 << 4, /* a register, which is listed as a source if a predicate comes first */
    MOVES_ROWS = 1 << 5,
    IS_GUESSED = 1 << 6
};

struct opcode {
    const char *names; /* spaces separate them */
    uint8_t unit, action, space, ordering;
    unsigned traits;
};

/* NULL for an unknown one. */
const struct opcode *find_opcode(const char *mnemonic);

/* Dots part an opcode such as "LDG.E.64". This gives the text after the first, or NULL. */
const char *next_modifier(const char *text);
bool starts_with_part(const char *text, const char *name);
bool has_modifier(const char *opcode, const char *name);
