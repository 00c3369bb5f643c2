/* Machine code's conversions and its arithmetic on parts of a word. The expected bits are worked
 * out from IEEE 754, and from the PTX that ptxas makes each form of. */
#include "machine_code.h"

#include <string.h>

struct example {
    const char *lines; /* they read R4 to R6, and leave their result in R12 and R13 */
    uint32_t words[8];
    uint64_t bits;
};

static void check(const struct example *examples, size_t count) {
    for (const struct example *e = examples; e < examples + count; e++) {
        const uint32_t *words = computed(text("%s;", e->lines), e->words);
        unsigned long long bits = (uint64_t)words[1] << 32 | words[0];
        if (bits != e->bits)
            fail_msg("%s gave %#llx, not %#llx", e->lines, bits, (unsigned long long)e->bits);
    }
}

#define CHECK(...)                                          \
    static const struct example examples[] = {__VA_ARGS__}; \
    check(examples, sizeof examples / sizeof *examples)

#define TRUTHS "; SEL R13, RZ, 0x1, !P0; @P1 IADD3 R13, R13, 0x2, RZ"
#define NEGATIVE "ISETP.LT.AND P2, PT, R6, RZ, PT;"

// clang-format off
TEST(integers_become_floats) {
    CHECK({"I2F R12, R4", {0xFFFFFFFE}, 0xC0000000},
          {"I2FP.F32.U32 R12, R4", {0xFFFFFFFF}, 0x4F800000},
          {"I2FP.F32.U32.RZ R12, R4", {0xFFFFFFFF}, 0x4F7FFFFF},
          {"I2F.RP R12, 0x1000001", {0}, 0x4B800001},
          {"I2F.U64 R12, 0x1", {0}, 0x4F800000}, /* 2^32 */
          {"I2F.S8 R12, R4.B2", {0x01FF0304}, 0xBF800000},
          {"I2F.U8 R12, R4.B3", {0x80FF0304}, 0x43000000},
          {"I2F.S16 R12, R4.H1", {0x80000001}, 0xC7000000},
          {"I2F.U16 R12, R4", {0x12348000}, 0x47000000},
          {"I2F.F64.S64 R12, R4", {0, 0x80000000}, 0xC3E0000000000000},
          {"I2F.F16.RM R12, R4", {(uint32_t)-2049}, 0xE801},
          {"I2F.BF16.U64 R12, R4", {1, 0x80800000}, 0x5F01}); /* just past a tie */
}

TEST(floats_become_integers) {
    CHECK({"F2I.NTZ R12, R4", {0x40200000}, 2}, /* 2.5 */
          {"F2I.FLOOR.NTZ R12, -R4", {0x40200000}, 0xFFFFFFFD},
          {"F2I.CEIL.NTZ R12, R4", {1}, 1},
          {"F2I.FTZ.CEIL.NTZ R12, R4", {1}, 0},
          {"F2I.U32.TRUNC.NTZ R12, R4", {0x7FC00000}, 0},
          {"F2I.S64.TRUNC R12, R4", {0x7FC00000}, 0x8000000000000000},
          {"F2I.U16.F64 R12, R4", {0, 0x41000000}, 0xFFFF},
          {"F2I.F16.TRUNC.NTZ R12, -R4.H1", {0x43003C00}, 0xFFFFFFFD},
          {"F2I.U32.BF16.CEIL.NTZ R12, R4", {0x12343FC0}, 2},
          {"I2I.U8.S32.SAT R12, R4", {300}, 255},
          {"I2I.U16.S32.SAT R12, R4", {0xFFFFFFFF}, 0});
}

TEST(floats_change_format_and_round) {
    CHECK({"F2F.F64.F32 R12, -|R4|", {0x3FC00000}, 0xBFF8000000000000},
          {"F2F.F32.F64.RP R12, R4", {1, 0x3FF00000}, 0x3F800001},
          {"F2F.F64.F16 R12, R4.H1", {0x3E000000}, 0x3FF8000000000000},
          {"F2F.F16.F32.RP R12, R4", {1}, 1},
          {"F2F.FTZ.BF16.F32.RP R12, R4", {1}, 0},
          {"F2F.F16.F64 R12, R4", {1, 0x3FF00200}, 0x3C01}, /* just past a tie */
          {"F2F.BF16.F16 R12, R4", {0x3E00}, 0x3FC0},
          {"F2F.FTZ.F32.BF16 R12, R4", {0x8001}, 0x80000000},
          {"FRND R12, R4", {0x40200000}, 0x40000000},
          {"FRND.F64.FLOOR R12, -R4", {0, 0x3FF80000}, 0xC000000000000000},
          {"FRND.F16.CEIL R12, R4.H1", {0x41000000}, 0x4200},
          {"HADD2.F32 R12, -RZ, R4.H0_H0", {0x3C000001}, 0x33800000},
          {"HADD2.F32 R12, -R4.H1_H1, -RZ", {0x00003C00}, 0x80000000},
          {"HADD2.F32.SAT R12, -RZ, R4.H1_H1", {0x40000000}, 0x3F800000},
          {"HADD2.F32 R12, R4.H0_H0, R4.H1_H1", {0x68003C00}, 0x45001000}); /* 2049 */
}

TEST(results_are_packed) {
    CHECK({"F2FP.PACK_AB R12, R4, -R5", {0x3F800000, 0x40000000}, 0x3C00C000},
          {"F2FP.BF16.F32.PACK_AB R12, R4, R5", {0x3F818000, 0x3F808000}, 0x3F823F80}, /* ties */
          {"F2FP.F16.F32.PACK_AB R12, R4, R5", {0x477FF000, 0x33000001}, 0x7C000001},
          {"F2FP.F16.F32.PACK_AB.RZ R12, R4, R5", {0x477FF000, 0x33000001}, 0x7BFF0000},
          {"F2FP.SATFINITE.RELU.F16.F32.PACK_AB R12, R4, -R4", {0x7F800000}, 0x7BFF0000},
          {"F2FP.RELU.BF16.F32.MERGE_C R12, R4, RZ", {0x3F800000}, 0x3F80},
          {"F2FP.TF32.F32.PACK_B R12, R4", {0x3F803000}, 0x3F804000},
          {"F2FP.RELU.TF32.F32.PACK_B.RZ R12, R4", {0xBF803000}, 0},
          {"F2FP.SATFINITE.E4M3.F32.PACK_AB_MERGE_C R12, R4, R5, R6", {0x3F800000, 0x7F800000, 0x1234ABCD}, 0xABCD387E},
          {"F2FP.SATFINITE.E5M2.F16.UNPACK_B_MERGE_C R12, R4, R6.H1", {0x3C00C000, 0, 0x1234ABCD}, 0x12343CC0},
          {"F2FP.F16.E4M3.UNPACK_B R12, R4.H1", {0x38C00000}, 0x3C00C000},
          {"F2FP.F16.E5M2.UNPACK_B R12, 2.0180099184741690638e-41", {0}, 0x38004100},
          {"I2IP.S8.S32.SAT R12, R4, R5, R6", {200, (uint32_t)-200, 0x1234ABCD}, 0xABCD7F80},
          {"I2IP.U4.S32.SAT R12, R4, R5, R6.24", {20, 3, 0x1234ABCD}, 0x34ABCDF3},
          {"F2IP.S8.F32.NTZ R12, R4, R5, R6", {0xBFC00000, 0x7FC00000, 7}, 0x0007FE00},
          {"F2IP.U8.F32.TRUNC.NTZ R12, R4, R5, RZ", {0x3FC00000, 0x44000000}, 0x01FF});
}

TEST(pairs_of_halves_are_swizzled_and_signed) {
    CHECK({"HADD2 R12, R4, -R5", {0x3C004000, 0x38004200}, 0x3800BC00}, /* (1, 2) - (0.5, 3) */
          {"HADD2 R12, R4.H0_H0, -|R5|.H1_H1", {0x3C004000, 0xB8004200}, 0x3E003E00},
          {"HMUL2 R12, R4, 2, -0.0 ", {0x3C004000}, 0x40008000},
          {"HMUL2.FTZ R12, R4, 0.5, 0.5", {0x04004000}, 0x00003C00},
          {"HFMA2 R12, R4.H1_H1, R5.H0_NH1, RZ", {0x40000000, 0x38004200}, 0x4600BC00},
          {"HFMA2.MMA.BF16_V2 R12, R4, 1, 1, -R5", {0x3F804000, 0x40004000}, 0xBF800000},
          {"HFMA2.BF16_V2 R12, R4, R5, R6", {0x3F813F81, 0x3FC03FC0, 0x00018001}, 0x3FC23FC1}, /* beside a tie */
          {"HFMA2.RELU R12, R4, R5, RZ", {0x3C00BC00, 0x40004000}, 0x40000000},
          {"HADD2 R12, -R4.F32, -RZ.H0_H0", {0x3F803FFF}, 0xBC01BC01},
          {"HADD2.SAT R12, R4, RZ", {0x4000C000}, 0x3C000000},
          {"HMUL2 R12, RZ, -|c[0x0] [0x0].H1_H1|", {0}, 0x80008000},
          {"MUFU.EX2.F16 R12, R4.H1", {0x42000000}, 0x4800},
          {"MUFU.TANH.BF16 R12, -R4", {0x7F80}, 0xBF80});
}

TEST(hfma2_loads_constants) {
    CHECK({"HFMA2.MMA R12, -RZ, RZ, 0, 1.847743988037109375e-06", {0}, 31},
          {"HFMA2.MMA R12, -RZ, RZ, -0.0 , 0", {0}, 0x80000000},
          {"HFMA2.MMA R12, -RZ, RZ, 1.875, -INF ", {0}, 0x3F80FC00},
          {"{i7e013c00} HFMA2.MMA R12, -RZ, RZ, +QNAN , 1", {0}, 0x7FFF3C00});
}

TEST(pairs_of_halves_are_compared) {
    CHECK({"HMNMX2 R12, R4, R5, PT", {0x7FFF3C00, 0x4000BC00}, 0x4000BC00},
          {NEGATIVE "HMNMX2.NAN R12, R4, R5, P2", {0x7E003C00, 0x4000BC00}, 0x7FFF3C00},
          {"HMNMX2.BF16_V2.XORSIGN R12, |R4|, |R5|, PT", {0xC000C000, 0x3F80BF80}, 0xBF803F80},
          {"VHMNMX R12, R4, R5, -R6, PT", {0x7FFF3C00, 0x4000BC00, 0xC2004000}, 0x4000C000},
          {"VHMNMX.NAN R12, R4, 2, 1, R5, !PT", {0x7E00BC00, 0x42003800}, 0x7FFF3C00},
          {"HSET2.LE.AND R12, R4, R5, PT", {0x40003C00, 0x3C003C00}, 0xFFFF},
          {"HSET2.BF16_V2.BF.NEU.AND R12, R4, R4, PT", {0x7FC03F80}, 0x3F800000},
          {NEGATIVE "HSET2.BF.GT.XOR R12, R4, RZ, P2", {0x3C000000, 0, 0x80000000}, 0x3C00},
          {"HSETP2.GT.AND P0, P1, R4, RZ, PT" TRUTHS, {0x3C000000}, 2ULL << 32},
          {"HSETP2.GT.FTZ.AND P0, P1, R4, RZ, PT" TRUTHS, {0x00013C00}, 1ULL << 32},
          {"HSETP2.GT.OR P0, P1, R4, RZ, PT" TRUTHS, {0}, 3ULL << 32});
}

TEST(narrow_integers_share_a_word) {
    CHECK({"VIADD.16x2 R12, R4, R5", {0x0001FFFF, 0x00010002}, 0x00020001},
          {"VIADD.16x2 R12, R4, -R5", {0x00050001, 0x00010002}, 0x0004FFFF},
          {"VIMNMX.S16x2 R12, P0, P1, R4, R5, PT" TRUTHS, {0x0001FFFF, 0x80000002}, 0x18000FFFF},
          {"VIMNMX.U16x2 R12, P0, P1, R4, R5, !PT" TRUTHS, {0x00070001, 0x00078000}, 0x200078000},
          {"VABSDIFF4.U8 R12, R4, R5, RZ", {0x00FF1005, 0xFF000510}, 0xFFFF0B0B},
          {"VABSDIFF4.U8.ACC R12, R4, R5, R6", {0x00FF1005, 0xFF000510, 1000}, 1532},
          {"VABSDIFF4 R12, R4, R5, RZ", {0x00FF7F05, 0xFF008010}, 0x0101FF0B});
}
// clang-format on

/* Machine code has lane ops of its own for these, which share no arithmetic with PTX's. */
TEST(the_fast_lane_ops_give_the_bits_of_ptx) {
    static const char *const forms[][2] = {
        {"HFMA2 R7, R4, R5, R6", "fma.rn.f16x2 %r7, %r4, %r5, %r6"},
        {"HFMA2.BF16_V2 R7, R4, R5, R6", "fma.rn.bf16x2 %r7, %r4, %r5, %r6"},
        {"HADD2 R7, R4, R5", "add.f16x2 %r7, %r4, %r5"},
        {"HMUL2.BF16_V2 R7, R4, R5", "mul.bf16x2 %r7, %r4, %r5"},
        {"F2FP.PACK_AB R7, R4, R5", "cvt.rn.f16x2.f32 %r7, %r4, %r5"},
        {"F2FP.BF16.PACK_AB R7, R4, R5", "cvt.rn.bf16x2.f32 %r7, %r4, %r5"}};
    static const uint32_t masks[] = {~0U, 0xFFF0FE00, 0xFF8183C1, 0x80FFFC00}; /* for ties */
    static uint32_t words[4 * 1024];
    static struct outcome wanted;
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        uint64_t bits = next_random(&seed);
        words[i] = (uint32_t)(bits >> 32) & masks[bits >> 8 & 3];
    }
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        wanted = *run(.threads = 1024, .input = words, .input_bytes = sizeof words,
                      .body = text("%s ld.global.v4.b32 {%%r4, %%r5, %%r6, %%r7}, [%%rd0]; %s;"
                                   "st.global.b32 [%%rd0], %%r7;",
                                   OWN_16_BYTES, forms[i][1]));
        const struct outcome *got =
            run(.threads = 1024, .input = words, .input_bytes = sizeof words,
                .sass = text(OWN_BYTES(0x10) "LDG.E.128 R4, [R2.64]; %s; STG.E [R2.64], R7;",
                             forms[i][0]));
        assert_memory_equal(got->data.u32, wanted.data.u32, sizeof words);
    }
}

TEST(forms_whose_meaning_is_not_known_are_refused) {
    static const char *const lines[] = {"HFMA2.OOB R0, R1, R2, R3;", "HADD2 R0, R1.H0_H1, R2;",
                                        "I2F.S16 R0, R1.B1;", "F2I.TRUNC R0, R1;",
                                        "HADD2.BF16_V2 R0, R1, R2.F32;"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        assert_int_equal(attempt(.sass = lines[i])->error.status, GPUX_UNSUPPORTED);
}

TEST(an_instruction_with_no_text_refuses_only_its_kernel) {
    char *listing = (char *)listing_of(&(struct trial){.sass = "NOP;"});
    memset(strstr(listing, "/*0000*/ NOP ;"), ' ', strlen("/*0000*/ NOP ;"));
    gpux_module *module;
    gpux_kernel *kernel;
    gpux_error error;
    assert_int_equal(
        gpux_module_new_sass(listing, strlen(listing), "a.sass", NULL, &module, &error), GPUX_OK);
    assert_int_equal(gpux_kernel_new(module, "test", &kernel, &error), GPUX_UNSUPPORTED);
    assert_contains(error.message, "nvdisasm does not name");
    gpux_module_free(module);
}

int test_sass_formats(void) {
    const struct CMUnitTest tests[] = {
        RUN(integers_become_floats),
        RUN(floats_become_integers),
        RUN(floats_change_format_and_round),
        RUN(results_are_packed),
        RUN(pairs_of_halves_are_swizzled_and_signed),
        RUN(hfma2_loads_constants),
        RUN(pairs_of_halves_are_compared),
        RUN(narrow_integers_share_a_word),
        RUN(the_fast_lane_ops_give_the_bits_of_ptx),
        RUN(forms_whose_meaning_is_not_known_are_refused),
        RUN(an_instruction_with_no_text_refuses_only_its_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
