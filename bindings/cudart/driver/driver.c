/* Takes the place of libcuda.so.1. Many programs link it and never call it; and one that does must
 * not end up on a real GPU. These are the first calls of a program, or of a runtime that is linked
 * statically, and gpux refuses them. */
#include "../client.h"

BARE(cuInit)
BARE(cuDriverGetVersion)
BARE(cuGetProcAddress)
BARE(cuGetProcAddress_v2)
