-- What `gpux exec` says of a program's kernels, copies and memsets.
local format = require "gpux.base.format"
local profile_text = require "gpux.observe.profile_text"
local report = require "gpux.cli.report"
local result = require "gpux.result"
local tables = require "gpux.base.tables"
local transfer_time = require "gpux.exec.transfer_time"

local number, percent = format.number, format.percent

local program_report = {}

---The sum of each kernel's launches, in order of their first.
---@param arch gpux.Arch
---@param r gpux.Result
---@return gpux.Result[]
function program_report.kernels(arch, r)
  return tables.map(tables.group(r.launches, "kernel"), function(launches)
    return tables.merge(result.sum(arch, launches), { kernel = launches[1].kernel, launch_count = #launches })
  end)
end

---@param name string
---@param launches integer
---@param r gpux.Result
---@return string[]
local function row(name, launches, r)
  return {
    report.short_name(name),
    number(launches),
    format.seconds(r.seconds),
    number(r.cycles),
    number(r.warp_instructions),
    number(r.ipc),
    percent(r.occupancy.achieved),
    percent(r.dram.utilization),
    r.bottleneck,
  }
end

---@param kernels gpux.Result[]
---@return string[]
local function notes(kernels)
  local lines, is_mixed = {}, tables.any(kernels, "isa")
  for _, r in ipairs(kernels) do
    lines[#lines + 1] = is_mixed and not r.isa and report.short_name(r.kernel) .. " ran from PTX" or nil
    lines[#lines + 1] = report.spills(r) and ("%s spills: %s"):format(report.short_name(r.kernel), report.spills(r))
  end
  return #lines > 0 and tables.join({ "" }, lines) or {}
end

---@class gpux.WholeProgram
---@field transfers gpux.Transfers?
---@field program_seconds number the result's, and those of the transfers

---@param whole gpux.WholeProgram
---@return string[]
local function transfer_lines(whole)
  if not whole.transfers then
    return {}
  end
  local rows = { { "transfer", "calls", "time", "bytes" } }
  for _, kind in ipairs(transfer_time.KINDS) do
    local sum, name = whole.transfers[kind], kind:gsub("_", " ")
    rows[#rows + 1] = sum and { name, number(sum.calls), format.seconds(sum.seconds), format.bytes(sum.bytes) }
  end
  local total = ("The program takes %s with these copies and memsets."):format(format.seconds(whole.program_seconds))
  return tables.join({ "" }, format.columns(rows, { false, true, true, true }), { "", total })
end

---@param arch gpux.Arch
---@param work gpux.Workload
---@param r gpux.Result
---@param whole gpux.WholeProgram
---@param in_detail boolean
---@return string[]
function program_report.lines(arch, work, r, whole, in_detail)
  local rows = { { "kernel", "launches", "time", "cycles", "warp instr.", "IPC", "occupancy", "DRAM", "bottleneck" } }
  local kernels = program_report.kernels(arch, r)
  for _, kernel in ipairs(kernels) do
    rows[#rows + 1] = row(kernel.kernel, kernel.launch_count, kernel)
  end
  rows[#rows + 1] = #kernels > 0 and (#kernels > 1 or kernels[1].cycles ~= r.cycles) and row("all", #r.launches, r)
    or nil
  local is_full = in_detail or r.timeline or r.pipeline
  return tables.join(
    is_full and report.lines(arch, work, r)
      or { ("%s %s"):format(work.name, report.machine(arch)), report.code(arch, r) },
    is_full and {} or report.sampled(r),
    { "" },
    #rows > 1 and format.columns(rows, { false, true, true, true, true, true, true, true })
      or { "No kernel ran to its end." },
    notes(kernels),
    transfer_lines(whole),
    r.profile and not is_full and profile_text(r.profile) or {}
  )
end

return program_report
