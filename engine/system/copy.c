/* Launches that copy or fill memory. The bytes change as one ends. */
#include "gpu/copier.h"
#include "system/footprint.h"
#include "system/launch.h"

#include <inttypes.h>
#include <string.h>

struct copy_launch {
    gpux_launch handle;
    gpux_copy copy;
    struct copier copier;
    struct counters counters;
    struct arena arena;
    uint64_t lines_reported; /* to the clock */
};

static const struct copier *copier_of(const gpux_launch *launch) {
    return &((const struct copy_launch *)launch)->copier;
}

/* Each source and destination has an engine, which takes the copy that was ready first. */
static bool waits_for_engine(const gpux_launch *launch) {
    for (const gpux_launch *other = launch->device->system->ready; other; other = other->next) {
        bool is_ahead = other->has_started || other->ready < launch->ready ||
                        (other->ready == launch->ready && other->number < launch->number);
        if (is_ahead && other->kind == launch->kind &&
            copier_of(other)->source == copier_of(launch)->source &&
            copier_of(other)->destination == copier_of(launch)->destination)
            return true;
    }
    return false;
}

static void start(gpux_launch *launch) {
    gpux_device *device = launch->device;
    clock_prepare(device->system, 0);
    device_note_unsampled_work(device);
    copier_start(&((struct copy_launch *)launch)->copier, &device->arch, &device->system->fabric,
                 launch->counters, launch->arena, device->system->now);
}

static uint64_t end_time(gpux_launch *launch, uint64_t now) {
    const struct copier *copier = copier_of(launch);
    return copier->landed < copier->bytes ? NEVER : launch_drain_time(launch, now, false);
}

static uint64_t after_window(gpux_launch *launch) {
    struct copy_launch *own = (struct copy_launch *)launch;
    uint64_t before = own->lines_reported;
    own->lines_reported = own->copier.landed / MAX_LINE;
    return own->lines_reported - before;
}

static bool move_bytes(gpux_launch *launch) {
    const gpux_copy *copy = &((struct copy_launch *)launch)->copy;
    void *to = gpux_device_memory(launch->device, copy->to, copy->bytes);
    if (copy->is_fill)
        memset(to, copy->value, copy->bytes);
    else
        memmove(to, gpux_device_memory(launch->device, copy->from, copy->bytes), copy->bytes);
    gpux_system_note_copy(launch->device->system, copy, launch->arena->trap->error);
    return true;
}

static const struct launch_kind untimed_copy_kind = {.size = sizeof(struct copy_launch),
                                                     .finish = move_bytes};

static const struct launch_kind timed_copy_kind = {.size = sizeof(struct copy_launch),
                                                   .is_timed = true,
                                                   .must_wait = waits_for_engine,
                                                   .start = start,
                                                   .end_time = end_time,
                                                   .finish = move_bytes,
                                                   .after_window = after_window};

gpux_status copy_locate(gpux_device *device, uint64_t address, uint64_t bytes, uint32_t *owner,
                        uint64_t *within, gpux_error *error) {
    const struct region *array = heap_nearest(&device->system->heap, address);
    if (!bytes || !region_holds(array, address, bytes))
        return error_set(error, GPUX_INVALID,
                         "cannot copy %" PRIu64 " bytes at 0x%" PRIx64
                         ": a copy takes at least one, all within one array",
                         bytes, address);
    *owner = owner_of(array->physical, 0);
    *within = within_owner(array->physical) + (address - array->address);
    return GPUX_OK;
}

gpux_status gpux_copy_queue(gpux_device *device, const gpux_copy *copy, gpux_after after,
                            gpux_launch **result, gpux_error *error) {
    struct copier copier = {.bytes = copy->bytes};
    *result = NULL;
    if (launch_check_queueing(device, after, false, error) ||
        copy_locate(device, copy->is_fill ? copy->to : copy->from, copy->bytes, &copier.source,
                    &copier.from, error) ||
        copy_locate(device, copy->to, copy->bytes, &copier.destination, &copier.to, error))
        return error->status;
    if (copy->is_fill && !copy->untimed)
        return error_set(error, GPUX_INVALID, "a fill must be untimed");
    if (copier.source == GPUX_HOST && copier.destination == GPUX_HOST && !copy->untimed)
        return error_set(error, GPUX_INVALID, "a copy needs an array on a GPU at one end at least");
    if (!copy->untimed && footprint_check_chips(device->system, error))
        return error->status;
    *result = launch_new(copy->untimed ? &untimed_copy_kind : &timed_copy_kind, device, after, 0);
    struct copy_launch *launch = (struct copy_launch *)*result;
    if (!launch)
        return error_no_memory(error);
    launch->copy = *copy;
    launch->copier = copier;
    launch_queue(*result, &launch->counters, &launch->arena, after);
    return GPUX_OK;
}
