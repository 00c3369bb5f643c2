/* Hands blocks to the SMs: first round and round until they are full, then to each place as it
 * falls free. */
#pragma once

#include "sm/sm.h"

struct dispatcher {
    const gpux_arch *arch;
    struct sm *sms;
    uint64_t blocks, dispatched, finished;
    uint64_t free_at;
    struct wheel endings;
};

void dispatcher_start(struct dispatcher *dispatcher, struct job *job, uint64_t blocks,
                      uint32_t blocks_per_sm, uint64_t now);

/* Runs the cycles [start, end), which the SMs have already run. */
void dispatcher_run(struct dispatcher *dispatcher, uint64_t start, uint64_t end);
