/* Turns PTX statements into IR. The function that decodes an opcode must claim, that is consume,
 * each of its suffixes before it reads an operand: one left over makes the instruction unsupported.
 * Where a string lists several names or suffixes, spaces separate them and any one matches. */
#pragma once

#include "base/spelling.h"
#include "passes/ir.h"
#include "ptx/module.h"

enum { MAX_SUFFIXES = 12 };

struct decoder {
    struct lowering *l;
    const struct ptx_module *module;
    const struct function *kernel;
    struct reader in;
    uint32_t scope;
    struct map registers, addresses, kept_names;
    VECTOR(uint8_t) constant_memory; /* kept */
    struct operand carry;            /* the flag of add.cc and the like, created at its first use */

    struct routine **routine_of;    /* by function */
    bool *is_taken;                 /* by function, whether the module takes its address */
    VECTOR(struct operand) passing; /* the registers that carry arguments and results */
    struct operand link;            /* the return address register */

    struct routine *routine;
    uint32_t prologue; /* its first instruction */
    struct operand frame, return_address;

    uint32_t statement;
    const struct token *opcode;
    const char *name;
    const char *suffixes[MAX_SUFFIXES]; /* NULL once claimed */
    unsigned operands_read;

    /* The statement's last instruction, which is emitted if its decoder leaves it with an op. It
     * comes with its guard and source line. */
    struct ir_instruction out;
};

/* A row of a table that ends with an empty one. The first row to match decodes a statement. */
struct opcode {
    const char *names;
    const char *suffixes; /* it must have one of these, unless NULL */
    void (*decode)(struct decoder *d);
};

extern const struct opcode calls_opcodes[], cluster_opcodes[], control_opcodes[], half_opcodes[],
    hints_opcodes[], matrix_opcodes[], mbarrier_opcodes[], memory_opcodes[], moves_opcodes[],
    packed_opcodes[], parameters_opcodes[], predicates_opcodes[], small_formats_opcodes[];
void decode_arithmetic(struct decoder *d); /* whatever no row matches */
void decode_atomic(struct decoder *d);
void decode_carry(struct decoder *d);
void decode_custom(struct decoder *d);
void decode_cvt(struct decoder *d);

static inline const struct function *function_of(const struct routine *routine) {
    return routine->origin;
}

/* statements.c */
void decode_routine(struct decoder *d, struct routine *routine);
_Noreturn void unsupported(const struct decoder *d, const char *what);

static inline void refuse_if(const struct decoder *d, bool is_unsupported) {
    if (is_unsupported)
        unsupported(d, NULL);
}

bool is_named(const struct decoder *d, const char *names);
bool has(const struct decoder *d, const char *suffixes);

/* These claim the opcode's first suffix that is in the list. Where there is none, claim_any gives
 * -1 in place of its index, and require refuses the instruction. */
bool claim(struct decoder *d, const char *suffixes);
int claim_any(struct decoder *d, const char *suffixes);
unsigned require(struct decoder *d, const char *suffixes);
enum type claim_type(struct decoder *d);
void require_all_claimed(const struct decoder *d);

/* In the order of enum rounding, enum logic, and enum atomic from ATOMIC_ADD on. */
#define ROUNDINGS "rn rz rm rp"
#define INTEGER_ROUNDINGS "rni rzi rmi rpi"
#define LOGICS "and or xor"
#define REDUCTIONS "add min max and or xor inc dec"

/* These set the mode of d->out, and give whether the opcode names one. */
bool claim_rounding(struct decoder *d);
bool claim_logic(struct decoder *d);

/* The two come together or not at all. */
static inline bool claim_xorsign_abs(struct decoder *d) {
    return has(d, "abs") && claim(d, "xorsign") && claim(d, "abs");
}

/* Adds d->out to the code now, and clears its op. */
void emit(struct decoder *d);

/* Adds one of the several instructions that a statement becomes, with the statement's guard. */
void emit_part(struct decoder *d, struct ir_instruction part);

/* Adds a lane op whose result is a new variable of that many bits, and gives the variable. */
#define COMPUTE(d, bits, id, steps, ...) emit_into_new(d, bits, LANES(id, steps, {0}, __VA_ARGS__))
struct operand emit_into_new(struct decoder *d, unsigned bits, struct ir_instruction part);

static inline void set_op(struct decoder *d, enum op op, unsigned lane_op, const char *steps) {
    d->out.op = (uint8_t)op;
    d->out.lane_op = (uint16_t)lane_op;
    d->out.steps = steps;
}

static inline struct operand immediate(struct decoder *d, uint64_t value) {
    return new_literal(d->l, value, false);
}

/* Makes d->out a lane op whose last source is a constant that describes it. */
static inline void set_op_with_form(struct decoder *d, enum lane_op op, const char *steps,
                                    uint32_t form) {
    set_op(d, OP_LANES, op, steps);
    d->out.src[3] = immediate(d, form);
}

/* operands.c. The read_ functions take the next operand of the statement; the others take what
 * is under the cursor. With `may_be_wider`, the register may have more bits than the type. */
void next_operand(struct decoder *d);
unsigned operands_left(const struct decoder *d); /* after one has been read */
const struct symbol *symbol_at(const struct decoder *d, const struct token *token);
struct operand destination(struct decoder *d, unsigned bits, bool may_be_wider);
struct operand source(struct decoder *d, enum type type, bool may_be_wider);
struct operand read_destination(struct decoder *d, unsigned bits);
struct operand read_source(struct decoder *d, enum type type);
struct operand read_predicate(struct decoder *d);
struct operand predicate(struct decoder *d);

/* Fills in a result of d->out, of that many bits, and its first `count` sources. */
void read_operands(struct decoder *d, unsigned bits, enum type type, unsigned count);

/* ("|" predicate)?, after a first result. */
struct operand second_result(struct decoder *d);

/* A source, with an 8- or 16-bit value extended to 32 bits. */
struct operand read_extended(struct decoder *d, enum type type);
enum modifier extension_of(enum type type);

/* Fills in src 0 and the offset. For a parameter that is not in memory it returns the symbol
 * instead. */
const struct symbol *read_address(struct decoder *d);

/* The name under the cursor, whose symbol may be NULL, is not what was expected. */
_Noreturn void refuse_operand(struct decoder *d, const struct symbol *symbol, const char *expected);

/* The constant expression under the cursor, as bits of the type. */
bool sees_literal(const struct decoder *d);
uint64_t literal_as(struct decoder *d, enum type type);

/* specials.c. The first reads the one that is named under the cursor. */
struct operand special_register(struct decoder *d, unsigned bits);
struct operand read_special(struct decoder *d, enum special special, unsigned bits);

/* variables.c. A variable is given its address at its first use. */
struct operand address_of(struct decoder *d, const struct symbol *symbol, int64_t displacement,
                          bool wide);
uint64_t place_variable(struct decoder *d, const struct symbol *symbol);
bool is_placed(const struct decoder *d, const struct symbol *symbol);

/* Bounds-checks d->out against one shared array. */
void confine_to_array(struct decoder *d, const char *name);
void lay_out_shared(struct decoder *d);

/* features.c. Fails if the statement belongs to a feature that is left out, and names that. */
void refuse_features(const struct decoder *d);
#define TMA "the tensor memory accelerator, TMA, is not simulated"

/* mbarrier.c */
void decode_bulk_copy(struct decoder *d);

/* call_graph.c. A list has the first token of each operand. */
struct operand_list {
    const struct token **items;
    uint32_t count, capacity;
    const struct symbol **values; /* each one's register or argument; NULL for any other */
};

struct call {
    struct operand_list results, arguments;
    const struct token *target;
    const struct function *callee; /* NULL if it goes through a pointer */
};

bool has_opcode(const struct statement *statement, const char *stem);
struct call read_call(struct decoder *d);
bool call_matches(const struct call *call, const struct function *callee);

/* Steps through the defined functions that a call can reach, from NULL to NULL. */
const struct function *next_callee(struct decoder *d, const struct call *call,
                                   const struct function *previous);
struct routine *routine_for(struct decoder *d, const struct function *function);
void find_routines(struct decoder *d);

/* calls.c */
void begin_routine(struct decoder *d);
void end_routine(struct decoder *d);
void start_stack(struct lowering *l);
struct operand frame_of(struct decoder *d);

static inline bool is_in_kernel(const struct decoder *d) {
    return function_of(d->routine) == d->kernel;
}

/* parameters.c. Refuses an argument that is too large to loop over its words. */
void check_argument(struct decoder *d, const struct symbol *symbol);

/* A word that nothing has named yet is OPERAND_NONE. */
struct operand *argument_words(struct decoder *d, const struct symbol *symbol);
struct operand argument_word(struct decoder *d, const struct symbol *symbol, uint32_t index);
void place_addressed_formals(struct decoder *d);

/* Between the registers in braces under the cursor, and the words of a formal. */
struct operand *words_of_vector(struct decoder *d, const struct symbol *formal);
void receive_vector(struct decoder *d, const struct symbol *formal, const struct operand *words);

static inline uint32_t words_of(const struct symbol *symbol) {
    return (uint32_t)divide_up(min_u64(symbol->size, UINT32_MAX), 4);
}

/* half.c. Claims f16, bf16, f16x2 or bf16x2, and gives its half_form or -1. */
int claim_half_type(struct decoder *d);
bool has_half_sources(const struct decoder *d);
void set_from_halves(struct decoder *d);
void convert_to_half(struct decoder *d, int form);

/* memory.c */
struct order {
    bool is_ordered; /* other SMs must see it in order, so it takes effect in L2 */
    bool fence_before, fence_after;
    uint8_t scope; /* the effects of a fence for it */
};

struct order claim_order(struct decoder *d);
void emit_ordered(struct decoder *d, struct order order);
void skip_policy(struct decoder *d, bool has_policy);

/* Claims the vector and the type. A b128 is two elements of b64. */
enum type claim_elements(struct decoder *d);
void claim_space(struct decoder *d);
void read_memory_address(struct decoder *d);

/* One register, or a braced list of d->out.elements of them. */
void read_elements(struct decoder *d, enum type type, struct operand *operands, bool are_results);

#define WIDER_FLOAT_OP (LANE_ADD_F64 - LANE_ADD_F32)

/* The twin of a 32-bit lane op for a type of either width. */
static inline uint16_t lane_op_for(enum lane_op op, enum type type) {
    if (type_bits(type) < 64)
        return (uint16_t)op;
    return (uint16_t)(op + (op < LANE_MOVE_64 ? WIDER_INTEGER_OP : WIDER_FLOAT_OP));
}
