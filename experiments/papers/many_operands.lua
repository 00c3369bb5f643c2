-- A kernel that leans on the register banks: multiply-adds and logic in turn, which use different pipes,
-- each with three operands that are drawn at random from a few dozen registers.
local gpux = require "gpux"
local kit = require "gpux.workloads.common"

local EACH, STEPS = 6, 48 -- registers of each role, and steps of an iteration

local random, steps = kit.random(5), {}
for i = 1, STEPS do
  steps[i] = { sum = i % EACH, a = random(EACH), b = EACH + random(EACH) }
end

local kernel = gpux.kernel(
  "many_operands",
  { "iterations:i32", "given:i32*", "out:i32*" },
  function(k, iterations, given, out)
    local ints, floats, hashes, sums = {}, {}, {}, {}
    for i = 0, 2 * EACH - 1 do
      ints[i] = given[i]
      floats[i] = ints[i]:to "f32"
    end
    for i = 0, EACH - 1 do
      hashes[i], sums[i] = k:var("i32", 0), k:var("f32", 0)
    end
    k:range(0, iterations, function()
      for _, step in ipairs(steps) do
        sums[step.sum]:set(k:fma(floats[step.a], floats[step.b], sums[step.sum]))
        hashes[step.sum]:set(hashes[step.sum] & ints[step.a] ~ ints[step.b])
      end
    end)
    local total = k:var("i32", 0)
    for i = 0, EACH - 1 do
      total:set(total + hashes[i] + sums[i]:to "i32")
    end
    out[kit.global_id(k)] = total & 0xFFFFFF
  end
)

return gpux.workload {
  name = "many_operands",
  params = { blocks = 24, block = 256, iterations = 24 },
  run = function(gpu, p)
    local given, out = gpu:array("i32", 2 * EACH, math.abs), gpu:array("i32", p.blocks * p.block)
    gpu:launch(kernel, { grid = p.blocks, block = p.block, args = { p.iterations, given, out } })
    local hashes, total = {}, 0
    for _ = 1, p.iterations do
      for _, step in ipairs(steps) do
        hashes[step.sum], total = (hashes[step.sum] or 0) & step.a ~ step.b, total + step.a * step.b
      end
    end
    for i = 0, EACH - 1 do
      total = total + hashes[i]
    end
    kit.verify("many_operands", out, function()
      return total & 0xFFFFFF
    end)
  end,
}
