/* What the decoders of mma and wmma share. */
#pragma once

#include "decode/decoder.h"
#include "passes/matrices.h"

/* Claims ".sync", ".aligned" and a shape such as ".m16n8k16". */
struct shape claim_shape(struct decoder *d);

/* The first type that is left in the opcode. */
enum element claim_element_type(struct decoder *d);
struct multiplication claim_types(struct decoder *d);

/* A braced list of `count` registers, of 32 bits unless the opcode is on f64. */
void read_fragment(struct decoder *d, struct operand *registers, unsigned count, bool are_results);

/* Makes d->out a load or a store, and reads its fragment and its address. */
void read_transfer(struct decoder *d, bool is_load, struct operand *registers, unsigned count);
struct operand read_stride(struct decoder *d, unsigned implied);
struct operand lane_number(struct decoder *d);

/* The rest of an mma whose shape has been claimed. The factors of a wmma have no layout. */
void decode_product(struct decoder *d, struct shape shape);

void decode_wmma(struct decoder *d);

/* small_wmma.c. The loads and stores of shapes whose sum is 8 by 8. */
enum role { ROLE_A, ROLE_B, ROLE_SUM };
void transfer_small(struct decoder *d, struct shape shape, enum role role, bool is_load);

bool claim_row_major(struct decoder *d);
