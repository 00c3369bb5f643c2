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

enum joining {
    NOT_JOINED,
    JOINED_REQUEST, /* it is in the list of a read that L2 has yet to answer */
    JOINED_REPLY    /* its data is on the way already */
};

/* For JOINED_REPLY, `arrives` is the cycle in which that data comes. */
enum joining gpc_join(struct gpc *gpc, struct request *read, uint64_t now, uint64_t *arrives);

/* Gives the cycle in which the reply has its turn at the port. */
uint64_t gpc_take_reply(struct gpc *gpc, const struct request *reply, uint64_t earliest);
