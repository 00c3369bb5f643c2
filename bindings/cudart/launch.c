/* The calls that take structs by value, keep state for a thread, or call the program back. */
#include "client.h"

#include <stdlib.h>

struct dim3 {
    unsigned x, y, z;
};

struct extent {
    size_t width, height, depth;
};

struct pitched_pointer {
    word address, pitch, width, height;
};

/* ---- What nvcc's generated code calls ---- */

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's. */
/* gpux knows a fat binary by its wrapper's address. */
EXPORT void **__cudaRegisterFatBinary(void *wrapper) {
    CALL("__cudaRegisterFatBinary", (word)wrapper);
    return (void **)wrapper;
}

/* The arguments of one launch may contain another, so these form a stack. */
struct configuration {
    struct dim3 grid, block;
    size_t shared;
    word stream;
    struct configuration *outer;
};

static _Thread_local struct configuration *configured;

enum { ERROR_MEMORY_ALLOCATION = 2, ERROR_MISSING_CONFIGURATION = 52 };

EXPORT unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared,
                                            word stream) {
    struct configuration *top = malloc(sizeof *top);
    if (!top)
        return ERROR_MEMORY_ALLOCATION;
    *top = (struct configuration){grid, block, shared, stream, configured};
    configured = top;
    return 0;
}

EXPORT int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared,
                                      word *stream) {
    struct configuration *top = configured;
    if (!top)
        return ERROR_MISSING_CONFIGURATION;
    *grid = top->grid;
    *block = top->block;
    *shared = top->shared;
    *stream = top->stream;
    configured = top->outer;
    free(top);
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- Launches ---- */

#define LAUNCHER(name)                                                                            \
    WITH_PER_THREAD(name, _ptsz,                                                                  \
                    (word kernel, struct dim3 grid, struct dim3 block, word arguments,            \
                     size_t shared, word stream),                                                 \
                    CALL_AS(#name, per_thread, kernel, arguments, shared, stream, grid.x, grid.y, \
                            grid.z, block.x, block.y, block.z))

LAUNCHER(cudaLaunchKernel)
LAUNCHER(cudaLaunchCooperativeKernel)
LAUNCHER(__cudaLaunchKernel)

/* ---- Callbacks run at once, when their stream's work has ended ---- */

static int call_function(bool per_thread, word stream, void (*function)(void *), void *data) {
    int is_due = 0;
    int status = CALL_AS("cudaLaunchHostFunc", per_thread, stream, (word)function, (word)data,
                         (word)&is_due);
    if (is_due && function)
        function(data);
    return status;
}

static int call_back(bool per_thread, word stream, void (*callback)(word, int, void *), void *data,
                     unsigned flags) {
    int outcome = 0;
    int status = CALL_AS("cudaStreamAddCallback", per_thread, stream, callback != NULL, flags,
                         (word)&outcome);
    if (!status && callback)
        callback(stream, outcome, data);
    return status;
}

WITH_PER_THREAD(cudaLaunchHostFunc, _ptsz, (word stream, void (*function)(void *), void *data),
                call_function(per_thread, stream, function, data))
WITH_PER_THREAD(cudaStreamAddCallback, _ptsz,
                (word stream, void (*callback)(word, int, void *), void *data, unsigned flags),
                call_back(per_thread, stream, callback, data, flags))

/* ---- Three dimensions ---- */

EXPORT int cudaMalloc3D(word result, struct extent extent) {
    return CALL("cudaMalloc3D", result, extent.width, extent.height, extent.depth);
}

WITH_PER_THREAD(cudaMemset3D, _ptds, (struct pitched_pointer to, int value, struct extent extent),
                CALL_AS("cudaMemset3D", per_thread, to.address, to.pitch, to.height,
                        (uint64_t)value, extent.width, extent.height, extent.depth))
WITH_PER_THREAD(cudaMemset3DAsync, _ptsz,
                (struct pitched_pointer to, int value, struct extent extent, word stream),
                CALL_AS("cudaMemset3DAsync", per_thread, to.address, to.pitch, to.height,
                        (uint64_t)value, extent.width, extent.height, extent.depth, stream))

/* Programs make these for textures that they may never use. */
struct channel_format {
    int x, y, z, w, kind;
};

EXPORT struct channel_format cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
    return (struct channel_format){x, y, z, w, kind};
}
