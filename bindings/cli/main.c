/* The gpux executable: a Lua interpreter with the engine built in. The commands are in
 * lua/gpux/cli. */
#include "lua/core.h"

#include <libgen.h>
#include <limits.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void use_library(lua_State *L, const char *home) {
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "path");
    /* Older distributions file argparse and dkjson, which are pure Lua, under 5.3 only. */
    lua_pushfstring(L, "%s/lua/?.lua;%s/lua/?/init.lua;%s;/usr/share/lua/5.3/?.lua", home, home,
                    lua_tostring(L, -1));
    lua_setfield(L, -3, "path");
    lua_pop(L, 2);
}

/* An installed gpux uses the files around it, as bindings/install lays them out. Any other uses
 * those that it was built from. */
static void open_gpux(lua_State *L) {
    char path[PATH_MAX];
    const char *home = GPUX_HOME, *shim_folder = GPUX_SHIM_FOLDER;
    const char *prefix = realpath("/proc/self/exe", path) ? dirname(dirname(path)) : NULL;
    if (prefix && access(lua_pushfstring(L, "%s/share/gpux/lua/gpux", prefix), F_OK) == 0) {
        home = lua_pushfstring(L, "%s/share/gpux", prefix);
        shim_folder = lua_pushfstring(L, "%s/lib/gpux/cudart", prefix);
    }
    luaL_requiref(L, "gpux.core", luaopen_gpux_core, 0);
    set_text(L, "shim_folder", shim_folder);
    use_library(L, home);
}

static void require(lua_State *L, const char *name) {
    lua_getglobal(L, "require");
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
}

static int run(lua_State *L) {
    int count = (int)lua_tointeger(L, 1);
    char **arguments = (char **)lua_touserdata(L, 2);
    luaL_openlibs(L);
    open_gpux(L);

    /* Loading the library makes next to no garbage. */
    lua_gc(L, LUA_GCSTOP);
    require(L, "gpux.cli.compiled");
    lua_getfield(L, -1, "use");
    lua_call(L, 0, 0);
    require(L, "gpux.cli");
    lua_gc(L, LUA_GCRESTART);
    lua_getfield(L, -1, "main");
    lua_createtable(L, count, 1);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, arguments[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int count, char **arguments) {
    (void)signal(SIGXFSZ, SIG_IGN); /* a file past its limit is an error like a full disk */
    lua_State *L = luaL_newstate();
    if (!L) {
        (void)fputs("gpux: out of memory\n", stderr);
        return 1;
    }
    lua_pushcfunction(L, run);
    lua_pushinteger(L, count);
    lua_pushlightuserdata(L, (void *)arguments);
    int status = 1;
    if (lua_pcall(L, 2, 1, 0) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        (void)fprintf(stderr, "gpux: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "failed");
    lua_close(L);
    bool is_written = fflush(stdout) == 0 && !ferror(stdout);
    raise_deferred_sigpipe();
    if (!is_written) {
        (void)fputs("gpux: cannot write to standard output\n", stderr);
        return 1;
    }
    return status;
}
