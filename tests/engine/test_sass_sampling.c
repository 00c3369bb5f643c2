/* Sampling of machine code. The reference is the same launch in full detail. */
#include "machine_code.h"

#include <math.h>

enum { BLOCKS = 1000, ONE = 0x3F800000 };

/* R0 is the block's number, R9 the thread's in the grid, and R2 the address of its word. */
#define PROLOGUE                                                         \
    "MOV R1, c[0x0][0x28]; IADD3 R1, R1, -0x10, RZ; S2R R0, SR_CTAID.X;" \
    "S2R R8, SR_TID.X; LEA R9, R0, R8, 0x5; MOV R2, 0x4; IMAD.WIDE R2, R9, R2, c[0x0][0x160];"
#define LOAD "LDG.E R10, [R2.64];"
#define STORE "STG.E [R2.64+0x80000], R10;"

#define MORE_WORK "NOP; NOP; NOP; .L_end:"
#define IF_P0_MORE_WORK "@!P0 BRA `(.L_end);" MORE_WORK

static uint32_t input[BLOCKS * 32];

static void fill(uint32_t value, uint32_t first_block, uint32_t end) {
    for (uint32_t i = 32 * first_block; i < 32 * end; i++)
        input[i] = value;
}

/* Gives the estimate, once it has been held against full detail. */
static gpux_estimate compare(struct trial trial) {
    trial.arch = text("sm.max_blocks=4 l2.size=16KiB l2.slices=2 dram.channels=2 %s",
                      trial.arch ? trial.arch : "");
    trial.blocks = trial.blocks ? trial.blocks : BLOCKS;
    trial.frame = 16;
    trial.input = input;
    trial.input_bytes = sizeof input;
    const struct outcome *o = run_trial(trial);
    uint64_t instructions = counter(o, "warp_instructions"), cycles = counter(o, "cycles");
    trial.config.sampling = GPUX_SKIP_REST;
    o = run_trial(trial);
    assert_int_equal(counter(o, "warp_instructions"), instructions);
    assert_true(fabs((double)counter(o, "cycles") - (double)cycles) <= (double)o->estimate.error);
    return o->estimate;
}

/* Only a regular kernel's work is skipped. */
static bool is_regular(const char *module, const char *lines) {
    gpux_estimate estimate =
        compare((struct trial){.module = module, .sass = text(PROLOGUE "%s" LOAD STORE, lines)});
    assert_int_equal(estimate.method, GPUX_BY_WAVES);
    return estimate.has_invalid_outputs;
}

/* In each, P0 holds only in or around block 777. */
TEST(a_branch_on_an_affine_or_monotone_value_is_foreseen) {
    static const char *const conditions[] = {
        /* 64 bits: a product, a sum and a comparison */
        "IMAD.WIDE.U32 R4, R0, 0x3, RZ; IADD3 R4, P1, R4, -0x91b, RZ;"
        "IADD3.X R5, R5, -0x1, RZ, P1, !PT; ISETP.EQ.U32.AND P0, PT, R4, RZ, PT;"
        "ISETP.EQ.AND.EX P0, PT, R5, RZ, PT, P0;",
        /* a sign's extension, and shifts of the pair */
        "IADD3 R4, R0, -0x309, RZ; SHF.R.S32.HI R5, RZ, 0x1f, R4; SHF.L.U64.HI R5, R4, 0x1, R5;"
        "IMAD.SHL.U32 R4, R4, 0x2, RZ; LEA R6, P1, R4, RZ, 0x2; LEA.HI.X R7, R4, RZ, R5, 0x2, P1;"
        "ISETP.LT.U32.AND P0, PT, R6, 0x8, PT; ISETP.LT.U32.AND.EX P0, PT, R7, RZ, PT, P0;",
        /* divisions by 5, by 3 and by 4 */
        "IMAD.HI R4, R0, 0x66666667, RZ; SHF.R.U32.HI R5, RZ, 0x1f, R4;"
        "LEA.HI.SX32 R4, R4, R5, 0x1f; ISETP.EQ.AND P0, PT, R4, 0x9b, PT;",
        "IMAD.WIDE.U32 R4, R0, -0x55555555, RZ; SHF.R.U32.HI R4, RZ, 0x1, R5;"
        "ISETP.EQ.AND P0, PT, R4, 0x103, PT;",
        "SHF.R.S32.HI R4, RZ, 0x1f, R0; LEA.HI R4, R4, R0, RZ, 0x2;"
        "LOP3.LUT R4, R4, 0xfffffffc, RZ, 0xc0, !PT; ISETP.EQ.AND P0, PT, R4, 0x308, PT;",
        /* an inversion, a sum of three, and a clamp */
        "LOP3.LUT R4, RZ, R0, RZ, 0x33, !PT; IADD3 R4, R4, 0x30a, -R8;"
        "VIADDMNMX R4, R4, R8, -0x1, !PT; ISETP.EQ.AND P0, PT, R4, RZ, PT;",
        /* through a uniform register, and through packed predicates beside one from memory */
        "R2UR UR4, R0; UISETP.EQ.AND UP0, UPT, UR4, 0x309, UPT;"
        "PLOP3.LUT P0, PT, PT, PT, UP0, 0x80, 0x0;",
        LOAD "ISETP.NE.AND P1, PT, R10, RZ, PT; ISETP.EQ.AND P0, PT, R0, 0x309, PT;"
             "P2R R4, PR, RZ, 0x1; ISETP.NE.AND P0, PT, R10, RZ, PT; R2P PR, R4, 0x1;"};
    for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++)
        assert_true(is_regular(NULL, text("%s" IF_P0_MORE_WORK, conditions[i])));
}

#define IS_MARKED LOAD "ISETP.EQ.AND P3, PT, R10, 0x4, PT;"

TEST(a_branch_on_anything_else_is_not) {
    static const char *const kernels[] = {
        /* remainders */
        "IMAD.HI.U32 R4, R0, 0x1111112, RZ; IMAD R4, R4, -0xf0, R0;"
        "ISETP.EQ.AND P0, PT, R4, 0x64, PT;" IF_P0_MORE_WORK,
        "IMAD.WIDE.U32 R4, R0, 0x888889, RZ; IMAD R4, R5, -0x1e0, R0;"
        "ISETP.EQ.AND P0, PT, R4, 0x64, PT;" IF_P0_MORE_WORK,
        "IADD3 R4, R0, 0x7, RZ; LOP3.LUT P0, RZ, R4, 0xff, RZ, 0xc0, !PT;" IF_P0_MORE_WORK,
        /* data, in each of a branch's conditions and in any of the packed predicates */
        IS_MARKED "BRA !P3, `(.L_end);" MORE_WORK, IS_MARKED "@!P3 BRA.U.ANY `(.L_end);" MORE_WORK,
        IS_MARKED "P2R R4, PR, RZ, 0x18; ISETP.NE.AND P0, PT, R4, RZ, PT;" IF_P0_MORE_WORK,
        LOAD "R2P PR, R10, 0x4; @!P2 BRA `(.L_end);" MORE_WORK,
        LOAD "IADD3 RZ, P0, R10, -0x1, RZ;" IF_P0_MORE_WORK};
    fill(0, 0, BLOCKS);
    fill(4, 777, 778);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        assert_false(is_regular(NULL, kernels[i]));
}

TEST(an_address_depends_on_its_index_and_on_a_choice_of_pointers) {
    const char *indexed = LOAD "ULDC.64 UR4, c[0x0][0x160]; LDG.E R11, [R%d.U32+UR4];";
    const char *chosen = "LOP3.LUT P0, RZ, R0, 0x1, RZ, 0xc0, !PT; MOV R4, R2; MOV R5, 0x100;"
                         "SEL R5, R3, R%d, P0; LDG.E R11, [R4.64];";
    fill(0, 0, BLOCKS);
    assert_true(is_regular(NULL, text("MOV R12, RZ; %s", text(indexed, 12))));
    assert_false(is_regular(NULL, text(indexed, 10)));
    assert_true(is_regular(NULL, text(chosen, 3)));
    assert_false(is_regular(NULL, text(chosen, 5)));
}

TEST(a_spilled_value_keeps_its_origin) {
    const char *lines = LOAD "STL [R1+0x4], R%d; LDL R4, [R1+0x4];"
                             "ISETP.EQ.AND P0, PT, R4, 0x309, PT;" IF_P0_MORE_WORK;
    fill(0, 0, BLOCKS);
    fill(777, 500, 501);
    assert_true(is_regular(SPILLS_AT(0x80, 0x90), text(lines, 0)));
    assert_false(is_regular(SPILLS_AT(0x80, 0x90), text(lines, 10)));
}

#define SLOW_PATH "$__internal_0_$__cuda_sm3x_div_rn_noftz_f32_slowpath"
/* Of R11 by R10, as ptxas lays it out. `back` is the address of its BSYNC. */
#define DIVIDE(back)                                                             \
    "BSSY B0, `(.L_q); FCHK P1, R11, R10; @!P1 BRA `(.L_p); MOV R20, " #back ";" \
    "CALL.REL.NOINC `(.f" SLOW_PATH "); .L_p: BSYNC B0; .L_q: FADD R11, R11, R10;"
#define SLOW_DIVISION                                                                \
    "EXIT; .f" SLOW_PATH ": FSETP.EQ.AND P1, PT, R10, RZ, PT; @P1 BRA `(.L_r); NOP;" \
    ".L_r: RET.REL.NODEC R20 `(test);"

TEST(a_slow_path_is_probed_for) {
    struct trial trial = {.sass = PROLOGUE LOAD "MOV R11, R10;" DIVIDE(0xe0) STORE SLOW_DIVISION};
    fill(ONE, 0, BLOCKS);
    assert_true(compare(trial).has_invalid_outputs);
    fill(0, 600, 640);
    assert_false(compare(trial).has_invalid_outputs);
    fill(0, 0, BLOCKS);
    assert_true(compare(trial).has_invalid_outputs);
}

/* The counter is spilled, the pointer has a carry and the bound is uniform. The dividend is loaded
 * before the loop, so it is 0 unless that is timed. Odd lanes have more to do. */
TEST(skipped_iterations_keep_what_later_ones_need) {
    const char *loop = PROLOGUE
        "LDG.E R11, [R2.64]; UMOV UR4, URZ; MOV R12, RZ;"
        ".L_top: STL [R1], R12; MOV R12, RZ; IADD3 R4, P2, R2, 0x4, RZ; IMAD.X R5, RZ, RZ, R3, P2;"
        "LDG.E R10, [R4.64];" DIVIDE(
            0x140) "LOP3.LUT P3, RZ, R8, 0x1, RZ, 0xc0, !PT; BSSY B1, `(.L_b); @P3 BRA `(.L_a);"
                   "FADD R11, R11, R10; .L_a: BSYNC B1; .L_b: IADD3 R2, P2, R2, 0x4, RZ;"
                   "IADD3.X R3, R3, RZ, RZ, P2, !PT; {w0} LDL R12, [R1]; {m1} IADD3 R12, R12, 0x1, "
                   "RZ;"
                   "UIADD3 UR4, UR4, -0x1, URZ; IADD3 R13, R12, -UR4, RZ; ISETP.LT.AND P0, PT, "
                   "R13, 0x320, PT;"
                   "@P0 BRA `(.L_top); STG.E [R2.64+0x80000], R11;" SLOW_DIVISION;
    fill(ONE, 0, BLOCKS);
    for (unsigned wide = 0; wide < 2; wide++) {
        gpux_estimate estimate =
            compare((struct trial){.arch = text("l1.latency=150 sm.warp_size=%u", 32U << wide),
                                   .module = SPILLS_AT(0xa0, 0x1d0),
                                   .sass = loop,
                                   .threads = 32U << wide,
                                   .blocks = 64});
        assert_int_equal(estimate.method, GPUX_BY_TRIPS);
    }
}

int test_sass_sampling(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_branch_on_an_affine_or_monotone_value_is_foreseen),
        RUN(a_branch_on_anything_else_is_not),
        RUN(an_address_depends_on_its_index_and_on_a_choice_of_pointers),
        RUN(a_spilled_value_keeps_its_origin),
        RUN(a_slow_path_is_probed_for),
        RUN(skipped_iterations_keep_what_later_ones_need),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
