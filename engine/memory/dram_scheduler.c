#include "memory/dram_scheduler.h"

static struct event *first_come(const struct queue *waiting, uint32_t depth, uint64_t open_row) {
    (void)waiting, (void)depth, (void)open_row;
    return NULL;
}

static struct event *open_row_first(const struct queue *waiting, uint32_t depth,
                                    uint64_t open_row) {
    struct event *previous = NULL;
    for (struct event *event = waiting->head; event && depth--; event = event->next) {
        if (((struct packet *)event)->row == open_row)
            return previous;
        previous = event;
    }
    return NULL;
}

const struct dram_scheduler dram_schedulers[] = {
    {{"fr_fcfs", NULL}, open_row_first},
    {{"fcfs", NULL}, first_come},
};

const struct choice *dram_scheduler_choice(size_t index) {
    return index < COUNT_OF(dram_schedulers) ? &dram_schedulers[index].choice : NULL;
}
