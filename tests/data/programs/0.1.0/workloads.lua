-- The built-in workloads with all of their parameters, one's own, and data from files.
local common = require "common"
local gpux = require "gpux"

local same, small = common.same, common.small

local matrix = common.write("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4.0\n2 1 -1.5\n")
local ring = common.write("ring.txt", "# from to\n10 20\n20 30\n30 10\n")

-- Each checks its own output. After the parameters come its metrics.
for _, case in ipairs {
  { "all_reduce", { n = 64, block = 32, gpus = 2, link = "pcie", channels = 1 }, "algorithm_bandwidth bus_bandwidth" },
  { "attention", { n = 2, block = 128, heads = 1 }, "flops" },
  { "bfs", { n = 8, block = 32, most_edges = 2 }, "levels" },
  { "bfs", { graph = gpux.file(ring), source = 20, undirected = true }, "levels nodes edges reached" },
  { "cache_thrash", { n = 32, block = 32, row = 2, passes = 2 } },
  { "fma_chain", { n = 32, block = 32, ilp = 2, fmas = 8 }, "flops" },
  { "hgemm", { n = 8, block = 128, tile = 64 }, "flops" },
  { "histogram", { n = 64, block = 32, per_thread = 2 } },
  { "mandelbrot", { n = 4, block = 32, iterations = 4 }, "flops" },
  { "pointer_chase", { n = 8, block = 32, blocks = 2, steps = 4 }, "cycles_per_step" },
  { "reduce", { n = 64, block = 32 } },
  { "sgemm", { n = 8, block = 256 }, "flops" },
  { "spmv", { n = 8, block = 32, longest_row = 2 }, "nonzeros flops" },
  { "spmv", { matrix = matrix }, "nonzeros rows columns" },
  { "stencil", { n = 4, block = 32 }, "flops" },
  { "transpose", { n = 4, block = 32 } },
  { "triad", { n = 64, block = 32, per_thread = 2 }, "flops" },
  { "vecadd", { n = 64, block = 32 }, "flops" },
} do
  common.lists(gpux.workloads(), case[1])
  local work = gpux.workload(case[1]):with(case[2])
  same(work.name, case[1])
  common.has(gpux.run(small, work).metrics, { number = case[3] })
end

local axpy = gpux.workload {
  name = "axpy",
  description = "y = 2 x + y",
  params = { n = 1 << 20, block = 32 },
  run = function(gpu, p)
    local x, y = gpu:array("f32", p.n, 3), gpu:array("f32", p.n, 1)
    gpu:launch(common.saxpy, { grid = p.n // p.block, block = p.block, args = { p.n, 2, x, y } })
    return { last = y:get(p.n - 1) }
  end,
}
local r = gpux.run(small, axpy:with { n = 64 }, { threads = 2 })
same({ r.metrics.last, #r.launches, r.blocks, axpy.params.n }, { 7, 1, 2, 1 << 20 })
common.write("work.lua", 'return require("gpux").workload("vecadd"):with { n = 32 }')
same(gpux.run(small, "work.lua").metrics.flops, 32)

local file = gpux.file(ring)
same({ file.path, file:read(), file:lines()() }, { ring, common.read(ring), "# from to" })
assert(io.open(file)):close()

local a, graph = gpux.matrix(matrix), gpux.graph(ring, { undirected = false })
same({ a.height, a.width, a.starts, a.columns, a.values }, { 2, 2, { 0, 2, 3 }, { 0, 1, 0 }, { 4, -1.5, -1.5 } })
same({ graph.nodes, graph.starts, graph.edges, graph.ids }, { 3, { 0, 1, 2, 3 }, { 1, 2, 0 }, { 10, 20, 30 } })

local values = string.pack("<ff", 0.5, 1.5)
local header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }\n"
local npy = common.write("x.npy", "\x93NUMPY\1\0" .. string.pack("<s2", header) .. values)
same({ gpux.npy(npy).type, gpux.npy(npy).shape, gpux.npy(npy).length }, { "f32", { 1, 2 }, 2 })
local gpu <close> = gpux.device(small)
same(gpu:array("f64", npy):list(), { 0.5, 1.5 })
same(gpu:host_array("f32", 2, common.write("x.bin", values)):list(), { 0.5, 1.5 })

common.write("kernelslist.g", "kernel-1.traceg\nkernel-1.traceg\n")
common.write(
  "kernel-1.traceg",
  [[
-kernel name = add
-kernel id = 1
-grid dim = (1,1,1)
-block dim = (32,1,1)
-shmem = 0
-nregs = 8
-accelsim tracer version = 3

#BEGIN_TB
thread block = 0,0,0
warp = 0
insts = 2
0000 ffffffff 1 R1 FADD 2 R2 R3 0
0010 ffffffff 0 EXIT 0 0
#END_TB
]]
)
same(gpux.run(small, "kernelslist.g").warp_instructions, 4)
same(gpux.run(small, gpux.workload("./"):with { kernels = "2-", lenient = true }).warp_instructions, 2)

local recording = gpux.workload "../../recordings/format_1.gpux"
r =
  gpux.run(small, recording:with { timed = "1-2", serial = true, timed_copies = true, tolerance = 0.01, unchecked = 1 })
same({ #r.launches, r.launches[1].kernel, r.launches[3].cycles == nil }, { 15, "scale", true })
common.has(r.metrics.outputs, { integer = "exact rounded reordered unchecked" })
