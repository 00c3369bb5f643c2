-- What the built-in workloads share.
local check = require "gpux.check"
local tables = require "gpux.tables"
local workload = require "gpux.workload"

local kit = { kernel = require "gpux.kernel" }

---A workload whose parameters are all counts of at least 1.
---@param spec gpux.WorkloadSpec
---@return gpux.Workload
function kit.workload(spec)
  return workload.new(tables.merge(spec, {
    run = function(gpu, params)
      for _, name in ipairs(tables.sorted_keys(params)) do
        check.whole(spec.name .. " parameter " .. name, params[name], 1, 0x7FFFFFFF)
      end
      return spec.run(gpu, params)
    end,
  }))
end

---@param k gpux.Builder
---@param axis? "x"|"y"
---@return gpux.Value
function kit.global_id(k, axis)
  axis = axis or "x"
  return k.block[axis] * k.block_dim[axis] + k.thread[axis]
end

---@param items integer
---@param per_block integer
---@return integer
function kit.blocks(items, per_block)
  return (items + per_block - 1) // per_block
end

---A block of `threads` threads, as many of `width` across as divide it.
---@param threads integer
---@param width integer a power of two
---@return integer width
---@return integer height
function kit.block_2d(threads, width)
  width = math.min(width, threads & -threads)
  return width, threads // width
end

---Fails unless every element is exactly what `expected` says.
---@param name string
---@param array gpux.Array
---@param expected fun(i: integer): number
function kit.verify(name, array, expected)
  local get = array.get
  for i = 0, #array - 1 do
    if get(array, i) ~= expected(i) then
      check.fail("%s: wrong output: element %d is %s, expected %s", name, i, get(array, i), expected(i))
    end
  end
end

---The same pseudo-random numbers on every host.
---@param seed integer
---@return fun(bound: integer): integer next from 0 to bound - 1
function kit.random(seed)
  local state = seed
  return function(bound)
    state = state * 6364136223846793005 + 1442695040888963407
    return (state >> 33) % bound
  end
end

return kit
