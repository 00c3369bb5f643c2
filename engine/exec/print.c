/* printf. The host formats one conversion at a time, from a specification that is built here, so a
 * kernel's format never reaches the host's printf. */
#include "alu/scalar.h"
#include "exec/system.h"

#include <stdlib.h>

enum { MAX_OUTPUT = 64 << 20, MAX_FIELD = 4096, LONGEST_NUMBER = 400 };
static const char cut_notice[] = "\n[printf's output stops here, at 64 MiB]\n";

struct printer {
    const struct caller *caller;
    const char *at, *end; /* of the format */
    uint64_t arguments;
    int used;
};

struct conversion {
    char flags[8];
    int width, precision; /* the precision is -1 when absent */
    unsigned size;        /* of an integer */
};

static void put(const struct printer *p, const char *text, size_t length) {
    const struct grid *grid = p->caller->warp->grid;
    struct output *output = grid->output;
    if (output->size > MAX_OUTPUT || !length)
        return;
    size_t kept = min_u64(length, MAX_OUTPUT - output->size);
    size_t needed = output->size + kept + sizeof cut_notice;
    if (needed > output->capacity) {
        char *larger = realloc(output->text, 2 * needed);
        if (!larger) {
            error_no_memory(grid->trap->error);
            trap_jump(grid->trap);
        }
        output->text = larger;
        output->capacity = 2 * needed;
    }
    memcpy(output->text + output->size, text, kept);
    output->size += kept;
    if (kept < length) {
        memcpy(output->text + output->size, cut_notice, sizeof cut_notice);
        output->size += sizeof cut_notice - 1;
    }
}

static uint64_t next_argument(struct printer *p, unsigned size) {
    p->arguments = round_up(p->arguments, size) + size;
    p->used++;
    return caller_read(p->caller, p->arguments - size, size);
}

static bool accept_any(struct printer *p, const char *characters) {
    bool is_there = p->at < p->end && strchr(characters, *p->at);
    p->at += is_there;
    return is_there;
}

static int read_count(struct printer *p) {
    int count = 0;
    if (accept_any(p, "*"))
        count = (int32_t)next_argument(p, 4);
    else
        while (accept_any(p, "0123456789"))
            count = count < MAX_FIELD ? 10 * count + (p->at[-1] - '0') : count;
    return count > MAX_FIELD ? MAX_FIELD : count < -MAX_FIELD ? -MAX_FIELD : count;
}

/* conversion = flag* width? ("." precision)? size* */
static struct conversion read_conversion(struct printer *p) {
    struct conversion c = {.size = 4};
    while (accept_any(p, "-+ #0"))
        if (!strchr(c.flags, p->at[-1]))
            text_append(c.flags, sizeof c.flags, "%c", p->at[-1]);
    c.width = read_count(p);
    c.precision = accept_any(p, ".") ? read_count(p) : -1;
    while (accept_any(p, "hlLzjt"))
        c.size = p->at[-1] == 'h' ? (unsigned)max_u64(c.size / 2, 1) : 8;
    return c;
}

static void put_padded(const struct printer *p, const struct conversion *c, const char *text,
                       size_t length) {
    bool is_left = c->width < 0 || strchr(c->flags, '-');
    if (is_left)
        put(p, text, length);
    for (size_t i = length; i < (size_t)abs(c->width); i++)
        put(p, " ", 1);
    if (!is_left)
        put(p, text, length);
}

static void put_number(struct printer *p, const struct conversion *c, char letter) {
    char format[24] = "", text[MAX_FIELD + LONGEST_NUMBER];
    bool is_integer = strchr("diouxX", letter);
    uint64_t bits = next_argument(p, is_integer && c->size < 8 ? 4 : 8);
    text[0] = '\0';
    text_append(format, sizeof format, "%%%s*.*%s%c", c->flags, is_integer ? "ll" : "", letter);
    if (is_integer)
        text_append(text, sizeof text, format, c->width, c->precision,
                    (long long)read_integer(&bits, c->size, strchr("di", letter)));
    else
        text_append(text, sizeof text, format, c->width, c->precision, f64_from_bits(bits));
    put(p, text, strlen(text));
}

static void put_string(struct printer *p, const struct conversion *c) {
    uint64_t address = next_argument(p, 8);
    size_t length = strlen("(null)"), most = c->precision < 0 ? SIZE_MAX : (size_t)c->precision;
    const char *text = address ? caller_text(p->caller, address, most, &length) : "(null)";
    put_padded(p, c, text, length);
}

static void put_pointer(struct printer *p, const struct conversion *c) {
    char text[24] = "";
    unsigned long long address = next_argument(p, 8);
    text_append(text, sizeof text, "%#llx", address);
    put_padded(p, c, address ? text : "(nil)", strlen(address ? text : "(nil)"));
}

static void convert(struct printer *p) {
    const char *start = p->at - 1;
    struct conversion c = read_conversion(p);
    if (accept_any(p, "diouxXeEfFgGaA"))
        put_number(p, &c, p->at[-1]);
    else if (accept_any(p, "s"))
        put_string(p, &c);
    else if (accept_any(p, "p"))
        put_pointer(p, &c);
    else if (accept_any(p, "c"))
        put_padded(p, &c, &(char){(char)next_argument(p, 4)}, 1);
    else
        put(p, start, accept_any(p, "%") ? 1 : (size_t)(p->at - start));
}

int system_print(const struct caller *caller, uint64_t format, uint64_t arguments) {
    size_t length;
    if (!format)
        return -1;
    const char *text = caller_text(caller, format, SIZE_MAX, &length);
    struct printer p = {caller, text, text + length, arguments, 0};
    while (p.at < p.end) {
        if (accept_any(&p, "%"))
            convert(&p);
        else
            put(&p, p.at++, 1);
    }
    return p.used;
}
