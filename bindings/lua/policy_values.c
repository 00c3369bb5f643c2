/* What a Lua policy is handed, and what it can call: warps, events, and the methods of `self`. */
#include "lua/policy.h"

#include <string.h>

#define WARP "gpux.warp"

/* A record's `warps` has each resident warp's table under its id, and the last to end here. */
enum { JUST_ENDED = 0 };

static const gpux_site *check_site(lua_State *L) {
    if (!engine_call.site)
        fail(L, "a policy can act only while one of its functions is being called");
    return engine_call.site;
}

void push_table_at(lua_State *L, int parent, const void *key) {
    if (lua_rawgetp(L, parent, key) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    parent = lua_absindex(L, parent);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, parent, key);
}

void push_warp(lua_State *L, const gpux_warp *warp) {
    lua_getfield(L, AT_RECORD, "warps");
    if (lua_rawgeti(L, -1, (lua_Integer)warp->id) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_createtable(L, 0, 8);
        set_integer(L, "id", warp->id);
        set_integer(L, "sm", engine_call.site->sm);
        set_integer(L, "block", warp->block);
        set_integer(L, "index", warp->index);
        luaL_setmetatable(L, WARP);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, (lua_Integer)warp->id);
    }
    lua_replace(L, -2);
}

static void set_position(lua_State *L, int list, lua_Integer position) {
    lua_pushvalue(L, -1);
    lua_rawseti(L, list, position + 1);
    lua_pushinteger(L, position);
    lua_rawset(L, list);
}

/* Keeps a scheduler's own list in step with its partition. */
static void track_position(lua_State *L, const gpux_notice *event) {
    if (lua_rawgeti(L, AT_RECORD, QUICK_BY_POSITION) == LUA_TNIL)
        return;
    int list = lua_gettop(L);
    lua_Integer position = event->warp.position;
    if (event->kind == GPUX_ON_WARP_START) {
        push_warp(L, &event->warp);
        set_position(L, list, position);
        return;
    }
    lua_rawgeti(L, list, position + 1);
    lua_pushnil(L);
    lua_rawset(L, list);
    for (; lua_rawgeti(L, list, position + 2) != LUA_TNIL; position++)
        set_position(L, list, position);
    lua_rawseti(L, list, position + 1);
}

static void track_start(lua_State *L, const gpux_warp *warp) {
    push_warp(L, warp);
    set_integer(L, "partition", warp->partition);
    if (lua_getfield(L, AT_RECORD, "resident") != LUA_TNIL) {
        lua_pushvalue(L, -2);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
}

static void track_end(lua_State *L, const gpux_warp *warp) {
    lua_getfield(L, AT_RECORD, "warps");
    if (lua_rawgeti(L, -1, (lua_Integer)warp->id) != LUA_TNIL) { /* this policy is the first */
        lua_rawseti(L, -2, JUST_ENDED);
        lua_pushnil(L);
        lua_rawseti(L, -2, (lua_Integer)warp->id);
    }
    if (lua_getfield(L, AT_RECORD, "resident") == LUA_TNIL)
        return;
    lua_Integer count = (lua_Integer)lua_rawlen(L, -1), gone = 1;
    lua_getfield(L, AT_RECORD, "warps");
    lua_rawgeti(L, -1, JUST_ENDED);
    for (; gone <= count && (lua_rawgeti(L, -3, gone), !lua_rawequal(L, -1, -2)); gone++)
        lua_pop(L, 1);
    lua_getfield(L, AT_RECORD, "resident");
    for (; gone <= count; gone++) {
        lua_rawgeti(L, -1, gone + 1);
        lua_rawseti(L, -2, gone);
    }
}

/* A line keeps its warp's table, which may have ended by the time that the line goes. */
static void track_fill(lua_State *L, const gpux_notice *event) {
    lua_getfield(L, AT_RECORD, "warps");
    if (!event->warp.id || lua_rawgeti(L, -1, (lua_Integer)event->warp.id) == LUA_TNIL)
        lua_pushboolean(L, false);
    lua_getfield(L, AT_RECORD, "fillers");
    lua_insert(L, -2);
    lua_rawseti(L, -2, event->place + 1);
}

void track_event(lua_State *L, const gpux_notice *event) {
    int top = lua_gettop(L);
    if (event->kind & (GPUX_ON_WARP_START | GPUX_ON_WARP_END))
        track_position(L, event);
    if (event->kind == GPUX_ON_WARP_START)
        track_start(L, &event->warp);
    else if (event->kind == GPUX_ON_WARP_END)
        track_end(L, &event->warp);
    else if (event->kind == GPUX_ON_L1_FILL)
        track_fill(L, event);
    lua_settop(L, top);
}

/* One table serves all instructions that are alike. Kinds and units are the engine's own literals,
 * so their addresses tell them apart. */
static void push_next(lua_State *L, const gpux_warp *warp) {
    static const char tree;
    if (!warp->kind) {
        lua_pushnil(L);
        return;
    }
    const void *const path[] = {&tree, warp->unit, warp->kind};
    int top = lua_gettop(L);
    lua_pushvalue(L, LUA_REGISTRYINDEX);
    for (size_t i = 0; i < sizeof path / sizeof *path; i++)
        push_table_at(L, -1, path[i]);
    bool was_there = luaL_getsubtable(L, -1, warp->opcode);
    lua_copy(L, -1, top + 1);
    lua_settop(L, top + 1);
    if (was_there)
        return;
    set_text(L, "opcode", warp->opcode);
    set_text(L, "unit", warp->unit);
    set_text(L, "kind", warp->kind);
}

static void set_event_warp(lua_State *L, const gpux_notice *event) {
    bool is_of_line = event->kind & (GPUX_ON_L1_FILL | GPUX_ON_L1_EVICT);
    if (is_of_line || event->kind == GPUX_ON_WARP_END) {
        lua_getfield(L, AT_RECORD, is_of_line ? "fillers" : "warps");
        if (lua_rawgeti(L, -1, is_of_line ? event->place + 1 : JUST_ENDED) != LUA_TTABLE) {
            lua_pop(L, 1);
            lua_pushnil(L);
        }
        lua_replace(L, -2);
    } else {
        push_warp(L, &event->warp);
    }
    lua_setfield(L, -2, "warp");
}

void push_event(lua_State *L, const gpux_notice *event) {
    unsigned kind = event->kind;
    lua_getfield(L, AT_RECORD, "events");
    lua_rawgeti(L, -1, kind);
    lua_replace(L, -2);
    set_integer(L, "cycle", event->cycle);
    if (kind & (GPUX_ON_LAUNCH_START | GPUX_ON_BLOCK_START | GPUX_ON_BLOCK_END)) {
        set_text(L, "kernel", event->kernel);
        set_integer(L, "block", event->block);
        set_integer(L, "warps", event->block_warps);
        set_integer(L, "blocks_per_sm", event->blocks_per_sm);
        return;
    }
    set_event_warp(L, event);
    if (kind & (GPUX_ON_ISSUE | GPUX_ON_BRANCH)) {
        set_integer(L, "pc", event->pc);
        set_integer(L, "mask", event->lanes);
        set_integer(L, "lanes", (uint64_t)__builtin_popcountll(event->lanes));
    }
    if (kind == GPUX_ON_ISSUE) {
        push_next(L, &event->warp);
        lua_setfield(L, -2, "instruction");
    } else if (kind == GPUX_ON_BRANCH) {
        set_integer(L, "taken", (uint64_t)__builtin_popcountll(event->taken));
        set_flag(L, "diverges", event->taken && event->taken != event->lanes);
    } else if (kind & (GPUX_ON_L1_FILL | GPUX_ON_L1_EVICT)) {
        set_integer(L, "address", event->address);
    } else if (event->lines) {
        set_integer(L, "address", event->address);
        set_integer(L, "pc", event->pc);
        set_integer(L, "sectors", event->sectors);
        set_integer(L, "lines", event->lines);
    }
}

/* The one whose table is the first argument. */
static gpux_warp look_up_warp(lua_State *L) {
    const gpux_site *site = engine_call.site;
    uint64_t id = get_integer(L, 1, "id");
    bool is_of_sm = site && get_integer(L, 1, "sm") == site->sm;
    gpux_warp warp;
    if (is_of_sm && engine_call.unplaced && engine_call.unplaced->id == id)
        return *engine_call.unplaced;
    return is_of_sm && gpux_site_warp(site, id, &warp) ? warp
                                                       : (gpux_warp){.state = GPUX_WARP_EXITED};
}

enum { FIELD_STATE = 1, FIELD_PC, FIELD_LANES, FIELD_NEXT, FIELD_YIELDED };

static void push_yielded(lua_State *L, const gpux_warp *warp) {
    const uint64_t *yielded = engine_call.yielded;
    if (yielded && warp->state != GPUX_WARP_EXITED && warp->partition == engine_call.site->unit)
        lua_pushboolean(L, (yielded[warp->position / 64] >> warp->position % 64 & 1) != 0);
    else
        lua_pushnil(L);
}

/* The fields that change are looked up when they are read. The upvalue numbers them by name. */
static int index_warp(lua_State *L) {
    static const char *const states[] = {"active", "memory", "barrier", "exited"};
    if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL)
        return 0;
    lua_Integer field = lua_tointeger(L, -1);
    gpux_warp warp = look_up_warp(L);
    if (field == FIELD_STATE)
        lua_pushstring(L, states[warp.state]);
    else if (field == FIELD_LANES)
        lua_pushinteger(L, __builtin_popcountll(warp.lanes));
    else if (field == FIELD_YIELDED)
        push_yielded(L, &warp);
    else if (field == FIELD_PC && warp.kind)
        lua_pushinteger(L, warp.pc);
    else
        push_next(L, &warp);
    return 1;
}

static int refuse_if(lua_State *L, const char *method, const char *problem) {
    if (problem)
        fail(L, "self:%s: %s", method, problem);
    return 0;
}

static lua_Integer check_whole(lua_State *L, const char *method, int index) {
    int is_whole = 0;
    lua_Integer value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &is_whole) : 0;
    if (!lua_istable(L, 1))
        fail(L, "call it with a colon, as in self:%s(...)", method);
    if (!is_whole)
        fail(L, "self:%s: got %s, expected a whole number", method, luaL_tolstring(L, index, NULL));
    return value;
}

static int count(lua_State *L) {
    check_surplus(L, "self:count", 3);
    if (lua_isnoneornil(L, 3)) {
        lua_settop(L, 2);
        lua_pushinteger(L, 1);
    }
    lua_Integer amount = check_whole(L, "count", 3);
    size_t length = 0;
    const char *name = lua_type(L, 2) == LUA_TSTRING ? lua_tolstring(L, 2, &length) : "";
    return refuse_if(L, "count",
                     gpux_site_count(check_site(L), strlen(name) == length ? name : "", amount));
}

static int limit_blocks(lua_State *L) {
    check_surplus(L, "self:limit_blocks", 2);
    bool lifts = lua_istable(L, 1) && lua_isnoneornil(L, 2);
    lua_Integer blocks = lifts ? 0 : check_whole(L, "limit_blocks", 2);
    if (blocks < 1 && !lifts)
        fail(L, "self:limit_blocks: got %I, expected at least 1, or nil for no limit", blocks);
    uint32_t limit = blocks > UINT32_MAX ? 0 : (uint32_t)blocks;
    return refuse_if(L, "limit_blocks", gpux_site_limit_blocks(check_site(L), limit));
}

static int prefetch(lua_State *L) {
    check_surplus(L, "self:prefetch", 2);
    lua_settop(L, 2);
    uint64_t address = (uint64_t)check_whole(L, "prefetch", 2);
    return refuse_if(L, "prefetch", gpux_site_prefetch(check_site(L), address));
}

void open_policy_values(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"count", count}, {"limit_blocks", limit_blocks}, {"prefetch", prefetch}, {NULL, NULL}};
    luaL_newmetatable(L, WARP);
    lua_newtable(L);
    set_integer(L, "state", FIELD_STATE);
    set_integer(L, "pc", FIELD_PC);
    set_integer(L, "lanes", FIELD_LANES);
    set_integer(L, "next", FIELD_NEXT);
    set_integer(L, "yielded", FIELD_YIELDED);
    lua_pushcclosure(L, index_warp, 1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "policy_methods");
}
