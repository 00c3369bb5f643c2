/* A launch's observers. The model emits events to them, and reads nothing back. */
#pragma once

#include "base/arena.h"
#include "base/counters.h"

/* Keeps such code out of the way of a run that has no observer. */
#define SELDOM_CALLED __attribute__((cold, noinline))

struct observers {
    const gpux_observer *list;
    size_t count;
    uint64_t origin; /* the device's cycle in which the launch began */
};

/* NULL when there is no observer. The config's list must outlive the result. */
const struct observers *observers_new(const gpux_launch_config *config, uint64_t origin,
                                      struct arena *arena);

/* The kinds of event that anyone wants from this SM. */
unsigned observers_kinds(const struct observers *observers, uint32_t sm);

/* Both take the device's cycles. */
void observers_emit(const struct observers *observers, gpux_event *event, uint64_t from,
                    uint64_t to);
SELDOM_CALLED void observers_emit_bytes(const struct observers *observers, enum counter counter,
                                        uint64_t bytes, uint64_t from, uint64_t to);

/* Counts bytes that move in the cycles [from, to), or within the cycle `from`. */
static inline void counters_add_bytes(struct counters *counters, enum counter counter,
                                      uint64_t bytes, uint64_t from, uint64_t to) {
    counters->count[counter] += bytes;
    if (counters->observers)
        observers_emit_bytes(counters->observers, counter, bytes, from, to);
}
