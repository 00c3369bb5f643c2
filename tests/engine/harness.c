#include "harness.h"

#include "machine_code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BASE_ARCH "sms=1 dispatch.warp_interval=0"

enum { MAX_SETTINGS = 384 };

static char *scratch(size_t bytes) {
    static char *kept[256];
    static uint8_t next;
    free(kept[++next]);
    kept[next] = calloc(bytes, 1);
    assert_non_null(kept[next]);
    return kept[next];
}

const char *text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *result = scratch(bytes);
    va_start(arguments, format);
    (void)vsnprintf(result, bytes, format, arguments);
    va_end(arguments);
    return result;
}

const char *repeat(unsigned times, const char *lines) {
    size_t length = strlen(lines);
    char *result = scratch(times * length + 1);
    for (size_t i = 0; i < times; i++)
        memcpy(result + i * length, lines, length + 1);
    return result;
}

void assert_contains_at(const char *haystack, const char *needle, const char *file, int line) {
    if (strstr(haystack, needle))
        return;
    print_error("\"%s\" lacks \"%s\"\n", haystack, needle);
    _fail(file, line);
}

uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state ^ *state >> 29) * 0xD6E8FEB86659FD93U ^ *state >> 32;
}

gpux_status arch_from_text(const gpux_arch *base, const char *settings, gpux_arch **arch,
                           gpux_error *error) {
    gpux_setting list[MAX_SETTINGS];
    size_t count = 0;
    for (char *word = strtok((char *)text("%s", settings), " "); word; word = strtok(NULL, " ")) {
        size_t key_length = strcspn(word, "=");
        assert_true(word[key_length] && count < MAX_SETTINGS);
        word[key_length] = '\0';
        list[count++] = (gpux_setting){word, {.type = GPUX_TEXT, .text = word + key_length + 1}};
    }
    return gpux_arch_new(base, list, count, arch, error);
}

static gpux_status lower(const struct trial *trial, gpux_module **module, gpux_kernel **kernel,
                         gpux_error *error) {
    const char *code =
        trial->sass
            ? listing_of(trial)
            : text(".version 7.0 .target sm_%u .address_size 64 %s .entry test(.param .u64 a) {"
                   ".reg .pred %%p<16>; .reg .b16 %%h<16>; .reg .b32 %%r<64>;"
                   ".reg .b64 %%rd<32>, %%data; .reg .f32 %%f<64>; .reg .f64 %%fd<32>;"
                   ".shared .align 16 .b8 tile[16384]; ld.param.u64 %%data, [a]; %s\n}",
                   trial->target ? trial->target : 75, trial->module ? trial->module : "",
                   trial->body);
    if (trial->sass ? gpux_module_new_sass(code, strlen(code), "test.sass", NULL, module, error)
                    : gpux_module_new(code, strlen(code), "test.ptx", module, error))
        return error->status;
    return gpux_kernel_new(*module, "test", kernel, error);
}

/* After the test's own array, whose number shows in messages. */
static gpux_status load_variables(gpux_device *device, const gpux_module *module, uint64_t *address,
                                  gpux_error *error) {
    uint64_t bytes = gpux_module_variable_bytes(module);
    if (!bytes)
        return GPUX_OK;
    if (gpux_device_allocate(device, bytes, address, error))
        return error->status;
    return gpux_module_initialise(module, *address, gpux_device_memory(device, *address, bytes),
                                  error);
}

static gpux_status new_array(gpux_device *device, const struct trial *trial, uint64_t *address,
                             gpux_error *error) {
    if (gpux_device_allocate(device, DATA_BYTES, address, error))
        return error->status;
    if (trial->input)
        memcpy(gpux_device_memory(device, *address, DATA_BYTES), trial->input, trial->input_bytes);
    return GPUX_OK;
}

static gpux_status queue_with_rival(gpux_device *device, const gpux_kernel *kernel,
                                    const struct trial *trial, gpux_launch_config config,
                                    gpux_launch **launch, gpux_launch **rival, gpux_error *error) {
    uint64_t address;
    gpux_launch_config other = config;
    other.arguments = &address;
    if (new_array(device, trial, &address, error) ||
        gpux_launch_queue(device, kernel, &other, (gpux_after){0}, rival, error))
        return error->status;
    return gpux_launch_queue(device, kernel, &config, (gpux_after){0}, launch, error);
}

static void launch_on(gpux_device *device, const gpux_module *module, const gpux_kernel *kernel,
                      const struct trial *trial, struct outcome *outcome) {
    uint64_t address;
    gpux_launch_config config = trial->config;
    config.arguments = &address;
    config.argument_bytes = sizeof address;
    if (!config.block[0])
        config.block[0] = trial->threads ? trial->threads : 32;
    if (!config.grid[0])
        config.grid[0] = trial->blocks;
    gpux_launch *launch = NULL, *rival = NULL;
    gpux_error *error = &outcome->error;
    if (new_array(device, trial, &address, error) ||
        load_variables(device, module, &config.variables, error) ||
        (trial->has_rival ? queue_with_rival(device, kernel, trial, config, &launch, &rival, error)
                          : gpux_launch_new(device, kernel, &config, &launch, error))) {
        gpux_launch_free(rival);
        return;
    }
    for (bool finished = false; !finished;)
        if (gpux_launch_run(launch, 10000, &finished, &outcome->error))
            break;
    outcome->info = *gpux_launch_describe(launch);
    gpux_launch_estimate(launch, &outcome->estimate);
    for (size_t i = 0; gpux_counter_at(i); i++)
        if (!gpux_launch_counter(launch, gpux_counter_at(i)->name, &outcome->counters[i]))
            outcome->counters[i] = 0;
    size_t size;
    const char *output = gpux_launch_output(launch, &size);
    (void)snprintf(outcome->output, sizeof outcome->output, "%.*s", (int)size, output);
    gpux_launch_free(launch);
    gpux_launch_free(rival);
    memcpy(&outcome->data, gpux_device_memory(device, address, DATA_BYTES), DATA_BYTES);
}

const struct outcome *attempt_trial(struct trial trial) {
    static struct outcome outcome;
    gpux_arch *base, *arch = NULL;
    gpux_module *module = NULL;
    gpux_kernel *kernel = NULL;
    gpux_system *system = NULL;
    gpux_system_config config = {.policies = &trial.policy,
                                 .policy_count = trial.policy.key != NULL};
    gpux_error *error = &outcome.error;
    *error = (gpux_error){0};
    assert_int_equal(arch_from_text(NULL, BASE_ARCH, &base, error), GPUX_OK);
    if (!arch_from_text(base, trial.arch ? trial.arch : "", &arch, error) &&
        !lower(&trial, &module, &kernel, error) &&
        !gpux_system_new(arch, &config, &system, error)) {
        outcome.kernel = *gpux_kernel_describe(kernel);
        gpux_instruction instruction;
        for (size_t i = 0; i < MAX_LINES && gpux_kernel_instruction(kernel, i, &instruction); i++)
            outcome.lines[i] = instruction.line;
        launch_on(gpux_system_device(system, 0), module, kernel, &trial, &outcome);
    }
    gpux_system_free(system);
    gpux_kernel_free(kernel);
    gpux_module_free(module);
    gpux_arch_free(arch);
    gpux_arch_free(base);
    return &outcome;
}

size_t counter_index(const char *name) {
    for (size_t i = 0; gpux_counter_at(i); i++)
        if (strcmp(gpux_counter_at(i)->name, name) == 0)
            return i;
    fail_msg("there is no counter %s", name);
    return 0;
}

uint64_t counter(const struct outcome *outcome, const char *name) {
    return outcome->counters[counter_index(name)];
}

void assert_counters_add_up(const struct outcome *outcome) {
    uint64_t states = 0;
    for (size_t i = 0; gpux_counter_at(i); i++) {
        if (strncmp(gpux_counter_at(i)->name, "states.", strlen("states.")) != 0)
            continue;
        assert_true(outcome->counters[i] <= counter(outcome, "warp_cycles"));
        states += outcome->counters[i];
    }
    assert_int_equal(states, counter(outcome, "warp_cycles"));
    assert_int_equal(counter(outcome, "states.selected"), counter(outcome, "warp_instructions"));
    for (int level = 1; level <= 3; level++)
        assert_int_equal(counter(outcome, text("l%d.hits", level)) +
                             counter(outcome, text("l%d.misses", level)),
                         counter(outcome, text("l%d.sectors", level)));
}

const struct outcome *run_trial(struct trial trial) {
    const struct outcome *outcome = attempt_trial(trial);
    if (outcome->error.status)
        fail_msg("%s", outcome->error.message);
    if (!trial.config.untimed)
        assert_counters_add_up(outcome);
    return outcome;
}
