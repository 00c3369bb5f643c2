/* What is known while a listing's lines are read. */
#pragma once

#include "sass/listing.h"

struct scanner {
    struct listing *listing;
    struct arena *arena;
    struct section *section; /* NULL in one that is of no use here */
    uint32_t line;
    uint32_t names; /* sections, symbols, attributes and fixups */
    uint64_t data_bytes;
    struct source_line source, call;
    bool follows_source;  /* so a further source line is where that was inlined */
    bool awaits_encoding; /* of the last instruction: its upper half */
};

/* listing.c. Cuts off and gives what stands before the first of the separators. */
char *take_until(char **text, const char *separators);
void count_name(struct scanner *s);

/* data.c. Adds to the open section, if the directive is one of data. */
void read_data(struct scanner *s, const char *directive, char *rest);
