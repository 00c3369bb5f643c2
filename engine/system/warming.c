/* Launches that only change the caches' tags. As launches, they keep their place among other work,
 * and a replacement policy can count and fail in them. */
#include "memory/warming.h"
#include "system/footprint.h"
#include "system/launch.h"

struct warming_launch {
    gpux_launch handle;
    gpux_warming rows; /* with addresses within the GPU's memory */
    struct counters counters;
    struct arena arena;
};

static bool warm(gpux_launch *launch) {
    const gpux_warming *rows = &((struct warming_launch *)launch)->rows;
    gpux_device *device = launch->device;
    if (rows->keeps_destination)
        clock_prepare(device->system, UINT64_MAX); /* the kernel that follows may have any size */
    if (device->chip)
        memory_warm_rows(&device->chip->memory, rows);
    device->history.sum++;
    return true;
}

static const struct launch_kind warming_kind = {.size = sizeof(struct warming_launch),
                                                .finish = warm};

static gpux_status locate_rows(gpux_device *device, const gpux_warming *rows, uint64_t pitch,
                               uint64_t *address, gpux_error *error) {
    uint128 span = (uint128)(rows->count - 1) * pitch + rows->bytes;
    uint32_t owner;
    if (!rows->count || !rows->bytes || (rows->count > 1 && pitch < rows->bytes) || span >> 64)
        return error_set(error, GPUX_INVALID, "the rows to warm are empty, or overlap");
    if (copy_locate(device, *address, (uint64_t)span, &owner, address, error))
        return error->status;
    if (owner != device->policy_set.gpu)
        return error_set(error, GPUX_INVALID, "only a device's own arrays can warm its caches");
    return GPUX_OK;
}

gpux_status gpux_warming_queue(gpux_device *device, const gpux_warming *warming, gpux_after after,
                               gpux_launch **result, gpux_error *error) {
    gpux_warming rows = *warming;
    *result = NULL;
    if (launch_check_queueing(device, after, false, error) ||
        locate_rows(device, &rows, rows.to_pitch, &rows.to, error) ||
        (rows.keeps_source && locate_rows(device, &rows, rows.from_pitch, &rows.from, error)) ||
        footprint_check_chips(device->system, error))
        return error->status;
    *result = launch_new(&warming_kind, device, after, 0);
    struct warming_launch *launch = (struct warming_launch *)*result;
    if (!launch)
        return error_no_memory(error);
    launch->rows = rows;
    launch_queue(*result, &launch->counters, &launch->arena, after);
    return GPUX_OK;
}
