/* Measures the latency and the bandwidth of global memory. */
#pragma once

#include "timing.h"

static inline uint32_t load_to_use(const char *arch, const char *before, const char *load,
                                   unsigned offset) {
    return cycles_to_use(arch, before, text("%s.u32 %%r2, [%%data+%u];", load, offset));
}

#define WARM "ld.global.u32 %r8, [%data+256];"

/* Every request is answered after L2_TRIP. */
#define PERFECT_L2 "l2.stage=perfect "

/* The grid touches the whole 1 MiB array once, 16 bytes a thread. */
#define STREAM(access)                                                                          \
    .threads = 256, .blocks = DATA_BYTES / 16 / 256,                                            \
    .body = "mov.u32 %r0, %ctaid.x; mad.lo.u32 %r0, %r0, 256, %tid.x; mad.wide.u32 %rd0, %r0, " \
            "16, %data;" access
#define READS STREAM("ld.global.v4.u32 {%r1, %r2, %r3, %r4}, [%rd0];")
#define WRITES STREAM("st.global.v4.u32 [%rd0], {%r0, %r0, %r0, %r0};")

/* The narrowest part sets the time: no less, and no more than its start and end can add. */
static inline void assert_moves(const struct outcome *o, uint64_t bytes_a_cycle) {
    uint64_t least = DATA_BYTES / bytes_a_cycle;
    assert_in_range(counter(o, "cycles"), least, least + least / 20 + START + DRAM_LATENCY);
}
