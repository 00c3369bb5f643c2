/* What the two halves of the parser share. */
#pragma once

#include "base/spelling.h"
#include "ptx/module.h"

struct parser {
    struct reader in;
    struct ptx_module *module;
    struct arena *arena;
    uint32_t scope;
    uint32_t names; /* declared so far */
    struct location source, call;
    struct map calls; /* by a .loc's place: the outermost call, when it was last seen */
    const char *within;
    bool is_in_body, has_vectors;
    bool is_extern;        /* the declaration under way */
    uint64_t local_bytes;  /* declared so far in this function */
    uint32_t latest_label; /* its statement */
    bool awaits_rolled_loop;
};

static inline bool sees_directive(const struct parser *p) {
    return p->in.token->kind == TOKEN_WORD && p->in.token->text[0] == '.';
}

static inline bool sees_any(const struct parser *p, const char *words) {
    return p->in.token->kind == TOKEN_WORD && index_in(words, p->in.token->text) >= 0;
}

static inline bool sees_space(const struct parser *p) {
    return sees_any(p, ".reg .shared .param .global .const .local .tex");
}

static inline uint32_t count32(struct parser *p) {
    return (uint32_t)reader_count(&p->in, UINT32_MAX);
}

/* Stops at the first of `marks` that is outside brackets. */
void skip_to(struct parser *p, const char *marks);
void skip_past(struct parser *p, const char *mark);

/* declarations.c */
struct symbol *declare(struct parser *p, struct symbol declared);
void parse_variables(struct parser *p);
void parse_kernel_parameters(struct parser *p, struct function *kernel);
void parse_function_parameters(struct parser *p, struct symbols *list);

/* vectors.c */
void declare_components(struct parser *p, struct symbol vector);

/* The statement that has just been skipped, with its vectors' components in their place. */
const struct token *spell_out_vectors(struct parser *p, const struct token *start);
