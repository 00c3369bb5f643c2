/* A kernel cannot reach outside its memory, and the C interface survives misuse. */
#include "harness.h"

#include <string.h>

static void assert_faults(const char *body, const char *message) {
    for (int untimed = 0; untimed < 2; untimed++) {
        const struct outcome *o = attempt(.body = body, .config.untimed = untimed);
        assert_int_equal(o->error.status, GPUX_FAULT);
        assert_contains(o->error.message, message);
    }
}

TEST(an_access_outside_an_array_names_the_thread_and_the_line) {
    run(.body = OWN_4_BYTES "ld.global.u32 %r1, [%rd0+1048448];");
    assert_faults(OWN_4_BYTES "ld.global.u32 %r1, [%rd0+1048452];",
                  "test.ptx:2: kernel 'test': ld.global.u32: thread (31, 0, 0) of block (0, 0, 0) "
                  "reads 4 bytes at "
                  "offset 1048576, outside array #1 (1048576 bytes)");
    assert_faults(OWN_4_BYTES "st.global.u32 [%rd0+-4], %r0;",
                  "thread (0, 0, 0) of block (0, 0, 0) writes 4 bytes at offset -4");
    assert_faults(OWN_4_BYTES "red.global.add.u32 [%rd0+2000000000], 1;", "outside array #1");
    assert_faults("mov.u64 %rd0, 0; ld.global.u32 %r1, [%rd0];",
                  "address 0x0, which is outside every array");
    assert_faults("mov.u64 %rd0, -8; ld.u64 %rd1, [%rd0];", "outside every array");
}

TEST(one_stray_lane_is_enough) {
    assert_faults(OWN_4_BYTES "setp.eq.u32 %p0, %r0, 17; @%p0 add.u64 %rd0, %rd0, 0x100000000; "
                              "ld.global.u32 %r1, [%rd0];",
                  "thread (17, 0, 0)");
    run(.body = OWN_4_BYTES
        "setp.eq.u32 %p0, %r0, 17; @%p0 mov.u64 %rd0, 0; @!%p0 ld.global.u32 %r1, [%rd0];");
}

TEST(shared_memory_is_bounded_too) {
    run(.body = "ld.shared.u32 %r1, [tile+16380];");
    assert_faults("ld.shared.u32 %r1, [tile+16384];",
                  "offset 16384, outside shared memory (16384 bytes)");
    assert_faults("st.shared.u32 [tile+-4], 1;", "offset -4, outside shared memory");
    assert_faults("mov.u32 %r1, 0; ld.shared.u32 %r1, [%r1];", "outside shared memory (0 bytes)");
    assert_faults("cvta.shared.u64 %rd0, tile; ld.u32 %r1, [%rd0+16384];", "outside shared memory");
}

TEST(a_misaligned_access_is_refused) {
    assert_faults(OWN_4_BYTES "ld.global.u64 %rd1, [%rd0];", "thread (1, 0, 0)");
    assert_faults("ld.global.u32 %r1, [%data+2];", "misaligned");
    run(.body = "add.u64 %rd0, %data, %rd5; xor.b64 %rd0, %rd0, 2; ld.global.u32 %r1, [%rd0+2];");
}

TEST(a_barrier_must_exist) {
    assert_faults("bar.sync 16;", "names barrier 16");
    assert_faults("bar.sync 0, 33;", "not a multiple of the warp size");
}

struct setup {
    gpux_device *device;
    gpux_kernel *endless, *empty;
};

static struct setup set_up(void) {
    const char *ptx = ".entry endless() { TOP: bra TOP; } .entry empty() { }";
    struct setup s;
    gpux_error error;
    gpux_arch *arch;
    gpux_module *module;
    assert_int_equal(arch_from_text(NULL, "sms=1 dram.size=1MiB", &arch, &error), GPUX_OK);
    assert_int_equal(gpux_device_new(arch, &s.device, &error), GPUX_OK);
    assert_int_equal(gpux_module_new(ptx, strlen(ptx), "two.ptx", &module, &error), GPUX_OK);
    assert_int_equal(gpux_kernel_new(module, "endless", &s.endless, &error), GPUX_OK);
    assert_int_equal(gpux_kernel_new(module, "empty", &s.empty, &error), GPUX_OK);
    gpux_module_free(module);
    gpux_arch_free(arch);
    return s;
}

static void tear_down(struct setup s) {
    gpux_device_free(s.device);
    gpux_kernel_free(s.endless);
    gpux_kernel_free(s.empty);
}

TEST(a_launch_runs_in_slices_and_can_be_abandoned) {
    struct setup s = set_up();
    gpux_launch *launch, *second;
    gpux_launch_config config = {0};
    gpux_error error;
    bool finished;
    uint64_t count;
    assert_int_equal(gpux_launch_new(s.device, s.endless, &config, &launch, &error), GPUX_OK);
    assert_int_equal(gpux_launch_run(launch, 1000, &finished, &error), GPUX_OK);
    assert_false(finished);
    assert_true(gpux_launch_counter(launch, "warp_instructions", &count));
    assert_in_range(count, 1000, 1100);
    assert_false(gpux_launch_counter(launch, "l3.hits", &count));
    assert_int_equal(gpux_launch_new(s.device, s.empty, &config, &second, &error), GPUX_INVALID);
    assert_int_equal(gpux_device_flush(s.device, &error), GPUX_INVALID);
    gpux_launch_free(launch);

    assert_int_equal(gpux_launch_new(s.device, s.empty, &config, &second, &error), GPUX_OK);
    assert_int_equal(gpux_launch_run(second, 1000, &finished, &error), GPUX_OK);
    assert_true(finished);
    gpux_launch_free(second);

    assert_int_equal(gpux_launch_new(s.device, s.endless, &config, &launch, &error), GPUX_OK);
    tear_down(s);
    assert_int_equal(gpux_launch_run(launch, 1000, &finished, &error), GPUX_INVALID);
    gpux_launch_free(launch);
}

TEST(arrays_are_bounded_by_dram_and_can_be_released) {
    struct setup s = set_up();
    gpux_error error;
    uint64_t first, second;
    assert_int_equal(gpux_device_allocate(s.device, 700000, &first, &error), GPUX_OK);
    assert_int_equal(gpux_device_allocate(s.device, 700000, &second, &error), GPUX_INFEASIBLE);
    assert_contains(error.message, "dram.size");
    assert_non_null(gpux_device_memory(s.device, first + 699999, 1));
    assert_null(gpux_device_memory(s.device, first + 699999, 2));
    assert_int_equal(gpux_device_release(s.device, first, &error), GPUX_OK);
    assert_int_equal(gpux_device_release(s.device, first, &error), GPUX_INVALID);
    assert_null(gpux_device_memory(s.device, first, 1));
    assert_int_equal(gpux_device_allocate(s.device, 700000, &second, &error), GPUX_OK);
    tear_down(s);
}

int test_faults(void) {
    const struct CMUnitTest tests[] = {
        RUN(an_access_outside_an_array_names_the_thread_and_the_line),
        RUN(one_stray_lane_is_enough),
        RUN(shared_memory_is_bounded_too),
        RUN(a_misaligned_access_is_refused),
        RUN(a_barrier_must_exist),
        RUN(a_launch_runs_in_slices_and_can_be_abandoned),
        RUN(arrays_are_bounded_by_dram_and_can_be_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
