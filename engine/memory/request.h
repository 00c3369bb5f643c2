/* A request for part of one line. The same object goes back as its own reply. */
#pragma once

#include "alu/atomic.h"
#include "base/counters.h"
#include "memory/wheel.h"
#include "record/record.h"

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
    REQUEST_ATOMIC      /* a volatile access too, unless it is a poll: see l1.h */
};

enum { COPY_ENGINE = UINT16_MAX };

/* The keys' ranges keep both fields below these. */
enum { MOST_TRANSLATION_WAIT = (1 << 21) - 1, MOST_PACKET_BYTES = (1 << 11) - 1 };

/* The instruction that a request comes of. A cache's fetches and write-backs have the origin of the
 * request that caused them. */
struct request_origin {
    struct counters *counters; /* of its launch */
    uint32_t pc;               /* an index for gpux_kernel_instruction */
    uint16_t sm;               /* of its own GPU; or COPY_ENGINE, which has no pc or warp */
    uint16_t warp;             /* the low bits of gpux_warp's id; 0 for an SM's prefetch */
};

/* It fills two lines of the host's cache. A request that only waits is read in the first. */
struct request {
    struct event event;   /* so it is in one queue at a time */
    union {               /* by where it waits */
        uint64_t awaited; /* in an MSHR: the words that have yet to come */
        uint64_t row;     /* in a DRAM bank */
        struct {
            uint32_t onward; /* the number of its route's second wire, plus one; or 0 */
            uint32_t bytes;
        } link; /* between GPUs */
    };
    union {
        struct completion *completion; /* of L1's request: the SM's token for it, or NULL */
        struct request *waiting_write; /* of L2's read for no MSHR: the write-back that needs it */
    };
    struct request_origin origin;
    uint32_t translation_wait : 21; /* of L1's fetch: the cycles that its TLB miss adds */
    uint32_t packet_bytes : 11;     /* that it takes on the crossbar; 0 once it is past that */
    uint8_t kind;
    uint8_t domain;    /* of L2: the one that it enters */
    uint8_t conflicts; /* of an atomic: the most lanes on one word */
    uint8_t update;    /* of an atomic */

    uint64_t address; /* of the sender's line; within its GPU's memory once past the crossbar */
    uint64_t words;
    struct mshr *mshr;        /* of a cache's fetch: the one that it fills */
    struct port *requester;   /* takes the reply */
    struct port *destination; /* takes it next, while it is on its way */
    union {
        struct request *parent; /* of a component's request: the one that it relays, or NULL */
        struct request *joined; /* of an SM's request: the next that its reply serves, or NULL */
    };

    struct atomic_operation *atomic; /* of an atomic or a poll; NULL if it only takes time */
    union {
        uint64_t lanes; /* of that operation: those in this line */
        uint64_t part;  /* in an MSHR of L1: its bit among its access's requests */
    };
};

static inline void request_join(struct request *first, struct request *later) {
    later->joined = first->joined;
    first->joined = later;
}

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
