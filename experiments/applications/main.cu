// program list | all | CASE...   A case is one kernel launch, and prints "NAME CHECKSUM TOLERANCE".
#include "common.cuh"
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

uint64_t random_state;
static std::string current;
static std::map<const void *, size_t> allocations;

static std::map<std::string, std::function<void()>> &cases() {
    static std::map<std::string, std::function<void()>> all;
    return all;
}

void must(cudaError_t status) {
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", current.c_str(), cudaGetErrorString(status));
    exit(1);
}

void *allocate(size_t bytes, const void *contents) {
    void *pointer;
    must(cudaMalloc(&pointer, bytes));
    must(contents ? cudaMemcpy(pointer, contents, bytes, cudaMemcpyHostToDevice)
                  : cudaMemset(pointer, 0, bytes));
    allocations[pointer] = bytes;
    return pointer;
}

Graph power_law_graph(int vertices, int least_degree, int most_degree) {
    std::vector<int> offsets = {0}, targets;
    for (int v = 0; v < vertices; v++) {
        float root = std::sqrt(random_between(1e-6f, 1));
        int degree = std::min<float>(most_degree, least_degree / (root * std::sqrt(root)));
        for (int e = 0; e < degree; e++) {
            uint64_t rank = (uint64_t)random_below(vertices) * random_below(vertices) / vertices;
            targets.push_back(rank * 40507 % vertices);
        }
        std::sort(targets.end() - degree, targets.end());
        offsets.push_back(targets.size());
    }
    return {vertices, (int)targets.size(), upload(offsets), upload(targets)};
}

std::vector<char> download(const void *allocation) {
    must(cudaGetLastError());
    std::vector<char> bytes(allocations.at(allocation));
    must(cudaMemcpy(bytes.data(), allocation, bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
}

static uint64_t mix(uint64_t x) {
    x *= 0x9e3779b97f4a7c15ull;
    return x ^ x >> 29;
}

void check_exact(const void *allocation) {
    std::vector<char> bytes = download(allocation);
    uint64_t hash = bytes.size();
    for (size_t at = 0; at < bytes.size(); at += 8) {
        uint64_t word = 0;
        memcpy(&word, &bytes[at], std::min<size_t>(8, bytes.size() - at));
        hash = mix(hash + word);
    }
    printf("%s 0x%016llx exact\n", current.c_str(), (unsigned long long)hash);
}

void check_unordered(const uint32_t *allocation) {
    std::vector<char> bytes = download(allocation);
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes.size() / 4; i++)
        hash += mix(mix(((uint32_t *)bytes.data())[i]));
    printf("%s 0x%016llx exact\n", current.c_str(), (unsigned long long)hash);
}

void report_sum(double sum, double tolerance) {
    printf("%s %.15g %g\n", current.c_str(), sum, tolerance);
}

Launch plan(const void *kernel, long items, const Tuning &tuning) {
    int sms, capacity, reserved;
    must(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    must(cudaDeviceGetAttribute(&capacity, cudaDevAttrMaxSharedMemoryPerMultiprocessor, 0));
    must(cudaDeviceGetAttribute(&reserved, cudaDevAttrReservedSharedMemoryPerBlock, 0));
    auto share_of = [&](int bytes, int blocks) {
        return std::max(0, bytes / blocks / 128 * 128 - reserved);
    };

    Launch l = {blocks_for(items, tuning.block), tuning.block, 0};
    int percent = cudaSharedmemCarveoutDefault;
    if (tuning.grid_warps)
        l.grid = sms * tuning.grid_warps * 32 / l.block;
    if (tuning.capped_warps)
        l.shared = share_of(capacity, tuning.capped_warps * 32 / l.block);
    if (tuning.carveout_kib) {
        // The preference is only a hint, so the blocks that fit also fill the carve-out, unless it
        // is one that the driver would choose anyway.
        int bytes = std::min(capacity, tuning.carveout_kib * 1024), blocks;
        must(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
        must(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, l.block, 0));
        l.shared = tuning.carveout_kib > 32 ? share_of(bytes, blocks) : 0;
        percent = bytes * 100 / capacity;
    }
    must(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
    must(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, l.shared));
    return l;
}

bool add_case(const std::string &name, std::function<void()> run) {
    return cases().emplace(name, run).second;
}

bool add_swept_case(const std::string &name, void (*run)(const Tuning &), const Sweep &sweep) {
    auto add_point = [&](const char *format, int x, Tuning tuning) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, format, x);
        add_case(name + suffix, [=] { run(tuning); });
    };
    for (int warps : sweep.warps) {
        Tuning tuning;
        tuning.block = 128;
        (sweep.limit == Sweep::BY_GRID ? tuning.grid_warps : tuning.capped_warps) = warps;
        add_point(".warps.%02d", warps, tuning);
        tuning.carveout_kib = 228;
        if (sweep.with_small_l1)
            add_point(".warps_small_l1.%02d", warps, tuning);
    }
    for (int block : {32, 64, 128, 512, 1024})
        add_point(".block.%04d", block, {block});
    for (int kib : {32, 132, 164, 196, 228})
        add_point(".carveout.%03d", kib, {256, sweep.l1_warps, 0, kib});
    return add_case(name, [=] { run({}); });
}

static void run(const std::string &name) {
    auto found = cases().find(name);
    if (found == cases().end()) {
        fprintf(stderr, "no case is called %s\n", name.c_str());
        exit(2);
    }
    current = name;
    random_state = 1;
    found->second();
    fflush(stdout);
    for (auto &allocation : allocations)
        must(cudaFree((void *)allocation.first));
    allocations.clear();
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s list | all | CASE...\n", argv[0]);
        return 2;
    }
    if (!strcmp(argv[1], "list"))
        for (auto &entry : cases())
            puts(entry.first.c_str());
    else if (!strcmp(argv[1], "all"))
        for (auto &entry : cases())
            run(entry.first);
    else
        for (int i = 1; i < argc; i++)
            run(argv[i]);
}
