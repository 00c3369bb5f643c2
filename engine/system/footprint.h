/* What a launch asks of the host's memory. Keys that are each legal can multiply to more than any
 * host has, and a host that overcommits would only find out by swapping, or by killing the run. */
#pragma once

#include "system/system.h"

/* These refuse what would not fit: an admitted launch, or only the timing models of the GPUs. */
gpux_status footprint_check(const gpux_device *device, const struct program *program,
                            const gpux_launch_config *config, const gpux_launch_info *info,
                            gpux_error *error);
gpux_status footprint_check_chips(const gpux_system *system, gpux_error *error);
