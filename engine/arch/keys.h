/* The table of architecture keys, and how each kind of value is read. */
#pragma once

#include "arch/arch.h"
#include "arch/choices.h"

enum key_kind {
    KEY_LABEL,
    KEY_COUNT,
    KEY_BYTES,
    KEY_HERTZ,
    KEY_CYCLES,
    KEY_FINE,      /* cycles, kept in FINE_PARTS */
    KEY_TIME,      /* kept in picoseconds */
    KEY_RATE,      /* bytes a second */
    KEY_CHIP_RATE, /* the same, but it follows the clock */
    KEY_LATENCY,   /* load-to-use cycles; the field keeps only what its level adds */
    KEY_FLAG,
    KEY_CHOICE,
    KEY_SIZES,
    KEY_TOTAL
};

struct choice {
    const char *name, *alias;
};

/* Of a key that takes a policy. */
struct policy_key {
    enum policy_slot slot;
    enum policy_role role;
};

struct key {
    const char *name;
    enum key_kind kind;
    bool power_of_two;
    size_t offset;
    const char *initial;
    const char *help;
    int64_t least, most;
    const struct choice *choices; /* the last has no name */
    const struct policy_key *policy;
    enum {
        TOTAL_CORES,
        TOTAL_FLOPS,
        TOTAL_NVLINK,
        TOTAL_ISSUE_SLOTS,
        TOTAL_WARPS,
        TOTAL_THREADS
    } total;
    enum unit unit; /* of the first two */
};

/* Settings apply in this order, so a key comes after those that its meaning depends on. */
extern const struct key keys[];
extern const size_t key_count;

/* NULL, with an error, if there is none. */
const struct key *find_key(const char *name, gpux_error *error);
int64_t key_total(const gpux_arch *arch, const struct key *key);
void key_describe_allowed(const struct key *key, char *text, size_t size);

/* Reads a number of the key's kind, with or without a unit. False unless it is whole. */
bool quantity_read(enum key_kind kind, const gpux_value *value, int64_t clock, int64_t *quantity);

/* What a number without a unit counts. NULL for a kind that takes no units. */
const char *quantity_bare_unit(enum key_kind kind);

/* Adds a list of the units that the kind takes, if it takes any. */
void quantity_append_units(enum key_kind kind, char *text, size_t size);
void quantity_append(enum key_kind kind, int64_t quantity, char *text, size_t size);
