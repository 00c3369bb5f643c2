/* Numbers with units, as data sheets write them. Exact, and the same in every locale. */
#include "arch/keys.h"
#include "base/spelling.h"
#include "base/trap.h"

#include <inttypes.h>
#include <string.h>

#define GIGA ((uint64_t)1000000000)

struct suffix {
    const char *name;
    uint64_t factor;
};

/* Largest first; the first spelling of a factor is the one that is printed. */
// clang-format off
static const struct suffix capacities[] = {
    {"TiB", 1ULL << 40}, {"TB", 1ULL << 40}, {"GiB", 1 << 30}, {"GB", 1 << 30}, {"MiB", 1 << 20},
    {"MB", 1 << 20}, {"KiB", 1024}, {"KB", 1024}, {"B", 1}, {"kB", 1000}, {NULL, 0}};
static const struct suffix frequencies[] = {
    {"GHz", GIGA}, {"MHz", 1000000}, {"kHz", 1000}, {"Hz", 1}, {NULL, 0}};
static const struct suffix times[] = {
    {"s", PICOSECONDS}, {"ms", GIGA}, {"us", 1000000}, {"\xC2\xB5s", 1000000}, {"ns", 1000},
    {"ps", 1}, {NULL, 0}};
static const struct suffix rates[] = {
    {"PB/s", 1000000 * GIGA}, {"TB/s", 1000 * GIGA}, {"GB/s", GIGA}, {"MB/s", 1000000},
    {"kB/s", 1000}, {"B/s", 1}, {"TiB/s", 1ULL << 40}, {"GiB/s", 1 << 30}, {"MiB/s", 1 << 20},
    {NULL, 0}};
static const struct suffix no_suffixes[] = {{NULL, 0}};

static const struct {
    const struct suffix *suffixes;
    const char *bare_unit;
} units[KEY_TOTAL + 1] = {
    [KEY_BYTES] = {capacities, "bytes"}, [KEY_SIZES] = {capacities, "bytes"},
    [KEY_HERTZ] = {frequencies, "hertz"}, [KEY_TIME] = {times, "seconds"},
    [KEY_RATE] = {rates, "bytes a second"}, [KEY_CHIP_RATE] = {rates, "bytes a second"}};
// clang-format on

static const struct suffix *suffixes_of(enum key_kind kind) {
    return units[kind].suffixes ? units[kind].suffixes : no_suffixes;
}

/* 0 for an unknown suffix. Letter case is free, but for "kB" against "KB", and "b" for bits. */
static uint64_t factor_of(const struct suffix *suffixes, const char *name) {
    for (const struct suffix *suffix = suffixes; suffix->name; suffix++)
        if (strcmp(suffix->name, name) == 0)
            return suffix->factor;
    bool says_bits = name[0] >= 'A' && name[0] <= 'Z' && strchr(name, 'b');
    for (const struct suffix *suffix = suffixes; suffix->name && !says_bits; suffix++)
        if (same_word(suffix->name, name))
            return suffix->factor;
    return 0;
}

struct fraction {
    uint128 numerator, denominator;
};

/* Reads digits with an optional point and exponent; returns the text after them, or NULL. */
static const char *read_decimal(const char *text, struct fraction *number) {
    enum { MOST_DIGITS = 19 };
    int digits = 0, exponent = 0;
    bool after_point = false;
    *number = (struct fraction){0, 1};
    for (; is_digit(*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        if (++digits > MOST_DIGITS)
            return NULL;
        number->numerator = number->numerator * 10 + (unsigned)(*text - '0');
        exponent -= after_point;
    }
    if (*text == 'e' || *text == 'E') {
        int sign = text[1] == '-' ? -1 : 1, power = 0;
        text += text[1] == '-' || text[1] == '+' ? 2 : 1;
        if (!is_digit(*text))
            return NULL;
        for (; is_digit(*text) && power <= MOST_DIGITS; text++)
            power = power * 10 + (*text - '0');
        exponent += sign * power;
    }
    if (!digits || exponent < -MOST_DIGITS || digits + exponent > MOST_DIGITS)
        return NULL;
    for (; exponent > 0; exponent--)
        number->numerator *= 10;
    for (; exponent < 0; exponent++)
        number->denominator *= 10;
    return text;
}

/* What a number without a unit is multiplied by. */
static uint64_t bare_factor(enum key_kind kind) {
    return kind == KEY_TIME ? PICOSECONDS : kind == KEY_FINE ? FINE_PARTS : 1;
}

static bool is_rounded(enum key_kind kind) {
    return bare_factor(kind) > 1 || kind == KEY_RATE || kind == KEY_CHIP_RATE;
}

/* Without spaces. Text pasted from a data sheet has no-break and thin ones, and a Greek mu. */
static void copy_unit(const char *text, char *unit, size_t size) {
    static const char *const replaced[][2] = {{" ", ""},
                                              {"\t", ""},
                                              {"\xC2\xA0", ""},
                                              {"\xE2\x80\x89", ""},
                                              {"\xE2\x80\xAF", ""},
                                              {"\xCE\xBC", "u"},
                                              {NULL, NULL}};
    while (*text) {
        size_t i = 0;
        while (replaced[i][0] && strncmp(text, replaced[i][0], strlen(replaced[i][0])) != 0)
            i++;
        if (replaced[i][0]) {
            text_append(unit, size, "%s", replaced[i][1]);
            text += strlen(replaced[i][0]);
        } else {
            text_append(unit, size, "%c", *text++);
        }
    }
}

static bool read_text(enum key_kind kind, const char *text, int64_t clock, int64_t *quantity) {
    struct fraction number;
    text = read_decimal(text + strspn(text, " \t"), &number);
    char unit[16] = "";
    if (!text)
        return false;
    copy_unit(text, unit, sizeof unit);

    bool in_cycles = kind == KEY_CYCLES || kind == KEY_LATENCY || kind == KEY_FINE;
    bool rounds = is_rounded(kind);
    uint64_t factor = factor_of(suffixes_of(kind), unit);
    if (!unit[0] || (in_cycles && same_word(unit, "cycles"))) {
        factor = bare_factor(kind);
    } else if (kind == KEY_CHIP_RATE && (same_word(unit, "B/cycle") || same_word(unit, "B/clk"))) {
        factor = (uint64_t)clock;
    } else if (in_cycles && factor_of(times, unit)) {
        factor = (uint64_t)clock * bare_factor(kind);
        number.denominator *= PICOSECONDS / factor_of(times, unit);
        rounds = true;
    }
    uint128 product = number.numerator * factor;
    uint128 nearest = (product + number.denominator / 2) / number.denominator;
    *quantity = (int64_t)nearest;
    return factor && nearest <= INT64_MAX && (rounds || product % number.denominator == 0);
}

static bool read_number(enum key_kind kind, double number, int64_t *quantity) {
    bool rounds = is_rounded(kind) || kind == KEY_HERTZ;
    number *= (double)bare_factor(kind);
    if (!(number >= 0 && number < 0x1p62))
        return false;
    *quantity = (int64_t)(rounds ? number + 0.5 : number);
    return rounds || (double)*quantity == number;
}

bool quantity_read(enum key_kind kind, const gpux_value *value, int64_t clock, int64_t *quantity) {
    switch (value->type) {
    case GPUX_TEXT: return read_text(kind, value->text, clock, quantity);
    case GPUX_NUMBER: return read_number(kind, value->number, quantity);
    case GPUX_INTEGER:
        *quantity = value->integer;
        return bare_factor(kind) == 1 || read_number(kind, (double)value->integer, quantity);
    default: return false;
    }
}

const char *quantity_bare_unit(enum key_kind kind) {
    return units[kind].bare_unit;
}

void quantity_append_units(enum key_kind kind, char *text, size_t size) {
    const struct suffix *first = suffixes_of(kind);
    for (const struct suffix *suffix = first; suffix->name; suffix++)
        text_append(text, size, "%s %s", suffix == first ? "; the units are" : "", suffix->name);
    if (kind == KEY_CHIP_RATE)
        text_append(text, size, " B/cycle");
}

void quantity_append(enum key_kind kind, int64_t quantity, char *text, size_t size) {
    const struct suffix *suffix = suffixes_of(kind);
    if (kind == KEY_FINE) /* only its bounds are printed, and they are whole */
        quantity /= FINE_PARTS;
    while (suffix->name && (uint64_t)quantity % suffix->factor != 0)
        suffix++;
    if (suffix->name && quantity)
        text_append(text, size, "%" PRIu64 "%s", (uint64_t)quantity / suffix->factor, suffix->name);
    else
        text_append(text, size, "%" PRId64, quantity);
}
