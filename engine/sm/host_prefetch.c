/* An SM's state leaves the host's caches while the other SMs run. Its replies are known a window
 * ahead, so this follows them all at once to what they will touch, and the host's misses overlap.
 * Nothing here changes a result. */
#include "sm/internal.h"

static void prefetch_bytes(const void *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i += HOST_LINE)
        __builtin_prefetch((const char *)start + i);
}

void sm_host_prefetch(const struct sm *sm, uint64_t end) {
    const struct completion *tokens[MOST_PREFETCHED];
    prefetch_bytes(sm->partitions, sm->partition_count * sizeof *sm->partitions);
    size_t count = l1_host_prefetch(&sm->load_store.l1, end, tokens);
    for (size_t i = 0; i < count; i++)
        prefetch_bytes(tokens[i]->warp, sizeof(struct warp));
    for (size_t i = 0; i < count; i++) {
        const struct warp *warp = tokens[i]->warp;
        __builtin_prefetch(warp->threads);
        if (warp->barriers)
            __builtin_prefetch(warp->barriers);
        else
            __builtin_prefetch(&warp->scoreboard[tokens[i]->timing->writes[0].first]);
    }
}
