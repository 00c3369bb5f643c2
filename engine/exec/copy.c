/* Asynchronous copies from global to shared memory. Like plain accesses they take effect at issue;
 * the timing model decides how long a wait for them lasts. */
#include "alu/store_order.h"
#include "exec/internal.h"

#include <string.h>

static void locate_target(const struct thread_warp *warp, const struct instruction *copy,
                          uint64_t enabled, struct access *access, struct places *places) {
    struct instruction store = *copy;
    store.op = OP_STORE;
    store.space = SPACE_SHARED;
    store.src[0] = copy->src[1];
    store.offset = copy->copy_offset;
    locate(warp, &store, enabled, access, places);
    access->kind = ACCESS_SHARED;
    if (access->size == ROW_BYTES)
        access->role = ROLE_MATRIX;
    if (access->is_dense)
        spell_out(access, places);
}

/* A lane's address needs to be good only for the bytes that it reads. */
static void locate_source(const struct thread_warp *warp, const struct instruction *copy,
                          uint64_t enabled, struct access *access, struct places *places) {
    struct instruction load = *copy;
    struct view lengths = view_of(warp, &copy->src[2]);
    uint32_t size = (uint32_t)copy->element_size * copy->elements;
    load.op = OP_LOAD;
    *access = (struct access){
        .kind = ACCESS_LOAD, .size = size, .bypasses_l1 = copy->bypasses_l1, .start = UINT64_MAX};
    places->space = SPACE_GLOBAL;
    EACH_BIT (lane, enabled) {
        uint32_t length = *view_lane(lengths, lane);
        if (length > size)
            exec_fault(warp, copy, lane, "reads %u bytes for a copy of %u", length, size);
        if (length) {
            access->lanes |= bit((unsigned)lane);
            locate_lane(warp, &load, lane, length, access, places);
        }
    }
}

void exec_copy(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
               struct instruction_record *issued) {
    struct access *access = &issued->access;
    struct view lengths = view_of(warp, &instruction->src[2]);
    struct places from, to;
    locate_target(warp, instruction, enabled, &issued->copy_target, &to);
    locate_source(warp, instruction, enabled, access, &from);
    access->role = ROLE_COPY;
    struct store_order order = store_order_of(enabled, access->size);
    EACH_BIT (key, order.keys) {
        uint64_t lane = key ^ order.flip;
        uint32_t length = *view_lane(lengths, lane);
        if (length < access->size)
            memset(to.of_lane[lane], 0, access->size);
        if (length)
            memcpy(to.of_lane[lane], from.of_lane[lane], length);
    }
}
