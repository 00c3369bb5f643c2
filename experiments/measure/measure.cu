// Runs gpux's validation kernels on a GPU, and writes card.txt and a CSV file for each benchmark
// in the current folder. gpux's experiments/validate.lua and fit.lua read those.
//
//     nvcc -O2 -arch=native -o measure measure.cu
//     ./measure NAME [BENCHMARK ...]
#include "card.cuh"
#include "plans.cuh"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

// The lines form one random cycle, and lap k goes through word k mod 16 of each, from line 0 on.
static void link_lines(void *array, size_t bytes) {
    const size_t WORDS = 16, lines = bytes / (WORDS * sizeof(uint64_t));
    std::vector<size_t> order(lines);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin() + 1, order.end(), std::mt19937_64(4));
    std::vector<uint64_t> words(lines * WORDS);
    for (size_t i = 0; i < lines; i++)
        for (size_t word = 0; word < WORDS; word++) {
            size_t next = i + 1 < lines ? order[i + 1] * WORDS + word : (word + 1) % WORDS;
            words[order[i] * WORDS + word] = (uint64_t)array + next * sizeof(uint64_t);
        }
    CHECK(cudaMemcpy(array, words.data(), bytes, cudaMemcpyHostToDevice));
}

// A plan on the card. Its stream is a blocking one, so it follows the copies and memsets.
class Run {
  public:
    explicit Run(const Plan &plan) : plan(plan) {
        CHECK(cudaStreamCreate(&stream));
    }

    Run(const Run &) = delete;

    ~Run() {
        if (graph)
            CHECK(cudaGraphExecDestroy(graph));
        for (void *array : arrays)
            CHECK(cudaFree(array));
        CHECK(cudaStreamDestroy(stream));
    }

    // Gives the reason if this card cannot run it.
    const char *prepare() {
        if (!allocate())
            return "its arrays do not fit";
        if (!set_occupancy())
            return "an SM cannot hold just that many blocks";
        if (plan.graph_passes)
            capture();
        return nullptr;
    }

    void enqueue() {
        if (graph)
            CHECK(cudaGraphLaunch(graph, stream));
        else
            launch_each();
    }

    double figure(double seconds, double hertz) const {
        seconds /= std::max(plan.graph_passes, 1);
        return copies * plan.figure.scale * std::pow(seconds, plan.figure.of_seconds) *
               std::pow(hertz, plan.figure.of_hertz);
    }

    cudaStream_t stream;

  private:
    bool allocate() {
        for (const Array &array : plan.arrays) {
            if (!array.bytes)
                break;
            void *address;
            cudaError_t status = cudaMalloc(&address, array.bytes);
            if (status == cudaErrorMemoryAllocation) {
                cudaGetLastError(); // forgets it
                return false;
            }
            check(status, "cudaMalloc");
            arrays.push_back(address);
            if (array.contents == CHAIN)
                link_lines(address, array.bytes);
            else
                CHECK(cudaMemset(address, 0, array.bytes));
        }
        return true;
    }

    bool set_occupancy() {
        for (const Launch &launch : plan.launches) {
            if (!launch.kernel)
                break;
            int threads = launch.block_x * launch.block_y, cap = launch.blocks_per_sm;
            prefer_carveout(launch.kernel, cudaSharedmemCarveoutMaxL1);
            shared.push_back(cap ? shared_that_caps(launch.kernel, threads, cap, PROBE_NS) : 0);
            if (shared.back() < 0)
                return false;
        }
        return true;
    }

    void launch_each() {
        for (size_t i = 0; i < shared.size(); i++) {
            Launch launch = plan.launches[i];
            void *pointers[MOST_ARGUMENTS];
            for (int j = 0; j < MOST_ARGUMENTS; j++) {
                int32_t &value = launch.arguments[j].value;
                pointers[j] = launch.arguments[j].kind == ARRAY ? (void *)&arrays[value] : &value;
            }
            dim3 grid(launch.grid * copies), block(launch.block_x, launch.block_y);
            CHECK(cudaLaunchKernel(launch.kernel, grid, block, pointers, shared[i], stream));
        }
    }

    // In a graph the gaps between kernels are the device's own, and not the host's.
    void capture() {
        cudaGraph_t captured;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int pass = 0; pass < plan.graph_passes; pass++)
            launch_each();
        CHECK(cudaStreamEndCapture(stream, &captured));
        CHECK(cudaGraphInstantiateWithFlags(&graph, captured, 0));
        CHECK(cudaGraphDestroy(captured));
    }

    const Plan &plan;
    const unsigned copies = plan.is_per_sm ? attribute(cudaDevAttrMultiProcessorCount) : 1;
    std::vector<void *> arrays;
    std::vector<int> shared; // dynamic bytes for each launch
    cudaGraphExec_t graph = nullptr;
};

struct Samples {
    std::vector<double> figures; // sorted
    double hertz;
};

// The runs are queued back to back behind one that warms the caches, so the GPU does not wait for
// the host. The clock is probed right after them, before it can recover from any throttling.
static Samples take_samples(Run &run) {
    cudaEvent_t ends[REPEATS + 1];
    for (cudaEvent_t &end : ends)
        CHECK(cudaEventCreate(&end));
    for (cudaEvent_t end : ends) {
        run.enqueue();
        CHECK(cudaEventRecord(end, run.stream));
    }
    Samples samples = {{}, hertz_after(run.stream, PROBE_NS)};
    for (int i = 0; i < REPEATS; i++) {
        float ms;
        CHECK(cudaEventElapsedTime(&ms, ends[i], ends[i + 1]));
        samples.figures.push_back(run.figure(ms / 1e3, samples.hertz));
    }
    for (cudaEvent_t end : ends)
        CHECK(cudaEventDestroy(end));
    std::sort(samples.figures.begin(), samples.figures.end());
    return samples;
}

// At once, so that a run that is cut short keeps what it has measured.
static void write(const std::string &path, const std::string &text, std::ios::openmode mode) {
    std::ofstream file(path, mode);
    file << text;
    file.close();
    if (!file)
        fail("cannot write " + path);
}

static void measure(const Benchmark &benchmark, const std::string &gpu) {
    const std::string path = std::string(benchmark.name) + ".csv";
    int rows = 0;
    for (int i = 0; i < benchmark.count; i++) {
        const Plan &plan = benchmark.plans[i];
        fprintf(stderr, "%s: row %d of %d\n", benchmark.name, i + 1, benchmark.count);
        Run run(plan);
        if (const char *reason = run.prepare()) {
            fprintf(stderr, "%s: left out %s, as %s\n", benchmark.name, plan.cells, reason);
            continue;
        }
        Samples samples = take_samples(run);
        double median = samples.figures[REPEATS / 2];
        double spread = (samples.figures.back() - samples.figures.front()) / median;
        std::ostringstream csv;
        if (!rows)
            csv << "gpu,sms,clock_mhz," << benchmark.columns << "," << benchmark.figure
                << ",spread_pct\n";
        csv << gpu << "," << attribute(cudaDevAttrMultiProcessorCount) << ","
            << std::lround(samples.hertz / 1e6) << "," << plan.cells << "," << median << ","
            << std::round(1000 * spread) / 10 << "\n";
        write(path, csv.str(), rows++ ? std::ios::app : std::ios::trunc);
    }
    printf("%s: wrote %d of %d rows\n", path.c_str(), rows, benchmark.count);
    fflush(stdout);
}

// All of them if there are no names.
static std::vector<Benchmark> benchmarks_named(const std::vector<std::string> &names) {
    std::vector<Benchmark> chosen;
    std::string known;
    for (const Benchmark &benchmark : BENCHMARKS) {
        known += std::string(" ") + benchmark.name;
        if (names.empty() || std::count(names.begin(), names.end(), benchmark.name))
            chosen.push_back(benchmark);
    }
    if (chosen.size() < names.size())
        fail("name each benchmark once, from these:" + known);
    return chosen;
}

int main(int count, char **arguments) {
    std::string gpu = count > 1 ? arguments[1] : "";
    auto is_plain = [](unsigned char c) { return isalnum(c) || c == '_'; };
    if (gpu.empty() || !std::all_of(gpu.begin(), gpu.end(), is_plain))
        fail("usage: measure NAME [BENCHMARK ...], where NAME has letters, digits and _");
    std::vector<Benchmark> chosen = benchmarks_named({arguments + 2, arguments + count});

    std::string card = describe_card();
    write("card.txt", card, std::ios::trunc);
    puts(card.c_str());
    fflush(stdout);
    hertz_after(nullptr, WAKING_NS); // an idle card runs slowly at first
    for (const Benchmark &benchmark : chosen)
        measure(benchmark, gpu);
}
