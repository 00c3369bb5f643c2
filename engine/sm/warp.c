/* A warp from one instruction to the next. Its cycles are accounted to states by interval, each
 * once, as soon as the interval's end is known. */
#include "sm/front_end.h"

/* Without control codes, a warp yields where it stalls for longer, as ptxas would have it. */
enum { YIELDING_STALL = 2 };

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
    if (warp->wait != WAITS_FOR_WRITES)
        warp->fence_start = warp->accounted_until;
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
                                  const struct issue_control *controls, uint64_t now) {
    const struct timing_info *timing = next.timing;
    if (!timing) {
        stop(sm, warp, next.position == EXITED, now);
        return;
    }
    if (warp->front_end)
        front_end_fetch(sm, warp, next.address, now);
    uint64_t latest =
        !controls || controls[next.position].reads_scoreboard ? scoreboard_latest(warp, timing) : 0;
    if (controls)
        latest = max_u64(latest, barriers_latest(warp->barriers, controls[next.position].wait_mask,
                                                 scoreboard_entry(NEVER, WAIT_LONG)));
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
    prepare(sm, warp, warp->source->next(warp->threads), warp->controls, now);
}

/* Machine code's registers lie in the same banks in every warp. */
static ALWAYS_INLINE uint32_t read_operands(const struct sm *sm, struct warp *warp,
                                            bool is_machine_code, uint64_t now) {
    const struct register_config *config = &sm->arch->sm.register_file;
    if (!config->banks || !warp->timing->read_count)
        return 0;
    return register_file_read(&warp->partition->registers, config, warp->timing, warp->id,
                              is_machine_code ? 0 : warp->position, warp->counters->count, now);
}

static void set_barriers(struct warp *warp, const struct issue_control *control, uint64_t read_at,
                         uint64_t ready_at, enum wait_kind kind) {
    if (control->read_barrier)
        barrier_extend(warp->barriers, control->read_barrier, scoreboard_entry(read_at, kind));
    if (control->write_barrier)
        barrier_extend(warp->barriers, control->write_barrier, scoreboard_entry(ready_at, kind));
}

/* A tensor instruction's many operands keep others from reading theirs. */
static void hold_dispatch(const struct sm *sm, struct partition *partition, uint64_t most,
                          uint64_t now) {
    static const uint8_t held[] = {UNIT_FP32, UNIT_INT, UNIT_IMAD};
    uint64_t until = now + min_u64((uint64_t)sm->arch->sm.tensor_dispatch, most);
    for (size_t i = 0; until > now + 1 && i < COUNT_OF(held); i++) {
        struct execution_unit *unit = partition->units[held[i]];
        if (!unit->serves_sm && unit->gate.opens_at < until)
            gate_close(&unit->gate, now + 1, until);
    }
}

/* Gives the cycles by which the register banks hold it up. */
static ALWAYS_INLINE uint32_t occupy_unit(struct sm *sm, struct warp *warp,
                                          const struct instruction_record *record,
                                          const struct issue_control *control, uint64_t now) {
    struct partition *partition = warp->partition;
    struct execution_unit *unit = partition->units[warp->unit];
    uint64_t *count = &warp->counters->count[unit->first_counter];
    uint32_t conflicts = read_operands(sm, warp, control != NULL, now);
    uint32_t extra = warp->unit == UNIT_LDST ? load_store_operand_cycles(sm, &record->access)
                                             : warp->timing->extra_passes * unit->pass_cycles;
    uint32_t late = conflicts + extra;
    struct hold hold = unit_occupy(unit, now, late);
    count[UNIT_INSTRUCTIONS]++;
    count[UNIT_BUSY] += hold.busy + extra;
    counters_active_until(warp->counters, now + late + hold.cycles);
    if (warp->unit == UNIT_LDST) {
        /* Lanes for several warps at once still have one port for their operands. */
        if (extra && sm->arch->sm.units[UNIT_LDST].cores > sm->arch->sm.warp_size)
            unit->free_at = max_u64(unit->free_at, now + hold.cycles + extra);
        EMIT(sm, extra ? warp->observed : 0, ON_OPERANDS, .cycle = now + hold.cycles,
             .counters = warp->counters, .warp = warp, .amount = extra);
        load_store_issue(sm, warp, record, now, now + hold.cycles);
        return 0;
    }

    uint64_t ready_at =
        now + late + max_u64(hold.cycles, unit->latency) + warp->timing->extra_latency;
    enum wait_kind kind = warp->unit == UNIT_SFU ? WAIT_SHORT : WAIT_FIXED;
    if (!control || control->writes_scoreboard)
        scoreboard_set(warp, warp->timing, ready_at, kind);
    if (control && (control->read_barrier | control->write_barrier))
        set_barriers(warp, control, now + late + hold.cycles, ready_at, kind);
    unit_close_gates(unit, now, extra ? warp->timing->extra_passes : 0);
    if (warp->unit == UNIT_TENSOR)
        hold_dispatch(sm, partition, hold.cycles, now);
    if (unit->serves_sm)
        sm->first_partition = (uint32_t)(partition - sm->partitions + 1) % sm->partition_count;
    return conflicts;
}

/* A result that takes no unit is a constant, or else passes between lanes as a shuffle does. */
static void await_without_unit(const struct sm *sm, struct warp *warp,
                               const struct issue_control *control, uint64_t now) {
    int64_t latency = warp->timing->kind == KIND_CONSTANT ? sm->arch->sm.constant.latency
                                                          : sm->arch->sm.shared.latency;
    set_barriers(warp, control, now, now + (uint64_t)latency + warp->timing->extra_latency,
                 WAIT_SHORT);
}

static void leave_barrier(struct sm *sm, struct warp *warp, uint64_t earliest) {
    uint64_t interval = (uint64_t)sm->arch->sm.barrier_interval;
    uint64_t leaves = interval ? max_u64(earliest, sm->next_release) : earliest;
    sm->next_release = leaves + interval;
    account(sm, warp, COUNT_BARRIER, leaves);
}

void warps_resume(struct sm *sm, const struct block *block, uint64_t resumes, uint64_t now) {
    for (uint32_t i = block->order->launch->kernel.block_warps; i-- > 0;) {
        struct warp *warp = &block->warps[i];
        if (warp->wait != WAITS_AT_BARRIER)
            continue;
        struct next_instruction next = warp->source->next(warp->threads);
        if (next.timing) {
            leave_barrier(sm, warp, resumes);
            prepare(sm, warp, next, warp->controls, now);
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
        warps_resume(sm, warp->block, resumes, now);
        if (goes_on && !(events & DID_PASS))
            leave_barrier(sm, warp, resumes);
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
    unit_set_flops(warp->partition->units[UNIT_TENSOR], now,
                   (uint32_t)tensor_work(sm->arch, timing, flops),
                   (uint32_t)sm->arch->sm.tensor_flops[timing->tensor_type]);
}

static ALWAYS_INLINE unsigned issue(struct sm *sm, struct warp *warp,
                                    const struct issue_control *controls, uint64_t now) {
    struct instruction_record record;
    uint64_t *count = warp->counters->count;
    if (warp->unit == UNIT_TENSOR)
        size_tensor_pipe(sm, warp, now);
    struct delay delay = warp->timing->effects ? effects_begin(sm, warp, now) : (struct delay){0};
    EMIT_OF_WARP(sm, warp, ON_ISSUE, now);
    account_ready_wait(warp, now);
    count[COUNT_SELECTED]++;
    warp->accounted_until = now + 1;
    warp->source->issue(warp->threads, now, &record);
    count[COUNT_WARP_INSTRUCTIONS]++;
    count[COUNT_THREAD_INSTRUCTIONS] += count_bits(record.lanes);

    struct next_instruction next = warp->source->next(warp->threads);
    const struct issue_control *control = controls ? &controls[warp->pc] : NULL;
    uint32_t late = 0;
    if (warp->unit != UNIT_CONTROL)
        late = occupy_unit(sm, warp, &record, control, now);
    else if (control && control->write_barrier)
        await_without_unit(sm, warp, control, now);
    if (record.events)
        take_effect(sm, warp, &record, next.timing != NULL, now);
    if (delay.until && next.timing)
        account(sm, warp, delay.state, delay.until);
    /* The latency of a jump or a barrier takes the place of the stall count. */
    if (control && next.timing && !(record.events & (DID_JUMP | DID_RELEASE)))
        account(sm, warp, COUNT_WAIT, now + late + control->stall);
    prepare(sm, warp, next, controls, now);
    bool yields = control ? control->yields : warp->accounted_until > now + YIELDING_STALL;
    return record.events | (yields && next.timing ? DID_YIELD : 0);
}

/* Compiled twice, so that code without control codes never looks for them. */
unsigned warp_issue(struct sm *sm, struct warp *warp, uint64_t now) {
    return warp->controls ? issue(sm, warp, warp->controls, now) : issue(sm, warp, NULL, now);
}
