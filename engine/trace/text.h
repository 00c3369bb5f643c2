/* A trace's text, a line and a word at a time. Every failure names the file and the line. */
#pragma once

#include "base/arena.h"
#include "base/bits.h"

struct text {
    const gpux_trace_source *source;
    struct trap *trap;
    char *buffer;
    size_t start, end; /* of the bytes in it that no line has had yet */
    bool is_exhausted;

    /* Compressed text can be almost endless, so there may be only so much for each instruction. */
    uint64_t bytes, instructions;

    uint64_t line;
    const char *at; /* the rest of that line: no blank comes first or last */
};

void text_open(struct text *text, const gpux_trace_source *source, struct arena *arena);

/* Moves to the next line that is not blank; false at the end. */
bool text_next_line(struct text *text);

_Noreturn void text_fail(const struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* Fails on what stands at the cursor. */
_Noreturn void text_expected(const struct text *text, const char *what);

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static inline void text_skip(struct text *text, size_t length) {
    for (text->at += length; is_blank(*text->at);)
        text->at++;
}

/* Skips the literal if the line goes on with it. */
bool text_accept(struct text *text, const char *literal);

/* The same for `key =`. */
bool text_accept_key(struct text *text, const char *key);

/* These read a whole word. `what` names it in a message. */
uint64_t text_decimal(struct text *text, const char *what, uint64_t most);
uint64_t text_hex(struct text *text, const char *what, uint64_t most);

/* A negative number wraps round. */
uint64_t text_signed(struct text *text, const char *what);

/* `x,y,z`, perhaps in brackets, to the end of the line. */
void text_triple(struct text *text, const char *what, uint32_t *triple);
void text_finish(const struct text *text);

/* Replaces what a terminal or JSON could not take. */
void make_printable(char *string);
