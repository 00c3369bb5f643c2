-- Sampling against full detail: whether the stated error holds, and the gain in CPU time.
--
--   gpux tests/bench/sampling.lua [execute] [sass] [--keep FOLDER] [GROUP or part of a case's name ...]
--
-- FOLDER keeps the recordings and the full-detail cycles. Empty it when the timing model changes.
-- The application kernels need nvcc, and the folder ../shared or the one that GPUX_SHARED names.
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local gpux = require "gpux"
local json = require "gpux.base.json"
local tables = require "gpux.base.tables"

local asked = { table.unpack(arg) }
local rest = asked[1] == "execute" and table.remove(asked, 1) or "skip"
local code = asked[1] == "sass" and table.remove(asked, 1) or "ptx"
local kept = asked[1] == "--keep" and table.remove(asked, 1) and table.remove(asked, 1)
local folder = kept or os.tmpname() .. ".d"
files.make_folder(folder)

local function is_asked(group, name)
  return #asked == 0
    or #tables.keep(asked, function(word)
      return word == group or name:find(word, 1, true) ~= nil
    end) > 0
end

local cases, archs = dofile(files.home .. "/tests/bench/sampling_cases.lua")

local function succeeds(command, ...)
  return os.execute(command:format(table.unpack(tables.map({ ... }, files.shell_quote))) .. " >/dev/null")
end

---A recording of each application kernel that was measured on a card, or why there are none.
local function add_applications()
  local sources = (os.getenv "GPUX_SHARED" or files.home .. "/../shared") .. "/silicon/kernels"
  local program, compile = folder .. "/applications", "nvcc -O3 -std=c++17 -arch=sm_80 -cudart shared %s/*.cu -o %s"
  if not files.exists(sources .. "/h100.csv") then
    return "there is no " .. sources
  elseif not files.exists(program) and not succeeds "command -v nvcc" then
    return "there is no nvcc"
  end
  local function record(name)
    local path = ("%s/%s.gpux"):format(folder, name)
    assert(files.exists(program) or succeeds(compile, sources, program))
    assert(files.exists(path) or succeeds("%s record --arch a100 -o %s -- %s %s", arg[-1], path, program, name))
    return path
  end
  for name in files.read(sources .. "/h100.csv"):gmatch "\n([%w_]+)," do
    local case = { group = "applications", name = name .. "@h100", arch = archs.h100 }
    if is_asked(case.group, case.name) then
      case.workload = record(name)
      cases[#cases + 1] = case
    end
  end
end

local why_skipped = add_applications()

-- Only the launches count: making and checking the data costs the same with or without sampling.
local Device = getmetatable(gpux.device { sms = 1 })
local launch, seconds = Device.launch, 0
function Device.launch(...)
  local began = os.clock()
  local r = launch(...)
  seconds = seconds + os.clock() - began
  return r
end

local function run(case, sampling)
  local began = os.clock()
  seconds = 0
  local r = gpux.run(case.arch, case.workload, { sampling = sampling, code = code })
  return r, seconds > 0 and seconds or os.clock() - began
end

local function full_detail(case)
  local path = ("%s/%s.%s.json"):format(folder, case.name, code)
  if not files.exists(path) then
    local r, took = run(case, false)
    files.write(path, json.encode { cycles = r.cycles, seconds = took })
  end
  return json.decode(files.read(path))
end

local function measure(case)
  local r, took = run(case, rest)
  local full = full_detail(case)
  local off = r.cycles / full.cycles - 1
  local is_wrong = math.abs(r.cycles - full.cycles) > r.sampled.error_cycles or r.sampled.error > 0.1
  print(
    ("%-44s %-14s %6s %+7.2f%% %6s %6.1f s %5.1fx  %s"):format(
      case.name,
      r.sampled.method,
      format.percent(r.sampled.timed_share),
      100 * off,
      format.percent(r.sampled.error),
      full.seconds,
      full.seconds / took,
      is_wrong and "WRONG" or r.sampled.reason or ""
    )
  )
  io.stdout:flush()
  local is_whole = r.sampled.method == "whole"
  return { is_whole = is_whole, off = math.abs(off), is_wrong = is_wrong, took = took, full = full.seconds }
end

local function summary(group, outcomes)
  local whole, wrong, worst, whole_took, whole_full = 0, 0, 0, 0, 0
  for _, o in ipairs(outcomes) do
    wrong, worst = wrong + (o.is_wrong and 1 or 0), math.max(worst, o.off)
    if o.is_whole then
      whole, whole_took, whole_full = whole + 1, whole_took + o.took, whole_full + o.full
    end
  end
  local cost = whole > 0 and ("%.2fx"):format(whole_took / whole_full) or ""
  return tables.map({ group, #outcomes, #outcomes - whole, wrong, format.percent(worst), whole, cost }, tostring), wrong
end

print(("%-44s %-14s %6s %8s %6s %8s %6s"):format("case", "method", "timed", "off by", "stated", "full CPU", "gain"))
local rows, all_wrong = { { "group", "cases", "sampled", "wrong", "worst", "timed whole", "at a cost of" } }, 0
local chosen = tables.keep(cases, function(case)
  return is_asked(case.group, case.name)
end)
for _, group in
  ipairs(tables.group(chosen, function(case)
    return case.group
  end))
do
  local row, wrong = summary(group[1].group, tables.map(group, measure))
  rows[#rows + 1], all_wrong = row, all_wrong + wrong
end
print("\n" .. table.concat(format.columns(rows, { false, true, true, true, true, true, true }), "\n"))
if why_skipped then
  print("Skipped the application kernels, as " .. why_skipped .. ".")
end
if not kept then
  succeeds("rm -r %s %s", folder, folder:sub(1, -3))
end
os.exit(all_wrong == 0)
