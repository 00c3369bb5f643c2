// Parameters of every size and kind. typed.cubin and typed.sass are made from this: see ../data/README.md.
__global__ void mangled(double *out, float a, int n, double d) {
    double product = a * n;
    out[threadIdx.x] = product + d;
}

extern "C" __global__ void unmangled(double *out, float a, int n, double d) {
    out[threadIdx.x] = a * n + d;
}
