/* A shim round one of Lua's own C functions, which runs a callback before each call. Unlike a
 * wrapper in Lua it adds no stack frame, so errors still name the function and its caller. */
#include "lua/core.h"

#include <string.h>

/* The original runs in the shim's frame, so its one upvalue has to come first. */
enum { ORIGINALS_UPVALUE = 1, ORIGINAL, CALLBACK, TRUSTED_SOURCE };

/* Whether the source of the nearest Lua function starts with the trusted prefix. */
static bool is_caller_trusted(lua_State *L) {
    size_t length = 0;
    const char *prefix = lua_tolstring(L, lua_upvalueindex(TRUSTED_SOURCE), &length);
    lua_Debug frame;
    for (int level = 1; prefix && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "S", &frame);
        if (frame.what[0] != 'C')
            return strncmp(frame.source, prefix, length) == 0;
    }
    return false;
}

static void run_callback(lua_State *L) {
    int count = lua_gettop(L);
    luaL_checkstack(L, count + 1 + LUA_MINSTACK, NULL);
    lua_pushvalue(L, lua_upvalueindex(CALLBACK));
    for (int i = 1; i <= count; i++)
        lua_pushvalue(L, i);
    lua_call(L, count, 1);
    if (count > 0 && !lua_isnil(L, -1))
        lua_replace(L, 1);
    lua_settop(L, count);
}

static int call_through(lua_State *L) {
    if (!is_caller_trusted(L))
        run_callback(L);
    return lua_tocfunction(L, lua_upvalueindex(ORIGINAL))(L);
}

/* core.shim(original, callback, trusted_source). What the callback returns replaces the first
 * argument. */
int core_shim(lua_State *L) {
    lua_settop(L, 3);
    if (lua_tocfunction(L, 1) == call_through) { /* the library was loaded a second time */
        lua_getupvalue(L, 1, ORIGINAL);
        lua_replace(L, 1);
    }
    luaL_argcheck(L, lua_iscfunction(L, 1) && !lua_getupvalue(L, 1, 2), 1,
                  "expected a C function with at most one upvalue");
    luaL_checktype(L, 2, LUA_TFUNCTION);
    if (!lua_getupvalue(L, 1, ORIGINALS_UPVALUE))
        lua_pushnil(L);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 3);
    lua_pushcclosure(L, call_through, TRUSTED_SOURCE);
    return 1;
}
