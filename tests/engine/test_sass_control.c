/* Machine code's branches, calls, convergence barriers and collectives. */
#include "machine_code.h"

#define ACTIVE_TO_R4 "VOTE.ANY R4, PT, PT;"
#define IS_ODD "LOP3.LUT P0, RZ, R0, 0x1, RZ, 0xc0, !PT;"

enum { ODD = (int)0xAAAAAAAA, EVEN = 0x55555555 };

static const char *const machines[] = {"", "sm.warp_size=64"};
#define EACH_MACHINE(arch) \
    for (const char *const *(arch) = machines; (arch) < machines + 2; (arch)++)

static void assert_by_parity(const struct outcome *o, uint32_t threads, uint32_t even,
                             uint32_t odd) {
    for (uint32_t i = 0; i < threads; i++)
        assert_int_equal(o->data.u32[i], i % 2 ? odd : even);
}

TEST(lanes_stay_apart_without_a_barrier) {
    EACH_MACHINE (arch)
        assert_by_parity(
            run(.arch = *arch, .threads = 64,
                .sass = OWN_BYTES(0x4) IS_ODD "@P0 BRA `(.L_a); NOP; .L_a:" ACTIVE_TO_R4 STORE_R4),
            64, EVEN, (uint32_t)ODD);
}

TEST(each_side_issues_bsync_and_they_go_on_together) {
    const struct outcome *o =
        run(.sass = OWN_BYTES(0x4) IS_ODD
            "BSSY B0, `(.L_b); @P0 BRA `(.L_a); NOP; .L_a: BSYNC B0; .L_b:" ACTIVE_TO_R4 STORE_R4);
    assert_by_parity(o, 32, UINT32_MAX, UINT32_MAX);
    assert_int_equal(counter(o, "warp_instructions"), 6 + 1 + 2 + 3);
}

TEST(lanes_that_break_or_exit_are_not_waited_for) {
    const struct outcome *o =
        run(.sass = OWN_BYTES(0x4) IS_ODD
            "BSSY B0, `(.L_b); @P0 BREAK B0; @P0 BRA `(.L_b); BSYNC B0; .L_b:" ACTIVE_TO_R4
                STORE_R4);
    assert_by_parity(o, 32, EVEN, (uint32_t)ODD);
    o = run(.sass = OWN_BYTES(0x4) IS_ODD
            "BSSY B0, `(.L_b); @P0 BRA `(.L_c); BSYNC B0; .L_b:" ACTIVE_TO_R4 STORE_R4 ".L_c:");
    assert_by_parity(o, 32, EVEN, 0);
}

/* Odd lanes use B0 again inside a function, while the even ones wait at it outside. */
TEST(a_saved_barrier_comes_back) {
    EACH_MACHINE (arch) {
        const struct outcome *o =
            run(.arch = *arch, .threads = 64,
                .sass = OWN_BYTES(0x4) IS_ODD
                "BSSY B0, `(.L_b); @!P0 BRA `(.L_a); MOV R20, 0x80; CALL.REL.NOINC `(.f); .L_a: "
                "BSYNC B0; .L_b:"
                "VOTE.ANY R5, PT, PT; @!P0 MOV R4, R5; @P0 LOP3.LUT R4, R4, R5, RZ, 0x3c, "
                "!PT;" STORE_R4 "EXIT;"
                ".f: BMOV.32.CLEAR R16, B0; BSSY B0, `(.L_d); LOP3.LUT P1, RZ, R0, 0x2, RZ, 0xc0, "
                "!PT; @P1 BRA `(.L_c); NOP;"
                ".L_c: BSYNC B0; .L_d:" ACTIVE_TO_R4 "BMOV.32 B0, R16; RET.REL.NODEC R20 `(test);");
        assert_by_parity(o, 64, UINT32_MAX, EVEN);
    }
}

/* ptxas knows that a warp's number is uniform, so it sets no barrier round a branch on it. */
TEST(halves_have_their_own_uniform_registers_and_meet_after_a_uniform_branch) {
    const struct outcome *o =
        run(.arch = "sm.warp_size=64", .threads = 64,
            .sass =
                OWN_BYTES(0x4) "R2UR UR4, R0; ISETP.NE.AND P0, PT, RZ, UR4, PT; @P0 BRA `(.L_a);"
                               "UIADD3 UR4, UR4, 0x5, URZ; .L_a: MOV R4, UR4;" STORE_R4);
    for (uint32_t i = 0; i < 64; i++)
        assert_int_equal(o->data.u32[i], i < 32 ? 5 : 32);
    assert_int_equal(counter(o, "warp_instructions"), 10);
}

/* The second half waits at a block barrier inside the region, which the first reaches after it. */
TEST(a_half_does_not_wait_for_one_that_waits_for_it) {
    const struct outcome *o =
        run(.arch = "sm.warp_size=64", .threads = 64,
            .sass = OWN_BYTES(
                0x4) "ISETP.LT.AND P0, PT, R0, 0x20, PT; BSSY B0, `(.L_b); @P0 BRA `(.L_a); "
                     "BAR.SYNC 0x1, 0x40;"
                     ".L_a: BSYNC B0; .L_b: @P0 BAR.SYNC 0x1, 0x40;" ACTIVE_TO_R4 STORE_R4);
    assert_by_parity(o, 64, UINT32_MAX, UINT32_MAX);
}

/* The lock is released after the barrier, so its holder must get past lanes that still spin. */
#define LOCK(yield)                                                                          \
    OWN_BYTES(0x0)                                                                           \
    "MOV R5, 0x1; BSSY B0, `(.L_b); .L_a:" yield                                             \
    "ATOMG.E.CAS.STRONG.GPU PT, R4, [R2], RZ, R5; ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BRA " \
    "`(.L_a);"                                                                               \
    "BSYNC B0; .L_b: LDG.E R4, [R2.64+0x4]; IADD3 R4, R4, 0x1, RZ; STG.E [R2.64+0x4], R4;"   \
    "MEMBAR.SC.GPU; STG.E.STRONG.SYS [R2.64], RZ;"

TEST(only_a_yield_lets_lanes_pass_others_that_spin) {
    EACH_MACHINE (arch)
        assert_int_equal(run(.arch = *arch, .threads = 64, .sass = LOCK("YIELD;"))->data.u32[1],
                         64);
    const struct outcome *o = attempt(.sass = LOCK(""));
    assert_int_equal(o->error.status, GPUX_HANG);
    assert_contains(o->error.message, "waits for the other lanes of convergence barrier B0");
    assert_int_equal(attempt(.arch = "sm.divergence=stack", .sass = LOCK("YIELD;"))->error.status,
                     GPUX_HANG);
}

/* As where a kernel sleeps, and later some lanes retry a shared atomic. ptxas may open the barrier
 * on either side of the sleep, and counts on it all the same. */
TEST(an_earlier_yield_lets_no_lanes_pass) {
    static const char *const starts[] = {"YIELD; BSSY B0, `(.L_c);",
                                         "BSSY B0, `(.L_c); NANOSLEEP 0xa; BAR.SYNC 0x0;"};
    const char *format =
        OWN_BYTES(0x4) IS_ODD "MOV R6, RZ; %s @P0 BRA `(.L_a); BRA `(.L_b);"
                              ".L_a: ATOMS.ADD R5, [RZ], RZ; IADD3 R6, R6, R5, 0x1;"
                              "ISETP.LT.AND P1, PT, R6, 0x8, PT; @P1 BRA `(.L_a);"
                              ".L_b: BSYNC B0; .L_c:" ACTIVE_TO_R4 STORE_R4;
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        EACH_MACHINE (arch)
            assert_by_parity(run(.arch = *arch, .threads = 64, .sass = text(format, starts[i])), 64,
                             UINT32_MAX, UINT32_MAX);
}

static uint32_t takers(const char *before, const char *branch) {
    return run(.sass =
                   text(OWN_BYTES(0x0) IS_ODD "%s %s `(.L_a); EXIT; .L_a:" ACTIVE_TO_R4 STORE_R4,
                        before, branch))
        ->data.u32[0];
}

TEST(a_branch_can_ask_about_the_whole_warp) {
    const char *part = "@P0 BRA `(.L_a2); BRA `(.L_a3); .L_a2: NOP; EXIT; .L_a3:";
    assert_int_equal(takers("", "BRA P0,"), (uint32_t)ODD);
    assert_int_equal(takers("", "@P0 BRA.U"), 0);
    assert_int_equal(takers("", "@P0 BRA.U.ANY"), UINT32_MAX);
    assert_int_equal(takers("", "BRA.CONV ~URZ,"), UINT32_MAX);
    assert_int_equal(takers("", "BRA.DIV ~URZ,"), 0);
    assert_int_equal(takers("", "@P0 BRA.DIV ~URZ,"), UINT32_MAX);
    assert_int_equal(takers(part, "BRA.DIV ~URZ,"), EVEN);
    assert_int_equal(takers(text("UMOV UR4, 0x55555555; %s", part), "BRA.CONV UR4,"), EVEN);
}

#define OWN_PARITY_MASK "MOV R6, 0x55555555; @P0 LOP3.LUT R6, RZ, R6, RZ, 0x33, !PT;"

TEST(an_exclusive_warpsync_runs_each_mask_alone) {
    EACH_MACHINE (arch)
        assert_by_parity(run(.arch = *arch, .threads = 64,
                             .sass = OWN_BYTES(0x4) IS_ODD OWN_PARITY_MASK
                             "S2R R5, SR_LANEID; WARPSYNC.EXCLUSIVE R6; REDUX.SUM UR4, R5; MOV R4, "
                             "UR4;" STORE_R4),
                         64, 15 * 16, 16 * 16);
}

TEST(a_lane_outside_its_own_mask_is_a_fault) {
    const struct outcome *o = attempt(.sass = "S2R R6, SR_LTMASK; WARPSYNC.EXCLUSIVE R6;");
    assert_contains(o->error.message,
                    "thread (0, 0, 0) of block (0, 0, 0) is not in its own member mask");
}

#define COLLECTIVE(label, value)                          \
    "MOV R5, " value "; WARPSYNC.COLLECTIVE R6, `(" label \
    "); SHFL.BFLY PT, R4, R5, 0x1, 0x1f; ENDCOLLECTIVE;" label ":" STORE_R4

TEST(a_collective_joins_lanes_in_two_places) {
    assert_by_parity(run(.target = 90, .sass = OWN_BYTES_90(0x4) IS_ODD
                                       "MOV R6, -0x1; @P0 BRA `(.L_a);" COLLECTIVE(
                                           ".L_b", "0x7") "EXIT; .L_a:" COLLECTIVE(".L_c", "0x9")),
                     32, 9, 7);
}

TEST(a_jump_table_sends_each_lane_its_own_way) {
    const char *table = ".section .nv.constant2.test\n.word .L_a@srel, .L_b@srel";
    const char *code = OWN_BYTES(
        0x4) "SHF.L.U32 R5, R0, 0x2, RZ; LOP3.LUT R5, R5, 0x4, RZ, 0xc0, !PT; LDC R4, c[0x2][R5];"
             "BRX R4 -0x%x; .L_a: MOV R4, 0x3;" STORE_R4 "EXIT; .L_b: MOV R4, 0x8;" STORE_R4;
    assert_by_parity(run(.module = table, .sass = text(code, 0x70)), 32, 3, 8);
    assert_contains(attempt(.module = table, .sass = text(code, 0x7000))->error.message,
                    "which is none of its kernel's instructions");
}

TEST(a_barrier_takes_its_number_and_count_from_one_register_and_votes) {
    const struct outcome *o =
        run(.threads = 96, .sass = OWN_BYTES(0x4) IS_ODD
                           "ISETP.GE.AND P1, PT, R0, 0x40, PT; @P1 BRA `(.L_a); MOV R5, 0x400003; "
                           "BAR.RED.POPC R5, R5, P0; B2R.RESULT R4;"
                           "BAR.RED.AND 0x2, 0x40, P0; B2R.RESULT RZ, P2; @P2 MOV R4, RZ;" STORE_R4
                           ".L_a:");
    assert_by_parity(o, 64, 32, 32);
}

/* ptxas's code for sm_75 has one subroutine for all ballots. Lanes 0 and 1 reach it apart, for one
 * of their own, and the other lanes arrive between them for a later one of all. */
TEST(lanes_with_other_masks_do_not_meet_at_one_warpsync) {
    EACH_MACHINE (arch) {
        const struct outcome *o =
            run(.arch = *arch, .threads = 64,
                .sass = OWN_BYTES(
                    0x8) "S2R R0, SR_LANEID; MOV R4, RZ; MOV R6, 0x3; MOV R8, 32@lo(.L_b);"
                         "ISETP.EQ.AND P0, PT, R0, 0x1, PT; @P0 BRA `(.L_a);"
                         "ISETP.GT.AND P0, PT, R0, 0x1, PT; @P0 BRA `(.L_b);"
                         ".L_a: CALL.REL.NOINC `(.f);"
                         ".L_b: MOV R5, R4; MOV R6, 0xffffffff; MOV R8, 32@lo(.L_c); "
                         "CALL.REL.NOINC `(.f);"
                         ".L_c: STG.E.64 [R2.64], R4; EXIT;"
                         ".f: WARPSYNC R6;" ACTIVE_TO_R4 "RET.ABS.NODEC R8 0x0;");
        for (uint32_t i = 0; i < 64; i++)
            assert_int_equal(o->data.u64[i], (i % 32 < 2 ? 3ULL << 32 : 0) | UINT32_MAX);
    }
}

TEST(an_exit_needs_its_guard_and_its_predicate) {
    const struct outcome *o =
        run(.sass = OWN_BYTES(0x4) IS_ODD
            "ISETP.GE.AND P1, PT, R0, 0x8, PT; @!P1 EXIT P0;"
            "ISETP.GE.AND P1, PT, R0, 0x10, PT; EXIT P1;" ACTIVE_TO_R4 STORE_R4);
    assert_int_equal(o->data.u32[0], 0xFF55);
}

TEST(endless_recursion_overflows_the_stack) {
    const struct outcome *o = attempt(.sass = "MOV R1, c[0x0][0x28]; .f: IADD3 R1, R1, -0x10, RZ; "
                                              "STL [R1], R0; CALL.REL.NOINC `(.f);");
    assert_contains(o->error.message, "overflows its stack of 4096 bytes");
}

TEST(machine_code_needs_its_lanes_and_registers) {
    const struct outcome *o = attempt(.arch = "sm.warp_size=16", .sass = "NOP;");
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
    assert_contains(o->error.message, "machine code for 32 lanes");
    o = attempt(.arch = "sm.max_thread_registers=39", .registers = 40, .sass = "NOP;");
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
    assert_contains(o->error.message, "machine code with 40 registers");
}

int test_sass_control(void) {
    const struct CMUnitTest tests[] = {
        RUN(lanes_stay_apart_without_a_barrier),
        RUN(each_side_issues_bsync_and_they_go_on_together),
        RUN(lanes_that_break_or_exit_are_not_waited_for),
        RUN(a_saved_barrier_comes_back),
        RUN(halves_have_their_own_uniform_registers_and_meet_after_a_uniform_branch),
        RUN(a_half_does_not_wait_for_one_that_waits_for_it),
        RUN(only_a_yield_lets_lanes_pass_others_that_spin),
        RUN(an_earlier_yield_lets_no_lanes_pass),
        RUN(a_branch_can_ask_about_the_whole_warp),
        RUN(an_exclusive_warpsync_runs_each_mask_alone),
        RUN(a_lane_outside_its_own_mask_is_a_fault),
        RUN(a_collective_joins_lanes_in_two_places),
        RUN(a_jump_table_sends_each_lane_its_own_way),
        RUN(a_barrier_takes_its_number_and_count_from_one_register_and_votes),
        RUN(lanes_with_other_masks_do_not_meet_at_one_warpsync),
        RUN(an_exit_needs_its_guard_and_its_predicate),
        RUN(endless_recursion_overflows_the_stack),
        RUN(machine_code_needs_its_lanes_and_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
