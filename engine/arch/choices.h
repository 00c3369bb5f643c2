/* The names that keys choose code by, as ROW(name, alias). The key table takes its values from
 * these lists, and the folder that has the code builds its table of implementations from them. */
#pragma once

// clang-format off

/* To add a policy, define NAME_policy in a file of engine/policy, and add a row to its role. */
#define SCHEDULER_POLICIES(ROW) \
    ROW(greedy, "gto") \
    ROW(round_robin, "lrr") \
    ROW(oldest_first, NULL) \
    ROW(greedy_youngest, NULL) \
    ROW(yielding, NULL) \
    ROW(two_level, NULL) \
    ROW(warp_limiting, "swl")
#define PLACEMENT_POLICIES(ROW) \
    ROW(emptiest, NULL) \
    ROW(in_turn, NULL) \
    ROW(hashed, NULL)
#define OBSERVER_POLICIES(ROW) \
    ROW(none, NULL)
#define BYPASS_POLICIES(ROW) \
    ROW(none, NULL)
#define PREFETCHER_POLICIES(ROW) \
    ROW(none, NULL) \
    ROW(next_line, NULL)
#define REPLACEMENT_POLICIES(ROW) \
    ROW(lru, NULL) \
    ROW(fifo, NULL) \
    ROW(random, NULL) \
    ROW(rrip, "srrip")
#define DISPATCHER_POLICIES(ROW) \
    ROW(spread, NULL) \
    ROW(packed, NULL)
#define INSTRUCTION_POLICIES(ROW) \
    ROW(none, NULL)

/* To add a DRAM scheduler, define pick_NAME in engine/memory/dram_scheduler.c, and add a row. */
#define DRAM_SCHEDULERS(ROW) \
    ROW(fr_fcfs, NULL) \
    ROW(fcfs, NULL)

/* To add a stage of the memory path, see engine/memory/component.h. */
#define MEMORY_STAGES(ROW) \
    ROW(none, NULL) \
    ROW(perfect, NULL) \
    ROW(next_line, NULL)

/* The kinds of policy. Each has a list above, and a name for gpux_key_policy. */
#define POLICY_ROLES(ROLE) \
    ROLE(SCHEDULER, "scheduler") \
    ROLE(PLACEMENT, "placement") \
    ROLE(OBSERVER, "observer") \
    ROLE(BYPASS, "bypass") \
    ROLE(PREFETCHER, "prefetcher") \
    ROLE(REPLACEMENT, "replacement") \
    ROLE(DISPATCHER, "dispatcher") \
    ROLE(INSTRUCTION, "instruction")
// clang-format on

#define ROLE_ENUMERATOR(role, name) AS_##role,
enum policy_role { POLICY_ROLES(ROLE_ENUMERATOR) ROLE_COUNT };

/* The places for a policy. Each has a key. */
enum policy_slot {
    SLOT_SCHEDULER,
    SLOT_PLACEMENT,
    SLOT_OBSERVER,
    SLOT_BYPASS,
    SLOT_PREFETCHER,
    SLOT_L1,
    SLOT_L2,
    SLOT_L3,
    SLOT_DISPATCHER,
    SLOT_INSTRUCTION,
    SLOT_COUNT
};
