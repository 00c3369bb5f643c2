#include "sass/line.h"

#include "base/decimal.h"
#include "base/spelling.h"
#include "exec/program.h"

#include <math.h>
#include <stdlib.h>

enum { CONTROL_SHIFT = 105 - 64, BANKS = 32 };

static struct control_codes control_of(uint64_t upper_half) {
    uint64_t bits = upper_half >> CONTROL_SHIFT;
    return (struct control_codes){.stall = bits & 15,
                                  .yields = !(bits >> 4 & 1),
                                  .write_barrier = bits >> 5 & 7,
                                  .read_barrier = bits >> 8 & 7,
                                  .wait_mask = bits >> 11 & 63};
}

static void remove_all(char *text, const char *unwanted) {
    char *to = text;
    while (*text) {
        if (starts_with(text, unwanted))
            text += strlen(unwanted);
        else
            *to++ = *text++;
    }
    *to = '\0';
}

/* R7, UR4, P0, UPT and the like, with any suffix. */
static bool parse_register(const char *text, struct argument *argument) {
    bool is_uniform = text[0] == 'U', is_predicate = text[is_uniform] == 'P';
    const char *digits = text + is_uniform + 1;
    if (!is_predicate && text[is_uniform] != 'R')
        return false;
    bool is_none = *digits == (is_predicate ? 'T' : 'Z');
    const char *end = digits + (is_none ? 1 : strspn(digits, "0123456789"));
    unsigned long number = is_none ? NO_REGISTER : strtoul(digits, NULL, 10);
    unsigned long count = is_predicate ? MACHINE_PREDICATES
                          : is_uniform ? UNIFORM_REGISTERS
                                       : VECTOR_REGISTERS;
    if (end == digits || (*end && *end != '.') || (!is_none && number >= count))
        return false;
    argument->kind = is_predicate ? ARGUMENT_PREDICATE : ARGUMENT_REGISTER;
    argument->number = (uint8_t)number;
    argument->is_uniform = is_uniform;
    argument->suffix = end + (*end == '.');
    return true;
}

static bool parse_integer(const char *text, int64_t *value) {
    bool is_negative = *text == '-';
    char *end;
    uint64_t size = strtoull(text + is_negative, &end, 16);
    if (!starts_with(text + is_negative, "0x") || *end)
        return false;
    *value = (int64_t)(is_negative ? 0 - size : size);
    return true;
}

static bool parse_real(const char *text, double *value) {
    const char *size = text + (*text == '-' || *text == '+');
    if (index_in("INF QNAN SNAN", size) >= 0)
        *value = *size == 'I' ? INFINITY : NAN;
    else if (!is_digit(*size) || !read_decimal(size, value))
        return false;
    *value = *text == '-' ? -*value : *value;
    return true;
}

/* What stands between the last brackets. A descriptor before them only chooses cache policies. */
static bool parse_address(char *text, struct argument *argument) {
    char *term = strrchr(text, '[') + 1, *end = strchr(term, ']');
    if (!end)
        return false;
    argument->number = argument->uniform = NO_REGISTER;
    argument->suffix = end + 1 + (end[1] == '.');
    for (*end = '\0'; term <= end; term += strlen(term) + 1) {
        struct argument part = {0};
        term[strcspn(term, "+")] = '\0';
        if (!parse_register(term, &part)) {
            if (argument->value || !parse_integer(term, &argument->value))
                return false;
        } else if (part.kind != ARGUMENT_REGISTER ||
                   (part.is_uniform ? argument->uniform : argument->number) != NO_REGISTER) {
            return false;
        } else if (part.is_uniform) {
            argument->uniform = part.number;
        } else {
            argument->number = part.number;
            argument->suffix = *part.suffix ? part.suffix : argument->suffix;
        }
    }
    return argument->value >= INT32_MIN / 2 && argument->value <= INT32_MAX / 2;
}

static bool parse_argument(char *text, struct argument *argument) {
    *argument = (struct argument){.kind = ARGUMENT_NAME, .suffix = "", .text = text};
    if (strchr(text, '(')) {
        argument->kind = ARGUMENT_SYMBOL;
        return true;
    }
    if (parse_integer(text, &argument->value) || parse_real(text, &argument->real)) {
        argument->kind = strchr(text, 'x') ? ARGUMENT_INTEGER : ARGUMENT_FLOAT;
        return true;
    }
    argument->is_negated = *text == '-' || *text == '!';
    argument->is_inverted = *text == '~';
    argument->text = text += argument->is_negated || argument->is_inverted;
    argument->is_absolute = *text == '|';
    remove_all(text, "|");
    argument->is_reused = strstr(text, ".reuse") != NULL;
    remove_all(text, ".reuse");
    if (!strchr(text, '[')) {
        parse_register(text, argument);
        return true;
    }
    unsigned long bank = starts_with(text, "c[") ? strtoul(text + 2, NULL, 16) : 0;
    argument->kind = starts_with(text, "c[") ? ARGUMENT_CONSTANT : ARGUMENT_ADDRESS;
    argument->bank = (uint8_t)bank;
    return bank < BANKS &&
           (text[0] == '[' || starts_with(text, "c[0x") || starts_with(text, "desc[")) &&
           parse_address(text, argument);
}

/* Cuts off the next word. Outside brackets, blanks and commas separate words. But a constant that
 * may have a suffix is printed as `c[0x0] [0x160]`. */
static char *take_word(char **rest) {
    char *start = *rest + strspn(*rest, " \t,"), *end = start;
    for (int depth = 0;
         *end && (depth > 0 || !strchr(" \t,", *end) || (end[-1] == ']' && starts_with(end, " [")));
         end++)
        depth += (strchr("([{", *end) != NULL) - (strchr(")]}", *end) != NULL);
    *rest = end + (*end != '\0');
    *end = '\0';
    return start;
}

static bool parse_opcode(char *text, struct line *line) {
    line->opcode = text;
    for (char *dot; (dot = strchr(text, '.')); text = dot + 1) {
        if (line->modifier_count == MAX_MODIFIERS)
            return false;
        *dot = '\0';
        line->modifiers[line->modifier_count++] = dot + 1;
    }
    return true;
}

bool parse_line(const struct listed_instruction *listed, struct arena *arena, struct line *line) {
    char *rest = arena_copy_text(arena, listed->text, strlen(listed->text)),
         *note = strstr(rest, "(*\"");
    *line = (struct line){
        .listed = listed, .opcode = "", .note = "", .control = control_of(listed->encoding[1])};
    if (note) {
        *note = '\0';
        note += strlen("(*\"");
        note[strcspn(note, "\"")] = '\0';
        line->note = note;
    }
    for (unsigned i = 0; i < MAX_ARGUMENTS; i++)
        line->arguments[i] = (struct argument){.suffix = "", .text = ""};
    char *word = take_word(&rest);
    if (*word == '@') {
        if (!parse_argument(word + 1, &line->guard) || line->guard.kind != ARGUMENT_PREDICATE)
            return false;
        word = take_word(&rest);
    }
    line->mnemonic = arena_copy_text(arena, word, strlen(word));
    if (!parse_opcode(word, line))
        return false;
    while (*(word = take_word(&rest)))
        if (line->argument_count == MAX_ARGUMENTS ||
            !parse_argument(word, &line->arguments[line->argument_count++]))
            return false;
    return true;
}

bool line_has(const struct line *line, const char *names) {
    for (unsigned i = 0; i < line->modifier_count; i++)
        if (index_in(names, line->modifiers[i]) >= 0)
            return true;
    return false;
}

bool line_matches(const struct line *line, const char *opcodes, const char *modifiers) {
    return index_in(opcodes, line->opcode) >= 0 && (!modifiers || line_has(line, modifiers));
}
