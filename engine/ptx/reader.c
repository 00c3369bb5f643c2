/* Stepping through tokens. */
#include "ptx/module.h"

#include <inttypes.h>

void reader_fail(const struct reader *reader, const char *format, ...) {
    error_set(reader->trap->error, GPUX_INVALID, "%s:%u: ", reader->file, reader->token->line);
    ERROR_APPEND_ARGUMENTS(reader->trap->error, format);
    trap_jump(reader->trap);
}

void reader_expected(const struct reader *reader, const char *what) {
    if (reader->token->kind == TOKEN_END)
        reader_fail(reader, "expected %s, but the file ends", what);
    reader_fail(reader, "expected %s, got '%.80s'", what, reader->token->text);
}

bool reader_sees(const struct reader *reader, const char *text) {
    return reader->token->kind != TOKEN_STRING && strcmp(reader->token->text, text) == 0;
}

bool reader_accept(struct reader *reader, const char *text) {
    bool seen = reader_sees(reader, text);
    reader->token += seen;
    return seen;
}

void reader_expect(struct reader *reader, const char *text) {
    if (reader_accept(reader, text))
        return;
    char quoted[32] = "";
    text_append(quoted, sizeof quoted, "'%s'", text);
    reader_expected(reader, quoted);
}

const char *reader_take(struct reader *reader, enum token_kind kind, const char *what) {
    if (reader->token->kind != kind)
        reader_expected(reader, what);
    return reader->token++->text;
}

uint64_t reader_count(struct reader *reader, uint64_t most) {
    struct literal literal;
    if (reader->token->kind != TOKEN_NUMBER || !literal_read(reader->token->text, &literal) ||
        literal.type != TYPE_U64)
        reader_expected(reader, "a whole number");
    if (literal.bits > most)
        reader_fail(reader, "%s is too large here; the limit is %" PRIu64, reader->token->text,
                    most);
    reader->token++;
    return literal.bits;
}
