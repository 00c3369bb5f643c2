-- What each way of running costs, as ratios within one run. The method is in docs/performance.md.
--
--   gpux tests/bench/modes.lua [untimed] [threads] [policies] [scale] [start]
local core = require "gpux.core"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local gpux = require "gpux"
local literal = require "gpux.base.literal"
local tables = require "gpux.base.tables"
local workers = require "gpux.sweep.workers"

local REPEATS = 2
local programs = {}
for _, program in ipairs(dofile(files.home .. "/tests/kernels/programs.lua")) do
  programs[program.name] = program
end

---One launch, in a process of its own so that its peak memory is its own. Only the launch is timed.
local function once(name, arch, options, size)
  local measured
  local function work()
    local gpu <close> = gpux.device(arch)
    gpu.code = "ptx"
    local kernel, own = gpux.ptx(("%s/tests/kernels/%s.ptx"):format(files.home, name)):kernel(name), {}
    programs[name].run(gpu, function(grid, block, args)
      local before, start = core.peak_memory(), core.wall_clock()
      local r = gpu:launch(kernel, tables.merge({ grid = grid, block = block, args = args }, options))
      own = { seconds = core.wall_clock() - start, instructions = r.warp_instructions, cycles = r.cycles }
      own.memory = core.peak_memory() - before
    end, size or programs[name].n)
    return literal.encode(own)
  end
  workers.each({ name }, {
    jobs = 1,
    work = work,
    done = function(_, text, problem)
      measured = literal.decode(assert(text, problem))
    end,
  })
  return measured
end

---The best of each case. They take turns, so that a busy host slows them alike.
local function best_of(cases)
  local best = {}
  for _ = 1, REPEATS do
    for i, case in ipairs(cases) do
      local run = once(table.unpack(case))
      best[i] = best[i] and best[i].seconds < run.seconds and best[i] or run
    end
  end
  return table.unpack(best)
end

local function show(rows)
  print(table.concat(format.columns(rows, { false, true, true, true, true }), "\n") .. "\n")
end

local function times(ratio)
  return ("%.2fx"):format(ratio)
end

local parts = {}

function parts.untimed()
  local rows = { { "timing = false", "M warp instr/s", "over full detail" } }
  for _, name in ipairs { "mandelbrot", "sgemm", "reduce", "stencil", "vecadd", "spmv" } do
    local untimed, timed = best_of { { name, "v100", { timing = false } }, { name, "v100", {} } }
    local rate = ("%.1f"):format(untimed.instructions / untimed.seconds / 1e6)
    rows[#rows + 1] = { name, rate, times(timed.seconds / untimed.seconds) }
  end
  show(rows)
end

function parts.threads()
  local rows = { { "two threads", "speed-up" } }
  for _, name in ipairs { "mandelbrot", "sgemm", "reduce", "vecadd" } do
    local size = name == "mandelbrot" and 2 * programs[name].n or nil -- or it would not fill the chip
    local one, two = best_of { { name, "v100", {}, size }, { name, "v100", { threads = 2 }, size } }
    assert(one.cycles == two.cycles)
    rows[#rows + 1] = { name, times(one.seconds / two.seconds) }
  end
  show(rows)
end

function parts.policies()
  local twins = dofile(files.home .. "/experiments/policies/schedulers.lua")
  local kernels = { "mandelbrot", "sgemm", "reduce", "vecadd" }
  local rows = { tables.join({ "Lua over native" }, kernels) }
  for _, scheduler in ipairs(tables.sorted_keys(twins)) do
    local native, twin = gpux.arch("v100"):with { ["sm.scheduler"] = scheduler }, twins[scheduler]
    local row = tables.map(kernels, function(name)
      local c, lua = best_of { { name, native, {} }, { name, native:with { ["sm.scheduler"] = twin }, {} } }
      assert(c.cycles == lua.cycles)
      return times(lua.seconds / c.seconds)
    end)
    rows[#rows + 1] = tables.join({ scheduler }, row)
  end
  show(rows)
end

function parts.scale()
  local rows, usual = { { "vecadd", "seconds", "ns a warp instr", "MiB beyond arrays" } }, programs.vecadd.n
  local function add(label, run, size)
    local beyond = run.memory - 4 * size -- the launch is the first to touch its output
    local each = format.number(math.floor(1e9 * run.seconds / run.instructions))
    rows[#rows + 1] = { label, ("%.2f"):format(run.seconds), each, ("%.0f"):format(beyond / 2 ^ 20) }
  end
  for _, factor in ipairs { 1, 10, 100 } do
    add(("%dx the grid"):format(factor), once("vecadd", "v100", {}, factor * usual), factor * usual)
  end
  for _, sms in ipairs { 1, 10, 100, 1000 } do
    add(("%d SMs"):format(sms), once("vecadd", gpux.arch("v100"):with { sms = sms }, {}, 4 * usual), 4 * usual)
  end
  show(rows)
end

function parts.start()
  local rows, RUNS = { { "gpux run, one warp", "best ms", "median ms" } }, 31
  for _, preset in ipairs { "v100", "h100" } do
    local command, ms =
      ("exec %s run %s vecadd workload.n=32 >/dev/null"):format(files.shell_quote(arg[-1]), preset), {}
    for i = 1, RUNS do
      local start = core.wall_clock()
      assert(os.execute(command))
      ms[i] = 1e3 * (core.wall_clock() - start)
    end
    table.sort(ms)
    rows[#rows + 1] = { preset, ("%.1f"):format(ms[1]), ("%.1f"):format(ms[RUNS // 2 + 1]) }
  end
  show(rows)
end

for _, name in ipairs(#arg > 0 and arg or { "untimed", "threads", "policies", "scale", "start" }) do
  assert(parts[name], "there is no part " .. name)()
end
