#include "sample/prerun.h"

#include "exec/internal.h"
#include "memory/memory.h"
#include "sample/accesses.h"

#include <math.h>
#include <string.h>

enum { QUANTUM = 4096 };

struct warp_progress {
    uint64_t instructions, iterations, iteration_began;
    struct work iteration; /* so far */
};

void prerun_init(struct prerun *r, const struct grid *grid, uint64_t limit, struct arena *arena) {
    *r = (struct prerun){.grid = grid,
                         .arena = arena,
                         .limit = limit,
                         .warps = NEW(arena, struct warp_progress, grid->block_warps),
                         .follows_origins = true,
                         .times_taken = NEW(arena, uint64_t, grid->program->length),
                         .slow_paths = NEW(arena, uint8_t, grid->program->length),
                         .may_be_control = NEW(arena, bool, grid->program->length)};
    thread_block_allocate(&r->block, grid, arena);
    origins_init(&r->origins, grid, arena);
    const struct region *variables = heap_nearest(grid->heap, grid->variables);
    if (variables && variables->is_invalid)
        r->origins.constant = FROM_SKIPPED;
}

void work_add(struct work *sum, const struct work *each, uint64_t blocks) {
    sum->instructions += blocks * each->instructions;
    sum->thread_instructions += blocks * each->thread_instructions;
    for (unsigned i = 0; i < FEATURES; i++)
        sum->features[i] += blocks * each->features[i];
    sum->longest = max_u64(sum->longest, each->longest);
    uint64_t votes = blocks * each->lead;
    if (sum->path == each->path) {
        sum->lead += votes;
    } else if (sum->lead >= votes) {
        sum->lead -= votes;
    } else {
        sum->path = each->path;
        sum->lead = votes - sum->lead;
    }
}

double difference_in_mix(const struct work *a, const struct work *b) {
    const double SLIGHT_SHARE = 0.02; /* below which a feature hardly counts */
    double most = 0;
    for (unsigned i = 0; i < FEATURES; i++) {
        double in_a = (double)a->features[i] / (double)a->instructions;
        double in_b = (double)b->features[i] / (double)b->instructions;
        most = fmax(most, fabs(in_a - in_b) / fmax(fmax(in_a, in_b), SLIGHT_SHARE));
    }
    return most;
}

struct instruction *copy_of_code(const struct program *program, struct arena *arena) {
    return memcpy(NEW(arena, struct instruction, program->length), program->code,
                  program->length * sizeof *program->code);
}

void bypass_slow_path(struct instruction *branch) {
    branch->src[GUARD] = branch->src[1] = (struct operand){0};
}

uint32_t convergence_barrier_of(const struct prerun *r, const struct instruction *instruction) {
    return instruction->variant.convergence_step == CONVERGE_YIELD
               ? BARRIERS
               : uniform_value(r->block.warps, &instruction->src[1]);
}

/* A barrier that is saved may come back under any number. */
static void note_convergence(struct prerun *r, const struct thread_warp *warp, uint64_t enabled) {
    if (warp->next->variant.convergence_step == CONVERGE_SAVE)
        r->divergent_barriers = UINT32_MAX;
    else if ((enabled & predicate_get(warp, &warp->next->src[2])) != warp->live)
        r->divergent_barriers |= 1U << convergence_barrier_of(r, warp->next);
}

bool goes_back(const struct thread_warp *warp) {
    return warp->next->op == OP_BRANCH && warp->next->target <= exec_position(warp) &&
           taken_lanes(warp, enabled_lanes(warp));
}

static void count_iteration(struct prerun *r, const struct thread_warp *warp) {
    struct warp_progress *progress = &r->warps[warp->index];
    r->times_taken[exec_position(warp)]++;
    if (warp->next != r->loop.branch)
        return;
    r->loop.diverges |= taken_lanes(warp, enabled_lanes(warp)) != warp->live;
    if (progress->iterations++)
        widen(&r->loop.instructions, progress->instructions - progress->iteration_began);
    progress->iteration_began = progress->instructions;
}

static void note_slow_path(struct prerun *r, const struct thread_warp *warp, enum origin origin) {
    uint32_t position = exec_position(warp);
    if (origin == FROM_SKIPPED && warp->next->slow_path == BEFORE_SLOW_PATH) {
        bypass_slow_path(&r->code[position]);
        r->has_changed_code = true;
        return;
    }
    r->slow_path = worse_origin(r->slow_path, origin);
    r->slow_paths[position] = (uint8_t)worse_origin(r->slow_paths[position], origin);
}

static struct influence follow_origins(struct prerun *r, const struct thread_warp *warp) {
    struct influence influence = origins_of_sources(&r->origins, warp, enabled_lanes(warp));
    const gpux_instruction *source = warp->next->source;
    if (influence.slow_path)
        note_slow_path(r, warp, influence.slow_path);
    r->path = worse_origin(r->path, influence.path);
    r->address = worse_origin(r->address, influence.address);
    if (r->path == FROM_SKIPPED || r->address == FROM_SKIPPED) {
        error_set_place(r->grid->trap->error, GPUX_INVALID, r->grid->program, source);
        error_append(r->grid->trap->error,
                     " takes %s from data that is not valid, as sampling skipped "
                     "work that writes it; sample with \"execute\" instead",
                     r->path == FROM_SKIPPED ? "a branch" : "an address");
        trap_jump(r->grid->trap);
    }
    if (r->path == FROM_RACE || r->address == FROM_RACE)
        r->obstacle = "what a block does depends on other blocks, or on when and where it runs";
    return influence;
}

static void step_profiled(struct prerun *r, struct thread_warp *warp, struct block_profile *seen) {
    const struct instruction *instruction = warp->next;
    struct warp_progress *progress = &r->warps[warp->index];
    struct influence influence =
        r->follows_origins ? follow_origins(r, warp) : (struct influence){0};
    uint64_t enabled = enabled_lanes(warp), position = exec_position(warp);
    if (instruction->op == OP_SYSTEM && enabled)
        r->obstacle = "it calls printf, assert, malloc or free";
    if (instruction->op == OP_CUSTOM)
        r->obstacle = "it has a custom instruction, whose policy may keep state";
    if (r->obstacle)
        return;
    if (writes(instruction))
        save_what_is_overwritten(r, warp, enabled);
    if (instruction->op == OP_CONVERGE)
        note_convergence(r, warp, enabled);
    if (goes_back(warp))
        count_iteration(r, warp);
    exec_step_untimed(warp, 0, &r->issued);
    if (r->issued.access.kind > ACCESS_SHUFFLE && !influence.is_spill) {
        influence.upper = influence.value = pass_through_memory(r, instruction, influence.value);
        profile_access(r, progress->iterations, seen);
    }
    if (r->follows_origins) {
        origins_assign(&r->origins, warp, instruction, influence);
        r->may_be_control[position] |= influence.value < FROM_MEMORY;
    }
    progress->instructions++;
    seen->work.thread_instructions += count_bits(r->issued.lanes);
    seen->work.features[instruction->timing.unit]++;
    if (instruction->op >= OP_LOAD) /* a guard on arithmetic changes no time */
        seen->path = hash_on(seen->path + position, enabled);
}

/* A profiled warp yields after each iteration of the loop, so that the warps advance together. */
static uint64_t run_quantum(struct prerun *r, struct thread_warp *warp,
                            struct block_profile *seen) {
    uint64_t steps = 0, iterations = r->warps[warp->index].iterations;
    for (r->issued.events = 0; steps < QUANTUM && warp->lanes && !(r->issued.events & DID_SPIN);) {
        steps++;
        if (seen)
            step_profiled(r, warp, seen);
        else
            exec_step_untimed(warp, 0, &r->issued);
        if (!seen && r->warmed)
            warm_caches(r);
        if (seen && (r->obstacle || r->warps[warp->index].iterations != iterations))
            break;
    }
    return steps;
}

static uint64_t run_quantum_in_loop(struct prerun *r, struct thread_warp *warp,
                                    struct block_profile *seen) {
    struct warp_progress *progress = &r->warps[warp->index];
    struct block_profile own = {.path = seen->path, .places = seen->places};
    uint64_t iterations = progress->iterations, steps = run_quantum(r, warp, &own);
    work_add(&progress->iteration, &own.work, 1);
    work_add(&own.work, &seen->work, 1);
    *seen = own;
    progress->iteration.instructions += steps;
    if (progress->iterations != iterations) {
        uint64_t phase = min_u64(progress->instructions / r->loop.phase_length, PHASES - 1);
        work_add(&r->loop.phases[phase], &progress->iteration, iterations > 0);
        progress->iteration = (struct work){0};
    }
    return steps;
}

static bool run_block(struct prerun *r, uint64_t number, struct block_profile *seen) {
    thread_block_start(&r->block, number, (uint32_t)(number % (uint64_t)r->grid->arch->sms));
    for (uint64_t steps = 0; r->block.live_threads && !r->obstacle;) {
        uint64_t before = steps;
        for (uint32_t w = 0; w < r->grid->block_warps; w++)
            steps += (seen && r->loop.branch ? run_quantum_in_loop
                                             : run_quantum)(r, &r->block.warps[w], seen);
        if (steps == before || steps > r->limit)
            return false;
    }
    return true;
}

bool execute_block(struct prerun *r, uint64_t number, const struct memory *warmed) {
    r->warmed = warmed;
    r->domain = warmed ? warmed->crossbar.links[number % (uint64_t)r->grid->arch->sms].domain : 0;
    return run_block(r, number, NULL);
}

struct block_profile prerun_block(struct prerun *r, uint64_t number) {
    struct block_profile seen = {0};
    r->blocks_run++;
    memset(r->warps, 0, r->grid->block_warps * sizeof *r->warps);
    if (r->follows_origins)
        origins_start_block(&r->origins, r->grid);
    if (!run_block(r, number, &seen))
        r->obstacle = "a block that runs alone does not end soon";
    restore_what_was_overwritten(r);
    for (uint32_t w = 0; w < r->grid->block_warps; w++) {
        seen.work.instructions += r->warps[w].instructions;
        seen.work.longest = max_u64(seen.work.longest, r->warps[w].instructions);
        if (r->warps[w].iterations)
            widen(&r->loop.iterations, r->warps[w].iterations);
    }
    seen.path = hash_on(seen.path, r->follows_origins ? r->origins.sides : 0);
    return seen;
}
