/* The engine's calls to a Lua policy. */
#include "lua/policy.h"

#include <string.h>

/* Pushes the instance's record, one of its functions, and `self`. */
static lua_State *enter(const gpux_site *site, const char *function) {
    lua_State *L = engine_call.L;
    engine_call.site = site;
    lua_settop(L, AT_RECORDS);
    lua_rawgeti(L, AT_RECORDS, *(const lua_Integer *)site->state);
    lua_getfield(L, AT_RECORD, function);
    lua_getfield(L, AT_RECORD, "self");
    return L;
}

/* The answer is on top of the stack. */
static _Noreturn void refuse(lua_State *L, const char *function, const char *expected) {
    lua_getfield(L, AT_HOST, "refuse");
    lua_pushvalue(L, AT_RECORD);
    lua_pushstring(L, function);
    lua_pushvalue(L, -4);
    lua_pushstring(L, expected);
    lua_call(L, 4, 0);
    __builtin_unreachable();
}

static void start(gpux_site *site) {
    lua_State *L = engine_call.L;
    engine_call.site = site;
    lua_settop(L, AT_RECORDS);
    lua_getfield(L, AT_HOST, "start");
    lua_pushinteger(L, *(const lua_Integer *)site->policy->context);
    const uint32_t place[] = {site->gpu, site->sm, site->unit, site->generation};
    for (size_t i = 0; i < sizeof place / sizeof *place; i++)
        lua_pushinteger(L, place[i]);
    lua_call(L, 5, 1);
    *(lua_Integer *)site->state = lua_tointeger(L, -1);
}

static void on_event(gpux_site *site, const gpux_notice *event) {
    lua_State *L = enter(site, "on");
    track_event(L, event);
    if (lua_rawgeti(L, -2, event->kind) == LUA_TNIL)
        return;
    lua_insert(L, -2);
    push_event(L, event);
    lua_call(L, 2, 0);
}

static void tick(gpux_site *site, const uint64_t *counts, uint64_t cycle) {
    lua_State *L = enter(site, "tick");
    lua_getfield(L, AT_RECORD, "counts");
    for (size_t i = 0; gpux_counter_at(i); i++) {
        lua_pushinteger(L, (lua_Integer)counts[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushinteger(L, (lua_Integer)cycle);
    lua_call(L, 3, 0);
}

/* Cuts the list on top of the stack to a length. */
static void cut_list(lua_State *L, uint32_t length) {
    for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i > length; i--) {
        lua_pushnil(L);
        lua_rawseti(L, -2, i);
    }
}

/* Loops with `position` at each candidate. */
#define EACH_CANDIDATE(position, c)                                                     \
    for (uint32_t word = 0; word < (c)->words; word++)                                  \
        for (uint64_t left = (c)->ready[word], position;                                \
             left && ((position) = word * 64U + (unsigned)__builtin_ctzll(left), true); \
             left &= left - 1)

static uint64_t idle_until(lua_State *L) {
    lua_Number cycle = lua_tonumber(L, -1);
    if (!lua_isnil(L, -1) && (lua_type(L, -1) != LUA_TNUMBER || !(cycle >= 0)))
        refuse(L, "pick", "a cycle or nothing after nil");
    return cycle < 0x1p63 ? (uint64_t)cycle : UINT64_MAX;
}

static uint32_t pick_warp(gpux_site *site, gpux_candidates *c) {
    enum { AT_WARPS = AT_RECORD + 1, AT_ANSWER, AT_LIST = AT_ANSWER + 2 };
    lua_State *L = engine_call.L;
    engine_call.site = site;
    lua_settop(L, AT_RECORDS);
    lua_rawgeti(L, AT_RECORDS, *(const lua_Integer *)site->state);
    lua_rawgeti(L, AT_RECORD, QUICK_BY_POSITION);
    lua_rawgeti(L, AT_RECORD, QUICK_PICK);
    lua_rawgeti(L, AT_RECORD, QUICK_SELF);
    lua_rawgeti(L, AT_RECORD, QUICK_LIST);
    uint32_t count = 0;
    EACH_CANDIDATE (position, c) {
        lua_rawgeti(L, AT_WARPS, (lua_Integer)position + 1);
        lua_rawseti(L, AT_LIST, ++count);
    }
    cut_list(L, count);
    lua_pushinteger(L, (lua_Integer)c->cycle);
    engine_call.yielded = c->yielded;
    lua_call(L, 3, 2);
    engine_call.yielded = NULL;
    if (!lua_toboolean(L, AT_ANSWER)) {
        c->idle_until = idle_until(L);
        return GPUX_IDLE;
    }
    lua_copy(L, AT_ANSWER, -1);
    uint64_t position =
        lua_rawget(L, AT_WARPS) == LUA_TNUMBER ? (uint64_t)lua_tointeger(L, -1) : c->count;
    if (position < c->count && (c->ready[position / 64] >> position % 64 & 1))
        return (uint32_t)position;
    lua_settop(L, AT_ANSWER);
    refuse(L, "pick", "one of the ready warps, or nil");
}

/* Pushes a list of the record's places that have room, each with its load under that name. */
static void offer_places(lua_State *L, const gpux_candidates *c, const char *load) {
    lua_getfield(L, AT_RECORD, "places");
    lua_getfield(L, AT_RECORD, "list");
    uint32_t count = 0;
    EACH_CANDIDATE (position, c) {
        lua_rawgeti(L, -2, (lua_Integer)position + 1);
        set_integer(L, load, c->loads[position]);
        lua_rawseti(L, -2, ++count);
    }
    cut_list(L, count);
    lua_replace(L, -2);
}

/* The answer is sought among the places, since the policy may have changed the list. */
static uint32_t place_taken(lua_State *L, const gpux_candidates *c, const char *expected) {
    lua_getfield(L, AT_RECORD, "places");
    EACH_CANDIDATE (position, c) {
        lua_rawgeti(L, -1, (lua_Integer)position + 1);
        if (lua_rawequal(L, -1, -3))
            return (uint32_t)position;
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    refuse(L, "pick", expected);
}

static uint32_t pick_partition(gpux_site *site, gpux_candidates *c) {
    lua_State *L = enter(site, "pick");
    offer_places(L, c, "warps");
    push_warp(L, c->warp);
    lua_pushinteger(L, (lua_Integer)c->cycle);
    engine_call.unplaced = c->warp;
    lua_call(L, 4, 1);
    engine_call.unplaced = NULL;
    return place_taken(L, c, "one of the partitions that have room");
}

static uint32_t pick_sm(gpux_site *site, gpux_candidates *c) {
    lua_State *L = enter(site, "pick");
    offer_places(L, c, "blocks");
    lua_pushinteger(L, (lua_Integer)c->block);
    lua_pushinteger(L, (lua_Integer)c->cycle);
    lua_call(L, 4, 1);
    return lua_toboolean(L, -1) ? place_taken(L, c, "one of the SMs that have room, or nil")
                                : GPUX_IDLE;
}

static bool bypass(gpux_site *site, const gpux_notice *load) {
    lua_State *L = enter(site, "bypass");
    push_event(L, load);
    lua_call(L, 2, 1);
    if (!lua_isnoneornil(L, -1) && !lua_isboolean(L, -1))
        refuse(L, "bypass", "true or false");
    return lua_toboolean(L, -1);
}

/* A line's table stays with its rank's place in the cache. */
static void call_with_line(gpux_site *site, bool is_new, const uint64_t *rank, uint64_t tick) {
    lua_State *L = enter(site, is_new ? "fill" : "hit");
    lua_getfield(L, AT_RECORD, "lines");
    push_table_at(L, lua_gettop(L), rank);
    lua_replace(L, -2);
    if (is_new)
        set_integer(L, "address", gpux_site_line(site, rank));
    lua_pushinteger(L, (lua_Integer)tick);
    lua_call(L, 3, 0);
}

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are the engine's. */
static void fill(gpux_site *site, uint64_t *rank, uint64_t tick) {
    call_with_line(site, true, rank, tick);
}

static void hit(gpux_site *site, uint64_t *rank, uint64_t tick) {
    call_with_line(site, false, rank, tick);
}

static uint32_t victim(gpux_site *site, uint64_t *ranks, uint32_t ways, uint64_t tick) {
    enum { AT_LINES = AT_RECORD + 1 };
    lua_State *L = enter(site, "victim");
    lua_getfield(L, AT_RECORD, "lines");
    lua_insert(L, AT_LINES);
    lua_getfield(L, AT_RECORD, "list");
    for (uint32_t way = 0; way < ways; way++) {
        push_table_at(L, AT_LINES, ranks + way);
        lua_rawseti(L, -2, way + 1);
    }
    cut_list(L, ways);
    lua_pushinteger(L, (lua_Integer)tick);
    lua_call(L, 3, 1);
    for (uint32_t way = 0; way < ways; way++) {
        push_table_at(L, AT_LINES, ranks + way);
        if (lua_rawequal(L, -1, -2))
            return way;
        lua_pop(L, 1);
    }
    refuse(L, "victim", "one of the set's lines");
}
/* NOLINTEND(readability-non-const-parameter) */

union number {
    uint64_t bits;
    float f32;
    double f64;
};

static void push_operand(lua_State *L, gpux_operand_type type, union number operand) {
    if (type == GPUX_F32 || type == GPUX_F64)
        lua_pushnumber(L, type == GPUX_F32 ? operand.f32 : operand.f64);
    else
        lua_pushinteger(L, type == GPUX_S32 ? (int32_t)operand.bits : (lua_Integer)operand.bits);
}

static uint64_t compute(gpux_site *site, const gpux_operands *operands) {
    lua_State *L = enter(site, "compute");
    for (uint32_t i = 0; i < operands->count; i++)
        push_operand(L, operands->type, (union number){operands->bits[i]});
    lua_call(L, 1 + (int)operands->count, 1);
    int is_whole = 0;
    union number result = {(uint64_t)lua_tointegerx(L, -1, &is_whole)};
    bool is_float = operands->type == GPUX_F32 || operands->type == GPUX_F64;
    if (lua_type(L, -1) != LUA_TNUMBER || !(is_float || is_whole))
        refuse(L, "compute", is_float ? "a number" : "a whole number");
    if (operands->type == GPUX_F32)
        result.f32 = (float)lua_tonumber(L, -1);
    else if (operands->type == GPUX_F64)
        result.f64 = lua_tonumber(L, -1);
    return result.bits;
}

gpux_policy policy_hooks(const char *kind) {
    static const struct {
        const char *kind;
        gpux_policy functions;
    } kinds[] = {{"scheduler", {.pick = pick_warp, .may_idle = true}},
                 {"placement", {.pick = pick_partition}},
                 {"dispatcher", {.pick = pick_sm, .may_idle = true}},
                 {"bypass", {.bypass = bypass}},
                 {"replacement", {.fill = fill, .hit = hit, .victim = victim}},
                 {"instruction", {.compute = compute}}};
    gpux_policy policy = {0};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(kinds[i].kind, kind) == 0)
            policy = kinds[i].functions;
    policy.state_size = sizeof(lua_Integer); /* the number of the instance's record */
    policy.start = start;
    policy.hear = on_event;
    policy.tick = tick;
    return policy;
}
