/* The directives that fill a section with data. */
#include "sass/scanner.h"

#include <stdlib.h>

enum { MAX_ALIGNMENT = 1 << 30 };

static uint64_t read_size(const struct scanner *s, const char *text, uint64_t most) {
    char *end;
    uint64_t value = strtoull(text, &end, 0);
    if (*end || end == text || value > most)
        refuse_listing(s->listing, s->line, "'%.80s' is not a size of at most %llu", text,
                       (unsigned long long)most);
    return value;
}

static void grow(struct scanner *s, uint64_t size) {
    if (s->section->kind == SECTION_TEXT && size != s->section->size)
        refuse_listing(s->listing, s->line, "there is data among the instructions");
    s->section->size = min_u64(size, MAX_VARIABLE_BYTES);
}

/* The zeros before a datum take room too, but are not touched. */
static void hold_bytes(struct scanner *s) {
    struct section *section = s->section;
    s->data_bytes += section->size - section->bytes.count;
    if (s->data_bytes > MAX_DATA)
        refuse_listing(s->listing, s->line,
                       "the initial values come to more than the limit of %d MiB", MAX_DATA >> 20);
    if (section->size > section->bytes.capacity) {
        const uint8_t *old = section->bytes.items;
        section->bytes.capacity = (uint32_t)min_u64(2 * section->size, MAX_DATA);
        section->bytes.items = NEW(s->arena, uint8_t, section->bytes.capacity);
        if (old)
            memcpy(section->bytes.items, old, section->bytes.count);
    }
    section->bytes.count = (uint32_t)section->size;
}

static void add_datum(struct scanner *s, const char *text, unsigned size) {
    struct section *section = s->section;
    char *end;
    uint64_t value = strtoull(text, &end, 0), offset = section->size;
    grow(s, offset + size);
    hold_bytes(s);
    if (!*end && end != text) {
        memcpy(section->bytes.items + offset, &value, size);
        return;
    }
    count_name(s);
    *PUSH(s->arena, section->fixups) = (struct fixup){(uint32_t)offset, size, s->line, text, {0}};
}

void read_data(struct scanner *s, const char *directive, char *rest) {
    static const char *const sizes[] = {".byte", ".short", ".word", ".dword"};
    for (unsigned power = 0; power < COUNT_OF(sizes); power++)
        while (strcmp(directive, sizes[power]) == 0 && *rest)
            add_datum(s, take_until(&rest, ","), 1U << power);
    if (strcmp(directive, ".zero") == 0)
        grow(s, s->section->size + read_size(s, rest, MAX_VARIABLE_BYTES));
    if (strcmp(directive, ".align") == 0) {
        uint64_t alignment = max_u64(read_size(s, rest, MAX_ALIGNMENT), 1);
        s->section->alignment = max_u64(s->section->alignment, alignment);
        if (s->section->kind != SECTION_TEXT)
            grow(s, round_up(s->section->size, alignment));
    }
}
