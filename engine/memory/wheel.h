/* Timed events. Those of one cycle fire in the order in which they were added. */
#pragma once

#include "base/bits.h"

#include <stdbool.h>
#include <stddef.h>

struct event {
    struct event *next;
    uint64_t time;
    void (*fire)(struct event *event);
};

/* First in, first out. */
struct queue {
    struct event *head, *tail;
};

static inline void queue_push(struct queue *queue, struct event *event) {
    event->next = NULL;
    *(queue->head ? &queue->tail->next : &queue->head) = event;
    queue->tail = event;
}

/* For a queue in time order: behind every event that is no later. */
static inline void queue_insert(struct queue *queue, struct event *event) {
    if (!queue->head || queue->tail->time <= event->time) {
        queue_push(queue, event);
        return;
    }
    struct event **place = &queue->head;
    while ((*place)->time <= event->time)
        place = &(*place)->next;
    event->next = *place;
    *place = event;
}

static inline void *queue_pop(struct queue *queue) {
    struct event *event = queue->head;
    queue->head = event->next;
    /* The next has usually left the host's cache while it waited. */
    host_prefetch_lines((uintptr_t)event->next);
    return event;
}

/* `previous` is the event in front of the one to take, or NULL for the head. */
static inline void *queue_take_after(struct queue *queue, struct event *previous) {
    if (!previous)
        return queue_pop(queue);
    struct event *event = previous->next;
    previous->next = event->next;
    if (queue->tail == event)
        queue->tail = previous;
    return event;
}

static inline uint64_t queue_time(const struct queue *queue) {
    return queue->head ? queue->head->time : NEVER;
}

/* An event further off than one lap waits in its bucket for the right lap. */
enum { WHEEL_BUCKETS = 1024 };

struct wheel {
    uint64_t occupied[WHEEL_BUCKETS / 64];
    struct queue buckets[WHEEL_BUCKETS];
    int64_t lapped; /* events met too early, less those that the last search went through */
};

static inline void wheel_add(struct wheel *wheel, struct event *event) {
    unsigned bucket = event->time % WHEEL_BUCKETS;
    queue_push(&wheel->buckets[bucket], event);
    wheel->occupied[bucket / 64] |= bit(bucket % 64);
}

/* Moves over the events before `end` from a queue that is in time order. */
static inline void wheel_collect(struct wheel *wheel, struct queue *queue, uint64_t end) {
    while (queue_time(queue) < end)
        wheel_add(wheel, queue_pop(queue));
}

/* No event from `from` on comes before the cycle returned. NEVER when the wheel is empty. */
uint64_t wheel_next(const struct wheel *wheel, uint64_t from);

/* As wheel_next, but it may search every event to skip whole laps. It does so only once going round
 * has cost as much, and charges the search against `lapped`. */
uint64_t wheel_skip_laps(struct wheel *wheel, uint64_t from);

/* Fires the cycle's events, and those that they add to it. */
void wheel_fire(struct wheel *wheel, uint64_t now);
