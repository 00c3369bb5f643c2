/* A kernel that replays an Accel-Sim trace.
 *
 * The text holds one warp after another, and compressed text can only be read from its start, while
 * an SM wants a line from each of its warps in turn. So loading checks the text once, and copies it
 * to a spool in the caller's scratch storage. There a line is a record of 8 bytes, followed by its
 * addresses; what never differs between the lines of one instruction stays in memory, as a form. */
#pragma once

#include "exec/kernel.h"
#include "trace/opcodes.h"

enum { TRACE_LANES = 32, MOST_BLOCK_WARPS = 32, INSTRUCTION_BYTES = 16 };

/* Before version 6, a barrier with a thread count does not show its number. */
enum { UNNAMED_BARRIER = BARRIERS };

struct form {
    uint32_t pc;
    uint32_t position; /* in the program's code, which is in order of PC */
    uint8_t action;
    uint8_t size; /* bytes a lane */
    uint8_t update;
    bool moves_rows, bypasses_l1;
    uint8_t barrier, barrier_warps; /* 0 warps for all that are running */
    bool passes_barrier;
};

struct record {
    uint32_t form, mask;
};

/* Follows the record of an access whose mask is not empty. Unless the lanes' addresses are evenly
 * spaced, a list of them follows in turn. Only global ones are more than offsets. */
struct footprint {
    uint64_t first;
    int16_t stride;
    uint8_t space;
    bool has_list;
    uint32_t lanes;
};

enum {
    LARGEST_RECORD =
        sizeof(struct record) + sizeof(struct footprint) + TRACE_LANES * sizeof(uint64_t)
};

/* Where a warp's records lie. The spool has pages of these, each for a whole number of blocks. */
struct extent {
    uint64_t start, end;
};

enum { PAGE_EXTENTS = 4096 };

struct trace {
    gpux_kernel kernel; /* first, so that freeing the kernel frees the trace */
    struct instruction_source
        interface; /* its own copy, which leads back here from any copy of the program */
    gpux_trace_source source;
    gpux_trace_info info;
    uint32_t block_warps;
    uint32_t local_start; /* the lowest offset in local memory that it uses */
    const struct form *forms;
    VECTOR(uint64_t) pages; /* where they lie in the spool */
    uint32_t code_size;     /* in instructions, up to the end of the last */
};

static inline const struct trace *trace_of(const struct program *program) {
    return (const struct trace *)((const char *)program->source -
                                  offsetof(struct trace, interface));
}

static inline bool has_footprint(const struct form *form, uint32_t mask) {
    return form->action >= DOES_LOAD && mask;
}

/* Whether a warp gets from the one to the other with no jump. */
static inline bool follows(uint32_t pc, uint32_t previous) {
    return pc - previous - 1 < INSTRUCTION_BYTES;
}

extern const struct instruction_source trace_source;

/* What can be wrong with a trace's launch, and not with another's. */
gpux_status trace_admit(const gpux_arch *arch, const struct program *program,
                        const gpux_launch_config *config, gpux_error *error);
