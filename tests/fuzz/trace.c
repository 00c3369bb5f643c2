/* A libFuzzer target: loads its input as a trace, in any of the three packings, and replays it.
 * Every instruction must issue, and a refusal must name the file. docs/testing.md says how to run
 * it. */
#include "gpux.h"
#include "lua/trace_file.h"

#include <stdlib.h>
#include <string.h>

enum { SPOOL_BYTES = 1 << 20 };

struct fixture {
    struct trace_text *text;
    size_t spooled;
    uint8_t spool[SPOOL_BYTES];
};

static const char *read_text(void *context, char *bytes, size_t *size) {
    struct trace_text *text = ((struct fixture *)context)->text;
    return text->read(text, bytes, size);
}

static const char *append(void *context, const void *bytes, size_t size) {
    struct fixture *fixture = context;
    if (size > SPOOL_BYTES - fixture->spooled)
        return "the spool is full";
    memcpy(fixture->spool + fixture->spooled, bytes, size);
    fixture->spooled += size;
    return NULL;
}

static const char *recall(void *context, uint64_t offset, void *bytes, size_t size) {
    const struct fixture *fixture = context;
    if (offset + size > fixture->spooled)
        abort();
    memcpy(bytes, fixture->spool + offset, size);
    return NULL;
}

static gpux_arch *small_arch(void) {
    static const struct {
        const char *key, *value;
    } texts[] = {{"l2.size", "32KiB"}, {"sm.icache.l0.size", "1KiB"}};
    static const struct {
        const char *key;
        int64_t value;
    } numbers[] = {{"sms", 2},
                   {"l2.slices", 1},
                   {"dram.channels", 1},
                   {"sm.register_file.banks", 2},
                   {"sm.units.tensor.flops.bf16", 128},
                   {"sm.units.tensor.flops.tf32", 64},
                   {"sm.units.tensor.flops.int8", 256}};
    gpux_setting settings[sizeof texts / sizeof *texts + sizeof numbers / sizeof *numbers];
    size_t count = 0;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        settings[count++] = (gpux_setting){texts[i].key, {GPUX_TEXT, .text = texts[i].value}};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        settings[count++] =
            (gpux_setting){numbers[i].key, {GPUX_INTEGER, .integer = numbers[i].value}};
    gpux_arch *arch;
    gpux_error error;
    if (gpux_arch_new(NULL, settings, count, &arch, &error))
        abort();
    return arch;
}

/* A launch that is accepted must end, with every instruction issued. */
static void replay(gpux_device *device, const gpux_kernel *kernel) {
    const gpux_trace_info *info = gpux_trace_describe(kernel);
    gpux_launch_config config = {.grid = {(uint32_t)info->blocks}};
    memcpy(config.block, info->block, sizeof config.block);
    gpux_launch *launch;
    gpux_error error;
    if (gpux_launch_new(device, kernel, &config, &launch, &error))
        return;
    bool finished;
    uint64_t issued;
    if (gpux_launch_run(launch, UINT64_MAX, &finished, &error) || !finished ||
        !gpux_launch_counter(launch, "warp_instructions", &issued) ||
        issued != info->warp_instructions)
        abort();
    gpux_launch_free(launch);
}

static void run_on_new_device(const gpux_kernel *kernel) {
    gpux_arch *arch = small_arch();
    gpux_device *device;
    gpux_error error;
    if (gpux_device_new(arch, &device, &error))
        abort();
    replay(device, kernel);
    gpux_device_free(device);
    gpux_arch_free(arch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct fixture fixture;
    FILE *file = size ? fmemopen((void *)data, size, "rb") : NULL;
    if (!file)
        return 0;
    bool is_tracez = data[0] == '-' && memchr(data, 0, size);
    fixture.text = (is_tracez ? tracez_open : trace_text_open)(file);
    fixture.spooled = 0;
    gpux_trace_source source = {"input", size % 2, read_text, append, recall, &fixture};
    gpux_kernel *kernel;
    gpux_error error;
    if (gpux_trace_new(&source, &kernel, &error) == GPUX_OK)
        run_on_new_device(kernel);
    else if (strncmp(error.message, "input:", strlen("input:")) != 0)
        abort();
    gpux_kernel_free(kernel);
    fixture.text->release(fixture.text);
    (void)fclose(file);
    return 0;
}
