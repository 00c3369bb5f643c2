-- Accel-Sim traces as workloads: a kernelslist.g, its folder, or one kernel's file. See docs/traces.md.
local check = require "gpux.base.check"
local core = require "gpux.core"
local kernels = require "gpux.cuda.kernel"
local tables = require "gpux.base.tables"
local trace_list = require "gpux.data.trace_list"

local loader = {}

---@param path string
---@param info gpux.core.TraceInfo
local function warn_of_gaps(path, info)
  if info.cut_warps > 0 then
    check.warn(("%s: %d warps are missing or end in no EXIT; they run as far as they go"):format(path, info.cut_warps))
  end
  if info.approximated ~= "" then
    check.warn(("%s: the timing of %s is only a guess"):format(path, info.approximated))
  end
end

---@param handle gpux.core.Kernel
---@return string # a line for each instruction, which a profile shows as the source
local function listing_of(handle)
  local lines = tables.map(core.code(handle), "opcode")
  return table.concat(lines, "\n")
end

---@param gpu gpux.Device
---@param path string
---@param is_lenient boolean
local function replay(gpu, path, is_lenient)
  -- Opening it from Lua makes its content one of a sweep point's inputs.
  local file <close> = trace_list.open(path)
  local handle, spool, info = core.trace(file, path, path:lower():find "%.tracez$" ~= nil, is_lenient)
  local _ <close> = spool
  warn_of_gaps(path, info)
  local text = gpu.observers and listing_of(handle) or ""
  local variant = { code = "trace", text = text, handle = handle, info = handle:describe() }
  local kernel = kernels.of_variant(info.name, variant)
  local is_whole = info.blocks == info.grid[1] * info.grid[2] * info.grid[3]
  gpu:launch(kernel, { grid = is_whole and info.grid or info.blocks, block = info.block })
  collectgarbage("step", 16 + variant.info.instructions) -- about the kernel's KiB, which Lua cannot see
end

---@param path string
---@return boolean
function loader.recognises(path)
  return trace_list.locate(path) ~= nil
end

---@param path string
---@return gpux.WorkloadSpec
function loader.load(path)
  local located = assert(trace_list.locate(path))
  if located:find "/kernelslist%.g$" and not path:find "kernelslist%.g$" then
    trace_list.check_sole_context(located)
  end
  trace_list.kernels(located) -- a missing file shows now, and not once in each point of a sweep
  return {
    name = trace_list.name_of(located),
    description = "Replays the Accel-Sim trace " .. located,
    params = { kernels = "all", lenient = false },
    run = function(gpu, params)
      check.type("the trace's parameter lenient", params.lenient, "boolean")
      for _, kernel in ipairs(trace_list.choose(trace_list.kernels(located), params.kernels)) do
        replay(gpu, kernel, params.lenient)
      end
    end,
  }
end

return loader
