local check = require "gpux.base.check"
local kit = require "gpux.workloads.common"
local sparse = require "gpux.data.sparse"

local signature = { "n:i32", "starts:i32*", "columns:i32*", "values:f32*", "x:f32*", "y:f32*" }
local spmv = kit.kernel("spmv", signature, function(k, n, starts, columns, values, x, y)
  local row = kit.global_id(k)
  k:when(row:lt(n), function()
    local sum = k:var("f32", 0)
    k:range(starts[row], starts[row + 1], function(j)
      sum:set(sum + values[j] * x[columns[j]])
    end)
    y[row] = sum
  end)
end)

local LARGEST_F32 = 3.4e38

---@param column integer
---@return integer
local function x_at(column)
  return column % 11
end

---@param p table
---@return gpux.SparseMatrix
local function random_matrix(p)
  kit.product("spmv: n x longest_row", p.n, p.longest_row)
  local random, starts, columns, values = kit.random(2), { 0 }, {}, {}
  for row = 0, p.n - 1 do
    for _ = 0, random(p.longest_row) do
      columns[#columns + 1], values[#values + 1] = random(p.n), #values % 5 + 1
    end
    starts[row + 2] = #columns
  end
  return { height = p.n, width = p.n, starts = starts, columns = columns, values = values }
end

---@param matrix gpux.SparseMatrix
---@param name string
---@return table<integer, number> sums by row
---@return table<integer, number> errors the most that rounding to f32 can change each by
local function multiply_on_host(matrix, name)
  local sums, errors = {}, {}
  for row = 0, matrix.height - 1 do
    local first, last, sum, size = matrix.starts[row + 1] + 1, matrix.starts[row + 2], 0, 0
    for j = first, last do
      local value, x = matrix.values[j], x_at(matrix.columns[j])
      sum, size = sum + value * x, size + math.abs(value) * math.max(x, 1)
    end
    if size ~= size or size == math.huge then
      check.fail("%s: row %d has an infinity or a NaN, so spmv could not check its output", name, row + 1)
    elseif size > LARGEST_F32 then
      check.fail("%s: row %d is too large for spmv, which computes in f32; scale the matrix", name, row + 1)
    end
    sums[row], errors[row] = sum, (last - first + 3) * (size * 2 ^ -23 + 2 ^ -120)
  end
  return sums, errors
end

return kit.workload {
  name = "spmv",
  description = "y = A * x in CSR, a row a thread: a matrix file, or n rows of 1 to longest_row random entries",
  params = { n = 1 << 15, block = 128, longest_row = 32, matrix = "random" },
  unused = function(p)
    return p.matrix ~= "random" and { "n", "longest_row" } or {}
  end,
  run = function(gpu, p)
    local is_random = p.matrix == "random"
    local a = is_random and random_matrix(p) or sparse.matrix(p.matrix)
    if a.imaginary or a.height == 0 then
      check.fail("%s %s", p.matrix, a.imaginary and "is complex, and spmv multiplies real numbers" or "has no rows")
    end
    local sums, errors = multiply_on_host(a, tostring(p.matrix))
    local x, y = gpu:array("f32", a.width, x_at), gpu:array("f32", a.height, -1)
    local args = { a.height, gpu:array("i32", a.starts), gpu:array("i32", a.columns), gpu:array("f32", a.values), x, y }
    gpu:launch(spmv, { grid = kit.blocks(a.height, p.block), block = p.block, args = args })
    kit.verify("spmv", y, function(row)
      return sums[row]
    end, function(row)
      return is_random and 0 or errors[row]
    end)
    local metrics = { nonzeros = #a.columns, flops = 2 * #a.columns }
    if not is_random then
      metrics.rows, metrics.columns = a.height, a.width
    end
    return metrics
  end,
}
