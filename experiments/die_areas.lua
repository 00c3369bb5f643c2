-- How far are the estimates from real chips? The tags in brackets are listed in docs/estimates.md.
--
-- Area is that of the full die, with the SMs, L2 and memory interfaces that the product disables.
-- One area in the cost tables is fitted, on V100; the other chips are held out. Power is the
-- product's, and its TDP is a limit, not a measurement: it can only show a gross error.
local format = require "gpux.base.format"
local gpux = require "gpux"

local CHIPS = {
  { preset = "v100", mm2 = 815, tdp = 250 }, -- mm2: [WP]; tdp: [W]
  { preset = "t4", mm2 = 545, tdp = 70 }, -- [W]
  { preset = "a100", mm2 = 826, tdp = 400 }, -- [WP]
  { preset = "mi210", mm2 = 724, tdp = 300 }, -- [W]
  { preset = "h100", mm2 = 814, tdp = 700 }, -- [WP]
  { preset = "l40", mm2 = 609, tdp = 300 }, -- [W]
}

---@param chip table
---@return string[]
local function area_row(chip)
  local die = gpux.arch(gpux.arch(chip.preset).chip)
  local area = gpux.estimate.area(die)
  return {
    chip.preset,
    die.chip,
    die.process,
    ("%d"):format(die.sms),
    ("%.2f"):format(area.sm),
    ("%.0f"):format(area.total),
    ("%d"):format(chip.mm2),
    ("%+d%%"):format(math.floor(100 * (area.total / chip.mm2 - 1) + 0.5)),
    chip.preset == "v100" and "fitted" or "held out",
  }
end

---@param chip table
---@return string[]
local function power_row(chip)
  -- Without the gap between launches, a short run stands for a long one.
  local arch = gpux.arch(chip.preset):with { ["dispatch.launch_latency"] = 0 }
  local threads = 2 * arch.sm.warp_size * arch.sm.partitions * arch.sms
  local fma = gpux.run(arch, gpux.workload("fma_chain"):with { n = threads, fmas = 2048, ilp = 4 })
  local triad = gpux.run(arch, gpux.workload("triad"):with { n = 1 << 19 })
  return {
    chip.preset,
    ("%.0f%%"):format(100 * fma.units.fp32.utilization),
    ("%.0f"):format(gpux.estimate.energy(arch, fma).power),
    ("%.0f%%"):format(100 * triad.dram.utilization),
    ("%.0f"):format(gpux.estimate.energy(arch, triad).power),
    ("%d"):format(chip.tdp),
  }
end

---@param title string
---@param header string[]
---@param row_of fun(chip: table): string[]
---@param right table<integer, boolean>
local function show(title, header, row_of, right)
  local rows = { header }
  for _, chip in ipairs(CHIPS) do
    rows[#rows + 1] = row_of(chip)
  end
  print(title .. "\n\n" .. table.concat(format.columns(rows, right), "\n"))
end

show(
  "Estimated area of the full die, in mm2",
  { "preset", "die", "process", "SMs", "one SM", "estimate", "published", "error" },
  area_row,
  { [4] = true, [5] = true, [6] = true, [7] = true, [8] = true }
)
show(
  "\nEstimated power of the product, in watts",
  { "preset", "fp32 busy", "fma_chain", "DRAM busy", "triad", "TDP" },
  power_row,
  { false, true, true, true, true, true }
)
