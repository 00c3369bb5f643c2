/* One lane's conversions with pairs of 8-bit floats, e4m3 unless the form says otherwise. */
#pragma once

#include <stdint.h>

enum fp8_form { FP8_E5M2 = 1, FP8_RELU = 2 };

/* To the nearest finite value. */
uint32_t fp8_pair(double upper, double lower, uint32_t form);
uint32_t fp8_pair_from_f16(uint32_t pair, uint32_t form);
uint32_t fp8_pair_to_f16(uint32_t pair, uint32_t form);
