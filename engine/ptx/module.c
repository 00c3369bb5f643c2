#include "ptx/module.h"

#include "base/spelling.h"

#include <stdlib.h>

/* "%r7" is number 7 of the range that is declared as "%r<". */
struct numbered {
    char key[MAX_STEM + sizeof "<"]; /* empty for a name that can be in no range */
    uint64_t number;
};

static void split_name(const char *name, struct numbered *numbered) {
    size_t stem = strlen(name);
    while (stem && is_digit(name[stem - 1]))
        stem--;
    numbered->key[0] = '\0';
    numbered->number = strtoull(name + stem, NULL, 10);
    if (!name[stem] || stem > MAX_STEM)
        return;
    memcpy(numbered->key, name, stem);
    memcpy(numbered->key + stem, "<", sizeof "<");
}

static const struct symbol *find_in_range(const struct ptx_module *module, uint32_t scope,
                                          const struct numbered *name) {
    const struct symbol *range = map_get(&module->symbols, scope, name->key);
    return range && name->number < range->range ? range : NULL;
}

const struct symbol *module_find(const struct ptx_module *module, uint32_t scope,
                                 const char *name) {
    struct numbered numbered;
    split_name(name, &numbered);
    for (;; scope = module->parent_scopes.items[scope]) {
        const struct symbol *symbol = map_get(&module->symbols, scope, name);
        if (!symbol)
            symbol = find_in_range(module, scope, &numbered);
        if (symbol || !scope)
            return symbol;
    }
}
