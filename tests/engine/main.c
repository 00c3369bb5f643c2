/* Runs the named suite, or all of them. CMake lists one for each test_*.c. */
#include <stdio.h>
#include <string.h>

#define SUITE(name) int name(void);
#include "suites.inc"
#undef SUITE

static const struct {
    const char *name;
    int (*run)(void);
} suites[] = {
#define SUITE(name) {#name, name},
#include "suites.inc"
};

int main(int count, char **arguments) {
    int ran = 0, failed = 0;
    for (size_t i = 0; i < sizeof suites / sizeof *suites; i++) {
        if (count < 2 || strcmp(arguments[1], suites[i].name) == 0) {
            ran++;
            failed += suites[i].run();
        }
    }
    if (!ran)
        (void)fprintf(stderr, "there is no suite %s\n", arguments[1]);
    return failed || !ran;
}
