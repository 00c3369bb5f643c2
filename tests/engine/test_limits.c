/* Archs and launches at and past their limits, and keys that are each legal but multiply. */
#include "base/arena.h"
#include "memory/wheel.h"
#include "timing.h"

#include <string.h>
#include <sys/resource.h>

#define STORE OWN_4_BYTES "ld.global.u32 %r1, [%rd0]; st.global.u32 [%rd0], %r0;"
#define VAST_SMS \
    "sms=4096 sm.max_warps=4096 sm.max_threads=262144 sm.max_blocks=4096 sm.registers=67108864 "

static void assert_refused(const struct outcome *o, gpux_status status, const char *message) {
    assert_contains(o->error.message, message);
    assert_int_equal(o->error.status, status);
}

/* A tag takes 32 bytes, so these are 65 and 1024 GiB. */
TEST(tags_are_limited_only_when_timing) {
    static const char *const archs[] = {"sms=65 l1.size=1GiB l1.line=32", "sms=4096 l1.size=1GiB"};
    for (size_t i = 0; i < 2; i++) {
        assert_refused(attempt(.arch = archs[i], .body = STORE), GPUX_INFEASIBLE,
                       "limit is 64 GiB");
        run(.arch = archs[i], .body = STORE, .config.untimed = true);
    }
}

static long peak_kibibytes(void) {
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

TEST(zeroing_a_large_table_clears_just_that) {
    enum { SIZE = 7 << 20, EDGE = 100 };
    static uint8_t table[SIZE];
    memset(table, 1, SIZE);
    arena_zero(table + EDGE, SIZE - 2 * EDGE);
    for (size_t i = 0; i < SIZE; i += i < 4096 || i > SIZE - 4096 ? 1 : 1021)
        assert_int_equal(table[i], i < EDGE || i >= SIZE - EDGE);
}

/* The second launch empties 256 MiB of tags. */
TEST(emptying_a_vast_l1_does_not_touch_all_of_it) {
    long before = peak_kibibytes();
    run(.arch = "l1.size=1GiB sm.max_blocks=1", .body = STORE, .has_rival = true);
    assert_in_range(peak_kibibytes() - before, 0, 128 * 1024);
}

/* No host has the 4 TiB, or the 256 TiB. */
TEST(resident_blocks_must_fit_the_host) {
    struct trial shared = {.arch = "sms=4096 sm.shared.size=1GiB l1.unified=false",
                           .body = STORE,
                           .blocks = 4096,
                           .config.shared = 1 << 30};
    assert_refused(attempt_trial(shared), GPUX_NO_MEMORY,
                   "of 4096 resident blocks take 4096.0 GiB");
    struct trial local = {.arch = VAST_SMS,
                          .body = ".local .b8 frame[524288];" OWN_4_BYTES
                                  "mad.wide.u32 %rd1, %r0, 4, frame; ld.local.u32 %r1, [%rd1];"
                                  "st.global.u32 [%rd0], %r1;",
                          .blocks = 1 << 24};
    assert_refused(attempt_trial(local), GPUX_NO_MEMORY, "three quarters of the host's memory");
    local.config = (gpux_launch_config){.untimed = true, .cooperative = true};
    assert_refused(attempt_trial(local), GPUX_NO_MEMORY, "three quarters of the host's memory");
}

/* The queues alone would take 9 TiB. */
TEST(so_must_the_model_of_a_system) {
    gpux_arch *arch;
    gpux_system *system;
    gpux_launch *copy;
    gpux_error error;
    uint64_t array;
    assert_int_equal(
        arch_from_text(NULL, "sms=4096 sm.partitions=64 sm.units.ldst.queue=256", &arch, &error),
        0);
    gpux_system_config config = {.gpus = GPUX_MAX_GPUS + 1};
    assert_int_equal(gpux_system_new(arch, &config, &system, &error), GPUX_INVALID);
    config.gpus--;
    assert_int_equal(gpux_system_new(arch, &config, &system, &error), GPUX_OK);
    gpux_device *device = gpux_system_device(system, 0);
    assert_int_equal(gpux_device_allocate(device, 8, &array, &error), GPUX_OK);
    gpux_copy four_bytes = {.to = array, .from = array + 4, .bytes = 4};
    assert_int_equal(gpux_copy_queue(device, &four_bytes, (gpux_after){0}, &copy, &error),
                     GPUX_NO_MEMORY);
    assert_contains(error.message, "64 x custom is too large to time");
    gpux_system_free(system);
    gpux_arch_free(arch);
}

TEST(a_port_is_as_slow_as_it_says_or_refused) {
    const char *load = "ld.global.u32 %r1, [%data]; st.shared.u32 [tile], %r1;";
    uint64_t for_sector = 32ULL * 1380 * 1024;
    assert_in_range(cycles_of(.arch = "dram.bandwidth=1MB/s dram.channels=1024", .body = load),
                    for_sector, for_sector + 1000);
    static const char *const archs[] = {
        "dram.bandwidth=1MB/s dram.channels=4096 clock=2.2GHz",
        "dram.bandwidth=1MB/s dram.write_batch=4096",
        "l2.bandwidth=1MB/s l2.slices=4096 l2.size=0 clock=2.2GHz",
        "l3.bandwidth=1MB/s l3.slices=4096 l3.size=8MiB clock=2.2GHz"};
    for (size_t i = 0; i < sizeof archs / sizeof *archs; i++)
        assert_refused(attempt(.arch = archs[i], .body = load), GPUX_INVALID, "2^31 cycles");
}

static const struct outcome *attempt_grid(const char *arch, uint32_t rows, const char *body) {
    return attempt(.arch = arch, .body = body,
                   .config = {.grid = {1 << 20, rows}, .sampling = GPUX_SKIP_REST});
}

TEST(a_grid_its_counters_and_the_clock_have_limits) {
    const char *arch = "sm.max_blocks=1";
    assert_refused(attempt_grid(arch, (1 << 20) + 1, ""), GPUX_INVALID, "limit is 2^40 blocks");
    const char *loop =
        "mov.u32 %r1, 0; TOP: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 40000;" AS_WRITTEN
        "@%p0 bra TOP;";
    assert_refused(attempt_grid(arch, 1 << 20, loop), GPUX_INVALID, "limit of 2^60");
}

/* These waits are longer than a scheduler may idle for no reason. */
TEST(a_scheduler_that_waits_for_a_slow_warp_starves_none) {
    static const char *const causes[] = {"sm.units.int.latency=100000", "sm.branch_latency=100000",
                                         "dram.bandwidth=1MB/s", "sm.shared.latency=100000",
                                         "tlb.entries=1 tlb.miss_latency=100000"};
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        run(.arch =
                text("sm.partitions=1 sm.scheduler=warp_limiting sm.warp_limit=1 %s", causes[i]),
            .threads = 64,
            .body = AS_WRITTEN OWN_4_BYTES
            "ld.global.u32 %r1, [%rd0]; ld.shared.u32 %r2, [tile]; setp.eq.u32 %p0, %r1, %r2;"
            "@%p0 bra END; st.global.u32 [%rd0], %r0; END:");
}

static void note_firing(struct event *event) {
    event->time = NEVER;
}

TEST(the_wheel_skip_lapss_to_a_distant_event) {
    static struct wheel wheel;
    struct event distant = {.time = 1000000000, .fire = note_firing};
    wheel_add(&wheel, &distant);
    uint64_t now = 0;
    for (unsigned stops = 0; distant.time != NEVER; stops++) {
        assert_in_range(stops, 0, 2);
        now = wheel_skip_laps(&wheel, now + 1);
        wheel_fire(&wheel, now);
    }
    assert_int_equal(now, 1000000000);
}

int test_limits(void) {
    const struct CMUnitTest tests[] = {RUN(emptying_a_vast_l1_does_not_touch_all_of_it),
                                       RUN(zeroing_a_large_table_clears_just_that),
                                       RUN(tags_are_limited_only_when_timing),
                                       RUN(resident_blocks_must_fit_the_host),
                                       RUN(so_must_the_model_of_a_system),
                                       RUN(a_port_is_as_slow_as_it_says_or_refused),
                                       RUN(a_grid_its_counters_and_the_clock_have_limits),
                                       RUN(the_wheel_skip_lapss_to_a_distant_event),
                                       RUN(a_scheduler_that_waits_for_a_slow_warp_starves_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
