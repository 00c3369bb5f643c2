#include "memory/gpc.h"

enum { RECENT_BITS = 10 };

struct recent_read {
    uint64_t address, words;
    struct request *request; /* NULL once L2 has answered it */
    uint64_t arrives : 56;   /* its reply, from then on */
    uint64_t served : 8;     /* the reads that share it */
};

void gpc_init(struct gpc *gpc, const gpux_arch *arch, struct arena *arena) {
    *gpc = (struct gpc){
        .out = bandwidth_of((uint64_t)arch->gpc.request_width, 1),
        .in = bandwidth_of((uint64_t)arch->gpc.width, 1),
        .reads = arch->gpc.multicast > 1 ? NEW(arena, struct recent_read, bit(RECENT_BITS)) : NULL,
        .multicast = (uint32_t)arch->gpc.multicast};
}

static struct recent_read *entry_of(const struct gpc *gpc, const struct request *read) {
    return &gpc->reads[read->address * 0x9E3779B97F4A7C15U >> (64 - RECENT_BITS)];
}

enum joining gpc_join(struct gpc *gpc, struct request *read, uint64_t now, uint64_t *arrives) {
    if (!gpc->reads)
        return NOT_JOINED;
    struct recent_read *recent = entry_of(gpc, read);
    if (recent->address != read->address || (read->words & ~recent->words) ||
        recent->served == gpc->multicast || (!recent->request && recent->arrives <= now)) {
        *recent = (struct recent_read){read->address, read->words, read, 0, 1};
        return NOT_JOINED;
    }
    recent->served++;
    read->origin.counters->count[COUNT_GPC_JOINED] += 1;
    *arrives = recent->arrives;
    if (!recent->request)
        return JOINED_REPLY;
    read->joined = recent->request->joined;
    recent->request->joined = read;
    return JOINED_REQUEST;
}

uint64_t gpc_take_reply(struct gpc *gpc, const struct request *reply, uint64_t earliest) {
    uint64_t arrives = bandwidth_reserve(&gpc->in, earliest, reply_bytes(reply));
    struct recent_read *recent =
        gpc->reads && reply->kind == REQUEST_READ ? entry_of(gpc, reply) : NULL;
    if (recent && recent->request == reply) {
        recent->request = NULL;
        recent->arrives = arrives;
    }
    return arrives;
}
