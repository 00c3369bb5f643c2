#include "memory/timetable.h"

void timetable_run(struct timetable *timetable, uint64_t start, uint64_t end) {
    uint64_t arrival = wheel_next(&timetable->arrivals, start);
    uint64_t ending = wheel_next(&timetable->endings, start);
    for (uint64_t now = start;; now++) {
        now = min_u64(min_u64(arrival, ending), wheel_next(&timetable->events, now));
        if (now >= end || now > timetable->alarm)
            return;
        wheel_fire(&timetable->events, now);
        if (now == arrival) {
            wheel_fire(&timetable->arrivals, now);
            wheel_fire(&timetable->events, now);
            arrival = wheel_next(&timetable->arrivals, now + 1);
        }
        if (now == ending) {
            wheel_fire(&timetable->endings, now);
            ending = wheel_next(&timetable->endings, now + 1);
        }
    }
}

uint64_t timetable_next(struct timetable *timetable, uint64_t from) {
    uint64_t from_sms =
        min_u64(wheel_next(&timetable->arrivals, from), wheel_next(&timetable->endings, from));
    return min_u64(from_sms, wheel_leap(&timetable->events, from));
}
