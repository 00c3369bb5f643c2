/* A GPC: the SMs that share one port of the crossbar. It joins their reads of one line. */
#pragma once

#include "base/arena.h"
#include "memory/bandwidth.h"
#include "memory/request.h"

struct gpc {
    struct bandwidth out, in;
    struct recent_read *reads; /* by a hash of the address; NULL if it joins none */
    uint32_t multicast;
};

void gpc_init(struct gpc *gpc, const gpux_arch *arch, struct arena *arena);

/* Whether it is a read that has joined another, which L2 has yet to answer. */
bool gpc_join(struct gpc *gpc, struct request *request);

/* Gives the cycle in which the reply has its turn at the port. */
uint64_t gpc_take_reply(struct gpc *gpc, const struct request *reply, uint64_t earliest);
