/* Turns one PTX statement into instructions. Each suffix of the opcode must be claimed by the
 * function that decodes it: one that is left over makes the instruction unsupported. */
#pragma once

#include "passes/ir.h"
#include "ptx/module.h"

enum { MAX_SUFFIXES = 12 };

struct decoder {
    struct lowering *l;
    const gpux_module *module;
    const struct function *kernel;
    struct reader in;
    uint32_t scope;
    struct map registers, addresses, kept_names;
    VECTOR(uint8_t) constant_memory; /* kept */
    struct operand carry; /* the flag of add.cc and its kin, once one of them has appeared */

    struct routine **routine_of;    /* by function */
    bool *is_taken;                 /* by function, whether the module takes its address */
    VECTOR(struct operand) passing; /* the registers that carry arguments and results */
    struct operand link;            /* and the one that says where to return */

    struct routine *routine;
    uint32_t prologue; /* its first instruction */
    struct operand frame, return_address;

    uint32_t statement;
    const struct token *opcode;
    const char *name;
    const char *suffixes[MAX_SUFFIXES]; /* NULL once claimed */
    unsigned operands_read;
    struct ir_instruction out; /* comes with its guard and position */
};

static inline const struct function *function_of(const struct routine *routine) {
    return routine->origin;
}

/* statements.c */
void decode_routine(struct decoder *d, struct routine *routine);
_Noreturn void unsupported(const struct decoder *d, const char *what);
bool is_named(const struct decoder *d, const char *name);
bool has(const struct decoder *d, const char *suffix);
bool claim(struct decoder *d, const char *suffix);

/* The index of the claimed word in a list that ends with NULL, or -1. */
int claim_any(struct decoder *d, const char *const *suffixes);
enum type claim_type(struct decoder *d);

/* An enum rounding, or -1. */
int claim_rounding(struct decoder *d);

/* Call before reading operands, so that an unknown form is reported as that. */
void require_all_claimed(const struct decoder *d);

/* Adds d->out to the code. */
void emit(struct decoder *d);

/* Adds one of the several instructions that a statement becomes, with the statement's guard. */
void emit_part(struct decoder *d, struct ir_instruction part);

/* operands.c. The read_ functions take the next operand of the statement; the others take what
 * is under the cursor. With `may_be_wider`, the register may have more bits than the type. */
void next_operand(struct decoder *d);
const struct symbol *symbol_here(const struct decoder *d);
struct operand destination(struct decoder *d, unsigned bits, bool may_be_wider);
struct operand source(struct decoder *d, enum type type, bool may_be_wider);
struct operand read_destination(struct decoder *d, unsigned bits);
struct operand read_source(struct decoder *d, enum type type);
struct operand read_predicate(struct decoder *d);
struct operand predicate(struct decoder *d);

/* The same, with the upper bits of an 8- or 16-bit value made good. */
struct operand read_extended(struct decoder *d, enum type type);
enum modifier extension_of(enum type type);

/* Fills in src 0 and the offset. For a parameter that is not in memory it returns the symbol
 * instead. */
const struct symbol *read_address(struct decoder *d);

/* The name under the cursor, whose symbol may be NULL, is not what was expected. */
_Noreturn void refuse_operand(struct decoder *d, const struct symbol *symbol, const char *expected);

/* specials.c */
struct operand special_register(struct decoder *d, unsigned bits);

/* The constant expression under the cursor, as bits of the type. */
bool sees_literal(const struct decoder *d);
uint64_t literal_as(struct decoder *d, enum type type);

/* variables.c. A variable gets its place at its first use. */
struct operand address_of(struct decoder *d, const struct symbol *symbol, int64_t displacement,
                          bool wide);
uint64_t place_variable(struct decoder *d, const struct symbol *symbol);
bool is_placed(const struct decoder *d, const struct symbol *symbol);

/* Confines d->out to one shared array. */
void confine_to_array(struct decoder *d, const char *name);
void lay_out_shared(struct decoder *d);

/* features.c. Fails if the statement belongs to a feature that is left out, and names that. */
void refuse_features(const struct decoder *d);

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

const struct token *opcode_of(const struct statement *statement);
bool has_opcode(const struct statement *statement, const char *stem);
struct call read_call(struct decoder *d);
bool call_suits(const struct call *call, const struct function *callee);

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

/* parameters.c. Call this before a loop over its words. */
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

/* Each is false when the opcode is not one of its own. */
bool decode_call(struct decoder *d);
bool decode_parameter(struct decoder *d);
bool decode_matrix(struct decoder *d);
bool decode_half(struct decoder *d);
bool decode_carry(struct decoder *d);
bool decode_arithmetic(struct decoder *d);
bool decode_predicates(struct decoder *d);
bool decode_conversion(struct decoder *d);
bool decode_memory(struct decoder *d);
bool decode_cluster(struct decoder *d);
bool decode_custom(struct decoder *d);
bool decode_control(struct decoder *d);

/* half.c. Claims f16, bf16, f16x2 or bf16x2, and gives its half_form or -1. */
int claim_half_type(struct decoder *d);

/* memory.c */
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
