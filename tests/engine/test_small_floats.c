/* f16, bf16, tf32 and fp8 against their definitions: a format is a list of values, and rounding is
 * a search of it. */
#include "forms.h"

#include <fenv.h>

struct format {
    const char *name;
    int exponent_bits, fraction_bits;
    uint32_t largest; /* the code of the largest finite value */
};

static const struct format formats[] = {{"f16", 5, 10, 0x7BFF},
                                        {"bf16", 8, 7, 0x7F7F},
                                        {"tf32", 8, 10, 0x3FBFF},
                                        {"e4m3", 4, 3, 0x7E},
                                        {"e5m2", 5, 2, 0x7B}};

/* The first or the last that the opcode names. */
static const struct format *format_of(const struct form *form, bool is_last) {
    const struct format *found = NULL;
    for (const char *dot = form->opcode; (dot = strchr(dot, '.')); dot++)
        for (const struct format *f = formats; f < formats + COUNT(formats); f++)
            if (strncmp(dot + 1, f->name, strlen(f->name)) == 0 && (is_last || !found))
                found = f;
    return found;
}

static uint32_t sign_of(const struct format *format) {
    return 1U << (format->exponent_bits + format->fraction_bits);
}

/* As if the format went on past its largest value. */
static double size_of(const struct format *format, uint32_t code) {
    int bias = (1 << (format->exponent_bits - 1)) - 1, field = (int)(code >> format->fraction_bits);
    double digits = ldexp(code % (1U << format->fraction_bits), -format->fraction_bits);
    return field ? ldexp(1 + digits, field - bias) : ldexp(digits, 1 - bias);
}

static uint32_t flushed_code(const struct form *form, const struct format *format, uint32_t code) {
    bool is_subnormal = !(code % sign_of(format) >> format->fraction_bits);
    return has_suffix(form, "ftz") && is_subnormal ? code & sign_of(format) : code;
}

static double value_of(const struct form *form, uint64_t bits) {
    const struct format *format = format_of(form, true);
    uint32_t sign = sign_of(format), code = flushed_code(form, format, (uint32_t)bits) % sign;
    bool is_infinite = code == format->largest + 1 && code != sign - 1;
    double size = code <= format->largest ? size_of(format, code) : is_infinite ? INFINITY : NAN;
    return copysign(size, bits & sign ? -1 : 1);
}

static bool rounds_outwards(const struct form *form, long double value, uint32_t below) {
    const struct format *format = format_of(form, false);
    long double size = fabsl(value), inner = size_of(format, below);
    long double middle = (inner + size_of(format, below + 1)) / 2;
    if (isinf(value))
        return true;
    if (has_suffix(form, "rz") || has_suffix(form, "rm") || has_suffix(form, "rp"))
        return size > inner && has_suffix(form, value < 0 ? "rm" : "rp");
    return size > middle || (size == middle && (below % 2 || has_suffix(form, "rna")));
}

static uint32_t code_of(const struct form *form, long double value) {
    const struct format *format = format_of(form, false);
    uint32_t sign = sign_of(format), code = 0;
    if (has_suffix(form, "sat"))
        value = isnan(value) || value <= 0 ? 0 : fminl(value, 1);
    if (has_suffix(form, "relu") && value <= 0)
        value = 0;
    if (isnan(value))
        return sign - 1;
    for (uint32_t step = sign / 2; step; step /= 2)
        if (code + step <= format->largest && size_of(format, code + step) <= fabsl(value))
            code += step;
    if (code < format->largest || !has_suffix(form, "satfinite"))
        code += rounds_outwards(form, value, code);
    return flushed_code(form, format, signbit(value) ? sign + code : code);
}

/* An inexact result stands between the doubles on either side of it, as the true one does. */
static long double fused(double a, double b, double c) {
    volatile double x = a, y = b, z = c;
    fesetround(FE_DOWNWARD);
    volatile double below = fma(x, y, z);
    fesetround(FE_UPWARD);
    volatile double above = fma(x, y, z);
    fesetround(FE_TONEAREST);
    return below == above ? above : ((long double)below + above) / 2;
}

static bool is_named(const struct form *form, const char *name) {
    return strncmp(form->opcode, name, strlen(name)) == 0;
}

static long double exact_result(const struct form *form, double a, double b, double c) {
    return is_named(form, "add")   ? fused(a, 1, b)
           : is_named(form, "sub") ? fused(a, 1, -b)
           : is_named(form, "mul") ? a * b
           : is_named(form, "fma") ? fused(a, b, c)
           : is_named(form, "neg") ? -a
           : is_named(form, "abs") ? fabs(a)
                                   : chosen(form, a, b);
}

static uint64_t computed(const struct form *form, const uint64_t *s) {
    uint64_t pair = 0;
    for (unsigned at = 0; at <= 16; at += 16)
        pair |= code_of(form, exact_result(form, value_of(form, s[0] >> at),
                                           value_of(form, s[1] >> at), value_of(form, s[2] >> at)))
                << at;
    return pair;
}

/* As single values and as pairs. In `operands`, x stands for either. */
static void check_both(const char *stem, const char *operands, reference *expected) {
    char singles[8] = "";
    for (size_t i = 0; operands[i]; i++)
        singles[i] = (char)(operands[i] == 'x' ? 'y' : operands[i]);
    check_exact(stem, singles, expected);
    check_exact(text("%sx2", stem), operands, expected);
}

TEST(arithmetic_on_halves) {
    static const char *const forms[][2] = {{"add.f16", "xxx"},
                                           {"add.rn.bf16", "xxx"},
                                           {"sub.ftz.sat.f16", "xxx"},
                                           {"sub.bf16", "xxx"},
                                           {"mul.ftz.f16", "xxx"},
                                           {"mul.bf16", "xxx"},
                                           {"fma.rn.f16", "xxxx"},
                                           {"fma.rn.sat.f16", "xxxx"},
                                           {"fma.rn.ftz.relu.f16", "xxxx"},
                                           {"fma.rn.bf16", "xxxx"},
                                           {"fma.rn.relu.bf16", "xxxx"},
                                           {"min.f16", "xxx"},
                                           {"min.NaN.bf16", "xxx"},
                                           {"min.xorsign.abs.bf16", "xxx"},
                                           {"max.bf16", "xxx"},
                                           {"max.xorsign.abs.f16", "xxx"},
                                           {"max.ftz.NaN.xorsign.abs.f16", "xxx"},
                                           {"neg.ftz.f16", "xx"},
                                           {"abs.bf16", "xx"}};
    for (size_t i = 0; i < COUNT(forms); i++)
        check_both(forms[i][0], forms[i][1], computed);
}

static bool holds(const struct form *form, const uint64_t *s, unsigned at) {
    bool related = are_related(form, value_of(form, s[0] >> at), value_of(form, s[1] >> at));
    return has_suffix(form, "and")   ? related && s[2]
           : has_suffix(form, "or")  ? related || s[2]
           : has_suffix(form, "xor") ? related != s[2]
                                     : related;
}

static uint64_t as_masks(const struct form *form, const uint64_t *s) {
    bool upper = holds(form, s, form->operands[1] == 'x' ? 16 : 0);
    return (upper ? 0xFFFF0000 : 0) | (holds(form, s, 0) ? 0xFFFF : 0);
}

static uint64_t as_ones(const struct form *form, const uint64_t *s) {
    return as_masks(form, s) & (uint64_t)code_of(form, 1) * 0x10001;
}

static uint64_t of_upper(const struct form *form, const uint64_t *s) {
    return holds(form, s, 16);
}

TEST(comparisons_of_halves) {
    for (size_t i = 0; i < COUNT(relations); i++)
        check_both(text("set.%s.u32.%s", relations[i][0], formats[i % 2].name), "wxx", as_masks);
    check_both("setp.leu.ftz.f16", "pxx", as_masks);
    check_both("setp.gt.xor.bf16", "pxxp", as_masks);
    check_exact("setp.lt.or.f16x2 %p9|%p1, %r2, %r3, %p4", "pxxp", of_upper);
    check_both("set.lt.and.s32.f16", "wxxp", as_masks);
    check_both("set.ge.xor.u32.bf16", "wxxp", as_masks);
    check_exact("set.ne.or.u16.f16", "hyyp", as_masks);
    check_exact("set.le.bf16.f16", "yyy", as_ones);
    check_exact("set.gt.xor.f16.f16", "yyyp", as_ones);
    check_exact("set.ltu.or.bf16x2.bf16x2", "xxxp", as_ones);
}

static long double converted_source(const struct form *form, uint64_t bits) {
    char letter = form->operands[1], kind = strrchr(form->opcode, '.')[1];
    if (letter == 'f' || letter == 'd')
        return float_value(bits, letter);
    if (kind == 's' || kind == 'u')
        return (long double)integer_value(bits, width_of(letter), kind == 's');
    double value = value_of(form, bits);
    return has_suffix(form, "rni")   ? nearbyint(value)
           : has_suffix(form, "rmi") ? floor(value)
                                     : value;
}

static uint64_t to_small(const struct form *form, const uint64_t *s) {
    if (form->operands[1] == 'd' && isnan(float_value(s[0], 'd'))) /* the samples have one NaN */
        return has_suffix(form, "bf16") ? 0xFFC0 : 0xFE00;
    return code_of(form, converted_source(form, s[0])) << (has_suffix(form, "tf32") ? 13 : 0);
}

/* From two values, or from the two in one register. */
static uint64_t to_pair(const struct form *form, const uint64_t *s) {
    bool has_two = form->operands[2];
    uint64_t upper = has_two ? s[0] : s[0] >> width_of(form->operands[1]) / 2;
    return code_of(form, converted_source(form, upper)) << width_of(*form->operands) / 2 |
           code_of(form, converted_source(form, s[has_two]));
}

static uint64_t from_small(const struct form *form, const uint64_t *s) {
    char letter = *form->operands;
    double value = (double)converted_source(form, s[0]);
    bool is_brain = has_suffix(form, "bf16");
    if (letter == 'f' && is_brain)
        return s[0] << 16;
    if (letter == 'd' && isnan(value))
        return s[0] >> 15 << 63 | 0x7FF8000000000000 | (s[0] & 0x7FFF) << (is_brain ? 45 : 42);
    if (letter == 'f' || letter == 'd')
        return float_bits(value, letter);
    if (isnan(value))
        return letter == 'l' ? (uint64_t)1 << 63 : 0;
    return (uint64_t)clamped((integer)fmax(-0x1p70, fmin(value, 0x1p70)), width_of(letter),
                             form->opcode[strlen("cvt.rni.")] == 's');
}

TEST(conversions_with_halves) {
    static const char *const roundings[] = {"rn", "rz", "rm", "rp"};
    static const char *const sources[][2] = {{"f32", "yf"}, {"f64", "yd"}, {"s16", "yh"},
                                             {"u32", "yw"}, {"s64", "yl"}, {"u64", "yl"}};
    for (size_t i = 0; i < 2; i++) {
        const char *half = formats[i].name;
        for (size_t n = 0; n < COUNT(sources) * COUNT(roundings); n++)
            check_exact(text("cvt.%s.%s.%s", roundings[n % 4], half, sources[n / 4][0]),
                        sources[n / 4][1], to_small);
        check_exact(text("cvt.rn.%s.%s", half, formats[!i].name), "yy", to_small);
        check_exact(text("cvt.rmi.%s.%s", half, half), "yy", to_small);
        check_exact(text("cvt.rn.relu.satfinite.%s.f32", half), "yf", to_small);
        check_exact(text("cvt.rn.satfinite.%sx2.f32", half), "xff", to_pair);
        check_exact(text("cvt.rz.relu.%sx2.f32", half), "xff", to_pair);
        check_exact(text("cvt.f32.%s", half), "fy", from_small);
        check_exact(text("cvt.f64.%s", half), "dy", from_small);
        check_exact(text("cvt.rni.s16.%s", half), "hy", from_small);
        check_exact(text("cvt.rmi.u32.%s", half), "wy", from_small);
        check_exact(text("cvt.rmi.s64.%s", half), "ly", from_small);
    }
    check_exact("cvt.rn.sat.f16.f32", "yf", to_small);
}

TEST(conversions_to_tf32) {
    static const char *const ways[] = {"rna", "rna.satfinite", "rn",
                                       "rz",  "rn.relu",       "rz.satfinite.relu"};
    for (size_t i = 0; i < COUNT(ways); i++)
        check_exact(text("cvt.%s.tf32.f32", ways[i]), "wf", to_small);
}

TEST(conversions_with_fp8) {
    for (size_t i = 0; i < 4; i++) {
        const char *fp8 = formats[3 + i % 2].name, *relu = i / 2 ? ".relu" : "";
        check_exact(text("cvt.rn.satfinite%s.%sx2.f32", relu, fp8), "hff", to_pair);
        check_exact(text("cvt.rn.satfinite%s.%sx2.f16x2", relu, fp8), "hx", to_pair);
        check_exact(text("cvt.rn%s.f16x2.%sx2", relu, fp8), "xh", to_pair);
    }
    assert_int_equal(word_after("cvt.rn.satfinite.e4m3x2.f32 %r1, 1e9, -1.0;"), 0x7EB8); /* 448 */
}

/* Every tie and every subnormal of fp8 is an f16. */
TEST(every_f16_to_fp8_and_back) {
    enum { CODES = 1 << 16 };
    for (size_t i = 3; i < COUNT(formats); i++) {
        struct form there = {.opcode = text("cvt.rn.satfinite.%sx2.f16x2", formats[i].name)};
        struct form back = {.opcode = text("cvt.rn.f16x2.%sx2", formats[i].name)};
        const struct outcome *outcome =
            run(.threads = 256, .blocks = CODES / 256, .config.untimed = true,
                .body =
                    text("mov.u32 %%r0, %%tid.x; mov.u32 %%r1, %%ctaid.x;"
                         "mad.lo.u32 %%r0, %%r1, 256, %%r0; mad.wide.u32 %%rd0, %%r0, 8, %%data;"
                         "%s %%r1, %%r0; %s %%r2, %%r0; st.v2.u32 [%%rd0], {%%r1, %%r2};",
                         there.opcode, back.opcode));
        for (size_t code = 0; code < CODES; code++)
            assert_int_equal(outcome->data.u32[2 * code], code_of(&there, value_of(&there, code)));
        for (size_t code = 0; code < 256; code++)
            assert_int_equal(outcome->data.u32[2 * code + 1],
                             code_of(&back, value_of(&back, code)));
    }
}

int test_small_floats(void) {
    const struct CMUnitTest tests[] = {
        RUN(arithmetic_on_halves), RUN(comparisons_of_halves), RUN(conversions_with_halves),
        RUN(conversions_to_tf32),  RUN(conversions_with_fp8),  RUN(every_f16_to_fp8_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
