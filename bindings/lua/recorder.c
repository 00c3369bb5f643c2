/* An observer that keeps what happens in a window of cycles, over any number of launches. Its
 * memory is bounded: slices end early when there are too many, and bandwidth gets coarser. */
#include "lua/observer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { BINS = 2048, FINEST_STEP = 16, FEWEST_SLICES = 1024 };

struct slice {
    uint64_t from, to, block;
    uint32_t launch, sm, partition, warp, instruction;
    uint16_t kind, counter;
};

struct recorder {
    gpux_observer observer;
    uint64_t from, to;
    uint64_t slices_to; /* `to`, until there are too many */
    uint64_t offset;    /* the cycle in which the running launch began */
    uint32_t launch;
    bool ran_out_of_memory;

    struct slice *slices;
    size_t count, capacity, most;

    uint64_t step;  /* cycles a bin */
    uint64_t *bins; /* by counter, then by time */
    size_t counters;
    bool sms[];
};

/* A total order, so that the result does not depend on the host's qsort. */
static int compare_slices(const void *left, const void *right) {
    const struct slice *a = left, *b = right;
    const uint64_t keys[][2] = {{a->from, b->from},
                                {a->kind, b->kind},
                                {a->sm, b->sm},
                                {a->block, b->block},
                                {a->warp, b->warp}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* Sorts the slices, and ends their window early enough to hold no more than `most`. */
static void trim(struct recorder *r) {
    if (r->count)
        qsort(r->slices, r->count, sizeof *r->slices, compare_slices);
    if (r->count > r->most)
        r->slices_to = MIN(r->slices_to, r->slices[r->most].from);
    while (r->count && r->slices[r->count - 1].from >= r->slices_to)
        r->count--;
}

static bool make_room(struct recorder *r) {
    if (r->count == r->capacity && r->count >= 2 * r->most)
        trim(r);
    if (r->count < r->capacity)
        return true;
    size_t capacity = MAX(2 * r->capacity, FEWEST_SLICES);
    struct slice *slices = realloc(r->slices, capacity * sizeof *slices);
    r->ran_out_of_memory |= !slices;
    if (slices) {
        r->slices = slices;
        r->capacity = capacity;
    }
    return slices != NULL;
}

static void add_slice(struct recorder *r, const gpux_event *event) {
    uint64_t from = MAX(r->offset + event->from, r->from), to = r->offset + event->to;
    if (from < MIN(to, r->slices_to) && make_room(r))
        r->slices[r->count++] = (struct slice){.from = from,
                                               .to = to,
                                               .block = event->block,
                                               .launch = r->launch,
                                               .sm = event->sm,
                                               .partition = event->partition,
                                               .warp = event->warp,
                                               .instruction = event->instruction,
                                               .kind = (uint16_t)event->kind,
                                               .counter = (uint16_t)event->counter};
}

/* Widens the bins until they reach `end`. */
static void cover(struct recorder *r, uint64_t end) {
    for (; end > r->from && (end - r->from - 1) / r->step >= BINS; r->step *= 2) {
        for (uint64_t *bins = r->bins; bins < r->bins + r->counters * BINS; bins += BINS) {
            for (size_t i = 0; i < BINS / 2; i++)
                bins[i] = bins[2 * i] + bins[2 * i + 1];
            memset(bins + BINS / 2, 0, BINS / 2 * sizeof *bins);
        }
    }
}

/* Spreads a transfer evenly over its cycles, without losing a byte to rounding. */
static void add_bytes(struct recorder *r, const gpux_event *event) {
    uint64_t start = r->offset + event->from, cycles = event->to - event->from;
    uint64_t from = MAX(start, r->from), end = MIN(start + cycles, r->to);
    if (from < end)
        cover(r, end);
    while (from < end) {
        uint64_t bin = (from - r->from) / r->step;
        uint64_t to = MIN(r->from + (bin + 1) * r->step, end);
        r->bins[(size_t)event->counter * BINS + bin] +=
            event->amount * (to - start) / cycles - event->amount * (from - start) / cycles;
        from = to;
    }
}

static void notify(void *context, const gpux_event *event) {
    struct recorder *r = context;
    if (r->bins && !r->ran_out_of_memory)
        (event->kind == GPUX_EVENT_BYTES ? add_bytes : add_slice)(r, event);
}

/* core.recorder({ from, to, max_slices }, a boolean for each SM) */
static int new_recorder(lua_State *L) {
    size_t sms = (size_t)luaL_len(L, 2), bytes = sizeof(struct recorder) + sms * sizeof(bool);
    struct recorder *r = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
    luaL_setmetatable(L, RECORDER);
    r->observer = (gpux_observer){.kinds = GPUX_EVENT_BLOCK | GPUX_EVENT_WARP | GPUX_EVENT_STATE |
                                           GPUX_EVENT_UNIT | GPUX_EVENT_BYTES,
                                  .sms = r->sms,
                                  .notify = notify,
                                  .context = r};
    for (size_t sm = 0; sm < sms; sm++) {
        lua_geti(L, 2, (lua_Integer)sm + 1);
        r->sms[sm] = lua_toboolean(L, -1);
        lua_pop(L, 1);
    }
    r->from = get_integer(L, 1, "from");
    r->slices_to = r->to = get_integer(L, 1, "to");
    r->most = get_integer(L, 1, "max_slices");
    r->step = FINEST_STEP;
    r->counters = count_counters();
    r->bins = calloc(MAX(r->counters, 1), BINS * sizeof *r->bins);
    r->ran_out_of_memory = !r->bins;
    return 1;
}

static int release(lua_State *L) {
    struct recorder *r = luaL_checkudata(L, 1, RECORDER);
    free(r->slices);
    free(r->bins);
    r->slices = NULL;
    r->bins = NULL;
    return 0;
}

static struct recorder *check_recorder(lua_State *L) {
    struct recorder *r = luaL_checkudata(L, 1, RECORDER);
    if (r->ran_out_of_memory)
        fail(L, "the host has too little memory for this timeline; lower max_slices");
    luaL_argcheck(L, r->bins, 1, "the recorder was closed");
    return r;
}

/* recorder:begin(launch, cycle) says what is to come. */
static int begin(lua_State *L) {
    struct recorder *r = check_recorder(L);
    r->launch = (uint32_t)luaL_checkinteger(L, 2);
    r->offset = (uint64_t)luaL_checkinteger(L, 3);
    return 0;
}

static const char *name_of_kind(unsigned kind) {
    return kind == GPUX_EVENT_BLOCK   ? "block"
           : kind == GPUX_EVENT_WARP  ? "warp"
           : kind == GPUX_EVENT_STATE ? "state"
                                      : "unit";
}

/* recorder:each(visit) calls it for each slice in order of start, and gives the cycle in which the
 * slices end. The table that it passes is the same each time. */
static int each(lua_State *L) {
    struct recorder *r = check_recorder(L);
    trim(r);
    lua_settop(L, 2);
    lua_newtable(L);
    for (size_t i = 0; r->slices && i < r->count; i++) {
        struct slice slice = r->slices[i];
        lua_pushvalue(L, 2);
        lua_pushvalue(L, 3);
        set_text(L, "kind", name_of_kind(slice.kind));
        set_text(L, "counter", gpux_counter_at(slice.counter)->name);
        set_integer(L, "from", slice.from);
        set_integer(L, "to", MIN(slice.to, r->slices_to));
        set_integer(L, "launch", slice.launch);
        set_integer(L, "sm", slice.sm);
        set_integer(L, "partition", slice.partition);
        set_integer(L, "block", slice.block);
        set_integer(L, "warp", slice.warp);
        set_integer(L, "instruction", (uint64_t)slice.instruction + 1);
        lua_call(L, 1, 0);
    }
    lua_pushinteger(L, (lua_Integer)r->slices_to);
    return 1;
}

/* recorder:bytes(counter, end) gives a list of bytes up to that cycle, and the cycles for each. */
static int bytes(lua_State *L) {
    struct recorder *r = check_recorder(L);
    const char *name = luaL_checkstring(L, 2);
    uint64_t end = (uint64_t)luaL_checkinteger(L, 3);
    size_t counter = 0;
    while (counter < r->counters && strcmp(gpux_counter_at(counter)->name, name) != 0)
        counter++;
    luaL_argcheck(L, counter < r->counters, 2, "not a counter");
    cover(r, end);
    lua_newtable(L);
    for (size_t bin = 0; r->from + bin * r->step < end; bin++) {
        lua_pushinteger(L, (lua_Integer)r->bins[counter * BINS + bin]);
        lua_rawseti(L, -2, (lua_Integer)bin + 1);
    }
    lua_pushinteger(L, (lua_Integer)r->step);
    return 2;
}

void open_recorder(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"begin", begin}, {"each", each}, {"bytes", bytes}, {"__gc", release}, {NULL, NULL}};
    define_type(L, RECORDER, methods);
    lua_pushcfunction(L, new_recorder);
    lua_setfield(L, -2, "recorder");
}
