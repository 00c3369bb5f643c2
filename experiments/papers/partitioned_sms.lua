-- Barnes et al., "Mitigating GPU Core Partitioning Performance Effects", HPCA 2023.
--
-- The claim: cutting an SM into partitions loses performance, through imbalance between them and through
-- conflicts in their few register banks. Hashed placement of warps and a bank-aware scheduler gain 11.2%,
-- which is 81% of that loss.
--
-- Here: a slice of a V100 against one whose four partitions are joined, with the same cores, issue slots
-- and banks. Two kernels are made to provoke the two effects. gpux has no operand collectors, whose queues
-- the paper's scheduler reads, so that is left out; an SM with no conflicts at all bounds its gain.
--
--   gpux experiments/papers/partitioned_sms.lua [quick]
local gpux = require "gpux"
local paper = require "paper"

local v100 = gpux.arch "../v100_slice.lua"

local count = v100.sm.partitions
local joined =
  { partitions = 1, issue_width = count, register_file = { banks = count * v100.sm.register_file.banks }, units = {} }
for _, unit in ipairs { "fp32", "int", "fp64", "fp16", "sfu", "tensor", "ldst" } do
  joined.units[unit] = { cores = count * v100.sm.units[unit].cores }
end
joined.units.ldst.queue = count * v100.sm.units.ldst.queue

local workloads = paper.workloads {
  { "mandelbrot", n = 128 }, -- a row is four warps, so placing them in turn gives a partition one stripe
  { "spmv", n = 8192 },
  { "sgemm", n = 128 },
  { "stencil", n = 384 },
}
table.insert(workloads, 1, require("uneven_warps"):with { blocks = paper.quick and 32 or 128 })
table.insert(workloads, 2, require("many_operands"):with { iterations = paper.quick and 8 or 24 })

local study = gpux.sweep {
  name = "partitioned_sms",
  arch = v100,
  workloads = workloads,
  designs = {
    { name = "in turn", sm = { placement = "in_turn" } },
    { name = "hashed", sm = { placement = "hashed" } },
    { name = "joined", sm = joined },
    { name = "no conflicts", sm = { placement = "in_turn", register_file = { banks = 0 } } },
  },
}
study = study:speedup { baseline = { design = "in turn" }, by = "cycles" }
study:print { "speedup", across = "design" }

print()
for _, row in ipairs(study:filter({ design = "joined" }).rows) do
  local hashed = study:filter({ design = "hashed", workload = row.workload }).rows[1]
  if row.speedup > 1.05 then
    local share = (1 - 1 / hashed.speedup) / (1 - 1 / row.speedup)
    print(("%s: hashing recovers %.0f%% of the time that partitioning costs"):format(row.workload, 100 * share))
  end
end
paper.plot_speedups(study, {
  file = "partitioned_sms.svg",
  title = "What four partitions cost, and what hashed placement recovers",
  series = "design",
  ylabel = "speedup over placement in turn",
})
