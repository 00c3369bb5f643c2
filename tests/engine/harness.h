/* Runs small kernels through the public interface. */
#pragma once

#include "gpux.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Tests take the state argument that cmocka passes, and have no use for it. */
#define TEST(name) static void name(__attribute__((unused)) void **state)
#define RUN(name) cmocka_unit_test(name)

enum { DATA_BYTES = 1 << 20, MAX_COUNTERS = 160, MAX_LINES = 8192 };

/* A launch to make. The kernel is `body` in a frame that declares %p0-15, %h0-15 (16 bits),
 * %r0-63, %rd0-31, %f0-63, %fd0-31 and 16 KiB of shared memory `tile`, and begins with no
 * instruction: %data, the address of the test's array, folds into its readers. */
struct trial {
    const char *arch;   /* "key=value key=value", on top of one SM whose warps all start at once */
    const char *module; /* functions and variables, before the kernel */
    const char *body;
    const char *sass; /* instead of a body; `module` then has sections. See machine_code.h */
    uint32_t target, registers, frame; /* of that; 80 (75 for PTX), 32 and 0 unless given */
    uint32_t threads, blocks;          /* 32 and 1 unless given */
    const void *input;                 /* copied to the start of the array */
    size_t input_bytes;
    gpux_launch_config config;  /* its other fields */
    gpux_policy_setting policy; /* if it has a key */
    bool has_rival; /* the same launch is queued just before it, on an array of its own */
};

/* What came of it. It stays valid until the next run. */
struct outcome {
    gpux_error error; /* GPUX_OK when it ran to its end */
    gpux_launch_info info;
    gpux_estimate estimate;
    gpux_kernel_info kernel; /* only its numbers */
    uint64_t counters[MAX_COUNTERS];
    uint32_t lines[MAX_LINES]; /* of its first lowered instructions */
    char output[8192];
    union {
        uint8_t u8[DATA_BYTES];
        uint32_t u32[DATA_BYTES / 4];
        uint64_t u64[DATA_BYTES / 8];
        float f32[DATA_BYTES / 4];
        double f64[DATA_BYTES / 8];
    } data;
};

/* `run` fails the test unless the launch ends, and its counters add up. `attempt` allows errors. */
#define run(...) run_trial((struct trial){__VA_ARGS__})
#define attempt(...) attempt_trial((struct trial){__VA_ARGS__})
const struct outcome *run_trial(struct trial trial);
const struct outcome *attempt_trial(struct trial trial);

size_t counter_index(const char *name);
uint64_t counter(const struct outcome *outcome, const char *name);

/* States to warp cycles, and hits and misses to sectors. */
void assert_counters_add_up(const struct outcome *outcome);

/* "key=value key=value" on top of `base`, which may be NULL. The caller frees it. */
gpux_status arch_from_text(const gpux_arch *base, const char *settings, gpux_arch **arch,
                           gpux_error *error);

/* These return text that stays valid for the next 255 calls. */
const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *repeat(unsigned times, const char *lines);

/* Keeps lowering from reordering, predicating and unrolling a body that is to be timed. */
#define AS_WRITTEN ".pragma \"gpux as_written\";"

/* Puts the thread's index in %r0, and the address of its own `bytes` of the array in %rd0. */
#define OWN_PLACE(bytes) "mov.u32 %r0, %tid.x; mad.wide.u32 %rd0, %r0, " #bytes ", %data;\n"
#define OWN_4_BYTES OWN_PLACE(4)
#define OWN_8_BYTES OWN_PLACE(8)
#define OWN_16_BYTES OWN_PLACE(16)

#define assert_contains(haystack, needle) assert_contains_at(haystack, needle, __FILE__, __LINE__)
void assert_contains_at(const char *haystack, const char *needle, const char *file, int line);

/* The same sequence on every host. */
uint64_t next_random(uint64_t *state);
