#include "base/trap.h"

#include <stdio.h>
#include <string.h>

void text_append_list(char *text, size_t size, const char *format, va_list arguments) {
    size_t used = strlen(text);
    (void)vsnprintf(text + used, size - used, format, arguments);
}

void text_append(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_append_list(text, size, format, arguments);
    va_end(arguments);
}

gpux_status error_set(gpux_error *error, gpux_status status, const char *format, ...) {
    error->status = status;
    error->message[0] = '\0';
    ERROR_APPEND_ARGUMENTS(error, format);
    return status;
}

void error_append(gpux_error *error, const char *format, ...) {
    ERROR_APPEND_ARGUMENTS(error, format);
}

gpux_status error_no_memory(gpux_error *error) {
    return error_set(error, GPUX_NO_MEMORY, "the host is out of memory");
}

gpux_status trap_run(struct trap *trap, gpux_error *error, void (*body)(void *), void *context) {
    trap->error = error;
    if (setjmp(trap->resume))
        return trap->error->status;
    body(context);
    return GPUX_OK;
}

void trap_jump(struct trap *trap) {
    longjmp(trap->resume, 1);
}

void trap_raise(struct trap *trap, gpux_status status, const char *format, ...) {
    trap->error->status = status;
    trap->error->message[0] = '\0';
    ERROR_APPEND_ARGUMENTS(trap->error, format);
    trap_jump(trap);
}
