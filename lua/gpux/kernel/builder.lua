-- `k`, the first argument of a kernel's body. The other files of the language add their methods.
local calls = require "gpux.base.calls"
local check = require "gpux.base.check"
local operand = require "gpux.kernel.operand"
local tables = require "gpux.base.tables"
local types = require "gpux.kernel.types"

---@class gpux.Coordinates
---@field x gpux.Value
---@field y gpux.Value
---@field z gpux.Value

---@class gpux.Builder
---@field thread gpux.Coordinates
---@field block gpux.Coordinates
---@field block_dim gpux.Coordinates
---@field grid_dim gpux.Coordinates
---@field cluster gpux.Coordinates
---@field cluster_dim gpux.Coordinates in blocks
---@field cluster_rank gpux.Value of the block in its cluster
---@field cluster_size gpux.Value
---@field lane gpux.Value
---@field warp_size integer
local K = {}

local Builder = {}
calls.seal(Builder, "k", "the arch and the launch decide it")

local COORDINATES = {
  thread = "%tid",
  block = "%ctaid",
  block_dim = "%ntid",
  grid_dim = "%nctaid",
  cluster = "%clusterid",
  cluster_dim = "%cluster_nctaid",
}
local SCALARS = { lane = "%laneid", cluster_rank = "%cluster_ctarank", cluster_size = "%cluster_nctarank" }

---@type table<any, gpux.Writer>
local writers = setmetatable({}, { __mode = "k" })

---@param writer gpux.Writer
---@param register string
---@return gpux.Value
local function special(writer, register)
  writer:needs(register:find "cluster" and 90 or 0)
  return operand.instruction(writer, types.i32, "mov.u32", types.i32, { operand.raw(register) })
end

---@param writer gpux.Writer
---@param name string
---@return gpux.Coordinates
local function coordinates(writer, name)
  local function refuse()
    check.fail("k.%s has three axes; write k.%s.x", name, name)
  end
  return setmetatable({}, {
    __index = function(_, axis)
      return (axis == "x" or axis == "y" or axis == "z") and special(writer, COORDINATES[name] .. "." .. axis)
        or refuse()
    end,
    __newindex = Builder.__newindex,
    __add = refuse,
    __sub = refuse,
    __mul = refuse,
    __idiv = refuse,
    __mod = refuse,
    __band = refuse,
    __shr = refuse,
    __describe = refuse, -- whatever was expected in its place, this is the mistake
    __tostring = function()
      return "k." .. name
    end,
  })
end

function Builder:__index(name)
  local writer = writers[self]
  if COORDINATES[name] then
    return coordinates(writer, name)
  elseif SCALARS[name] then
    return special(writer, SCALARS[name])
  elseif name == "warp_size" then
    writer.reads_warp_size = true
    return writer.warp_size
  end
  return K[name]
    or check.unknown(
      "part of the kernel language",
      name,
      tables.sorted_keys(tables.merge(K, COORDINATES, SCALARS, { warp_size = 0 }))
    )
end

local builder = { methods = K, class = Builder }

---@param writer gpux.Writer
---@return gpux.Builder
function builder.new(writer)
  local k = setmetatable({}, Builder)
  writers[k] = writer
  return k
end

---@param k gpux.Builder
---@param capability? integer that the method's instructions need, such as 80
---@return gpux.Writer
function builder.writer(k, capability)
  writers[k]:needs(capability or 0)
  return writers[k]
end

return builder
