/* DRAM. Each bank opens one row at a time; the banks of a channel take turns on its bus. Writes
 * wait in the channel for a batch to fill, so that the bus seldom turns round. */
#pragma once

#include "base/arena.h"
#include "memory/bandwidth.h"
#include "memory/interleave.h"
#include "memory/packet.h"

struct dram {
    struct wheel *wheel;
    struct channel *buses;
    struct bank *banks;
    struct interleave channels, banks_of_channel;
    const struct dram_scheduler *scheduler;
    uint32_t depth, row_shift, write_batch;
    uint64_t turnaround, refresh, refresh_interval;
    uint64_t row_miss, latency; /* the latency is from the start of the transfer */
    bool is_asleep;             /* its refreshes have yet to begin */
};

void dram_init(struct dram *dram, const gpux_arch *arch, struct wheel *wheel, struct arena *arena);

/* What the banks take of the host's memory. */
uint64_t dram_bank_bytes(const gpux_arch *arch);

/* The packet's words are whole sectors. Its event fires when it is done. */
void dram_request(struct dram *dram, struct packet *packet, uint64_t now);
