/* What holds for every timed launch on every machine. These fail the test, and name the law. */
#pragma once

#include "harness.h"

#define assert_law(left, relation, right)                                                 \
    do {                                                                                  \
        double law_left = (double)(left), law_right = (double)(right);                    \
        if (!(law_left relation law_right))                                               \
            fail_msg("%s %s %s does not hold: %.17g and %.17g", #left, #relation, #right, \
                     law_left, law_right);                                                \
    } while (0)

/* laws.c. Nothing is lost between one counter and the next, and no mean rate passes its peak. */
void assert_laws(const gpux_arch *arch, const struct outcome *outcome);

void assert_same_counters(const struct outcome *outcome, const uint64_t *counters);

/* A key's value, which is a whole number or a flag. */
uint64_t setting(const gpux_arch *arch, const char *key);
uint64_t pipes_of(const gpux_arch *arch, const char *unit);
bool serves_whole_sm(const gpux_arch *arch, const char *unit);

/* peaks.c. An observer for one launch, of which the second checks that its events add up to the
 * counters, and that no peak is passed in any cycle. */
const gpux_observer *peak_observer(void);
void assert_peaks(const gpux_arch *arch, const struct outcome *outcome);
