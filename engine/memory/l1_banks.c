/* How long an access holds L1: its width, its data banks and its tag banks each set a least time.
 * Both counts of banks are powers of two. */
#include "memory/l1.h"

/* All banks count at once: bit b of digits[d] is binary digit d of bank b's count. */
static uint32_t most_words_in_a_bank(const struct coalesced *requests, uint32_t count,
                                     uint32_t banks) {
    enum { MOST_DIGITS = 13 }; /* for every word of MAX_LANES lines in one bank */
    uint64_t digits[MOST_DIGITS], all = low_bits(banks);
    uint32_t length = 0, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (uint64_t words = requests[i].words; words; words = words >> (banks - 1) >> 1) {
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
static uint32_t most_lines_in_a_tag_bank(const struct coalesced *requests, uint32_t count,
                                         unsigned line_shift, uint32_t banks) {
    if (banks == 1)
        return count;
    uint8_t lines[MAX_TAG_BANKS] = {0}, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t folded = requests[i].address >> line_shift;
        for (unsigned shift = lowest_bit(banks); shift < 64; shift *= 2)
            folded ^= folded >> shift;
        uint8_t in_bank = ++lines[folded & (banks - 1)];
        most = in_bank > most ? in_bank : most;
    }
    return most;
}

/* An access uses what the one just before it left of its last cycle, but is no faster than it
 * would be with the width rounded up to a power of two. So at such a width it takes whole cycles.
 */
static uint32_t width_cycles(struct l1 *l1, uint32_t width, uint32_t bytes, uint64_t now) {
    if (!(width & (width - 1)))
        return (bytes + width - 1) >> lowest_bit(width);
    uint32_t spare = l1->spare_at == now ? l1->spare_bytes : 0;
    uint32_t cycles = (uint32_t)max_u64((bytes + width - 1 - spare) / width,
                                        divide_up(bytes, bit(highest_bit(width) + 1)));
    l1->spare_bytes = (uint32_t)min_u64(spare + cycles * width - bytes, width - 1);
    l1->spare_at = now + cycles;
    return cycles;
}

struct l1_time l1_occupy(struct l1 *l1, const struct l1_access *access, uint32_t first,
                         uint64_t now) {
    const gpux_arch *arch = l1->arch;
    const struct coalesced *requests = access->requests + first;
    uint32_t count = access->served - first, bytes = 0;
    if (arch->l1_banks)
        bytes = count == access->count ? access->lane_bytes
                                       : access->lane_bytes * count / access->count;
    for (uint32_t i = 0; !arch->l1_banks && i < count; i++)
        bytes +=
            (uint32_t)(cache_sectors(&l1->cache, requests[i].words) * (uint64_t)arch->l1.sector);
    uint64_t cycles = width_cycles(l1, (uint32_t)arch->l1_width, bytes, now);
    if (arch->l1_banks && (count > 1 || arch->l1.line > WORD * arch->l1_banks || !cycles))
        cycles = max_u64(cycles, most_words_in_a_bank(requests, count, (uint32_t)arch->l1_banks));
    uint32_t wavefronts = (uint32_t)cycles;
    if (arch->l1_tag_banks && count > cycles)
        cycles = max_u64(cycles, most_lines_in_a_tag_bank(requests, count,
                                                          lowest_bit((uint64_t)arch->l1.line),
                                                          (uint32_t)arch->l1_tag_banks));
    access->origin.counters->count[COUNT_L1_BUSY] += cycles;
    return (struct l1_time){(uint32_t)cycles, wavefronts};
}
