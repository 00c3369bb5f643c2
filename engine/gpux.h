/* The gpux engine: executes kernels, as PTX or machine code, on a cycle-level model of a GPU.
 *
 * The library keeps no global state, never prints and never exits. A call that can fail returns a
 * status and fills in the caller's gpux_error. Zero-initialise the structs that you pass in: later
 * releases add fields, and zero always means "as before". */
#ifndef GPUX_H
#define GPUX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUX_VERSION "0.1.0"

/* ---- Errors ---- */

typedef enum {
    GPUX_OK,
    GPUX_INVALID,     /* a wrong key, value or argument, or malformed code */
    GPUX_UNSUPPORTED, /* valid code that the engine cannot run */
    GPUX_INFEASIBLE,  /* the kernel cannot run on this architecture */
    GPUX_FAULT,       /* the kernel did something illegal */
    GPUX_HANG,        /* the kernel deadlocked or ran past its limit */
    GPUX_NO_MEMORY
} gpux_status;

typedef struct {
    gpux_status status;
    char message[2048];
} gpux_error;

/* ---- Architectures ---- */

typedef struct gpux_arch gpux_arch;

typedef enum { GPUX_INTEGER, GPUX_NUMBER, GPUX_BOOLEAN, GPUX_TEXT, GPUX_LIST } gpux_type;

/* Text may carry a unit ("12MiB"), or be a list with commas ("0, 8KiB"). */
typedef struct {
    gpux_type type;
    int64_t integer; /* also a boolean, or the length of `list` */
    double number;
    const char *text;
    const int64_t *list;
} gpux_value;

typedef struct {
    const char *key;
    gpux_value value;
} gpux_setting;

typedef struct {
    const char *name;
    const char *unit; /* "" for a plain count */
    const char *help;
    char allowed[160];
    bool read_only;
} gpux_key;

/* Describes the index-th key; false past the last. */
bool gpux_key_at(size_t index, gpux_key *key);

/* The kind of policy that the index-th key takes, such as "scheduler"; NULL for any other key. */
const char *gpux_key_policy(size_t index);

/* A new, validated architecture: `base` (NULL for the defaults) with some keys changed. The order
 * of the settings does not matter. */
gpux_status gpux_arch_new(const gpux_arch *base, const gpux_setting *settings, size_t count,
                          gpux_arch **result, gpux_error *error);
void gpux_arch_free(gpux_arch *arch);

/* Text and lists in `value` live as long as the architecture. */
gpux_status gpux_arch_get(const gpux_arch *arch, const char *name, gpux_value *value,
                          gpux_error *error);

/* Bytes that are the same exactly when two architectures are, for keying stored results. They live
 * as long as the architecture, and their layout differs between releases. */
const void *gpux_arch_identity(const gpux_arch *arch, size_t *size);

/* Writes the index-th warning about a legal but wasteful design; false past the last. */
bool gpux_arch_warning(const gpux_arch *arch, size_t index, char *text, size_t size);

/* A kernel's wish for the carve-out, as cudaFuncAttributePreferredSharedMemoryCarveout gives it. */
typedef struct {
    bool is_given;
    uint8_t percent; /* of sm.shared.size */
} gpux_carveout;

typedef struct {
    uint32_t threads;   /* in a block */
    uint32_t registers; /* a thread */
    uint64_t shared;    /* bytes a block */
    uint32_t max_blocks_per_sm;
    gpux_carveout carveout;
} gpux_block_needs;

enum { GPUX_MAX_LIMITERS = 8 };

typedef struct {
    uint32_t blocks_per_sm; /* 0 when no block fits */
    uint32_t warps_per_sm;
    uint32_t warp_slots; /* the warps that make 100% */
    uint64_t carveout;   /* bytes of shared memory that each SM sets aside */
    uint32_t limiter_count;
    const char *limiters[GPUX_MAX_LIMITERS]; /* every resource that binds */
} gpux_occupancy;

gpux_occupancy gpux_arch_occupancy(const gpux_arch *arch, const gpux_block_needs *needs);

/* ---- Kernels ---- */

typedef struct gpux_module gpux_module;
typedef struct gpux_kernel gpux_kernel;

/* `file` names the text in messages. */
gpux_status gpux_module_new(const char *text, size_t length, const char *file, gpux_module **result,
                            gpux_error *error);

/* Machine code, as `nvdisasm -hex -gi` lists a cubin. `ptx` is the module that it was assembled
 * from, or NULL: the variables then lie where that has them, so one array serves both. */
gpux_status gpux_module_new_sass(const char *listing, size_t length, const char *file,
                                 const gpux_module *ptx, gpux_module **result, gpux_error *error);
void gpux_module_free(gpux_module *module);

/* The index-th kernel's name; NULL past the last. */
const char *gpux_module_kernel_name(const gpux_module *module, size_t index);

typedef struct {
    const char *target;   /* such as "sm_90a"; "" if it names none */
    bool is_debug;        /* as from nvcc -G */
    bool has_heap;        /* it declares malloc */
    uint64_t heap_offset; /* among its variables */
    bool is_sass;
    bool shares_variables;      /* with the PTX that it was given; false if that lacks one */
    bool has_function_pointers; /* which have other values in machine code than in PTX */
} gpux_module_info;

gpux_module_info gpux_module_describe(const gpux_module *module);

/* Whether it defines a kernel, or a .global or .const variable, of that name; .extern does not. */
bool gpux_module_has_kernel(const gpux_module *module, const char *name);
bool gpux_module_has_variable(const gpux_module *module, const char *name);

/* The index-th function or variable that PTX declares and leaves to others; NULL past the last. */
const char *gpux_module_external(const gpux_module *module, size_t index);

/* A .global or .const variable. A module's variables lie together in one array of the caller's. */
typedef struct {
    const char *name;
    uint64_t offset, size;
    bool is_constant, is_managed;
} gpux_variable;

/* Describes the index-th variable; false past the last. */
bool gpux_module_variable(const gpux_module *module, size_t index, gpux_variable *variable);

/* The size of that array. If the module calls malloc, all of it past the variables is the heap, and
 * this counts 16 MiB for that. To use another zeroed array instead, write its address over the
 * heap's first 8 bytes before the first malloc. */
uint64_t gpux_module_variable_bytes(const gpux_module *module);

/* Writes the initial values into that many zeroed `bytes`, which the device sees at `address`. */
gpux_status gpux_module_initialise(const gpux_module *module, uint64_t address, void *bytes,
                                   gpux_error *error);

typedef struct {
    const char *name;
    const char *type; /* as PTX spells it: "u32", "f64"; machine code has only sizes: "b32" */
    uint32_t size;    /* in bytes; a struct is an array of "b8" */
    uint32_t offset;  /* in the argument buffer */
} gpux_parameter;

typedef struct {
    const char *name;
    const gpux_parameter *parameters;
    uint32_t parameter_count;
    uint32_t argument_bytes;
    uint32_t registers;    /* a thread */
    uint32_t shared;       /* static bytes a block */
    uint32_t instructions; /* after lowering */
    const char *file;      /* its module's */
    uint32_t local;        /* bytes a thread, without spills and the stack for recursion */
    bool needs_variables;  /* its launches must say where its module's variables are */
} gpux_kernel_info;

/* Lowers one kernel. It does not need the module afterwards. */
gpux_status gpux_kernel_new(const gpux_module *module, const char *name, gpux_kernel **result,
                            gpux_error *error);

/* What ptxas was told about a kernel, and what it reported. All zeros say nothing. */
typedef struct {
    uint32_t max_registers;                     /* --maxrregcount */
    const char *load_cache, *store_cache;       /* "cg" or the like, for accesses that name none */
    bool forces_load_cache, forces_store_cache; /* and for those that do */
    bool never_fuses;                           /* --fmad=false */
    bool is_unoptimised;                        /* -O0 */

    uint32_t registers;   /* a thread */
    uint32_t spill_bytes; /* of its spill stores and loads together, with its callees' */
    bool has_spill_bytes; /* otherwise they are estimated, if `registers` is at its limit */
} gpux_compilation;

/* Lowers one kernel as ptxas compiled it. */
gpux_status gpux_kernel_new_compiled(const gpux_module *module, const char *name,
                                     const gpux_compilation *compilation, gpux_kernel **result,
                                     gpux_error *error);
void gpux_kernel_free(gpux_kernel *kernel);
const gpux_kernel_info *gpux_kernel_describe(const gpux_kernel *kernel);

enum { GPUX_ADDS_F16 = 1, GPUX_ADDS_BF16 = 2, GPUX_ADDS_F32 = 4, GPUX_ADDS_F64 = 8 };

typedef struct {
    /* Its directives; 0 for those that it lacks. */
    uint32_t max_threads, required_block[3];          /* .maxntid as a product, .reqntid */
    uint32_t max_cluster_blocks, required_cluster[3]; /* .maxclusterrank, .reqnctapercluster */
    bool needs_cluster;                               /* .explicitcluster */
    uint64_t declared_local;                          /* the bytes of its own .local variables */

    /* What the code that it can reach does. */
    bool prints, uses_heap;
    unsigned added_floats; /* GPUX_ADDS bits: the types of add, fma, atom and red */

    /* How its results may differ between two correct runs. */
    bool rounding_varies; /* it adds floats atomically, or polls global memory */
    bool order_varies;    /* it uses what an atomic returns */

    /* Where it may store what depends on %clock, %globaltimer, %smid, %warpid or the like. */
    const bool *timed_parameters; /* through each parameter */
    bool has_timed_variables;     /* among its module's */
} gpux_kernel_properties;

/* All zeros for a trace. */
const gpux_kernel_properties *gpux_kernel_properties_of(const gpux_kernel *kernel);

typedef struct {
    const char *opcode; /* of the PTX statement or machine instruction */
    const char *file;   /* from .loc; without one, the statement's place in the module */
    uint32_t line;
    const char *call_file; /* for inlined code, the call in the kernel's own body; otherwise NULL */
    uint32_t call_line;
    const char *text; /* of machine code, with its guard and operands; otherwise NULL */
    uint32_t address; /* likewise, in bytes from the kernel's start */
} gpux_instruction;

/* Describes the index-th lowered instruction; false past the last. The text is the kernel's. */
bool gpux_kernel_instruction(const gpux_kernel *kernel, size_t index,
                             gpux_instruction *instruction);

/* ---- Traces ---- */

/* One kernel's Accel-Sim trace. Each function gives NULL, or else what went wrong. */
typedef struct {
    const char *file; /* names it in messages */
    bool is_lenient;  /* lets missing blocks, unknown opcodes and bulk copies pass */

    /* The next bytes of its text, at most `*size`; none at its end. */
    const char *(*read)(void *context, char *bytes, size_t *size);

    /* Scratch storage, such as a temporary file, for a compact copy that can be read in any order.
     * `recall` must work for as long as the kernel is launched. */
    const char *(*append)(void *context, const void *bytes, size_t size);
    const char *(*recall)(void *context, uint64_t offset, void *bytes, size_t size);
    void *context;
} gpux_trace_source;

typedef struct {
    uint32_t grid[3], block[3];
    uint64_t blocks;            /* that it holds */
    uint64_t warp_instructions; /* likewise */
    uint64_t cut_warps;         /* missing from their blocks, or ending in no EXIT */
    const char *approximated;   /* the opcodes whose timing is a guess; "" if there are none */
} gpux_trace_info;

/* Reads and checks the whole trace, and gives a kernel that replays it. Launch that with timing,
 * with the trace's `block`, and with a grid of at most `blocks`, which run in the file's order. */
gpux_status gpux_trace_new(const gpux_trace_source *source, gpux_kernel **result,
                           gpux_error *error);

/* NULL for a kernel that is no trace. */
const gpux_trace_info *gpux_trace_describe(const gpux_kernel *kernel);

/* ---- Devices ---- */

typedef struct gpux_device gpux_device;

/* The device keeps its own copy of the architecture. */
gpux_status gpux_device_new(const gpux_arch *arch, gpux_device **result, gpux_error *error);
void gpux_device_free(gpux_device *device);

/* A zeroed array. Neither addresses nor cache placement depend on what was released before. */
gpux_status gpux_device_allocate(gpux_device *device, uint64_t bytes, uint64_t *address,
                                 gpux_error *error);
gpux_status gpux_device_release(gpux_device *device, uint64_t address, gpux_error *error);

/* An array at an address that the caller chooses, for programs that keep pointers in their data. */
typedef struct {
    uint64_t address, bytes;
    void *memory; /* the caller's own, which must outlive the array; NULL for zeros */
    bool on_host; /* in pinned memory */
} gpux_placement;

/* Without `memory`, the address is a multiple of 2^40, from 2^48 on, at which no array lives. With
 * it, the array lies between 2^40 and 2^47, where a host process can have the same bytes at the
 * same address, and above every earlier such array. A system's first placed array must be its first
 * array. */
gpux_status gpux_device_place(gpux_device *device, const gpux_placement *placement,
                              gpux_error *error);

/* The host's view of device memory, or NULL unless the range lies within one array. Reading and
 * writing through it takes no simulated time and fills no cache. */
void *gpux_device_memory(gpux_device *device, uint64_t address, uint64_t bytes);

/* The 16-bit formats, for filling and reading arrays. Encoding rounds to nearest, ties to even. */
uint16_t gpux_f16_encode(double value);
uint16_t gpux_bf16_encode(double value);
double gpux_f16_decode(uint16_t bits);
double gpux_bf16_decode(uint16_t bits);

/* Empties every cache. Like releasing an array, it is not allowed while the system is busy. */
gpux_status gpux_device_flush(gpux_device *device, gpux_error *error);

/* ---- Systems ---- */

/* Identical GPUs and their host, with one clock and one address space. A device that is made alone
 * has a system to itself. */
typedef struct gpux_system gpux_system;

/* What joins the GPUs. Each reaches the host over PCIe in any case. */
typedef enum {
    GPUX_LINK_PCIE,
    GPUX_LINK_NVLINK,  /* each GPU divides its links evenly among the others */
    GPUX_LINK_NVSWITCH /* all of its links go to a switch */
} gpux_link_kind;

enum { GPUX_MAX_GPUS = 64, GPUX_HOST = GPUX_MAX_GPUS, GPUX_SWITCH };

typedef struct gpux_policy gpux_policy;

/* Takes the place of the policy that the arch has under a key, such as "sm.scheduler". */
typedef struct {
    const char *key;
    const gpux_policy *policy; /* must outlive the system */
} gpux_policy_setting;

typedef struct {
    uint32_t gpus; /* 0 counts as 1 */
    gpux_link_kind link;
    const gpux_policy_setting *policies;
    size_t policy_count;
} gpux_system_config;

gpux_status gpux_system_new(const gpux_arch *arch, const gpux_system_config *config,
                            gpux_system **result, gpux_error *error);

/* Frees its devices too. Freeing any one of them does the same. */
void gpux_system_free(gpux_system *system);

/* NULL past the last. */
gpux_device *gpux_system_device(gpux_system *system, size_t index);
gpux_system *gpux_device_system(gpux_device *device);

/* A zeroed array in the host's pinned memory. Any of the devices can view and release it. */
gpux_status gpux_system_allocate_host(gpux_system *system, uint64_t bytes, uint64_t *address,
                                      gpux_error *error);

/* The clock, in cycles. It moves only in gpux_launch_run. */
uint64_t gpux_system_now(const gpux_system *system);

/* Whether any launch has yet to end. */
bool gpux_system_is_busy(const gpux_system *system);

/* Says whether the host will leave the `memory` of placed arrays alone while the system runs. Only
 * then can a kernel that polls such an array be found to be in a deadlock. */
void gpux_system_set_host_idle(gpux_system *system, bool is_idle);

/* Ends every unfinished launch early, and empties the caches. */
void gpux_system_abandon(gpux_system *system);

/* One direction of a connection. Its ends are a GPU's number, GPUX_HOST or GPUX_SWITCH. */
typedef struct {
    bool is_pcie;
    uint32_t from, to;
    uint64_t bandwidth; /* bytes a second */
    uint64_t bytes;     /* carried so far */
} gpux_link;

/* Describes the index-th link; false past the last. */
bool gpux_system_link(const gpux_system *system, size_t index, gpux_link *link);

/* ---- Observers ---- */

/* A bit each, so that an observer can name several. */
typedef enum {
    GPUX_EVENT_BLOCK = 1 << 0, /* a block's stay on its SM */
    GPUX_EVENT_WARP = 1 << 1,  /* a warp's life */
    GPUX_EVENT_STATE = 1 << 2, /* an interval of that life in the state that `counter` counts */
    GPUX_EVENT_ISSUE = 1 << 3, /* a warp issued `instruction` for `lanes` */
    GPUX_EVENT_UNIT = 1 << 4,  /* it held a pipe of the unit whose busy cycles `counter` counts */
    GPUX_EVENT_COUNT = 1 << 5, /* `instruction` added `amount` to `counter`; it has no time */
    GPUX_EVENT_BYTES = 1 << 6  /* L2, L3 or DRAM moved `amount` bytes of `counter`; it has no SM */
} gpux_event_kind;

/* An event is emitted once its end is known, so events do not come in order of time, though one
 * warp's states do. Fields that do not apply to its kind mean nothing. */
typedef struct {
    gpux_event_kind kind;
    uint32_t counter;  /* an index for gpux_counter_at */
    uint64_t from, to; /* cycles since the launch began; `to` is excluded */
    uint64_t amount, lanes;
    uint64_t block; /* its number in the grid, with x counting fastest */
    uint32_t sm, partition;
    uint32_t warp; /* in its block */

    /* An index for gpux_kernel_instruction. A stall belongs to the instruction that the warp waits
     * to issue, or to its last one when there is no other. */
    uint32_t instruction;
} gpux_event;

/* Sees what a timed launch does, and cannot change it. `notify` must return, and must not run or
 * free the launch or its device. */
typedef struct {
    unsigned kinds;
    const bool *sms; /* by SM, whether to observe it; NULL for all. It must outlive the launch */
    void (*notify)(void *context, const gpux_event *event);
    void *context;
} gpux_observer;

/* ---- Launches ---- */

typedef struct gpux_launch gpux_launch;

enum { GPUX_MAX_THREADS = 64 };

/* The first bytes of a .const variable that the kernel uses. The rest keep their initial values. */
typedef struct {
    const char *name;
    const void *bytes;
    size_t size;
} gpux_constant;

/* Whether to time only part of a launch, and what then becomes of the rest. See docs/sampling.md.
 */
typedef enum {
    GPUX_FULL_DETAIL,
    GPUX_EXECUTE_REST,
    GPUX_SKIP_REST /* the arrays that it writes may be left invalid */
} gpux_sampling;

typedef struct {
    uint32_t grid[3], block[3]; /* 0 counts as 1 */
    const void *arguments;      /* laid out as gpux_kernel_info says */
    size_t argument_bytes;
    uint64_t shared;            /* dynamic bytes a block */
    uint32_t registers;         /* for occupancy; 0 for the kernel's own count */
    uint32_t max_blocks_per_sm; /* 0 for no cap */
    uint64_t max_cycles;        /* 0 for no limit */
    bool untimed;               /* execute only */

    /* These two change the host's speed and never a race-free kernel's result. */
    uint32_t window; /* the most cycles that one SM runs ahead of the rest; 0 for the longest */
    bool portable;   /* do without the host's vector instructions */

    const gpux_observer *observers; /* the launch keeps its own copy */
    size_t observer_count;

    uint32_t cluster[3]; /* blocks in a thread block cluster; all 0 for the kernel's own, or none */
    bool cooperative;    /* every block is resident at once, so the grid may have a barrier */

    const gpux_constant *constants; /* for this launch alone, which keeps its own copy */
    size_t constant_count;

    /* A real compiler's count, or 0. It stands for the kernel's own in occupancy, so unlike
     * `registers` it yields to the arch's limit and to the kernel's launch bounds. */
    uint32_t compiled_registers;

    /* The address of the module's variables. Those in .const are read as the launch starts. With 0
     * they have their initial values. */
    uint64_t variables;

    uint32_t stack; /* bytes a thread for recursion and alloca; 0 for 4096 */

    gpux_sampling sampling;
    double tolerance; /* how far samples may differ before more are taken; 0 for 0.02 */

    /* The most host threads to run its SMs on. They change no result. docs/performance.md says
     * which launches stay on one. */
    uint32_t threads;

    gpux_carveout carveout;
} gpux_launch_config;

typedef struct {
    gpux_occupancy occupancy;
    uint32_t registers;
    uint64_t shared;
    uint64_t blocks;
    uint64_t l1_capacity, l2_capacity, l3_capacity; /* bytes; L1's is for one SM */
} gpux_launch_info;

/* A launch that has its device to itself: it is refused while the device has another, and refuses
 * others until it ends. The kernel must outlive the launch. */
gpux_status gpux_launch_new(gpux_device *device, const gpux_kernel *kernel,
                            const gpux_launch_config *config, gpux_launch **result,
                            gpux_error *error);

/* The launches of the same system that must end first. A stream is a chain of these. */
typedef struct {
    gpux_launch *const *launches;
    size_t count;
} gpux_after;

/* A launch that shares its device with whatever else is ready. Its observers cannot ask for
 * GPUX_EVENT_STATE. */
gpux_status gpux_launch_queue(gpux_device *device, const gpux_kernel *kernel,
                              const gpux_launch_config *config, gpux_after after,
                              gpux_launch **result, gpux_error *error);

/* Each range lies within one array, on any GPU of the system or on its host. */
typedef struct {
    uint64_t to, from, bytes;
    bool untimed; /* it takes effect when it is ready, and may be from host to host */
    bool is_fill; /* for an untimed one: every byte becomes `value`, and `from` is ignored */
    uint8_t value;
} gpux_copy;

/* A launch of a copy engine. The bytes change as it ends, and its info is all zeros. */
gpux_status gpux_copy_queue(gpux_device *device, const gpux_copy *copy, gpux_after after,
                            gpux_launch **result, gpux_error *error);

/* The rows that a copy or fill has written, within one of the device's arrays. */
typedef struct {
    uint64_t to, from, bytes; /* of the first row */
    uint64_t count, to_pitch, from_pitch;
    bool keeps_destination; /* else only the lines that are already at home stay */
    bool keeps_source;      /* along with the destination; else `from` is ignored */
} gpux_warming;

/* A launch that takes no time and moves no bytes. It leaves the rows clean at their homes in L2 and
 * L3, and drops the other domains' stale copies. */
gpux_status gpux_warming_queue(gpux_device *device, const gpux_warming *warming, gpux_after after,
                               gpux_launch **result, gpux_error *error);

/* Runs the whole system until this launch ends, or for about `instructions` warp instructions, so
 * that the caller can show progress or give up. A failure abandons every launch that has not ended;
 * the devices are still usable, with empty caches. */
gpux_status gpux_launch_run(gpux_launch *launch, uint64_t instructions, bool *finished,
                            gpux_error *error);

typedef struct {
    uint64_t finished_blocks, warp_instructions;
} gpux_progress;

/* What it has done so far. False unless it has started and has yet to end. */
bool gpux_launch_progress(const gpux_launch *launch, gpux_progress *progress);

/* Cycles of the system's clock: when it had nothing more to wait for, and what `cycles` spans. */
typedef struct {
    uint64_t ready, started, ended;
} gpux_times;

/* False until the launch has finished. */
bool gpux_launch_times(const gpux_launch *launch, gpux_times *times);

/* What a finished launch sent over the index-th link of gpux_system_link. False past the last, and
 * if it modelled no links. */
bool gpux_launch_link_bytes(const gpux_launch *launch, size_t index, uint64_t *bytes);

/* What its threads have written with printf so far, also after a failure. It is cut at 64 MiB, and
 * is valid until the system runs again. */
const char *gpux_launch_output(const gpux_launch *launch, size_t *size);

/* If the launch has not ended, it is abandoned, and so is every other that has not. */
void gpux_launch_free(gpux_launch *launch);
const gpux_launch_info *gpux_launch_describe(const gpux_launch *launch);

typedef struct {
    const char *name;
    const char *help;
    const char *nsight; /* the nearest metric of Nsight Compute; NULL where it has none */
    bool is_of_sm;      /* a policy's tick sees it */
} gpux_counter;

/* Describes the index-th counter; NULL past the last. Indices may differ between releases. */
const gpux_counter *gpux_counter_at(size_t index);

/* False for an unknown counter, and for what this launch did not model. */
bool gpux_launch_counter(const gpux_launch *launch, const char *name, uint64_t *value);
bool gpux_launch_counter_at(const gpux_launch *launch, size_t index, uint64_t *value);

/* The name of the index-th counter that its policies added to; NULL past the last. */
const char *gpux_launch_own_counter(const gpux_launch *launch, size_t index, int64_t *value);

/* ---- Policies ---- */

/* One copy of a policy: a scheduler has one for each partition, a replacement policy one for each
 * L1 or slice, a dispatcher and an instruction one for each GPU, and the rest one for each SM. */
typedef struct {
    const gpux_policy *policy;
    const gpux_arch *arch;
    void *state; /* the policy's state_size, zeroed before it starts */
    uint32_t gpu, sm;
    uint32_t unit;       /* its partition or slice */
    uint32_t generation; /* rises when the GPU's sites start anew, as after a flush */
} gpux_site;

typedef enum {
    GPUX_WARP_ACTIVE,    /* it can issue, or knows when it will be able to */
    GPUX_WARP_AT_MEMORY, /* it waits for a reply */
    GPUX_WARP_AT_BARRIER,
    GPUX_WARP_EXITED
} gpux_warp_state;

typedef struct {
    uint64_t id;    /* from 1 in each SM, in order of start */
    uint64_t block; /* its number in the grid */
    uint32_t index; /* in its block */
    uint32_t partition;
    uint32_t position; /* there, by age: 0 is the oldest */
    gpux_warp_state state;

    /* Its next instruction, and the lanes that are at it. Without lanes the texts are NULL. */
    uint64_t lanes;
    uint32_t pc; /* an index for gpux_kernel_instruction */
    const char *kind, *unit, *opcode;
} gpux_warp;

/* A choice among a partition's warps by position, an SM's partitions, or a GPU's SMs. */
typedef struct {
    const uint64_t *ready; /* a bit for each that can be chosen; at least one is set */
    uint32_t words, count;
    uint32_t after_last;   /* the first after the one that was chosen last */
    bool last_is_resident; /* for warps: then that one is after_last - 1 */
    uint64_t cycle;

    /* An idling scheduler may set this. It is then not asked again before that cycle, unless
     * another warp can issue or one of the SM's policies has had a notice. */
    uint64_t idle_until;

    const uint32_t *loads; /* the warps that each partition holds, or the blocks of each SM */
    const gpux_warp *warp; /* to place */
    uint64_t block;        /* to dispatch */

    /* For warps, a bit each: those that have yielded in this round, which ends when one of them is
     * chosen; and those that are the youngest of their block. */
    const uint64_t *yielded, *block_ends;
} gpux_candidates;

#define GPUX_IDLE UINT32_MAX

/* A bit each. docs/policies.md says when each comes, and which fields it has. */
typedef enum {
    GPUX_ON_LAUNCH_START = 1 << 0,
    GPUX_ON_BLOCK_START = 1 << 1,
    GPUX_ON_BLOCK_END = 1 << 2,
    GPUX_ON_WARP_START = 1 << 3,
    GPUX_ON_WARP_END = 1 << 4,
    GPUX_ON_ISSUE = 1 << 5,
    GPUX_ON_BRANCH = 1 << 6,
    GPUX_ON_L1_HIT = 1 << 7,
    GPUX_ON_L1_MISS = 1 << 8,
    GPUX_ON_L1_FILL = 1 << 9,
    GPUX_ON_L1_EVICT = 1 << 10
} gpux_notice_kind;

typedef struct {
    gpux_notice_kind kind;
    uint64_t cycle, block;
    const char *kernel;
    uint32_t block_warps, blocks_per_sm;
    gpux_warp
        warp; /* of a fill or an eviction: only the filler's partition and id, which may be 0 */
    uint32_t pc;
    uint64_t lanes, taken;
    uint64_t address;        /* of a line, as the kernel has it */
    uint32_t sectors, lines; /* that a load wants of the line; lines that it touches in all */
    uint32_t place;          /* the line's among L1's */
} gpux_notice;

typedef enum { GPUX_S32, GPUX_U32, GPUX_F32, GPUX_S64, GPUX_U64, GPUX_F64 } gpux_operand_type;
enum { GPUX_MAX_OPERANDS = 3 };

typedef struct {
    gpux_operand_type type; /* of the result too */
    uint32_t count;
    uint64_t bits[GPUX_MAX_OPERANDS];
} gpux_operands;

/* Its functions may call gpux_site_*, and nothing else of the system. One may leave by longjmp, if
 * the caller then calls gpux_system_abandon. */
struct gpux_policy {
    const char *name;
    void *context;
    size_t state_size;
    void (*start)(gpux_site *site);

    /* For an SM's scheduler, placement, observer, bypass and prefetcher. `counts` are what the SM
     * added since the last tick, by the indices of gpux_counter_at. */
    unsigned notices;
    void (*hear)(gpux_site *site, const gpux_notice *notice);
    uint64_t period;
    void (*tick)(gpux_site *site, const uint64_t *counts, uint64_t cycle);

    /* A scheduler, placement or dispatcher gives a candidate. With `may_idle`, a scheduler or
     * dispatcher can give GPUX_IDLE. */
    uint32_t (*pick)(gpux_site *site, gpux_candidates *candidates);
    bool may_idle;

    /* Whether a load takes this line past L1. */
    bool (*bypass)(gpux_site *site, const gpux_notice *load);

    /* Replacement keeps one number, a rank, for each line. `tick` counts the cache's accesses.
     * `victim` is called only on a full set, and gives a way. */
    void (*fill)(gpux_site *site, uint64_t *rank, uint64_t tick);
    void (*hit)(gpux_site *site, uint64_t *rank, uint64_t tick);
    uint32_t (*victim)(gpux_site *site, uint64_t *ranks, uint32_t ways, uint64_t tick);

    /* One lane's result of the instruction `custom`. */
    uint64_t (*compute)(gpux_site *site, const gpux_operands *operands);
};

/* Of a scheduler's own warps. Past the last they give 0 and GPUX_WARP_EXITED. */
uint64_t gpux_site_warp_id(const gpux_site *site, uint32_t position);
gpux_warp_state gpux_site_warp_state(const gpux_site *site, uint32_t position);

/* False unless the warp is resident on the site's SM. */
bool gpux_site_warp(const gpux_site *site, uint64_t id, gpux_warp *info);

/* The address of the line that has this rank. */
uint64_t gpux_site_line(const gpux_site *site, const uint64_t *rank);

/* These three give NULL, or else why they did nothing. */
const char *gpux_site_count(const gpux_site *site, const char *name, int64_t amount);

/* From the next cycle on, the SM gets no block while it holds this many; 0 for no limit. */
const char *gpux_site_limit_blocks(const gpux_site *site, uint32_t blocks);

/* Has L1 fetch the line, if it is in an array, an MSHR is free, and the launch has a block
 * on the SM. */
const char *gpux_site_prefetch(const gpux_site *site, uint64_t address);

/* Ends the run with GPUX_INVALID, and does not return. */
void gpux_site_fail(const gpux_site *site, const char *message)
#ifdef __GNUC__
    __attribute__((noreturn))
#endif
    ;

/* ---- Sampling ---- */

typedef enum { GPUX_TIMED_WHOLE, GPUX_BY_WAVES, GPUX_BY_TRIPS, GPUX_BY_LAUNCHES } gpux_method;

typedef struct {
    gpux_method method;
    const char *reason;          /* why it was timed whole; otherwise NULL */
    uint64_t error;              /* the cycles by which it may differ from full detail */
    uint64_t timed_instructions; /* of its warp instructions */
    bool has_invalid_outputs;
} gpux_estimate;

/* False unless a timed launch that asked for sampling has finished. Its counters are then estimates
 * for the whole launch, and the system's clock has moved on by all of its cycles. */
bool gpux_launch_estimate(const gpux_launch *launch, gpux_estimate *estimate);

/* False for an address in an array that skipped work should have written, or that was computed or
 * copied from one. A launch that takes a branch or an address from such an array fails. */
bool gpux_system_is_valid(const gpux_system *system, uint64_t address);

/* Tells of bytes that the host has moved or filled through gpux_device_memory; its own data counts
 * as a fill. An array becomes valid again once all of it is overwritten at once. */
gpux_status gpux_system_note_copy(gpux_system *system, const gpux_copy *copy, gpux_error *error);

#ifdef __cplusplus
}
#endif

#endif
