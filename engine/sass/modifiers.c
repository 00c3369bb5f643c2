/* The words after an opcode's dots. */
#include "sass/decoder.h"

void refuse_line(const struct sass_decoder *d, const char *reason) {
    const struct listed_instruction *listed = d->line->listed;
    gpux_error *error = d->l->kept->trap->error;
    error_set(error, GPUX_UNSUPPORTED, "%s: kernel '%.800s'", d->listing->common.file,
              d->kernel->name);
    if (d->section != d->kernel->section)
        error_append(error, ", function '%.400s'", d->section->name + strlen(".text."));
    error_append(error, ", address 0x%04x: `%.300s` is not supported", d->address, listed->text);
    if (reason)
        error_append(error, " (%s)", reason);
    trap_jump(d->l->kept->trap);
}

int take_which(struct sass_decoder *d, const char *names) {
    for (unsigned i = 0; i < d->line->modifier_count; i++) {
        int place = d->taken_modifiers >> i & 1 ? -1 : index_in(names, d->line->modifiers[i]);
        if (place >= 0) {
            d->taken_modifiers |= 1U << i;
            return place;
        }
    }
    return -1;
}

unsigned take_one_of(struct sass_decoder *d, const char *names) {
    int place = take_which(d, names);
    expect(d, place >= 0);
    return (unsigned)place;
}

enum rounding take_rounding(struct sass_decoder *d) {
    int place = take_which(d, "RN RZ RM RP");
    return place < 0 ? ROUND_NEAREST : (enum rounding)place;
}
