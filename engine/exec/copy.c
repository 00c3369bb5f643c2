/* Asynchronous copies from global to shared memory. Like plain accesses they take effect at issue;
 * the timing model decides how long a wait for them lasts. */
#include "alu/store_order.h"
#include "exec/internal.h"

#include <string.h>

static void locate_target(const struct thread_warp *warp, const struct instruction *copy,
                          uint64_t enabled, struct access *access, struct places *places) {
    struct instruction store = *copy;
    store.op = OP_STORE;
    store.variant.any = 0;
    store.space = SPACE_SHARED;
    store.src[0] = copy->src[1];
    store.offset = copy->copy_offset;
    store.lane_op = copy->src[TARGET_INDEX].kind == OPERAND_NONE ? 0 : LANE_SHIFT_ADD;
    memcpy(&store.src[INDEX], &copy->src[TARGET_INDEX], 3 * sizeof *store.src);
    locate(warp, &store, enabled, access, places);
    access->kind = ACCESS_SHARED;
    if (access->size == ROW_BYTES)
        access->role = ROLE_MATRIX;
    if (access->is_dense)
        spell_out(access, places);
}

/* Machine code has a predicate for all or nothing. */
static uint32_t length_of(const struct thread_warp *warp, const struct instruction *copy,
                          uint64_t lane, uint32_t size) {
    if (copy->src[2].kind == OPERAND_PREDICATE)
        return predicate_get(warp, &copy->src[2]) >> lane & 1 ? size : 0;
    return *view_lane(view_of(warp, &copy->src[2]), lane);
}

/* A lane's address needs to be good only for the bytes that it reads. */
static void locate_source(const struct thread_warp *warp, const struct instruction *copy,
                          uint64_t enabled, struct access *access, struct places *places,
                          uint32_t *lengths) {
    struct instruction load = *copy;
    struct view bases = bases_of(warp, copy, places);
    uint32_t size = (uint32_t)copy->element_size * copy->elements;
    load.op = OP_LOAD;
    load.variant.any = 0;
    *access = (struct access){
        .kind = ACCESS_LOAD, .size = size, .bypasses_l1 = copy->bypasses_l1, .start = UINT64_MAX};
    places->space = SPACE_GLOBAL;
    EACH_BIT (lane, enabled) {
        uint32_t zeros = copy->variant.copy_kind == COPY_PADDED
                             ? (*view_lane(bases, lane) + (uint32_t)copy->offset) & (size - 1)
                             : 0;
        uint32_t length = length_of(warp, copy, lane, size);
        if (length > size)
            exec_fault(warp, copy, lane, "reads %u bytes for a copy of %u", length, size);
        lengths[lane] = length ? length - zeros : 0;
        load.offset = (int32_t)((uint32_t)copy->offset - zeros);
        if (length) {
            access->lanes |= bit((unsigned)lane);
            locate_lane(warp, &load, lane, lengths[lane], access, places);
        }
    }
}

void exec_copy(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
               struct instruction_record *issued) {
    struct access *access = &issued->access;
    uint32_t lengths[MAX_LANES];
    struct places from, to;
    locate_target(warp, instruction, enabled, &issued->copy_target, &to);
    locate_source(warp, instruction, enabled, access, &from, lengths);
    access->role = ROLE_COPY;
    struct store_order order = store_order_of(enabled, access->size);
    EACH_BIT (key, order.keys) {
        uint64_t lane = key ^ order.flip;
        if (lengths[lane] < access->size)
            memset(to.of_lane[lane], 0, access->size);
        if (lengths[lane])
            memcpy(to.of_lane[lane], from.of_lane[lane], lengths[lane]);
    }
}
