/* Each line that a load reads has L1 fetch the line after it. */
#include "policy/builtin.h"

static void start(gpux_site *site) {
    *(uint64_t *)site->state = (uint64_t)setting_of(site, "l1.line");
}

static void hear(gpux_site *site, const gpux_notice *notice) {
    gpux_site_prefetch(site, notice->address + *(const uint64_t *)site->state);
}

const gpux_policy next_line_policy = {.name = "next_line",
                                      .state_size = sizeof(uint64_t),
                                      .start = start,
                                      .notices = GPUX_ON_L1_HIT | GPUX_ON_L1_MISS,
                                      .hear = hear};
