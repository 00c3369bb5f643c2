-- The report of `gpux run`, in the sections that Nsight Compute's users know.
local bottleneck = require "gpux.result.bottleneck"
local dotted = require "gpux.columns.dotted"
local format = require "gpux.base.format"
local isa = require "gpux.arch.isa"
local profile_text = require "gpux.observe.profile_text"
local result = require "gpux.result"
local tables = require "gpux.base.tables"

local number, percent = format.number, format.percent
local BAR, LONGEST_NAME = 30, 60

---@param count integer
---@param noun string whose plural adds an s
---@return string
local function counted(count, noun)
  return ("%s %s%s"):format(number(count), noun, count == 1 and "" or "s")
end

---Templates make names of a thousand characters, which the JSON keeps.
---@param name string
---@return string
local function shortened(name)
  return #name > LONGEST_NAME and name:gsub("%b<>", "<...>"):gsub("^.*::([^:]+::[^:]+)$", "...::%1") or name
end

---@param title string
---@param rows string[][]
---@param right? table<integer, boolean>
---@return string[]
local function section(title, rows, right)
  local lines = tables.map(format.columns(rows, right or { [2] = true }), function(line)
    return "  " .. line
  end)
  return #rows > 0 and tables.join({ "", title }, lines) or {}
end

---@param r gpux.Result
---@return string[]
local function summary(r)
  return section("Summary", {
    { "time", format.seconds(r.seconds), "with launch latency" },
    { "cycles", number(r.cycles) },
    { "warp instructions", number(r.warp_instructions) },
    { "IPC", number(r.ipc), "per SM" },
    { "SIMD efficiency", percent(r.simd_efficiency) },
    { "bottleneck", r.bottleneck, bottleneck.explanations[r.bottleneck] },
  })
end

---@param r gpux.Result
---@return string[]
local function sampled(r)
  local s, rows = r.sampled, {}
  if not s then
    return {}
  end
  local is_whole = s.method == "whole"
  rows[1] =
    { "timed", percent(s.timed_share), is_whole and "as " .. s.reason or "of the instructions, by " .. s.method }
  rows[2] = { "error", percent(s.error), "the most by which cycles should differ from full detail" }
  rows[3] = not s.outputs_valid and { "outputs", "invalid", "work was skipped, so they were not checked" } or nil
  return section(is_whole and "Sampling" or "Sampled: the figures here are estimates", rows)
end

---@param r gpux.Result
---@return string[]
local function speed_of_light(r)
  local rows = {}
  local function add(name, share)
    rows[#rows + 1] = { name, percent(share), format.bar(share, BAR) }
  end
  add("issue slots", r.issue_utilization)
  for _, name in ipairs(result.units) do
    if r.units[name] then
      add(name .. " unit", r.units[name].utilization)
    end
  end
  for _, name in ipairs { "register_file", "shared", "l1", "crossbar", "l2", "l3", "dram", "links" } do
    if r[name] then
      add(name, r[name].utilization)
    end
  end
  return section("Speed of light (share of peak)", rows)
end

local REGISTERS_FROM = { ptxas = "counted by ptxas", estimate = "an estimate", launch = "set by the launch" }

---@param r gpux.Result
---@return string[]
local function occupancy(r)
  local o = r.occupancy
  if not o.theoretical then -- it only copied
    return {}
  end
  return section("Occupancy" .. (#r.launches > 1 and " (limits of the longest launch)" or ""), {
    {
      "theoretical",
      percent(o.theoretical),
      ("%s, %s per SM; limited by %s"):format(
        counted(o.blocks_per_sm, "block"),
        counted(o.warps_per_sm, "warp"),
        o.limiter
      ),
    },
    { "achieved", percent(o.achieved) },
    { "waves", number(o.waves), counted(r.blocks, "block") },
    { "registers a thread", number(r.registers), REGISTERS_FROM[r.registers_from] },
  })
end

---@param r gpux.Result
---@return string[]
local function warp_states(r)
  local rows = tables.map(result.largest_states(r.states), function(name)
    local share = r.states[name] / r.warp_cycles
    return { name, ("%.2f"):format(r.states[name] / r.warp_instructions), percent(share), format.bar(share, BAR) }
  end)
  return section("Warp states (cycles per instruction, share of warp cycles)", rows, { [2] = true, [3] = true })
end

---@param r gpux.Result
---@return string? # nil if there are none
local function spills(r)
  local stores, loads = r.l1.spill_stores, r.l1.spill_loads
  if stores + loads == 0 then
    return nil
  end
  local share = percent((stores + loads) / r.warp_instructions)
  return ("%s and %s, %s of the warp instructions"):format(counted(stores, "store"), counted(loads, "load"), share)
end

---@param r gpux.Result
---@return string[]
local function memory(r)
  local rows = { { "", "requests", "sectors", "hit rate", "capacity" } }
  for _, level in ipairs { "l1", "l2", "l3" } do
    local c = r[level]
    rows[#rows + 1] = c
      and {
        level,
        number(c.requests),
        number(c.sectors),
        percent(c.hit_rate),
        c.capacity and format.bytes(c.capacity) or "",
      }
  end
  local dram = r.dram
  return tables.join(section("Memory", rows, { false, true, true, true, true }), {
    ("  shared: %s requests, %s bank conflicts"):format(number(r.shared.requests), number(r.shared.conflicts)),
    ("  dram: %s read, %s written, %s, %s row hits"):format(
      format.bytes(dram.read_bytes),
      format.bytes(dram.write_bytes),
      format.rate(dram.bytes_per_second),
      percent(dram.row_hit_rate)
    ),
    spills(r) and "  spills: " .. spills(r),
  })
end

---@param r gpux.Result
---@return string[]
local function kernels(r)
  local all_cycles = math.max(tables.sum(r.launches, "cycles"), 1) -- more than the run's, if launches overlap
  local rows = tables.map(tables.group(r.launches, "kernel"), function(launches)
    local cycles = tables.sum(launches, "cycles")
    return { shortened(launches[1].kernel), number(#launches), number(cycles), percent(cycles / all_cycles) }
  end)
  return section("Kernels", tables.join({ { "", "launches", "cycles", "share" } }, rows), { false, true, true, true })
end

---@param r gpux.Result
---@return string[]
local function transfers(r)
  local links, copied, rows = r.links or {}, tables.sum(r.copies or {}, "bytes"), {}
  rows[#rows + 1] = (r.gpus or 1) > 1 and { "GPUs", number(r.gpus), "counts are their sums, and rates their means" }
    or nil
  rows[#rows + 1] = r.copies and { "copied", format.bytes(copied), ("in %s copies"):format(number(#r.copies)) }
  rows[#rows + 1] = links.pcie_bytes and { "over PCIe", format.bytes(links.pcie_bytes) }
  rows[#rows + 1] = links.nvlink_bytes and { "over NVLink", format.bytes(links.nvlink_bytes) }
  return section("Transfers", rows)
end

---@param r gpux.Result
---@return string[]
local function metrics(r)
  return section(
    "Metrics",
    tables.map(dotted.names({ r.metrics }, ""), function(name)
      local value = dotted.get(r.metrics, name)
      return { name, type(value) == "table" and format.exact(value) or number(value) }
    end)
  )
end

---@param r gpux.Result
---@return string[]
local function own_counters(r)
  return section(
    "Counted by policies and stages",
    tables.map(tables.sorted_keys(r.counters or {}), function(name)
      return { name, number(r.counters[name]) }
    end)
  )
end

---@param t table from gpux.observe.flags
---@return string[]
local function timeline(t)
  return section("Timeline", {
    { "file", t.file .. " (open it at ui.perfetto.dev, where 1 us stands for 1 cycle)" },
    { "cycles", (t.from == t.to and "none, as %d is after the run's end" or "%d:%d"):format(t.from, t.to) },
    { "shows", #t.sms <= 8 and "SM " .. table.concat(t.sms, ", ") or #t.sms .. " SMs" },
    t.cut and { "cut", ("the SMs are shown only up to cycle %d, because of --max-slices"):format(t.cut) },
  }, {})
end

local report = { short_name = shortened, sampled = sampled, spills = spills }

---@param work gpux.Workload
---@return string
function report.parameters(work)
  local unused, settings = work.unused and work.unused(work.params) or {}, {}
  for _, name in ipairs(tables.sorted_keys(work.params)) do
    settings[#settings + 1] = not tables.find(unused, name) and name .. "=" .. format.exact(work.params[name]) or nil
  end
  return table.concat(settings, " ")
end

---@param arch gpux.Arch
---@return string
function report.machine(arch)
  return ("on %s: %s at %s, %s, warp size %d, %s scheduler"):format(
    arch.name,
    counted(arch.sms, "SM"),
    format.hertz(arch.clock),
    counted(arch.sm.partitions, "partition"),
    arch.sm.warp_size,
    arch.sm.scheduler
  )
end

local CODES = { sass = "SASS", ptx = "PTX", trace = "a trace", mixed = "PTX and SASS" }

---@param arch gpux.Arch
---@param r gpux.Result
---@return string? # nil if no kernel ran
function report.code(arch, r)
  local target = r.isa and (r.isa == "mixed" and " for several targets" or " for " .. r.isa) or ""
  local native = isa.native(arch)
  local reason = native and ", in place of the arch's own sm_" .. native or ", as the arch has no target of its own"
  local own = r.native_isa == false and reason or ""
  local code = r.code == "mixed" and not r.isa and "PTX and a trace" or CODES[r.code]
  return code and "code: " .. code .. target .. own
end

---@param arch gpux.Arch
---@param work gpux.Workload
---@param r gpux.Result
---@return string[]
function report.lines(arch, work, r)
  local heading = {
    ("%s %s"):format(work.name, report.parameters(work)),
    report.machine(arch),
    report.code(arch, r),
  }
  if not r.cycles then
    return tables.join(
      heading,
      section("No launch was timed", { { "warp instructions", number(r.warp_instructions) } }),
      metrics(r)
    )
  end
  return tables.join(
    heading,
    sampled(r),
    summary(r),
    speed_of_light(r),
    occupancy(r),
    warp_states(r),
    memory(r),
    transfers(r),
    #r.launches > 1 and kernels(r) or {},
    own_counters(r),
    metrics(r),
    r.profile and profile_text(r.profile) or {},
    r.pipeline and { "", r.pipeline } or {},
    r.timeline and timeline(r.timeline) or {}
  )
end

return report
