#include "memory/event_queue.h"

void event_queue_run(struct event_queue *event_queue, uint64_t start, uint64_t end) {
    uint64_t arrival = wheel_next(&event_queue->arrivals, start);
    uint64_t ending = wheel_next(&event_queue->endings, start);
    for (uint64_t now = start;; now++) {
        now = min_u64(min_u64(arrival, ending), wheel_next(&event_queue->events, now));
        if (now >= end || now > event_queue->alarm)
            return;
        wheel_fire(&event_queue->events, now);
        if (now == arrival) {
            wheel_fire(&event_queue->arrivals, now);
            wheel_fire(&event_queue->events, now);
            arrival = wheel_next(&event_queue->arrivals, now + 1);
        }
        if (now == ending) {
            wheel_fire(&event_queue->endings, now);
            ending = wheel_next(&event_queue->endings, now + 1);
        }
    }
}

uint64_t event_queue_next(struct event_queue *event_queue, uint64_t from) {
    uint64_t from_sms =
        min_u64(wheel_next(&event_queue->arrivals, from), wheel_next(&event_queue->endings, from));
    return min_u64(from_sms, wheel_skip_laps(&event_queue->events, from));
}
