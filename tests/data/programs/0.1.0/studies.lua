-- Sweeps and searches, what a study can do, and every kind of figure.
local common = require "common"
local gpux = require "gpux"

local same, small, contains, read = common.same, common.small, common.contains, common.read
local vecadd, triad = gpux.workload("vecadd"):with { n = 128 }, gpux.workload("triad"):with { n = 128 }

local spec = {
  name = "grid",
  arch = { small },
  workloads = { vecadd, triad },
  vary = { ["sm.max_warps"] = { 2, 4 }, ["workload.block"] = { 32, 64, 128 } },
  derive = function(point)
    return { ["l1.mshrs"] = 8 * point["sm.max_warps"] }
  end,
  where = function(point, arch)
    return arch.sms == 2 and point["workload.block"] < 128
  end,
  seed = 2,
  timeout = 600,
  costs = "7nm",
  slurm = {
    partition = "batch",
    account = "lab",
    time = "1:00",
    memory = "1G",
    jobs = 2,
    cpus = 1,
    options = { "--nice" },
  },
}
local study = gpux.sweep(spec)
local row = study.rows[2]
same({ #study.rows, study.computed, study.reused, gpux.sweep(spec).reused }, { 8, 8, 0, 8 })
same({ row.arch, row.workload, row.status, row.result.blocks }, { "small", "vecadd", "ok", 2 })
same({ row.point["sm.max_warps"], row.point["workload.block"], row.point["l1.mshrs"] }, { 2, 64, 16 })
same({ study.name, study.folder, study.csv }, { "grid", "results/grid", "results/grid/results.csv" })
contains(read(study.csv), "arch,workload,sm.max_warps,workload.block,l1.mshrs,status,error,")
contains(read "results/grid/manifest.json", '"format"')
same(gpux.load("results/grid").rows[2].result.cycles, row.result.cycles)
same(#gpux.load("grid").rows, 8)

study:add("threads", function(each, arch)
  return arch.sm.max_warps * each.point["workload.block"]
end)
same(study.rows[2].threads, 128)
local some = study:filter { ["workload.block"] = 64 }
same({ #some.rows, #study:filter({ ["sm.max_warps"] = { 2, 4 } }).rows }, { 4, 8 })
same(#study:filter(function(each)
  return each.threads == 64
end).rows, 2)
local means = some:speedup({ baseline = { ["sm.max_warps"] = 2 }, by = "threads" }):geomean "speedup"
same({ means.rows[2].speedup, means.rows[6].workload }, { 0.5, "geomean" })
same(#some:pareto({ minimize = { "threads" }, maximize = { "blocks" } }).rows, 2)

local COLUMNS = {
  "l1.hit_rate",
  "flops",
  "l2.size",
  "workload.n",
  "estimated.area",
  "estimated.sm_area",
  "estimated.energy",
  "estimated.power",
}
some:print(COLUMNS)
some:print { "ipc", across = "sm.max_warps" }
contains(read(some:export("table.md", { "ipc", across = "sm.max_warps" })), "| vecadd")
contains(read(some:export("table.tex", { "ipc" })), "\\toprule")
contains(read(some:export("table.csv", COLUMNS)), "estimated.power")
contains(read(some:export "table.json"), '"vecadd"')

local listed = gpux.sweep {
  name = "listed",
  arch = small,
  workloads = vecadd,
  designs = { { name = "base" }, { name = "cramped", sm = { max_warps = 1 } } },
  sampling = "execute",
}
same({ listed.rows[1].point.design, listed.rows[1].result.sampled.method }, { "base", "whole" })
same({ listed.rows[2].status, type(listed.rows[2].error) }, { "infeasible", "string" })

local space = { ["sm.max_warps"] = { 8, 16, 32 }, ["l1.mshrs"] = { 8, 16 } }
same(#gpux.sweep({ name = "sampled", arch = small, workloads = vecadd, vary = space, sample = 2 }).rows, 2)

local search = gpux.search {
  name = "searched",
  arch = small,
  workloads = vecadd,
  vary = space,
  designs = { { name = "only" } },
  derive = function()
    return {}
  end,
  where = function(point)
    return point["l1.mshrs"] == 8
  end,
  columns = {
    slots = function(_, arch)
      return arch.sm.max_warps
    end,
  },
  minimize = { "blocks" },
  maximize = { "slots" },
  budget = 3,
  population = 3,
  seed = 1,
  timeout = 600,
  sampling = false,
  costs = true,
  slurm = {},
}
same({ #search.rows, #search.front.rows, search.front.rows[1].point["sm.max_warps"] }, { 3, 1, 32 })

local X, MARK = "sm.max_warps", { ["sm.max_warps"] = 4 }
local one = study:filter { workload = "vecadd" }
for _, case in ipairs {
  { some, { x = X, y = "ipc", panels = "workload", title = "A title", xlabel = "warps", ylabel = "", width = "page" } },
  {
    some,
    {
      kind = "line",
      x = X,
      y = "ipc",
      series = "workload",
      connect = true,
      logx = true,
      logy = false,
      xrange = { 1, 8 },
      yrange = { 0 },
      width = "column",
      height = 2,
      file = "line.pdf",
    },
  },
  { means, { kind = "bar", x = "workload", y = "speedup", series = X, width = 3, file = "bar.png" } },
  { some, { kind = "stacked", x = "workload", series = X, per = "instruction" } },
  {
    one,
    {
      kind = "heatmap",
      x = X,
      y = "workload.block",
      z = "threads",
      zlabel = "threads",
      logz = true,
      zrange = { 1, 512 },
    },
  },
  { one, { kind = "heatmap", x = X, y = "workload.block", value = "ipc" } },
  {
    some,
    { kind = "scatter", x = "threads", y = "ipc", series = "workload", label = X, mark = MARK, marklabel = "four" },
  },
  { one, { kind = "pareto", x = "threads", y = "ipc", minimize = "threads", maximize = "ipc" } },
  { some, { kind = "roofline", flops = "flops", peak = "totals.fp32_flops" } },
} do
  local path = case[1]:plot(case[2])
  contains(read(path), ({ svg = "<svg", pdf = "%PDF", png = "PNG" })[path:match "%w+$"])
  assert(read((path:gsub("%w+$", "gp"))) and read((path:gsub("%w+$", "dat"))))
end
study:report()
contains(read "results/grid/report.html", "threads")
