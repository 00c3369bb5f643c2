#include "lua/element.h"

#include <string.h>

static const struct element elements[] = {
    {"i8", 1, SIGNED},  {"u8", 1, UNSIGNED},  {"i16", 2, SIGNED}, {"u16", 2, UNSIGNED},
    {"i32", 4, SIGNED}, {"u32", 4, UNSIGNED}, {"i64", 8, SIGNED}, {"u64", 8, UNSIGNED},
    {"f16", 2, F16},    {"bf16", 2, BF16},    {"f32", 4, F32},    {"f64", 8, F64}};

/* Hosts are little-endian, so an element is the first bytes of this. */
union bits {
    uint64_t integer;
    uint16_t half;
    float single;
    double number;
};

const struct element *check_element(lua_State *L, int index) {
    for (size_t i = 0; i < sizeof elements / sizeof *elements; i++)
        if (lua_type(L, index) == LUA_TSTRING &&
            strcmp(elements[i].name, lua_tostring(L, index)) == 0)
            return &elements[i];
    fail(L,
         "unknown element type '%s'; the types are i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64",
         luaL_tolstring(L, index, NULL));
}

static int64_t extended(uint64_t integer, const struct element *element) {
    unsigned spare = 64 - 8 * element->size;
    integer <<= spare;
    return element->kind == SIGNED ? (int64_t)integer >> spare : (int64_t)(integer >> spare);
}

void element_push(lua_State *L, const struct element *element, const void *from) {
    union bits bits = {0};
    memcpy(&bits, from, element->size);
    switch (element->kind) {
    case F16: lua_pushnumber(L, gpux_f16_decode(bits.half)); break;
    case BF16: lua_pushnumber(L, gpux_bf16_decode(bits.half)); break;
    case F32: lua_pushnumber(L, bits.single); break;
    case F64: lua_pushnumber(L, bits.number); break;
    default: lua_pushinteger(L, extended(bits.integer, element));
    }
}

bool element_store(lua_State *L, int index, const struct element *element, void *to) {
    union bits bits;
    int is_whole;
    if (lua_type(L, index) != LUA_TNUMBER)
        return false;
    switch (element->kind) {
    case F16: bits.half = gpux_f16_encode(lua_tonumber(L, index)); break;
    case BF16: bits.half = gpux_bf16_encode(lua_tonumber(L, index)); break;
    case F32: bits.single = (float)lua_tonumber(L, index); break;
    case F64: bits.number = lua_tonumber(L, index); break;
    default:
        /* Lua writes a u64 from 2^63 up as a negative integer. */
        bits.integer = (uint64_t)lua_tointegerx(L, index, &is_whole);
        if (!is_whole || extended(bits.integer, element) != (int64_t)bits.integer)
            return false;
    }
    memcpy(to, &bits, element->size);
    return true;
}
