/* Turns each machine instruction into one of the IR. The function that decodes an opcode must take
 * each of its modifiers and arguments: one left over makes the instruction unsupported. Where a
 * string lists several names, spaces separate them. */
#pragma once

#include "base/spelling.h"
#include "passes/ir.h"
#include "sass/line.h"

/* Until registers.c numbers them, an operand's index is one of these. What goes to RZ goes to the
 * sink, and PT is the opposite of a predicate that is never set. */
enum {
    SINK_REGISTER = 0,
    FIRST_VECTOR = 2,
    FIRST_UNIFORM = FIRST_VECTOR + VECTOR_REGISTERS,
    FIRST_RPC = FIRST_UNIFORM + UNIFORM_REGISTERS, /* two words, which ptxas borrows for a moment */
    BARRIER_COUNT_REGISTER = FIRST_RPC + 2,        /* BAR.RED's result, for B2R */
    FIRST_PREDICATE,
    FIRST_UNIFORM_PREDICATE = FIRST_PREDICATE + MACHINE_PREDICATES,
    BARRIER_PREDICATE = FIRST_UNIFORM_PREDICATE + MACHINE_PREDICATES,
    FALSE_PREDICATE,
    MACHINE_VARIABLES
};

enum { STACK_POINTER = FIRST_VECTOR + 1 };

enum { DRIVER_BANK = 0, KERNEL_BANK = 2, USER_BANK = 3, ADDRESS_BANK = 4, CONSTANT_BANKS };

struct sass_decoder {
    struct lowering *l;
    const struct listing *listing;
    const struct cubin_symbol *kernel;
    uint32_t first_argument; /* its offset in constant bank 0 */

    /* The kernel's section, and those of the functions that it can reach. */
    VECTOR(const struct section *) linked;
    uint32_t *starts; /* by section: its first position, plus one */
    uint32_t length;
    bool has_linked_all; /* that a pointer may lead to */

    VECTOR(uint8_t) constant_memory;       /* kept */
    VECTOR(struct relocation) relocations; /* kept */
    struct bank {
        bool is_placed;
        uint32_t start, size;
        const struct section *section; /* once it has been looked for */
    } banks[CONSTANT_BANKS];

    VECTOR(struct line) lines; /* by position */
    struct operand members;    /* of the collectives that follow WARPSYNC.COLLECTIVE */

    const struct section *section;
    const struct line *line;
    uint32_t address;         /* in its section */
    unsigned taken_modifiers; /* a bit each */
    unsigned taken_arguments;

    /* It comes with its guard and source line. Its `steps` are one letter at most. */
    struct ir_instruction out;
};

/* A row of a table that ends with an empty one. The first row to match decodes an instruction. */
struct sass_opcode {
    const char *names;
    const char *modifiers; /* it must have one of these, unless NULL */
    void (*decode)(struct sass_decoder *d);
};

extern const struct sass_opcode sass_integers[], sass_bits[], sass_floats[], sass_comparisons[],
    sass_moves[], sass_memory[], sass_atomics[], sass_control[], sass_collectives[],
    sass_conversions[], sass_halves[], sass_packing[], sass_matrices[], sass_mbarriers[],
    sass_clusters[];

/* modifiers.c */
_Noreturn void refuse_line(const struct sass_decoder *d, const char *reason);

static inline void expect(const struct sass_decoder *d, bool holds) {
    if (!holds)
        refuse_line(d, NULL);
}

static inline bool is_opcode(const struct sass_decoder *d, const char *names) {
    return index_in(names, d->line->opcode) >= 0;
}

/* Takes the first modifier that is among the names, and gives its place there, or else -1. */
int take_which(struct sass_decoder *d, const char *names);

static inline bool take(struct sass_decoder *d, const char *names) {
    return take_which(d, names) >= 0;
}

/* As take_which, but there must be one. */
unsigned take_one_of(struct sass_decoder *d, const char *names);

/* A comparison's place in this list has a bit for each outcome that makes it true. */
#define COMPARISONS "F LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU T"

/* RN, RZ, RM or RP, which is RN if it names none. */
enum rounding take_rounding(struct sass_decoder *d);

static inline void set_lane_op(struct sass_decoder *d, enum op op, unsigned lane_op,
                               const char *unit) {
    d->out.op = (uint8_t)op;
    d->out.lane_op = (uint16_t)lane_op;
    d->out.steps = unit;
}

/* arguments.c. The next one, which is ARGUMENT_NONE past the last. */
const struct argument *peek_argument(const struct sass_decoder *d);
const struct argument *take_argument(struct sass_decoder *d, enum argument_kind kind);

static inline const struct argument *take_any_argument(struct sass_decoder *d) {
    return take_argument(d, peek_argument(d)->kind);
}

static inline bool next_is(const struct sass_decoder *d, enum argument_kind kind) {
    return peek_argument(d)->kind == kind;
}

enum value_type { VALUE_I32, VALUE_I64, VALUE_F32, VALUE_F64 };

/* A register, a number or a constant, with its signs as a modifier. The first ignores a suffix. */
struct operand value_of_argument(struct sass_decoder *d, const struct argument *argument,
                                 enum value_type type);
struct operand take_value(struct sass_decoder *d, enum value_type type);

/* A result and that many sources, all of 32 bits. */
void take_words(struct sass_decoder *d, unsigned count);

/* A register's word at that offset, or two words. RZ is 0 as a source, and the sink as a result. */
struct operand register_part(struct sass_decoder *d, const struct argument *argument, unsigned word,
                             bool wide, bool is_result);
struct operand take_result(struct sass_decoder *d, bool wide);

/* Takes one register, and gives `count` operands from it on. */
void take_registers(struct sass_decoder *d, struct operand *operands, unsigned count, bool wide,
                    bool are_results);

struct operand predicate_of_argument(const struct sass_decoder *d, const struct argument *argument);
struct operand take_predicate(struct sass_decoder *d);
struct operand take_predicate_result(struct sass_decoder *d); /* none for PT */
uint32_t take_number(struct sass_decoder *d, uint32_t most);

static inline struct operand literal_word(const struct sass_decoder *d, uint32_t bits) {
    return new_literal(d->l, bits, false);
}

static inline struct operand truth(bool holds) {
    return (struct operand){FALSE_PREDICATE, OPERAND_PREDICATE, holds ? NEGATED : AS_IS, false};
}

static inline bool is_truth(struct operand operand, bool holds) {
    return operand.kind == OPERAND_PREDICATE && operand.index == FALSE_PREDICATE &&
           (operand.modifier == NEGATED) == holds;
}

static inline bool is_literal(const struct sass_decoder *d, struct operand operand,
                              uint64_t value) {
    uint64_t bits;
    return literal_of(d->l, operand, &bits) && bits == value;
}

/* constants.c. What c[bank][offset] holds. */
struct operand constant_at(struct sass_decoder *d, unsigned bank, int64_t offset, unsigned size,
                           bool is_signed);

/* Gives a bank its place in constant memory, where zeros follow it. */
const struct bank *place_bank(struct sass_decoder *d, unsigned number);
void list_unread_variables(struct sass_decoder *d);

/* The address of a variable or a function: whole, or its lower or upper word. */
struct operand address_constant(struct sass_decoder *d, struct reference reference, unsigned word,
                                bool wide);

/* driver_words.c. What bank 0 holds before the arguments. */
struct operand driver_constant(struct sass_decoder *d, uint32_t offset, unsigned size,
                               bool is_signed);

/* memory.c. Takes an address in the instruction's space, as src 0 and what is added to it. */
void take_address(struct sass_decoder *d);
void take_cache_hints(struct sass_decoder *d);

/* Takes U8 to 128, and gives the registers that it fills. */
unsigned take_width(struct sass_decoder *d);

/* Once all is decoded: which loads and stores of the GPU's scope take effect in L2. */
void order_strong_accesses(struct lowering *l, const struct line *lines);

/* control.c. -1 for a function that the driver does not provide. */
int system_call_named(const char *name);

/* kernel.c */
_Noreturn void refuse_undefined(const struct sass_decoder *d, const struct cubin_symbol *symbol);

/* Adds the symbol's section to the program if need be, and gives a position. */
uint32_t link_code(struct sass_decoder *d, struct reference reference);

/* directives.c. Its parameters, bounds and resources. */
void read_directives(struct sass_decoder *d);

/* flow.c. Cuts the code into blocks, and finds its reconvergence points, polling loops and slow
 * paths. */
void analyse_control_flow(struct sass_decoder *d);
bool is_call(const struct sass_decoder *d, uint32_t position);

/* Flags the blocks that can run once that one has been called, but for calls of pointers. */
const bool *blocks_of_callee(struct lowering *l, uint32_t entry);

/* polls.c. It needs the blocks and the slow paths. */
void find_polls(const struct sass_decoder *d);

/* dataflow.c. Finds the addresses' bases, and the arrays whose contents may depend on time. */
void analyse_data_flow(const struct sass_decoder *d);

/* effects.c. It needs the blocks and the slow paths. */
void note_effects(const struct lowering *l);

/* registers.c. Numbers the registers that are used, and lists each instruction's for timing. */
void bind_registers(struct lowering *l);

/* timing.c. `target` is 90 for sm_90. */
void time_machine_code(struct lowering *l, const struct line *lines, struct instruction *code,
                       unsigned target);
