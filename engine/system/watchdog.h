/* Finds kernels that can never end, and reports them by raising the system's trap. It stops one
 * only on proof, so a kernel that is merely long is left alone. */
#pragma once

#include "gpux.h"

struct grid_launch;

enum livelock_stage { LIVELOCK_WAITING, LIVELOCK_PROBING_SOME, LIVELOCK_PROBING_ALL };

/* It begins anew whenever a warp ends or a launch is queued. */
struct livelock_search {
    uint64_t progress_hash;    /* changes then */
    uint64_t work, next_stage; /* in warp instructions since */
    enum livelock_stage stage;
    uint64_t stage_began; /* a cycle */
};

struct watchdog {
    uint64_t last_progress; /* the latest cycle in which no scheduler starved its warps */
    struct livelock_search livelock;
};

enum hang { HANG_DEADLOCK, HANG_POLLING, HANG_ENDLESS, HANG_STARVED, HANG_MAX_CYCLES };

/* hang_report.c */
_Noreturn void report_hang(const struct grid_launch *kernel, enum hang hang);

/* watchdog.c. No event is left, but for a policy's tick if `has_tick`. This returns only if that
 * tick could make an idling warp scheduler issue again. */
void watchdog_on_idle(const gpux_system *system, bool has_tick);

/* After a window in which so many instructions were issued, or lines copied. */
void watchdog_after_window(gpux_system *system, uint64_t work);

/* livelock.c: after `work` more instructions of an untimed launch, or of `first` and the ready
 * launches that follow it. */
void livelock_search(gpux_launch *first, uint64_t work);
