/* Systems. Each device belongs to one, which owns it. */
#include "lua/policy.h"

void check_not_running(lua_State *L) {
    if (engine_call.L)
        fail(L, "a policy cannot use a GPU or its arrays while it is being called");
}

static gpux_system *check_system(lua_State *L) {
    gpux_system *system = check_handle(L, 1, SYSTEM);
    check_not_running(L);
    if (!system)
        fail(L, "the device was closed");
    return system;
}

/* core.system(arch, gpus, link, await [, host of its policies]). Arrays call `await`. */
static int new_system(lua_State *L) {
    static const char *const links[] = {[GPUX_LINK_PCIE] = "pcie",
                                        [GPUX_LINK_NVLINK] = "nvlink",
                                        [GPUX_LINK_NVSWITCH] = "nvswitch",
                                        NULL};
    const gpux_arch *arch = check_handle(L, 1, ARCH);
    gpux_system_config config = {.gpus = (uint32_t)luaL_checkinteger(L, 2),
                                 .link = (gpux_link_kind)luaL_checkoption(L, 3, NULL, links)};
    luaL_checktype(L, 4, LUA_TFUNCTION);
    bool has_policies = lua_istable(L, 5);
    gpux_system **handle = new_handle(L, SYSTEM, SYSTEM_POLICIES);
    lua_pushvalue(L, 4);
    lua_setiuservalue(L, -2, SYSTEM_AWAIT);
    if (has_policies)
        load_policies(L, 5, &config);
    gpux_error error;
    raise_if(L, gpux_system_new(arch, &config, handle, &error), &error);
    /* Lua cannot see the memory behind a system, so hurry the collection of forgotten ones. */
    lua_gc(L, LUA_GCSTEP, 1024);
    return 1;
}

static int release_system(lua_State *L) {
    gpux_system_free(take_handle(L, SYSTEM));
    return 0;
}

static int close_system(lua_State *L) {
    check_not_running(L);
    return release_system(L);
}

static int device(lua_State *L) {
    size_t index = (size_t)luaL_checkinteger(L, 2);
    luaL_argcheck(L, gpux_system_device(check_system(L), index), 2, "there is no such GPU");
    struct device_handle *handle = lua_newuserdatauv(L, sizeof *handle, 1);
    *handle = (struct device_handle){lua_touserdata(L, 1), index};
    luaL_setmetatable(L, DEVICE);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static int now(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)gpux_system_now(check_system(L)));
    return 1;
}

static int set_host_idle(lua_State *L) {
    gpux_system_set_host_idle(check_system(L), lua_toboolean(L, 2));
    return 0;
}

static void set_end(lua_State *L, const char *key, uint32_t end) {
    if (end < GPUX_MAX_GPUS)
        set_integer(L, key, end + 1);
    else
        set_text(L, key, end == GPUX_HOST ? "host" : "switch");
}

static int links(lua_State *L) {
    gpux_link link;
    lua_newtable(L);
    for (size_t i = 0; gpux_system_link(check_system(L), i, &link); i++) {
        lua_newtable(L);
        set_text(L, "kind", link.is_pcie ? "pcie" : "nvlink");
        set_end(L, "from", link.from);
        set_end(L, "to", link.to);
        set_integer(L, "bandwidth", link.bandwidth);
        set_integer(L, "bytes", link.bytes);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void open_system(lua_State *L) {
    static const luaL_Reg methods[] = {{"device", device},
                                       {"now", now},
                                       {"links", links},
                                       {"close", close_system},
                                       {"set_host_idle", set_host_idle},
                                       {"__gc", release_system},
                                       {NULL, NULL}};
    define_type(L, SYSTEM, methods);
    lua_pushcfunction(L, new_system);
    lua_setfield(L, -2, "system");
    set_integer(L, "max_gpus", GPUX_MAX_GPUS);
    open_policy_values(L);
}
