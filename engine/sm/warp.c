/* A warp from one instruction to the next. Its cycles are accounted to states by interval, each
 * once, as soon as the interval's end is known. */
#include "sm/internal.h"

static const enum counter wait_states[] = {[WAIT_FIXED] = COUNT_WAIT,
                                           [WAIT_SHORT] = COUNT_SHORT_SCOREBOARD,
                                           [WAIT_LONG] = COUNT_LONG_SCOREBOARD};

static bool must_wait_for_writes(const struct warp *warp, enum ordering ordering) {
    switch (ordering) {
    case AFTER_WRITES: return warp->atomics_due || warp->stores_due;
    case AFTER_ATOMICS: return warp->atomics_due;
    default:
        return warp->atomics_due && warp->source->depends_on_atomics(
                                        warp->threads, warp->atomics_start, warp->atomics_end);
    }
}

static enum warp_wait wait_for_order(struct sm *sm, struct warp *warp,
                                     const struct timing_info *timing) {
    if (timing->ordering != AFTER_COPIES)
        return must_wait_for_writes(warp, timing->ordering) ? WAITS_FOR_WRITES : NO_WAIT;
    uint64_t ready_at = copies_awaited(sm, warp, timing->open_groups);
    if (ready_at == NEVER)
        return WAITS_FOR_OPERAND;
    account(sm, warp, COUNT_LONG_SCOREBOARD, ready_at);
    return NO_WAIT;
}

static void stop(struct sm *sm, struct warp *warp, bool has_exited, uint64_t now) {
    if (!has_exited) {
        warp->wait = WAITS_AT_BARRIER;
    } else if (warp->results_due || (warp->stores_due && sm->arch->dispatch.store_drain)) {
        warp->wait = DRAINS;
    } else {
        copies_forget(sm, &warp->copies);
        block_retire_warp(sm, warp, now);
    }
}

static ALWAYS_INLINE void prepare(struct sm *sm, struct warp *warp, struct next_instruction next,
                                  uint64_t now) {
    const struct timing_info *timing = next.timing;
    if (!timing) {
        stop(sm, warp, next.position == EXITED, now);
        return;
    }
    if (warp->front_end)
        front_end_fetch(sm, warp, next.address, now);
    uint64_t latest = scoreboard_latest(warp, timing);
    if (latest >> WAIT_KIND_BITS == NEVER) {
        warp->wait = WAITS_FOR_OPERAND;
        return;
    }
    account(sm, warp, wait_states[latest & low_bits(WAIT_KIND_BITS)], latest >> WAIT_KIND_BITS);

    enum warp_wait wait = timing->ordering ? wait_for_order(sm, warp, timing) : NO_WAIT;
    if (wait != NO_WAIT) {
        warp->wait = (uint8_t)wait;
        return;
    }
    if (warp->wait == WAITS_FOR_WRITES)
        account(sm, warp, timing->ordering == AFTER_ATOMICS_AT_EXIT ? COUNT_DRAIN : COUNT_MEMBAR,
                now);
    warp->wait = NO_WAIT;
    warp->timing = timing;
    warp->pc = next.position;
    warp->unit = timing->unit;
    partition_schedule(warp->partition, warp, now);
}

void warp_prepare(struct sm *sm, struct warp *warp, uint64_t now) {
    prepare(sm, warp, warp->source->next(warp->threads), now);
}

static uint32_t read_operands(const struct sm *sm, struct warp *warp, uint64_t now) {
    const struct register_config *config = &sm->arch->sm.register_file;
    if (!config->banks || !warp->timing->read_count)
        return 0;
    return register_file_read(&warp->partition->registers, config, warp->timing, warp->id,
                              warp->position, warp->counters->count, now);
}

static void occupy_unit(struct sm *sm, struct warp *warp, const struct instruction_record *record,
                        uint64_t now) {
    struct partition *partition = warp->partition;
    struct execution_unit *unit = partition->units[warp->unit];
    uint64_t *count = &warp->counters->count[unit->first_counter];
    uint32_t late = read_operands(sm, warp, now);
    bool is_wide = warp->timing->is_wide && unit->second_pass;
    if (is_wide) {
        late += unit->second_pass;
        count[UNIT_BUSY] += unit->second_pass;
    }
    struct hold hold = unit_occupy(unit, now, late);
    count[UNIT_INSTRUCTIONS]++;
    count[UNIT_BUSY] += hold.busy;
    counters_active_until(warp->counters, now + late + hold.cycles);
    if (warp->unit == UNIT_LDST) {
        load_store_issue(sm, warp, record, now, now + hold.cycles);
        return;
    }

    scoreboard_set(warp, warp->timing, now + late + max_u64(hold.cycles, unit->latency),
                   warp->unit == UNIT_SFU ? WAIT_SHORT : WAIT_FIXED);
    unit_close_gates(unit, now, is_wide);
    if (unit->serves_sm)
        sm->first_partition = (uint32_t)(partition - sm->partitions + 1) % sm->partition_count;
}

void warps_resume(struct sm *sm, const struct block *block, uint64_t resumes, uint64_t now) {
    for (uint32_t i = 0; i < block->order->launch->kernel.block_warps; i++) {
        struct warp *warp = &block->warps[i];
        if (warp->wait != WAITS_AT_BARRIER)
            continue;
        struct next_instruction next = warp->source->next(warp->threads);
        if (next.timing) {
            account(sm, warp, COUNT_BARRIER, resumes);
            prepare(sm, warp, next, now);
        }
    }
}

static void take_effect(struct sm *sm, struct warp *warp, struct instruction_record *record,
                        bool goes_on, uint64_t now) {
    unsigned events = record->events;
    warp->copy_groups += (events & DID_COMMIT) != 0;
    if (events & DID_DEFER_ARRIVAL)
        completion_defer_arrival(sm, warp, record, now);
    if (events & DID_ARRIVE)
        block_arrive(sm, warp->block, now);
    if (events & DID_RELEASE) {
        uint64_t resumes = now + (uint64_t)sm->arch->sm.barrier_latency;
        if (goes_on && !(events & DID_PASS))
            account(sm, warp, COUNT_BARRIER, resumes);
        warps_resume(sm, warp->block, resumes, now);
    } else if ((events & DID_JUMP) && goes_on) {
        account(sm, warp, COUNT_BRANCH_RESOLVING, now + (uint64_t)sm->arch->sm.branch_latency);
    }
}

/* A tensor core is held for as long as the instruction's FLOPs take. */
static void size_tensor_pipe(const struct sm *sm, const struct warp *warp, uint64_t now) {
    const struct timing_info *timing = warp->timing;
    uint64_t lanes = warp->source->view(warp->threads).lanes;
    uint32_t flops = ((uint32_t)lanes && lanes >> USUAL_LANES ? 2 : 1) * timing->flops;
    warp->counters->count[COUNT_TENSOR_F16_FLOPS + timing->tensor_type] += flops;
    unit_set_flops(warp->partition->units[UNIT_TENSOR], now, flops,
                   (uint32_t)sm->arch->sm.tensor_flops[timing->tensor_type]);
}

unsigned warp_issue(struct sm *sm, struct warp *warp, uint64_t now) {
    struct instruction_record record;
    uint64_t *count = warp->counters->count;
    if (warp->unit == UNIT_TENSOR)
        size_tensor_pipe(sm, warp, now);
    EMIT_OF_WARP(sm, warp, ON_ISSUE, now);
    account_ready_wait(warp, now);
    count[COUNT_SELECTED]++;
    warp->accounted_until = now + 1;
    warp->source->issue(warp->threads, now, &record);
    count[COUNT_WARP_INSTRUCTIONS]++;
    count[COUNT_THREAD_INSTRUCTIONS] += count_bits(record.lanes);

    struct next_instruction next = warp->source->next(warp->threads);
    if (warp->unit != UNIT_CONTROL)
        occupy_unit(sm, warp, &record, now);
    if (record.events)
        take_effect(sm, warp, &record, next.timing != NULL, now);
    prepare(sm, warp, next, now);
    return record.events;
}
