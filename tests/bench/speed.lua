-- gpux's speed on eleven CUDA kernels, alone or beside another build. The method is in docs/performance.md.
local argparse = require "argparse"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local tables = require "gpux.base.tables"

local parser = argparse("gpux tests/bench/speed.lua", "Time the kernels of tests/kernels on v100.")
parser:argument("kernels", "All of them unless given."):args "*"
parser:option("--against", "Another gpux program, to time in turn with this one.")
local given = parser:parse { ... }

local tests = arg[0]:gsub("[^/]*$", "") .. "../"
local REPEATS = 5

local programs = tables.keep(dofile(tests .. "kernels/programs.lua"), function(program)
  return #given.kernels == 0 or tables.find(given.kernels, program.name)
end)
assert(#programs >= #given.kernels, "name kernels of tests/kernels, each once")

-- Each run has a process of its own, so that its peak memory is its own too.
local function faster(best, command, name)
  local words = tables.map({ command, tests .. "bench/speed_once.lua", name }, files.shell_quote)
  local pipe = assert(io.popen(table.concat(words, " ")))
  local run = {}
  run.seconds, run.cycles, run.instructions, run.peak = pipe:read("n", "n", "n", "n")
  assert(pipe:close(), command .. " failed on " .. name)
  return best and best.seconds < run.seconds and best or run
end

local rows = { { "kernel", "cycles", "CPU s", "warp instructions/s", "peak MiB", given.against and "speed-up" } }
local log_sum, counted = 0, 0
for _, program in ipairs(programs) do
  local own, other
  for _ = 1, REPEATS do
    own = faster(own, arg[-1], program.name)
    other = given.against and faster(other, given.against, program.name)
  end
  if other and program.name ~= "chase" then
    log_sum, counted = log_sum + math.log(other.seconds / own.seconds), counted + 1
  end
  rows[#rows + 1] = {
    program.name,
    format.number(own.cycles),
    ("%.3f"):format(own.seconds),
    ("%.1f M"):format(own.instructions / own.seconds / 1e6),
    ("%.0f"):format(own.peak / 2 ^ 20),
    other and ("%.2fx"):format(other.seconds / own.seconds),
  }
end

print(table.concat(format.columns(rows, { false, true, true, true, true, true }), "\n"))
if counted > 0 then
  print(("\nSpeed-up over %s, geometric mean without chase: %.2fx"):format(given.against, math.exp(log_sum / counted)))
end
