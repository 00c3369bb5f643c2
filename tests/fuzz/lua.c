/* The libFuzzer program for the targets in lua/. Each step from one line of Lua to the next counts
 * as coverage, and any error that a target lets through is a fault. */
#include "lua/core.h"

#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEP_BITS = 15, MOST_GROWTH = 64 };
enum { HANDLER = 1, TARGET, MUTATOR }; /* these stay on the stack */

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static uint8_t steps[1 << STEP_BITS] __attribute__((used, section("__libfuzzer_extra_counters")));
static uint32_t previous_place;
static lua_State *state;

/* Instrumenting this would take most of the time, and tell the fuzzer nothing. */
#ifdef __clang__
__attribute__((no_sanitize("coverage", "address", "undefined")))
#endif
static void
count_step(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "S", frame);
    uint32_t function = (uint32_t)frame->srclen << 20 ^ (uint32_t)frame->lastlinedefined << 10;
    uint32_t place = (function ^ (uint32_t)frame->currentline) * 0x9E3779B1U >> (32 - STEP_BITS);
    uint8_t *count = &steps[place ^ previous_place >> 1];
    *count = (uint8_t)(*count + (*count < UINT8_MAX));
    previous_place = place;
}

static int add_traceback(lua_State *L) {
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static void check(int status) {
    if (status == LUA_OK)
        return;
    (void)fprintf(stderr, "fault: %s\n", lua_tostring(state, -1));
    abort();
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    const char *root = getenv("GPUX_FUZZ_ROOT");
    state = luaL_newstate();
    luaL_openlibs(state);
    luaL_requiref(state, "gpux.core", luaopen_gpux_core, 0);
    lua_settop(state, 0);
    lua_pushcfunction(state, add_traceback);
    check(
        luaL_loadfile(state, lua_pushfstring(state, "%s/tests/fuzz/start.lua", root ? root : ".")));
    lua_remove(state, -2);
    check(lua_pcall(state, 0, 2, HANDLER));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    previous_place = 0;
    lua_pushvalue(state, TARGET);
    lua_pushlstring(state, (const char *)data, size);
    lua_sethook(state, count_step, LUA_MASKLINE, 0);
    check(lua_pcall(state, 1, 0, HANDLER));
    lua_sethook(state, NULL, 0, 0);
    return 0;
}

static int mutate_bytes(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    luaL_Buffer buffer;
    uint8_t *copy = memcpy(luaL_buffinitsize(L, &buffer, size + MOST_GROWTH), bytes, size);
    luaL_pushresultsize(&buffer, LLVMFuzzerMutate(copy, size, size + MOST_GROWTH));
    return 1;
}

/* The target's own mutator has the first turn. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    lua_settop(state, MUTATOR);
    lua_pushvalue(state, MUTATOR);
    lua_pushlstring(state, (const char *)data, size);
    lua_pushcfunction(state, mutate_bytes);
    lua_pushinteger(state, seed);
    check(lua_pcall(state, 3, 1, HANDLER));
    size_t length;
    const char *changed = lua_tolstring(state, -1, &length);
    if (!changed || length > room)
        return LLVMFuzzerMutate(data, size, room);
    memcpy(data, changed, length);
    return length;
}
