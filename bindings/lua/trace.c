/* Accel-Sim traces as kernels, and the temporary files that hold their spools. */
#include "lua/core.h"
#include "lua/trace_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct spool {
    luaL_Stream file;
    struct trace_text *text; /* while the trace loads */
    char problem[256];
};

static const char *read_text(void *context, char *bytes, size_t *size) {
    struct trace_text *text = ((struct spool *)context)->text;
    return text->read(text, bytes, size);
}

static const char *complain(struct spool *spool, const char *verb) {
    (void)snprintf(spool->problem, sizeof spool->problem,
                   "cannot %s the trace's temporary file, which TMPDIR places: %s", verb,
                   strerror(errno));
    return spool->problem;
}

static const char *append(void *context, const void *bytes, size_t size) {
    struct spool *spool = context;
    bool is_written = fwrite(bytes, 1, size, spool->file.f) == size && fflush(spool->file.f) == 0;
    return is_written ? NULL : complain(spool, "write");
}

static const char *recall(void *context, uint64_t offset, void *bytes, size_t size) {
    struct spool *spool = context;
    if (!spool->file.closef)
        return "the trace was closed";
    errno = EIO;
    return pread(fileno(spool->file.f), bytes, size, (off_t)offset) == (ssize_t)size
               ? NULL
               : complain(spool, "read");
}

static void push_info(lua_State *L, const gpux_kernel *kernel) {
    const gpux_trace_info *info = gpux_trace_describe(kernel);
    lua_newtable(L);
    set_text(L, "name", gpux_kernel_describe(kernel)->name);
    set_dimensions(L, "grid", info->grid);
    set_dimensions(L, "block", info->block);
    set_integer(L, "blocks", info->blocks);
    set_integer(L, "warp_instructions", info->warp_instructions);
    set_integer(L, "cut_warps", info->cut_warps);
    set_text(L, "approximated", info->approximated);
}

/* core.trace(open file, its name, is .tracez, is lenient) gives the kernel, its spool and its info.
 */
int core_trace(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 1, "the file was closed");
    const char *name = luaL_checkstring(L, 2);
    bool is_tracez = lua_toboolean(L, 3), is_lenient = lua_toboolean(L, 4);
    gpux_kernel **kernel = new_handle(L, KERNEL, 1);
    const char *folder = getenv("TMPDIR");
    struct spool *spool = push_unnamed_file(L, folder && *folder ? folder : "/tmp", sizeof *spool);
    if (!spool->file.f)
        fail(L, "%s", complain(spool, "make"));
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, -3, 1);

    spool->text = (is_tracez ? tracez_open : trace_text_open)(stream->f);
    if (!spool->text)
        fail(L, "the host is out of memory");
    gpux_trace_source source = {name, is_lenient, read_text, append, recall, spool};
    gpux_error error;
    gpux_status status = gpux_trace_new(&source, kernel, &error);
    spool->text->release(spool->text);
    raise_if(L, status, &error);
    push_info(L, *kernel);
    return 3;
}
