/* What every launch has, whether it runs a kernel or a copy, timed or not. The type of each kind of
 * launch begins with a gpux_launch. */
#pragma once

#include "system/system.h"

/* All that the stream scheduler and the clock know of a kind. Only `finish` cannot be NULL. */
struct launch_kind {
    size_t size;   /* of its type */
    bool is_timed; /* it waits for dispatch.launch_latency, and has more than instruction counts */

    /* Whether a ready launch cannot start until another has ended. */
    bool (*must_wait)(const gpux_launch *launch);
    void (*start)(gpux_launch *launch);

    /* When to call `finish`, or else to ask again. NEVER leaves that to an alarm that the launch's
     * own work sets. Without this function it finishes in the cycle of its start. */
    uint64_t (*end_time)(gpux_launch *launch, uint64_t now);

    /* False if the launch goes on after all. */
    bool (*finish)(gpux_launch *launch);

    /* As it finishes or is abandoned, whether or not it has started. */
    void (*release)(gpux_launch *launch);

    /* The latest end, at most `end`, of a window that begins at `start`. */
    uint64_t (*limit_window)(gpux_launch *launch, uint64_t start, uint64_t end);

    /* Gives the instructions issued or the lines copied since the last call. */
    uint64_t (*after_window)(gpux_launch *launch);

    /* Does about `work` instructions without the clock. True once that has ended the launch. */
    bool (*execute)(gpux_launch *launch, uint64_t work);

    const struct block_ops *blocks; /* if it runs a kernel */
};

/* Says that `launch` waits for the launch in whose list it is. */
struct dependence {
    struct dependence *next;
    gpux_launch *launch;
};

struct gpux_launch {
    const struct launch_kind *kind;
    gpux_device *device; /* NULL once the launch has ended, one way or another */
    struct counters *counters;
    struct arena *arena; /* released as it ends */
    bool is_modelled[COUNTER_COUNT];
    bool has_started, finished;
    uint64_t ready, started, ended;

    gpux_launch *next; /* among the ready ones */
    uint64_t number;   /* in order of queueing */
    size_t awaited;    /* unfinished launches that must end first */
    struct dependence *dependences, *dependents;
};

/* launch.c */
gpux_status launch_check_queueing(const gpux_device *device, gpux_after after, bool runs_alone,
                                  gpux_error *error);

/* A zeroed launch of the kind's type, followed by `extra_bytes`. NULL without memory. */
gpux_launch *launch_new(const struct launch_kind *kind, gpux_device *device, gpux_after after,
                        size_t extra_bytes);

/* `counters` and `arena` are members of the launch's type. */
void launch_queue(gpux_launch *launch, struct counters *counters, struct arena *arena,
                  gpux_after after);

/* An `end_time` for a launch that has sent all its work: when memory will have finished with it. */
uint64_t launch_drain_time(const gpux_launch *launch, uint64_t now, bool has_accesses_in_sms);

/* copy.c. Gives whose memory holds the bytes, which must be in one array, and where. */
gpux_status copy_locate(gpux_device *device, uint64_t address, uint64_t bytes, uint32_t *owner,
                        uint64_t *within, gpux_error *error);

/* stream_scheduler.c */
void scheduler_add(gpux_launch *launch, gpux_after after);

/* Ends and starts the launches whose time has come, and sets the alarm for the next. */
void scheduler_advance(gpux_system *system);

/* Runs a launch until it ends, or for about `work` instructions or lines. */
void scheduler_run(gpux_launch *launch, uint64_t work);
