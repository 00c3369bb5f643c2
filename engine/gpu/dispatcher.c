#include "gpu/dispatcher.h"

static void dispatch(struct dispatcher *dispatcher, struct block_order *order, uint64_t now) {
    const gpux_arch *arch = dispatcher->arch;
    uint64_t leaves = max_u64(now, dispatcher->free_at);
    dispatcher->free_at = leaves + (uint64_t)arch->dispatch.block_interval;
    order->number = dispatcher->dispatched++;
    order->event.time = leaves + (uint64_t)arch->dispatch.block_latency;
    queue_push(&dispatcher->sms[order->sm].orders, &order->event);
}

static void block_ended(struct event *event) {
    struct block_order *order = (struct block_order *)event;
    struct dispatcher *dispatcher = order->dispatcher;
    dispatcher->finished++;
    if (dispatcher->dispatched < dispatcher->blocks)
        dispatch(dispatcher, order, event->time);
}

void dispatcher_start(struct dispatcher *dispatcher, struct job *job, uint64_t blocks,
                      uint32_t blocks_per_sm, uint64_t now) {
    uint64_t sms = (uint64_t)dispatcher->arch->sms, places = min_u64(blocks, sms * blocks_per_sm);
    struct block_order *orders = NEW(&job->arena, struct block_order, places);
    dispatcher->blocks = blocks;
    dispatcher->dispatched = dispatcher->finished = 0;
    dispatcher->free_at = now;
    for (uint64_t i = 0; i < places; i++) {
        orders[i] = (struct block_order){.event.fire = block_ended,
                                         .job = job,
                                         .dispatcher = dispatcher,
                                         .sm = (uint32_t)(i % sms)};
        dispatch(dispatcher, &orders[i], now);
    }
}

void dispatcher_run(struct dispatcher *dispatcher, uint64_t start, uint64_t end) {
    for (int64_t sm = 0; sm < dispatcher->arch->sms; sm++)
        wheel_collect(&dispatcher->endings, &dispatcher->sms[sm].finished, end);
    for (uint64_t now = start; (now = wheel_next(&dispatcher->endings, now)) < end; now++)
        wheel_fire(&dispatcher->endings, now);
}
