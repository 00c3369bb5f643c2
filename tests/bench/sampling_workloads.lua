-- The workloads of sampling_cases.lua: a function for each, of its sizes.
local gpux = require "gpux"
local kit = require "gpux.workloads.common"

local make = {}

local function launching(kernel, grid, block, make_args, times)
  return gpux.workload {
    name = kernel.name,
    run = function(gpu)
      local args = make_args(gpu)
      for _ = 1, times or 1 do
        gpu:launch(kernel, { grid = grid, block = block, args = args })
      end
    end,
  }
end

local function two_arrays(n, length, second_length)
  return function(gpu)
    return { n, gpu:array("f32", length), gpu:array("f32", second_length or length) }
  end
end

local function global_id(k)
  return k.block.x * k.block_dim.x + k.thread.x
end

---Each thread takes `iterations(k, table)` steps of a recurrence.
local function looping(blocks, iterations, in_table)
  local kernel = gpux.kernel("looping", { "table:i32*", "out:f32*" }, function(k, table, out)
    local x = k:var("f32", out[global_id(k)])
    k:range(0, iterations(k, table), function()
      x:set(k:fma(x, x, 0.25))
    end)
    out[global_id(k)] = x
  end)
  return launching(kernel, blocks, 128, function(gpu)
    return { gpu:array("i32", blocks, in_table), gpu:array("f32", blocks * 128) }
  end)
end

function make.triangular(blocks)
  return looping(blocks, function(k)
    return k.block.x * 40 // blocks
  end)
end

function make.heavy_data(blocks)
  return looping(blocks, function(k, table)
    return table[k.block.x]
  end, function(block)
    return block == blocks * 3 // 4 and 5000 or 8
  end)
end

---A CSR product whose row `row` has `length(row)` entries, in the columns `column(row, n)`.
local function sparse(n, length, column)
  local signature = { "starts:i32*", "columns:i32*", "x:f32*", "y:f32*" }
  local kernel = gpux.kernel("sparse", signature, function(k, starts, columns, x, y)
    local row, sum = global_id(k), k:var("f32", 0)
    k:range(starts[row], starts[row + 1], function(j)
      sum:set(sum + x[columns[j]])
    end)
    y[row] = sum
  end)
  return gpux.workload {
    name = "sparse",
    run = function(gpu)
      local starts, columns = { 0 }, {}
      math.randomseed(1)
      for row = 0, n - 1 do
        for _ = 1, length(row, n) do
          columns[#columns + 1] = column(row, n)
        end
        starts[row + 2] = #columns
      end
      local args = { gpu:array("i32", starts), gpu:array("i32", columns), gpu:array("f32", n), gpu:array("f32", n) }
      gpu:launch(kernel, { grid = n // 128, block = 128, args = args })
    end,
  }
end

local function anywhere(_, n)
  return math.random(n) - 1
end

function make.skewed_rows(n)
  return sparse(n, function()
    return math.min(math.floor(math.random() ^ -0.6), 2000)
  end, anywhere)
end

function make.scattered_part(n)
  return sparse(n, function()
    return 3
  end, function(row)
    return row // (n // 16) == 9 and anywhere(row, n) or row
  end)
end

local smooth = gpux.kernel("smooth", { "n:i32", "from:f32*", "to:f32*" }, function(k, n, from, to)
  local i = global_id(k)
  k:when(i:gt(0) & i:lt(n - 1), function()
    to[i] = (from[i - 1] + from[i] + from[i + 1]) * 0.33
  end)
end)

function make.iterated(n, steps)
  return gpux.workload {
    name = "iterated",
    run = function(gpu)
      local from, to = gpu:array("f32", n), gpu:array("f32", n)
      for _ = 1, steps do
        gpu:launch(smooth, { grid = n // 256, block = 256, args = { n, from, to } })
        from, to = to, from
      end
    end,
  }
end

local SIGNATURE = { "n:i32", "from:f32*", "to:f32*" }

local bodies = gpux.kernel("bodies", SIGNATURE, function(k, n, from, to)
  local own, force = from[global_id(k)], k:var("f32", 0)
  k:range(0, n, function(j)
    local distance = from[j] - own
    force:set(force + distance * k:sqrt(k:fma(distance, distance, 0.01)))
  end)
  to[global_id(k)] = force
end)

function make.bodies(blocks, n)
  return launching(bodies, blocks, 128, two_arrays(n, math.max(n, blocks * 128)))
end

local cube = gpux.kernel("cube", SIGNATURE, function(k, n, from, to)
  local x, y, z = global_id(k), k.block.y * k.block_dim.y + k.thread.y, k.block.z
  local i = (z * n + y) * n + x
  k:when(x:gt(0) & y:gt(0) & z:gt(0) & x:lt(n - 1) & y:lt(n - 1) & z:lt(n - 1), function()
    to[i] = from[i - 1] + from[i + 1] + from[i - n] + from[i + n] + from[i - n * n] + from[i + n * n]
  end)
end)

function make.cube(n)
  return launching(cube, { n // 32, n // 8, n }, { 32, 8 }, two_arrays(n, n ^ 3))
end

local columns = gpux.kernel("columns", SIGNATURE, function(k, n, from, to)
  local x, y = global_id(k), k.block.y * k.block_dim.y + k.thread.y
  to[x * n + y] = from[y * n + x]
end)

function make.columns(n, times)
  return launching(columns, { n // 32, n // 8 }, { 32, 8 }, two_arrays(n, n ^ 2), times)
end

local column_sums = gpux.kernel("column_sums", SIGNATURE, function(k, n, from, to)
  local sum = k:var("f32", 0)
  k:range(0, n, function(row)
    sum:set(sum + from[row * n + global_id(k)])
  end)
  to[global_id(k)] = sum
end)

function make.column_sums(n)
  return launching(column_sums, n // 128, 128, two_arrays(n, n ^ 2, n))
end

local causal = gpux.kernel("causal", SIGNATURE, function(k, n, from, to)
  local sum = k:var("f32", 0)
  k:when(k.block.x:le(k.block.y), function()
    k:range(0, 16, function(i)
      sum:set(sum + from[(k.block.y + i) * n + global_id(k)])
    end)
  end)
  to[k.block.y * n + global_id(k)] = sum
end)

function make.causal(n)
  return launching(causal, { n, n }, 64, two_arrays(64 * n, 64 * n * (n + 16)))
end

local strides = gpux.kernel("strides", SIGNATURE, function(k, n, from, to)
  to[global_id(k)] = from[global_id(k) * (k.block.x // 1500 % 4 + 1) % n]
end)

function make.strides(blocks)
  return launching(strides, blocks, 256, two_arrays(1 << 21, 1 << 21, blocks * 256))
end

local blur = gpux.kernel("blur", SIGNATURE, function(k, n, from, to)
  local i, sum = (k.block.y * k.block_dim.y + k.thread.y) * n + global_id(k), k:var("f32", 0)
  for dy = 0, 4 do
    for dx = 0, 2 do
      sum:set(sum + from[i + dy * n + dx])
    end
  end
  to[i] = sum
end)

function make.blur(n, times)
  return launching(blur, { n // 32, n // 8 - 1 }, { 32, 8 }, two_arrays(n, n ^ 2), times)
end

local naive_product = gpux.kernel("naive_product", SIGNATURE, function(k, n, from, to)
  local x, y, sum = global_id(k), k.block.y * k.block_dim.y + k.thread.y, k:var("f32", 0)
  k:range(0, n, function(i)
    sum:set(k:fma(from[y * n + i], from[i * n + x], sum))
  end)
  to[y * n + x] = sum
end)

function make.naive_product(across, down, n)
  return launching(naive_product, { across, down }, { 32, 8 }, two_arrays(n, n ^ 2))
end

local row_sums = gpux.kernel("row_sums", SIGNATURE, function(k, n, from, to)
  local sum = k:var("f32", 0)
  k:range(k.thread.x, n, k.block_dim.x, function(i)
    sum:set(sum + k:exp(from[k.block.x * n + i]))
  end)
  k:atomic_add(to, k.block.x, sum)
end)

function make.row_sums(rows, n)
  return launching(row_sums, rows, 128, two_arrays(n, rows * n, rows))
end

local two_halves = gpux.kernel("two_halves", SIGNATURE, function(k, n, from, to)
  local x = k:var("f32", from[global_id(k)])
  k:when(k.block.x:lt(n), function()
    for _ = 1, 6 do
      x:set(k:exp(x))
    end
  end)
  to[global_id(k)] = x
end)

function make.two_halves(blocks)
  return launching(two_halves, blocks, 256, two_arrays(blocks * 9 // 20, blocks * 256))
end

local shrinking = gpux.kernel("shrinking", SIGNATURE, function(k, n, from, to)
  local sum = k:var("f32", 0)
  k:range(k.block.x, n, 64, function(i)
    sum:set(sum + from[i * 64 + k.thread.x])
  end)
  to[global_id(k)] = sum
end)

function make.shrinking(blocks)
  return launching(shrinking, blocks, 64, two_arrays(blocks, blocks * 64))
end

local hashed = gpux.kernel("hashed", SIGNATURE, function(k, n, from, to)
  to[global_id(k)] = from[((global_id(k) >> 3) * 1103515245 >> 5) & n - 1]
end)

function make.hashed(blocks, n)
  return launching(hashed, blocks, 256, two_arrays(n, n, blocks * 256))
end

---A product of halves in `across` by `down` tiles, with two stages in shared memory.
function make.gemm(side, across, down, depth)
  local part, a_stride, b_stride = side // 2, 40, side + 8
  local size = side * a_stride + 32 * b_stride
  local signature = { "n:i32", "inner:i32", "a:f16*", "b:f16*", "c:f32*" }
  local kernel = gpux.kernel("gemm", signature, function(k, n, inner, a, b, c)
    local stages, warp = k:shared("f16", 2 * size), k.thread.x >> 5
    local top, left, row, column = k.block.y * side, k.block.x * side, (warp & 1) * part, (warp >> 1) * part
    local sum = k:sum_tile("f32", part, part)
    local function fetch(stage, start)
      kit.copy_rows(k, 128, stages + stage, a_stride, a + (top * inner + start), inner, side, 32)
      kit.copy_rows(k, 128, stages + stage + side * a_stride, b_stride, b + (start * n + left), n, 32, side)
    end
    fetch(0, 0)
    k:range(0, inner, 32, function(start)
      local stage = k:select((start & 32):eq(0), 0, size)
      k:wait_copies()
      k:barrier()
      k:when((start + 32):lt(inner), function()
        fetch(size - stage, start + 32)
      end)
      for i = 0, 16, 16 do
        local of_a, of_b = row * a_stride + i, column + side * a_stride + i * b_stride
        local from_a = k:load_tile("a", stages + stage, of_a, { rows = part, columns = 16, stride = a_stride })
        local from_b = k:load_tile("b", stages + stage, of_b, { rows = 16, columns = part, stride = b_stride })
        k:mma(sum, from_a, from_b)
      end
    end)
    k:store_tile(c, (top + row) * n + left + column, sum, { stride = n })
  end)
  return launching(kernel, { across, down }, 128, function(gpu)
    local m, n = down * side, across * side
    return { n, depth, gpu:array("f16", m * depth), gpu:array("f16", n * depth), gpu:array("f32", m * n) }
  end)
end

-- The workloads from here on are those of the held-out cases.

---A grid that reads the element at `index(k, i, blocks, n)` for each i in turn.
local function gathering(name, index)
  make[name] = function(blocks, n)
    local kernel = gpux.kernel(name, SIGNATURE, function(k, _, from, to)
      local sum = k:var("f32", 0)
      for part = 0, 3 do
        sum:set(sum + from[index(k, (k.block.x * 4 + part) * 128 + k.thread.x, blocks, n)])
      end
      k:when(k.thread.x:lt(32), function()
        to[k.block.x * 32 + k.thread.x] = sum
      end)
    end)
    return launching(kernel, blocks, 128, two_arrays(n, math.max(n, blocks * 512), blocks * 32))
  end
end

gathering("hot_middle", function(k, i, blocks)
  return k:select(k.block.x:gt(blocks // 3) & k.block.x:lt(blocks * 2 // 3), k.thread.x, i)
end)

gathering("wrapped_middle", function(k, i, blocks, n)
  local is_middle = k.block.x * 3 // blocks & 1
  return i - is_middle * (i - i % n)
end)

gathering("wrapped", function(_, i, _, n)
  return i % n
end)

gathering("halved", function(_, i)
  return i >> 1
end)

---Every row of blocks reads the same table of `across` parts.
function make.table_rows(across, down)
  local kernel = gpux.kernel("table_rows", SIGNATURE, function(k, _, from, to)
    local x = k:var("f32", from[global_id(k)])
    for _ = 1, 8 do
      x:set(k:exp(x))
    end
    k:when(k.thread.x:eq(0), function()
      to[k.block.y * across + k.block.x] = x
    end)
  end)
  return launching(kernel, { across, down }, 32, two_arrays(0, across * 32, across * down))
end

local axpy = gpux.kernel("axpy", SIGNATURE, function(k, n, from, to)
  k:when(global_id(k):lt(n), function()
    to[global_id(k)] = k:fma(from[global_id(k)], 2, to[global_id(k)])
  end)
end)

function make.axpy(n, block, times)
  return launching(axpy, kit.blocks(n, block), block, two_arrays(n, n), times)
end

---Atomics on ever more bins, so that their contention fades along the grid.
function make.fading_atomics(blocks, step)
  local kernel = gpux.kernel("fading_atomics", SIGNATURE, function(k, _, from, to)
    k:atomic_add(to, (global_id(k) >> 3) % (1 + k.block.x // step) * 8, from[global_id(k)])
  end)
  return launching(kernel, blocks, 128, two_arrays(0, blocks * 128))
end

local look_up = gpux.kernel("look_up", { "at:i32*", "from:f32*", "to:f32*" }, function(k, at, from, to)
  to[global_id(k)] = from[at[global_id(k)]]
end)

---Random reads of a table of `n` floats.
function make.look_up(blocks, n)
  return launching(look_up, blocks, 128, function(gpu)
    local random = kit.random(7)
    local at = gpu:array("i32", blocks * 128, function()
      return random(n)
    end)
    return { at, gpu:array("f32", n), gpu:array("f32", blocks * 128) }
  end)
end

---A loop whose reads are `stride` apart in its middle third, and otherwise dense.
function make.loop_phases(blocks, iterations, stride)
  local kernel = gpux.kernel("loop_phases", SIGNATURE, function(k, n, from, to)
    local sum = k:var("f32", 0)
    k:range(0, n, function(i)
      local step = k:select(i:gt(iterations // 3) & i:lt(iterations * 2 // 3), stride, 1)
      sum:set(k:exp(sum) + from[(i * blocks + k.block.x) * 32 + k.thread.x * step])
    end)
    to[global_id(k)] = sum
  end)
  return launching(kernel, blocks, 32, two_arrays(iterations, (iterations * blocks + stride) * 32, blocks * 32))
end

local fill = gpux.kernel("fill", SIGNATURE, function(k, _, _, to)
  local x = k:var("f32", k.thread.x:to "f32")
  for _ = 1, 12 do
    x:set(k:sqrt(x))
  end
  to[global_id(k)] = x
end)

local walk = gpux.kernel("walk", SIGNATURE, function(k, n, from, to)
  local sum = k:var("f32", 0)
  k:range(global_id(k), n, 256, function(i)
    sum:set(sum + from[i])
  end)
  to[global_id(k)] = sum
end)

---Launches `steps`, each { kernel, grid, block }, `times` over, with the two arrays swapped each time.
local function sequence(n, times, steps)
  return gpux.workload {
    name = "sequence",
    run = function(gpu)
      local from, to = gpu:array("f32", n), gpu:array("f32", n)
      for _ = 1, times do
        for _, step in ipairs(steps) do
          gpu:launch(step[1], { grid = step[2], block = step[3], args = { n, from, to } })
          from, to = to, from
        end
      end
    end,
  }
end

---A few warps wait for each line that a large grid has left in L2.
function make.fill_then_walk(n, times)
  return sequence(n, times, { { fill, n // 32, 32 }, { walk, 2, 128 } })
end

function make.solver(n, times)
  return sequence(n, times, { { smooth, n // 256, 256 }, { axpy, n // 128, 128 }, { fill, n // 1024, 256 } })
end

return make
