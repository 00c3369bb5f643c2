#include "random_arch.h"

#include "arch/keys.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_KEYS = 384 };

struct random_arch {
    uint64_t seed;
    char settings[MOST_KEYS][96]; /* "key=value" by the key's index, or "" */
};

/* What is not drawn: small enough for a small kernel to fill every cache and queue. */
static const char *const small[] = {"sms=2",
                                    "l1.size=4096",
                                    "l1.unified=false",
                                    "l2.size=32768",
                                    "l2.slices=4",
                                    "l2.ways=4",
                                    "l3.slices=2",
                                    "l3.ways=4",
                                    "dram.channels=2",
                                    "dram.banks=4",
                                    "dispatch.warp_interval=2"};

/* What to draw around, where the default turns a mechanism off. */
static const char *const typical[] = {"sm.constant.l2.size=1024",
                                      "sm.reconvergence_latency=16",
                                      "sm.indirect_latency=16",
                                      "sm.barrier_interval=2",
                                      "sm.fence_latency=400",
                                      "sm.system_fence_latency=400",
                                      "sm.units.tensor.dispatch=4",
                                      "sm.units.ldst.operand_width=64",
                                      "l1.reserved=1024",
                                      "l1.miss_queue=16",
                                      "crossbar.request_width=64",
                                      "crossbar.header=32",
                                      "crossbar.write_merging=4",
                                      "gpc.sms=1",
                                      "gpc.width=64",
                                      "gpc.request_width=64",
                                      "gpc.multicast=2",
                                      "l2.clock=1GHz",
                                      "l2.request_share=100",
                                      "l2.access_size=64",
                                      "l2.fetch_size=128",
                                      "l2.interleave=512",
                                      "l2.latency_spread=64",
                                      "dram.activate_interval=4ns",
                                      "dram.write_recovery=16ns",
                                      "dispatch.gpc_run=1",
                                      "dispatch.warp_setup=2"};

static uint64_t below(struct random_arch *arch, uint64_t limit) {
    return (next_random(&arch->seed) >> 4) % limit;
}

/* As likely to have few digits as many. */
static uint64_t between(struct random_arch *arch, uint64_t least, uint64_t most) {
    unsigned fewest = highest_bit(least | 1);
    unsigned digits = fewest + (unsigned)below(arch, highest_bit(most | 1) - fewest + 1);
    return min_u64(max_u64(bit(digits) + below(arch, bit(digits)), least), most);
}

static const char *setting_in(const char *const *settings, size_t count, const struct key *key) {
    size_t length = strlen(key->name);
    for (size_t i = 0; i < count; i++)
        if (strncmp(settings[i], key->name, length) == 0 && settings[i][length] == '=')
            return settings[i];
    return "";
}

static const char *small_setting(const struct key *key) {
    return setting_in(small, COUNT_OF(small), key);
}

static uint64_t usual_quantity(const struct key *key) {
    const char *setting = strchr(small_setting(key), '=');
    if (!setting)
        setting = strchr(setting_in(typical, COUNT_OF(typical), key), '=');
    gpux_value value = {.type = GPUX_TEXT, .text = setting ? setting + 1 : key->initial};
    int64_t quantity = 0;
    quantity_read(key->kind, &value, 1380000000, &quantity);
    return (uint64_t)quantity;
}

/* Far-off values are rare, as most of them make a run slow. */
static uint64_t draw_quantity(struct random_arch *arch, const struct key *key) {
    uint64_t least = (uint64_t)key->least, most = (uint64_t)key->most, usual = usual_quantity(key);
    uint64_t way = below(arch, 64), quantity;
    bool is_slow_at_least = key->kind == KEY_RATE || key->kind == KEY_CHIP_RATE;
    if (way == 0)
        quantity = most;
    else if (way == 1)
        quantity = between(arch, least, most);
    else if (way < (is_slow_at_least ? 3 : 16))
        quantity = min_u64(least + below(arch, 4), most);
    else if (!usual)
        quantity = between(arch, least, min_u64(most, 1 << 20));
    else
        quantity = between(arch, max_u64(least, usual / (is_slow_at_least ? 256 : 16)),
                           min_u64(most, 4 * usual));
    return key->power_of_two && quantity ? bit(highest_bit(quantity)) : quantity;
}

static const char *draw_value(struct random_arch *arch, const struct key *key) {
    size_t choices = 1;
    switch (key->kind) {
    case KEY_FLAG: return below(arch, 2) ? "true" : "false";
    case KEY_CHOICE:
        if (strstr(key->name, ".stage") && below(arch, 4)) /* fewer laws hold across a stage */
            return "none";
        while (key->choices[choices].name)
            choices++;
        return key->choices[below(arch, choices)].name;
    case KEY_SIZES: return text("0,%" PRIu64, between(arch, 1, 1 << 18));
    case KEY_TIME: return text("%" PRIu64 "ps", draw_quantity(arch, key));
    case KEY_FINE: return text("%.3f", (double)draw_quantity(arch, key) / FINE_PARTS);
    default: return text("%" PRIu64, draw_quantity(arch, key));
    }
}

static const char *arch_text(const struct random_arch *arch) {
    static char all[sizeof arch->settings];
    char *end = all;
    for (size_t k = 0; k < key_count; k++) {
        const char *setting = *arch->settings[k] ? arch->settings[k] : small_setting(&keys[k]);
        if (*setting)
            end += sprintf(end, "%s ", setting);
    }
    return all;
}

/* If it can, one that the refusal names. */
static void take_one_back(struct random_arch *arch, const char *refusal) {
    size_t named[MOST_KEYS], any[MOST_KEYS], named_count = 0, count = 0;
    for (size_t k = 0; k < key_count; k++) {
        if (*arch->settings[k])
            any[count++] = k;
        if (*arch->settings[k] && strstr(refusal, keys[k].name))
            named[named_count++] = k;
    }
    if (!count)
        fail_msg("even the small chip is refused: %s", refusal);
    else
        *arch->settings[named_count ? named[below(arch, named_count)] : any[below(arch, count)]] =
            0;
}

static void make_valid(struct random_arch *arch) {
    gpux_arch *valid;
    gpux_error error;
    while (arch_from_text(NULL, arch_text(arch), &valid, &error)) {
        if (strstr(error.message, ", expected") && !strstr(error.message, "expected more than") &&
            !strstr(error.message, "expected 0 or at least"))
            fail_msg("a value within its key's range is refused: %s", error.message);
        take_one_back(arch, error.message);
    }
    gpux_arch_free(valid);
}

const struct outcome *attempt_on_random_arch(struct trial *trial, uint64_t seed) {
    static struct random_arch arch;
    assert_true(key_count <= MOST_KEYS);
    arch = (struct random_arch){.seed = seed};
    uint64_t in_eight = 1 + below(&arch, 6);
    for (size_t k = 0; k < key_count; k++)
        if (keys[k].kind != KEY_LABEL && keys[k].kind != KEY_TOTAL && below(&arch, 8) < in_eight)
            (void)snprintf(arch.settings[k], sizeof arch.settings[k], "%s=%s", keys[k].name,
                           draw_value(&arch, &keys[k]));
    for (;;) {
        make_valid(&arch);
        trial->arch = arch_text(&arch);
        const struct outcome *o = attempt_trial(*trial);
        if (o->error.status != GPUX_INFEASIBLE && o->error.status != GPUX_NO_MEMORY)
            return o;
        take_one_back(&arch, o->error.message);
    }
}
