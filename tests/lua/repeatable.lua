-- A study whose results.csv must have the same bytes from every compiler and job count.
local gpux = require "gpux"

local sizes = { bfs = 2000, histogram = 20000, mandelbrot = 48, reduce = 9000, sgemm = 48, spmv = 900, triad = 30000 }
local workloads = {}
for _, name in ipairs(gpux.workloads()) do
  workloads[#workloads + 1] = sizes[name] and gpux.workload(name):with { n = sizes[name] } or nil
end

gpux.sweep {
  name = "repeatable",
  arch = { gpux.arch("a100"):with { sms = 6, ["l2.size"] = "320KiB" }, "mi210" },
  workloads = workloads,
  vary = { ["sm.scheduler"] = { "greedy", "round_robin" }, ["l2.replacement"] = { "lru", "random" } },
}
