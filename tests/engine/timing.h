/* The default architecture's figures, for working out cycle counts by hand. */
#pragma once

#include "harness.h"

enum {
    START = 320, /* dispatch.block_latency: the first warp issues in this cycle */
    L1_LATENCY = 28,
    L2_LATENCY = 212,
    DRAM_LATENCY = 430,
    ROW_MISS = 39, /* 28 ns at 1380 MHz */
    SHARED_LATENCY = 19,
    L2_TRIP = L2_LATENCY - L1_LATENCY
};

#define DEPENDENT_FMA "fma.rn.f32 %f0, %f0, %f0, %f0;"
#define INDEPENDENT_FMA "fma.rn.f32 %f1, %f0, %f0, %f0;"

#define cycles_of(...) counter(run(__VA_ARGS__), "cycles")

/* The cycles that one more copy of `step` adds, once the pipeline has filled. */
static inline uint64_t cycles_a_step(const char *arch, uint32_t threads, const char *setup,
                                     const char *step) {
    uint64_t few =
        cycles_of(.arch = arch, .threads = threads, .body = text("%s %s", setup, repeat(24, step)));
    uint64_t many =
        cycles_of(.arch = arch, .threads = threads, .body = text("%s %s", setup, repeat(48, step)));
    assert_int_equal((many - few) % 24, 0);
    return (many - few) / 24;
}

/* Runs `before` and waits for its %r8. Then times `code`, from its first issue to that of the
 * reader of its %r2. */
static inline uint32_t cycles_to_use(const char *arch, const char *before, const char *code) {
    const char *body =
        text("%s add.u32 %%r9, %%r8, 1; add.u32 %%r9, %%r9, 1; bar.sync 0;"
             "mov.u32 %%r1, %%clock; %s add.u32 %%r3, %%r2, 1;"
             "mov.u32 %%r4, %%clock; sub.u32 %%r4, %%r4, %%r1; st.global.u32 [%%data], %%r4;",
             before, code);
    /* The first reading is a cycle before the code, and the second a cycle after the add. */
    return run(.arch = text("sm.units.int.cores=32 %s", arch), .body = body)->data.u32[0] - 2;
}

#define counted(name, ...) counter(run(__VA_ARGS__), name)
