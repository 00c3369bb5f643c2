#include "memory/wheel.h"

uint64_t wheel_next(const struct wheel *wheel, uint64_t from) {
    for (uint64_t time = from; time < from + WHEEL_BUCKETS; time = (time | 63) + 1) {
        uint64_t ahead = wheel->occupied[time % WHEEL_BUCKETS / 64] >> time % 64;
        if (ahead)
            return time + lowest_bit(ahead);
    }
    return NEVER;
}

uint64_t wheel_skip_laps(struct wheel *wheel, uint64_t from) {
    if (wheel->lapped <= 0)
        return wheel_next(wheel, from);
    uint64_t next = NEVER;
    wheel->lapped = 0;
    for (size_t word = 0; word < COUNT_OF(wheel->occupied); word++) {
        EACH_BIT (i, wheel->occupied[word]) {
            for (const struct event *at = wheel->buckets[64 * word + i].head; at; at = at->next) {
                next = min_u64(next, at->time);
                wheel->lapped--;
            }
        }
    }
    return next;
}

void wheel_fire(struct wheel *wheel, uint64_t now) {
    unsigned index = now % WHEEL_BUCKETS;
    struct queue *bucket = &wheel->buckets[index], later = {0};
    host_prefetch_lines((uintptr_t)wheel->buckets[(index + 1) % WHEEL_BUCKETS].head);
    while (bucket->head) {
        struct event *event = queue_pop(bucket);
        if (event->time == now) {
            event->fire(event);
        } else {
            queue_push(&later, event);
            wheel->lapped++;
        }
    }
    *bucket = later;
    if (!later.head)
        wheel->occupied[index / 64] &= ~bit(index % 64);
}
