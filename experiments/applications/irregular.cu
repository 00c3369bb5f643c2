// Graphs, sparse matrices, dynamic programming and ray casting.
#include "common.cuh"
#include <cfloat>

// Expands a frontier into a queue, a thread a vertex. Unvisited vertices have level -1.
__global__ void bfs_step(Graph g, int size, const int *__restrict__ frontier, int level,
                         int *levels, int *next, int *next_size) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size)
        return;
    int v = frontier[i];
    for (int e = g.offsets[v]; e < g.offsets[v + 1]; e++) {
        int w = g.targets[e];
        if (levels[w] < 0 && atomicCAS(&levels[w], -1, level) == -1)
            next[atomicAdd(next_size, 1)] = w;
    }
}
CASE(bfs_step) {
    Graph g = power_law_graph(250000, 3, 64);
    std::vector<int> frontier;
    int *levels = generate<int>(g.vertices, [&](int v) {
        int level = random_below(5) - 2;
        if (level == 2)
            frontier.push_back(v);
        return std::max(level, -1);
    });
    int size = frontier.size(), *next = zeros<int>(g.vertices), *next_size = zeros<int>(1);
    bfs_step<<<blocks_for(size, 256), 256>>>(g, size, upload(frontier), 3, levels, next, next_size);
    check_unordered((uint32_t *)next);
}

// Eight lanes push one vertex's rank along its edges.
__global__ void pagerank_push(Graph g, float damping, const float *__restrict__ ranks,
                              float *next) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, v = thread / 8;
    if (v >= g.vertices)
        return;
    int first = g.offsets[v], end = g.offsets[v + 1];
    float share = damping * ranks[v] / (end - first);
    for (int e = first + thread % 8; e < end; e += 8)
        atomicAdd(&next[g.targets[e]], share);
}
CASE(pagerank_push) {
    Graph g = power_law_graph(120000, 4, 512);
    float *ranks = uniform(g.vertices, 0.5f, 2), *next = zeros<float>(g.vertices);
    pagerank_push<<<blocks_for(g.vertices * 8, 256), 256>>>(g, 0.85f, ranks, next);
    check_close(next);
}

__global__ void spmv_csr_scalar(int rows, const int *__restrict__ offsets,
                                const int *__restrict__ columns, const double *__restrict__ values,
                                const double *__restrict__ x, double *__restrict__ y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    double sum = 0;
    for (int e = offsets[row]; e < offsets[row + 1]; e++)
        sum += values[e] * x[columns[e]];
    y[row] = sum;
}
CASE(spmv_csr_scalar) {
    Graph g = power_law_graph(100000, 4, 200);
    double *values = uniform<double>(g.edges), *x = uniform<double>(g.vertices),
           *y = zeros<double>(g.vertices);
    spmv_csr_scalar<<<blocks_for(g.vertices, 128), 128>>>(g.vertices, g.offsets, g.targets, values,
                                                          x, y);
    check_exact(y);
}

__global__ void spmv_csr_vector(int rows, const int *__restrict__ offsets,
                                const int *__restrict__ columns, const float *__restrict__ values,
                                const float *__restrict__ x, float *__restrict__ y) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (row >= rows)
        return;
    float sum = 0;
    for (int e = offsets[row] + lane; e < offsets[row + 1]; e += 32)
        sum += values[e] * x[columns[e]];
    sum = warp_sum(sum);
    if (lane == 0)
        y[row] = sum;
}
CASE(spmv_csr_vector) {
    Graph g = power_law_graph(30000, 20, 2000);
    float *values = uniform(g.edges), *x = uniform(g.vertices), *y = zeros<float>(g.vertices);
    spmv_csr_vector<<<blocks_for(g.vertices, 8), 256>>>(g.vertices, g.offsets, g.targets, values, x,
                                                        y);
    check_exact(y);
}

__global__ void spmv_ell(int rows, int width, const int *__restrict__ columns,
                         const float *__restrict__ values, const float *__restrict__ x,
                         float *__restrict__ y) {
    GRID_STRIDE(row, rows) {
        float sum = 0;
        for (int k = 0; k < width; k++) {
            size_t at = (size_t)k * rows + row;
            sum += values[at] * x[columns[at]];
        }
        y[row] = sum;
    }
}
SWEPT_CASE(spmv_ell, Sweep::BY_GRID, {4, 8, 16, 32, 48, 64}) {
    const int rows = 270336, width = 15; // a mesh: five bands of three
    int *columns = generate<int>(rows * width, [](int i) {
        int k = i / rows;
        return std::clamp(i % rows + (k / 3 - 2) * 520 + k % 3 - 1, 0, rows - 1);
    });
    float *values = uniform(rows * width), *x = uniform(rows), *y = zeros<float>(rows);
    launch(spmv_ell, rows, tuning, rows, width, columns, values, x, y);
    check_exact(y);
}

// Each thread has a point whose features are a row, so a warp needs many lines of L1 at once.
__global__ void kmeans_assign(int points, int features, int clusters,
                              const float *__restrict__ data, const float *__restrict__ centres,
                              int *__restrict__ labels) {
    GRID_STRIDE(p, points) {
        float least = FLT_MAX;
        int nearest = 0;
        for (int c = 0; c < clusters; c++) {
            float distance = 0;
            for (int f = 0; f < features; f++) {
                float d = data[p * features + f] - centres[c * features + f];
                distance += d * d;
            }
            if (distance < least)
                least = distance, nearest = c;
        }
        labels[p] = nearest;
    }
}
SWEPT_CASE(kmeans_assign, Sweep::BY_GRID, {4, 8, 16, 32, 48, 64}, 32, true) {
    int points = 270336, features = 35, clusters = 2;
    float *data = uniform(points * features), *centres = uniform(clusters * features);
    int *labels = zeros<int>(points);
    launch(kmeans_assign, points, tuning, points, features, clusters, data, centres, labels);
    check_exact(labels);
}

// Local alignment with affine gaps, of one query against a subject a thread. Rows are in local
// memory.
__global__ void smith_waterman(int subjects, int length, int query_length,
                               const uint8_t *__restrict__ query,
                               const uint8_t *__restrict__ database, int *__restrict__ scores) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= subjects)
        return;
    int above[64], gap_above[64], best = 0;
    for (int j = 0; j < query_length; j++)
        above[j] = gap_above[j] = 0;
    for (int i = 0; i < length; i++) {
        uint8_t letter = database[i * subjects + id];
        int diagonal = 0, left = 0, gap_left = 0;
        for (int j = 0; j < query_length; j++) {
            gap_left = max(gap_left - 1, left - 4);
            gap_above[j] = max(gap_above[j] - 1, above[j] - 4);
            left =
                max(max(diagonal + (letter == query[j] ? 3 : -2), 0), max(gap_left, gap_above[j]));
            diagonal = above[j];
            above[j] = left;
            best = max(best, left);
        }
    }
    scores[id] = best;
}
CASE(smith_waterman) {
    int subjects = 16384, length = 20, query_length = 40;
    auto base = [](size_t) { return "ACGT"[random_below(4)]; };
    uint8_t *query = generate<uint8_t>(query_length, base),
            *database = generate<uint8_t>(subjects * length, base);
    int *scores = zeros<int>(subjects);
    smith_waterman<<<subjects / 64, 64>>>(subjects, length, query_length, query, database, scores);
    check_exact(scores);
}

struct __align__(16) Node {
    float3 low;
    int first; // the first of two children, or of the spheres of a leaf
    float3 high;
    int count; // of spheres; 0 unless it is a leaf
};
__device__ bool hits_box(const Node &node, float3 origin, float3 inverse, float limit) {
    float x0 = (node.low.x - origin.x) * inverse.x, x1 = (node.high.x - origin.x) * inverse.x;
    float y0 = (node.low.y - origin.y) * inverse.y, y1 = (node.high.y - origin.y) * inverse.y;
    float z0 = (node.low.z - origin.z) * inverse.z, z1 = (node.high.z - origin.z) * inverse.z;
    float enter = fmaxf(fmaxf(fminf(x0, x1), fminf(y0, y1)), fmaxf(fminf(z0, z1), 0));
    return enter <= fminf(fminf(fmaxf(x0, x1), fmaxf(y0, y1)), fminf(fmaxf(z0, z1), limit));
}
// The distance to the nearest sphere, for short rays such as those of ambient occlusion.
__global__ void ray_bvh(int rays, float reach, const float3 *__restrict__ origins,
                        const float3 *__restrict__ directions, const Node *__restrict__ nodes,
                        const float4 *__restrict__ spheres, float *__restrict__ distances) {
    GRID_STRIDE(ray, rays) {
        float3 o = origins[ray], d = directions[ray], inverse = {1 / d.x, 1 / d.y, 1 / d.z};
        float nearest = reach;
        int stack[24], top = 0;
        stack[top++] = 0;
        while (top > 0) {
            Node node = nodes[stack[--top]];
            if (!hits_box(node, o, inverse, nearest))
                continue;
            if (node.count == 0) {
                stack[top++] = node.first + 1;
                stack[top++] = node.first;
            }
            for (int i = 0; i < node.count; i++) {
                float4 s = spheres[node.first + i];
                float x = s.x - o.x, y = s.y - o.y, z = s.z - o.z,
                      along = x * d.x + y * d.y + z * d.z;
                float inside = s.w * s.w - (x * x + y * y + z * z - along * along);
                if (inside > 0 && along > 0)
                    nearest = fminf(nearest, along - sqrtf(inside));
            }
        }
        distances[ray] = nearest;
    }
}
static void build_bvh(std::vector<Node> &nodes, int at, std::vector<float4> &spheres, int first,
                      int count, int axis) {
    Node node = {{FLT_MAX, FLT_MAX, FLT_MAX}, first, {-FLT_MAX, -FLT_MAX, -FLT_MAX}, count};
    auto begin = spheres.begin() + first;
    for (auto s = begin; s < begin + count; s++) {
        node.low = {std::min(node.low.x, s->x - s->w), std::min(node.low.y, s->y - s->w),
                    std::min(node.low.z, s->z - s->w)};
        node.high = {std::max(node.high.x, s->x + s->w), std::max(node.high.y, s->y + s->w),
                     std::max(node.high.z, s->z + s->w)};
    }
    if (count > 3) {
        std::stable_sort(begin, begin + count, [=](const float4 &a, const float4 &b) {
            return (&a.x)[axis] < (&b.x)[axis];
        });
        node.first = nodes.size();
        node.count = 0;
        nodes.resize(nodes.size() + 2);
        build_bvh(nodes, node.first, spheres, first, count / 2, (axis + 1) % 3);
        build_bvh(nodes, node.first + 1, spheres, first + count / 2, count - count / 2,
                  (axis + 1) % 3);
    }
    nodes[at] = node;
}
SWEPT_CASE(ray_bvh, Sweep::BY_GRID, {4, 8, 12, 16, 24, 32}) {
    int rays = 135168;
    std::vector<float4> spheres(2500);
    for (float4 &s : spheres)
        s = {random_between(0, 1), random_between(0, 1), random_between(0, 1),
             random_between(0.004f, 0.016f)};
    std::vector<Node> nodes(1);
    build_bvh(nodes, 0, spheres, 0, spheres.size(), 0);
    float3 *origins = generate<float3>(rays, [](size_t) {
        return float3{random_between(0, 1), random_between(0, 1), random_between(0, 1)};
    });
    float3 *directions = generate<float3>(rays, [](size_t) {
        float x = random_between(-1, 1), y = random_between(-1, 1), z = random_between(-1, 1),
              length = std::sqrt(x * x + y * y + z * z);
        return float3{x / length, y / length, z / length};
    });
    Node *tree = upload(nodes);
    float4 *leaves = upload(spheres);
    float *distances = zeros<float>(rays);
    launch(ray_bvh, rays, tuning, rays, 0.02f, origins, directions, tree, leaves, distances);
    check_close(distances, 1e-4);
}
