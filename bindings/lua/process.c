/* What sweeps and benchmarks need from the operating system, and Lua lacks. */
#include "lua/core.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sched.h>
#include <sys/prctl.h>
#endif

/* core.fork([seconds]): 0 in the child, which SIGALRM ends after that long. */
static int fork_worker(lua_State *L) {
    double seconds = luaL_optnumber(L, 1, 0);
    pid_t parent = getpid();
    (void)fflush(NULL); /* or the child would write the parent's buffers again */
    pid_t child = fork();
    if (child < 0)
        fail(L, "cannot start a worker: %s", strerror(errno));
    if (child == 0) {
#ifdef __linux__
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
        if (getppid() != parent)
            _exit(1);
        long long microseconds = seconds > 0 ? (long long)(seconds * 1e6) + 1 : 0;
        struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
        (void)signal(SIGALRM, SIG_DFL);
        setitimer(ITIMER_REAL, &timer, NULL);
    }
    lua_pushinteger(L, child);
    return 1;
}

/* Ends a worker without closing the state that it shares with its parent. */
static int end_worker(lua_State *L) {
    int status = (int)luaL_checkinteger(L, 1);
    (void)fflush(NULL);
    _exit(status);
}

/* Gives the next child to end, and "timeout", a signal's name or its exit status. */
static int wait_for_worker(lua_State *L) {
    int status;
    pid_t child;
    while ((child = wait(&status)) < 0)
        if (errno != EINTR)
            fail(L, "cannot wait for a worker: %s", strerror(errno));
    lua_pushinteger(L, child);
    if (WIFSIGNALED(status))
        lua_pushstring(L, WTERMSIG(status) == SIGALRM ? "timeout" : strsignal(WTERMSIG(status)));
    else
        lua_pushinteger(L, WEXITSTATUS(status));
    return 2;
}

static int cores(lua_State *L) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
#endif
    lua_pushinteger(L, count > 0 ? count : 1);
    return 1;
}

static int wall_clock(lua_State *L) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lua_pushnumber(L, (double)now.tv_sec + (double)now.tv_nsec * 1e-9);
    return 1;
}

static int peak_memory(lua_State *L) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
    lua_pushinteger(L, usage.ru_maxrss);
#else
    lua_pushinteger(L, usage.ru_maxrss * 1024);
#endif
    return 1;
}

static int stderr_is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty(STDERR_FILENO));
    return 1;
}

void open_process(lua_State *L) {
    static const luaL_Reg functions[] = {{"fork", fork_worker},
                                         {"end_worker", end_worker},
                                         {"wait", wait_for_worker},
                                         {"cores", cores},
                                         {"wall_clock", wall_clock},
                                         {"peak_memory", peak_memory},
                                         {"stderr_is_terminal", stderr_is_terminal},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
