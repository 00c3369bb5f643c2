#include "sm/coalescer.h"

static uint32_t cut_range(uint64_t start, uint64_t last_end, uint64_t line_bytes,
                          struct coalesced *requests) {
    uint32_t count = 0;
    for (; start < last_end && count < MAX_LANES; count++) {
        uint64_t line = start & ~(line_bytes - 1), end = min_u64(line + line_bytes, last_end);
        requests[count].address = line;
        requests[count].words = words_between(start, end);
        start = end;
    }
    return count;
}

uint32_t coalesce_further(uint64_t end, uint64_t line_bytes, struct coalesced *requests,
                          uint32_t count) {
    return count < MAX_LANES
               ? 0
               : cut_range(requests[count - 1].address + line_bytes, end, line_bytes, requests);
}

static uint8_t most_on_one_word(const struct access *access, uint64_t lanes) {
    uint8_t on_word[MAX_LINE / WORD] = {0}, most = 0;
    EACH_BIT (lane, lanes) {
        uint8_t count = ++on_word[access->addresses[lane] % MAX_LINE / WORD];
        most = count > most ? count : most;
    }
    return most;
}

uint32_t coalesce(const struct access *access, uint64_t line_bytes, struct coalesced *requests) {
    if (access->is_dense)
        return cut_range(access->start, access->end, line_bytes, requests);

    /* An open hash table of 1 + the request's index, never more than a quarter full. */
    uint8_t table[256] = {0};
    uint32_t count = 0;
    uint64_t lane_words = low_bits((access->size + WORD - 1) / WORD);
    EACH_BIT (lane, access->lanes) {
        uint64_t address = access->addresses[lane], line = address & ~(line_bytes - 1);
        uint8_t slot = (uint8_t)(line * 0x9E3779B97F4A7C15U >> 56);
        while (table[slot] && requests[table[slot] - 1].address != line)
            slot++;
        if (!table[slot]) {
            requests[count] = (struct coalesced){.address = line, .conflicts = 1};
            table[slot] = (uint8_t)++count;
        }
        struct coalesced *request = &requests[table[slot] - 1];
        request->words |= lane_words << address % MAX_LINE / WORD;
        request->lanes |= bit((unsigned)lane);
    }
    for (uint32_t i = 0; access->serialises && i < count; i++)
        requests[i].conflicts = most_on_one_word(access, requests[i].lanes);
    return count;
}

/* Lanes that read or write the same word share a wavefront; lanes that update it do not. */
static struct wavefronts count_word_by_word(const struct access *access, uint64_t lanes,
                                            uint32_t banks) {
    enum { MOST_WORDS = MAX_LANES * 8 };
    uint32_t words[MOST_WORDS + 1], total = 0, most = 0;
    uint16_t earlier[MOST_WORDS + 1], latest[MAX_BANKS] = {0}, depth[MAX_BANKS] = {0};
    bool is_power_of_two = (banks & (banks - 1)) == 0;
    EACH_BIT (lane, lanes) {
        uint32_t address = (uint32_t)access->addresses[lane];
        for (uint32_t word = address / WORD; word * WORD < address + access->size; word++) {
            uint32_t bank = is_power_of_two ? word & (banks - 1) : word % banks;
            uint16_t same = access->serialises ? 0 : latest[bank];
            while (same && words[same] != word)
                same = earlier[same];
            if (same)
                continue;
            words[++total] = word;
            earlier[total] = latest[bank];
            latest[bank] = (uint16_t)total;
            most = ++depth[bank] > most ? depth[bank] : most;
        }
    }
    return (struct wavefronts){most, (total + banks - 1) / banks};
}

/* Whether aligned rows all start in different banks, and so do not meet in any. */
static bool are_apart(const struct access *access, uint64_t lanes, uint32_t banks) {
    uint64_t taken = 0;
    if (banks > 64 || (banks & (banks - 1)) || banks * WORD < access->size)
        return false;
    EACH_BIT (lane, lanes)
        taken |= bit((uint32_t)access->addresses[lane] / WORD & (banks - 1));
    return count_bits(taken) == count_bits(lanes);
}

/* Lanes share wavefronts only with the others of their group. */
static struct wavefronts count_group_by_group(const struct access *access, uint32_t banks,
                                              unsigned group) {
    struct wavefronts total = {0};
    for (unsigned first = 0; first < MAX_LANES && access->lanes >> first; first += group) {
        uint64_t lanes = access->lanes & low_bits(group) << first;
        struct wavefronts part = lanes && are_apart(access, lanes, banks)
                                     ? (struct wavefronts){1, 1}
                                     : count_word_by_word(access, lanes, banks);
        total.needed += part.needed;
        total.fewest += part.fewest;
    }
    return total;
}

/* Whether every lane has the address of its partner at that distance, if that is active. */
static bool are_paired(const struct access *access, unsigned distance) {
    EACH_BIT (lane, access->lanes)
        if ((access->lanes >> (lane ^ distance) & 1) &&
            access->addresses[lane] != access->addresses[lane ^ distance])
            return false;
    return true;
}

/* A group of lanes has as many bytes as the banks deliver, or twice that if each value goes to a
 * pair of lanes. */
static struct wavefronts count_wide(const struct access *access, uint32_t banks) {
    unsigned group = (unsigned)bit(highest_bit(max_u64(banks * WORD / access->size, 1)));
    bool is_broadcast = access->end - access->start == access->size;
    if (!access->has_data &&
        (is_broadcast || (!access->is_dense && (are_paired(access, 1) || are_paired(access, 2)))))
        group *= 2;
    group = (unsigned)min_u64(group, MAX_LANES);
    if (!access->is_dense)
        return count_group_by_group(access, banks, group);
    uint32_t groups = 0;
    for (unsigned first = 0; first < MAX_LANES; first += group)
        groups += (access->lanes >> first & low_bits(group)) != 0;
    groups *= (uint32_t)divide_up(access->size, (uint64_t)banks * WORD);
    return (struct wavefronts){groups, groups};
}

struct wavefronts count_wavefronts(const struct access *access, const gpux_arch *arch) {
    enum { MATRIX_ROWS = 8, WIDEST_LANE = 16 };
    uint32_t banks = (uint32_t)arch->sm.shared.banks;
    if (arch->sm.shared.lane_groups && access->role == ROLE_PLAIN && access->size > WORD &&
        access->size <= WIDEST_LANE)
        return count_wide(access, banks);
    uint32_t range = (uint32_t)(divide_up(access->end, WORD) - access->start / WORD);
    if (range <= banks && !access->serialises)
        return (struct wavefronts){1, 1};
    if (access->is_dense)
        return (struct wavefronts){(range + banks - 1) / banks, (range + banks - 1) / banks};
    if (access->role == ROLE_MATRIX)
        return count_group_by_group(access, banks,
                                    (unsigned)max_u64(banks * WORD / access->size, MATRIX_ROWS));
    return count_word_by_word(access, access->lanes, banks);
}

uint32_t count_addresses(const struct access *access) {
    if (access->is_dense)
        return (uint32_t)(access->end - access->start) / access->size;
    uint32_t count = 0;
    for (uint64_t left = access->lanes; left; count++) {
        uint64_t address = access->addresses[lowest_bit(left)];
        EACH_BIT (lane, left)
            left &= ~((uint64_t)(access->addresses[lane] == address) << lane);
    }
    return count;
}
