/* Starting a CUDA program, and the sockets to its processes. See bindings/cudart/wire.h. */
#include "lua/core.h"

#include "cudart/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

/* The strings of a list, and then NULL, in memory that is left on the stack. */
static char **check_strings(lua_State *L, int list) {
    luaL_checktype(L, list, LUA_TTABLE);
    size_t count = lua_rawlen(L, list);
    char **strings = (char **)lua_newuserdatauv(L, (count + 1) * sizeof(char *), 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TSTRING, list, "not text");
        strings[i] = (char *)lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    strings[count] = NULL;
    return strings;
}

/* Gives a copy that outlives exec, clear of the numbers that shell scripts use. */
static int inheritable(int descriptor) {
    return fcntl(descriptor, F_DUPFD, 100);
}

static _Noreturn void execute(char **command, char **settings, int control, int memory) {
    char descriptors[32];
    (void)snprintf(descriptors, sizeof descriptors, "%d,%d", inheritable(control),
                   inheritable(memory));
    setenv(WIRE_VARIABLE, descriptors, 1);
    for (; *settings; settings++)
        putenv(*settings);
    (void)signal(SIGXFSZ, SIG_DFL);
    execvp(command[0], command);
    (void)fprintf(stderr, "gpux: cannot run %s: %s\n", command[0], strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

/* core.start_program(command, NAME=value settings, shared memory's file): its process and control
 * socket. */
static int start_program(lua_State *L) {
    int memory = (int)luaL_checkinteger(L, 3), control[2];
    char **command = check_strings(L, 1), **settings = check_strings(L, 2);
    if (!command[0])
        fail(L, "there is no program to start");
    (void)signal(SIGCHLD, SIG_DFL); /* or its status might be thrown away */
    pid_t child =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) == 0 ? fork_dependent() : -1;
    if (child < 0)
        fail(L, "cannot start %s: %s", command[0], strerror(errno));
    if (child == 0)
        execute(command, settings, control[1], memory);
    close(control[1]);
    lua_pushinteger(L, child);
    lua_pushinteger(L, control[0]);
    return 2;
}

/* core.program_status(process, wait): its status as a shell gives it, and the name of the signal
 * that ended it. Nothing while it runs. */
static int program_status(lua_State *L) {
    int status, flags = lua_toboolean(L, 2) ? 0 : WNOHANG;
    pid_t ended;
    while ((ended = waitpid((pid_t)luaL_checkinteger(L, 1), &status, flags)) < 0)
        if (errno != EINTR)
            fail(L, "cannot wait for the program: %s", strerror(errno));
    if (!ended)
        return 0;
    lua_pushinteger(L, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    lua_pushstring(L, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : NULL);
    return 2;
}

/* core.socket_ready(sockets, seconds): the first that has something to say or was closed. */
static int socket_ready(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    int milliseconds = (int)(luaL_checknumber(L, 2) * 1000);
    size_t count = lua_rawlen(L, 1);
    struct pollfd *watched = lua_newuserdatauv(L, count * sizeof *watched, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        watched[i] = (struct pollfd){.fd = (int)lua_tointeger(L, -1), .events = POLLIN};
        lua_pop(L, 1);
    }
    poll(watched, count, milliseconds);
    for (size_t i = 0; i < count; i++) {
        if (watched[i].revents) {
            lua_pushinteger(L, watched[i].fd);
            return 1;
        }
    }
    return 0;
}

static int check_socket(lua_State *L) {
    return (int)luaL_checkinteger(L, 1);
}

/* core.socket_accept(control): the socket of a new process, or nothing once no other can come. */
static int socket_accept(lua_State *L) {
    struct descriptor_message message;
    int socket;
    descriptor_message_prepare(&message);
    if (recvmsg(check_socket(L), &message.header, MSG_CMSG_CLOEXEC) <= 0 ||
        !CMSG_FIRSTHDR(&message.header))
        return 0;
    memcpy(&socket, CMSG_DATA(CMSG_FIRSTHDR(&message.header)), sizeof socket);
    lua_pushinteger(L, socket);
    return 1;
}

/* core.socket_receive(socket, size): nothing if the other end has gone. */
static int socket_receive(lua_State *L) {
    int socket = check_socket(L);
    size_t size = (size_t)luaL_checkinteger(L, 2);
    luaL_Buffer buffer;
    if (!wire_receive(socket, luaL_buffinitsize(L, &buffer, size), size))
        return 0;
    luaL_pushresultsize(&buffer, size);
    return 1;
}

static int socket_send(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    lua_pushboolean(L, wire_send(check_socket(L), bytes, size));
    return 1;
}

/* core.socket_process(socket): the ID of the process that made the pair of sockets. */
static int socket_process(lua_State *L) {
    struct ucred peer = {0};
    getsockopt(check_socket(L), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    lua_pushinteger(L, peer.pid);
    return 1;
}

static int socket_close(lua_State *L) {
    close(check_socket(L));
    return 0;
}

void open_program(lua_State *L) {
    static const luaL_Reg functions[] = {{"start_program", start_program},
                                         {"program_status", program_status},
                                         {"socket_ready", socket_ready},
                                         {"socket_accept", socket_accept},
                                         {"socket_receive", socket_receive},
                                         {"socket_send", socket_send},
                                         {"socket_close", socket_close},
                                         {"socket_process", socket_process},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
