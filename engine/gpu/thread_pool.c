#include "gpu/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { DONE = 1 << 20, FAILED = 1 << 21, SPINS_BEFORE_YIELDING = 2000 };

/* NOLINTBEGIN(clang-analyzer-optin.performance.Padding): what threads poll has its own line. */

/* The first is the caller's thread. Of n workers, each takes every n-th SM, in rising order. */
struct worker {
    struct ordering_lock lock;
    struct thread_pool *pool;
    uint32_t number;
    bool holds_lock; /* every SM before its present one has ended the window */
    pthread_t thread;
    struct sm_launch launch;
    struct grid grid;
    struct trap trap;
    gpux_error error;
    _Alignas(HOST_LINE) atomic_uint position; /* its present SM, perhaps with FAILED; or DONE */
};

struct thread_pool {
    struct sm_launch *launch;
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
    for (uint32_t i = 0; !worker->holds_lock && i < worker->pool->count; i++) {
        for (unsigned position;
             ((position = atomic_load(&worker->pool->workers[i].position)) & (FAILED - 1)) < own;) {
            if (position & FAILED) /* one thread would never have got here */
                trap_raise(&worker->trap, GPUX_FAULT, "an earlier SM failed");
            spin(&spins);
        }
    }
    worker->holds_lock = true;
}

static void run_sms(void *context) {
    struct worker *worker = context;
    const struct thread_pool *pool = worker->pool;
    for (uint32_t sm = worker->number; sm < pool->chip->arch->sms; sm += pool->count) {
        atomic_store_explicit(&worker->position, sm, memory_order_release);
        worker->holds_lock = false;
        sm_run(&pool->chip->sms[sm], pool->end);
    }
}

static void run_window(struct worker *worker) {
    bool has_failed = trap_run(&worker->trap, &worker->error, run_sms, worker) != GPUX_OK;
    atomic_store(&worker->position, has_failed ? atomic_load(&worker->position) | FAILED : DONE);
}

static void *work(void *context) {
    struct worker *worker = context;
    for (unsigned done = 0;; done++) {
        for (unsigned spins = 0; atomic_load(&worker->pool->windows) == done;)
            spin(&spins);
        if (!worker->pool->end)
            return NULL;
        run_window(worker);
    }
}

struct thread_pool *thread_pool_new(struct chip *chip, struct sm_launch *launch, uint32_t threads) {
    struct thread_pool *pool = NEW(&launch->arena, struct thread_pool, 1);
    pool->launch = launch;
    pool->chip = chip;
    pool->workers = NEW(&launch->arena, struct worker, threads);
    pool->count = threads;
    return pool;
}

void thread_pool_copy_launch(struct thread_pool *pool, const gpux_launch_config *config) {
    struct sm_launch *launch = pool->launch;
    const bool *is_ordered = find_ordered(launch, config);
    for (uint32_t i = 0; i < pool->count; i++) {
        struct worker *worker = &pool->workers[i];
        uint64_t *link_bytes = NEW(&launch->arena, uint64_t, launch->counters.link_count);
        worker->lock = (struct ordering_lock){is_ordered, await_lock};
        worker->pool = pool;
        worker->number = i;
        worker->launch = *launch;
        worker->launch.counters =
            (struct counters){.link_bytes = link_bytes, .link_count = launch->counters.link_count};
        worker->launch.arena = (struct arena){.trap = &worker->trap};
        worker->grid = *launch->grid;
        worker->launch.grid = &worker->grid;
        worker->grid.trap = &worker->trap;
        worker->grid.ordering_lock = &worker->lock;
        struct worker_context *context = chip_worker_context(pool->chip, i);
        context->arena.trap = &worker->trap;
        for (uint32_t sm = i; sm < pool->chip->arch->sms; sm += pool->count)
            sm_move(&pool->chip->sms[sm], context);
    }
}

struct sm_launch *thread_pool_launch(struct thread_pool *pool, uint32_t sm) {
    return &pool->workers[sm % pool->count].launch;
}

void thread_pool_run(struct thread_pool *pool, uint64_t end) {
    struct trap *trap = pool->launch->grid->trap;
    for (; pool->running + 1 < pool->count; pool->running++) {
        struct worker *worker = &pool->workers[pool->running + 1];
        if (pthread_create(&worker->thread, NULL, work, worker))
            trap_raise(trap, GPUX_NO_MEMORY, "the host cannot start %u threads", pool->count);
    }
    for (uint32_t i = 0; i < pool->count; i++)
        atomic_store(&pool->workers[i].position, i);
    pool->end = end;
    atomic_fetch_add(&pool->windows, 1);
    run_window(pool->workers);

    const struct worker *first_failed = NULL;
    for (const struct worker *worker = pool->workers; worker < pool->workers + pool->count;
         worker++) {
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

void thread_pool_gather(struct thread_pool *pool) {
    struct counters *all = &pool->launch->counters;
    for (uint32_t i = 0; i < pool->count; i++) {
        struct counters *own = &pool->workers[i].launch.counters;
        for (size_t counter = 0; counter < COUNTER_COUNT; counter++)
            all->count[counter] += own->count[counter];
        for (uint32_t link = 0; link < own->link_count; link++) {
            all->link_bytes[link] += own->link_bytes[link];
            own->link_bytes[link] = 0;
        }
        counters_active_until(all, own->last_active);
        all->warps_finished += own->warps_finished;
        all->requests_out += own->requests_out;
        const char *problem = counters_move_own(all, own);
        if (problem)
            trap_raise(pool->launch->grid->trap, GPUX_INVALID, "a memory stage cannot count: %s",
                       problem);
        *own = (struct counters){.link_bytes = own->link_bytes, .link_count = own->link_count};
    }
}

void thread_pool_stop(struct thread_pool *pool) {
    pool->end = 0;
    atomic_fetch_add(&pool->windows, 1);
    for (; pool->running; pool->running--)
        pthread_join(pool->workers[pool->running].thread, NULL);
    atomic_store(&pool->windows, 0);
}

void thread_pool_free(struct thread_pool *pool) {
    thread_pool_stop(pool);
    for (uint32_t i = 0; i < pool->count; i++) {
        arena_release(&pool->workers[i].launch.arena);
        free(pool->workers[i].launch.counters.own);
    }
    chip_use_one_worker(pool->chip);
}
