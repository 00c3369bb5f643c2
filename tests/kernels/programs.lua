-- Host programs for the CUDA kernels in this folder. Each makes the data, launches the kernel and
-- checks every output exactly. `n` is the size that GPGPU-Sim was timed on, and `small` a quick one.
-- The speed benchmark has other builds run this file, so it requires nothing of the library.
local function verify(name, array, expected)
  for i = 0, #array - 1 do
    if array:get(i) ~= expected(i) then
      error(("%s: element %d is %s, expected %s"):format(name, i, array:get(i), expected(i)))
    end
  end
end

local function lcg()
  local state = 12345
  return function()
    state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
    return state >> 8
  end
end

local function single(x)
  return (string.unpack("f", string.pack("f", x)))
end

-- One rounding: the product is exact in a double, and the sum is rounded to odd before it is
-- rounded to single precision.
local function fma(a, b, c)
  local product = a * b
  local sum = product + c
  local from_c = sum - product
  local lost = (product - (sum - from_c)) + (c - from_c)
  if lost ~= 0 then
    local bits = string.unpack("i8", string.pack("d", sum))
    if bits & 1 == 0 then
      sum = string.unpack("d", string.pack("i8", bits + ((lost > 0) == (sum > 0) and 1 or -1)))
    end
  end
  return single(sum)
end

local programs = {}

local function program(name, n, small, run)
  programs[#programs + 1] = { name = name, n = n, small = small, run = run }
end

local function modulo(m, factor, offset)
  return function(i)
    return (factor or 1) * (i % m) + (offset or 0)
  end
end

program("vecadd", 1 << 20, 3000, function(gpu, launch, n)
  local c = gpu:array("f32", n)
  local a, b = gpu:array("f32", n, modulo(1000)), gpu:array("f32", n, modulo(333, 2))
  launch((n + 255) // 256, 256, { a, b, c, n })
  verify("vecadd", c, function(i)
    return i % 1000 + 2 * (i % 333)
  end)
end)

program("triad", 1 << 20, 3000, function(gpu, launch, n)
  local a = gpu:array("f64", n)
  local b, c = gpu:array("f64", n, modulo(1000)), gpu:array("f64", n, modulo(333, 0.5))
  launch(n < 1 << 20 and 3 or 640, 256, { a, b, c, 3.0, n })
  verify("triad", a, function(i)
    return i % 1000 + 1.5 * (i % 333)
  end)
end)

program("sgemm", 256, 48, function(gpu, launch, n)
  local a, b = gpu:array("f32", n * n, modulo(7, 1, -3)), gpu:array("f32", n * n, modulo(5, 1, -2))
  local c, known = gpu:array("f32", n * n), {}
  launch({ n // 16, n // 16 }, { 16, 16 }, { a, b, c, n })
  verify("sgemm", c, function(index)
    local row, column = index // n % 7, index % n % 5 -- A's rows and B's columns repeat
    if not known[row * 5 + column] then
      local sum = 0
      for k = 0, n - 1 do
        sum = sum + ((row * n + k) % 7 - 3) * ((k * n + column) % 5 - 2)
      end
      known[row * 5 + column] = sum
    end
    return known[row * 5 + column]
  end)
end)

program("reduce", 1 << 20, 3000, function(gpu, launch, n)
  local blocks = (n + 255) // 256
  local values, sums = gpu:array("f32", n, modulo(17)), gpu:array("f32", blocks)
  launch(blocks, 256, { values, sums, n })
  verify("reduce", sums, function(block)
    local sum = 0
    for i = block * 256, math.min(block * 256 + 255, n - 1) do
      sum = sum + i % 17
    end
    return sum
  end)
end)

local function transpose(name, rows_a_block)
  program(name, 1024, 64, function(gpu, launch, n)
    local from, to = gpu:array("f32", n * n, modulo(n * n)), gpu:array("f32", n * n)
    launch({ n // 32, n // rows_a_block }, { 32, 8 }, { from, to, n })
    verify(name, to, function(i)
      return i % n * n + i // n
    end)
  end)
end

transpose("transpose_naive", 8)
transpose("transpose_tiled", 32)

program("stencil", 1024, 64, function(gpu, launch, n)
  local from, to = gpu:array("f32", n * n, modulo(97)), gpu:array("f32", n * n)
  launch({ n // 32, n // 8 }, { 32, 8 }, { from, to, n })
  verify("stencil", to, function(i)
    local x, y = i % n, i // n
    if x == 0 or y == 0 or x == n - 1 or y == n - 1 then
      return i % 97
    end
    return 0.5 * (i % 97) + 0.125 * ((i - 1) % 97 + (i + 1) % 97 + (i - n) % 97 + (i + n) % 97)
  end)
end)

program("histogram", 1 << 20, 5000, function(gpu, launch, n)
  local random, counts = lcg(), {}
  local values = gpu:array("u32", n, function()
    local bin = random() >> 16
    counts[bin] = (counts[bin] or 0) + 1
    return bin
  end)
  local bins = gpu:array("u32", 256)
  launch(n < 1 << 20 and 7 or 256, 256, { values, bins, n })
  verify("histogram", bins, function(bin)
    return counts[bin] or 0
  end)
end)

program("spmv", 32768, 300, function(gpu, launch, n)
  local random, starts, columns, values, sums = lcg(), { 0 }, {}, {}, {}
  for row = 0, n - 1 do
    sums[row] = 0
    for _ = 1, 1 + (random() >> 19) do
      local value, column = #columns % 5 + 1, (random() >> 4) % n
      values[#values + 1], columns[#columns + 1] = value, column
      sums[row] = sums[row] + value * (column % 11)
    end
    starts[row + 2] = #columns
  end
  local s, c, v = gpu:array("i32", starts), gpu:array("i32", columns), gpu:array("f32", values)
  local x, y = gpu:array("f32", n, modulo(11)), gpu:array("f32", n)
  launch((n + 127) // 128, 128, { s, c, v, x, y, n })
  verify("spmv", y, function(row)
    return sums[row]
  end)
end)

local escape_counts = {}

program("mandelbrot", 256, 48, function(gpu, launch, n)
  local counts, step = gpu:array("i32", n * n), single(3 / n)
  launch({ n // 16, n // 16 }, { 16, 16 }, { counts, n, step, 128 })
  escape_counts[n] = escape_counts[n] or {}
  local known = escape_counts[n]
  verify("mandelbrot", counts, function(pixel)
    if not known[pixel] then
      local cr, ci, zr, zi, count = fma(pixel % n, step, -2), fma(pixel // n, step, -1.5), 0.0, 0.0, 0
      while count < 128 and fma(zr, zr, single(zi * zi)) <= 4 do
        zr, zi, count = fma(zr, zr, fma(-zi, zi, cr)), fma(zr + zr, zi, ci), count + 1
      end
      known[pixel] = count
    end
    return known[pixel]
  end)
end)

program("chase", 2000, 203, function(gpu, launch, steps)
  local random, lines, following = lcg(), steps < 2000 and 512 or 65536, {}
  for i = 0, lines - 1 do
    following[i] = i
  end
  for i = lines - 1, 1, -1 do -- Sattolo's shuffle makes one cycle
    local j = random() % i
    following[i], following[j] = following[j], following[i]
  end
  local links, ends, line = gpu:array("u32", lines * 32), gpu:array("u32", 32), 0
  for i = 0, lines - 1 do
    links:set(i * 32, following[i] * 32)
  end
  launch(1, 32, { links, ends, steps })
  for _ = 1, steps do
    line = following[line]
  end
  verify("chase", ends, function()
    return line * 32
  end)
end)

return programs
