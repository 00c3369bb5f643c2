/* An SM's state leaves the host's caches while the others take their turns. Its replies are known a
 * window ahead, so this follows them all at once to what they will touch, and the misses overlap.
 * Nothing here changes a result. */
#include "sm/internal.h"

enum { MOST_REPLIES = 96 };

static void expect_bytes(const void *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i += HOST_LINE)
        __builtin_prefetch((const char *)start + i);
}

static void expect_warps(const struct result **results, size_t count) {
    for (size_t i = 0; i < count; i++)
        expect_bytes(results[i]->warp, sizeof(struct warp));
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(results[i]->warp->threads);
        __builtin_prefetch(&results[i]->warp->scoreboard[results[i]->timing->writes[0]]);
    }
}

void sm_foresee(const struct sm *sm, uint64_t end) {
    const struct miss *misses[MOST_REPLIES];
    const struct result *results[MOST_REPLIES];
    size_t count = 0, waited_for = 0;
    expect_bytes(sm->partitions, sm->partition_bytes);
    const struct link *link = sm->link;
    uint8_t on_their_way = (uint8_t)(link->replies_sent - link->replies_taken);
    for (unsigned i = 0; i < on_their_way && i < MOST_REPLIES; i++)
        __builtin_prefetch(link->latest_replies[(uint8_t)(link->replies_taken + i)]);
    for (const struct event *reply = sm->link->replies.head;
         reply && reply->time < end && count < MOST_REPLIES; reply = reply->next) {
        const struct packet *packet = (const struct packet *)reply;
        __builtin_prefetch(packet->owner);
        if (packet->kind == PACKET_READ)
            misses[count++] = packet->owner;
    }
    for (size_t i = 0; i < count; i++)
        cache_expect_fill(&sm->load_store.l1, misses[i]);
    for (size_t i = 0; i < count; i++) {
        const struct packet *waiter = (const struct packet *)misses[i]->waiters.head;
        if (waiter && (!waited_for || results[waited_for - 1] != waiter->owner))
            __builtin_prefetch(results[waited_for++] = waiter->owner);
    }
    expect_warps(results, waited_for);
}
