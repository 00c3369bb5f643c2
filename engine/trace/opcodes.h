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
    const char *names; /* each followed by a space */
    uint8_t unit, action, space, ordering;
    unsigned traits;
};

/* `opcode` is whole, as in "LDG.E.64". NULL for an unknown one. */
const struct opcode *find_opcode(struct word opcode);

struct word mnemonic_of(struct word opcode);
bool word_is(struct word word, const char *literal);

/* Steps through the modifiers, from a `modifier` that is at first the mnemonic. */
bool next_modifier(struct word opcode, struct word *modifier);
bool has_modifier(struct word opcode, const char *name);
