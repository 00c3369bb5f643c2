/* The Lua module gpux.core: a thin binding of the engine, for lua/gpux alone to use.
 *
 * Nearly every Lua call can jump out. So each function checks its arguments, makes its userdata,
 * and only then acquires the engine's object. */
#pragma once

#include "gpux.h"

#include <lauxlib.h>
#include <lua.h>
#include <sys/types.h>

#define ARCH "gpux.arch"
#define KERNEL "gpux.kernel"
#define SYSTEM "gpux.system"
#define DEVICE "gpux.device"
#define ARRAY "gpux.array"

int luaopen_gpux_core(lua_State *L);

/* Each adds its functions to the module table on top of the stack. */
void open_arch(lua_State *L);
void open_kernel(lua_State *L);
void open_system(lua_State *L);
void open_device(lua_State *L);
void open_array(lua_State *L);
void open_process(lua_State *L);
void open_unnamed_file(lua_State *L);
void open_hash(lua_State *L);
void open_compression(lua_State *L);
void open_elf(lua_State *L);
void open_memory(lua_State *L);
void open_program(lua_State *L);

/* Of the files that have only one. */
int core_read_cells(lua_State *L);
int core_demangle(lua_State *L);
int core_read_literal(lua_State *L);
int core_shim(lua_State *L);
int core_snapshot(lua_State *L);
int core_trace(lua_State *L);

/* Raises an error at the innermost line outside the gpux library. Takes lua_pushfstring formats. */
_Noreturn void fail(lua_State *L, const char *format, ...);
void raise_if(lua_State *L, gpux_status status, const gpux_error *error);

/* For a method that takes at most so many arguments, with its self: refuses those that it would
 * drop. */
void check_surplus(lua_State *L, const char *name, int most);

/* A userdata that holds one pointer, at first NULL. */
void *new_handle(lua_State *L, const char *type, int user_values);
void *check_handle(lua_State *L, int index, const char *type);
/* Gives argument 1's pointer, and leaves NULL in its place. */
void *take_handle(lua_State *L, const char *type);
void define_type(lua_State *L, const char *type, const luaL_Reg *methods);

void set_integer(lua_State *L, const char *key, uint64_t value);
void set_text(lua_State *L, const char *key, const char *text);
void set_flag(lua_State *L, const char *key, bool value);
/* Leaves out a size that is 0. */
void set_dimensions(lua_State *L, const char *key, const uint32_t *dimensions);

/* 0 when the field is absent. The Lua side has checked its range. */
uint64_t get_integer(lua_State *L, int table, const char *key);
gpux_carveout get_carveout(lua_State *L, int table);

/* fork, for a child that is killed when this process ends. */
pid_t fork_dependent(void);
/* For a process that was just forked. */
void use_fresh_heap(lua_State *L);

/* Ends the process as SIGPIPE would have, if core.outlive_pipes has put that off. */
void raise_deferred_sigpipe(void);

/* A Lua file, whose luaL_Stream begins `size` zeroed bytes. On failure it is closed, and errno is
 * set. */
void *push_unnamed_file(lua_State *L, const char *folder, size_t size);
void push_hash(lua_State *L, const void *bytes, size_t size);
void push_occupancy(lua_State *L, const gpux_occupancy *occupancy);

/* A device's userdata. Its user value is its system's, which keeps that alive. */
struct device_handle {
    gpux_system **system; /* points to NULL once closed */
    size_t index;
};

/* Refuses a call from a policy, which the engine is waiting for. */
void check_not_running(lua_State *L);

/* Refuses that too, and a device that was closed. */
gpux_device *check_device(lua_State *L, int index);
