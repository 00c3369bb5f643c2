/* Machine code's matrix instructions. The PTX of each is checked against theory and an H100 in
 * other suites, and serves as the reference here. */
#include "machine_code.h"

#include <stdlib.h>
#include <string.h>

#define RATES \
    "sm.units.tensor.flops.bf16=256 sm.units.tensor.flops.tf32=128 sm.units.tensor.flops.int8=512"

enum { THREADS = 64, WORDS = 32 };

/* A thread has 32 words, from R8 on: A from 0, B from 16 and C from 24. D goes where A was. */
static const char *load_all(const char *format, unsigned first) {
    const char *lines = "";
    for (unsigned i = 0; i < WORDS; i++)
        lines = text("%s%s", lines, text(format, first + i, 4 * i));
    return lines;
}

static const char *braced(const char *name, unsigned first, unsigned count) {
    const char *list = text("{%s%u", name, first);
    for (unsigned i = 1; i < count; i++)
        list = text("%s, %s%u", list, name, first + i);
    return text("%s}", list);
}

static const struct outcome *run_sass(unsigned target, const char *lines, const void *input) {
    return run(.arch = RATES " sm.warp_size=64", .threads = THREADS, .target = target,
               .registers = 64, .input = input, .input_bytes = sizeof(uint32_t[THREADS][WORDS]),
               .sass = text("%s%s%s STG.E.128 [R2.64], R40; STG.E.128 [R2.64+0x10], R44;",
                            target < 90 ? OWN_BYTES(0x80) : OWN_BYTES_90(0x80),
                            load_all("LDG.E R%u, [R2.64+0x%x];", 8), lines));
}

static const struct product {
    unsigned target;
    const char *sass, *ptx;
    unsigned d, a, b, c; /* registers, as PTX counts them */
} products[] = {
    {75, "HMMA.1688.F16 R40, R8, R24, R32;", "m16n8k8.row.col.f16.f16.f16.f16", 2, 2, 1, 2},
    {80, "HMMA.16816.F32 R40, R8, R24, R32;", "m16n8k16.row.col.f32.f16.f16.f32", 4, 4, 2, 4},
    {80, "HMMA.16816.F32.BF16 R40, R8, R24, R32;", "m16n8k16.row.col.f32.bf16.bf16.f32", 4, 4, 2,
     4},
    {80, "HMMA.1684.F32.TF32 R40, R8, R24, R32;", "m16n8k4.row.col.f32.tf32.tf32.f32", 4, 2, 1, 4},
    {75, "IMMA.8816.S8.U8 R40, R8.ROW, R24.COL, R32;", "m8n8k16.row.col.s32.s8.u8.s32", 2, 1, 1, 2},
    {80, "IMMA.16864.U4.S4.SAT R40, R8.ROW, R24.COL, R32;",
     "m16n8k64.row.col.satfinite.s32.u4.s4.s32", 4, 4, 2, 4},
    {80, "BMMA.168128.XOR.POPC R40, R8.ROW, R24.COL, R32;",
     "m16n8k128.row.col.s32.b1.b1.s32.xor.popc", 4, 2, 1, 4},
    {90, "BMMA.168256.AND.POPC R40, R8.ROW, R24.COL, R32;",
     "m16n8k256.row.col.s32.b1.b1.s32.and.popc", 4, 4, 2, 4},
    {89, "QMMA.16832.F32.E4M3.E5M2 R40, R8.ROW, R24.COL, R32;",
     "m16n8k32.row.col.f32.e4m3.e5m2.f32", 4, 4, 2, 4},
    {80, "DMMA.884.RZ R40, R8, R24, R32;", "m8n8k4.row.col.rz.f64.f64.f64.f64", 2, 1, 1, 2},
    {90, "DMMA.16x8x16 R40, R8, R24, R32;", "m16n8k16.row.col.f64.f64.f64.f64", 4, 8, 4, 4},
    {75,
     "HMMA.884.F16.F16.STEP0 R40, R8.COL, R24.ROW, R32;"
     "HMMA.884.F16.F16.STEP1 R42, R8.COL, R24.ROW, R34;",
     "m8n8k4.col.row.f16.f16.f16.f16", 4, 2, 2, 4},
    {75,
     "HMMA.884.F32.F16.STEP0 R40, R8.ROW, R24.COL, R32;"
     "HMMA.884.F32.F16.STEP1 R42, R8.ROW, R24.COL, R32;"
     "HMMA.884.F32.F16.STEP2 R44, R8.ROW, R24.COL, R34;"
     "HMMA.884.F32.F16.STEP3 R46, R8.ROW, R24.COL, R34;",
     "m8n8k4.row.col.f32.f16.f16.f16", 8, 2, 2, 4},
    {75,
     "HMMA.884.F32.F32.STEP0 R40, R8.ROW, R24.ROW, R32;"
     "HMMA.884.F32.F32.STEP1 R42, R8.ROW, R24.ROW, R34;"
     "HMMA.884.F32.F32.STEP2 R44, R8.ROW, R24.ROW, R36;"
     "HMMA.884.F32.F32.STEP3 R46, R8.ROW, R24.ROW, R38;",
     "m8n8k4.row.row.f32.f16.f16.f32", 8, 2, 2, 8}};

static const char *ptx_of(const struct product *p, unsigned size) {
    const char *name = size == 8 ? "%fd" : "%r", *body = OWN_PLACE(128);
    unsigned first = size == 8 ? 0 : 8, count = 4 * WORDS / size;
    for (unsigned i = 0; i < count; i++)
        body =
            text("%s ld.global.b%u %s%u, [%%rd0+%u];", body, 8 * size, name, first + i, size * i);
    body = text("%s mma.sync.aligned.%s %s, %s, %s, %s;", body, p->ptx,
                braced(name, first + count, p->d), braced(name, first, p->a),
                braced(name, first + count / 2, p->b), braced(name, first + count / 4 * 3, p->c));
    for (unsigned i = 0; i < p->d; i++)
        body = text("%s st.global.b%u [%%rd0+%u], %s%u;", body, 8 * size, size * i, name,
                    first + count + i);
    return body;
}

TEST(a_product_has_the_bits_and_the_flops_of_its_ptx) {
    static const char *const counters[] = {"tensor.f16_flops", "tensor.bf16_flops",
                                           "tensor.tf32_flops", "tensor.int8_flops"};
    static uint32_t input[THREADS][WORDS];
    uint64_t seed = 1;
    struct outcome *reference = malloc(sizeof *reference);
    assert_non_null(reference);
    for (unsigned i = 0; i < THREADS * WORDS; i++) /* finite in every format, and of like size */
        input[i / WORDS][i % WORDS] = ((uint32_t)next_random(&seed) & 0x80B780B7) | 0x3C003C00;
    for (const struct product *p = products; p < products + sizeof products / sizeof *p; p++) {
        unsigned size = p->sass[0] == 'D' ? 8 : 4;
        *reference = *run(.arch = RATES, .threads = THREADS, .input = input,
                          .input_bytes = sizeof input, .body = ptx_of(p, size));
        const struct outcome *o = run_sass(p->target, p->sass, input);
        for (size_t t = 0; t < THREADS; t++)
            assert_memory_equal(&o->data.u32[t * WORDS], &reference->data.u32[t * WORDS],
                                (size_t)p->d * size);
        for (size_t i = 0; i < sizeof counters / sizeof *counters; i++)
            assert_int_equal(counter(o, counters[i]), counter(reference, counters[i]));
    }
    free(reference);
}

TEST(doubles_take_signs) {
    static double input[THREADS][WORDS / 2];
    for (unsigned i = 0; i < THREADS * WORDS / 2; i++)
        input[i / 16][i % 16] = i % 16 < 8 ? 2 : i % 16 < 12 ? -3 : 5;
    const struct outcome *o = run_sass(90, "DMMA.16x8x8 R40, -R8, |R24|, -R32;", input);
    for (size_t i = 0; i < (size_t)THREADS * 4; i++)
        assert_true(o->data.f64[i / 4 * 16 + i % 4] == 8 * -2 * 3 - 5);
}

TEST(floats_take_signs) {
    static uint32_t input[THREADS][WORDS];
    for (unsigned i = 0; i < THREADS * WORDS; i++) /* 2 as an f32, or twice as an f16 */
        input[i / WORDS][i % WORDS] = i % WORDS < 20 || i % WORDS >= 24 ? 0x40000000 : 0x40004000;
    const struct outcome *o = run_sass(
        80, "HMMA.1688.F32.TF32 R40, -R8, R24, R32; HMMA.1688.F32 R44, R28, -R28, -R32;", input);
    for (size_t i = 0; i < (size_t)THREADS * 8; i++)
        assert_true(o->data.f32[i / 8 * WORDS + i % 8] == (i % 8 < 4 ? 8 * -4 + 2 : 8 * -4 - 2));
}

/* Thread t's row holds the halves 8t to 8t + 7, so a matrix counts up along its rows. */
TEST(fragments_move_as_matrices_of_eight_by_eight) {
    static uint16_t input[THREADS][2 * WORDS];
    for (unsigned i = 0; i < THREADS * 8; i++)
        input[i / 8][i % 8] = (uint16_t)i;
    const struct outcome *o = run_sass(
        90,
        "LEA R4, R0, 0x400, 0x4; STS.128 [R4], R8; LDSM.16.M88.2 R40, [R4]; LDSM.16.MT88 R42, "
        "[R4+0x80];"
        "MOVM.16.MT88 R43, R40; STSM.16.MT88.4 [R4+0x1000], R40; LDSM.16.MT88.4 R44, [R4+0x1000];",
        input);
    for (uint32_t t = 0; t < THREADS; t++) {
        uint32_t first = t / 32 * 256, lane = t % 32;
        uint32_t by_rows = (first + 2 * lane) * 0x10001 + (1 << 16);
        uint32_t by_columns = (first + lane % 4 * 16 + lane / 4) * 0x10001 + (8 << 16);
        uint32_t wanted[] = {by_rows, by_rows + 64 * 0x10001, by_columns + 64 * 0x10001,
                             by_columns};
        assert_memory_equal(&o->data.u32[(size_t)t * WORDS], wanted, sizeof wanted);
        assert_memory_equal(&o->data.u32[(size_t)t * WORDS + 4], wanted, sizeof wanted);
    }
}

TEST(other_forms_are_refused) {
    static const char *const forms[][2] = {
        {"HMMA.SP.16832.F32 R4, R8, R12, R4, R0, 0x0;", "sparse matrices"},
        {"IMMA.SP.16864.S8.S8 R4, R8.ROW, R12.COL, R4, R0, 0x0;", "sparse matrices"},
        {"HMMA.16832.F32 R4, R8, R12, R4;", "not supported"},
        {"HMMA.16816.F16.BF16 R4, R8, R12, R4;", "not supported"},
        {"IMMA.8816.S8.S4 R4, R8.ROW, R12.COL, R4;", "not supported"},
        {"IMMA.8816.S8.S8 R4, R8.COL, R12.COL, R4;", "not supported"},
        {"DMMA.8816 R4, R8, R12, R4;", "not supported"},
        {"DMMA.16x8x16 R4, R248, R12, R4;", "not supported"}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const struct outcome *o = attempt(.sass = forms[i][0]);
        assert_int_equal(o->error.status, GPUX_UNSUPPORTED);
        assert_contains(o->error.message, forms[i][1]);
    }
}

int test_sass_matrices(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_product_has_the_bits_and_the_flops_of_its_ptx),
        RUN(floats_take_signs),
        RUN(doubles_take_signs),
        RUN(fragments_move_as_matrices_of_eight_by_eight),
        RUN(other_forms_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
