/* What nvcc and the CUDA headers would give plain.c and rules.c, and what the two share. The
 * numbers are those of driver_types.h. */
#pragma once

#include <stddef.h>

enum { TO_DEVICE = 1, TO_HOST = 2, ON_DEVICE = 3, BY_ADDRESS = 4, NON_BLOCKING = 1 };
enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_CONFIGURATION = 9,
    INVALID_PITCH = 12,
    INVALID_SYMBOL = 13,
    INVALID_DIRECTION = 21,
    INVALID_FUNCTION = 98,
    INVALID_DEVICE = 101,
    UNSUPPORTED_LIMIT = 215,
    INVALID_HANDLE = 400,
    ILLEGAL_STATE = 401,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    NOT_SUPPORTED = 801,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
    CAPTURE_UNJOINED = 904,
    CAPTURE_ISOLATION = 905,
    CAPTURE_IMPLICIT = 906,
    CAPTURED_EVENT = 907
};

struct dim3 {
    unsigned x, y, z;
};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaRegisterFunction(void **handle, const void *host, const char *device, const char *name);
void __cudaRegisterVar(void **handle, void *host, const char *device, const char *name);
unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared,
                                     void *stream);
int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared,
                               void **stream);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int cudaLaunchKernel(const void *kernel, struct dim3 grid, struct dim3 block, void **arguments,
                     size_t shared, void *stream);
int cudaMalloc(int **result, size_t size);
int cudaMallocHost(int **result, size_t size);
int cudaMallocManaged(int **result, size_t size, unsigned flags);
int cudaMallocPitch(int **result, size_t *pitch, size_t width, size_t height);
int cudaFree(void *address);
int cudaMemcpy(void *to, const void *from, size_t size, int direction);
int cudaMemcpyAsync(void *to, const void *from, size_t size, int direction, void *stream);
int cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                 size_t height, int direction);
int cudaMemset(void *to, int value, size_t size);
int cudaMemsetAsync(void *to, int value, size_t size, void *stream);
int cudaMemcpyToSymbol(void *symbol, const void *from, size_t size, size_t offset, int direction);
int cudaMemcpyFromSymbol(void *to, void *symbol, size_t size, size_t offset, int direction);
int cudaStreamCreateWithFlags(void **result, unsigned flags);
int cudaStreamSynchronize(void *stream);
int cudaStreamWaitEvent(void *stream, void *event, unsigned flags);
int cudaEventCreate(void **result);
int cudaEventRecord(void *event, void *stream);
int cudaEventSynchronize(void *event);
int cudaEventElapsedTime(float *milliseconds, void *first, void *last);
int cudaDeviceSynchronize(void);
int cudaDeviceReset(void);
int cudaSetDevice(int device);
int cudaRuntimeGetVersion(int *version);
int cudaGetDeviceProperties(void *result, int device);
int cudaGetDeviceProperties_v2(void *result, int device);
int cudaGetLastError(void);
int cudaPeekAtLastError(void);
const char *cudaGetErrorName(int code);
int cudaGraphCreate(void **result, unsigned flags);
int cudaStreamBeginCapture(void *stream, int mode);
int cudaStreamIsCapturing(void *stream, int *status);
int cudaStreamEndCapture(void *stream, void **graph);
int cudaGraphInstantiateWithFlags(void **result, void *graph, unsigned long long flags);
int cudaGraphLaunch(void *instance, void *stream);
int cudaGraphDestroy(void *graph);
int cudaGraphExecDestroy(void *instance);
int cudaThreadExchangeStreamCaptureMode(int *mode);
int cudaLaunchHostFunc(void *stream, void (*function)(void *), void *data);
int cudaStreamQuery(void *stream);
int cudaStreamCreateWithPriority(void **result, unsigned flags, int priority);
int cudaStreamGetPriority(void *stream, int *priority);
int cudaEventCreateWithFlags(void **result, unsigned flags);
int cudaEventQuery(void *event);
int cudaDeviceGetLimit(size_t *value, int limit);
int cudaDeviceSetLimit(int limit, size_t value);
int cudaFuncSetAttribute(const void *kernel, int attribute, int value);
int cudaFuncSetCacheConfig(const void *kernel, int preference);
int cudaDeviceSetCacheConfig(int preference);
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads,
                                                  size_t shared);
int cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared, const void *kernel, int blocks,
                                              int threads);
int cudaMemAdvise(const void *address, size_t size, int advice, size_t location);
int cudaMemRangeGetAttribute(void *result, size_t bytes, int attribute, const void *address,
                             size_t size);

/* ---- In plain.c ---- */

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == 0)

enum { N = 256, BYTES = 4 * N };

extern const char scale[];

void expect(int holds, int line);
int launch(const char *kernel, unsigned blocks, unsigned threads, void *stream, int *a, int *b,
           int n);
void scale_on(void *stream, int *to, int *from);
int *counting(void);
void expect_line(const int *array, int slope, int start);
void *new_stream(unsigned flags);
void *mark(void *stream);

/* ---- In rules.c ---- */

void capture_rules(void);
void branching_graph(void);
void answers(void);
void preferences(void);
void careless(void);
void faults_unseen(void);
void threads_in_turn(void);
void threads_at_once(void);
