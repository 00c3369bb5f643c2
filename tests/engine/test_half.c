/* f16 and bf16. The expected bits are worked out from IEEE 754 and the PTX manual. */
#include "timing.h"

struct example {
    const char *code; /* leaves its result in %r0, or in %h0 */
    uint32_t bits;
};

static void check(const struct example *examples, size_t count) {
    for (const struct example *e = examples; e < examples + count; e++) {
        const struct outcome *o =
            run(.body = text("mov.b32 %%r0, 0; mov.b16 %%h0, 0; %s; st.global.b32 [%%data], %%r0; "
                             "st.global.b16 [%%data+4], %%h0;",
                             e->code));
        if ((o->data.u32[0] | o->data.u32[1]) != e->bits)
            fail_msg("%s gave 0x%X, expected 0x%X", e->code, o->data.u32[0] | o->data.u32[1],
                     e->bits);
    }
}

#define CHECK(...)                                          \
    static const struct example examples[] = {__VA_ARGS__}; \
    check(examples, sizeof examples / sizeof *examples)

// clang-format off
TEST(arithmetic_rounds_once) {
    CHECK({"add.f16x2 %r0, 0x3C004000, 0x38004200", 0x3E004500}, /* (1, 2) + (0.5, 3) */
          {"sub.bf16x2 %r0, 0x3F804000, 0x40004000", 0xBF800000},
          {"add.f16 %h0, 0x6800, 0x3C00", 0x6800}, /* 2049 is a tie */
          {"mul.f16 %h0, 0x7BFF, 0x4000", 0x7C00},
          {"mul.f16 %h0, 0x0400, 0x3800", 0x0200},
          {"mul.ftz.f16 %h0, 0x0400, 0x3800", 0},
          {"add.sat.f16x2 %r0, 0x4000C000, 0", 0x3C000000},
          {"fma.rn.f16 %h0, 0x3C01, 0x3C01, 0xBC02", 0x0010}, /* 2^-20 */
          {"fma.rn.bf16 %h0, 0x3F81, 0x3FC0, 0x8001", 0x3FC1}, /* just short of a tie */
          {"fma.rn.relu.f16x2 %r0, 0x3C00BC00, 0x40004000, 0", 0x40000000},
          {"min.f16x2 %r0, 0x7FFF3C00, 0x4000BC00", 0x4000BC00},
          {"max.NaN.bf16 %h0, 0x7FC0, 0x4000", 0x7FFF},
          {"neg.f16x2 %r0, 0x3C00BC00", 0xBC003C00},
          {"abs.bf16 %h0, 0xC000", 0x4000},
          {"ex2.approx.f16x2 %r0, 0x4200BC00", 0x48003800},
          {"tanh.approx.f16 %h0, 0x3C00", 0x3A17}, /* 0.7616 is 1559.7 / 2048 */
          {"red.global.add.noftz.f16x2 [%data+8], 0x3C003800; ld.global.b32 %r0, [%data+8]", 0x50004C00});
}

TEST(comparisons_give_predicates_ones_or_masks) {
    CHECK({"setp.lt.f16 %p0, 0xBC00, 0; selp.b32 %r0, 1, 2, %p0", 1},
          {"setp.ne.f16 %p0, 0x7FFF, 0; selp.b32 %r0, 1, 2, %p0", 2},
          {"setp.geu.bf16 %p0, 0x7FFF, 0; selp.b32 %r0, 1, 2, %p0", 1},
          {"setp.gt.f16x2 %p0|%p1, 0x3C000000, 0; selp.b32 %r0, 1, 2, %p0; selp.b16 %h0, 4, 8, %p1", 6},
          {"setp.eq.b32 %p0, 0, 0; setp.gt.and.f16x2 %p0|%p1, 0x3C000000, 0, %p0; selp.b32 %r0, 1, 2, %p1", 1},
          {"set.eq.f16x2.f16x2 %r0, 0x80003C00, 0", 0x3C000000},
          {"set.nan.bf16.bf16 %h0, 0x7FFF, 0", 0x3F80},
          {"set.le.u32.f16x2 %r0, 0x40003C00, 0x3C003C00", 0x0000FFFF},
          {"set.le.u32.f16 %r0, 0, 0", 0xFFFFFFFF});
}

TEST(conversions_round_as_named) {
    CHECK({"cvt.rn.f16x2.f32 %r0, 1.0, 2.0", 0x3C004000},
          {"cvt.rn.relu.bf16x2.f32 %r0, -1.0, 2.0", 0x4000},
          {"cvt.rz.f16.f32 %h0, 1e9", 0x7BFF},
          {"cvt.rn.satfinite.f16.f32 %h0, -1e9", 0xFBFF},
          {"cvt.rp.f16.f32 %h0, 1e-20", 0x0001},
          {"cvt.rm.f16.s32 %h0, -2049", 0xE801},
          {"cvt.rp.f16.s16 %h0, -2049", 0xE800},
          {"cvt.rn.bf16.u64 %h0, 0x8080000000000001", 0x5F01}, /* just past a tie */
          {"cvt.rzi.s32.f16 %r0, 0xC100", (uint32_t)-2},
          {"cvt.rpi.u16.bf16 %h0, 0x3FC0", 2},
          {"cvt.rni.f16.f16 %h0, 0x4100", 0x4000},
          {"cvt.rn.bf16.f16 %h0, 0x3E00", 0x3FC0},
          {"cvt.rna.tf32.f32 %r0, 0f3F801000", 0x3F802000},
          {"cvt.rn.tf32.f32 %r0, 0f3F801000", 0x3F800000});
}
// clang-format on

#define PAIR_FMA "fma.rn.f16x2 %r1, %r0, %r0, %r0;"

TEST(the_fp16_unit_has_lanes_and_a_latency) {
    assert_int_equal(cycles_a_step("sm.units.fp16.cores=4", 32, "", PAIR_FMA), 8);
    assert_int_equal(cycles_a_step("sm.units.fp16.latency=9", 32, "", "add.f16 %h0, %h0, %h0;"), 9);
    assert_int_equal(cycles_a_step("sm.units.fp16.per=sm", 128, "", PAIR_FMA), 4 * 2);
    assert_int_equal(cycles_a_step("", 32, "", PAIR_FMA INDEPENDENT_FMA), 2);
    assert_int_equal(cycles_a_step("sm.units.fp16.shares=fp32", 32, "", PAIR_FMA INDEPENDENT_FMA),
                     4);
    assert_int_equal(counter(run(.body = PAIR_FMA), "units.fp16.busy_cycles"), 2);
    assert_contains(attempt(.arch = "sm.units.fp16.cores=0", .body = PAIR_FMA)->error.message,
                    "fma.rn.f16x2 needs the fp16 unit");
}

int test_half(void) {
    const struct CMUnitTest tests[] = {
        RUN(arithmetic_rounds_once),
        RUN(comparisons_give_predicates_ones_or_masks),
        RUN(conversions_round_as_named),
        RUN(the_fp16_unit_has_lanes_and_a_latency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
