/* An SM's request for the memory of another GPU, or of the host. It goes past its own L2, over the
 * links to the owner's, and back. L2's latency is charged at the SM's end, as for any reply. */
#include "memory/memory.h"

struct peer {
    struct component component;
    struct port at_owner, from_owner; /* both at the far end */
};

static uint32_t owner(const struct memory *memory, const struct request *relayed) {
    return owner_of(relayed->parent->address, memory->gpu);
}

static void take_request(void *self, struct request *parent, uint64_t now) {
    struct peer *peer = self;
    const struct memory *memory = peer->component.memory;
    struct request *request = component_relay(self, parent);
    bool carries_data =
        request->kind == REQUEST_ATOMIC ? request->update : request->kind == REQUEST_WRITE;
    request->origin.counters->count[COUNT_LINK_REQUESTS]++;
    request->address = within_owner(request->address);
    request->requester = &peer->from_owner;
    route_send(fabric_route(memory->fabric, memory->gpu, owner(memory, request)), request,
               carries_data ? request_bytes(request) : 0, &peer->at_owner, now);
}

static void reach_owner(void *self, struct request *request, uint64_t now) {
    const struct memory *memory = ((struct component *)self)->memory;
    if (owner(memory, request) == GPUX_HOST)
        component_answer(self, request, now, 0);
    else
        memory_enter(memory->fabric->memories[owner(memory, request)], request, now);
}

static void send_back(void *self, struct request *reply, uint64_t now) {
    struct component *component = self;
    const struct memory *memory = component->memory;
    route_send(fabric_route(memory->fabric, owner(memory, reply), memory->gpu), reply,
               reply_bytes(reply), &component->replies, now);
}

static void take_reply(void *self, struct request *reply, uint64_t now) {
    component_release(self, reply, now, 0);
}

static void init(void *self, const gpux_arch *arch, struct arena *arena) {
    (void)arch, (void)arena;
    struct peer *peer = self;
    peer->at_owner = (struct port){.receive = reach_owner, .owner = peer};
    peer->from_owner = (struct port){.receive = send_back, .owner = peer};
}

const struct component_type peer_component = {sizeof(struct peer), init, take_request, take_reply};
