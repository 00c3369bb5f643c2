-- Every command and flag. `arg[-1]` is gpux.
local common = require "common"

local contains, read = common.contains, common.read

-- Runs gpux, which must end with that status, and have each of the parts in what it writes.
local function gpux(arguments, status, ...)
  local pipe = assert(io.popen(("%s %s 2>&1"):format(common.quote(arg[-1]), arguments)))
  local output = pipe:read "a"
  common.same(select(3, pipe:close()), status, ("the status of gpux %s\n%s"):format(arguments, output))
  for _, part in ipairs { ... } do
    contains(output, part)
  end
end

gpux("--version", 0, "gpux ")
gpux("-h --help", 0, "SCRIPT.lua")
gpux("archs", 0, "v100")
gpux("workloads", 0, "vecadd")
gpux("show V100", 0, "sm.warp_size")
gpux("show v100 sms=3 --json", 0, '"sms":3')
gpux("occupancy h100 --block 256 --registers 33 --shared 0", 0, "75.0%")
gpux("occupancy h100 sm.max_blocks=1 --block 256 --json", 0, '"blocks_per_sm":1')
gpux("new first", 0, "first.lua")
assert(loadfile "first.lua" and read ".luarc.json")

common.write("tiny.lua", 'return { sms = 2, l2 = { size = "64KiB", slices = 2 } }')
gpux("run tiny.lua vecadd workload.n=64 sm.warp_size=64 --threads 2", 0, "warp size 64", "bottleneck")
gpux("run tiny.lua vecadd workload.n=64 --json --sampling skip --tolerance 0.1", 0, '"sampled"', '"workload":"vecadd"')
gpux(
  "run tiny.lua vecadd workload.n=64 --profile --timeline t.json --pipeline --window 0:900 --sms 0,1 --max-slices 999 --partition 0 --warps 2",
  0,
  "Profile of",
  "Pipeline of"
)
contains(read "t.json", "traceEvents")
gpux("run tiny.lua vecadd workload.n=64 workload.block=2048", 1)
gpux("run tiny.lua vecadd no.such.key=1", 2)

common.write(
  "study.lua",
  [[
local gpux = require "gpux"
local work = gpux.workload("vecadd"):with { n = tonumber(arg[1]) }
local study = gpux.sweep { name = "s", arch = "tiny.lua", workloads = work, vary = { sms = { 1, 2 } } }
print(#study.rows .. " rows, " .. study.computed .. " computed, from", ...)]]
)
gpux("--out there --shard 1/2 study.lua 64", 0)
gpux("--out there -j 1 study.lua 64", 0, "2 rows, 1 computed, from\t64")
gpux("--out there --jobs 2 --fresh study.lua 64", 0, "2 computed")
gpux("--out there --slurm study.lua 64", 0, "0 computed") -- so it needs no cluster
gpux("verify there/s", 0, "reproduced")

-- The shell stands in for a CUDA program: the flags are taken, and its output and status stay its own.
local PROGRAM = " sms=2 -- sh -c 'echo mine; exit 3'"
gpux(
  "exec --arch v100 --json r.json --details --serial --timed-copies --sampling execute --tolerance 0.1" .. PROGRAM,
  3,
  "mine"
)
contains(read "r.json", '"exit_status":3')
gpux(
  "exec --arch v100 --profile --timeline t.json --pipeline --window 0:900 --sms all --max-slices 999 --partition 0 --warps 2"
    .. PROGRAM,
  3,
  "mine"
)
gpux("record -o p.gpux --arch v100 --keep" .. PROGRAM, 3, "no kernel ran")
gpux("record --output p.gpux" .. PROGRAM, 3, "no kernel ran")
