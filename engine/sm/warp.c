/* A warp from one instruction to the next. Its cycles are booked to states by interval, each
 * once, as soon as the interval's end is known. */
#include "exec/feed.h"
#include "sm/internal.h"

static const enum counter wait_states[] = {[WAIT_FIXED] = COUNT_WAIT,
                                           [WAIT_SHORT] = COUNT_SHORT_SCOREBOARD,
                                           [WAIT_LONG] = COUNT_LONG_SCOREBOARD};

static bool must_wait_for_writes(const struct warp *warp, const struct timing_info *timing) {
    switch (timing->ordering) {
    case AFTER_WRITES: return warp->atomics_due || warp->stores_due;
    case AFTER_ATOMICS: return warp->atomics_due;
    case AFTER_ATOMICS_AT_EXIT: return warp->atomics_due && exec_next_may_release(warp->threads);
    case AFTER_OVERLAPPING_ATOMICS:
        return warp->atomics_due && (warp->feed ? warp->feed->next_overlaps : exec_next_overlaps)(
                                        warp->threads, warp->atomics_start, warp->atomics_end);
    default: return false;
    }
}

static enum hold_up hold_up_by_order(struct sm *sm, struct warp *warp,
                                     const struct timing_info *timing) {
    if (timing->ordering != AFTER_COPIES)
        return must_wait_for_writes(warp, timing) ? HELD_BY_WRITES : NOT_HELD;
    uint64_t ready_at = copies_awaited(sm, warp, timing->open_groups);
    if (ready_at == NEVER)
        return HELD_BY_OPERAND;
    book(warp, COUNT_LONG_SCOREBOARD, ready_at);
    return NOT_HELD;
}

static void stand_still(struct sm *sm, struct warp *warp, uint64_t now) {
    if (warp->threads->live) {
        warp->hold_up = HELD_BY_BARRIER;
    } else if (warp->results_due || (warp->stores_due && sm->arch->dispatch.store_drain)) {
        warp->hold_up = HELD_BY_DRAIN;
    } else {
        copies_forget(sm, &warp->copies);
        block_retire_warp(sm, warp, now);
    }
}

/* Other warps issue meanwhile, which hides the host's own misses. A predicate's entry, or a
 * trace's, gives an address that is of no use, and does no harm. */
static inline void expect_register(const uint32_t *registers, uintptr_t entry) {
    host_prefetch_lines((uintptr_t)registers + entry * GROUP * sizeof *registers);
}

void warp_prepare(struct sm *sm, struct warp *warp, uint64_t now) {
    if (!warp->threads->lanes) {
        stand_still(sm, warp, now);
        return;
    }
    if (warp->front_end)
        front_end_fetch(sm, warp, now);
    const struct timing_info *timing =
        warp->feed ? warp->feed->next(warp->threads) : &warp->threads->next->timing;
    uint64_t latest = 0;
    const uint32_t *registers = warp->threads->registers;
    for (unsigned i = 0; i < timing->wait_count; i++) {
        latest = max_u64(latest, warp->scoreboard[timing->waits[i]]);
        expect_register(registers, timing->waits[i]);
    }
    if (latest >> WAIT_KIND_BITS == NEVER) {
        warp->hold_up = HELD_BY_OPERAND;
        return;
    }
    book(warp, wait_states[latest & low_bits(WAIT_KIND_BITS)], latest >> WAIT_KIND_BITS);

    enum hold_up hold_up = timing->ordering ? hold_up_by_order(sm, warp, timing) : NOT_HELD;
    if (hold_up != NOT_HELD) {
        warp->hold_up = (uint8_t)hold_up;
        return;
    }
    if (warp->hold_up == HELD_BY_WRITES)
        book(warp, timing->ordering == AFTER_ATOMICS_AT_EXIT ? COUNT_DRAIN : COUNT_MEMBAR, now);
    warp->hold_up = NOT_HELD;
    warp->timing = timing;
    warp->unit = timing->unit;
    partition_expect(warp->partition, warp, now);
}

static uint32_t read_operands(const struct sm *sm, struct warp *warp,
                              const struct timing_info *timing, uint64_t now) {
    const struct register_config *config = &sm->arch->sm.register_file;
    if (!config->banks || !timing->read_count)
        return 0;
    return register_file_read(&warp->partition->registers, config, timing, warp->id, warp->position,
                              warp->counters->count, now);
}

static void occupy_unit(struct sm *sm, struct warp *warp, const struct timing_info *timing,
                        uint64_t now) {
    struct partition *partition = warp->partition;
    struct execution_unit *unit = partition->units[timing->unit];
    uint64_t *count = &warp->counters->count[first_counter_of(timing->unit)];
    uint32_t late = read_operands(sm, warp, timing, now);
    struct hold hold = unit_occupy(unit, now, late);
    count[UNIT_INSTRUCTIONS]++;
    count[UNIT_BUSY] += hold.busy;
    counters_active_until(warp->counters, now + late + hold.cycles);
    if (timing->unit == UNIT_LDST) {
        load_store_issue(sm, warp, timing, now, now + hold.cycles);
        return;
    }

    scoreboard_set(warp, timing, now + late + max_u64(hold.cycles, unit->latency),
                   timing->unit == UNIT_SFU ? WAIT_SHORT : WAIT_FIXED);
    if (unit->is_coupled)
        unit_couple(partition->units, unit, now);
    else
        gate_close(&unit->gate, now + 1, unit->free_at);
    if (unit->serves_sm)
        sm->first_partition = (uint32_t)(partition - sm->partitions + 1) % sm->partition_count;
}

void warps_resume(struct sm *sm, const struct block *block, uint64_t resumes, uint64_t now) {
    for (uint32_t i = 0; i < block->threads.grid->block_warps; i++) {
        struct warp *warp = &block->warps[i];
        if (warp->hold_up == HELD_BY_BARRIER && warp->threads->lanes) {
            book(warp, COUNT_BARRIER, resumes);
            warp_prepare(sm, warp, now);
        }
    }
}

static void leave_barrier(struct sm *sm, struct warp *issuer, uint64_t now) {
    uint64_t resumes = now + (uint64_t)sm->arch->sm.barrier_latency;
    if (issuer->threads->lanes && !(sm->issued->events & DID_PASS))
        book(issuer, COUNT_BARRIER, resumes);
    warps_resume(sm, issuer->block, resumes, now);
}

static void take_effect(struct sm *sm, struct warp *warp, unsigned events, uint64_t now) {
    warp->copy_groups += (events & DID_COMMIT) != 0;
    if (events & DID_PROMISE)
        copies_promise(sm, warp, now);
    if (events & DID_ARRIVE)
        block_arrive(sm, warp->block, now);
    if (events & DID_RELEASE)
        leave_barrier(sm, warp, now);
    else if ((events & DID_JUMP) && warp->threads->lanes)
        book(warp, COUNT_BRANCH_RESOLVING, now + (uint64_t)sm->arch->sm.branch_latency);
}

/* A tensor core is held for as long as the instruction's FLOPs take. */
static void size_tensor_pipe(const struct sm *sm, const struct warp *warp,
                             const struct timing_info *timing, uint64_t now) {
    uint64_t lanes = warp->threads->lanes, groups = (uint32_t)lanes && lanes >> GROUP ? 2 : 1;
    uint32_t flops = (uint32_t)groups * timing->flops;
    warp->counters->count[COUNT_TENSOR_F16_FLOPS + timing->tensor_type] += flops;
    unit_expect_flops(warp->partition->units[UNIT_TENSOR], now, flops,
                      (uint32_t)sm->arch->sm.tensor_flops[timing->tensor_type]);
}

void warp_issue(struct sm *sm, struct warp *warp, uint64_t now) {
    const struct timing_info *timing = warp->timing;
    if (timing->unit == UNIT_TENSOR)
        size_tensor_pipe(sm, warp, timing, now);
    if (warp->watch)
        watch_issue(sm, warp, now);
    struct instruction_record *issued = sm->issued;
    book_ready_wait(warp, now);
    warp->counters->count[COUNT_SELECTED]++;
    warp->booked_until = now + 1;
    if (warp->feed)
        warp->feed->step(warp->threads, now, issued);
    else
        exec_step(warp->threads, now, issued);
    warp->counters->count[COUNT_WARP_INSTRUCTIONS]++;
    warp->counters->count[COUNT_THREAD_INSTRUCTIONS] += count_bits(issued->lanes);

    if (timing->unit != UNIT_CONTROL)
        occupy_unit(sm, warp, timing, now);
    if (issued->events)
        take_effect(sm, warp, issued->events, now);
    warp_prepare(sm, warp, now);
}
