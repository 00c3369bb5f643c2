/* Policies whose functions are Lua's. lua/gpux/policy/host.lua makes a record for each instance,
 * with its `self`, its functions, and the tables that are filled in for every call. */
#pragma once

#include "lua/core.h"

/* A system's user values. */
enum { SYSTEM_AWAIT = 1, SYSTEM_HOST, SYSTEM_POLICIES };

/* The stack while the engine runs. A hook's record lies just above it. */
enum { AT_HOST = 2, AT_RECORDS, AT_RECORD };

/* What a scheduler's every call needs is in its record's array too, which is quicker to read. Its
 * warps are listed by position, and that list has each one's position under the warp. */
enum { QUICK_SELF = 1, QUICK_PICK, QUICK_LIST, QUICK_BY_POSITION };

/* What the engine is running for, on this thread. */
struct engine_call {
    lua_State *L; /* NULL when it is not running */
    const gpux_site *site;
    const gpux_warp *unplaced; /* that is being placed, and so is not resident yet */
    const uint64_t *yielded;   /* while a scheduler picks */
};
extern _Thread_local struct engine_call engine_call;

/* Makes the host's policies, and keeps them in the system that is on top of the stack. */
void load_policies(lua_State *L, int host, gpux_system_config *config);

/* gpux_launch_run, for a launch of the system at that index. A policy's error is raised. */
gpux_status run_with_policies(lua_State *L, int system, gpux_launch *launch, uint64_t instructions,
                              bool *finished, gpux_error *error);

/* policy_hooks.c. The functions that call a Lua policy of that kind. */
gpux_policy policy_hooks(const char *kind);

/* policy_values.c. Each pushes a table of the record's, brought up to date. */
void push_warp(lua_State *L, const gpux_warp *warp);
void push_event(lua_State *L, const gpux_notice *event);

/* The parent's table for an address, made at its first use. */
void push_table_at(lua_State *L, int parent, const void *key);

/* Tracks the warps and L1's lines, whether or not the policy has a callback for them. */
void track_event(lua_State *L, const gpux_notice *event);
void open_policy_values(lua_State *L);
