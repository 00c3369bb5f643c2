/* MUFU against hashes (FNV-1a, a result at a time) of what an H100 gave over whole ranges. */
#include "alu/approximate.h"
#include "alu/half.h"
#include "harness.h"

#define EMPTY_HASH 0xCBF29CE484222325U

static uint64_t hashed(uint64_t hash, uint32_t result) {
    return (hash ^ result) * 0x100000001B3U;
}

/* Every 61st operand, which is over 1,000 in each segment of a table. */
#define CHECK_RANGE(first, binades, expression, wanted)                    \
    do {                                                                   \
        uint64_t hash = EMPTY_HASH;                                        \
        for (uint32_t a = first; a < (first) + ((binades) << 23); a += 61) \
            hash = hashed(hash, expression);                               \
        assert_int_equal(hash, wanted);                                    \
    } while (0)

TEST(reciprocals_and_roots_are_the_cards) {
    CHECK_RANGE(F32_ONE, 1, mufu_rcp(a, F32_FRACTION_BITS), 0x67838B19786C1A92);
    CHECK_RANGE(F32_ONE, 2, mufu_root(a, F32_FRACTION_BITS, false), 0xA8CD722863323987);
    CHECK_RANGE(F32_ONE, 2, mufu_root(a, F32_FRACTION_BITS, true), 0xDF50F55BE3EC6EFA);
}

TEST(transcendental_functions_are_the_cards) {
    CHECK_RANGE(F32_ONE, 1, mufu_ex2(a), 0x798E8222DA1E662C);
    CHECK_RANGE(F32_ONE, 1, mufu_lg2(a), 0x106CDB95CA6E3E50);
    CHECK_RANGE(f32_bits(4), 1, mufu_sin(revolutions(f32_from_bits(a)), false), 0xF735B2FB326A191D);
    CHECK_RANGE(f32_bits(0.125F), 6, mufu_tanh(a), 0x821E0967F453AD07);
}

static uint64_t hash_of_halves(uint32_t form) {
    uint64_t hash = EMPTY_HASH;
    for (uint32_t a = 0; a <= UINT16_MAX; a++)
        hash = hashed(hash, half_arithmetic(a, 0, 0, form));
    return hash;
}

TEST(every_16_bit_result_is_the_cards) {
    assert_int_equal(hash_of_halves(HALF_EX2), 0x80729AC6AD55E21A);
    assert_int_equal(hash_of_halves(HALF_TANH), 0xAD1F254087177B9D);
    assert_int_equal(hash_of_halves(HALF_EX2 | HALF_BRAIN | HALF_FLUSHES), 0x70809A4DEA78138A);
    assert_int_equal(hash_of_halves(HALF_TANH | HALF_BRAIN), 0x0483E97475BF5A09);
}

int test_mufu(void) {
    const struct CMUnitTest tests[] = {
        RUN(reciprocals_and_roots_are_the_cards),
        RUN(transcendental_functions_are_the_cards),
        RUN(every_16_bit_result_is_the_cards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
