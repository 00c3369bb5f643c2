/* The lines that say how the kernel was launched. */
#include "trace/loader.h"

#include <string.h>

enum { OLDEST_VERSION = 3, NEWEST_VERSION = 6, MOST_REGISTERS = 255 };

static void read_name(struct loader *l) {
    if (strchr(l->text.at, '\r'))
        text_fail(&l->text, "the lines end in a carriage return alone; they need a line feed");
    char *name = arena_copy_text(l->kept, l->text.at, strlen(l->text.at));
    make_printable(name);
    l->trace->kernel.info.name = name;
    l->text.at = "";
}

static void read_dimensions(struct text *text, uint32_t *dim, uint64_t most,
                            const char *too_large) {
    text_triple(text, "a dimension", dim);
    if (!volume(dim) || volume(dim) > most)
        text_fail(text, "%s", volume(dim) ? too_large : "a dimension is 0");
}

static void check_version(struct text *text) {
    if (*text->at < '0' + OLDEST_VERSION || *text->at > '0' + NEWEST_VERSION || text->at[1])
        text_fail(text, "the tracer's version is '%.20s', and gpux reads %d to %d", text->at,
                  OLDEST_VERSION, NEWEST_VERSION);
    text->at = "";
}

/* A header must have those up to VERSION. */
enum setting { NAME, GRID, BLOCK, SHARED, REGISTERS, VERSION, SHARED_BASE, LOCAL_BASE, LINE_INFO };
static const char *const keys[] = {"kernel name",     "grid dim",
                                   "block dim",       "shmem",
                                   "nregs",           "accelsim tracer version",
                                   "shmem base_addr", "local mem base_addr",
                                   "enable lineinfo"};

/* Gives which it is. Any other is skipped. */
static unsigned read_setting(struct loader *l) {
    struct text *text = &l->text;
    gpux_kernel_info *kernel = &l->trace->kernel.info;
    gpux_trace_info *info = &l->trace->info;
    unsigned setting = 0;
    while (setting < COUNT_OF(keys) && !text_accept_key(text, keys[setting]))
        setting++;
    switch (setting) {
    case NAME: read_name(l); break;
    case GRID:
        read_dimensions(text, info->grid, INT64_MAX, "the grid is too large to count");
        break;
    case BLOCK:
        read_dimensions(text, info->block, (uint64_t)MOST_BLOCK_WARPS * TRACE_LANES,
                        "a block can have at most 1024 threads");
        break;
    case SHARED: kernel->shared = (uint32_t)text_decimal(text, "shmem", WINDOW_BYTES); break;
    case REGISTERS:
        kernel->registers = (uint32_t)max_u64(text_decimal(text, "nregs", MOST_REGISTERS), 1);
        break;
    case VERSION: check_version(text); break;
    case SHARED_BASE: l->shared_window = text_hex(text, "an address", UINT64_MAX); break;
    case LOCAL_BASE: l->local_window = text_hex(text, "an address", UINT64_MAX); break;
    case LINE_INFO: l->has_line_numbers = text_decimal(text, "lineinfo", 1); break;
    default: text->at = "";
    }
    return setting;
}

void read_header(struct loader *l) {
    struct text *text = &l->text;
    uint64_t seen = 0, required = low_bits(VERSION + 1);
    while (text_next_line(text) && text_accept(text, "-")) {
        seen |= bit(read_setting(l));
        text_finish(text);
    }
    if (!(seen & required))
        text_fail(text, "this is no Accel-Sim trace, which begins with '-kernel name = ...'");
    EACH_BIT (missing, required & ~seen)
        text_fail(text, "the header has no line '-%s = ...'", keys[missing]);
    l->trace->block_warps =
        (uint32_t)divide_up((uint64_t)volume(l->trace->info.block), TRACE_LANES);
}
