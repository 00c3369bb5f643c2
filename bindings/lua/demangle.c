/* C++ names, by libiberty's demangler.
 *
 * It bounds neither its output nor its time. A symbol refers back to its own parts, and each
 * reference can double the work, with or without printing anything. So a trial runs under a timer.
 * Jumping out of it is safe, as the callback interface uses no heap and takes no lock. */
#include "lua/core.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The longest name takes a small part of the time, so the host's speed decides nothing. */
enum { LONGEST_SYMBOL = 8192, LONGEST_NAME = 1 << 20, MOST_NANOSECONDS = 250000000 };

/* The library's own limit is 1,024 characters, too few for a heavily templated kernel. */
#define OPTIONS (DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT)

/* It takes stack for each character, and up to 64 bytes for each pair of a template (I) and a
 * reference (R or O). */
static bool fits_stack(const char *symbol, size_t length) {
    size_t templates = 0, references = 0;
    for (const char *c = symbol; *c; c++) {
        templates += *c == 'I';
        references += *c == 'R' || *c == 'O';
    }
    return length <= LONGEST_SYMBOL && templates * references <= 1 << 16;
}

/* One at a time, as the signal's handler is the whole process's. */
static struct {
    pthread_mutex_t lock;
    sigjmp_buf stop;
    size_t length;
} trial = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void count_text(const char *text, size_t length, void *context) {
    (void)text, (void)context;
    trial.length += length;
    if (trial.length > LONGEST_NAME)
        siglongjmp(trial.stop, 1);
}

static void time_out(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &trial)
        siglongjmp(trial.stop, 1);
}

static bool passes_trial(lua_State *L, const char *symbol) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGVTALRM,
                             .sigev_value.sival_ptr = &trial,
                             ._sigev_un._tid = gettid()};
    timer_t timer;
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
        fail(L, "cannot make a timer: %s", strerror(errno));
    struct sigaction before, handler = {.sa_sigaction = time_out, .sa_flags = SA_SIGINFO};
    sigset_t alarm, mask;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    pthread_mutex_lock(&trial.lock);
    sigaction(SIGVTALRM, &handler, &before);
    pthread_sigmask(SIG_UNBLOCK, &alarm, &mask);
    trial.length = 0;
    volatile bool has_passed = false;
    if (!sigsetjmp(trial.stop, 1)) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MOST_NANOSECONDS}, NULL);
        has_passed = cplus_demangle_v3_callback(symbol, OPTIONS, count_text, NULL);
    }
    timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    sigaction(SIGVTALRM, &before, NULL);
    pthread_mutex_unlock(&trial.lock);
    return has_passed;
}

static void add_text(const char *text, size_t length, void *buffer) {
    luaL_addlstring(buffer, text, length);
}

/* core.demangle(symbol): nothing for one that is not C++, is damaged or is past a limit. */
int core_demangle(lua_State *L) {
    size_t length;
    const char *symbol = luaL_checklstring(L, 1, &length);
    if (!fits_stack(symbol, length) || !passes_trial(L, symbol))
        return 0;
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    cplus_demangle_v3_callback(symbol, OPTIONS, add_text, &buffer);
    luaL_pushresult(&buffer);
    return 1;
}
