/* Architectures, their keys and occupancy. */
#include "lua/core.h"

#include <string.h>

/* Text stays in the caller's table, which keeps it alive. */
static gpux_value to_value(lua_State *L, int index, const char *key) {
    size_t length;
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN:
        return (gpux_value){.type = GPUX_BOOLEAN, .integer = lua_toboolean(L, index)};
    case LUA_TNUMBER:
        if (lua_isinteger(L, index))
            return (gpux_value){.type = GPUX_INTEGER, .integer = lua_tointeger(L, index)};
        return (gpux_value){.type = GPUX_NUMBER, .number = lua_tonumber(L, index)};
    case LUA_TSTRING:
        if (strlen(lua_tolstring(L, index, &length)) != length)
            fail(L, "%s: got text with a zero byte in it", key);
        return (gpux_value){.type = GPUX_TEXT, .text = lua_tostring(L, index)};
    default: fail(L, "%s: got a %s, expected a number or text", key, luaL_typename(L, index));
    }
}

/* core.arch(base or nil, keys, values) */
static int new_arch(lua_State *L) {
    const gpux_arch *base = lua_isnil(L, 1) ? NULL : check_handle(L, 1, ARCH);
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checktype(L, 3, LUA_TTABLE);
    size_t count = lua_rawlen(L, 2);
    gpux_setting *settings = lua_newuserdatauv(L, count * sizeof *settings, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING, 2, "keys are text");
        lua_rawgeti(L, 3, (lua_Integer)i + 1);
        settings[i].key = lua_tostring(L, -2);
        settings[i].value = to_value(L, -1, settings[i].key);
        lua_pop(L, 2);
    }
    gpux_error error;
    raise_if(L, gpux_arch_new(base, settings, count, new_handle(L, ARCH, 0), &error), &error);
    return 1;
}

static int release(lua_State *L) {
    gpux_arch_free(take_handle(L, ARCH));
    return 0;
}

static int get(lua_State *L) {
    gpux_value value;
    gpux_error error;
    raise_if(L, gpux_arch_get(check_handle(L, 1, ARCH), luaL_checkstring(L, 2), &value, &error),
             &error);
    switch (value.type) {
    case GPUX_INTEGER: lua_pushinteger(L, value.integer); break;
    case GPUX_NUMBER: lua_pushnumber(L, value.number); break;
    case GPUX_BOOLEAN: lua_pushboolean(L, value.integer != 0); break;
    case GPUX_TEXT: lua_pushstring(L, value.text); break;
    case GPUX_LIST:
        lua_newtable(L);
        for (int64_t i = 0; i < value.integer; i++) {
            lua_pushinteger(L, value.list[i]);
            lua_rawseti(L, -2, i + 1);
        }
    }
    return 1;
}

static int identity(lua_State *L) {
    size_t size;
    const void *bytes = gpux_arch_identity(check_handle(L, 1, ARCH), &size);
    push_hash(L, bytes, size);
    return 1;
}

static int warnings(lua_State *L) {
    const gpux_arch *arch = check_handle(L, 1, ARCH);
    char text[256];
    lua_newtable(L);
    for (size_t i = 0; gpux_arch_warning(arch, i, text, sizeof text); i++) {
        lua_pushstring(L, text);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void push_occupancy(lua_State *L, const gpux_occupancy *occupancy) {
    lua_newtable(L);
    set_integer(L, "blocks_per_sm", occupancy->blocks_per_sm);
    set_integer(L, "warps_per_sm", occupancy->warps_per_sm);
    set_integer(L, "carveout", occupancy->carveout);
    set_text(L, "limiter", occupancy->limiters[0]);
    lua_pushnumber(L, (double)occupancy->warps_per_sm / occupancy->warp_slots);
    lua_setfield(L, -2, "theoretical");
    lua_newtable(L);
    for (uint32_t i = 0; i < occupancy->limiter_count; i++) {
        lua_pushstring(L, occupancy->limiters[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "limiters");
}

static int occupancy(lua_State *L) {
    const gpux_arch *arch = check_handle(L, 1, ARCH);
    gpux_block_needs needs = {.threads = (uint32_t)get_integer(L, 2, "threads"),
                              .registers = (uint32_t)get_integer(L, 2, "registers"),
                              .shared = get_integer(L, 2, "shared"),
                              .max_blocks_per_sm = (uint32_t)get_integer(L, 2, "max_blocks_per_sm"),
                              .carveout = get_carveout(L, 2)};
    gpux_occupancy answer = gpux_arch_occupancy(arch, &needs);
    push_occupancy(L, &answer);
    return 1;
}

static int keys(lua_State *L) {
    gpux_key key;
    lua_newtable(L);
    for (size_t i = 0; gpux_key_at(i, &key); i++) {
        lua_newtable(L);
        set_text(L, "name", key.name);
        set_text(L, "unit", key.unit);
        set_text(L, "help", key.help);
        set_text(L, "allowed", key.allowed);
        set_text(L, "policy", gpux_key_policy(i));
        set_flag(L, "read_only", key.read_only);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void open_arch(lua_State *L) {
    static const luaL_Reg methods[] = {{"get", get},           {"identity", identity},
                                       {"warnings", warnings}, {"occupancy", occupancy},
                                       {"__gc", release},      {NULL, NULL}};
    static const luaL_Reg functions[] = {{"arch", new_arch}, {"keys", keys}, {NULL, NULL}};
    define_type(L, ARCH, methods);
    luaL_setfuncs(L, functions, 0);
}
