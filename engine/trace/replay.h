/* The blocks and warps of a trace while they run. */
#pragma once

#include "exec/threads.h"
#include "trace/trace.h"

enum { BUFFER_BYTES = 2048 };

struct replayed_warp {
    /* The next instruction. Its footprint, if it has one, is at the cursor. */
    const struct form *form; /* NULL after the last */
    uint32_t mask;
    bool is_at_barrier;

    struct replayed_block *block;
    uint32_t index;
    uint32_t unfinished; /* lanes that have not exited */
    uint32_t gathered;   /* lanes that have issued `barrier`, ahead of the others */
    const struct form *barrier;
    uint64_t local_base;
    struct extent unread;
    uint32_t cursor, end;
    uint8_t buffer[BUFFER_BYTES];
};

struct replayed_block {
    const struct grid *grid;
    const struct trace *trace;
    struct replayed_warp *warps;
    uint64_t number;
    uint32_t running; /* a bit for each warp */
    struct replayed_barrier {
        uint32_t waiting; /* likewise */
        uint32_t arrivals, expected;
    } barriers[UNNAMED_BARRIER + 1];
    uint32_t barriers_in_use;
};

/* accesses.c. Describes the access of the warp's next instruction, and gives its footprint's bytes.
 */
size_t describe_footprint(const struct replayed_warp *warp, struct access *access);
void complete_access(const struct form *form, struct instruction_record *issued);

/* barriers.c. After an instruction, when the next is known. Gives its events. */
unsigned update_barriers(struct replayed_warp *warp);
