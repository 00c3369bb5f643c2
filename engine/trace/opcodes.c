#include "trace/opcodes.h"
#include "base/spelling.h"

#include "exec/program.h"

#include <string.h>

/* The names are those of the instruction set reference in NVIDIA's CUDA Binary Utilities, and a
 * few that it omits and nvdisasm prints, such as Ada's QMMA. Units go by its classes, and agree
 * with what the lowering gives PTX. The uniform datapath is no unit of the model, so its
 * instructions need only an issue slot. */
static const struct opcode opcodes[] = {
    {"FADD FADD32I FFMA FFMA32I FMUL FMUL32I FSWZADD", .unit = UNIT_FP32},
    {"HADD2 HADD2_32I HFMA2 HFMA2_32I HMUL2 HMUL2_32I HSET2", .unit = UNIT_FP16},
    {"HSETP2", UNIT_FP16, .traits = COMPARES},
    {"DADD DFMA DMUL", UNIT_FP64, .traits = IS_DOUBLE},
    {"DSETP", UNIT_FP64, .traits = IS_DOUBLE | COMPARES},
    {"IDP IDP4A IMAD IMUL IMUL32I VIADD", .unit = UNIT_IMAD},
    {"FMNMX FSET HMNMX2 VHMNMX BMSK IABS IADD IADD3 IADD32I IMNMX ISCADD ISCADD32I LEA LOP "
     "LOP32I SHF SHL SHR VABSDIFF VABSDIFF4 VIADDMNMX VIMNMX VIMNMX3 MOV MOV32I PRMT SGXT "
     "F2FP F2IP I2FP I2IP B2R CS2R S2R S2UR R2UR LEPC GETLMEMBASE QSPC",
     .unit = UNIT_INT},
    {"LOP3", UNIT_INT, .traits = ALWAYS_WRITES},
    {"FSETP ISETP R2P", UNIT_INT, .traits = COMPARES},
    {"PLOP3 PSETP", UNIT_INT, .traits = COMPARES | TESTS},
    {"FSEL SEL P2R VOTE VOTEU", UNIT_INT, .traits = TESTS},
    {"MUFU BREV FLO POPC", .unit = UNIT_SFU},
    {"FCHK", UNIT_SFU, .traits = COMPARES},
    {"F2F F2I I2F I2I FRND", UNIT_SFU, .traits = CONVERTS},
    {"HMMA IMMA BMMA QMMA", UNIT_TENSOR, .action = DOES_MULTIPLY},
    {"DMMA", UNIT_TENSOR, DOES_MULTIPLY, .traits = IS_GUESSED},
    {"HGMMA IGMMA QGMMA BGMMA", UNIT_TENSOR, .action = DOES_MULTIPLY_ASYNC},

    {"LDG LDGMC", UNIT_LDST, DOES_LOAD, SPACE_GLOBAL, AFTER_OVERLAPPING_ATOMICS, ALWAYS_WRITES},
    {"LD", UNIT_LDST, DOES_LOAD, SPACE_GENERIC, AFTER_OVERLAPPING_ATOMICS, ALWAYS_WRITES},
    {"LDL", UNIT_LDST, DOES_LOAD, .space = SPACE_LOCAL},
    {"LDS", UNIT_LDST, DOES_LOAD, .space = SPACE_SHARED},
    {"LDSM", UNIT_LDST, DOES_LOAD, SPACE_SHARED, .traits = MOVES_ROWS},
    {"LDC", UNIT_LDST, DOES_LOAD, .space = SPACE_CONSTANT},
    {"STG", UNIT_LDST, DOES_STORE, SPACE_GLOBAL, .ordering = AFTER_OVERLAPPING_ATOMICS},
    {"ST", UNIT_LDST, DOES_STORE, SPACE_GENERIC, .ordering = AFTER_OVERLAPPING_ATOMICS},
    {"STL", UNIT_LDST, DOES_STORE, .space = SPACE_LOCAL},
    {"STS", UNIT_LDST, DOES_STORE, .space = SPACE_SHARED},
    {"STSM", UNIT_LDST, DOES_STORE, SPACE_SHARED, .traits = MOVES_ROWS},
    {"ATOMG", UNIT_LDST, DOES_ATOMIC, SPACE_GLOBAL, .traits = ALWAYS_WRITES},
    {"ATOM", UNIT_LDST, DOES_ATOMIC, SPACE_GENERIC, .traits = ALWAYS_WRITES},
    {"ATOMS", UNIT_LDST, DOES_ATOMIC, .space = SPACE_SHARED},
    {"RED REDG", UNIT_LDST, DOES_ATOMIC, .space = SPACE_GLOBAL},
    {"LDGSTS", UNIT_LDST, DOES_COPY, SPACE_GLOBAL, .ordering = AFTER_OVERLAPPING_ATOMICS},
    {"SHFL MATCH", UNIT_LDST, DOES_SHUFFLE, .traits = ALWAYS_WRITES},
    {"MOVM REDUX", UNIT_LDST, .action = DOES_SHUFFLE},
    {"TEX TLD TLD4 TMML TXD TXQ SUATOM SULD SUQUERY SURED SUST STAS REDAS SYNCS", UNIT_LDST,
     DOES_SHUFFLE, .traits = IS_GUESSED},
    {"UBLKCP UBLKPF UBLKRED UTMALDG UTMAPF UTMAREDG UTMASTG", UNIT_CONTROL, DOES_BULK_COPY,
     .traits = IS_GUESSED},

    {"EXIT KILL", UNIT_CONTROL, DOES_EXIT, .traits = TESTS},
    {"BRA BREAK", UNIT_CONTROL, .traits = TESTS},
    {"BAR", UNIT_CONTROL, DOES_BARRIER, .ordering = AFTER_ATOMICS},
    {"WARPSYNC", UNIT_CONTROL, .ordering = AFTER_ATOMICS},
    {"MEMBAR", UNIT_CONTROL, .ordering = AFTER_WRITES},
    {"LDGDEPBAR", UNIT_CONTROL, .action = DOES_COMMIT},
    {"DEPBAR", UNIT_CONTROL, DOES_WAIT_FOR_COPIES, .ordering = AFTER_COPIES},
    {"WARPGROUP", UNIT_CONTROL, .action = DOES_WAIT_FOR_PRODUCTS},
    {"UCGABAR_ARV UCGABAR_WAIT NANOSLEEP ARRIVES", UNIT_CONTROL, .traits = IS_GUESSED},
    {"ACQBULK BMOV BPT BRX BRXU BSSY BSYNC CALL CGAERRBAR ELECT ENDCOLLECTIVE JMP JMX JMXU PREEXIT "
     "RET RPCMOV RTT YIELD NOP PMTRIG R2B SETCTAID SETLMEMBASE CCTL CCTLL CCTLT ERRBAR FENCE "
     "WARPGROUPSET UTMACCTL UTMACMDFLUSH USETMAXREG UBMSK UBREV UCLEA UF2FP UFLO UIADD3 UIMAD "
     "UISETP ULDC ULEA ULEPC ULOP ULOP3 ULOP32I UMOV UP2UR UPLOP3 UPOPC UPRMT UPSETP UR2UP USEL "
     "USGXT USHF USHL USHR",
     .unit = UNIT_CONTROL},
};

const char *next_modifier(const char *text) {
    const char *dot = strchr(text, '.');
    return dot ? dot + 1 : NULL;
}

bool starts_with_part(const char *text, const char *name) {
    size_t length = strlen(name);
    return strcspn(text, ".") == length && strncmp(text, name, length) == 0;
}

bool has_modifier(const char *opcode, const char *name) {
    while ((opcode = next_modifier(opcode)))
        if (starts_with_part(opcode, name))
            return true;
    return false;
}

const struct opcode *find_opcode(const char *mnemonic) {
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        if (index_in(opcodes[i].names, mnemonic) >= 0)
            return &opcodes[i];
    return NULL;
}
