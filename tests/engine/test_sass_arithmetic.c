/* Machine code's integer and float instructions, against C's own arithmetic. */
#include "machine_code.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 u128;

static const uint32_t edges[] = {0, 1, 31, 32, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF};

enum { LANES = 1024 };

/* A lane's a, b and c are in R4:5, R6:7 and R8:9, and its result is in R12:13. */
struct lane {
    uint64_t a, b, c, unused, result, more;
};

static uint64_t edgy(uint64_t *seed) {
    uint64_t value = 0;
    for (int word = 0; word < 2; word++) {
        uint64_t bits = next_random(seed);
        value = value << 32 | (bits & 1 ? edges[bits >> 1 & 7] : bits >> 32);
    }
    return value;
}

/* Every third lane sits out at 64 lanes, so that partial warps and both groups are covered. */
static void check(const char *lines, uint64_t (*expected)(uint64_t a, uint64_t b, uint64_t c)) {
    static struct lane lanes[LANES];
    uint64_t seed = 1;
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = (struct lane){.a = edgy(&seed), .unused = i % 3 == 0};
        lanes[i].b = i % 5 ? edgy(&seed) : lanes[i].a ^ i % 2;
        lanes[i].c = edgy(&seed);
    }
    for (int wide = 0; wide < 2; wide++) {
        const struct outcome *o =
            run(.arch = wide ? "sm.warp_size=64" : "", .threads = LANES, .input = lanes,
                .input_bytes = sizeof lanes,
                .sass = text(
                    OWN_BYTES(
                        0x30) "LDG.E.128 R4, [R2.64]; LDG.E.128 R8, [R2.64+0x10]; CS2R R12, SRZ;"
                              "ISETP.NE.AND P6, PT, R10, RZ, %s; @P6 BRA `(.L_end); %s .L_end: "
                              "STG.E.64 [R2.64+0x20], R12;",
                    wide ? "PT" : "!PT", lines));
        const struct lane *after = (const struct lane *)o->data.u64;
        for (size_t i = 0; i < LANES; i++) {
            uint64_t wanted =
                wide && lanes[i].unused ? 0 : expected(lanes[i].a, lanes[i].b, lanes[i].c);
            if (after[i].result != wanted)
                fail_msg("%s gives %#llx, not %#llx, in lane %zu", lines,
                         (unsigned long long)after[i].result, (unsigned long long)wanted, i);
        }
    }
}

#define CASE(name, lines, expression)                               \
    static uint64_t name##_is(uint64_t a, uint64_t b, uint64_t c) { \
        uint32_t x = (uint32_t)a, y = (uint32_t)b, z = (uint32_t)c; \
        int32_t sx = (int32_t)x, sy = (int32_t)y;                   \
        (void)x, (void)y, (void)z, (void)sx, (void)sy;              \
        return (uint64_t)(expression);                              \
    }                                                               \
    TEST(name) {                                                    \
        check(lines, name##_is);                                    \
    }

#define TRUTH "SEL R12, RZ, 0x1, !P0;"

// clang-format off
#define CASES(X) \
    X(three_words_add, "IADD3 R12, -R4, R6, -R8;", y - x - z) \
    X(three_pairs_add, "IADD3 R12, P0, P1, R4, R6, R8; IADD3.X R13, R5, R7, R9, P0, P1;", a + b + c) \
    X(pairs_subtract, "IADD3 R12, P0, P1, R4, -R6, R8; IADD3.X R13, R5, ~R7, R9, P0, P1;", a - b + c) \
    X(a_pair_negates, "IADD3 R12, P0, -R4, RZ, RZ; IMAD.X R13, RZ, RZ, ~R5, P0;", 0 - a) \
    X(subtracting_rz_borrows_nothing, "IADD3 R12, P0, R4, -RZ, RZ; IADD3.X R13, R5, ~RZ, RZ, P0, !PT;", a) \
    X(an_index_scales, "LEA R12, P0, R4, R6, 0x3; LEA.HI.X R13, R4, R7, R5, 0x3, P0;", (a << 3) + b) \
    X(a_signed_index_scales, "LEA R12, P0, R4, R6, 0x2; LEA.HI.X.SX32 R13, R4, R7, 0x2, P0;", (uint64_t)((int64_t)sx * 4) + b) \
    X(a_scaled_index_subtracts, "LEA R12, P0, -R4, R6, 0x5; LEA.HI.X R13, ~R4, R7, R5, 0x5, P0;", b - (a << 5)) \
    X(an_upper_word_shifts_in, "LEA.HI R12, R4, -R6, R5, 0x0;", (uint32_t)(a >> 32) - y) \
    X(products_subtract, "IMAD R12, R4, R6, -R8;", x * y - z) \
    X(products_widen, "IMAD.WIDE R12, R4, R6, R8;", (uint64_t)((int64_t)sx * sy) + c) \
    X(high_products_add_pairs, "IMAD.HI.U32 R12, R4, R6, R8;", ((uint64_t)x * y + c) >> 32) \
    X(wide_products_carry, "IMAD.WIDE.U32 R14, P0, R4, R6, R8; IMAD.WIDE.U32.X R12, R4, R6, RZ, P0;", (u128)x * y + (((u128)x * y + c) >> 64)) \
    X(pairs_compare, "ISETP.GE.U32.AND P0, PT, R4, R6, PT; ISETP.GE.AND.EX P0, PT, R5, R7, PT, P0;" TRUTH, (int64_t)a >= (int64_t)b) \
    X(lower_words_may_go_unnamed, "ISETP.GT.U32.AND.EX P0, PT, R4, R6, PT;" TRUTH, x >= y) \
    X(pairs_differ, "ISETP.NE.U32.AND P0, PT, R4, R6, PT; ISETP.NE.AND.EX P0, PT, R5, R7, PT, P0;" TRUTH, a != b) \
    X(a_comparison_has_an_opposite, "ISETP.GT.XOR PT, P0, R4, R6, PT;" TRUTH, sx > sy) \
    X(pairs_shift_left, "SHF.L.U32 R12, R4, R6, RZ; SHF.L.U64.HI R13, R4, R6, R5;", y < 64 ? a << y : 0) \
    X(pairs_shift_right, "SHF.R.S64 R12, R4, R6, R5; SHF.R.S32.HI R13, RZ, R6, R5;", (int64_t)a >> (y < 64 ? y : 63)) \
    X(words_rotate, "SHF.L.W.U32.HI R12, R4, R6, R4;", x << (y & 31) | x >> (-y & 31)) \
    X(tables_choose_bits, "LOP3.LUT R12, R4, R6, R8, 0xca, !PT;", (x & y) | (~x & z)) \
    X(tables_test, "LOP3.LUT P0, RZ, R4, 0x3, RZ, 0xc0, !PT;" TRUTH, (x & 3) != 0) \
    X(signs_combine, "PLOP3.LUT PT, P0, R4.SIGN, R6.SIGN, R8.SIGN, 0x0, 0x96;" TRUTH, (x ^ y ^ z) >> 31) \
    X(predicates_unpack_and_pack, "R2P PR, R4.B1, 0x35; P2R.B2 R12, PR, R6, 0x31;", (y & ~0x310000U) | (x << 8 & 0x310000)) \
    X(a_predicate_picks_the_extreme, "ISETP.LT.AND P0, PT, R8, RZ, PT; IMNMX R12, R4, R6, P0;", (sx < sy) == z >> 31 ? x : y) \
    X(sums_are_bounded, "VIADDMNMX.U32 R12, R4, -R6, R8, PT;", x - y < z ? x - y : z)
// clang-format on
CASES(CASE)

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TEST(floats_take_signs_scales_and_roundings) {
    const uint32_t *r = COMPUTED("FFMA R12, -|R4|, R5, 0.5; FMUL.D4 R13, R6, R6; FADD.RP R14, R5, "
                                 "9.3132257461547851562e-10; FMUL.SAT R15, R4, R5;",
                                 bits_of(-2), bits_of(3), bits_of(0x1p64F));
    assert_int_equal(r[0], bits_of(-5.5F));
    assert_int_equal(r[1], bits_of(0x1p126F));
    assert_int_equal(r[2], bits_of(nextafterf(3, 4)));
    assert_int_equal(r[3], 0);
}

TEST(a_nan_immediate_has_the_bits_of_its_encoding) {
    assert_int_equal(COMPUTED("{ifff80001} FSEL R12, R4, -QNAN , !PT;", 0)[0], 0xFFF80001);
}

TEST(unordered_comparisons_hold_for_a_nan) {
    const uint32_t *r = COMPUTED("FSET.BF.GTU.AND R12, R4, R5, PT; FSET.BF.GT.AND R13, R4, R5, PT; "
                                 "FSET.LEU.AND R14, R5, 1, PT;",
                                 bits_of(NAN), bits_of(2));
    assert_int_equal(r[0], bits_of(1));
    assert_int_equal(r[1], 0);
    assert_int_equal(r[2], 0);
}

TEST(an_unknown_form_is_refused_with_its_place_and_text) {
    const char *const lines[] = {
        "FROB R1, R2",        "IADD3.WHAT R1, R2, R3, RZ", "IADD3 R1, R2, R3", "MOV R1, R2, R3",
        "FADD R1, R2.B1, R3", "MOV R1, c[0x0][0x110]",     "DADD R254, R2, R2"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        const struct outcome *o = attempt(.sass = text("NOP; %s;", lines[i]));
        assert_int_equal(o->error.status, GPUX_UNSUPPORTED);
        assert_contains(o->error.message,
                        text("kernel 'test', address 0x0010: `%s` is not supported", lines[i]));
    }
}

TEST(every_form_of_the_public_programs_decodes) {
    static const char *const forms[] = {
#include "../data/sass_forms.inc"
    };
    const char *code = "EXIT;";
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        code = text("%s %s;", code, forms[i]);
    const struct outcome *o =
        run(.target = 90, .module = ".type vprintf,@function", .sass = text("%s .L_end:", code));
    assert_int_equal(o->kernel.instructions, sizeof forms / sizeof *forms + 2);
}

#define RUN_CASE(name, ...) RUN(name),
int test_sass_arithmetic(void) {
    const struct CMUnitTest tests[] = {
        CASES(RUN_CASE) RUN(floats_take_signs_scales_and_roundings),
        RUN(a_nan_immediate_has_the_bits_of_its_encoding),
        RUN(unordered_comparisons_hold_for_a_nan),
        RUN(every_form_of_the_public_programs_decodes),
        RUN(an_unknown_form_is_refused_with_its_place_and_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
