-- Profiles, timelines, pipeline diagrams and sampling.
local common = require "common"
local gpux = require "gpux"

local same, has = common.same, common.has

local r = gpux.run(common.small, gpux.workload("vecadd"):with { n = 64, block = 32 }, {
  profile = true,
  timeline = { from = 0, to = 100000, sms = { 0, 1 }, max_slices = 10000, file = "timeline.json" },
  pipeline = { from = 0, to = 900, sm = 0, partition = 0, warps = 2 },
})
has(r.profile[1], {
  string = "kernel file text",
  integer = "line warp_instructions thread_instructions warp_cycles states.selected",
  table = "units shared l1",
})
local timeline, SLICE = r.timeline, "from to launch "
has(timeline, { integer = "from to bandwidth.step", table = "sms" })
has(timeline.launches[1], { integer = SLICE, string = "kernel" })
has(timeline.blocks[1], { integer = SLICE .. "sm block" })
has(timeline.warps[1], { integer = SLICE .. "sm block partition warp" })
has(timeline.warps[1].states[1], {
  integer = "from to instruction.line",
  string = "state instruction.opcode instruction.file instruction.text",
})
has(timeline.units[1], { integer = SLICE .. "sm block partition warp", string = "unit instruction.opcode" })
assert(timeline.bandwidth.bytes["dram.read_bytes"][1])
common.contains(common.read "timeline.json", "traceEvents")
common.contains(r.pipeline, "SM 0, partition 0")

local gpu <close> = gpux.device(common.small)
local n = 64
local x, y = gpu:array("f32", n, 1), gpu:array("f32", n)
r = gpu:launch(
  common.saxpy,
  { grid = 2, block = 32, args = { n, 1, x, y }, profile = true, timeline = true, pipeline = true }
)
has(r, { table = "profile timeline", string = "pipeline" })

local SAMPLED = {
  string = "method reason",
  number = "error timed_share",
  integer = "error_cycles timed_instructions",
  boolean = "outputs_valid",
}
for _, sampling in ipairs { true, "execute", "skip", { rest = "skip", tolerance = 0.01 } } do
  has(gpu:launch(common.saxpy, { grid = 2, block = 32, args = { n, 1, x, y }, sampling = sampling }).sampled, SAMPLED)
end
gpu.sampling = "execute"
same(gpu:launch(common.saxpy, { grid = 2, block = 32, args = { n, 1, x, y } }).sampled.method, "whole")
same(y:get(0), 6)
has(gpux.run(common.small, gpux.workload("vecadd"):with { n = 64 }, { sampling = "skip" }).sampled, SAMPLED)
