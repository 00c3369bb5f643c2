-- Energy: a result's counters, times what one event costs. The formulas work in picojoules, at one volt.
local archs = require "gpux.arch"
local area = require "gpux.estimate.area"
local check = require "gpux.base.check"
local costs = require "gpux.estimate.costs"
local rates = require "gpux.result.rates"
local tables = require "gpux.base.tables"

local energy = {}

---@class gpux.EnergyEstimate
---@field total number joules
---@field power number watts, over the result's `seconds`
---@field voltage number of the die
---@field parts table<string, number> joules; they sum to `total`
---@field is_estimate true

local PJ_PER_JOULE = 1e12
local WORD = 4

local COSTED_UNITS = tables.keep(rates.units, function(unit)
  return unit ~= "custom" and unit ~= "imad" -- no table can price the first, and the second is integer work
end)

---A byte costs more in a larger array, whose wires grow with its side.
---@param cost gpux.CostValues
---@param array_bytes number
---@return number
local function sram_byte(cost, array_bytes)
  local wires = cost["energy.sram.growth"] * math.sqrt(array_bytes / 1024)
  return (cost["energy.sram.byte"] + wires) * cost["scale.sram_energy"]
end

---A busy cycle costs what the core's f16 FLOPs would, whatever the type; int8 has twice as many.
---@param arch gpux.Arch
---@param r gpux.Result
---@param cost gpux.CostValues
---@return number
local function of_tensor_cores(arch, r, cost)
  local flops = arch.sm.units.tensor.flops
  return r.units.tensor.busy_cycles
    * math.max(flops.f16, flops.bf16, 2 * flops.tf32, flops.int8 / 2)
    * cost["energy.tensor.flop"]
end

---The counters do not say which unit had the idle lanes, so each gets the mean.
---@param arch gpux.Arch
---@param r gpux.Result
---@param cost gpux.CostValues
---@return table<string, number>
local function of_sms(arch, r, cost)
  local logic = cost["scale.logic_energy"]
  local active = r.thread_instructions / math.max(r.warp_instructions, 1)
  local parts, operand_words = { front_ends = r.warp_instructions * cost["energy.sm.instruction"] * logic }, 0
  for _, unit in ipairs(COSTED_UNITS) do
    local multiplies = unit == "int" and r.units.imad and r.units.imad.instructions or 0
    local lanes = (r.units[unit].instructions + multiplies) * active
    local work = unit == "tensor" and of_tensor_cores(arch, r, cost) or lanes * cost["energy.lane." .. unit]
    parts[unit], operand_words = work * logic, operand_words + lanes * (unit == "fp64" and 2 or 1)
  end
  local register_file = WORD * arch["sm.registers"] / arch["sm.partitions"]
  parts.registers = operand_words * cost["energy.sm.operands"] * WORD * sram_byte(cost, register_file)
  local shared_array = area.is_unified(arch) and arch["l1.size"] or arch["sm.shared.size"]
  parts.shared = r.shared.passes * arch["sm.shared.banks"] * WORD * sram_byte(cost, shared_array)
  return parts
end

---Sectors pass through the array when they are asked for, and when they are filled.
---@param arch gpux.Arch
---@param r gpux.Result
---@param cost gpux.CostValues
---@param level string
---@return number?
local function of_cache(arch, r, cost, level)
  local counted = r[level]
  if not counted then
    return nil
  end
  local is_l1 = level == "l1"
  -- L1 writes through, so only the later levels read a sector again to pass it on.
  local sectors = counted.sectors + counted.fetched_sectors + (is_l1 and 0 or counted.written_sectors)
  local array = arch[level .. ".size"] / (is_l1 and 1 or arch[level .. ".slices"])
  return sectors * arch[level .. ".sector"] * sram_byte(cost, array)
end

---@param arch gpux.Arch
---@param r gpux.Result
---@param cost gpux.CostValues
---@param die number mm2
---@return table<string, number>
local function of_memory(arch, r, cost, die)
  -- A sector that goes on to another domain counts twice. Idle wires of a wide link cost nothing.
  local crossing = r.l2.sectors * arch["l2.sector"]
  local distance = math.sqrt(die) / 2 -- the mean way along the axes from a point of a square to its middle
  return {
    l1 = of_cache(arch, r, cost, "l1"),
    l2 = of_cache(arch, r, cost, "l2"),
    l3 = of_cache(arch, r, cost, "l3"),
    crossbar = crossing * distance * cost["energy.chip.wire"] * cost["scale.wire_energy"],
  }
end

---@param arch gpux.Arch
---@param r gpux.Result
---@param cost gpux.CostValues
---@return table<string, number>
local function of_dram(arch, r, cost)
  return {
    dram = (r.dram.read_bytes + r.dram.write_bytes) * (cost["energy.dram.byte"] + cost["energy.dram.interface"]),
    dram_rows = (r.dram.requests - r.dram.row_hits) * arch["dram.row_size"] * cost["energy.dram.row_byte"],
  }
end

---A gate's speed is about proportional to the voltage above its threshold.
---@param arch gpux.Arch
---@param cost gpux.CostValues
---@return number
local function voltage_of(arch, cost)
  local needed = cost["voltage.threshold"] + cost["voltage.per_ghz"] * arch.clock / 1e9
  return cost["voltage.supply"] > 0 and cost["voltage.supply"] or math.max(needed, cost["voltage.least"])
end

---@param result any
local function check_timed(result)
  if type(result) ~= "table" or archs.is(result) or not result.warp_instructions then
    check.wrong("estimate.energy", result, "the result of a launch or of gpux.run")
  elseif not result.cycles then
    check.fail "estimate.energy needs a timed result, and this one ran with timing = false"
  end
end

---@param spec gpux.ArchSpec the design that gave the result
---@param result gpux.Result
---@param cost_table? gpux.CostsSpec
---@return gpux.EnergyEstimate
function energy.of(spec, result, cost_table)
  check_timed(result)
  local arch = archs.given("gpux.estimate.energy", spec)
  local checked = costs.of_arch(arch, cost_table)
  local cost, die = costs.values(checked), area.of(arch, checked).total
  local gpus, volts = result.gpus or 1, voltage_of(arch, cost)
  local on_die = tables.merge(of_sms(arch, result, cost), of_memory(arch, result, cost, die))
  on_die.clock = gpus * die * result.cycles * cost["energy.chip.clock"]
  -- Leakage's current itself grows with about the square of the voltage.
  local leakage = die * cost["energy.chip.static"] * volts * volts * volts
  local parts = {
    static = gpus * leakage * result.seconds,
    dram_static = gpus * arch["dram.bandwidth"] / 1e9 * cost["energy.dram.static"] * result.seconds,
  }
  for name, picojoules in pairs(on_die) do
    parts[name] = picojoules * volts * volts / PJ_PER_JOULE
  end
  for name, picojoules in pairs(of_dram(arch, result, cost)) do -- DRAM has a supply of its own
    parts[name] = picojoules / PJ_PER_JOULE
  end
  local total = tables.sum(tables.sorted_keys(parts), function(name)
    return parts[name]
  end)
  return { total = total, power = total / result.seconds, voltage = volts, parts = parts, is_estimate = true }
end

return energy
