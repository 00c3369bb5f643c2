/* A libFuzzer target: each line of its input sets an architecture key from text, as KEY=VALUE, or
 * as #NUMBER=VALUE for the key with that index. docs/testing.md says how to run it. */
#include "gpux.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SETTINGS = 16 };

static const char *key_named(const char *name) {
    gpux_key key;
    return *name == '#' && gpux_key_at(strtoul(name + 1, NULL, 10), &key) ? key.name : name;
}

/* A Lua script gives numbers too, and "=" or "~" before a value asks for one. */
static gpux_value value_of(const char *text) {
    if (*text == '=')
        return (gpux_value){GPUX_INTEGER, .integer = strtoll(text + 1, NULL, 0)};
    if (*text == '~')
        return (gpux_value){GPUX_NUMBER, .number = strtod(text + 1, NULL)};
    return (gpux_value){GPUX_TEXT, .text = text};
}

static size_t read_settings(char *text, gpux_setting *settings) {
    size_t count = 0;
    for (char *line = strtok(text, "\n"); line && count < MOST_SETTINGS;
         line = strtok(NULL, "\n")) {
        char *equals = strchr(line, '=');
        if (equals)
            *equals = '\0';
        settings[count++] = (gpux_setting){key_named(line), value_of(equals ? equals + 1 : "")};
    }
    return count;
}

static void check_reading(const gpux_arch *arch, const char *name) {
    gpux_value value;
    gpux_error error;
    if (gpux_arch_get(arch, name, &value, &error) || value.integer < 0 || !(value.number >= 0))
        abort();
}

/* What follows from the keys must make sense too. */
static void examine(const gpux_arch *arch, const gpux_setting *settings, size_t count) {
    static const char *const derived[] = {
        "totals.threads",          "totals.issue_slots", "totals.tensor_flops", "totals.fp32_flops",
        "totals.nvlink_bandwidth", "dram.latency",       "l2.bandwidth",        "l3.latency"};
    for (size_t i = 0; i < count; i++)
        check_reading(arch, settings[i].key);
    for (size_t i = 0; i < sizeof derived / sizeof *derived; i++)
        check_reading(arch, derived[i]);
    char warning[256];
    for (size_t i = 0; gpux_arch_warning(arch, i, warning, sizeof warning); i++)
        continue;
    gpux_block_needs needs = {.threads = 96, .registers = 40, .shared = 1000};
    gpux_occupancy occupancy = gpux_arch_occupancy(arch, &needs);
    if (occupancy.warps_per_sm > occupancy.warp_slots)
        abort();
}

/* Gives NULL for a refusal, which must say why. */
static gpux_arch *change(const gpux_arch *base, const gpux_setting *settings, size_t count) {
    gpux_arch *arch;
    gpux_error error;
    gpux_status status = gpux_arch_new(base, settings, count, &arch, &error);
    if (status && (status != GPUX_INVALID || !error.message[0] || arch))
        abort();
    if (arch)
        examine(arch, settings, count);
    return arch;
}

/* All at once, and then one after another, as a chain of `with` would. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const gpux_arch *defaults;
    gpux_setting settings[MOST_SETTINGS];
    char *text = calloc(size + 1, 1);
    if (!text || (!defaults && !(defaults = change(NULL, NULL, 0))))
        abort();
    size_t count = read_settings(memcpy(text, data, size), settings);
    gpux_arch_free(change(defaults, settings, count));
    gpux_arch *latest = NULL;
    for (size_t i = 0; count > 1 && i < count; i++) {
        gpux_arch *next = change(latest ? latest : defaults, &settings[i], 1);
        if (next) {
            gpux_arch_free(latest);
            latest = next;
        }
    }
    gpux_arch_free(latest);
    free(text);
    return 0;
}
