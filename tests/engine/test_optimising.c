/* Unrolling, predication, wide shared loads and scheduling: that they happen, and change no value.
 */
#include "harness.h"

#include <string.h>

static uint64_t instructions_of(const char *body) {
    return counter(run(.body = body), "warp_instructions");
}

enum { LANES = 64, MOST_ITERATIONS = 24 };

struct form {
    const char *relation;
    bool is_signed, is_wide, tests_first, is_swapped;
    int step;
};

static bool goes_on(const struct form *form, uint64_t counter, uint64_t limit) {
    unsigned spare = form->is_wide ? 0 : 32;
    uint64_t sign = (uint64_t)form->is_signed << 63;
    uint64_t a = counter << spare ^ sign, b = limit << spare ^ sign;
    if (a == b)
        return form->relation[1] == 'e' && form->relation[0] != 'n';
    return form->relation[0] == 'n' || (a < b) == (form->relation[0] == 'l');
}

/* 0 if there are too many. */
static uint64_t iterations_of(const struct form *form, uint64_t counter, uint64_t limit) {
    for (uint64_t iterations = 1; iterations <= MOST_ITERATIONS; iterations++) {
        uint64_t before = counter;
        counter += (uint64_t)form->step;
        if (!goes_on(form, form->tests_first ? before : counter, limit))
            return iterations;
    }
    return 0;
}

static const char *loop_of(const struct form *form, const char *limit) {
    static const char *const opposites[][2] = {
        {"lt", "ge"}, {"le", "gt"}, {"gt", "le"}, {"ge", "lt"}, {"ne", "eq"}};
    const char *relation = form->relation, *i = form->is_wide ? "%rd1" : "%r1";
    const char *type = text("%c%d", form->is_signed ? 's' : 'u', form->is_wide ? 64 : 32);
    for (size_t n = 0; form->is_swapped && relation == form->relation; n++)
        relation = strcmp(opposites[n][0], relation) == 0 ? opposites[n][1] : relation;
    const char *step = text("add.%s %s, %s, %d;", type, i, i, form->step);
    const char *test = text("setp.%s.%s %%p0, %s, %s;", relation, type, i, limit);
    return text("%s ld.%s %s, [%%rd0]; ld.%s %s, [%%rd0+8]; mov.u32 %%r3, 0;"
                "top: mad.lo.u32 %%r3, %%r3, 1, 1; %s %s @%s%%p0 bra top; st.u32 [%%rd0], %%r3;",
                OWN_16_BYTES, type, i, type, form->is_wide ? "%rd2" : "%r2",
                form->tests_first ? test : step, form->tests_first ? step : test,
                form->is_swapped ? "!" : "");
}

/* Counters start on either side of the limit, a few steps away. */
static void try_loop(const struct form *form, uint64_t limit, bool is_literal, uint64_t *seed) {
    uint64_t input[LANES][2];
    for (size_t lane = 0; lane < LANES; lane++) {
        input[lane][1] = limit;
        for (unsigned tries = 0; !tries || !iterations_of(form, input[lane][0], limit); tries++) {
            if (tries == 1000)
                return; /* such a loop never ends */
            input[lane][0] = limit + next_random(seed) % 81 - 40;
        }
    }
    const char *named = is_literal      ? text("%llu", (unsigned long long)limit)
                        : form->is_wide ? "%rd2"
                                        : "%r2";
    const struct outcome *o =
        run(.body = loop_of(form, named), .threads = LANES, .input = input,
            .input_bytes = sizeof input, .config = {.untimed = true, .max_cycles = 10000});
    for (size_t lane = 0; lane < LANES; lane++)
        assert_int_equal(o->data.u32[4 * lane], iterations_of(form, input[lane][0], limit));
}

TEST(an_unrolled_loop_runs_the_same_iterations_also_at_the_ends_of_its_type) {
    static const char *const relations[] = {"lt", "le", "gt", "ge", "ne"};
    static const int steps[] = {1, 3, -1, -3};
    uint64_t seed = 1;
    for (unsigned n = 0; n < 5 * 4 * 16; n++) {
        struct form form = {relations[n / 16 % 5], n & 1, n & 2, n & 4, n & 8, steps[n / 80]};
        uint64_t edge = form.is_signed ? (uint64_t)1 << (form.is_wide ? 63 : 31) : 0;
        const uint64_t limits[] = {100, edge, edge + 2, edge - 1, edge - 3};
        for (size_t i = 0; i < 5; i++)
            try_loop(&form, limits[i], next_random(&seed) >> 40 & 1, &seed);
    }
}

#define SUM_OF(iterations, pragma)                                                  \
    "mov.u64 %rd1, %data; mov.u32 %r1, 0; top:" pragma "ld.global.f32 %f1, [%rd1];" \
    "add.f32 %f0, %f0, %f1; add.u64 %rd1, %rd1, 128; add.u32 %r1, %r1, 1;"          \
    "setp.lt.u32 %p0, %r1, " #iterations "; @%p0 bra top; st.f32 [%data], %f0;"
#define ROLLED ".pragma \"nounroll\";"

TEST(four_iterations_share_their_counting_unless_a_pragma_says_no) {
    /* An iteration is a load and an add; counting is a 64-bit add of two, an add, a test and a
     * branch. */
    assert_int_equal(instructions_of(SUM_OF(80, "")) - instructions_of(SUM_OF(40, "")),
                     10 * (4 * 2 + 5));
    assert_int_equal(instructions_of(SUM_OF(80, ROLLED)) - instructions_of(SUM_OF(40, ROLLED)),
                     40 * (2 + 5));
}

TEST(the_loads_of_four_iterations_are_in_flight_together) {
    const char *arch = "dram.latency=10000";
    assert_int_equal(counter(run(.arch = arch, .body = SUM_OF(16, "")), "cycles") / 10000, 4);
    assert_int_equal(counter(run(.arch = arch, .body = SUM_OF(16, ROLLED)), "cycles") / 10000, 16);
}

static const char *choice(unsigned length) {
    return text("mov.u32 %%r0, %%tid.x; setp.ge.u32 %%p0, %%r0, 5; @%%p0 bra past; %s"
                "past: st.u32 [%%data], %%r0;",
                repeat(length, "xor.b32 %r0, %r0, 1;"));
}

TEST(up_to_seven_instructions_are_predicated_and_count_only_their_lanes) {
    /* Around the body are the move, the test, the store and the exit. */
    const struct outcome *o = run(.body = choice(7));
    assert_int_equal(counter(o, "warp_instructions"), 4 + 7);
    assert_int_equal(counter(o, "thread_instructions"), 4 * 32 + 7 * 5);
    assert_int_equal(counter(o, "states.branch_resolving"), 0);
    o = run(.body = choice(8));
    assert_int_equal(counter(o, "warp_instructions"), 5 + 8);
    assert_int_equal(counter(o, "thread_instructions"), 5 * 32 + 8 * 5);
}

TEST(a_predicated_load_does_not_happen_in_the_other_lanes) {
    const struct outcome *o =
        run(.body =
                OWN_4_BYTES "setp.lt.u32 %p0, %r0, 3; selp.u64 %rd1, %data, 0, %p0; @%p0 bra near;"
                            "mov.u32 %r1, 9; bra both; near: ld.u32 %r1, [%rd1+1024];"
                            "both: st.u32 [%rd0], %r1;");
    assert_int_equal(counter(o, "states.branch_resolving"), 0);
    for (size_t i = 0; i < 32; i++)
        assert_int_equal(o->data.u32[i], i < 3 ? 0 : 9);
}

TEST(shared_words_load_together_as_far_as_their_address_is_known_to_be_aligned) {
    static const unsigned strides[] = {16, 8, 12}, loads[] = {1, 2, 4};
    for (size_t i = 0; i < 3; i++) {
        const struct outcome *o =
            run(.body = text("%s shl.b32 %%r9, %%r0, 2; st.shared.u32 [tile], 0; st.shared.u32 "
                             "[%%r9], %%r0; bar.sync 0;"
                             "and.b32 %%r7, %%r0, 3; mul.lo.u32 %%r8, %%r7, %u;"
                             "ld.shared.u32 %%r2, [%%r8+4]; ld.shared.u32 %%r1, [%%r8];"
                             "ld.shared.u32 %%r4, [%%r8+12]; ld.shared.u32 %%r3, [%%r8+8];"
                             "st.v4.u32 [%%rd0], {%%r1, %%r2, %%r3, %%r4};",
                             OWN_16_BYTES, strides[i]));
        assert_int_equal(counter(o, "shared.requests"), 2 + loads[i]);
        for (size_t word = 0; word < 128; word++)
            assert_int_equal(o->data.u32[word], word / 4 % 4 * strides[i] / 4 + word % 4);
    }
}

TEST(independent_chains_are_interleaved_unless_the_kernel_is_as_written) {
    const char *arch = "sm.units.fp32.latency=100";
    const char *chains = text("%s %s", repeat(10, "fma.rn.f32 %f0, %f0, %f0, %f0;"),
                              repeat(10, "fma.rn.f32 %f1, %f1, %f1, %f1;"));
    uint64_t interleaved = counter(run(.arch = arch, .body = chains), "states.wait");
    uint64_t in_turn =
        counter(run(.arch = arch, .body = text(AS_WRITTEN "%s", chains)), "states.wait");
    assert_in_range(interleaved, 9 * 96, 9 * 100);
    assert_in_range(in_turn, 18 * 96, 18 * 100);
}

TEST(loads_move_up_only_as_far_as_32_registers_allow) {
    const char *body = "mov.f32 %f0, 0.0;";
    for (unsigned i = 1; i < 60; i++)
        body = text("%s ld.global.f32 %%f%u, [%%data+%u]; add.f32 %%f0, %%f0, %%f%u;", body, i,
                    128 * i, i);
    const struct outcome *o =
        run(.arch = "dram.latency=10000", .body = text("%s st.f32 [%%data], %%f0;", body));
    assert_in_range(o->kernel.registers, 31, 32);
    assert_int_equal(counter(o, "cycles") / 10000, 3); /* 59 loads, under 29 at a time */
}

int test_optimising(void) {
    const struct CMUnitTest tests[] = {
        RUN(an_unrolled_loop_runs_the_same_iterations_also_at_the_ends_of_its_type),
        RUN(four_iterations_share_their_counting_unless_a_pragma_says_no),
        RUN(the_loads_of_four_iterations_are_in_flight_together),
        RUN(up_to_seven_instructions_are_predicated_and_count_only_their_lanes),
        RUN(a_predicated_load_does_not_happen_in_the_other_lanes),
        RUN(shared_words_load_together_as_far_as_their_address_is_known_to_be_aligned),
        RUN(independent_chains_are_interleaved_unless_the_kernel_is_as_written),
        RUN(loads_move_up_only_as_far_as_32_registers_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
