/* Which products fuse with sums. Each expectation is what ptxas 13.0 makes of the same PTX. */
#include "lowering.h"

/* With a = 1 + 2^-13, a * a is s = 1 + 2^-12 and an error of 2^-26, which only fusing keeps. %f1
 * and %f2 hold a, and %f3 holds s. The results are %f8 and %f9, in units of that error. */
static void assert_errors(const char *body, float first, float second) {
    static const float inputs[] = {0x1.0008p0F, 0x1.0008p0F, 0x1.001p0F, 0};
    const struct outcome *o =
        run(.threads = 1, .input = inputs, .input_bytes = sizeof inputs,
            .body =
                text("ld.v4.f32 {%%f1, %%f2, %%f3, %%f9}, [%%data]; setp.eq.f32 %%p0, %%f9, 1.0;"
                     "%s st.v2.f32 [%%data], {%%f8, %%f9};",
                     body));
    if (o->data.f32[0] * 0x1p26F != first || o->data.f32[1] * 0x1p26F != second)
        fail_msg("%s gives %a and %a", body, (double)o->data.f32[0], (double)o->data.f32[1]);
}

#define PRODUCT "mul.f32 %f4, %f1, %f2;"
#define TWO_PRODUCTS PRODUCT "mul.f32 %f5, %f1, %f1;"
#define LESS_S "sub.f32 %f8, %f4, %f3;"

TEST(a_product_fuses_with_all_its_sums_or_with_none) {
    assert_errors(PRODUCT LESS_S "sub.f32 %f9, %f3, %f4;", 1, -1);
    assert_errors(PRODUCT LESS_S "neg.f32 %f5, %f4; add.f32 %f9, %f5, %f3;", 1, -1);
    assert_errors(PRODUCT LESS_S "sub.rn.f32 %f9, %f3, %f4;", 0, 0);
    assert_errors(PRODUCT LESS_S "st.f32 [%data+16], %f4;", 0, 0);
}

TEST(a_sum_takes_the_product_with_fewer_readers_or_else_the_first) {
    assert_errors(TWO_PRODUCTS "sub.f32 %f8, %f4, %f5;", 1, 0);
    assert_errors(TWO_PRODUCTS "sub.f32 %f8, %f5, %f4; sub.f32 %f9, %f4, %f5;", 1, -1);
    assert_errors(TWO_PRODUCTS LESS_S "sub.f32 %f9, %f4, %f5;", 0, -1);
}

TEST(a_product_fuses_only_within_its_basic_block) {
    assert_errors(PRODUCT "bar.sync 0;" LESS_S, 1, 0);
    assert_errors(PRODUCT LESS_S "@!%p0 sub.f32 %f9, %f3, %f4;", 1, -1);
    assert_errors(PRODUCT "@%p0 ret;" LESS_S, 0, 0);
    assert_errors(PRODUCT "@%p0 st.f32 [%data+16], %f3;" LESS_S, 0, 0);
    assert_errors(PRODUCT LESS_S "@%p0 bra past; sub.f32 %f9, %f3, %f4; past:", 0, 0);
}

TEST(fusing_does_not_depend_on_the_names_of_registers) {
    assert_errors("mul.f32 %f1, %f1, %f2; sub.f32 %f8, %f1, %f3;", 1, 0);
    assert_errors(PRODUCT "add.f32 %f1, %f1, %f1;" LESS_S "st.f32 [%data+16], %f1;", 1, 0);
    assert_errors(PRODUCT "neg.f32 %f4, %f4; add.f32 %f8, %f4, %f3;", -1, 0);
    assert_errors(PRODUCT LESS_S PRODUCT "sub.f32 %f9, %f3, %f4;", 1, -1);
}

TEST(halves_fuse_too) {
    /* The square of 1 + 2^-6 is 1 + 2^-5 and an error of 2^-12. */
    const char *form =
        "mov.b32 %%r2, 0x3c103c10; ld.u32 %%r3, [%%data+8]; or.b32 %%r2, %%r2, %%r3;"
        "mov.b32 %%r4, 0x3c203c20; mul%s.f16x2 %%r5, %%r2, %%r2; sub.f16x2 %%r1, %s;";
    assert_int_equal(result_of(text(form, "", "%r5, %r4")), 0x0c000c00);
    assert_int_equal(result_of(text(form, "", "%r4, %r5")), 0x8c008c00);
    assert_int_equal(result_of(text(form, ".rn", "%r5, %r4")), 0);
}

TEST(a_fast_division_ends_in_a_product_that_fuses) {
    assert_lowers_to(
        3, f32(4.5),
        "add.f32 %f1, %f10, 1.0; div.approx.ftz.f32 %f0, %f10, %f1; add.ftz.f32 %r1, %f0, 3.75;");
}

TEST(debug_code_fuses_nothing) {
    static const float inputs[] = {0x1.0008p0F, 0x1.001p0F};
    const struct outcome *o =
        run(.module = ".target debug", .threads = 1, .input = inputs, .input_bytes = sizeof inputs,
            .body = "ld.v2.f32 {%f1, %f3}, [%data]; mul.f32 %f4, %f1, %f1;" LESS_S
                    "st.f32 [%data], %f8;");
    assert_int_equal(o->data.u32[0], 0);
}

int test_contraction(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_product_fuses_with_all_its_sums_or_with_none),
        RUN(a_sum_takes_the_product_with_fewer_readers_or_else_the_first),
        RUN(a_product_fuses_only_within_its_basic_block),
        RUN(fusing_does_not_depend_on_the_names_of_registers),
        RUN(halves_fuse_too),
        RUN(a_fast_division_ends_in_a_product_that_fuses),
        RUN(debug_code_fuses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
