/* Failure deep inside the engine. Everything there is owned by an arena, so a failure can jump
 * straight back to the public function without leaking, and hot code checks no return values. */
#pragma once

#include "gpux.h"

#include <setjmp.h>
#include <stdarg.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct trap {
    jmp_buf resume;
    gpux_error *error;
};

/* Calls body(context), and returns the status of the trap_raise that ended it, if any. */
gpux_status trap_run(struct trap *trap, gpux_error *error, void (*body)(void *), void *context);
_Noreturn void trap_raise(struct trap *trap, gpux_status status, const char *format, ...)
    PRINTF_LIKE(3);

/* Raises the error that was built up in trap->error. */
_Noreturn void trap_jump(struct trap *trap);

gpux_status error_set(gpux_error *error, gpux_status status, const char *format, ...)
    PRINTF_LIKE(3);
void error_append(gpux_error *error, const char *format, ...) PRINTF_LIKE(2);
gpux_status error_no_memory(gpux_error *error);

/* Appends the arguments of the enclosing printf-like function. */
#define ERROR_APPEND_ARGUMENTS(error, format)                                          \
    do {                                                                               \
        va_list arguments;                                                             \
        va_start(arguments, format);                                                   \
        text_append_list((error)->message, sizeof(error)->message, format, arguments); \
        va_end(arguments);                                                             \
    } while (0)

/* These add to a string, and cut what does not fit. */
void text_append_list(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
void text_append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
