#include "memory/memory.h"

static void send(const struct component *component, struct port *port, struct request *request,
                 uint64_t now, uint64_t delay) {
    port_send_after(port, request, now, delay, component->memory->events);
}

void component_forward(struct component *component, struct request *request, uint64_t now,
                       uint64_t delay) {
    send(component, &component->below->requests, request, now, delay);
}

void component_answer(struct component *component, struct request *request, uint64_t now,
                      uint64_t delay) {
    request_perform(request);
    send(component, request->requester, request, now, delay);
}

struct request *component_request(struct component *component, enum request_kind kind,
                                  uint64_t address, uint64_t words, const struct request *cause) {
    struct request *request = pool_take(&component->memory->requests);
    request->kind = (uint8_t)kind;
    request->address = address;
    request->words = words;
    request->domain = cause->domain;
    request->origin = cause->origin;
    request->requester = &component->replies;
    request->parent = NULL;
    request->atomic = NULL;
    request->conflicts = 1;
    request->update = UPDATE_NONE;
    request->packet_bytes = 0;
    request->origin.counters->requests_out++;
    return request;
}

struct request *component_relay(struct component *component, struct request *parent) {
    struct request *request =
        component_request(component, parent->kind, parent->address, parent->words, parent);
    request->parent = parent;
    request->conflicts = parent->conflicts;
    request->update = parent->update;
    request->packet_bytes = parent->packet_bytes;
    parent->packet_bytes = 0;
    if (parent->kind == REQUEST_ATOMIC) {
        request->atomic = parent->atomic;
        request->lanes = parent->lanes;
    }
    return request;
}

void component_release(struct component *component, struct request *own, uint64_t now,
                       uint64_t delay) {
    struct request *parent = own->parent;
    counters_active_until(own->origin.counters, now);
    own->origin.counters->requests_out--;
    pool_return(&component->memory->requests, own);
    if (parent)
        send(component, parent->requester, parent, now, delay);
}

void component_count(const struct component *component, const struct request *request,
                     const char *name, int64_t amount) {
    const char *problem = counters_add_own(request->origin.counters, name, amount);
    if (problem)
        trap_raise(component->memory->requests.arena->trap, GPUX_INVALID,
                   "a memory stage cannot count '%s': %s", name, problem);
}
