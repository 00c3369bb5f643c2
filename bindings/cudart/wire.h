/* How the shim for the CUDA runtime talks to gpux. lua/gpux/exec/peer.lua is the other end.
 *
 * A program inherits the control socket. Each of its processes passes a socket of its own through
 * that. A call is a request, which gpux answers with actions; the last is ACTION_RETURN. */
#pragma once

#include <errno.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* "CONTROL,MEMORY": two descriptors. The second is the file behind managed and pinned memory. */
#define WIRE_VARIABLE "GPUX_EXEC"

enum { WIRE_NAME = 80, WIRE_ARGUMENTS = 12 };

struct request {
    char name[WIRE_NAME];
    uint64_t thread;
    uint64_t per_thread; /* stream 0 means the thread's own */
    uint64_t after;      /* as client_after */
    uint64_t arguments[WIRE_ARGUMENTS];
};

enum action_kind {
    ACTION_RETURN, /* with `address` as the call's value, and `size` as the thread's new `after` */
    ACTION_PEEK,   /* send these bytes */
    ACTION_POKE,   /* overwrite these bytes with those that follow */
    ACTION_TEXT,   /* send this string's length, and the string */
    ACTION_MAP,    /* map this part of the shared file at the same address, and send errno or 0 */
    ACTION_UNMAP,
    ACTION_PRINT, /* write the bytes that follow to standard output */
    ACTION_CALL   /* call this function with `size` as its argument, and then send 0 */
};

struct action {
    uint64_t kind, address, size;
};

/* What goes through the control socket: one byte, and one descriptor. */
struct descriptor_message {
    struct msghdr header;
    struct iovec part;
    char byte;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void descriptor_message_prepare(struct descriptor_message *message) {
    *message = (struct descriptor_message){.part = {&message->byte, 1},
                                           .header = {.msg_iov = &message->part,
                                                      .msg_iovlen = 1,
                                                      .msg_control = message->control,
                                                      .msg_controllen = sizeof message->control}};
}

static inline bool wire_send(int socket, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (moved < 0 && errno != EINTR)
            return false;
        done += moved < 0 ? 0 : (size_t)moved;
    }
    return true;
}

static inline bool wire_receive(int socket, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = recv(socket, (char *)bytes + done, size - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += moved < 0 ? 0 : (size_t)moved;
    }
    return true;
}
