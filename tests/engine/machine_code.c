#include "machine_code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct encoding {
    unsigned long long immediate, control;
};

/* Bits 105 to 125 of an instruction. A clear yield bit asks to yield. */
static const char *read_control(const char *line, struct encoding *encoding) {
    static const char letters[] = "sywrmui";
    static const unsigned shifts[] = {0, 4, 5, 8, 11, 17};
    unsigned long long fields[] = {1, 1, 7, 7, 0, 0, 0};
    for (bool is_open = *line == '{'; is_open;) {
        line += 1 + strspn(line + 1, " ");
        const char *letter = strchr(letters, *line);
        assert_non_null(letter);
        char *end;
        fields[letter - letters] = strtoull(line + 1, &end, *line == 'i' ? 16 : 10);
        is_open = *end != '}';
        line = end + !is_open;
    }
    *encoding = (struct encoding){.immediate = fields[6] << 32};
    for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++)
        encoding->control |= fields[i] << (105 - 64 + shifts[i]);
    return line;
}

static void write_code(FILE *out, const char *lines) {
    for (unsigned address = 0; *(lines += strspn(lines, " \n"));) {
        int length = (int)strcspn(lines, *lines == '.' ? ":" : ";");
        if (*lines == '.') {
            (void)fprintf(out, "%.*s:\n", length, lines);
        } else {
            struct encoding encoding;
            const char *start = read_control(lines, &encoding);
            (void)fprintf(out, "/*%04x*/ %.*s ; /* 0x%016llx */\n/* 0x%016llx */\n", address,
                          length - (int)(start - lines), start, encoding.immediate,
                          encoding.control);
            address += 16;
        }
        assert_true(lines[length]);
        lines += length + 1;
    }
}

const char *listing_of(const struct trial *trial) {
    unsigned target = trial->target ? trial->target : 80;
    char *bytes;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    assert_non_null(out);
    // clang-format off
    (void)fprintf(out,
                  ".target sm_%u\n.section .nv.info\n"
                  ATTRIBUTE_HEAD("REGCOUNT", 8) ".word index@(test), %u\n"
                  ATTRIBUTE_HEAD("MIN_STACK_SIZE", 8) ".word index@(test), %u\n"
                  ".section .nv.shared.test\n.zero %u\n.section .nv.info.test\n"
                  ATTRIBUTE_HEAD("PARAM_CBANK", 8) ".word 0\n.short %u, 8\n"
                  ATTRIBUTE_HEAD("KPARAM_INFO", 12) ".word 0, 0, 0x21f000\n%s\n"
                  ".section .text.test\n.other test,@\"STO_CUDA_ENTRY\"\ntest:\n",
                  target, trial->registers ? trial->registers : 32, trial->frame,
                  target < 90 ? 0x4000 : 0x4400, target < 90 ? 0x160 : 0x210,
                  trial->module ? trial->module : "");
    // clang-format on
    write_code(out, text("%s EXIT;", trial->sass));
    assert_int_equal(fclose(out), 0);
    const char *listing = text("%s", bytes);
    free(bytes);
    return listing;
}

const uint32_t *computed(const char *lines, const uint32_t *words) {
    return run(.threads = 1, .input = words, .input_bytes = 8 * sizeof *words,
               .sass =
                   text(OWN_BYTES(0x0) "LDG.E.128 R4, [R2.64]; LDG.E.128 R8, [R2.64+0x10];"
                                       "CS2R R12, SRZ; CS2R R14, SRZ; %s STG.E.128 [R2.64], R12;",
                        lines))
        ->data.u32;
}
