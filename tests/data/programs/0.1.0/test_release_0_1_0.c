/* Every declaration of gpux.h, used as a program of release 0.1.0 would use it. */
#include <gpux.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Each field keeps its name and its type ---- */

#define FIELD(owner, name, ...)                                                               \
    _Static_assert(_Generic(&((owner *)0)->name, __typeof__(__VA_ARGS__) * : 1, default : 0), \
                   #owner "." #name)

FIELD(gpux_error, status, gpux_status);
FIELD(gpux_error, message, char[]);
FIELD(gpux_value, type, gpux_type);
FIELD(gpux_value, integer, int64_t);
FIELD(gpux_value, number, double);
FIELD(gpux_value, text, const char *);
FIELD(gpux_value, list, const int64_t *);
FIELD(gpux_setting, key, const char *);
FIELD(gpux_setting, value, gpux_value);
FIELD(gpux_key, name, const char *);
FIELD(gpux_key, unit, const char *);
FIELD(gpux_key, help, const char *);
FIELD(gpux_key, allowed, char[]);
FIELD(gpux_key, read_only, bool);
FIELD(gpux_block_needs, threads, uint32_t);
FIELD(gpux_block_needs, registers, uint32_t);
FIELD(gpux_block_needs, shared, uint64_t);
FIELD(gpux_block_needs, max_blocks_per_sm, uint32_t);
FIELD(gpux_occupancy, blocks_per_sm, uint32_t);
FIELD(gpux_occupancy, warps_per_sm, uint32_t);
FIELD(gpux_occupancy, warp_slots, uint32_t);
FIELD(gpux_occupancy, carveout, uint64_t);
FIELD(gpux_occupancy, limiter_count, uint32_t);
FIELD(gpux_occupancy, limiters, const char *[]);
FIELD(gpux_variable, name, const char *);
FIELD(gpux_variable, offset, uint64_t);
FIELD(gpux_variable, size, uint64_t);
FIELD(gpux_variable, is_constant, bool);
FIELD(gpux_variable, is_managed, bool);
FIELD(gpux_parameter, name, const char *);
FIELD(gpux_parameter, type, const char *);
FIELD(gpux_parameter, size, uint32_t);
FIELD(gpux_parameter, offset, uint32_t);
FIELD(gpux_kernel_info, name, const char *);
FIELD(gpux_kernel_info, parameters, const gpux_parameter *);
FIELD(gpux_kernel_info, parameter_count, uint32_t);
FIELD(gpux_kernel_info, argument_bytes, uint32_t);
FIELD(gpux_kernel_info, registers, uint32_t);
FIELD(gpux_kernel_info, shared, uint32_t);
FIELD(gpux_kernel_info, instructions, uint32_t);
FIELD(gpux_kernel_info, file, const char *);
FIELD(gpux_kernel_info, local, uint32_t);
FIELD(gpux_kernel_info, needs_variables, bool);
FIELD(gpux_instruction, opcode, const char *);
FIELD(gpux_instruction, file, const char *);
FIELD(gpux_instruction, line, uint32_t);
FIELD(gpux_instruction, call_file, const char *);
FIELD(gpux_instruction, call_line, uint32_t);
FIELD(gpux_trace_source, file, const char *);
FIELD(gpux_trace_source, is_lenient, bool);
FIELD(gpux_trace_source, read, const char *(*)(void *, char *, size_t *));
FIELD(gpux_trace_source, append, const char *(*)(void *, const void *, size_t));
FIELD(gpux_trace_source, recall, const char *(*)(void *, uint64_t, void *, size_t));
FIELD(gpux_trace_source, context, void *);
FIELD(gpux_trace_info, grid, uint32_t[]);
FIELD(gpux_trace_info, block, uint32_t[]);
FIELD(gpux_trace_info, blocks, uint64_t);
FIELD(gpux_trace_info, warp_instructions, uint64_t);
FIELD(gpux_trace_info, cut_warps, uint64_t);
FIELD(gpux_trace_info, approximated, const char *);
FIELD(gpux_placement, address, uint64_t);
FIELD(gpux_placement, bytes, uint64_t);
FIELD(gpux_placement, memory, void *);
FIELD(gpux_placement, on_host, bool);
FIELD(gpux_policy_setting, key, const char *);
FIELD(gpux_policy_setting, policy, const gpux_policy *);
FIELD(gpux_system_config, gpus, uint32_t);
FIELD(gpux_system_config, link, gpux_link_kind);
FIELD(gpux_system_config, policies, const gpux_policy_setting *);
FIELD(gpux_system_config, policy_count, size_t);
FIELD(gpux_link, is_pcie, bool);
FIELD(gpux_link, from, uint32_t);
FIELD(gpux_link, to, uint32_t);
FIELD(gpux_link, bandwidth, uint64_t);
FIELD(gpux_link, bytes, uint64_t);
FIELD(gpux_event, kind, gpux_event_kind);
FIELD(gpux_event, counter, uint32_t);
FIELD(gpux_event, from, uint64_t);
FIELD(gpux_event, to, uint64_t);
FIELD(gpux_event, amount, uint64_t);
FIELD(gpux_event, lanes, uint64_t);
FIELD(gpux_event, block, uint64_t);
FIELD(gpux_event, sm, uint32_t);
FIELD(gpux_event, partition, uint32_t);
FIELD(gpux_event, warp, uint32_t);
FIELD(gpux_event, instruction, uint32_t);
FIELD(gpux_observer, kinds, unsigned);
FIELD(gpux_observer, sms, const bool *);
FIELD(gpux_observer, notify, void (*)(void *, const gpux_event *));
FIELD(gpux_observer, context, void *);
FIELD(gpux_constant, name, const char *);
FIELD(gpux_constant, bytes, const void *);
FIELD(gpux_constant, size, size_t);
FIELD(gpux_launch_config, grid, uint32_t[]);
FIELD(gpux_launch_config, block, uint32_t[]);
FIELD(gpux_launch_config, arguments, const void *);
FIELD(gpux_launch_config, argument_bytes, size_t);
FIELD(gpux_launch_config, shared, uint64_t);
FIELD(gpux_launch_config, registers, uint32_t);
FIELD(gpux_launch_config, max_blocks_per_sm, uint32_t);
FIELD(gpux_launch_config, max_cycles, uint64_t);
FIELD(gpux_launch_config, untimed, bool);
FIELD(gpux_launch_config, window, uint32_t);
FIELD(gpux_launch_config, portable, bool);
FIELD(gpux_launch_config, observers, const gpux_observer *);
FIELD(gpux_launch_config, observer_count, size_t);
FIELD(gpux_launch_config, cluster, uint32_t[]);
FIELD(gpux_launch_config, cooperative, bool);
FIELD(gpux_launch_config, constants, const gpux_constant *);
FIELD(gpux_launch_config, constant_count, size_t);
FIELD(gpux_launch_config, compiled_registers, uint32_t);
FIELD(gpux_launch_config, variables, uint64_t);
FIELD(gpux_launch_config, stack, uint32_t);
FIELD(gpux_launch_config, sampling, gpux_sampling);
FIELD(gpux_launch_config, tolerance, double);
FIELD(gpux_launch_config, threads, uint32_t);
FIELD(gpux_launch_info, occupancy, gpux_occupancy);
FIELD(gpux_launch_info, registers, uint32_t);
FIELD(gpux_launch_info, shared, uint64_t);
FIELD(gpux_launch_info, blocks, uint64_t);
FIELD(gpux_launch_info, l1_capacity, uint64_t);
FIELD(gpux_launch_info, l2_capacity, uint64_t);
FIELD(gpux_launch_info, l3_capacity, uint64_t);
FIELD(gpux_after, launches, gpux_launch *const *);
FIELD(gpux_after, count, size_t);
FIELD(gpux_copy, to, uint64_t);
FIELD(gpux_copy, from, uint64_t);
FIELD(gpux_copy, bytes, uint64_t);
FIELD(gpux_copy, untimed, bool);
FIELD(gpux_copy, is_fill, bool);
FIELD(gpux_copy, value, uint8_t);
FIELD(gpux_times, ready, uint64_t);
FIELD(gpux_times, started, uint64_t);
FIELD(gpux_times, ended, uint64_t);
FIELD(gpux_counter, name, const char *);
FIELD(gpux_counter, help, const char *);
FIELD(gpux_counter, nsight, const char *);
FIELD(gpux_counter, is_of_sm, bool);
FIELD(gpux_site, policy, const gpux_policy *);
FIELD(gpux_site, arch, const gpux_arch *);
FIELD(gpux_site, state, void *);
FIELD(gpux_site, gpu, uint32_t);
FIELD(gpux_site, sm, uint32_t);
FIELD(gpux_site, unit, uint32_t);
FIELD(gpux_site, generation, uint32_t);
FIELD(gpux_warp, id, uint64_t);
FIELD(gpux_warp, block, uint64_t);
FIELD(gpux_warp, index, uint32_t);
FIELD(gpux_warp, partition, uint32_t);
FIELD(gpux_warp, position, uint32_t);
FIELD(gpux_warp, state, gpux_warp_state);
FIELD(gpux_warp, lanes, uint64_t);
FIELD(gpux_warp, pc, uint32_t);
FIELD(gpux_warp, kind, const char *);
FIELD(gpux_warp, unit, const char *);
FIELD(gpux_warp, opcode, const char *);
FIELD(gpux_candidates, ready, const uint64_t *);
FIELD(gpux_candidates, words, uint32_t);
FIELD(gpux_candidates, count, uint32_t);
FIELD(gpux_candidates, after_last, uint32_t);
FIELD(gpux_candidates, last_is_resident, bool);
FIELD(gpux_candidates, cycle, uint64_t);
FIELD(gpux_candidates, idle_until, uint64_t);
FIELD(gpux_candidates, loads, const uint32_t *);
FIELD(gpux_candidates, warp, const gpux_warp *);
FIELD(gpux_candidates, block, uint64_t);
FIELD(gpux_notice, kind, gpux_notice_kind);
FIELD(gpux_notice, cycle, uint64_t);
FIELD(gpux_notice, block, uint64_t);
FIELD(gpux_notice, kernel, const char *);
FIELD(gpux_notice, block_warps, uint32_t);
FIELD(gpux_notice, blocks_per_sm, uint32_t);
FIELD(gpux_notice, warp, gpux_warp);
FIELD(gpux_notice, pc, uint32_t);
FIELD(gpux_notice, lanes, uint64_t);
FIELD(gpux_notice, taken, uint64_t);
FIELD(gpux_notice, address, uint64_t);
FIELD(gpux_notice, sectors, uint32_t);
FIELD(gpux_notice, lines, uint32_t);
FIELD(gpux_notice, place, uint32_t);
FIELD(gpux_operands, type, gpux_operand_type);
FIELD(gpux_operands, count, uint32_t);
FIELD(gpux_operands, bits, uint64_t[]);
FIELD(gpux_estimate, method, gpux_method);
FIELD(gpux_estimate, reason, const char *);
FIELD(gpux_estimate, error, uint64_t);
FIELD(gpux_estimate, timed_instructions, uint64_t);
FIELD(gpux_estimate, has_invalid_outputs, bool);
FIELD(gpux_policy, name, const char *);
FIELD(gpux_policy, context, void *);
FIELD(gpux_policy, state_size, size_t);
FIELD(gpux_policy, start, void (*)(gpux_site *));
FIELD(gpux_policy, notices, unsigned);
FIELD(gpux_policy, hear, void (*)(gpux_site *, const gpux_notice *));
FIELD(gpux_policy, period, uint64_t);
FIELD(gpux_policy, tick, void (*)(gpux_site *, const uint64_t *, uint64_t));
FIELD(gpux_policy, pick, uint32_t (*)(gpux_site *, gpux_candidates *));
FIELD(gpux_policy, may_idle, bool);
FIELD(gpux_policy, bypass, bool (*)(gpux_site *, const gpux_notice *));
FIELD(gpux_policy, fill, void (*)(gpux_site *, uint64_t *, uint64_t));
FIELD(gpux_policy, hit, void (*)(gpux_site *, uint64_t *, uint64_t));
FIELD(gpux_policy, victim, uint32_t (*)(gpux_site *, uint64_t *, uint32_t, uint64_t));
FIELD(gpux_policy, compute, uint64_t (*)(gpux_site *, const gpux_operands *));

/* ---- Each function does its work ---- */

static gpux_error error;

static void expect(bool holds, const char *text, int line) {
    if (!holds) {
        (void)fprintf(stderr, "%s:%d: %s is false; the last error: %s\n", __FILE__, line, text,
                      error.message);
        exit(1);
    }
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) expect((call) == GPUX_OK, #call, __LINE__)
#define IS(text, wanted) EXPECT(strcmp(text, wanted) == 0)

/* `add` puts x[i] + step in x[i], for a word of each of 8 lines, and reads each again. */
static const char ptx[] =
    ".version 7.0 .target sm_75 .address_size 64\n"
    ".const .u32 step = 1;\n"
    ".entry add(.param .u64 x) {\n"
    "  .reg .u32 %r<4>; .reg .u64 %a; .reg .pred %p;\n"
    "  ld.param.u64 %a, [x]; ld.const.u32 %r1, [step]; mov.u32 %r2, 0;\n"
    "TOP: .pragma \"nounroll\";\n"
    "  ld.global.u32 %r0, [%a]; add.u32 %r0, %r0, %r1; st.global.u32 [%a], %r0;\n"
    "  ld.global.u32 %r0, [%a+4]; add.u32 %r2, %r2, %r0; add.u64 %a, %a, 128;\n"
    "  add.u32 %r2, %r2, 1; setp.lt.u32 %p, %r2, 8; @%p bra TOP;\n"
    "}\n"
    ".entry own(.param .u64 x) {\n"
    "  .reg .u32 %r; .reg .u64 %a;\n"
    "  ld.param.u64 %a, [x]; custom.u32 %r, 2, 3, 4; st.global.u32 [%a+8], %r;\n"
    "}\n"
    ".entry refused() { .reg .u32 %r; suq.width.b32 %r, [%r]; }\n";

enum { BYTES = 1024 };

static gpux_arch *arch;
static gpux_module *module;
static gpux_kernel *add;

static void use_archs(void) {
    static const int64_t carveouts[] = {0, 98304};
    const gpux_setting settings[] = {
        {"sms", {.type = GPUX_INTEGER, .integer = 2}},
        {"clock", {.type = GPUX_NUMBER, .number = 1e9}},
        {"l1.unified", {.type = GPUX_BOOLEAN, .integer = false}},
        {"l1.size", {.type = GPUX_TEXT, .text = "512B"}},
        {"l2.size", {.type = GPUX_TEXT, .text = "256KiB"}},
        {"nvlink.links", {.type = GPUX_INTEGER, .integer = 2}},
        {"sm.units.custom.cores", {.type = GPUX_INTEGER, .integer = 64}},
        {"sm.shared.carveouts", {.type = GPUX_LIST, .integer = 2, .list = carveouts}},
    };
    const gpux_setting wrong = {"sms", {.type = GPUX_INTEGER, .integer = 0}};
    gpux_arch *other;
    EXPECT(strlen(GPUX_VERSION) >= 5);
    OK(gpux_arch_new(NULL, settings, sizeof settings / sizeof *settings, &arch, &error));
    gpux_status status = gpux_arch_new(arch, &wrong, 1, &other, &error);
    EXPECT(status == GPUX_INVALID && error.status == status && strstr(error.message, "sms"));

    gpux_key key;
    gpux_value value;
    for (size_t i = 0; gpux_key_at(i, &key); i++) {
        OK(gpux_arch_get(arch, key.name, &value, &error));
        if (strcmp(key.name, "sm.scheduler") == 0)
            IS(gpux_key_policy(i), "scheduler");
    }
    OK(gpux_arch_get(arch, "l2.size", &value, &error));
    gpux_type type = value.type;
    EXPECT(type == GPUX_INTEGER && value.integer == 256 << 10);

    size_t size, other_size;
    char warning[256];
    OK(gpux_arch_new(arch, NULL, 0, &other, &error));
    const void *identity = gpux_arch_identity(arch, &size),
               *same = gpux_arch_identity(other, &other_size);
    EXPECT(size == other_size && memcmp(identity, same, size) == 0);
    EXPECT(gpux_arch_warning(other, 0, warning, sizeof warning) && strstr(warning, "custom"));
    gpux_arch_free(other);

    gpux_occupancy fit =
        gpux_arch_occupancy(arch, &(gpux_block_needs){.threads = 256, .registers = 33});
    EXPECT(fit.blocks_per_sm == 6 && fit.limiter_count <= GPUX_MAX_LIMITERS);
    IS(fit.limiters[0], "registers");
    EXPECT(gpux_f16_encode(1) == 0x3C00 && gpux_f16_decode(0x4000) == 2);
    EXPECT(gpux_bf16_encode(1) == 0x3F80 && gpux_bf16_decode(0x4000) == 2);
}

static void use_modules(void) {
    gpux_variable variable;
    gpux_instruction instruction;
    gpux_kernel *refused;
    OK(gpux_module_new(ptx, sizeof ptx - 1, "mine.ptx", &module, &error));
    IS(gpux_module_kernel_name(module, 1), "own");
    EXPECT(gpux_module_variable(module, 0, &variable) && variable.is_constant &&
           variable.size == 4);
    EXPECT(gpux_kernel_new(module, "refused", &refused, &error) == GPUX_UNSUPPORTED);
    OK(gpux_kernel_new(module, "add", &add, &error));
    const gpux_kernel_info *info = gpux_kernel_describe(add);
    const gpux_parameter *parameter = info->parameters;
    EXPECT(info->parameter_count == 1 && info->argument_bytes == 8 && parameter->size == 8);
    EXPECT(gpux_kernel_instruction(add, 0, &instruction) && instruction.line > 3);
    IS(instruction.file, "mine.ptx");
}

static gpux_launch_config one_thread_on(const uint64_t *array) {
    return (gpux_launch_config){
        .grid = {1}, .block = {1}, .arguments = array, .argument_bytes = sizeof *array};
}

static gpux_status finish(gpux_launch *launch) {
    bool finished = false;
    gpux_status status = GPUX_OK;
    while (!finished && status == GPUX_OK)
        status = gpux_launch_run(launch, 16, &finished, &error);
    return status;
}

static gpux_status run(gpux_device *gpu, const gpux_kernel *kernel, gpux_launch_config config) {
    gpux_launch *launch;
    gpux_status status = gpux_launch_new(gpu, kernel, &config, &launch, &error);
    if (status == GPUX_OK) {
        status = finish(launch);
        gpux_launch_free(launch);
    }
    return status;
}

static void note_event(void *kinds, const gpux_event *event) {
    gpux_event_kind kind = event->kind;
    *(unsigned *)kinds |= kind;
}

static void use_launches(void) {
    gpux_device *gpu;
    gpux_launch *launch;
    uint64_t x, variables, nowhere = 0, size = gpux_module_variable_bytes(module), requests;
    OK(gpux_device_new(arch, &gpu, &error));
    OK(gpux_device_allocate(gpu, BYTES, &x, &error));
    OK(gpux_device_allocate(gpu, size, &variables, &error));
    OK(gpux_module_initialise(module, variables, gpux_device_memory(gpu, variables, size), &error));
    const uint32_t *words = gpux_device_memory(gpu, x, BYTES), ten = 10;

    unsigned heard = 0, kinds = GPUX_EVENT_BLOCK | GPUX_EVENT_WARP | GPUX_EVENT_STATE |
                                GPUX_EVENT_ISSUE | GPUX_EVENT_UNIT | GPUX_EVENT_COUNT |
                                GPUX_EVENT_BYTES;
    const gpux_observer observer = {.kinds = kinds, .notify = note_event, .context = &heard};
    gpux_launch_config config = one_thread_on(&x);
    config.observers = &observer;
    config.observer_count = 1;
    config.variables = variables;
    config.threads = GPUX_MAX_THREADS;
    OK(gpux_launch_new(gpu, add, &config, &launch, &error));
    OK(finish(launch));
    const gpux_launch_info *info = gpux_launch_describe(launch);
    const gpux_counter *counter = gpux_counter_at(0);
    size_t printed;
    (void)gpux_launch_output(launch, &printed);
    EXPECT(words[0] == 1 && words[224] == 1 && heard == kinds && info->blocks == 1 && printed == 0);
    EXPECT(counter->name && gpux_launch_counter(launch, "l1.requests", &requests) &&
           requests == 24);
    gpux_launch_free(launch);

    const gpux_constant step = {"step", &ten, sizeof ten};
    config = one_thread_on(&x);
    config.constants = &step;
    config.constant_count = 1;
    OK(run(gpu, add, config));
    EXPECT(words[0] == 11);

    const gpux_sampling samplings[] = {GPUX_FULL_DETAIL, GPUX_EXECUTE_REST, GPUX_SKIP_REST};
    for (int i = 0; i < 3; i++) {
        gpux_estimate estimate = {0};
        config.sampling = samplings[i];
        OK(gpux_launch_new(gpu, add, &config, &launch, &error));
        OK(finish(launch));
        EXPECT(gpux_launch_estimate(launch, &estimate) == (i > 0));
        gpux_method method = estimate.method;
        EXPECT(i == 0 || method == GPUX_TIMED_WHOLE || method == GPUX_BY_LAUNCHES);
        EXPECT(i == 0 || (method != GPUX_BY_WAVES && method != GPUX_BY_TRIPS));
        gpux_launch_free(launch);
    }
    OK(gpux_system_note_copy(gpux_device_system(gpu),
                             &(gpux_copy){.to = x, .bytes = BYTES, .is_fill = true}, &error));
    EXPECT(gpux_system_is_valid(gpux_device_system(gpu), x));

    EXPECT(run(gpu, add, one_thread_on(&nowhere)) == GPUX_FAULT);
    config = one_thread_on(&x);
    config.max_cycles = 1;
    EXPECT(run(gpu, add, config) == GPUX_HANG);
    config.block[0] = 2048;
    EXPECT(run(gpu, add, config) == GPUX_INFEASIBLE && error.status != GPUX_NO_MEMORY);
    OK(gpux_device_flush(gpu, &error));
    OK(gpux_device_release(gpu, x, &error));
    gpux_device_free(gpu);
}

static void use_placement(void) {
    gpux_device *gpu;
    const gpux_placement placement = {.address = UINT64_C(1) << 48, .bytes = BYTES};
    OK(gpux_device_new(arch, &gpu, &error));
    OK(gpux_device_place(gpu, &placement, &error));
    OK(run(gpu, add, one_thread_on(&placement.address)));
    EXPECT(*(uint32_t *)gpux_device_memory(gpu, placement.address, BYTES) == 1);
    gpux_device_free(gpu);
}

static void use_system(gpux_link_kind kind) {
    gpux_system *system;
    gpux_launch *copy, *launch;
    uint64_t host, x, sent = 0, bytes;
    OK(gpux_system_new(arch, &(gpux_system_config){.gpus = 2, .link = kind}, &system, &error));
    gpux_device *gpu = gpux_system_device(system, 1);
    EXPECT(gpux_device_system(gpu) == system && !gpux_system_device(system, GPUX_MAX_GPUS));
    OK(gpux_system_allocate_host(system, BYTES, &host, &error));
    OK(gpux_device_allocate(gpu, BYTES, &x, &error));
    *(uint32_t *)gpux_device_memory(gpu, host, BYTES) = 6;

    const gpux_launch_config config = one_thread_on(&x);
    OK(gpux_copy_queue(gpu, &(gpux_copy){.to = x, .from = host, .bytes = BYTES}, (gpux_after){0},
                       &copy, &error));
    OK(gpux_launch_queue(gpu, add, &config, (gpux_after){&copy, 1}, &launch, &error));
    EXPECT(gpux_system_is_busy(system));
    OK(finish(launch));
    gpux_times first, second;
    EXPECT(gpux_launch_times(copy, &first) && gpux_launch_times(launch, &second));
    EXPECT(first.ended <= second.started && second.ended <= gpux_system_now(system));
    EXPECT(*(uint32_t *)gpux_device_memory(gpu, x, BYTES) == 7);

    gpux_link link;
    bool has_switch = false;
    for (size_t i = 0; gpux_system_link(system, i, &link); i++) {
        has_switch |= link.to == GPUX_SWITCH;
        if (gpux_launch_link_bytes(copy, i, &bytes) && link.from == GPUX_HOST)
            sent += bytes;
    }
    EXPECT(sent == BYTES && has_switch == (kind == GPUX_LINK_NVSWITCH));
    gpux_launch_free(launch);
    gpux_launch_free(copy);

    OK(gpux_launch_queue(gpu, add, &config, (gpux_after){0}, &launch, &error));
    gpux_system_abandon(system);
    EXPECT(!gpux_system_is_busy(system));
    gpux_launch_free(launch);
    gpux_system_free(system);
}

struct notes {
    unsigned heard;
    bool started, ticked, bypassed, hit, must_fail;
};

static struct notes *notes_of(const gpux_site *site) {
    return site->policy->context;
}

static void start(gpux_site *site) {
    notes_of(site)->started = true;
}

static void hear(gpux_site *site, const gpux_notice *notice) {
    gpux_notice_kind kind = notice->kind;
    notes_of(site)->heard |= kind;
    if (kind == GPUX_ON_LAUNCH_START)
        EXPECT(!gpux_site_limit_blocks(site, 1));
    if (kind == GPUX_ON_L1_MISS)
        EXPECT(!gpux_site_prefetch(site, notice->address + 256));
}

static void tick(gpux_site *site, const uint64_t *counts, uint64_t cycle) {
    notes_of(site)->ticked = counts && cycle;
}

/* It idles once, and then picks the only warp. */
static uint32_t pick(gpux_site *site, gpux_candidates *candidates) {
    gpux_warp warp;
    gpux_warp_state state = gpux_site_warp_state(site, 0);
    if (notes_of(site)->must_fail)
        gpux_site_fail(site, "as asked");
    EXPECT(state == GPUX_WARP_ACTIVE && state != GPUX_WARP_AT_MEMORY &&
           state != GPUX_WARP_AT_BARRIER);
    EXPECT(gpux_site_warp_state(site, 1) == GPUX_WARP_EXITED && candidates->ready[0] == 1);
    EXPECT(gpux_site_warp(site, gpux_site_warp_id(site, 0), &warp) && warp.lanes == 1);
    EXPECT(!gpux_site_count(site, "picks", 1));
    return ++*(int *)site->state == 1 ? GPUX_IDLE : 0;
}

static bool bypass(gpux_site *site, const gpux_notice *load) {
    notes_of(site)->bypassed = load->lines == 1;
    return false;
}

static void fill(gpux_site *site, uint64_t *rank, uint64_t now) {
    EXPECT(gpux_site_line(site, rank) % 128 == 0);
    *rank = now;
}

static void hit(gpux_site *site, uint64_t *rank, uint64_t now) {
    notes_of(site)->hit = true;
    *rank = now;
}

static uint32_t victim(gpux_site *site, uint64_t *ranks, uint32_t ways, uint64_t now) {
    uint32_t oldest = 0;
    for (uint32_t way = 1; way < ways; way++)
        oldest = ranks[way] < ranks[oldest] ? way : oldest;
    EXPECT(site->gpu == 0 && ranks[oldest] <= now);
    ranks[oldest] = 0;
    return oldest;
}

static uint64_t compute(gpux_site *site, const gpux_operands *operands) {
    static const gpux_operand_type others[] = {GPUX_S32, GPUX_F32, GPUX_S64, GPUX_U64, GPUX_F64};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        EXPECT(operands->type != others[i]);
    EXPECT(site->arch && operands->type == GPUX_U32 && operands->count <= GPUX_MAX_OPERANDS);
    return operands->bits[0] * operands->bits[1] + operands->bits[2];
}

static void use_policies(void) {
    struct notes notes = {0};
    const unsigned notices = GPUX_ON_LAUNCH_START | GPUX_ON_BLOCK_START | GPUX_ON_BLOCK_END |
                             GPUX_ON_WARP_START | GPUX_ON_WARP_END | GPUX_ON_ISSUE |
                             GPUX_ON_BRANCH | GPUX_ON_L1_HIT | GPUX_ON_L1_MISS | GPUX_ON_L1_FILL |
                             GPUX_ON_L1_EVICT;
    const gpux_policy scheduler = {.name = "mine",
                                   .context = &notes,
                                   .state_size = sizeof(int),
                                   .start = start,
                                   .notices = notices,
                                   .hear = hear,
                                   .period = 100,
                                   .tick = tick,
                                   .pick = pick,
                                   .may_idle = true};
    const gpux_policy never = {.name = "never", .context = &notes, .bypass = bypass};
    const gpux_policy oldest = {
        .name = "oldest", .context = &notes, .fill = fill, .hit = hit, .victim = victim};
    const gpux_policy multiply_add = {.name = "multiply_add", .compute = compute};
    const gpux_policy_setting policies[] = {{"sm.scheduler", &scheduler},
                                            {"l1.bypass", &never},
                                            {"l1.replacement", &oldest},
                                            {"sm.units.custom.instruction", &multiply_add}};
    gpux_system *system;
    gpux_kernel *own;
    gpux_launch *launch;
    uint64_t x;
    int64_t picks;
    OK(gpux_system_new(arch, &(gpux_system_config){.policies = policies, .policy_count = 4},
                       &system, &error));
    gpux_device *gpu = gpux_system_device(system, 0);
    OK(gpux_device_allocate(gpu, BYTES, &x, &error));
    const gpux_launch_config config = one_thread_on(&x);
    OK(gpux_launch_new(gpu, add, &config, &launch, &error));
    OK(finish(launch));
    IS(gpux_launch_own_counter(launch, 0, &picks), "picks");
    EXPECT(picks > 8 && notes.heard == notices && notes.started && notes.ticked && notes.bypassed &&
           notes.hit);
    gpux_launch_free(launch);

    OK(gpux_kernel_new(module, "own", &own, &error));
    OK(run(gpu, own, config));
    EXPECT(*(uint32_t *)gpux_device_memory(gpu, x + 8, 4) == 2 * 3 + 4);
    notes.must_fail = true;
    EXPECT(run(gpu, own, config) == GPUX_INVALID && strstr(error.message, "as asked"));
    gpux_system_free(system);
    gpux_kernel_free(own);
}

struct tape {
    const char *unread;
    char scratch[4096];
    size_t used;
};

static const char *read_text(void *context, char *bytes, size_t *size) {
    struct tape *tape = context;
    *size = strlen(tape->unread) < *size ? strlen(tape->unread) : *size;
    memcpy(bytes, tape->unread, *size);
    tape->unread += *size;
    return NULL;
}

static const char *append(void *context, const void *bytes, size_t size) {
    struct tape *tape = context;
    if (size > sizeof tape->scratch - tape->used)
        return "the scratch storage is full";
    memcpy(tape->scratch + tape->used, bytes, size);
    tape->used += size;
    return NULL;
}

static const char *recall(void *context, uint64_t offset, void *bytes, size_t size) {
    memcpy(bytes, ((struct tape *)context)->scratch + offset, size);
    return NULL;
}

static void use_traces(void) {
    struct tape tape = {
        .unread = "-kernel name = add\n-kernel id = 1\n-grid dim = (1,1,1)\n"
                  "-block dim = (32,1,1)\n-shmem = 0\n-nregs = 8\n"
                  "-accelsim tracer version = 3\n\n"
                  "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 2\n"
                  "0000 ffffffff 1 R1 FADD 2 R2 R3 0\n0010 ffffffff 0 EXIT 0 0\n#END_TB\n"};
    const gpux_trace_source source = {.file = "mine.traceg",
                                      .read = read_text,
                                      .append = append,
                                      .recall = recall,
                                      .context = &tape};
    gpux_kernel *trace;
    gpux_device *gpu;
    OK(gpux_trace_new(&source, &trace, &error));
    const gpux_trace_info *info = gpux_trace_describe(trace);
    EXPECT(info->warp_instructions == 2 && info->block[0] == 32 && !gpux_trace_describe(add));
    OK(gpux_device_new(arch, &gpu, &error));
    OK(run(gpu, trace, (gpux_launch_config){.grid = {1}, .block = {32}}));
    gpux_device_free(gpu);
    gpux_kernel_free(trace);
}

int test_release_0_1_0(void) {
    use_archs();
    use_modules();
    use_launches();
    use_placement();
    use_system(GPUX_LINK_PCIE);
    use_system(GPUX_LINK_NVLINK);
    use_system(GPUX_LINK_NVSWITCH);
    use_policies();
    use_traces();
    gpux_kernel_free(add);
    gpux_module_free(module);
    gpux_arch_free(arch);
    return 0;
}
