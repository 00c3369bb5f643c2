-- gpux: describe a GPU, run kernels on it, and sweep its design. See docs/lua.md.
local arch = require "gpux.arch"
local calls = require "gpux.base.calls"
local core = require "gpux.core"
local policy = require "gpux.policy"
local sparse = require "gpux.data.sparse"
local tables = require "gpux.base.tables"
local workload = require "gpux.workload"

-- These four bring half of the library with them, which a short run should not wait for.

---@param source string|gpux.File|gpux.CudaText
---@param options? gpux.CudaOptions
---@return gpux.Module
local function cuda(source, options)
  return require "gpux.cuda"(source, options)
end

---@param spec gpux.SweepSpec
---@return gpux.Study
local function sweep(spec)
  return require "gpux.sweep"(spec)
end

---@param spec gpux.SearchSpec
---@return gpux.Study
local function search(spec)
  return require "gpux.sweep.search"(spec)
end

---@param folder string
---@return gpux.Study
local function load_study(folder)
  return require("gpux.study.load").study(folder)
end

local gpux = {
  version = core.version,
  arch = arch.new,
  archs = arch.presets,
  occupancy = require "gpux.arch.occupancy",
  kernel = require "gpux.kernel",
  ptx = require("gpux.cuda.ptx").load,
  cuda = cuda,
  device = require("gpux.runtime.device").new,
  system = require("gpux.runtime.system").new,
  systems = require("gpux.runtime.system").presets,
  workload = workload.new,
  workloads = workload.built_in,
  run = workload.run,
  scheduler = policy.maker "scheduler",
  placement = policy.maker "placement",
  observer = policy.maker "observer",
  bypass = policy.maker "bypass",
  prefetcher = policy.maker "prefetcher",
  replacement = policy.maker "replacement",
  dispatcher = policy.maker "dispatcher",
  instruction = policy.maker "instruction",
  sweep = sweep,
  search = search,
  load = load_study,
  file = require("gpux.data.file").new,
  npy = require("gpux.data.array_file").describe,
  matrix = sparse.matrix,
  graph = sparse.graph,
  estimate = calls.guard(tables.merge((require "gpux.estimate")), "gpux.estimate."),
}

return calls.refuse_settings(calls.guard(gpux, "gpux."))
