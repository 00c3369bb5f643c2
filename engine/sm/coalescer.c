#include "sm/coalescer.h"

#include "memory/packet.h"

static uint32_t cut_range(const struct access *access, uint64_t line_bytes,
                          struct coalesced *spans) {
    uint32_t count = 0;
    for (uint64_t start = access->start; start < access->end; count++) {
        uint64_t line = start & ~(line_bytes - 1), end = min_u64(line + line_bytes, access->end);
        spans[count].address = line;
        spans[count].words = words_between(start, end);
        start = end;
    }
    return count;
}

static uint8_t most_on_one_word(const struct access *access, uint64_t lanes) {
    uint8_t on_word[MAX_LINE / WORD] = {0}, most = 0;
    EACH_BIT (lane, lanes) {
        uint8_t count = ++on_word[access->addresses[lane] % MAX_LINE / WORD];
        most = count > most ? count : most;
    }
    return most;
}

uint32_t coalesce(const struct access *access, uint64_t line_bytes, struct coalesced *spans) {
    if (access->is_dense)
        return cut_range(access, line_bytes, spans);

    /* An open hash table of 1 + the span's index, never more than a quarter full. */
    uint8_t table[256] = {0};
    uint32_t count = 0;
    uint64_t lane_words = low_bits((access->size + WORD - 1) / WORD);
    EACH_BIT (lane, access->lanes) {
        uint64_t address = access->addresses[lane], line = address & ~(line_bytes - 1);
        uint8_t slot = (uint8_t)(line * 0x9E3779B97F4A7C15U >> 56);
        while (table[slot] && spans[table[slot] - 1].address != line)
            slot++;
        if (!table[slot]) {
            spans[count] = (struct coalesced){.address = line, .turns = 1};
            table[slot] = (uint8_t)++count;
        }
        struct coalesced *span = &spans[table[slot] - 1];
        span->words |= lane_words << address % MAX_LINE / WORD;
        span->lanes |= bit((unsigned)lane);
    }
    for (uint32_t i = 0; access->serialises && i < count; i++)
        spans[i].turns = most_on_one_word(access, spans[i].lanes);
    return count;
}

/* All banks count at once: bit b of digits[d] is binary digit d of bank b's count. */
uint32_t count_word_passes(const struct coalesced *spans, uint32_t count, uint32_t banks) {
    enum { MOST_DIGITS = 13 }; /* for every word of MAX_LANES lines in one bank */
    uint64_t digits[MOST_DIGITS], all = low_bits(banks);
    uint32_t length = 0, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (uint64_t words = spans[i].words; words; words = words >> (banks - 1) >> 1) {
            uint64_t carry = words & all;
            for (uint32_t digit = 0; carry && digit < length; digit++) {
                digits[digit] ^= carry;
                carry &= ~digits[digit];
            }
            if (carry)
                digits[length++] = carry;
        }
    }
    for (uint64_t leaders = all; length--;) {
        bool has_digit = (leaders & digits[length]) != 0;
        most = 2 * most + has_digit;
        leaders &= has_digit ? digits[length] : all;
    }
    return most;
}

/* A line's tag bank is the exclusive or of its number's digits, in the base of the banks' count. */
uint32_t count_tag_passes(const struct coalesced *spans, uint32_t count, unsigned line_shift,
                          uint32_t banks) {
    if (banks == 1)
        return count;
    uint8_t lines[MAX_TAG_BANKS] = {0}, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t folded = spans[i].address >> line_shift;
        for (unsigned shift = lowest_bit(banks); shift < 64; shift *= 2)
            folded ^= folded >> shift;
        uint8_t in_bank = ++lines[folded & (banks - 1)];
        most = in_bank > most ? in_bank : most;
    }
    return most;
}

/* Lanes that read or write the same word share a pass; lanes that update it do not. */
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

/* The rows of a matrix share passes only with their neighbours: as many as fill the banks. */
static struct wavefronts count_row_by_row(const struct access *access, uint32_t banks) {
    unsigned rows = (unsigned)max_u64(banks * WORD / access->size, 8);
    struct wavefronts total = {0};
    for (unsigned first = 0; first < MAX_LANES && access->lanes >> first; first += rows) {
        uint64_t lanes = access->lanes & low_bits(rows) << first;
        struct wavefronts passes = lanes && are_apart(access, lanes, banks)
                                       ? (struct wavefronts){1, 1}
                                       : count_word_by_word(access, lanes, banks);
        total.needed += passes.needed;
        total.fewest += passes.fewest;
    }
    return total;
}

struct wavefronts count_wavefronts(const struct access *access, uint32_t banks) {
    uint32_t range = (uint32_t)(divide_up(access->end, WORD) - access->start / WORD);
    if (range <= banks && !access->serialises)
        return (struct wavefronts){1, 1};
    if (access->is_dense)
        return (struct wavefronts){(range + banks - 1) / banks, (range + banks - 1) / banks};
    return access->role == ROLE_MATRIX ? count_row_by_row(access, banks)
                                       : count_word_by_word(access, access->lanes, banks);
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
