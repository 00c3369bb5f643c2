/* Which lanes take part in a collective. */
#pragma once

#include "exec/internal.h"

/* Lanes at one instruction. Members may come from several, as from the two sides of a branch. */
struct participant {
    const struct instruction *instruction;
    uint64_t lanes;
};

struct collective {
    uint64_t lanes, true_votes;
    uint64_t values[MAX_LANES];
    unsigned participant_count;
    struct participant participants[MAX_LANES];
};

static inline bool names_members(const struct instruction *instruction) {
    return instruction->src[MEMBERS].kind != OPERAND_NONE;
}

/* Without a mask, the members are whichever lanes happen to be there. */
static inline uint64_t members_of(const struct thread_warp *warp,
                                  const struct instruction *instruction, uint64_t lane) {
    uint64_t named = names_members(instruction)
                         ? view_get(view_of(warp, &instruction->src[MEMBERS]), lane)
                         : UINT64_MAX;
    return (named & low_bits(warp->grid->program->warp_size)) << first_peer(warp, lane);
}

/* Begins the collective of the running lanes. False if they must wait for members that are
 * elsewhere. */
bool gather_members(struct thread_warp *warp, struct participant running,
                    struct collective *collective);
