/* Local memory, spills and constant memory. */
#include "timing.h"

#define FRAME ".local .align 16 .b8 frame[64];"

TEST(each_thread_has_its_own_local_memory) {
    /* Word i holds 100 * thread + i, and a generic address reads word thread % 16. */
    const char *body = FRAME OWN_4_BYTES
        "mov.u64 %rd1, frame; mul.lo.u32 %r1, %r0, 100; mov.u32 %r2, 0;"
        "TOP: add.u32 %r3, %r1, %r2; mad.wide.u32 %rd2, %r2, 4, %rd1; st.local.u32 [%rd2], %r3;"
        "add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 16; @%p0 bra TOP;"
        "cvta.local.u64 %rd3, %rd1; and.b32 %r2, %r0, 15; mad.wide.u32 %rd3, %r2, 4, %rd3;"
        "ld.u32 %r4, [%rd3]; ld.local.v2.u32 {%r5,%r6}, [frame+8]; sub.u32 %r5, %r6, %r5;"
        "add.u32 %r4, %r4, %r5; st.global.u32 [%rd0], %r4;";
    for (unsigned n = 0; n < 4; n++) {
        const struct outcome *o = run(.arch = n % 2 ? "sm.warp_size=64" : "", .body = body,
                                      .threads = 100, .config.untimed = n / 2);
        for (unsigned thread = 0; thread < 100; thread++)
            assert_int_equal(o->data.u32[thread], 100 * thread + thread % 16 + 1);
    }
}

TEST(the_lanes_words_are_interleaved) {
    assert_int_equal(counter(run(.body = FRAME "st.local.u32 [frame+4], 1;"), "l1.sectors"), 4);
    assert_int_equal(counter(run(.body = FRAME "st.local.u8 [frame+5], 1;"), "l1.sectors"), 4);
    assert_int_equal(
        counter(run(.body = FRAME "st.local.v4.u32 [frame], {1,2,3,4};"), "l1.sectors"), 16);
    const char *scattered = FRAME "mov.u32 %r0, %tid.x; and.b32 %r0, %r0, 15; mad.lo.u32 %r0, %r0, "
                                  "4, frame; st.local.u32 [%r0], 1;";
    assert_int_equal(counter(run(.body = scattered), "l1.sectors"), 32);
}

TEST(a_local_store_stays_in_l1) {
    const char *setup = FRAME "mov.u32 %r0, frame; st.local.u32 [%r0], %r0;",
               *step = "ld.local.u32 %r0, [%r0];";
    assert_int_equal(cycles_a_step("", 32, setup, step), L1_LATENCY);
    assert_int_equal(cycles_a_step("l1.size=0", 32, setup, step), L2_LATENCY);
    const struct outcome *o = run(.body = text("%s %s", setup, repeat(3, step)));
    assert_int_equal(counter(o, "l1.local_stores"), 1);
    assert_int_equal(counter(o, "l1.local_loads"), 3);
    assert_int_equal(counter(o, "l2.requests"), 0);
}

TEST(evicted_local_lines_are_written_back) {
    const char *body = AS_WRITTEN FRAME;
    for (unsigned word = 0; word < 16; word++)
        body = text("%s st.local.u32 [frame+%u], 1;", body, 4 * word);
    /* One set of four lines. The load misses, and its line evicts one more. */
    const struct outcome *o = run(.arch = "l1.size=512 l1.unified=false l1.write_buffers=1",
                                  .body = text("%s ld.local.u32 %%r0, [frame];", body));
    assert_int_equal(counter(o, "l1.written_sectors"), (16 - 4 + 1) * 4);
    assert_int_equal(counter(o, "l2.requests"), 16 - 4 + 1 + 1);
}

TEST(a_wrong_local_or_constant_access_is_a_fault) {
    static const char *const cases[][2] = {
        {FRAME "ld.local.u32 %r0, [frame+64];",
         "at offset 64, outside its local memory (64 bytes)"},
        {FRAME "st.local.u32 [frame+2], 0;", "misaligned"},
        {"ld.local.u32 %r0, [%data];", "outside its local memory (0 bytes)"},
        {FRAME "mov.u64 %rd0, frame; ld.global.u32 %r0, [%rd0];", "outside every array"},
        {".const .u32 c = 1; ld.const.u32 %r0, [c+4];", "outside constant memory (4 bytes)"},
        {".const .u32 c = 1; cvta.const.u64 %rd0, c; st.u32 [%rd0], 2;",
         "writes to constant memory"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct outcome *o = attempt(.body = cases[i][0]);
        assert_int_equal(o->error.status, GPUX_FAULT);
        assert_contains(o->error.message, cases[i][1]);
    }
}

TEST(constants_have_their_initialisers) {
    const char *body =
        ".const .align 4 .b8 bytes[4] = {1, 2}; .const .f32 grid[2][2] = {{1.5, -2}, {0f40400000, "
        "4.0}}; .const .align 8 .s32 open[] = {-7, 9};" OWN_16_BYTES
        "ld.const.u32 %r1, [bytes]; and.b32 %r0, %r0, 3; mov.u64 %rd1, grid; mad.wide.u32 %rd1, "
        "%r0, 4, %rd1; ld.const.f32 %r2, [%rd1];"
        "cvta.const.u64 %rd2, open; ld.v2.u32 {%r3,%r4}, [%rd2]; st.global.v4.b32 [%rd0], "
        "{%r1,%r2,%r3,%r4};";
    const struct outcome *o = run(.body = body);
    assert_int_equal(o->data.u32[0], 0x0201);
    assert_true(o->data.f32[1] == 1.5F && o->data.f32[5] == -2 && o->data.f32[9] == 3);
    assert_int_equal(o->data.u32[2], (uint32_t)-7);
    assert_int_equal(o->data.u32[3], 9);
    assert_int_equal(counter(o, "constant.requests"), 2); /* the first word is an operand */
    assert_int_equal(counter(o, "l1.requests"), 1);
    assert_contains(
        attempt(.body = ".const .u8 c[1] = {1, 2}; ld.const.u8 %r0, [c];")->error.message,
        "more values than elements");
}

/* Makes `count` values, which then wait in registers to be added up in order. */
static const char *many_values(unsigned count) {
    const char *body = AS_WRITTEN "mov.u32 %r0, %tid.x;";
    for (unsigned i = 1; i < count; i++)
        body = text("%s add.u32 %%r%u, %%r%u, 1;", body, i, i - 1);
    for (unsigned i = count - 1; i-- > 0;)
        body = text("%s add.u32 %%r%u, %%r%u, %%r%u;", body, count - 1, count - 1, i);
    return text("%s st.global.u32 [%%data], %%r%u;", body, count - 1);
}

TEST(each_register_over_the_cap_is_stored_and_reloaded) {
    const struct outcome *o = run(.body = many_values(40), .threads = 1);
    uint64_t instructions = counter(o, "warp_instructions"), cycles = counter(o, "cycles");
    assert_int_equal(o->info.registers, 40 + 3);
    assert_int_equal(counter(o, "l1.spill_stores"), 0);
    for (unsigned excess = 1; excess <= 16; excess *= 4) {
        o = run(.arch = text("sm.max_thread_registers=%u", 43 - excess), .body = many_values(40),
                .threads = 1);
        assert_int_equal(o->data.u32[0], 40 * 39 / 2);
        assert_int_equal(o->info.registers, 43 - excess);
        assert_int_equal(counter(o, "l1.spill_stores"), excess);
        assert_int_equal(counter(o, "l1.spill_loads"), excess);
        assert_int_equal(counter(o, "l1.local_loads"), excess);
        assert_int_equal(counter(o, "warp_instructions"), instructions + 2 * (uint64_t)excess);
        assert_int_equal(counter(o, "states.long_scoreboard"), excess * (L1_LATENCY - 1));
        assert_true(counter(o, "cycles") > cycles);
    }
    o = run(.body = many_values(40), .config.registers = 8);
    assert_int_equal(counter(o, "l1.spill_stores"), 0);
}

int test_local(void) {
    const struct CMUnitTest tests[] = {
        RUN(each_thread_has_its_own_local_memory),
        RUN(the_lanes_words_are_interleaved),
        RUN(a_local_store_stays_in_l1),
        RUN(evicted_local_lines_are_written_back),
        RUN(a_wrong_local_or_constant_access_is_a_fault),
        RUN(constants_have_their_initialisers),
        RUN(each_register_over_the_cap_is_stored_and_reloaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
