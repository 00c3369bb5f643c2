/* What the launches on an SM have in common: its L1, its carve-out, and the cycles for which it is
 * active. */
#pragma once

#include "sm/sm.h"

/* For each block, as it starts and as it ends. */
void residency_enter(struct sm *sm, const struct block_order *order, uint64_t now);
void residency_leave(struct sm *sm, const struct block_order *order, uint64_t end);

/* Whether any of the launch's memory instructions still waits for the L1 stage. */
bool residency_has_accesses(const struct sm *sm, const struct sm_launch *launch);
