-- The cases of sampling.lua. Most run on a slice of a GPU, so that full detail takes a second.
local gpux = require "gpux"
local tables = require "gpux.base.tables"

local make = dofile(require("gpux.base.files").home .. "/tests/bench/sampling_workloads.lua")

---So many of the GPU's SMs, with about their share of L2 and DRAM.
local function slice(name, sms, slices, channels)
  local whole = gpux.arch(name)
  return whole:with {
    sms = sms,
    ["l2.slices"] = slices,
    ["l2.size"] = whole.l2.size // whole.l2.slices * slices,
    ["l2.bandwidth"] = whole.l2.bandwidth // whole.l2.slices * slices,
    ["dram.channels"] = channels,
    ["dram.bandwidth"] = whole.dram.bandwidth // whole.dram.channels * channels,
  }
end

local archs = {
  v100 = slice("v100", 5, 4, 2),
  h100 = slice("h100", 4, 2, 2),
  a100 = slice("a100", 3, 2, 1),
  t4 = slice("t4", 2, 2, 1),
  h100x8 = slice("h100", 8, 4, 4),
  h100x16 = slice("h100", 16, 10, 10),
  l4 = slice("l4", 3, 1, 1),
  whole_h100 = gpux.arch "h100",
  k80 = slice("k80", 2, 2, 1),
  p100 = slice("p100", 7, 4, 4),
  mi210 = slice("mi210", 3, 1, 1),
  b200 = slice("b200", 5, 2, 2),
  one_sm = slice("v100", 1, 1, 1),
}
archs.starved = archs.v100:with { ["dram.bandwidth"] = "12GB/s", ["sm.scheduler"] = "round_robin" }
archs.with_l3 = archs.t4:with { sms = 3, ["l3.size"] = "1MiB", ["l2.replacement"] = "random" }
archs.narrow = archs.a100:with { ["sm.max_blocks"] = 3, ["l2.replacement"] = "rrip" }
archs.prefetching = archs.h100:with { sms = 6, ["l1.prefetcher"] = "next_line", ["sm.scheduler"] = "two_level" }

local cases = {}

---Adds a case for each arch that `on` names. `sizes` are a built-in's parameters, or a maker's.
local function add(group, name, sizes, on)
  local words = tables.map(tables.sorted_keys(sizes), function(key)
    return math.type(key) and sizes[key] or key .. "=" .. sizes[key]
  end)
  for arch in on:gmatch "%S+" do
    cases[#cases + 1] = {
      group = group,
      name = ("%s(%s)@%s"):format(name, table.concat(words, ","), arch),
      arch = archs[arch],
      workload = make[name] and make[name](table.unpack(sizes)) or gpux.workload(name):with(sizes),
    }
  end
end

add("grids", "vecadd", { n = 1 << 21 }, "v100 h100 a100 t4")
add("grids", "vecadd", { n = 700001, block = 64 }, "v100 t4")
add("grids", "triad", { n = 1 << 21 }, "v100 h100 a100")
add("grids", "stencil", { n = 1000 }, "v100 h100 t4")
add("grids", "reduce", { n = 1 << 21 }, "v100 h100 a100")
add("grids", "transpose", { n = 1024 }, "v100 h100 t4")
add("grids", "fma_chain", { n = 1 << 18, fmas = 128 }, "h100 t4")
add("grids", "histogram", { n = 1 << 19, per_thread = 2 }, "v100 a100")
add("grids", "cache_thrash", { n = 1 << 16, row = 8, passes = 2 }, "t4")
add("grids", "cube", { 96 }, "v100 a100 t4")
add("grids", "columns", { 1024 }, "v100 h100 t4")
add("grids", "causal", { 100 }, "v100 h100")
add("grids", "strides", { 7000 }, "v100 a100")
add("grids", "blur", { 1024 }, "v100 h100 t4")
add("grids", "row_sums", { 3000, 1024 }, "v100 a100")
add("grids", "two_halves", { 5000 }, "h100 t4")
add("grids", "shrinking", { 4000 }, "v100 a100")
add("grids", "hashed", { 5000, 1 << 18 }, "v100 h100 a100")
add("grids", "hashed", { 5000, 1 << 20 }, "h100 t4")
add("grids", "triangular", { 3000 }, "h100 t4")
add("grids", "heavy_data", { 4000 }, "v100")
add("grids", "mandelbrot", { n = 256 }, "t4")
add("grids", "spmv", { n = 1 << 17, longest_row = 8 }, "a100 t4")
add("grids", "bfs", { n = 1 << 16, most_edges = 6 }, "t4")
add("grids", "skewed_rows", { 1 << 17 }, "t4")
add("grids", "scattered_part", { 1 << 18 }, "v100 t4")

add("loops", "gemm", { 64, 8, 8, 4096 }, "h100x16")
add("loops", "gemm", { 64, 16, 12, 4096 }, "a100 h100")
add("loops", "bodies", { 64, 2400 }, "h100 h100x8 h100x16")
add("loops", "naive_product", { 8, 8, 2048 }, "t4 h100x8")

add("launches", "iterated", { 1 << 14, 100 }, "v100 h100")
add("launches", "iterated", { 1 << 17, 20 }, "a100 t4")
add("launches", "columns", { 256, 40 }, "h100 t4")
add("launches", "blur", { 256, 24 }, "v100 a100")
add("launches", "blur", { 512, 5 }, "h100 t4")

add("large", "vecadd", { n = 1 << 24 }, "v100")
add("large", "triad", { n = 1 << 24 }, "h100")
add("large", "stencil", { n = 4000 }, "v100")
add("large", "reduce", { n = 1 << 24 }, "h100")
add("large", "transpose", { n = 3072 }, "v100")
add("large", "iterated", { 1 << 16, 400 }, "v100")
add("large", "hgemm", { n = 2048, tile = 128 }, "whole_h100")
add("large", "hgemm", { n = 4096 }, "whole_h100")

-- These came after the sampler's rules were set. docs/sampling.md says what they changed.
add("held_out", "hot_middle", { 12000, 0 }, "k80 p100 narrow")
add("held_out", "wrapped_middle", { 16000, 1 << 14 }, "p100 mi210 with_l3")
add("held_out", "wrapped", { 12000, 60000 }, "k80 one_sm with_l3 narrow")
add("held_out", "wrapped", { 12000, 150000 }, "p100 starved b200 narrow")
add("held_out", "wrapped", { 12000, 400000 }, "p100 l4 prefetching")
add("held_out", "halved", { 14001, 0 }, "mi210 b200 starved prefetching")
add("held_out", "table_rows", { 3000, 12 }, "narrow p100 b200 l4")
add("held_out", "axpy", { 2500001, 96 }, "k80 mi210 b200 starved with_l3 prefetching")
add("held_out", "axpy", { 1200007, 1024 }, "one_sm p100 l4")
add("held_out", "axpy", { 400000, 256, 12 }, "k80 b200 with_l3")
add("held_out", "fading_atomics", { 12000, 1000 }, "p100 b200 one_sm")
add("held_out", "fading_atomics", { 12000, 100000 }, "k80 narrow")
add("held_out", "look_up", { 5000, 1 << 16 }, "k80 one_sm narrow")
add("held_out", "look_up", { 5000, 1 << 18 }, "with_l3 p100 mi210 narrow")
add("held_out", "loop_phases", { 64, 2000, 8 }, "narrow one_sm p100")
add("held_out", "loop_phases", { 100, 2000, 1 }, "narrow k80 b200")
add("held_out", "fill_then_walk", { 1 << 17, 1 }, "narrow b200 p100")
add("held_out", "fill_then_walk", { 1 << 16, 24 }, "narrow mi210")
add("held_out", "solver", { 1 << 15, 60 }, "k80 b200 starved")
add("held_out", "solver", { 1 << 17, 24 }, "with_l3 p100")
add("held_out", "gemm", { 64, 13, 7, 5120 }, "narrow b200 l4")
add("held_out", "gemm", { 128, 9, 8, 4096 }, "narrow l4")
add("held_out", "bodies", { 150, 1800 }, "k80 one_sm narrow")
add("held_out", "naive_product", { 11, 10, 1536 }, "one_sm narrow k80")
add("held_out", "sgemm", { n = 384 }, "one_sm k80")
add("held_out", "attention", { n = 128, heads = 120 }, "narrow l4")
add("held_out", "stencil", { n = 1777 }, "mi210 starved with_l3 prefetching")
add("held_out", "transpose", { n = 1500 }, "k80 narrow b200")
add("held_out", "reduce", { n = 3000001 }, "p100 starved one_sm")
add("held_out", "cube", { 128 }, "p100 with_l3 prefetching")
add("held_out", "spmv", { n = 150000, longest_row = 12 }, "k80 narrow")
add("held_out", "histogram", { n = 1 << 21, per_thread = 2 }, "one_sm narrow")

add("held_out_loops", "gemm", { 64, 16, 16, 4096 }, "h100 b200 h100x8")
add("held_out_loops", "gemm", { 64, 11, 9, 6144 }, "narrow prefetching")
add("held_out_loops", "gemm", { 128, 10, 8, 4096 }, "h100 b200")
add("held_out_loops", "naive_product", { 12, 12, 1280 }, "t4 mi210 with_l3 l4")
add("held_out_loops", "loop_phases", { 192, 3000, 1 }, "narrow one_sm t4")
add("held_out_loops", "bodies", { 80, 3000 }, "p100 b200 mi210")

return cases, archs
