/* The warps of a trace while they run. */
#pragma once

#include "trace/trace.h"

enum { BUFFER_BYTES = 2048 };

struct replayed_warp {
    /* The next instruction. Its footprint, if it has one, is at the cursor. */
    const struct form *form; /* NULL after the last */
    uint32_t mask;

    uint32_t unfinished; /* lanes that have not exited */
    uint32_t gathered;   /* lanes that have issued `barrier`, ahead of the others */
    const struct form *barrier;
    struct extent unread;
    uint32_t cursor, end;
    uint8_t buffer[BUFFER_BYTES];
};

struct replayed_block {
    struct replayed_warp *warps;
    uint32_t running; /* a bit for each warp */
    struct meeting {
        uint32_t waiting; /* likewise */
        uint32_t arrivals, expected;
    } meetings[UNNAMED_BARRIER + 1];
    uint32_t meetings_in_use;
};

static inline struct replayed_warp *replayed(const struct thread_warp *warp) {
    return &warp->block->replayed->warps[warp->index];
}

/* A warp runs only while it has lanes, so an empty mask has this one, which is beyond the warp. */
static inline uint64_t running_lanes(uint32_t mask) {
    return mask ? mask : bit(MAX_LANES - 1);
}

/* accesses.c. Describes the access of the warp's next instruction, and gives its footprint's bytes.
 */
size_t describe_footprint(const struct thread_warp *warp, struct access *access);
void complete_access(const struct form *form, struct instruction_record *issued);

/* meetings.c. After an instruction, when the next is known. Gives its events. */
unsigned meetings_attend(struct thread_warp *warp);
