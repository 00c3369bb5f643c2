/* Generic addresses, ordered and vector atomics, hints, and the special registers. */
#include "machines.h"

/* Leaves in %rd1 a word of the thread's own: in global, shared or local memory by turns. */
#define MIXED_PLACE                                                                               \
    ".local .align 4 .b8 own[4]; rem.u32 %r2, %r0, 3; setp.eq.u32 %p1, %r2, 1; setp.eq.u32 %p2, " \
    "%r2, 2;"                                                                                     \
    "add.u64 %rd1, %rd0, 4096; cvta.shared.u64 %rd2, tile; @%p1 mad.wide.u32 %rd1, %r0, 4, %rd2;" \
    "@%p2 cvta.local.u64 %rd1, own;"

TEST(a_generic_access_may_mean_several_spaces) {
    assert_each(MIXED_PLACE "st.u32 [%rd1], %r0; ld.u32 %r1, [%rd1];", t, .blocks = 1);
    assert_each(MIXED_PLACE "st.volatile.u32 [%rd1], %r0; @!%p2 atom.add.u32 %r3, [%rd1], 7; "
                            "ld.volatile.u32 %r1, [%rd1];",
                t % 3 == 2 ? t : t + 7, .blocks = 1);
    assert_each(MIXED_PLACE "st.u32 [%rd1], %r0; shl.b32 %r3, %r0, 2; ld.shared.u32 %r1, [%r3];",
                t % 3 == 1 ? t : 0, .blocks = 1);
    assert_each(MIXED_PLACE "ld.u32 %r1, [%rd1]; activemask.b32 %r1;", UINT32_MAX, .blocks = 1);
}

TEST(such_an_access_issues_once_for_each_space) {
    const struct outcome *outcome =
        run(.body = OWN_4_BYTES MIXED_PLACE "st.u32 [%rd1], %r0; st.u32 [%rd0], %r0;");
    uint64_t warps = counter(outcome, "warp_instructions"),
             threads = counter(outcome, "thread_instructions");
    assert_int_equal(32 * warps - threads, 2 * 32);
    assert_int_equal(counter(outcome, "shared.requests"), 1);
    assert_int_equal(counter(outcome, "l1.requests"), 3);
}

static const char *is_in(const char *space) {
    return text("%s isspacep.%s %%p0, %%rd1; selp.u32 %%r1, 1, 0, %%p0;", MIXED_PLACE, space);
}

TEST(isspacep_tells_the_spaces_apart) {
    assert_each(is_in("global"), t % 3 == 0, .blocks = 1);
    assert_each(is_in("shared"), t % 3 == 1, .blocks = 1);
    assert_each(is_in("shared::cluster"), t % 3 == 1, .blocks = 1);
    assert_each(is_in("local"), t % 3 == 2, .blocks = 1);
    assert_each(is_in("const"), 0, .blocks = 1);
}

TEST(isspacep_knows_the_kernel_s_parameters) {
    const char *around = "ld.const.u8 %r2, [before]; cvta.param.u64 %rd1, a; sub.u32 %r2, %r0, 4;"
                         "mad.wide.s32 %rd1, %r2, 1, %rd1; isspacep.param::entry %p0, %rd1;"
                         "selp.u32 %r1, 1, 0, %p0;";
    assert_each(around, t >= 4 && t < 4 + 8, .module = ".const .b8 before[64];");
    assert_each(is_in("param"), 0, .blocks = 1);
}

#define CLUSTERS \
    .arch = "sms=2 cluster.max_blocks=2 cluster.sms=2", .blocks = 2, .config.cluster = {2}
#define MAPPED_IN_BLOCK_1                                                                       \
    "setp.eq.u32 %p1, %ctaid.x, 0; @%p1 ret; cvta.shared.u64 %rd1, tile; and.b32 %r2, %r0, 1; " \
    "mapa.u64 %rd2, %rd1, %r2;"

TEST(a_mapped_address_knows_its_block) {
    assert_each(MAPPED_IN_BLOCK_1 "getctarank.u64 %r1, %rd2;", t % 2, CLUSTERS);
    assert_each(MAPPED_IN_BLOCK_1 "getctarank.u64 %r1, %rd1;", 1, CLUSTERS);
    assert_each(MAPPED_IN_BLOCK_1 "isspacep.shared %p0, %rd2; selp.u32 %r1, 1, 0, %p0;", t % 2,
                CLUSTERS);
    assert_each(MAPPED_IN_BLOCK_1 "isspacep.shared::cluster %p0, %rd2; selp.u32 %r1, 1, 0, %p0;", 1,
                CLUSTERS);
    assert_each(MAPPED_IN_BLOCK_1 "st.shared.u32 [tile], 9; mapa.u64 %rd2, %rd1, 1; "
                                  "cvta.to.shared.u64 %rd2, %rd2; ld.shared.u32 %r1, [%rd2];",
                9, CLUSTERS);
}

/* Block 0 keeps writing four equal words. Block 1 adds up how they differ, until it sees the last.
 */
TEST(an_ordered_vector_is_never_seen_in_part) {
    static const uint32_t wanted[] = {50, 50, 50, 50, 1};
    assert_words(wanted, .arch = "sms=2", .blocks = 2, .threads = 1,
                 .body = "mov.u32 %r0, 1; setp.ne.u32 %p0, %ctaid.x, 0; @%p0 bra read;"
                         "write: st.relaxed.gpu.v4.u32 [%data], {%r0, %r0, %r0, %r0}; add.u32 %r0, "
                         "%r0, 1; setp.le.u32 %p0, %r0, 50; @%p0 bra write; ret;"
                         "read: ld.acquire.gpu.v2.u64 {%rd1, %rd2}, [%data]; setp.ne.u64 %p0, "
                         "%rd1, %rd2; @%p0 add.u32 %r0, %r0, 1;"
                         "ld.volatile.global.v4.u32 {_, %r2, %r3, %r4}, [%data]; setp.ne.u32 %p0, "
                         "%r2, %r4; @%p0 add.u32 %r0, %r0, 1;"
                         "setp.ne.u32 %p0, %r3, 50; @%p0 bra read; st.u32 [%data+16], %r0;");
}

TEST(narrow_ordered_vectors_extend_each_element) {
    static const uint32_t input[] = {0x80FF017F}, wanted[] = {0x80FF017F, 0x7F, 0xFFFFFF80, 0x80FF};
    assert_words(
        wanted, .threads = 1, .input = input, .input_bytes = sizeof input,
        .body = "ld.volatile.v4.s8 {%r1, _, _, %r2}, [%data]; ld.mmio.relaxed.sys.global.u16 %r3, "
                "[%data+2];"
                "st.volatile.u32 [%data+4], %r1; st.release.sys.v2.u32 [%data+8], {%r2, %r3};");
}

TEST(b128_is_exchanged_and_compared_as_a_whole) {
    static const uint64_t input[] = {1, 2}, wanted[] = {7, 8, 1, 2, 1, 2, 5, 6};
    for (unsigned shared = 0; shared < 2; shared++)
        assert_words_on_machines(
            (const uint32_t *)wanted, 2 * COUNT(wanted),
            (struct trial){
                .threads = 1,
                .input = input,
                .input_bytes = sizeof input,
                .body = text(
                    "{ .reg .b128 a, b, c; %s ld.b128 a, [%%data]; st.relaxed.gpu.b128 [%%rd0], a;"
                    "mov.b128 b, {1, 3}; mov.b128 c, {5, 6}; atom.cas.b128 b, [%%rd0], b, c; "
                    "st.b128 [%%data+16], b;"
                    "atom.acq_rel.gpu.cas.b128 b, [%%rd0], a, c; mov.b128 {%%rd1, %%rd2}, b; "
                    "st.v2.u64 [%%data+32], {%%rd1, %%rd2};"
                    "mov.b128 c, {7, 8}; atom.exch.b128 c, [%%rd0], c; st.b128 [%%data+48], c;"
                    "ld.acquire.gpu.b128 a, [%%rd0]; st.b128 [%%data], a; }",
                    shared ? "cvta.shared.u64 %rd0, tile;" : "add.u64 %rd0, %data, 256;")});
}

/* Small whole numbers are exact in every type. */
static uint32_t encoded(const char *type, int value) {
    float number = (float)value;
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (strcmp(type, "f32") == 0)
        return bits;
    return *type == 'b' ? bits >> 16
           : !value     ? 0
                        : (bits >> 16 & 0x8000) | ((bits >> 13 & 0x3FFFF) - (112 << 10));
}

static const char *registers(const char *prefix, unsigned first, unsigned count) {
    char list[128] = "";
    for (unsigned i = 0; i < count; i++)
        (void)snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s%u", i ? ", " : "",
                       prefix, first + i);
    return text("{%s}", list);
}

/* A thread's 48 bytes are its target, its operand and the old value. */
static void check_vector(const char *operation, const char *type, unsigned count, uint64_t *seed) {
    enum { THREADS = 40, BYTES = 48 };
    size_t size = strcmp(type, "f32") == 0 ? 4 : 2, each = strstr(type, "x2") ? 4 : size;
    uint32_t input[THREADS * BYTES / 4] = {0}, wanted[COUNT(input)] = {0};
    for (size_t i = 0; i < each * count * THREADS; i += size) {
        size_t at = i / (count * each) * BYTES + i % (count * each);
        int a = (int)(next_random(seed) % 200) - 100, b = (int)(next_random(seed) % 200) - 100;
        int c = operation[1] == 'd' ? a + b : (operation[1] == 'i') == (a < b) ? a : b;
        uint32_t before[] = {encoded(type, a), encoded(type, b), 0},
                 after[] = {encoded(type, c), before[1], before[0]};
        for (size_t part = 0; part < 3; part++) {
            memcpy((char *)input + at + 16 * part, &before[part], size);
            memcpy((char *)wanted + at + 16 * part, &after[part], size);
        }
    }
    const char *prefix = each == 2 ? "%h" : "%r", *body = OWN_PLACE(48);
    for (size_t i = 0; i < count; i++)
        body = text("%s ld.b%zu %s%zu, [%%rd0+%zu];", body, 8 * each, prefix, 8 + i, 16 + i * each);
    body = text("%s atom.global.%s%s.v%u.%s %s, [%%rd0], %s;", body, operation,
                size == 2 ? ".noftz" : "", count, type, registers(prefix, 0, count),
                registers(prefix, 8, count));
    for (size_t i = 0; i < count; i++)
        body = text("%s st.b%zu [%%rd0+%zu], %s%zu;", body, 8 * each, 32 + i * each, prefix, i);
    assert_words(wanted, .body = body, .threads = THREADS, .input = input,
                 .input_bytes = sizeof input);
}

TEST(vector_atomics_work_on_each_element) {
    static const char *const operations[] = {"add", "min", "max"}, *const types[] = {"f16", "bf16",
                                                                                     "f16x2",
                                                                                     "bf16x2"};
    uint64_t seed = 1;
    check_vector("add", "f32", 2, &seed);
    check_vector("add", "f32", 4, &seed);
    for (size_t i = 0; i < COUNT(operations) * COUNT(types); i++)
        for (unsigned count = 2; count <= (i % 4 < 2 ? 8U : 4U); count *= 2)
            check_vector(operations[i / 4], types[i % 4], count, &seed);
}

TEST(vector_reductions_from_every_thread_add_up) {
    const uint32_t wanted[] = {encoded("f32", 192), encoded("f32", -384),
                               encoded("f16", 384) << 16 | encoded("f16", 192)};
    assert_words(wanted, .blocks = 2, .threads = 96,
                 .body = "red.relaxed.gpu.global.add.v2.f32 [%data], {1.0, -2.0}; mov.b16 %h0, "
                         "0x3C00; mov.b16 %h1, 0x4000;"
                         "red.global.add.noftz.v2.f16 [%data+8], {%h0, %h1};");
}

TEST(hints_and_fences_change_no_value) {
    assert_each(
        "createpolicy.fractional.L2::evict_last.L2::evict_unchanged.b64 %rd1, 0.5;"
        "createpolicy.range.global.L2::evict_first.b64 %rd2, [%data], 128, 256; "
        "createpolicy.cvt.L2.b64 %rd3, %rd2;"
        "prefetch.global.L2::evict_last [%rd0+0x7000000]; prefetch.L1 [%rd0]; prefetchu.L1 [%rd0];"
        "applypriority.global.L2::evict_normal [%data], 128; discard.global.L2 [%data+4096], 128;"
        "st.global.L1::no_allocate.L2::cache_hint.u32 [%rd0], %r0, %rd1; fence.sc.sys; "
        "fence.acq_rel.cluster; membar.gl;"
        "atom.global.add.L2::cache_hint.u32 %r2, [%rd0], 1, %rd2; "
        "red.global.add.L2::cache_hint.u32 [%rd0], 2, %rd3;"
        "fence.proxy.alias; membar.proxy.alias; fence.proxy.async.shared::cta; "
        "fence.mbarrier_init.release.cluster;"
        "fence.acquire.sync_restrict::shared::cluster.cluster; fence.release.gpu;"
        "griddepcontrol.wait; griddepcontrol.launch_dependents; setmaxnreg.inc.sync.aligned.u32 "
        "64; pmevent 1; pmevent.mask 3; nanosleep.u32 9;"
        "shl.b32 %r3, %r0, 3; mov.u32 %r4, tile; cp.async.ca.shared.global.L2::cache_hint [%r3], "
        "[%rd0], 4, %rd1;"
        "cp.async.ca.shared.global.L2::cache_hint.L2::128B [%r3+4], [%rd0], 4, 0, %rd1; "
        "cp.async.wait_all;"
        "ld.shared.v2.u32 {%r4, %r5}, [%r3]; "
        "ld.global.nc.L1::evict_last.L2::cache_hint.L2::256B.u32 %r1, [%rd0], %rd1;"
        "add.u32 %r1, %r1, %r4; add.u32 %r1, %r1, %r5;",
        2 * (t + 3), .blocks = 1);
    assert_int_equal(attempt(.body = "brkpt;")->error.status, GPUX_FAULT);
}

/* The first warp's atomic is still on its way when it leaves, and the others wait for nothing else.
 */
TEST(an_exit_releases_no_barrier_before_its_atomics_land) {
    static const uint32_t wanted[] = {64, 64};
    assert_words(
        wanted, .threads = 128,
        .body = "setp.ge.u32 %p0, %tid.x, 64; @%p0 bra wait; red.global.add.u32 [%data], 1; ret;"
                "wait: bar.sync 0; ld.global.u32 %r0, [%data]; st.u32 [%data+4], %r0;");
}

TEST(special_registers_describe_the_launch_and_the_machine) {
    assert_each("mov.u32 %r1, %nsmid;", 3, .arch = "sms=3");
    assert_each("mov.u32 %r1, %nwarpid;", 32, .arch = "sm.max_threads=1024");
    assert_each("mov.u64 %rd1, %gridid; cvt.u32.u64 %r1, %rd1;", 1, .blocks = 1);
    assert_each("mov.u32 %r2, tile; mov.u32 %r1, %dynamic_smem_size;", 100, .config.shared = 100);
    assert_each("mov.u32 %r2, tile; mov.u32 %r1, %total_smem_size;", 16384 + 256,
                .arch = "sm.shared.unit=256", .config.shared = 100);
    assert_each(
        "add.u32 %r1, %envreg0, %envreg31; add.u32 %r1, %r1, %pm3; add.u32 %r1, %r1, %clock_hi;", 0,
        .blocks = 1);
    assert_each("mov.u16 %h0, %tid.x; mov.u16 %h1, %ntid.x; mad.wide.u16 %r1, %h0, %h1, 0;", 96 * t,
                .blocks = 1);
    assert_each("mov.pred %p0, %is_explicit_cluster; selp.u32 %r1, 1, 2, %p0;", 2, .blocks = 1);
    assert_each("mov.pred %p0, %is_explicit_cluster; selp.u32 %r1, 1, 2, %p0;", 1, CLUSTERS);
}

TEST(reserved_shared_memory_is_apart_from_the_kernels) {
    assert_each("mov.u32 %r2, tile; mad.lo.u32 %r2, %r0, 4, %reserved_smem_offset_1; st.shared.u32 "
                "[%r2], %r0; bar.sync 0;"
                "ld.shared.u32 %r1, [%r2]; setp.lt.u32 %p0, %r2, 16484; @%p0 trap;",
                t, .config.shared = 100);
}

TEST(the_global_timer_counts_nanoseconds) {
    const struct outcome *outcome =
        run(.arch = "clock=250MHz", .threads = 1,
            .body = "ld.u32 %r0, [%data]; st.u32 [%data+64], %r0; mov.u64 %rd0, %clock64; mov.u64 "
                    "%rd1, %globaltimer; mov.u32 %r1, %globaltimer_lo;"
                    "mov.u64 %rd2, %clock64; mov.u32 %r2, %globaltimer_hi; st.v2.u64 [%data], "
                    "{%rd0, %rd1}; st.u64 [%data+16], %rd2; st.v2.u32 [%data+24], {%r1, %r2};");
    const uint64_t *read = outcome->data.u64;
    assert_in_range(read[1], 4 * read[0] + 1, read[3] - 1);
    assert_true(read[3] < 4 * read[2]);
}

TEST(features_that_are_left_out_are_named) {
    static const char *const uses[][2] = {
        {"tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%rd0, {%r0}];", "textures"},
        {"sust.b.1d.b32.trap [%rd0, {%r0}], {%r1};", "surfaces"},
        {"cp.async.bulk.prefetch.tensor.1d.L2.global [%data, {%r0}];", "TMA"},
        {"wgmma.commit_group.sync.aligned;", "warpgroup"},
        {"call.uni (%r0), cudaLaunchDeviceV2, (%rd0, %rd1);", "dynamic parallelism"}};
    for (size_t i = 0; i < COUNT(uses); i++) {
        const struct outcome *outcome = attempt(.body = uses[i][0]);
        assert_int_equal(outcome->error.status, GPUX_UNSUPPORTED);
        assert_contains(outcome->error.message, uses[i][1]);
    }
}

int test_accesses(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_generic_access_may_mean_several_spaces),
        RUN(such_an_access_issues_once_for_each_space),
        RUN(isspacep_tells_the_spaces_apart),
        RUN(isspacep_knows_the_kernel_s_parameters),
        RUN(a_mapped_address_knows_its_block),
        RUN(an_ordered_vector_is_never_seen_in_part),
        RUN(narrow_ordered_vectors_extend_each_element),
        RUN(b128_is_exchanged_and_compared_as_a_whole),
        RUN(vector_atomics_work_on_each_element),
        RUN(vector_reductions_from_every_thread_add_up),
        RUN(hints_and_fences_change_no_value),
        RUN(an_exit_releases_no_barrier_before_its_atomics_land),
        RUN(special_registers_describe_the_launch_and_the_machine),
        RUN(reserved_shared_memory_is_apart_from_the_kernels),
        RUN(the_global_timer_counts_nanoseconds),
        RUN(features_that_are_left_out_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
