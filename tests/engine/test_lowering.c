/* What lowering folds away, and the cases in which it must leave the code alone. */
#include "lowering.h"

TEST(copies_and_constants_become_operands) {
    assert_lowers_to(0, 3, "mov.u32 %r2, %r10; mov.u32 %r1, %r2;");
    assert_lowers_to(1, 10, "mov.u32 %r2, 7; add.u32 %r1, %r10, %r2;");
    assert_lowers_to(1, 4, "mov.u32 %r2, %ntid.x; add.u32 %r1, %r10, %r2;");
    assert_lowers_to(2, 2,
                     "setp.lt.u32 %p0, %r10, %r11; not.pred %p1, %p0; selp.u32 %r1, 1, 2, %p1;");
}

TEST(address_arithmetic_folds_into_the_access) {
    assert_lowers_to(
        1, 5,
        "cvta.to.global.u64 %rd1, %data; add.s64 %rd2, %rd1, 24; ld.global.u32 %r1, [%rd2+-4];");
    /* One wide multiply-add, and the load. */
    assert_lowers_to(2, 5,
                     "mul.wide.u32 %rd1, %r11, 4; add.s64 %rd2, %data, %rd1; ld.u32 %r1, [%rd2];");
    assert_lowers_to(2, 5,
                     "cvt.s64.s32 %rd1, %r11; shl.b64 %rd2, %rd1, 2; add.s64 %rd3, %rd2, %data; "
                     "ld.u32 %r1, [%rd3];");
}

TEST(a_shared_base_below_zero_wraps_into_range) {
    assert_int_equal(result_of("st.shared.u32 [tile+8], 9; neg.s32 %r2, %r11; add.s32 %r3, %r2, "
                               "13; ld.shared.u32 %r1, [%r3];"),
                     9);
}

TEST(products_fuse_with_sums) {
    assert_lowers_to(1, 18, "mul.lo.u32 %r2, %r10, %r11; add.u32 %r1, %r10, %r2;");
    assert_lowers_to(1, 53, "shl.b32 %r2, %r10, 4; add.u32 %r1, %r2, %r11;");
    assert_lowers_to(1, f32(18), "mul.f32 %f0, %f10, %f11; add.f32 %r1, %f0, %f10;");
    assert_lowers_to(1, f32(12), "mul.f32 %f0, %f10, %f11; sub.f32 %r1, %f0, %f10;");
    assert_lowers_to(1, f32(-12), "mul.f32 %f0, %f10, %f11; sub.f32 %r1, %f10, %f0;");
    assert_lowers_to(1, f32(12),
                     "neg.f32 %f1, %f10; mul.f32 %f0, %f1, %f11; sub.f32 %r1, %f1, %f0;");
    assert_lowers_to(2, f32(-5),
                     "neg.f64 %fd1, 2.0; mul.f64 %fd0, %fd1, 3.0; add.f64 %fd2, %fd0, 1.0; "
                     "cvt.rn.f32.f64 %r1, %fd2;");
}

TEST(products_stay_where_fusing_would_show) {
    assert_lowers_to(2, f32(18), "mul.rn.f32 %f0, %f10, %f11; add.f32 %r1, %f0, %f10;");
    assert_lowers_to(2, f32(18), "mul.f32 %f0, %f10, %f11; add.rn.f32 %r1, %f0, %f10;");
    assert_lowers_to(2, f32(4), "mul.sat.f32 %f0, %f10, %f11; add.f32 %r1, %f0, %f10;");
    assert_lowers_to(2, f32(30), "mul.f32 %f0, %f10, %f11; add.f32 %r1, %f0, %f0;");
    assert_int_equal(
        result_of("mul.lo.u32 %r2, %r10, %r11; add.u32 %r10, %r10, 1; add.u32 %r1, %r2, %r10;"),
        19);
    assert_int_equal(result_of("mul.lo.u32 %r10, %r10, %r11; add.u32 %r1, %r10, 1;"), 16);
}

TEST(narrow_values_lose_their_upper_bits) {
    assert_int_equal(result_of("cvt.u16.u32 %h0, %r10; mul.lo.u16 %h1, %h0, 0x6000; mov.b16 %h2, "
                               "%h1; cvt.u32.u16 %r1, %h2;"),
                     0x2000);
    assert_int_equal(result_of("cvt.u16.u32 %h0, %r10; shl.b16 %h1, %h0, 15; add.u16 %h2, %h1, 1; "
                               "cvt.s32.s16 %r1, %h2;"),
                     0xFFFF8001);
    assert_int_equal(result_of("cvt.u16.u32 %h0, %r10; neg.s16 %h1, %h0; mul.wide.u16 %r2, %h1, 2; "
                               "add.u32 %r1, %r2, 6;"),
                     0x20000);
}

TEST(a_copy_keeps_the_value_of_its_moment) {
    assert_int_equal(
        result_of("mov.u32 %r2, %r10; add.u32 %r10, %r10, 1; mad.lo.u32 %r1, %r2, 10, %r10;"), 34);
    assert_int_equal(result_of("add.u32 %r2, %r10, 1; mov.u32 %r3, %r11; mov.u32 %r11, %r2; "
                               "mad.lo.u32 %r1, %r3, 10, %r11;"),
                     54);
}

#define THREE_TIMES(body) \
    "mov.u32 %r9, 0; top: " body " add.u32 %r9, %r9, 1; setp.lt.u32 %p9, %r9, 3; @%p9 bra top;"

TEST(copies_around_a_loop) {
    /* A swap; the value from the iteration before the last; and three steps of Fibonacci from 3, 5.
     */
    assert_int_equal(result_of(THREE_TIMES("mov.u32 %r2, %r10; mov.u32 %r10, %r11; mov.u32 %r11, "
                                           "%r2;") "mad.lo.u32 %r1, %r10, 10, %r11;"),
                     53);
    assert_int_equal(
        result_of(THREE_TIMES("mov.u32 %r1, %r10; add.u32 %r2, %r1, 1; mov.u32 %r10, %r2;")), 5);
    assert_int_equal(result_of(THREE_TIMES("add.u32 %r2, %r10, %r11; mov.u32 %r10, %r11; mov.u32 "
                                           "%r11, %r2;") "mad.lo.u32 %r1, %r10, 100, %r11;"),
                     1321);
}

TEST(a_value_from_an_earlier_iteration_survives) {
    assert_int_equal(result_of(THREE_TIMES(
                         "add.u32 %r2, %r9, 40; setp.eq.u32 %p0, %r9, 0; @%p0 mov.u32 %r1, %r2;")),
                     40);
    assert_int_equal(result_of(THREE_TIMES("add.u32 %r2, %r9, 40; setp.ne.u32 %p0, %r9, 1; @%p0 "
                                           "bra past; mov.u32 %r1, %r2; past:")),
                     41);
}

TEST(a_guarded_write_may_not_happen) {
    const char *start = "setp.gt.u32 %p0, %r10, %r11; mov.u32 %r2, 1;";
    assert_int_equal(result_of(text("%s @%%p0 mov.u32 %%r2, %%r10; mov.u32 %%r1, %%r2;", start)),
                     1);
    assert_int_equal(
        result_of(text("%s @%%p0 mul.lo.u32 %%r2, %%r10, 2; add.u32 %%r1, %%r2, 1;", start)), 2);
    assert_int_equal(
        result_of(text("%s add.u32 %%r3, %%r10, 1; @%%p0 mov.u32 %%r2, %%r3; mov.u32 %%r1, %%r2;",
                       start)),
        1);
}

TEST(a_load_stays_behind_a_store_that_may_alias) {
    static const char *const accesses[] = {
        "st.global.u32 [%data+8], %r10; ld.global.u32 %r1, [%data+8];",
        "st.u32 [%data+8], %r10; ld.global.u32 %r1, [%data+8];",
        "st.global.u8 [%data+8], %r10; ld.u32 %r1, [%data+8];",
        "red.global.add.u32 [%data+8], %r10; ld.global.u32 %r1, [%data+8];",
        "st.shared.u32 [tile], %r10; ld.shared.u32 %r1, [tile];",
        "cvta.shared.u64 %rd1, tile; st.u32 [%rd1], %r10; ld.shared.u32 %r1, [tile];",
        "cvta.shared.u64 %rd1, tile; st.shared.u32 [tile], %r10; ld.u32 %r1, [%rd1];"};
    for (size_t i = 0; i < COUNT(accesses); i++)
        assert_int_equal(result_of(accesses[i]), 3);
}

TEST(a_load_stays_behind_readers_of_its_register) {
    assert_int_equal(
        result_of("add.u32 %r2, %r10, 10; ld.u32 %r10, [%data+20]; mad.lo.u32 %r1, %r2, 10, %r10;"),
        135);
}

TEST(registers_count_the_values_that_are_live_at_once) {
    /* Three are reserved. Each step of a chain reuses the register of the step before. */
    assert_int_equal(run(.body = "mov.u32 %r0, %tid.x; xor.b32 %r1, %r0, 1; xor.b32 %r2, %r1, 2; "
                                 "st.u32 [%data], %r2;")
                         ->kernel.registers,
                     3 + 1);
    assert_int_equal(
        run(.body =
                "ld.v4.u32 {%r0, %r1, %r2, %r3}, [%data]; st.v4.u32 [%data], {%r3, %r2, %r1, %r0};")
            ->kernel.registers,
        3 + 4);
    assert_int_equal(run(.body = "ld.u64 %rd1, [%data]; st.u64 [%data+8], %rd1;")->kernel.registers,
                     3 + 2);
}

TEST(a_jump_table_sends_each_lane_its_own_way) {
    const struct outcome *outcome =
        run(.body = OWN_4_BYTES "and.b32 %r2, %r0, 3; setp.lt.u32 %p0, %r0, 16; mov.u32 %r1, 0;"
                                "table: .branchtargets one, ten, one, hundred; @%p0 brx.idx %r2, "
                                "table; bra done;"
                                "hundred: add.u32 %r1, %r1, 100; ten: add.u32 %r1, %r1, 10; one: "
                                "add.u32 %r1, %r1, 1;"
                                "done: st.u32 [%rd0], %r1;");
    static const uint32_t sums[] = {1, 11, 1, 111};
    for (size_t i = 0; i < 32; i++)
        assert_int_equal(outcome->data.u32[i], i < 16 ? sums[i % 4] : 0);
}

TEST(a_sleep_is_one_instruction) {
    assert_lowers_to(1, 3, "nanosleep.u32 %r11; mov.u32 %r1, %r10;");
}

int test_lowering(void) {
    const struct CMUnitTest tests[] = {
        RUN(copies_and_constants_become_operands),
        RUN(address_arithmetic_folds_into_the_access),
        RUN(a_shared_base_below_zero_wraps_into_range),
        RUN(products_fuse_with_sums),
        RUN(products_stay_where_fusing_would_show),
        RUN(narrow_values_lose_their_upper_bits),
        RUN(a_copy_keeps_the_value_of_its_moment),
        RUN(copies_around_a_loop),
        RUN(a_value_from_an_earlier_iteration_survives),
        RUN(a_guarded_write_may_not_happen),
        RUN(a_load_stays_behind_a_store_that_may_alias),
        RUN(a_load_stays_behind_readers_of_its_register),
        RUN(registers_count_the_values_that_are_live_at_once),
        RUN(a_jump_table_sends_each_lane_its_own_way),
        RUN(a_sleep_is_one_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
