/* Bulk copies of one dimension, between global memory and a block's own shared memory. They take
 * effect at issue, and the timing model sees one long dense access. */
#include "exec/cluster.h"
#include "exec/internal.h"

#include <inttypes.h>
#include <string.h>

static uint32_t length_of(const struct thread_warp *warp, const struct instruction *copy,
                          uint64_t lane) {
    uint64_t length = (uint64_t)*view_lane(view_of(warp, &copy->src[2]), lane) * copy->element_size;
    if (length % ROW_BYTES || length > warp->block->shared.size)
        exec_fault(warp, copy, lane,
                   "copies %" PRIu64
                   " bytes, which must be a multiple of 16 and fit in shared memory",
                   length);
    return (uint32_t)length;
}

static void locate_side(const struct thread_warp *warp, const struct instruction *copy,
                        uint64_t lane, enum space space, struct access *access,
                        struct places *places) {
    bool is_shared = space == SPACE_SHARED, is_read = is_shared == is_plain_store(copy);
    uint32_t length = length_of(warp, copy, lane);
    struct instruction side = {.op = is_read ? OP_LOAD : OP_STORE,
                               .space = (uint8_t)space,
                               .offset = is_shared ? copy->copy_offset : copy->offset,
                               .src = {copy->src[is_shared]},
                               .source = copy->source};
    *access = (struct access){.size = ROW_BYTES,
                              .role = ROLE_COPY,
                              .bypasses_l1 = true,
                              .is_dense = true,
                              .start = UINT64_MAX};
    places->space = space;
    places->first = NULL;
    if (!length)
        return;
    bases_of(warp, &side, places);
    locate_lane(warp, &side, lane, length, access, places);
    access->kind = access_kind_of(space, is_read);
    access->lanes = bit((unsigned)lane);
    access->end = access->start + length;
    places->first = places->of_lane[lane];
}

void locate_bulk(const struct thread_warp *warp, const struct instruction *copy, uint64_t enabled,
                 struct access *access, struct places *places) {
    locate_side(warp, copy, lowest_bit(enabled), SPACE_GLOBAL, access, places);
}

static bool names_other_block(const struct thread_warp *warp, const struct instruction *copy,
                              uint64_t lane) {
    const struct thread_block *block = warp->block;
    uint64_t upper =
        (*view_lane(view_of(warp, &copy->src[1]), lane) + (uint32_t)copy->copy_offset) >>
        RANK_SHIFT;
    uint64_t rank = upper - (mapped_flag(block) >> RANK_SHIFT);
    return block->cluster && rank < warp->grid->cluster_size && rank != block->rank;
}

/* Machine code's is one copy for a whole group. Any other lanes issue it again. */
void exec_bulk_copy(struct thread_warp *warp, const struct instruction *copy, uint64_t enabled,
                    struct instruction_record *issued) {
    uint64_t lane = lowest_bit(enabled), served = bit((unsigned)lane);
    uint32_t length = length_of(warp, copy, lane);
    struct places global, shared;
    if (names_other_block(warp, copy, lane))
        exec_fault(warp, copy, lane,
                   "copies to another block's shared memory, which is not simulated (TMA)");
    keep_order(warp);
    locate_side(warp, copy, lane, SPACE_SHARED, &issued->copy_target, &shared);
    locate_bulk(warp, copy, enabled, &issued->access, &global);
    if (global.first && shared.first)
        memcpy(is_plain_store(copy) ? global.first : shared.first,
               is_plain_store(copy) ? shared.first : global.first, length);
    if (length && !is_plain_store(copy))
        deliver_after_copies(warp, lane, length, issued);
    served = warp->grid->program->is_machine_code ? groups_of(served) : served;
    if (enabled & ~served)
        split_replay(warp, enabled & ~served, issued);
}
