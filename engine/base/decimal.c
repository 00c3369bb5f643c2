#include "base/decimal.h"

#include "base/trap.h"

#include <stdlib.h>
#include <string.h>

/* The point goes into the exponent, because strtod's idea of one depends on the locale. */
bool read_decimal(const char *text, double *value) {
    char plain[400] = "", *end = NULL;
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t places = strspn(fraction, "0123456789");
    const char *rest = fraction + places;
    long exponent = (*rest | ' ') == 'e' ? strtol(rest + 1, &end, 10) : 0;
    if (*(end ? end : rest) || end == rest + 1 || whole + places > 350 || exponent > 9999 ||
        exponent < -9999)
        return false;
    text_append(plain, sizeof plain, "%.*s%.*se%ld", (int)whole, text, (int)places, fraction,
                exponent - (long)places);
    *value = strtod(plain, NULL);
    return true;
}
