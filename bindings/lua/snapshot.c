/* Shallow copies of the library's tables, by which lua/gpux/reuse/library.lua tells what a script
 * has changed. In Lua this would be a third of a short script's time. */
#include "lua/core.h"

enum { ROOT = 1, COPIES, EXCLUDED, METATABLE_KEY, NO_FIELDS, QUEUE };

/* Each of these works on the value at the top of the stack, and leaves it there. */

static bool is_in(lua_State *L, int set) {
    lua_pushvalue(L, -1);
    bool found = lua_rawget(L, set) != LUA_TNIL;
    lua_pop(L, 1);
    return found;
}

static bool holds_a_function(lua_State *L) {
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_isfunction(L, -1)) {
            lua_pop(L, 2);
            return true;
        }
    }
    return false;
}

static bool is_new(lua_State *L) {
    return (lua_istable(L, -1) || lua_isfunction(L, -1)) && !is_in(L, COPIES) &&
           !is_in(L, EXCLUDED);
}

/* Gives it a copy that is still empty. */
static void enqueue(lua_State *L) {
    lua_pushvalue(L, -1);
    if (lua_istable(L, -1))
        lua_newtable(L);
    else
        lua_pushvalue(L, NO_FIELDS);
    lua_rawset(L, COPIES);
    lua_pushvalue(L, -1);
    lua_rawseti(L, QUEUE, (lua_Integer)lua_rawlen(L, QUEUE) + 1);
}

/* A script can get at a class in an upvalue. The other tables there are constants and caches. */
static void follow_upvalues(lua_State *L) {
    for (int i = 1; !lua_iscfunction(L, -1) && lua_getupvalue(L, -1, i); i++) {
        if (is_new(L) && (lua_isfunction(L, -1) || holds_a_function(L)))
            enqueue(L);
        lua_pop(L, 1);
    }
}

static void copy_fields(lua_State *L) {
    int original = lua_gettop(L), fields = original + 1;
    lua_pushvalue(L, original);
    lua_rawget(L, COPIES);
    for (lua_pushnil(L); lua_next(L, original);) {
        if (is_new(L))
            enqueue(L);
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, fields);
    }
    lua_pushvalue(L, METATABLE_KEY);
    if (lua_getmetatable(L, original)) {
        if (is_new(L))
            enqueue(L);
        lua_rawset(L, fields);
    }
    lua_settop(L, original);
}

/* core.snapshot(root, copies, excluded, metatable_key) */
int core_snapshot(lua_State *L) {
    luaL_checktype(L, ROOT, LUA_TTABLE);
    luaL_checktype(L, COPIES, LUA_TTABLE);
    luaL_checktype(L, EXCLUDED, LUA_TTABLE);
    lua_settop(L, METATABLE_KEY);
    lua_newtable(L);
    lua_newtable(L);
    lua_pushvalue(L, ROOT);
    enqueue(L);
    for (lua_Integer i = 1; lua_rawgeti(L, QUEUE, i) != LUA_TNIL; i++) {
        if (lua_istable(L, -1))
            copy_fields(L);
        else
            follow_upvalues(L);
        lua_pop(L, 1);
    }
    return 0;
}
