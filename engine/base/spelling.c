#include "base/spelling.h"

#include "base/bits.h"
#include "base/trap.h"

#include <string.h>

enum { LONGEST = 96 };

static int plain(char c) {
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '-' || c == ' ' ? '_' : c;
}

bool same_word(const char *a, const char *b) {
    for (; *a && plain(*a) == plain(*b); a++)
        b++;
    return !*a && !*b;
}

static unsigned edit_distance(const char *a, const char *b) {
    size_t length = strlen(b);
    if (length >= LONGEST || strlen(a) >= LONGEST)
        return LONGEST;
    uint64_t row[LONGEST];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        uint64_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            uint64_t replaced = diagonal + (plain(*a) != plain(b[j - 1]));
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return (unsigned)row[length];
}

/* Whether `typed` is `candidate` without its leading groups, as "warp_size" is. */
static bool is_tail(const char *typed, const char *candidate) {
    for (const char *dot = strchr(candidate, '.'); dot; dot = strchr(dot + 1, '.'))
        if (same_word(typed, dot + 1))
            return true;
    return false;
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed;
    unsigned distance = is_tail(typed, candidate) ? 1 : edit_distance(typed, candidate);
    if (distance <= 2 + strlen(typed) / 3 &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void suggestion_append(const struct suggestion *suggestion, gpux_error *error) {
    if (suggestion->best)
        error_append(error, "; did you mean '%s'?", suggestion->best);
}

int index_in(const char *list, const char *word) {
    size_t length = strlen(word);
    for (int index = 0; list; index++) {
        if (*list == *word && strncmp(list, word, length) == 0 &&
            (!list[length] || list[length] == ' '))
            return index;
        list = strchr(list, ' ');
        list = list ? list + 1 : NULL;
    }
    return -1;
}
