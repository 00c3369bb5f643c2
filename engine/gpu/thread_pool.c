#include "gpu/thread_pool.h"

#include "gpu/device.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { DONE = 1 << 20, FAILED = 1 << 21, SPINS_BEFORE_YIELDING = 2000 };

/* NOLINTBEGIN(clang-analyzer-optin.performance.Padding): what threads poll has its own line. */

/* A thread. The first is the caller's. Of n, each takes every n-th SM, in rising order. */
struct hand {
    struct ordering_lock turn;
    struct thread_pool *thread_pool;
    uint32_t number;
    bool has_turn; /* every SM before its present one has ended the window */
    pthread_t thread;
    struct kernel_launch job;
    struct grid grid;
    struct trap trap;
    gpux_error error;
    _Alignas(HOST_LINE) atomic_uint at; /* its present SM, perhaps with FAILED; or DONE */
};

struct thread_pool {
    gpux_launch *launch;
    struct chip *chip;
    struct hand *hands;
    uint32_t count, running;
    uint64_t end; /* of the window; 0 tells the threads to leave */
    _Alignas(HOST_LINE) atomic_uint windows;
};
/* NOLINTEND(clang-analyzer-optin.performance.Padding) */

static void bide(unsigned *spins) {
    if (++*spins > SPINS_BEFORE_YIELDING)
        sched_yield();
}

static void await_turn(struct ordering_lock *turn) {
    struct hand *hand = (struct hand *)turn;
    unsigned own = atomic_load(&hand->at), spins = 0;
    for (uint32_t i = 0; !hand->has_turn && i < hand->thread_pool->count; i++) {
        for (unsigned at;
             ((at = atomic_load(&hand->thread_pool->hands[i].at)) & (FAILED - 1)) < own;) {
            if (at & FAILED) /* one thread would never have got here */
                trap_raise(&hand->trap, GPUX_FAULT, "an earlier SM failed");
            bide(&spins);
        }
    }
    hand->has_turn = true;
}

static void run_sms(void *context) {
    struct hand *hand = context;
    const struct thread_pool *thread_pool = hand->thread_pool;
    for (uint32_t sm = hand->number; sm < thread_pool->chip->arch->sms; sm += thread_pool->count) {
        atomic_store_explicit(&hand->at, sm, memory_order_release);
        hand->has_turn = false;
        sm_run(&thread_pool->chip->sms[sm], thread_pool->end);
    }
}

static void run_window(struct hand *hand) {
    bool has_failed = trap_run(&hand->trap, &hand->error, run_sms, hand) != GPUX_OK;
    atomic_store(&hand->at, has_failed ? atomic_load(&hand->at) | FAILED : DONE);
}

static void *work(void *context) {
    struct hand *hand = context;
    for (unsigned done = 0;; done++) {
        for (unsigned spins = 0; atomic_load(&hand->thread_pool->windows) == done;)
            bide(&spins);
        if (!hand->thread_pool->end)
            return NULL;
        run_window(hand);
    }
}

/* Policies, observers, traces, clusters and samples all share state among SMs. */
static bool can_share_out(const gpux_launch *launch) {
    const gpux_device *device = launch->device;
    bool has_policies = false;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        has_policies |= !is_plain(device->policy_set.policies[slot]);
    return device->is_reserved && device->system->gpus == 1 && !has_policies &&
           !launch->config.observer_count && !launch->program.feed && !launch->grid.cluster_size &&
           !launch->sampler;
}

struct thread_pool *thread_pool_hire(gpux_launch *launch) {
    uint64_t count = min_u64(min_u64(launch->config.threads, GPUX_MAX_THREADS),
                             min_u64((uint64_t)launch->device->arch.sms, launch->info.blocks));
    if (count < 2 || !can_share_out(launch))
        return NULL;
    struct thread_pool *thread_pool = NEW(&launch->job.arena, struct thread_pool, 1);
    thread_pool->launch = launch;
    thread_pool->chip = launch->device->chip;
    thread_pool->hands = NEW(&launch->job.arena, struct hand, count);
    thread_pool->count = (uint32_t)count;
    return thread_pool;
}

void thread_pool_brief(struct thread_pool *thread_pool) {
    struct kernel_launch *job = &thread_pool->launch->job;
    const bool *is_ordered = find_ordered(job, &thread_pool->launch->config);
    for (uint32_t i = 0; i < thread_pool->count; i++) {
        struct hand *hand = &thread_pool->hands[i];
        uint64_t *link_bytes = NEW(&job->arena, uint64_t, job->counters.link_count);
        hand->turn = (struct ordering_lock){is_ordered, await_turn};
        hand->thread_pool = thread_pool;
        hand->number = i;
        hand->job = *job;
        hand->job.counters =
            (struct counters){.link_bytes = link_bytes, .link_count = job->counters.link_count};
        hand->job.arena = (struct arena){.trap = &hand->trap};
        hand->grid = *job->grid;
        hand->job.grid = &hand->grid;
        hand->grid.trap = &hand->trap;
        hand->grid.ordering_lock = &hand->turn;
        struct worker_context *context = chip_worker_context(thread_pool->chip, i);
        context->arena.trap = &hand->trap;
        for (uint32_t sm = i; sm < thread_pool->chip->arch->sms; sm += thread_pool->count)
            sm_move(&thread_pool->chip->sms[sm], context);
    }
}

struct kernel_launch *thread_pool_job(struct thread_pool *thread_pool, uint32_t sm) {
    return &thread_pool->hands[sm % thread_pool->count].job;
}

void thread_pool_run(struct thread_pool *thread_pool, uint64_t end) {
    struct trap *trap = thread_pool->launch->grid.trap;
    for (; thread_pool->running + 1 < thread_pool->count; thread_pool->running++) {
        struct hand *hand = &thread_pool->hands[thread_pool->running + 1];
        if (pthread_create(&hand->thread, NULL, work, hand))
            trap_raise(trap, GPUX_NO_MEMORY, "the host cannot start %u threads",
                       thread_pool->count);
    }
    for (uint32_t i = 0; i < thread_pool->count; i++)
        atomic_store(&thread_pool->hands[i].at, i);
    thread_pool->end = end;
    atomic_fetch_add(&thread_pool->windows, 1);
    run_window(thread_pool->hands);

    const struct hand *first_failed = NULL;
    for (const struct hand *hand = thread_pool->hands;
         hand < thread_pool->hands + thread_pool->count; hand++) {
        for (unsigned spins = 0; atomic_load(&hand->at) < DONE;)
            bide(&spins);
        if (hand->at != DONE && (!first_failed || hand->at < first_failed->at))
            first_failed = hand;
    }
    if (first_failed) {
        *trap->error = first_failed->error;
        trap_jump(trap);
    }
}

void thread_pool_gather(struct thread_pool *thread_pool) {
    struct counters *all = &thread_pool->launch->job.counters;
    for (uint32_t i = 0; i < thread_pool->count; i++) {
        struct counters *own = &thread_pool->hands[i].job.counters;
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

void thread_pool_rest(struct thread_pool *thread_pool) {
    thread_pool->end = 0;
    atomic_fetch_add(&thread_pool->windows, 1);
    for (; thread_pool->running; thread_pool->running--)
        pthread_join(thread_pool->hands[thread_pool->running].thread, NULL);
    atomic_store(&thread_pool->windows, 0);
}

void thread_pool_dismiss(struct thread_pool *thread_pool) {
    thread_pool_rest(thread_pool);
    for (uint32_t i = 0; i < thread_pool->count; i++)
        arena_release(&thread_pool->hands[i].job.arena);
    chip_recall_sms(thread_pool->chip);
}
