#include "sm/events.h"

static const struct sm_observer *const observers[] = {&policy_observer, &launch_observer};

unsigned observed_kinds(const struct sm *sm, const struct counters *counters) {
    unsigned kinds = 0;
    for (size_t i = 0; i < COUNT_OF(observers); i++)
        kinds |= observers[i]->kinds(sm, counters);
    return kinds;
}

void sm_emit(struct sm *sm, const struct sm_event *event) {
    for (size_t i = 0; i < COUNT_OF(observers); i++)
        if (observers[i]->kinds(sm, event->counters) & event->kind)
            observers[i]->callback(sm, event);
}
