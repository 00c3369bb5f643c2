/* One instruction's text, in its parts. Nothing here knows what an opcode means. */
#pragma once

#include "sass/listing.h"

enum { MAX_MODIFIERS = 12, MAX_ARGUMENTS = 12 };

/* Registers are numbered within their kind. RZ, URZ, PT and UPT are all NO_REGISTER. */
enum { VECTOR_REGISTERS = 255, UNIFORM_REGISTERS = 63, NO_REGISTER = 255 };

enum argument_kind {
    ARGUMENT_NONE,
    ARGUMENT_REGISTER,
    ARGUMENT_PREDICATE,
    ARGUMENT_INTEGER,
    ARGUMENT_FLOAT,
    ARGUMENT_CONSTANT, /* c[bank][number + uniform + value] */
    ARGUMENT_ADDRESS,  /* [number + uniform + value] */
    ARGUMENT_SYMBOL,   /* an expression, as in `(.L_x_1) or 32@lo(table) */
    ARGUMENT_NAME      /* anything else, such as SR_TID.X, B0 or PR */
};

struct argument {
    enum argument_kind kind;
    uint8_t number, uniform, bank;
    bool is_uniform; /* a register or a predicate */
    bool is_negated, is_absolute, is_inverted;
    bool is_reused;     /* it stays in the operand reuse cache */
    const char *suffix; /* such as "H0_H0" or "X4", without .reuse; "" if there is none */
    const char *text;   /* without its signs */
    int64_t value;
    double real; /* a NaN's payload is only in the encoding */
};

/* What the compiler tells the scheduler, from bits 105 to 121 of the encoding. nvdisasm prints
 * the reuse flags that follow them. */
enum { NO_BARRIER = 7 };
struct control_codes {
    uint8_t stall;                       /* cycles until the warp's next instruction may issue */
    bool yields;                         /* another warp should issue next */
    uint8_t write_barrier, read_barrier; /* dependence barriers that it holds, or NO_BARRIER */
    uint8_t wait_mask;                   /* those that it waits for */
};

struct line {
    const struct listed_instruction *listed;
    const char *mnemonic, *opcode; /* with and without its modifiers */
    const char *modifiers[MAX_MODIFIERS];
    unsigned modifier_count, argument_count;
    struct argument guard, arguments[MAX_ARGUMENTS]; /* those past the count are ARGUMENT_NONE */
    const char *note; /* such as "BRANCH_TARGETS .L_x_1,.L_x_2"; "" if there is none */
    struct control_codes control;
};

/* False if the text has no such parts. They lie in the arena. */
bool parse_line(const struct listed_instruction *listed, struct arena *arena, struct line *line);

/* Whether it has one of these modifiers, which spaces separate. */
bool line_has(const struct line *line, const char *names);

/* Whether it is one of these opcodes, with one of the modifiers unless they are NULL. */
bool line_matches(const struct line *line, const char *opcodes, const char *modifiers);
