/* A CUDA program that needs no toolkit: it calls the runtime as nvcc's generated code does.
 * Usage: plain FILE.ptx SCENE. It prints CHECK PASS, or the line that failed. */
#define _DEFAULT_SOURCE // NOLINT: for usleep
#include "plain.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4 };

const char scale[] = "_Z5scalePiS_i";
static const char queue[] = "queue", stamp[] = "stamp", race[] = "race", textured[] = "textured";
static int launches, factor;

void expect(int holds, int line) {
    if (!holds) {
        printf("CHECK FAIL on line %d\n", line);
        exit(1);
    }
}

static void register_file(const char *path) {
    static struct {
        uint32_t magic;
        uint16_t version, header;
        uint64_t size;
        uint16_t kind, image_version;
        uint32_t image_header;
        uint64_t payload;
        uint32_t unused[3], target, more[8];
        char text[8192];
    } binary = {0xBA55ED50, 1, 16, 64 + 8192, 1, 0x101, 64, 8192, {0}, 75, {0}, ""};
    static struct {
        int magic, version;
        void *binary, *parts;
    } wrapper = {0x466243B1, 1, &binary, NULL};
    FILE *file = fopen(path, "r");
    EXPECT(file && fread(binary.text, 1, sizeof binary.text - 1, file) && !fclose(file));
    void **handle = __cudaRegisterFatBinary(&wrapper);
    const char *kernels[] = {scale, queue, stamp, race, textured};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        __cudaRegisterFunction(handle, kernels[i], kernels[i], kernels[i]);
    __cudaRegisterVar(handle, &launches, "launches", "launches");
    __cudaRegisterVar(handle, &factor, "factor", "factor");
    __cudaRegisterFatBinaryEnd(handle);
}

/* kernel<<<blocks, threads, 0, stream>>>(a, b, n) */
int launch(const char *kernel, unsigned blocks, unsigned threads, void *stream, int *a, int *b,
           int n) {
    struct dim3 grid, block;
    size_t shared;
    void *arguments[] = {(void *)&a, (void *)&b, &n};
    OK(__cudaPushCallConfiguration((struct dim3){blocks, 1, 1}, (struct dim3){threads, 1, 1}, 0,
                                   stream));
    OK(__cudaPopCallConfiguration(&grid, &block, &shared, &stream));
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

void scale_on(void *stream, int *to, int *from) {
    OK(launch(scale, N / 64, 64, stream, to, from, 0));
}

int *counting(void) {
    int values[N], *array;
    for (int i = 0; i < N; i++)
        values[i] = i;
    OK(cudaMalloc(&array, BYTES));
    OK(cudaMemcpy(array, values, BYTES, TO_DEVICE));
    return array;
}

void expect_line(const int *array, int slope, int start) {
    int values[N];
    OK(cudaMemcpy(values, array, BYTES, BY_ADDRESS));
    for (int i = 0; i < N; i++)
        EXPECT(values[i] == slope * i + start);
}

void *new_stream(unsigned flags) {
    void *stream;
    OK(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

void *mark(void *stream) {
    void *event;
    OK(cudaEventCreate(&event));
    OK(cudaEventRecord(event, stream));
    return event;
}

static void basics(void) {
    int *a = counting(), *b = counting(), value = 3;
    OK(cudaMemcpyToSymbol(&factor, &value, 4, 0, TO_DEVICE));
    scale_on(NULL, b, a);
    value = 2; /* for the next launch only, though the first has yet to run */
    OK(cudaMemcpyToSymbol(&factor, &value, 4, 0, TO_DEVICE));
    scale_on(NULL, a, b);
    expect_line(a, 6, 3);
    OK(cudaMemcpyFromSymbol(&value, &launches, 4, 0, TO_HOST));
    EXPECT(value == 102);
    OK(cudaMemset(b, 1, BYTES));
    OK(cudaMemcpy(a, b, BYTES, ON_DEVICE));
    expect_line(a, 0, 0x01010101);
    OK(cudaFree(a));

    size_t pitch;
    int rows[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, column[3];
    OK(cudaMallocPitch(&a, &pitch, 12, 3));
    OK(cudaMemcpy2D(a, pitch, rows, 12, 12, 3, TO_DEVICE));
    OK(cudaMemcpy2D(column, 4, a + 1, pitch, 4, 3, TO_HOST));
    EXPECT(column[0] == 2 && column[1] == 5 && column[2] == 8);
    OK(cudaDeviceReset());
    OK(cudaMemcpyFromSymbol(&value, &launches, 4, 0, TO_HOST));
    EXPECT(value == 100 && cudaFree(a) == INVALID_VALUE);
}

static void shared_memory(void) {
    int *managed, *pinned, *a = counting();
    OK(cudaMallocManaged(&managed, BYTES, 1));
    OK(cudaMallocHost(&pinned, BYTES));
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < N; i++)
            managed[i] = round * i;
        scale_on(NULL, managed, managed);
        scale_on(NULL, pinned, managed);
        OK(cudaDeviceSynchronize());
        EXPECT(managed[N - 1] == round * (N - 1) + 1 && pinned[7] == round * 7 + 2);
    }
    void *stream = new_stream(0);
    scale_on(stream, a, a);
    OK(cudaMemcpyAsync(pinned, a, BYTES, TO_HOST, stream));
    OK(cudaMemsetAsync(a, 0, BYTES, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(pinned[9] == 10);
    expect_line(a, 0, 0);
}

/* Launches 1 and 2 may overlap, and 4 with any but 6. The others take turns. */
static void streams(void) {
    int *a = counting(), *b = counting(), *c = counting(), *pinned;
    OK(cudaMallocHost(&pinned, BYTES));
    void *first = new_stream(0), *second = new_stream(0), *apart = new_stream(NON_BLOCKING);
    void *start = mark(NULL);
    scale_on(first, a, a);
    OK(cudaMemcpyAsync(pinned, a, BYTES, TO_HOST, first));
    scale_on(second, b, b);
    scale_on(NULL, a, b);
    scale_on(apart, c, c);
    scale_on(first, b, a);
    OK(cudaStreamWaitEvent(apart, mark(first), 0));
    scale_on(apart, c, b);
    void *end = mark(apart);
    float milliseconds;
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    expect_line(c, 1, 4);
    expect_line(pinned, 1, 1);
    printf("%.9g ms\n", milliseconds);
}

static void wrong_calls(void) {
    int *a = counting(), *huge, values[N + 1];
    EXPECT(cudaMalloc(&huge, (size_t)1 << 36) == OUT_OF_MEMORY);
    OK(cudaDeviceSynchronize());
    EXPECT(cudaPeekAtLastError() == OUT_OF_MEMORY && cudaGetLastError() == OUT_OF_MEMORY);
    OK(cudaGetLastError());
    EXPECT(cudaMalloc(&huge, (size_t)-4) == OUT_OF_MEMORY);
    EXPECT(cudaMalloc(NULL, 4) == INVALID_VALUE && cudaFree(a + 1) == INVALID_VALUE);
    EXPECT(cudaMemcpy(values, a, sizeof values, TO_HOST) == INVALID_VALUE);
    EXPECT(cudaMemcpy(values, a, 4, TO_DEVICE) == INVALID_VALUE);
    EXPECT(cudaMemcpy(values, a, 4, 9) == INVALID_DIRECTION);
    EXPECT(cudaMemcpy2D(values, 4, a, 8, 8, 2, TO_HOST) == INVALID_PITCH);
    EXPECT(cudaMemcpyToSymbol(values, values, 4, 0, TO_DEVICE) == INVALID_SYMBOL);
    EXPECT(cudaMemcpyToSymbol(&factor, values, 4, 1, TO_DEVICE) == INVALID_VALUE);
    EXPECT(cudaSetDevice(1) == INVALID_DEVICE && cudaStreamSynchronize(a) == INVALID_HANDLE);
    EXPECT(launch(scale, 1, 1025, NULL, a, a, 0) == INVALID_CONFIGURATION);
    EXPECT(launch(scale, 0, 32, NULL, a, a, 0) == INVALID_CONFIGURATION);
    EXPECT(launch("unregistered", 1, 32, NULL, a, a, 0) == INVALID_FUNCTION);
    EXPECT(cudaGraphCreate(NULL, 0) == NOT_SUPPORTED);
    EXPECT(strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorNotSupported") == 0);
    launch(textured, 1, 32, NULL, a, a, 0);
    scale_on(NULL, a, a);
    expect_line(a, 1, 1);
}

static void strays(void) {
    int *a = counting(), *b = counting();
    OK(launch(scale, 1, N, NULL, b, a, -N));
    OK(launch(scale, 1, N, NULL, b, a, N));
    OK(cudaDeviceSynchronize());
    OK(launch(scale, 1, N, NULL, b, a, 1 << 20));
    EXPECT(cudaDeviceSynchronize() == ILLEGAL_ADDRESS && cudaGetLastError() == ILLEGAL_ADDRESS);
    OK(cudaGetLastError());
    EXPECT(cudaMalloc(&a, 4) == ILLEGAL_ADDRESS && cudaGetLastError() == ILLEGAL_ADDRESS);
}

static void *work_alone(void *unused) {
    int *a = counting();
    void *stream = new_stream(0);
    OK(cudaGetLastError());
    for (int i = 0; i < 5; i++)
        scale_on(stream, a, a);
    expect_line(a, 1, 5);
    return unused;
}

static void threads_and_forks(void) {
    pthread_t threads[THREADS];
    int status;
    if (fork() == 0) {
        work_alone(NULL);
        _exit(0);
    }
    EXPECT(cudaSetDevice(1) == INVALID_DEVICE);
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, work_alone, NULL));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    EXPECT(wait(&status) > 0 && status == 0 && cudaGetLastError() == INVALID_DEVICE);
}

static void polls(void) {
    int *flag;
    OK(cudaMallocHost(&flag, 4));
    OK(launch(stamp, 1, 1, NULL, counting(), flag, 0));
    while (*(volatile int *)flag != 42)
        usleep(1000);
}

static void crashes(void) {
    int *a = counting();
    scale_on(NULL, a, a);
    cudaMemcpy((void *)scale, a, 4, TO_HOST); /* which is read-only */
}

static void leave(int signal_number) {
    cudaDeviceReset(); // NOLINT(bugprone-signal-handler,cert-sig30-c,cert-msc54-cpp)
    _exit(signal_number);
}

static void leaves_in_a_call(void) {
    (void)signal(SIGSEGV, leave);
    crashes();
}

static void echoes(void) {
    OK(cudaSetDevice(0));
    for (int c; (c = getchar()) != EOF;)
        putchar(c);
    exit(7);
}

static void describes(void) {
    int version;
    unsigned char bytes[1100];
    memset(bytes, 0xEE, sizeof bytes);
    OK(cudaRuntimeGetVersion(&version));
    OK((version / 1000 == 12 ? cudaGetDeviceProperties_v2 : cudaGetDeviceProperties)(bytes, 0));
    EXPECT(fwrite(bytes, sizeof bytes, 1, stdout) == 1);
}

/* Its outputs are a list, a count, a sum, a time and a value. */
static void atomics(void) {
    int *list = counting(), *totals = counting(), *times = counting(), values[N];
    OK(cudaMemset(totals, 0, 8));
    OK(launch(queue, 64, 1, NULL, list, totals, 65));
    OK(launch(stamp, 1, 1, NULL, times, totals + 2, 0));
    const int *outputs[] = {list, totals, totals + 1, times, totals + 2};
    for (int i = 0; i < 5; i++)
        OK(cudaMemcpy(values, outputs[i], i ? 4 : BYTES, TO_HOST));
}

static void races(void) {
    int *last = counting(), value;
    OK(launch(race, 8, 1, NULL, last, last, 9));
    OK(cudaMemcpy(&value, last, 4, TO_HOST));
}

static void graphs(void) {
    int *a = counting(), *b = counting(), status;
    void *stream = new_stream(NON_BLOCKING), *graph, *instance;
    EXPECT(cudaStreamBeginCapture(NULL, 0) == CAPTURE_UNSUPPORTED);
    EXPECT(cudaStreamEndCapture(stream, &graph) == ILLEGAL_STATE);
    OK(cudaStreamBeginCapture(stream, 0));
    EXPECT(cudaStreamIsCapturing(stream, &status) == 0 && status == 1);
    scale_on(stream, b, a);
    OK(cudaMemcpyAsync(a, b, BYTES, ON_DEVICE, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    expect_line(b, 1, 0);
    OK(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    OK(cudaGraphDestroy(graph));
    for (int round = 1; round <= 2; round++) {
        OK(cudaGraphLaunch(instance, NULL));
        expect_line(a, 1, round);
    }
    OK(cudaGraphExecDestroy(instance));
    EXPECT(cudaGraphLaunch(instance, stream) == INVALID_VALUE);

    OK(cudaStreamBeginCapture(stream, 0));
    EXPECT(cudaStreamSynchronize(stream) == CAPTURE_UNSUPPORTED);
    EXPECT(cudaStreamEndCapture(stream, &graph) == CAPTURE_INVALIDATED && !graph);
    OK(cudaStreamSynchronize(stream));
}

/* Prints the milliseconds that all of it takes. Each 2D copy has four rows. */
static void transfers(void) {
    int values[N] = {0}, *b;
    float milliseconds;
    void *begun = mark(NULL);
    int *a = counting();
    OK(cudaMalloc(&b, BYTES));
    OK(cudaMemset(b, 0, BYTES));
    OK(cudaMemcpy2D(b, 256, values, 128, 128, 4, TO_DEVICE));
    OK(cudaMemcpy2D(b, 256, a, 128, 128, 4, ON_DEVICE));
    scale_on(NULL, b, a);
    OK(cudaMemcpy2D(values, 128, b, 256, 128, 4, TO_HOST));
    void *ended = mark(NULL);
    OK(cudaEventSynchronize(ended));
    OK(cudaEventElapsedTime(&milliseconds, begun, ended));
    printf("%.9g\n", milliseconds);
}

static void every_command(void) {
    basics();
    streams();
    shared_memory();
    atomics();
}

#define SCENE(name) \
    { #name, name }

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(basics),          SCENE(leaves_in_a_call),
                  SCENE(shared_memory),   SCENE(streams),
                  SCENE(wrong_calls),     SCENE(strays),
                  SCENE(polls),           SCENE(crashes),
                  SCENE(echoes),          SCENE(atomics),
                  SCENE(races),           SCENE(describes),
                  SCENE(every_command),   SCENE(threads_and_forks),
                  SCENE(graphs),          SCENE(capture_rules),
                  SCENE(branching_graph), SCENE(answers),
                  SCENE(careless),        SCENE(faults_unseen),
                  SCENE(threads_in_turn), SCENE(threads_at_once),
                  SCENE(transfers),       SCENE(preferences)};
    EXPECT(count == 3);
    register_file(arguments[1]);
    size_t i = 0;
    for (; strcmp(scenes[i].name, arguments[2]) != 0; i++)
        EXPECT(i + 1 < sizeof scenes / sizeof *scenes);
    scenes[i].play();
    puts("CHECK PASS");
}
