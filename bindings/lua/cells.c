/* Splits a line of a matrix's or an edge list's file into cells. Nearly all of them are numbers,
 * and Lua would make a string of each line and of each cell. */
#include "lua/core.h"

#include <string.h>

enum { MOST_DIGITS = 18, LONGEST_DECIMAL = 40 };

struct cell {
    const char *start, *end;
};

static bool is_blank(char c, char separator) {
    return (c == ' ' || c == '\t') && (c != separator || c == ' ');
}

/* Finds a cell without its quotes and the blanks around it, and gives the place after it. A space
 * as the separator stands for any run of blanks. */
static const char *read_cell(const char *at, const char *line_end, char separator,
                             struct cell *cell) {
    while (at < line_end && is_blank(*at, separator))
        at++;
    const char *start = at;
    for (bool is_quoted = false; at < line_end; at++) {
        if (*at == '"' && *start == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && (*at == separator || (separator == ' ' && *at == '\t')))
            break;
    }
    const char *end = at;
    while (end > start && is_blank(end[-1], separator))
        end--;
    bool has_quotes = end - start >= 2 && *start == '"' && end[-1] == '"';
    *cell = (struct cell){start + has_quotes, end - has_quotes};
    return at;
}

static bool push_decimal(lua_State *L, struct cell cell) {
    char word[LONGEST_DECIMAL + 1] = "";
    size_t length = (size_t)(cell.end - cell.start);
    if (length > LONGEST_DECIMAL || strspn(cell.start, "0123456789+-.eE") < length)
        return false;
    return lua_stringtonumber(L, memcpy(word, cell.start, length)) != 0;
}

enum cell_kind { WHOLE, DECIMAL, TEXT };

static enum cell_kind push_cell(lua_State *L, struct cell cell, bool has_decimals) {
    lua_Integer number = 0;
    const char *at = cell.start;
    for (; at < cell.end && *at >= '0' && *at <= '9' && at - cell.start < MOST_DIGITS; at++)
        number = 10 * number + (*at - '0');
    if (at > cell.start && at == cell.end) {
        lua_pushinteger(L, number);
        return WHOLE;
    }
    if (has_decimals && push_decimal(L, cell))
        return DECIMAL;
    lua_pushlstring(L, cell.start, (size_t)(cell.end - cell.start));
    return TEXT;
}

/* core.read_cells(cells, text, at, separator [, is_market]) */
int core_read_cells(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    lua_Unsigned offset = (lua_Unsigned)luaL_checkinteger(L, 3) - 1;
    luaL_argcheck(L, offset <= size, 3, "outside the text");
    char separator = *luaL_checkstring(L, 4);
    bool is_market = lua_toboolean(L, 5);
    const char *at = text + offset, *end = at + strcspn(at, is_market ? "%\n" : "\n");
    lua_Integer count = 0, filled = 0;
    bool is_plain = true;
    for (struct cell cell; at < end; at++) {
        at = read_cell(at, end, separator, &cell);
        enum cell_kind kind = push_cell(L, cell, is_market);
        is_plain &= count < 2 ? kind == WHOLE : kind != TEXT || !is_market;
        lua_rawseti(L, 1, ++count);
        filled = cell.end > cell.start ? count : filled;
    }
    for (lua_Integer i = (lua_Integer)lua_rawlen(L, 1); i > filled; i--) {
        lua_pushnil(L);
        lua_rawseti(L, 1, i);
    }
    lua_pushinteger(L, end + strcspn(end, "\n") + 2 - text);
    lua_pushboolean(L, is_plain && filled >= 2);
    return 2;
}
