/* The timing model of a whole GPU. It keeps no clock: its owner says which cycles to run. */
#pragma once

#include "gpu/dispatcher.h"

struct chip {
    const gpux_arch *arch;
    struct sm *sms;
    struct memory memory;
    struct dispatcher dispatcher;
    struct issued issued;
};

struct chip *chip_new(const gpux_arch *arch, struct arena *arena);

/* The chip must be idle. */
void chip_start(struct chip *chip, struct job *job, const gpux_launch_info *info, uint64_t now);

/* The longest window that chip_run can take: no message is faster than this. */
uint64_t chip_window(const struct chip *chip);

/* Nothing happens from `from` until the cycle returned, which is NEVER when the chip is idle. */
uint64_t chip_next(const struct chip *chip, uint64_t from);
void chip_run(struct chip *chip, uint64_t start, uint64_t end);
