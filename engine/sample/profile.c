#include "sample/profile.h"

#include <string.h>

enum { MOST_WAVES = 1 << 16, CORNERS_KEPT = 64, LEAST_BUDGET = 100, LINES_OF_BLOCK = 1 << 16 };
enum { PROBES = 64, MORE_PROBES = 4, BLOCKS_A_PROBE = 256, PROBE_GROUP = 6 };
enum { BLOCKS_A_SLOW_PATH_PROBE = 16 };
enum { MOST_LINES = 1 << 18, LINE = 128 };

struct corner {
    uint64_t number; /* plus one */
    struct block_profile seen;
};

/* A range of block coordinates along each axis, with both ends included. */
struct box {
    uint32_t ends[3][2];
};

static uint64_t block_number(const struct grid *grid, uint64_t x, uint64_t y, uint64_t z) {
    return (z * grid->grid_dim[1] + y) * grid->grid_dim[0] + x;
}

/* Each bit of `which` chooses an axis's end. */
static struct block_profile at_corner(struct grid_profile *s, const struct box *box,
                                      unsigned which) {
    uint64_t number = block_number(s->prerun.grid, box->ends[0][which & 1],
                                   box->ends[1][which >> 1 & 1], box->ends[2][which >> 2]);
    struct corner *corner = &s->corners[(scramble(number) >> 32) % CORNERS_KEPT];
    if (corner->number != number + 1)
        *corner = (struct corner){number + 1, prerun_block(&s->prerun, number)};
    return corner->seen;
}

static void add_blocks(struct grid_profile *s, uint64_t first, uint64_t end,
                       const struct work *each) {
    for (uint64_t stop; first < end; first = stop) {
        stop = min_u64(end, (first / s->wave + 1) * s->wave);
        work_add(&s->waves[first / s->wave], each, stop - first);
    }
}

static void add_to_fingerprint(struct grid_profile *s, const struct block_profile *seen) {
    s->fingerprint = hash_on(hash_on(s->fingerprint, seen->path), seen->places);
    s->fingerprint = hash_on(s->fingerprint, seen->work.features[FEATURE_WAVEFRONTS]);
}

void check_countable(const struct grid *grid, double amount) {
    if (amount >= (double)NEVER)
        trap_raise(grid->trap, GPUX_INVALID,
                   "kernel '%s' does too much to count: a counter would pass its limit of 2^%u",
                   grid->program->name, highest_bit(NEVER));
}

/* Whole rows follow each other, and count as one. */
static void add_box(struct grid_profile *s, const struct box *box,
                    const struct block_profile *corners) {
    const struct grid *grid = s->prerun.grid;
    bool has_whole_rows = box->ends[0][1] - box->ends[0][0] + 1 == grid->grid_dim[0];
    struct work each = corners->work;
    each.path = corners->path;
    each.lead = 1;
    uint64_t rows = has_whole_rows ? box->ends[1][1] - box->ends[1][0] + 1 : 1;
    for (uint64_t z = box->ends[2][0]; z <= box->ends[2][1]; z++)
        for (uint64_t y = box->ends[1][0]; y <= box->ends[1][1]; y += rows)
            add_blocks(s, block_number(grid, box->ends[0][0], y, z),
                       block_number(grid, box->ends[0][1], y + rows - 1, z) + 1, &each);
    s->fingerprint = hash_on(s->fingerprint, block_number(s->prerun.grid, box->ends[0][1],
                                                          box->ends[1][1], box->ends[2][1]));
    for (unsigned which = 0; which < 8; which++)
        add_to_fingerprint(s, &corners[which]);
}

/* Misalignment alone can add a quarter. */
static bool has_like_accesses(const struct work *a, const struct work *b) {
    for (unsigned i = FEATURE_SECTORS; i <= FEATURE_WAVEFRONTS; i++)
        if (3 * max_u64(a->features[i], b->features[i]) >
            4 * min_u64(a->features[i], b->features[i]))
            return false;
    return true;
}

static void start_group(struct prerun *r) {
    for (uint32_t i = 0; i < r->arrays.count; i++) {
        r->arrays.items[i].before = r->arrays.items[i].lately;
        r->arrays.items[i].lately = EMPTY_RANGE;
    }
}

/* Hashes which arrays the latest two groups of probes used the same part of, if L2 can hold it. */
static uint64_t reused_arrays(const struct prerun *r) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < r->arrays.count; i++) {
        struct range a = r->arrays.items[i].before, b = r->arrays.items[i].lately;
        uint64_t both = max_u64(a.most, b.most) - min_u64(a.least, b.least);
        if (max_u64(a.least, b.least) + both / 4 < min_u64(a.most, b.most) &&
            both <= (uint64_t)(r->grid->arch->l2.size + r->grid->arch->l3.size))
            hash = hash_on(hash, i + 1);
    }
    return hash;
}

/* Of the whole grid. */
static uint64_t probes_for(const struct grid_profile *s) {
    const struct prerun *r = &s->prerun;
    uint64_t of_addresses = min_u64(PROBES, s->blocks / BLOCKS_A_PROBE);
    uint64_t of_slow_paths = min_u64(PROBES, s->blocks / BLOCKS_A_SLOW_PATH_PROBE);
    return r->loop.branch ? 0
                          : max_u64(of_addresses * (r->address == FROM_BLOCK ? MORE_PROBES : 1),
                                    r->slow_path ? of_slow_paths : 0);
}

/* Blocks of one path may still differ in their addresses, reuse and slow paths, so some inside each
 * box are pre-run too. These probes are evenly spaced. */
static bool passes_probes(struct grid_profile *s, const struct box *box, const struct work *usual) {
    struct prerun *r = &s->prerun;
    uint64_t sides[3], blocks = 1;
    for (unsigned axis = 0; axis < 3; axis++)
        blocks *= sides[axis] = box->ends[axis][1] - box->ends[axis][0] + 1;
    uint64_t probes = scale(probes_for(s), blocks, s->blocks);
    uint64_t usually_reused = 0;
    bool passes = true;
    r->follows_origins = false;
    for (uint64_t i = 0; i < probes && passes; i++) {
        uint64_t at =
            scale(blocks - 1, i, probes) + (scramble(i + 1) >> 16) % divide_up(blocks, probes);
        at = min_u64(at, blocks - 1);
        if (i % PROBE_GROUP == 0)
            start_group(r);
        struct block_profile seen =
            prerun_block(r, block_number(r->grid, box->ends[0][0] + at % sides[0],
                                         box->ends[1][0] + at / sides[0] % sides[1],
                                         box->ends[2][0] + at / sides[0] / sides[1]));
        passes = !r->obstacle && seen.work.instructions == usual->instructions &&
                 has_like_accesses(&seen.work, usual);
        if (i == 2 * PROBE_GROUP - 1)
            usually_reused = reused_arrays(r);
        if (i / PROBE_GROUP >= 2 && i % PROBE_GROUP == PROBE_GROUP - 1 && r->address == FROM_BLOCK)
            passes &= reused_arrays(r) == usually_reused;
        s->budget++;
    }
    r->follows_origins = true;
    return passes;
}

/* An axis along which two corners differ, or 3. */
static unsigned axis_to_cut(const struct block_profile *corners) {
    for (unsigned axis = 0; axis < 3; axis++)
        for (unsigned which = 0; which < 8; which++)
            if (corners[which].path != corners[which ^ 1U << axis].path)
                return axis;
    return 3;
}

static bool may_be_regular(const struct grid_profile *s) {
    const struct prerun *r = &s->prerun;
    return !r->obstacle && r->path == FROM_LAUNCH && r->address < FROM_MEMORY &&
           r->blocks_run <= s->budget;
}

/* Most often only the blocks at a grid's edges differ, so those are cut off first. */
static uint32_t last_before_cut(const uint32_t *ends, uint32_t size) {
    if (ends[1] == size - 1)
        return ends[1] - 1;
    return ends[0] == 0 ? 0 : ends[0] + (ends[1] - ends[0]) / 2;
}

static bool cover_with_boxes(struct grid_profile *s) {
    enum { DEEPEST = 3 * 35 };
    const uint32_t *size = s->prerun.grid->grid_dim;
    struct box left[DEEPEST] = {{{{0, size[0] - 1}, {0, size[1] - 1}, {0, size[2] - 1}}}};
    s->corners = NEW(s->prerun.arena, struct corner, CORNERS_KEPT);
    for (unsigned count = 1; count;) {
        struct box *box = &left[count - 1];
        struct block_profile corners[8];
        for (unsigned which = 0; which < 8; which++) {
            corners[which] = at_corner(s, box, which);
            if (!may_be_regular(s))
                return false;
        }
        unsigned axis = axis_to_cut(corners);
        if (axis == 3) {
            check_countable(s->prerun.grid,
                            (double)s->blocks * (double)corners->work.thread_instructions);
            if (!passes_probes(s, box, &corners->work))
                return false;
            add_box(s, box, corners);
            count--;
            continue;
        }
        uint32_t last = last_before_cut(box->ends[axis], size[axis]);
        left[count++] = *box;
        box[1].ends[axis][1] = last;
        box->ends[axis][0] = last + 1;
    }
    return true;
}

/* Machine code's first register is the sink. */
static bool has_result(const struct program *program, const struct instruction *instruction) {
    return instruction->dst[0].kind != OPERAND_NONE &&
           (instruction->dst[0].index || !program->is_machine_code);
}

static bool has_races(const struct program *program) {
    for (const struct instruction *at = program->code; at < program->code + program->length; at++)
        if ((at->op == OP_ATOMIC && at->space != SPACE_SHARED && has_result(program, at)) ||
            (at->op == OP_SPECIAL && at->variant.special >= SPECIAL_SM &&
             at->variant.special < SPECIAL_ACTIVE))
            return true;
    return false;
}

static void forget_work(struct grid_profile *s) {
    memset(s->waves, 0, s->wave_count * sizeof *s->waves);
    s->fingerprint = 0;
}

static void prerun_every_block(struct grid_profile *s) {
    struct prerun *r = &s->prerun;
    uint64_t lines = min_u64((uint64_t)r->grid->arch->l2.size / LINE, MOST_LINES);
    r->follows_origins = s->has_races || r->grid->heap->invalid_count;
    prerun_track_lines(r, lines);
    forget_work(s);
    for (uint64_t number = 0; number < s->blocks && !r->obstacle; number++) {
        struct block_profile seen = prerun_block(r, number);
        add_blocks(s, number, number + 1, &seen.work);
        add_to_fingerprint(s, &seen);
    }
}

bool profile_grid(struct grid_profile *s, bool is_worth_every_block) {
    struct prerun *r = &s->prerun;
    s->wave *= divide_up(divide_up(s->blocks, s->wave), MOST_WAVES);
    s->wave_count = divide_up(s->blocks, s->wave);
    s->waves = NEW(r->arena, struct work, s->wave_count);
    s->has_races = has_races(r->grid->program);
    s->budget = max_u64(LEAST_BUDGET, s->blocks / 8);
    s->is_regular = cover_with_boxes(s);
    if (!s->is_regular && is_worth_every_block)
        prerun_every_block(s);
    for (uint64_t i = 0; i < s->wave_count; i++)
        work_add(&s->total, &s->waves[i], 1);
    for (uint32_t i = 0; i < r->arrays.count; i++) {
        const struct touched_array *array = &r->arrays.items[i];
        double bytes = (double)(array->touched.most - array->touched.least);
        s->bytes_read += array->is_read ? bytes : 0;
        s->bytes_written += array->is_written ? bytes : 0;
    }
    return s->is_regular || is_worth_every_block;
}

void profile_loop(struct grid_profile *s, const struct instruction *branch) {
    struct prerun *r = &s->prerun;
    forget_work(s);
    s->budget = UINT64_MAX;
    r->loop = (struct loop_profile){.branch = branch,
                                    .iterations = EMPTY_RANGE,
                                    .instructions = EMPTY_RANGE,
                                    .phase_length = s->total.longest / PHASES + 1};
    prerun_track_lines(r, LINES_OF_BLOCK);
    cover_with_boxes(s);
}
