/* DRAM schedulers: which of a bank's waiting requests goes next. */
#pragma once

#include "memory/request.h"

struct dram_scheduler {
    /* `waiting` is oldest first and not empty; only its first `depth` requests may be chosen.
     * Returns the request in front of the chosen one, or NULL for the oldest. */
    struct event *(*pick)(const struct queue *waiting, uint32_t depth, uint64_t open_row);
};

/* In the order of DRAM_SCHEDULERS. */
extern const struct dram_scheduler dram_schedulers[];
