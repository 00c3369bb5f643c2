/* Machine code's mbarriers and clusters, in the sequences that ptxas makes. */
#include "machine_code.h"
#include "machines.h"

enum { THREADS = 96 };

/* The barrier is at UR6, the thread's own word at R9, and that of thread 95 - t at R10. */
static const char *start(unsigned target, unsigned count) {
    const char *common =
        "LEA R9, R0, UR6, 0x2; IMAD R10, R0, -0x4, UR6; ISETP.NE.AND P5, PT, R0, RZ, PT;";
    if (target < 90)
        return text(
            "%s UMOV UR6, 0x0; %s MOV R4, 0x%x; MOV R5, 0x%x; @!P5 STS.64 [UR6], R4; BAR.SYNC 0x0;",
            OWN_BYTES(0x4), common, 0x40000000 - count, 0x80000000 - count);
    return text("%s S2UR UR7, SR_CgaCtaId; UMOV UR6, 0x400; ULEA UR6, UR7, UR6, 0x18; %s"
                "UMOV UR4, 0x%x; UMOV UR5, 0x%x; @!P5 SYNCS.EXCH.64 URZ, [UR6], UR4; BAR.SYNC 0x0;",
                OWN_BYTES_90(0x4), common, (0x100000 - count) << 1, (0x100000 - count) << 11);
}

/* Sets P0 if the phase has ended whose parity is in the top bit of R5. */
static const char *test_phase(unsigned target) {
    return target < 90 ? "LDS R6, [UR6+0x4]; LOP3.LUT P0, RZ, R6, 0x80000000, R5, 0x48, !PT;"
                       : "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR6], R5;";
}

#define PUT "STS [R9+0x40], R0;"
#define GET "LDS R8, [R10+0x1bc]; STG.E [R2.64], R8;"
#define COPY "STG.E [R2.64+0x1000], R0; LDGSTS.E [R9+0x40], [R2.64+0x1000];"

static void assert_mirrored(unsigned target, unsigned count, const char *send) {
    for (unsigned machine = 0; machine < MACHINES; machine++) {
        const struct outcome *o =
            run_on(machine, .target = target, .threads = THREADS,
                   .sass = text("%s MOV R5, RZ; %s .L_a: %s @!P0 BRA `(.L_a);" GET,
                                start(target, count), send, test_phase(target)));
        for (uint32_t t = 0; t < THREADS; t++)
            assert_int_equal(o->data.u32[t], 95 - t);
    }
}

TEST(threads_and_their_copies_arrive) {
    assert_mirrored(80, THREADS, PUT "ATOMS.ARRIVE.64 R4, [UR6];");
    assert_mirrored(
        80, THREADS,
        PUT
        "MOV R12, UR6; MOV R13, c[0x0][0x1c]; ATOM.E.ARRIVE.64.STRONG.SM PT, R4, [R12.64+URZ];");
    assert_mirrored(80, THREADS, COPY "ARRIVES.LDGSTSBAR.64 [UR6];");
    assert_mirrored(90, THREADS, PUT "SYNCS.ARRIVE.TRANS64.A1T0 R4, [UR6], RZ;");
    assert_mirrored(90, THREADS, COPY "ARRIVES.LDGSTSBAR.64.ARVCNT [UR6];");
    assert_mirrored(
        90, THREADS,
        COPY "SYNCS.ARRIVE.TRANS64.RED.A0T1 RZ, [UR6], RZ; ARRIVES.LDGSTSBAR.64.TRANSCNT [UR6];"
             "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR6], RZ;");
}

/* Gives the phase's parity after each step, the first in the lowest bit. */
static uint32_t parities_after(unsigned target, unsigned count, const char *const *steps) {
    const char *lines = text("%s MOV R5, RZ; MOV R8, RZ;", start(target, count));
    for (unsigned i = 0; steps[i]; i++)
        lines = text("%s %s %s @P0 IADD3 R8, R8, 0x%x, RZ;", lines, steps[i], test_phase(target),
                     1U << i);
    return run(.target = target, .threads = 1, .sass = text("%s STG.E [R2.64], R8;", lines))
        ->data.u32[0];
}

#define SYNCS(form, count) "MOV R7, " #count "; SYNCS.ARRIVE.TRANS64" form " RZ, [UR6], R7;"
#define ARRIVE_80 "ATOMS.ARRIVE.64 RZ, [UR6];"

TEST(a_phase_ends_with_its_last_arrival_and_byte) {
    static const char *const drops[] = {SYNCS(".OPTOUT.A1T0", 0x9), SYNCS(".ART0", 0x2),
                                        SYNCS(".A1T0", 0x9),        SYNCS(".RED.A1T0", 0x9),
                                        SYNCS(".OPTOUT.ART0", 0x2), NULL};
    static const char *const drops_80[] = {"ATOMS.POPC.INC.32 RZ, [UR6];" ARRIVE_80,
                                           "MOV R7, 0x1; ATOMS.ADD RZ, [UR6+0x4], R7;" ARRIVE_80,
                                           ARRIVE_80, ARRIVE_80, NULL};
    static const char *const bytes[] = {SYNCS(".RED.A0TX", 0x8), SYNCS("", 0x18),
                                        SYNCS(".RED.A0TR", 0x4), SYNCS(".RED.A0TX", 0x10),
                                        SYNCS(".RED.A0TX", 0x4), NULL};
    assert_int_equal(parities_after(90, 3, drops), 2 + 4 + 16);
    assert_int_equal(parities_after(80, 3, drops_80), 2 + 4);
    assert_int_equal(parities_after(90, 1, bytes), 16);
}

/* mbarrier.arrive.noComplete, and then mbarrier.pending_count of its state. */
TEST(each_lane_sees_the_count_before_its_own_arrival) {
    const struct outcome *o =
        run(.target = 90,
            .sass =
                text("%s%s", start(90, 1000),
                     "MOV R7, 0x3; SYNCS.ARRIVE.TRANS64.TMASK.ART0 R4, [UR6], R7; RPCMOV.32 "
                     "Rpc.HI, R5; RPCMOV.32 Rpc.LO, R4;"
                     "S2R R5, SR_LTMASK; LOP3.LUT R4, R4, R5, RZ, 0x40, !PT; RPCMOV.32 R5, Rpc.HI; "
                     "POPC R4, R4; SHF.L.U32 R4, R4, 0xb, RZ;"
                     "IMAD R5, R4, R7, R5; SHF.R.U32.HI R5, RZ, 0xb, R5; LOP3.LUT R5, R5, 0xfffff, "
                     "RZ, 0x40, !PT; IADD3 R5, -R5, 0x100000, RZ; STG.E [R2.64], R5;"));
    for (uint32_t t = 0; t < 32; t++)
        assert_int_equal(o->data.u32[t], 1000 - 3 * t);
}

/* SYNCS.EXCH takes uniform registers, so ptxas loops until each different pair has had its turn. */
TEST(lanes_initialise_barriers_of_their_own) {
    const struct outcome *o =
        run(.arch = "sm.warp_size=64", .threads = 64, .target = 90,
            .sass = OWN_BYTES_90(
                0x4) "SHF.R.U32.HI R4, RZ, 0x2, R0; LEA R4, R4, 0x400, 0x3; MOV R5, 0x7ffff800; "
                     "MOV R8, RZ; UMOV UR4, 0x1ffffe; PLOP3.LUT P1, PT, PT, PT, PT, 0x80, 0x0;"
                     ".L_a: @P1 R2UR P0, UR8, R4; @P1 R2UR.OR P0, UR5, R5; @P1 PLOP3.LUT P1, PT, "
                     "P0, PT, PT, 0x80, 0x0; PLOP3.LUT P0, PT, PT, PT, PT, 0x80, 0x0;"
                     "SYNCS.EXCH.64 URZ, [UR8], UR4; IADD3 R8, R8, UR8, RZ; @P1 BRA.U.ANY `(.L_a);"
                     "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [R4+URZ], RZ; STG.E [R2.64], R8;");
    for (uint32_t t = 0; t < 64; t++) /* the sum of its group's eight addresses */
        assert_int_equal(o->data.u32[t], 8 * (0x400 + t / 32 * 64 + 28));
}

TEST(misuse_is_a_fault) {
    static const struct {
        unsigned target, count;
        const char *lines, *message;
    } mistakes[] = {
        {90, 0, "", "must be 1 to 1048575"},
        {90, 2, "SYNCS.CCTL.IV [UR6];" SYNCS(".A1T0", 0x0), "not initialised"},
        {80, 2, "ATOMS.ARRIVE.64 RZ, [UR6+0x8];", "not initialised"},
        {90, 2, SYNCS(".ART0", 0x3), "more often than it expects"},
        {90, 2, "MOV R12, UR6; MOV R13, 0x404; STAS [R12.64], R0;",
         "at offset 1028, which is misaligned"},
        {90, 2, "MOV R12, UR6; MOV R13, 0x4400; STAS [R12.64], R0;", "or outside shared memory"}};
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        const struct outcome *o =
            attempt(.target = mistakes[i].target, .threads = 1,
                    .sass = text("%s%s", start(mistakes[i].target, mistakes[i].count),
                                 mistakes[i].lines));
        assert_int_equal(o->error.status, GPUX_FAULT);
        assert_contains(o->error.message, mistakes[i].message);
    }
}

TEST(a_wait_for_an_arrival_that_never_comes_is_a_hang) {
    for (unsigned target = 80; target <= 90; target += 10) {
        const struct outcome *o =
            attempt(.target = target, .config.max_cycles = 100000000,
                    .sass = text("%s MOV R5, RZ;" COPY
                                 "ARRIVES.LDGSTSBAR.64 [UR6]; .L_a: %s @!P0 BRA `(.L_a);",
                                 start(target, 33), test_phase(target)));
        assert_int_equal(o->error.status, GPUX_HANG);
        assert_contains(o->error.message, "deadlock");
    }
}

#define MEET "MEMBAR.ALL.GPU; UCGABAR_ARV; UCGABAR_WAIT;"

/* Block 0 sends to block 1's word in R12 and its barrier in R13. */
static void assert_received(const char *send, const char *receive, uint32_t added) {
    for (unsigned machine = 0; machine < MACHINES; machine++) {
        const struct outcome *o = run_on(
            machine, .target = 90, .threads = THREADS,
            .arch = "sms=2 cluster.max_blocks=2 cluster.sms=2", .blocks = 2, .config.cluster = {2},
            .sass = text("%s" MEET "ISETP.NE.AND P0, PT, RZ, UR7, PT; @P0 BRA `(.L_b); IADD3 R12, "
                         "R9, 0x1000040, RZ; MOV R13, 0x1000400; %s" MEET "EXIT;"
                         ".L_b: %s MOV R5, RZ; .L_a: %s @!P0 BRA `(.L_a);" GET MEET,
                         start(90, THREADS), send, receive, test_phase(90)));
        for (uint32_t t = 0; t < THREADS; t++)
            assert_int_equal(o->data.u32[t], added + 95 - t);
    }
}

TEST(another_block_arrives_and_delivers) {
    assert_received("MOV R14, R12; S2R R15, SR_SWINHI; ST.E [R14], R0; MEMBAR.ALL.GPU; "
                    "SYNCS.ARRIVE.TRANS64.RED.A1T0 RZ, [R13+URZ], RZ;",
                    "", 0);
    assert_received("STAS [R12.64], R0; MOV R7, 0x64; REDAS.ADD [R12.64], R7;", SYNCS("", 0x8),
                    100);
}

/* ptxas calls this where a cluster's barrier, or any other, may be reached by part of a warp. */
TEST(a_barrier_for_no_threads_is_for_the_whole_block) {
    assert_mirrored(90, 1,
                    "ISETP.LT.AND P0, PT, R0, 0x40, PT; @P0 BRA `(.L_b); MOV R7, 0x400; .L_c: "
                    "IADD3 R7, R7, -0x1, RZ; ISETP.NE.AND P0, PT, R7, RZ, PT; @P0 BRA `(.L_c);"
                    ".L_b:" PUT
                    "MOV R13, 0x1; BAR.SYNC.DEFER_BLOCKING R13, R13; MOV R5, 0x80000000;");
}

TEST(a_warp_gets_the_registers_that_it_asks_for) {
    const struct outcome *o =
        run(.target = 90,
            .sass = OWN_BYTES_90(
                0x4) "USETMAXREG.DEALLOC.CTAPOOL 0x18; USETMAXREG.TRY_ALLOC.CTAPOOL UP0, 0xf0;"
                     "PLOP3.LUT P0, PT, PT, PT, UP0, 0x80, 0x0; MOV R200, 0x7; @P0 STG.E [R2.64], "
                     "R200;");
    assert_int_equal(o->data.u32[31], 7);
}

int test_sass_mbarriers(void) {
    const struct CMUnitTest tests[] = {
        RUN(threads_and_their_copies_arrive),
        RUN(a_phase_ends_with_its_last_arrival_and_byte),
        RUN(each_lane_sees_the_count_before_its_own_arrival),
        RUN(lanes_initialise_barriers_of_their_own),
        RUN(misuse_is_a_fault),
        RUN(a_wait_for_an_arrival_that_never_comes_is_a_hang),
        RUN(another_block_arrives_and_delivers),
        RUN(a_barrier_for_no_threads_is_for_the_whole_block),
        RUN(a_warp_gets_the_registers_that_it_asks_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
