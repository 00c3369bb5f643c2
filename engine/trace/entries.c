/* The part of a line that says which instruction it is. Only its first occurrence is parsed. */
#include "base/spelling.h"
#include "trace/loader.h"

#include <string.h>

enum { MOST_ENTRIES = 1 << 19, MOST_AT_ONE_PC = 1024, LONGEST_OPCODE = 128, LONGEST_TEXT = 512 };

static struct listed read_register(struct text *text) {
    static const struct {
        const char *prefix;
        uint16_t first, zero; /* from `zero` on, a register holds a constant */
    } files[] = {{"R", FIRST_REGISTER, 255},
                 {"UR", FIRST_UNIFORM, 63},
                 {"P", FIRST_PREDICATE, 7},
                 {"UP", FIRST_UNIFORM_PREDICATE, 7}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t length = strlen(files[i].prefix);
        if (strncmp(text->at, files[i].prefix, length) != 0 || !is_digit(text->at[length]))
            continue;
        text_skip(text, length);
        uint64_t number = min_u64(text_decimal(text, "a register's number", 255), files[i].zero);
        return (struct listed){(uint16_t)(files[i].first + number), 1,
                               (uint8_t)(files[i].zero - number)};
    }
    text_expected(text, "a register");
}

static void read_registers(struct text *text, struct entry *entry, const char *what,
                           uint64_t most) {
    for (uint64_t count = text_decimal(text, what, most); count > 0; count--)
        entry->operands[entry->operand_count++] = read_register(text);
}

void note_guess(struct loader *l, const char *mnemonic) {
    char item[LONGEST_OPCODE + 4] = "";
    text_append(item, sizeof item, ", %s", mnemonic);
    size_t length = strlen(item);
    for (const char *at = l->guessed; (at = strstr(at, item)); at += length)
        if (!at[length] || at[length] == ',')
            return;
    if (strlen(l->guessed) + length < sizeof l->guessed)
        text_append(l->guessed, sizeof l->guessed, "%s", item);
}

static const struct opcode *look_up(struct loader *l, const char *mnemonic) {
    static const struct opcode unknown = {"", UNIT_INT, .traits = IS_GUESSED};
    const struct opcode *row = find_opcode(mnemonic);
    if (!row && !l->trace->source.is_lenient)
        text_fail(&l->text,
                  "%s is no opcode of Volta to Hopper; with lenient = true it would run on the "
                  "int unit",
                  mnemonic);
    if (row && row->action == DOES_BULK_COPY && !l->trace->source.is_lenient)
        text_fail(&l->text,
                  "%s is a bulk copy, which a trace cannot replay; with lenient = true it would "
                  "issue and move nothing",
                  mnemonic);
    row = row ? row : &unknown;
    if (row->traits & IS_GUESSED)
        note_guess(l, mnemonic);
    return row;
}

static void read_opcode(struct loader *l, struct entry *entry) {
    const char *at = l->text.at;
    size_t length = strcspn(at, " \t\r");
    if (*at < 'A' || *at > 'Z' || length > LONGEST_OPCODE)
        text_expected(&l->text, "an opcode");
    entry->opcode = arena_copy_text(l->scratch, at, length);
    entry->mnemonic = arena_copy_text(l->scratch, at, strcspn(entry->opcode, "."));
    text_skip(&l->text, length);
}

/* Some tracers write none, and others two. */
static void read_immediates(struct text *text, uint64_t *immediates) {
    for (unsigned i = 0; i < 2 && (*text->at == '-' || is_digit(*text->at)); i++)
        immediates[i] = text_signed(text, "an immediate");
}

static void parse(struct loader *l, struct entry *entry, uint64_t *immediates) {
    struct text *text = &l->text;
    read_registers(text, entry, "the count of destinations", 4);
    entry->results = entry->operand_count;
    read_opcode(l, entry);
    entry->row = look_up(l, entry->mnemonic);
    read_registers(text, entry, "the count of sources", MOST_OPERANDS - 4);

    /* What follows a warpgroup's multiplication depends on the tracer, and is of no use here. */
    enum action action = entry->row->action;
    if (action != DOES_MULTIPLY_ASYNC)
        entry->width = (uint32_t)text_decimal(text, "the bytes a lane", INT32_MAX);
    if (!entry->width && (action == DOES_BARRIER || action == DOES_WAIT_FOR_COPIES ||
                          action == DOES_WAIT_FOR_PRODUCTS))
        read_immediates(text, immediates);
}

static void keep_text(struct loader *l, struct entry *entry, const char *start) {
    size_t length = (size_t)(l->text.at - start);
    while (is_blank(start[length - 1]))
        length--;
    if (length > LONGEST_TEXT)
        text_fail(&l->text, "the instruction is longer than %d characters", LONGEST_TEXT);
    entry->text = arena_copy_text(l->scratch, start, length);
    entry->text_length = (uint32_t)length;
}

static struct entry *add_entry(struct loader *l, uint32_t pc, uint32_t source_line) {
    const char *start = l->text.at;
    uint64_t immediates[2] = {0};
    if (l->entries.count == MOST_ENTRIES)
        text_fail(&l->text, "the kernel has more than %d distinct instructions", MOST_ENTRIES);
    struct entry *entry = NEW(l->scratch, struct entry, 1);
    entry->form.pc = pc;
    entry->source_line = source_line;
    parse(l, entry, immediates);
    keep_text(l, entry, start);
    interpret(l, entry, immediates);

    entry->number = l->entries.count;
    *PUSH(l->scratch, l->entries) = entry;
    entry->same_pc = map_get(&l->by_pc, pc, "");
    map_put(&l->by_pc, l->scratch, pc, "", entry);
    return entry;
}

struct entry *read_entry(struct loader *l, uint32_t pc, uint32_t source_line) {
    const char *at = l->text.at;
    unsigned others = 0;
    for (struct entry *entry = map_get(&l->by_pc, pc, ""); entry;
         entry = entry->same_pc, others++) {
        size_t length = entry->text_length;
        if (strncmp(at, entry->text, length) == 0 && (!at[length] || is_blank(at[length]))) {
            text_skip(&l->text, length);
            return entry;
        }
    }
    if (others == MOST_AT_ONE_PC)
        text_fail(&l->text, "more than %d distinct instructions have this PC", MOST_AT_ONE_PC);
    return add_entry(l, pc, source_line);
}
