#include "base/observers.h"

#include "base/bits.h"

const struct observers *observers_new(const gpux_launch_config *config, uint64_t origin,
                                      struct arena *arena) {
    if (!config->observer_count)
        return NULL;
    struct observers *observers = NEW(arena, struct observers, 1);
    *observers = (struct observers){config->observers, config->observer_count, origin};
    return observers;
}

static unsigned kinds_from(const gpux_observer *observer, uint32_t sm) {
    return !observer->sms || observer->sms[sm] ? observer->kinds
                                               : observer->kinds & GPUX_EVENT_BYTES;
}

unsigned observers_kinds(const struct observers *observers, uint32_t sm) {
    unsigned kinds = 0;
    for (size_t i = 0; observers && i < observers->count; i++)
        kinds |= kinds_from(&observers->list[i], sm);
    return kinds & ~(unsigned)GPUX_EVENT_BYTES;
}

void observers_emit(const struct observers *observers, gpux_event *event, uint64_t from,
                    uint64_t to) {
    event->from = from - observers->origin;
    event->to = to - observers->origin;
    for (size_t i = 0; i < observers->count; i++) {
        const gpux_observer *observer = &observers->list[i];
        if (kinds_from(observer, event->sm) & event->kind)
            observer->notify(observer->context, event);
    }
}

void observers_emit_bytes(const struct observers *observers, enum counter counter, uint64_t bytes,
                          uint64_t from, uint64_t to) {
    gpux_event event = {.kind = GPUX_EVENT_BYTES, .counter = counter, .amount = bytes};
    observers_emit(observers, &event, from, max_u64(to, from + 1));
}
