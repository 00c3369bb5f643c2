/* PTX text to tokens. */
#include "base/spelling.h"
#include "ptx/module.h"

enum { MAX_TEXT_MIB = 256, MAX_TOKENS = 1 << 26, MAX_WORD = 1 << 20, MAX_STRING = 8192 };

struct lexer {
    struct ptx_module *module;
    const char *at, *end;
    uint32_t line;
};

static char peek(const struct lexer *lexer, size_t ahead) {
    if ((size_t)(lexer->end - lexer->at) <= ahead)
        return '\0';
    return lexer->at[ahead];
}

static bool is_name_character(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static _Noreturn PRINTF_LIKE(2) void fail(const struct lexer *lexer, const char *format, ...) {
    struct trap *trap = &lexer->module->common.trap;
    error_set(trap->error, GPUX_INVALID, "%s:%u: ", lexer->module->common.file, lexer->line);
    ERROR_APPEND_ARGUMENTS(trap->error, format);
    trap_jump(trap);
}

static bool ends_line(const struct lexer *lexer) {
    return *lexer->at == '\n' || (*lexer->at == '\r' && peek(lexer, 1) != '\n');
}

static void skip_block_comment(struct lexer *lexer) {
    uint32_t lines = 0;
    for (lexer->at += 2; peek(lexer, 0) != '*' || peek(lexer, 1) != '/'; lexer->at++) {
        if (lexer->at == lexer->end)
            fail(lexer, "this comment never ends");
        lines += ends_line(lexer);
    }
    lexer->at += 2;
    lexer->line += lines;
}

static void skip_blanks(struct lexer *lexer) {
    while (lexer->at < lexer->end) {
        char c = *lexer->at;
        if (c == '/' && peek(lexer, 1) == '*') {
            skip_block_comment(lexer);
        } else if (c == '/' && peek(lexer, 1) == '/') {
            while (lexer->at < lexer->end && *lexer->at != '\n' && *lexer->at != '\r')
                lexer->at++;
        } else if (c == '\0' ? lexer->at + 1 == lexer->end : strchr(" \t\r\n\f\v", c) != NULL) {
            /* nvcc leaves a final NUL in some files. */
            lexer->line += ends_line(lexer);
            lexer->at++;
        } else {
            return;
        }
    }
}

/* An opcode keeps its dots, as does %tid.x; a directive ends at the next one. */
static void scan_word(struct lexer *lexer) {
    bool is_directive = *lexer->at++ == '.';
    for (;;) {
        char c = peek(lexer, 0);
        if (c == ':' && peek(lexer, 1) == ':')
            lexer->at += 2;
        else if (is_name_character(c) || (c == '.' && !is_directive))
            lexer->at++;
        else
            return;
    }
}

static void scan_number(struct lexer *lexer) {
    bool is_decimal = true;
    for (char c, last = 0; (c = peek(lexer, 0)); last = c, lexer->at++) {
        bool is_exponent_sign = is_decimal && (c == '+' || c == '-') && (last | ' ') == 'e';
        if (!is_name_character(c) && c != '.' && !is_exponent_sign)
            return;
        is_decimal &= is_digit(c) || c == '.' || (c | ' ') == 'e';
    }
}

static void scan_string(struct lexer *lexer) {
    for (lexer->at++; peek(lexer, 0) != '"'; lexer->at += *lexer->at == '\\' ? 2 : 1)
        if (!peek(lexer, 0) || *lexer->at == '\n' || (*lexer->at == '\\' && !peek(lexer, 1)))
            fail(lexer, "this string never ends");
    lexer->at++;
}

static enum token_kind scan(struct lexer *lexer) {
    char c = *lexer->at;
    if (is_digit(c)) {
        scan_number(lexer);
        return TOKEN_NUMBER;
    }
    if (is_name_character(c) || c == '%' || c == '.') {
        scan_word(lexer);
        return TOKEN_WORD;
    }
    if (c == '"') {
        scan_string(lexer);
        return TOKEN_STRING;
    }
    if (!c || !strchr("{}[]()<>,;:@!|+-=*/&~^?", c))
        fail(lexer, "a character that is not PTX; is this a PTX file, saved as ASCII or UTF-8?");
    lexer->at++;
    return TOKEN_MARK;
}

static bool is_octal(char c) {
    return c >= '0' && c <= '7';
}

/* nvcc writes C's escapes in the names of files. Any other backslash stays, as in C:\src. */
static void unescape(char *text) {
    static const char letters[] = "\\\"nt", meanings[] = "\\\"\n\t";
    char *to = text;
    for (const char *from = text; *from; from++) {
        const char *letter = *from == '\\' && from[1] ? strchr(letters, from[1]) : NULL;
        if (letter) {
            *to++ = meanings[letter - letters];
            from++;
        } else if (*from == '\\' && is_octal(from[1]) && is_octal(from[2]) && is_octal(from[3])) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
}

/* Checks the whole text before any of it takes memory. */
static size_t count_tokens(struct lexer lexer) {
    size_t count = 0;
    for (skip_blanks(&lexer); lexer.at < lexer.end; skip_blanks(&lexer)) {
        const char *start = lexer.at;
        bool is_string = scan(&lexer) == TOKEN_STRING;
        if (is_string && lexer.at - start - 2 > MAX_STRING)
            fail(&lexer, "a string can have at most %d characters", MAX_STRING);
        if (lexer.at - start > MAX_WORD)
            fail(&lexer, "a name or a number can have at most %d characters", MAX_WORD);
        if (++count > MAX_TOKENS)
            fail(&lexer, "a module can have at most %d tokens", MAX_TOKENS);
    }
    return count;
}

void lex(struct ptx_module *module, const char *text, size_t length) {
    struct lexer lexer = {module, text, text + length, 1};
    if (length > (size_t)MAX_TEXT_MIB << 20)
        fail(&lexer, "a module can have at most %d MiB of PTX", MAX_TEXT_MIB);
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
        lexer.at += 3;
    struct token *next = NEW(&module->common.arena, struct token, count_tokens(lexer) + 1);
    module->tokens = next;
    for (skip_blanks(&lexer); lexer.at < lexer.end; skip_blanks(&lexer)) {
        const char *start = lexer.at;
        enum token_kind kind = scan(&lexer);
        size_t quote = kind == TOKEN_STRING;
        char *copy = arena_copy_text(&module->common.arena, start + quote,
                                     (size_t)(lexer.at - start) - 2 * quote);
        if (quote)
            unescape(copy);
        *next++ = (struct token){copy, lexer.line, kind};
    }
    *next = (struct token){"", lexer.line, TOKEN_END};
}
