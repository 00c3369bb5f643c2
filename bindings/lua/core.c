#include "lua/core.h"

#include <string.h>

#define LIBRARY_KEY "gpux.library"
#define INFEASIBLE_KEY "gpux.infeasible"

static void push_users_place(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, LIBRARY_KEY);
    size_t length = 0;
    const char *library = lua_tolstring(L, -1, &length);
    lua_Debug frame;
    lua_pushliteral(L, "");
    for (int level = 1; lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        if (frame.currentline > 0 && !(library && strncmp(frame.source, library, length) == 0)) {
            lua_pop(L, 1);
            const char *file = frame.source[0] == '@' ? frame.source + 1 : frame.short_src;
            lua_pushfstring(L, "%s:%d: ", file, frame.currentline);
            break;
        }
    }
    lua_remove(L, -2);
}

void fail(lua_State *L, const char *format, ...) {
    push_users_place(L);
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_concat(L, 2);
    lua_error(L);
    __builtin_unreachable();
}

static void note_infeasible(lua_State *L, const char *message) {
    lua_pushstring(L, message);
    lua_setfield(L, LUA_REGISTRYINDEX, INFEASIBLE_KEY);
}

void raise_if(lua_State *L, gpux_status status, const gpux_error *error) {
    if (status == GPUX_INFEASIBLE)
        note_infeasible(L, error->message);
    if (status)
        fail(L, "%s", error->message);
}

void check_surplus(lua_State *L, const char *name, int most) {
    int count = lua_gettop(L);
    if (count <= most)
        return;
    luaL_checkstack(L, count + 5, name);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, -1, "gpux.base.calls");
    lua_getfield(L, -1, "refuse_surplus");
    lua_pushstring(L, name);
    lua_pushinteger(L, most);
    for (int i = 1; i <= count; i++)
        lua_pushvalue(L, i);
    lua_call(L, count + 2, 0);
    lua_settop(L, most);
}

void *new_handle(lua_State *L, const char *type, int user_values) {
    void **handle = (void **)lua_newuserdatauv(L, sizeof(void *), user_values);
    *handle = NULL;
    luaL_setmetatable(L, type);
    return (void *)handle;
}

void *check_handle(lua_State *L, int index, const char *type) {
    return *(void **)luaL_checkudata(L, index, type);
}

void *take_handle(lua_State *L, const char *type) {
    void *object = check_handle(L, 1, type);
    *(void **)lua_touserdata(L, 1) = NULL;
    return object;
}

void define_type(lua_State *L, const char *type, const luaL_Reg *methods) {
    luaL_newmetatable(L, type);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    luaL_setfuncs(L, methods, 0);
    lua_pop(L, 1);
}

void set_integer(lua_State *L, const char *key, uint64_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, key);
}

void set_text(lua_State *L, const char *key, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

void set_flag(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

void set_dimensions(lua_State *L, const char *key, const uint32_t *dimensions) {
    if (!dimensions[0])
        return;
    lua_newtable(L);
    for (int axis = 0; axis < 3; axis++) {
        lua_pushinteger(L, dimensions[axis]);
        lua_rawseti(L, -2, axis + 1);
    }
    lua_setfield(L, -2, key);
}

uint64_t get_integer(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    uint64_t value = (uint64_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

gpux_carveout get_carveout(lua_State *L, int table) {
    bool is_given = lua_getfield(L, table, "carveout") != LUA_TNIL;
    lua_pop(L, 1);
    return (gpux_carveout){is_given, (uint8_t)get_integer(L, table, "carveout")};
}

static int core_fail(lua_State *L) {
    fail(L, "%s", luaL_checkstring(L, 1));
}

static int refuse(lua_State *L) {
    note_infeasible(L, luaL_checkstring(L, 1));
    return core_fail(L);
}

static int set_library(lua_State *L) {
    luaL_checkstring(L, 1);
    lua_settop(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, LIBRARY_KEY);
    return 0;
}

/* Errors stay plain strings for scripts, so this knows the latest refusal by its text. */
static int is_infeasible(lua_State *L) {
    const char *message = luaL_checkstring(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, INFEASIBLE_KEY);
    lua_pushboolean(L, lua_isstring(L, -1) && strstr(message, lua_tostring(L, -1)));
    return 1;
}

static int counters(lua_State *L) {
    lua_newtable(L);
    for (size_t i = 0; gpux_counter_at(i); i++) {
        lua_newtable(L);
        set_text(L, "name", gpux_counter_at(i)->name);
        set_text(L, "help", gpux_counter_at(i)->help);
        set_text(L, "nsight", gpux_counter_at(i)->nsight);
        set_flag(L, "is_of_sm", gpux_counter_at(i)->is_of_sm);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

int luaopen_gpux_core(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"fail", core_fail},          {"refuse", refuse},
        {"set_library", set_library}, {"is_infeasible", is_infeasible},
        {"counters", counters},       {"read_cells", core_read_cells},
        {"demangle", core_demangle},  {"read_literal", core_read_literal},
        {"shim", core_shim},          {"snapshot", core_snapshot},
        {"trace", core_trace},        {NULL, NULL}};
    luaL_newlib(L, functions);
    set_text(L, "version", GPUX_VERSION);
    set_text(L, "lua", LUA_VERSION_MAJOR "." LUA_VERSION_MINOR "." LUA_VERSION_RELEASE);
    open_arch(L);
    open_kernel(L);
    open_system(L);
    open_device(L);
    open_array(L);
    open_process(L);
    open_unnamed_file(L);
    open_hash(L);
    open_compression(L);
    open_elf(L);
    open_memory(L);
    open_program(L);
    return 1;
}
