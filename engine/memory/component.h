/* A component of the memory path behind the crossbar: a cache level, DRAM, or a stage in front of
 * one of them. It owns its state, and reaches its neighbours only through their ports.
 *
 * To add a stage, define NAME_stage in a file of this folder, as stage_next_line.c does, and add a
 * row to MEMORY_STAGES in arch/choices.h. `l2.stage`, `l3.stage` and `dram.stage` then take NAME.
 * Its parameters are constants of its file, or keys that it reads from the arch.
 */
#pragma once

#include "arch/choices.h"
#include "base/arena.h"
#include "memory/port.h"

/* A component's state begins with this. A GPU has one of each, which lasts until a flush. */
struct component {
    struct port requests, replies;
    struct component *below;
    struct memory *memory;
};

struct component_type {
    size_t size; /* of its state, which starts zeroed */
    void (*init)(void *self, const gpux_arch *arch, struct arena *arena); /* may be NULL */

    /* Must forward or answer the request, now or in a later call. It may not use it after that. */
    void (*take_request)(void *self, struct request *request, uint64_t now);

    /* Takes the reply to a component_request, and must release it. NULL if it makes none. */
    void (*take_reply)(void *self, struct request *reply, uint64_t now);
};

#define DECLARE_STAGE(name, alias) extern const struct component_type name##_stage;
MEMORY_STAGES(DECLARE_STAGE)

/* Passes a request on after `delay` cycles. Its reply goes straight back to its requester. */
void component_forward(struct component *component, struct request *request, uint64_t now,
                       uint64_t delay);

/* Performs the request if it is an atomic, and replies after `delay` cycles. The requester's port
 * then adds the latency of the cache that the stage is in front of; DRAM's latency is its own. */
void component_answer(struct component *component, struct request *request, uint64_t now,
                      uint64_t delay);

/* A request of the component's own, to be forwarded. Its launch lasts until it is released. */
struct request *component_request(struct component *component, enum request_kind kind,
                                  uint64_t address, uint64_t words, const struct request *cause);

/* A way to see a request's reply. Forward this copy instead of `parent`, which stays with it. The
 * copy comes back to take_reply with its address, words and kind unchanged. */
struct request *component_relay(struct component *component, struct request *parent);

/* Frees a request of its own. That of a component_relay passes its reply on to the parent's
 * requester after `delay` cycles. */
void component_release(struct component *component, struct request *own, uint64_t now,
                       uint64_t delay);

/* Adds to `counters.NAME` in the result of the request's launch. */
void component_count(const struct component *component, const struct request *request,
                     const char *name, int64_t amount);
