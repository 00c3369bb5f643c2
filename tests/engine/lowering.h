/* Short bodies on known inputs, for counting what they are lowered to. */
#pragma once

#include "forms.h"

/* Values that lowering cannot see through: %r10 is 3, %r11 is 5, %f10 is 3 and %f11 is 5. */
static inline const struct outcome *run_on_inputs(const char *body) {
    static const uint32_t inputs[] = {0, 0, 0, 0, 3, 5, 0x40400000, 0x40A00000};
    return run(.threads = 1, .input = inputs, .input_bytes = sizeof inputs,
               .body = text(
                   "ld.v4.b32 {%%r10, %%r11, %%f10, %%f11}, [%%data+16]; %s st.u32 [%%data], %%r1;",
                   body));
}

static inline uint32_t result_of(const char *body) {
    return run_on_inputs(body)->data.u32[0];
}

/* Leaves out the load, the store and the exit around the body. */
#define assert_lowers_to(count, value, body)                       \
    do {                                                           \
        const struct outcome *outcome = run_on_inputs(body);       \
        assert_int_equal(outcome->kernel.instructions - 3, count); \
        assert_int_equal(outcome->data.u32[0], value);             \
    } while (0)

static inline uint64_t f32(double value) {
    return float_bits(value, 'f');
}
