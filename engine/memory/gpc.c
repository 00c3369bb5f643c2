#include "memory/gpc.h"

enum { RECENT_BITS = 10 };

struct recent_read {
    uint64_t address, words;
    struct request *request; /* NULL once L2 has answered it */
    uint32_t served;         /* the reads that will share its reply */
};

void gpc_init(struct gpc *gpc, const gpux_arch *arch, struct arena *arena) {
    *gpc = (struct gpc){
        .out = bandwidth_of((uint64_t)arch->gpc.request_width, 1),
        .in = bandwidth_of((uint64_t)arch->gpc.width, 1),
        .reads = arch->gpc.multicast > 1 ? NEW(arena, struct recent_read, bit(RECENT_BITS)) : NULL,
        .multicast = (uint32_t)arch->gpc.multicast};
}

/* NULL for a request that cannot be joined. */
static struct recent_read *entry_of(const struct gpc *gpc, const struct request *request) {
    return gpc->reads && request->kind == REQUEST_READ
               ? &gpc->reads[request->address * 0x9E3779B97F4A7C15U >> (64 - RECENT_BITS)]
               : NULL;
}

bool gpc_join(struct gpc *gpc, struct request *request) {
    struct recent_read *recent = entry_of(gpc, request);
    if (!recent)
        return false;
    if (!recent->request || recent->address != request->address ||
        (request->words & ~recent->words) || recent->served == gpc->multicast) {
        *recent = (struct recent_read){request->address, request->words, request, 1};
        return false;
    }
    recent->served++;
    request->origin.counters->count[COUNT_GPC_JOINED]++;
    request_join(recent->request, request);
    return true;
}

uint64_t gpc_take_reply(struct gpc *gpc, const struct request *reply, uint64_t earliest) {
    struct recent_read *recent = entry_of(gpc, reply);
    if (recent && recent->request == reply)
        recent->request = NULL;
    return bandwidth_reserve(&gpc->in, earliest, reply_bytes(reply));
}
