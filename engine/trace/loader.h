/* What the files that load a trace share. */
#pragma once

#include "base/map.h"
#include "trace/trace.h"

/* The scoreboard's entries. Two stand for what traces do not list: the predicate that the latest
 * comparison wrote, and the result of the latest multiplication across a warpgroup. */
enum {
    FIRST_UNIFORM = 0,
    FIRST_PREDICATE = 64,
    FIRST_UNIFORM_PREDICATE = 72,
    LATEST_COMPARISON = 80,
    LATEST_PRODUCT,
    FIRST_REGISTER
};

enum { MOST_OPERANDS = 12, WINDOW_BYTES = 1 << 24 };

/* Consecutive scoreboard entries. A zero register has no room for any. */
struct listed {
    uint16_t first;
    uint8_t count, room;
};

static inline bool is_general(struct listed operand) {
    return operand.first >= FIRST_REGISTER;
}

static inline unsigned entries_of(struct listed operand) {
    return (unsigned)min_u64(operand.count, operand.room);
}

/* A distinct instruction, as loading knows it. */
struct entry {
    struct entry *same_pc; /* called functions count their PCs from 0 again */
    const char *text;      /* what its lines have in common after the mask */
    uint32_t text_length;
    uint32_t number; /* of its form */
    struct form form;
    const struct opcode *row;
    const char *opcode, *mnemonic;  /* as "LDG.E.64" and "LDG" */
    uint8_t results, operand_count; /* the results come first */
    struct listed operands[MOST_OPERANDS];
    uint32_t width;    /* as the line gives it; 0 if it has no addresses */
    uint32_t row_mask; /* the lanes whose addresses count */
    uint32_t source_line;
    bool is_target; /* some warp jumps to it */
    struct timing_info timing;
};

struct loader {
    struct trace *trace;
    struct arena *kept, *scratch;
    struct text text;

    bool has_line_numbers;
    uint64_t shared_window, local_window; /* 0 if the header has none */

    struct map by_pc;
    VECTOR(struct entry *) entries;
    uint32_t local_end;
    char guessed[256]; /* mnemonics, each after ", " */

    uint8_t *pending; /* the end of the spool, until there is enough to write */
    size_t pending_bytes;
    uint64_t spool_bytes;
    struct extent *page;
};

/* header.c. Leaves the text at the first line that is not the header's. */
void read_header(struct loader *l);

/* entries.c. Reads a line from its results to its width. */
struct entry *read_entry(struct loader *l, uint32_t pc, uint32_t source_line);
void note_guess(struct loader *l, const char *mnemonic);

/* operands.c. Works out the entry's form and timing info. `immediates` are its first two, or 0. */
void interpret(const struct loader *l, struct entry *entry, const uint64_t *immediates);

/* products.c. For a tensor instruction: its FLOPs, and the registers in A, B and C. */
void size_product(const struct loader *l, struct entry *entry, uint8_t *registers);

/* footprints.c. An access has an address for each lane in its mask, lowest first. Adding its
 * footprint to the spool overwrites them. */
void read_addresses(struct text *text, uint32_t mask, uint64_t *addresses);
bool are_shared_addresses(const struct loader *l, uint32_t mask, const uint64_t *addresses);
void add_footprint(struct loader *l, const struct entry *entry, uint32_t mask, uint64_t *addresses);

/* spool.c. A block's extents are to be filled in before the next block's are asked for. */
void spool_open(struct loader *l);
void spool_add(struct loader *l, const void *bytes, size_t size);
struct extent *spool_next_block(struct loader *l);
void spool_close(struct loader *l);

/* code.c. Lists the entries as the kernel's program. */
void make_program(struct loader *l);
