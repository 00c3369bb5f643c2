-- The commands that run a CUDA program. See docs/programs.md.
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local device = require "gpux.runtime.device"
local files = require "gpux.base.files"
local format = require "gpux.base.format"
local json = require "gpux.base.json"
local lfs = require "lfs"
local observing = require "gpux.observe.flags"
local output_file = require "gpux.observe.output_file"
local program_report = require "gpux.cli.program_report"
local read_settings = require "gpux.cli.settings"
local sampling = require "gpux.result.sampling"
local tables = require "gpux.base.tables"
local workload = require "gpux.workload"

---Most runs of gpux need none of these, so they load late.
---@param name string
---@return any
local function part(name)
  return (require("gpux.exec." .. name))
end

---@param parser table
---@param usage string
local function declare_program(parser, usage)
  parser:usage(("Usage: gpux %s [key=value ...] -- PROGRAM [its arguments]"):format(usage))
  parser:epilog "The program must link its runtime dynamically: build it with nvcc -cudart shared."
  parser:argument("settings", "key=value, as in sm.warp_size=64."):args "*"
  code.declare(parser)
end

---@param parsed table
---@return gpux.Arch
local function read_arch(parsed)
  if #parsed.program == 0 then
    check.fail "name the program after --, as in: -- ./program its arguments"
  end
  code.checked("--code", parsed.code)
  return (read_settings(parsed))
end

---Before the program runs, which may take long.
---@param path string
---@param kind gpux.OutputKind
---@param parsed table
local function check_output(path, kind, parsed)
  if files.same(path, parsed.program[1]) then
    check.fail("cannot write %s, which is the program", path)
  elseif parsed.timeline then
    output_file.keep_apart(path, parsed.timeline, "--json and --timeline")
  end
  output_file.check(path, kind, output_file.inputs_of(parsed))
end

---A name such as /dev/stdout must not be replaced, and nor must a link.
---@param path string
---@param text string
local function write_report(path, text)
  if not output_file.is_descriptor(path) and (lfs.attributes(path, "mode") or "file") == "file" then
    files.write(output_file.destination(path), text)
    return
  end
  local file <close>, problem = io.open(path, "ab")
  if not (file and file:write(text) and file:flush()) then
    check.fail("cannot write %s", problem or path)
  end
end

local CANNOT_START = { [126] = true, [127] = true }

local UNREPEATABLE = "several host threads or processes used the GPU in no fixed order, so another run may differ"

---@param session gpux.Session
---@return boolean
local function is_unrepeatable(session)
  return session.order.is_unrepeatable == true and session.machine.launches > 0
end

---Programs often ignore errors, so their own status cannot be trusted to reflect gpux's.
---@param session gpux.Session
---@return integer
local function exit_status(session)
  return session.status == 0 and #session.failures > 0 and 1 or assert(session.status)
end

---@param session gpux.Session
local function report_problems(session)
  if #session.failures > 0 then
    check.say("the run failed, as some of its work was not done: %s", session.failures[1]:match "[^\n]*")
  elseif #session.problems > 0 then
    check.say("the program met %s, which gpux reported above", #session.problems == 1 and "an error" or "errors")
  end
end

---@param session gpux.Session
local function report_ending(session)
  if session.signal then
    check.say("%s was ended by a signal: %s", session.program, session.signal)
  elseif #session.registries == 0 and not CANNOT_START[session.status] then
    check.say("%s never called the CUDA runtime; a CUDA program needs nvcc -cudart shared", session.program)
  end
end

---@param design gpux.Arch
---@param parsed table
---@param options gpux.RunOptions
---@return integer status
local function execute(design, parsed, options)
  local session
  local function run(gpu)
    local machine <close> = part("machine").new(gpu, {
      serial = parsed.serial or parsed.timeline ~= nil or parsed.pipeline,
      timed_copies = parsed.timed_copies,
      flush_caches = parsed.flush_caches,
    })
    session = part("session").new(machine)
    session:run(parsed.program)
    report_ending(session)
    if session.has_faulted and gpu.observers then
      check.say "there is no profile or timeline, as a kernel stopped part of the way through"
      gpu.observers.report_to = function() end
    end
  end
  local work = workload.new { name = parsed.program[1], run = run }
  local r = workload.run(design, work, options)
  r.timeline = r.timeline and observing.summary(r.timeline, parsed.timeline)
  local transfers = session.machine.transfers
  local whole = { transfers = next(transfers) and transfers }
  whole.program_seconds = (r.seconds or 0) + part("transfer_time").total(transfers)
  if not parsed.json and #session.registries > 0 then
    local lines = program_report.lines(design, work, r, whole, parsed.details)
    io.stderr:write("\n", format.message(table.concat(lines, "\n")), "\n")
  end
  if is_unrepeatable(session) then
    check.warn(UNREPEATABLE .. "; a recording of one run always gives the same")
  end
  report_problems(session)
  if parsed.json then -- last, as it may be added to the file that standard error goes to
    local about = tables.merge(whole, { arch = design.name, program = parsed.program, exit_status = session.status })
    about.kernels = #r.launches > 0 and program_report.kernels(design, r) or nil
    about.problems = #session.problems > 0 and session.problems or nil
    about.failures = #session.failures > 0 and session.failures or nil
    about.repeatable = not is_unrepeatable(session)
    write_report(parsed.json, json.indented(tables.merge(r, about)) .. "\n")
  end
  return exit_status(session)
end

---@type gpux.Command
local exec = {
  name = "exec",
  summary = "Run a CUDA program on an architecture, and report on its kernels.",
  takes_program = true,
  declare = function(parser)
    declare_program(parser, "exec --arch ARCH [--json FILE] [options]")
    parser:option("--arch", "A preset's name, or a file's path."):argname("ARCH"):count(1)
    parser:option("--json", "Write the report to this file, as JSON."):argname "FILE"
    parser:flag("--details", "Add the report of gpux run, for all launches together.")
    parser:flag("--serial", "Run launches one at a time, whatever their streams.")
    parser:flag("--timed-copies", "Simulate copies too, where their time is otherwise estimated.")
    parser:flag("--flush-caches", "Empty the caches before each launch, as Nsight Compute does. Implies --serial.")
    sampling.declare(parser, "execute", "which is executed untimed.")
    observing.declare(parser)
  end,
  prepare = function(parsed)
    local design = read_arch(parsed)
    local setting = sampling.of_flags(parsed)
    local options = tables.merge(observing.options(parsed, design), { sampling = setting, code = parsed.code })
    if parsed.sampling == "skip" then
      check.fail "a program reads its outputs, so use --sampling execute; a recording of it can run with skip"
    elseif parsed.timed_copies and (parsed.timeline or parsed.pipeline) then
      check.fail "a timeline or a pipeline diagram cannot show --timed-copies"
    elseif parsed.json then
      check_output(parsed.json, "report", parsed)
    end
    return function()
      part("shim").check(parsed.program[1])
      return execute(design, parsed, options)
    end
  end,
}

---@param session gpux.Session
---@param keeps_failures boolean
---@return string? # why there is to be no recording
local function objection(session, keeps_failures)
  local failure = #session.failures > 0 and "the run failed"
    or session.status ~= 0 and "the program's exit status is " .. session.status
  return session.machine.launches == 0 and "no kernel ran"
    or failure and not keeps_failures and failure .. "; --keep writes it all the same"
    or nil
end

---@param design gpux.Arch
---@param parsed table
---@return integer status
local function record_program(design, parsed)
  local writer <close> = part("recording").create(parsed.output)
  local gpu <close> = device.new(design)
  gpu.code = parsed.code
  local machine <close> = part("machine").new(gpu, { timed = {}, serial = true })
  local recorder = part("recorder").new(machine, writer)
  local session = part("session").new(machine, recorder)
  session:run(parsed.program)
  report_ending(session)
  report_problems(session)
  local reason = objection(session, parsed.keep)
  if reason then
    check.say("%s was not written, as %s", parsed.output, reason)
    return session.status ~= 0 and session.status or 1
  end
  recorder:finish(session.program)
  local size = format.bytes(lfs.attributes(parsed.output, "size") or 0)
  check.say("wrote %s (%s; launches: %d, outputs: %d)", parsed.output, size, machine.launches, recorder.outputs)
  if is_unrepeatable(session) then
    check.warn(UNREPEATABLE .. "; this recording keeps the order of this one")
  end
  return exit_status(session)
end

---@type gpux.Command
local record = {
  name = "record",
  summary = "Run a CUDA program untimed, and keep its launches and data as a workload.",
  takes_program = true,
  declare = function(parser)
    declare_program(parser, "record -o FILE [--arch ARCH] [--code sass|ptx] [--keep]")
    parser:option("-o --output", "The recording."):argname("FILE"):count(1)
    parser:option("--arch", "The GPU that the program sees.", "h100"):argname "ARCH"
    parser:flag("--keep", "Write the recording even if the program fails.")
  end,
  prepare = function(parsed)
    local design = read_arch(parsed)
    check_output(parsed.output, "recording", parsed)
    if parsed.output:lower():find "%.lua$" then
      check.fail "a workload whose name ends in .lua is read as Lua; give the recording another, as in program.gpux"
    end
    return function()
      part("shim").check(parsed.program[1])
      return record_program(design, parsed)
    end
  end,
}

return { exec, record }
