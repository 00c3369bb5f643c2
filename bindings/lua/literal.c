/* Reads what lua/gpux/base/literal.lua writes. `load` would too, but it takes twice as long on a
 * study's rows, and a stranger's file must not be able to run code. */
#include "lua/core.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { DEEPEST = 64, LONGEST_NUMBER = 32, FIELDS_AT_ONCE = 64 };

/* Each function reads from a Lua string, which ends in a zero byte. It pushes one value and gives
 * the place after it, or gives NULL for malformed text. */
static const char *read_value(lua_State *L, const char *at, int depth);

static const char *read_text(lua_State *L, const char *at) {
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    for (;;) {
        size_t length = strcspn(at, "\"\\");
        luaL_addlstring(&text, at, length);
        at += length;
        if (*at != '\\' || strspn(at + 1, "0123456789") < 3)
            break;
        luaL_addchar(&text, (char)((at[1] - '0') * 100 + (at[2] - '0') * 10 + at[3] - '0'));
        at += 4;
    }
    luaL_pushresult(&text);
    return *at == '"' ? at + 1 : NULL;
}

static const char *read_word(lua_State *L, const char *at) {
    char word[LONGEST_NUMBER + 1];
    size_t length = 0;
    for (; *at && !strchr(",]}\n", *at) && length < LONGEST_NUMBER; at++)
        word[length++] = *at;
    word[length] = '\0';
    if (lua_stringtonumber(L, word))
        return at;
    if (strcmp(word, "true") == 0 || strcmp(word, "false") == 0)
        lua_pushboolean(L, word[0] == 't');
    else if (strcmp(word, "1/0") == 0 || strcmp(word, "-1/0") == 0)
        lua_pushnumber(L, word[0] == '-' ? -HUGE_VAL : HUGE_VAL);
    else if (strcmp(word, "0/0") == 0)
        lua_pushnumber(L, NAN);
    else if (strcmp(word, "nil") == 0)
        lua_pushnil(L);
    else
        return NULL;
    return at;
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it. */

/* A list's item has no key in the text, and gets the next position. */
static const char *read_key(lua_State *L, const char *at, int depth, lua_Integer *length) {
    if (*at == '[') {
        at = read_value(L, at + 1, depth);
        bool is_key = at && !lua_isnil(L, -1) && lua_rawequal(L, -1, -1); /* as NaN is not */
        return is_key && at[0] == ']' && at[1] == '=' ? at + 2 : NULL;
    }
    const char *end = at;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (*end != '=') {
        lua_pushinteger(L, ++*length);
        return at;
    }
    lua_pushlstring(L, at, (size_t)(end - at));
    return end + 1;
}

/* The first fields wait on the stack, so that most tables are made at their final size. */
static const char *read_table(lua_State *L, const char *at, int depth) {
    if (depth > DEEPEST || !lua_checkstack(L, 2 * FIELDS_AT_ONCE + LUA_MINSTACK))
        return NULL;
    lua_pushnil(L);
    int table = lua_gettop(L), waiting = 0;
    for (lua_Integer length = 0;;) {
        at += *at == '\n';
        if (*at == '}' || waiting == FIELDS_AT_ONCE) {
            if (lua_isnil(L, table)) {
                lua_createtable(L, (int)length, waiting - (int)length);
                lua_replace(L, table);
            }
            for (; waiting > 0; waiting--)
                lua_rawset(L, table);
        }
        if (*at == '}')
            return at + 1;
        at = read_key(L, at, depth, &length);
        at = at ? read_value(L, at, depth) : NULL;
        if (!at || (*at != ',' && *at != '}'))
            return NULL;
        at += *at == ',';
        waiting++;
    }
}

static const char *read_value(lua_State *L, const char *at, int depth) {
    if (*at == '{')
        return read_table(L, at + 1, depth + 1);
    return *at == '"' ? read_text(L, at + 1) : read_word(L, at);
}

/* NOLINTEND(misc-no-recursion) */

/* core.read_literal(text): its value, or nothing. */
int core_read_literal(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size), *end = read_value(L, text, 0);
    return end && end + strspn(end, "\n") == text + size;
}
