// Dense linear algebra and convolution. Matrices are row-major.
#include "common.cuh"
#include <mma.h>

__global__ void sgemm_naive(int n, const float *a, const float *b, float *c) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || col >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}
CASE(sgemm_naive) {
    int n = 352;
    float *a = uniform(n * n), *b = uniform(n * n), *c = zeros<float>(n * n);
    sgemm_naive<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(n, a, b, c);
    check_exact(c);
}

// A block computes 128 x 128 of C, and a thread four pieces of 4 x 4.
__global__ void __launch_bounds__(256)
    sgemm_blocked(int n, int depth, const float *__restrict__ a, const float *__restrict__ b,
                  float *__restrict__ c) {
    __shared__ __align__(16) float as[8][132], bs[8][128];
    int t = threadIdx.x, tx = t % 16 * 4, ty = t / 16 * 4;
    a += (size_t)(blockIdx.y * 128 + t / 2) * depth + t % 2 * 4;
    b += (size_t)(t / 32) * n + blockIdx.x * 128 + t % 32 * 4;
    float sum[8][8] = {};
    float4 next_a = *(const float4 *)a, next_b = *(const float4 *)b;
    for (int k0 = 0; k0 < depth; k0 += 8) {
        as[t % 2 * 4 + 0][t / 2] = next_a.x;
        as[t % 2 * 4 + 1][t / 2] = next_a.y;
        as[t % 2 * 4 + 2][t / 2] = next_a.z;
        as[t % 2 * 4 + 3][t / 2] = next_a.w;
        *(float4 *)&bs[t / 32][t % 32 * 4] = next_b;
        __syncthreads();
        if (k0 + 8 < depth) {
            next_a = *(const float4 *)(a + k0 + 8);
            next_b = *(const float4 *)(b + (size_t)(k0 + 8) * n);
        }
#pragma unroll
        for (int k = 0; k < 8; k++) {
            float ra[8], rb[8];
            for (int i = 0; i < 8; i++) {
                ra[i] = as[k][ty + i / 4 * 64 + i % 4];
                rb[i] = bs[k][tx + i / 4 * 64 + i % 4];
            }
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++)
                    sum[i][j] += ra[i] * rb[j];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        float *row =
            c + (size_t)(blockIdx.y * 128 + ty + i / 4 * 64 + i % 4) * n + blockIdx.x * 128 + tx;
        *(float4 *)row = make_float4(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
        *(float4 *)(row + 64) = make_float4(sum[i][4], sum[i][5], sum[i][6], sum[i][7]);
    }
}
CASE(sgemm_blocked) {
    int m = 1536, n = 1408, depth = 128;
    float *a = uniform(m * depth), *b = uniform(depth * n), *c = zeros<float>(m * n);
    sgemm_blocked<<<dim3(n / 128, m / 128), 256>>>(n, depth, a, b, c);
    check_exact(c);
}

template <class T, int TILE> __global__ void gemm_tiled(int n, const T *a, const T *b, T *c) {
    __shared__ T as[TILE][TILE], bs[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty,
        col = blockIdx.x * TILE + tx;
    T sum = 0;
    for (int k0 = 0; k0 < n; k0 += TILE) {
        as[ty][tx] = a[row * n + k0 + tx];
        bs[ty][tx] = b[(k0 + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += as[ty][k] * bs[k][tx];
        __syncthreads();
    }
    c[row * n + col] = sum;
}
CASE(dgemm_tiled) {
    int n = 384;
    double *a = uniform<double>(n * n), *b = uniform<double>(n * n), *c = zeros<double>(n * n);
    gemm_tiled<double, 16><<<dim3(n / 16, n / 16), dim3(16, 16)>>>(n, a, b, c);
    check_exact(c);
}

__global__ void gemv_warp(int rows, int cols, const float4 *__restrict__ a,
                          const float4 *__restrict__ x, float *__restrict__ y) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows)
        return;
    float sum = 0;
    for (int j = threadIdx.x; j < cols / 4; j += 32) {
        float4 m = a[(size_t)row * (cols / 4) + j], v = x[j];
        sum += m.x * v.x + m.y * v.y + m.z * v.z + m.w * v.w;
    }
    sum = warp_sum(sum);
    if (threadIdx.x == 0)
        y[row] = sum;
}
CASE(gemv_warp) {
    int rows = 4096, cols = 2560;
    float *a = eighths<float>(rows * cols), *x = eighths<float>(cols), *y = zeros<float>(rows);
    gemv_warp<<<rows / 4, dim3(32, 4)>>>(rows, cols, (float4 *)a, (float4 *)x, y);
    check_exact(y);
}

__constant__ float filter[7][7];
template <int RADIUS>
__global__ void conv2d(int width, int height, const float *__restrict__ in,
                       float *__restrict__ out) {
    constexpr int W = 32 + 2 * RADIUS, H = 16 + 2 * RADIUS;
    __shared__ float tile[H][W];
    int x0 = blockIdx.x * 32, y0 = blockIdx.y * 16;
    for (int i = threadIdx.y * 32 + threadIdx.x; i < W * H; i += 32 * 16) {
        int x = min(max(x0 + i % W - RADIUS, 0), width - 1),
            y = min(max(y0 + i / W - RADIUS, 0), height - 1);
        tile[i / W][i % W] = in[y * width + x];
    }
    __syncthreads();
    float sum = 0;
    for (int dy = 0; dy <= 2 * RADIUS; dy++)
        for (int dx = 0; dx <= 2 * RADIUS; dx++)
            sum += filter[dy][dx] * tile[threadIdx.y + dy][threadIdx.x + dx];
    out[(y0 + threadIdx.y) * width + x0 + threadIdx.x] = sum;
}
CASE(conv2d) {
    int width = 1280, height = 800;
    float weights[49];
    for (float &w : weights)
        w = random_between(0, 0.04f);
    must(cudaMemcpyToSymbol(filter, weights, sizeof weights));
    float *in = uniform(width * height, 0, 1), *out = zeros<float>(width * height);
    conv2d<3><<<dim3(width / 32, height / 16), dim3(32, 16)>>>(width, height, in, out);
    check_exact(out);
}

__global__ void transpose(int rows, int cols, const float *__restrict__ in,
                          float *__restrict__ out) {
    __shared__ float tile[32][33];
    for (int r = threadIdx.y; r < 32; r += 8)
        tile[r][threadIdx.x] =
            in[(size_t)(blockIdx.y * 32 + r) * cols + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int r = threadIdx.y; r < 32; r += 8)
        out[(size_t)(blockIdx.x * 32 + r) * rows + blockIdx.y * 32 + threadIdx.x] =
            tile[threadIdx.x][r];
}
CASE(transpose) {
    int rows = 2048, cols = 3072;
    float *in = uniform(rows * cols), *out = zeros<float>(rows * cols);
    transpose<<<dim3(cols / 32, rows / 32), dim3(32, 8)>>>(rows, cols, in, out);
    check_exact(out);
}

// Four warps compute 64 x 64 of C from one padded buffer in shared memory.
__global__ void hgemm_wmma(int n, int depth, const half *__restrict__ a, const half *__restrict__ b,
                           float *__restrict__ c) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half as[64][40], bs[32][72];
    int warp = threadIdx.x / 32, row0 = warp / 2 * 32, col0 = warp % 2 * 32;
    fragment<accumulator, 16, 16, 16, float> sum[2][2];
    for (int i = 0; i < 4; i++)
        fill_fragment(sum[i / 2][i % 2], 0.0f);
    for (int k0 = 0; k0 < depth; k0 += 32) {
        for (int i = threadIdx.x; i < 256; i += 128) {
            *(uint4 *)&as[i / 4][i % 4 * 8] =
                *(const uint4 *)&a[(blockIdx.y * 64 + i / 4) * depth + k0 + i % 4 * 8];
            *(uint4 *)&bs[i / 8][i % 8 * 8] =
                *(const uint4 *)&b[(k0 + i / 8) * n + blockIdx.x * 64 + i % 8 * 8];
        }
        __syncthreads();
        for (int k = 0; k < 32; k += 16) {
            fragment<matrix_a, 16, 16, 16, half, row_major> fa[2];
            fragment<matrix_b, 16, 16, 16, half, row_major> fb[2];
            for (int i = 0; i < 2; i++) {
                load_matrix_sync(fa[i], &as[row0 + 16 * i][k], 40);
                load_matrix_sync(fb[i], &bs[k][col0 + 16 * i], 72);
            }
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    mma_sync(sum[i][j], fa[i], fb[j], sum[i][j]);
        }
        __syncthreads();
    }
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            store_matrix_sync(c + (blockIdx.y * 64 + row0 + 16 * i) * n + blockIdx.x * 64 + col0 +
                                  16 * j,
                              sum[i][j], n, mem_row_major);
}
CASE(hgemm_wmma) {
    int n = 1024, depth = 640;
    half *a = eighths<half>(n * depth), *b = eighths<half>(depth * n);
    float *c = zeros<float>(n * n);
    hgemm_wmma<<<dim3(n / 64, n / 64), 128>>>(n, depth, a, b, c);
    check_exact(c);
}

// The address of 16 bytes in a tile whose rows have 64, permuted so that ldmatrix has no conflicts.
__device__ __forceinline__ uint32_t swizzled(uint32_t tile, int row, int chunk) {
    return tile + row * 64 + (chunk ^ row / 2 % 4) * 16;
}
__device__ __forceinline__ void load_matrices(uint32_t (&r)[4], uint32_t address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address));
}
__device__ __forceinline__ void multiply(float (&d)[4], const uint32_t (&a)[4], uint32_t b0,
                                         uint32_t b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
                 "{%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// C = A B', in tiles of 128 x 128 x 32 through a pipeline of three stages. A warp has 64 x 32.
__global__ void __launch_bounds__(256) hgemm_mma(int n, int depth, const half *__restrict__ a,
                                                 const half *__restrict__ b, half *__restrict__ c) {
    constexpr int STAGES = 3, TILE_BYTES = 128 * 64;
    __shared__ __align__(128) char buffer[STAGES * 2 * TILE_BYTES];
    uint32_t base = __cvta_generic_to_shared(buffer);
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, row0 = warp / 4 * 64,
        col0 = warp % 4 * 32, steps = depth / 32;
    a += (size_t)blockIdx.y * 128 * depth;
    b += (size_t)blockIdx.x * 128 * depth;
    auto fetch = [&](int step) {
        uint32_t tile = base + step % STAGES * 2 * TILE_BYTES;
        if (step < steps) {
#pragma unroll
            for (int i = 0; i < 2; i++) {
                int row = threadIdx.x / 4 + 64 * i, chunk = threadIdx.x % 4,
                    from = row * depth + step * 32 + chunk * 8;
                asm volatile(
                    "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(swizzled(tile, row, chunk)),
                    "l"(a + from));
                asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                                 swizzled(tile + TILE_BYTES, row, chunk)),
                             "l"(b + from));
            }
        }
        asm volatile("cp.async.commit_group;");
    };
    float sum[4][4][4] = {};
    fetch(0);
    fetch(1);
    for (int step = 0; step < steps; step++) {
        asm volatile("cp.async.wait_group 1;" ::: "memory");
        __syncthreads();
        fetch(step + 2);
        uint32_t tile = base + step % STAGES * 2 * TILE_BYTES;
#pragma unroll
        for (int k = 0; k < 2; k++) {
            uint32_t fa[4][4], fb[2][4];
            for (int i = 0; i < 4; i++)
                load_matrices(fa[i], swizzled(tile, row0 + 16 * i + lane % 16, 2 * k + lane / 16));
            for (int j = 0; j < 2; j++)
                load_matrices(fb[j],
                              swizzled(tile + TILE_BYTES, col0 + 16 * j + lane / 16 * 8 + lane % 8,
                                       2 * k + lane / 8 % 2));
#pragma unroll
            for (int i = 0; i < 4; i++)
#pragma unroll
                for (int j = 0; j < 4; j++)
                    multiply(sum[i][j], fa[i], fb[j / 2][j % 2 * 2], fb[j / 2][j % 2 * 2 + 1]);
        }
    }
    c += (size_t)(blockIdx.y * 128 + row0 + lane / 4) * n + blockIdx.x * 128 + col0 + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 4; i++)
#pragma unroll
        for (int j = 0; j < 4; j++) {
            *(half2 *)&c[16 * i * n + 8 * j] = __floats2half2_rn(sum[i][j][0], sum[i][j][1]);
            *(half2 *)&c[(16 * i + 8) * n + 8 * j] = __floats2half2_rn(sum[i][j][2], sum[i][j][3]);
        }
}
CASE(hgemm_mma) {
    int m = 1536, n = 1408, depth = 1024;
    half *a = eighths<half>(m * depth), *b = eighths<half>(n * depth), *c = zeros<half>(m * n);
    hgemm_mma<<<dim3(n / 128, m / 128), 256>>>(n, depth, a, b, c);
    check_exact(c);
}

// Each thread solves a diagonally dominant system of its own, wholly in registers.
template <int N>
__global__ void batched_solve(int count, const double *__restrict__ matrices,
                              double *__restrict__ vectors) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= count)
        return;
    double m[N][N], x[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
        x[i] = vectors[i * count + id];
        for (int j = 0; j < N; j++)
            m[i][j] = matrices[(size_t)(i * N + j) * count + id] + (i == j ? N : 0);
    }
#pragma unroll
    for (int p = 0; p < N; p++) {
        m[p][p] = 1.0 / m[p][p];
#pragma unroll
        for (int i = p + 1; i < N; i++) {
            double factor = m[i][p] * m[p][p];
#pragma unroll
            for (int j = p + 1; j < N; j++)
                m[i][j] -= factor * m[p][j];
            x[i] -= factor * x[p];
        }
    }
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
#pragma unroll
        for (int j = i + 1; j < N; j++)
            x[i] -= m[i][j] * x[j];
        vectors[i * count + id] = x[i] *= m[i][i];
    }
}
CASE(batched_solve) {
    int count = 60000;
    double *matrices = uniform<double>(81 * count), *vectors = uniform<double>(9 * count);
    batched_solve<9><<<blocks_for(count, 128), 128>>>(count, matrices, vectors);
    check_close(vectors, 1e-11);
}
