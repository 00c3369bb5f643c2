/* What machine code's addresses derive from, which host threads rely on, and its properties. */
#include "exec/kernel.h"
#include "machine_code.h"

#include <string.h>

#define PARAMETER(place, size) ATTRIBUTE_HEAD("KPARAM_INFO", 12) ".word 0, " #place ", " #size "\n"

/* Pointers a and b and two ints, the module's variable, and spill code at 0x20 and 0x30. */
// clang-format off
static const char sections[] =
    ATTRIBUTE_HEAD("PARAM_CBANK", 8) ".word 0\n.short 0x160, 24\n" SPILLS_AT(0x20, 0x30)
    PARAMETER(0x80001, 0x21f000) PARAMETER(0x100002, 0x11f000) PARAMETER(0x140003, 0x11f000)
    ".section .nv.global.init\n.type v,@object\n.size v,4\nv:\n.word 0";
// clang-format on

#define A_TO_R2 "LDC.64 R2, c[0x0][0x160];"
#define B_TO_R4 "LDC.64 R4, c[0x0][0x168];"
#define V_TO_R4 "MOV R4, 32@lo(v); MOV R5, 32@hi(v);"

enum { A = 1, B = 2 };

/* It stays valid until the next call, and a call with NULL frees it. */
static const gpux_kernel *decoded(const char *lines) {
    static gpux_kernel *kernel;
    gpux_kernel_free(kernel);
    kernel = NULL;
    if (!lines)
        return NULL;
    const char *listing = listing_of(&(struct trial){.sass = lines, .module = sections});
    gpux_module *module;
    gpux_error error = {0};
    if (!gpux_module_new_sass(listing, strlen(listing), "test.sass", NULL, &module, &error)) {
        gpux_kernel_new(module, "test", &kernel, &error);
        gpux_module_free(module);
    }
    assert_string_equal(error.message, "");
    return kernel;
}

TEST(a_store_s_bases_are_the_pointers_that_reach_it) {
    static const struct {
        const char *lines;
        uint64_t bases;
    } cases[] = {
        {"LDG.E R6, [R4.64]; IMAD.WIDE R2, R6, 0x4, R2; STG.E [R2.64], R0;", A},
        {"LDG.E.64 R6, [R2.64]; LEA R2, P0, R6, R4, 0x2; LEA.HI.X R3, R6, R5, R7, 0x2, P0;"
         "STG.E [R2.64], R0;",
         B},
        {"ULDC.64 UR4, c[0x0][0x168]; STG.E [R2.U32+UR4], R0;", B},
        {"MOV R6, c[0x0][0x174]; IADD3.X R3, R3, R6, RZ, P0, !PT; STG.E [R2.64], R0;", A},
        {"SEL R3, R3, R5, P0; STG.E [R2.64], R0;", A | B},
        {"LDG.E.64 R2, [R4.64]; STG.E [R2.64], R0;", ANY_BASE},
        {V_TO_R4 "STG.E [R4.64], R0;", ANY_BASE},
        {".L_a: STG.E [R2.64], R0; MOV R3, R5; @P0 BRA `(.L_a);", A | B},
        {"STL [R1+0x4], R5; LDL R3, [R1+0x4]; STG.E [R2.64], R0;", B},

        /* guards */
        {"@P0 MOV R3, R5; STG.E [R2.64], R0;", A | B},
        {"@P0 MOV R3, R5; @P0 STG.E [R2.64], R0;", B},
        {"@P0 MOV R3, R5; @!P0 STG.E [R2.64], R0;", A | B},
        {"@P0 MOV R3, R5; ISETP.EQ.AND P0, PT, R0, RZ, PT; @P0 STG.E [R2.64], R0;", A | B},
        {"@P0 MOV R3, R5; @!P0 MOV R3, R5; STG.E [R2.64], R0;", B},

        /* calls */
        {"CALL.REL.NOINC `(.f); STG.E [R2.64], R0; EXIT; .f: MOV R5, RZ; RET.REL.NODEC R20 `(test);"
         ".g: MOV R3, RZ; RET.REL.NODEC R20 `(test);",
         A},
        {"CALL.REL.NOINC `(.f); STG.E [R2.64], R0; EXIT; .f: CALL.REL.NOINC `(.g);"
         "RET.REL.NODEC R20 `(test); .g: MOV R3, R5; RET.REL.NODEC R22 `(test);",
         A | ANY_BASE}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct instruction *store =
            decoded(text(A_TO_R2 B_TO_R4 "%s", cases[i].lines))->program.code;
        while (store->op != OP_STORE || store->space != SPACE_GLOBAL)
            store++;
        assert_int_equal(store->bases, cases[i].bases);
    }
    decoded(NULL);
}

TEST(a_race_ends_the_same_way_on_any_number_of_host_threads) {
    static const char *const targets[] = {"MOV R4, R2; MOV R5, R3;", "MOV R4, RZ; MOV R5, 0x100;",
                                          "STS.64 [RZ], R2; LDS.64 R4, [RZ];"};
    const char *format = OWN_BYTES(0x0) "S2R R8, SR_CTAID.X; %s .L_a: LDG.E R6, [R2.64];"
                                        "IMAD R6, R6, 0x3, R8; STG.E [R4.64], R6;"
                                        "IADD3 R7, R7, 0x1, RZ; ISETP.LT.AND P0, PT, R7, 0x28, PT;"
                                        "@P0 BRA `(.L_a);";
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        struct trial trial = {.arch = "sms=5", .sass = text(format, targets[i]), .blocks = 15};
        const struct outcome *o = run_trial(trial);
        uint64_t value = o->data.u32[0], cycles = counter(o, "cycles");
        trial.config.threads = 3;
        o = run_trial(trial);
        assert_int_equal(o->data.u32[0], value);
        assert_int_equal(counter(o, "cycles"), cycles);
    }
}

#define CLOCK "CS2R.32 R6, SR_CLOCKLO;"
#define CAST_LOOP(sum) ".L_a: LDS R6, [RZ];" sum "ATOMS.CAST.SPIN R7, [RZ], R6, R7;"

TEST(its_properties_say_what_may_vary) {
    static const char *const cases[][2] = {
        {"RED.E.ADD.STRONG.GPU [R2.64], R0;", ""},
        {"ATOMG.E.EXCH.STRONG.GPU PT, RZ, [R2.64], R0;", ""},
        {"ATOMG.E.INC.STRONG.GPU PT, R6, [R2.64], R0; STG.E [R4.64], R6;", " order"},
        {"RED.E.ADD.F32.FTZ.RN.STRONG.GPU [R2.64], R0;", " rounding"},
        {"ATOM.E.ADD.F64.RN.STRONG.GPU P0, RZ, [R2.64], R6;", " rounding"},
        {"LDG.E.STRONG.SYS R6, [R2.64];", " rounding"},
        {CAST_LOOP("FADD R7, R6, 1;"), " rounding"},
        {CAST_LOOP("IADD3 R7, R6, 0x1, RZ;"), ""},
        {CLOCK "MOV R6, 0x1; STG.E [R2.64], R6;", ""},
        {CLOCK "STG.E [R2.64], R6;", " a"},
        {"S2R R6, SR_VIRTUALSMID; IMAD.WIDE R4, R6, 0x4, R4; RED.E.ADD.STRONG.GPU [R4.64], R0;",
         " b"},
        {CLOCK V_TO_R4 "STG.E [R4.64], R6;", " v"},
        {CLOCK "STS [RZ], R6;", " a b v"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const gpux_kernel_properties *p =
            gpux_kernel_properties_of(decoded(text(A_TO_R2 B_TO_R4 "%s", cases[i][0])));
        assert_string_equal(
            text("%s%s%s%s%s", p->rounding_varies ? " rounding" : "",
                 p->order_varies ? " order" : "", p->timed_parameters[0] ? " a" : "",
                 p->timed_parameters[1] ? " b" : "", p->has_timed_variables ? " v" : ""),
            cases[i][1]);
    }

    /* The last two load a constant, and test the operands of a division. */
    const char *sums = "HADD2.BF16_V2 R0, R0, R0; FMUL R0, R0, R0; DADD R2, R2, R2;"
                       "HFMA2.MMA R0, -RZ, RZ, 0, 0; FFMA R0, RZ, R1, R2;";
    assert_int_equal(gpux_kernel_properties_of(decoded(sums))->added_floats,
                     GPUX_ADDS_BF16 | GPUX_ADDS_F64);
    decoded(NULL);
}

int test_sass_dataflow(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_store_s_bases_are_the_pointers_that_reach_it),
        RUN(a_race_ends_the_same_way_on_any_number_of_host_threads),
        RUN(its_properties_say_what_may_vary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
