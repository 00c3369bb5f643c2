/* DRAM. Each bank opens one row at a time; the banks of a channel share its bus. Writes
 * wait in the channel for a batch to fill, so that the bus seldom turns round. */
#include "base/observers.h"
#include "memory/dram_scheduler.h"
#include "memory/interleave.h"
#include "memory/memory.h"

struct dram {
    struct component component;
    struct channel *buses;
    struct bank *banks;
    struct interleave channels, banks_of_channel;
    const struct dram_scheduler *scheduler;
    uint32_t depth, row_shift, write_batch, write_overhead;
    uint64_t turnaround, write_recovery, refresh, refresh_interval;
    uint64_t row_miss, latency; /* the latency is from the start of the transfer */
    bool closes_rows;
    bool is_asleep; /* its refreshes have yet to begin */
};

struct channel {
    struct bandwidth bandwidth;
    struct bandwidth activates; /* as if each were a byte */
    uint64_t held_bytes;
    uint32_t held_writes;
    bool is_reading;
};

struct bank {
    struct event event;
    struct dram *dram;
    struct channel *bus;
    struct queue waiting;
    struct request *chosen; /* its row is open, or opening */
    uint64_t open_row, next_refresh;
    uint64_t recovers_at; /* from its last write */
    bool is_busy;
};

struct interval {
    uint64_t start, end;
};

static struct interval take_bus(struct channel *bus, uint64_t bytes, uint64_t now) {
    uint64_t start = bandwidth_reserve(&bus->bandwidth, now, bytes);
    return (struct interval){start, bus->bandwidth.free_at};
}

/* A bus that is reading holds writes back until it has a batch. One that is writing goes on. */
static struct interval take_write(const struct dram *dram, struct channel *bus, uint64_t bytes,
                                  uint64_t now) {
    bytes += bytes * dram->write_overhead / 100;
    if (!bus->is_reading)
        return take_bus(bus, bytes, now);
    bytes = bus->held_bytes += bytes;
    if (++bus->held_writes < dram->write_batch)
        return (struct interval){now, now};
    *bus = (struct channel){.bandwidth = bus->bandwidth, .activates = bus->activates};
    bandwidth_reserve(&bus->bandwidth, now, 0);
    bus->bandwidth.free_at += dram->turnaround;
    return take_bus(bus, bytes, now);
}

/* Gives the cycle in which the bank is done with it. */
static uint64_t transfer(struct bank *bank, uint64_t now) {
    struct request *request = bank->chosen;
    struct channel *bus = bank->bus;
    uint64_t bytes = request_bytes(request);
    bool is_read = request->kind == REQUEST_READ;
    struct interval moves =
        is_read ? take_bus(bus, bytes, now) : take_write(bank->dram, bus, bytes, now);
    bus->is_reading |= is_read;

    /* A launch lasts until the bus could have taken the writes that it holds back. */
    struct bandwidth later = bus->bandwidth;
    bandwidth_reserve(&later, now, bus->held_bytes);
    counters_active_until(request->origin.counters, (is_read ? moves.end : later.free_at) + 1);
    counters_add_bytes(request->origin.counters,
                       is_read ? COUNT_DRAM_READ_BYTES : COUNT_DRAM_WRITE_BYTES, bytes, moves.start,
                       is_read ? moves.end : later.free_at);
    port_send(request->requester, request, is_read ? moves.start + bank->dram->latency : moves.end);
    bank->chosen = NULL;
    if (!is_read)
        bank->recovers_at = moves.end + bank->dram->write_recovery;
    return moves.end;
}

/* A refresh has closed the bank's row since it last looked. Gives the latest one's end. */
static uint64_t end_of_refresh(struct bank *bank, uint64_t now) {
    const struct dram *dram = bank->dram;
    uint64_t began = now - (now - bank->next_refresh) % dram->refresh_interval;
    bank->next_refresh = began + dram->refresh_interval;
    bank->open_row = 0;
    return began + dram->refresh;
}

/* Gives the cycle in which the chosen request's row is open, or else that in which to try again. */
static uint64_t choose(struct bank *bank, uint64_t now) {
    const struct dram *dram = bank->dram;
    uint64_t refreshed = now >= bank->next_refresh ? end_of_refresh(bank, now) : 0;
    if (refreshed > now)
        return refreshed;
    struct event *previous = dram->scheduler->pick(&bank->waiting, dram->depth, bank->open_row);
    struct request *request = (struct request *)(previous ? previous->next : bank->waiting.head);
    bool is_hit = request->row == bank->open_row;
    if (!is_hit && now < bank->recovers_at)
        return bank->recovers_at;
    bank->chosen = queue_take_after(&bank->waiting, previous);
    request->origin.counters->count[COUNT_DRAM_REQUESTS]++;
    request->origin.counters->count[COUNT_DRAM_ROW_HITS] += is_hit;
    bank->open_row = request->row;
    return is_hit ? now : bandwidth_reserve(&bank->bus->activates, now, 1) + dram->row_miss;
}

static void work(struct event *event) {
    struct bank *bank = (struct bank *)event;
    uint64_t now = event->time;
    while (event->time == now) {
        if (bank->chosen) {
            event->time = transfer(bank, now);
        } else if (bank->waiting.head) {
            event->time = choose(bank, now);
        } else {
            bank->is_busy = false;
            bank->open_row = bank->dram->closes_rows ? 0 : bank->open_row;
            return;
        }
    }
    bank->is_busy = true;
    wheel_add(bank->dram->component.memory->events, event);
}

/* Refreshes count from the chip's first request, so a launch after a flush repeats a first one. */
static void begin_refreshes(struct dram *dram, uint64_t now) {
    dram->is_asleep = false;
    for (uint64_t i = 0; i < dram->channels.count * dram->banks_of_channel.count; i++)
        dram->banks[i].next_refresh += now;
}

static void take_request(void *self, struct request *request, uint64_t now) {
    struct dram *dram = self;
    struct interleaved channel = interleave(dram->channels, request->address / MAX_LINE);
    struct interleaved row = interleave(dram->banks_of_channel, channel.round >> dram->row_shift);
    struct bank *bank = &dram->banks[channel.place * dram->banks_of_channel.count + row.place];
    request->row = row.round + 1; /* 0 is a bank with no row open */
    queue_push(&bank->waiting, &request->event);
    if (bank->is_busy)
        return;
    if (dram->is_asleep)
        begin_refreshes(dram, now);
    bank->dram = dram;
    bank->bus = &dram->buses[channel.place];
    bank->event = (struct event){.time = now, .fire = work};
    work(&bank->event);
}

/* Either all of the banks are refreshed one after another, or the channels all stop together. */
static void plan_refreshes(struct dram *dram, bool is_by_bank) {
    uint64_t channels = dram->channels.count, banks = dram->banks_of_channel.count;
    for (uint64_t i = 0; i < channels * banks; i++) {
        uint64_t place = (i % banks + scatter(dram->banks_of_channel, i / banks)) % banks;
        uint64_t order = is_by_bank ? place * channels + i / banks + 1 : channels * banks;
        dram->banks[i].next_refresh =
            dram->refresh ? scale(dram->refresh_interval, order, channels * banks) : NEVER;
    }
}

uint64_t dram_bank_bytes(const gpux_arch *arch) {
    return (uint64_t)(arch->dram.channels * arch->dram.banks) * sizeof(struct bank);
}

static void init(void *self, const gpux_arch *arch, struct arena *arena) {
    struct dram *dram = self;
    uint64_t channels = (uint64_t)arch->dram.channels, banks = (uint64_t)arch->dram.banks;
    uint64_t latency = arch_cycles(arch, arch->dram.added_ps);
    uint64_t row_miss = min_u64(arch_cycles(arch, arch->dram.row_miss_ps), latency);
    *dram = (struct dram){
        .component = dram->component,
        .buses = NEW(arena, struct channel, channels),
        .banks = NEW(arena, struct bank, channels * banks),
        .channels = interleave_over(channels),
        .banks_of_channel = interleave_over(banks),
        .scheduler = &dram_schedulers[arch->dram.scheduler],
        .depth = (uint32_t)arch->dram.queue,
        .row_shift = lowest_bit((uint64_t)arch->dram.row_size / MAX_LINE),
        .write_batch = (uint32_t)arch->dram.write_batch,
        .write_overhead = (uint32_t)arch->dram.write_overhead,
        .turnaround = arch_cycles(arch, arch->dram.turnaround_ps),
        .write_recovery = arch_cycles(arch, arch->dram.write_recovery_ps),
        .refresh = arch_cycles(arch, arch->dram.refresh_ps),
        .refresh_interval = max_u64(arch_cycles(arch, arch->dram.refresh_interval_ps), 2),
        .row_miss = row_miss,
        .closes_rows = arch->dram.page_policy == PAGES_CLOSED,
        .latency = latency - row_miss,
    };
    for (uint64_t i = 0; i < channels; i++)
        dram->buses[i] = (struct channel){
            .bandwidth =
                bandwidth_of((uint64_t)arch->dram.bandwidth, channels * (uint64_t)arch->clock),
            .activates = bandwidth_of(PICOSECONDS, (uint64_t)arch->dram.activate_interval_ps *
                                                       (uint64_t)arch->clock)};
    dram->is_asleep = dram->refresh != 0;
    plan_refreshes(dram, arch->dram.refresh_scope == REFRESH_BANK);
}

const struct component_type dram_component = {sizeof(struct dram), init, take_request, NULL};
