/* PTX as compilers write it, and text that is not PTX. */
#include "forms.h"

#include <stdlib.h>

#define HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

/* The shapes that -lineinfo, -G and launch bounds produce. */
static const char compiled[] =
    "// a comment\n" HEADER ".extern .func (.param .b32 result) helper(.param .b64 p);\n"
    ".global .align 4 .b8 table[8] = {1, 0, 0, 0, 2};\n"
    ".extern .shared .align 16 .b8 dynamic[];\n"
    ".func unused() { .reg .b32 %r<2>; { ret; } }\n"
    ".visible .entry k(.param .u64 .ptr .global .align 1 out, .param .u8 flag,\n"
    "                  .param .align 8 .b8 record[16])\n"
    ".reqntid 32, 1, 1 .minnctapersm 2 .maxnreg 4\n"
    "{\n"
    "    .reg .pred %p<2>; .reg .b32 %r<4>; .reg .b64 %rd<3>; .reg .f64 %fd;\n"
    "    .shared .align 4 .b8 fixed[20];\n"
    "    .loc 1 7 0\n"
    "$L__func_begin0: /* a block\n comment */\n"
    "    ld.param.u64 %rd1, [out]; ld.param.v2.u32 {%r1, %r2}, [record+8];\n"
    "    .loc 1 9 3, function_name $L__info_string0+4, inlined_at 1 20 5\n"
    "    .pragma \"nounroll\";\n"
    "    { .reg .b32 %r<2>; mov.b64 {%r1, _}, %rd1; st.shared.u32 [fixed+4], %r1; }\n"
    "    setp.ne.and.s32 %p0|%p1, %r1, -0x1, 1; add.f64 %fd, 1.5e-3, 0d3FF0000000000000;\n"
    "    ld.shared.v2.u64 {%rd1, %rd2}, [dynamic]; st.global.u64 [%rd1+-8], %rd2;\n"
    "$L_table: .branchtargets $L_a, $L_b;\n"
    "    brx.idx %r2, $L_table;\n"
    "$L_a: @!%p1 bra.uni $L_b; addc.cc.u32 %r1, %r1, 1; barrier.sync 0;\n"
    "$L_b: ret;\n"
    "}\n"
    ".file 1 \"dir\\\\kernel.cu\", 1700000000, 123\n"
    ".section .debug_str {\n$L__info_string0:\n.b8 95,90,0\n.b32 .debug_abbrev+4\n}\n";

/* Reads from a buffer of the exact size, so that a sanitizer sees any overrun. Only the numbers in
 * `info` last. */
static gpux_error lower_text(const char *ptx, size_t length, const char *name,
                             gpux_kernel_info *info) {
    gpux_error error = {0};
    gpux_module *module;
    gpux_kernel *kernel = NULL;
    char *copy = malloc(length + !length);
    assert_non_null(copy);
    memcpy(copy, ptx, length);
    if (!gpux_module_new(copy, length, "m.ptx", &module, &error) &&
        !gpux_kernel_new(module, name, &kernel, &error) && info)
        *info = *gpux_kernel_describe(kernel);
    gpux_kernel_free(kernel);
    gpux_module_free(module);
    free(copy);
    return error;
}

static void assert_fails(const char *ptx, gpux_status status, unsigned line, const char *part) {
    gpux_error error = lower_text(ptx, strlen(ptx), "k", NULL);
    assert_contains(error.message, text("m.ptx:%u: ", line));
    assert_contains(error.message, part);
    assert_int_equal(error.status, status);
}

/* The statement stands on line 6. */
static const char *kernel_with(const char *statement) {
    return text(HEADER ".global .u32 counter; .const .u32 limit; .entry k(.param .u32 n) {\n"
                       ".reg .pred %%p; .reg .b16 %%h; .reg .b32 %%r<4>; .reg .b64 %%rd; .local "
                       ".b8 stack[8];\n%s\n}\n",
                statement);
}

TEST(compiler_output_parses) {
    gpux_kernel_info info = {0};
    gpux_error error = lower_text(compiled, strlen(compiled), "k", &info);
    assert_string_equal(error.message, "");
    assert_int_equal(info.parameter_count, 3);
    assert_int_equal(info.argument_bytes, 8 + 8 + 16);
    assert_int_equal(info.shared, 32); /* 20, padded for the dynamic array */
    assert_int_equal(info.registers, 4);
}

TEST(line_endings_and_a_byte_order_mark) {
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    for (size_t i = 0; i < COUNT(endings); i++) {
        const char *e = endings[i];
        assert_fails(text("\xEF\xBB\xBF.version 8.0%s// note%s/* a%sb */ .entry k() {%swrong;%s}",
                          e, e, e, e, e),
                     GPUX_UNSUPPORTED, 5, "'wrong'");
    }
    assert_int_equal(lower_text(compiled, sizeof compiled, "k", NULL).status,
                     GPUX_OK); /* its NUL */
}

TEST(a_file_s_name_has_c_s_escapes) {
    const char *module = ".file 1 \"donn\\303\\251es/a\\\\b \\\"q\\\"\\n\\src\\7\"";
    assert_contains(attempt(.module = module, .body = ".loc 1 5 0 trap;")->error.message,
                    "donn\303\251es/a\\b \"q\"\n\\src\\7:5: ");
}

TEST(spellings_of_numbers) {
    assert_int_equal(word_after("mov.u32 %r1, 0xfF;"), 255);
    assert_int_equal(word_after("mov.u32 %r1, 0x1e;"), 30);
    assert_int_equal(word_after("mov.u32 %r1, 017;"), 15);
    assert_int_equal(word_after("mov.u32 %r1, 0b101U;"), 5);
    assert_int_equal(word_after("mov.u32 %r1, -2;"), 0xFFFFFFFE);
    assert_int_equal(word_after("mov.f32 %r1, -1.5e+1;"), 0xC1700000);
    assert_int_equal(word_after("mov.f32 %r1, 0F7FC00001;"), 0x7FC00001);
    assert_int_equal(word_after("mov.f32 %r1, 0d4000000000000000;"), 0x40000000);
}

TEST(an_inner_scope_has_its_own_names) {
    assert_int_equal(word_after("mov.u32 %r1, 1; { .reg .b32 %r1; mov.u32 %r1, 2; bra end; end: }"
                                "{ bra end; mov.u32 %r1, 3; end: }"),
                     1);
}

TEST(mistakes_name_their_line) {
    static const char *const mistakes[][2] = {
        {"add.u32 %r1, %r2;", "expected ','"},
        {"add.u32 %r1, %r2, %r3, %r3;", "expected ';'"},
        {"add.u32 %r1, %r2, %r3", "no ';'"},
        {"add.u32 %r1, %r2, %r4;", "'%r4' is neither declared"},
        {"add.u32 %r1, %r2, %rd;", "needs a 32-bit register"},
        {"add.u32 1, %r2, %r3;", "expected a register"},
        {"mov.u32 %r1, 12x;", "expected a number"},
        {"mov.u64 %rd, 18446744073709551616;", "expected a number"},
        {"mov.f32 %r1, 0f3F80;", "expected a number"},
        {"mov.b64 %rd, {%r1, %r2, %r3};", "cannot have 3 parts"},
        {"@%r1 ret;", "expected a predicate"},
        {"@%q ret;", "ret: '%q' is neither declared"},
        {"bra nowhere;", "expected a label"},
        {"here: brx.idx %r1, here;", "not a list of .branchtargets"},
        {"list: .branchtargets nowhere; brx.idx %r1, list;", "expected a label"},
        {"twice: twice: ret;", "'twice' is declared twice"},
        {"ld.param.u64 %rd, [n];", "outside the parameter 'n'"},
        {"ld.u32 %r1, [%rd+4294967296];", "32 bits"},
        {"ld.v2.u32 %r1, [%rd];", "expected '{'"},
        {"atom.add.v2.f32 {%rd, %r1}, [%rd], {1.0, 1.0};", "cannot take 64-bit registers"},
        {"atom.add.noftz.v2.f16 {%rd, %h}, [%rd], {%h, %h};", "cannot take 64-bit registers"},
        {".shared .b8 huge[99999999999999];", "too large"},
        {".pragma \"open;", "string never ends"},
        {"/* open", "comment never ends"},
        {"ret; #", "not PTX"}};
    for (size_t i = 0; i < COUNT(mistakes); i++)
        assert_fails(kernel_with(mistakes[i][0]), GPUX_INVALID, 6, mistakes[i][1]);
    assert_fails("\n.address_size 32", GPUX_INVALID, 2, "expected '64'");
    assert_fails("__global__ void k() {}", GPUX_INVALID, 1, "a PTX directive");
    assert_fails(text(".entry k() %s", repeat(100000, "{")), GPUX_INVALID, 1, "nest");
}

TEST(what_is_not_supported_fails_by_name) {
    static const char *const statements[][2] = {
        {"tex.1d.v4.s32.s32", "{%r0, %r1, %r2, %r3}, [%rd, {%r0}]"},
        {"div.f16", "%h, %h, %h"},
        {"fma.rz.f16x2", "%r0, %r1, %r2, %r3"},
        {"setp.lo.f16", "%p, %h, %h"},
        /* A suffix that changes the result must never be ignored. */
        {"add.sat.u32", "%r0, %r1, %r2"},
        {"min.xorsign.f32", "%r0, %r1, %r2"},
        {"prmt.b32.f8e", "%r0, %r1, %r2, %r3"},
        {"cvt.relu.u16.s32", "%h, %r1"},
        {"cvt.rs.f16.f32", "%h, %r1"},
        {"mul24.wide.u32", "%r0, %r1, %r2"}};
    for (size_t i = 0; i < COUNT(statements); i++)
        assert_fails(kernel_with(text("%s %s;", statements[i][0], statements[i][1])),
                     GPUX_UNSUPPORTED, 6, text("unsupported instruction '%s'", statements[i][0]));
}

TEST(an_unsupported_kernel_leaves_the_others_running) {
    /* The harness's kernel ends early, and its last brace closes the other one. */
    const struct outcome *outcome =
        run(.body = "st.u32 [%data], 7; } .entry other() { suld.b.1d.b32.trap x, [y, {z}];");
    assert_int_equal(outcome->data.u32[0], 7);

    const char *ptx =
        HEADER ".entry k() {\nret;\nwgmma.fence.sync.aligned;\n}\n.entry good() { ret; }";
    assert_fails(ptx, GPUX_UNSUPPORTED, 6,
                 "kernel 'k': unsupported instruction 'wgmma.fence.sync.aligned' (warpgroup matrix "
                 "products, wgmma, are not simulated)");
    assert_int_equal(lower_text(ptx, strlen(ptx), "good", NULL).status, GPUX_OK);
}

static void assert_lowers_or_says_where(const char *ptx, size_t length) {
    gpux_error error = lower_text(ptx, length, "k", NULL);
    if (!error.status || strstr(error.message, "m.ptx has no kernel 'k'"))
        return;
    assert_in_range(error.status, GPUX_INVALID, GPUX_UNSUPPORTED);
    assert_memory_equal(error.message, "m.ptx:", strlen("m.ptx:"));
    assert_in_range(strtoul(error.message + strlen("m.ptx:"), NULL, 10), 1, 40);
}

TEST(every_truncation_fails_cleanly) {
    size_t closing_brace = (size_t)(strstr(compiled, "}\n.file") - compiled);
    for (size_t length = 0; length < sizeof compiled; length++) {
        assert_lowers_or_says_where(compiled, length);
        if (length <= closing_brace)
            assert_int_equal(lower_text(compiled, length, "k", NULL).status, GPUX_INVALID);
    }
}

TEST(damaged_text_lowers_or_fails_cleanly) {
    static const char marks[] = "{}[]()<>,;:@!|+-.%_\" \n019x\xFF";
    uint64_t seed = 4;
    for (unsigned round = 0; round < 10000; round++) {
        char ptx[sizeof compiled];
        memcpy(ptx, compiled, sizeof ptx);
        size_t room = sizeof ptx - 16, at = next_random(&seed) % room,
               span = next_random(&seed) % 16;
        if (round % 3 == 0)
            ptx[at] = marks[next_random(&seed) % sizeof marks];
        else if (round % 3 == 1)
            memset(ptx + at, ' ', span);
        else
            memcpy(ptx + at, compiled + next_random(&seed) % room, span);
        assert_lowers_or_says_where(ptx, sizeof ptx - 1);
    }
}

int test_parser(void) {
    const struct CMUnitTest tests[] = {
        RUN(compiler_output_parses),
        RUN(line_endings_and_a_byte_order_mark),
        RUN(a_file_s_name_has_c_s_escapes),
        RUN(spellings_of_numbers),
        RUN(an_inner_scope_has_its_own_names),
        RUN(mistakes_name_their_line),
        RUN(what_is_not_supported_fails_by_name),
        RUN(an_unsupported_kernel_leaves_the_others_running),
        RUN(every_truncation_fails_cleanly),
        RUN(damaged_text_lowers_or_fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
