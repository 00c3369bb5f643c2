/* Changes PTX a word or a statement at a time. Nearly all changes of bytes stop in the parser. */
#pragma once

#include "base/bits.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Each list ends in a space. A word gives way to another of its list. */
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

struct editor {
    char *text;
    size_t size, most;
    uint64_t state;
};

struct span {
    size_t start, end;
};

static size_t below(struct editor *e, size_t count) {
    return (size_t)(scramble(++e->state) >> 32) % max_u64(count, 1);
}

static bool is_in_word(char c) {
    return (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') ||
           (c && strchr("_$%", c));
}

static bool is_in_statement(char c) {
    return c != ';' && c != '\n';
}

static struct span span_at(const char *text, size_t size, size_t at, bool (*belongs)(char)) {
    while (at < size && !belongs(text[at]))
        at++;
    struct span span = {at, at};
    while (span.start && belongs(text[span.start - 1]))
        span.start--;
    while (span.end < size && belongs(text[span.end]))
        span.end++;
    return span;
}

/* Kernels begin with declarations, so later places are likelier. */
static size_t any_place(struct editor *e, size_t size) {
    return max_u64(below(e, size), below(e, size));
}

static struct span any_word(struct editor *e) {
    return span_at(e->text, e->size, any_place(e, e->size), is_in_word);
}

static struct span any_statement(struct editor *e, const char *text, size_t size) {
    struct span span = span_at(text, size, any_place(e, size), is_in_statement);
    span.end += span.end < size;
    return span;
}

static void replace(struct editor *e, struct span old, const char *text, size_t length) {
    char copy[512]; /* the text may be the editor's own */
    size_t size = e->size - (old.end - old.start) + length;
    if (length > sizeof copy || size > e->most)
        return;
    memcpy(copy, text, length);
    memmove(e->text + old.start + length, e->text + old.end, e->size - old.end);
    memcpy(e->text + old.start, copy, length);
    e->size = size;
}

static bool lists(const char *list, const char *word, size_t length) {
    for (; *list; list = strchr(list, ' ') + 1)
        if (strcspn(list, " ") == length && memcmp(list, word, length) == 0)
            return true;
    return false;
}

static void put_listed(struct editor *e, struct span old, const char *list) {
    const char *word = list + below(e, strlen(list));
    while (word > list && word[-1] != ' ')
        word--;
    replace(e, old, word, strcspn(word, " "));
}

static void put_kin(struct editor *e, struct span word) {
    size_t list = 0, last = COUNT_OF(kin) - 1; /* the numbers can stand for any operand */
    while (list < last && !lists(kin[list], e->text + word.start, word.end - word.start))
        list++;
    bool is_suffix = word.start && e->text[word.start - 1] == '.';
    put_listed(e, word, kin[list == last && (is_suffix || !below(e, 8)) ? below(e, last) : list]);
}

/* Mostly one that begins alike, as registers do, and labels. */
static void put_neighbour(struct editor *e, struct span word) {
    struct span other = any_word(e);
    for (size_t tries = below(e, 32); tries && other.start < e->size && word.start < e->size &&
                                      e->text[other.start] != e->text[word.start];
         tries--)
        other = any_word(e);
    replace(e, word, e->text + other.start, other.end - other.start);
}

static void insert_statement(struct editor *e, const char *text, size_t size) {
    struct span from = any_statement(e, text, size);
    size_t at = any_statement(e, e->text, e->size).start;
    replace(e, (struct span){at, at}, text + from.start, from.end - from.start);
}

static void edit(struct editor *e) {
    struct span word = any_word(e), after = {word.end, word.end};
    const char *extra = extras[below(e, COUNT_OF(extras))];
    size_t choice = below(e, 16);
    if (choice < 5) {
        put_kin(e, word);
    } else if (choice < 10) {
        put_neighbour(e, word);
    } else if (choice == 10) {
        put_listed(e, after, kin[below(e, 5)]);
        replace(e, after, ".", 1);
    } else if (choice == 11) {
        replace(e, (struct span){word.start - (word.start > 0), word.end}, "", 0);
    } else if (choice == 12) {
        size_t at = *extra == '@'          ? any_statement(e, e->text, e->size).start
                    : strchr("!-", *extra) ? word.start
                                           : word.end;
        replace(e, (struct span){at, at}, extra, strlen(extra));
    } else if (choice == 13) {
        replace(e, any_statement(e, e->text, e->size), "", 0);
    } else {
        insert_statement(e, e->text, e->size);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    struct editor e = {(char *)data, size, most, (uint64_t)seed << 16};
    if (!below(&e, 10))
        return LLVMFuzzerMutate(data, size, most);
    edit(&e);
    return e.size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t most, unsigned seed) {
    struct editor e = {(char *)out, min_u64(size, most), most, (uint64_t)seed << 16};
    memcpy(out, data, e.size);
    insert_statement(&e, (const char *)other, other_size);
    return e.size;
}
