/* The calls whose parameters are all integers and pointers, with the types of those that matter. */
#include "client.h"

#define PARAMETERS_1(A) A a
#define PARAMETERS_2(A, B) A a, B b
#define PARAMETERS_3(A, B, C) A a, B b, C c
#define PARAMETERS_4(A, B, C, D) A a, B b, C c, D d
#define PARAMETERS_5(A, B, C, D, E) A a, B b, C c, D d, E e
#define PARAMETERS_6(A, B, C, D, E, F) A a, B b, C c, D d, E e, F f
#define PARAMETERS_7(A, B, C, D, E, F, G) A a, B b, C c, D d, E e, F f, G g
#define PARAMETERS_8(A, B, C, D, E, F, G, H) A a, B b, C c, D d, E e, F f, G g, H h
#define VALUES_1 (uint64_t) a
#define VALUES_2 VALUES_1, (uint64_t)b
#define VALUES_3 VALUES_2, (uint64_t)c
#define VALUES_4 VALUES_3, (uint64_t)d
#define VALUES_5 VALUES_4, (uint64_t)e
#define VALUES_6 VALUES_5, (uint64_t)f
#define VALUES_7 VALUES_6, (uint64_t)g
#define VALUES_8 VALUES_7, (uint64_t)h

#define NINTH(a, b, c, d, e, f, g, h, i, ...) i
#define BY_COUNT(X, ...) \
    NINTH(__VA_ARGS__, X##_8, X##_7, X##_6, X##_5, X##_4, X##_3, X##_2, X##_1, none)
#define PARAMETERS(...) BY_COUNT(PARAMETERS, __VA_ARGS__)(__VA_ARGS__)
#define VALUES(...) BY_COUNT(VALUES, __VA_ARGS__)

#define PLAIN(name, ...)                         \
    EXPORT int name(PARAMETERS(__VA_ARGS__)) {   \
        return CALL(#name, VALUES(__VA_ARGS__)); \
    }
#define BOTH_FORMS(name, suffix, ...)                        \
    WITH_PER_THREAD(name, suffix, (PARAMETERS(__VA_ARGS__)), \
                    CALL_AS(#name, per_thread, VALUES(__VA_ARGS__)))
#define BLOCKING(name, ...) BOTH_FORMS(name, _ptds, __VA_ARGS__)
#define STREAMED(name, ...) BOTH_FORMS(name, _ptsz, __VA_ARGS__)

/* Registration */
PLAIN(__cudaRegisterFatBinaryEnd, word)
PLAIN(__cudaUnregisterFatBinary, word)
PLAIN(__cudaRegisterFunction, word, word, word, word)
PLAIN(__cudaRegisterVar, word, word, word, word)
PLAIN(__cudaRegisterManagedVar, word, word, word, word)
PLAIN(__cudaRegisterHostVar, word)
PLAIN(__cudaRegisterUnifiedTable, word)
PLAIN(__cudaRegisterTexture, word)
PLAIN(__cudaRegisterSurface, word)
PLAIN(__cudaInitModule, word)
PLAIN(__cudaGetKernel, word, word)

/* Errors and devices */
BARE(cudaGetLastError)
BARE(cudaPeekAtLastError)
BARE(cudaDeviceSynchronize)
BARE(cudaThreadSynchronize)
BARE(cudaDeviceReset)
BARE(cudaThreadExit)
BARE(cudaProfilerStart)
BARE(cudaProfilerStop)
BARE(cudaCtxResetPersistingL2Cache)
PLAIN(cudaDriverGetVersion, word)
PLAIN(cudaRuntimeGetVersion, word)
PLAIN(cudaGetDeviceCount, word)
PLAIN(cudaGetDevice, word)
PLAIN(cudaSetDevice, int)
PLAIN(cudaInitDevice, int, unsigned, unsigned)
PLAIN(cudaChooseDevice, word, word)
PLAIN(cudaSetValidDevices, word, int)
PLAIN(cudaSetDeviceFlags, unsigned)
PLAIN(cudaGetDeviceFlags, word)
PLAIN(cudaGetDeviceProperties, word, int)
PLAIN(cudaGetDeviceProperties_v2, word, int)
PLAIN(cudaDeviceGetAttribute, word, int, int)
PLAIN(cudaDeviceGetPCIBusId, word, int, int)
PLAIN(cudaDeviceGetByPCIBusId, word, word)
PLAIN(cudaDeviceGetP2PAttribute, word, int, int, int)
PLAIN(cudaDeviceCanAccessPeer, word, int, int)
PLAIN(cudaDeviceEnablePeerAccess, int, unsigned)
PLAIN(cudaDeviceDisablePeerAccess, int)
PLAIN(cudaDeviceGetLimit, word, int)
PLAIN(cudaDeviceSetLimit, int, word)
PLAIN(cudaThreadGetLimit, word, int)
PLAIN(cudaThreadSetLimit, int, word)
PLAIN(cudaDeviceGetCacheConfig, word)
PLAIN(cudaDeviceSetCacheConfig, int)
PLAIN(cudaThreadGetCacheConfig, word)
PLAIN(cudaThreadSetCacheConfig, int)
PLAIN(cudaDeviceGetSharedMemConfig, word)
PLAIN(cudaDeviceSetSharedMemConfig, int)
PLAIN(cudaDeviceGetStreamPriorityRange, word, word)

/* Allocation */
PLAIN(cudaMalloc, word, word)
PLAIN(cudaMallocManaged, word, word, unsigned)
PLAIN(cudaMallocHost, word, word)
PLAIN(cudaHostAlloc, word, word, unsigned)
PLAIN(cudaMallocPitch, word, word, word, word)
STREAMED(cudaMallocAsync, word, word, word)
STREAMED(cudaMallocFromPoolAsync, word, word, word, word)
PLAIN(cudaFree, word)
PLAIN(cudaFreeHost, word)
STREAMED(cudaFreeAsync, word, word)
PLAIN(cudaHostRegister, word, word, unsigned)
PLAIN(cudaHostUnregister, word)
PLAIN(cudaHostGetDevicePointer, word, word, unsigned)
PLAIN(cudaHostGetFlags, word, word)
PLAIN(cudaMemGetInfo, word, word)
PLAIN(cudaPointerGetAttributes, word, word)
PLAIN(cudaMemAdvise, word, word, int, word)
PLAIN(cudaMemAdvise_v2, word, word, int, word)
STREAMED(cudaMemPrefetchAsync, word, word, word, word, word)
STREAMED(cudaMemPrefetchAsync_v2, word, word, word, word, word)
PLAIN(cudaMemRangeGetAttribute, word, word, int, word, word)
STREAMED(cudaStreamAttachMemAsync, word, word, word, unsigned)
PLAIN(cudaDeviceGetDefaultMemPool, word, int)
PLAIN(cudaDeviceGetMemPool, word, int)
PLAIN(cudaMemPoolSetAttribute, word, int, word)
PLAIN(cudaMemPoolTrimTo, word)

/* Copies */
BLOCKING(cudaMemcpy, word, word, word, int)
STREAMED(cudaMemcpyAsync, word, word, word, int, word)
BLOCKING(cudaMemcpy2D, word, word, word, word, word, word, int)
STREAMED(cudaMemcpy2DAsync, word, word, word, word, word, word, int, word)
BLOCKING(cudaMemcpy3D, word)
STREAMED(cudaMemcpy3DAsync, word, word)
BLOCKING(cudaMemcpy3DPeer, word)
STREAMED(cudaMemcpy3DPeerAsync, word, word)
PLAIN(cudaMemcpyPeer, word, int, word, int, word)
PLAIN(cudaMemcpyPeerAsync, word, int, word, int, word, word)
BLOCKING(cudaMemset, word, int, word)
STREAMED(cudaMemsetAsync, word, int, word, word)
BLOCKING(cudaMemset2D, word, word, int, word, word)
STREAMED(cudaMemset2DAsync, word, word, int, word, word, word)
BLOCKING(cudaMemcpyToSymbol, word, word, word, word, int)
STREAMED(cudaMemcpyToSymbolAsync, word, word, word, word, int, word)
BLOCKING(cudaMemcpyFromSymbol, word, word, word, word, int)
STREAMED(cudaMemcpyFromSymbolAsync, word, word, word, word, int, word)
PLAIN(cudaGetSymbolAddress, word, word)
PLAIN(cudaGetSymbolSize, word, word)

/* Streams and events */
PLAIN(cudaStreamCreate, word)
PLAIN(cudaStreamCreateWithFlags, word, unsigned)
PLAIN(cudaStreamCreateWithPriority, word, unsigned, int)
PLAIN(cudaStreamDestroy, word)
STREAMED(cudaStreamSynchronize, word)
STREAMED(cudaStreamQuery, word)
STREAMED(cudaStreamWaitEvent, word, word, unsigned)
STREAMED(cudaStreamGetFlags, word, word)
STREAMED(cudaStreamGetPriority, word, word)
STREAMED(cudaStreamGetId, word, word)
STREAMED(cudaStreamGetDevice, word, word)
STREAMED(cudaStreamGetAttribute, word, int, word)
STREAMED(cudaStreamSetAttribute, word, int, word)
STREAMED(cudaStreamCopyAttributes, word, word)
STREAMED(cudaStreamIsCapturing, word, word)
STREAMED(cudaStreamGetCaptureInfo, word, word, word, word, word)
STREAMED(cudaStreamGetCaptureInfo_v2, word, word, word, word, word)
STREAMED(cudaStreamGetCaptureInfo_v3, word, word, word, word, word)
PLAIN(cudaThreadExchangeStreamCaptureMode, word)
PLAIN(cudaEventCreate, word)
PLAIN(cudaEventCreateWithFlags, word, unsigned)
PLAIN(cudaEventDestroy, word)
STREAMED(cudaEventRecord, word, word)
STREAMED(cudaEventRecordWithFlags, word, word, unsigned)
PLAIN(cudaEventSynchronize, word)
PLAIN(cudaEventQuery, word)
PLAIN(cudaEventElapsedTime, word, word, word)
PLAIN(cudaEventElapsedTime_v2, word, word, word)

/* Graphs */
STREAMED(cudaStreamBeginCapture, word, int)
STREAMED(cudaStreamEndCapture, word, word)
PLAIN(cudaGraphInstantiate, word, word, word)
PLAIN(cudaGraphInstantiateWithFlags, word, word, word)
STREAMED(cudaGraphUpload, word, word)
STREAMED(cudaGraphLaunch, word, word)
PLAIN(cudaGraphDestroy, word)
PLAIN(cudaGraphExecDestroy, word)

/* Kernels */
STREAMED(cudaLaunchKernelExC, word, word, word)
PLAIN(cudaGetKernel, word, word)
PLAIN(cudaFuncGetAttributes, word, word)
PLAIN(cudaFuncSetAttribute, word, int, int)
PLAIN(cudaKernelSetAttributeForDevice, word, int, int, int)
PLAIN(cudaFuncSetCacheConfig, word, int)
PLAIN(cudaFuncSetSharedMemConfig, word, int)
PLAIN(cudaFuncGetName, word, word)
PLAIN(cudaFuncGetParamInfo, word, word, word, word)
PLAIN(cudaOccupancyMaxActiveBlocksPerMultiprocessor, word, word, int, word)
PLAIN(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, word, word, int, word, unsigned)
PLAIN(cudaOccupancyAvailableDynamicSMemPerBlock, word, word, int, int)
PLAIN(cudaOccupancyMaxActiveClusters, word, word, word)
PLAIN(cudaOccupancyMaxPotentialClusterSize, word, word, word)
