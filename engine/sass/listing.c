/* Reads nvdisasm's lines into sections and symbols. */
#include "exec/program.h"
#include "sass/scanner.h"

#include <stdlib.h>

enum { MAX_LISTING = 256 << 20, MAX_NAMES = 1 << 21, LONGEST_PATH = 8192, ENCODING_DIGITS = 16 };
enum { OLDEST_TARGET = 75, NEWEST_TARGET = 90 };

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

void refuse_listing(const struct listing *listing, uint32_t line, const char *format, ...) {
    struct trap *trap = listing->common.arena.trap;
    error_set(trap->error, GPUX_INVALID, "%s:%u: ", listing->common.file, line);
    ERROR_APPEND_ARGUMENTS(trap->error, format);
    trap_jump(trap);
}

const struct section *section_of(const struct listing *listing, const char *prefix,
                                 const char *function, struct arena *scratch) {
    return map_get(&listing->sections_by_name, 0, arena_format(scratch, "%s%s", prefix, function));
}

static char *trimmed(char *text) {
    text += strspn(text, BLANKS);
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

char *take_until(char **text, const char *separators) {
    char *start = *text, *end = start + strcspn(start, separators);
    *text = end + (*end != '\0');
    *end = '\0';
    return trimmed(start);
}

void count_name(struct scanner *s) {
    if (++s->names > MAX_NAMES)
        refuse_listing(s->listing, s->line,
                       "a listing has at most %d sections, symbols, attributes and addresses",
                       MAX_NAMES);
}

static struct cubin_symbol *symbol_named(struct scanner *s, const char *name) {
    struct listing *listing = s->listing;
    struct cubin_symbol *symbol = map_get(&listing->symbols_by_name, 0, name);
    if (!symbol) {
        if (strlen(name) > LONGEST_SYMBOL)
            refuse_listing(listing, s->line, "a symbol has at most %d characters", LONGEST_SYMBOL);
        count_name(s);
        symbol = NEW(s->arena, struct cubin_symbol, 1);
        *symbol = (struct cubin_symbol){.name = name, .number = listing->symbols.count};
        *PUSH(s->arena, listing->symbols) = symbol;
        map_put(&listing->symbols_by_name, s->arena, 0, name, symbol);
    }
    return symbol;
}

static void define_label(struct scanner *s, const char *name) {
    struct cubin_symbol *symbol = symbol_named(s, name);
    if (symbol->section)
        refuse_listing(s->listing, s->line, "'%.200s' is defined twice", name);
    symbol->section = s->section;
    symbol->offset = s->section->size;
    if (is_variable_symbol(symbol))
        *PUSH(s->arena, s->section->variables) = symbol;
}

static void open_section(struct scanner *s, const char *name) {
    static const char *const prefixes[] = {".text.", ".nv.info", ".nv.constant", ".nv.global",
                                           ".nv.shared."};
    struct listing *listing = s->listing;
    s->section = NULL;
    s->source = s->call = (struct source_line){0};
    for (unsigned kind = 0; kind < COUNT_OF(prefixes); kind++) {
        if (!starts_with(name, prefixes[kind]))
            continue;
        if (map_get(&listing->sections_by_name, 0, name))
            refuse_listing(listing, s->line, "there are two sections '%.200s'", name);
        count_name(s);
        s->section = NEW(s->arena, struct section, 1);
        *s->section = (struct section){.name = name,
                                       .kind = kind,
                                       .number = listing->sections.count,
                                       .line = s->line,
                                       .alignment = 1};
        *PUSH(s->arena, listing->sections) = s->section;
        map_put(&listing->sections_by_name, s->arena, 0, name, s->section);
    }
}

static void set_target(struct scanner *s, const char *digits) {
    char *end;
    unsigned long target = strtoul(digits, &end, 10);
    const char *name = arena_format(s->arena, "sm_%lu%s", target, *end == 'a' ? "a" : "");
    if (target < OLDEST_TARGET || target > NEWEST_TARGET)
        trap_raise(s->arena->trap, GPUX_UNSUPPORTED,
                   "%s is machine code for %s; gpux runs that for sm_%d to sm_%d",
                   s->listing->common.file, name, OLDEST_TARGET, NEWEST_TARGET);
    s->listing->target = (unsigned)target;
    s->listing->common.info.target = name;
}

/* nvdisasm 12 names the target only among the header's flags. */
static void read_directive(struct scanner *s, char *text) {
    const char *directive = take_until(&text, BLANKS);
    char *rest = trimmed(text);
    if (strcmp(directive, ".section") == 0) {
        open_section(s, take_until(&rest, ","));
    } else if (strcmp(directive, ".target") == 0 && starts_with(rest, "sm_")) {
        set_target(s, rest + strlen("sm_"));
    } else if (strcmp(directive, ".headerflags") == 0 && strstr(rest, "EF_CUDA_SM")) {
        set_target(s, strstr(rest, "EF_CUDA_SM") + strlen("EF_CUDA_SM"));
    } else if (strcmp(directive, ".type") == 0) {
        struct cubin_symbol *symbol = symbol_named(s, take_until(&rest, ","));
        if (!symbol->section)
            symbol->is_object = strstr(rest, "object");
    } else if (strcmp(directive, ".size") == 0) {
        struct cubin_symbol *symbol = symbol_named(s, take_until(&rest, ","));
        symbol->size_text = take_until(&rest, ",");
    } else if (strcmp(directive, ".other") == 0) {
        struct cubin_symbol *symbol = symbol_named(s, take_until(&rest, ","));
        symbol->is_kernel = strstr(rest, "STO_CUDA_ENTRY");
        symbol->is_managed = strstr(rest, "STO_CUDA_MANAGED");
    } else if (s->section) {
        read_data(s, directive, rest);
    }
}

/* As in: File "a.cu", line 7 inlined at "b.cu", line 20. The line for b.cu follows by itself. */
static void read_source_line(struct scanner *s, char *name) {
    char *end = strstr(name, "\", line ");
    if (!end)
        return;
    if (end - name > LONGEST_PATH)
        refuse_listing(s->listing, s->line, "a source's path has at most %d characters",
                       LONGEST_PATH);
    *end = '\0';
    struct source_line place = {name, (uint32_t)strtoul(end + strlen("\", line "), NULL, 10)};
    s->call = s->follows_source ? place : (struct source_line){0};
    s->source = s->follows_source ? s->source : place;
    s->follows_source = true;
}

static void read_comment(struct scanner *s, char *text) {
    const char *name = strstr(text, "nvinfo : EIATTR_");
    if (starts_with(text, "//## File \"")) {
        read_source_line(s, text + strlen("//## File \""));
    } else if (name && s->section && s->section->kind == SECTION_INFO &&
               s->section->size < MAX_DATA) {
        count_name(s);
        *PUSH(s->arena, s->section->attributes) = (struct attribute){
            name + strlen("nvinfo : EIATTR_"), (uint32_t)round_up(s->section->size, 4)};
    }
}

static uint64_t read_encoding(const struct scanner *s, const char *text) {
    char *end = NULL;
    uint64_t bits = starts_with(text, "/* 0x") ? strtoull(text + 2, &end, 16) : 0;
    if (!end || end - text != strlen("/* 0x") + ENCODING_DIGITS || strcmp(end, " */") != 0)
        refuse_listing(s->listing, s->line,
                       "half of an instruction's encoding is missing or damaged");
    return bits;
}

static void add_code(struct scanner *s, const char *text, const char *encoding) {
    *PUSH(s->arena, s->section->code) =
        (struct listed_instruction){.text = text,
                                    .encoding = {read_encoding(s, encoding)},
                                    .source = s->source,
                                    .call = s->call,
                                    .line = s->line};
    s->section->size += MACHINE_INSTRUCTION_BYTES;
    s->follows_source = false;
    s->awaits_encoding = true;
}

static void read_code(struct scanner *s, char *text) {
    char *end = strrchr(text, ';');
    const char *encoding = end ? strstr(end, "/* 0x") : NULL;
    if (!encoding)
        refuse_listing(s->listing, s->line,
                       "the instruction lacks its encoding, which `nvdisasm -hex` prints");
    *end = '\0';
    add_code(s, trimmed(text), encoding);
}

static void read_line(struct scanner *s, char *text) {
    if (s->awaits_encoding) {
        s->section->code.items[s->section->code.count - 1].encoding[1] = read_encoding(s, text);
        s->awaits_encoding = false;
        return;
    }
    char *end = text;
    uint64_t address = starts_with(text, "/*") ? strtoull(text + 2, &end, 16) : 0;
    bool has_address = end != text && starts_with(end, "*/");
    if (has_address && s->section && address != s->section->size)
        refuse_listing(s->listing, s->line,
                       "this should be at 0x%04llx, so an earlier line is missing or damaged",
                       (unsigned long long)s->section->size);
    text = has_address ? trimmed(end + 2) : text;
    size_t length = strlen(text);
    if (starts_with(text, "//")) {
        read_comment(s, text);
    } else if (length && text[length - 1] == ':') {
        text[length - 1] = '\0';
        if (s->section)
            define_label(s, text);
    } else if (text[0] == '.') {
        read_directive(s, text);
    } else if (has_address && s->section && s->section->kind == SECTION_TEXT) {
        read_code(s, text);
    } else if (starts_with(text, "/* 0x") && s->section && s->section->kind == SECTION_TEXT) {
        /* As for sm_75's cvt.satfinite.f16.f32. Only the kernels that reach it are refused. */
        add_code(s, "(an instruction that nvdisasm does not name)", text);
    } else if (s->section) {
        refuse_listing(s->listing, s->line, "nvdisasm prints no such line: '%.80s'", text);
    }
}

void read_listing(struct listing *listing, const char *text, size_t length) {
    struct scanner s = {.listing = listing, .arena = &listing->common.arena};
    if (length > MAX_LISTING)
        trap_raise(s.arena->trap, GPUX_INVALID,
                   "%s: the listing is longer than the limit of %d MiB", listing->common.file,
                   MAX_LISTING >> 20);
    if (length && memchr(text, '\0', length))
        trap_raise(s.arena->trap, GPUX_INVALID, "%s is not text, as nvdisasm prints it",
                   listing->common.file);
    char *rest = arena_copy_text(s.arena, text, length);
    for (rest += starts_with(rest, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0; *rest;) {
        char *line = take_until(&rest, "\n");
        s.line++;
        if (*line)
            read_line(&s, line);
    }
    if (s.awaits_encoding)
        refuse_listing(listing, s.line, "the listing ends within an instruction");
    if (!listing->target)
        refuse_listing(listing, 1, "this names no target, so it is no listing of nvdisasm");
}
