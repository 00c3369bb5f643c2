/* A libFuzzer target: runs its input as nvdisasm's listing, on a machine that its length chooses.
 *
 * A line that begins with a capital or a guard is an instruction, and gets its address here, so
 * that lines can come and go. Its encoding, and so its control codes, are a hash of its text. */
#include "module.h"

#include <stdio.h>

enum { SUFFIX_LISTS = 6 };
static const char *const kin[] = {
    "U8 S8 U16 S16 U32 S32 U64 S64 32 64 128 F16 BF16 F32 F64 TF32 E4M3 E5M2 U4 S4 F16x2 F32x4 "
    "BF16x8 16x2 U16x2 S16x2 BF16_V2 ",
    "X HI LO WIDE EX SX32 W L R SAT FTZ NTZ RN RZ RM RP TRUNC FLOOR CEIL RELU NAN XORSIGN BF M2 ",
    "H0 H1 H0_H0 H1_H1 H0_NH1 B0 B1 B3 X4 X16 SIGN reuse ROW COL ",
    "E STRONG GPU SYS CTA BYPASS ZFILL SPIN ABS REL NOINC CLEAR ALL ANY U DIV CONV COLLECTIVE "
    "EXCLUSIVE ",
    "LT EQ LE GT NE GE NUM LTU NEU T F AND OR XOR ADD MIN MAX INC DEC EXCH CAS CAST POPC SUM ",
    "SYNC ARV RED UP DOWN BFLY IDX RCP RSQ EX2 RCP64H 2 4 884 1688 16816 16832 M88 MT88 ",
    "R0 R1 R2 R3 R4 R8 R12 R20 R31 R32 R251 R253 R254 RZ UR4 UR5 UR8 UR60 UR62 URZ ",
    "P0 P1 P6 PT UP0 UP6 UPT PR UPR B0 B1 B15 SB0 SB5 ",
    "LD LDG LDS LDL LDC ULDC LDSM ST STG STS STL STSM ATOM ATOMG ATOMS RED LDGSTS QSPC ",
    "BRA BRX JMX CALL RET EXIT BSSY BSYNC BREAK BMOV BPT YIELD NOP WARPSYNC ENDCOLLECTIVE ",
    "MOV UMOV SEL IADD3 UIADD3 IMAD LEA LOP3 SHF PRMT FADD FMUL FFMA DADD DFMA HADD2 HFMA2 ISETP "
    "FSETP DSETP I2F F2I F2F R2UR VOTE MATCH REDUX SHFL ",
    "byte short word dword zero align type size other section sm_75 sm_80 sm_89 sm_90 sm_90a ",
    "EIATTR_REGCOUNT EIATTR_FRAME_SIZE EIATTR_MIN_STACK_SIZE EIATTR_PARAM_CBANK EIATTR_KPARAM_INFO "
    "EIATTR_KPARAM_INFO_V2 EIATTR_MAX_THREADS EIATTR_REQNTID EIATTR_CTA_PER_CLUSTER EIATTR_EXTERNS "
    "EIATTR_EXPLICIT_CLUSTER EIATTR_SYSCALL_OFFSETS EIATTR_ANNOTATIONS EIATTR_RESERVED_SMEM_USED ",
    "0x0 0x1 0x2 0x3 0x4 0x8 0xf 0x10 0x1f 0x20 0x28 0x40 0xff 0x160 0x164 0x210 0x400 0x3ffc "
    "0xfffc 0x10000 0x80000 0x1000000 0x3fffffff 0x7fffffff 0x80000000 0xffffffff 0xffffffffff "
    "1 1.5 INF QNAN "};

static const char *const extras[] = {"+0x4", "+UR4", "+-0x10", ", R4", ", PT", ", 0x1",
                                     "@P0 ", "!",    "-",      "~",    "|"};

#include "mutator.h"

static void write_line(FILE *out, const char *line, int length, unsigned *address) {
    if (length > 8 && memcmp(line, ".section", 8) == 0)
        *address = 0;
    if (line[0] < '@' || line[0] > 'Z') {
        (void)fwrite(line, 1, (size_t)length, out);
        return;
    }
    unsigned long long hash = 0;
    for (int i = 0; i < length; i++)
        hash = hash_on(hash, (uint8_t)line[i]);
    (void)fprintf(out, "/*%04x*/ %.*s ; /* 0x%016llx */\n/* 0x%016llx */\n", *address, length - 1,
                  line, hash, hash);
    *address += MACHINE_INSTRUCTION_BYTES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *listing;
    size_t length;
    unsigned address = 0;
    FILE *out = open_memstream(&listing, &length);
    for (const char *line = (const char *)data, *end = line + size, *next; line < end;
         line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next + 1 : end;
        write_line(out, line, (int)(next - line), &address);
    }
    require(fclose(out) == 0);

    gpux_module *module;
    gpux_error error;
    gpux_module_new_sass(listing, length, "input", NULL, &module, &error);
    free(listing);
    try_module(module, &error, size);
    return 0;
}
