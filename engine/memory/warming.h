/* What a copy or fill that is not simulated leaves in L2 and L3. */
#pragma once

#include "memory/memory.h"

/* Its addresses are within the GPU's memory. Stages see nothing of it. */
void memory_warm_rows(struct memory *memory, const gpux_warming *rows);
