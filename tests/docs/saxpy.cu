// Stands for the reader's own program in the manual's examples: y += 2x, eight times.
#include <cstdio>
#include <vector>

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
  const int n = 4096, steps = 8;
  const size_t bytes = n * sizeof(float);
  std::vector<float> host(n, 1.0f);
  float *x, *y;
  cudaMalloc(&x, bytes);
  cudaMalloc(&y, bytes);
  cudaMemcpy(x, host.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(y, host.data(), bytes, cudaMemcpyHostToDevice);
  for (int step = 0; step < steps; step++) saxpy<<<n / 256, 256>>>(n, 2.0f, x, y);
  cudaMemcpy(host.data(), y, bytes, cudaMemcpyDeviceToHost);
  printf("y[0] = %g\n", host[0]);
  return host[0] != 1 + 2 * steps;
}
