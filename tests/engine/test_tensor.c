/* Matrix instructions: their values by the PTX manual's layouts, and their time. */
#include "timing.h"

#include <string.h>

#define ALL_TYPES \
    "sm.units.tensor.flops.bf16=128 sm.units.tensor.flops.tf32=64 sm.units.tensor.flops.int8=256"
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#define FACTORS "{%r1,%r2,%r3,%r4}, {%r5,%r6}"
#define DEPENDENT_MMA MMA " {%f0,%f1,%f2,%f3}, " FACTORS ", {%f0,%f1,%f2,%f3};"
#define INDEPENDENT_MMA MMA " {%f4,%f5,%f6,%f7}, " FACTORS ", {%f0,%f1,%f2,%f3};"

static unsigned size_of(const char *type) {
    return strstr(type, "16") ? 2 : strstr(type, "32") ? 4 : 1;
}

static void put(uint8_t *to, const char *type, int value) {
    float single = (float)value;
    uint32_t bits = (uint32_t)value;
    if (size_of(type) == 2)
        bits = type[0] == 'b' ? gpux_bf16_encode(value) : gpux_f16_encode(value);
    else if (strstr(type, "f32"))
        memcpy(&bits, &single, sizeof bits);
    memcpy(to, &bits, size_of(type));
}

static const char *registers(unsigned first, unsigned count) {
    const char *list = text("%%r%u", first);
    for (unsigned i = 1; i < count; i++)
        list = text("%s,%%r%u", list, first + i);
    return text("{%s}", list);
}

/* Small whole numbers, which differ between the groups of a wide warp. */
static int in_a(unsigned group, unsigned row, unsigned k) {
    return (int)((row * 7 + k * 3 + row * k + group) % 11) - 5;
}

static int in_b(unsigned k, unsigned column) {
    return (int)((k * 5 + column * 2 + k * k * column) % 7) - 3;
}

static int in_c(unsigned row, unsigned column) {
    return (int)(row * 3) - (int)column;
}

static int in_d(unsigned group, unsigned row, unsigned column, unsigned depth) {
    int sum = in_c(row, column);
    for (unsigned k = 0; k < depth; k++)
        sum += in_a(group, row, k) * in_b(k, column);
    return sum;
}

static void assert_holds(const uint8_t *place, const char *type, int value) {
    uint8_t expected[4];
    put(expected, type, value);
    assert_memory_equal(place, expected, size_of(type));
}

struct form {
    unsigned m, n, k;
    const char *factor, *sum;
};

/* A lane has 64 bytes: 16 of A, then of B, of C and of D. */
static void check_mma(struct form f, unsigned width) {
    uint8_t lanes[64][64] = {{0}};
    size_t size = size_of(f.factor), packed = 4 / size, height = f.m / 8, sum = size_of(f.sum);
    unsigned a_count = f.m * f.k / 32, b_count = 8 * f.k / 32, c_count = f.m / 4;
    for (unsigned lane = 0; lane < 64; lane++) {
        unsigned g = lane % 32 / 4, t = lane % 4;
        for (size_t i = 0; i < a_count; i++)
            put(lanes[lane] + i * size, f.factor,
                in_a(lane / 32, (unsigned)(g + i / packed % height * 8),
                     (unsigned)(t * packed + i % packed + i / packed / height * 4 * packed)));
        for (size_t i = 0; i < b_count; i++)
            put(lanes[lane] + 16 + i * size, f.factor,
                in_b((unsigned)(t * packed + i % packed + i / packed * 4 * packed), g));
        for (unsigned i = 0; i < c_count; i++)
            put(lanes[lane] + 32 + i * sum, f.sum, in_c(g + i / 2 * 8, 2 * t + i % 2));
    }
    const char *sums = registers(9, c_count * size_of(f.sum) / 4);
    const char *body = text("%s ld.global.v4.b32 {%%r1,%%r2,%%r3,%%r4}, [%%rd0];"
                            "ld.global.v2.b32 {%%r5,%%r6}, [%%rd0+16];"
                            "ld.global.v4.b32 {%%r9,%%r10,%%r11,%%r12}, [%%rd0+32];"
                            "mma.sync.aligned.m%un8k%u.row.col.%s.%s.%s.%s %s, %s, %s, %s;"
                            "st.global.v4.b32 [%%rd0+48], {%%r9,%%r10,%%r11,%%r12};",
                            OWN_PLACE(64), f.m, f.k, f.sum, f.factor, f.factor, f.sum, sums,
                            registers(1, a_count * size_of(f.factor) / 4),
                            registers(5, b_count * size_of(f.factor) / 4), sums);
    const struct outcome *o =
        run(.arch = text(ALL_TYPES " sm.warp_size=%u", width), .body = body, .threads = 64,
            .input = lanes, .input_bytes = sizeof lanes, .config.portable = width == 64);
    for (unsigned lane = 0; lane < 64; lane++)
        for (unsigned i = 0; i < c_count; i++)
            assert_holds(&o->data.u8[lane * 64 + 48 + i * sum], f.sum,
                         in_d(lane / 32, lane % 32 / 4 + i / 2 * 8, lane % 4 * 2 + i % 2, f.k));
}

TEST(mma_multiplies_in_every_shape_and_type) {
    static const struct form forms[] = {
        {16, 8, 8, "f16", "f32"},  {16, 8, 16, "f16", "f32"}, {16, 8, 8, "f16", "f16"},
        {16, 8, 16, "f16", "f16"}, {16, 8, 8, "bf16", "f32"}, {16, 8, 16, "bf16", "f32"},
        {16, 8, 4, "tf32", "f32"}, {16, 8, 8, "tf32", "f32"}, {8, 8, 16, "s8", "s32"},
        {16, 8, 16, "s8", "s32"},  {16, 8, 32, "s8", "s32"}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        for (unsigned width = 32; width <= 64; width *= 2)
            check_mma(forms[i], width);
}

enum { STRIDE = 48, MATRIX = 32 * STRIDE * 4 };

static size_t place(unsigned matrix, bool by_rows, unsigned row, unsigned column,
                    const char *type) {
    return matrix * MATRIX +
           (by_rows ? row * STRIDE + column : column * STRIDE + row) * size_of(type);
}

/* Each bit of `layouts` makes one of A, B, C and D row-major. */
static void check_wmma(struct form f, unsigned layouts) {
    static uint8_t matrices[3 * MATRIX];
    for (unsigned i = 0; i < 32; i++) {
        for (unsigned j = 0; j < 32; j++) {
            put(matrices + place(0, layouts & 1, i, j, f.factor), f.factor, in_a(0, i, j));
            put(matrices + place(1, layouts & 2, i, j, f.factor), f.factor, in_b(i, j));
            put(matrices + place(2, layouts & 4, i, j, f.sum), f.sum, in_c(i, j));
        }
    }
    bool is_f16 = strcmp(f.factor, "f16") == 0;
    const char *shape = text("m%un%uk%u", f.m, f.n, f.k), *order[4];
    const char *a = registers(0, is_f16 ? 8 : f.m * f.k * size_of(f.factor) / 128);
    const char *b = registers(8, is_f16 ? 8 : f.n * f.k * size_of(f.factor) / 128);
    const char *c = registers(16, 2 * size_of(f.sum)),
               *types = is_f16 ? "" : text(".%s.%s", f.factor, f.factor);
    for (unsigned i = 0; i < 4; i++)
        order[i] = layouts >> i & 1 ? "row" : "col";
    const char *body =
        text("wmma.load.a.sync.aligned.%s.%s.%s %s, [%%data], 48;"
             "wmma.load.b.sync.aligned.%s.%s.global.%s %s, [%%data+6144], 48;"
             "wmma.load.c.sync.aligned.%s.%s.%s %s, [%%data+12288], 48;"
             "wmma.mma.sync.aligned.%s.%s.%s.%s%s.%s %s, %s, %s, %s;"
             "wmma.store.d.sync.aligned.%s.%s.%s [%%data+18432], %s, 48;",
             order[0], shape, f.factor, a, order[1], shape, f.factor, b, order[2], shape, f.sum, c,
             order[0], order[1], shape, f.sum, types, f.sum, c, a, b, c, order[3], shape, f.sum, c);
    const struct outcome *o =
        run(.arch = ALL_TYPES, .body = body, .input = matrices, .input_bytes = sizeof matrices);
    for (unsigned row = 0; row < 32; row++)
        for (unsigned column = 0; column < 32; column++)
            assert_holds(&o->data.u8[place(3, layouts & 8, row, column, f.sum)], f.sum,
                         row < f.m && column < f.n ? in_d(0, row, column, f.k) : 0);
    assert_int_equal(counter(o, "units.tensor.instructions"), 2);
}

TEST(wmma_multiplies_in_every_shape_type_and_layout) {
    static const char *const types[][2] = {
        {"f16", "f32"}, {"f16", "f16"}, {"bf16", "f32"}, {"s8", "s32"}};
    for (unsigned layouts = 0; layouts < 16; layouts++) {
        check_wmma((struct form){16, 16, 8, "tf32", "f32"}, layouts);
        for (unsigned m = 8; m <= 32; m *= 2)
            for (size_t t = 0; t < 4; t++)
                check_wmma((struct form){m, 256 / m, 16, types[t][0], types[t][1]}, layouts);
    }
}

TEST(bytes_are_signed_as_named_and_sums_can_saturate) {
    const char *format =
        "mov.b32 %%r1, -1; mov.b32 %%r2, %d; mma.sync.aligned.m8n8k16.row.col%s.s32 {%%r3,%%r4}, "
        "{%%r1}, {%%r1}, {%%r2,%%r2}; st.global.b32 [%%data], %%r3;";
    assert_int_equal(run(.arch = ALL_TYPES, .body = text(format, 0, ".s32.u8.s8"))->data.u32[0],
                     (uint32_t)(-16 * 255));
    assert_int_equal(
        run(.arch = ALL_TYPES, .body = text(format, INT32_MAX, ".s32.s8.s8"))->data.u32[0],
        INT32_MAX + 16U);
    assert_int_equal(run(.arch = ALL_TYPES, .body = text(format, INT32_MAX, ".satfinite.s32.s8.s8"))
                         ->data.u32[0],
                     INT32_MAX);
}

/* Lane i holds halves 8i to 8i + 7 of `tile`, numbered so, and names that row. */
#define NUMBERED_ROWS                                                                              \
    OWN_16_BYTES "mov.u32 %r9, tile; mad.lo.u32 %r9, %r0, 16, %r9; mul.lo.u32 %r1, %r0, 0x80008; " \
                 "add.u32 %r1, %r1, 0x10000;"                                                      \
                 "add.u32 %r2, %r1, 0x20002; add.u32 %r3, %r2, 0x20002; add.u32 %r4, %r3, "        \
                 "0x20002; st.shared.v4.b32 [%r9], {%r1,%r2,%r3,%r4}; bar.sync 0;"

TEST(ldmatrix_deals_rows_or_columns_to_the_lanes) {
    for (unsigned transposes = 0; transposes < 2; transposes++) {
        const struct outcome *o =
            run(.arch = "sm.warp_size=64", .threads = 64,
                .body = text("%s ldmatrix.sync.aligned.m8n8.x4%s.shared.b16 {%%r1,%%r2,%%r3,%%r4}, "
                             "[%%r9]; st.global.v4.b32 [%%rd0], {%%r1,%%r2,%%r3,%%r4};",
                             NUMBERED_ROWS, transposes ? ".trans" : ""));
        for (unsigned i = 0; i < 64 * 4; i++) {
            unsigned lane = i / 4, matrix = lane / 32 * 4 + i % 4, g = lane % 32 / 4, t = lane % 4;
            unsigned first = 64 * matrix + (transposes ? 16 * t + g : 8 * g + 2 * t);
            assert_int_equal(o->data.u32[i], first | (first + (transposes ? 8 : 1)) << 16);
        }
    }
}

TEST(stmatrix_undoes_ldmatrix) {
    const struct outcome *o =
        run(.body = NUMBERED_ROWS
            "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r1,%r2}, [%r9];"
            "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%r9+1024], {%r1,%r2}; ld.shared.b32 "
            "%r1, [%r9+1024]; st.global.b32 [%rd0], %r1;");
    for (size_t lane = 0; lane < 32; lane++)
        assert_int_equal(o->data.u32[4 * lane], lane < 16 ? 8 * lane | (8 * lane + 1) << 16 : 0);
}

TEST(the_banks_take_a_matrix_eight_rows_at_a_time) {
    static const unsigned strides[] = {16, 32, 128, 144}, passes[] = {4, 8, 32, 4};
    for (size_t i = 0; i < 4; i++) {
        const struct outcome *o =
            run(.body =
                    text("mov.u32 %%r0, %%tid.x; mad.lo.u32 %%r0, %%r0, %u, tile; "
                         "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%%r1,%%r2,%%r3,%%r4}, [%%r0];",
                         strides[i]));
        assert_int_equal(counter(o, "shared.passes"), passes[i]);
        assert_int_equal(counter(o, "shared.conflicts"), passes[i] - 4);
    }
}

/* m16n8k16 is 4,096 FLOPs. */
TEST(a_core_is_held_for_the_flops_and_a_chain_for_the_latency) {
    assert_int_equal(cycles_a_step("sm.units.tensor.cores=1", 32, "", INDEPENDENT_MMA), 4096 / 128);
    assert_int_equal(cycles_a_step("sm.units.tensor.cores=2", 32, "", INDEPENDENT_MMA), 4096 / 256);
    assert_int_equal(cycles_a_step("sm.warp_size=64", 64, "", INDEPENDENT_MMA), 2 * 4096 / 256);
    assert_int_equal(cycles_a_step("sm.units.tensor.cores=1 sm.units.tensor.flops.f16=1024", 32, "",
                                   INDEPENDENT_MMA),
                     4);
    assert_int_equal(cycles_a_step("sm.units.tensor.latency=50", 32, "", DEPENDENT_MMA), 50);
    assert_int_equal(cycles_a_step("sm.units.tensor.flops.f16=64", 32, "", DEPENDENT_MMA), 64);
    const struct outcome *o =
        run(.arch = "sm.units.tensor.flops.int8=512",
            .body = "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%f0,%f1,%f2,%f3}, " FACTORS
                    ", {0,0,0,0};");
    assert_int_equal(counter(o, "units.tensor.busy_cycles"), 8192 / 512);
}

TEST(a_missing_unit_or_type_is_named) {
    const struct outcome *o = attempt(.arch = "sm.units.tensor.cores=0", .body = DEPENDENT_MMA);
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
    assert_contains(o->error.message, MMA " needs the tensor unit, and sm.units.tensor.cores is 0");
    o = attempt(.body =
                    "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%f0,%f1,%f2,%f3}, " FACTORS
                    ", {%f0,%f1,%f2,%f3};");
    assert_int_equal(o->error.status, GPUX_INFEASIBLE);
    assert_contains(o->error.message, "sm.units.tensor.flops.tf32 is 0");
}

TEST(other_shapes_and_types_are_refused_by_name) {
    static const char *const opcodes[] = {"mma.sync.aligned.m8n8k16.row.col.f64.f64.f64.f64",
                                          "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.s8.f32",
                                          "mma.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32",
                                          "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
                                          "mma.sync.aligned.m16n8k16.row.col.f16.bf16.bf16.f16",
                                          "wmma.load.a.sync.aligned.col.m8n8k32.s4",
                                          "wmma.load.a.sync.aligned.row.m16n16k16.tf32",
                                          "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8"};
    for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes; i++) {
        const struct outcome *o = attempt(.body = text("%s {%%r0};", opcodes[i]));
        assert_int_equal(o->error.status, GPUX_UNSUPPORTED);
        assert_contains(o->error.message, opcodes[i]);
    }
}

TEST(a_matrix_takes_a_whole_warp_and_rows_within_bounds) {
    assert_contains(attempt(.threads = 48, .body = DEPENDENT_MMA)->error.message,
                    "is one of 16 lanes that run it");
    assert_contains(
        attempt(.body = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [tile+8];")->error.message,
        "misaligned");
    assert_contains(
        attempt(.body =
                    "wmma.load.c.sync.aligned.row.m16n16k16.f16 {%r0,%r1,%r2,%r3}, [%data], 65536;")
            ->error.message,
        "outside array #1");
}

/* Two cores take turns, and each has 128 FLOPs a cycle. */
TEST(sums_in_f32_and_an_overhead_hold_a_core_for_longer) {
    const char *in_f16 =
        "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r9,%r10}, " FACTORS ", {%r7,%r8};";
    assert_int_equal(cycles_a_step("sm.units.tensor.f32_passes=3", 32, "", INDEPENDENT_MMA),
                     3 * 4096 / 128 / 2);
    assert_int_equal(cycles_a_step("sm.units.tensor.f32_passes=3", 32, "", in_f16), 4096 / 128 / 2);
    assert_int_equal(cycles_a_step("sm.units.tensor.overhead=6", 32, "", INDEPENDENT_MMA),
                     (4096 / 128 + 6) / 2);
}

TEST(a_product_keeps_arithmetic_from_issuing_while_it_is_dispatched) {
    const char *body = AS_WRITTEN INDEPENDENT_MMA "fma.rn.f32 %f9, %f8, %f8, %f8;";
    assert_int_equal(counted("states.math_pipe_throttle", .body = body), 0);
    assert_int_equal(
        counted("states.math_pipe_throttle", .arch = "sm.units.tensor.dispatch=10", .body = body),
        10 - 1);
}

int test_tensor(void) {
    const struct CMUnitTest tests[] = {
        RUN(mma_multiplies_in_every_shape_and_type),
        RUN(wmma_multiplies_in_every_shape_type_and_layout),
        RUN(bytes_are_signed_as_named_and_sums_can_saturate),
        RUN(ldmatrix_deals_rows_or_columns_to_the_lanes),
        RUN(stmatrix_undoes_ldmatrix),
        RUN(the_banks_take_a_matrix_eight_rows_at_a_time),
        RUN(a_core_is_held_for_the_flops_and_a_chain_for_the_latency),
        RUN(a_missing_unit_or_type_is_named),
        RUN(other_shapes_and_types_are_refused_by_name),
        RUN(a_matrix_takes_a_whole_warp_and_rows_within_bounds),
        RUN(sums_in_f32_and_an_overhead_hold_a_core_for_longer),
        RUN(a_product_keeps_arithmetic_from_issuing_while_it_is_dispatched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
