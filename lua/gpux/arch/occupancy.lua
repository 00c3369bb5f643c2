-- gpux.occupancy: how many blocks fit on an SM, without simulating.
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local shape = require "gpux.base.shape"

local MOST = 0xFFFFFFFF

---@class gpux.BlockNeeds
---@field block gpux.Shape
---@field registers integer?
---@field shared integer?
---@field max_blocks_per_sm integer?
---@field carveout integer? per cent

---@param spec gpux.ArchSpec
---@param needs gpux.BlockNeeds
---@return gpux.Occupancy
return function(spec, needs)
  check.fields("occupancy", needs, { "block", "registers", "shared", "max_blocks_per_sm", "carveout" })
  local block = shape("block", needs.block)
  return arch.handle(arch.given("gpux.occupancy", spec)):occupancy {
    threads = math.tointeger(math.min(1.0 * block[1] * block[2] * block[3], MOST)),
    registers = check.optional_whole("registers", needs.registers, 0, MOST),
    shared = check.optional_whole("shared", needs.shared, 0),
    max_blocks_per_sm = check.optional_whole("max_blocks_per_sm", needs.max_blocks_per_sm, 1, MOST),
    carveout = check.optional_whole("carveout", needs.carveout, 0, 100),
  }
end
