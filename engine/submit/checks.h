/* What is checked before a kernel is queued. `config` has its defaults filled in. */
#pragma once

#include "system/system.h"

/* admit.c: checks the launch against the kernel and the device, and fills in `info`. */
gpux_status admit(const gpux_device *device, const gpux_kernel *kernel,
                  const gpux_launch_config *config, gpux_launch_info *info, gpux_error *error);

/* constants.c. Checks the launch's constants, and writes them over a copy of the kernel's own. */
gpux_status constants_check(const gpux_device *device, const gpux_kernel *kernel,
                            const gpux_launch_config *config, gpux_error *error);
void constants_fill(const struct program *program, const gpux_launch_config *config,
                    uint8_t *memory);
