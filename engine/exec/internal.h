/* What the executor's files share. `enabled` is always the running lanes whose guard is true. */
#pragma once

#include "exec/threads.h"

/* An operand across the warp. A constant has one group's lanes, which serve every group. */
struct view {
    uint32_t *words;
    size_t group_words;
    bool wide;
};

static inline struct view view_of(const struct thread_warp *warp, const struct operand *operand) {
    size_t start = (size_t)operand->index * GROUP;
    if (operand->kind == OPERAND_CONSTANT)
        return (struct view){warp->grid->constants + start, 0, operand->wide};
    return (struct view){warp->registers + start, warp->grid->group_words, operand->wide};
}

static inline uint32_t *view_lane(struct view view, uint64_t lane) {
    return view.words + lane / GROUP * view.group_words + lane % GROUP;
}

static inline uint32_t *group_of(const struct thread_warp *warp, const struct operand *operand,
                                 unsigned first_lane) {
    return view_lane(view_of(warp, operand), first_lane);
}

/* Of an operand that is the same in every lane. */
static inline uint32_t uniform_value(const struct thread_warp *warp,
                                     const struct operand *operand) {
    return *view_of(warp, operand).words;
}

static inline uint64_t view_get(struct view view, uint64_t lane) {
    const uint32_t *low = view_lane(view, lane);
    return view.wide ? (uint64_t)low[GROUP] << 32 | *low : *low;
}

static inline void view_set(struct view view, uint64_t lane, uint64_t value) {
    uint32_t *low = view_lane(view, lane);
    *low = (uint32_t)value;
    if (view.wide)
        low[GROUP] = (uint32_t)(value >> 32);
}

static inline uint64_t predicate_get(const struct thread_warp *warp,
                                     const struct operand *operand) {
    uint64_t lanes =
        operand->kind == OPERAND_PREDICATE ? warp->predicates[operand->index] : UINT64_MAX;
    return operand->modifier == NEGATED ? ~lanes : lanes;
}

/* Of the warp's next instruction. */
static inline uint64_t enabled_lanes(const struct thread_warp *warp) {
    return warp->lanes & predicate_get(warp, &warp->next->src[GUARD]);
}

static inline void predicate_set(struct thread_warp *warp, const struct operand *operand,
                                 uint64_t enabled, uint64_t value) {
    if (operand->kind == OPERAND_PREDICATE)
        warp->predicates[operand->index] ^= (warp->predicates[operand->index] ^ value) & enabled;
}

/* The first lane of the warp that the program believes `lane` to be in. */
static inline unsigned first_peer(const struct thread_warp *warp, uint64_t lane) {
    return (unsigned)lane & ~(warp->grid->program->warp_size - 1);
}

/* Warps that are narrower than the program's come in bundles, which it takes for one warp. Any
 * other warp is a bundle by itself. This is where the warp's lanes begin among its bundle's. */
static inline unsigned place_in_bundle(const struct thread_warp *warp) {
    return (warp->index & warp->grid->bundle_mask) * warp->grid->warp_size;
}

static inline struct thread_warp *first_of_bundle(struct thread_warp *warp) {
    return warp - (warp->index & warp->grid->bundle_mask);
}

static inline void keep_order(const struct thread_warp *warp) {
    struct ordering_lock *lock = warp->grid->ordering_lock;
    if (lock && lock->is_needed[exec_position(warp)])
        lock->await(lock);
}

/* arithmetic.c and comparisons.c */
void exec_lanes(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);
void exec_compare(struct thread_warp *warp, const struct instruction *instruction,
                  uint64_t enabled);
void exec_test(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);
void exec_sum(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);

/* predicates.c */
void exec_logic(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);
void exec_look_up(struct thread_warp *warp, const struct instruction *instruction,
                  uint64_t enabled);
void exec_pack_predicates(struct thread_warp *warp, const struct instruction *instruction,
                          uint64_t enabled);
void exec_unpack_predicates(struct thread_warp *warp, const struct instruction *instruction,
                            uint64_t enabled);

static inline uint64_t combine_lanes(enum logic logic, uint64_t a, uint64_t b) {
    return logic == LOGIC_AND ? a & b : logic == LOGIC_OR ? a | b : a ^ b;
}

/* custom.c */
void exec_custom(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);

/* special.c */
uint64_t special_of_grid(const struct grid *grid, enum special special);
void exec_special(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                  uint64_t cycle);

/* address.c: where each lane's access falls in the host's memory. */
struct places {
    struct view bases;                            /* each lane's address, before the offset */
    _Alignas(32) uint32_t indexed[2 * MAX_LANES]; /* holds those that had to be computed */
    enum space space;                             /* never the generic one */
    uint8_t *first; /* of a dense access; the lanes follow at `stride` */
    uint32_t stride;
    bool has_distances; /* from `first`, instead of `of_lane`; 0 for a lane that takes no part */
    uint32_t distances[MAX_LANES];
    uint8_t *of_lane[MAX_LANES]; /* of any other */
};

void index_bases(const struct thread_warp *warp, const struct instruction *instruction,
                 struct places *places);

static inline struct view bases_of(const struct thread_warp *warp,
                                   const struct instruction *instruction, struct places *places) {
    if (instruction->lane_op)
        index_bases(warp, instruction, places);
    else
        places->bases = view_of(warp, &instruction->src[0]);
    return places->bases;
}

/* Of a generic access whose lanes mean several spaces, it takes only those of the first. */
void locate(const struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
            struct access *access, struct places *places);

/* The same, but lanes that lie in one array may get distances instead. */
void locate_briefly(const struct thread_warp *warp, const struct instruction *instruction,
                    uint64_t enabled, struct access *access, struct places *places);

/* Adds one lane, which touches only `bytes` of the access's size, to an access that is not dense.
 * It needs bases_of first. */
void locate_lane(const struct thread_warp *warp, const struct instruction *instruction,
                 uint64_t lane, uint32_t bytes, struct access *access, struct places *places);

void exec_is_in(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);

static inline bool leaves_sm(enum space space) {
    return space == SPACE_GLOBAL || space == SPACE_CLUSTER;
}

static inline enum access_kind access_kind_of(enum space space, bool is_load) {
    if (space == SPACE_SHARED)
        return ACCESS_SHARED;
    return !is_load ? ACCESS_STORE : space == SPACE_CONSTANT ? ACCESS_CONSTANT : ACCESS_LOAD;
}

/* Where the caches see a lane's local bytes: its words lie among those of its warp's other lanes.
 * A vector stays in one piece, which comes to the same lines when the lanes' offsets agree. */
static inline uint64_t local_offset(uint64_t warp_size, uint64_t lane, uint64_t offset,
                                    uint64_t size) {
    uint64_t piece = max_u64(size, 4), within = offset & (piece - 1);
    return (offset - within) * warp_size + lane * piece + within;
}

static inline uint64_t local_physical(const struct thread_warp *warp, uint64_t lane,
                                      uint64_t offset, uint64_t size) {
    return warp->local_base + local_offset(warp->grid->warp_size, lane, offset, size);
}

/* copy.c */
void exec_copy(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
               struct instruction_record *issued);

/* bulk_copy.c. The first gives the global bytes of the first lane's copy, as a dense access. */
void locate_bulk(const struct thread_warp *warp, const struct instruction *copy, uint64_t enabled,
                 struct access *access, struct places *places);
void exec_bulk_copy(struct thread_warp *warp, const struct instruction *copy, uint64_t enabled,
                    struct instruction_record *issued);

/* atomic.c. Where a lane's SIGNALLED mbarrier lies in a block's shared memory. */
uint32_t signalled_offset(const struct thread_warp *warp, const struct instruction *instruction,
                          uint64_t lane);

/* Has the next instruction signal that barrier once the warp's copies have completed. */
void deliver_after_copies(struct thread_warp *warp, uint64_t lane, uint32_t bytes,
                          struct instruction_record *issued);

/* transfer.c and atomic.c. spell_out gives each lane its place, if it has none yet. */
void spell_out(const struct access *access, struct places *places);
void exec_load(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
               struct instruction_record *issued);
void exec_store(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                struct instruction_record *issued);
void exec_atomic(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                 struct instruction_record *issued);

/* matrix.c */
void exec_matrix(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                 struct access *access);

/* collective.c: false when the split has to wait for other members, and has been parked. */
bool exec_collective(struct thread_warp *warp, const struct instruction *instruction,
                     uint64_t enabled, struct access *access);

/* cluster.c. `window` is where shared memory begins among the instruction's addresses. The region
 * has no host unless its block is running. */
struct region cluster_region(const struct thread_block *block, uint64_t window, uint64_t address);
unsigned exec_cluster_barrier(struct thread_warp *warp, const struct instruction *instruction,
                              uint64_t enabled);
unsigned cluster_recount(struct thread_block *block);

/* barrier.c and splits.c. These move the warp on themselves, and return DID_ flags. */
unsigned exec_barrier(struct thread_warp *warp, const struct instruction *instruction,
                      uint64_t enabled);
void barriers_count_passed(struct thread_warp *warp); /* the first of its bundle */
unsigned barriers_recount(struct thread_block *block);
unsigned exec_branch(struct thread_warp *warp, const struct instruction *instruction,
                     uint64_t taken);
unsigned exec_exit(struct thread_warp *warp, uint64_t leaving);

/* calls.c and system.c. Calls and returns have no guard, and move the warp on themselves. */
_Noreturn void overflow_stack(const struct thread_warp *warp, const struct instruction *instruction,
                              uint64_t lane);
void exec_call(struct thread_warp *warp, const struct instruction *instruction);
void exec_jump_indirect(struct thread_warp *warp, const struct instruction *instruction);
void exec_jump(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);
void exec_system(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled);

/* branch_kinds.c. The lanes that take a branch, of those whose guard holds. */
uint64_t lanes_taking(const struct thread_warp *warp, const struct instruction *branch,
                      uint64_t enabled);

static inline uint64_t taken_lanes(const struct thread_warp *warp, uint64_t enabled) {
    const struct instruction *branch = warp->next;
    return branch->variant.branch_kind ? lanes_taking(warp, branch, enabled)
                                       : enabled & predicate_get(warp, &branch->src[1]);
}

/* convergence.c. The first moves the warp on itself, and returns DID_ flags. */
unsigned exec_converge(struct thread_warp *warp, const struct instruction *instruction,
                       uint64_t enabled);
void convergences_drop(struct thread_warp *warp, uint64_t exited);

/* Lets lanes go on that wait only for the other group, or else for a lane that has yielded to
 * them. If the warp has nothing else to run, any may go. False if there are none. */
bool convergences_give_up(struct thread_warp *warp, bool is_blocked);

/* All lanes of the groups that these are in. */
static inline uint64_t groups_of(uint64_t lanes) {
    return ((uint32_t)lanes ? low_bits(GROUP) : 0) | (lanes >> GROUP ? ~low_bits(GROUP) : 0);
}

/* The running lanes will wait for each other there. */
void reconverge_later(struct thread_warp *warp, const struct instruction *at);

/* Sets some of the running lanes aside. */
void split_park(struct thread_warp *warp, struct split split);

/* Has some of the running lanes issue their instruction once more, and rejoin the rest after it. */
void split_replay(struct thread_warp *warp, uint64_t lanes, struct instruction_record *issued);

/* Takes the index-th parked split into the running one. */
void split_absorb(struct thread_warp *warp, uint32_t index);

/* Finds lanes to run, when the running split is empty or has reached its reconvergence point. */
void splits_settle(struct thread_warp *warp);

/* Locates a load, store or atomic, and gives the lanes that take part in this issue of it. */
static inline uint64_t locate_or_replay(struct thread_warp *warp,
                                        const struct instruction *instruction, uint64_t enabled,
                                        struct instruction_record *issued, struct places *places) {
    locate_briefly(warp, instruction, enabled, &issued->access, places);
    if (issued->access.lanes != enabled)
        split_replay(warp, enabled & ~issued->access.lanes, issued);
    return issued->access.lanes;
}

/* report.c */
_Noreturn void exec_fault(const struct thread_warp *warp, const struct instruction *instruction,
                          uint64_t lane, const char *format, ...) PRINTF_LIKE(4);
