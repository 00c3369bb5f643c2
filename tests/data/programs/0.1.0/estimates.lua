-- Area, energy and cost tables.
local common = require "common"
local gpux = require "gpux"

local same = common.same

local ENTRIES = [[
  scale.logic scale.sram scale.logic_energy scale.sram_energy scale.wire_energy area.sm.partition
  area.sm.issue_slot area.sm.issue_lane area.sm.warp area.sm.thread area.sm.block area.sm.register_byte
  area.sm.rest area.sm.overhead area.lane.fp32 area.lane.int area.lane.fp64 area.lane.sfu area.lane.fp16
  area.lane.ldst area.lane.ldst_entry area.lane.borrowed area.tensor.core area.tensor.f16 area.tensor.bf16
  area.tensor.tf32 area.tensor.int8 area.tensor.shared area.shared.bank area.shared.crosspoint
  area.cache.l1_byte area.cache.l2_byte area.cache.l3_byte area.cache.tag area.cache.sector area.cache.way
  area.cache.port_byte area.cache.mshr area.cache.write_buffer area.cache.slice area.chip.link_byte
  area.chip.rest area.dram.phy area.dram.channel area.dram.entry energy.sm.instruction energy.sm.operands
  energy.lane.fp32 energy.lane.int energy.lane.fp64 energy.lane.sfu energy.lane.fp16 energy.lane.ldst
  energy.tensor.flop energy.sram.byte energy.sram.growth energy.chip.wire energy.chip.static energy.dram.byte
  energy.dram.row_byte]]
for name in ("12nm 12nm_gddr6 5nm 5nm_gddr6 6nm 7nm"):gmatch "%S+" do
  local costs = gpux.estimate.costs(name)
  same(costs.name, name)
  common.has(costs, { number = ENTRIES, string = "description" })
  common.has(costs:table(), { number = ENTRIES })
end

local design = common.small:with { l3 = { size = "1MiB", slices = 2 } }
local area = gpux.estimate.area(design)
common.has(area, { number = "total sm", boolean = "is_estimate" })
common.has(area.parts, {
  number = "front_ends warp_slots registers fp32 int fp64 sfu fp16 tensor ldst l1 shared sm_rest crossbar l2 l3 dram rest",
})

local result = gpux.run(design, gpux.workload("vecadd"):with { n = 64 })
local energy = gpux.estimate.energy(design, result)
common.has(energy, { number = "total power", boolean = "is_estimate" })
common.has(energy.parts, {
  number = "front_ends fp32 int fp64 sfu fp16 ldst tensor registers shared l1 l2 l3 crossbar dram dram_rows static",
})

local mine = gpux.estimate.costs { base = "7nm", area = { lane = { fp64 = 0 } } }
same(gpux.estimate.area("a100", mine).parts.fp64, 0)
same(gpux.estimate.energy(design, result, mine:with { ["energy.dram.byte"] = 0 }).parts.dram, 0)
local file = common.write("costs.lua", 'return { base = "5nm", ["area.chip.rest"] = 2e6 }')
same(gpux.estimate.area(design, file).parts.rest, 2)
