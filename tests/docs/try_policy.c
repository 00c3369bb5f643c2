/* Runs a kernel under the scheduler that docs/policies.md writes in C. */
#include "gpux.h"

#include <stdio.h>

extern const gpux_policy second_oldest_policy;

static const char ptx[] = ".version 7.0 .target sm_70 .address_size 64\n"
                          ".entry meet() { bar.sync 0; ret; }";

int main(void) {
    gpux_policy_setting setting = {"sm.scheduler", &second_oldest_policy};
    gpux_system_config policies = {.policies = &setting, .policy_count = 1};
    gpux_launch_config config = {.grid = {1}, .block = {1024}};
    gpux_arch *arch;
    gpux_system *system;
    gpux_module *module;
    gpux_kernel *kernel;
    gpux_launch *launch;
    gpux_error error;
    bool finished = false;
    if (gpux_arch_new(NULL, NULL, 0, &arch, &error) ||
        gpux_system_new(arch, &policies, &system, &error) ||
        gpux_module_new(ptx, sizeof ptx - 1, "meet.ptx", &module, &error) ||
        gpux_kernel_new(module, "meet", &kernel, &error) ||
        gpux_launch_new(gpux_system_device(system, 0), kernel, &config, &launch, &error) ||
        gpux_launch_run(launch, UINT64_MAX, &finished, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    /* The barrier lets a partition's eight warps go at once, so there is a choice. */
    int64_t choices = 0;
    const char *name = gpux_launch_own_counter(launch, 0, &choices);
    printf("%s: %lld\n", name ? name : "no counter", (long long)choices);
    return !finished || choices == 0;
}
