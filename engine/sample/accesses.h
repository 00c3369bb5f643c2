/* What a pre-run notes of each memory access, and how it undoes its stores. */
#pragma once

#include "sample/prerun.h"

static inline void widen(struct range *range, uint64_t value) {
    *range = (struct range){min_u64(range->least, value), max_u64(range->most, value)};
}

static inline bool writes(const struct instruction *instruction) {
    return is_plain_store(instruction) ||
           (instruction->op == OP_ATOMIC && instruction->variant.atomic != ATOMIC_LOAD);
}

/* The first comes before the warp's next instruction. */
void save_what_is_overwritten(struct prerun *r, const struct thread_warp *warp, uint64_t enabled);
void restore_what_was_overwritten(struct prerun *r);

/* These are of the access that was just issued. */
enum origin pass_through_memory(struct prerun *r, const struct instruction *instruction,
                                enum origin value);
void profile_access(struct prerun *r, uint64_t iteration, struct block_profile *seen);
void warm_caches(const struct prerun *r);
