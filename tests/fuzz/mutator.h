/* Changes code a word or a statement at a time. Nearly all changes of bytes stop in the parser.
 *
 * The target first defines `kin` and `extras`. Each list of kin ends in a space, and a word gives
 * way to another of its list. The first SUFFIX_LISTS may follow a dot, and the last has numbers. An
 * extra goes before a statement if it is a guard, before a word if it is a sign, and otherwise
 * after one. */
#pragma once

#include "base/bits.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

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
        put_listed(e, after, kin[below(e, SUFFIX_LISTS)]);
        replace(e, after, ".", 1);
    } else if (choice == 11) {
        replace(e, (struct span){word.start - (word.start > 0), word.end}, "", 0);
    } else if (choice == 12) {
        size_t at = *extra == '@'            ? any_statement(e, e->text, e->size).start
                    : strchr("!-~|", *extra) ? word.start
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
