/* Floating-point instructions and conversions. The reference is the host's scalar IEEE 754
 * arithmetic and its maths library, with PTX's rules for .ftz, .sat and NaN on top. */
#include "forms.h"

#include <fenv.h>
#include <stdlib.h>

static const char *const roundings[] = {"rn", "rz", "rm", "rp"};

static void round_as(const struct form *form) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    for (size_t i = 0; i < COUNT(modes); i++)
        if (has_suffix(form, roundings[i]))
            fesetround(modes[i]);
}

static double flushed(const struct form *form, double value, char letter) {
    bool flushes = letter == 'f' && has_suffix(form, "ftz");
    return flushes && fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

static double source(const struct form *form, const uint64_t *sources, size_t index) {
    char letter = form->operands[index + 1 < strlen(form->operands) ? index + 1 : 1];
    return flushed(form, float_value(sources[index], letter), letter);
}

static uint64_t result(const struct form *form, double value) {
    if (has_suffix(form, "sat"))
        value = isnan(value) || value <= 0 ? 0 : fmin(value, 1);
    return float_bits(flushed(form, value, *form->operands), *form->operands);
}

/* Volatile values keep the arithmetic between the two changes of rounding mode. */
#define ROUNDED(name, type, expression)                                                       \
    static uint64_t name(const struct form *form, const uint64_t *sources) {                  \
        volatile type a = (type)source(form, sources, 0), b = (type)source(form, sources, 1), \
                      c = (type)source(form, sources, 2);                                     \
        (void)b, (void)c;                                                                     \
        round_as(form);                                                                       \
        volatile type value = (type)(expression);                                             \
        fesetround(FE_TONEAREST);                                                             \
        return result(form, value);                                                           \
    }

/* A divisor above 2^126 has a reciprocal that flushes to zero. */
static double quick_quotient(double a, double b) {
    return fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
}

// clang-format off
ROUNDED(add_f32, float, a + b)
ROUNDED(add_f64, double, a + b)
ROUNDED(sub_f32, float, a - b)
ROUNDED(sub_f64, double, a - b)
ROUNDED(mul_f32, float, a * b)
ROUNDED(mul_f64, double, a * b)
ROUNDED(fma_f32, float, fmaf(a, b, c))
ROUNDED(fma_f64, double, fma(a, b, c))
ROUNDED(div_f32, float, a / b)
ROUNDED(div_f64, double, a / b)
ROUNDED(rcp_f32, float, 1 / a)
ROUNDED(rcp_f64, double, 1 / a)
ROUNDED(sqrt_f32, float, sqrtf(a))
ROUNDED(sqrt_f64, double, sqrt(a))
ROUNDED(extreme, double, chosen(form, a, b))
ROUNDED(div_approx, float, quick_quotient(a, b))
ROUNDED(reciprocal_root, double, 1 / sqrt(a))
ROUNDED(ex2, float, exp2((double)a))
ROUNDED(lg2, float, log2((double)a))
ROUNDED(hyperbolic, float, tanh((double)a))
// clang-format on

TEST(arithmetic_in_every_rounding_mode) {
    static const struct {
        const char *name;
        size_t sources;
        reference *single, *wide;
        bool saturates;
    } forms[] = {{"add", 2, add_f32, add_f64, true},  {"sub", 2, sub_f32, sub_f64, true},
                 {"mul", 2, mul_f32, mul_f64, true},  {"fma", 3, fma_f32, fma_f64, true},
                 {"mad", 3, fma_f32, fma_f64, true},  {"div", 2, div_f32, div_f64, false},
                 {"rcp", 1, rcp_f32, rcp_f64, false}, {"sqrt", 1, sqrt_f32, sqrt_f64, false}};
    for (size_t i = 0; i < COUNT(forms); i++) {
        const char *name = forms[i].name, *singles = &"ffff"[3 - forms[i].sources];
        for (size_t r = 0; r < COUNT(roundings); r++) {
            check_exact(text("%s.%s.f32", name, roundings[r]), singles, forms[i].single);
            check_exact(text("%s.%s.f64", name, roundings[r]), &"dddd"[3 - forms[i].sources],
                        forms[i].wide);
        }
        check_exact(text("%s.rn.ftz.f32", name), singles, forms[i].single);
        if (forms[i].saturates)
            check_exact(text("%s.rz.sat.f32", name), singles, forms[i].single);
    }
}

/* Only copysign changes the sign of a NaN. */
static uint64_t with_sign(const struct form *form, const uint64_t *sources) {
    uint64_t sign = (uint64_t)1 << (width_of(*form->operands) - 1), a = sources[0];
    if (form->opcode[0] != 'c' && isnan(source(form, sources, 0)))
        return float_bits(NAN, *form->operands);
    if (source(form, sources, 0) == 0)
        a &= sign;
    return form->opcode[0] == 'a'   ? a & ~sign
           : form->opcode[0] == 'n' ? a ^ sign
                                    : (sources[1] & ~sign) | (a & sign);
}

TEST(signs_and_extremes) {
    static const char *const types[] = {"f32", "ftz.f32", "f64"};
    for (size_t i = 0; i < COUNT(types); i++) {
        const char *three = i < 2 ? "fff" : "ddd";
        check_exact(text("min.%s", types[i]), three, extreme);
        check_exact(text("max.%s", types[i]), three, extreme);
        check_exact(text("abs.%s", types[i]), three + 1, with_sign);
        check_exact(text("neg.%s", types[i]), three + 1, with_sign);
    }
    static const char *const modifiers[] = {"NaN", "xorsign.abs", "ftz.NaN.xorsign.abs"};
    for (size_t i = 0; i < COUNT(modifiers); i++) {
        check_exact(text("min.%s.f32", modifiers[i]), "fff", extreme);
        check_exact(text("max.%s.f32", modifiers[i]), "fff", extreme);
    }
    check_exact("copysign.f32", "fff", with_sign);
    check_exact("copysign.f64", "ddd", with_sign);
}

/* A last place is at most 2^-23 of the result. The reference is rounded too, which rsqrt's bound of
 * 2^-22.9 has to allow for. */
TEST(approximations_are_within_the_manuals_bounds) {
    static const struct form forms[] = {{"div.approx", "fff", div_approx, 0x1p-22, FLT_MIN},
                                        {"div.full", "fff", div_f32, 0x1p-22, FLT_MIN},
                                        {"rcp.approx", "ff", rcp_f32, 0x1p-23, FLT_MIN},
                                        {"sqrt.approx", "ff", sqrt_f32, 0x1p-23, 0},
                                        {"rsqrt.approx", "ff", reciprocal_root, 0x1.9p-23, 0},
                                        {"ex2.approx", "ff", ex2, 0x1p-22, FLT_MIN},
                                        {"lg2.approx", "ff", lg2, 0x1p-22, 1}};
    for (size_t i = 0; i < 2 * COUNT(forms); i++) {
        struct form form = forms[i / 2];
        form.opcode = text("%s%s.f32", form.opcode, i % 2 ? ".ftz" : "");
        check_form(form);
    }
    check_form((struct form){"tanh.approx.f32", "ff", hyperbolic, 0x1p-11, 0});
}

/* The factor is that in the FMUL which ptxas makes. MUFU.RCP of 33 is a last place less. */
TEST(approximate_division_by_a_constant_is_by_its_nearest_reciprocal) {
    assert_int_equal(word_after("div.approx.f32 %r1, 1.0, 33.0;"), 0x3CF83E10);
    assert_int_equal(word_after("div.full.ftz.f32 %r1, 1.0, 33.0;"), 0x3CF83E10);
}

TEST(sine_and_cosine_of_special_values) {
    assert_int_equal(word_after("sin.approx.f32 %r1, 0f80000000;"), 0x80000000);
    assert_int_equal(word_after("sin.approx.ftz.f32 %r1, 0f80000001;"), 0x80000000);
    assert_int_equal(word_after("cos.approx.ftz.f32 %r1, 0f00000001;"), 0x3F800000);
    assert_int_equal(word_after("sin.approx.f32 %r1, 0f7F800000;"), 0x7FFFFFFF);
    assert_int_equal(word_after("cos.approx.f32 %r1, 0fFF800000;"), 0x7FFFFFFF);
}

/* PTX bounds their error only as far as 100 pi. */
TEST(sine_and_cosine) {
    enum { ANGLES = 512 };
    float angles[ANGLES][2] = {{0}};
    for (int i = 0; i < ANGLES; i++)
        angles[i][0] = ((float)i - 0.5F * ANGLES) * 1.227F;
    for (int portable = 0; portable < 2; portable++) {
        const struct outcome *outcome =
            run(.threads = ANGLES, .input = angles, .input_bytes = sizeof angles,
                .config.portable = portable,
                .body = OWN_8_BYTES "ld.f32 %f0, [%rd0]; sin.approx.f32 %f1, %f0; cos.approx.f32 "
                                    "%f2, %f0; st.v2.f32 [%rd0], {%f1, %f2};");
        for (size_t i = 0; i < ANGLES; i++) {
            double angle = angles[i][0], bound = exp2(fabs(angle) < 6.283 ? -20.5 : -14.7);
            assert_true(fabs(outcome->data.f32[2 * i] - sin(angle)) < bound);
            assert_true(fabs(outcome->data.f32[2 * i + 1] - cos(angle)) < bound);
        }
    }
}

static uint64_t related(const struct form *form, const uint64_t *sources) {
    if (!are_related(form, source(form, sources, 0), source(form, sources, 1)))
        return 0;
    return has_suffix(form, "f16") ? 0x3C00 : has_suffix(form, "bf16") ? 0x3F80 : UINT64_MAX;
}

static uint64_t by_sign(const struct form *form, const uint64_t *sources) {
    return sources[source(form, sources, 2) >= 0 ? 0 : 1];
}

TEST(comparisons) {
    for (size_t i = 0; i < COUNT(relations); i++) {
        check_exact(text("setp.%s.f32", relations[i][0]), "pff", related);
        check_exact(text("setp.%s.ftz.f32", relations[i][0]), "pff", related);
        check_exact(text("setp.%s.f64", relations[i][0]), "pdd", related);
    }
    check_exact("set.gtu.u32.f32", "wff", related);
    check_exact("set.le.s32.f64", "wdd", related);
    check_exact("set.lt.ftz.f16.f32", "hff", related);
    check_exact("set.neu.bf16.f64", "hdd", related);
    check_exact("slct.b16.f32", "hhhf", by_sign);
    check_exact("slct.ftz.f32.f32", "ffff", by_sign);
    check_exact("slct.ftz.u64.f32", "lllf", by_sign);
}

static uint64_t classified(const struct form *form, const uint64_t *sources) {
    double a = source(form, sources, 0);
    bool is_subnormal = a != 0 && fabs(a) < (form->operands[1] == 'f' ? FLT_MIN : DBL_MIN);
    return (has_suffix(form, "finite") && isfinite(a)) ||
           (has_suffix(form, "infinite") && isinf(a)) ||
           (has_suffix(form, "number") && !isnan(a)) ||
           (has_suffix(form, "notanumber") && isnan(a)) ||
           (has_suffix(form, "normal") && isfinite(a) && !is_subnormal) ||
           (has_suffix(form, "subnormal") && is_subnormal);
}

TEST(classes) {
    static const char *const names[] = {"finite",     "infinite", "number",
                                        "notanumber", "normal",   "subnormal"};
    for (size_t i = 0; i < COUNT(names); i++) {
        check_exact(text("testp.%s.f32", names[i]), "pf", classified);
        check_exact(text("testp.%s.f64", names[i]), "pd", classified);
    }
}

TEST(fma_rounds_once) {
    /* (1 + 2^-12)^2 - (1 + 2^-11) is 2^-24, which rounding the product loses. */
    assert_int_equal(word_after("fma.rn.f32 %r1, 0f3F800800, 0f3F800800, 0fBF801000;"), 0x33800000);
    assert_int_equal(
        word_after("mul.rn.f32 %f0, 0f3F800800, 0f3F800800; add.rn.f32 %r1, %f0, 0fBF801000;"), 0);
}

TEST(a_third_rounds_each_way) {
    assert_int_equal(word_after("div.rn.f32 %r1, 1.0, 3.0;"), 0x3EAAAAAB);
    assert_int_equal(word_after("div.rz.f32 %r1, -1.0, 3.0;"), 0xBEAAAAAA);
    assert_int_equal(word_after("div.rm.f32 %r1, -1.0, 3.0;"), 0xBEAAAAAB);
    assert_int_equal(word_after("div.rp.f32 %r1, -1.0, 3.0;"), 0xBEAAAAAA);
}

/* ---- Conversions ---- */

static const struct integer_type {
    const char *name;
    unsigned bits;
    char letter;
} integer_types[] = {{"u8", 8, 'h'},   {"s8", 8, 'h'},   {"u16", 16, 'h'}, {"s16", 16, 'h'},
                     {"u32", 32, 'w'}, {"s32", 32, 'w'}, {"u64", 64, 'l'}, {"s64", 64, 'l'}};

/* `back` is 1 for the source's type and 2 for the result's. */
static integer as_type(const struct form *form, unsigned back, uint64_t bits) {
    const char *type = form->opcode + strlen(form->opcode);
    while (back)
        back -= *--type == '.';
    return integer_value(bits, (unsigned)strtoul(type + 2, NULL, 10), type[1] == 's');
}

static uint64_t integer_to_integer(const struct form *form, const uint64_t *sources) {
    integer value = as_type(form, 1, sources[0]);
    const char *type = form->opcode + strlen("cvt.sat.");
    if (has_suffix(form, "sat"))
        value = clamped(value, (unsigned)strtoul(type + 1, NULL, 10), *type == 's');
    return (uint64_t)as_type(form, 2, (uint64_t)value);
}

/* Rounds to the format's digits in integers, so that no host conversion has a say. */
static uint64_t integer_to_float(const struct form *form, const uint64_t *sources) {
    integer value = as_type(form, 1, sources[0]), size = value < 0 ? -value : value, unit = 1;
    while (size / unit >> (*form->operands == 'f' ? FLT_MANT_DIG : DBL_MANT_DIG))
        unit *= 2;
    integer steps = size / unit, rest = size % unit;
    if (has_suffix(form, "rn"))
        steps += 2 * rest > unit || (2 * rest == unit && steps % 2);
    else if (has_suffix(form, value < 0 ? "rm" : "rp"))
        steps += rest > 0;
    return result(form, (double)(value < 0 ? -steps : steps) * (double)unit);
}

static double whole_number(const struct form *form, const uint64_t *sources) {
    double a = source(form, sources, 0);
    return has_suffix(form, "rzi")   ? trunc(a)
           : has_suffix(form, "rmi") ? floor(a)
           : has_suffix(form, "rpi") ? ceil(a)
                                     : nearbyint(a);
}

static uint64_t float_to_whole(const struct form *form, const uint64_t *sources) {
    return result(form, whole_number(form, sources));
}

static uint64_t float_to_integer(const struct form *form, const uint64_t *sources) {
    const struct integer_type *type = integer_types;
    while (!has_suffix(form, type->name))
        type++;
    integer half = (integer)1 << (type->bits - 1), least_value = type->name[0] == 's' ? -half : 0;
    integer most = least_value + 2 * half - 1;
    double whole = whole_number(form, sources);
    if (isnan(whole))
        return type->bits == 64 || form->operands[1] == 'd'
                   ? (uint64_t)as_type(form, 2, (uint64_t)half)
                   : 0;
    integer value = (integer)fmax(-0x1p70, fmin(whole, 0x1p70));
    return (uint64_t)(value < least_value ? least_value : value > most ? most : value);
}

static uint64_t float_to_float(const struct form *form, const uint64_t *sources) {
    volatile double a = source(form, sources, 0);
    if (isnan(a) && !has_suffix(form, "sat")) /* it keeps its sign and the top of its payload */
        return *form->operands == 'f'
                   ? (sources[0] >> 32 & 0x80000000) | 0x7FC00000 | (sources[0] >> 29 & 0x7FFFFF)
               : has_suffix(form, "ftz")
                   ? 0x7FFFFFFFE0000000
                   : (sources[0] >> 31 << 63) | 0x7FF8000000000000 | (sources[0] & 0x7FFFFF) << 29;
    round_as(form);
    volatile float single = (float)a;
    fesetround(FE_TONEAREST);
    return result(form, single);
}

TEST(conversions_between_integers) {
    for (size_t i = 0; i < COUNT(integer_types) * COUNT(integer_types); i++) {
        const struct integer_type *to = &integer_types[i / COUNT(integer_types)],
                                  *from = &integer_types[i % COUNT(integer_types)];
        char operands[] = {to->letter, from->letter, 0};
        if (to->bits == 8 || from->bits == 8) /* nvcc also keeps bytes in 32-bit registers */
            operands[from->bits == 8] = 'w';
        check_exact(text("cvt.%s.%s", to->name, from->name), operands, integer_to_integer);
        bool always_fits = *to->name == *from->name ? to->bits >= from->bits
                                                    : *to->name == 's' && to->bits > from->bits;
        if (!always_fits)
            check_exact(text("cvt.sat.%s.%s", to->name, from->name), operands, integer_to_integer);
        if (to->bits < 64) /* the result's type, not the source's, says how it is extended */
            check_exact(text("cvt.%s.%s", to->name, from->name), "ll", integer_to_integer);
    }
}

TEST(conversions_between_integers_and_floats) {
    for (size_t i = 0; i < COUNT(integer_types) * COUNT(roundings); i++) {
        const struct integer_type *type = &integer_types[i / COUNT(roundings)];
        const char *mode = roundings[i % COUNT(roundings)];
        for (const char *f = "fd"; *f; f++) {
            check_exact(text("cvt.%s.f%u.%s", mode, width_of(*f), type->name),
                        (char[]){*f, type->letter, 0}, integer_to_float);
            check_exact(text("cvt.%si.%s.f%u", mode, type->name, width_of(*f)),
                        (char[]){type->letter, *f, 0}, float_to_integer);
        }
    }
    check_exact("cvt.rpi.ftz.s32.f32", "wf", float_to_integer);
    check_exact("cvt.rzi.s16.f32", "lf", float_to_integer);
    check_exact("cvt.rni.u32.f64", "ld", float_to_integer);
    check_exact("cvt.rn.sat.f64.s32", "dw", integer_to_float);
}

TEST(conversions_between_floats) {
    for (size_t r = 0; r < COUNT(roundings); r++) {
        check_exact(text("cvt.%s.f32.f64", roundings[r]), "fd", float_to_float);
        check_exact(text("cvt.%si.f32.f32", roundings[r]), "ff", float_to_whole);
        check_exact(text("cvt.%si.f64.f64", roundings[r]), "dd", float_to_whole);
    }
    check_exact("cvt.rmi.ftz.f32.f32", "ff", float_to_whole);
    check_exact("cvt.rn.ftz.f32.f64", "fd", float_to_float);
    check_exact("cvt.sat.f32.f32", "ff", float_to_float);
    check_exact("cvt.sat.f64.f32", "df", float_to_float);
    check_exact("cvt.rpi.sat.f64.f64", "dd", float_to_whole);
    check_exact("cvt.f64.f32", "df", float_to_float);
    check_exact("cvt.ftz.f64.f32", "df", float_to_float);
}

int test_float_ops(void) {
    const struct CMUnitTest tests[] = {
        RUN(arithmetic_in_every_rounding_mode),
        RUN(signs_and_extremes),
        RUN(approximations_are_within_the_manuals_bounds),
        RUN(approximate_division_by_a_constant_is_by_its_nearest_reciprocal),
        RUN(sine_and_cosine_of_special_values),
        RUN(sine_and_cosine),
        RUN(comparisons),
        RUN(classes),
        RUN(fma_rounds_once),
        RUN(a_third_rounds_each_way),
        RUN(conversions_between_integers),
        RUN(conversions_between_integers_and_floats),
        RUN(conversions_between_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
