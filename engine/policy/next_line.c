/* Each line that a load reads has L1 fetch the line after it. */
#include "policy/builtin.h"

static void hear(gpux_site *site, const gpux_notice *notice) {
    gpux_site_prefetch(site, notice->address + (uint64_t)site->arch->l1.line);
}

const gpux_policy next_line_policy = {.name = "next_line",

                                      .notices = GPUX_ON_L1_HIT | GPUX_ON_L1_MISS,
                                      .hear = hear};
