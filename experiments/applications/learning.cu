// The kernels around a neural network's matrix products.
#include "common.cuh"
#include <cfloat>

// Combines a value from every thread of a block. `identity` fills the places of absent warps.
template <class F> __device__ float block_reduce(float value, float identity, F over_warp) {
    __shared__ float partial[32];
    value = over_warp(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    return over_warp(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : identity);
}
__device__ float block_sum(float value) {
    return block_reduce(value, 0, [](float v) { return warp_sum(v); });
}
__device__ float block_max(float value) {
    return block_reduce(value, -FLT_MAX, [](float v) { return warp_max(v); });
}

__global__ void softmax(int cols, const float *__restrict__ in, float *__restrict__ out) {
    in += (int64_t)blockIdx.x * cols;
    out += (int64_t)blockIdx.x * cols;
    float most = -FLT_MAX, sum = 0;
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        most = fmaxf(most, in[i]);
    most = block_max(most);
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        sum += expf(in[i] - most);
    sum = block_sum(sum);
    for (int i = threadIdx.x; i < cols; i += blockDim.x)
        out[i] = expf(in[i] - most) / sum;
}
CASE(softmax) {
    int rows = 1024, cols = 3000;
    float *in = uniform(rows * cols, -5, 5), *out = zeros<float>(rows * cols);
    softmax<<<rows, 256>>>(cols, in, out);
    check_close(out);
}

struct __align__(16) Half8 {
    half2 pairs[4];
};
// A block has a row, and a thread keeps eight of its values.
__global__ void layernorm(const Half8 *__restrict__ in, const Half8 *__restrict__ gain,
                          const Half8 *__restrict__ bias, Half8 *__restrict__ out) {
    size_t at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    Half8 row = in[at], g = gain[threadIdx.x], b = bias[threadIdx.x];
    float2 x[4];
    float sum = 0, squares = 0, cols = 8 * blockDim.x;
    for (int i = 0; i < 4; i++) {
        x[i] = __half22float2(row.pairs[i]);
        sum += x[i].x + x[i].y;
    }
    float mean = block_sum(sum) / cols;
    for (int i = 0; i < 4; i++)
        squares += (x[i].x - mean) * (x[i].x - mean) + (x[i].y - mean) * (x[i].y - mean);
    float scale = rsqrtf(block_sum(squares) / cols + 1e-5f);
    for (int i = 0; i < 4; i++)
        row.pairs[i] = __hfma2(__floats2half2_rn((x[i].x - mean) * scale, (x[i].y - mean) * scale),
                               g.pairs[i], b.pairs[i]);
    out[at] = row;
}
CASE(layernorm) {
    int rows = 3072, cols = 2048;
    half *in = eighths<half>(rows * cols), *gain = eighths<half>(cols), *bias = eighths<half>(cols),
         *out = zeros<half>(rows * cols);
    layernorm<<<rows, cols / 8>>>((Half8 *)in, (Half8 *)gain, (Half8 *)bias, (Half8 *)out);
    check_close(out, 1e-4);
}

// A warp sums the rows of a bag, each of 128 floats.
__global__ void embedding_bag(int bags, const int64_t *__restrict__ offsets,
                              const int64_t *__restrict__ ids, const float4 *__restrict__ table,
                              float4 *__restrict__ out) {
    int64_t bag = blockIdx.x * blockDim.y + threadIdx.y;
    if (bag >= bags)
        return;
    float4 sum = {0, 0, 0, 0};
    for (int64_t i = offsets[bag]; i < offsets[bag + 1]; i++) {
        float4 row = table[ids[i] * 32 + threadIdx.x];
        sum.x += row.x, sum.y += row.y, sum.z += row.z, sum.w += row.w;
    }
    out[bag * 32 + threadIdx.x] = sum;
}
CASE(embedding_bag) {
    int bags = 8192, rows = 80000;
    int64_t total = 0;
    int64_t *offsets = generate<int64_t>(
        bags + 1, [&](size_t bag) { return total += bag ? 1 + random_below(40) : 0; });
    int64_t *ids = generate<int64_t>(
        total, [&](size_t) { return (int64_t)random_below(rows) * random_below(rows) / rows; });
    float *table = uniform(rows * 128), *out = zeros<float>(bags * 128);
    embedding_bag<<<bags / 8, dim3(32, 8)>>>(bags, offsets, ids, (float4 *)table, (float4 *)out);
    check_exact(out);
}

// One new token a head of 128 dimensions. Eight warps share its past, each with a running softmax.
__global__ void decode_attention(int tokens, const half2 *__restrict__ queries,
                                 const half2 *__restrict__ keys, const half2 *__restrict__ values,
                                 float *__restrict__ out) {
    __shared__ float maxima[8], totals[8], partial[8][128];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    float2 q0 = __half22float2(queries[blockIdx.x * 64 + lane]),
           q1 = __half22float2(queries[blockIdx.x * 64 + 32 + lane]);
    float most = -FLT_MAX, total = 0, sum[4] = {};
    for (int t = warp; t < tokens; t += 8) {
        size_t at = ((size_t)blockIdx.x * tokens + t) * 64 + lane;
        float2 k0 = __half22float2(keys[at]), k1 = __half22float2(keys[at + 32]);
        float2 v0 = __half22float2(values[at]), v1 = __half22float2(values[at + 32]);
        float score = warp_sum(q0.x * k0.x + q0.y * k0.y + q1.x * k1.x + q1.y * k1.y) * 0.0883883f;
        float higher = fmaxf(most, score), fade = __expf(most - higher),
              weight = __expf(score - higher);
        most = higher;
        total = total * fade + weight;
        sum[0] = sum[0] * fade + weight * v0.x;
        sum[1] = sum[1] * fade + weight * v0.y;
        sum[2] = sum[2] * fade + weight * v1.x;
        sum[3] = sum[3] * fade + weight * v1.y;
    }
    if (lane == 0)
        maxima[warp] = most, totals[warp] = total;
    for (int i = 0; i < 4; i++)
        partial[warp][i / 2 * 64 + 2 * lane + i % 2] = sum[i];
    __syncthreads();
    if (threadIdx.x >= 128)
        return;
    for (int w = 0; w < 8; w++)
        most = fmaxf(most, maxima[w]);
    float numerator = 0, denominator = 0;
    for (int w = 0; w < 8; w++) {
        float weight = __expf(maxima[w] - most);
        numerator += weight * partial[w][threadIdx.x];
        denominator += weight * totals[w];
    }
    out[blockIdx.x * 128 + threadIdx.x] = numerator / denominator;
}
CASE(decode_attention) {
    int heads = 256, tokens = 256;
    half *queries = eighths<half>(heads * 128), *keys = eighths<half>(heads * tokens * 128),
         *values = eighths<half>(heads * tokens * 128);
    float *out = zeros<float>(heads * 128);
    decode_attention<<<heads, 256>>>(tokens, (half2 *)queries, (half2 *)keys, (half2 *)values, out);
    check_close(out);
}

// Weights of 4 bits, with a scale for each 128. A warp has a row.
__global__ void gemv_int4(int cols, const uint32_t *__restrict__ weights,
                          const half *__restrict__ scales, const Half8 *__restrict__ x,
                          float *__restrict__ y) {
    int row = blockIdx.x * blockDim.y + threadIdx.y, words = cols / 8;
    float sum = 0;
    for (int w = threadIdx.x; w < words; w += 32) {
        uint32_t packed = weights[(size_t)row * words + w];
        Half8 inputs = x[w];
        float dot = 0;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            float2 pair = __half22float2(inputs.pairs[i]);
            dot += pair.x * ((int)(packed >> 8 * i & 15) - 8) +
                   pair.y * ((int)(packed >> (8 * i + 4) & 15) - 8);
        }
        sum += dot * __half2float(scales[(row * words + w) / 16]);
    }
    sum = warp_sum(sum);
    if (threadIdx.x == 0)
        y[row] = sum;
}
CASE(gemv_int4) {
    int rows = 6144, cols = 4096;
    uint32_t *weights = noise(rows * cols / 8);
    half *scales = eighths<half>(rows * cols / 128), *x = eighths<half>(cols);
    float *y = zeros<float>(rows);
    gemv_int4<<<rows / 4, dim3(32, 4)>>>(cols, weights, scales, (Half8 *)x, y);
    check_exact(y);
}

// Re-ranks documents of 32 token vectors, a warp each: sums each query token's best match. A warp
// reads its document again for each query token, so many warps together overflow L1.
__global__ void maxsim(int candidates, int tokens, int quads, const int *__restrict__ ids,
                       const float4 *__restrict__ query, const float4 *__restrict__ documents,
                       float *__restrict__ scores) {
    GRID_STRIDE(thread, candidates * 32) {
        const float4 *document = documents + (size_t)ids[thread / 32] * quads * 32 + thread % 32;
        float score = 0;
        for (int t = 0; t < tokens; t++) {
            float dot = 0;
            for (int i = 0; i < quads; i++) {
                float4 d = document[i * 32], q = query[t * quads + i];
                dot += d.x * q.x + d.y * q.y + d.z * q.z + d.w * q.w;
            }
            score += warp_max(dot);
        }
        if (thread % 32 == 0)
            scores[thread / 32] = score;
    }
}
SWEPT_CASE(maxsim, Sweep::BY_GRID, {4, 8, 12, 16, 24, 48}, 16) {
    int candidates = 6336, tokens = 6, quads = 20, documents = 1000;
    int *ids = indices(candidates, documents);
    float *query = eighths<float>(tokens * quads * 4),
          *vectors = eighths<float>(documents * quads * 128), *scores = zeros<float>(candidates);
    launch(maxsim, candidates * 32, tuning, candidates, tokens, quads, ids, (float4 *)query,
           (float4 *)vectors, scores);
    check_exact(scores);
}
