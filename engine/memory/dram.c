#include "memory/dram.h"

#include "base/observers.h"
#include "memory/dram_scheduler.h"

struct channel {
    struct bandwidth port;
    uint64_t held_bytes;
    uint32_t held_writes;
    bool is_reading;
};

struct bank {
    struct event event;
    struct dram *dram;
    struct channel *bus;
    struct queue waiting;
    struct packet *chosen; /* its row is open, or opening */
    uint64_t open_row, next_refresh;
    bool is_busy;
};

struct stretch {
    uint64_t start, end;
};

static struct stretch take_bus(struct channel *bus, uint64_t bytes, uint64_t now) {
    uint64_t start = bandwidth_reserve(&bus->port, now, bytes);
    return (struct stretch){start, bus->port.free_at};
}

/* A bus that is reading holds writes back until it has a batch. One that is writing goes on. */
static struct stretch take_write(const struct dram *dram, struct channel *bus, uint64_t bytes,
                                 uint64_t now) {
    if (!bus->is_reading)
        return take_bus(bus, bytes, now);
    bytes = bus->held_bytes += bytes;
    if (++bus->held_writes < dram->write_batch)
        return (struct stretch){now, now};
    *bus = (struct channel){.port = bus->port};
    bandwidth_reserve(&bus->port, now, 0);
    bus->port.free_at += dram->turnaround;
    return take_bus(bus, bytes, now);
}

/* Gives the cycle in which the bank is done with it. */
static uint64_t transfer(struct bank *bank, uint64_t now) {
    struct packet *packet = bank->chosen;
    struct channel *bus = bank->bus;
    uint64_t bytes = (uint64_t)count_bits(packet->words) * WORD;
    bool is_read = packet->kind == PACKET_READ;
    struct stretch moves =
        is_read ? take_bus(bus, bytes, now) : take_write(bank->dram, bus, bytes, now);
    bus->is_reading |= is_read;

    /* A launch lasts until the bus could have taken the writes that it holds back. */
    struct bandwidth later = bus->port;
    bandwidth_reserve(&later, now, bus->held_bytes);
    counters_active_until(packet->counters, (is_read ? moves.end : later.free_at) + 1);
    packet->event.time = is_read ? moves.start + bank->dram->latency : moves.end;
    wheel_add(bank->dram->wheel, &packet->event);
    bank->chosen = NULL;
    counters_add_bytes(packet->counters, is_read ? COUNT_DRAM_READ_BYTES : COUNT_DRAM_WRITE_BYTES,
                       bytes, moves.start, is_read ? moves.end : later.free_at);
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

/* Gives the cycle in which the chosen request's row is open. */
static uint64_t choose(struct bank *bank, uint64_t now) {
    const struct dram *dram = bank->dram;
    if (now >= bank->next_refresh)
        now = max_u64(now, end_of_refresh(bank, now));
    struct event *previous = dram->scheduler->pick(&bank->waiting, dram->depth, bank->open_row);
    struct packet *packet = bank->chosen = queue_take_after(&bank->waiting, previous);
    bool is_hit = packet->row == bank->open_row;
    packet->counters->count[COUNT_DRAM_REQUESTS]++;
    packet->counters->count[COUNT_DRAM_ROW_HITS] += is_hit;
    bank->open_row = packet->row;
    return is_hit ? now : now + dram->row_miss;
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
            return;
        }
    }
    bank->is_busy = true;
    wheel_add(bank->dram->wheel, event);
}

/* Refreshes count from the chip's first request, so a launch after a flush repeats a first one. */
static void begin_refreshes(struct dram *dram, uint64_t now) {
    dram->is_asleep = false;
    for (uint64_t i = 0; i < dram->channels.count * dram->banks_of_channel.count; i++)
        dram->banks[i].next_refresh += now;
}

void dram_request(struct dram *dram, struct packet *packet, uint64_t now) {
    struct interleaved channel = interleave(dram->channels, packet->address / MAX_LINE);
    struct interleaved row = interleave(dram->banks_of_channel, channel.round >> dram->row_shift);
    struct bank *bank = &dram->banks[channel.place * dram->banks_of_channel.count + row.place];
    packet->row = row.round + 1; /* 0 is a bank with no row open */
    queue_push(&bank->waiting, &packet->event);
    if (bank->is_busy)
        return;
    if (dram->is_asleep)
        begin_refreshes(dram, now);
    bank->dram = dram;
    bank->bus = &dram->buses[channel.place];
    bank->event = (struct event){.time = now, .fire = work};
    work(&bank->event);
}

/* Either all of the banks take turns, or the channels all stop together. */
static void plan_refreshes(struct dram *dram, bool is_by_bank) {
    uint64_t channels = dram->channels.count, banks = dram->banks_of_channel.count;
    for (uint64_t i = 0; i < channels * banks; i++) {
        uint64_t place = (i % banks + scatter(dram->banks_of_channel, i / banks)) % banks;
        uint64_t turn = is_by_bank ? place * channels + i / banks + 1 : channels * banks;
        dram->banks[i].next_refresh =
            dram->refresh ? scale(dram->refresh_interval, turn, channels * banks) : NEVER;
    }
}

uint64_t dram_bank_bytes(const gpux_arch *arch) {
    return (uint64_t)(arch->dram.channels * arch->dram.banks) * sizeof(struct bank);
}

void dram_init(struct dram *dram, const gpux_arch *arch, struct wheel *wheel, struct arena *arena) {
    uint64_t channels = (uint64_t)arch->dram.channels, banks = (uint64_t)arch->dram.banks;
    uint64_t latency = arch_cycles(arch, arch->dram.added_ps);
    uint64_t row_miss = min_u64(arch_cycles(arch, arch->dram.row_miss_ps), latency);
    *dram = (struct dram){
        .wheel = wheel,
        .buses = NEW(arena, struct channel, channels),
        .banks = NEW(arena, struct bank, channels * banks),
        .channels = interleave_over(channels),
        .banks_of_channel = interleave_over(banks),
        .scheduler = &dram_schedulers[arch->dram.scheduler],
        .depth = (uint32_t)arch->dram.queue,
        .row_shift = lowest_bit((uint64_t)arch->dram.row_size / MAX_LINE),
        .write_batch = (uint32_t)arch->dram.write_batch,
        .turnaround = arch_cycles(arch, arch->dram.turnaround_ps),
        .refresh = arch_cycles(arch, arch->dram.refresh_ps),
        .refresh_interval = max_u64(arch_cycles(arch, arch->dram.refresh_interval_ps), 2),
        .row_miss = row_miss,
        .latency = latency - row_miss,
    };
    for (uint64_t i = 0; i < channels; i++)
        dram->buses[i].port =
            bandwidth_of((uint64_t)arch->dram.bandwidth, channels * (uint64_t)arch->clock);
    dram->is_asleep = dram->refresh != 0;
    plan_refreshes(dram, arch->dram.refresh_scope == REFRESH_BANK);
}
