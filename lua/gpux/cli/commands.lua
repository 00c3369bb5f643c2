-- The commands of `gpux`.
local arch = require "gpux.arch"
local check = require "gpux.base.check"
local code = require "gpux.cuda.code"
local format = require "gpux.base.format"
local json = require "gpux.base.json"
local observing = require "gpux.observe.flags"
local occupancy = require "gpux.arch.occupancy"
local read_settings = require "gpux.cli.settings"
local report = require "gpux.cli.report"
local sampling = require "gpux.result.sampling"
local tables = require "gpux.base.tables"
local workload = require "gpux.workload"

---@class gpux.Command
---@field name string
---@field summary string
---@field takes_program boolean? after `--`; its action gives that program's exit status
---@field takes_workload boolean?
---@field declare fun(parser: table)
---@field prepare fun(parsed: table): fun() an error here is wrong usage; one in what it returns is a failure

---@param lines string[]
local function print_lines(lines)
  io.stdout:write(format.message(table.concat(lines, "\n")), "\n")
end

---@param value table
local function print_json(value)
  io.stdout:write(json.indented(value), "\n")
end

---@param parser table
local function declare_arch(parser)
  parser:argument("arch", "A preset's name, or a file's path.")
end

---@param parser table
local function declare_settings_and_json(parser)
  parser:argument("settings", "key=value, as in sm.warp_size=64."):args "*"
  parser:flag("--json", "Print JSON.")
end

---@param parser table
---@param name string
---@param help string
---@param example string
---@return table option
local function declare_number(parser, name, help, example)
  return parser:option(name, help):argname("N"):convert(function(text)
    return tonumber(text), ("%s takes a plain number, as in %s; got '%s'"):format(name, example, text)
  end)
end

---@type gpux.Command
local run = {
  name = "run",
  summary = "Run a workload, a recording or a trace on an architecture, and report on it.",
  takes_workload = true,
  declare = function(parser)
    declare_arch(parser)
    parser:argument(
      "workload",
      "A built-in workload's name, a Lua file, a recording from `gpux record`, or an Accel-Sim trace\n"
        .. "(its kernelslist.g or its folder). Set its parameters as in workload.n=512."
    )
    declare_settings_and_json(parser)
    declare_number(parser, "--threads", "Host threads for each launch; they change no result.", "4")
    code.declare(parser)
    sampling.declare(parser, "execute|skip", "which is executed untimed, or skipped at the cost of the outputs.")
    observing.declare(parser)
  end,
  prepare = function(parsed)
    local name = parsed.workload
    if tables.find(workload.built_in(), name:lower()) and workload.loader_of(name) then
      check.warn(("%s is the built-in workload; for the trace or recording here, write ./%s"):format(name, name))
    end
    local design, work = read_settings(parsed)
    local setting = sampling.of_flags(parsed)
    local threads = check.optional_whole("--threads", parsed.threads, 1)
    local options = tables.merge(observing.options(parsed, design), { sampling = setting, threads = threads })
    options.code = code.checked("--code", parsed.code)
    return function()
      local r = workload.run(design, work, options)
      r.timeline = r.timeline and observing.summary(r.timeline, parsed.timeline)
      local about = { arch = design.name, workload = work.name, params = work.params }
      if parsed.json then
        print_json(tables.merge(r, about))
      else
        print_lines(report.lines(design, work, r))
      end
    end
  end,
}

---@param label string
---@return string
local function or_dash(label)
  return label == "" and "-" or label
end

---@param flops integer
---@return string
local function teraflops(flops)
  return flops == 0 and "-" or (flops < 1e12 and "%.2f" or "%.1f"):format(flops / 1e12)
end

---@param presets gpux.Arch[]
---@return string[]
local function figure_lines(presets)
  local rows = {
    {
      "name",
      "chip",
      "generation",
      "product line",
      "SMs",
      "warp",
      "clock",
      "fp32 TFLOPS",
      "fp64",
      "tensor",
      "L2",
      "DRAM",
    },
  }
  for _, a in ipairs(presets) do
    rows[#rows + 1] = {
      a.name,
      or_dash(a.chip),
      or_dash(a.generation),
      or_dash(a.product_line),
      tostring(a.sms),
      tostring(a.sm.warp_size),
      format.hertz(a.clock),
      teraflops(a.totals.fp32_flops),
      teraflops(a.totals.fp64_flops),
      teraflops(a.totals.tensor_flops),
      format.bytes(a.l2.size),
      format.rate(a.dram.bandwidth),
    }
  end
  return format.columns(rows, { false, false, false, false, true, true, true, true, true, true, true, true })
end

---@param presets gpux.Arch[]
---@return string[]
local function description_lines(presets)
  local rows = { { "name", "description", "checked against measurements" } }
  for _, a in ipairs(presets) do
    rows[#rows + 1] = { a.name, a.description, or_dash(a.checked) }
  end
  return format.columns(rows)
end

---@param name string
---@return string[]
local function workload_lines(name)
  local work = workload.new(name)
  return { ("%-15s%s"):format(name, work.description), (" "):rep(15) .. report.parameters(work) }
end

---@param name string
---@param summary string
---@param lines fun(): string[]
---@return gpux.Command
local function listing(name, summary, lines)
  return {
    name = name,
    summary = summary,
    declare = function() end,
    prepare = function()
      return function()
        print_lines(lines())
      end
    end,
  }
end

local archs = listing("archs", "List the preset architectures.", function()
  local presets = tables.map(arch.presets(), arch.new)
  local chips = "The full dies are archs too: " .. table.concat(arch.chips(), " ")
  return tables.join(figure_lines(presets), { "" }, description_lines(presets), { "", chips })
end)

local workloads = listing("workloads", "List the built-in workloads and their parameters.", function()
  return tables.join(table.unpack(tables.map(workload.built_in(), workload_lines)))
end)

---@param design gpux.Arch
---@return string[]
local function key_lines(design)
  local rows = {}
  for _, key in ipairs(arch.keys) do
    local text = format.quantity(design[key.name], key.unit)
    -- A long value goes under its key, so that it does not push every description aside.
    rows[#rows + 1] = { key.name, #text <= 20 and text or "", key.help }
    rows[#rows + 1] = #text > 20 and { "", "", text } or nil
  end
  return format.columns(rows)
end

---@type gpux.Command
local show = {
  name = "show",
  summary = "Show every key of an architecture.",
  declare = function(parser)
    declare_arch(parser)
    declare_settings_and_json(parser)
  end,
  prepare = function(parsed)
    local design = read_settings(parsed)
    return function()
      if parsed.json then
        print_json(design:table())
      else
        print_lines(key_lines(design))
      end
    end
  end,
}

---@type gpux.Command
local occupancy_command = {
  name = "occupancy",
  summary = "Say how many blocks fit on an SM, without simulating.",
  declare = function(parser)
    declare_arch(parser)
    declare_number(parser, "--block", "Threads in a block.", "256 for 16 x 16 threads"):count(1)
    declare_number(parser, "--registers", "Registers a thread.", "32"):default "0"
    declare_number(parser, "--shared", "Bytes of shared memory a block.", "49152 for 48 KiB")
      :default("0")
      :argname "BYTES"
    declare_settings_and_json(parser)
  end,
  prepare = function(parsed)
    local answer =
      occupancy(read_settings(parsed), { block = parsed.block, registers = parsed.registers, shared = parsed.shared })
    return function()
      if parsed.json then
        print_json(answer)
        return
      end
      print_lines(format.columns {
        { "blocks per SM", tostring(answer.blocks_per_sm) },
        { "warps per SM", tostring(answer.warps_per_sm) },
        { "occupancy", format.percent(answer.theoretical) },
        { "limited by", table.concat(answer.limiters, ", ") },
      })
    end
  end,
}

return { run, archs, workloads, show, occupancy_command }
