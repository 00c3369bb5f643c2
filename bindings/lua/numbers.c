/* The short way through a matrix's file. Nearly all of its lines are plain numbers, and Lua would
 * make a string of each line and of each number. Any other line is left to lua/gpux/data. */
#include "lua/core.h"

#include <math.h>
#include <string.h>

enum { MOST_DIGITS = 18, LONGEST_VALUE = 40 };

/* Each of these reads from a Lua string, which ends in a zero byte. */

static const char *past_blanks(const char *at) {
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

/* This and the next push a number and give the place after it, or else give NULL. */
static const char *read_index(lua_State *L, const char *at) {
    lua_Integer index = 0;
    const char *end = at;
    for (; *end >= '0' && *end <= '9' && end - at < MOST_DIGITS; end++)
        index = 10 * index + (*end - '0');
    lua_pushinteger(L, index);
    return end > at && (*end == ' ' || *end == '\t' || *end == '\n') ? end : NULL;
}

static const char *read_value(lua_State *L, const char *at) {
    char word[LONGEST_VALUE + 1];
    size_t length = strspn(at, "0123456789+-.eE");
    if (length > LONGEST_VALUE)
        return NULL;
    memcpy(word, at, length);
    word[length] = '\0';
    if (!lua_stringtonumber(L, word))
        return NULL;
    lua_Number value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    lua_pushnumber(L, value + 0.0); /* a zero loses its sign, as on the long way */
    return isfinite(value) ? at + length : NULL;
}

/* core.read_numbers(text, at, has a value): for a line of two whole numbers, and then a finite
 * value if it has one, the place of the next line and the numbers. Nothing for any other line. */
static int read_numbers(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    lua_Unsigned offset = (lua_Unsigned)luaL_checkinteger(L, 2) - 1;
    bool has_value = lua_toboolean(L, 3);
    const char *at = offset < size ? read_index(L, past_blanks(text + offset)) : NULL;
    at = at ? read_index(L, past_blanks(at)) : NULL;
    at = at && has_value ? read_value(L, past_blanks(at)) : at;
    at = at ? past_blanks(at) : NULL;
    if (!at || *at != '\n')
        return 0;
    int count = has_value ? 4 : 3;
    lua_pushinteger(L, at + 2 - text);
    lua_insert(L, -count);
    return count;
}

void open_numbers(lua_State *L) {
    lua_pushcfunction(L, read_numbers);
    lua_setfield(L, -2, "read_numbers");
}
