/* Arrays at addresses that the caller chooses. */
#include "harness.h"

#define FAR ((uint64_t)1 << 48)
#define NEAR ((uint64_t)1 << 45)
#define STRETCH ((uint64_t)1 << 40)

static gpux_device *new_device(void) {
    gpux_arch *arch;
    gpux_device *device;
    gpux_error error;
    assert_int_equal(arch_from_text(NULL, "sms=1 dram.size=1MiB", &arch, &error), GPUX_OK);
    assert_int_equal(gpux_device_new(arch, &device, &error), GPUX_OK);
    gpux_arch_free(arch);
    return device;
}

static gpux_status place(gpux_device *device, uint64_t address, uint64_t bytes, void *memory) {
    gpux_error error;
    return gpux_device_place(device, &(gpux_placement){address, bytes, memory, false}, &error);
}

TEST(borrowed_memory_is_found_to_the_byte) {
    gpux_device *device = new_device();
    gpux_error error;
    uint8_t memory[7][100];
    for (uint64_t i = 0; i < 7; i++)
        assert_int_equal(place(device, NEAR + 1000 * i, 100, memory[i]), GPUX_OK);
    assert_int_equal(gpux_device_release(device, NEAR + 3000, &error), GPUX_OK);
    for (uint64_t i = 0; i < 7; i++) {
        uint64_t start = NEAR + 1000 * i;
        assert_ptr_equal(gpux_device_memory(device, start + 99, 1), i == 3 ? NULL : memory[i] + 99);
        assert_null(gpux_device_memory(device, start + 99, 2));
        assert_null(gpux_device_memory(device, start - 1, 1));
    }
    gpux_device_free(device);
}

TEST(placed_and_ordinary_arrays_keep_apart) {
    gpux_device *device = new_device();
    gpux_error error;
    uint64_t ordinary;
    assert_int_equal(place(device, FAR + 2 * STRETCH, 8, NULL), GPUX_OK);
    assert_null(gpux_device_memory(device, FAR + STRETCH, 1));
    assert_int_equal(gpux_device_allocate(device, 8, &ordinary, &error), GPUX_OK);
    assert_int_equal(place(device, ordinary, 8, NULL), GPUX_INVALID);
    assert_int_equal(gpux_device_release(device, ordinary, &error), GPUX_OK);
    assert_int_equal(place(device, ordinary, 16, NULL), GPUX_OK);
    assert_non_null(gpux_device_memory(device, ordinary, 16));
    gpux_device_free(device);
}

TEST(wrong_places_are_refused) {
    gpux_device *device = new_device();
    gpux_error error;
    uint8_t memory[8];
    uint64_t ordinary;
    assert_int_equal(place(device, NEAR, 8, memory), GPUX_OK);
    assert_int_equal(place(device, NEAR + 7, 8, memory), GPUX_INVALID);
    assert_int_equal(place(device, FAR / 2 - 4, 8, memory), GPUX_INVALID);
    assert_int_equal(place(device, NEAR + STRETCH, 8, NULL), GPUX_INVALID);
    assert_int_equal(place(device, FAR + 8, 8, NULL), GPUX_INVALID);
    assert_int_equal(place(device, FAR, 1 << 20, NULL), GPUX_INFEASIBLE);
    gpux_device_free(device);

    device = new_device();
    assert_int_equal(gpux_device_allocate(device, 8, &ordinary, &error), GPUX_OK);
    assert_int_equal(place(device, FAR, 8, NULL), GPUX_INVALID);
    gpux_device_free(device);
}

int test_placement(void) {
    const struct CMUnitTest tests[] = {
        RUN(borrowed_memory_is_found_to_the_byte),
        RUN(placed_and_ordinary_arrays_keep_apart),
        RUN(wrong_places_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
