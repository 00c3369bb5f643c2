#include "base/counters.h"

#include "gpux.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define COUNTER_ROW(id, name, help, nsight) {name, help, nsight, COUNTER_IS_OF_SM(COUNT_##id)},
static const gpux_counter table[] = {COUNTERS(COUNTER_ROW)};

const gpux_counter *gpux_counter_at(size_t index) {
    return index < COUNTER_COUNT ? &table[index] : NULL;
}

static bool is_name(const char *name) {
    size_t length = 0;
    while (name[length] == '_' || (name[length] > 0 && isalnum(name[length])))
        length++;
    return length && !name[length] && length < MAX_COUNTER_NAME && !isdigit(name[0]);
}

const char *counters_add_own(struct counters *counters, const char *name, int64_t amount) {
    uint32_t i = 0;
    while (i < counters->own_count && strcmp(counters->own[i].name, name) != 0)
        i++;
    if (i == counters->own_count) {
        if (!is_name(name))
            return "a counter's name is up to 55 letters, digits and underscores, and starts with "
                   "no digit";
        if (i == MAX_OWN_COUNTERS)
            return "a launch can have at most 256 counters from its policies and stages";
        struct own_counter *own = realloc(counters->own, (i + 1) * sizeof *own);
        if (!own)
            return "out of memory";
        own[i].value = 0;
        memcpy(own[i].name, name, strlen(name) + 1);
        counters->own = own;
        counters->own_count++;
    }
    counters->own[i].value += (uint64_t)amount;
    return NULL;
}

const char *counters_move_own(struct counters *to, struct counters *from) {
    const char *problem = NULL;
    for (uint32_t i = 0; i < from->own_count && !problem; i++)
        problem = counters_add_own(to, from->own[i].name, (int64_t)from->own[i].value);
    free(from->own);
    from->own = NULL;
    from->own_count = 0;
    return problem;
}
