/* A kernel's instructions, and an observer that sums the counters for each. */
#include "lua/observer.h"

#include <string.h>

struct profiler {
    gpux_observer observer;
    size_t instructions, counters;
    uint64_t counts[]; /* by instruction, then by counter */
};

/* core.code(kernel) gives its instructions, and its module's file. */
static int code(lua_State *L) {
    const gpux_kernel *kernel = check_handle(L, 1, KERNEL);
    gpux_instruction instruction;
    lua_newtable(L);
    for (size_t i = 0; gpux_kernel_instruction(kernel, i, &instruction); i++) {
        lua_newtable(L);
        set_text(L, "opcode", instruction.opcode);
        set_text(L, "file", instruction.file);
        set_integer(L, "line", instruction.line);
        if (instruction.call_file) {
            set_text(L, "call_file", instruction.call_file);
            set_integer(L, "call_line", instruction.call_line);
        }
        if (instruction.text) {
            set_text(L, "sass", instruction.text);
            set_integer(L, "address", instruction.address);
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushstring(L, gpux_kernel_describe(kernel)->file);
    return 2;
}

static void notify(void *context, const gpux_event *event) {
    struct profiler *profiler = context;
    if (event->instruction < profiler->instructions)
        profiler->counts[event->instruction * profiler->counters + event->counter] += event->amount;
}

/* core.profiler(kernel) */
static int new_profiler(lua_State *L) {
    size_t instructions = gpux_kernel_describe(check_handle(L, 1, KERNEL))->instructions;
    size_t counters = count_counters();
    size_t bytes = sizeof(struct profiler) + instructions * counters * sizeof(uint64_t);
    struct profiler *profiler = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
    profiler->observer =
        (gpux_observer){.kinds = GPUX_EVENT_COUNT, .notify = notify, .context = profiler};
    profiler->instructions = instructions;
    profiler->counters = counters;
    luaL_setmetatable(L, PROFILER);
    return 1;
}

/* For each instruction, the counters that are not 0. */
static int counts(lua_State *L) {
    const struct profiler *profiler = luaL_checkudata(L, 1, PROFILER);
    const uint64_t *count = profiler->counts;
    lua_newtable(L);
    for (size_t i = 0; i < profiler->instructions; i++) {
        lua_newtable(L);
        for (size_t counter = 0; counter < profiler->counters; counter++, count++)
            if (*count)
                set_integer(L, gpux_counter_at(counter)->name, *count);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void open_profiler(lua_State *L) {
    static const luaL_Reg methods[] = {{"counts", counts}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"code", code}, {"profiler", new_profiler}, {NULL, NULL}};
    define_type(L, PROFILER, methods);
    luaL_setfuncs(L, functions, 0);
}
