/* Devices and launches. */
#include "lua/observer.h"
#include "lua/policy.h"

#define LAUNCH "gpux.launch"

enum { MAX_OBSERVERS = 8 };
enum { ITS_SYSTEM = 1, ITS_KERNEL, PRINTER }; /* a launch's user values; its observers follow */

gpux_device *check_device(lua_State *L, int index) {
    const struct device_handle *device = luaL_checkudata(L, index, DEVICE);
    check_not_running(L);
    if (!*device->system)
        fail(L, "the device was closed");
    return gpux_system_device(*device->system, device->index);
}

static int flush(lua_State *L) {
    gpux_error error;
    raise_if(L, gpux_device_flush(check_device(L, 1), &error), &error);
    return 0;
}

static void get_dimensions(lua_State *L, int table, const char *key, uint32_t *dimensions) {
    lua_getfield(L, table, key);
    for (int axis = 0; axis < 3; axis++) {
        lua_geti(L, -1, axis + 1);
        dimensions[axis] = (uint32_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static double get_number(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    double number = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return number;
}

static const gpux_observer *check_observer(lua_State *L, int index) {
    const gpux_observer *profiler = luaL_testudata(L, index, PROFILER);
    return profiler ? profiler : luaL_checkudata(L, index, RECORDER);
}

/* The launches in a list, in memory that is left on the stack. */
static gpux_after check_after(lua_State *L, int list) {
    luaL_checktype(L, list, LUA_TTABLE);
    size_t count = lua_rawlen(L, list);
    gpux_launch **launches = (gpux_launch **)lua_newuserdatauv(L, count * sizeof(void *), 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        launches[i] = check_handle(L, -1, LAUNCH);
        lua_pop(L, 1);
    }
    return (gpux_after){launches, count};
}

/* The config's list of names and their bytes in turn. The result is left on the stack. */
static const gpux_constant *check_constants(lua_State *L, int config, size_t *count) {
    int list = lua_gettop(L) + 1;
    *count = lua_getfield(L, config, "constants") == LUA_TTABLE ? lua_rawlen(L, list) / 2 : 0;
    gpux_constant *constants = lua_newuserdatauv(L, *count * sizeof *constants, 0);
    for (size_t i = 0; i < *count; i++) {
        bool are_strings = lua_rawgeti(L, list, 2 * (lua_Integer)i + 1) == LUA_TSTRING &&
                           lua_rawgeti(L, list, 2 * (lua_Integer)i + 2) == LUA_TSTRING;
        luaL_argcheck(L, are_strings, config, "a constant is two strings");
        constants[i].name = lua_tostring(L, -2);
        constants[i].bytes = lua_tolstring(L, -1, &constants[i].size);
        lua_pop(L, 2);
    }
    return constants;
}

/* For the device that is argument 1. */
static gpux_launch **new_launch_handle(lua_State *L, int user_values) {
    luaL_checkudata(L, 1, DEVICE);
    gpux_launch **handle = new_handle(L, LAUNCH, user_values);
    lua_getiuservalue(L, 1, 1);
    lua_setiuservalue(L, -2, ITS_SYSTEM);
    return handle;
}

/* device:copy(to, from or nil to fill, bytes, after [, untimed [, byte to fill with]]) */
static int new_copy(lua_State *L) {
    gpux_copy copy = {.to = (uint64_t)luaL_checkinteger(L, 2),
                      .from = (uint64_t)luaL_optinteger(L, 3, 0),
                      .bytes = (uint64_t)luaL_checkinteger(L, 4),
                      .untimed = lua_toboolean(L, 6),
                      .is_fill = lua_isnil(L, 3),
                      .value = (uint8_t)luaL_optinteger(L, 7, 0)};
    gpux_after after = check_after(L, 5);
    gpux_launch **handle = new_launch_handle(L, ITS_SYSTEM);
    gpux_error error;
    raise_if(L, gpux_copy_queue(check_device(L, 1), &copy, after, handle, &error), &error);
    return 1;
}

static bool get_flag(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

/* device:warm(rows, after) */
static int new_warming(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    gpux_warming rows = {.to = get_integer(L, 2, "to"),
                         .from = get_integer(L, 2, "from"),
                         .bytes = get_integer(L, 2, "bytes"),
                         .count = get_integer(L, 2, "count"),
                         .to_pitch = get_integer(L, 2, "to_pitch"),
                         .from_pitch = get_integer(L, 2, "from_pitch"),
                         .keeps_destination = get_flag(L, 2, "keeps_destination"),
                         .keeps_source = get_flag(L, 2, "keeps_source")};
    gpux_after after = check_after(L, 3);
    gpux_launch **handle = new_launch_handle(L, ITS_SYSTEM);
    gpux_error error;
    raise_if(L, gpux_warming_queue(check_device(L, 1), &rows, after, handle, &error), &error);
    return 1;
}

/* device:launch(kernel, config, argument bytes, untimed, after or nil to run alone, observer ...)
 */
static int new_launch(lua_State *L) {
    enum { AFTER = 6, FIRST_OBSERVER };
    gpux_observer observers[MAX_OBSERVERS];
    int count = 0;
    for (; FIRST_OBSERVER + count <= lua_gettop(L); count++) {
        luaL_argcheck(L, count < MAX_OBSERVERS, FIRST_OBSERVER + count, "too many observers");
        observers[count] = *check_observer(L, FIRST_OBSERVER + count);
    }
    gpux_launch_config config = {
        .shared = get_integer(L, 3, "shared"),
        .registers = (uint32_t)get_integer(L, 3, "registers"),
        .compiled_registers = (uint32_t)get_integer(L, 3, "compiled_registers"),
        .max_blocks_per_sm = (uint32_t)get_integer(L, 3, "max_blocks_per_sm"),
        .carveout = get_carveout(L, 3),
        .max_cycles = get_integer(L, 3, "max_cycles"),
        .variables = get_integer(L, 3, "variables"),
        .stack = (uint32_t)get_integer(L, 3, "stack"),
        .threads = (uint32_t)get_integer(L, 3, "threads"),
        .cooperative = get_integer(L, 3, "cooperative") != 0,
        .untimed = lua_toboolean(L, 5),
        .sampling = (gpux_sampling)get_integer(L, 3, "sampling"),
        .tolerance = get_number(L, 3, "tolerance"),
        .observers = observers,
        .observer_count = (size_t)count};
    get_dimensions(L, 3, "grid", config.grid);
    get_dimensions(L, 3, "block", config.block);
    get_dimensions(L, 3, "cluster", config.cluster);
    config.arguments = luaL_checklstring(L, 4, &config.argument_bytes);
    const gpux_kernel *kernel = check_handle(L, 2, KERNEL);
    bool is_alone = lua_isnoneornil(L, AFTER);
    gpux_after after = is_alone ? (gpux_after){0} : check_after(L, AFTER);
    config.constants = check_constants(L, 3, &config.constant_count);
    gpux_launch **handle = new_launch_handle(L, PRINTER + count);
    lua_pushvalue(L, 2);
    lua_setiuservalue(L, -2, ITS_KERNEL);
    lua_getfield(L, 3, "print");
    lua_setiuservalue(L, -2, PRINTER);
    for (int i = 0; i < count; i++) {
        lua_pushvalue(L, FIRST_OBSERVER + i);
        lua_setiuservalue(L, -2, PRINTER + 1 + i);
    }
    gpux_error error;
    gpux_device *device = check_device(L, 1);
    gpux_status status = is_alone
                             ? gpux_launch_new(device, kernel, &config, handle, &error)
                             : gpux_launch_queue(device, kernel, &config, after, handle, &error);
    raise_if(L, status, &error);
    return 1;
}

static int release_launch(lua_State *L) {
    gpux_launch_free(take_handle(L, LAUNCH));
    return 0;
}

/* Hands on what the kernel printed, whether or not it finished. */
static int close_launch(lua_State *L) {
    const gpux_launch *launch = check_handle(L, 1, LAUNCH);
    size_t size = 0;
    const char *text = launch ? gpux_launch_output(launch, &size) : "";
    bool prints = size && lua_getiuservalue(L, 1, PRINTER) == LUA_TFUNCTION;
    if (prints)
        lua_pushlstring(L, text, size);
    release_launch(L);
    if (prints)
        lua_call(L, 1, 0);
    return 0;
}

static gpux_launch *check_launch(lua_State *L) {
    gpux_launch *launch = check_handle(L, 1, LAUNCH);
    check_not_running(L);
    luaL_argcheck(L, launch, 1, "the launch was closed");
    return launch;
}

static int run(lua_State *L) {
    uint64_t instructions = (uint64_t)luaL_checkinteger(L, 2);
    bool finished;
    gpux_error error;
    gpux_launch *launch = check_launch(L);
    lua_getiuservalue(L, 1, ITS_SYSTEM);
    raise_if(L, run_with_policies(L, lua_gettop(L), launch, instructions, &finished, &error),
             &error);
    lua_pushboolean(L, finished);
    return 1;
}

/* When it was ready, started and ended; nothing until it has finished. */
static int times(lua_State *L) {
    gpux_times cycles;
    if (!gpux_launch_times(check_launch(L), &cycles))
        return 0;
    lua_pushinteger(L, (lua_Integer)cycles.ready);
    lua_pushinteger(L, (lua_Integer)cycles.started);
    lua_pushinteger(L, (lua_Integer)cycles.ended);
    return 3;
}

/* Its finished blocks and its warp instructions; nothing unless it is running. */
static int progress(lua_State *L) {
    gpux_progress done;
    if (!gpux_launch_progress(check_launch(L), &done))
        return 0;
    lua_pushinteger(L, (lua_Integer)done.finished_blocks);
    lua_pushinteger(L, (lua_Integer)done.warp_instructions);
    return 2;
}

static int describe(lua_State *L) {
    const gpux_launch_info *info = gpux_launch_describe(check_launch(L));
    lua_newtable(L);
    set_integer(L, "registers", info->registers);
    set_integer(L, "shared", info->shared);
    set_integer(L, "blocks", info->blocks);
    set_integer(L, "l1_capacity", info->l1_capacity);
    set_integer(L, "l2_capacity", info->l2_capacity);
    set_integer(L, "l3_capacity", info->l3_capacity);
    push_occupancy(L, &info->occupancy);
    lua_setfield(L, -2, "occupancy");
    return 1;
}

static int counters(lua_State *L) {
    const gpux_launch *launch = check_launch(L);
    uint64_t value;
    lua_newtable(L);
    for (size_t i = 0; gpux_counter_at(i); i++)
        if (gpux_launch_counter_at(launch, i, &value))
            set_integer(L, gpux_counter_at(i)->name, value);
    const char *name;
    int64_t own;
    for (size_t i = 0; (name = gpux_launch_own_counter(launch, i, &own)); i++) {
        lua_pushfstring(L, "counters.%s", name);
        lua_pushinteger(L, own);
        lua_settable(L, -3);
    }
    return 1;
}

/* Nothing unless it asked for sampling. */
static int estimate(lua_State *L) {
    static const char *const methods[] = {"whole", "waves", "trips", "launches"};
    gpux_estimate found;
    if (!gpux_launch_estimate(check_launch(L), &found))
        return 0;
    lua_newtable(L);
    set_integer(L, "error_cycles", found.error);
    set_integer(L, "timed_instructions", found.timed_instructions);
    set_text(L, "method", methods[found.method]);
    set_text(L, "reason", found.reason);
    set_flag(L, "outputs_valid", !found.has_invalid_outputs);
    return 1;
}

/* By the link's place in system:links(), for those that it used. */
static int link_bytes(lua_State *L) {
    const gpux_launch *launch = check_launch(L);
    uint64_t bytes;
    lua_newtable(L);
    for (size_t i = 0; gpux_launch_link_bytes(launch, i, &bytes); i++) {
        if (!bytes)
            continue;
        lua_pushinteger(L, (lua_Integer)bytes);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void open_device(lua_State *L) {
    static const luaL_Reg device_methods[] = {{"launch", new_launch},
                                              {"copy", new_copy},
                                              {"warm", new_warming},
                                              {"flush", flush},
                                              {NULL, NULL}};
    static const luaL_Reg launch_methods[] = {{"run", run},
                                              {"times", times},
                                              {"progress", progress},
                                              {"describe", describe},
                                              {"close", close_launch},
                                              {"counters", counters},
                                              {"estimate", estimate},
                                              {"link_bytes", link_bytes},
                                              {"__gc", release_launch},
                                              {"__close", release_launch},
                                              {NULL, NULL}};
    define_type(L, DEVICE, device_methods);
    define_type(L, LAUNCH, launch_methods);
    open_profiler(L);
    open_recorder(L);
}
