/* Machine code's addresses, constant banks, atomics and calls of the driver. */
#include "machine_code.h"

TEST(an_address_adds_a_scaled_register_a_uniform_one_and_an_offset) {
    const struct outcome *o =
        run(.arch = "sm.warp_size=64", .threads = 64,
            .sass = OWN_BYTES(
                0x4) "UMOV UR4, 0x100; STS [R0.X4+UR4+0x4], R0; BAR.SYNC 0x0; SHF.L.U32 R5, R0, "
                     "0x2, RZ;"
                     "LDS R4, [R5+0x100]; ULDC.64 UR6, c[0x0][0x160]; STG.E [R5.U32+UR6+0x8], R4;");
    for (uint32_t i = 1; i < 64; i++)
        assert_int_equal(o->data.u32[i + 2], i - 1);
}

TEST(narrow_loads_extend) {
    const uint32_t *r = COMPUTED("LDG.E.S8 R12, [R2.64+0x1]; LDG.E.U8 R13, [R2.64+0x1]; LDG.E.S16 "
                                 "R14, [R2.64]; LDG.E.U16 R15, [R2.64];",
                                 0x8081);
    assert_memory_equal(r, ((uint32_t[]){0xFFFFFF80, 0x80, 0xFFFF8081, 0x8081}), 16);
}

TEST(generic_addresses_reach_the_stack_and_shared_memory) {
    const struct outcome *o =
        run(.target = 90, .frame = 16,
            .sass = OWN_BYTES_90(
                0x10) "LDC R1, c[0x0][0x28]; VIADD R1, R1, 0xfffffff0; STL [R1+0x4], R0;"
                      "ULDC.64 UR4, c[0x0][0x20]; IADD3 R8, P0, R1, UR4, RZ; IADD3.X R9, RZ, UR5, "
                      "RZ, P0, !PT; LD.E R4, [R8+0x4];"
                      "LEA R10, R0, 0x400, 0x2; S2R R11, SR_SWINHI; ST.E [R10], R0; LDS R5, [R10];"
                      "QSPC.E.L P0, RZ, [R8]; QSPC.E.S P1, RZ, [R8]; QSPC.E.S P2, RZ, [R10]; P2R "
                      "R6, PR, RZ, 0x7; STG.E.128 [R2.64], R4;");
    for (size_t i = 0; i < 32; i++)
        assert_memory_equal(&o->data.u32[4 * i], ((uint32_t[]){(uint32_t)i, (uint32_t)i, 5}), 12);
    assert_int_equal(o->kernel.shared, 16384);
    assert_int_equal(o->kernel.local, 32);
}

static const char constants[] =
    ".section .nv.constant3\n.type table,@object\n.size table,(.L_0 - table)\ntable:\n.word 5, 6, "
    "7\n.L_0:\n"
    ".section .nv.global.init\n.type seed,@object\n.size seed,4\nseed:\n.word 77\n"
    ".section .nv.constant4\n.dword seed\n.dword vprintf\n.type vprintf,@function";

TEST(an_index_outside_a_constant_bank_reads_zero) {
    const struct outcome *o =
        run(.module = constants,
            .sass = OWN_BYTES(0x4) "SHF.L.U32 R5, R0, 0x2, RZ; LDC R4, c[0x3][R5+-0x4];" STORE_R4);
    for (uint32_t i = 0; i < 32; i++)
        assert_int_equal(o->data.u32[i], i >= 1 && i <= 3 ? 4 + i : 0);
}

TEST(a_launch_s_constants_reach_operands) {
    const struct outcome *o =
        run(.module = constants,
            .config = {.constants = &(gpux_constant){"table", (uint32_t[]){100}, 4},
                       .constant_count = 1},
            .sass = OWN_BYTES(0x0) "MOV R4, c[0x3][0x0]; IADD3 R4, R4, c[0x3][0x8], RZ;" STORE_R4);
    assert_int_equal(o->data.u32[0], 107);
}

TEST(a_launch_may_set_a_constant_that_the_code_never_reads) {
    gpux_constant given = {"table", (uint32_t[]){100}, 4};
    gpux_launch_config config = {.constants = &given, .constant_count = 1};
    const char *code = OWN_BYTES(0x0) "MOV R4, 0x9;" STORE_R4;
    assert_int_equal(run(.module = constants, .config = config, .sass = code)->data.u32[0], 9);
    given.name = "tabel";
    assert_contains(attempt(.module = constants, .config = config, .sass = code)->error.message,
                    "did you mean 'table'");
}

TEST(a_variable_s_address_comes_from_its_bank_or_a_relocation) {
    const char *const ways[] = {"MOV R6, c[0x4][0x0]; MOV R7, c[0x4][0x4];",
                                "MOV R6, RZ; LDC.64 R6, c[0x4][R6];",
                                "MOV R6, 32@lo(seed); MOV R7, 32@hi(seed);"};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(run(.module = constants,
                             .sass = text(OWN_BYTES(0x0) "%s LDG.E R4, [R6.64];" STORE_R4, ways[i]))
                             ->data.u32[0],
                         77);
}

TEST(part_of_a_driver_s_word_may_be_read) {
    const struct outcome *o =
        run(.threads = 0x180,
            .sass = OWN_BYTES(0x8) "LDC.S8 R4, c[0x0][0x0]; ULDC.U8 UR4, c[0x0][0x1]; MOV R5, UR4; "
                                   "STG.E.64 [R2.64], R4;");
    assert_int_equal(o->data.u64[0], 0x1FFFFFF80);
}

TEST(the_driver_s_words_describe_the_launch) {
    const struct outcome *o =
        run(.arch = "sms=3", .config = {.block = {2, 3, 4}, .grid = {5, 6, 7}, .shared = 48},
            .sass = OWN_BYTES(0x0) "LDC.64 R4, c[0x0][0x8]; MOV R6, c[0x0][0x2c]; MOV R7, "
                                   "c[0x0][0x10c]; STG.E.128 [R2.64], R4;");
    assert_memory_equal(o->data.u32, ((uint32_t[]){4, 5, 48, 3}), 16);
}

TEST(printf_takes_its_arguments_by_the_calling_convention) {
    const struct outcome *o =
        run(.threads = 1, .module = constants, .input = "%d!\0\0\0\0\0\x2a\0\0", .input_bytes = 12,
            .sass = OWN_BYTES(0x0) "MOV R4, R2; MOV R5, R3; IADD3 R6, R2, 0x8, RZ; MOV R7, R3; "
                                   "CALL.ABS.NOINC `(vprintf);");
    assert_string_equal(o->output, "42!");
}

TEST(printf_reads_the_shared_memory_of_any_block_in_a_cluster) {
    const struct outcome *o =
        run(.target = 90, .module = constants, .arch = "cluster.max_blocks=2", .threads = 1,
            .blocks = 2, .config.cluster = {2},
            .sass = "S2R R0, SR_CgaCtaId; LEA R4, R0, 0x400, 0x18; S2R R5, SR_SWINHI;"
                    "MOV R6, 0x21; STS [R4], R6; CS2R R6, SRZ; CALL.ABS.NOINC `(vprintf);");
    assert_string_equal(o->output, "!!");
}

/* ptxas's loop for a float add. One lane of a bank succeeds each time round. */
TEST(lanes_of_one_bank_take_turns_at_a_cast) {
    const struct outcome *o =
        run(.sass =
                OWN_BYTES(0x0) "LOP3.LUT R6, R0, 0x1, RZ, 0xc0, !PT; BSSY B0, `(.L_b); .L_a: LDS "
                               "R4, [R6.X4]; FADD R5, R4, 1;"
                               "ATOMS.CAST.SPIN R5, [R6.X4], R4, R5; ISETP.EQ.U32.AND P0, PT, R5, "
                               "0x1, PT; @!P0 BRA `(.L_a); BSYNC B0; .L_b: LDS R4, [RZ];" STORE_R4);
    assert_true(o->data.f32[0] == 16);
    assert_int_equal(counter(o, "warp_instructions"), 5 + 16 * 6 + 3);
}

TEST(counting_lanes_takes_one_wavefront) {
    const char *code = OWN_BYTES(0x0) "MOV R5, 0x1; %s; LDS R4, [RZ];" STORE_R4;
    const struct outcome *o = run(.sass = text(code, "ATOMS.POPC.INC.32 RZ, [URZ]"));
    assert_int_equal(o->data.u32[0], 32);
    assert_int_equal(counter(o, "shared.passes"), 1 + 1);
    o = run(.sass = text(code, "ATOMS.ADD RZ, [URZ], R5"));
    assert_int_equal(o->data.u32[0], 32);
    assert_int_equal(counter(o, "shared.passes"), 32 + 1);
}

TEST(a_copy_s_misalignment_is_its_count_of_zeros) {
    const uint32_t *r = COMPUTED(
        "STS.128 [RZ], R8; LDGSTS.E.128.ZFILL [RZ], [R2.64+0xb]; LDGSTS.E [0xc], [R2.64], !PT;"
        "LDGDEPBAR; DEPBAR.LE SB0, 0x0; LDS.128 R12, [RZ];",
        0x11111111, 0x22222222, 3, 4, 9, 9, 9, 9);
    assert_memory_equal(r, ((uint32_t[]){0x11111111, 0x22, 0, 0}), 16);
}

int test_sass_memory(void) {
    const struct CMUnitTest tests[] = {
        RUN(an_address_adds_a_scaled_register_a_uniform_one_and_an_offset),
        RUN(narrow_loads_extend),
        RUN(generic_addresses_reach_the_stack_and_shared_memory),
        RUN(an_index_outside_a_constant_bank_reads_zero),
        RUN(a_launch_s_constants_reach_operands),
        RUN(a_launch_may_set_a_constant_that_the_code_never_reads),
        RUN(a_variable_s_address_comes_from_its_bank_or_a_relocation),
        RUN(the_driver_s_words_describe_the_launch),
        RUN(part_of_a_driver_s_word_may_be_read),
        RUN(printf_takes_its_arguments_by_the_calling_convention),
        RUN(printf_reads_the_shared_memory_of_any_block_in_a_cluster),
        RUN(lanes_of_one_bank_take_turns_at_a_cast),
        RUN(counting_lanes_takes_one_wavefront),
        RUN(a_copy_s_misalignment_is_its_count_of_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
