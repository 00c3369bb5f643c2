/* The values of shuffles, votes, special registers and atomics. The kernels are written for 32
 * lanes, so a 64-lane machine must give the same answers. */
#include "forms.h"

enum { THREADS = 96 };

/* `body` finds the thread's index in %r0, and leaves a word in %r1. */
static void check_threads(const char *body, const uint32_t *wanted) {
    char kernel[512];
    (void)snprintf(kernel, sizeof kernel, "%s %s st.u32 [%%rd0], %%r1;", OWN_4_BYTES, body);
    for (unsigned width = 32; width <= 64; width += 32) {
        const struct outcome *outcome =
            run(.arch = text("sm.warp_size=%u", width), .body = kernel, .threads = THREADS);
        for (unsigned t = 0; t < THREADS; t++)
            if (outcome->data.u32[t] != wanted[t])
                fail_msg("%s gave thread %u %x, not %x", kernel, t, outcome->data.u32[t],
                         wanted[t]);
    }
}

#define assert_each_thread(body, expression)   \
    do {                                       \
        uint32_t wanted[THREADS];              \
        for (uint32_t t = 0; t < THREADS; t++) \
            wanted[t] = (expression);          \
        check_threads(body, wanted);           \
    } while (0)

static const char *shuffle(const char *mode, unsigned by, unsigned width) {
    unsigned clamp = (32 - width) << 8 | (strcmp(mode, "up") == 0 ? 0 : 31);
    return text("mov.u32 %%r1, %%r0; shfl.sync.%s.b32 %%r1, %%r1, %u, %u, -1;", mode, by, clamp);
}

/* As CUDA describes them, within segments of `width` lanes. */
TEST(shuffles) {
    for (unsigned width = 2; width <= 32; width *= 4) {
        for (unsigned by = 1; by < 32; by += 5) {
            assert_each_thread(shuffle("up", by, width), t % width >= by ? t - by : t);
            assert_each_thread(shuffle("down", by, width), t % width + by < width ? t + by : t);
            assert_each_thread(shuffle("bfly", by, width),
                               (t ^ by) / width <= t / width ? t ^ by : t);
            assert_each_thread(shuffle("idx", by, width), t - t % width + by % width);
        }
    }
    assert_each_thread("not.b32 %r2, %r0; shfl.sync.idx.b32 %r1, %r0, %r2, 31, -1;", t ^ 31);
}

static const char *vote(const char *mode) {
    return text(
        "setp.lt.u32 %%p0, %%r0, 40; vote.sync.%s.pred %%p0, %%p0, -1; selp.u32 %%r1, 1, 0, %%p0;",
        mode);
}

TEST(votes) {
    assert_each_thread(vote("all"), t < 32);
    assert_each_thread(vote("any"), t < 64);
    assert_each_thread(vote("uni"), t / 32 != 1);
    assert_each_thread("setp.lt.u32 %p0, %r0, 40; vote.sync.ballot.b32 %r1, !%p0, -1;",
                       t < 32   ? 0
                       : t < 64 ? 0xFFFFFF00
                                : 0xFFFFFFFF);
    /* Each half of the warp holds a ballot of its own. */
    assert_each_thread("and.b32 %r2, %r0, 16; shl.b32 %r2, 0xFFFF, %r2; mov.pred %p0, 1; "
                       "vote.sync.ballot.b32 %r1, %p0, %r2;",
                       0xFFFFU << (t & 16));
}

TEST(special_registers) {
    assert_each_thread("mov.u32 %r1, %laneid;", t % 32);
    assert_each_thread("mov.u32 %r1, %warpid;", t / 32);
    assert_each_thread("mov.u32 %r1, WARP_SZ;", 32);
    assert_each_thread("mov.u32 %r1, %lanemask_eq;", 1U << t % 32);
    assert_each_thread("mov.u32 %r1, %lanemask_lt;", (1U << t % 32) - 1);
    assert_each_thread("mov.u32 %r1, %lanemask_le;", (2U << t % 32) - 1);
    assert_each_thread("mov.u32 %r1, %lanemask_gt;", ~1U << t % 32);
    assert_each_thread("mov.u32 %r1, %lanemask_ge;", ~0U << t % 32);
    assert_each_thread(
        "mov.u32 %r1, 0; setp.ge.u32 %p0, %r0, 36; @%p0 bra past; activemask.b32 %r1; past:",
        t < 32   ? UINT32_MAX
        : t < 36 ? 0xF
                 : 0);
}

static const struct update {
    const char *operation, *operands;
    uint64_t before, after;
} updates[] = {{"exch.b32", "9", 4, 9},
               {"cas.b32", "4, 9", 4, 9},
               {"cas.b32", "5, 9", 4, 4},
               {"cas.b64", "4, 9", 0x100000004, 0x100000004},
               {"add.u32", "2", 0xFFFFFFFF, 1},
               {"add.u64", "2", 0xFFFFFFFF, 0x100000001},
               {"min.s32", "-1", 4, 0xFFFFFFFF},
               {"min.u32", "-1", 4, 4},
               {"max.s32", "3", 0xFFFFFFFF, 3},
               {"max.u32", "3", 0xFFFFFFFF, 0xFFFFFFFF},
               {"min.s64", "-1", 4, UINT64_MAX},
               {"max.u64", "-1", 4, UINT64_MAX},
               {"and.b32", "6", 12, 4},
               {"or.b32", "6", 12, 14},
               {"xor.b64", "6", 12, 10},
               {"inc.u32", "5", 4, 5},
               {"inc.u32", "5", 5, 0},
               {"dec.u32", "5", 5, 4},
               {"dec.u32", "5", 0, 5},
               {"dec.u32", "5", 9, 5},
               {"add.f32", "1.0", 0x3F800000, 0x40000000},
               {"add.f64", "1.0", 0x3FF0000000000000, 0x4000000000000000}};

static void check_update(struct update update, const char *space) {
    const char *place = *space == 'g' ? "%data+16" : "tile",
               *old = strstr(update.operation, "64") ? "%rd1" : "%r1";
    const struct outcome *outcome =
        run(.threads = 1,
            .body =
                text("st.%s.u64 [%s], %" PRIu64 "; atom.%s.%s %s, [%s], %s; ld.%s.u64 %%rd2, [%s]; "
                     "st.b%s [%%data], %s; st.u64 [%%data+8], %%rd2;",
                     space, place, update.before, space, update.operation, old, place,
                     update.operands, space, place, strchr(update.operation, '.') + 2, old));
    assert_int_equal(outcome->data.u64[0], update.before);
    assert_int_equal(outcome->data.u64[1], update.after);
}

TEST(atomics_give_the_old_value_and_leave_the_new) {
    for (size_t i = 0; i < COUNT(updates); i++) {
        check_update(updates[i], "global");
        check_update(updates[i], "shared");
    }
}

TEST(only_a_global_float_add_flushes_subnormals) {
    check_update((struct update){"add.f32", "0f00000001", 1, 0}, "global");
    check_update((struct update){"add.f32", "0f00000001", 1, 2}, "shared");
}

int test_warp_ops(void) {
    const struct CMUnitTest tests[] = {
        RUN(shuffles),
        RUN(votes),
        RUN(special_registers),
        RUN(atomics_give_the_old_value_and_leave_the_new),
        RUN(only_a_global_float_add_flushes_subnormals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
