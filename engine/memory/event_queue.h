/* The events behind the SMs. All of a system's GPUs share one event queue, so a link can be as fast
 * as it likes without shortening the SMs' window. */
#pragma once

#include "memory/wheel.h"

struct event_queue {
    /* The SMs' requests have a wheel of their own so that they queue by (cycle, GPU, SM, sequence),
     * after the cycle's other events, however the cycles were cut into windows. */
    struct wheel arrivals, events;
    struct wheel endings; /* of blocks */
    uint64_t alarm;       /* the next cycle in which a launch may start or end */
};

static inline void event_queue_alert(struct event_queue *event_queue, uint64_t cycle) {
    event_queue->alarm = min_u64(event_queue->alarm, cycle);
}

/* Runs the cycles [start, end), which the SMs have already run, but none after the alarm. */
void event_queue_run(struct event_queue *event_queue, uint64_t start, uint64_t end);

/* No cycle before the one returned, from `from` on, has an event. */
uint64_t event_queue_next(struct event_queue *event_queue, uint64_t from);
