/* All of the state is in arenas, and goes back to the same addresses, so its pointers hold. */
#include "sample/sampler.h"

#include <string.h>

struct saved_arena {
    struct arena *arena, then;
};

struct saved_bytes {
    void *place, *copy;
    size_t size;
};

static bool is_built_in(const gpux_policy *policy) {
    for (enum policy_role role = 0; role < ROLE_COUNT; role++)
        for (size_t i = 0; builtin_policies[role][i]; i++)
            if (builtin_policies[role][i] == policy)
                return true;
    return false;
}

bool can_checkpoint(const gpux_system *system) {
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++)
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
            if (!is_built_in(system->devices[gpu].policy_set.policies[slot]))
                return false;
    return true;
}

static void save_bytes(void *context, void *place, size_t size) {
    struct checkpoint *c = context;
    void *copy = memcpy(arena_allocate(&c->copies, size, 1), place, size);
    *PUSH(&c->copies, c->ranges) = (struct saved_bytes){place, copy, size};
}

static void save_arena(struct checkpoint *c, struct arena *arena) {
    *PUSH(&c->copies, c->arenas) = (struct saved_arena){arena, *arena};
    arena_visit(arena, save_bytes, c);
}

static void save_chip(struct checkpoint *c, gpux_device *device) {
    struct chip *chip = device->chip;
    for (size_t i = 0; i < COUNT_OF(chip->contexts) && chip->contexts[i]; i++)
        save_arena(c, &chip->contexts[i]->arena);
    save_arena(c, &device->chip_arena);
}

void checkpoint_take(const struct sampler *sampler) {
    gpux_system *system = sampler->device->system;
    struct checkpoint *c = &sampler->launch->checkpoint;
    c->copies.trap = &system->trap;
    system->holds_starts = true;
    for (uint32_t gpu = 0; gpu < system->gpus; gpu++)
        save_chip(c, &system->devices[gpu]);
    save_arena(c, sampler->kernel->handle.arena);
    save_bytes(c, (char *)sampler->launch + sizeof(gpux_launch),
               offsetof(struct sampled_launch, checkpoint) - sizeof(gpux_launch));
    save_bytes(c, &system->fabric.event_queue, sizeof system->fabric.event_queue);
    save_bytes(c, &system->now, sizeof system->now);
    save_bytes(c, &system->watchdog.last_progress, sizeof system->watchdog.last_progress);

    /* What is only written will be written again. */
    const struct prerun *r = &sampler->profile.prerun;
    for (uint32_t i = 0; i < r->arrays.count; i++)
        if (r->arrays.items[i].is_read && r->arrays.items[i].is_written)
            save_bytes(c, r->arrays.items[i].region.host, r->arrays.items[i].region.size);
}

void checkpoint_restore(struct sampled_launch *launch) {
    const struct checkpoint *c = &launch->checkpoint;
    for (uint32_t i = 0; i < c->arenas.count; i++)
        arena_rewind(c->arenas.items[i].arena, &c->arenas.items[i].then);
    for (uint32_t i = 0; i < c->ranges.count; i++)
        memcpy(c->ranges.items[i].place, c->ranges.items[i].copy, c->ranges.items[i].size);
}

void checkpoint_drop(struct sampled_launch *launch) {
    gpux_system *system = launch->timed.kernel.handle.device->system;
    if (!launch->checkpoint.copies.trap)
        return;
    arena_release(&launch->checkpoint.copies);
    launch->checkpoint = (struct checkpoint){0};
    system->holds_starts = false;
    event_queue_alert(&system->fabric.event_queue, system->now); /* for those that had to wait */
}
