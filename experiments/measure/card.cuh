// The card: what it is, how fast its clock really runs, and how to cap the blocks on an SM.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

[[noreturn]] inline void fail(const std::string &message) {
    fprintf(stderr, "measure: %s\n", message.c_str());
    exit(1);
}

inline void check(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        fail(std::string(call) + ": " + cudaGetErrorString(status));
}

#define CHECK(call) check(call, #call)

inline int attribute(cudaDeviceAttr which) {
    int value;
    CHECK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

inline std::string describe_card() {
    cudaDeviceProp card;
    int driver, runtime;
    CHECK(cudaGetDeviceProperties(&card, 0));
    CHECK(cudaDriverGetVersion(&driver));
    CHECK(cudaRuntimeGetVersion(&runtime));
    std::string module = "unknown";
    std::ifstream version("/proc/driver/nvidia/version");
    std::getline(version, module);

    std::ostringstream text;
    text << "card: " << card.name << "\n"
         << "compute capability: " << card.major << "." << card.minor << "\n"
         << "SMs: " << card.multiProcessorCount << "\n"
         << "nominal SM clock, MHz: " << attribute(cudaDevAttrClockRate) / 1000 << "\n"
         << "memory clock, MHz: " << attribute(cudaDevAttrMemoryClockRate) / 1000 << "\n"
         << "memory bus, bits: " << card.memoryBusWidth << "\n"
         << "memory, MiB: " << (card.totalGlobalMem >> 20) << "\n"
         << "ECC: " << (card.ECCEnabled ? "on" : "off") << "\n"
         << "L2, KiB: " << (card.l2CacheSize >> 10) << "\n"
         << "driver: " << module << "\n"
         << "driver's CUDA: " << driver / 1000 << "." << driver % 1000 / 10 << "\n"
         << "runtime's CUDA: " << runtime / 1000 << "." << runtime % 1000 / 10 << "\n";
    return text.str();
}

// The GPU's wall clock may tick only once a microsecond, so this returns just as it does.
__device__ inline uint64_t first_tick_after(uint64_t ns) {
    uint64_t now;
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now <= ns);
    return now;
}

__device__ double probed_hertz;

// The driver reports only a nominal clock, so one thread counts cycles against the wall clock.
__global__ void probe_clock(uint64_t ns) {
    uint64_t start = first_tick_after(first_tick_after(0));
    long long first = clock64();
    uint64_t end = first_tick_after(start + ns);
    probed_hertz = 1e9 * (clock64() - first) / (end - start);
}

inline double hertz_after(cudaStream_t stream, uint64_t ns) {
    double hertz;
    probe_clock<<<1, 1, 0, stream>>>(ns);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemcpyFromSymbol(&hertz, probed_hertz, sizeof hertz));
    return hertz;
}

const int MOST_SMS = 1024;
__device__ int resident_blocks[MOST_SMS], most_resident_blocks;

__global__ void probe_blocks(uint64_t ns) {
    if (threadIdx.x == 0) {
        unsigned sm;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
        atomicMax(&most_resident_blocks, atomicAdd(&resident_blocks[sm % MOST_SMS], 1) + 1);
        first_tick_after(first_tick_after(0) + ns);
        atomicSub(&resident_blocks[sm % MOST_SMS], 1);
        __threadfence();
    }
    __syncthreads();
}

inline void prefer_carveout(const void *kernel, int percent) {
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
}

inline int blocks_that_fit(const void *kernel, int threads, int shared) {
    int blocks;
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
    return blocks;
}

// The most blocks that an SM really holds, when it is offered one more than `blocks`.
inline int blocks_seen(int threads, int shared, int carveout, int blocks, uint64_t ns) {
    const void *kernel = (const void *)probe_blocks;
    int most = 0, grid = (blocks + 1) * attribute(cudaDevAttrMultiProcessorCount);
    void *arguments[] = {&ns};
    prefer_carveout(kernel, carveout);
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
    CHECK(cudaMemcpyToSymbol(most_resident_blocks, &most, sizeof most));
    CHECK(cudaLaunchKernel(kernel, grid, threads, arguments, shared, nullptr));
    CHECK(cudaMemcpyFromSymbol(&most, most_resident_blocks, sizeof most));
    return most;
}

// The dynamic shared memory with which an SM holds just so many blocks, or -1 if none does. The
// smallest carve-out leaves the most L1, but it is only a hint, so a probe confirms the count.
inline int shared_that_caps(const void *kernel, int threads, int blocks, uint64_t probe_ns) {
    const int step = 512, most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    for (int carveout : {cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared}) {
        prefer_carveout(kernel, carveout);
        int shared = 0;
        while (shared + step <= most && blocks_that_fit(kernel, threads, shared) > blocks)
            shared += step;
        if (blocks_that_fit(kernel, threads, shared) == blocks &&
            blocks_seen(threads, shared, carveout, blocks, probe_ns) == blocks)
            return shared;
    }
    return -1;
}
