-- What the built-in workloads share.
local check = require "gpux.base.check"
local core = require "gpux.core"
local tables = require "gpux.base.tables"

local kit = { kernel = require "gpux.kernel" }

local LARGEST_INDEX = 0x7FFFFFFF -- the kernels count in i32
local LARGEST_BLOCK = 65536 -- that any arch can hold

---A workload whose numeric parameters are all counts of at least 1.
---@param spec gpux.WorkloadSpec
---@return gpux.WorkloadSpec
function kit.workload(spec)
  local function run(gpu, params)
    for _, name in ipairs(tables.sorted_keys(params)) do
      if type(spec.params[name]) == "number" then
        check.whole(spec.name .. " parameter " .. name, params[name], 1, LARGEST_INDEX)
      end
    end
    if (params.block or 0) > LARGEST_BLOCK then
      core.refuse(("%s: a block of %d threads is past the limit of %d"):format(spec.name, params.block, LARGEST_BLOCK))
    end
    return spec.run(gpu, params)
  end
  return tables.merge(spec, { run = run })
end

---Refuses parameters that are each in range, but too large together. Like an array that does not fit, that is
---infeasible, so a sweep over sizes can run past its end.
---@param what string such as "sgemm: n x n"
---@param a integer
---@param b integer
---@return integer # a times b
function kit.product(what, a, b)
  if a > LARGEST_INDEX // b then
    core.refuse(("%s is %.0f, and the limit is %d"):format(what, 1.0 * a * b, LARGEST_INDEX))
  end
  return a * b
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

---Fails unless every element is what `expected` says. Where sampling has skipped work, there is
---nothing to check, and the result says so.
---@param name string
---@param array gpux.Array
---@param expected fun(i: integer): number
---@param tolerance? number|fun(i: integer): number 0 unless given
function kit.verify(name, array, expected, tolerance)
  local get = array.get
  for i = 0, array:is_valid() and #array - 1 or -1 do
    local got, wanted = get(array, i), expected(i)
    local allowed = type(tolerance) == "function" and tolerance(i) or tolerance
    if got ~= wanted and not (allowed and math.abs(got - wanted) <= allowed) then
      check.fail("%s: wrong output: element %d is %s, expected %s", name, i, got, wanted)
    end
  end
end

---Two n x n matrices of small whole numbers, padded with zeros to `side`, and their product by index.
---Rows of A and columns of B repeat, so that checking takes n^2 steps and not n^3. Rows of B
---repeat too, so most of both is copied.
---@param gpu gpux.Device
---@param element string
---@param n integer
---@param side integer
---@return gpux.Array a
---@return gpux.Array b
---@return fun(index: integer): number product
function kit.factors(gpu, element, n, side)
  local function in_a(row, i)
    return (row % 37 * 5 + i * 3) % 11 - 5
  end
  local function in_b(i, column)
    return (i * 7 + column % 41 * 3) % 13 - 6
  end
  local products = {}
  local function in_product(row, column)
    local key = row % 37 * 41 + column % 41
    if not products[key] then
      local sum = 0
      for i = 0, n - 1 do
        sum = sum + in_a(row, i) * in_b(i, column)
      end
      products[key] = sum
    end
    return products[key]
  end
  local function by_index(element_at)
    return function(index)
      local row, column = index // side, index % side
      return row < n and column < n and element_at(row, column) or 0
    end
  end
  local function matrix(element_at, period)
    local array = gpu:array(element, side * side)
    core.view(array, 0, element, math.min(period, n) * side):fill(by_index(element_at))
    core.repeat_start(core.view(array, 0, element, n * side), period * side)
    return array
  end
  return matrix(in_a, 37), matrix(in_b, 13), by_index(in_product)
end

---A block's threads start to copy a matrix of halves to shared memory, 16 bytes each at a time.
---@param k gpux.Builder
---@param threads integer a power of two that divides the matrix's pieces
---@param to gpux.Pointer
---@param to_stride integer
---@param from gpux.Pointer
---@param from_stride gpux.Operand
---@param rows integer
---@param columns integer a power of two
function kit.copy_rows(k, threads, to, to_stride, from, from_stride, rows, columns)
  local across = columns // 8
  local row, column = k.thread.x >> math.floor(math.log(across, 2) + 0.5), (k.thread.x & across - 1) * 8
  for first = 0, rows - 1, threads // across do
    k:copy_async(to, (row + first) * to_stride + column, from, row * from_stride + column + first * from_stride, 8)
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
