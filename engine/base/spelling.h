/* Matching words, and finding the one that a user most likely meant. */
#pragma once

#include "gpux.h"

struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    unsigned distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);

/* Adds "; did you mean ...?" when a candidate was close. */
void suggestion_append(const struct suggestion *suggestion, gpux_error *error);

/* Unlike isdigit, whatever the locale and the sign of char. */
static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Equal but for letter case, and '-' or a space for '_'. */
bool same_word(const char *a, const char *b);

/* The word's place in a list whose words spaces separate, or -1. */
int index_in(const char *list, const char *word);
