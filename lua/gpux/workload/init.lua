-- Workloads: a host program with parameters, which makes data, launches kernels and checks them.
local ObserverSet = require "gpux.observe"
local RunLog = require "gpux.runtime.run_log"
local archs = require "gpux.arch"
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local device = require "gpux.runtime.device"
local file_type = require "gpux.base.file_type"
local files = require "gpux.base.files"
local lfs = require "lfs"
local lua_file = require "gpux.base.lua_file"
local sampling = require "gpux.result.sampling"
local tables = require "gpux.base.tables"

local workload = {}

---@class gpux.WorkloadSpec
---@field name string
---@field description string?
---@field params table<string, any>?
---@field run fun(gpu: gpux.Device, params: table<string, any>): table?
---@field unused (fun(params: table<string, any>): string[])? of a built-in one: parameters that a report leaves out

---@class gpux.Workload: gpux.WorkloadSpec
---@field params table<string, any>
local Workload = {}
Workload.__index = Workload
calls.seal(Workload, "a workload", "change its parameters with workload:with { ... }")

-- Each workload's parameters as it was defined. Its `params` is a plain table, which takes any name.
---@type table<gpux.Workload, string[]>
local declared = setmetatable({}, { __mode = "k" })

function Workload:__tostring()
  return "workload " .. self.name
end

---A new workload with some parameters changed.
---@param changes table<string, any>
---@return gpux.Workload
function Workload:with(changes)
  local params = check.changed_parameters(self.name, self.params, check.type("workload:with", changes, "table"))
  local changed = setmetatable(tables.merge(self, { params = params }), Workload)
  declared[changed] = declared[self]
  return changed
end

---@param value any
---@return boolean
function workload.is(value)
  return getmetatable(value) == Workload
end

---The parameter that a setting such as "workload.n" names; nil for an arch key.
---@param key string
---@return string?
function workload.parameter_of(key)
  return key:match "^workload%.(.*)"
end

---Catches a parameter that was given as if it were an arch key.
---@param work gpux.Workload
---@param key string
function workload.check_not_parameter(work, key)
  if work.params[key] ~= nil and not archs.has_key(key) then
    check.fail("unknown architecture key '%s'; did you mean 'workload.%s'?", key, key)
  end
end

---@return string[]
function workload.built_in()
  return files.lua_names(files.library .. "/workloads")
end

---A kind of file that serves as a workload. Each is a file in `loaders`.
---@class gpux.Loader
---@field recognises fun(path: string): boolean
---@field load fun(path: string): gpux.WorkloadSpec

---@param path string
---@return gpux.Loader?
function workload.loader_of(path)
  for _, kind in ipairs(files.lua_names(files.library .. "/loaders")) do
    local loader = require("gpux.loaders." .. kind) ---@type gpux.Loader
    if loader.recognises(path) then
      return loader
    end
  end
  return nil
end

---@param path string
---@return any
local function refuse(path)
  local mode = lfs.attributes(path, "mode")
  if not mode then
    return check.fail("there is no workload %s: no such file or folder", path)
  end
  local why = mode == "directory" and "the folder has no kernelslist.g"
    or mode ~= "file" and "a recording or a trace must be a plain file"
    or file_type.use(path)
    or "it is not a .lua file, a recording or a trace (.g, .traceg, .traceg.xz, .tracez); a program runs with gpux exec"
  return check.fail("%s is no workload: %s", path, why)
end

---@param name string
---@return gpux.Workload
local function find(name)
  if tables.find(workload.built_in(), name:lower()) then
    return workload.new((require("gpux.workloads." .. name:lower())))
  end
  local path = files.find(name) or name
  if name:lower():find "%.lua$" then
    return lua_file.load(path, "a workload", workload.new)
  end
  if not name:find "[./]" and not lfs.attributes(path, "mode") then
    return find(check.name("workload", name, workload.built_in()))
  end
  local loader = workload.loader_of(path)
  return loader and workload.new(loader.load(path)) or refuse(path)
end

local function refuse_parameters()
  check.fail 'set a workload\'s parameters with :with, as in gpux.workload("vecadd"):with { n = 64 }'
end

---@param spec gpux.Workload|gpux.WorkloadSpec|string a definition, a built-in name or a file's path
---@return gpux.Workload
function workload.new(spec)
  if type(spec) == "table" and type(rawget(spec, 1)) == "string" and not spec[2] then
    refuse_parameters()
  end
  if workload.is(spec) then
    check.fields(spec.name .. " params", spec.params, declared[spec] or tables.sorted_keys(spec.params))
    return spec --[[@as gpux.Workload]]
  elseif type(spec) == "string" then
    return find(spec)
  elseif type(spec) ~= "table" or getmetatable(spec) then
    return check.wrong("workload", spec, "a workload or a built-in one's name")
  end
  check.fields("workload", spec, { "name", "description", "params", "run", "unused" })
  local params = tables.merge(check.type("workload params", spec.params or {}, "table"))
  for name in pairs(params) do
    check.type("a parameter's name", name, "string")
  end
  local self = setmetatable({
    name = check.type("workload name", spec.name, "string"),
    description = check.type("workload description", spec.description or "", "string"),
    params = params,
    run = check.type("workload run", spec.run, "function"),
    unused = spec.unused,
  }, Workload)
  declared[self] = tables.sorted_keys(params)
  return self
end

---@class gpux.RunOptions: gpux.ObserveOptions
---@field sampling gpux.SamplingSpec?
---@field code gpux.Code?
---@field threads integer? of the host, for each launch

local RUN_FIELDS = tables.join(ObserverSet.FIELDS, { "code", "sampling", "threads" })

---@param arch gpux.ArchSpec
---@param work gpux.Workload
---@param options gpux.RunOptions
---@param setting gpux.Sampling?
---@return gpux.Result
local function run_once(arch, work, options, setting)
  local gpu <close> = device.new(arch)
  local observers = ObserverSet.new(gpu.arch, options, (RunLog.current() or {}).observers)
  local run_log <close> = RunLog.open(observers, setting, code.checked("code", options.code))
  run_log:follow(gpu.queue)
  gpu.observers, gpu.sampling, gpu.code = observers, setting, run_log.code
  gpu.threads = check.optional_whole("threads", options.threads, 1)
  local metrics = work.run(gpu, tables.merge(work.params))
  if metrics ~= nil and type(metrics) ~= "table" then
    check.wrong("what workload '" .. work.name .. "' returned", metrics, "a table of metrics, or nothing")
  end
  local total = run_log:total()
  total.metrics = metrics or {}
  if observers then
    observers:report_to(total)
  end
  return total
end

---Runs a workload on a new device, and sums its work there and on the systems that it makes.
---@param arch gpux.ArchSpec
---@param spec gpux.Workload|string
---@param options? gpux.RunOptions for all of its timed launches together
---@return gpux.Result
function workload.run(arch, spec, options)
  local work = workload.new(spec)
  options = check.type("gpux.run's options", options or {}, "table")
  for name in pairs(options) do
    if work.params[name] ~= nil and not tables.find(RUN_FIELDS, name) then
      refuse_parameters()
    end
  end
  check.fields("gpux.run", options, RUN_FIELDS)
  local setting = sampling.new(options.sampling)
  local r = run_once(arch, work, options, setting)
  if setting and sampling.must_run_again(setting, r) then
    return sampling.mark_whole(run_once(arch, work, options))
  end
  return r
end

calls.guard(Workload, "workload:")

return workload
