// Stencils, particles, finance and signals.
#include "common.cuh"

__global__ void heat2d(int nx, int ny, float rate, const float *__restrict__ in,
                       float *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1)
        return;
    size_t i = (size_t)y * nx + x;
    out[i] = in[i] + rate * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] - 4 * in[i]);
}
CASE(heat2d) {
    int nx = 2000, ny = 1800;
    float *in = uniform(nx * ny, 0, 100), *out = zeros<float>(nx * ny);
    heat2d<<<dim3(blocks_for(nx, 32), blocks_for(ny, 8)), dim3(32, 8)>>>(nx, ny, 0.2f, in, out);
    check_close(out, 1e-6);
}

// Eighth order in space. A block marches along z, with its plane in shared memory and its column in
// registers.
__global__ void wave3d(int nx, int ny, int nz, const float *__restrict__ now,
                       const float *__restrict__ speed, float *__restrict__ other) {
    constexpr int R = 4;
    const float weight[R + 1] = {-3 * 205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};
    __shared__ float plane[8 + 2 * R][32 + 2 * R];
    int tx = threadIdx.x + R, ty = threadIdx.y + R;
    size_t slice = (size_t)nx * ny, at = (blockIdx.y * 8 + ty) * nx + blockIdx.x * 32 + tx;
    float column[2 * R + 1];
    for (int i = 1; i <= 2 * R; i++)
        column[i] = now[at + (i - 1) * slice];
    at += R * slice;
    for (int z = R; z < nz - R; z++, at += slice) {
        for (int i = 0; i < 2 * R; i++)
            column[i] = column[i + 1];
        column[2 * R] = now[at + R * slice];
        __syncthreads();
        plane[ty][tx] = column[R];
        if (threadIdx.y < R) {
            plane[ty - R][tx] = now[at - R * nx];
            plane[ty + 8][tx] = now[at + 8 * nx];
        }
        if (threadIdx.x < R) {
            plane[ty][tx - R] = now[at - R];
            plane[ty][tx + 32] = now[at + 32];
        }
        __syncthreads();
        float laplacian = weight[0] * column[R];
#pragma unroll
        for (int r = 1; r <= R; r++)
            laplacian += weight[r] * (column[R - r] + column[R + r] + plane[ty - r][tx] +
                                      plane[ty + r][tx] + plane[ty][tx - r] + plane[ty][tx + r]);
        other[at] = 2 * column[R] - other[at] + speed[at] * laplacian;
    }
}
CASE(wave3d) {
    int nx = 264, ny = 264, nz = 32, cells = nx * ny * nz;
    float *now = uniform(cells), *speed = uniform(cells, 0.05f, 0.1f), *other = uniform(cells);
    wave3d<<<dim3(256 / 32, 256 / 8), dim3(32, 8)>>>(nx, ny, nz, now, speed, other);
    check_close(other, 1e-6);
}

// Streams and collides on a periodic lattice; solid cells bounce back.
__global__ void lbm_d2q9(int nx, int ny, float omega, const uint8_t *__restrict__ solid,
                         const float *__restrict__ from, float *__restrict__ to) {
    const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, cells = nx * ny;
    if (x >= nx)
        return;
    float f[9], density = 0, ux = 0, uy = 0;
#pragma unroll
    for (int q = 0; q < 9; q++) {
        f[q] = from[q * cells + (y - cy[q] + ny) % ny * nx + (x - cx[q] + nx) % nx];
        density += f[q];
        ux += cx[q] * f[q];
        uy += cy[q] * f[q];
    }
    if (solid[y * nx + x]) {
#pragma unroll
        for (int q = 0; q < 9; q++)
            to[q * cells + y * nx + x] = f[opposite[q]];
        return;
    }
    ux /= density;
    uy /= density;
#pragma unroll
    for (int q = 0; q < 9; q++) {
        float w = q == 0  ? 4.0f / 9
                  : q < 5 ? 1.0f / 9
                          : 1.0f / 36,
              cu = 3 * (cx[q] * ux + cy[q] * uy);
        float equilibrium = w * density * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
        to[q * cells + y * nx + x] = f[q] + omega * (equilibrium - f[q]);
    }
}
CASE(lbm_d2q9) {
    int nx = 1024, ny = 576;
    uint8_t *solid =
        generate<uint8_t>(nx * ny, [&](size_t i) { return i % nx % 100 < 12 && i / nx % 64 < 20; });
    float *from = uniform(9 * nx * ny, 0.1f, 0.12f), *to = zeros<float>(9 * nx * ny);
    lbm_d2q9<<<dim3(nx / 128, ny), 128>>>(nx, ny, 1.7f, solid, from, to);
    check_close(to, 1e-6);
}

__device__ void attract(float4 self, float4 other, float3 &acceleration) {
    float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f),
          scale = other.w * inverse * inverse * inverse;
    acceleration.x += dx * scale;
    acceleration.y += dy * scale;
    acceleration.z += dz * scale;
}
__global__ void nbody(int sources, const float4 *__restrict__ bodies,
                      float4 *__restrict__ accelerations) {
    extern __shared__ float4 tile[];
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    float4 self = bodies[id];
    float3 sum = {0, 0, 0};
    for (int first = 0; first < sources; first += blockDim.x) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < blockDim.x; j++)
            attract(self, tile[j], sum);
        __syncthreads();
    }
    accelerations[id] = make_float4(sum.x, sum.y, sum.z, 0);
}
CASE(nbody) {
    int n = 32768, sources = 512;
    float *bodies = uniform(4 * n, 0, 4), *accelerations = zeros<float>(4 * n);
    nbody<<<n / 128, 128, 128 * sizeof(float4)>>>(sources, (float4 *)bodies,
                                                  (float4 *)accelerations);
    check_close(accelerations);
}

// Lennard-Jones forces from a neighbour list that is stored by column.
__global__ void lj_forces(int atoms, float cutoff2, const float4 *__restrict__ positions,
                          const int *__restrict__ counts, const int *__restrict__ neighbours,
                          float3 *__restrict__ forces) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= atoms)
        return;
    float4 p = positions[i];
    float3 force = {0, 0, 0};
    for (int k = 0; k < counts[i]; k++) {
        float4 q = positions[neighbours[k * atoms + i]];
        float dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z, r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff2) {
            float inverse2 = 1.0f / r2, inverse6 = inverse2 * inverse2 * inverse2;
            float scale = 48 * inverse2 * inverse6 * (inverse6 - 0.5f);
            force.x += scale * dx;
            force.y += scale * dy;
            force.z += scale * dz;
        }
    }
    forces[i] = force;
}
CASE(lj_forces) {
    int side = 40, atoms = side * side * side, most = 48;
    float4 *positions = generate<float4>(atoms, [&](int i) {
        return float4{i % side + random_between(0, 0.2f), i / side % side + random_between(0, 0.2f),
                      i / side / side + random_between(0, 0.2f), 0};
    });
    int *counts = generate<int>(atoms, [&](int) { return most - random_below(16); });
    int *neighbours = generate<int>(most * atoms, [&](int i) {
        int cell = random_below(124);
        cell += cell >= 62; // any of 5 x 5 x 5 but the middle
        return (i + atoms + cell % 5 - 2 + (cell / 5 % 5 - 2) * side +
                (cell / 25 - 2) * side * side) %
               atoms;
    });
    float *forces = zeros<float>(3 * atoms);
    lj_forces<<<blocks_for(atoms, 128), 128>>>(atoms, 6.25f, positions, counts, neighbours,
                                               (float3 *)forces);
    check_close(forces);
}

template <class T> __device__ T normal_cdf(T x) {
    return erfc(-x * T(0.70710678118654752)) / 2;
}
template <class T>
__global__ void black_scholes(int n, T rate, T volatility, const T *spot, const T *strike,
                              const T *years, T *prices) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    T spread = volatility * sqrt(years[i]), discounted = strike[i] * exp(-rate * years[i]);
    T d1 = (log(spot[i] / strike[i]) + (rate + volatility * volatility / 2) * years[i]) / spread;
    T call = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    prices[i] = call;
    prices[n + i] = call - spot[i] + discounted;
}
CASE(black_scholes) {
    int n = 450000;
    double *spot = uniform<double>(n, 20, 60), *strike = uniform<double>(n, 20, 60),
           *years = uniform<double>(n, 0.25f, 5);
    double *prices = zeros<double>(2 * n);
    black_scholes<<<blocks_for(n, 256), 256>>>(n, 0.03, 0.3, spot, strike, years, prices);
    check_close(prices, 1e-11);
}

__device__ float next_uniform(uint32_t &state) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return ((state >> 8) + 1) * 0x1p-24f;
}
// Pays on the mean price of a path. Box-Muller gives two steps at a time.
__global__ void monte_carlo(int paths, int steps, float drift, float shock, const uint32_t *seeds,
                            float *payoffs) {
    GRID_STRIDE(path, paths) {
        uint32_t state = seeds[path] | 1;
        float price = 100, total = 0;
        for (int step = 0; step < steps; step += 2) {
            float radius = sqrtf(-2 * logf(next_uniform(state))), sine, cosine;
            sincospif(2 * next_uniform(state), &sine, &cosine);
            price *= expf(drift + shock * radius * sine);
            total += price;
            price *= expf(drift + shock * radius * cosine);
            total += price;
        }
        payoffs[path] = fmaxf(total / steps - 100, 0);
    }
}
SWEPT_CASE(monte_carlo, Sweep::BY_SHARED, {4, 8, 12, 16, 32, 64}) {
    int paths = 270336;
    uint32_t *seeds = noise(paths);
    float *payoffs = zeros<float>(paths);
    launch(monte_carlo, paths, tuning, paths, 18, 0.001f, 0.06f, seeds, payoffs);
    check_close(payoffs);
}

// A block transforms N points by Stockham's radix-2 steps between two buffers.
template <int N> __global__ void fft(const float2 *__restrict__ in, float2 *__restrict__ out) {
    __shared__ float2 buffer[2][N];
    int t = threadIdx.x, from = 0;
    size_t first = (size_t)blockIdx.x * N;
    buffer[0][t] = in[first + t];
    buffer[0][t + N / 2] = in[first + t + N / 2];
    for (int span = 1; span < N; span *= 2, from ^= 1) {
        __syncthreads();
        int k = t & (span - 1);
        float sine, cosine;
        __sincosf(-3.14159265f * k / span, &sine, &cosine);
        float2 a = buffer[from][t], b = buffer[from][t + N / 2];
        float2 turned = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
        buffer[from ^ 1][2 * t - k] = {a.x + turned.x, a.y + turned.y};
        buffer[from ^ 1][2 * t - k + span] = {a.x - turned.x, a.y - turned.y};
    }
    __syncthreads();
    out[first + t] = buffer[from][t];
    out[first + t + N / 2] = buffer[from][t + N / 2];
}
CASE(fft) {
    int batch = 2800;
    float *in = uniform(2 * 512 * batch), *out = zeros<float>(2 * 512 * batch);
    fft<512><<<batch, 256>>>((float2 *)in, (float2 *)out);
    check_close(out);
}
