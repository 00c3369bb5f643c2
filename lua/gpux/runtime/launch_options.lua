-- Checks a launch's options, and gives them as the engine takes them.
local ObserverSet = require "gpux.observe"
local check = require "gpux.base.check"
local command_line = require "gpux.base.options"
local core = require "gpux.core"
local shape = require "gpux.base.shape"
local tables = require "gpux.base.tables"

---@class gpux.LaunchOptions: gpux.ObserveOptions
---@field grid gpux.Shape
---@field block gpux.Shape
---@field args any[]?
---@field code gpux.Code?
---@field constants table<string, string|gpux.Array>? the bytes of `__constant__` variables, by name
---@field variables integer? the address of the module's variables, instead of the device's own copy
---@field print fun(text: string)? takes what the kernel prints, instead of standard output
---@field stack integer? bytes a thread for recursion
---@field shared integer? dynamic bytes a block
---@field registers integer? for occupancy, instead of the kernel's own count
---@field max_blocks_per_sm integer?
---@field carveout integer? the per cent of `sm.shared.size` that the kernel prefers to have set aside
---@field max_cycles integer?
---@field cluster gpux.Shape? blocks that run together and share their shared memory
---@field cooperative boolean? all blocks are resident at once, as a grid barrier needs
---@field threads integer? of the host, to share out its SMs
---@field timing boolean? false executes without the timing model
---@field sampling gpux.SamplingSpec? times part of the work, and estimates the rest

local LAUNCH_FIELDS = tables.join({
  "grid",
  "block",
  "args",
  "code",
  "constants",
  "variables",
  "print",
  "stack",
  "shared",
  "registers",
  "max_blocks_per_sm",
  "carveout",
  "max_cycles",
  "timing",
  "threads",
  "sampling",
  "cluster",
  "cooperative",
}, ObserverSet.FIELDS)

local LARGEST_COUNT = 0xFFFFFFFF

local launch_options = { LARGEST_STACK = 512 * 1024 }

---@param constants any
---@return string[] # names and their bytes in turn
local function constants_of(constants)
  for name in pairs(check.type("constants", constants, "table")) do
    check.type("a name in constants", name, "string")
  end
  local list = {}
  for _, name in ipairs(tables.sorted_keys(constants)) do
    local value = constants[name]
    local bytes = core.system_of(value) and core.bytes_of(value) or value
    if type(bytes) ~= "string" then
      check.wrong(("constant '%s'"):format(name), value, "an array, or bytes from string.pack")
    end
    table.move({ name, bytes }, 1, 2, #list + 1, list)
  end
  return list
end

---@param text string
local function write(text)
  io.stdout:write(text)
end

---It is called while the queue is being tidied, which an error must not interrupt.
---@param print fun(text: string)
---@return fun(text: string)
local function printer_of(print)
  return function(text)
    local is_done, problem = pcall(print, text)
    if not is_done then
      check.warn("a launch's print function failed: " .. tostring(problem))
    end
  end
end

---@param options gpux.LaunchOptions
---@return table
function launch_options.checked(options)
  check.fields("launch", options, LAUNCH_FIELDS)
  check.type("timing", options.timing or false, "boolean")
  local own_limit = check.optional_whole("max_cycles", options.max_cycles, 1)
  return {
    cluster = options.cluster == nil and { 0, 0, 0 } or shape("cluster", options.cluster),
    cooperative = check.type("cooperative", options.cooperative or false, "boolean") and 1 or 0,
    grid = shape("grid", options.grid),
    block = shape("block", options.block),
    shared = check.optional_whole("shared", options.shared, 0),
    registers = check.optional_whole("registers", options.registers, 1, LARGEST_COUNT),
    max_blocks_per_sm = check.optional_whole("max_blocks_per_sm", options.max_blocks_per_sm, 1, LARGEST_COUNT),
    carveout = check.optional_whole("carveout", options.carveout, 0, 100),
    max_cycles = own_limit and math.min(own_limit, command_line.max_cycles or own_limit) or command_line.max_cycles,
    constants = options.constants ~= nil and constants_of(options.constants) or nil,
    variables = options.variables ~= nil and check.whole("variables", options.variables, 0) or nil,
    stack = check.optional_whole("stack", options.stack, 1, launch_options.LARGEST_STACK),
    print = options.print == nil and write or printer_of(assert(check.type("print", options.print, "function"))),
  }
end

return launch_options
