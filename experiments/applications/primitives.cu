// Reductions, scans, sorts, hash tables and integer work.
#include "common.cuh"

__global__ void reduce_sum(size_t n, const int *__restrict__ in, unsigned long long *total) {
    __shared__ long long partial[256];
    long long sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
         i += (size_t)gridDim.x * blockDim.x)
        sum += in[i];
    partial[threadIdx.x] = sum;
    __syncthreads();
    for (int half = blockDim.x / 2; half >= 32; half /= 2) {
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (threadIdx.x < 32) {
        sum = warp_sum(partial[threadIdx.x]);
        if (threadIdx.x == 0)
            atomicAdd(total, sum);
    }
}
CASE(reduce_sum) {
    size_t n = 10000000;
    int *in = indices(n, 1000);
    auto *total = zeros<unsigned long long>(1);
    reduce_sum<<<1024, 256>>>(n, in, total);
    check_exact(total);
}

__device__ int warp_scan(int value) {
    for (int offset = 1; offset < 32; offset *= 2) {
        int below = __shfl_up_sync(FULL_WARP, value, offset);
        if (threadIdx.x % 32 >= offset)
            value += below;
    }
    return value;
}
// The first phase of a device-wide scan: each block's own prefix sums, and its total.
__global__ void scan_blocks(const int4 *__restrict__ in, int4 *__restrict__ out,
                            int *__restrict__ totals) {
    __shared__ int warp_totals[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int4 v = in[i];
    v.y += v.x;
    v.z += v.y;
    v.w += v.z;
    int through = warp_scan(v.w);
    if (lane == 31)
        warp_totals[warp] = through;
    __syncthreads();
    if (warp == 0)
        warp_totals[lane] = warp_scan(lane < blockDim.x / 32 ? warp_totals[lane] : 0);
    __syncthreads();
    int before = through - v.w + (warp ? warp_totals[warp - 1] : 0);
    out[i] = make_int4(v.x + before, v.y + before, v.z + before, v.w + before);
    if (threadIdx.x == blockDim.x - 1)
        totals[blockIdx.x] = v.w + before;
}
CASE(scan_blocks) {
    int blocks = 2560, n = blocks * 2048;
    int *in = indices(n, 100), *out = zeros<int>(n), *totals = zeros<int>(blocks);
    scan_blocks<<<blocks, 512>>>((int4 *)in, (int4 *)out, totals);
    check_exact(out);
}

// Each block sorts twice as many keys as it has threads.
__global__ void bitonic_sort(uint32_t *keys) {
    extern __shared__ uint32_t local[];
    unsigned t = threadIdx.x, n = 2 * blockDim.x;
    keys += blockIdx.x * n;
    local[t] = keys[t];
    local[t + n / 2] = keys[t + n / 2];
    for (unsigned size = 2; size <= n; size *= 2)
        for (unsigned stride = size / 2; stride > 0; stride /= 2) {
            __syncthreads();
            unsigned low = 2 * t - (t & (stride - 1));
            uint32_t a = local[low], b = local[low + stride];
            if ((a > b) == ((low & size) == 0)) {
                local[low] = b;
                local[low + stride] = a;
            }
        }
    __syncthreads();
    keys[t] = local[t];
    keys[t + n / 2] = local[t + n / 2];
}
CASE(bitonic_sort) {
    int blocks = 320;
    uint32_t *keys = noise(blocks * 1024);
    bitonic_sort<<<blocks, 512, 1024 * sizeof(uint32_t)>>>(keys);
    check_exact(keys);
}

// A stable pass on 8 bits. Each warp has a run of keys, and knows where each of its digits starts.
__global__ void radix_scatter(int run, int shift, const uint32_t *__restrict__ in,
                              const int *__restrict__ starts, uint32_t *__restrict__ out) {
    __shared__ int cursors[8][256];
    int lane = threadIdx.x % 32, warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    int *cursor = cursors[threadIdx.x / 32];
    for (int digit = lane; digit < 256; digit += 32)
        cursor[digit] = starts[warp * 256 + digit];
    __syncwarp();
    for (int i = lane; i < run; i += 32) {
        uint32_t key = in[warp * run + i], digit = key >> shift & 255, peers = FULL_WARP;
        for (int bit = 0; bit < 8; bit++) {
            uint32_t set = __ballot_sync(FULL_WARP, digit >> bit & 1);
            peers &= digit >> bit & 1 ? set : ~set;
        }
        int rank = __popc(peers & ((1u << lane) - 1)), place = cursor[digit];
        out[place + rank] = key;
        __syncwarp();
        if (rank == 0)
            cursor[digit] = place + __popc(peers);
        __syncwarp();
    }
}
CASE(radix_scatter) {
    int warps = 2048, run = 512, shift = 8;
    std::vector<uint32_t> keys(warps * run);
    std::vector<int> starts(warps * 256);
    for (size_t i = 0; i < keys.size(); i++) {
        keys[i] = random_bits();
        starts[i / run * 256 + (keys[i] >> shift & 255)]++;
    }
    for (int digit = 0, total = 0; digit < 256; digit++)
        for (int warp = 0; warp < warps; warp++) {
            int count = starts[warp * 256 + digit];
            starts[warp * 256 + digit] = total;
            total += count;
        }
    uint32_t *in = upload(keys), *out = zeros<uint32_t>(keys.size());
    radix_scatter<<<warps / 8, 256>>>(run, shift, in, upload(starts), out);
    check_exact(out);
}

__global__ void histogram(int n, const uchar4 *__restrict__ pixels, unsigned *bins) {
    __shared__ unsigned local[3][256];
    for (int i = threadIdx.x; i < 768; i += blockDim.x)
        local[i / 256][i % 256] = 0;
    __syncthreads();
    GRID_STRIDE(i, n) {
        uchar4 p = pixels[i];
        atomicAdd(&local[0][p.x], 1);
        atomicAdd(&local[1][p.y], 1);
        atomicAdd(&local[2][p.z], 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < 768; i += blockDim.x)
        atomicAdd(&bins[i], local[i / 256][i % 256]);
}
CASE(histogram) {
    int n = 2560 * 1600;
    uint32_t *pixels =
        generate<uint32_t>(n, [](uint32_t i) { // slow gradients, and noise in each channel
            return (i / 64 % 128 | i / 4096 % 192 << 8 | i / 512 % 240 << 16) +
                   (random_bits() & 0x071f7f);
        });
    unsigned *bins = zeros<unsigned>(768);
    histogram<<<528, 256>>>(n, (uchar4 *)pixels, bins);
    check_exact(bins);
}

__host__ __device__ inline uint32_t scramble(uint32_t key) {
    key = (key ^ key >> 16) * 0x2c1b3c6du;
    key = (key ^ key >> 13) * 0x297a2d39u;
    return key ^ key >> 16;
}

// Counts each key's occurrences in a table with linear probing. Key 0 marks a free slot.
__global__ void hash_insert(int n, const uint32_t *__restrict__ keys, uint32_t mask, uint2 *table) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    uint32_t key = keys[i], slot = scramble(key) & mask;
    for (uint32_t probes = 0; probes <= mask; probes++, slot = (slot + 1) & mask) {
        uint32_t owner = atomicCAS(&table[slot].x, 0, key);
        if (owner == 0 || owner == key) {
            atomicAdd(&table[slot].y, 1);
            return;
        }
    }
}
CASE(hash_insert) {
    int n = 600000, slots = 1 << 20;
    uint32_t *keys = generate<uint32_t>(n, [](size_t) { return 1 + random_below(800000); });
    uint32_t *table = zeros<uint32_t>(2 * slots);
    hash_insert<<<blocks_for(n, 256), 256>>>(n, keys, slots - 1, (uint2 *)table);
    check_unordered(table);
}

struct Entry {
    uint32_t key;
    int value, next;
};
// The probe side of a join: sums the values of the matching entries in a chained table.
__global__ void hash_join(int n, const uint32_t *__restrict__ keys, uint32_t mask,
                          const int *__restrict__ heads, const Entry *__restrict__ entries,
                          int *__restrict__ sums) {
    GRID_STRIDE(i, n) {
        uint32_t key = keys[i];
        int sum = 0;
        for (int e = heads[scramble(key) & mask]; e >= 0; e = entries[e].next)
            if (entries[e].key == key)
                sum += entries[e].value;
        sums[i] = sum;
    }
}
SWEPT_CASE(hash_join, Sweep::BY_GRID, {4, 8, 16, 32, 48, 64}) {
    int n = 270336, rows = 400000, buckets = 1 << 17;
    std::vector<int> heads(buckets, -1);
    Entry *entries = generate<Entry>(rows, [&](int e) {
        uint32_t key = random_below(rows);
        int &head = heads[scramble(key) & (buckets - 1)];
        Entry entry = {key, random_below(1000), head};
        head = e;
        return entry;
    });
    uint32_t *keys = generate<uint32_t>(
        n, [&](size_t) { return (uint64_t)random_below(rows) * random_below(rows) / rows; });
    int *sums = zeros<int>(n);
    launch(hash_join, n, tuning, n, keys, buckets - 1, upload(heads), entries, sums);
    check_exact(sums);
}

__constant__ uint32_t round_constants[64];
__device__ __forceinline__ uint32_t rotate_right(uint32_t x, int n) {
    return x >> n | x << (32 - n);
}
// SHA-256's compression function over one message a thread, with generated round constants.
__global__ void sha256(int n, int chunks, const uint4 *__restrict__ messages,
                       uint32_t *__restrict__ states) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n)
        return;
    uint32_t state[8];
    for (int i = 0; i < 8; i++)
        state[i] = states[i * n + id];
    for (int chunk = 0; chunk < chunks; chunk++) {
        uint32_t w[16];
        for (int i = 0; i < 4; i++) {
            uint4 words = messages[((size_t)id * chunks + chunk) * 4 + i];
            w[4 * i] = __byte_perm(words.x, 0, 0x0123);
            w[4 * i + 1] = __byte_perm(words.y, 0, 0x0123);
            w[4 * i + 2] = __byte_perm(words.z, 0, 0x0123);
            w[4 * i + 3] = __byte_perm(words.w, 0, 0x0123);
        }
        uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5],
                 g = state[6], h = state[7];
#pragma unroll
        for (int i = 0; i < 64; i++) {
            if (i >= 16) {
                uint32_t x = w[(i + 1) % 16], y = w[(i + 14) % 16];
                w[i % 16] += (rotate_right(x, 7) ^ rotate_right(x, 18) ^ x >> 3) + w[(i + 9) % 16] +
                             (rotate_right(y, 17) ^ rotate_right(y, 19) ^ y >> 10);
            }
            uint32_t t1 = h + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) +
                          ((e & f) ^ (~e & g)) + round_constants[i] + w[i % 16];
            uint32_t t2 = (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) +
                          ((a & b) ^ (a & c) ^ (b & c));
            h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
        }
        state[0] += a, state[1] += b, state[2] += c, state[3] += d;
        state[4] += e, state[5] += f, state[6] += g, state[7] += h;
    }
    for (int i = 0; i < 8; i++)
        states[i * n + id] = state[i];
}
CASE(sha256) {
    int n = 33792, chunks = 3;
    uint32_t constants[64];
    for (uint32_t &k : constants)
        k = random_bits();
    must(cudaMemcpyToSymbol(round_constants, constants, sizeof constants));
    uint32_t *messages = noise(n * chunks * 16), *states = noise(8 * n);
    sha256<<<n / 128, 128>>>(n, chunks, (uint4 *)messages, states);
    check_exact(states);
}

// The CRC of one packet a thread, four bytes a step, from tables that each block builds.
__global__ void crc32(int packets, int words, const uint32_t *__restrict__ data,
                      uint32_t *__restrict__ crcs) {
    __shared__ uint32_t table[4][256];
    uint32_t entry = threadIdx.x;
    for (int slice = 0; slice < 4; slice++) {
        for (int bit = 0; bit < 8; bit++)
            entry = entry & 1 ? entry >> 1 ^ 0xedb88320u : entry >> 1;
        table[slice][threadIdx.x] = entry;
    }
    __syncthreads();
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= packets)
        return;
    uint32_t crc = ~0u;
    for (int i = 0; i < words; i++) {
        crc ^= data[(size_t)id * words + i];
        crc = table[3][crc & 255] ^ table[2][crc >> 8 & 255] ^ table[1][crc >> 16 & 255] ^
              table[0][crc >> 24];
    }
    crcs[id] = ~crc;
}
CASE(crc32) {
    int packets = 60000, words = 60;
    uint32_t *data = noise(packets * words), *crcs = zeros<uint32_t>(packets);
    crc32<<<blocks_for(packets, 256), 256>>>(packets, words, data, crcs);
    check_exact(crcs);
}

struct Board {
    uint32_t columns, left, right;
    __host__ __device__ uint32_t free(uint32_t all) const {
        return all & ~(columns | left | right);
    }
    __host__ __device__ Board with(uint32_t queen) const {
        return {columns | queen, (left | queen) << 1, (right | queen) >> 1};
    }
};
// Each thread finishes one partial board by backtracking, with its stack in local memory.
__global__ void n_queens(int count, uint32_t all, const Board *__restrict__ starts,
                         int *__restrict__ solutions) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= count)
        return;
    Board boards[16];
    uint32_t untried[16];
    boards[0] = starts[id];
    untried[0] = boards[0].free(all);
    int found = 0;
    for (int depth = 0; depth >= 0;) {
        if (!untried[depth]) {
            depth--;
            continue;
        }
        uint32_t queen = untried[depth] & -untried[depth];
        untried[depth] ^= queen;
        Board next = boards[depth].with(queen);
        if (next.columns == all) {
            found++;
        } else {
            boards[++depth] = next;
            untried[depth] = next.free(all);
        }
    }
    solutions[id] = found;
}
CASE(n_queens) {
    uint32_t all = (1 << 12) - 1;
    std::vector<Board> boards = {{0, 0, 0}};
    for (int row = 0; row < 6; row++) {
        std::vector<Board> deeper;
        for (Board board : boards)
            for (uint32_t free = board.free(all); free; free &= free - 1)
                deeper.push_back(board.with(free & -free));
        boards.swap(deeper);
    }
    int count = boards.size(), *solutions = zeros<int>(count);
    n_queens<<<blocks_for(count, 64), 64>>>(count, all, upload(boards), solutions);
    check_exact(solutions);
}
