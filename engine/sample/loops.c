/* Loop sampling. A grid of few waves and long loops, such as a matrix product's, has no waves to
 * spare. Here the whole grid runs several times from one checkpoint. One run times the code around
 * the main loop. The others time ever more iterations, and a straight line through them gives the
 * whole loop. Where it is not timed, a warp computes nothing but its addresses and branches.
 *
 * Outputs are lost, so this is only for launches that skip. */
#include "sample/loops.h"

#include "exec/internal.h"
#include "exec/spills.h"

/* The first run times 1/FIRST_SHARE of the iterations. The last times at most 1/LAST_SHARE, and
 * must last LEAST_CYCLES. Wave sampling, by comparison, costs about WAVES_TIMED waves. */
enum { FEWEST_ITERATIONS = 48, FIRST_SHARE = 256, LAST_SHARE = 12, WAVES_TIMED = 7 };
enum { LEAST_INSTRUCTIONS = 1 << 18, LEAST_CYCLES = 24000 };

/* What short runs cannot show, as shares: of the cycles; of a wave, as other SMs may get the last
 * blocks; and of the time around the loop, which other blocks' loops may hide. */
static const double LEAST_ERROR = 0.025, TAIL = 0.3, OVERLAP = 0.3;

/* And of the waiting for memory and DRAM's time, as warps drift apart and stop sharing lines. That
 * evens out over many waves, but a single one lasts as long as its unluckiest block. */
static const double DRIFT = 0.07, LONE_DRIFT = 0.4;

static const double LIKE_SHARE = 0.2;
static const double CHEAP = 0.02; /* a run of this share is doubled to meet the default tolerance */

struct sampled_block {
    struct thread_block threads;
    uint64_t first_kept;
    uint64_t iterations[]; /* by warp */
};

static struct sampled_block *block_of(const struct thread_warp *warp) {
    return (struct sampled_block *)warp->block;
}

static struct loop_sampler *sampler_of(const struct grid *grid) {
    return (struct loop_sampler *)grid->program->source;
}

static bool is_timed(const struct loop_sampler *t, const struct sampled_block *block,
                     uint64_t iteration) {
    if (iteration == 0 || iteration > t->middle)
        return t->run == AROUND_LOOP;
    return t->run != AROUND_LOOP &&
           (iteration - 1 + t->middle - block->first_kept) % t->middle < t->kept;
}

/* Gives whether the warp has begun another iteration. */
static bool step_counting(const struct loop_sampler *t, struct thread_warp *warp, uint64_t cycle,
                          struct instruction_record *issued) {
    bool begins_iteration = warp->next == t->branch && goes_back(warp);
    block_of(warp)->iterations[warp->index] += begins_iteration;
    exec_step(warp, cycle, issued);
    return begins_iteration;
}

/* An exit is always timed, as the SM must see it. */
static void skip_untimed_iterations(struct thread_warp *warp) {
    const struct sampled_block *block = block_of(warp);
    struct loop_sampler *t = sampler_of(warp->grid);
    const uint64_t *iteration = &block->iterations[warp->index];
    for (bool times = is_timed(t, block, *iteration);
         !times && warp->lanes && warp->next->op != OP_EXIT;) {
        uint32_t position = exec_position(warp);
        if (!warp->reconverges_at && t->next_needed[position] != position) {
            warp->next = t->code + t->next_needed[position];
        } else if (!t->is_needed[position]) {
            if (++warp->next == warp->reconverges_at)
                splits_settle(warp);
        } else if (step_counting(t, warp, 0, &t->issued)) {
            times = is_timed(t, block, *iteration);
        }
    }
}

/* Its time does not depend on its values, which are lost anyway, and slow to compute. */
static bool is_plain_product(const struct thread_warp *warp) {
    return warp->next->op == OP_MATRIX && !is_guarded(warp->next) && warp->lanes == warp->live &&
           warp->next + 1 != warp->reconverges_at &&
           !sampler_of(warp->grid)->is_needed[exec_position(warp)];
}

static void issue(struct source_warp *source_warp, uint64_t cycle,
                  struct instruction_record *issued) {
    struct thread_warp *warp = thread_warp_of(source_warp);
    bool exits = warp->next->op == OP_EXIT;
    if (is_plain_product(warp)) {
        issued->lanes = warp->lanes;
        issued->events = 0;
        issued->access.kind = ACCESS_NONE;
        warp->next++;
        return;
    }
    if (step_counting(sampler_of(warp->grid), warp, cycle, issued) || exits)
        skip_untimed_iterations(warp);
}

static struct source_block *new_block(const struct grid *grid, uint64_t local_base,
                                      struct arena *arena) {
    struct sampled_block *block =
        arena_allocate(arena, 1, sizeof *block + grid->block_warps * sizeof *block->iterations);
    executor_fill_block(&block->threads, grid, local_base, arena);
    return (struct source_block *)block;
}

static void start_block(struct source_block *source_block, struct block_place place) {
    struct sampled_block *block = (struct sampled_block *)source_block;
    const struct loop_sampler *t = sampler_of(block->threads.grid);
    uint64_t wave = t->rotates && t->run == IN_LOOP ? place.number / t->wave : 0;
    block->first_kept = (t->first_kept + wave * t->kept) % t->middle;
    executor_source.start_block(source_block, place);
    for (uint32_t w = 0; w < block->threads.grid->block_warps; w++) {
        block->iterations[w] = 0;
        skip_untimed_iterations(&block->threads.warps[w]);
    }
}

const struct instruction_source *loop_sampler_source(struct loop_sampler *t) {
    t->source = executor_source;
    t->source.executes = t->source.is_thread_safe = false;
    t->source.new_block = new_block;
    t->source.start_block = start_block;
    t->source.issue = issue;
    return &t->source;
}

/* NULL unless warps take it often. */
static const struct instruction *busiest_loop(const struct prerun *r) {
    const struct program *program = r->grid->program;
    uint32_t busiest = 0;
    for (uint32_t i = 0; i < program->length; i++)
        busiest = r->times_taken[i] > r->times_taken[busiest] ? i : busiest;
    return r->times_taken[busiest] >= FEWEST_ITERATIONS ? &program->code[busiest] : NULL;
}

/* Warps must be able to pass barriers without the SM, no register may be written late, and no data
 * may take a slow path. */
static bool can_skip_iterations(const struct sampler *sampler) {
    const struct program *program = &sampler->kernel->program;
    for (const struct instruction *at = program->code; at < program->code + program->length; at++)
        if ((at->op == OP_BARRIER &&
             (at->src[1].kind != OPERAND_NONE || at->variant.barrier_kind == BARRIER_ARRIVE)) ||
            (at->op == OP_ATOMIC && at->variant.atomic == ATOMIC_MBARRIER) || at->op == OP_CALL ||
            (at->slow_path == IN_SLOW_PATH &&
             sampler->profile.prerun.slow_paths[at - program->code] >= FROM_MEMORY))
            return false;
    return !sampler->profile.has_races &&
           program->thread_registers <= registers_allowed(sampler->arch, program);
}

/* The iterations are all alike, and none depends on what a much earlier one left in a cache. */
static bool is_even(const struct loop_profile *loop) {
    struct work all = {0};
    for (unsigned i = 0; i < PHASES; i++)
        work_add(&all, &loop->phases[i], 1);
    for (unsigned i = 0; i < PHASES; i++)
        if (loop->phases[i].instructions && difference_in_mix(&loop->phases[i], &all) > LIKE_SHARE)
            return false;
    return loop->iterations.most >= FEWEST_ITERATIONS &&
           50 * loop->iterations.least >= 49 * loop->iterations.most &&
           4 * loop->instructions.most <= 5 * loop->instructions.least &&
           50 * loop->revisits <= loop->new_lines;
}

static struct instruction *code_for_lost_values(const struct prerun *r) {
    struct instruction *code = copy_of_code(r->grid->program, r->arena);
    for (uint32_t i = 0; i < r->grid->program->length; i++)
        if (r->slow_paths[i] >= FROM_MEMORY)
            bypass_slow_path(&code[i]);
    return code;
}

/* Blocks beyond the first wave go to whichever SM has room first. The emptier the last wave, the
 * more unevenly they can fall. */
static double error_of_tail(const struct sampler *sampler) {
    const struct grid_profile *profile = &sampler->profile;
    double waves = (double)profile->blocks / (double)profile->wave;
    double half_a_block = 0.5 / sampler->kernel->info.occupancy.blocks_per_sm;
    return waves > 1 ? fmax(TAIL * (ceil(waves) - waves), half_a_block) / waves : 0;
}

struct loop_sampler *loop_sampler_new(struct sampler *sampler) {
    struct grid_profile *profile = &sampler->profile;
    const struct loop_profile *loop = &profile->prerun.loop;
    const struct instruction *branch = busiest_loop(&profile->prerun);
    if (!sampler->skips || !branch || profile->total.instructions < LEAST_INSTRUCTIONS ||
        !can_skip_iterations(sampler) || !is_narrow(LEAST_ERROR + error_of_tail(sampler), 1))
        return NULL;
    profile_loop(profile, branch);
    if (!is_even(loop))
        return NULL;
    uint64_t middle = loop->iterations.least - 1, kept = max_u64(1, middle / FIRST_SHARE);
    if (WAVES_TIMED * middle < 12 * kept * profile->wave_count) /* waves are the surer way */
        return NULL;
    struct loop_sampler *t = NEW(profile->prerun.arena, struct loop_sampler, 1);
    struct instruction *code = code_for_lost_values(&profile->prerun);
    *t = (struct loop_sampler){.wave = profile->wave,
                               .code = code,
                               .branch = code + (branch - sampler->kernel->program.code),
                               .middle = middle,
                               .kept = kept,
                               .rotates = cacheable_share(sampler) < 1};
    find_needed(t, &profile->prerun);
    return t;
}

/* A short run leaves dirty in the caches what a long one writes back. The error is those bytes'
 * time in DRAM, times DRAM's utilisation. */
static double error_of_stores(const struct sampler *sampler) {
    const gpux_arch *arch = sampler->arch;
    const struct counts *whole = &sampler->estimate;
    double read = whole->of[COUNT_DRAM_READ_BYTES], written = whole->of[COUNT_DRAM_WRITE_BYTES];
    double stored =
        fmin(sampler->profile.bytes_written, whole->of[COUNT_L1_WRITTEN] * (double)arch->l1.sector);
    double uncertain = fmax(fmin(stored, stored + read - cache_bytes(arch)) - written, 0);
    double busy = dram_cycles(arch, read + written + uncertain) / whole->of[COUNT_CYCLES];
    return dram_cycles(arch, uncertain) * fmin(busy, 1);
}

/* The run around the loop has the fixed costs, and two others give those of an iteration. They are
 * a factor of four apart once they can be, as their difference magnifies their noise. */
static void extrapolate(struct sampler *sampler, const struct counts *run) {
    struct loop_sampler *t = sampler->loop_sampler;
    struct counts *whole = &sampler->estimate;
    bool has_three = t->run_before.of[COUNT_CYCLES] > 0;
    double times = (double)t->middle / (double)t->kept / (has_three ? 0.75 : 0.5);
    *whole = t->around;
    counts_add(whole, run, times);
    counts_add(whole, has_three ? &t->run_before : &t->last_run, -times);
}

/* Independent causes add in quadrature. Gives those that longer runs would not lessen. */
static double systematic_error(const struct sampler *sampler, const struct counts *run) {
    const struct loop_sampler *t = sampler->loop_sampler;
    double cycles = sampler->estimate.of[COUNT_CYCLES];
    double drift = fmax(DRIFT, LONE_DRIFT / (double)sampler->profile.wave_count);
    if (4 * sampler->profile.bytes_read <= (double)sampler->arch->l1.size)
        drift = 0; /* no line is ever evicted */
    double busy = dram_cycles(sampler->arch, dram_bytes(&sampler->estimate)) / cycles;
    double shares[] = {DRIFT * busy,
                       error_of_tail(sampler),
                       drift * waiting_share(run),
                       OVERLAP * t->around.of[COUNT_CYCLES] / cycles,
                       t->gain_of_reuse * cacheable_share(sampler),
                       error_of_stores(sampler) / cycles};
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        sum = in_quadrature(sum, shares[i]);
    return sum * cycles;
}

/* Three runs give two straight lines to compare. An intercept may really belong to the loop. */
static void check_convergence(struct sampler *sampler, const struct counts *run) {
    struct loop_sampler *t = sampler->loop_sampler;
    double cycles = sampler->estimate.of[COUNT_CYCLES], systematic = systematic_error(sampler, run);
    double change = cycles - t->last_estimate;
    double scaled =
        t->around.of[COUNT_CYCLES] + run->of[COUNT_CYCLES] * (double)t->middle / (double)t->kept;
    double unsettled = fmax(2 * fabs(change), fabs(scaled - cycles) / 2);
    sampler->error =
        fmax(LEAST_ERROR * cycles + in_quadrature(systematic, unsettled), WIDE_ERROR * cycles);
    bool can_double = 2 * t->kept * LAST_SHARE <= t->middle;
    bool is_cheap =
        (double)t->kept * sampler->tolerance <= CHEAP * DEFAULT_TOLERANCE * (double)t->middle;
    bool is_settled = unsettled <= sampler->tolerance * cycles || !(can_double && is_cheap);
    if (run->of[COUNT_CYCLES] >= LEAST_CYCLES && is_narrow(sampler->error, cycles) && is_settled)
        sampler->verdict = ACCEPTED;
    else if (!can_double || !is_narrow(LEAST_ERROR * cycles + systematic, cycles))
        sampler->verdict = REJECTED;
    t->last_estimate = cycles;
}

void loop_sampler_conclude(struct sampler *sampler) {
    struct loop_sampler *t = sampler->loop_sampler;
    const gpux_arch *arch = sampler->arch;
    struct counts run = counts_so_far(sampler->launch);
    double last_cycles = t->last_run.of[COUNT_CYCLES];
    sampler->verdict = TRY_AGAIN;
    if (t->run == AROUND_LOOP) {
        t->around = run;
        t->run = IN_LOOP;
        return;
    }
    if (t->run == SAME_ITERATIONS) {
        t->gain_of_reuse = fabs(1 - run.of[COUNT_CYCLES] / last_cycles);
        t->run = IN_LOOP;
    } else {
        bool is_second = last_cycles > 0 && t->last_estimate == 0;
        if (last_cycles > 0) {
            extrapolate(sampler, &run);
            check_convergence(sampler, &run);
        }
        t->run_before = t->last_run;
        t->last_run = run;
        if (is_second && sampler->verdict == TRY_AGAIN && t->rotates &&
            sampler->profile.wave_count > 1) {
            t->run = SAME_ITERATIONS;
            return;
        }
    }
    sampler->has_estimate = sampler->verdict == ACCEPTED;
    sampler->cold_bytes = missed_bytes(arch, &sampler->estimate);
    t->first_kept += t->middle * 3 / 8; /* another part of the loop */
    t->kept *= 2;
}
