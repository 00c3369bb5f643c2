/* A device's memory as a CUDA program sees it: bytes at addresses. Arrays that the program can
 * touch too lie in one sparse file, each at the offset that is its address. */
#include "lua/core.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MEMORY "gpux.memory"
#define MAPPING "gpux.mapping"

/* Its user values are its device, and the mappings by address. */
struct memory {
    int file;
};

struct mapping {
    void *start;
    size_t size;
};

static int unmap(lua_State *L) {
    struct mapping *mapping = luaL_checkudata(L, 1, MAPPING);
    if (mapping->start)
        munmap(mapping->start, mapping->size);
    mapping->start = NULL;
    return 0;
}

static gpux_device *device_of(lua_State *L) {
    luaL_checkudata(L, 1, MEMORY);
    lua_getiuservalue(L, 1, 1);
    gpux_device *device = check_device(L, -1);
    lua_pop(L, 1);
    return device;
}

static uint64_t check_word(lua_State *L, int index) {
    return (uint64_t)luaL_checkinteger(L, index);
}

static uint8_t *check_range(lua_State *L, int address, uint64_t size) {
    uint8_t *bytes = gpux_device_memory(device_of(L), check_word(L, address), size);
    if (!bytes)
        fail(L, "%I bytes at address %I are not within one array", (lua_Integer)size,
             lua_tointeger(L, address));
    return bytes;
}

/* core.memory(device). It must be kept for as long as the device has work. */
static int new_memory(lua_State *L) {
    check_device(L, 1);
    struct memory *memory = lua_newuserdatauv(L, sizeof *memory, 2);
    memory->file = -1;
    luaL_setmetatable(L, MEMORY);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 2);
    memory->file = memfd_create("gpux", MFD_CLOEXEC);
    if (memory->file < 0)
        fail(L, "cannot make shared memory: %s", strerror(errno));
    return 1;
}

static int file_of(lua_State *L) {
    return ((const struct memory *)luaL_checkudata(L, 1, MEMORY))->file;
}

static int close_file(lua_State *L) {
    close(file_of(L));
    return 0;
}

static int descriptor(lua_State *L) {
    lua_pushinteger(L, file_of(L));
    return 1;
}

static void *map(lua_State *L, uint64_t address, uint64_t size) {
    int file = file_of(L);
    lua_getiuservalue(L, 1, 2);
    struct mapping *mapping = lua_newuserdatauv(L, sizeof *mapping, 0);
    *mapping = (struct mapping){.size = size};
    luaL_setmetatable(L, MAPPING);
    off_t end = (off_t)(address + size);
    void *start = end > lseek(file, 0, SEEK_END) && ftruncate(file, end) != 0
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)address);
    if (start == MAP_FAILED)
        fail(L, "cannot map %I bytes of shared memory: %s", (lua_Integer)size, strerror(errno));
    return mapping->start = start;
}

/* memory:place(address, size, shared with the program, on the host) */
static int place(lua_State *L) {
    gpux_placement array = {
        .address = check_word(L, 2), .bytes = check_word(L, 3), .on_host = lua_toboolean(L, 5)};
    if (lua_toboolean(L, 4))
        array.memory = map(L, array.address, array.bytes);
    gpux_error error;
    raise_if(L, gpux_device_place(device_of(L), &array, &error), &error);
    if (array.memory)
        lua_rawseti(L, -2, (lua_Integer)array.address);
    return 0;
}

static int release(lua_State *L) {
    uint64_t address = check_word(L, 2);
    gpux_error error;
    raise_if(L, gpux_device_release(device_of(L), address, &error), &error);
    lua_getiuservalue(L, 1, 2);
    if (lua_rawgeti(L, -1, (lua_Integer)address) == LUA_TNIL)
        return 0;
    const struct mapping *mapping = lua_touserdata(L, -1);
    (void)fallocate(file_of(L), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)address,
                    (off_t)mapping->size);
    luaL_callmeta(L, -1, "__gc");
    lua_pushnil(L);
    lua_rawseti(L, -4, (lua_Integer)address);
    return 0;
}

static void note_copy(lua_State *L, gpux_copy copy) {
    gpux_error error;
    raise_if(L, gpux_system_note_copy(gpux_device_system(device_of(L)), &copy, &error), &error);
}

/* memory:is_valid(address) */
static int is_valid(lua_State *L) {
    lua_pushboolean(L, gpux_system_is_valid(gpux_device_system(device_of(L)), check_word(L, 2)));
    return 1;
}

/* memory:read(address, size) */
static int read_bytes(lua_State *L) {
    uint64_t size = check_word(L, 3);
    lua_pushlstring(L, (const char *)check_range(L, 2, size), size);
    return 1;
}

/* memory:write(address, bytes) */
static int write_bytes(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 3, &size);
    memcpy(check_range(L, 2, size), bytes, size);
    note_copy(L, (gpux_copy){.to = check_word(L, 2), .bytes = size, .is_fill = true});
    return 0;
}

/* memory:fill(address, size, byte) */
static int fill(lua_State *L) {
    uint64_t size = check_word(L, 3);
    memset(check_range(L, 2, size), (uint8_t)check_word(L, 4), size);
    note_copy(L, (gpux_copy){.to = check_word(L, 2), .bytes = size, .is_fill = true});
    return 0;
}

/* memory:move(to, from, size) */
static int move(lua_State *L) {
    uint64_t size = check_word(L, 4);
    memmove(check_range(L, 2, size), check_range(L, 3, size), size);
    note_copy(L, (gpux_copy){.to = check_word(L, 2), .from = check_word(L, 3), .bytes = size});
    return 0;
}

static size_t first_difference(const uint8_t *a, const uint8_t *b, size_t from, size_t size) {
    enum { BLOCK = 256 };
    while (size - from >= BLOCK && memcmp(a + from, b + from, BLOCK) == 0)
        from += BLOCK;
    while (from < size && a[from] == b[from])
        from++;
    return from;
}

/* memory:differs(address, bytes) */
static int differs(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 3, &size);
    lua_pushboolean(L, memcmp(check_range(L, 2, size), bytes, size) != 0);
    return 1;
}

/* core.differences(old, new, gap): offsets and sizes in turn of the runs that differ. A run bridges
 * up to `gap` equal bytes. */
static int differences(lua_State *L) {
    size_t size, new_size;
    const uint8_t *old = (const uint8_t *)luaL_checklstring(L, 1, &size);
    const uint8_t *now = (const uint8_t *)luaL_checklstring(L, 2, &new_size);
    luaL_argcheck(L, size == new_size, 2, "not as long as the first");
    uint64_t gap = check_word(L, 3);
    lua_Integer count = 0;
    lua_newtable(L);
    for (size_t next = first_difference(old, now, 0, size); next < size;) {
        size_t start = next, end;
        do {
            end = next + 1;
            next = end < size && old[end] != now[end] ? end : first_difference(old, now, end, size);
        } while (next < size && next - end <= gap);
        lua_pushinteger(L, (lua_Integer)start);
        lua_rawseti(L, -2, ++count);
        lua_pushinteger(L, (lua_Integer)(end - start));
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

void open_memory(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"place", place},       {"release", release}, {"read", read_bytes},
        {"write", write_bytes}, {"fill", fill},       {"move", move},
        {"is_valid", is_valid}, {"differs", differs}, {"descriptor", descriptor},
        {"__gc", close_file},   {NULL, NULL}};
    static const luaL_Reg mapping_methods[] = {{"__gc", unmap}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"memory", new_memory}, {"differences", differences}, {NULL, NULL}};
    define_type(L, MEMORY, methods);
    define_type(L, MAPPING, mapping_methods);
    luaL_setfuncs(L, functions, 0);
}
