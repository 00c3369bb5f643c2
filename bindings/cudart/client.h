/* The shim for the CUDA runtime only passes calls on: lua/gpux/exec gives them their meaning. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* A pointer, a handle or a size. */
typedef uintptr_t word;

/* The number of the latest command that this thread is known to come after. */
extern _Thread_local uint64_t client_after;

/* The process's latest command, and the thread that gave it or has joined the one that did. */
extern struct latest_command {
    _Atomic uint64_t after;
    _Atomic pthread_t thread;
} client_latest;

int client_call(const char *name, bool per_thread, const uint64_t *arguments, size_t count);

#define CALL_AS(name, per_thread, ...)                             \
    client_call(name, per_thread, (const uint64_t[]){__VA_ARGS__}, \
                sizeof(uint64_t[]){__VA_ARGS__} / sizeof(uint64_t))
#define CALL(name, ...) CALL_AS(name, false, __VA_ARGS__)

/* A function whose arguments gpux does not look at. */
#define BARE(name)             \
    EXPORT int name(void) {    \
        return CALL(#name, 0); \
    }

/* A function, and its variant for programs that give each thread its own default stream. */
#define WITH_PER_THREAD(name, suffix, parameters, body) \
    EXPORT int name parameters {                        \
        const bool per_thread = false;                  \
        return body;                                    \
    }                                                   \
    EXPORT int name##suffix parameters {                \
        const bool per_thread = true;                   \
        return body;                                    \
    }
