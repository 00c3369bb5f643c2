/* Everything behind a GPU's L1s: the crossbar, and then a list of components that ends in DRAM.
 *
 * A cache level's whole round trip is the latency of the port that takes its replies. No sender can
 * tell that from an even split, and it lets the SMs run a full round trip ahead of the memory. */
#pragma once

#include "memory/component.h"
#include "memory/crossbar.h"
#include "memory/fabric.h"
#include "policy/instance.h"

struct memory {
    struct crossbar crossbar;
    struct component *first;
    struct cache_level *l2;

    /* What the components share. */
    struct pool requests, mshrs;
    struct wheel *events;
    struct policy_set *policy_set;
    struct fabric *fabric;
    uint32_t gpu; /* its number in the system */

    /* Since it was new or flushed. Kernels' code is taken to be in L2 from then on. */
    bool has_been_used;
};

extern const struct component_type l2_component, l3_component, dram_component;

/* The crossbar's other ways out: to other SMs' shared memory, and to other GPUs and the host. */
extern const struct component_type cluster_network_component, peer_component;

void memory_init(struct memory *memory, struct policy_set *policy_set, struct fabric *fabric,
                 struct arena *arena);

/* Whether any key puts a stage in the path. */
bool memory_has_stages(const gpux_arch *arch);

/* Takes a request from beyond the chip to its home in L2. */
void memory_enter(struct memory *memory, struct request *request, uint64_t now);

/* Functional warming: leaves the tags of L2 and L3 as an access from the domain would, at once.
 * Only for a path without stages. */
void memory_warm(const struct memory *memory, uint32_t domain, uint64_t address, uint64_t words,
                 bool is_write);

/* What DRAM's banks take of the host's memory. */
uint64_t dram_bank_bytes(const gpux_arch *arch);
