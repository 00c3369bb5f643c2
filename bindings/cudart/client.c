/* The connection to gpux. One thread calls at a time: gpux finishes each call without help from
 * another. */
#include "client.h"
#include "wire.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static pthread_mutex_t call_lock = PTHREAD_MUTEX_INITIALIZER;
static int connection = -1, shared_file;
static uint64_t process; /* gpux's number for this one, or after a fork for its parent */
static uint64_t threads;
static _Thread_local uint64_t thread;
static _Thread_local volatile sig_atomic_t is_calling;
_Thread_local uint64_t client_after;
struct latest_command client_latest;

enum { ERROR_UNLOADING = 4 };

static _Noreturn void give_up(const char *reason) {
    (void)fprintf(stderr, "gpux: %s\n", reason);
    (void)fflush(NULL);
    _exit(1);
}

/* A bad pointer crashes the program, as it would in the real runtime. */
static void check_transfer(bool succeeded) {
    if (!succeeded && errno == EFAULT)
        (void)raise(SIGSEGV);
    if (!succeeded)
        give_up("the program has lost its connection to the simulator");
}

static void send_word(uint64_t value) {
    check_transfer(wire_send(connection, &value, sizeof value));
}

static void map(void *address, size_t size) {
    void *start = mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED, shared_file,
                       (off_t)(uintptr_t)address);
    if (start != address && start != MAP_FAILED)
        munmap(start, size);
    send_word(start == address ? 0 : start == MAP_FAILED ? (uint64_t)errno : EEXIST);
}

static void print(size_t size) {
    char text[4096];
    for (size_t piece; size > 0; size -= piece) {
        piece = size < sizeof text ? size : sizeof text;
        check_transfer(wire_receive(connection, text, piece));
        (void)fwrite(text, 1, piece, stdout);
    }
    (void)fflush(stdout);
}

static void carry_out(const struct action *action) {
    char *address = (char *)(uintptr_t)action->address; // NOLINT(performance-no-int-to-ptr)
    switch (action->kind) {
    case ACTION_PEEK: check_transfer(wire_send(connection, address, action->size)); break;
    case ACTION_POKE: check_transfer(wire_receive(connection, address, action->size)); break;
    case ACTION_TEXT:
        send_word(strlen(address));
        check_transfer(wire_send(connection, address, strlen(address)));
        break;
    case ACTION_MAP: map(address, action->size); break;
    case ACTION_UNMAP: munmap(address, action->size); break;
    case ACTION_CALL:
        ((void (*)(word))(word)action->address)(action->size); // NOLINT(performance-no-int-to-ptr)
        send_word(0);
        break;
    default: print(action->size);
    }
}

static struct action exchange(const struct request *request) {
    errno = 0;
    check_transfer(wire_send(connection, request, sizeof *request));
    for (struct action action;; carry_out(&action)) {
        check_transfer(wire_receive(connection, &action, sizeof action));
        if (action.kind == ACTION_RETURN)
            return action;
    }
}

static void before_fork(void) {
    pthread_mutex_lock(&call_lock);
}

static void after_fork(void) {
    pthread_mutex_unlock(&call_lock);
}

static void in_forked_child(void) {
    close(connection);
    connection = -1;
    after_fork();
}

static bool send_descriptor(int control, int socket) {
    struct descriptor_message message;
    descriptor_message_prepare(&message);
    struct cmsghdr *header = CMSG_FIRSTHDR(&message.header);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &socket, sizeof socket);
    return sendmsg(control, &message.header, MSG_NOSIGNAL) == 1;
}

static void connect_to_gpux(void) {
    char *descriptors = getenv(WIRE_VARIABLE);
    if (!descriptors)
        give_up("this is gpux's shim for the CUDA runtime; run the program with "
                "gpux exec --arch ARCH -- PROGRAM");
    int control = (int)strtol(descriptors, &descriptors, 10), pair[2];
    shared_file = (int)strtol(descriptors + (*descriptors == ','), NULL, 10);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0 ||
        !send_descriptor(control, pair[1]))
        give_up("the program cannot reach the simulator; whatever starts it must leave open the "
                "descriptors that " WIRE_VARIABLE " names");
    close(pair[1]);
    connection = pair[0];
    if (!process)
        pthread_atfork(before_fork, after_fork, in_forked_child);
    struct request hello = {.name = "hello", .arguments = {CUDART_MAJOR, process}};
    process = exchange(&hello).address;
}

int client_call(const char *name, bool per_thread, const uint64_t *arguments, size_t count) {
    if (is_calling) /* a signal's handler has called exit, which unregisters the kernels */
        return ERROR_UNLOADING;
    is_calling = true;
    struct request request = {.per_thread = per_thread, .after = client_after};
    int saved_errno = errno, cancel_state;
    memcpy(request.name, name, strnlen(name, WIRE_NAME - 1));
    memcpy(request.arguments, arguments, count * sizeof *arguments);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&call_lock);
    if (connection < 0)
        connect_to_gpux();
    request.thread = thread = thread ? thread : ++threads;
    struct action reply = exchange(&request);
    if (reply.size != client_after) {
        client_latest.after = client_after = reply.size;
        client_latest.thread = pthread_self();
    }
    pthread_mutex_unlock(&call_lock);
    pthread_setcancelstate(cancel_state, &cancel_state);
    errno = saved_errno;
    is_calling = false;
    return (int)reply.address;
}
