/* From each lane's address to a place in the host's memory. Nothing gets past here unchecked. */
#include "exec/cluster.h"
#include "exec/internal.h"

#include <inttypes.h>

void index_bases(const struct thread_warp *warp, const struct instruction *instruction,
                 struct places *places) {
    const struct operand *base = &instruction->src[0], *index = &instruction->src[INDEX];
    places->bases = (struct view){places->indexed, (size_t)2 * GROUP, base->wide};
    for (unsigned first = 0; first < warp->grid->warp_size; first += GROUP)
        warp->grid->loops->ops[instruction->lane_op](
            view_lane(places->bases, first), group_of(warp, base, first),
            group_of(warp, &index[0], first), group_of(warp, &index[1], first),
            group_of(warp, &index[2], first));
}

static uint64_t lane_address(const struct instruction *instruction, uint64_t base) {
    uint64_t address = base + (uint64_t)(int64_t)instruction->offset;
    bool is_short = instruction->space == SPACE_SHARED || instruction->space == SPACE_CLUSTER ||
                    !instruction->src[0].wide;
    return is_short ? (uint32_t)address : address;
}

static bool is_near(uint64_t address, uint64_t window, uint64_t reach) {
    return address - (window - reach) < 2 * reach;
}

static enum space whose_shared(const struct thread_block *block, uint64_t offset) {
    if (offset >> RANK_SHIFT == block->shared.address >> RANK_SHIFT)
        return SPACE_SHARED;
    bool is_mapped =
        offset - mapped_flag(block) < bit(MAPPED_SHIFT) && (mapped_flag(block) || block->cluster);
    return is_mapped ? SPACE_CLUSTER : SPACE_SHARED;
}

static inline enum space space_of_generic(const struct thread_block *block, uint64_t address) {
    if (address >= 2 * SHARED_WINDOW)
        return SPACE_GLOBAL;
    return is_near(address, SHARED_WINDOW, SHARED_WINDOW / 2)
               ? whose_shared(block, address - SHARED_WINDOW)
           : is_near(address, LOCAL_WINDOW, CONSTANT_WINDOW / 2)    ? SPACE_LOCAL
           : is_near(address, CONSTANT_WINDOW, CONSTANT_WINDOW / 2) ? SPACE_CONSTANT
                                                                    : SPACE_GLOBAL;
}

static inline enum space space_of(const struct thread_block *block,
                                  const struct instruction *instruction, uint64_t address) {
    if (instruction->space < SPACE_CLUSTER)
        return instruction->space;
    return instruction->space == SPACE_CLUSTER ? whose_shared(block, address)
                                               : space_of_generic(block, address);
}

/* A block may map its own shared memory, and go on to use that address as a plain shared one. */
static bool is_mapped_to_itself(const struct thread_block *block, uint64_t offset) {
    return offset >> RANK_SHIFT == (bit(MAPPED_SHIFT - RANK_SHIFT) | block->rank);
}

static bool is_in(const struct thread_warp *warp, const struct instruction *instruction,
                  uint64_t address) {
    const struct program *program = warp->grid->program;
    if (instruction->variant.tests_parameters)
        return program->has_argument_copy &&
               address - CONSTANT_WINDOW - program->argument_copy < program->argument_bytes;
    enum space space = is_mapped_to_itself(warp->block, address - SHARED_WINDOW)
                           ? SPACE_SHARED
                           : space_of_generic(warp->block, address);
    return space == instruction->space ||
           (space == SPACE_SHARED && instruction->space == SPACE_CLUSTER);
}

void exec_is_in(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    struct places places;
    struct view addresses = bases_of(warp, instruction, &places);
    uint64_t inside = 0;
    EACH_BIT (lane, enabled)
        inside |=
            (uint64_t)is_in(warp, instruction,
                            view_get(addresses, lane) + (uint64_t)(int64_t)instruction->offset)
            << lane;
    predicate_set(warp, &instruction->dst[0], enabled, inside);
}

static bool only_reads(const struct instruction *instruction) {
    return instruction->op == OP_LOAD || instruction->op == OP_LOAD_TILE ||
           (instruction->op == OP_ATOMIC && instruction->variant.atomic == ATOMIC_LOAD);
}

/* The memory that the address most likely means; it may not hold it. Local memory has no host
 * until a lane is named, nor has constant memory for an instruction that writes. */
static ALWAYS_INLINE struct region region_near(const struct thread_warp *warp,
                                               const struct instruction *instruction,
                                               uint64_t address) {
    enum space space = space_of(warp->block, instruction, address);
    if (space == SPACE_SHARED) {
        struct region shared = warp->block->shared;
        shared.address += instruction->space == SPACE_GENERIC ? SHARED_WINDOW : 0;
        if (instruction->array_size) {
            uint32_t start = instruction->array_start;
            shared = (struct region){shared.address + start,
                                     min_u64(instruction->array_size, shared.size - start), start,
                                     shared.host + start, false};
        }
        return shared;
    }
    if (space == SPACE_GLOBAL) {
        const struct region *array = heap_nearest(warp->grid->heap, address);
        return array ? *array : (struct region){0};
    }
    if (space == SPACE_CLUSTER)
        return cluster_region(warp->block, instruction->space == SPACE_GENERIC ? SHARED_WINDOW : 0,
                              address);
    const struct program *program = warp->grid->program;
    if (space == SPACE_LOCAL)
        return (struct region){.address = LOCAL_WINDOW, .size = program->local_bytes};
    return (struct region){.address = CONSTANT_WINDOW,
                           .size = program->constant_bytes,
                           .host = only_reads(instruction) ? warp->grid->constant_memory : NULL};
}

static _Noreturn void refuse(const struct thread_warp *warp, const struct instruction *instruction,
                             uint64_t lane, uint64_t address, uint32_t size, struct region region) {
    enum space space = space_of(warp->block, instruction, address);
    const char *verb = instruction->op == OP_ATOMIC ? "accesses"
                       : only_reads(instruction)    ? "reads"
                                                    : "writes";
    char name[64] = "";
    int64_t offset = (int64_t)(address - region.address);
    if (space == SPACE_SHARED) {
        text_append(name, sizeof name, "%s",
                    instruction->array_size ? "its shared array" : "shared memory");
        offset = (int32_t)offset;
    } else if (space == SPACE_CLUSTER) {
        unsigned rank = region.address >> RANK_SHIFT & (MAX_CLUSTER - 1);
        text_append(name, sizeof name, "the shared memory of its cluster's block %u", rank);
        if (!region.host)
            exec_fault(warp, instruction, lane, "%s %s, which %s", verb, name,
                       rank >= warp->grid->cluster_size
                           ? "does not exist"
                           : "is not running; cluster barriers must come before and after");
    } else if (space != SPACE_GLOBAL) {
        text_append(name, sizeof name, "%s memory",
                    space == SPACE_LOCAL ? "its local" : "constant");
    } else if (region.address) {
        text_append(name, sizeof name, "array #%" PRIu64, region.address >> ARRAY_SHIFT);
    } else {
        exec_fault(warp, instruction, lane,
                   "%s address 0x%" PRIx64 ", which is outside every array", verb, address);
    }
    if (space == SPACE_LOCAL && (int32_t)offset < 0 && warp->grid->program->is_machine_code &&
        warp->grid->program->has_open_stack)
        overflow_stack(warp, instruction, lane);
    if (space == SPACE_CONSTANT && !only_reads(instruction))
        exec_fault(warp, instruction, lane, "writes to constant memory");
    if (space == SPACE_GLOBAL && !region.host)
        exec_fault(warp, instruction, lane, "%s %s, which was freed", verb, name);
    if (region_holds(&region, address, size))
        exec_fault(warp, instruction, lane,
                   "%s %u bytes at offset %" PRId64 " of %s, which is misaligned", verb, size,
                   offset, name);
    exec_fault(warp, instruction, lane,
               "%s %u bytes at offset %" PRId64 ", outside %s (%" PRIu64 " bytes)", verb, size,
               offset, name, region.size);
}

void locate_lane(const struct thread_warp *warp, const struct instruction *instruction,
                 uint64_t lane, uint32_t bytes, struct access *access, struct places *places) {
    uint64_t address = lane_address(instruction, view_get(places->bases, lane));
    if (instruction->space == SPACE_SHARED &&
        (is_mapped_to_itself(warp->block, address) || !(address >> RANK_SHIFT)))
        address = warp->block->shared.address | (address & low_bits(RANK_SHIFT));
    enum space space = space_of(warp->block, instruction, address);
    struct region region = region_near(warp, instruction, address);
    uint64_t offset = address - region.address;
    if (space == SPACE_LOCAL && region.size)
        region.host = warp->local + lane * region.size;
    if (!region_holds(&region, address, bytes) || (address & (access->size - 1)))
        refuse(warp, instruction, lane, address, bytes, region);
    if (space != places->space)
        exec_fault(warp, instruction, lane,
                   "is not in the same memory space as the rest of its matrix");
    uint64_t physical =
        space == SPACE_LOCAL ? local_physical(warp, lane, offset, bytes) : region.physical + offset;
    places->of_lane[lane] = region.host + offset;
    access->addresses[lane] = physical;
    access->start = min_u64(access->start, physical);
    access->end = max_u64(access->end, physical + access->size);
}

static void keep_first_space(const struct thread_warp *warp, const struct instruction *instruction,
                             struct access *access, struct places *places) {
    struct view bases = places->bases;
    places->space = space_of(warp->block, instruction,
                             lane_address(instruction, view_get(bases, lowest_bit(access->lanes))));
    access->bypasses_l1 = instruction->bypasses_l1 || places->space == SPACE_CLUSTER;
    EACH_BIT (lane, instruction->tile ? 0 : access->lanes)
        if (space_of(warp->block, instruction, lane_address(instruction, view_get(bases, lane))) !=
            places->space)
            access->lanes &= ~bit((unsigned)lane);
}

/* For lanes in several arrays or in local memory, and to find the lane at fault. */
static NEVER_INLINE void locate_one_by_one(const struct thread_warp *warp,
                                           const struct instruction *instruction,
                                           struct access *access, struct places *places) {
    access->is_dense = false;
    access->start = UINT64_MAX;
    access->end = 0;
    if (instruction->space >= SPACE_CLUSTER)
        keep_first_space(warp, instruction, access, places);
    if (places->space == SPACE_LOCAL)
        access->role = is_spill(instruction) ? ROLE_SPILL : ROLE_LOCAL;
    EACH_BIT (lane, access->lanes)
        locate_lane(warp, instruction, lane, access->size, access, places);
}

static ALWAYS_INLINE struct address_summary
summarise_lanes(const struct thread_warp *warp, struct view bases, uint64_t lanes, uint32_t size) {
    unsigned first = lowest_bit(lanes);
    const uint32_t *word = view_lane(bases, first);
    size_t high = bases.wide ? GROUP : 0;
    struct address_summary summary = {
        .least = *word, .high = word[high], .next_in_line = *word - first * size};
    warp->grid->loops->summarise(&summary, bases.words, bases.words + high, (uint32_t)lanes, size);
    if (lanes >> GROUP) {
        const uint32_t *low = view_lane(bases, GROUP);
        summary.next_in_line += GROUP * size;
        warp->grid->loops->summarise(&summary, low, low + high, (uint32_t)(lanes >> GROUP), size);
    }
    if (!bases.wide)
        summary.high = summary.high_differs = 0;
    return summary;
}

static bool is_one_run(uint64_t lanes) {
    uint64_t run = lanes >> lowest_bit(lanes);
    return (run & (run + 1)) == 0;
}

void locate_briefly(const struct thread_warp *warp, const struct instruction *instruction,
                    uint64_t enabled, struct access *access, struct places *places) {
    struct view bases = bases_of(warp, instruction, places);
    uint32_t size = (uint32_t)instruction->element_size * instruction->elements;
    access->size = size;
    access->lanes = enabled;
    access->serialises = false;
    access->update = UPDATE_NONE;
    access->has_data = instruction->op == OP_STORE || instruction->op == OP_STORE_TILE;
    access->role = ROLE_PLAIN;
    places->has_distances = false;
    keep_order(warp);

    struct address_summary summary = summarise_lanes(warp, bases, enabled, size);
    uint64_t start = lane_address(instruction, (uint64_t)summary.high << 32 | summary.least);
    uint64_t bytes = (uint64_t)(summary.most - summary.least) + size;
    struct region region = region_near(warp, instruction, start);
    places->space = space_of(warp->block, instruction, start);
    access->bypasses_l1 = instruction->bypasses_l1 || places->space == SPACE_CLUSTER;
    if (summary.high_differs || !region_holds(&region, start, bytes) ||
        ((summary.ored | (uint32_t)instruction->offset) & (size - 1))) {
        locate_one_by_one(warp, instruction, access, places);
        return;
    }

    places->first = region.host + (start - region.address);
    places->stride = bytes == size ? 0 : size;
    access->start = region.physical + (start - region.address);
    access->end = access->start + bytes;
    access->is_dense = instruction->op != OP_ATOMIC &&
                       (bytes == size || (!summary.stride_differs && is_one_run(enabled) &&
                                          bytes == (uint64_t)count_bits(enabled) * size));
    places->has_distances = !access->is_dense;
    if (access->is_dense)
        return;
    const struct lane_loops *loops = warp->grid->loops;
    loops->measure(places->distances, access->addresses, bases.words, summary.least,
                   (uint32_t)enabled, access->start);
    if (enabled >> GROUP)
        loops->measure(places->distances + GROUP, access->addresses + GROUP,
                       view_lane(bases, GROUP), summary.least, (uint32_t)(enabled >> GROUP),
                       access->start);
}

void locate(const struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
            struct access *access, struct places *places) {
    locate_briefly(warp, instruction, enabled, access, places);
    if (places->has_distances)
        spell_out(access, places);
}

bool exec_next_overlaps(const struct thread_warp *warp, uint64_t start, uint64_t end) {
    const struct instruction *instruction = warp->next;
    struct places places;
    struct view bases = bases_of(warp, instruction, &places);
    uint64_t size = is_bulk_copy(instruction)
                        ? warp->block->shared.size
                        : (uint64_t)instruction->element_size * instruction->elements;
    uint64_t lanes = enabled_lanes(warp);
    EACH_BIT (lane, instruction->tile ? lanes & instruction->tile->lanes : lanes) {
        uint64_t address = lane_address(instruction, view_get(bases, lane));
        struct region region = region_near(warp, instruction, address);
        uint64_t physical = region.physical + (address - region.address);
        if (leaves_sm(space_of(warp->block, instruction, address)) && physical < end &&
            physical + size > start)
            return true;
    }
    return false;
}
