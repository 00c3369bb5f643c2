#include "gpu/thread_pool.h"

#include "system/device.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { DONE = 1 << 20, FAILED = 1 << 21, SPINS_BEFORE_YIELDING = 2000 };

/* NOLINTBEGIN(clang-analyzer-optin.performance.Padding): what threads poll has its own line. */

/* A thread. The first is the caller's. Of n, each takes every n-th SM, in rising order. */
struct worker {
    struct ordering_lock lock;
    struct thread_pool *thread_pool;
    uint32_t number;
    bool holds_lock; /* every SM before its present one has ended the window */
    pthread_t thread;
    struct kernel_launch launch_copy;
    struct grid grid;
    struct trap trap;
    gpux_error error;
    _Alignas(HOST_LINE) atomic_uint position; /* its present SM, perhaps with FAILED; or DONE */
};

struct thread_pool {
    gpux_launch *launch;
    struct chip *chip;
    struct worker *workers;
    uint32_t count, running;
    uint64_t end; /* of the window; 0 tells the threads to leave */
    _Alignas(HOST_LINE) atomic_uint windows;
};
/* NOLINTEND(clang-analyzer-optin.performance.Padding) */

static void spin(unsigned *spins) {
    if (++*spins > SPINS_BEFORE_YIELDING)
        sched_yield();
}

static void await_lock(struct ordering_lock *lock) {
    struct worker *worker = (struct worker *)lock;
    unsigned own = atomic_load(&worker->position), spins = 0;
    for (uint32_t i = 0; !worker->holds_lock && i < worker->thread_pool->count; i++) {
        for (unsigned position;
             ((position = atomic_load(&worker->thread_pool->workers[i].position)) & (FAILED - 1)) <
             own;) {
            if (position & FAILED) /* one thread would never have got here */
                trap_raise(&worker->trap, GPUX_FAULT, "an earlier SM failed");
            spin(&spins);
        }
    }
    worker->holds_lock = true;
}

static void run_sms(void *context) {
    struct worker *worker = context;
    const struct thread_pool *thread_pool = worker->thread_pool;
    for (uint32_t sm = worker->number; sm < thread_pool->chip->arch->sms;
         sm += thread_pool->count) {
        atomic_store_explicit(&worker->position, sm, memory_order_release);
        worker->holds_lock = false;
        sm_run(&thread_pool->chip->sms[sm], thread_pool->end);
    }
}

static void run_window(struct worker *worker) {
    bool has_failed = trap_run(&worker->trap, &worker->error, run_sms, worker) != GPUX_OK;
    atomic_store(&worker->position, has_failed ? atomic_load(&worker->position) | FAILED : DONE);
}

static void *work(void *context) {
    struct worker *worker = context;
    for (unsigned done = 0;; done++) {
        for (unsigned spins = 0; atomic_load(&worker->thread_pool->windows) == done;)
            spin(&spins);
        if (!worker->thread_pool->end)
            return NULL;
        run_window(worker);
    }
}

/* Policies, observers, traces, clusters and samples all share state among SMs. */
static bool can_use_threads(const gpux_launch *launch) {
    const gpux_device *device = launch->device;
    bool has_policies = false;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        has_policies |= !is_plain(device->policy_set.policies[slot]);
    return device->is_reserved && device->system->gpus == 1 && !has_policies &&
           !launch->config.observer_count && !launch->program.feed && !launch->grid.cluster_size &&
           !launch->sampler;
}

struct thread_pool *thread_pool_new(gpux_launch *launch) {
    uint64_t count = min_u64(min_u64(launch->config.threads, GPUX_MAX_THREADS),
                             min_u64((uint64_t)launch->device->arch.sms, launch->info.blocks));
    if (count < 2 || !can_use_threads(launch))
        return NULL;
    struct thread_pool *thread_pool = NEW(&launch->job.arena, struct thread_pool, 1);
    thread_pool->launch = launch;
    thread_pool->chip = launch->device->chip;
    thread_pool->workers = NEW(&launch->job.arena, struct worker, count);
    thread_pool->count = (uint32_t)count;
    return thread_pool;
}

void thread_pool_copy_launch(struct thread_pool *thread_pool) {
    struct kernel_launch *launch_copy = &thread_pool->launch->job;
    const bool *is_ordered = find_ordered(launch_copy, &thread_pool->launch->config);
    for (uint32_t i = 0; i < thread_pool->count; i++) {
        struct worker *worker = &thread_pool->workers[i];
        uint64_t *link_bytes = NEW(&launch_copy->arena, uint64_t, launch_copy->counters.link_count);
        worker->lock = (struct ordering_lock){is_ordered, await_lock};
        worker->thread_pool = thread_pool;
        worker->number = i;
        worker->launch_copy = *launch_copy;
        worker->launch_copy.counters = (struct counters){
            .link_bytes = link_bytes, .link_count = launch_copy->counters.link_count};
        worker->launch_copy.arena = (struct arena){.trap = &worker->trap};
        worker->grid = *launch_copy->grid;
        worker->launch_copy.grid = &worker->grid;
        worker->grid.trap = &worker->trap;
        worker->grid.ordering_lock = &worker->lock;
        struct worker_context *context = chip_worker_context(thread_pool->chip, i);
        context->arena.trap = &worker->trap;
        for (uint32_t sm = i; sm < thread_pool->chip->arch->sms; sm += thread_pool->count)
            sm_move(&thread_pool->chip->sms[sm], context);
    }
}

struct kernel_launch *thread_pool_launch(struct thread_pool *thread_pool, uint32_t sm) {
    return &thread_pool->workers[sm % thread_pool->count].launch_copy;
}

void thread_pool_run(struct thread_pool *thread_pool, uint64_t end) {
    struct trap *trap = thread_pool->launch->grid.trap;
    for (; thread_pool->running + 1 < thread_pool->count; thread_pool->running++) {
        struct worker *worker = &thread_pool->workers[thread_pool->running + 1];
        if (pthread_create(&worker->thread, NULL, work, worker))
            trap_raise(trap, GPUX_NO_MEMORY, "the host cannot start %u threads",
                       thread_pool->count);
    }
    for (uint32_t i = 0; i < thread_pool->count; i++)
        atomic_store(&thread_pool->workers[i].position, i);
    thread_pool->end = end;
    atomic_fetch_add(&thread_pool->windows, 1);
    run_window(thread_pool->workers);

    const struct worker *first_failed = NULL;
    for (const struct worker *worker = thread_pool->workers;
         worker < thread_pool->workers + thread_pool->count; worker++) {
        for (unsigned spins = 0; atomic_load(&worker->position) < DONE;)
            spin(&spins);
        if (worker->position != DONE &&
            (!first_failed || worker->position < first_failed->position))
            first_failed = worker;
    }
    if (first_failed) {
        *trap->error = first_failed->error;
        trap_jump(trap);
    }
}

void thread_pool_gather(struct thread_pool *thread_pool) {
    struct counters *all = &thread_pool->launch->job.counters;
    for (uint32_t i = 0; i < thread_pool->count; i++) {
        struct counters *own = &thread_pool->workers[i].launch_copy.counters;
        for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
            all->count[counter] += own->count[counter];
        for (uint32_t link = 0; link < own->link_count; link++) {
            all->link_bytes[link] += own->link_bytes[link];
            own->link_bytes[link] = 0;
        }
        counters_active_until(all, own->last_active);
        all->warps_finished += own->warps_finished;
        all->packets_out += own->packets_out;
        *own = (struct counters){.link_bytes = own->link_bytes, .link_count = own->link_count};
    }
}

void thread_pool_stop(struct thread_pool *thread_pool) {
    thread_pool->end = 0;
    atomic_fetch_add(&thread_pool->windows, 1);
    for (; thread_pool->running; thread_pool->running--)
        pthread_join(thread_pool->workers[thread_pool->running].thread, NULL);
    atomic_store(&thread_pool->windows, 0);
}

void thread_pool_free(struct thread_pool *thread_pool) {
    thread_pool_stop(thread_pool);
    for (uint32_t i = 0; i < thread_pool->count; i++)
        arena_release(&thread_pool->workers[i].launch_copy.arena);
    chip_use_one_worker(thread_pool->chip);
}
