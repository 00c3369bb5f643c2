/* Makes nvdisasm's listing of hand-written SASS, for a trial's `sass`.
 *
 * A semicolon ends each instruction, and a label such as `.L_a:` may come before one. So may its
 * control codes, as in `{s4 y w0 r1 m5 u1}`: the stall count, yield, the write and read barriers,
 * the mask of barriers to wait for, and the reuse flags. By default it stalls for 1 and has no
 * more. `i7fc00001` there gives the immediate's bits, which a NaN needs. An EXIT follows the last
 * one. */
#pragma once

#include "harness.h"

/* The test's array is the one argument, and `tile` has 16 KiB. On sm_90 that begins at 0x400. */
const char *listing_of(const struct trial *trial);

/* A trial's `module` may begin with more of the kernel's attributes. Each has its data after this.
 */
#define ATTRIBUTE_HEAD(name, bytes) \
    "//----- nvinfo : EIATTR_" name "\n.byte 4, 0\n.short " #bytes "\n"

/* Marks the instructions at two addresses as spill code. */
#define SPILLS_AT(first, second) \
    ATTRIBUTE_HEAD("ANNOTATIONS", 16) ".word 1, " #first ", 1, " #second "\n"

/* For sm_80, the default. Puts the thread's index in R0, and the address of its own `bytes` of the
 * array in R2 and R3. It uses 3 instructions. */
#define OWN_BYTES(bytes) \
    "S2R R0, SR_TID.X; MOV R2, " #bytes "; IMAD.WIDE.U32 R2, R0, R2, c[0x0][0x160];"

/* The same for sm_90. */
#define OWN_BYTES_90(bytes) \
    "S2R R0, SR_TID.X; LDC.64 R2, c[0x0][0x210]; IMAD.WIDE.U32 R2, R0, " #bytes ", R2;"

/* At that address. */
#define STORE_R4 "STG.E [R2.64], R4;"

/* Runs one thread with R4 to R11 set to the words, and gives R12 to R15 afterwards. */
#define COMPUTED(lines, ...) computed(lines, (const uint32_t[8]){__VA_ARGS__})
const uint32_t *computed(const char *lines, const uint32_t *words);
