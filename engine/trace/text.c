#include "trace/text.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_LINE = 1 << 20, READ_BYTES = 1 << 16, SHOWN = 40 };
enum { SPARE_MIB = 16, KIB_AN_INSTRUCTION = 16 };

void text_open(struct text *text, const gpux_trace_source *source, struct arena *arena) {
    *text = (struct text){.source = source,
                          .trap = arena->trap,
                          .buffer = NEW(arena, char, LONGEST_LINE + READ_BYTES + 1),
                          .at = ""};
}

void text_fail(const struct text *text, const char *format, ...) {
    gpux_error *error = text->trap->error;
    error_set(error, GPUX_INVALID, "%s:%" PRIu64 ": ", text->source->file, max_u64(text->line, 1));
    size_t place = strlen(error->message);
    ERROR_APPEND_ARGUMENTS(error, format);
    make_printable(error->message + place);
    trap_jump(text->trap);
}

void text_expected(const struct text *text, const char *what) {
    if (!*text->at)
        text_fail(text, "expected %s, and the line ends", what);
    text_fail(text, "expected %s, got '%.*s'", what, (int)min_u64(strcspn(text->at, " \t"), SHOWN),
              text->at);
}

void make_printable(char *string) {
    for (; *string; string++)
        if (*string < ' ' || *string > '~')
            *string = '?';
}

static void read_more(struct text *text) {
    size_t size = READ_BYTES;
    if (text->start) {
        text->end -= text->start;
        memmove(text->buffer, text->buffer + text->start, text->end);
        text->start = 0;
    }
    if (text->end > LONGEST_LINE)
        text_fail(text, "the line is longer than %d bytes", LONGEST_LINE);
    if (text->bytes >> 10 > (SPARE_MIB << 10) + KIB_AN_INSTRUCTION * text->instructions)
        text_fail(text,
                  "the trace is mostly not instructions: its text can have at most %d MiB, and %d "
                  "KiB more for each",
                  SPARE_MIB, KIB_AN_INSTRUCTION);
    const char *problem =
        text->source->read(text->source->context, text->buffer + text->end, &size);
    if (problem)
        text_fail(text, "%s", problem);
    text->end += size;
    text->bytes += size;
    text->is_exhausted = size == 0;
}

/* Gives the end of the line that begins at `start`; NULL if there is none. */
static char *find_line_end(struct text *text) {
    for (size_t searched = 0;; read_more(text)) {
        size_t length = text->end - text->start;
        char *end = memchr(text->buffer + text->start + searched, '\n', length - searched);
        if (end)
            return end;
        if (text->is_exhausted)
            return length ? text->buffer + text->end++ : NULL;
        searched = length;
    }
}

bool text_next_line(struct text *text) {
    do {
        text->line++;
        char *end = find_line_end(text);
        if (!end) {
            text->line--;
            return false;
        }
        char *start = text->buffer + text->start;
        text->start = (size_t)(end + 1 - text->buffer);
        if (memchr(start, '\0', (size_t)(end - start)))
            text_fail(text, "the line holds a zero byte; a trace is ASCII or UTF-8 text");
        while (end > start && is_blank(end[-1]))
            end--;
        *end = '\0';
        text->at = start;
        if (text->line == 1)
            text_accept(text, "\xEF\xBB\xBF"); /* a byte order mark */
        text_skip(text, 0);
    } while (!*text->at);
    return true;
}

bool text_accept(struct text *text, const char *literal) {
    size_t length = strlen(literal);
    if (strncmp(text->at, literal, length) != 0)
        return false;
    text_skip(text, length);
    return true;
}

bool text_accept_key(struct text *text, const char *key) {
    const char *start = text->at;
    if (text_accept(text, key) && text_accept(text, "="))
        return true;
    text->at = start;
    return false;
}

/* Beyond any base for what is no digit. A table, as hex digits are much of a trace. */
static unsigned digit_value(char c) {
    static const uint8_t plus_one[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return plus_one[(uint8_t)c] - 1U;
}

/* Its digits begin at `digits`, and end at a blank or at one of `closers`. */
static ALWAYS_INLINE uint64_t read_number(struct text *text, const char *digits, unsigned base,
                                          const char *what, uint64_t most, const char *closers) {
    const char *end = digits;
    uint64_t value = 0;
    bool overflows = false;
    for (unsigned digit; (digit = digit_value(*end)) < base; end++) {
        if (value >= UINT64_MAX / base)
            overflows |= value > (UINT64_MAX - digit) / base;
        value = value * base + digit;
    }
    if (end == digits || (*end && !is_blank(*end) && !strchr(closers, *end)))
        text_expected(text, what);
    if (overflows || value > most)
        text_fail(text,
                  base == 10 ? "%s is %.*s, and can be at most %" PRIu64
                             : "%s is %.*s, and can be at most %" PRIx64,
                  what, (int)min_u64((uint64_t)(end - text->at), SHOWN), text->at, most);
    text_skip(text, (size_t)(end - text->at));
    return value;
}

uint64_t text_decimal(struct text *text, const char *what, uint64_t most) {
    return read_number(text, text->at, 10, what, most, "");
}

uint64_t text_hex(struct text *text, const char *what, uint64_t most) {
    bool has_prefix = text->at[0] == '0' && (text->at[1] | 0x20) == 'x';
    return read_number(text, text->at + (has_prefix ? 2 : 0), 16, what, most, "");
}

uint64_t text_signed(struct text *text, const char *what) {
    bool is_negative = *text->at == '-';
    uint64_t size = read_number(text, text->at + is_negative, 10, what, UINT64_MAX, "");
    return is_negative ? -size : size;
}

void text_triple(struct text *text, const char *what, uint32_t *triple) {
    bool has_brackets = text_accept(text, "(");
    for (unsigned axis = 0; axis < 3; axis++) {
        if (axis && !text_accept(text, ","))
            text_expected(text, "three numbers with commas");
        triple[axis] = (uint32_t)read_number(text, text->at, 10, what, INT32_MAX, ",)");
    }
    if (has_brackets && !text_accept(text, ")"))
        text_expected(text, "')'");
    text_finish(text);
}

void text_finish(const struct text *text) {
    if (*text->at)
        text_expected(text, "the end of the line");
}
