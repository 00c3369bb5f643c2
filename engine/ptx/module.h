/* A parsed PTX file. Instructions stay as tokens until their kernel is lowered, so one that the
 * engine does not know fails only the kernel that uses it. */
#pragma once

#include "module/module.h"

#include <string.h>

enum { MAX_STEM = 254 }; /* the characters of %r in %r<N> */

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_MARK };

struct token {
    const char *text;
    uint32_t line;
    enum token_kind kind;
};

enum type {
    TYPE_PRED,
    TYPE_B8,
    TYPE_B16,
    TYPE_B32,
    TYPE_B64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_S8,
    TYPE_S16,
    TYPE_S32,
    TYPE_S64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
    TYPE_OTHER
};

enum symbol_kind {
    SYMBOL_REGISTER,
    SYMBOL_VECTOR, /* of registers */
    SYMBOL_LABEL,
    SYMBOL_SHARED,
    SYMBOL_LOCAL,
    SYMBOL_CONSTANT,
    SYMBOL_GLOBAL,
    SYMBOL_PARAMETER, /* of a kernel */
    SYMBOL_ARGUMENT,  /* a .param of a function, or of a call */
    SYMBOL_FUNCTION,
    SYMBOL_OTHER
};

struct symbol {
    const char *name;
    const char *space; /* the directive that declared it */
    enum symbol_kind kind;
    enum type type;
    uint32_t scope;
    uint32_t alignment;
    uint64_t size;     /* in bytes; 0 for an array of open length */
    uint64_t range;    /* N for the registers %r<N> */
    uint32_t position; /* a label's statement, a function's index, or a parameter's offset */
    uint64_t home;     /* its offset among the module's variables */
    uint32_t lanes;    /* of a vector type, and 2 of b64 for a b128; otherwise 1 */
    bool is_managed, is_extern;
    const struct token *dimensions; /* the first "[", if it is an array */
    const struct token *targets;    /* the labels of a .branchtargets list */
    const struct token *initialiser;
};

/* From a .loc; zero where there is none. */
struct location {
    uint32_t file, line;
};

struct statement {
    const struct token *start; /* its guard or opcode; it ends at a semicolon */
    uint32_t scope;
    struct location source;
    struct location call;   /* of inlined code: the outermost call that led to it */
    const char *within;     /* the shared array that a pragma confines its access to, or NULL */
    bool heads_rolled_loop; /* "nounroll" follows its label */
};

struct symbols {
    const struct symbol **items;
    uint32_t count, capacity;
};

struct function {
    const char *name;
    uint32_t line;
    bool is_defined;
    bool keeps_loops;   /* "nounroll" */
    bool is_as_written; /* it is only folded */
    bool is_generic;    /* its lowering does not depend on the .target */
    struct symbols parameters, results;
    uint32_t argument_bytes;
    VECTOR(struct statement) statements;
    uint32_t max_threads, max_registers, min_blocks, required_block[3]; /* 0 where it sets none */
    uint32_t required_cluster[3], max_cluster_blocks;
    bool needs_cluster;
    uint64_t declared_local; /* bytes */
    uint32_t warp_size;      /* the lanes that it is written for */
};

struct ptx_module {
    gpux_module common;
    bool keeps_loops;
    const struct token *tokens; /* the last is a TOKEN_END */
    VECTOR(uint32_t) parent_scopes;
    VECTOR(struct function) kernels;
    VECTOR(struct function) functions;
    VECTOR(struct symbol *) variables; /* .global and .const */
    struct map symbols;                /* by scope and name */
    struct map source_files;           /* by .file number */
};

void lex(struct ptx_module *module, const char *text, size_t length);
void parse(struct ptx_module *module);

/* Gives each variable its size and place. */
void place_variables(struct ptx_module *module);
void initialise_variables(const gpux_module *common, uint64_t address, uint8_t *bytes,
                          struct trap *trap);

/* What a function pointer holds. It is below all memory, and even, as C++ member pointers need. */
static inline uint64_t function_address(uint64_t index) {
    return (index + (1 << 20)) * 16;
}

/* Searches `scope` and those around it; "%r7" finds the range %r<N>. NULL when undeclared. */
const struct symbol *module_find(const struct ptx_module *module, uint32_t scope, const char *name);

/* vectors.c. Writes a vector register's components in braces, and gives the end of that list. */
enum { MAX_LIST_TOKENS = 9 };
struct token *list_components(struct arena *arena, struct token name, unsigned count,
                              struct token *list);

/* `name` has no leading dot. */
enum type type_named(const char *name);
const char *type_name(enum type type);
unsigned type_bits(enum type type);

static inline bool type_is_signed(enum type type) {
    return type >= TYPE_S8 && type <= TYPE_S64;
}

static inline bool type_is_float(enum type type) {
    return type >= TYPE_F16 && type <= TYPE_F64;
}

struct literal {
    enum type type; /* TYPE_U64, TYPE_F32 or TYPE_F64 */
    uint64_t bits;
};

bool literal_read(const char *text, struct literal *literal);

/* Reads tokens, and reports mistakes with their place. */
struct reader {
    const struct token *token;
    const char *file;
    struct trap *trap;
};

_Noreturn void reader_fail(const struct reader *reader, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void reader_expected(const struct reader *reader, const char *what);
bool reader_sees(const struct reader *reader, const char *text);
bool reader_accept(struct reader *reader, const char *text);
void reader_expect(struct reader *reader, const char *text);
const char *reader_take(struct reader *reader, enum token_kind kind, const char *what);
uint64_t reader_count(struct reader *reader, uint64_t most);

/* expression.c. An initialiser may also name variables and functions. */
struct names {
    const struct ptx_module *module;
    uint32_t scope;
    uint64_t base;  /* the address of the module's variables */
    bool uses_base; /* set once a variable has been named */
};

/* A constant expression, as bits of the type. `names` may be NULL. */
uint64_t read_expression(struct reader *in, enum type type, struct names *names,
                         uint32_t warp_size);

/* variables.c. Writes the initial value over zeros, and gives how many bytes the initialiser spans.
 * With no `bytes` it only counts. */
uint64_t initialise(struct reader in, const struct symbol *symbol, struct names *names,
                    uint8_t *bytes);
