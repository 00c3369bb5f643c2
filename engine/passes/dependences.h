/* The dependence graph. A region is a sequence of movable instructions within a block. */
#pragma once

#include "passes/passes.h"

/* No instruction moves above this many others. */
enum { WINDOW = 192 };

struct edge {
    struct edge *next;
    uint32_t to;
    bool has_latency; /* it follows a write of the same register, and waits for the result */
};

struct node {
    struct edge *edges;
    uint32_t incoming; /* from instructions that are not yet scheduled */

    /* If it is a load, or helps to make one's address: 1 + the last store that the load must
     * follow, or 0. Otherwise UINT32_MAX. */
    uint32_t useful_from;
};

/* Whether the scheduler may reorder it at all. */
static inline bool is_movable(const struct ir_instruction *instruction) {
    return is_pure(instruction) || is_load_or_store(instruction) || instruction->op == OP_REMOVED;
}

/* A node for each instruction. Edges stay within a region. */
struct node *find_dependences(struct lowering *l);
