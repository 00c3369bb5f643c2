/* PTX that is very large, or only says that it is. */
#include "forms.h"

#include <stdlib.h>

static void assert_refused(const char *module, const char *body, const char *message) {
    const gpux_error *error = &attempt(.module = module, .body = body)->error;
    assert_contains(error->message, "test.ptx:");
    assert_contains(error->message, message);
    assert_in_range(error->status, GPUX_INVALID, GPUX_UNSUPPORTED);
}

/* The lines over and over, with the count of those before in place of each #. */
static const char *numbered(unsigned times, const char *lines) {
    char *result = (char *)repeat(times, text("%s%s", lines, lines)), *end = result;
    for (unsigned i = 0; i < times; i++)
        for (const char *c = lines; *c; c++)
            end += *c == '#' ? sprintf(end, "%u", i) : (*end = *c, 1);
    *end = '\0';
    return result;
}

TEST(text_has_limits) {
    size_t length = ((size_t)256 << 20) + 1;
    char *huge = calloc(length, 1);
    gpux_module *module;
    gpux_error error;
    assert_int_equal(gpux_module_new(huge, length, "m", &module, &error), GPUX_INVALID);
    assert_string_equal(error.message, "m:1: a module can have at most 256 MiB of PTX");
    free(huge);

    run(.body = text(".reg .b32 %s; .pragma \"%s\";", repeat(1 << 20, "x"), repeat(8192, "x")));
    assert_refused("", text(".reg .b32 x%s;", repeat(1 << 20, "x")), "at most 1048576 characters");
    assert_refused("", text(".pragma \"%s\";", repeat(8193, "x")), "at most 8192 characters");
}

TEST(registers_that_go_unused_cost_nothing) {
    const char *body = ".reg .b32 %many<4000000000>; mov.u32 %many3999999999, %tid.x;"
                       "st.u32 [%data], %many3999999999;";
    assert_in_range(run(.body = body)->kernel.registers, 1, 8);
    run(.body = text(".reg .b32 %s<2>; mov.u32 %s1, 0;", repeat(254, "x"), repeat(254, "x")));
    assert_refused("", text(".reg .b32 %s<2>;", repeat(255, "x")), "at most 254 characters");
    assert_refused("", ".reg .b32 %more<4294967296>;", "the limit is 4294967295");
    assert_refused("", ".shared .b32 s<65537>;", "the limit is 65536");
}

TEST(variables_have_limits) {
    assert_refused(".global .b32 g[65536][65536][65];", "", "too large");
    assert_refused(".const .b8 c[65537];", "ld.u8 %r1, [c];", "64 KiB of constant memory");
    assert_refused("", ".local .b8 own[524289]; ld.u8 %r1, [own];", "512 KiB of local memory");
    assert_refused("", ".shared .b8 s[1073741825]; ld.u8 %r1, [s];", "1 GiB of shared memory");
    assert_refused(".entry other(.param .b8 p[32769]) {}", "", "at most 32768 bytes");
}

TEST(calls_have_limits) {
    const char *huge = ".param .b8 x[4000000000]";
    assert_refused(text(".func f(%s) {}", huge), text("%s; call f, (x);", huge), "over 16 KiB");
    assert_refused(text(".func (%s) f() {}", huge), text("%s; call (x), f;", huge), "over 16 KiB");
    assert_refused(text(".func f(%s .param .b8 last) {}", numbered(8, ".param .b8 p#[16384],")),
                   text(".param .b8 x[16384]; call f, (%s 1);", repeat(8, "x,")), "128 KiB in all");

    const char *chain = ".func f0() {}";
    for (unsigned i = 1; i < 2048; i++)
        chain = text(".func f%u() { call f%u; } %s", i, i - 1, chain);
    assert_refused(chain, "call f2047;", "over 2048 functions");
}

/* As from 1,000 classes, whose method makes 20 virtual calls. */
TEST(many_calls_through_pointers_compile) {
    const char *method = text(".func (.reg .b32 r) f#(.reg .b32 x, .reg .b64 p) { mov.b32 r, x;"
                              "kind: .callprototype (.reg .b32 _) _ (.reg .b32 _, .reg .b64 _);"
                              "%s } .global .u64 table# = f#;",
                              repeat(20, "call (r), p, (r, p), kind;"));
    run(.module = numbered(1000, method),
        .body = "ld.global.u64 %rd1, [%data]; setp.ne.u64 %p0, %rd1, 0;"
                "@%p0 call (%r1), f0, (1, %rd1);");
}

/* A 64-bit division is 64 instructions. */
TEST(a_kernel_has_a_limit_on_its_instructions) {
    assert_refused("", repeat(32768, "div.u64 %rd1, %rd1, %rd2;"), "limit of 2097152 instructions");
}

/* Values that are read and never written are live from the start. */
TEST(a_kernel_that_would_take_very_long_to_compile_is_refused) {
    const char *sum = "mad.lo.u64 %rd1, %first#, %second#, %rd1;";
    const char *head = AS_WRITTEN ".reg .b64 %first<20000>, %second<20000>;";
    assert_refused("", text("%s %s", head, numbered(16384, sum)), "over 65535 values at once");
    assert_refused(
        "", text("%s %s %s", head, repeat(1000, "div.u64 %rd1, %rd1, %rd2;"), numbered(10000, sum)),
        "limit of 2147483648 steps");
}

int test_sizes(void) {
    const struct CMUnitTest tests[] = {
        RUN(text_has_limits),
        RUN(registers_that_go_unused_cost_nothing),
        RUN(variables_have_limits),
        RUN(calls_have_limits),
        RUN(many_calls_through_pointers_compile),
        RUN(a_kernel_has_a_limit_on_its_instructions),
        RUN(a_kernel_that_would_take_very_long_to_compile_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
