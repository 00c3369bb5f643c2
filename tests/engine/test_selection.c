/* Pairs of instructions that become one, and work that is done once in place of many times. */
#include "lowering.h"

#include <string.h>

TEST(three_terms_are_one_add) {
    assert_lowers_to(1, 15, "add.u32 %r2, %r10, %r11; add.u32 %r1, %r2, 7;");
    assert_lowers_to(1, 9, "sub.u32 %r2, %r10, %r11; sub.u32 %r1, 7, %r2;");
    assert_lowers_to(1, 1, "add.u32 %r2, %r10, %r11; sub.u32 %r1, %r2, 7;");
    assert_lowers_to(1, 2, "neg.s32 %r2, %r10; add.u32 %r1, %r2, %r11;");
}

TEST(shifts_and_products_join_sums_and_differences) {
    assert_lowers_to(1, 5, "shr.u32 %r2, %r11, 1; add.u32 %r1, %r2, %r10;");
    assert_lowers_to(2, 0, "neg.s32 %r3, %r11; shr.s32 %r2, %r3, 1; add.u32 %r1, %r2, %r10;");
    assert_lowers_to(1, 12, "mul.lo.u32 %r2, %r10, %r11; sub.u32 %r1, %r2, %r10;");
    assert_lowers_to(1, (uint32_t)-7, "shl.b32 %r2, %r10, 2; sub.u32 %r1, %r11, %r2;");
    assert_lowers_to(1, 0x60000000,
                     "shl.b32 %r2, %r10, 29; shr.u32 %r3, %r10, 3; or.b32 %r1, %r2, %r3;");
}

TEST(any_logic_on_three_words_is_one_instruction) {
    /* SHA-256's choice and majority, of 3, 5 and 6. */
    assert_lowers_to(1, 5,
                     "not.b32 %r2, %r10; and.b32 %r3, %r2, 6; and.b32 %r4, %r10, %r11;"
                     "xor.b32 %r1, %r3, %r4;");
    assert_lowers_to(1, 7,
                     "xor.b32 %r2, %r11, 6; and.b32 %r3, %r2, %r10; and.b32 %r4, %r11, 6;"
                     "xor.b32 %r1, %r3, %r4;");
    /* There is room for only one constant. */
    assert_lowers_to(2, 10, "and.b32 %r2, %r10, 6; or.b32 %r1, %r2, 8;");
}

TEST(a_comparison_takes_a_mask_and_another_predicate) {
    assert_lowers_to(2, 2,
                     "and.b32 %r2, %r10, 4; setp.ne.u32 %p0, %r2, 0; selp.u32 %r1, 1, 2, %p0;");
    assert_lowers_to(3, 1,
                     "setp.lt.u32 %p0, %r11, 5; setp.eq.u32 %p1, %r10, 4;"
                     "or.pred %p2, !%p0, %p1; selp.u32 %r1, 1, 2, %p2;");
}

TEST(a_chain_that_repeats_its_operand_stays_a_chain) {
    static const char *const ops[] = {"add.u32", "sub.u32", "xor.b32", "and.b32", "max.u32"};
    for (size_t i = 0; i < 2 * COUNT(ops); i++) {
        const char *op = ops[i / 2], *other = i % 2 ? "%r11" : "9";
        const char *body = text("ld.v2.u32 {%%r10, %%r11}, [%%data]; %s %%r2, %%r10, %s;"
                                "%s %%r3, %%r2, %s; st.u32 [%%data], %%r3;",
                                op, other, op, other);
        assert_int_equal(
            counter(run(.target = 90, .body = body), "warp_instructions") -
                counter(run(.target = 90, .body = "ld.u32 %r3, [%data]; st.u32 [%data], %r3;"),
                        "warp_instructions"),
            2);
    }
}

#define PAIR "ld.u64 %rd1, [%data+8];" /* 0, and one more instruction */

TEST(a_pair_of_words_takes_only_the_instructions_that_its_upper_half_needs) {
    /* LEA and LEA.HI.X, and then the load. */
    assert_lowers_to(1 + 2 + 1, 3,
                     PAIR "shl.b64 %rd2, %rd1, 2; add.u64 %rd3, %data, %rd2;"
                          "ld.u32 %r1, [%rd3+16];");
    /* IMAD.WIDE.U32 and IMAD. */
    assert_lowers_to(1 + 2 + 1, 3,
                     PAIR "cvt.u64.u32 %rd4, %r10; mul.lo.u64 %rd2, %rd1, %rd4;"
                          "add.u64 %rd3, %data, %rd2; ld.u32 %r1, [%rd3+16];");
    /* IMAD.WIDE alone. */
    assert_lowers_to(2, 5,
                     "cvt.s64.s32 %rd1, %r10; mul.lo.s64 %rd2, %rd1, -12;"
                     "add.u64 %rd3, %data, %rd2; ld.u32 %r1, [%rd3+56];");
    /* A division by 3: IMAD.WIDE.U32 and SHF. */
    assert_lowers_to(2, 1,
                     "mul.wide.u32 %rd1, %r11, 0xaaaaaaab; shr.u64 %rd2, %rd1, 33;"
                     "cvt.u32.u64 %r1, %rd2;");
    assert_lowers_to(0, 5, "mov.b64 %rd1, {%r10, %r11}; mov.b64 {%r2, %r1}, %rd1;");
}

TEST(saturation_and_the_choice_of_a_half_are_modifiers) {
    assert_lowers_to(1, f32(1), "add.f32 %f0, %f10, %f11; cvt.sat.f32.f32 %r1, %f0;");
    /* The upper half of 3.0 is 0x4040. */
    assert_lowers_to(1, f32(2.125), "mov.b32 {%h0, %h1}, %f10; cvt.f32.f16 %r1, %h1;");
}

TEST(constant_memory_at_a_known_address_is_an_operand) {
    assert_lowers_to(1, 1,
                     ".const .align 2 .s16 c[2] = {7, -2}; ld.const.s16 %r2, [c+2];"
                     "add.u32 %r1, %r2, %r10;");
    assert_int_equal(
        attempt(.body = ".const .u32 c = 1; ld.const.u32 %r0, [c+400]; st.u32 [%data], %r0;")
            ->error.status,
        GPUX_FAULT);
}

TEST(divisions_by_one_value_share_its_reciprocal) {
    /* 10 for that, 8 for a quotient, 7 for a remainder, and their sum. */
    assert_lowers_to(10 + 8 + 7 + 1, 35,
                     "div.u32 %r2, 100, %r10; rem.u32 %r3, %r11, %r10;"
                     "add.u32 %r1, %r2, %r3;");
}

static uint64_t per_iteration(const char *body) {
    const char *loop =
        "ld.v2.u32 {%%r10, %%r11}, [%%data]; mov.u32 %%r1, 0; mov.u32 %%r9, 0;"
        "top: .pragma \"nounroll\"; %s add.u32 %%r9, %%r9, 1;"
        "setp.ge.u32 %%p9, %%r9, %d; @%%p9 bra out; bra top; out: st.u32 [%%data], %%r1;";
    uint64_t fewer = counter(run(.body = text(loop, body, 5)), "warp_instructions");
    return counter(run(.body = text(loop, body, 6)), "warp_instructions") - fewer;
}

#define INVARIANT "mul.lo.u32 %r2, %r10, %r11; shr.u32 %r3, %r2, 3; st.u32 [%data+8], %r3;"

TEST(a_loop_keeps_only_what_varies_and_one_branch) {
    enum { COUNTING = 3 };
    assert_int_equal(per_iteration(INVARIANT), 1 + COUNTING);
    assert_int_equal(per_iteration(INVARIANT "add.u32 %r10, %r10, 1;"), 4 + COUNTING);
    /* What a branch may skip stays, and so does floating-point or unused work. */
    assert_int_equal(
        per_iteration("setp.eq.u32 %p0, %r9, 99; @%p0 bra past;" INVARIANT "bar.sync 0; past:"),
        6 + COUNTING);
    assert_int_equal(per_iteration("mul.f32 %r2, %r10, %r11; st.u32 [%data+8], %r2;"),
                     2 + COUNTING);
    assert_int_equal(per_iteration("mul.lo.u32 %r2, %r10, %r11;"), 1 + COUNTING);
    assert_int_equal(per_iteration(AS_WRITTEN INVARIANT), 3 + COUNTING + 1);
}

TEST(shared_stores_and_wide_elements_join_into_16_bytes) {
    const struct outcome *o =
        run(.body = OWN_16_BYTES "mov.u32 %r8, tile; mad.lo.u32 %r9, %r0, 16, %r8; "
                                 "st.shared.v2.u32 [%r9+8], {%r0, 7}; add.u32 %r1, %r0, 1;"
                                 "st.shared.v2.u32 [%r9], {%r1, %r9}; ld.shared.u64 %rd1, [%r9]; "
                                 "ld.shared.u64 %rd2, [%r9+8];"
                                 "st.v2.u64 [%rd0], {%rd1, %rd2};");
    assert_int_equal(counter(o, "shared.requests"), 2);
    for (uint32_t i = 0; i < 32; i++)
        assert_memory_equal(&o->data.u32[(size_t)4 * i], ((uint32_t[]){i + 1, 16 * i, i, 7}), 16);
}

/* Of words, pairs and predicates: the number of the newest register. */
struct newest {
    unsigned of[3];
};

/* Capitals are results. r, d and p are the newest values, so that many are read once; w, l and q
 * are recent ones or literals. */
static const char *operand_for(char letter, struct newest before, struct newest *after,
                               uint64_t draw) {
    static const char *const letters = "RDPrdpwlq", *const files[] = {"r", "rd", "p"};
    static const char *const literals[] = {"0", "12", "-3"};
    size_t place = (size_t)(strchr(letters, letter) - letters), file = place % 3;
    if (place < 3)
        return text("%%%s%u", files[file], ++after->of[file]);
    if (place >= 6 && letter != 'q' && draw % 8 >= 5)
        return literals[draw % 8 - 5];
    return text("%%%s%u", files[file], before.of[file] - (place < 6 ? 0 : (unsigned)draw % 4));
}

static const char *random_instruction(uint64_t *seed, struct newest *newest) {
    static const char *const forms[][2] = {{"add.u32 %s, %s, %s;", "Rrw"},
                                           {"sub.u32 %s, %s, %s;", "Rrw"},
                                           {"sub.u32 %s, %s, %s;", "Rwr"},
                                           {"neg.s32 %s, %s;", "Rr"},
                                           {"and.b32 %s, %s, %s;", "Rrw"},
                                           {"or.b32 %s, %s, %s;", "Rrw"},
                                           {"xor.b32 %s, %s, %s;", "Rwr"},
                                           {"not.b32 %s, %s;", "Rr"},
                                           {"lop3.b32 %s, %s, %s, %s, 0xe4;", "Rrww"},
                                           {"shl.b32 %s, %s, 12;", "Rw"},
                                           {"shr.u32 %s, %s, 20;", "Rr"},
                                           {"shr.s32 %s, %s, 31;", "Rr"},
                                           {"mul.lo.u32 %s, %s, %s;", "Rrw"},
                                           {"max.s32 %s, %s, %s;", "Rrw"},
                                           {"min.u32 %s, %s, %s;", "Rwr"},
                                           {"cvt.u32.u64 %s, %s;", "Rd"},
                                           {"cvt.s64.s32 %s, %s;", "Dr"},
                                           {"cvt.u64.u32 %s, %s;", "Dr"},
                                           {"mov.b64 %s, {%s, %s};", "Dwr"},
                                           {"mov.b64 {_, %s}, %s;", "Rd"},
                                           {"add.u64 %s, %s, %s;", "Ddl"},
                                           {"mul.lo.u64 %s, %s, %s;", "Ddl"},
                                           {"mad.lo.u64 %s, %s, %s, %s;", "Ddll"},
                                           {"shl.b64 %s, %s, 5;", "Dd"},
                                           {"shr.u64 %s, %s, 33;", "Dd"},
                                           {"setp.eq.u32 %s, %s, 0;", "Pr"},
                                           {"setp.lt.s32 %s, %s, %s;", "Prw"},
                                           {"xor.pred %s, !%s, %s;", "Ppq"},
                                           {"and.pred %s, %s, %s;", "Pqp"},
                                           {"selp.b32 %s, %s, %s, %s;", "Rwrp"}};
    const char *const *form = forms[(next_random(seed) >> 32) % COUNT(forms)];
    const char *operands[4] = {0};
    struct newest before = *newest;
    for (size_t i = 0; form[1][i]; i++)
        operands[i] = operand_for(form[1][i], before, newest, next_random(seed) >> 32);
    return text(form[0], operands[0], operands[1], operands[2], operands[3]);
}

TEST(random_arithmetic_gives_what_it_does_as_written) {
    enum { LANES = 32, WORDS = 8, BODIES = 1000, LENGTH = 10 };
    uint32_t input[LANES * WORDS], expected[LANES * WORDS];
    uint64_t seed = 1;
    for (unsigned n = 0; n < BODIES; n++) {
        struct newest newest = {{4, 4, 4}};
        const char *body = OWN_PLACE(
            32) "ld.v4.u32 {%r1, %r2, %r3, %r4}, [%rd0]; ld.v2.u64 {%rd1, %rd2}, [%rd0+16];"
                "cvt.s64.s32 %rd3, %r1; cvt.u64.u32 %rd4, %r2; setp.lt.s32 %p1, %r1, 0; "
                "setp.lt.s32 %p2, %r2, 0;"
                "setp.lt.s32 %p3, %r3, 0; setp.lt.s32 %p4, %r4, 0;";
        for (unsigned i = 0; i < LENGTH; i++)
            body = text("%s %s", body, random_instruction(&seed, &newest));
        body =
            text("%s st.u32 [%%rd0], %%r%u; st.u64 [%%rd0+8], %%rd%u; @%%p%u st.u32 [%%rd0+4], 1;",
                 body, newest.of[0], newest.of[1], newest.of[2]);
        for (size_t i = 0; i < COUNT(input); i++)
            input[i] = (uint32_t)((int64_t)next_random(&seed) >> (32 + i % 3 * 15));
        struct trial trial = {.target = 90,
                              .body = text(AS_WRITTEN "%s", body),
                              .input = input,
                              .input_bytes = sizeof input,
                              .config = {.untimed = true}};
        memcpy(expected, run_trial(trial)->data.u32, sizeof expected);
        trial.body = body;
        if (memcmp(expected, run_trial(trial)->data.u32, sizeof expected) != 0)
            fail_msg("%s", body);
    }
}

int test_selection(void) {
    const struct CMUnitTest tests[] = {
        RUN(three_terms_are_one_add),
        RUN(shifts_and_products_join_sums_and_differences),
        RUN(any_logic_on_three_words_is_one_instruction),
        RUN(a_comparison_takes_a_mask_and_another_predicate),
        RUN(a_chain_that_repeats_its_operand_stays_a_chain),
        RUN(a_pair_of_words_takes_only_the_instructions_that_its_upper_half_needs),
        RUN(saturation_and_the_choice_of_a_half_are_modifiers),
        RUN(constant_memory_at_a_known_address_is_an_operand),
        RUN(divisions_by_one_value_share_its_reciprocal),
        RUN(a_loop_keeps_only_what_varies_and_one_branch),
        RUN(shared_stores_and_wide_elements_join_into_16_bytes),
        RUN(random_arithmetic_gives_what_it_does_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
