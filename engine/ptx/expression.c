/* Constant expressions, with C's operators and precedence. */
#include "alu/scalar.h"
#include "base/bits.h"
#include "ptx/module.h"

enum { MAX_DEPTH = 256 };

struct evaluator {
    struct reader *in;
    struct names *names;
    uint32_t warp_size;
    unsigned depth;
};

/* Integers are TYPE_S64 or TYPE_U64. */
typedef struct literal value;

static bool is_integer(value v) {
    return !type_is_float(v.type);
}

static value truth(bool holds) {
    return (value){TYPE_S64, holds};
}

static double as_double(value v) {
    return v.type == TYPE_F32   ? f32_from_bits((uint32_t)v.bits)
           : v.type == TYPE_F64 ? f64_from_bits(v.bits)
           : v.type == TYPE_S64 ? (double)(int64_t)v.bits
                                : (double)v.bits;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static value conditional(struct evaluator *e);

static value parenthesised(struct evaluator *e) {
    reader_expect(e->in, "(");
    value v = conditional(e);
    reader_expect(e->in, ")");
    return v;
}

static value address(struct evaluator *e) {
    const struct symbol *symbol =
        module_find(e->names->module, e->names->scope, e->in->token->text);
    uint64_t bits = 0; /* a kernel's, which only dynamic parallelism could use */
    if (symbol && symbol->kind == SYMBOL_FUNCTION) {
        bits = function_address(symbol->position);
    } else if (symbol && (symbol->kind == SYMBOL_GLOBAL || symbol->kind == SYMBOL_CONSTANT)) {
        bits = e->names->base + symbol->home;
        e->names->uses_base = true;
    } else if (!symbol || symbol->kind != SYMBOL_OTHER) {
        reader_expected(e->in, "a number, a function, or a .global or .const variable");
    }
    e->in->token++;
    return (value){TYPE_U64, bits};
}

/* primary = number | "WARP_SZ" | mask "(" expression ")" | "generic"? "(" expression ")" | name */
static value primary(struct evaluator *e) {
    if (reader_sees(e->in, "(") || (e->names && reader_accept(e->in, "generic")))
        return parenthesised(e);
    if (reader_accept(e->in, "WARP_SZ"))
        return (value){TYPE_S64, e->warp_size};
    if (e->names && e->in->token->kind == TOKEN_WORD)
        return address(e);
    value v;
    const char *text = e->in->token->text;
    if (e->in->token->kind != TOKEN_NUMBER || !literal_read(text, &v))
        reader_expected(e->in, "a number");
    e->in->token++;
    if (is_integer(v) && v.bits <= INT64_MAX && text[strlen(text) - 1] != 'U')
        v.type = TYPE_S64;
    if (e->names && is_integer(v) && v.bits && reader_sees(e->in, "("))
        v.bits = (parenthesised(e).bits & v.bits) >> lowest_bit(v.bits);
    return v;
}

static value integer(const struct evaluator *e, value v) {
    if (!is_integer(v))
        reader_fail(e->in, "this operator takes integers only");
    return v;
}

static bool accept_cast(struct evaluator *e, const char *type) {
    const struct token *token = e->in->token;
    if (!reader_sees(e->in, "(") || strcmp(token[1].text, type) != 0)
        return false;
    e->in->token += 2;
    reader_expect(e->in, ")");
    return true;
}

static value unary(struct evaluator *e) {
    if (++e->depth > MAX_DEPTH)
        reader_fail(e->in, "an expression nests deeper than %d", MAX_DEPTH);
    value v;
    if (reader_accept(e->in, "-")) {
        v = unary(e);
        v.bits = is_integer(v) ? 0 - v.bits : v.bits ^ bit(type_bits(v.type) - 1);
    } else if (reader_accept(e->in, "+")) {
        v = unary(e);
    } else if (reader_accept(e->in, "!")) {
        v = truth(!integer(e, unary(e)).bits);
    } else if (reader_accept(e->in, "~")) {
        v = (value){TYPE_U64, ~integer(e, unary(e)).bits};
    } else if (accept_cast(e, ".s64")) {
        v = (value){TYPE_S64, integer(e, unary(e)).bits};
    } else if (accept_cast(e, ".u64")) {
        v = (value){TYPE_U64, integer(e, unary(e)).bits};
    } else {
        v = primary(e);
    }
    e->depth--;
    return v;
}

/* The longer spellings come first. A higher level binds tighter. */
static const struct operation {
    char spelling[3];
    unsigned level;
} operations[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                  {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                  {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
enum { EQUALITY = 6, ORDER, SHIFT };

static bool is_mark(const struct token *token, char mark) {
    return token->kind != TOKEN_STRING && token->text[0] == mark && !token->text[1];
}

static const struct operation *operation_here(const struct evaluator *e) {
    for (const struct operation *o = operations; o < operations + COUNT_OF(operations); o++)
        if (is_mark(e->in->token, o->spelling[0]) &&
            (!o->spelling[1] || is_mark(e->in->token + 1, o->spelling[1])))
            return o;
    return NULL;
}

static value compare(const char *spelling, value a, value b) {
    bool are_integers = is_integer(a) && is_integer(b);
    bool is_equal = are_integers ? a.bits == b.bits : as_double(a) == as_double(b);
    bool is_less = !are_integers                              ? as_double(a) < as_double(b)
                   : a.type == TYPE_S64 && b.type == TYPE_S64 ? (int64_t)a.bits < (int64_t)b.bits
                                                              : a.bits < b.bits;
    if (spelling[0] == '!')
        return truth(!is_equal);
    return truth(is_equal ? strchr(spelling, '=') != NULL : spelling[0] == (is_less ? '<' : '>'));
}

static value shift(char direction, value a, uint64_t distance) {
    uint64_t sign = a.type == TYPE_S64 && (int64_t)a.bits < 0 ? UINT64_MAX : 0;
    if (direction == '<')
        a.bits = distance < 64 ? a.bits << distance : 0;
    else
        a.bits = sign ^ (distance < 64 ? (a.bits ^ sign) >> distance : 0);
    return a;
}

static uint64_t quotient(value a, value b, bool is_signed) {
    if (is_signed && b.bits == UINT64_MAX)
        return 0 - a.bits;
    return is_signed ? (uint64_t)((int64_t)a.bits / (int64_t)b.bits) : a.bits / b.bits;
}

static value apply(const struct evaluator *e, const struct operation *o, value a, value b) {
    char mark = o->spelling[0];
    if (o->level == EQUALITY || o->level == ORDER)
        return compare(o->spelling, a, b);
    if (!(is_integer(a) && is_integer(b)) && strchr("+-*/", mark)) {
        double x = as_double(a), y = as_double(b);
        double result = mark == '+' ? x + y : mark == '-' ? x - y : mark == '*' ? x * y : x / y;
        return (value){TYPE_F64, f64_bits(result)};
    }
    uint64_t x = integer(e, a).bits, y = integer(e, b).bits;
    enum type type = a.type == TYPE_S64 ? b.type : TYPE_U64;
    if (o->level == SHIFT)
        return shift(mark, a, y);
    if (!y && (mark == '/' || mark == '%'))
        reader_fail(e->in, "a constant expression divides by zero");
    switch (mark) {
    case '+': return (value){type, x + y};
    case '-': return (value){type, x - y};
    case '*': return (value){type, x * y};
    case '/': return (value){type, quotient(a, b, type == TYPE_S64)};
    case '%': return (value){TYPE_S64, x % y};
    case '^': return (value){TYPE_U64, x ^ y};
    case '&': return o->spelling[1] ? truth(x && y) : (value){TYPE_U64, x & y};
    default: return o->spelling[1] ? truth(x || y) : (value){TYPE_U64, x | y};
    }
}

static value binary(struct evaluator *e, unsigned level) {
    value left = unary(e);
    for (const struct operation *o; (o = operation_here(e)) && o->level > level;) {
        e->in->token += strlen(o->spelling);
        left = apply(e, o, left, binary(e, o->level));
    }
    return left;
}

static value conditional(struct evaluator *e) {
    value v = binary(e, 0);
    if (!reader_accept(e->in, "?"))
        return v;
    e->depth++;
    value if_true = conditional(e);
    reader_expect(e->in, ":");
    value if_false = conditional(e);
    e->depth--;
    return integer(e, v).bits ? if_true : if_false;
}

/* NOLINTEND(misc-no-recursion) */

uint64_t read_expression(struct reader *in, enum type type, struct names *names,
                         uint32_t warp_size) {
    const struct token *start = in->token;
    value v = conditional(&(struct evaluator){in, names, warp_size, 0});
    if (!is_integer(v) && type_bits(type) < 32) {
        in->token = start;
        reader_expected(in, "an integer");
    }
    if (is_integer(v) ? type != TYPE_F32 && type != TYPE_F64 : type_bits(v.type) == type_bits(type))
        return v.bits;
    return type_bits(type) == 64 ? f64_bits(as_double(v)) : f32_bits((float)as_double(v));
}
