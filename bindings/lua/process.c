/* What sweeps and benchmarks need from the operating system, and Lua lacks. */
#include "lua/core.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A signal handler can reach nothing but a global. */
static char interrupt_message[1024];

static void print_and_reraise(int number) {
    (void)!write(STDERR_FILENO, interrupt_message, strlen(interrupt_message));
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

/* core.on_interrupt([text]): what to say when Ctrl-C ends this process. */
static int on_interrupt(lua_State *L) {
    const char *text = luaL_optstring(L, 1, "");
    struct sigaction current;
    if (sigaction(SIGINT, NULL, &current) != 0 || current.sa_handler == SIG_IGN)
        return 0;
    (void)snprintf(interrupt_message, sizeof interrupt_message, "%s", text);
    (void)signal(SIGINT, *text ? print_and_reraise : SIG_DFL);
    return 0;
}

static volatile sig_atomic_t has_closed_pipe;

static void note_closed_pipe(int number) {
    (void)number;
    has_closed_pipe = 1;
}

/* core.outlive_pipes(): writing to a closed pipe only fails. Unlike an ignored signal, a caught one
 * is not passed on to the programs that this one starts. */
static int outlive_pipes(lua_State *L) {
    (void)L;
    struct sigaction current;
    if (sigaction(SIGPIPE, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        (void)sigaction(SIGPIPE, &(struct sigaction){.sa_handler = note_closed_pipe}, NULL);
    return 0;
}

void raise_deferred_sigpipe(void) {
    if (has_closed_pipe) {
        (void)signal(SIGPIPE, SIG_DFL);
        (void)raise(SIGPIPE);
    }
}

pid_t fork_dependent(void) {
    pid_t parent = getpid();
    (void)fflush(NULL); /* or the child would write the parent's buffers again */
    pid_t child = fork();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (child == 0 && getppid() != parent)
        _exit(1);
    return child;
}

/* core.fork([seconds]): 0 in the child, which SIGALRM ends after that long. */
static int fork_worker(lua_State *L) {
    double seconds = luaL_optnumber(L, 1, 0);
    pid_t child = fork_dependent();
    if (child < 0)
        fail(L, "cannot start a worker: %s", strerror(errno));
    if (child == 0) {
        interrupt_message[0] = '\0';
        use_fresh_heap(L);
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

static int kill_worker(lua_State *L) {
    pid_t child = (pid_t)luaL_checkinteger(L, 1);
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    return 0;
}

/* Digits that no other call gives, in any process on any host. */
static int unique(lua_State *L) {
    unsigned char bytes[16];
    if (getentropy(bytes, sizeof bytes) != 0)
        fail(L, "cannot get random bytes: %s", strerror(errno));
    push_hash(L, bytes, sizeof bytes);
    return 1;
}

static int sleep_for(lua_State *L) {
    long long nanoseconds = (long long)(luaL_checknumber(L, 1) * 1e9);
    nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    return 0;
}

static int cores(lua_State *L) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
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
    lua_pushinteger(L, usage.ru_maxrss * 1024);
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
                                         {"kill", kill_worker},
                                         {"on_interrupt", on_interrupt},
                                         {"outlive_pipes", outlive_pipes},
                                         {"unique", unique},
                                         {"sleep", sleep_for},
                                         {"cores", cores},
                                         {"wall_clock", wall_clock},
                                         {"peak_memory", peak_memory},
                                         {"stderr_is_terminal", stderr_is_terminal},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
