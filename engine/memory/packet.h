/* A request for part of one line. It turns round and becomes its own reply. */
#pragma once

#include "arch/arch.h"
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

enum packet_kind { PACKET_READ, PACKET_WRITE, PACKET_WRITE_BACK, PACKET_ATOMIC };

/* What an SM reads of a reply, or a cache of a waiter, fits the first line of the host's cache. */
struct packet {
    struct event event;
    uint64_t words;
    union {
        uint64_t awaited; /* the words that it still lacks, in a miss register */
        uint64_t row;     /* in a DRAM bank */
    };

    /* The sender's own. */
    void *owner;
    uint64_t note;

    uint8_t kind;
    uint8_t turns; /* of an atomic: the most lanes on one word */
    bool updates;  /* an atomic that writes */
    uint32_t sm;

    uint64_t address;
    struct counters *counters;
    struct slice *at, *sender; /* no sender: it comes from its SM */

    /* For a request from beyond the chip: its next step, once a link or L2 is done with it. NULL
     * for one from the chip's own SMs. */
    void (*then)(struct packet *packet, uint64_t now);
    struct memory *origin; /* its SM's */
    struct wire *onward;   /* the second link of its way, until it takes it */
    uint32_t load;         /* the bytes that it carries over the links */
    uint32_t visited;      /* the owner of its address */
};
