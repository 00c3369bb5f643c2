/* From a footprint to the access that the SM sees. */
#include "exec/internal.h"
#include "trace/replay.h"

#include <string.h>

static enum access_kind kind_of(enum action action, enum space space) {
    if (action == DOES_ATOMIC && space == SPACE_GLOBAL)
        return ACCESS_ATOMIC;
    return access_kind_of(space, action != DOES_STORE);
}

static void list_lanes(const struct replayed_warp *warp, const struct footprint *footprint,
                       const uint8_t *list, struct access *access) {
    uint64_t address = footprint->first, local_start = warp->block->trace->local_start;
    access->start = UINT64_MAX;
    access->end = 0;
    EACH_BIT (lane, footprint->lanes) {
        if (footprint->has_list)
            memcpy(&address, list, sizeof address);
        uint64_t physical =
            footprint->space == SPACE_LOCAL
                ? warp->local_base +
                      local_offset(TRACE_LANES, lane, address - local_start, access->size)
                : address;
        access->addresses[lane] = physical;
        access->start = min_u64(access->start, physical);
        access->end = max_u64(access->end, physical + access->size);
        list += footprint->has_list ? sizeof address : 0;
        address += (uint64_t)footprint->stride;
    }
}

size_t describe_footprint(const struct replayed_warp *warp, struct access *access) {
    const struct form *form = warp->form;
    const uint8_t *bytes = warp->buffer + warp->cursor;
    struct footprint footprint;
    memcpy(&footprint, bytes, sizeof footprint);
    uint64_t count = count_bits(footprint.lanes);
    bool is_local = footprint.space == SPACE_LOCAL;

    access->kind = count ? kind_of(form->action, footprint.space) : ACCESS_NONE;
    access->size = form->size;
    access->lanes = footprint.lanes;
    access->role = form->action == DOES_COPY ? ROLE_COPY
                   : form->moves_rows        ? ROLE_MATRIX
                   : is_local                ? ROLE_LOCAL
                                             : ROLE_PLAIN;
    access->bypasses_l1 = form->bypasses_l1 && !is_local;
    access->update = form->update;
    access->has_data = form->action == DOES_STORE || form->action == DOES_ATOMIC;
    access->serialises = form->action == DOES_ATOMIC;
    access->is_dense = !footprint.has_list && !is_local && !access->serialises &&
                       !form->moves_rows &&
                       (footprint.stride == 0 || footprint.stride == form->size);
    if (access->is_dense) {
        access->start = footprint.first;
        access->end = footprint.first + (footprint.stride ? count : 1) * form->size;
    } else {
        list_lanes(warp, &footprint, bytes + sizeof footprint, access);
    }
    return sizeof footprint + (footprint.has_list ? count * sizeof(uint64_t) : 0);
}

void complete_access(const struct form *form, struct instruction_record *issued) {
    issued->atomic.lanes = 0;
    if (form->action != DOES_COPY)
        return;
    /* The trace has no shared addresses for it, so they are taken to be free of conflicts. */
    uint64_t lanes = issued->access.lanes;
    issued->copy_target = (struct access){.kind = ACCESS_SHARED,
                                          .size = form->size,
                                          .is_dense = true,
                                          .lanes = lanes,
                                          .end = (uint64_t)count_bits(lanes) * form->size};
}
