/* Where a component takes requests, or the replies to its own.
 *
 * A port never refuses. Back-pressure comes from credits: a cache holds an MSHR or a write buffer
 * for each request until its reply has come, and stalls when it has none left. */
#pragma once

#include "memory/request.h"

struct port {
    void (*receive)(void *owner, struct request *request, uint64_t cycle);
    void *owner;
    uint64_t latency; /* the least cycles from sending to arrival */

    /* `receive` is called in the cycle of arrival, from this wheel. Without one it is called at
     * once, and is told that cycle. */
    struct wheel *events;
};

/* The event of a request that has reached its `destination`. */
static inline void port_arrive(struct event *event) {
    struct request *request = (struct request *)event;
    request->destination->receive(request->destination->owner, request, event->time);
}

static inline void port_send(struct port *port, struct request *request, uint64_t cycle) {
    if (!port->events) {
        port->receive(port->owner, request, cycle + port->latency);
        return;
    }
    request->destination = port;
    request->event.fire = port_arrive;
    request->event.time = cycle + port->latency;
    wheel_add(port->events, &request->event);
}

static inline void port_depart(struct event *event) {
    struct request *request = (struct request *)event;
    port_send(request->destination, request, event->time);
}

/* The request waits in `events`, behind those that leave in the same cycle. */
static inline void port_send_at(struct port *port, struct request *request, uint64_t cycle,
                                struct wheel *events) {
    request->destination = port;
    request->event = (struct event){.time = cycle, .fire = port_depart};
    wheel_add(events, &request->event);
}

/* The port still sees its requests in order of time. */
static inline void port_send_after(struct port *port, struct request *request, uint64_t now,
                                   uint64_t delay, struct wheel *events) {
    if (delay)
        port_send_at(port, request, now + delay, events);
    else
        port_send(port, request, now);
}
