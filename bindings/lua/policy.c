/* Hands a system its Lua policies, and runs it. One protected call surrounds the whole run, so a
 * hook costs no more than a plain call, and its error jumps over the engine. */
#include "lua/policy.h"

_Thread_local struct engine_call engine_call;

struct loaded {
    gpux_policy policy;
    lua_Integer number; /* among the host's */
};

/* Its strings stay in the host. */
static const char *get_text(lua_State *L, const char *key) {
    lua_getfield(L, -1, key);
    const char *text = luaL_checkstring(L, -1);
    lua_pop(L, 1);
    return text;
}

void load_policies(lua_State *L, int host, gpux_system_config *config) {
    lua_pushvalue(L, host);
    lua_setiuservalue(L, -2, SYSTEM_HOST);
    size_t count = config->policy_count = lua_rawlen(L, host);
    struct loaded *loaded =
        lua_newuserdatauv(L, count * (sizeof *loaded + sizeof *config->policies), 0);
    gpux_policy_setting *settings = (gpux_policy_setting *)(loaded + count);
    config->policies = settings;
    lua_setiuservalue(L, -2, SYSTEM_POLICIES);
    for (size_t i = 0; i < count; i++) {
        gpux_policy *policy = &loaded[i].policy;
        loaded[i].number = (lua_Integer)i + 1;
        lua_rawgeti(L, host, loaded[i].number);
        settings[i] = (gpux_policy_setting){get_text(L, "key"), policy};
        *policy = policy_hooks(get_text(L, "kind"));
        policy->name = get_text(L, "name");
        policy->context = &loaded[i].number;
        policy->notices = (unsigned)get_integer(L, -1, "notices");
        policy->period = get_integer(L, -1, "period");
        lua_pop(L, 1);
    }
}

struct run {
    gpux_launch *launch;
    uint64_t instructions;
    bool *finished;
    gpux_error *error;
    gpux_status status;
};

static int run_protected(lua_State *L) {
    struct run *run = lua_touserdata(L, 1);
    lua_getfield(L, AT_HOST, "records");
    engine_call.L = L;
    run->status = gpux_launch_run(run->launch, run->instructions, run->finished, run->error);
    return 0;
}

/* The message handler, which runs where the error was raised. */
static int explain(lua_State *L) {
    lua_getfield(L, lua_upvalueindex(1), "explain");
    lua_pushvalue(L, 1);
    lua_pushinteger(L,
                    engine_call.site ? *(const lua_Integer *)engine_call.site->policy->context : 0);
    lua_call(L, 2, 1);
    return 1;
}

gpux_status run_with_policies(lua_State *L, int system, gpux_launch *launch, uint64_t instructions,
                              bool *finished, gpux_error *error) {
    if (lua_getiuservalue(L, system, SYSTEM_HOST) == LUA_TNIL)
        return gpux_launch_run(launch, instructions, finished, error);
    int host = lua_gettop(L);
    struct run run = {launch, instructions, finished, error, GPUX_OK};
    lua_pushvalue(L, host);
    lua_pushcclosure(L, explain, 1);
    lua_pushcfunction(L, run_protected);
    lua_pushlightuserdata(L, &run);
    lua_pushvalue(L, host);
    int failure = lua_pcall(L, 2, 0, host + 1);
    engine_call = (struct engine_call){0};
    if (!failure)
        return run.status;
    gpux_system_abandon(*(gpux_system **)lua_touserdata(L, system));
    lua_error(L);
    __builtin_unreachable();
}
