/* The dispatcher's side of a thread block cluster: where its blocks may go, and its barrier. */
#pragma once

#include "exec/cluster.h"
#include "gpu/dispatcher.h"

/* A cluster lies within one group of neighbouring SMs. Group g is [first(g), first(g + 1)). */
static inline uint32_t group_count(const gpux_arch *arch) {
    return (uint32_t)max_u64((uint64_t)(arch->sms / arch->cluster.sms), 1);
}

static inline uint32_t group_first_sm(const gpux_arch *arch, uint32_t group) {
    return (uint32_t)divide_up(group * (uint64_t)arch->sms, group_count(arch));
}

static inline uint32_t group_of_sm(const gpux_arch *arch, uint32_t sm) {
    return (uint32_t)((uint64_t)sm * group_count(arch) / (uint64_t)arch->sms);
}

struct placed_cluster {
    struct event spare; /* its time is when its last release has been delivered */
    struct cluster state;
    struct block_order signals[]; /* by rank: an arrival, and then its release */
};

struct placed_cluster *placed_cluster_new(struct pending_blocks *pending, uint64_t now);

/* Call with each block's order, as it is sent and when it has come back. */
void placed_cluster_add(struct placed_cluster *cluster, struct block_order *order, uint32_t rank);
void placed_cluster_remove(const struct block_order *order, uint64_t now);
