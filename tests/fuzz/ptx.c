/* A libFuzzer target: runs its input as PTX, on a machine that its length chooses. docs/testing.md
 * says how to run it. */
#include "module.h"

enum { SUFFIX_LISTS = 5 };
static const char *const kin[] = {
    "b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 f16x2 bf16x2 f32 f64 pred tf32 "
    "e4m3x2 e5m2x2 e4m3 e5m2 s4 u4 b1 u16x2 s16x2 ",
    "global shared shared::cta shared::cluster local const param reg ",
    "v2 v4 v8 x1 x2 x4 trans to nc cg volatile relaxed acquire release cluster L2::cache_hint ",
    "rn rz rm rp rni rzi rna ftz sat satfinite relu approx full NaN noftz cc lo hi wide uni ",
    "eq ne lt le gt ge ls hs equ neu ltu num nan ",
    "add sub mul mad fma div rem min max abs neg and or xor not shl shr inc dec exch cas popc ",
    "mov cvt cvta ld st atom red setp set selp slct addc madc isspacep mapa getctarank alloca ",
    "bra call ret exit trap brx nanosleep stacksave stackrestore ",
    "sync arrive wait aligned warp up down bfly idx all any ballot init inval test_wait parity ",
    "m8n8k4 m8n8k16 m8n8k32 m8n8k128 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n16k8 m16n16k16 "
    "m32n8k16 m8n32k16 row col ",
    "%tid %ntid %ctaid %laneid %clock64 %envreg1 %cluster_ctarank %aggr_smem_size WARP_SZ _ ",
    "0 1 2 3 4 7 8 15 16 31 32 33 64 255 4096 16380 16384 65536 524288 0x20000000 0x40000000 "
    "0x7fffffff 0x80000000 0xffffffff 0x4000000000 0x10000000000 0xfffffffffffffff0 0f7f800000 "};

static const char *const extras[] = {"<4>", "[2]", "[]", "+4", "+-16", "@%p0 ", "@!%p1 ", "!", "-"};

#include "mutator.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gpux_module *module;
    gpux_error error;
    gpux_module_new((const char *)data, size, "input", &module, &error);
    try_module(module, &error, size);
    return 0;
}
