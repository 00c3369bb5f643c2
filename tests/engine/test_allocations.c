/* Each allocation of each public function fails in turn. The function then gives GPUX_NO_MEMORY,
 * works when it is called again, and leaks nothing. Under AddressSanitizer every object of an arena
 * counts as an allocation. */
#include "allocations.h"
#include "machine_code.h"

#include <string.h>

enum { THREADS = 32, MOST_BLOCKS = 1024, ARRAY_BYTES = 4 * THREADS * MOST_BLOCKS, LAUNCHES = 4 };

/* Each kernel leaves in every word its index. `rich` also has variables, printf, recursion, local
 * and constant memory, an atomic and a copy, and is too large for the arch's registers and L0. */
#define KERNEL(name, body)                                                                      \
    ".entry " name "(.param .u64 a) { .reg .pred %p; .reg .b32 %r<32>; .reg .b64 %rd<4>;"       \
    "ld.param.u64 %rd0, [a]; mad.lo.u32 %r0, %ctaid.x, 32, %tid.x; mad.wide.u32 %rd1, %r0, 4, " \
    "%rd0;" body "st.global.u32 [%rd1], %r0; }\n"
#define RICH                                                                                 \
    ".local .align 4 .b8 frame[64]; .shared .align 4 .b8 tile[128]; mov.u64 %rd2, format;"   \
    "call (%r1), vprintf, (%rd2, 0); call (%r2), down, (3); and.b32 %r3, %r0, 1;"            \
    "mad.wide.u32 %rd3, %r3, 4, frame; st.local.u32 [%rd3], %r2; ld.local.u32 %r4, [frame];" \
    "mad.wide.u32 %rd3, %r3, 4, weights; ld.const.u32 %r5, [%rd3];"                          \
    "cp.async.ca.shared.global [tile], [%rd1], 4; cp.async.wait_all; rem.u32 %r4, %r4, %r5;" \
    "atom.global.add.u32 %r6, [total], %r4; setp.eq.u32 %p, %r6, -1; @%p trap;"
static const char ptx[] =
    ".version 7.8 .target sm_90 .address_size 64 .global .b8 format[2] = {46, 0};"
    ".global .u32 total; .const .u32 weights[2] = {5, 7};"
    ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 a);"
    ".func (.reg .b32 sum) down(.reg .b32 n) { .reg .pred p; .reg .b32 m; mov.b32 sum, 0;"
    "setp.eq.u32 p, n, 0; @p ret; sub.u32 m, n, 1; call (sum), down, (m); add.u32 sum, sum, n; "
    "}" KERNEL("plain", "") KERNEL("rich", RICH)
        KERNEL("clustered", "barrier.cluster.arrive; barrier.cluster.wait;")
            KERNEL("cooperative", "mov.u32 %r1, %envreg1; setp.eq.u32 %p, %r1, -1; @%p trap;");

/* Likewise as machine code, with variables, constant banks, a call and a convergence barrier. */
static const struct trial machine_code = {
    .registers = 8,
    .module = ".section .nv.constant3\n.type w,@object\n.size w,4\nw:\n.word 5\n"
              ".section .nv.constant4\n.dword total\n"
              ".section .nv.global\n.type total,@object\n.size total,4\ntotal:\n.zero 4\n",
    .sass = "S2R R0, SR_TID.X; S2R R1, SR_CTAID.X; LEA R0, R1, R0, 0x5; BSSY B0, `(.L_a);"
            "MOV R4, 32@lo(.L_a); CALL.REL.NOINC `(.f); .L_a: BSYNC B0; MOV R2, 0x4;"
            "IMAD.WIDE.U32 R2, R0, R2, c[0x0][0x160]; STG.E [R2.64], R0; EXIT;"
            ".f: LDC R1, c[0x3][R0]; LDC.64 R2, c[0x4][R1]; RET.ABS.NODEC R4 0x0;"};
static const char *listing;

#define ARCH                                                                                 \
    "sms=2 sm.partitions=1 sm.max_blocks=2 sm.max_thread_registers=8 sm.icache.l0.size=128 " \
    "l1.size=1KiB l1.unified=false l2.size=2KiB l2.slices=1 l3.size=2KiB l3.slices=1 "       \
    "dram.channels=1 dram.banks=1 tlb.entries=2 cluster.max_blocks=2 nvlink.links=1"

static const char trace_text[] =
    "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-shmem = 0\n-nregs = 8\n"
    "-accelsim tracer version = 3\n#traces format\n#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\n"
    "insts = 3\n0000 ffffffff 1 R2 LDG.E 1 R4 4 1 0x7f0000000000 4\n"
    "0010 ffffffff 1 R3 FADD 2 R2 R2 0\n0020 ffffffff 0 EXIT 0 0\n#END_TB\n";

/* All that a scene may hold. */
static struct holdings {
    gpux_arch *arch;
    gpux_module *module;
    gpux_kernel *kernel;
    gpux_system *system;
    gpux_device *device;
    gpux_launch *launches[LAUNCHES];
    uint64_t array, variables;
} held, prepared;

static gpux_error error;
static bool may_retry;
static unsigned failures;

static void free_launches(void) {
    for (size_t i = 0; i < LAUNCHES; i++)
        gpux_launch_free(held.launches[i]);
    memset((void *)held.launches, 0, sizeof held.launches);
}

static void free_all(struct holdings *all) {
    gpux_system_free(all->system);
    gpux_kernel_free(all->kernel);
    gpux_module_free(all->module);
    gpux_arch_free(all->arch);
    *all = (struct holdings){0};
}

static bool has_failed(gpux_status status) {
    bool is_policys = status == GPUX_INVALID && strstr(error.message, "'busy': out of memory");
    if (status && !is_policys && (status != GPUX_NO_MEMORY || !strstr(error.message, "the host")))
        fail_msg("%s", error.message);
    failures += status != GPUX_OK;
    return status != GPUX_OK;
}

/* Leaves the scene, unless the call works at the first or second time. */
#define TRY(call)                                                 \
    do {                                                          \
        if (has_failed(call) && (!may_retry || has_failed(call))) \
            return;                                               \
    } while (0)

/* False if the scene has no n-th allocation. */
static bool fail_allocation(void (*scene)(void), uint64_t n, bool for_good) {
    may_retry = !for_good;
    failures = 0;
    allocations_fail_at(n, for_good);
    scene();
    if (n % 2) /* either may go first */
        free_launches();
    gpux_system_free(held.system);
    held.system = NULL;
    free_launches();
    free_all(&held);
    struct allocations made = allocations_recover();
    assert_int_equal(made.unfreed, 0);
    assert_int_equal(failures, made.refused != 0);
    return made.refused;
}

/* Memory runs out for good at each, and for a moment at some: at all, in a scene that has few.
 * Gives their number. */
static uint64_t fail_each_allocation(void (*scene)(void)) {
    enum { FEW = 48, SOME = 7 };
    uint64_t n = 1;
    for (; fail_allocation(scene, n, true); n++)
        if (n <= FEW || n % SOME == 0)
            fail_allocation(scene, n, false);
    return n - 1;
}

static int prepare(__attribute__((unused)) void **state) {
    return arch_from_text(NULL, ARCH, &prepared.arch, &error) ||
           gpux_module_new(ptx, strlen(ptx), "test.ptx", &prepared.module, &error);
}

static int tidy(__attribute__((unused)) void **state) {
    allocations_recover();
    free_all(&prepared);
    return 0;
}

static void compile(void) {
    TRY(gpux_arch_new(prepared.arch, NULL, 0, &held.arch, &error));
    TRY(gpux_module_new(ptx, strlen(ptx), "test.ptx", &held.module, &error));
    TRY(gpux_kernel_new(held.module, "rich", &held.kernel, &error));
}

TEST(archs_modules_and_kernels) {
    assert_true(fail_each_allocation(compile) >= 5);
}

static void make_arrays(void) {
    static uint8_t borrowed[8];
    uint64_t address;
    TRY(gpux_device_new(prepared.arch, &held.device, &error));
    held.system = gpux_device_system(held.device);
    TRY(gpux_device_place(held.device, &(gpux_placement){1ULL << 48, 8, NULL, false}, &error));
    TRY(gpux_device_place(held.device, &(gpux_placement){1ULL << 41, 8, borrowed, true}, &error));
    for (unsigned i = 0; i < 20; i++) {
        TRY(gpux_device_allocate(held.device, 8, &address, &error));
        TRY(gpux_system_allocate_host(held.system, 8, &address, &error));
        assert_int_equal(address, (257 + 2 * i + 1ULL) << 40); /* no failure has taken a place */
    }
}

TEST(devices_and_arrays) {
    assert_true(fail_each_allocation(make_arrays) >= 44);
}

/* The scene for a launch. */
static struct {
    gpux_system_config system;
    gpux_launch_config config;
    gpux_status (*act)(void);
} plan;

static gpux_status finish(gpux_launch *launch) {
    for (bool finished = false; !finished;)
        if (gpux_launch_run(launch, 1000, &finished, &error))
            return error.status;
    return GPUX_OK;
}

static gpux_status launch_alone(void) {
    free_launches();
    if (gpux_launch_new(held.device, prepared.kernel, &plan.config, held.launches, &error))
        return error.status;
    return finish(held.launches[0]);
}

static void launch(void) {
    uint64_t variable_bytes = gpux_module_variable_bytes(prepared.module);
    TRY(gpux_system_new(prepared.arch, &plan.system, &held.system, &error));
    held.device = gpux_system_device(held.system, 0);
    TRY(gpux_device_allocate(held.device, ARRAY_BYTES, &held.array, &error));
    TRY(gpux_device_allocate(held.device, variable_bytes, &held.variables, &error));
    void *variables = gpux_device_memory(held.device, held.variables, variable_bytes);
    TRY(gpux_module_initialise(prepared.module, held.variables, variables, &error));
    plan.config.variables = held.variables;
    TRY(plan.act());
    const uint32_t *words = gpux_device_memory(held.device, held.array, ARRAY_BYTES);
    for (uint32_t i = 0;
         i < plan.config.grid[0] * THREADS && gpux_system_is_valid(held.system, held.array); i++)
        assert_int_equal(words[i], i);
}

static void fail_launch(const char *name, gpux_status (*act)(void), gpux_launch_config config) {
    gpux_kernel_free(prepared.kernel);
    if (gpux_kernel_new(prepared.module, name, &prepared.kernel, &error))
        fail_msg("%s", error.message);
    plan.act = act;
    plan.config = config;
    plan.config.grid[0] = config.grid[0] ? config.grid[0] : 4;
    plan.config.block[0] = THREADS;
    plan.config.arguments = &held.array;
    plan.config.argument_bytes = sizeof held.array;
    assert_true(fail_each_allocation(launch) >= 7);
    plan.system = (gpux_system_config){0};
}

TEST(timed_and_untimed_launches) {
    for (int untimed = 0; untimed < 2; untimed++) {
        fail_launch("rich", launch_alone, (gpux_launch_config){.untimed = untimed, .grid = {1}});
        fail_launch("clustered", launch_alone,
                    (gpux_launch_config){.untimed = untimed, .cluster = {2}});
        fail_launch("cooperative", launch_alone,
                    (gpux_launch_config){.untimed = untimed, .cooperative = true});
    }
}

static gpux_status read_listing(gpux_module **module) {
    return gpux_module_new_sass(listing, strlen(listing), "test.sass", NULL, module, &error);
}

static void decode(void) {
    TRY(read_listing(&held.module));
    TRY(gpux_kernel_new(held.module, "test", &held.kernel, &error));
}

TEST(machine_code_and_its_launches) {
    gpux_module *of_ptx = prepared.module;
    listing = listing_of(&machine_code);
    assert_true(fail_each_allocation(decode) >= 5);
    assert_int_equal(read_listing(&prepared.module), GPUX_OK);
    for (int untimed = 0; untimed < 2; untimed++)
        fail_launch("test", launch_alone, (gpux_launch_config){.untimed = untimed, .grid = {2}});
    gpux_module_free(prepared.module);
    prepared.module = of_ptx;
}

TEST(host_threads) {
    fail_launch("plain", launch_alone, (gpux_launch_config){.threads = 2, .grid = {2}});
}

static gpux_status launch_again_and_again(void) {
    for (int i = 0; i < 8; i++)
        if (launch_alone())
            return error.status;
    uint64_t other;
    if (gpux_device_allocate(held.device, 4, &other, &error))
        return error.status;
    assert_int_equal(gpux_system_is_valid(held.system, held.array), false);
    return gpux_system_note_copy(held.system,
                                 &(gpux_copy){.to = other, .from = held.array, .bytes = 4}, &error);
}

TEST(sampled_launches) {
    fail_launch("plain", launch_alone,
                (gpux_launch_config){.sampling = GPUX_EXECUTE_REST, .grid = {MOST_BLOCKS / 4}});
    fail_launch("plain", launch_again_and_again, (gpux_launch_config){.sampling = GPUX_SKIP_REST});
}

/* The second GPU works on the first one's array, and then copies within it. */
static gpux_status launch_in_streams(void) {
    gpux_launch **all = held.launches;
    gpux_device *other = gpux_system_device(held.system, 1);
    gpux_copy copy = {.to = held.array + ARRAY_BYTES / 2, .from = held.array, .bytes = 512};
    free_launches();
    if (gpux_launch_queue(held.device, prepared.kernel, &plan.config, (gpux_after){0}, &all[0],
                          &error) ||
        gpux_launch_queue(other, prepared.kernel, &plan.config, (gpux_after){0}, &all[1], &error) ||
        gpux_copy_queue(other, &copy, (gpux_after){all, 2}, &all[2], &error))
        return error.status;
    copy.untimed = true;
    if (gpux_copy_queue(other, &copy, (gpux_after){&all[2], 1}, &all[3], &error))
        return error.status;
    return finish(all[3]);
}

TEST(streams_and_copies_on_two_gpus) {
    plan.system = (gpux_system_config){.gpus = 2, .link = GPUX_LINK_NVLINK};
    fail_launch("plain", launch_in_streams, (gpux_launch_config){.grid = {1}});
}

static void ignore_event(void *context, const gpux_event *event) {
    (void)context, (void)event;
}

static void start_policy(gpux_site *site) {
    (void)site;
}

static void hear(gpux_site *site, const gpux_notice *notice) {
    gpux_site_limit_blocks(site, 1);
    gpux_site_prefetch(site, notice->address + 128);
}

static void tick(gpux_site *site, const uint64_t *counts, uint64_t cycle) {
    (void)counts, (void)cycle;
    const char *refusal = gpux_site_count(site, "ticks", 1);
    if (refusal)
        gpux_site_fail(site, refusal);
}

TEST(observers_and_policies) {
    static const gpux_observer observer = {.kinds = ~0U, .notify = ignore_event};
    static const gpux_policy policy = {.name = "busy",
                                       .state_size = 8,
                                       .start = start_policy,
                                       .notices = ~0U,
                                       .hear = hear,
                                       .period = 100,
                                       .tick = tick};
    static const gpux_policy_setting setting = {"sm.observer", &policy};
    plan.system = (gpux_system_config){.policies = &setting, .policy_count = 1};
    fail_launch("plain", launch_alone,
                (gpux_launch_config){.observers = &observer, .observer_count = 1});
}

static struct {
    size_t read, spooled;
    char spool[4096];
} trace;

static const char *read_trace(void *context, char *bytes, size_t *size) {
    (void)context;
    size_t left = strlen(trace_text) - trace.read;
    *size = *size < left ? *size : left;
    memcpy(bytes, trace_text + trace.read, *size);
    trace.read += *size;
    return NULL;
}

static const char *append(void *context, const void *bytes, size_t size) {
    (void)context;
    assert_true(size <= sizeof trace.spool - trace.spooled);
    memcpy(trace.spool + trace.spooled, bytes, size);
    trace.spooled += size;
    return NULL;
}

static const char *recall(void *context, uint64_t offset, void *bytes, size_t size) {
    (void)context;
    memcpy(bytes, trace.spool + offset, size);
    return NULL;
}

static gpux_status load_trace(void) {
    gpux_trace_source source = {
        .file = "trace", .read = read_trace, .append = append, .recall = recall};
    trace.read = trace.spooled = 0;
    return gpux_trace_new(&source, &held.kernel, &error);
}

static gpux_status replay_trace(void) {
    gpux_launch_config config = {.block = {THREADS}};
    free_launches();
    if (gpux_launch_new(held.device, held.kernel, &config, held.launches, &error))
        return error.status;
    return finish(held.launches[0]);
}

static void load_and_replay(void) {
    uint64_t issued = 0;
    TRY(load_trace());
    TRY(gpux_system_new(prepared.arch, &plan.system, &held.system, &error));
    held.device = gpux_system_device(held.system, 0);
    TRY(replay_trace());
    gpux_launch_counter(held.launches[0], "warp_instructions", &issued);
    assert_int_equal(issued, 3);
}

TEST(traces) {
    assert_true(fail_each_allocation(load_and_replay) >= 7);
}

int test_allocations(void) {
    const struct CMUnitTest tests[] = {RUN(archs_modules_and_kernels),
                                       RUN(devices_and_arrays),
                                       RUN(timed_and_untimed_launches),
                                       RUN(host_threads),
                                       RUN(sampled_launches),
                                       RUN(streams_and_copies_on_two_gpus),
                                       RUN(observers_and_policies),
                                       RUN(traces),
                                       RUN(machine_code_and_its_launches)};
    return cmocka_run_group_tests(tests, prepare, tidy);
}
