/* The expressions of a listing: sums of numbers and symbols, as in `(table + 0x8)`, `(.L_5 -
 * table)` and `.L_x_3@srel`. Wrappers such as `32@lo(...)` are the caller's to see. */
#include "sass/listing.h"

#include <stdlib.h>

static bool add_term(const struct listing *listing, char *term, bool is_negative,
                     struct reference *sum) {
    char *end, *suffix = strchr(term, '@');
    uint64_t value = strtoull(term, &end, 0);
    if (suffix)
        *suffix = '\0';
    if (*end || end == term) {
        struct cubin_symbol *symbol = map_get(&listing->symbols_by_name, 0, term);
        if (!symbol || (!suffix && is_negative != (sum->symbol != NULL)))
            return false;
        value = suffix ? symbol->offset : is_negative ? symbol->offset - sum->symbol->offset : 0;
        if (!suffix)
            sum->symbol = is_negative ? NULL : symbol;
    }
    sum->addend += is_negative ? 0 - value : value;
    return true;
}

bool read_reference(const struct listing *listing, const char *text, struct reference *reference) {
    char term[LONGEST_SYMBOL + sizeof "@srel"];
    bool is_negative = false, has_term = false;
    *reference = (struct reference){0};
    while (*text) {
        size_t length = strcspn(text, " ()+-`");
        if (length >= sizeof term)
            return false;
        is_negative |= *text == '-';
        if (length && text[length] != '(') {
            memcpy(term, text, length);
            term[length] = '\0';
            if (!add_term(listing, term, is_negative, reference))
                return false;
            is_negative = false;
            has_term = true;
        }
        text += max_u64(length, 1);
    }
    return has_term;
}

/* An attribute may name a section that was not kept, and nothing reads such an attribute. */
static void resolve_section(const struct listing *listing, struct section *section) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < section->fixups.count; i++) {
        struct fixup fixup = section->fixups.items[i];
        bool is_known = read_reference(listing, fixup.text, &fixup.value);
        if (!is_known && section->kind != SECTION_INFO)
            refuse_listing(listing, fixup.line, "'%.200s' is neither a number nor an address",
                           fixup.text);
        uint64_t value = !is_known            ? UINT64_MAX
                         : fixup.value.symbol ? fixup.value.symbol->number
                                              : fixup.value.addend;
        if (section->kind == SECTION_INFO || !fixup.value.symbol)
            memcpy(section->bytes.items + fixup.offset, &value, fixup.size);
        else
            section->fixups.items[kept++] = fixup;
    }
    section->fixups.count = kept;
}

void resolve_fixups(struct listing *listing) {
    for (uint32_t i = 0; i < listing->sections.count; i++)
        resolve_section(listing, listing->sections.items[i]);
}
