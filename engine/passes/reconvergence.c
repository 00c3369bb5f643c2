/* A branch's reconvergence point is its immediate post-dominator. */
#include "passes/passes.h"

/* Post-dominators by Cooper, Harvey and Kennedy's algorithm, on the reversed graph. The exit is
 * one more node after the blocks.
 *
 * Each exit block, the main one first, takes as its region the blocks that reach it and are in no
 * region yet. Edges between regions are ignored: lanes that take one exit without reconverging. */
struct post_dominators {
    uint32_t exit, numbered;
    uint32_t *parent, *number, *by_number; /* numbers count from 1, in post-order */
    uint32_t *region;                      /* 1 + the block by which it leaves, or 0 */
    uint32_t *stack, *edges_tried;
};

static void number_from(const struct lowering *l, struct post_dominators *tree, uint32_t root) {
    uint32_t depth = 0;
    if (tree->region[root])
        return;
    tree->region[root] = root + 1;
    tree->stack[depth++] = root;
    while (depth) {
        uint32_t b = tree->stack[depth - 1];
        const struct block *block = &l->blocks.items[b];
        if (tree->edges_tried[b] == block->predecessors.count) {
            tree->number[b] = ++tree->numbered;
            tree->by_number[tree->numbered] = b;
            depth--;
            continue;
        }
        uint32_t before = block->predecessors.items[tree->edges_tried[b]++];
        if (!tree->region[before]) {
            tree->region[before] = root + 1;
            tree->stack[depth++] = before;
        }
    }
}

static uint32_t common_ancestor(struct lowering *l, const struct post_dominators *tree, uint32_t a,
                                uint32_t b) {
    if (a == NO_RECONVERGENCE)
        return b;
    while (a != b) {
        count_work(l, 1);
        if (tree->number[a] < tree->number[b])
            a = tree->parent[a];
        else
            b = tree->parent[b];
    }
    return a;
}

static bool refine(struct lowering *l, struct post_dominators *tree) {
    bool changed = false;
    count_work(l, tree->numbered);
    for (uint32_t n = tree->numbered; n >= 1; n--) {
        uint32_t b = tree->by_number[n];
        const struct block *block = &l->blocks.items[b];
        uint32_t parent = tree->region[b] == b + 1 ? tree->exit : NO_RECONVERGENCE;
        for (uint32_t i = 0; i < block->successors.count; i++) {
            uint32_t after = block->successors.items[i];
            if (tree->region[after] == tree->region[b] && tree->parent[after] != NO_RECONVERGENCE)
                parent = common_ancestor(l, tree, parent, after);
        }
        changed |= parent != tree->parent[b];
        tree->parent[b] = parent;
    }
    return changed;
}

void find_reconvergence_points(struct lowering *l) {
    uint32_t count = l->blocks.count;
    struct post_dominators tree = {
        .exit = count,
        .parent = NEW(l->scratch, uint32_t, count + 1),
        .number = NEW(l->scratch, uint32_t, count + 1),
        .by_number = NEW(l->scratch, uint32_t, count + 1),
        .region = NEW(l->scratch, uint32_t, count),
        .stack = NEW(l->scratch, uint32_t, count),
        .edges_tried = NEW(l->scratch, uint32_t, count),
    };
    /* The main exit is the last return that is not a jump to one. */
    for (uint32_t b = count; b-- > 0;) {
        tree.parent[b] = NO_RECONVERGENCE;
        if (!l->blocks.items[b].successors.count &&
            !last_of(l, &l->blocks.items[b])->jumps_to_return)
            number_from(l, &tree, b);
    }
    for (uint32_t b = count; b-- > 0;)
        if (!l->blocks.items[b].successors.count)
            number_from(l, &tree, b);
    /* A loop that only guarded exits leave, or nothing, counts as leaving from its last block. */
    for (uint32_t b = count; b-- > 0;)
        number_from(l, &tree, b);
    tree.number[tree.exit] = count + 1;
    while (refine(l, &tree))
        continue;

    for (uint32_t b = 0; b < count; b++) {
        struct ir_instruction *last = last_of(l, &l->blocks.items[b]);
        if (last && last->op == OP_BRANCH)
            last->reconvergence = tree.parent[b] == tree.exit ? NO_RECONVERGENCE : tree.parent[b];
    }
}
