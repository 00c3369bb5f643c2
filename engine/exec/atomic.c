/* Atomics and volatile accesses. In shared memory they take effect at issue; in global memory
 * the timing model says when, so that it decides who wins a race. */
#include "alu/mbarrier.h"
#include "exec/cluster.h"
#include "exec/internal.h"
#include "exec/loop_probe.h"

static void raise_fault(const struct thread_warp *warp, const struct atomic_operation *atomic) {
    if (atomic->fault)
        exec_fault(warp, &warp->grid->program->code[atomic->position], atomic->faulty_lane, "%s",
                   atomic->fault);
}

static void write_results(struct thread_warp *warp, const struct atomic_operation *atomic) {
    const struct operand *results = warp->grid->program->code[atomic->position].dst;
    raise_fault(warp, atomic);
    warp->has_changed_memory |= atomic->has_changed_memory;
    for (unsigned i = 0; i < atomic->elements; i++) {
        struct view view = view_of(warp, &results[i]);
        EACH_BIT (lane, results[i].kind == OPERAND_REGISTER ? atomic->lanes : 0)
            view_set(view, lane, atomic->values[i][lane]);
    }
    EACH_BIT (lane, results->kind == OPERAND_PREDICATE ? atomic->lanes : 0)
        predicate_set(warp, results, bit((unsigned)lane), atomic->values[0][lane] << lane);
}

void exec_complete(struct thread_warp *warp, const struct atomic_operation *atomic) {
    warp->atomics_in_flight--;
    if (warp->probe)
        loop_probe_complete(warp, atomic->number);
    write_results(warp, atomic);
}

static void prepare(struct atomic_operation *atomic, const struct thread_warp *warp,
                    const struct instruction *instruction, const struct places *places,
                    uint64_t lanes) {
    atomic->op = instruction->variant.atomic;
    atomic->size = instruction->element_size;
    atomic->elements = instruction->elements;
    atomic->is_signed = instruction->is_signed;
    atomic->form = instruction->atomic_form;
    atomic->lanes = lanes;
    atomic->position = (uint32_t)(instruction - warp->grid->program->code);
    atomic->has_changed_memory = false;
    atomic->fault = NULL;
    EACH_BIT (lane, lanes)
        atomic->places[lane] = places->of_lane[lane];
    unsigned count = 0;
    for (; count < MAX_ATOMIC_VALUES && instruction->src[1 + count].kind != OPERAND_NONE; count++) {
        struct view values = view_of(warp, &instruction->src[1 + count]);
        EACH_BIT (lane, lanes)
            atomic->values[count][lane] = view_get(values, lane);
    }
    atomic->value_count = (uint8_t)count;
}

/* Gives whether it is to wait for the warp's copies. */
static bool issue_mbarrier(struct thread_warp *warp, struct instruction_record *issued,
                           enum space space) {
    struct atomic_operation *atomic = &issued->atomic;
    bool waits = atomic->form & MBARRIER_AFTER_COPIES;
    if (space != SPACE_SHARED && (space != SPACE_CLUSTER || waits))
        exec_fault(warp, warp->next, lowest_bit(atomic->lanes),
                   "names an mbarrier outside %s shared memory", waits ? "its block's" : "any");
    issued->access.update = atomic->form & MBARRIER_TEST ? UPDATE_NONE : UPDATE_INTEGER;
    issued->access.serialises = false;
    if (atomic->form & MBARRIER_HOLD)
        mbarrier_perform(atomic, atomic->lanes, MBARRIER_HOLD);
    raise_fault(warp, atomic);
    return waits;
}

/* All blocks have as much shared memory, so the bounds are this one's. */
uint32_t signalled_offset(const struct thread_warp *warp, const struct instruction *instruction,
                          uint64_t lane) {
    uint32_t offset =
        *view_lane(view_of(warp, &instruction->src[SIGNALLED]), lane) % (1U << RANK_SHIFT);
    if (offset % sizeof(uint64_t) || offset + sizeof(uint64_t) > warp->block->shared.size)
        exec_fault(warp, instruction, lane,
                   "signals an mbarrier at offset %u, which is misaligned or outside shared memory",
                   offset);
    return offset;
}

/* The barrier is in the block that gets the data, whatever rank its own address has. */
static void locate_barriers(const struct thread_warp *warp, const struct instruction *instruction,
                            const struct places *places, struct atomic_operation *atomic) {
    if (places->space != SPACE_SHARED && places->space != SPACE_CLUSTER)
        exec_fault(warp, instruction, lowest_bit(atomic->lanes),
                   "writes outside any shared memory");
    EACH_BIT (lane, atomic->lanes) {
        uint32_t data =
            (*view_lane(places->bases, lane) + (uint32_t)instruction->offset) % (1U << RANK_SHIFT);
        atomic->to_barrier[lane] = (int32_t)(signalled_offset(warp, instruction, lane) - data);
    }
}

static void leave_in_flight(struct thread_warp *warp, struct atomic_operation *atomic) {
    atomic->number = warp->atomics_issued++;
    warp->atomics_in_flight++;
}

void deliver_after_copies(struct thread_warp *warp, uint64_t lane, uint32_t bytes,
                          struct instruction_record *issued) {
    struct atomic_operation *atomic = &issued->atomic;
    *atomic = (struct atomic_operation){.op = ATOMIC_MBARRIER,
                                        .value_count = 1,
                                        .form = MBARRIER_DELIVER_BYTES,
                                        .lanes = bit((unsigned)lane),
                                        .position = exec_position(warp)};
    atomic->places[lane] = warp->block->shared.host + signalled_offset(warp, warp->next, lane);
    atomic->values[0][lane] = bytes;
    issued->events |= DID_DEFER_ARRIVAL;
    leave_in_flight(warp, atomic);
}

static enum update update_of(const struct atomic_operation *atomic) {
    switch (atomic->op) {
    case ATOMIC_LOAD: return UPDATE_NONE;
    case ATOMIC_STORE: return UPDATE_STORE;
    case ATOMIC_COMPARE_SWAP: return UPDATE_SWAP;
    case ATOMIC_ADD_FLOAT: return atomic->size == sizeof(double) ? UPDATE_DOUBLE : UPDATE_FLOAT;
    case ATOMIC_HALF: return UPDATE_FLOAT;
    default: return UPDATE_INTEGER;
    }
}

void exec_atomic(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled,
                 struct instruction_record *issued) {
    struct access *access = &issued->access;
    struct atomic_operation *atomic = &issued->atomic;
    struct places places;
    uint64_t lanes = locate_or_replay(warp, instruction, enabled, issued, &places);
    spell_out(access, &places);
    prepare(atomic, warp, instruction, &places, lanes);
    access->update = (uint8_t)update_of(atomic);
    access->has_data = atomic->op != ATOMIC_LOAD && atomic->op != ATOMIC_MBARRIER;
    access->serialises =
        atomic->op > ATOMIC_STORE &&
        !(atomic->op == ATOMIC_ADD && atomic->form == ATOMIC_COUNTS_LANES) &&
        !(atomic->op == ATOMIC_COMPARE_SWAP && atomic->form == ATOMIC_REPORTS_SUCCESS);
    /* Machine code asks whether the address's memory has the operation. Here all have all. */
    predicate_set(warp, &instruction->dst[MAX_RESULTS - 1], lanes, UINT64_MAX);
    access->kind = leaves_sm(places.space)
                       ? ACCESS_ATOMIC
                       : access_kind_of(places.space, atomic->op != ATOMIC_STORE);
    if (atomic->op == ATOMIC_MBARRIER && issue_mbarrier(warp, issued, places.space))
        issued->events |= DID_DEFER_ARRIVAL;
    if (atomic->form & ATOMIC_SIGNALS)
        locate_barriers(warp, instruction, &places, atomic);
    if (record_has_atomic(issued)) {
        leave_in_flight(warp, atomic);
        return;
    }
    atomic_perform(atomic, lanes, true);
    write_results(warp, atomic);
}
