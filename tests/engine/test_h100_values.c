/* Results that the PTX manual leaves open, against what an H100 gave. */
#include "machines.h"

#include <stdlib.h>

#define TENSOR_TYPES \
    "sm.units.tensor.flops.bf16=128 sm.units.tensor.flops.tf32=64 sm.units.tensor.flops.int8=256"

static const char *register_for(size_t digits, unsigned number) {
    return text("%%%s%u", digits == 16 ? "rd" : digits == 8 ? "r" : "h", number);
}

/* Sources and result are in hexadecimal, with as many digits as their registers have. */
static void check_bits(const char *code, const char *sources, const char *result) {
    const char *moves = "", *target = register_for(strlen(result), 1), *list = target;
    for (unsigned number = 2; *sources; number++) {
        size_t digits = strcspn(sources, " ");
        moves = text("%s mov.b%zu %s, 0x%.*s;", moves, 4 * digits, register_for(digits, number),
                     (int)digits, sources);
        list = text("%s, %s", list, register_for(digits, number));
        sources += digits + (sources[digits] == ' ');
    }
    const char *body =
        text("%s %s; st.b%zu [%%data], %s;", moves,
             strchr(code, ' ') ? code : text("%s %s", code, list), 4 * strlen(result), target);
    for (unsigned portable = 0; portable < 2; portable++) {
        uint64_t got = run(.body = body, .threads = 1, .config.portable = portable)->data.u64[0];
        if (got != strtoull(result, NULL, 16))
            fail_msg("%s left %" PRIx64 ", not %s", body, got, result);
    }
}

TEST(flushing_and_nans_are_the_cards) {
    static const char *const rows[][3] = {
#include "../data/h100_floats.inc"
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        check_bits(rows[i][0], rows[i][1], rows[i][2]);
}

TEST(approximations_are_the_cards) {
    static const char *const rows[][3] = {
#include "../data/h100_approximate.inc"
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        check_bits(rows[i][0], rows[i][1], rows[i][2]);
}

/* By the rule that the rows show: rounded to 24 bits, these reach 2^-126 or fall just short. */
TEST(a_result_is_flushed_unless_it_rounds_up_to_a_normal_number) {
    check_bits("mul.rn.ftz.f32", "3f7ffffe 00800001", "00800000");
    check_bits("mul.rn.ftz.f16", "3bfe 0401", "0400");
    check_bits("fma.rn.ftz.f32", "7f000000 00000000 80800000", "80800000");
    check_bits("rcp.rp.ftz.f32", "7e800001", "00000000");
    check_bits("rcp.rp.ftz.f32", "7e800000", "00800000");
    check_bits("cvt.rn.ftz.f32.f64", "380fffffe0000000", "00000000");
    check_bits("cvt.rp.ftz.f32.f64", "380fffffe0000001", "00800000");
    check_bits("mul.rn.f32", "3f7fffff 00800000", "00800000");
}

TEST(nans_outlast_folding_and_atomics) {
    const char *nan = "fff0000000000002", *quiet = "fff8000000000002";
    const char *add = "mov.u64 %%rd9, %s; st.%s.b64 [%%rd9+8], %%rd2;"
                      "red.%s.add.f64 [%%rd9+8], 1.0; ld.volatile.%s.b64 %%rd1, [%%rd9+8]";
    check_bits("neg.f64 %rd2, %rd2; add.f64 %rd1, %rd2, 1.0", nan, quiet);
    check_bits("mul.f64 %rd2, %rd2, 3.0; sub.f64 %rd1, 1.0, %rd2", nan, quiet);
    check_bits("neg.f64 %rd2, %rd2; add.f64 %rd1, %rd2, 1.0", "7ff0000000000000",
               "fff0000000000000");
    check_bits("mul.f64 %rd1, %rd2, 1.0", nan, nan);
    check_bits("mul.f32 %r1, %r2, 1.0", "ff800002", "ff800002");
    check_bits("min.f64", "7ff8000000000001 fff0000000000002", quiet);
    check_bits(text(add, "%data", "global", "global", "global"), nan, nan);
    check_bits(text(add, "tile", "shared", "shared", "shared"), nan, quiet);
}

struct dot {
    const char *form, *a, *b;
    uint32_t c, d;
};

static const char *registers(unsigned first, unsigned count) {
    const char *list = text("%%r%u", first);
    for (unsigned i = 1; i < count; i++)
        list = text("%s, %%r%u", list, first + i);
    return text("{%s}", list);
}

/* The n-th is in rows n and n + 8 of A and in column n of B. A lane has A, B and C in 4 words each.
 */
static void check_dots(const struct dot *dots, unsigned count) {
    uint32_t lanes[64][3][4] = {{{0}}};
    unsigned depth = (unsigned)(strlen(dots->a) + 1) / 36;
    bool has_halves = strstr(dots->form, "col.f16");
    for (unsigned lane = 0; lane < 64; lane++) {
        const struct dot *dot = &dots[lane % 32 / 4 % count];
        for (size_t step = 0; step < depth; step++) {
            size_t at = 9 * (4 * step + lane % 4);
            lanes[lane][0][2 * step] = lanes[lane][0][2 * step + 1] =
                (uint32_t)strtoul(dot->a + at, NULL, 16);
            lanes[lane][1][step] = (uint32_t)strtoul(dot->b + at, NULL, 16);
        }
        for (unsigned i = 0; i < 4; i++)
            lanes[lane][2][i] = has_halves ? dot->c * 0x10001 : dot->c;
    }
    const char *sums = registers(9, has_halves ? 2 : 4);
    const char *body =
        text("%s ld.v4.b32 {%%r1, %%r2, %%r3, %%r4}, [%%rd0];"
             "ld.v2.b32 {%%r5, %%r6}, [%%rd0+16];"
             "ld.v4.b32 {%%r9, %%r10, %%r11, %%r12}, [%%rd0+32];"
             "mma.sync.aligned.%s %s, %s, %s, %s;"
             "st.v4.b32 [%%rd0], {%%r9, %%r10, %%r11, %%r12};",
             OWN_PLACE(48), dots->form, sums, registers(1, 2 * depth), registers(5, depth), sums);
    for (unsigned machine = 0; machine < MACHINES; machine++) {
        const uint32_t *words =
            run_on(machine, .arch = TENSOR_TYPES, .body = body, .threads = 64, .input = lanes,
                   .input_bytes = sizeof lanes, .config.portable = machine >= 2)
                ->data.u32;
        for (size_t i = 0; i < 32; i++) {
            size_t n = i % 8, lower = i / 8 % 2;
            const uint32_t *held = words + 12 * (i / 16 * 32 + 4 * n + n / 2);
            uint32_t got =
                has_halves ? held[lower] >> n % 2 * 16 & 0xFFFF : held[2 * lower + n % 2];
            if (got != dots[n % count].d)
                fail_msg("%s of %s gave %x, not %x", dots->form, dots[n % count].a, got,
                         dots[n % count].d);
        }
    }
}

TEST(mma_accumulates_as_the_card_does) {
    static const struct dot dots[] = {
#include "../data/h100_mma.inc"
    };
    for (size_t i = 0; i < COUNT(dots); i += 8)
        check_dots(dots + i, 8);
}

#define EIGHT(word) word " " word " " word " " word " " word " " word " " word " " word

TEST(mma_keeps_the_largest_sums_and_the_least) {
    const char *form = "m16n8k16.row.col.f32.f16.f16.f32", *zeros = EIGHT("00000000");
    const struct dot dots[] = {
        /* 16 (2 - 2^-10)^2 + 1.5 = 65.4375 + 2^-16, which is over 2^31 of its unit. */
        {form, EIGHT("3fff3fff"), EIGHT("3fff3fff"), 0x3FC00000, 0x4282E002},
        {form, EIGHT("bfffbfff"), EIGHT("3fff3fff"), 0xBFC00000, 0xC282E002},
        {form, zeros, EIGHT("7bff7bff"), 0x80000001, 0x80000001},
        {form, zeros, zeros, 0x80000000, 0},
        {form, zeros, EIGHT("7c000000"), 0, 0x7FFFFFFF},
        {form, EIGHT("3c003c00"), EIGHT("3c003c00"), 0xFF800000, 0xFF800000}};
    check_dots(dots, COUNT(dots));
}

/* The last place of 2^24 is 2. Products of 1 at k = 0 and k = 4 are each lost; one step of eight
 * would keep their sum. */
TEST(wmma_on_tf32_takes_two_steps) {
    const char *factor = "and.b32 %r0, %laneid, 3; setp.eq.u32 %p0, %r0, 0;"
                         "selp.b32 %r1, 0f3F800000, 0, %p0; mov.b32 %r2, 0f4B800000;";
    const char *wmma = "wmma.mma.sync.aligned.row.col.m16n16k8.f32.tf32.tf32.f32 %s, "
                       "{%%r1, %%r1, %%r1, %%r1}, {%%r1, %%r1, %%r1, %%r1}, "
                       "{%%r2, %%r2, %%r2, %%r2, %%r2, %%r2, %%r2, %%r2}; st.b32 [%%data], %%r9;";
    const char *body = text("%s %s", factor, text(wmma, registers(9, 8)));
    assert_int_equal(run(.arch = TENSOR_TYPES, .body = body)->data.u32[0], 0x4B800000);
}

/* Each thread from `first` on stores its index, and the first word is what stays. */
static void check_winner(const char *store, unsigned first, unsigned wanted) {
    const char *body =
        text("mov.u32 %%r0, %%tid.x; cvt.u64.u32 %%rd0, %%r0; setp.ge.u32 %%p0, %%r0, %u;"
             "cvta.shared.u64 %%rd1, tile; @%%p0 %s; bar.sync 0;"
             "%s",
             first, store,
             strstr(store, "%data") ? "" : "ld.shared.u8 %r1, [tile]; st.u32 [%data], %r1;");
    for (unsigned machine = 0; machine < MACHINES; machine++) {
        uint32_t got = run_on(machine, .body = body, .threads = machine % 2 ? 64 : 32)->data.u32[0];
        if (got != wanted)
            fail_msg("machine %u: %s kept lane %u, not %u", machine, store, got, wanted);
    }
}

/* The card's are those of 1, 4 and 8 bytes. */
TEST(of_stores_to_one_address_the_lowest_lane_of_the_last_pass_stays) {
    static const char *const places[][2] = {{".global", "%data"},          {"", "%data"},
                                            {".volatile.global", "%data"}, {".shared", "tile"},
                                            {".volatile.shared", "tile"},  {"", "%rd1"}};
    static const struct {
        const char *type, *value;
        unsigned lane;
    } values[] = {{"u8", "%r0", 0},
                  {"u16", "%r0", 0},
                  {"u32", "%r0", 0},
                  {"u64", "%rd0", 16},
                  {"v2.u32", "{%r0, %r0}", 16},
                  {"v2.u64", "{%rd0, %rd0}", 24}};
    for (size_t i = 0; i < COUNT(places) * COUNT(values); i++) {
        const char *const *place = places[i / COUNT(values)];
        size_t v = i % COUNT(values);
        for (unsigned first = 0; first < 32; first += 5 + first * 4)
            check_winner(
                text("st%s.%s [%s], %s", place[0], values[v].type, place[1], values[v].value),
                first, values[v].lane > first ? values[v].lane : first);
    }
}

TEST(each_of_several_addresses_keeps_its_own_lowest_lane) {
    static const uint32_t wanted[] = {0, 1, 2};
    const uint32_t *words =
        run(.body = "mov.u32 %r0, %tid.x; rem.u32 %r1, %r0, 3;"
                    "mad.wide.u32 %rd0, %r1, 4, %data; st.global.u32 [%rd0], %r0;")
            ->data.u32;
    assert_memory_equal(words, wanted, sizeof wanted);
}

TEST(activemask_leaves_out_the_lanes_that_fail_its_guard) {
    assert_each("and.b32 %r2, %r0, 1; setp.ne.u32 %p0, %r2, 0; mov.b32 %r1, 7;"
                "@%p0 activemask.b32 %r1;",
                t % 2 ? 0xAAAAAAAA : 7, .arch = "");
}

int test_h100_values(void) {
    const struct CMUnitTest tests[] = {
        RUN(flushing_and_nans_are_the_cards),
        RUN(approximations_are_the_cards),
        RUN(a_result_is_flushed_unless_it_rounds_up_to_a_normal_number),
        RUN(nans_outlast_folding_and_atomics),
        RUN(mma_accumulates_as_the_card_does),
        RUN(mma_keeps_the_largest_sums_and_the_least),
        RUN(wmma_on_tf32_takes_two_steps),
        RUN(of_stores_to_one_address_the_lowest_lane_of_the_last_pass_stays),
        RUN(each_of_several_addresses_keeps_its_own_lowest_lane),
        RUN(activemask_leaves_out_the_lanes_that_fail_its_guard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
