#include "memory/dram_scheduler.h"

#include "arch/choices.h"

static struct event *pick_fcfs(const struct queue *waiting, uint32_t depth, uint64_t open_row) {
    (void)waiting, (void)depth, (void)open_row;
    return NULL;
}

static struct event *pick_fr_fcfs(const struct queue *waiting, uint32_t depth, uint64_t open_row) {
    struct event *previous = NULL;
    for (struct event *event = waiting->head; event && depth--; event = event->next) {
        if (((struct request *)event)->row == open_row)
            return previous;
        previous = event;
    }
    return NULL;
}

#define SCHEDULER_ROW(name, alias) {pick_##name},
const struct dram_scheduler dram_schedulers[] = {DRAM_SCHEDULERS(SCHEDULER_ROW)};
