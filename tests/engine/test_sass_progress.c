/* Machine code that waits for other threads, or never ends. Its loops are as ptxas lays them out.
 */
#include "machine_code.h"

#define DATA OWN_BYTES(0x0)
#define UNTIL_SET "ISETP.NE.AND P0, PT, R4, RZ, PT; @!P0 BRA `(.L_a);"

/* Both widths timed, and then untimed. The limit only keeps a failure from hanging. */
enum { MACHINES = 4 };

static const struct outcome *attempt_on(unsigned n, const char *lines, uint32_t threads) {
    return attempt(.arch = n % 2 ? "sm.warp_size=64" : "", .sass = text(DATA "%s", lines),
                   .threads = threads, .config = {.untimed = n >= 2, .max_cycles = 100000000});
}

static void assert_stopped(const char *lines, const char *why) {
    for (unsigned n = 1; n < 3; n++)
        assert_contains(attempt_on(n, lines, 128)->error.message, why);
}

TEST(polling_for_what_no_one_will_write_is_a_deadlock) {
    static const char *const kernels[] = {
        ".L_a: LDG.E.STRONG.SYS R4, [R2.64]; YIELD;" UNTIL_SET,
        /* with a count of attempts in 64 bits, which steers nothing */
        ".L_a: IADD3 R6, P1, R6, 0x1, RZ; IMAD.X R7, RZ, RZ, R7, P1; LDS R4, [RZ];" UNTIL_SET,
        ".L_a: CS2R.32 R5, SR_CLOCKLO; LOP3.LUT R5, R5, 0xff, RZ, 0xc0, !PT; NANOSLEEP R5;"
        "LDG.E.STRONG.GPU R4, [R2.64];" UNTIL_SET};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        assert_stopped(kernels[i], "only polls memory");
}

/* The divisor keeps changing, and with it the way through the division. */
#define DIVIDES                                                                               \
    ".L_a: IADD3 R10, R10, 0x100001, RZ; FCHK P1, R10, R10; @!P1 BRA `(.L_b); MOV R20, 0x80;" \
    "CALL.REL.NOINC `(.f__cuda_sm20_div_slowpath); .L_b: STG.E [R2.64], R10;"
#define SLOW_PATH ".f__cuda_sm20_div_slowpath: RET.REL.NODEC R20 `(test);"

TEST(a_loop_that_cannot_be_left_is_named) {
    static const char *const kernels[] = {
        ".L_a: UIADD3 UR4, UP0, UR4, UR6, URZ; UIADD3.X UR5, UR5, URZ, URZ, UP0, !UPT;"
        "ISETP.NE.AND P0, PT, RZ, UR5, PT; BRA !P0, `(.L_a);",
        DIVIDES "BRA `(.L_a);" SLOW_PATH, DIVIDES UNTIL_SET "EXIT;" SLOW_PATH};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        assert_stopped(kernels[i], "a loop that it can never leave");
}

TEST(a_barrier_that_never_fills_is_a_deadlock) {
    assert_stopped("ISETP.LT.AND P0, PT, R0, 0x20, PT; @P0 BRA `(.L_a); BAR.SYNC 0x1; EXIT;"
                   ".L_a: BAR.SYNC 0x2;",
                   "waits at barrier 2, which 32 of 128 threads have reached");
}

/* The count reaches the branch only as a carry, among packed predicates, or as its condition. */
TEST(a_long_loop_ends) {
    static const char *const kernels[] = {
        ".L_a: IADD3 R6, P1, R6, 0x4000, RZ; IADD3.X R4, RZ, RZ, RZ, P1, !PT;" UNTIL_SET,
        ".L_a: IADD3 R6, P3, R6, 0x4000, RZ; P2R R4, PR, RZ, 0x8;" UNTIL_SET,
        ".L_a: IADD3 R6, P1, R6, 0x4000, RZ; BRA !P1, `(.L_a);"};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        assert_string_equal(attempt_on(2, kernels[i], 1)->error.message, "");
}

/* One thread sets the flag, on the side of the branch that runs last. */
TEST(lanes_may_poll_for_another_of_their_warp) {
    static const char *const polls[] = {
        "LDS R4, [RZ];", "YIELD; IADD3 R5, R5, 0x1, RZ; STS [0x8], R5; LDS R4, [RZ];",
        "YIELD; LOP3.LUT R5, R5, 0x4, RZ, 0x3c, !PT; LDS R4, [R5];",
        "YIELD; STG.E [R2.64+0x8], R0; LDG.E.STRONG.SM R4, [R2.64];",
        "ATOMG.E.ADD.64.STRONG.GPU PT, R6, [R2.64], RZ; MOV R4, R7;"};
    const char *format = "ISETP.EQ.AND P1, PT, R0, %#x, PT; BSSY B0, `(.L_d); @P1 BRA `(.L_b);"
                         ".L_a: %s" UNTIL_SET "BRA `(.L_c); .L_b: STS [RZ], R0; MOV R1, R0;"
                         "STG.E.64.STRONG.SYS [R2.64], R0; .L_c: BSYNC B0; .L_d:";
    for (size_t i = 0; i < sizeof polls / sizeof *polls; i++)
        for (unsigned n = 0; n < 2 * MACHINES; n++)
            assert_string_equal(
                attempt_on(n / 2, text(format, n % 2 ? 40 : 5, polls[i]), 64)->error.message, "");
}

/* Sampling takes no kernel that waits. */
TEST(a_register_that_held_an_atomic_s_result_may_go_on_to_count) {
    const char *format = DATA ".L_a: ATOMS.ADD R4, [RZ], R0; IADD3 R5, R5, 0x1, RZ; %s"
                              "ISETP.NE.AND P0, PT, R4, RZ, PT; @P0 BRA `(.L_a);";
    const char *reasons[][2] = {{"IADD3 R4, R5, -0x3, RZ;", "too few waves"},
                                {"@P1 MOV R4, R5;", "wait for each other"}};
    for (size_t i = 0; i < 2; i++)
        assert_contains(run(.sass = text(format, reasons[i][0]), .threads = 1,
                            .config.sampling = GPUX_SKIP_REST)
                            ->estimate.reason,
                        reasons[i][1]);
}

int test_sass_progress(void) {
    const struct CMUnitTest tests[] = {
        RUN(polling_for_what_no_one_will_write_is_a_deadlock),
        RUN(a_loop_that_cannot_be_left_is_named),
        RUN(a_barrier_that_never_fills_is_a_deadlock),
        RUN(a_long_loop_ends),
        RUN(lanes_may_poll_for_another_of_their_warp),
        RUN(a_register_that_held_an_atomic_s_result_may_go_on_to_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
