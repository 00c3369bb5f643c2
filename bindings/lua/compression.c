/* zstd and LZ4, for fat binaries and recordings. */
#include "lua/core.h"

#include <lz4.h>
#include <zstd.h>

#define CHUNK (1 << 20)
#define STREAM "gpux.zstd"

/* Each byte of an LZ4 block adds at most this many to the length of a match. */
#define LZ4_MOST_GAIN 255

static int give_up(lua_State *L, const char *reason) {
    luaL_pushfail(L);
    lua_pushstring(L, reason);
    return 2;
}

static int release_stream(lua_State *L) {
    ZSTD_freeDStream(take_handle(L, STREAM));
    return 0;
}

/* The output grows with the data, so a false size reserves no memory. */
static int unpack_zstd(lua_State *L, ZSTD_inBuffer input, size_t size) {
    ZSTD_DStream **stream = new_handle(L, STREAM, 0);
    lua_toclose(L, -1);
    *stream = ZSTD_createDStream();
    if (!*stream)
        fail(L, "out of memory");
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (size_t awaited = 1; awaited;) {
        size_t left = size - luaL_bufflen(&buffer), room = left < CHUNK ? left + 1 : CHUNK;
        ZSTD_outBuffer output = {luaL_prepbuffsize(&buffer, room), room, 0};
        awaited = ZSTD_decompressStream(*stream, &output, &input);
        if (ZSTD_isError(awaited))
            return give_up(L, ZSTD_getErrorName(awaited));
        if (output.pos > left)
            return give_up(L, "it is longer than stated");
        if (awaited && output.pos < room && input.pos == input.size)
            return give_up(L, "it is cut short");
        luaL_addsize(&buffer, output.pos);
    }
    if (luaL_bufflen(&buffer) != size)
        return give_up(L, "it is shorter than stated");
    luaL_pushresult(&buffer);
    return 1;
}

static int unpack_lz4(lua_State *L, const char *bytes, size_t length, size_t size) {
    if (length > LZ4_MAX_INPUT_SIZE || size > LZ4_MAX_INPUT_SIZE || size / LZ4_MOST_GAIN > length)
        return give_up(L, "its stated size is impossible");
    luaL_Buffer buffer;
    char *output = luaL_buffinitsize(L, &buffer, size);
    if (LZ4_decompress_safe(bytes, output, (int)length, (int)size) != (int)size)
        return give_up(L, "it is no LZ4 block of the stated size");
    luaL_pushresultsize(&buffer, size);
    return 1;
}

/* core.decompress(format, bytes, size): one zstd frame or one LZ4 block. */
static int decompress(lua_State *L) {
    static const char *const formats[] = {"zstd", "lz4", NULL};
    bool is_lz4 = luaL_checkoption(L, 1, NULL, formats);
    size_t length;
    const char *bytes = luaL_checklstring(L, 2, &length);
    lua_Integer size = luaL_checkinteger(L, 3);
    if (size < 0)
        return give_up(L, "its stated size is impossible");
    return is_lz4 ? unpack_lz4(L, bytes, length, (size_t)size)
                  : unpack_zstd(L, (ZSTD_inBuffer){bytes, length, 0}, (size_t)size);
}

static int compress(lua_State *L) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    size_t room = ZSTD_compressBound(length);
    luaL_Buffer buffer;
    char *output = luaL_buffinitsize(L, &buffer, room);
    size_t size = ZSTD_compress(output, room, bytes, length, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        fail(L, "cannot compress: %s", ZSTD_getErrorName(size));
    luaL_pushresultsize(&buffer, size);
    return 1;
}

void open_compression(lua_State *L) {
    static const luaL_Reg stream_methods[] = {
        {"__close", release_stream}, {"__gc", release_stream}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"decompress", decompress}, {"compress", compress}, {NULL, NULL}};
    define_type(L, STREAM, stream_methods);
    luaL_setfuncs(L, functions, 0);
}
