#include "policy/builtin.h"

const gpux_policy none_policy = {.name = "none"};

#define POLICY_ROW(name, alias) &name##_policy,
#define ROLE_ROW(role, name) (const gpux_policy *const[]){role##_POLICIES(POLICY_ROW) NULL},
const gpux_policy *const *const builtin_policies[ROLE_COUNT] = {POLICY_ROLES(ROLE_ROW)};

bool is_plain(const gpux_policy *policy) {
    static const gpux_policy *const plain[] = {&none_policy,
                                               &greedy_policy,
                                               &round_robin_policy,
                                               &oldest_first_policy,
                                               &greedy_youngest_policy,
                                               &yielding_policy,
                                               &emptiest_policy,
                                               &lru_policy,
                                               &fifo_policy,
                                               &random_policy,
                                               &rrip_policy,
                                               &spread_policy,
                                               &packed_policy};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (policy == plain[i])
            return true;
    return false;
}
