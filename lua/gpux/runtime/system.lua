-- Several identical GPUs, joined by links and run by one clock. See docs/streams.md.
local RunLog = require "gpux.runtime.run_log"
local Queue = require "gpux.runtime.queue"
local archs = require "gpux.arch"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local core = require "gpux.core"
local device = require "gpux.runtime.device"
local files = require "gpux.base.files"
local lua_file = require "gpux.base.lua_file"

local system = {}

---@class gpux.SystemSpec
---@field name string?
---@field description string?
---@field arch gpux.ArchSpec
---@field gpus integer
---@field link ("auto"|"pcie"|"nvlink"|"nvswitch")? "auto" is a switch if the arch has NVLink, and otherwise PCIe

---One direction of a connection.
---@class gpux.Link
---@field kind "pcie"|"nvlink"
---@field from integer|"host"|"switch"
---@field to integer|"host"|"switch"
---@field bandwidth integer bytes a second, this way
---@field bytes integer carried so far

---@class gpux.System
---@field name string
---@field description string
---@field arch gpux.Arch
---@field link string
---@field gpus gpux.Device[]
---@field package queue gpux.Queue
local System = {}
System.__index = calls.index_fixed(System)
calls.seal(System, "a system", "make another with gpux.system { ... }")

local PRESETS = files.home .. "/archs/systems"
local LINKS = { "auto", "pcie", "nvlink", "nvswitch" }

---@return string[]
function system.presets()
  return files.lua_names(PRESETS)
end

---Within gpux.run, the system's work counts towards the result.
---@param self gpux.System
local function join_run(self)
  local run_log = RunLog.current()
  if not run_log then
    return
  elseif run_log.observers then
    run_log.observers:refuse_timelines_of "a system"
  end
  run_log:follow(self.queue)
  for _, gpu in ipairs(self.gpus) do
    gpu.observers, gpu.sampling = run_log.observers, run_log.sampling
  end
end

---@param spec gpux.SystemSpec
---@return gpux.System
local function build(spec)
  check.fields("system", spec, { "name", "description", "arch", "gpus", "link" })
  local arch = archs.new(spec.arch or check.wrong("the system's arch", nil, "an arch or a preset's name"))
  local count = check.whole("gpus", spec.gpus, 1, core.max_gpus)
  local link = check.one_of("link", spec.link == nil and "auto" or spec.link, LINKS)
  link = link ~= "auto" and link or arch.nvlink.links > 0 and "nvswitch" or "pcie"
  local self = setmetatable({
    name = check.type("the system's name", spec.name or ("%d x %s"):format(count, arch.name), "string"),
    description = check.type("the system's description", spec.description or "", "string"),
    fixed = { arch = arch, link = link, gpus = {} },
    queue = Queue.new(arch, count, link),
  }, System)
  for number = 1, count do
    self.gpus[number] = device.of_system(self.queue, number)
  end
  join_run(self)
  return self
end

---@param spec gpux.SystemSpec|string a description, a preset's name, or the path of a file that returns a description
---@return gpux.System
function system.new(spec)
  if type(spec) == "table" and not getmetatable(spec) then
    return build(spec)
  elseif type(spec) ~= "string" then
    return check.wrong("gpux.system", spec, "a preset's name, a file's path or { arch = ..., gpus = ... }")
  end
  return lua_file.load(lua_file.locate("system", spec, PRESETS), "{ arch = ..., gpus = ... }", build)
end

---Waits for every GPU's streams, and gives the result of their work since the last sync.
---@return gpux.Result
function System:sync()
  return self.queue:sync()
end

---@return gpux.Link[]
function System:links()
  return self.queue.handle:links()
end

---@param problem any why its scope is ending, if it is an error
function System:__close(problem)
  self.queue:close(problem)
end

---Finishes the queued work, and frees the GPUs and their arrays.
function System:close()
  self.queue:close()
end

function System:__tostring()
  return "system " .. self.name
end

calls.guard(System, "system:")

return system
