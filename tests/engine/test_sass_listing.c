/* Listings as nvdisasm prints them, and text that is no listing. */
#include "machine_code.h"

#include <stdlib.h>
#include <string.h>

#define CODE(address, text) \
    "  /*" #address "*/  " text " ;  /* 0x0000000000007918 */\n\t/* 0x000fc00000000000 */\n"
#define ATTRIBUTE(name, bytes) \
    "\t//----- nvinfo : EIATTR_" name "\n\t.align 4\n\t.byte 0x04, 0x00\n\t.short " #bytes "\n"

/* clang-format off */
static const char listing[] =
    "\t.target\tsm_90a\n\n"
    "//--------------------- .debug_frame --------------------------\n"
    "\t.section\t.debug_frame,\"\",@progbits\n.debug_frame:\n /*0044*/ .dword k\n .string \"k:\"\n"
    "\t.section\t.nv.info,\"\",@\"SHT_CUDA_INFO\"\n"
    ATTRIBUTE("REGCOUNT", (.L_2 - .L_1)) ".L_1:\n /*0004*/ .word index@(k)\n .word 0x18\n.L_2:\n"
    ATTRIBUTE("FRAME_SIZE", 8) " .word index@(k), 0x30\n"
    "\t.section\t.nv.info.k,\"\",@\"SHT_CUDA_INFO\"\n"
    ATTRIBUTE("PARAM_CBANK", 8) " .word index@(.nv.constant0.k)\n .short 0x0210, 0x0016\n"
    ATTRIBUTE("KPARAM_INFO", 12) " .word 0\n .short 2, 0x14\n .byte 0x00, 0xf0, 0x09, 0x00\n"
    ATTRIBUTE("KPARAM_INFO", 12) " .word 0\n .short 1, 0x08\n .byte 0x00, 0xf0, 0x31, 0x00\n"
    ATTRIBUTE("KPARAM_INFO_V2", 12) " .word 0\n .short 0, 0x00\n .byte 0x08, 0x00, 0x00, 0x00\n"
    ATTRIBUTE("MAX_THREADS", 12) " .word 0x20, 0x3, 0x1\n"
    ATTRIBUTE("CTA_PER_CLUSTER", 12) " .word 0x2, 0x1, 0x1\n"
    ATTRIBUTE("EXTERNS", 4) " .word index@(vprintf)\n"
    "\t.section\t.nv.constant3,\"a\",@progbits\n .align 8\n"
    " .type c,@object\n .size c,(.L_3 - c)\nc:\n /*0000*/ .dword fun@R_CUDA_G64((g + 0x4))\n.L_3:\n"
    "\t.section\t.text.k,\"ax\",@progbits\n .align 128\n .type k,@function\n"
    " .size k,(.L_x_1 - k)\n .other k,@\"STO_CUDA_ENTRY STV_DEFAULT\"\nk:\n.text.k:\n"
    CODE(0000, "NOP")
    "\t//## File \"/a b/h.cuh\", line 3 inlined at \"/a b/h.cuh\", line 5\n"
    "\t//## File \"/a b/h.cuh\", line 5 inlined at \"k.cu\", line 20\n\t//## File \"k.cu\", line 20\n"
    CODE(0010, "@!P0 IMAD.MOV.U32 R4, RZ, RZ, c[0x3][0x4]")
    "\t//## File \"k.cu\", line 21\n"
    CODE(0020, "EXIT") ".L_x_0:\n" CODE(0030, "BRA `(.L_x_0)") ".L_x_1:\n"
    "\t.section\t.nv.global.init,\"aw\",@progbits\n .align 4\n"
    " .type g,@object\n .size g,(.L_4 - g)\ng:\n /*0000*/ .byte 0x01, 0x02\n .zero 6\n"
    " /*0008*/ .word 0xa0b0c0d0\n.L_4:\n"
    "\t.section\t.nv.shared.k,\"aw\",@nobits\n .align 4\n.nv.shared.k:\n .zero 1152\n"
    "\t.section\t.nv.global,\"aw\",@nobits\n .align 64\n .type m,@object\n .size m,(.L_5 - m)\n"
    " .other m,@\"STV_DEFAULT STO_CUDA_MANAGED\"\nm:\n .zero 100\n.L_5:\n"
    "//--------------------- SYMBOLS --------------------------\n .type vprintf,@function\n";
/* clang-format on */

static gpux_module *module, *layout;
static gpux_kernel *kernel;
static gpux_error error;

static int tidy(__attribute__((unused)) void **state) {
    gpux_kernel_free(kernel);
    gpux_module_free(module);
    gpux_module_free(layout);
    kernel = NULL;
    module = layout = NULL;
    return 0;
}

/* From a buffer of the exact size, so that a sanitizer sees any overrun. */
static gpux_status load_part(const char *source, size_t length, const char *ptx) {
    char *exact = memcpy(malloc(length + !length), source, length);
    tidy(NULL);
    if (ptx)
        assert_int_equal(gpux_module_new(ptx, strlen(ptx), "k.ptx", &layout, &error), GPUX_OK);
    gpux_status status = gpux_module_new_sass(exact, length, "k.sass", layout, &module, &error);
    free(exact);
    return status ? status : gpux_kernel_new(module, "k", &kernel, &error);
}

static void load(const char *source, const char *ptx) {
    if (load_part(source, strlen(source), ptx))
        fail_msg("%s", error.message);
}

static const char *replaced(const char *old, const char *new) {
    const char *at = strstr(listing, old);
    assert_non_null(at);
    return text("%.*s%s%s", (int)(at - listing), listing, new, at + strlen(old));
}

static unsigned line_of(const char *part) {
    unsigned line = 1;
    for (const char *c = listing; c < strstr(listing, part); c++)
        line += *c == '\n';
    return line;
}

static void assert_variable(size_t index, const char *name, uint64_t offset, uint64_t size) {
    gpux_variable variable;
    assert_true(gpux_module_variable(module, index, &variable));
    assert_string_equal(variable.name, name);
    assert_int_equal(variable.offset, offset);
    assert_int_equal(variable.size, size);
    assert_int_equal(variable.is_constant, *name == 'c');
    assert_int_equal(variable.is_managed, *name == 'm');
}

static void assert_initial_values(uint64_t c, uint64_t g) {
    enum { ADDRESS = 0x7000 };
    uint8_t bytes[256] = {0}, expected[256] = {0};
    uint64_t pointer = ADDRESS + g + 4;
    memcpy(expected + c, &pointer, sizeof pointer);
    memcpy(expected + g, (const uint8_t[]){1, 2, 0, 0, 0, 0, 0, 0, 0xd0, 0xc0, 0xb0, 0xa0}, 12);
    assert_true(gpux_module_variable_bytes(module) <= sizeof bytes);
    assert_int_equal(gpux_module_initialise(module, ADDRESS, bytes, &error), GPUX_OK);
    assert_memory_equal(bytes, expected, sizeof bytes);
}

static void assert_own_layout(void) {
    assert_variable(0, "c", 0, 8);
    assert_variable(1, "g", 8, 12);
    assert_variable(2, "m", 64, 100);
    assert_int_equal(gpux_module_variable_bytes(module), 164);
    assert_initial_values(0, 8);
    assert_false(gpux_module_describe(module).shares_variables);
}

static void assert_attributes(void) {
    const gpux_kernel_info *info = gpux_kernel_describe(kernel);
    const gpux_kernel_properties *properties = gpux_kernel_properties_of(kernel);
    const char *parameters = "";
    for (const gpux_parameter *p = info->parameters; p < info->parameters + info->parameter_count;
         p++)
        parameters = text("%s%s %u at %u;", parameters, p->type, p->size, p->offset);
    assert_string_equal(parameters, "b64 8 at 0;b8 12 at 8;b16 2 at 20;");
    assert_int_equal(info->argument_bytes, 22);
    assert_int_equal(info->registers, 24);
    assert_int_equal(properties->declared_local, 48);
    assert_int_equal(info->shared, 128); /* without the system's 1 KiB */
    assert_int_equal(properties->max_threads, 96);
    assert_int_equal(properties->required_cluster[0], 2);
    assert_true(properties->prints && !properties->uses_heap && info->needs_variables);
}

static const char *place_of(size_t index) {
    gpux_instruction i;
    assert_true(gpux_kernel_instruction(kernel, index, &i));
    return text("%x %s, %s; %s:%u from %s:%u", i.address, i.opcode, i.text, i.file, i.line,
                i.call_file ? i.call_file : "", i.call_line);
}

static void assert_places(void) {
    assert_string_equal(place_of(0), text("0 NOP, NOP; k.sass:%u from :0", line_of("NOP")));
    assert_string_equal(place_of(1), "10 IMAD.MOV.U32, @!P0 IMAD.MOV.U32 R4, RZ, RZ, c[0x3][0x4]; "
                                     "/a b/h.cuh:3 from k.cu:20");
    assert_string_equal(place_of(2), "20 EXIT, EXIT; k.cu:21 from :0");
}

TEST(attributes_describe_a_kernel) {
    load(listing, NULL);
    assert_attributes();
    assert_null(gpux_module_kernel_name(module, 1));
}

TEST(an_instruction_has_its_source_line_and_the_outermost_call) {
    load(listing, NULL);
    assert_places();
}

TEST(variables_follow_each_other_and_may_hold_addresses) {
    load(listing, NULL);
    assert_own_layout();
    assert_false(gpux_module_describe(module).has_heap);
    load(text("%s.type malloc,@function", listing), NULL);
    assert_int_equal(gpux_module_describe(module).heap_offset, 256);
}

#define VARIABLES(g) \
    ".global .attribute(.managed) .b8 m[100]; .global .u32 unused, g[" #g "]; .const .u64 c;"

TEST(variables_lie_where_the_ptx_has_them_if_it_has_them_all) {
    load(listing, VARIABLES(3));
    assert_true(gpux_module_describe(module).shares_variables);
    assert_variable(0, "m", 0, 100);
    assert_variable(2, "g", 104, 12);
    assert_variable(3, "c", 120, 8);
    assert_initial_values(120, 104);
    load(listing, VARIABLES(2));
    assert_own_layout();
    load(text("%s.type g,@function", listing), VARIABLES(2));
    assert_own_layout();
    load(listing, ".const .u64 c;");
    assert_own_layout();
}

TEST(other_line_ends_and_a_byte_order_mark_change_nothing) {
    char saved[2 * sizeof listing] = "\xEF\xBB\xBF", *end = saved + 3;
    for (const char *c = listing; *c; *end++ = *c++)
        if (*c == '\n')
            *end++ = '\r';
    load(saved, NULL);
    assert_attributes();
    assert_places();
    assert_own_layout();
}

TEST(either_directive_names_the_target) {
    load(listing, NULL);
    assert_string_equal(gpux_module_describe(module).target, "sm_90a");
    load(replaced(".target\tsm_90a",
                  ".headerflags @\"EF_CUDA_SM86 EF_CUDA_VIRTUAL_SM(EF_CUDA_SM75)\""),
         NULL);
    assert_string_equal(gpux_module_describe(module).target, "sm_86");
    assert_int_equal(gpux_kernel_describe(kernel)->shared, 1152);
}

TEST(a_constant_may_have_a_blank_within_it) {
    assert_int_equal(COMPUTED("MOV R12, c[0x0] [0x0];", 0)[0], 1); /* the block's width */
}

TEST(damage_is_named) {
    static const char *const cases[][3] = {
        {"sm_90a", "sm_70", "k.sass is machine code for sm_70; gpux runs that for sm_75 to sm_90"},
        {"sm_90a", "sm_100a", "is machine code for sm_100a"},
        {".target", ".other", "names no target"},
        {" .zero 6\n", "", "this should be at 0x0002, so an earlier line is missing"},
        {"/*0010*/", "/*0020*/", "this should be at 0x0010"},
        {"  /* 0x0000000000007918 */", "", "which `nvdisasm -hex` prints"},
        {"\t/* 0x000fc00000000000 */\n", "", "encoding is missing or damaged"},
        {"0x000fc00000000000", "0x000fc000", "encoding is missing or damaged"},
        {".L_x_0:", ".word 1", "there is data among the instructions"},
        {".L_x_0:", "k:", "'k' is defined twice"},
        {".L_x_0:", "hello", "nvdisasm prints no such line: 'hello'"},
        {".L_x_1:", "", "the end of 'k' is missing"},
        {".nv.global,", ".nv.global.init,", "there are two sections '.nv.global.init'"},
        {"(g + 0x4)", "(h + 0x4)", "is neither a number nor an address"},
        {"(.L_4 - g)", "13", "the variable 'g' has no size that fits its place"},
        {".zero 100", ".zero many", "'many' is not a size"},
        {".word 0x18", ".word 0", "has no count of registers"},
        {".short 2, 0x14", ".short 1, 0x14", "its parameter 1 is malformed"},
        {".short 2, 0x14", ".short 2, 0x15", "its parameter 2 is malformed"},
        {"index@(vprintf)", "index@(puts)\n.type puts,@function", "calls 'puts', which its module"},
        {"NOP", "TEX R0, R1",
         "kernel 'k', address 0x0000: `TEX R0, R1` is not supported (textures)"},
        {"NOP", "LDC R0", "`LDC R0` is not supported"},
        {"NOP", "LDS R0, [R1+R2]", "`LDS R0, [R1+R2]` is not supported"},
        {"NOP", "@P0,MOV", "`@P0,MOV` is not supported"},
        {"BRA `(.L_x_0)", "MOV R0, RZ", "no instruction follows it"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *damaged = replaced(cases[i][0], cases[i][1]);
        assert_int_not_equal(load_part(damaged, strlen(damaged), NULL), GPUX_OK);
        assert_contains(error.message, cases[i][2]);
    }
    load_part(replaced("/*0010*/", "/*0020*/"), strlen(listing), NULL);
    assert_contains(error.message, text("k.sass:%u: ", line_of("/*0010*/")));
    load_part("\177ELF\2\1\1\0", 8, NULL);
    assert_contains(error.message, "k.sass is not text");
}

TEST(a_listing_that_ends_before_what_its_kernel_needs_is_refused) {
    for (size_t length = 0; length < (size_t)(strstr(listing, ".L_4:") - listing); length++) {
        assert_int_not_equal(load_part(listing, length, NULL), GPUX_OK);
        assert_memory_equal(error.message, "k.sass", strlen("k.sass"));
    }
}

int test_sass_listing(void) {
    const struct CMUnitTest tests[] = {
        RUN(attributes_describe_a_kernel),
        RUN(an_instruction_has_its_source_line_and_the_outermost_call),
        RUN(variables_follow_each_other_and_may_hold_addresses),
        RUN(variables_lie_where_the_ptx_has_them_if_it_has_them_all),
        RUN(other_line_ends_and_a_byte_order_mark_change_nothing),
        RUN(either_directive_names_the_target),
        RUN(a_constant_may_have_a_blank_within_it),
        RUN(damage_is_named),
        RUN(a_listing_that_ends_before_what_its_kernel_needs_is_refused)};
    return cmocka_run_group_tests(tests, NULL, tidy);
}
