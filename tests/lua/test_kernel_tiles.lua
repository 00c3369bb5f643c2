-- Tiles, halves, copies, private arrays and barriers that vote, against plain Lua.
local gpux = require "gpux"
local helpers = require "helpers"
local kit = require "gpux.workloads.common"
local lu = require "luaunit"

local T = {}

local every_type = gpux.arch { sms = 1, ["sm.units.tensor.flops"] = { bf16 = 128, tf32 = 64, int8 = 256 } }

local function launch(kernel, options, make_arrays, width)
  local gpu <close> = gpux.device(every_type:with { ["sm.warp_size"] = width })
  options.grid, options.args = 1, make_arrays(gpu)
  local r, last, values = gpu:launch(kernel, options), options.args[#options.args], {}
  for i = 0, #last - 1 do
    values[i] = last:get(i)
  end
  return values, r
end

local STRIDE = 48

local function in_a(row, i)
  return (row * 3 + i * 5 + row * i) % 7
end

local function in_b(i, column)
  return (i * 2 + column + i * i * column) % 5
end

local function stored(order, element_at)
  return function(index)
    local line, along = index // STRIDE, index % STRIDE
    return order == "row" and element_at(line, along) or element_at(along, line)
  end
end

-- Each 32 threads add 16 rows of A times B to C, which is 32 x 24.
local function product(element, order, is_shared)
  local sum = element:find "8" and "i32" or "f32"
  local parameters = { "a:" .. element .. "*", "b:" .. element .. "*", "c:" .. sum .. "*" }
  return gpux.kernel("product", parameters, function(k, a, b, c)
    if is_shared then
      local near_a, near_b = k:shared(element, 32 * STRIDE), k:shared(element, 32 * STRIDE)
      k:range(k.thread.x, 32 * STRIDE, 64, function(i)
        near_a[i], near_b[i] = a[i], b[i]
      end)
      k:barrier()
      a, b = near_a, near_b
    end
    local top = (k.thread.x >> 5) * (order == "row" and 16 * STRIDE or 16)
    local function load(role, array, index, rows, columns)
      return k:load_tile(role, array, index, { rows = rows, columns = columns, stride = STRIDE, order = order })
    end
    local total = load("sum", c, top, 16, 24)
    k:mma(total, load("a", a, top, 16, 32), load("b", b, 0, 32, 24))
    k:store_tile(c, top, total, { stride = STRIDE, order = order })
  end),
    sum
end

local function each_product(visit)
  for _, element in ipairs { "f16", "bf16", "f32", "i8", "u8" } do
    for case = 0, 3 do
      local order = case % 2 == 0 and "row" or "column"
      visit(element, order, product(element, order, case > 1))
    end
  end
end

function T.test_tiles_multiply_in_every_type_order_and_space()
  each_product(function(element, order, kernel, sum)
    local expected = stored(order, function(row, column)
      local total = 1
      for i = 0, row < 32 and column < 24 and 31 or -1 do
        total = total + in_a(row, i) * in_b(i, column)
      end
      return total
    end)
    for _, width in ipairs { 32, 64 } do
      local c = launch(kernel, { block = 64 }, function(gpu)
        local size = 32 * STRIDE
        return {
          gpu:array(element, size, stored(order, in_a)),
          gpu:array(element, size, stored(order, in_b)),
          gpu:array(sum, size, 1),
        }
      end, width)
      for i = 0, #c do
        lu.assertEquals(c[i], expected(i), element .. " by " .. order)
      end
    end
  end)
end

local rows = gpux.kernel("rows", { "out:f32*" }, function(k, out)
  local tile = k:sum_tile("f32", 32, 16)
  tile:update(function(_, _, row, column)
    return (row * 100 + column):to "f32"
  end)
  local sums = tile:reduce_rows(function(a, b)
    return a + b
  end)
  tile:update(function(value, slot)
    return sums[slot] - value
  end)
  k:store_tile(out, 0, tile)
end)

function T.test_a_tile_knows_its_rows_and_columns()
  local out = launch(rows, { block = 32 }, function(gpu)
    return { gpu:array("f32", 32 * 16) }
  end)
  for i = 0, #out do
    lu.assertEquals(out[i], 15 * (i // 16 * 100) + 120 - i % 16)
  end
end

function T.test_a_kernel_reaches_the_peak_of_an_h100_less_the_overhead_of_mma()
  local h100 = gpux.arch("h100"):with { clock = "1GHz", ["sm.units.tensor"] = { cores = 1, flops = { f16 = 1024 } } }
  lu.assertEquals({ h100.totals.tensor_flops, h100.totals.tensor_cores }, { 540.672e12, 528 })
  local trips = 200
  local peak = gpux.kernel("peak", { "x:f16*", "out:f32*" }, function(k, x, out)
    local a, b =
      k:load_tile("a", x, 0, { rows = 32, columns = 16 }), k:load_tile("b", x, 0, { rows = 16, columns = 32 })
    local sum = k:sum_tile("f32", 32, 32)
    k:range(0, trips, function()
      k:mma(sum, a, b)
    end)
    k:when(kit.global_id(k):lt(32), function()
      k:store_tile(out, 0, sum)
    end)
  end)
  local gpu <close> = gpux.device(h100:with { sms = 2 })
  local out = gpu:array("f32", 32 * 32)
  local r = gpu:launch(peak, { grid = 2, block = 512, args = { gpu:array("f16", 512, 1), out } })
  local share = 2 * 16 * trips * (2 * 32 * 32 * 16) / r.cycles * 1e9 / (540.672e12 * 2 / 132)
  lu.assertEquals({ out:get(1023), r.bottleneck }, { 16 * trips, "tensor" })
  local cycles_of_flops = 2 * 16 * 8 * 16 / 1024 -- of an m16n8k16
  local most = cycles_of_flops / (cycles_of_flops + h100.sm.units.tensor.overhead)
  lu.assertTrue(share > 0.9 * most and share < most, share)
  lu.assertAlmostEquals(r.units.tensor.utilization, share, 1e-9)
end

local function halves(element)
  return gpux.kernel("halves", { "x:" .. element .. "*" }, function(k, x)
    local a, b = k:load_vector(x, 0, 2)
    local both = k:var(element .. "x2", k:pair(a, b))
    both:set(k:fma(both, both, -0.25) * 2)
    k:store_vector(x, 2, k:unpair(both))
    x[4], x[5], x[6] = k:select(a:lt(b), a - b, 7), k:max(k:abs(-b), a), a * 0 + 2049
  end)
end

function T.test_halves_compute_singly_and_in_pairs()
  for _, element in ipairs { "f16", "bf16" } do
    local x, r = launch(halves(element), { block = 1 }, function(gpu)
      return { gpu:array(element, { 1.5, 3, 0, 0, 0, 0, 0 }) }
    end)
    lu.assertEquals({ table.unpack(x, 2) }, { 4, 17.5, -1.5, 3, 2048 })
    lu.assertEquals(r.units.fp16.instructions, 7) -- of nine, one product fuses and max is on int
  end
end

local together = gpux.kernel("together", { "x:i32*", "out:i32*" }, function(k, x, out)
  local i, near, own = k.thread.x, k:shared("i32", 128), k:private("i32", 8)
  k:copy_async(near, 2 * i, x, 2 * i, 2, i:lt(40))
  k:commit_copies()
  for j = 0, 7 do
    own[j] = i * j
  end
  k:wait_copies(0)
  local count, all, any = k:barrier_count(i:lt(9)), k:barrier_all(i:lt(9)), k:barrier_any(i:lt(9))
  k:when(i:lt(32), function()
    k:barrier(1, 64)
  end, function()
    k:barrier_arrive(1, 64)
  end)
  out[i] = near[127 - 2 * i] + (own + 4)[i & 3] + 1000 * count + k:select(any & ~all, 0, 500)
end)

function T.test_copies_private_arrays_and_barriers()
  for _, width in ipairs { 32, 64 } do
    local out, r = launch(together, { block = 64 }, function(gpu)
      return { gpu:array("i32", 80, math.abs), gpu:array("i32", 64) }
    end, width)
    for i = 0, 63 do
      lu.assertEquals(out[i], (127 - 2 * i < 80 and 127 - 2 * i or 0) + i * (4 + i % 4) + 9000)
    end
    lu.assertEquals({ r.l1.async_copies, r.l1.local_stores }, { 64 // width, 8 * 64 // width })
  end
end

local function sums(cap)
  return gpux.kernel("sums", { "out:f32*" }, function(k, out)
    if cap then
      k:max_registers(cap)
    end
    local tile = k:sum_tile("f32", 16, 80, 1)
    k:range(0, 10, function()
      k:no_unroll() -- as under the cap
      tile:update(function(value)
        return value * 2
      end)
    end)
    k:store_tile(out, 0, tile)
  end)
end

function T.test_a_register_cap_costs_spills_and_changes_no_value()
  local function run(kernel)
    return launch(kernel, { block = 32 }, function(gpu)
      return { gpu:array("f32", 16 * 80) }
    end)
  end
  local _, free = run(sums())
  local out, capped = run(sums(32))
  local excess = free.registers - 32
  lu.assertEquals({ out[0], out[#out], capped.registers, free.l1.spill_loads }, { 1024, 1024, 32, 0 })
  lu.assertTrue(capped.l1.spill_loads >= 10 * (40 - 32) and capped.l1.spill_loads <= 12 * excess)
  lu.assertEquals(capped.warp_instructions - free.warp_instructions, capped.l1.spill_loads + capped.l1.spill_stores)
end

function T.test_launch_bounds_cap_the_registers()
  local text = sums():ptx():gsub("\n{", "\n.maxntid 1024 .minnctapersm 2 {")
  local function run(registers)
    local gpu <close> = gpux.device(every_type:with { ["sm.registers"] = registers })
    gpu.code = "ptx"
    local r =
      gpu:launch(gpux.ptx({ text = text }):kernel(), { grid = 1, block = 32, args = { gpu:array("f32", 1280) } })
    return { r.registers, r.l1.spill_stores > 0 }
  end
  lu.assertEquals(run(65536), { 65536 // 2048, true })
  lu.assertEquals(run(131072), { sums():info().registers, false })
end

function T.test_mistakes_are_explained()
  local square = { rows = 16, columns = 16 }
  local mistakes = {
    {
      "multiple of 16 x 16, got 16 x 8",
      function(k, x)
        k:load_tile("a", x, 0, { rows = 16, columns = 8 })
      end,
    },
    {
      '"a", "b" or "sum"',
      function(k, x)
        k:load_tile("c", x, 0, square)
      end,
    },
    {
      "f32, i32",
      function(k, x)
        k:load_tile("sum", x, 0, square)
      end,
    },
    {
      "did you mean 'stride'",
      function(k, x)
        k:load_tile("a", x, 0, { rows = 16, columns = 16, strid = 4 })
      end,
    },
    {
      'role is "sum"',
      function(k, x)
        k:store_tile(x, 0, k:load_tile("a", x, 0, square))
      end,
    },
    {
      "16 x 16 times 16 x 16 to 16 x 8",
      function(k, x)
        k:mma(k:sum_tile("f32", 16, 8), k:load_tile("a", x, 0, square), k:load_tile("b", x, 0, square))
      end,
    },
    {
      "f16 times f16 to i32",
      function(k, x)
        k:mma(k:sum_tile("i32", 16, 16), k:load_tile("a", x, 0, square), k:load_tile("b", x, 0, square))
      end,
    },
    {
      "4, 8 or 16 bytes",
      function(k, x)
        k:copy_async(k:shared("f16", 8), 0, x, 0, 3)
      end,
    },
    {
      "to a k:shared",
      function(k, x)
        k:copy_async(x, 0, x, 8, 8)
      end,
    },
    {
      "k:unpair",
      function(k, x)
        x[0] = k:pair(x[0], x[1]):to "f16"
      end,
    },
    {
      "k:private",
      function(k)
        k:atomic_add(k:private("i32", 1), 0, 1)
      end,
    },
  }
  for _, mistake in ipairs(mistakes) do
    helpers.fails(function()
      gpux.kernel("mistake", { "x:f16*" }, mistake[2])
    end, mistake[1])
  end
end

function T.test_ptxas_accepts_what_they_write()
  helpers.skip_without "ptxas"
  local function assemble(kernel)
    local path, target = helpers.write("tiles.ptx", kernel:ptx()), kernel:ptx():match "sm_%d+"
    local status, _, errors = helpers.shell(("ptxas -O0 -arch=%s -o tiles.cubin %s"):format(target, path))
    lu.assertEquals(status, 0, errors)
  end
  each_product(function(_, _, kernel)
    assemble(kernel)
  end)
  for _, kernel in ipairs { rows, halves "f16", halves "bf16", together, sums(32) } do
    assemble(kernel)
  end
end

return T
