/* Files that get a name only once they are whole, so that a process that is killed leaves none. */
#include "lua/core.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define HELD_SIGNALS "gpux.held_signals"

enum { FILE_MODE = 0666 };

/* NFS, for one, has no O_TMPFILE. */
static int open_unnamed(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, FILE_MODE);
    if (descriptor >= 0)
        return descriptor;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/.gpux-XXXXXX", folder);
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        (void)unlink(path);
    return descriptor;
}

static int close_stream(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

void *push_unnamed_file(lua_State *L, const char *folder, size_t size) {
    luaL_Stream *stream = memset(lua_newuserdatauv(L, size, 0), 0, size);
    luaL_setmetatable(L, LUA_FILEHANDLE);
    int descriptor = folder ? open_unnamed(folder) : memfd_create("gpux", MFD_CLOEXEC);
    if (descriptor >= 0 && !(stream->f = fdopen(descriptor, "w+b")))
        close(descriptor);
    stream->closef = stream->f ? close_stream : NULL;
    return stream;
}

/* core.unnamed_file([folder]): like io.open, a file or nil and the reason. Without a folder it is
 * in memory, and so works on a full disk. */
static int unnamed_file(lua_State *L) {
    const char *folder = luaL_optstring(L, 1, NULL);
    const luaL_Stream *stream = push_unnamed_file(L, folder, sizeof *stream);
    if (!stream->f && !folder)
        fail(L, "cannot make a temporary file: %s", strerror(errno));
    return stream->f ? 1 : luaL_fileresult(L, false, NULL);
}

static bool copy_to(const char *path, int source) {
    int target = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (target < 0)
        return false;
    off_t offset = 0;
    ssize_t moved = 1;
    while (moved > 0)
        moved = sendfile(target, source, &offset, 1 << 30);
    return close(target) == 0 && moved == 0;
}

/* core.name_file(file, new path): true, or nil and the reason. It copies where it cannot link. */
static int name_file(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    const char *path = luaL_checkstring(L, 2);
    luaL_argcheck(L, stream->closef, 1, "closed");
    char own[32];
    (void)snprintf(own, sizeof own, "/proc/self/fd/%d", fileno(stream->f));
    bool is_named =
        fflush(stream->f) == 0 && (linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ||
                                   copy_to(path, fileno(stream->f)));
    return luaL_fileresult(L, is_named, NULL);
}

static int release_signals(lua_State *L) {
    pthread_sigmask(SIG_SETMASK, luaL_checkudata(L, 1, HELD_SIGNALS), NULL);
    return 0;
}

/* core.hold_signals(): they wait until the value is closed. */
static int hold_signals(lua_State *L) {
    sigset_t all, *before = lua_newuserdatauv(L, sizeof *before, 0);
    luaL_setmetatable(L, HELD_SIGNALS);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, before);
    return 1;
}

/* core.real_path(path): with every link followed; nil if there is no such file. */
static int real_path(lua_State *L) {
    char path[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), path));
    return 1;
}

void open_unnamed_file(lua_State *L) {
    static const luaL_Reg held[] = {{"__close", release_signals}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"unnamed_file", unnamed_file},
                                         {"name_file", name_file},
                                         {"hold_signals", hold_signals},
                                         {"real_path", real_path},
                                         {NULL, NULL}};
    define_type(L, HELD_SIGNALS, held);
    luaL_setfuncs(L, functions, 0);
}
