/* A copy engine at work. It reads a line at a time from the source's L2 or the host, sends it over
 * the links if the destination is elsewhere, and writes it to that L2 or the host. */
#pragma once

#include "memory/memory.h"

struct copier {
    struct event event; /* the next line's turn */
    struct fabric *fabric;
    struct counters *counters;
    uint32_t source, destination; /* a GPU's number, or GPUX_HOST */
    uint64_t from, to;            /* within them */
    uint64_t bytes, sent, landed;
    uint64_t line, most_under_way;
    struct port read, carried, written; /* where a piece arrives after each step */
    struct bandwidth pace;
    struct pool pieces;
    bool is_scheduled;
};

/* `copier` comes with its ends and its bytes. The alarm rings when the last of them has landed. */
void copier_start(struct copier *copier, const gpux_arch *arch, struct fabric *fabric,
                  struct counters *counters, struct arena *arena, uint64_t now);
