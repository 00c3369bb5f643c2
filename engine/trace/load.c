/* A trace's blocks and warps, from text to a kernel. */
#include "base/spelling.h"
#include "trace/loader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Blank lines and comments may stand anywhere. */
static bool is_comment(const char *line) {
    return *line == '#' && strcmp(line, "#BEGIN_TB") != 0 && strcmp(line, "#END_TB") != 0;
}

static void next_line_of_block(struct text *text) {
    do {
        if (!text_next_line(text))
            text_fail(text, "the trace is cut short: its last block has no #END_TB");
    } while (is_comment(text->at));
}

/* Newer tracers add settings of their own. */
static bool is_unknown_setting(const struct text *text) {
    struct text probe = *text;
    return strchr(text->at, '=') && !text_accept_key(&probe, "thread block") &&
           !text_accept_key(&probe, "warp") && !text_accept_key(&probe, "insts");
}

static void next_known_line(struct text *text) {
    do
        next_line_of_block(text);
    while (is_unknown_setting(text));
}

struct instruction_line {
    const struct entry *entry; /* NULL for no line */
    uint32_t mask;
    uint64_t number; /* in the file */
    uint64_t addresses[TRACE_LANES];
};

static void read_instruction(struct loader *l, const struct entry *previous,
                             struct instruction_line *line) {
    struct text *text = &l->text;
    uint64_t source_line =
        l->has_line_numbers ? text_decimal(text, "a line number", UINT32_MAX) : 0;
    uint32_t pc = (uint32_t)text_hex(text, "a PC", UINT32_MAX);
    line->mask = (uint32_t)text_hex(text, "a mask", UINT32_MAX);
    line->number = text->line;
    struct entry *entry = read_entry(l, pc, (uint32_t)source_line);
    line->entry = entry;
    text->instructions++;
    entry->is_target |= previous && !follows(pc, previous->form.pc);
    if (has_footprint(&entry->form, line->mask) && entry->width)
        read_addresses(text, line->mask, line->addresses);
    else if (has_footprint(&entry->form, line->mask)) /* a constant that has none */
        memset(line->addresses, 0, sizeof line->addresses);
}

static void add_instruction(struct loader *l, struct instruction_line *line) {
    l->trace->info.warp_instructions++;
    spool_add(l, &(struct record){line->entry->number, line->mask}, sizeof(struct record));
    if (has_footprint(&line->entry->form, line->mask))
        add_footprint(l, line->entry, line->mask, line->addresses);
}

/* The post-processor drops every other line whose opcode contains LDGSTS, so after an
 * ARRIVES.LDGSTSBAR it keeps the wrong one. */
static void add_lone_copy(struct loader *l, struct instruction_line *copy) {
    if (are_shared_addresses(l, copy->mask, copy->addresses)) {
        if (!l->trace->source.is_lenient) {
            l->text.line = copy->number;
            text_fail(&l->text,
                      "this LDGSTS has its shared addresses, and the line with its global "
                      "ones is missing; with lenient = true it would read these instead");
        }
        note_guess(l, copy->entry->mnemonic);
    }
    add_instruction(l, copy);
}

/* The tracer writes two lines for an LDGSTS, with its shared and its global addresses, and
 * post-processing may or may not have dropped the first. So such a line is `held` until the next
 * shows which: the same lanes cannot issue one PC twice in a row. */
static void take_line(struct loader *l, struct instruction_line *held,
                      struct instruction_line *line) {
    bool is_copy = line->entry->form.action == DOES_COPY;
    if (held->entry && is_copy && held->entry->form.pc == line->entry->form.pc &&
        held->mask == line->mask) {
        bool is_reversed = are_shared_addresses(l, line->mask, line->addresses) &&
                           !are_shared_addresses(l, held->mask, held->addresses);
        add_instruction(l, is_reversed ? held : line);
        held->entry = NULL;
        return;
    }
    if (held->entry)
        add_lone_copy(l, held);
    held->entry = NULL;
    if (is_copy)
        *held = *line;
    else
        add_instruction(l, line);
}

/* Gives whether it ends in an EXIT. */
static bool read_warp(struct loader *l, struct extent *extent) {
    struct text *text = &l->text;
    next_known_line(text);
    if (!text_accept_key(text, "insts"))
        text_expected(text, "'insts = ...'");
    uint64_t count = text_decimal(text, "the count of instructions", INT64_MAX);
    text_finish(text);

    struct instruction_line line = {0}, held = {0};
    extent->start = l->spool_bytes;
    for (uint64_t i = 0; i < count; i++) {
        next_known_line(text);
        if (*text->at == '#' || *text->at == 'w')
            text_fail(text, "the warp should have %" PRIu64 " instructions, and has %" PRIu64,
                      count, i);
        read_instruction(l, line.entry, &line);
        take_line(l, &held, &line);
    }
    if (held.entry)
        add_lone_copy(l, &held);
    extent->end = l->spool_bytes;
    return line.entry && line.entry->form.action == DOES_EXIT;
}

/* Gives its number in the grid. */
static uint64_t read_coordinates(struct loader *l) {
    const uint32_t *grid = l->trace->info.grid;
    uint32_t id[3];
    next_known_line(&l->text);
    if (!text_accept_key(&l->text, "thread block"))
        text_expected(&l->text, "'thread block = x,y,z'");
    text_triple(&l->text, "a coordinate", id);
    if (id[0] >= grid[0] || id[1] >= grid[1] || id[2] >= grid[2])
        text_fail(&l->text, "block (%u, %u, %u) is outside the grid of (%u, %u, %u)", id[0], id[1],
                  id[2], grid[0], grid[1], grid[2]);
    return id[0] + grid[0] * (id[1] + (uint64_t)grid[1] * id[2]);
}

static void read_warps(struct loader *l) {
    struct text *text = &l->text;
    struct trace *trace = l->trace;
    struct extent *extents = spool_next_block(l);
    uint64_t seen = 0, earlier = trace->info.warp_instructions;
    trace->info.cut_warps += trace->block_warps;
    for (next_known_line(text); strcmp(text->at, "#END_TB") != 0; next_known_line(text)) {
        if (!text_accept_key(text, "warp"))
            text_expected(text, seen ? "'warp = ...' or #END_TB after the warp's last instruction"
                                     : "'warp = ...'");
        unsigned warp = (unsigned)text_decimal(text, "the warp's number", trace->block_warps - 1);
        text_finish(text);
        if (seen & bit(warp))
            text_fail(text, "warp %u comes twice in its block", warp);
        seen |= bit(warp);
        trace->info.cut_warps -= read_warp(l, &extents[warp]);
    }
    if (trace->info.warp_instructions == earlier)
        text_fail(text, "the block has no instructions");
}

static void check_block_count(const struct loader *l, uint64_t expected, bool are_distinct) {
    uint64_t blocks = l->trace->info.blocks;
    if (!blocks)
        text_fail(&l->text, "the trace has no blocks");
    if (blocks < expected && !l->trace->source.is_lenient)
        text_fail(&l->text,
                  "the trace is cut short: it has %" PRIu64 " of its grid's %" PRIu64
                  " blocks; with lenient = true those would run",
                  blocks, expected);
    if (blocks == expected && !are_distinct)
        text_fail(&l->text, "the trace has some block twice, and lacks another");
}

static void read_blocks(struct loader *l) {
    struct text *text = &l->text;
    const gpux_trace_info *info = &l->trace->info;
    uint64_t expected = (uint64_t)volume(info->grid);
    uint64_t checksum = 0; /* 0 if the numbers are 0 to n - 1 in some order, and takes no room */
    for (bool has_line = *text->at; has_line; has_line = text_next_line(text)) {
        if (is_comment(text->at) || is_unknown_setting(text))
            continue;
        if (!info->blocks && is_digit(*text->at))
            text_fail(text,
                      "this is the tracer's raw output; post-processing makes a .traceg of it");
        if (strcmp(text->at, "#BEGIN_TB") != 0)
            text_expected(text, "#BEGIN_TB");
        if (info->blocks == expected)
            text_fail(text, "the trace has more blocks than its grid's %" PRIu64, expected);
        checksum += scramble(read_coordinates(l)) - scramble(info->blocks);
        read_warps(l);
    }
    check_block_count(l, expected, checksum == 0);
}

static void load(void *context) {
    struct loader *l = context;
    gpux_trace_source *source = &l->trace->source;
    source->file = arena_copy_text(l->kept, source->file, strlen(source->file));
    text_open(&l->text, source, l->scratch);
    read_header(l);
    spool_open(l);
    read_blocks(l);
    spool_close(l);
    make_program(l);

    char *guessed = arena_copy_text(l->kept, l->guessed, strlen(l->guessed));
    make_printable(guessed);
    l->trace->info.approximated = *guessed ? guessed + strlen(", ") : guessed;
}

gpux_status gpux_trace_new(const gpux_trace_source *source, gpux_kernel **result,
                           gpux_error *error) {
    *result = NULL;
    if (!source->file || !source->read || !source->append || !source->recall)
        return error_set(error, GPUX_INVALID, "a trace's source needs a name and three functions");
    struct trace *trace = calloc(1, sizeof *trace);
    if (!trace)
        return error_no_memory(error);
    gpux_kernel *kernel = &trace->kernel;
    kernel->arena.trap = &kernel->trap;
    trace->source = *source;

    struct arena scratch = {.trap = &kernel->trap};
    struct loader loader = {.trace = trace, .kept = &kernel->arena, .scratch = &scratch};
    gpux_status status = trap_run(&kernel->trap, error, load, &loader);
    arena_release(&scratch);
    if (status)
        gpux_kernel_free(kernel);
    else
        *result = kernel;
    return status;
}

const gpux_trace_info *gpux_trace_describe(const gpux_kernel *kernel) {
    return kernel->program.source->issue == trace_source.issue ? &trace_of(&kernel->program)->info
                                                               : NULL;
}
