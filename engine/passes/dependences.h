/* Which instructions of a stretch of code must follow which. */
#pragma once

#include "passes/passes.h"

/* No instruction overtakes this many others. */
enum { WINDOW = 192 };

struct edge {
    struct edge *next;
    uint32_t to;
    bool carries_value;
};

struct node {
    struct edge *edges;
    uint32_t awaited; /* edges into it */

    /* If it is a load, or helps to make one's address: 1 + the last store that the load must
     * follow, or 0. Otherwise UINT32_MAX. */
    uint32_t useful_from;
};

/* Whether an instruction may change places with its neighbours at all. */
static inline bool is_movable(const struct ir_instruction *instruction) {
    return is_pure(instruction) || instruction->op == OP_LOAD || instruction->op == OP_STORE ||
           instruction->op == OP_REMOVED;
}

/* A node for each instruction. Edges stay within a block's runs of movable instructions. */
struct node *find_dependences(struct lowering *l);
