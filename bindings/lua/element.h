/* The element types of arrays, between Lua numbers and device bytes. */
#pragma once

#include "lua/core.h"

struct element {
    const char *name;
    unsigned size;
    enum { SIGNED, UNSIGNED, F16, BF16, F32, F64 } kind;
};

const struct element *check_element(lua_State *L, int index);
void element_push(lua_State *L, const struct element *element, const void *from);

/* False, with nothing written, unless the value is a number that the type can hold. */
bool element_store(lua_State *L, int index, const struct element *element, void *to);
