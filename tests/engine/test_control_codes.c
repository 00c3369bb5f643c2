/* Machine code's stall counts, yield flags, dependence barriers, reuse flags and pipes. The default
 * arch has the latencies and cores that ptxas assumes of sm_80, the default target. */
#include "laws.h"
#include "machine_code.h"
#include "timing.h"

#define ON_FP32_LANES "sm.units.int.multiplier=fp32 "
#define LIKE_SM_90 ON_FP32_LANES "sm.units.fp32.cores=32 sm.units.fp64.cores=16 "
#define ADDRESS "MOV R2, c[0x0][0x160]; {s5} MOV R3, c[0x0][0x164];"

static uint64_t step_of(struct trial trial, const char *setup, const char *step) {
    trial.sass = text("%s %s", setup, repeat(12, step));
    uint64_t few = counter(run_trial(trial), "cycles");
    trial.sass = text("%s %s", setup, repeat(24, step));
    uint64_t many = counter(run_trial(trial), "cycles");
    assert_int_equal((many - few) % 12, 0);
    return (many - few) / 12;
}

/* The cycles that one more copy of the instructions adds. */
#define STEP(instructions, ...) step_of((struct trial){__VA_ARGS__}, ADDRESS, instructions)

/* The cycles that one more trip of a loop adds, whose branch takes 10. */
static uint64_t trip(const char *arch, const char *body) {
    uint64_t cycles[2];
    for (unsigned i = 0; i < 2; i++)
        cycles[i] =
            cycles_of(.arch = arch, .sass = text(".L_top: UIADD3 UR4, UR4, 0x1, URZ;"
                                                 "UISETP.LT.AND UP0, UPT, UR4, 0x%x, UPT;"
                                                 "{s4} PLOP3.LUT P0, PT, PT, PT, UP0, 0x80, 0x0;"
                                                 "%s {s5} @P0 BRA `(.L_top);",
                                                 4 + i, body));
    return cycles[1] - cycles[0];
}

TEST(a_stall_count_holds_the_warp_and_no_other) {
    const char *adds = "{s7} FADD R4, R5, R6; {s11} FADD R7, R5, R6;";
    const struct outcome *o = run(.sass = adds);
    assert_int_equal(counter(o, "cycles"), START + 7 + 11 + 1);
    assert_int_equal(counter(o, "states.wait"), 6 + 10);
    assert_int_equal(STEP(adds, .arch = "sm.partitions=1", .threads = 96), 7 + 11);
    assert_int_equal(STEP(adds, .arch = "sm.units.fp32.latency=1"), 7 + 11);
}

TEST(a_warp_that_yields_leaves_the_next_cycle_to_another) {
    assert_int_equal(STEP("NOP;", 0), 1);
    assert_int_equal(STEP("{y0} NOP;", 0), 2);
    assert_int_equal(STEP("{y0} NOP;", .arch = "sm.partitions=1", .threads = 64), 2);
    assert_int_equal(STEP("{s4 y0} NOP;", 0), 4);
}

TEST(a_jump_takes_the_branch_latency_instead_of_its_stall_count) {
    const char *jump = "{s7} BRA `(.L_next); NOP; .L_next:";
    assert_int_equal(cycles_of(.sass = jump), START + 10 + 1);
    assert_int_equal(cycles_of(.sass = jump, .arch = "sm.branch_latency=2"), START + 2 + 1);
    assert_int_equal(cycles_of(.sass = text("{s7} @!PT %s", jump + 5)), START + 7 + 1 + 1);
}

TEST(a_wait_mask_waits_for_the_barriers_that_it_names) {
    assert_int_equal(STEP("{w0} LDS R4, [RZ]; {m1} NOP;", 0), SHARED_LATENCY + 1);
    assert_int_equal(STEP("{w5} MUFU.EX2 R4, R5; {m32} NOP;", 0), 20 + 1);
    assert_int_equal(STEP("{w5} MUFU.EX2 R4, R5; {m31} NOP;", 0), 8);
    assert_int_equal(STEP("{w1} LDG.E R4, [R2.64]; {m2} NOP;", 0), L1_LATENCY + 1);
    assert_int_equal(STEP("{w2} S2R R4, SR_TID.X; {m4} NOP;", 0), SHARED_LATENCY + 1);
    assert_int_equal(STEP("{w3} LDS R4, [RZ]; DEPBAR.LE SB3, 0x0;", 0), SHARED_LATENCY + 1);
    assert_int_equal(STEP("{w3} LDS R4, [RZ]; DEPBAR {4,3};", 0), SHARED_LATENCY + 1);
}

TEST(a_barrier_counts_everything_that_names_it) {
    const char *loads = ADDRESS "{w%d s4} LDG.E R4, [R2.64]; {w0} LDS R5, [RZ];"
                                "{m1} CS2R.32 R6, SR_CLOCKLO; {m2} STG.E [R2.64], R6;";
    const struct outcome *o = run(.sass = text(loads, 1));
    uint32_t apart = o->data.u32[0];
    assert_int_equal(counter(o, "states.short_scoreboard"), SHARED_LATENCY - 1);
    o = run(.sass = text(loads, 0));
    assert_int_equal(o->data.u32[0] - apart, DRAM_LATENCY - (4 + SHARED_LATENCY));
    assert_int_equal(counter(o, "states.short_scoreboard"), 0);
    assert_int_equal(counter(o, "states.long_scoreboard"), DRAM_LATENCY - 4 - 1);
}

TEST(results_that_a_barrier_counts_down_to_are_awaited_at_their_use) {
    assert_int_equal(STEP("{w2 s4} LDS R4, [RZ]; {w2} LDS R5, [RZ]; DEPBAR.LE SB2, 0x1;"
                          "FADD R6, R4, R4; {s9} NOP;",
                          0),
                     SHARED_LATENCY + 1 + 9);
}

/* The first store takes 32 wavefronts, and the second reads its registers only after those. */
TEST(a_read_barrier_lasts_until_the_sources_have_been_read) {
    const char *setup = "{w0} S2R R0, SR_TID.X; {m1 s5} SHF.L.U32 R0, R0, 0x7, RZ;";
    assert_int_equal(STEP("{r0} MUFU.EX2 R4, R5; {m1 s9} NOP;", 0), 8 + 9);
    assert_int_equal(STEP("{r0} STS [RZ], R5; {m1 s9} NOP;", 0), 4 + 9);
    uint64_t plain =
        cycles_of(.sass = text("%s STS [R0], R5; {r1} STS [RZ], R5; {m2} NOP;", setup));
    assert_int_equal(plain, START + SHARED_LATENCY + 5 + 32 + 4 + 2);
}

TEST(an_atomics_result_is_never_read_early) {
    const uint32_t start = 41;
    const struct outcome *o =
        run(.threads = 1, .input = &start, .input_bytes = sizeof start,
            .sass = ADDRESS "MOV R5, 0x1; ATOMG.E.ADD.STRONG.GPU PT, R4, [R2.64], R5;"
                            "STG.E [R2.64+0x100], R4;"
                            "ATOMG.E.ADD.STRONG.GPU PT, R6, [R2.64], R5; MOV R6, 0x7;"
                            "MEMBAR.SC.GPU; STG.E [R2.64+0x104], R6;");
    assert_int_equal(o->data.u32[64], 41);
    assert_int_equal(o->data.u32[65], 7);
}

TEST(a_constant_at_a_fixed_address_takes_no_pipe) {
    const char *load = "{w0} LDC R4, c[0x0][0x160]; {m1} NOP;";
    assert_int_equal(STEP(load, 0), 26 + 1);
    assert_int_equal(STEP(load, .arch = "sm.constant.latency=40"), 40 + 1);
    assert_int_equal(counter(run(.sass = load), "units.ldst.instructions"), 0);
}

#define ONE_READ_A_CYCLE "sm.register_file.banks=2 sm.units.fp32.cores=32 "

TEST(banks_go_by_register_number_and_reuse_by_its_flag) {
    const char *arch = ONE_READ_A_CYCLE;
    assert_int_equal(STEP("FMUL R9, R4, R7;", .arch = arch), 1);
    assert_int_equal(STEP("FMUL R9, R4, R6;", .arch = arch), 2);
    assert_int_equal(STEP("FFMA R9, R4, R6, R8;", .arch = arch), 3);
    assert_int_equal(STEP("{u1} FFMA R9, R4.reuse, R6, R8;", .arch = arch), 2);
    const char *reusing = "{u3} FFMA R9, R4.reuse, R6.reuse, R8;";
    assert_int_equal(STEP(reusing, .arch = arch), 1);
    assert_int_equal(STEP(reusing, .arch = ONE_READ_A_CYCLE "sm.register_file.reuse=false"), 3);
}

TEST(each_opcode_takes_its_pipe) {
    static const struct {
        const char *instruction, *unit;
        uint64_t cycles;
    } rows[] = {{"FFMA R4, R6, R7, R8;", "fp32", 1},
                {"IMAD R4, R6, R7, R8;", "imad", 2},
                {"IMAD.MOV.U32 R4, RZ, RZ, R8;", "imad", 2},
                {"IDP.4A.U8.U8 R4, R6, R7, R8;", "imad", 2},
                {"IMAD.WIDE R4, R6, R7, R8;", "imad", 4},
                {"IMAD.HI.U32 R4, R6, R7, R8;", "imad", 4},
                {"IADD3 R4, R6, R7, R8;", "int", 2},
                {"FSETP.GT.AND P0, PT, R6, R7, PT;", "int", 2},
                {"FSEL R4, R6, R7, P0;", "int", 2},
                {"FMNMX R4, R6, R7, PT;", "int", 2},
                {"VOTE.ANY R4, PT, P0;", "int", 2},
                {"DFMA R4, R6, R8, R10;", "fp64", 2},
                {"MUFU.RCP R4, R6;", "sfu", 8},
                {"POPC R4, R6;", "sfu", 8},
                {"UIADD3 UR4, UR6, UR7, URZ;", NULL, 1}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        assert_int_equal(STEP(rows[i].instruction, .arch = LIKE_SM_90), rows[i].cycles);
        const struct outcome *o = run(.arch = LIKE_SM_90, .sass = rows[i].instruction);
        const char *unit = rows[i].unit ? rows[i].unit : "int";
        assert_int_equal(counter(o, text("units.%s.instructions", unit)), rows[i].unit != NULL);
    }
}

#define CHAIN "{s4 y0} FFMA R4, R4, R5, R6;"
#define TWO_CHAINS "{s2} FFMA R4, R4, R5, R6; {s2} FFMA R7, R7, R5, R6;"
#define INDEPENDENT "{s2} FFMA R4, R5, R6, R7;"

TEST(stall_counts_follow_a_longer_or_a_shorter_latency) {
    static const char *const across =
        "{s5} FFMA R4, R4, R5, R6; {s5} LOP3.LUT R4, R4, R5, RZ, 0x3c, !PT;";
    static const char *const guard = "{s13} ISETP.GT.AND P0, PT, R4, R5, PT; {s4} @P0 MOV R4, R5;";
    for (unsigned latency = 2; latency <= 40; latency++) {
        const char *fp32 = text("sm.units.fp32.latency=%u", latency);
        assert_int_equal(STEP(CHAIN, .arch = fp32), latency);
        assert_int_equal(STEP(TWO_CHAINS, .arch = fp32), latency > 4 ? latency : 4);
        assert_int_equal(STEP(INDEPENDENT, .arch = fp32), 2);
        assert_int_equal(STEP(across, .arch = fp32), latency + 1 + 5);
        assert_int_equal(STEP(guard, .arch = text("sm.units.int.latency=%u", latency)),
                         latency + 9 + latency);
    }
}

TEST(a_long_stall_goes_on_in_instructions_that_do_nothing) {
    const char *chain = "{s8} DADD R4, R4, R6; {s2} NOP;"; /* sm_80's takes 10 */
    assert_int_equal(STEP(chain, .arch = "sm.units.fp64.latency=10"), 10);
    assert_int_equal(STEP(chain, .arch = "sm.units.fp64.latency=5"), 5);
    assert_int_equal(STEP(chain, .arch = "sm.units.fp64.latency=50"), 50);
}

TEST(a_longer_latency_holds_from_one_trip_of_a_loop_to_the_next) {
    const char *body = "FFMA R4, R4, R5, R6;";
    assert_int_equal(trip("", body), 1 + 1 + 4 + 1 + 10);
    assert_int_equal(trip("sm.units.fp32.latency=90", body), 90);
}

TEST(stall_counts_follow_the_cores_and_the_warp_size) {
    assert_int_equal(STEP(INDEPENDENT, 0), 2);
    assert_int_equal(STEP(INDEPENDENT, .arch = "sm.units.fp32.cores=32"), 1);
    assert_int_equal(STEP(INDEPENDENT, .arch = "sm.units.fp32.cores=8"), 4);
    assert_int_equal(STEP(INDEPENDENT INDEPENDENT INDEPENDENT, .arch = "sm.units.fp32.cores=24"),
                     4);
    assert_int_equal(STEP(INDEPENDENT, .arch = "sm.warp_size=64", .threads = 64), 4);
    assert_int_equal(STEP(CHAIN, .arch = "sm.units.fp32.cores=4"), 8);
    assert_int_equal(STEP(TWO_CHAINS, .arch = "sm.warp_size=64", .threads = 64), 2 * 4);
    assert_int_equal(STEP(TWO_CHAINS, .arch = "sm.units.fp32.cores=32 sm.units.fp32.latency=2"), 2);
}

/* Scheduled as ptxas would, for one FMA pipe of 16 lanes. */
#define MIXED                                                                          \
    "{s2} FFMA R4, R4, R5, R6; {s1} IMAD R7, R7, R8, R9; {s1} IADD3 R10, R10, R8, RZ;" \
    "{s5} FMUL R11, R4, R5; {s13} FSETP.GT.AND P0, PT, R11, R5, PT;"                   \
    "{s4} @P0 FADD R4, R4, R5;"

TEST(no_step_lies_beside_the_chip_that_the_compiler_assumed) {
    enum { AS_COMPILED = 2 + 1 + 1 + 5 + 13 + 4 };
    static const char *const nearby[] = {"",
                                         "sm.units.fp32.cores=15",
                                         "sm.units.fp32.cores=17",
                                         "sm.units.int.cores=15",
                                         "sm.units.int.cores=17",
                                         "sm.units.fp64.latency=9",
                                         "sm.units.sfu.cores=5"};
    assert_int_equal(STEP(MIXED, .arch = ON_FP32_LANES), AS_COMPILED);
    for (size_t i = 0; i < sizeof nearby / sizeof *nearby; i++) {
        uint64_t cycles =
            cycles_of(.arch = text(ON_FP32_LANES "%s", nearby[i]), .sass = repeat(50, MIXED));
        assert_in_range(cycles - START, 49 * AS_COMPILED, 51 * AS_COMPILED);
    }
}

TEST(every_law_holds_and_observers_see_every_cycle) {
    static const char *const machines[] = {
        "", LIKE_SM_90 "sm.register_file.banks=2",
        "sm.warp_size=64 sm.units.fp32.cores=24 sm.units.fp32.latency=9 sm.units.sfu.per=sm",
        "sm.partitions=1 sm.issue_width=3 sm.units.ldst.queue=1 l1.mshrs=2 l1.write_buffers=1"};
    const char *code = OWN_BYTES(0x84) "{w0 r1} LDG.E R4, [R2.64]; {w0} LDS R5, [R0.X4];" MIXED
                                       "{w2 r3 m1} MUFU.EX2 R6, R4; {m4 r1 s2} STS [R0.X4], R6;"
                                       "{s6} BAR.SYNC 0x0; {w4} LDC R7, c[0x0][0x160];"
                                       "{m16 r1} STG.E [R2.64], R7; {m2} MOV R7, RZ;"
                                       "{r5} STG.E [R2.64+0x4], R7;";
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        gpux_arch *arch;
        gpux_error error;
        const char *keys = text("sms=1 sm.max_blocks=2 %s", machines[i]);
        assert_int_equal(arch_from_text(NULL, keys, &arch, &error), GPUX_OK);
        const struct outcome *o =
            run(.arch = keys, .sass = code, .threads = 256, .blocks = 6,
                .config = {.observers = peak_observer(), .observer_count = 1});
        assert_laws(arch, o);
        assert_peaks(arch, o);
        gpux_arch_free(arch);
    }
}

int test_control_codes(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_stall_count_holds_the_warp_and_no_other),
        RUN(a_warp_that_yields_leaves_the_next_cycle_to_another),
        RUN(a_jump_takes_the_branch_latency_instead_of_its_stall_count),
        RUN(a_wait_mask_waits_for_the_barriers_that_it_names),
        RUN(a_barrier_counts_everything_that_names_it),
        RUN(results_that_a_barrier_counts_down_to_are_awaited_at_their_use),
        RUN(a_read_barrier_lasts_until_the_sources_have_been_read),
        RUN(an_atomics_result_is_never_read_early),
        RUN(a_constant_at_a_fixed_address_takes_no_pipe),
        RUN(banks_go_by_register_number_and_reuse_by_its_flag),
        RUN(each_opcode_takes_its_pipe),
        RUN(stall_counts_follow_a_longer_or_a_shorter_latency),
        RUN(a_long_stall_goes_on_in_instructions_that_do_nothing),
        RUN(a_longer_latency_holds_from_one_trip_of_a_loop_to_the_next),
        RUN(stall_counts_follow_the_cores_and_the_warp_size),
        RUN(no_step_lies_beside_the_chip_that_the_compiler_assumed),
        RUN(every_law_holds_and_observers_see_every_cycle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
