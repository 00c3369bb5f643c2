/* Finds kernels that run on and can never end. It stops one only on proof, so a kernel that is
 * merely long is left alone. */
#pragma once

#include "gpux.h"

enum livelock_stage { LIVELOCK_WAITING, LIVELOCK_PROBING_SOME, LIVELOCK_PROBING_ALL };

/* It begins anew whenever a warp ends or a launch is queued. */
struct livelock_search {
    uint64_t progress_hash;    /* changes then */
    uint64_t work, next_stage; /* in warp instructions since */
    enum livelock_stage stage;
    uint64_t stage_began; /* a cycle */
};

/* After `work` more instructions of an untimed launch, or of `first` and the ready launches that
 * follow it. Raises the system's trap if one of them cannot end. */
void livelock_search(gpux_launch *first, uint64_t work);
