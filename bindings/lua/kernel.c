/* Modules of PTX or machine code, and their kernels. */
#include "lua/core.h"

#include <string.h>

#define MODULE "gpux.module"

/* core.module(text, file) */
static int new_module(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length), *file = luaL_checkstring(L, 2);
    gpux_error error;
    raise_if(L, gpux_module_new(text, length, file, new_handle(L, MODULE, 0), &error), &error);
    return 1;
}

/* core.sass_module(listing, file, PTX module or nil) */
static int new_sass_module(lua_State *L) {
    size_t length;
    const char *listing = luaL_checklstring(L, 1, &length), *file = luaL_checkstring(L, 2);
    const gpux_module *ptx = lua_isnoneornil(L, 3) ? NULL : check_handle(L, 3, MODULE);
    lua_settop(L, 3);
    gpux_module **handle = new_handle(L, MODULE, 1);
    lua_pushvalue(L, 3);
    lua_setiuservalue(L, -2, 1);
    gpux_error error;
    raise_if(L, gpux_module_new_sass(listing, length, file, ptx, handle, &error), &error);
    return 1;
}

static int release_module(lua_State *L) {
    gpux_module_free(take_handle(L, MODULE));
    return 0;
}

static int list_names(lua_State *L, const char *(*name_at)(const gpux_module *, size_t)) {
    const gpux_module *module = check_handle(L, 1, MODULE);
    lua_newtable(L);
    for (size_t i = 0; name_at(module, i); i++) {
        lua_pushstring(L, name_at(module, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int names(lua_State *L) {
    return list_names(L, gpux_module_kernel_name);
}

static int externals(lua_State *L) {
    return list_names(L, gpux_module_external);
}

static int describe_module(lua_State *L) {
    gpux_module_info info = gpux_module_describe(check_handle(L, 1, MODULE));
    lua_newtable(L);
    set_text(L, "target", info.target);
    set_flag(L, "is_debug", info.is_debug);
    set_flag(L, "shares_variables", info.shares_variables);
    set_flag(L, "has_function_pointers", info.has_function_pointers);
    set_integer(L, "variable_bytes", gpux_module_variable_bytes(check_handle(L, 1, MODULE)));
    if (info.has_heap)
        set_integer(L, "heap_offset", info.heap_offset);
    return 1;
}

/* module:defines(name): "kernel", "variable" or nil. */
static int defines(lua_State *L) {
    const gpux_module *module = check_handle(L, 1, MODULE);
    const char *name = luaL_checkstring(L, 2);
    const char *other = gpux_module_has_variable(module, name) ? "variable" : NULL;
    lua_pushstring(L, gpux_module_has_kernel(module, name) ? "kernel" : other);
    return 1;
}

static int variables(lua_State *L) {
    const gpux_module *module = check_handle(L, 1, MODULE);
    gpux_variable variable;
    lua_newtable(L);
    for (size_t i = 0; gpux_module_variable(module, i, &variable); i++) {
        lua_newtable(L);
        set_text(L, "name", variable.name);
        set_text(L, "space", variable.is_constant ? "const" : "global");
        set_integer(L, "offset", variable.offset);
        set_integer(L, "size", variable.size);
        set_flag(L, "is_managed", variable.is_managed);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* module:initialise(device, address), in zeroed memory. */
static int initialise(lua_State *L) {
    const gpux_module *module = check_handle(L, 1, MODULE);
    uint64_t address = (uint64_t)luaL_checkinteger(L, 3);
    void *bytes =
        gpux_device_memory(check_device(L, 2), address, gpux_module_variable_bytes(module));
    luaL_argcheck(L, bytes, 3, "no array holds the module's variables there");
    gpux_error error;
    raise_if(L, gpux_module_initialise(module, address, bytes, &error), &error);
    return 0;
}

/* module:image(address): the same, as a string. */
static int image(lua_State *L) {
    const gpux_module *module = check_handle(L, 1, MODULE);
    uint64_t address = (uint64_t)luaL_checkinteger(L, 2), size = gpux_module_variable_bytes(module);
    luaL_Buffer buffer;
    void *bytes = memset(luaL_buffinitsize(L, &buffer, size), 0, size);
    gpux_error error;
    raise_if(L, gpux_module_initialise(module, address, bytes, &error), &error);
    luaL_pushresultsize(&buffer, size);
    return 1;
}

/* The value stays on the stack, which keeps text alive. */
static int field(lua_State *L, const char *key) {
    lua_getfield(L, 3, key);
    return lua_gettop(L);
}

/* module:kernel(name, compilation) */
static int new_kernel(lua_State *L) {
    const gpux_module *module = check_handle(L, 1, MODULE);
    const char *name = luaL_checkstring(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    gpux_compilation compilation = {
        .max_registers = (uint32_t)get_integer(L, 3, "max_registers"),
        .load_cache = lua_tostring(L, field(L, "load_cache")),
        .store_cache = lua_tostring(L, field(L, "store_cache")),
        .forces_load_cache = lua_toboolean(L, field(L, "forces_load_cache")),
        .forces_store_cache = lua_toboolean(L, field(L, "forces_store_cache")),
        .never_fuses = lua_toboolean(L, field(L, "never_fuses")),
        .is_unoptimised = lua_toboolean(L, field(L, "is_unoptimised")),
        .registers = (uint32_t)get_integer(L, 3, "registers"),
        .spill_bytes = (uint32_t)get_integer(L, 3, "spill_bytes"),
        .has_spill_bytes = lua_toboolean(L, field(L, "spill_bytes"))};
    gpux_error error;
    gpux_kernel **handle = new_handle(L, KERNEL, 0);
    raise_if(L, gpux_kernel_new_compiled(module, name, &compilation, handle, &error), &error);
    return 1;
}

static int release_kernel(lua_State *L) {
    gpux_kernel_free(take_handle(L, KERNEL));
    return 0;
}

static int describe(lua_State *L) {
    const gpux_kernel_info *info = gpux_kernel_describe(check_handle(L, 1, KERNEL));
    lua_newtable(L);
    set_integer(L, "registers", info->registers);
    set_integer(L, "shared", info->shared);
    set_integer(L, "instructions", info->instructions);
    set_integer(L, "local_bytes", info->local);
    set_flag(L, "needs_variables", info->needs_variables);
    lua_newtable(L);
    for (uint32_t i = 0; i < info->parameter_count; i++) {
        lua_newtable(L);
        set_text(L, "name", info->parameters[i].name);
        set_text(L, "type", info->parameters[i].type);
        set_integer(L, "size", info->parameters[i].size);
        set_integer(L, "offset", info->parameters[i].offset);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "parameters");
    return 1;
}

static int properties(lua_State *L) {
    static const char *const floats[] = {"f16", "bf16", "f32", "f64"}; /* by GPUX_ADDS bit */
    const gpux_kernel *kernel = check_handle(L, 1, KERNEL);
    const gpux_kernel_properties *own = gpux_kernel_properties_of(kernel);
    lua_newtable(L);
    set_integer(L, "max_threads", own->max_threads);
    set_dimensions(L, "required_block", own->required_block);
    set_integer(L, "max_cluster_blocks", own->max_cluster_blocks);
    set_dimensions(L, "required_cluster", own->required_cluster);
    set_flag(L, "needs_cluster", own->needs_cluster);
    set_integer(L, "declared_local", own->declared_local);
    set_flag(L, "prints", own->prints);
    set_flag(L, "uses_heap", own->uses_heap);
    set_flag(L, "rounding_varies", own->rounding_varies);
    set_flag(L, "order_varies", own->order_varies);
    set_flag(L, "has_timed_variables", own->has_timed_variables);
    lua_newtable(L);
    for (unsigned i = 0; i < 4; i++)
        if (own->added_floats >> i & 1)
            set_flag(L, floats[i], true);
    lua_setfield(L, -2, "added_floats");
    lua_newtable(L);
    for (uint32_t i = 0; i < gpux_kernel_describe(kernel)->parameter_count; i++) {
        lua_pushboolean(L, own->timed_parameters[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "timed_parameters");
    return 1;
}

void open_kernel(lua_State *L) {
    static const luaL_Reg module_methods[] = {{"names", names},
                                              {"externals", externals},
                                              {"describe", describe_module},
                                              {"defines", defines},
                                              {"kernel", new_kernel},
                                              {"variables", variables},
                                              {"initialise", initialise},
                                              {"image", image},
                                              {"__gc", release_module},
                                              {NULL, NULL}};
    static const luaL_Reg kernel_methods[] = {
        {"describe", describe}, {"properties", properties}, {"__gc", release_kernel}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"module", new_module}, {"sass_module", new_sass_module}, {NULL, NULL}};
    define_type(L, MODULE, module_methods);
    define_type(L, KERNEL, kernel_methods);
    luaL_setfuncs(L, functions, 0);
}
