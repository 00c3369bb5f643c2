/* What a host program or a cubin holds and needs, by libelf. */
#include "lua/core.h"

#include <gelf.h>
#include <string.h>

#define READER "gpux.elf"

/* Names may overlap, so a small file could hold many long ones. Those that matter are short. */
enum { LONGEST_NAME = 256 };

static int release(lua_State *L) {
    elf_end(take_handle(L, READER));
    return 0;
}

static bool push_name(lua_State *L, Elf *elf, size_t table, size_t offset) {
    const char *name = elf_strptr(elf, table, offset);
    return name && lua_pushlstring(L, name, strnlen(name, LONGEST_NAME));
}

/* Pops a value onto the end of a list, or a key into a set, of the result. */
static void add_to(lua_State *L, const char *field, bool is_set) {
    lua_getfield(L, -2, field);
    lua_insert(L, -2);
    if (is_set) {
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
    } else {
        lua_rawseti(L, -2, luaL_len(L, -2) + 1);
    }
    lua_pop(L, 1);
}

static bool add_libraries(lua_State *L, Elf *elf, Elf_Data *data, size_t names) {
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag != DT_NEEDED)
            continue;
        if (!push_name(L, elf, names, entry.d_un.d_val))
            return false;
        add_to(L, "libraries", false);
    }
    return data != NULL;
}

static bool add_symbols(lua_State *L, Elf *elf, Elf_Data *data, size_t names) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        bool is_defined = symbol.st_shndx != SHN_UNDEF;
        if (!is_defined && GELF_ST_BIND(symbol.st_info) != STB_GLOBAL)
            continue;
        if (!push_name(L, elf, names, symbol.st_name))
            return false;
        add_to(L, is_defined ? "exports" : "imports", is_defined);
    }
    return data != NULL;
}

/* A file has at most one table of libraries, and one of dynamic symbols. */
static bool add_sections(lua_State *L, Elf *elf) {
    size_t names, dynamic = 0, symbols = 0;
    if (elf_getshdrstrndx(elf, &names))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        lua_getfield(L, -1, "sections");
        if (!gelf_getshdr(section, &header) || !push_name(L, elf, names, header.sh_name))
            return false;
        lua_newtable(L);
        set_integer(L, "offset", header.sh_offset);
        set_integer(L, "size", header.sh_size);
        lua_rawset(L, -3);
        lua_pop(L, 1);
        if (header.sh_type == SHT_DYNAMIC && !dynamic++ &&
            !add_libraries(L, elf, elf_getdata(section, NULL), header.sh_link))
            return false;
        if (header.sh_type == SHT_DYNSYM && !symbols++ &&
            !add_symbols(L, elf, elf_getdata(section, NULL), header.sh_link))
            return false;
    }
    return true;
}

/* core.elf(open file or bytes): a gpux.Elf, or else nothing and what is wrong. */
static int read_elf(lua_State *L) {
    static const char *const fields[] = {"sections", "libraries", "imports", "exports", NULL};
    size_t size;
    const char *bytes = lua_tolstring(L, 1, &size);
    const luaL_Stream *file = bytes ? NULL : luaL_checkudata(L, 1, LUA_FILEHANDLE);
    Elf **elf = new_handle(L, READER, 0);
    lua_toclose(L, -1);
    elf_version(EV_CURRENT);
    *elf = file ? elf_begin(fileno(file->f), ELF_C_READ, NULL) : elf_memory((char *)bytes, size);
    lua_newtable(L);
    for (const char *const *field = fields; *field; field++) {
        lua_newtable(L);
        lua_setfield(L, -2, *field);
    }
    /* libelf takes a table of sections that is past the file's end for an empty one. */
    GElf_Ehdr header;
    bool is_cut = !gelf_getehdr(*elf, &header) || (header.e_shoff && !elf_nextscn(*elf, NULL));
    if (!is_cut && add_sections(L, *elf))
        return 1;
    luaL_pushfail(L);
    lua_pushstring(L, is_cut ? "its headers are incomplete" : elf_errmsg(-1));
    return 2;
}

void open_elf(lua_State *L) {
    static const luaL_Reg methods[] = {{"__close", release}, {"__gc", release}, {NULL, NULL}};
    define_type(L, READER, methods);
    lua_pushcfunction(L, read_elf);
    lua_setfield(L, -2, "elf");
}
