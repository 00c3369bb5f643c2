/* What an instruction reads and writes. A trace lists only the first register of a wide operand,
 * and no predicate, so the rest follows from the opcode. */
#include "trace/loader.h"

#include <string.h>

static bool is_predicate(struct listed operand) {
    return operand.first >= FIRST_PREDICATE && operand.first < LATEST_COMPARISON;
}

static void widen_results(struct entry *entry, unsigned count) {
    for (unsigned i = 0; i < entry->results; i++)
        if (!is_predicate(entry->operands[i]))
            entry->operands[i].count = (uint8_t)count;
}

/* The index-th of the sources that are general registers; false if there is none. */
static bool widen_source(struct entry *entry, unsigned index, unsigned count) {
    const struct listed *end = entry->operands + entry->operand_count;
    for (struct listed *source = entry->operands + entry->results; source < end; source++) {
        if (is_general(*source) && index-- == 0) {
            source->count = (uint8_t)count;
            return true;
        }
    }
    return false;
}

static void widen_sources_from(struct entry *entry, unsigned index, unsigned count) {
    while (widen_source(entry, index, count))
        index++;
}

static unsigned bytes_of_type(const char *type) {
    static const struct {
        const char *name;
        unsigned bytes;
    } types[] = {{"U8", 1},    {"S8", 1},     {"U16", 2},    {"S16", 2},    {"32", 4},
                 {"F32", 4},   {"F16", 4},    {"BF16", 4},   {"64", 8},     {"U64", 8},
                 {"S64", 8},   {"F64", 8},    {"128", 16},   {"F32x2", 8},  {"F32x4", 16},
                 {"F16x4", 8}, {"F16x8", 16}, {"BF16x4", 8}, {"BF16x8", 16}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (starts_with_part(type, types[i].name))
            return types[i].bytes;
    return 0;
}

/* The size of the index-th modifier that names a type; 0 if there is none. */
static unsigned bytes_in_opcode(const char *opcode, unsigned index) {
    for (const char *modifier = opcode; (modifier = next_modifier(modifier));)
        if (bytes_of_type(modifier) && index-- == 0)
            return bytes_of_type(modifier);
    return 0;
}

static void widen_conversion(struct entry *entry) {
    const char *opcode = entry->opcode;
    bool has_double = has_modifier(opcode, "F64");
    bool has_long = has_modifier(opcode, "S64") || has_modifier(opcode, "U64");
    bool to = has_double, from = has_double;
    if (starts_with_part(opcode, "F2F")) {
        to = bytes_in_opcode(opcode, 0) == 8;
        from = bytes_in_opcode(opcode, 1) == 8;
    } else if (starts_with_part(opcode, "F2I")) {
        to = has_long;
    } else if (starts_with_part(opcode, "I2F")) {
        from = has_long;
    }
    widen_results(entry, 1 + to);
    widen_source(entry, 0, 1 + from);
}

static void widen_arithmetic(struct entry *entry) {
    const char *opcode = entry->opcode;
    if (entry->row->traits & IS_DOUBLE) {
        widen_results(entry, 2);
        widen_sources_from(entry, 0, 2);
    } else if (entry->row->traits & CONVERTS) {
        widen_conversion(entry);
    } else if (has_modifier(opcode, "WIDE")) {
        widen_results(entry, 2);
        widen_source(entry, 2, 2); /* with fewer, the addend may be a constant */
    } else if (strcmp(opcode, "CS2R") == 0 || has_modifier(opcode, "64")) {
        widen_results(entry, 2);
    }
}

static void widen_product(const struct loader *l, struct entry *entry) {
    uint8_t registers[3];
    size_product(l, entry, registers);
    widen_results(entry, registers[2]);
    for (unsigned i = 0; i < 3; i++)
        widen_source(entry, i, registers[i]);
}

/* The width on the line is wrong for signed and 64-bit types and for matrices, so the opcode comes
 * first. Gives the registers of data that a lane has. */
static unsigned size_access(const struct loader *l, struct entry *entry) {
    const char *opcode = entry->opcode;
    if (entry->row->traits & MOVES_ROWS) {
        unsigned matrices = has_modifier(opcode, "4") ? 4 : has_modifier(opcode, "2") ? 2 : 1;
        entry->form.size = ROW_BYTES;
        entry->form.moves_rows = true;
        entry->row_mask = (uint32_t)low_bits(BLOCK_ROWS * matrices);
        return matrices;
    }
    unsigned size = bytes_in_opcode(opcode, 0);
    size = size ? size : entry->width ? entry->width : 4;
    if (size > 16 || (size & (size - 1)))
        text_fail(&l->text, "a lane can access 1, 2, 4, 8 or 16 bytes, not %u", size);
    entry->form.size = (uint8_t)size;
    entry->row_mask = UINT32_MAX;
    return (size + 3) / 4;
}

static void describe_access(const struct loader *l, struct entry *entry) {
    const char *opcode = entry->opcode;
    enum space space = entry->row->space;
    if (!entry->width && space != SPACE_CONSTANT)
        text_fail(&l->text, "%s has no addresses", opcode);
    unsigned data = size_access(l, entry), address = entry->form.action == DOES_COPY ? 1 : 0;
    widen_results(entry, data);
    widen_source(entry, address, has_modifier(opcode, "E") ? 2 : 1);
    widen_sources_from(entry, address + 1, data);
    entry->timing.kind = space == SPACE_SHARED               ? KIND_SHARED
                         : space == SPACE_CONSTANT           ? KIND_CONSTANT
                         : entry->form.action == DOES_STORE  ? KIND_STORE
                         : entry->form.action == DOES_ATOMIC ? KIND_ATOMIC
                                                             : KIND_LOAD;
    entry->form.update = entry->form.action != DOES_ATOMIC ? UPDATE_NONE
                         : has_modifier(opcode, "CAS")     ? UPDATE_SWAP
                         : has_modifier(opcode, "F64")     ? UPDATE_DOUBLE
                         : has_modifier(opcode, "RN")      ? UPDATE_FLOAT
                                                           : UPDATE_INTEGER;
    entry->form.bypasses_l1 = has_modifier(opcode, "BYPASS") || has_modifier(opcode, "NA") ||
                              (has_modifier(opcode, "STRONG") &&
                               (has_modifier(opcode, "GPU") || has_modifier(opcode, "SYS")));
}

/* Its operands are a number and perhaps a thread count. Before version 6 only the last is shown. */
static void describe_barrier(struct entry *entry, const uint64_t *immediates) {
    bool is_named = immediates[0] < BARRIERS;
    uint64_t threads = is_named ? immediates[1] : immediates[0];
    entry->form.barrier = is_named ? (uint8_t)immediates[0] : UNNAMED_BARRIER;
    entry->form.barrier_warps = (uint8_t)min_u64(threads / TRACE_LANES, MOST_BLOCK_WARPS);
    entry->timing.kind = KIND_BARRIER;
    entry->form.passes_barrier = has_modifier(entry->opcode, "ARV");
}

static void list_registers(struct entry *entry) {
    for (unsigned i = 0; i < entry->operand_count; i++) {
        struct listed operand = entry->operands[i];
        if (entries_of(operand))
            timing_add_wait(&entry->timing, operand.first, entries_of(operand));
        if (entries_of(operand) && i < entry->results)
            timing_add_write(&entry->timing, operand.first, entries_of(operand));
    }
}

static void find_result(struct entry *entry) {
    bool has_one = entry->results && !is_predicate(entry->operands[0]);
    if ((entry->row->traits & ALWAYS_WRITES) && !has_one && entry->operand_count > entry->results)
        entry->results++;
}

static void describe_effects(const char *opcode, struct timing_info *timing) {
    if (starts_with_part(opcode, "MEMBAR") && has_modifier(opcode, "CTA"))
        timing->ordering = AFTER_ATOMICS;
    else if (starts_with_part(opcode, "MEMBAR"))
        timing->effects = FENCES_GPU | (has_modifier(opcode, "SYS") ? FENCES_SYSTEM : 0);
    else if (has_modifier(opcode, "IVALL"))
        timing->effects = INVALIDATES_L1;
    else if (starts_with_part(opcode, "BSYNC"))
        timing->effects = RECONVERGES;
    else if (starts_with_part(opcode, "RET") || starts_with_part(opcode, "BRX"))
        timing->effects = JUMPS_INDIRECTLY;
}

void interpret(const struct loader *l, struct entry *entry, const uint64_t *immediates) {
    const struct opcode *row = entry->row;
    struct timing_info *timing = &entry->timing;
    *timing = (struct timing_info){.unit = row->unit, .ordering = row->ordering};
    timing->extra_passes = row->unit == UNIT_IMAD && (has_modifier(entry->opcode, "WIDE") ||
                                                      has_modifier(entry->opcode, "HI"));
    describe_effects(entry->opcode, timing);
    entry->form.action = row->action;
    find_result(entry);
    if (row->traits & TESTS)
        timing_add_wait(timing, LATEST_COMPARISON, 1);
    if (row->traits & COMPARES)
        timing_add_write(timing, LATEST_COMPARISON, 1);

    switch (row->action) {
    case DOES_NOTHING: widen_arithmetic(entry); break;
    case DOES_EXIT: timing->kind = KIND_EXIT; break;
    case DOES_BARRIER: describe_barrier(entry, immediates); break;
    case DOES_WAIT_FOR_COPIES:
        timing->open_groups = (uint8_t)(min_u64(immediates[0], UINT8_MAX - 1) + 1);
        break;
    case DOES_WAIT_FOR_PRODUCTS:
        if (has_modifier(entry->opcode, "DEPBAR") && !immediates[0])
            timing_add_wait(timing, LATEST_PRODUCT, 1);
        break;
    case DOES_MULTIPLY: widen_product(l, entry); break;
    case DOES_MULTIPLY_ASYNC: /* the program itself waits for its registers */
        widen_product(l, entry);
        timing_add_write(timing, LATEST_PRODUCT, 1);
        return;
    case DOES_LOAD:
    case DOES_STORE:
    case DOES_ATOMIC:
    case DOES_COPY: describe_access(l, entry); break;
    default: break;
    }
    list_registers(entry);
}
