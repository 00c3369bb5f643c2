/* Bulk copies of one dimension, from PTX and from machine code. */
#include "machine_code.h"
#include "machines.h"

/* More lines than a warp has lanes, and no whole number of them. */
enum { BYTES = 12000, TARGET = 65536 };

#define LOAD "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
#define STORE "cp.async.bulk.global.shared::cta.bulk_group "
#define BARRIER(count, bytes)                                                      \
    "mov.u32 %r0, %tid.x; setp.eq.u32 %p9, %r0, 0; @%p9 mbarrier.init.shared.b64 " \
    "[tile+8], " #count "; bar.sync 0;"                                            \
    "@%p9 mbarrier.arrive.expect_tx.shared.b64 _, [tile+8], " #bytes ";"
#define WAIT "again: mbarrier.try_wait.parity.shared.b64 %p8, [tile+8], 0; @!%p8 bra again;"

/* Both copy BYTES from offset 16 to TARGET, and note three clocks at the array's start. */
static const struct trial there_and_back[] = {
    {.body = BARRIER(1, 12000) "mov.u32 %r1, %clock; @%p9 " LOAD
                               "[tile+32], [%data+16], 12000, [tile+8]; mov.u32 %r2, %clock;" WAIT
                               "mov.u32 %r3, %clock; @%p9 " STORE
                               "[%data+65536], [tile+32], 12000; cp.async.bulk.commit_group; "
                               "cp.async.bulk.wait_group 0;"
                               "@%p9 st.v4.u32 [%data], {%r1, %r2, %r3, %r3};"},
    {.target = 90,
     .sass = OWN_BYTES_90(
         0x0) "ISETP.NE.AND P5, PT, R0, RZ, PT; UMOV UR6, 0x420; UMOV UR7, 0x408; UMOV UR4, "
              "0x1ffffe; UMOV UR5, 0x7ffff800;"
              "@!P5 SYNCS.EXCH.64 URZ, [UR7], UR4; BAR.SYNC 0x0; MOV R7, 0x2ee0; @!P5 "
              "SYNCS.ARRIVE.TRANS64 RZ, [UR7], R7;"
              "ULDC.64 UR8, c[0x0][0x210]; UIADD3 UR8, UR8, 0x10, URZ; UMOV UR5, 0x2ee; "
              "ISETP.LT.AND P4, PT, R0, 0x20, PT;"
              "CS2R.32 R4, SR_CLOCKLO; @P4 UBLKCP.S.G [UR6], [UR8], UR5; CS2R.32 R5, SR_CLOCKLO;"
              ".L_a: SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR7], RZ; @!P0 BRA `(.L_a); CS2R.32 R6, "
              "SR_CLOCKLO;"
              "UIADD3 UR8, UR8, 0xfff0, URZ; FENCE.VIEW.ASYNC.S; @P4 UBLKCP.G.S [UR8], [UR6], UR5; "
              "UTMACMDFLUSH; DEPBAR.LE SB0, 0x0;"
              "@!P5 STG.E.128 [R2.64], R4;"}};

static const uint16_t *counting(void) {
    static uint16_t halves[TARGET / 2];
    for (unsigned i = 0; i < COUNT(halves); i++)
        halves[i] = (uint16_t)i;
    return halves;
}

TEST(bytes_go_to_shared_memory_and_back) {
    for (size_t i = 0; i < COUNT(there_and_back) * MACHINES; i++) {
        struct trial trial = there_and_back[i / MACHINES];
        trial.threads = 96;
        trial.input = counting();
        trial.input_bytes = TARGET;
        const struct outcome *o = run_on_machine(i % MACHINES, trial);
        assert_memory_equal(o->data.u8 + TARGET, counting() + 8, BYTES);
        assert_int_equal(o->data.u32[(TARGET + BYTES) / 4], 0);
    }
}

TEST(the_barrier_waits_for_every_sector_and_the_warp_does_not) {
    for (size_t i = 0; i < COUNT(there_and_back); i++) {
        struct trial trial = there_and_back[i];
        trial.arch = "dram.latency=5000";
        const struct outcome *o = run_trial(trial);
        assert_in_range(o->data.u32[1] - o->data.u32[0], 1, 100);
        assert_in_range(o->data.u32[2] - o->data.u32[0], 5000, 6000);
        assert_int_equal(counter(o, "l1.async_copies"), 2);
        assert_int_equal(counter(o, "l2.fetched_sectors"), BYTES / 32 + 1);
        assert_int_equal(counter(o, "l1.written_sectors"), BYTES / 32 + 1); /* with the clocks' */
    }
}

TEST(each_thread_of_ptx_makes_its_own_copy) {
    assert_each(BARRIER(1, 1536) "mad.wide.u32 %rd1, %r0, 16, %data; st.u32 [%rd1+4096], %r0; "
                                 "mad.lo.u32 %r2, %r0, 16, 16;" LOAD
                                 "[%r2], [%rd1+4096], 16, [tile+8];" WAIT
                                 "sub.u32 %r2, 1552, %r2; ld.shared.u32 %r1, [%r2];",
                95 - t, .blocks = 1);
}

/* The block's last word at %rd1 becomes three times what it was, plus its number and 1. */
#define UPDATE(bytes)                                             \
    "ld.global.u32 %r2, [%rd1+" #bytes                            \
    "-4]; mad.lo.u32 %r2, %r2, 3, %ctaid.x; add.u32 %r2, %r2, 1;" \
    "st.shared.u32 [tile+" #bytes "-4], %r2;" STORE "[%rd1], [tile], " #bytes ";"

TEST(sampling_undoes_the_copies_of_the_blocks_that_it_tries_out) {
    enum { BLOCKS = 4000, WORDS = 64 };
    const struct outcome *o =
        run(.arch = "sm.max_blocks=4 l2.size=64KiB dram.channels=4", .threads = 1, .blocks = BLOCKS,
            .config.sampling = GPUX_EXECUTE_REST,
            .body = "mad.wide.u32 %rd1, %ctaid.x, 256, %data;" UPDATE(256));
    assert_int_equal(o->estimate.method, GPUX_BY_WAVES);
    for (size_t block = 1; block <= BLOCKS; block++)
        assert_int_equal(o->data.u32[block * WORDS - 1], block);
}

TEST(host_threads_do_not_change_a_race) {
    uint32_t last[2];
    for (uint32_t i = 0; i < 2; i++)
        last[i] = run(.arch = "sms=8 sm.max_blocks=2", .threads = 1, .blocks = 2000,
                      .config.threads = i + 1, .body = "mov.u64 %rd1, %data;" UPDATE(16))
                      ->data.u32[3];
    assert_int_not_equal(last[0], 0);
    assert_int_equal(last[1], last[0]);
}

TEST(a_wait_for_bytes_that_never_come_is_a_hang) {
    const struct outcome *o =
        attempt(.config.max_cycles = 100000000,
                .body = BARRIER(1, 32) "@%p9 " LOAD "[tile+16], [%data], 16, [tile+8];" WAIT);
    assert_int_equal(o->error.status, GPUX_HANG);
    assert_contains(o->error.message, "deadlock");
}

TEST(a_bad_copy_is_a_fault) {
    static const char *const mistakes[][2] = {
        {LOAD "[tile+16], [%data], 24, [tile+8];", "must be a multiple of 16"},
        {LOAD "[tile+16], [%data+8], 16, [tile+8];", "misaligned"},
        {LOAD "[tile+16], [%data], 16384, [tile+8];", "outside shared memory"},
        {LOAD "[tile+16], [%data], 16, [tile];", "not initialised"},
        {STORE "[%data+1048560], [tile], 32;", "writes 32 bytes at offset 1048560, outside array"},
        {"xor.b32 %r1, %ctaid.x, 1; mapa.shared::cluster.u32 %r1, %r2, %r1;" LOAD
         "[%r1], [%data], 16, [tile+8];",
         "another block's shared memory"}};
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        const struct outcome *o =
            attempt(.arch = "cluster.max_blocks=2", .threads = 1, .blocks = 2,
                    .config.cluster = {2},
                    .body = text("%s mov.u32 %%r2, 16; %s", BARRIER(1, 16), mistakes[i][0]));
        assert_int_equal(o->error.status, GPUX_FAULT);
        assert_contains(o->error.message, mistakes[i][1]);
    }
}

int test_bulk_copies(void) {
    const struct CMUnitTest tests[] = {
        RUN(bytes_go_to_shared_memory_and_back),
        RUN(the_barrier_waits_for_every_sector_and_the_warp_does_not),
        RUN(each_thread_of_ptx_makes_its_own_copy),
        RUN(sampling_undoes_the_copies_of_the_blocks_that_it_tries_out),
        RUN(host_threads_do_not_change_a_race),
        RUN(a_wait_for_bytes_that_never_come_is_a_hang),
        RUN(a_bad_copy_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
