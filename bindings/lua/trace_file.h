/* The text of a trace file: plain, .xz or .tracez. It is read once, and never held whole. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Each kind of file puts this first in a struct of its own. */
struct trace_text {
    /* As gpux_trace_source's. */
    const char *(*read)(struct trace_text *text, char *bytes, size_t *size);
    void (*release)(struct trace_text *text);
    FILE *file; /* the caller's */
};

/* These give NULL when the host is out of memory. xz shows in a file's first byte. */
struct trace_text *trace_text_open(FILE *file);
struct trace_text *tracez_open(FILE *file);
