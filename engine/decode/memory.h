/* What the decoders of accesses, atomics, barriers in memory and clusters share. */
#pragma once

#include "decode/decoder.h"

struct order {
    bool is_ordered; /* other SMs must see it in order, so it takes effect in L2 */
    bool fence_before, fence_after;
};

/* memory.c */
struct order claim_order(struct decoder *d);
void emit_ordered(struct decoder *d, struct order order);

/* Claims the hints to the caches. True if a policy follows the other operands. */
bool claim_hints(struct decoder *d);
void skip_policy(struct decoder *d, bool has_policy);

/* Claims the vector and the type. A b128 is two elements of b64. */
enum type claim_elements(struct decoder *d);

/* atomic.c, mbarrier.c and hints.c */
void decode_atomic(struct decoder *d);
bool decode_mbarrier(struct decoder *d);
bool decode_hint(struct decoder *d);

/* control.c. After one has been read. */
unsigned operands_left(const struct decoder *d);

/* specials.c */
struct operand read_special(struct decoder *d, enum special special, unsigned bits);
