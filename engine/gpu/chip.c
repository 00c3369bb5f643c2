#include "gpu/chip.h"

struct chip *chip_new(const gpux_arch *arch, struct arena *arena) {
    struct chip *chip = NEW(arena, struct chip, 1);
    chip->arch = chip->dispatcher.arch = arch;
    chip->sms = chip->dispatcher.sms = NEW(arena, struct sm, (size_t)arch->sms);
    chip->issued.deferred = NEW(arena, struct deferred, 1);
    memory_init(&chip->memory, arch, arena, sm_perform_atomic);
    for (uint32_t i = 0; i < arch->sms; i++)
        sm_init(&chip->sms[i], i, arch, &chip->memory, &chip->issued, arena);
    return chip;
}

void chip_start(struct chip *chip, struct job *job, const gpux_launch_info *info, uint64_t now) {
    job->spare_blocks = NEW(&job->arena, struct queue, (size_t)chip->arch->sms);
    for (uint32_t i = 0; i < chip->arch->sms; i++) {
        struct sm *sm = &chip->sms[i];
        cache_reset(&sm->load_store.l1, info->l1_capacity);
        sm->first_partition = 0;
        sm->next_warp_start = now;
    }
    dispatcher_start(&chip->dispatcher, job, info->blocks, info->occupancy.blocks_per_sm, now);
}

uint64_t chip_window(const struct chip *chip) {
    return min_u64(memory_round_trip(&chip->memory), (uint64_t)chip->arch->dispatch.block_latency);
}

uint64_t chip_next(const struct chip *chip, uint64_t from) {
    uint64_t next = memory_next(&chip->memory, from);
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        next = min_u64(next, min_u64(sm_next(&chip->sms[i]), queue_time(&chip->sms[i].finished)));
    return next;
}

void chip_run(struct chip *chip, uint64_t start, uint64_t end) {
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        sm_run(&chip->sms[i], end);
    memory_run(&chip->memory, start, end);
    dispatcher_run(&chip->dispatcher, start, end);
}
