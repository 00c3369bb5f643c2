/* The scenes of plain.c that try the runtime's rules. What they expect is what an H100 answered
 * with CUDA 13.0, or else what the runtime's headers say. */
#include "plain.h"

#include <pthread.h>
#include <string.h>

enum { GLOBAL_MODE, THREAD_LOCAL_MODE, RELAXED_MODE, MOST_DYNAMIC_SHARED = 8, CARVEOUT = 9 };

static void *begin_capture(unsigned flags, int mode) {
    void *stream = new_stream(flags);
    OK(cudaStreamBeginCapture(stream, mode));
    return stream;
}

static int end_capture(void *stream) {
    void *graph;
    return cudaStreamEndCapture(stream, &graph);
}

static void *allocate(void *status) {
    int *array;
    *(int *)status = cudaMalloc(&array, 4);
    return NULL;
}

static void in_a_thread(void *(*routine)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, routine, argument));
    OK(pthread_join(thread, NULL));
}

static int status_in_a_thread(void *(*routine)(void *)) {
    int status;
    in_a_thread(routine, &status);
    return status;
}

static void forbids_unsafe_calls(void) {
    int *a = counting(), *b, mode = RELAXED_MODE;
    void *stream = begin_capture(0, GLOBAL_MODE);
    EXPECT(cudaMalloc(&b, 4) == CAPTURE_UNSUPPORTED);
    EXPECT(launch(scale, 1, 1, stream, a, a, 0) == CAPTURE_INVALIDATED);
    EXPECT(end_capture(stream) == CAPTURE_INVALIDATED);

    stream = begin_capture(0, GLOBAL_MODE);
    EXPECT(status_in_a_thread(allocate) == CAPTURE_UNSUPPORTED);
    EXPECT(end_capture(stream) == CAPTURE_INVALIDATED);

    stream = begin_capture(0, THREAD_LOCAL_MODE);
    OK(status_in_a_thread(allocate));
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    OK(cudaMalloc(&b, 4));
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    EXPECT(cudaFree(b) == CAPTURE_UNSUPPORTED && end_capture(stream) == CAPTURE_INVALIDATED);

    stream = begin_capture(0, RELAXED_MODE);
    OK(cudaFree(b));
    EXPECT(cudaDeviceSynchronize() == CAPTURE_UNSUPPORTED);
    EXPECT(end_capture(stream) == CAPTURE_INVALIDATED);
}

void capture_rules(void) {
    forbids_unsafe_calls();
    int *a = counting(), status;
    void *stream = begin_capture(0, GLOBAL_MODE), *other = new_stream(0), *outside;
    EXPECT(cudaStreamIsCapturing(NULL, &status) == CAPTURE_IMPLICIT);
    EXPECT(cudaStreamIsCapturing(stream, &status) == 0 && status == 1);
    EXPECT(cudaMemset(a, 0, 4) == CAPTURE_IMPLICIT && end_capture(stream) == CAPTURE_INVALIDATED);

    stream = begin_capture(NON_BLOCKING, GLOBAL_MODE);
    scale_on(NULL, a, a);
    outside = mark(NULL);
    EXPECT(cudaStreamWaitEvent(stream, outside, 0) == CAPTURE_ISOLATION);
    EXPECT(end_capture(stream) == CAPTURE_INVALIDATED);

    stream = begin_capture(0, GLOBAL_MODE);
    EXPECT(cudaEventQuery(mark(stream)) == CAPTURED_EVENT);
    EXPECT(end_capture(stream) == CAPTURE_INVALIDATED);

    stream = begin_capture(0, GLOBAL_MODE);
    OK(cudaStreamWaitEvent(other, mark(stream), 0));
    scale_on(other, a, a);
    EXPECT(end_capture(stream) == CAPTURE_UNJOINED);
    expect_line(a, 1, 1);
}

static void double_first(void *values) {
    *(int *)values *= 2;
}

/* Each launch of the graph has two kernels that may overlap, and a third that follows both. */
void branching_graph(void) {
    int *a = counting(), *b = counting(), *c = counting(), value = 0;
    void *other = new_stream(0), *stream = begin_capture(0, GLOBAL_MODE), *graph, *instance;
    OK(cudaMemcpyAsync(b, &value, 4, TO_DEVICE, stream));
    OK(cudaStreamWaitEvent(other, mark(stream), 0));
    scale_on(stream, a, a);
    scale_on(other, b, b);
    OK(cudaStreamWaitEvent(stream, mark(other), 0));
    scale_on(stream, c, b);
    OK(cudaMemcpyAsync(&value, c, 4, TO_HOST, stream));
    OK(cudaLaunchHostFunc(stream, double_first, &value));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    value = 5;
    OK(cudaGraphLaunch(instance, NULL));
    OK(cudaGraphLaunch(instance, NULL));
    OK(cudaDeviceSynchronize());
    EXPECT(value == ((5 + 2) * 2 + 2) * 2);
}

static int blocks_with(size_t shared) {
    int blocks;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, scale, 64, shared));
    return blocks;
}

static void answers_of_occupancy(void) {
    size_t bytes;
    EXPECT(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, scale, 5, 256) == 0 && bytes == 46592);
    const int percents[] = {0, 10, 50, 100, -1}, blocks[] = {1, 3, 14, 25, 25};
    for (int i = 0; i < 5; i++) {
        OK(cudaFuncSetAttribute(scale, CARVEOUT, percents[i]));
        EXPECT(blocks_with(8000) == blocks[i]);
    }
    OK(cudaFuncSetAttribute(scale, CARVEOUT, 50));
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, scale, 4, 256));
    EXPECT(bytes == 132 * 1024 / 4);
}

/* Each preference overrides those before it, until it is withdrawn. */
void preferences(void) {
    enum { PREFER_NONE, PREFER_SHARED, PREFER_L1, PREFER_EQUAL };
    int *a = counting();
    scale_on(NULL, a, a);
    OK(cudaDeviceSetCacheConfig(PREFER_SHARED));
    scale_on(NULL, a, a);
    OK(cudaFuncSetCacheConfig(scale, PREFER_EQUAL));
    scale_on(NULL, a, a);
    OK(cudaFuncSetAttribute(scale, CARVEOUT, 25));
    scale_on(NULL, a, a);
    OK(cudaFuncSetAttribute(scale, CARVEOUT, -1));
    OK(cudaFuncSetCacheConfig(scale, PREFER_L1));
    scale_on(NULL, a, a);
    OK(cudaFuncSetCacheConfig(scale, PREFER_NONE));
    OK(cudaDeviceSetCacheConfig(PREFER_NONE));
    scale_on(NULL, a, a);
    OK(cudaDeviceSynchronize());
}

static void answers_while_busy(void) {
    int *a = counting();
    float milliseconds;
    void *stream = new_stream(0), *start = mark(stream);
    scale_on(stream, a, a);
    void *end = mark(stream);
    EXPECT(cudaStreamQuery(stream) == NOT_READY && cudaEventQuery(end) == NOT_READY);
    EXPECT(cudaEventElapsedTime(&milliseconds, start, end) == NOT_READY);
    OK(cudaGetLastError());
    OK(cudaEventQuery(end));
    OK(cudaStreamQuery(stream));
}

/* For CUDA 13 on h100. Every error here is the program's own. */
void answers(void) {
    answers_while_busy();
    answers_of_occupancy();
    size_t size;
    int *a = counting(), *managed, values[4], priority;
    void *handle;
    EXPECT(launch(scale, 0, 1, NULL, a, a, 0) == INVALID_VALUE);
    EXPECT(launch(scale, 1, 1025, NULL, a, a, 0) == INVALID_VALUE);
    EXPECT(cudaFuncSetAttribute(scale, MOST_DYNAMIC_SHARED, 232449) == INVALID_VALUE);
    EXPECT(cudaMalloc(&managed, (size_t)1 << 50) == OUT_OF_MEMORY);
    EXPECT(cudaDeviceSetLimit(0, 1000) == 0 && cudaDeviceGetLimit(&size, 0) == 0 && size == 1008);
    EXPECT(cudaDeviceGetLimit(&size, 3) == UNSUPPORTED_LIMIT);
    EXPECT(cudaDeviceGetLimit(&size, 99) == INVALID_VALUE);
    OK(cudaMemcpy(a, values, 0, 9));
    EXPECT(cudaMemcpy2D(a, 2, values, 4, 3, 1, TO_DEVICE) == INVALID_VALUE);
    EXPECT(cudaMallocPitch(&managed, &size, 100, 0) == 0 && size == 0);
    EXPECT(cudaEventCreateWithFlags(&handle, 4) == INVALID_VALUE);
    OK(cudaStreamCreateWithPriority(&handle, 0, -100));
    EXPECT(cudaStreamGetPriority(handle, &priority) == 0 && priority == -5);
    EXPECT(strcmp(cudaGetErrorName(906), "cudaErrorStreamCaptureImplicit") == 0);

    OK(cudaMallocManaged(&managed, 3 << 12, 1));
    OK(cudaMemAdvise(managed, 3 << 12, 1, 0));
    OK(cudaMemAdvise(managed + 2048, 4, 2, 0));
    OK(cudaMemRangeGetAttribute(values, 4, 1, managed, 2 << 12));
    OK(cudaMemRangeGetAttribute(values + 1, 4, 1, managed, 3 << 12));
    EXPECT(values[0] == 1 && values[1] == 0 && cudaMemAdvise(a, 4, 1, 0) == INVALID_VALUE);
}

/* It ignores errors, and never waits. Any real GPU would run it. */
void careless(void) {
    int *a = counting();
    launch(scale, 1, N, NULL, a, a, 0);
}

void faults_unseen(void) {
    int *a = counting();
    launch(scale, 1, N, NULL, a, a, 1 << 20);
}

static void *work(void *unused) {
    int *a = counting();
    scale_on(NULL, a, a);
    return unused;
}

static void *delegate(void *unused) {
    in_a_thread(work, NULL);
    return unused;
}

static void *only_ask(void *unused) {
    OK(cudaSetDevice(0));
    return unused;
}

void threads_in_turn(void) {
    pthread_t asker;
    OK(pthread_create(&asker, NULL, only_ask, NULL));
    work(NULL);
    in_a_thread(work, NULL);
    in_a_thread(delegate, NULL);
    work(NULL);
    OK(pthread_join(asker, NULL));
}

void threads_at_once(void) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, work, NULL));
    work(NULL);
    OK(pthread_join(thread, NULL));
}
