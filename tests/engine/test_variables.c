/* Module variables, constant expressions, and the driver's services. */
#include "harness.h"

#include <stdio.h>
#include <string.h>

TEST(expressions_follow_c) {
#define AS_IN_C(expression) \
    { #expression, (uint64_t)(expression) }
    static const struct {
        const char *text;
        uint64_t value;
    } cases[] = {AS_IN_C(1 + 2 * 3 - 4),    AS_IN_C((0xF0 & 0xCC) | 0xAA),
                 AS_IN_C(-7 / 2),           AS_IN_C(17 % 5),
                 AS_IN_C(-64 >> 2),         AS_IN_C(~5 ^ 9),
                 AS_IN_C(3 <= 3 ? 10 : 20), AS_IN_C(3 > 3 || (2 != 2 && !0)),
                 AS_IN_C(100 - 10 - 1),     AS_IN_C(1.5 < 2.5),
                 {"1 << 2 + 1", 8},         {"-1 < 1U", 0},
                 {"(.u64) -64 >> 60", 15}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(
            run(.body = text("st.u64 [%%data+2*4-8], %s;", cases[i].text))->data.u64[0],
            cases[i].value);
    assert_true(run(.body = "st.f32 [%data], -(1.0 + 0.5) / 4.0;")->data.f32[0] == -0.375F);
    assert_contains(attempt(.body = "mov.u32 %r1, 1 / 0;")->error.message, "divides by zero");
    assert_contains(attempt(.body = text("mov.u32 %%r1, %s1;", repeat(100000, "-")))->error.message,
                    "nests deeper");
}

TEST(initialisers_fill_rows_and_leave_the_rest_zero) {
    static const char *const spaces[] = {"global", "const"};
    static const int16_t expected[] = {1, -2, 0, 3, 0, 0, 0, 0};
    for (size_t i = 0; i < 2; i++) {
        const struct outcome *o =
            run(.module = text(".%s .align 16 .s16 rows[3][3] = {{1, -2}, {3}};", spaces[i]),
                .body = text("ld.%s.v4.b32 {%%r0, %%r1, %%r2, %%r3}, [rows];"
                             "st.v4.b32 [%%data], {%%r0, %%r1, %%r2, %%r3};",
                             spaces[i]));
        assert_memory_equal(o->data.u8, expected, sizeof expected);
    }
    const struct outcome *o = attempt(.module = ".global .u8 x[2] = {1, 2, 3};", .body = "ret;");
    assert_contains(o->error.message, "more values than elements");
}

TEST(each_name_of_a_range_is_a_variable_of_its_own) {
    static const char *const spaces[] = {"global", "shared", "local"};
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
        const char *body = text(".%s .u32 v<2>, v; st.u32 [v0], 1; st.u32 [v1], 2; st.u32 [v], 3;"
                                "ld.u32 %%r0, [v0]; ld.u32 %%r1, [v1]; ld.u32 %%r2, [v];"
                                "st.v4.u32 [%%data], {%%r0, %%r1, %%r2, 0};",
                                spaces[i]);
        assert_memory_equal(run(.body = body)->data.u32, ((uint32_t[]){1, 2, 3}), 12);
    }
    assert_contains(attempt(.module = ".const .b8 c<2>[60000];", .body = "")->error.message,
                    "expected ';', got '['");
}

TEST(initialisers_hold_addresses_whole_or_by_the_byte) {
    const struct outcome *o =
        run(.module =
                ".global .u32 pad, list[] = {5, 6, 7}; .const .u32 nine = 9;"
                ".const .u64 second = generic(list)+4; .global .u64 to_nine = generic(nine);"
                ".global .align 8 .u8 bytes[8] = {0xFF(list+8), 0xFF00(list+8), 0xFF0000(list+8),"
                "0xFF000000(list+8), 0xFF00000000(list+8), 0xFF0000000000(list+8)};",
            .body = "ld.const.u64 %rd1, [second]; ld.u32 %r0, [%rd1];"
                    "ld.global.u64 %rd1, [to_nine]; ld.u32 %r1, [%rd1];"
                    "ld.u64 %rd1, [bytes]; ld.u32 %r2, [%rd1]; mov.u64 %rd1, list[2]; ld.u32 %r3, "
                    "[%rd1];"
                    "st.v4.b32 [%data], {%r0, %r1, %r2, %r3};");
    assert_memory_equal(o->data.u32, ((uint32_t[]){6, 9, 7, 7}), 16);
}

static const char *string(const char *name, const char *value) {
    const char *bytes = "";
    for (; *value; value++)
        bytes = text("%s%d, ", bytes, *value);
    return text(".global .u8 %s[] = {%s0};", name, bytes);
}

#define PRINTF ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);"

TEST(printf_writes_what_the_host_s_would) {
#define FORMAT "%-5d|%+08.2f|%hhx|%llu|%*s|%.2s|%c|%%|%e\n"
    struct {
        int a;
        double b;
        int c;
        unsigned long long d;
        int width;
        uint64_t e, f;
        int g;
        double h;
    } given = {-12, 2.675, 0x1FE, 1ULL << 63, 6, 0, 0, 'z', 1e-300};
    char expected[200];
    (void)snprintf(expected, sizeof expected, FORMAT, given.a, given.b, (unsigned char)given.c,
                   given.d, given.width, "word", "word", given.g, given.h);
    const struct outcome *o =
        run(.module = text("%s%s%s", PRINTF, string("format", FORMAT), string("word", "word")),
            .threads = 2, .input = &given, .input_bytes = sizeof given,
            .body = "mov.u64 %rd1, word; st.u64 [%data+40], %rd1; st.u64 [%data+48], %rd1;"
                    "call (%r1), vprintf, (format, %data); st.u32 [%data+100], %r1;");
    assert_string_equal(o->output, repeat(2, expected));
    assert_int_equal(o->data.u32[25], 9);
}

TEST(printf_reads_only_the_kernel_s_memory_and_writes_none) {
    const struct outcome *o =
        attempt(.module = text("%s%s", PRINTF, string("format", "%n %q kept %s")), .threads = 1,
                .body = "st.u64 [%data], 12345; call (%r1), vprintf, (format, %data);");
    assert_string_equal(o->output, "%n %q kept ");
    assert_contains(o->error.message, "address 0x3039, which is outside its memory");
}

TEST(a_failed_assertion_names_itself_and_its_thread) {
    const struct outcome *o = attempt(
            .module =
                text(".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c,"
                     ".param .b64 d, .param .b64 e); %s%s%s",
                     string("what", "i < 7"), string("file", "k.cu"), string("where", "void k()")),
            .body =
                "setp.ge.u32 %p0, %tid.x, 7; @%p0 call __assertfail, (what, file, 12, where, 1);");
    assert_int_equal(o->error.status, GPUX_FAULT);
    assert_contains(o->error.message, "thread (7, 0, 0) of block (0, 0, 0) fails the assertion "
                                      "`i < 7` at k.cu:12, in void k()");
}

#define HEAP \
    ".extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p);"

TEST(malloc_gives_separate_aligned_blocks_and_reuses_freed_ones) {
    const struct outcome *o =
        run(.module = HEAP, .body = OWN_16_BYTES
                            "mov.u32 %r1, 0; again: call (%rd1), malloc, (100000);"
                            "add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 50;"
                            "@%p0 call free, (%rd1); @%p0 bra again; st.u32 [%rd1+99996], 1;"
                            "call (%rd2), malloc, (1 << 24); st.v2.u64 [%rd0], {%rd1, %rd2};");
    for (size_t i = 0; i < 32; i++) {
        uint64_t own = o->data.u64[2 * i];
        assert_int_equal(own % 16, 0);
        assert_int_equal(o->data.u64[2 * i + 1], 0);
        for (size_t other = 0; other < i; other++)
            assert_not_in_range(o->data.u64[2 * other], own - 99999, own + 99999);
    }
    o = attempt(.module = HEAP,
                .body = "call (%rd1), malloc, (8); call free, (%rd1); call free, (%rd1);");
    assert_contains(o->error.message, "or was freed");
}

int test_variables(void) {
    const struct CMUnitTest tests[] = {
        RUN(expressions_follow_c),
        RUN(initialisers_fill_rows_and_leave_the_rest_zero),
        RUN(each_name_of_a_range_is_a_variable_of_its_own),
        RUN(initialisers_hold_addresses_whole_or_by_the_byte),
        RUN(printf_writes_what_the_host_s_would),
        RUN(printf_reads_only_the_kernel_s_memory_and_writes_none),
        RUN(a_failed_assertion_names_itself_and_its_thread),
        RUN(malloc_gives_separate_aligned_blocks_and_reuses_freed_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
