/* The distinct instructions of a trace, as a program that the SM and observers can read. */
#include "trace/loader.h"

#include <stdlib.h>
#include <string.h>

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    if (a->form.pc != b->form.pc)
        return a->form.pc < b->form.pc ? -1 : 1;
    return a->number < b->number ? -1 : a->number > b->number;
}

/* Only general registers lie in the banks. */
static void list_general_registers(const struct entry *entry, struct instruction *instruction) {
    struct operand *result = instruction->dst;
    for (unsigned i = 0; i < entry->operand_count; i++) {
        struct listed listed = entry->operands[i];
        if (is_general(listed) && entries_of(listed))
            *(i < entry->results ? result++ : &instruction->src[i - entry->results]) =
                (struct operand){listed.first - FIRST_REGISTER, OPERAND_REGISTER, AS_IS,
                                 entries_of(listed) > 1};
    }
}

static void append_register(char *text, size_t size, struct listed operand) {
    unsigned number = operand.first;
    if (is_general(operand))
        text_append(text, size, "R%u", number - FIRST_REGISTER);
    else if (number >= FIRST_UNIFORM_PREDICATE)
        text_append(text, size, "UP%u", number - FIRST_UNIFORM_PREDICATE);
    else if (number >= FIRST_PREDICATE)
        text_append(text, size, "P%u", number - FIRST_PREDICATE);
    else
        text_append(text, size, "UR%u", number);
}

/* As in "0080 FFMA R3, R3, R0". */
static const char *spell(const struct loader *l, const struct entry *entry) {
    char text[320] = "";
    text_append(text, sizeof text, "%04x %s", entry->form.pc, entry->opcode);
    for (unsigned i = 0; i < entry->operand_count; i++) {
        text_append(text, sizeof text, "%s", i ? ", " : " ");
        append_register(text, sizeof text, entry->operands[i]);
    }
    if (l->has_line_numbers)
        text_append(text, sizeof text, " // line %u", entry->source_line);
    make_printable(text);
    return arena_copy_text(l->kept, text, strlen(text));
}

static uint32_t scoreboard_size(const struct loader *l) {
    uint64_t size = FIRST_REGISTER;
    for (uint32_t i = 0; i < l->entries.count; i++) {
        const struct timing_info *timing = &l->entries.items[i]->timing;
        for (unsigned n = 0; n < timing->wait_count; n++)
            size = max_u64(size, timing->waits[n].last + 1U);
        for (unsigned n = 0; n < timing->write_count; n++)
            size = max_u64(size, timing->writes[n].last + 1U);
    }
    return (uint32_t)size;
}

void make_program(struct loader *l) {
    struct trace *trace = l->trace;
    gpux_kernel_info *info = &trace->kernel.info;
    struct entry **entries = l->entries.items;
    uint32_t length = info->instructions = l->entries.count;
    struct instruction *code = NEW(l->kept, struct instruction, length);
    gpux_instruction *sources = NEW(l->kept, gpux_instruction, length);
    struct form *forms = NEW(l->kept, struct form, length);
    bool needs_unusual_units = false;
    /* The listing has a line for each instruction, and exists only in profiles and messages. */
    info->file = arena_format(l->kept, "%s#code", trace->source.file);
    qsort((void *)entries, length, sizeof(void *), compare_entries);
    for (uint32_t i = 0; i < length; i++) {
        struct entry *entry = entries[i];
        entry->form.position = i;
        forms[entry->number] = entry->form;
        trace->code_size = entry->form.pc / INSTRUCTION_BYTES + 1;
        code[i].timing = entry->timing;
        /* Traces lack the compiler's reuse flags. */
        bool may_reuse = i && !entry->is_target && follows(entry->form.pc, entries[i - 1]->form.pc);
        list_general_registers(entry, &code[i]);
        list_bank_reads(&code[i], may_reuse ? &code[i - 1] : NULL, MOST_OPERANDS);
        code[i].source = &sources[i];
        sources[i] =
            (gpux_instruction){.opcode = spell(l, entry), .file = info->file, .line = i + 1};
        needs_unusual_units |= entry->timing.unit < FIRST_USUAL_UNIT;
    }
    trace->interface = trace_source;
    trace->forms = forms;
    trace->kernel.program = (struct program){.name = info->name,
                                             .code = code,
                                             .length = length,
                                             .registers = scoreboard_size(l),
                                             .shared = info->shared,
                                             .warp_size = TRACE_LANES,
                                             .needs_unusual_units = needs_unusual_units,
                                             .local_bytes = l->local_end - trace->local_start,
                                             .thread_registers = info->registers,
                                             .source = &trace->interface};
}
