/* A request for part of one line. The same object goes back as its own reply. */
#pragma once

#include "alu/atomic.h"
#include "base/counters.h"
#include "memory/wheel.h"

/* Parts of a line are masks of 4-byte words within the aligned MAX_LINE bytes around it, so that
 * levels with different lines and sectors understand each other. */
enum { WORD = 4 };

static inline uint64_t words_between(uint64_t start, uint64_t end) {
    unsigned first = start % MAX_LINE / WORD;
    unsigned last = (end - 1) % MAX_LINE / WORD;
    return (UINT64_MAX << first) & (UINT64_MAX >> (63 - last));
}

enum request_kind {
    REQUEST_READ,       /* of whole sectors */
    REQUEST_WRITE,      /* from an SM, a copy engine or another GPU */
    REQUEST_WRITE_BACK, /* of dirty words, from L2 or L3 */
    REQUEST_ATOMIC      /* a volatile access too */
};

/* The instruction that a request comes of. A cache's fetches and write-backs have the origin of the
 * request that caused them. A copy engine's has only counters. */
struct request_origin {
    struct counters *counters; /* of its launch */
    uint32_t pc;               /* an index for gpux_kernel_instruction */
    uint16_t sm;
    uint16_t warp; /* the low bits of gpux_warp's id; 0 for a prefetch */
};

/* What an SM reads of a reply, or a cache of a waiter, fits the first line of the host's cache. */
struct request {
    struct event event; /* so it is in one queue at a time */
    uint64_t words;
    uint64_t awaited;  /* while it is in an MSHR: the words that have yet to come */
    struct mshr *mshr; /* of a cache's fetch: the one that it fills */
    struct completion
        *completion;           /* of L1's request: the SM's token for the instruction, or NULL */
    uint32_t translation_wait; /* of L1's fetch: the cycles that its TLB miss adds */
    uint8_t kind;
    uint8_t domain;    /* of L2: the one that it enters */
    uint8_t conflicts; /* of an atomic: the most lanes on one word */
    bool updates;      /* an atomic that writes */

    uint64_t address; /* of its line, within its GPU's memory once past the crossbar */
    struct request_origin origin;
    struct port *requester;   /* takes the reply */
    struct port *destination; /* takes it next, while it is on its way */
    struct request *parent;   /* the request that it was made for, or NULL */
    uint64_t row;             /* while it is in a DRAM bank */

    struct atomic_operation *atomic; /* of an atomic; NULL if it only takes time */
    uint64_t lanes;                  /* of that operation: those in this line */

    struct wire *onward; /* while it is between GPUs: the second link of its route, if any */
    uint32_t link_bytes; /* and what it carries there */
};

static inline uint64_t request_bytes(const struct request *request) {
    return (uint64_t)count_bits(request->words) * WORD;
}

/* A write's reply is only an acknowledgement. */
static inline uint64_t reply_bytes(const struct request *request) {
    return request->kind == REQUEST_WRITE ? 0 : request_bytes(request);
}

/* For whichever component answers a request. Only atomics have an effect here: plain accesses have
 * had theirs as they issued. */
static inline void request_perform(const struct request *request) {
    if (request->kind == REQUEST_ATOMIC && request->atomic)
        atomic_perform(request->atomic, request->lanes, false);
}
