#include "gpu/chip.h"

#include "gpu/crew.h"
#include "sm/hooks.h"
#include "sm/tenancy.h"

struct chip *chip_new(struct staff *staff, struct fabric *fabric, struct arena *arena) {
    const gpux_arch *arch = staff->arch;
    struct chip *chip = NEW(arena, struct chip, 1);
    chip->arch = arch;
    chip->sms = NEW(arena, struct sm, (size_t)arch->sms);
    chip->arena = arena;
    dispatcher_init(&chip->dispatcher, staff, chip->sms, &fabric->timetable, arena);
    memory_init(&chip->memory, arch, fabric, staff->gpu, arena, sm_perform_atomic);
    for (const struct level *level = chip->memory.levels; level; level = level->next)
        for (uint32_t i = 0; i < level->config->slices; i++)
            cache_appoint(&level->slices[i].cache, staff,
                          level->config == &arch->l2 ? POST_L2 : POST_L3, i, arena);
    for (uint32_t i = 0; i < arch->sms; i++)
        sm_init(&chip->sms[i], i, staff, &chip->memory, arena);
    chip_recall_sms(chip);
    return chip;
}

struct bench *chip_bench(struct chip *chip, uint32_t index) {
    if (!chip->benches[index]) {
        struct bench *bench = NEW(chip->arena, struct bench, 1);
        bench->packets = (struct pool){.arena = &bench->arena, .size = sizeof(struct packet)};
        bench->misses = (struct pool){.arena = &bench->arena, .size = sizeof(struct miss)};
        bench->issued.deferred = NEW(chip->arena, struct deferred, 1);
        chip->benches[index] = bench;
    }
    return chip->benches[index];
}

void chip_recall_sms(struct chip *chip) {
    struct bench *bench = chip_bench(chip, 0);
    bench->arena.trap = chip->arena->trap;
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        sm_move(&chip->sms[i], bench);
}

void chip_release(struct chip *chip) {
    for (size_t i = 0; i < COUNT_OF(chip->benches) && chip->benches[i]; i++)
        arena_release(&chip->benches[i]->arena);
}

uint64_t chip_next(const struct chip *chip) {
    uint64_t next = NEVER;
    for (const struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++) {
        uint64_t sent = min_u64(queue_time(&sm->link->requests), queue_time(&sm->finished));
        next = min_u64(next, min_u64(sm_next(sm), sent));
    }
    return next;
}

uint64_t chip_next_tick(const struct chip *chip) {
    uint64_t next = NEVER;
    for (uint32_t i = 0; chip->sms->hooks && i < chip->arch->sms; i++)
        next = min_u64(next, hooks_next_tick(&chip->sms[i]));
    return next;
}

bool chip_is_idling(const struct chip *chip) {
    for (uint32_t i = 0; chip->sms->hooks && i < chip->arch->sms; i++)
        for (uint32_t p = 0; p < chip->sms[i].partition_count; p++)
            if (chip->sms[i].partitions[p].is_idling)
                return true;
    return false;
}

static bool is_waiting(const struct warp *warp, uint64_t now) {
    if (warp->hold_up != NOT_HELD)
        return warp->hold_up != HELD_BY_BARRIER;
    return (warp->booked_until >= now && !warp->is_passed_over) ||
           warp->partition->units[warp->unit]->gate.opens_at >= now;
}

bool chip_has_waiting_warps(const struct chip *chip, uint64_t now) {
    for (const struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++)
        for (uint32_t p = 0; p < sm->partition_count; p++)
            for (uint32_t w = 0; w < sm->partitions[p].count; w++)
                if (is_waiting(sm->partitions[p].warps[w], now))
                    return true;
    return false;
}

void chip_run(struct chip *chip, uint64_t end) {
    struct timetable *timetable = chip->dispatcher.timetable;
    struct crew *crew = chip->dispatcher.backlogs->job->crew;
    if (crew)
        crew_run(crew, end);
    for (struct sm *sm = chip->sms; sm < chip->sms + chip->arch->sms; sm++) {
        if (sm->hooks)
            hooks_run(sm, end);
        else if (!crew)
            sm_run(sm, end);
        wheel_collect(&timetable->arrivals, &sm->link->requests, end);
        wheel_collect(&timetable->endings, &sm->finished, end);
    }
}

bool chip_has_accesses(const struct chip *chip, const struct job *job) {
    for (uint32_t i = 0; i < chip->arch->sms; i++)
        if (tenancy_has_accesses(&chip->sms[i], job->crew ? crew_job(job->crew, i) : job))
            return true;
    return false;
}
