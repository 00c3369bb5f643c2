---@meta gpux.core
-- Types for the C module in bindings/lua. This file is never run.
-- luacheck: no unused args

---@class gpux.core
---@field version string
---@field lua string its release
---@field engine string a hash of the C sources
---@field max_gpus integer in a system
---@field policy_methods table<string, function> of a policy's `self`
local core = {}

---@class gpux.Key
---@field name string
---@field unit string
---@field help string
---@field allowed string
---@field read_only boolean
---@field policy string? the kind that it takes

---@class gpux.Occupancy
---@field blocks_per_sm integer 0 when no block fits
---@field warps_per_sm integer
---@field theoretical number
---@field limiter string
---@field limiters string[] every resource that binds
---@field carveout integer bytes of shared memory that each SM sets aside

---@class gpux.core.Arch
---@field get fun(self, key: string): any
---@field identity fun(self): string
---@field warnings fun(self): string[]
---@field occupancy fun(self, needs: table<string, integer?>): gpux.Occupancy

---@class gpux.Parameter
---@field name string
---@field type string
---@field size integer
---@field offset integer
---@field is_untyped boolean? nothing tells whether it is an integer or a float

---@class gpux.KernelInfo
---@field registers integer
---@field registers_from "ptxas"|"estimate"
---@field shared integer
---@field instructions integer
---@field local_bytes integer a thread, without spills and the stack for recursion
---@field needs_variables boolean it uses its module's `__device__` variables
---@field parameters gpux.Parameter[]

---@class gpux.Variable
---@field name string
---@field space "global"|"const"
---@field offset integer among its module's variables
---@field size integer
---@field is_managed boolean

---As gpux_kernel_properties in engine/gpux.h.
---@class gpux.KernelProperties
---@field max_threads integer
---@field required_block integer[]?
---@field max_cluster_blocks integer
---@field required_cluster integer[]?
---@field needs_cluster boolean
---@field declared_local integer
---@field prints boolean
---@field uses_heap boolean
---@field added_floats table<string, true>
---@field rounding_varies boolean
---@field order_varies boolean
---@field timed_parameters boolean[]
---@field has_timed_variables boolean

---@class gpux.ModuleInfo
---@field target string
---@field is_debug boolean
---@field shares_variables boolean of machine code, with its PTX
---@field has_function_pointers boolean
---@field variable_bytes integer of the array that holds its variables and its heap
---@field heap_offset integer? if it declares malloc

---@class gpux.core.Kernel
---@field properties fun(self): gpux.KernelProperties
---@field describe fun(self): gpux.KernelInfo

---@class gpux.core.Module
---@field names fun(self): string[]
---@field externals fun(self): string[]
---@field variables fun(self): gpux.Variable[]
---@field describe fun(self): gpux.ModuleInfo
---@field defines fun(self, name: string): "kernel"|"variable"|nil
---@field initialise fun(self, device: gpux.core.Device, address: integer)
---@field image fun(self, address: integer): string
---@field kernel fun(self, name: string, compilation: table): gpux.core.Kernel

---@class gpux.core.Launch
---@field estimate fun(self): gpux.Sampled?
---@field run fun(self, instructions: integer): boolean
---@field progress fun(self): integer?, integer finished blocks and warp instructions, while it runs
---@field link_bytes fun(self): table<integer, integer> by place in the system's links, for those that it used
---@field times fun(self): integer?, integer, integer ready, started and ended, once it has finished
---@field close fun(self)
---@field describe fun(self): table
---@field counters fun(self): table<string, integer>

---@class gpux.core.Profiler
---@field counts fun(self): table<string, integer>[]

---@class gpux.core.Slice: gpux.Slice
---@field kind "block"|"warp"|"state"|"unit"
---@field counter string
---@field instruction integer from 1

---@class gpux.core.Recorder
---@field begin fun(self, launch: integer, cycle: integer)
---@field each fun(self, visit: fun(slice: gpux.core.Slice)): integer
---@field bytes fun(self, counter: string, to: integer): integer[], integer

---@class gpux.core.System
---@field device fun(self, index: integer): gpux.core.Device from 0
---@field now fun(self): integer
---@field set_host_idle fun(self, is_idle: boolean)
---@field links fun(self): gpux.Link[]
---@field close fun(self)

---A gpux_warming.
---@class gpux.core.Rows
---@field to integer
---@field from integer
---@field bytes integer
---@field count integer
---@field to_pitch integer
---@field from_pitch integer
---@field keeps_destination boolean?
---@field keeps_source boolean?

---After `untimed`, a launch takes those that it waits for (nil to run alone), and any profilers and recorders.
---@class gpux.core.Device
---@field launch fun(self, k: gpux.core.Kernel, config: table, bytes: string, untimed: boolean, ...): gpux.core.Launch
---@field copy fun(self, to: integer, from?: integer, bytes: integer, after: gpux.core.Launch[], ...): gpux.core.Launch
---@field warm fun(self, rows: gpux.core.Rows, after: gpux.core.Launch[]): gpux.core.Launch
---@field flush fun(self)

---@alias gpux.Filler number|number[]|fun(i: integer): number

---@class gpux.Array
---@field type string
---@field get fun(self, i: integer): number
---@field set fun(self, i: integer, value: number)
---@field list fun(self): number[]
---@field fill fun(self, from: gpux.Filler): gpux.Array
---@field is_valid fun(self): boolean false once sampling has skipped work that writes it
---@field address fun(self, i?: integer): integer
---@field free fun(self)
---@operator len: integer

---Raises an error at the innermost line outside the library.
---@param message string
function core.fail(message) end

---Fails in the way that makes a sweep's point infeasible.
---@param message string
function core.refuse(message) end

---@param source_prefix string
function core.set_library(source_prefix) end

---@param message string
---@return boolean
function core.is_infeasible(message) end

---@return gpux.Key[]
function core.keys() end

---@return { name: string, help: string, nsight: string?, is_of_sm: boolean }[]
function core.counters() end

---@param array gpux.Array
---@return string
function core.bytes_of(array) end

---@param array gpux.Array
---@param first integer
---@param element string the type of what is packed in `bytes`
---@param bytes string
---@param is_big_endian boolean?
---@return integer? index of the first that the array cannot hold
---@return number? value
function core.store_bytes(array, first, element, bytes, is_big_endian) end

---@param element string
---@return integer bytes
function core.element_size(element) end

---As gpux_instruction in engine/gpux.h.
---@class gpux.core.Instruction
---@field opcode string
---@field file string
---@field line integer
---@field call_file string?
---@field call_line integer?
---@field sass string? the text of machine code
---@field address integer? likewise

---@param kernel gpux.core.Kernel
---@return gpux.core.Instruction[]
---@return string file of its module
function core.code(kernel) end

---@param kernel gpux.core.Kernel
---@return gpux.core.Profiler
function core.profiler(kernel) end

---@param window { from: integer, to: integer, max_slices: integer }
---@param sms boolean[]
---@return gpux.core.Recorder
function core.recorder(window, sms) end

---@param base gpux.core.Arch?
---@param keys string[]
---@param values any[]
---@return gpux.core.Arch
function core.arch(base, keys, values) end

---@param text string
---@param file string
---@return gpux.core.Module
function core.module(text, file) end

---@param listing string from nvdisasm
---@param file string
---@param ptx gpux.core.Module? that it was assembled from
---@return gpux.core.Module
function core.sass_module(listing, file, ptx) end

---@param arch gpux.core.Arch
---@param gpus integer
---@param link string
---@param await fun(address: integer, all: boolean, is_failing: boolean) called before touching an array while busy
---@param host table? of its policies
---@return gpux.core.System
function core.system(arch, gpus, link, await, host) end

---@param device gpux.core.Device
---@param type string
---@param length integer
---@param is_on_host boolean
---@param from gpux.Filler?
---@return gpux.Array
function core.array(device, type, length, is_on_host, from) end

---@param value any
---@return gpux.core.System?
function core.system_of(value) end

---@param timeout number?
---@return integer
function core.fork(timeout) end

---@param status integer
function core.end_worker(status) end

---@return integer child
---@return string|integer ending "timeout", a signal's name, or the exit status
function core.wait() end

---@param child integer
function core.kill(child) end

---@param text string? what to say when Ctrl-C ends this process
function core.on_interrupt(text) end

---From now on a closed pipe ends the gpux executable only once its script has finished.
function core.outlive_pipes() end

---@param folder string
---@return file*?
---@return string? problem
---@overload fun(): file* in memory
function core.unnamed_file(folder) end

---@param file file* from `unnamed_file`
---@param path string where there is no file yet
---@return true?
---@return string? problem
function core.name_file(file, path) end

---@return any # signals wait until it is closed
function core.hold_signals() end

---@param path string
---@return string?
function core.real_path(path) end

---@return string
function core.unique() end

---@param seconds number
function core.sleep(seconds) end

---@param text string
---@return string
function core.hash(text) end

---@param path string
---@return string?
function core.hash_file(path) end

---@param text string
---@return any
function core.read_literal(text) end

---Reads a line's cells, without their quotes and the empty ones at the end. Plain digits give an integer.
---@param cells (string|number)[] gets them, in place of what it held
---@param text string
---@param at integer where the line starts
---@param separator string " " for any run of spaces and tabs
---@param is_market? boolean as in Matrix Market: a % ends the line, and decimals give numbers too
---@return integer after where the next line starts
---@return boolean is_plain the first two cells are plain digits, and with `is_market` the others are numbers
function core.read_cells(cells, text, at, separator, is_market) end

---@param format "zstd"|"lz4" one frame, or one block
---@param bytes string
---@param size integer of what it gives
---@return string?
---@return string? reason
function core.decompress(format, bytes, size) end

---@param bytes string
---@return string # a zstd frame
function core.compress(bytes) end

---@class gpux.core.TraceInfo
---@field name string
---@field grid integer[]
---@field block integer[]
---@field blocks integer that it holds
---@field warp_instructions integer
---@field cut_warps integer missing, or ending in no EXIT
---@field approximated string the opcodes whose timing is a guess

---@param file file* not yet read
---@param name string for messages
---@param is_tracez boolean
---@param is_lenient boolean
---@return gpux.core.Kernel
---@return file* spool closing it removes the temporary file that the kernel runs from
---@return gpux.core.TraceInfo
function core.trace(file, name, is_tracez, is_lenient) end

---@param symbol string
---@return string?
function core.demangle(symbol) end

---@param original function
---@param callback function what it returns replaces the first argument
---@param trusted_source? string the callback is not run for a call from code whose source starts so
---@return function
function core.shim(original, callback, trusted_source) end

---Makes a shallow copy of each table that the root leads to, through fields, metatables and upvalues.
---@param root any
---@param copies table gains them, by their originals, and an empty table for each function
---@param excluded table<any, true>
---@param metatable_key any under which a copy has its original's metatable
function core.snapshot(root, copies, excluded, metatable_key) end

---@return integer
function core.cores() end

---@return number
function core.wall_clock() end

---@return integer bytes
function core.peak_memory() end

---@return boolean
function core.stderr_is_terminal() end

return core
