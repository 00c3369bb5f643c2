/* What the timing model knows of each machine instruction. */
#include "sass/decoder.h"

void time_machine_code(struct lowering *l, const struct line *lines, struct instruction *code,
                       unsigned target) {
    (void)lines;
    (void)target;
    for (uint32_t b = 0; b < l->blocks.count; b++)
        for (uint32_t i = l->blocks.items[b].first; i < l->blocks.items[b].end; i++)
            list_bank_reads(&code[i], i > l->blocks.items[b].first ? &code[i - 1] : NULL, MEMBERS);
}
