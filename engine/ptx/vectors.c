/* Vector registers. Each component is a register of its own, and statements are written anew to
 * name those, so that lowering meets only lists in braces. A b128 is a vector of two b64. */
#include "ptx/parser.h"

static const char *component_name(struct arena *arena, const char *vector, size_t index) {
    return arena_format(arena, "%c of %s", "xyzw"[index], vector);
}

void declare_components(struct parser *p, struct symbol vector) {
    struct symbol component = vector;
    component.kind = SYMBOL_REGISTER;
    component.size /= vector.lanes;
    component.lanes = 1;
    for (size_t i = 0; i < vector.lanes; i++) {
        component.name = component_name(p->arena, vector.name, i);
        declare(p, component);
    }
    p->has_vectors = true;
}

struct token *list_components(struct arena *arena, struct token name, unsigned count,
                              struct token *list) {
    for (size_t i = 0; i < count; i++) {
        *list++ = (struct token){i ? "," : "{", name.line, TOKEN_MARK};
        *list++ = (struct token){component_name(arena, name.text, i), name.line, TOKEN_WORD};
    }
    *list++ = (struct token){"}", name.line, TOKEN_MARK};
    return list;
}

/* The vector that a word names, or NULL. `component` is the place of its .x or .r, or else -1. */
static const struct symbol *vector_named(const struct parser *p, const struct token *word,
                                         char (*stem)[MAX_STEM], int *component) {
    static const char selectors[] = "xyzwrgba";
    size_t length = strcspn(word->text, ".");
    const char *suffix = word->text + length;
    const char *selector = strlen(suffix) == 2 ? strchr(selectors, suffix[1]) : NULL;
    if (word->kind != TOKEN_WORD || (*suffix && !selector) || length >= sizeof *stem)
        return NULL;
    memcpy(*stem, word->text, length);
    (*stem)[length] = '\0';
    *component = selector ? (int)(selector - selectors) % 4 : -1;
    const struct symbol *symbol = module_find(p->module, p->scope, *stem);
    bool is_vector = symbol && symbol->kind == SYMBOL_VECTOR;
    return is_vector && *component < (int)symbol->lanes ? symbol : NULL;
}

const struct token *spell_out_vectors(struct parser *p, const struct token *start) {
    char stem[MAX_STEM];
    int component;
    size_t count = 0;
    if (!p->has_vectors)
        return start;
    for (const struct token *token = start + 1; token < p->in.token; token++)
        count += vector_named(p, token, &stem, &component) != NULL;
    if (!count)
        return start;
    size_t length = (size_t)(p->in.token - start) + count * MAX_LIST_TOKENS;
    struct token *tokens = NEW(p->arena, struct token, length + 1), *next = tokens;
    for (const struct token *token = start; token < p->in.token; token++) {
        const struct symbol *vector =
            token > start ? vector_named(p, token, &stem, &component) : NULL;
        if (!vector)
            *next++ = *token;
        else if (component < 0)
            next = list_components(p->arena, *token, vector->lanes, next);
        else
            *next++ = (struct token){component_name(p->arena, stem, (size_t)component), token->line,
                                     TOKEN_WORD};
    }
    *next = (struct token){"", p->in.token[-1].line, TOKEN_END};
    return tokens;
}
