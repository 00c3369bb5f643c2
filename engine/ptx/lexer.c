/* PTX text to tokens. */
#include "base/spelling.h"
#include "ptx/module.h"

struct lexer {
    gpux_module *module;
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

static _Noreturn void fail(const struct lexer *lexer, const char *problem) {
    trap_raise(&lexer->module->trap, GPUX_INVALID, "%s:%u: %s", lexer->module->file, lexer->line,
               problem);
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

void lex(gpux_module *module, const char *text, size_t length) {
    struct lexer lexer = {module, text, text + length, 1};
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
        lexer.at += 3;
    for (skip_blanks(&lexer); lexer.at < lexer.end; skip_blanks(&lexer)) {
        const char *start = lexer.at;
        enum token_kind kind = scan(&lexer);
        size_t quote = kind == TOKEN_STRING;
        const char *copy =
            arena_copy_text(&module->arena, start + quote, (size_t)(lexer.at - start) - 2 * quote);
        *PUSH(&module->arena, module->tokens) = (struct token){copy, lexer.line, kind};
    }
    *PUSH(&module->arena, module->tokens) = (struct token){"", lexer.line, TOKEN_END};
}
