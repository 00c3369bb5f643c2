/* Random programs on random machines, against an interpreter and the laws of laws.h.
 *
 * GPUX_SEEDS=FIRST-LAST tries other seeds than the usual few, and names each as it starts. */
#include "laws.h"
#include "random_arch.h"
#include "random_program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PLAIN_SEEDS = 200, MACHINE_SEEDS = 56 };

static struct program program;

/* What is being tried, for a failure to print. */
static struct {
    unsigned long seed;
    const char *way; /* NULL between seeds */
    struct trial trial;
    gpux_arch *arch;
} current;

static int tell_of_failure(__attribute__((unused)) void **state) {
    gpux_arch_free(current.arch);
    if (current.way)
        (void)fprintf(stderr, "%s\n%s\narch: %s\n%u blocks of %u threads, %s\nGPUX_SEEDS=%lu\n",
                      current.trial.module, current.trial.body, current.trial.arch, program.blocks,
                      program.threads, current.way, current.seed);
    memset(&current, 0, sizeof current);
    return 0;
}

static void for_each_seed(unsigned long usual_count, void (*try_seed)(uint64_t seed)) {
    char *given = getenv("GPUX_SEEDS");
    unsigned long first = given ? strtoul(given, &given, 10) : 0;
    unsigned long last = !given ? usual_count - 1 : *given ? strtoul(given + 1, NULL, 10) : first;
    for (current.seed = first; current.seed <= last; current.seed++) {
        if (given)
            (void)fprintf(stderr, "seed %lu at %.2f s\n", current.seed,
                          (double)clock() / CLOCKS_PER_SEC);
        try_seed(current.seed);
        current.way = NULL;
    }
}

static const struct outcome *attempt_current(const char *way, gpux_launch_config config) {
    current.way = way;
    current.trial.config = config;
    return attempt_trial(current.trial);
}

static const struct outcome *assert_output(const struct outcome *o, const struct reference *r) {
    if (o->error.status)
        fail_msg("%s", o->error.message);
    if (memcmp(o->data.u8, r->memory, DATA_BYTES) == 0)
        return o;
    size_t at = 0;
    while (o->data.u8[at] == r->memory[at])
        at++;
    fail_msg("byte %zu differs; each thread has %d from %d on", at, THREAD_BYTES, AT_OWN);
    return o;
}

/* Each lowered instruction runs for every thread that comes to its line. */
static void assert_instruction_count(const struct outcome *o, const struct reference *r) {
    if (!program.is_as_written || counter(o, "l1.spill_stores") || counter(o, "l1.spill_loads"))
        return;
    uint64_t expected = 0;
    assert_true(o->kernel.instructions <= MAX_LINES);
    for (uint32_t i = 0; i + 1 < o->kernel.instructions; i++) /* none passes the `ret` before it */
        expected += r->visits[o->lines[i] - FIRST_STEPS_LINE];
    assert_law(counter(o, "thread_instructions"), ==, expected);
}

static void try_on_plain_machine(uint64_t seed) {
    static const char *const archs[] = {
        "sm.warp_size=64", "", "sm.warp_size=4",  "", "sm.warp_size=64",
        "sm.warp_size=8",  "", "sm.warp_size=16", ""};
    program.threads = 80;
    program.blocks = 1;
    program.has_collectives = false;
    program.is_as_written = seed % 7 == 0;
    write_program(&program, seed);
    const struct reference *reference = reference_of(&program);
    current.trial = trial_of(&program);
    current.trial.target = seed / 2 % 2 ? 90 : 0;
    current.trial.arch = archs[seed % (sizeof archs / sizeof *archs)];
    gpux_launch_config config = {.untimed = seed % 2, .portable = seed % 5 == 0};
    const struct outcome *o = attempt_current(config.untimed ? "untimed" : "timed", config);
    assert_instruction_count(assert_output(o, reference), reference);
    if (!config.untimed)
        assert_counters_add_up(o);
}

TEST(random_programs_agree_with_an_interpreter) {
    for_each_seed(PLAIN_SEEDS, try_on_plain_machine);
}

static void draw_program(uint64_t seed) {
    uint64_t bits = next_random(&seed) >> 8;
    program.is_as_written = bits % 2;
    program.has_collectives = bits / 2 % 4 == 0;
    program.threads = 1 + (uint32_t)(next_random(&seed) >> 32) % (MOST_THREADS >> bits / 8 % 4);
    if (program.has_collectives)
        program.threads = (program.threads + 31) / 32 * 32;
    uint32_t in_grid = bits / 32 % 8 ? MOST_THREADS : MOST_IN_GRID;
    program.blocks = 1 + (uint32_t)(next_random(&seed) >> 32) % (in_grid / program.threads);
    write_program(&program, seed);
}

/* None of these may change a counter. Sampling may, but only if it has left something out. */
static const struct outcome *attempt_in_another_way(uint64_t seed) {
    if (seed % 32 == 8) /* rarely, as threads that wait for each other are slow on a busy host */
        return attempt_current("on two host threads", (gpux_launch_config){.threads = 2});
    switch (seed % 8) {
    case 1: return attempt_current("sampled", (gpux_launch_config){.sampling = GPUX_EXECUTE_REST});
    case 2: return attempt_current("in windows of 1", (gpux_launch_config){.window = 1});
    case 3:
        return attempt_current("portable", (gpux_launch_config){.window = 17, .portable = true});
    default:
        return attempt_current(
            "observed", (gpux_launch_config){.observers = peak_observer(), .observer_count = 1});
    }
}

static void try_on_random_machine(uint64_t seed) {
    uint64_t counters[MAX_COUNTERS];
    draw_program(seed);
    const struct reference *reference = reference_of(&program);
    current.trial = trial_of(&program);
    current.trial.target = seed / 2 % 2 ? 90 : 0;
    current.way = "timed";
    const struct outcome *o =
        assert_output(attempt_on_random_arch(&current.trial, seed), reference);
    gpux_arch_free(current.arch);
    assert_int_equal(arch_from_text(NULL, current.trial.arch, &current.arch, &(gpux_error){0}), 0);
    assert_instruction_count(o, reference);
    assert_laws(current.arch, o);
    memcpy(counters, o->counters, sizeof counters);
    uint64_t issued = counter(o, "warp_instructions") - counter(o, "l1.spill_loads") -
                      counter(o, "l1.spill_stores");

    o = assert_output(attempt_in_another_way(seed), reference);
    if (o->estimate.method == GPUX_TIMED_WHOLE)
        assert_same_counters(o, counters);
    assert_counters_add_up(o);
    if (current.trial.config.observers)
        assert_peaks(current.arch, o);
    if (seed % 3 == 0) {
        current.trial.has_rival = true;
        o = attempt_current("beside a second launch", (gpux_launch_config){0});
        assert_laws(current.arch, assert_output(o, reference));
    } else {
        o = assert_output(attempt_current("untimed", (gpux_launch_config){.untimed = true}),
                          reference);
        assert_law(counter(o, "warp_instructions"), ==, issued);
    }
    assert_instruction_count(o, reference);
}

TEST(on_random_machines_they_also_keep_every_law) {
    for_each_seed(MACHINE_SEEDS, try_on_random_machine);
}

int test_random_programs(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_programs_agree_with_an_interpreter, tell_of_failure),
        cmocka_unit_test_teardown(on_random_machines_they_also_keep_every_law, tell_of_failure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
