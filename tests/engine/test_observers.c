/* Observers hear a full and true account of a launch, and change nothing in it. */
#include "timing.h"

#include <string.h>

enum { EVERYTHING = 0x7F, MOST_EVENTS = 1 << 18, BLOCKS = 5, THREADS = 512, MOST_WARPS = 16 };

/* Reaches every state: divergence, strided and conflicting accesses, a barrier, a fence, a sleep,
 * and an atomic that is still under way at the exit. */
#define EVERY_STATE                                                                           \
    "mov.u32 %r0, %tid.x; and.b32 %r1, %r0, 3; mad.wide.u32 %rd0, %r0, 72, %data;"            \
    "TOP: ld.global.f32 %f0, [%rd0]; ld.global.f32 %f2, [%rd0+40000];" DEPENDENT_FMA          \
        INDEPENDENT_FMA "sub.s32 %r1, %r1, 1; setp.ge.s32 %p0, %r1, 0; @%p0 bra TOP;"         \
    "mad.lo.u32 %r2, %r0, 32, tile; st.shared.f32 [%r2], %f1; bar.sync 0;"                    \
    "ld.shared.f32 %f3, [%r2+4]; sin.approx.f32 %f3, %f3; cvt.f64.f32 %fd0, %f3;"             \
    "add.f64 %fd0, %fd0, %fd0; st.global.f64 [%rd0+80000], %fd0; membar.gl;"                  \
    ".local .u32 own; .const .u32 one = 1; ld.const.u32 %r3, [one]; st.local.u32 [own], %r3;" \
    "cp.async.ca.shared.global [%r2], [%rd0], 8; cp.async.wait_all; add.f16x2 %r3, %r3, %r3;" \
    "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r4,%r5}, {%r3,%r3}, {%r3}, {0,0};"    \
    "nanosleep.u32 0; atom.global.add.u32 %r4, [%data+200000], %r4;"

static const char *const machines[] = {
    "sms=2 sm.icache.l0.size=256 sm.register_file.banks=1",
    "sms=3 sm.warp_size=64 sm.scheduler=round_robin sm.max_blocks=1 dispatch.warp_interval=3",
    "sm.partitions=1 sm.issue_width=3 sm.units.fp32.cores=40 sm.max_warps=99 sm.max_threads=4096",
    "sm.issue_width=2 sm.units.ldst.queue=1 sm.units.ldst.cores=96 l1.mshrs=2 l1.write_buffers=1",
    "sm.units.int.multiplier=fp32 sm.units.fp32.cores=24 sm.units.fp16.shares=fp32",
    "sm.units.fp32.cores=32 sm.units.int.shares=fp32 sm.units.fp64.per=sm sm.units.sfu.per=sm",
    "sm.max_thread_registers=7 sm.units.fp16.shares=fp32 sm.units.tensor.cores=3",
    "sms=2 l2.domains=2 l2.size=64KiB l2.slices=2 l3.size=1MiB sm.units.int.per=sm",
};

static struct log {
    gpux_event events[MOST_EVENTS];
    size_t count;
} heard;

#define EACH_EVENT(e, wanted)                                                           \
    for (const gpux_event *(e) = heard.events; (e) < heard.events + heard.count; (e)++) \
        if ((e)->kind & (wanted))

static void note(void *context, const gpux_event *event) {
    struct log *log = context;
    assert_true(log->count < MOST_EVENTS);
    log->events[log->count++] = *event;
}

static const struct outcome *observe(struct trial trial, unsigned kinds, const bool *sms) {
    gpux_observer observer = {.kinds = kinds, .sms = sms, .notify = note, .context = &heard};
    heard.count = 0;
    trial.config.observers = &observer;
    trial.config.observer_count = 1;
    return run_trial(trial);
}

static struct trial busy_on(const char *arch) {
    return (struct trial){.arch = arch, .body = EVERY_STATE, .threads = THREADS, .blocks = BLOCKS};
}

static bool is_named(const gpux_event *event, const char *name) {
    return strcmp(gpux_counter_at(event->counter)->name, name) == 0;
}

static bool begins_with(const char *name, const char *start) {
    return strncmp(name, start, strlen(start)) == 0;
}

static uint64_t total(unsigned kinds, size_t counter_index) {
    uint64_t sum = 0;
    EACH_EVENT(e, kinds)
    if (e->counter == counter_index)
        sum += e->kind & (GPUX_EVENT_COUNT | GPUX_EVENT_BYTES) ? e->amount : e->to - e->from;
    return sum;
}

TEST(observing_changes_no_counter_and_no_value) {
    static struct outcome plain;
    for (size_t m = 0; m < sizeof machines / sizeof *machines; m++) {
        plain = *run_trial(busy_on(machines[m]));
        const struct outcome *observed = observe(busy_on(machines[m]), EVERYTHING, NULL);
        assert_memory_equal(plain.counters, observed->counters, sizeof plain.counters);
        assert_memory_equal(plain.data.u8, observed->data.u8, DATA_BYTES);
    }
}

TEST(events_add_up_to_the_counters) {
    for (size_t m = 0; m < sizeof machines / sizeof *machines; m++) {
        const struct outcome *outcome = observe(busy_on(machines[m]), EVERYTHING, NULL);
        for (size_t i = 0; gpux_counter_at(i); i++) {
            const char *name = gpux_counter_at(i)->name;
            bool is_state = begins_with(name, "states."), is_unit = begins_with(name, "units.");
            uint64_t expected = outcome->counters[i];
            assert_true(expected || !is_state || m || strstr(name, "throttled"));
            if (is_state || is_unit || begins_with(name, "l1.") || begins_with(name, "shared.") ||
                strstr(name, "_instructions"))
                assert_int_equal(total(GPUX_EVENT_COUNT, i), expected);
            if (is_state || (is_unit && strstr(name, "busy")) || begins_with(name, "warp_"))
                assert_int_equal(
                    total(GPUX_EVENT_STATE | GPUX_EVENT_UNIT | GPUX_EVENT_WARP | GPUX_EVENT_ISSUE,
                          i),
                    expected);
            if (strstr(name, "_bytes") && !begins_with(name, "crossbar."))
                assert_int_equal(total(GPUX_EVENT_BYTES, i), expected);
        }
    }
}

TEST(a_warps_states_follow_each_other_from_its_start_to_its_end) {
    for (size_t m = 0; m < sizeof machines / sizeof *machines; m++) {
        uint64_t first[BLOCKS][MOST_WARPS] = {0}, last[BLOCKS][MOST_WARPS] = {0}, blocks = 0;
        uint64_t cycles = counter(observe(busy_on(machines[m]), EVERYTHING, NULL), "cycles");
        EACH_EVENT(e, EVERYTHING & ~GPUX_EVENT_COUNT) {
            assert_true(e->from < e->to && e->to <= cycles);
            uint64_t *start = &first[e->block][e->warp], *end = &last[e->block][e->warp];
            blocks += e->kind == GPUX_EVENT_BLOCK;
            if (e->kind == GPUX_EVENT_STATE) {
                assert_true(!*end || *end == e->from);
                *start = *end ? *start : e->from;
                *end = e->to;
            } else if (e->kind == GPUX_EVENT_WARP) {
                assert_int_equal(*start, e->from);
                assert_int_equal(*end, e->to);
            }
        }
        assert_int_equal(blocks, BLOCKS);
    }
}

/* The model books only totals. Here the unit's own events say which cycles were which. */
TEST(a_ready_warp_is_throttled_exactly_while_an_earlier_instruction_holds_its_pipe) {
    static const char *const sharing[] = {"sm.partitions=1 sm.units.fp32.cores=8",
                                          "sm.units.fp32.cores=8 sm.units.fp32.per=sm"};
    for (size_t m = 0; m < 2; m++) {
        struct trial trial = {
            .arch = sharing[m], .body = repeat(12, DEPENDENT_FMA), .threads = 256};
        bool is_held[START + 400] = {0};
        unsigned throttled = 0, passed_over = 0;
        assert_true(counter(observe(trial, EVERYTHING, NULL), "cycles") < sizeof is_held);
        uint32_t last_fma = 0;
        EACH_EVENT(e, GPUX_EVENT_UNIT) {
            for (uint64_t cycle = e->from + 1; cycle < e->to; cycle++)
                is_held[cycle] = true;
            last_fma = e->instruction > last_fma ? e->instruction : last_fma;
        }
        EACH_EVENT(e, GPUX_EVENT_STATE) {
            bool is_throttled = is_named(e, "states.math_pipe_throttle");
            if (e->instruction > last_fma || (!is_throttled && !is_named(e, "states.not_selected")))
                continue;
            for (uint64_t cycle = e->from; cycle < e->to; cycle++)
                assert_int_equal(is_held[cycle], is_throttled);
            ++*(is_throttled ? &throttled : &passed_over);
        }
        assert_true(throttled > 12 && passed_over > 12);
    }
}

TEST(a_stall_belongs_to_the_instruction_that_waits) {
    observe((struct trial){.body = "ld.shared.f32 %f0, [tile];" DEPENDENT_FMA}, GPUX_EVENT_STATE,
            NULL);
    const gpux_event *load = &heard.events[0], *stall = load + 1, *use = load + 2;
    assert_true(is_named(load, "states.selected") && is_named(stall, "states.short_scoreboard"));
    assert_int_equal(load->from, START);
    assert_int_equal(use->from, START + SHARED_LATENCY);
    assert_int_equal(load->instruction, 0);
    assert_int_equal(stall->instruction, 1);
    assert_int_equal(use->instruction, 1);
}

TEST(an_observer_hears_only_its_kinds_and_its_sms) {
    static const bool second[] = {false, true};
    size_t issues = 0;
    observe(busy_on("sms=2"), GPUX_EVENT_ISSUE, NULL);
    EACH_EVENT(e, EVERYTHING)
    issues += e->sm == 1;
    observe(busy_on("sms=2"), GPUX_EVENT_ISSUE, second);
    assert_true(issues > 0);
    assert_int_equal(heard.count, issues);
    EACH_EVENT(e, EVERYTHING)
    assert_true(e->kind == GPUX_EVENT_ISSUE && e->sm == 1 && e->block % 2 == 1);
}

TEST(an_observer_without_a_function_is_refused) {
    gpux_observer deaf = {.kinds = EVERYTHING};
    const struct outcome *outcome =
        attempt(.body = "ret;", .config = {.observers = &deaf, .observer_count = 1});
    assert_int_equal(outcome->error.status, GPUX_INVALID);
    assert_contains(outcome->error.message, "observer 0");
}

int test_observers(void) {
    const struct CMUnitTest tests[] = {
        RUN(observing_changes_no_counter_and_no_value),
        RUN(events_add_up_to_the_counters),
        RUN(a_warps_states_follow_each_other_from_its_start_to_its_end),
        RUN(a_ready_warp_is_throttled_exactly_while_an_earlier_instruction_holds_its_pipe),
        RUN(a_stall_belongs_to_the_instruction_that_waits),
        RUN(an_observer_hears_only_its_kinds_and_its_sms),
        RUN(an_observer_without_a_function_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
