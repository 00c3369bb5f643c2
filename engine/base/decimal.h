#pragma once

#include <stdbool.h>

/* Reads all of "1.5e-3" or the like, whatever the locale. It takes no sign. */
bool read_decimal(const char *text, double *value);
