/* What code for sm_90 issues beyond the same code for an older target. */
#include "harness.h"

/* The stack pointer, the descriptor for global memory, and the load of %data. */
enum { LEAST = 3 };

static int64_t extra_for(const char *body) {
    body = text("mov.u32 %%r0, %%tid.x; %s st.global.u32 [%%data], %%r0;", body);
    uint64_t older = counter(run(.body = body), "warp_instructions");
    return (int64_t)(counter(run(.target = 90, .body = body), "warp_instructions") - older);
}

TEST(a_kernel_sets_up_only_the_memories_that_it_uses) {
    assert_int_equal(extra_for(""), LEAST);
    assert_int_equal(extra_for("st.shared.u32 [tile], %r0;"), LEAST + 3);
    assert_int_equal(extra_for(AS_WRITTEN), 0);
    assert_int_equal(extra_for(".pragma \"gpux generic\";"), 0);
}

#define LOOP(count, body)                             \
    "mov.u32 %r9, 0; top: .pragma \"nounroll\";" body \
    "add.u32 %r9, %r9, 1; setp.lt.u32 %p9, %r9, " count "; @%p9 bra top;"

TEST(a_constant_is_loaded_once_and_before_a_loop) {
    assert_int_equal(extra_for("add.u32 %r0, %r0, %ntid.x; mul.lo.u32 %r0, %r0, %ntid.x;"),
                     LEAST + 1);
    assert_int_equal(extra_for(LOOP("9", "add.u32 %r0, %r0, %ntid.x;")), LEAST + 1);
}

TEST(a_literal_that_fits_no_instruction_takes_moves) {
    assert_int_equal(extra_for("add.f64 %fd0, %fd0, 1.5;"), LEAST);
    assert_int_equal(extra_for("add.f64 %fd0, %fd0, 1.1;"), LEAST + 2);
    assert_int_equal(extra_for("fma.rn.f32 %r0, %r0, 3.0, 5.0;"), LEAST + 1);
    assert_int_equal(extra_for("st.global.v2.u32 [%data], {0, 7};"), LEAST + 1);
}

TEST(a_barrier_opens_once_and_each_split_closes_it) {
    const char *branch = "setp.lt.u32 %%p0, %s, 5; @%%p0 bra past; nanosleep.u32 0; past:";
    assert_int_equal(extra_for(text(branch, "%r0")), LEAST + 1 + 2);
    assert_int_equal(extra_for(text(branch, "%ctaid.x")), LEAST);
    /* Lanes leave this loop after 1, 2, 3 or 4 iterations. */
    assert_int_equal(extra_for("and.b32 %r1, %r0, 3; add.u32 %r2, %r1, 1;" LOOP("%r2", "")),
                     LEAST + 1 + 4);
}

TEST(subnormals_and_bytes_take_instructions) {
    assert_int_equal(extra_for("ex2.approx.ftz.f32 %r0, %r0;"), LEAST);
    assert_int_equal(extra_for("ex2.approx.f32 %r0, %r0;"), LEAST + 3);
    assert_int_equal(
        extra_for("ld.global.v4.u8 {%r1, %r2, %r3, %r4}, [%data]; add.u32 %r0, %r1, %r3;"),
        LEAST + 2);
}

TEST(a_maximum_takes_a_third_term) {
    assert_int_equal(extra_for("max.s32 %r1, %r0, 3; max.s32 %r0, %r1, %laneid;"), LEAST - 1);
    assert_int_equal(extra_for("add.s32 %r1, %r0, 3; min.u32 %r0, %r1, %laneid;"), LEAST - 1);
}

int test_overheads(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_kernel_sets_up_only_the_memories_that_it_uses),
        RUN(a_constant_is_loaded_once_and_before_a_loop),
        RUN(a_literal_that_fits_no_instruction_takes_moves),
        RUN(a_barrier_opens_once_and_each_split_closes_it),
        RUN(subnormals_and_bytes_take_instructions),
        RUN(a_maximum_takes_a_third_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
