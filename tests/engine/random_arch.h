/* Seeded random architectures. They are drawn from the table of keys, so a new key varies too. */
#pragma once

#include "harness.h"

/* Attempts the trial on a small chip that has a few keys, or most, at odd, tiny or extreme values.
 * Settings are taken back until the chip admits the launch. Those that are left are in the trial's
 * `arch` until the next call. */
const struct outcome *attempt_on_random_arch(struct trial *trial, uint64_t seed);
