/* The links of a system. A request takes one, or two with a switch between them. */
#pragma once

#include "base/arena.h"
#include "base/heap.h"
#include "memory/bandwidth.h"
#include "memory/event_queue.h"
#include "memory/port.h"

/* A physical address with its top bit set names its owner, a GPU or the host. Any other belongs to
 * the GPU that uses it. */
static inline uint64_t owner_base(uint32_t owner) {
    return bit(63) | (uint64_t)owner << STORE_SHIFT;
}

static inline uint32_t owner_of(uint64_t address, uint32_t user) {
    return address >> 63 ? (uint8_t)(address >> STORE_SHIFT) : user;
}

static inline uint64_t within_owner(uint64_t address) {
    return address >> 63 ? address & low_bits(STORE_SHIFT) : address;
}

/* One direction of a connection, with all of its lanes or links as one. */
struct wire {
    struct event event; /* the arrival of the first request */
    struct wheel *wheel;
    struct queue requests; /* in order of arrival */
    struct bandwidth bandwidth;
    uint64_t latency;
    gpux_link link;
    uint32_t number;
};

struct route {
    struct wire *first, *second; /* the second may be NULL */
};

struct fabric {
    struct event_queue event_queue;
    struct memory *memories[GPUX_MAX_GPUS];
    gpux_system_config config;
    struct wire *wires; /* PCIe up and down for each GPU, then NVLink */
    uint32_t wire_count;
};

/* Refuses links that the GPUs do not have. */
gpux_status fabric_check(const gpux_arch *arch, const gpux_system_config *config,
                         gpux_error *error);
void fabric_init(struct fabric *fabric, const gpux_arch *arch, const gpux_system_config *config,
                 struct arena *arena);

/* Forgets every event and request. */
void fabric_clear(struct fabric *fabric);

/* The ends differ, and each is a GPU or the host. */
struct route fabric_route(const struct fabric *fabric, uint32_t from, uint32_t to);

static inline uint64_t route_latency(struct route route) {
    return route.first->latency + (route.second ? route.second->latency : 0);
}

/* `destination` takes it at the other end. One that carries no bytes queues for nothing. */
void route_send(struct route route, struct request *request, uint64_t bytes,
                struct port *destination, uint64_t now);
